"""Stopped runs resume to the same bytes. SHAPEMILL_KILLS sets how many runs are killed."""

import fcntl
import os
import random
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import SHAPEMILL, CommandTest, size_of
from layers import write_lines

ROWS = 60000
OPTIONS = ["--row-group-size", "1500", "--row-id", "n"]


class Resume(CommandTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="shapemill-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.source = write_lines(Path(scratch.name) / "in", ROWS, deleted_every=53)
        whole = Path(scratch.name) / "whole.parquet"
        subprocess.run([SHAPEMILL, "convert", cls.source, whole, "--quiet", *OPTIONS], check=True)
        cls.whole = whole.read_bytes()

    def setUp(self):
        super().setUp()
        self.output = self.dir / "out.parquet"
        self.partial = self.dir / "out.parquet.partial"
        self.journal = self.dir / "out.parquet.journal"

    def signal_at(self, share, number):
        """Stops a run once it has written that share of its output."""
        arguments = [self.source, self.output, *OPTIONS]
        self.stop_when(
            arguments, lambda: size_of(self.partial) > share * len(self.whole), self.output, number
        )

    def fill_disk_at(self, size, *arguments):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        arguments = arguments or (self.source, self.output, *OPTIONS)
        failed = self.shapemill("convert", *arguments, expect=1, preexec_fn=limit)
        self.assertRegex(failed.stderr, "cannot write.*resume")
        self.assertFalse(self.output.exists())

    def finish(self, *options):
        report = self.convert(self.source, self.output, *OPTIONS, *options)
        self.assertTrue(self.output.read_bytes() == self.whole, "the resumed output differs")
        self.assertEqual((report["rows_out"], report["rows_deleted"]), (ROWS - 1133, 1133))
        self.assertEqual(os.listdir(self.dir), ["out.parquet"])
        self.output.unlink()
        return report

    def test_killed_runs_resume_to_the_same_bytes(self):
        rng = random.Random(5)
        kills, resumed = int(os.environ.get("SHAPEMILL_KILLS", "12")), 0
        for _ in range(kills):
            self.signal_at(rng.uniform(0, 0.9), signal.SIGKILL)
            victim, harm = rng.choice([self.partial, self.partial, self.journal]), rng.randrange(3)
            if harm and victim.exists():
                data = victim.read_bytes()
                kept = len(data) - rng.randrange(len(data) // 3 + 1)
                victim.write_bytes(data[:kept] + rng.randbytes(len(data) - kept) * (harm - 1))
            resumed += self.finish("--threads", rng.choice([1, 2, 4]))["resumed_from"] > 0
        self.assertGreater(resumed, kills // 2)

    def test_a_signal_stops_a_run_resumably(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.signal_at(0.2, number)
            self.assertGreater(self.finish()["resumed_from"], 0)

    def test_a_run_stopped_at_70_percent_redoes_little(self):
        self.fill_disk_at(len(self.whole) * 3 // 10)
        self.fill_disk_at(len(self.whole) * 7 // 10)
        self.assertGreater(self.finish()["resumed_from"], 0.6 * ROWS)

    def test_damage_in_the_middle_is_found(self):
        self.fill_disk_at(len(self.whole) * 9 // 10)
        data = bytearray(self.partial.read_bytes())
        data[len(self.whole) // 4] ^= 1
        self.partial.write_bytes(data)
        self.assertTrue(0 < self.finish()["resumed_from"] < 0.3 * ROWS)

    def test_a_change_starts_afresh_and_says_why(self):
        for options, reason in [(["--restart"], "--restart"), (["--no-bbox"], "options"), ([], "input")]:
            self.fill_disk_at(len(self.whole) // 2)
            if reason == "input":
                os.utime(self.source.with_suffix(".dbf"), (1, 1))
            done = self.shapemill("convert", self.source, self.output, *OPTIONS, *options, "--json")
            self.assertRegex(done.stderr, f"afresh.*{reason}")
            self.assertRegex(done.stdout, rb'"resumed_from": ?0,')
            self.output.unlink()

    def test_formats_that_cannot_resume_say_so(self):
        for name in ("out.shp", "out.fgb"):
            self.fill_disk_at(len(self.whole) // 2)
            for left in (self.partial, self.journal):  # As a kill leaves them, but with no race.
                left.rename(self.dir / f"{name}{left.suffix}")
            report = self.convert(self.source, name, *OPTIONS)
            self.assertIn("writing begins again", " ".join(report["warnings"]))
            self.shapemill("verify", name, "--source", self.source, "--row-id", "n")

    def test_a_slip_in_the_command_does_not_lose_the_work(self):
        self.fill_disk_at(len(self.whole) // 2)
        self.shapemill("convert", "missing.shp", self.output, *OPTIONS, expect=1)
        self.shapemill("convert", self.source, self.output, "--columns", "typo", expect=1)
        self.assertGreater(self.finish()["resumed_from"], 0)

    def test_two_runs_cannot_both_write(self):
        self.fill_disk_at(len(self.whole) // 2)
        with self.journal.open("r+") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            fcntl.lockf(held, fcntl.LOCK_EX)  # The lock of the posix variant.
            failed = self.shapemill("convert", self.source, self.output, *OPTIONS, "--restart", expect=1)
        self.assertIn("another run", failed.stderr)
        self.assertGreater(self.finish()["resumed_from"], 0)

    def test_widened_types_and_rejects_survive_a_stop(self):
        rng = random.Random(1)
        lines = [f"{n},POINT ({rng.random()} {'' if n % 999 == 0 else n})" for n in range(ROWS)]
        (self.dir / "in.csv").write_text("\n".join(["id,wkt", *lines, "1.5,POINT (0 0)"]))
        arguments = ["in.csv", self.output, *OPTIONS, "--on-error", "skip", "--rejects", "bad.csv"]
        expected = self.convert(*arguments)
        whole, rejects = self.output.read_bytes(), (self.dir / "bad.csv").read_text()
        self.assertEqual((expected["rows_skipped"], rejects.count("\n")), (61, 62))
        self.output.unlink()
        self.fill_disk_at(len(whole) - 10, *arguments)
        report = self.convert(*arguments)
        self.assertGreater(report["resumed_from"], ROWS // 2)
        self.assertEqual(report["rows_skipped"], 61)
        self.assertTrue(self.output.read_bytes() == whole)
        self.assertEqual((self.dir / "bad.csv").read_text(), rejects)
