"""Options, messages, reports and exit statuses of the command itself."""

import json
import os
import re
import resource
import signal
import subprocess

import shapefiles as sf
from harness import HANG_SECONDS, INSTRUMENTED, ROOT, SHAPEMILL, CommandTest
from table_case import TableCase


class Usage(CommandTest):
    def test_a_flag_of_ogr2ogr_gets_the_name_of_ours(self):
        for words, ours in [
            (["convert", "a.shp", "b.gpkg", "-t_srs", "EPSG:4326"], "--to-crs"),
            (["convert", "a.shp", "b.gpkg", "-append"], "--if-exists append"),
            (["convert", "--quiet", "-nln", "x", "a.shp", "b.gpkg"], "--output-layer"),
            (["convert", "a.shp", "b.gpkg", "--select", "a"], "--columns"),
            (["-f", "GPKG", "b.gpkg", "a.shp"], "--to FORMAT"),
            (["-clipsrc", "c.shp", "b.gpkg", "a.shp"], "--clip"),
        ]:
            self.assertIn(ours, self.shapemill(*words, expect=2).stderr)

    def test_the_advice_for_ogr2ogr_names_only_options_that_exist(self):
        ours = set(re.findall(r"--[\w-]+", self.shapemill("--help").stdout.decode()))
        flags = re.findall(r'{ "(\w+)",', (ROOT / "tools/shapemill/ogr2ogr.c").read_text())
        self.assertGreater(len(flags), 30)
        for flag in flags:
            message = self.shapemill("convert", "a.shp", "b.gpkg", f"-{flag}", expect=2).stderr
            self.assertIn(f"-{flag} is ogr2ogr's", message)
            self.assertLessEqual(set(re.findall(r"--[\w-]+", message)), ours | {"--help"})

    def test_a_name_in_gdals_notation_gets_ours(self):
        for names, ours in [
            (["/vsizip/a.zip/a.shp", "b.gpkg"], "--layer"),
            (["/vsis3/lake/a.parquet", "b.gpkg"], "s3://"),
            (["a.shp", "PG:dbname=maps password=sesame"], "--to postgis"),
        ]:
            message = self.shapemill("convert", *names, expect=2).stderr
            self.assertIn(ours, message)
            self.assertNotIn("sesame", message)

    def test_swapped_names_bring_no_advice_to_overwrite_the_input(self):
        (self.dir / "data.csv").write_text("n\n1\n")
        message = self.shapemill("convert", "new.gpkg", "data.csv", expect=1).stderr
        self.assertIn("new.gpkg: cannot be found", message)
        self.assertNotIn("overwrite", message)
        self.convert("data.csv", "data.parquet")
        for format_ in "csv", "parquet":
            rows = (self.dir / f"data.{format_}").read_bytes()
            piped = self.shapemill("convert", "-", "data.csv", "--from", format_, input=rows, expect=1)
            self.assertIn("already exists", piped.stderr)

    def test_version_is_the_headers(self):
        version = re.search(r'SM_VERSION "(.*)"', (ROOT / "engine/shapemill.h").read_text())[1]
        self.assertEqual(self.shapemill("--version").stdout.decode(), f"shapemill {version}\n")

    def test_help_and_the_manual_list_the_same_options(self):
        text = self.shapemill("--help").stdout.decode()
        self.assertIn("shapemill convert roads.shp roads.parquet", text)
        rows = [line for line in (ROOT / "docs/commands.md").read_text().splitlines() if line[:5] == "| `--"]
        documented = {name for row in rows for name in re.findall(r"`(--[\w-]+)", row.split(" | ")[0])}
        self.assertEqual(set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)), documented)

    def test_a_commands_help_lists_only_its_options(self):
        text = self.shapemill("info", "--help").stdout.decode()
        self.assertIn("\n  --layer NAME", text)
        self.assertNotIn("\n  --sort", text)
        self.assertNotIn("Order and partitions", text)

    def test_wrong_usage_names_the_cause(self):
        sf.write(self.dir / "a", sf.points(1) | sf.ids(1))
        convert = "convert a.shp a.parquet "
        for line, cause in [
            ("", "give a command"),
            ("conver a.shp a.parquet", "unknown command 'conver'"),
            ("convert a.shp", "an INPUT and an OUTPUT"),
            ("verify a.parquet a.shp", "--source"),
            ("info a.shp --sort hilbert", "--sort does not apply to info"),
            ("convert a.shp a.xyz", "a.xyz"),
            (convert + "--fast", "unknown option --fast"),
            (convert + "--memmory 8M", "did you mean --memory SIZE?"),
            (convert + "--row-group-rows=9", "did you mean --row-group-"),
            (convert + "--overwrite", "--if-exists overwrite"),
            (convert + "-f Parquet", "--to FORMAT"),
            (convert + "--memory", "--memory takes SIZE"),
            (convert + "--quiet=yes", "--quiet takes no value"),
            (convert + "--memory lots", "32M or 1G, not 'lots'"),
            (convert + "--memory -8M", "not '-8M'"),
            (convert + "--memory 1e30G", "not '1e30G'"),
            (convert + "--memory 32", "--memory"),
            (convert + "--threads 0", "--threads takes a whole number"),
            (convert + "--row-group-size 99999999999", "--row-group-size takes"),
            (convert + "--compression-level 23", "1 to 22"),
            (convert + "--compression gzip", "zstd|none, not 'gzip'"),
            (convert + "--shard 4/4", "from 0 to N-1"),
            (convert + "--shard 1", "K/N"),
            (convert + "--bbox 1,2,3", "four numbers"),
            (convert + "--bbox 1,2,3,nan", "four numbers"),
            (convert + "--bbox 1,2,3,4,5", "four numbers"),
        ]:
            with self.subTest(line):
                result = self.shapemill(*line.split(), expect=2)
                self.assertIn(cause, result.stderr)
                self.assertEqual(result.stdout, b"")
        self.assertEqual(sorted(os.listdir(self.dir)), ["a.dbf", "a.shp", "a.shx"])

    def test_values_may_be_typed_in_several_ways(self):
        source = sf.write(self.dir / "a", sf.points(9) | sf.ids(9))
        again = ["a.parquet", "--if-exists", "Overwrite"]
        for size in ["16M", "16mb", "16 MiB", "16384k", "0.5G", "16777216"]:
            self.assertEqual(self.convert(source, *again, "--memory", size)["rows_out"], 9, size)
        for box in ["-5,-5,3,100", "-5, -5, 3, 100", "-5 -5 3 1e2"]:
            self.assertEqual(self.convert("--bbox", box, source, *again)["rows_out"], 3, box)

    def test_a_repeated_list_option_adds_up(self):
        fields = [sf.Field(name, "N", 2) for name in "ABC"]
        source = sf.write(self.dir / "a", sf.table(fields, [[1, 2, 3]]))
        result = self.shapemill("convert", source, "-", "--to=csv", "--columns=A", "--columns=C")
        self.assertEqual(result.stdout.decode().split(), ["A,C", "1,3"])


class Reports(CommandTest):
    def setUp(self):
        super().setUp()
        unclosed = sf.shape(sf.POLYGON, [sf.shell(0, 0, 1)[:-1]])
        table = sf.table([sf.Field("ID", "N", 9)], [[n] for n in range(1201)], deleted=[7])
        self.files = sf.geometry([unclosed] * 1201) | table | {"prj": sf.WGS84}
        sf.write(self.dir / "a", self.files)

    def test_summary_names_each_kind_of_repair_once(self):
        result = self.shapemill("convert", "a.shp", "a.parquet")
        totals, repair = result.stderr.splitlines()
        self.assertRegex(totals, r"^a\.parquet: 1,200 rows, 1 marked deleted, [\d.]+ \w+ in [\d.]+ s, peak")
        self.assertRegex(repair, r"^  repaired: .*closed \(1,200\)")
        self.assertEqual(result.stdout, b"")

    def test_verify_says_what_was_left_out(self):
        (self.dir / "in.csv").write_text("a,wkt\n1,POINT(1 1)\n2,POINT(oops)\n3,POINT(3 3)\n4,POINT(4 4)\n")
        for source, options, words in [
            ("in.csv", "--on-error skip", "3 rows, sound and equal to the source but for 1 skipped, in"),
            ("in.csv", "--on-error skip --where a<4", "source but for 1 skipped, 1 filtered out, in"),
            ("in.csv", "--limit 1", "--limit 1, so any later rows of the source are left out"),
            ("a.shp", "--shard 1/2", "shard 1/2, so the other shards' rows are left out"),
            ("a.shp", "", "source but for 1 marked deleted, in"),
        ]:
            self.convert(source, "out.parquet", "--if-exists=overwrite", *options.split())
            self.assertIn(words, self.shapemill("verify", "out.parquet", "--source", source).stderr)

    def test_quiet_hides_the_summary_but_not_errors(self):
        self.assertEqual(self.shapemill("convert", "a.shp", "a.parquet", "--quiet").stderr, "")
        self.assertIn(
            "--if-exists", self.shapemill("convert", "a.shp", "a.parquet", "--quiet", expect=1).stderr
        )

    def test_json_report(self):
        report = self.convert("a.shp", "a.parquet")
        expected = {"status": "done", "inputs": ["a.shp"], "output": "a.parquet", "warnings": []}
        expected |= {"rows_in": 1200, "rows_out": 1200, "rows_skipped": 0, "rows_deleted": 1}
        expected |= {"rows_filtered": 0, "resumed_from": 0, "files_out": 1}
        expected |= {"bytes_out": (self.dir / "a.parquet").stat().st_size}
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertEqual(list(report["repairs"].values()), [1200])
        self.assertGreater(report["peak_rss_bytes"], 500_000)
        self.assertEqual(self.convert("a.shp", "a.parquet", "--if-exists", "skip")["status"], "kept")

    def test_json_report_of_a_failure(self):
        report = self.convert("missing.shp", "a.parquet", expect=1)
        self.assertEqual(report["status"], "failed")
        self.assertIn("missing.shp", report["error"])

    def test_a_missing_input_with_no_extension_is_said_to_be_missing(self):
        self.assertIn("No such file", self.shapemill("convert", "counties", "out.parquet", expect=1).stderr)

    def test_a_missing_folder_is_named_as_the_cause(self):
        result = self.shapemill("convert", "a.shp", "none/a.parquet", expect=1)
        self.assertIn("none/a.parquet: its folder does not exist", result.stderr)

    def test_json_leaves_standard_output_to_the_data(self):
        result = self.shapemill("convert", "a.shp", "-", "--to", "parquet", "--json")
        self.assertEqual((result.stdout[:4], result.stdout[-4:]), (b"PAR1", b"PAR1"))
        self.assertEqual(json.loads(result.stderr)["bytes_out"], len(result.stdout))

    def test_verify_reports_and_can_fail(self):
        self.convert("a.shp", "a.parquet")
        result = self.shapemill("verify", "a.parquet", "--source", "a.shp")
        self.assertIn("a.parquet: 1,200 rows, sound and equal to the source", result.stderr)
        twice = self.shapemill(
            "verify", "a.parquet", "--source", "a.shp", "--source", "a.shp", "--json", expect=1
        )
        self.assertEqual(json.loads(twice.stdout)["sources"], ["a.shp", "a.shp"])

    def test_odd_file_names_stay_text(self):
        name = os.fsdecode(b'\x1b[2J"\\\xff\xc3\xa9\n.parquet')
        result = self.shapemill("convert", "a.shp", name, "--json")
        self.assertEqual(json.loads(result.stdout)["output"], '\x1b[2J"\\\ufffdé\n.parquet')
        self.assertIn('\\x1b[2J"\\\\xffé\\x0a.parquet: 1,200 rows', result.stderr)

    def test_rejects_replace_only_an_earlier_list(self):
        command = [
            "convert",
            "a.shp",
            "a.parquet",
            "--on-error",
            "skip",
            "--if-exists",
            "overwrite",
            "--rejects",
        ]
        table = (self.dir / "a.dbf").read_bytes()
        self.assertIn("not a list of rejects", self.shapemill(*command, "a.dbf", expect=1).stderr)
        self.assertEqual((self.dir / "a.dbf").read_bytes(), table)
        (self.dir / "bad.csv").write_text("line,cause,file\n3,old,b.csv\n")
        self.shapemill(*command, "bad.csv")
        self.assertEqual((self.dir / "bad.csv").read_text(), "record,cause,file\n")

    def test_a_full_standard_output_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            self.assertIn("standard output", self.shapemill("info", "a.shp", stdout=full, expect=1).stderr)

    def test_a_file_size_limit_is_a_message_and_not_a_signal(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

        result = self.shapemill("convert", "a.shp", "a.parquet", preexec_fn=limit, expect=1)
        self.assertIn("too large", result.stderr)
        self.assertFalse((self.dir / "a.parquet").exists())


class Signals(CommandTest):
    def stop(self, number, process):
        process.send_signal(number)
        # The thread sanitizer holds back a signal that a handler raises, so the command exits instead.
        self.assertIn(process.wait(HANG_SECONDS), [-number, 128 + number] if INSTRUMENTED else [-number])

    def start(self, *args):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen([SHAPEMILL, "convert", *args], cwd=self.dir, **pipes)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def test_stops_while_waiting_for_input(self):
        process = self.start("-", "a.parquet", "--from", "csv")
        process.stdin.write(b"id,name\n" + b"1,more than a pipe holds\n" * 20_000)
        process.stdin.flush()
        self.stop(signal.SIGINT, process)
        self.assertFalse((self.dir / "a.parquet").exists())

    def test_stops_while_nobody_reads_the_output(self):
        source = sf.write(self.dir / "a", sf.points(50_000) | sf.ids(50_000))
        process = self.start(source, "-", "--to", "csv")
        self.assertEqual(len(process.stdout.read(1)), 1)
        self.stop(signal.SIGTERM, process)

    def test_an_input_that_shrinks_is_a_message_and_not_a_signal(self):
        source = sf.write(self.dir / "a", sf.points(50_000) | sf.ids(50_000))
        process = self.start(source, "-", "--to", "csv", "--memory", "8M")
        self.assertEqual(len(process.stdout.read(1)), 1)
        os.truncate(source, 100)
        messages = process.communicate(timeout=HANG_SECONDS)[1].decode()
        self.assertEqual(process.returncode, 1)
        self.assertRegex(messages, "a.shp: .*(shrank|shrunk|truncated|changed)")


class Combinations(TableCase):
    def test_rejects_cannot_name_the_output_in_any_spelling(self):
        self.one_row("in.csv", n=1)
        (self.dir / "here").symlink_to(".")
        for spelling in ("./out.csv", "here/out.csv", self.dir / "out.csv"):
            self.assertIn(
                "--rejects", self.refusal("in.csv", "out.csv", "--on-error", "skip", "--rejects", spelling)
            )

    def test_an_option_with_no_effect_gets_a_warning(self):
        self.one_row("in.csv", n=1)
        self.one_row("in.shp", n=1)
        for source, output, *option in [
            ("in.csv", "out.gpkg", "--keep-together", "n"),
            ("in.csv", "out.csv", "--layer", "x"),
            ("in.shp", "out.parquet", "--delimiter", ";"),
            ("in.shp", "out.parquet", "--output-layer", "x"),
            ("in.shp", "out.parquet", "--allow-ballpark"),
        ]:
            self.assert_warned(self.again(source, output, *option), option[0], "no effect")
