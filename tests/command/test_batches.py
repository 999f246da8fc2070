"""Converting many inputs into a folder."""

import json
import os
import re

import shapefiles as sf
from harness import CommandTest
from table_case import TableCase


def layer(rows):
    return sf.points(rows) | sf.ids(rows) | {"prj": sf.WGS84}


class Batches(CommandTest):
    def add(self, stem, rows):
        (self.dir / stem).parent.mkdir(parents=True, exist_ok=True)
        return sf.write(self.dir / stem, layer(rows))

    def batch(self, *args, expect=0):
        """The reports by output name, and the standard error."""
        result = self.shapemill("convert", *args, "--json", expect=expect)
        return {r["output"]: r for r in map(json.loads, result.stdout.splitlines())}, result.stderr

    def rows(self, *args):
        return {name: report["rows_out"] for name, report in self.batch(*args)[0].items()}

    def statuses(self, *args, expect=0):
        return [report["status"] for report in self.batch(*args, expect=expect)[0].values()]

    def test_one_output_for_each_input(self):
        self.add("a", 1)
        (self.dir / "b.zip").write_bytes(sf.zipped({"inner": layer(2)}))
        self.add("more/c.v2", 3)
        self.add("more/deeper/d", 4)
        self.add("more/dataset.partial/unfinished", 1)
        sf.write(self.dir / "more/E", {extension.upper(): data for extension, data in layer(5).items()})
        sf.write(self.dir / "more/table", sf.ids(6))
        for litter in ["more/notes.pdf", "more/._c.shp"]:
            (self.dir / litter).write_text("litter")
        (self.dir / "more/loop").symlink_to(".")
        expected = {"a": 1, "b": 2, "c.v2": 3, "deeper/d": 4, "E": 5, "table": 6}
        expected = {f"new/out/{name}.parquet": rows for name, rows in expected.items()}
        self.assertEqual(self.rows("a.shp", "b.zip", "more", "new/out/"), expected)
        found = [str(p.relative_to(self.dir)) for p in (self.dir / "new").rglob("*") if p.is_file()]
        self.assertCountEqual(found, expected)

    def test_a_shell_glob_brings_sidecars_that_are_not_inputs(self):
        self.add("a", 2)
        (self.dir / "a.shp.xml").write_text("<metadata/>")
        self.assertEqual(self.rows(*sorted(os.listdir(self.dir)), "out/", "--to", "csv"), {"out/a.csv": 2})

    def test_to_takes_any_spelling_of_a_format(self):
        (self.dir / "a.csv").write_text("id,wkt\n1,POINT (1 2)\n")
        for spelling, name in [("tsv", "a.tsv"), ("geojson", "a.geojson"), ("geojsonseq", "a.geojsonl")]:
            self.assertEqual(self.rows("a.csv", "out/", "--to", spelling), {f"out/{name}": 1})

    def test_from_picks_one_format_in_a_folder(self):
        self.add("in/a", 2)
        (self.dir / "in/b.csv").write_text("id,name\n1,one\n")
        self.assertEqual(self.rows("in", "out/", "--from", "csv"), {"out/b.parquet": 1})

    def test_inputs_with_one_name_keep_apart_in_any_order(self):
        inputs = ["north/r.shp", "south/R.shp", "x.shp", "x.zip", "1/data/q.shp", "2/data/q.shp"]
        for rows, name in enumerate(inputs, 1):
            self.add(name[:-4], rows if name != "x.zip" else 3)
        (self.dir / "x.zip").write_bytes(sf.zipped({"x": layer(4)}))
        names = ["north_r", "south_R", "x_shp", "x_zip", "1_data_q_shp", "2_data_q_shp"]
        expected = {f"out/{name}.parquet": rows for rows, name in enumerate(names, 1)}
        self.assertEqual(self.rows(*inputs, "out/"), expected)
        self.assertEqual(self.rows(*inputs[::-1], "out/", "--if-exists", "overwrite"), expected)
        self.assertEqual(self.rows("x.shp", "x.shp", "two/"), {"two/x-1.parquet": 3, "two/x-2.parquet": 3})

    def test_a_bad_file_stops_no_other_and_the_table_repeats_everything(self):
        self.add("in/a", 1000)
        (self.dir / "in/b.shp").write_bytes(b"not a shapefile")
        (self.dir / "in/c.csv").write_text("id,wkt\n1,POINT (1 2)\n")
        (self.dir / "notes.pdf").write_text("litter")
        reports, messages = self.batch("notes.pdf", "in", "out/", expect=1)
        self.assertEqual([r["status"] for r in reports.values()], ["failed", "done", "failed", "done"])
        self.assertEqual(sorted(os.listdir(self.dir / "out")), ["a.parquet", "c.parquet"])
        table = re.sub(" +", " ", messages[messages.index("\ninput ") :])
        self.assertIn("in/a.shp 1,000 1,000 0 done\nin/b.shp - - - failed\n", table)
        self.assertIn("total 1,001 1,001 0 2 done, 0 kept, 2 failed", table)
        self.assertIn(reports["out/b.parquet"]["error"], table)
        self.assertIn(reports["out/c.parquet"]["warnings"][0], table)

    def test_a_second_run_follows_if_exists(self):
        self.add("in/a", 2)
        self.add("in/b", 3)
        self.batch("in", "out/")
        self.add("in/b", 4)
        self.assertEqual(self.statuses("in", "out", expect=1), ["failed", "failed"])
        self.assertEqual(self.statuses("in", "out", "--if-exists", "skip"), ["kept", "kept"])
        self.assertEqual(self.statuses("in", "out", "--if-exists", "verify"), ["kept", "done"])
        self.shapemill("verify", "out/b.parquet", "--source", "in/b.shp")

    def test_earlier_results_are_not_inputs(self):
        self.add("in/a", 2)
        for output in ["in/out/", "in/out/"]:
            self.assertEqual(self.rows("in", output, "--if-exists", "overwrite"), {"in/out/a.parquet": 2})
        for output in ["in", "in"]:
            self.assertEqual(self.rows("in", output, "--if-exists", "overwrite"), {"in/a.parquet": 2})

    def test_each_input_has_its_own_rejects(self):
        for name in "ab":
            (self.dir / f"{name}.csv").write_text("id,wkt\n1,POINT (1 2)\n2,POINT (1 2)\n3,POINT (\n")
        reports, _ = self.batch("a.csv", "b.csv", "out/", "--on-error", "skip", "--rejects", "bad.txt")
        self.assertEqual([r["rows_skipped"] for r in reports.values()], [1, 1])
        self.assertEqual(sorted(p.name for p in self.dir.glob("bad*")), ["bad.a.txt", "bad.b.txt"])

    def test_shards_can_share_a_folder(self):
        self.add("a", 10)
        rows = self.rows("a.shp", "out/", "--shard", "0/2") | self.rows("a.shp", "out/", "--shard", "1/2")
        self.assertEqual(rows, {"out/a-0-of-2.parquet": 5, "out/a-1-of-2.parquet": 5})

    def test_a_file_as_output_merges_a_folder(self):
        self.add("in/a", 2)
        self.add("in/b", 3)
        self.assertEqual(self.rows("in", "all.parquet"), {"all.parquet": 5})
        self.shapemill("verify", "all.parquet", "--source", "in")

    def test_refusals(self):
        self.add("in/a", 1)
        self.add("in/b", 1)
        (self.dir / "empty").mkdir()
        self.assertIn(
            "empty: the folder holds no", self.shapemill("convert", "empty", "out/", expect=1).stderr
        )
        self.assertIn("standard input", self.shapemill("convert", "-", "out/", expect=2).stderr)
        self.assertIn("--to takes", self.shapemill("convert", "in", "out/", "--to", "xls", expect=2).stderr)
        self.assertEqual(self.statuses("in", "out/", "--memory", "1M", expect=2), ["failed"])


class Resuming(TableCase):
    def test_a_killed_batch_keeps_what_it_finished(self):
        for name in "abcd":
            self.save(f"in/{name}.csv", "n,lon,lat\n" + "7,1.5,2.5\n" * 300000)
        self.stop_when(["in", "out/"], (self.dir / "out/a.parquet").exists, self.dir / "out/d.parquet")
        first = (self.dir / "out/a.parquet").stat()
        self.shapemill("convert", "in", "out/")
        self.assertEqual(
            sorted(path.name for path in (self.dir / "out").iterdir()), [f"{n}.parquet" for n in "abcd"]
        )
        self.assertEqual((self.dir / "out/a.parquet").stat().st_mtime_ns, first.st_mtime_ns)
        self.refusal("in", "out/")
