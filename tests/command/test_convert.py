"""The promises of a conversion, and the options that select and shape rows."""

import csv
import os
import resource
import subprocess

import shapefiles as shp
from harness import INSTRUMENTED, SHAPEMILL, CommandTest
from layers import write_lines
from shapefiles import Field


def limit(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


class Shaping(CommandTest):
    def rows(self, source, *options):
        """Converts to Parquet with the options, and reads that back."""
        self.report = self.convert(source, "out.parquet", "--if-exists", "overwrite", *options)
        text = self.shapemill("convert", "out.parquet", "-", "--to", "csv").stdout.decode()
        return list(csv.DictReader(text.splitlines()))

    def trees(self):
        fields = [Field("NAME", "C", 8), Field("AGE", "N", 4)]
        table = shp.table(fields, [["ash", 1], ["elm", 2], ["oak", None], ["yew", 4]], deleted=[1])
        return shp.write(self.dir / "trees", shp.points(4) | table)

    def test_a_compression_level_of_3_or_more_is_never_larger_than_the_default(self):
        source = write_lines(self.dir / "lines", 6000)
        for groups in ([], ["--row-group-size", "2000"]):
            expected, default = self.rows(source, *groups), self.report["bytes_out"]
            for level in ("3", "9"):
                self.assertEqual(self.rows(source, *groups, "--compression-level", level), expected)
                recording = 64  # The footer names the option.
                self.assertLessEqual(self.report["bytes_out"], default + recording)

    def test_tasks_are_timed_only_when_asked_and_change_no_byte(self):
        self.assertNotIn("cpu_seconds", self.convert(self.trees(), "plain.parquet"))
        report = self.convert("trees.shp", "timed.parquet", "--time-tasks")
        self.assertGreater(report["chain_seconds"], 0)
        self.assertLessEqual(report["chain_seconds"], report["cpu_seconds"])
        self.assertEqual((self.dir / "timed.parquet").read_bytes(), (self.dir / "plain.parquet").read_bytes())

    def test_columns_come_in_the_order_given_in_any_letter_case(self):
        rows = self.rows(self.trees(), "--columns", "age, name,geometry")
        self.assertEqual([name for name in rows[0] if name != "geometry"], ["AGE", "NAME"])
        self.assertEqual([row["NAME"] for row in rows], ["ash", "oak", "yew"])

    def test_an_unknown_column_is_named_beside_the_real_ones(self):
        failed = self.shapemill("convert", self.trees(), "out.parquet", "--columns", "height", expect=1)
        self.assertRegex(failed.stderr, r'"height".*NAME, AGE')

    def test_a_box_filters_and_row_ids_stay_the_sources(self):
        rows = self.rows(self.trees(), "--bbox", "3,0,9,40", "--row-id", "n")
        self.assertEqual([(row["n"], row["NAME"]) for row in rows], [("2", "oak"), ("3", "yew")])
        counts = [self.report[f"rows_{kind}"] for kind in ("in", "out", "deleted", "filtered")]
        self.assertEqual(counts, [2, 2, 1, 1])

    def test_row_ids_count_rows_and_not_lines(self):
        (self.dir / "in.csv").write_text("note\n" + '"two\nlines of it"\n\n' * 40000)
        rows = self.rows("in.csv", "--row-id", "n", "--memory", "8M")
        self.assertEqual([int(row["n"]) for row in rows], list(range(40000)))

    def test_the_rest_goes_into_a_map(self):
        rows = self.rows(self.trees(), "--columns", "NAME", "--rest-as-map", "rest")
        self.assertEqual([row["rest"] for row in rows], ['{"AGE":"1"}', "{}", '{"AGE":"4"}'])

    def test_dimensions_can_be_dropped(self):
        line = shp.shape(shp.LINE, [[(0, 1), (2, 3)]], z=[4, 5], m=[6, 7])
        source = shp.write(self.dir / "line", shp.geometry([line, None, line]) | shp.ids(3))
        for options, expected in [
            ([], "MULTILINESTRINGZM((0146,2357))"),
            (["--drop-m"], "MULTILINESTRINGZ((014,235))"),
            (["--force-2d"], "MULTILINESTRING((01,23))"),
        ]:
            found = [row["geometry"].replace(" ", "") for row in self.rows(source, *options)]
            self.assertEqual(found, [expected, "", expected])

    def test_rings_are_rewound_only_on_request(self):
        polygon = shp.shape(shp.POLYGON, [shp.shell(0, 0, 9), shp.hole(1, 1, 1)])
        source = shp.write(self.dir / "plot", shp.geometry([polygon]) | shp.ids(1))
        for options, expected in [
            ([], "MULTIPOLYGON(((00,09,99,90,00),(11,21,22,12,11)))"),
            (["--orient", "ccw"], "MULTIPOLYGON(((00,90,99,09,00),(11,12,22,21,11)))"),
        ]:
            self.assertEqual(self.rows(source, *options)[0]["geometry"].replace(" ", ""), expected)

    def test_merged_inputs_get_the_wider_type(self):
        (self.dir / "a.csv").write_text("name,size\nash,1\n")
        (self.dir / "b.csv").write_text("name,size\nelm,2.5\n")
        self.assertEqual(self.convert("a.csv", "b.csv", "both.parquet")["rows_out"], 2)
        self.assertEqual([row["size"] for row in self.rows("both.parquet")], ["1", "2.5"])

    def test_an_unknown_crs_is_not_merged_with_a_known_one(self):
        self.convert(self.trees(), "a.parquet")
        self.convert(self.trees(), "b.parquet", "--crs=EPSG:4326")
        failed = self.shapemill("convert", "a.parquet", "b.parquet", "both.parquet", expect=1)
        self.assertRegex(failed.stderr, "unknown.*WGS 84")

    def test_a_late_value_widens_a_column_on_its_way_to_a_pipe(self):
        (self.dir / "in.csv").write_text("code\n" + "123456789\n" * 300000 + "x1\n")
        piped = self.shapemill("convert", "in.csv", "-", "--to", "parquet").stdout
        (self.dir / "piped.parquet").write_bytes(piped)
        self.assertEqual([row["code"] for row in self.rows("piped.parquet")[-2:]], ["123456789", "x1"])


class Promises(CommandTest):
    def test_any_thread_count_gives_the_same_bytes(self):
        source = write_lines(self.dir / "in", 30000, deleted_every=97)
        for options in [[], ["--row-group-size", "7001"], ["--row-group-bytes", "1M"], ["--memory", "16M"]]:
            outputs = set()
            # A ceiling under 80M cannot pay for eight threads, and would lower the count.
            for threads in (1, 2) if "--memory" in options else (1, 2, 8):
                self.convert(
                    source, "out.parquet", "--threads", threads, "--if-exists", "overwrite", *options
                )
                outputs.add((self.dir / "out.parquet").read_bytes())
            self.assertEqual(len(outputs), 1)
            self.shapemill("verify", "out.parquet", "--source", source)

    def test_eight_threads_are_really_started(self):
        command = [SHAPEMILL, "convert", "-", "-", "--from", "csv", "--to", "csv", "--threads", "8"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as job:
            job.stdin.write(
                b"n\n" * 500000
            )  # More than a pipe holds, so the job has begun once this returns.
            self.assertGreaterEqual(len(os.listdir(f"/proc/{job.pid}/task")), 8)

    def test_the_bytes_do_not_depend_on_how_rows_were_batched(self):
        self.convert(write_lines(self.dir / "in", 30000), "a.parquet", "--row-group-size", "777")
        self.convert("in.shp", "b.parquet")
        self.convert("a.parquet", "c.parquet")
        self.assertTrue((self.dir / "b.parquet").read_bytes() == (self.dir / "c.parquet").read_bytes())

    def test_an_existing_output_is_left_alone(self):
        source = write_lines(self.dir / "in", 10)
        (self.dir / "out.parquet").write_text("mine")
        self.assertIn("--if-exists", self.shapemill("convert", source, "out.parquet", expect=1).stderr)
        self.shapemill("convert", source, "out.parquet", "--if-exists", "skip")
        self.assertEqual((self.dir / "out.parquet").read_text(), "mine")
        self.assertEqual(self.convert(source, "out.parquet", "--if-exists", "verify")["rows_out"], 10)
        written = (self.dir / "out.parquet").stat()
        self.convert(source, "out.parquet", "--if-exists", "verify")
        self.assertEqual((self.dir / "out.parquet").stat().st_ino, written.st_ino)

    def test_a_cut_input_leaves_nothing_and_spares_the_old_output(self):
        source = write_lines(self.dir / "in", 20000)
        os.truncate(source, source.stat().st_size - 9)
        (self.dir / "out.parquet").write_text("mine")
        options = ["--if-exists", "overwrite", "--row-group-size", "1000"]
        self.assertIn(
            "truncated", self.shapemill("convert", source, "out.parquet", *options, expect=1).stderr
        )
        self.assertEqual([path.read_text() for path in self.dir.glob("out*")], ["mine"])

    def test_memory_is_flat_and_under_the_ceiling(self):
        if INSTRUMENTED:
            self.skipTest("memory cannot be measured")
        small, large = write_lines(self.dir / "small", 70000), write_lines(self.dir / "large", 700000)
        run = ["out.parquet", "--if-exists", "overwrite", "--threads", "2"]
        peak = self.peak_mib("convert", large, *run)
        self.assertLess(peak, min(self.peak_mib("convert", small, *run) + 2, 32))
        self.assertLess(self.peak_mib("convert", large, *run, "--row-group-size", "700000"), 32)
        self.assertLess(self.peak_mib("convert", small, *run, "--compression-level", "12"), 32)
        for mib in (8, 12, 16):
            self.assertLess(self.peak_mib("convert", large, *run, "--memory", f"{mib}M"), mib)
        self.convert(large, *run, "--memory", "8M", **limit(resource.RLIMIT_AS, 256 << 20))

    def test_the_ceiling_that_is_named_allows_for_rounding_a_huge_polygon(self):
        teeth = [(x, 10 + x % 2) for x in range(500000)]
        spike = [(5e5, 1), (6e5, 1.01), (5e5, 0.99)]  # Rounding folds it onto itself.
        ring = [(0, 0), *teeth, *spike, (5e5, 0), (0, 0)]
        source = shp.write(self.dir / "in", shp.geometry([shp.shape(shp.POLYGON, [ring])]) | shp.ids(1))
        run = ["convert", source, "out.parquet", "--precision", "0", "--memory"]
        failed = self.shapemill(*run, "8M", expect=1)
        enough = int(failed.stderr.split("--memory ")[-1].split("M")[0])
        self.assertLess(self.peak_mib(*run, f"{enough}M"), enough)

    def test_a_huge_feature_names_the_ceiling_that_will_do(self):
        noise = memoryview(os.urandom(8 * 600000)).cast("Q")
        line = [(noise[n] / 2**64, noise[n + 1] / 2**64) for n in range(0, len(noise), 2)]
        shapes = [shp.shape(shp.LINE, [part]) for part in (line[:2], line, line, line[:2])]
        source = shp.write(self.dir / "in", shp.geometry(shapes) | shp.ids(4))
        failed = self.shapemill("convert", source, "out.parquet", "--memory", "8M", expect=1)
        self.assertRegex(failed.stderr, r"record 2: .*--memory \d+M would do")
        enough = int(failed.stderr.split("--memory ")[-1].split("M")[0])
        self.assertEqual(self.convert(source, "default.parquet")["rows_out"], 4)
        self.assertLess(self.peak_mib("convert", source, "out.parquet", "--memory", f"{enough}M"), enough)
