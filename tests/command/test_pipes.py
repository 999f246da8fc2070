"""Standard input and output: no seeking, no disk, closed pipes, and failures that show."""

import csv
import gzip
import io
import json
import os
import pty
import resource
import socket
import subprocess
import threading
import time

from harness import HANG_SECONDS, INSTRUMENTED, SHAPEMILL, CommandTest

ROWS = 8000
HEADER = b"n,name,geometry\n"
TABLE = HEADER + "".join(f"{n},row {n},POINT ({n % 180} {n / 1000 + 0.5})\n" for n in range(ROWS)).encode()
FEATURE = b'{"type":"Feature","properties":{"n":1},"geometry":{"type":"Point","coordinates":[1,2]}}\n'
OUTPUTS = ("parquet", "csv", "geojsonseq")


def piped(source, target):
    return [
        "convert",
        "-",
        "-",
        "--from",
        source,
        "--to",
        target,
        "--crs",
        "EPSG:4326",
        "--row-group-size",
        "3000",
    ]


def forbid_files():
    if not INSTRUMENTED:  # The thread sanitizer writes a file of its own.
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


class Pipes(CommandTest):
    def numbers(self, data, kind):
        (self.dir / "data").write_bytes(data)
        text = self.shapemill("convert", "data", "-", "--from", kind, "--to", "csv").stdout.decode()
        return [int(row["n"]) for row in csv.DictReader(io.StringIO(text))]

    def test_pipe_to_pipe_writes_no_file(self):
        features = self.shapemill(*piped("csv", "geojsonseq"), input=TABLE).stdout
        for source, data in (("csv", TABLE), ("geojsonseq", gzip.compress(features, 1))):
            for target in OUTPUTS:
                with self.subTest(source=source, target=target):
                    job = [*piped(source, target), "--memory", "8M"]
                    out = self.shapemill(*job, input=data, preexec_fn=forbid_files).stdout
                    self.assertEqual(list(self.dir.iterdir()), [])
                    self.assertTrue(self.numbers(out, target) == list(range(ROWS)))
                    (self.dir / "data").unlink()

    def test_memory_stays_under_the_ceiling(self):
        rows = "".join(f"{n},{os.urandom(200).hex()},POINT (1 2)\n" for n in range(50_000)).encode()
        for target in OUTPUTS:
            job = [*piped("csv", target), "--memory", "8M", "--row-group-size", 65536]
            self.assertLessEqual(self.peak_mib(*job, input=HEADER + rows), 8)

    def test_bytes_do_not_depend_on_how_the_input_arrives(self):
        job = piped("geojsonseq", "parquet")
        (self.dir / "in").write_bytes(FEATURE * 20_000)
        dribble = subprocess.Popen(
            ["dd", "if=in", "bs=97", "status=none"], cwd=self.dir, stdout=subprocess.PIPE
        )
        with dribble:
            slowly = self.shapemill(*job, "--threads", 1, stdin=dribble.stdout).stdout
        self.assertTrue(slowly == self.shapemill(*job, "--threads", 3, input=FEATURE * 20_000).stdout)

    def test_the_report_goes_to_standard_error(self):
        result = self.shapemill(*piped("geojsonseq", "geojsonseq"), "--json", input=FEATURE)
        self.assertEqual(result.stdout, FEATURE)
        self.assertEqual(json.loads(result.stderr.splitlines()[-1])["rows_out"], 1)

    def test_a_pipe_needs_its_format_named(self):
        self.assertIn("--from", self.shapemill("convert", "-", "out.parquet", expect=2).stderr)
        self.assertIn(
            "--to", self.shapemill("convert", "-", "-", "--from", "csv", input=TABLE, expect=2).stderr
        )

    def test_an_output_that_needs_to_seek_is_refused(self):
        self.assertEqual(self.shapemill(*piped("csv", "gpkg"), input=HEADER, expect=2).stdout, b"")

    def test_a_name_for_standard_output_is_written_through(self):
        (self.dir / "in.csv").write_bytes(TABLE)
        expected = self.shapemill("convert", "in.csv", "-", "--to", "csv").stdout
        (self.dir / "stdout").symlink_to("/proc/self/fd/1")  # As /dev/stdout is, but harmless to replace.
        (self.dir / "link").symlink_to("stdout")
        for name in "stdout", "link", "/dev/fd/1":
            (self.dir / "log").write_bytes(b"earlier\n")
            with open(self.dir / "log", "ab") as log:
                self.shapemill("convert", "in.csv", name, "--to", "csv", stdout=log)
            self.assertTrue((self.dir / "log").read_bytes() == b"earlier\n" + expected)
            self.assertTrue(self.shapemill("convert", "in.csv", name, "--to", "csv").stdout == expected)
        self.assertEqual(sorted(os.listdir(self.dir)), ["in.csv", "link", "log", "stdout"])

    def test_a_name_for_standard_input_reads_a_socket_or_seeks_in_a_file(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(FEATURE)
            ours.shutdown(socket.SHUT_WR)
            self.convert("/dev/stdin", "a.parquet", "--from", "geojsonseq", stdin=theirs)
        with open(self.dir / "a.parquet", "rb") as file:
            report = self.convert("/dev/stdin", "b.csv", "--from", "parquet", stdin=file)
        self.assertEqual(report["rows_out"], 1)

    def test_pipes_that_do_not_block_are_waited_for(self):
        source, feed = os.pipe()
        drain, sink = os.pipe()
        os.set_blocking(source, False)
        os.set_blocking(sink, False)
        with subprocess.Popen([SHAPEMILL, *piped("csv", "csv"), "--quiet"], stdin=source, stdout=sink) as run:
            os.close(source)
            os.close(sink)
            with open(feed, "wb") as writing:
                time.sleep(0.2)  # Lets it find one pipe empty, and then the other full.
                writing.write(TABLE)
            time.sleep(0.2)
            with open(drain, "rb") as reading:
                out = reading.read()
        self.assertEqual(run.returncode, 0)
        self.assertTrue(self.numbers(out, "csv") == list(range(ROWS)))

    def test_only_text_goes_to_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        refused = self.shapemill(*piped("geojsonseq", "parquet"), input=FEATURE, stdout=terminal, expect=2)
        self.assertIn("terminal", refused.stderr)
        self.shapemill(*piped("geojsonseq", "geojsonseq"), input=FEATURE, stdout=terminal)
        self.assertEqual(os.read(screen, 8), FEATURE[:8])

    def test_a_closed_pipe_ends_an_endless_run(self):
        def feed(pipe):
            try:
                while True:
                    pipe.write(FEATURE.replace(b":1}", b':"%s"}' % os.urandom(500).hex().encode()))
            except BrokenPipeError:
                pipe.close()

        ends = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        for target in OUTPUTS:
            with subprocess.Popen([SHAPEMILL, *piped("geojsonseq", target)], bufsize=0, **ends) as run:
                feeder = threading.Thread(target=feed, args=[run.stdin])
                feeder.start()
                try:
                    self.assertTrue(run.stdout.read(1))
                    run.stdout.close()
                    self.assertNotEqual(run.wait(HANG_SECONDS), 0)
                finally:
                    run.kill()
                    feeder.join()

    def test_a_full_device_is_a_failure(self):
        for target in OUTPUTS:
            with open("/dev/full", "wb") as full:
                result = self.shapemill(*piped("geojsonseq", target), input=FEATURE, stdout=full, expect=1)
            self.assertIn("No space left", result.stderr)

    def test_a_failure_leaves_a_stream_that_no_reader_accepts(self):
        for target in OUTPUTS:
            with self.subTest(target):
                job = [*piped("geojsonseq", target), "--memory", "8M"]
                result = self.shapemill(*job, input=FEATURE * ROWS + FEATURE[:50], expect=1)
                self.assertIn(f"line {ROWS + 1}", result.stderr)
                (self.dir / "data").write_bytes(result.stdout)
                self.shapemill("convert", "data", "-", "--from", target, "--to", "csv", expect=1)

    def test_a_failed_input_leaves_no_file(self):
        cut = gzip.compress(TABLE, 1)[:-100]
        self.shapemill("convert", "-", "out.parquet", "--from", "csv", input=cut, expect=1)
        self.assertEqual(list(self.dir.iterdir()), [])
