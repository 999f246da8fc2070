"""--partition-by and --partition-size: the folders, the files, and replacing a dataset."""

from __future__ import annotations

import csv
import json
import resource
from urllib.parse import unquote

import shapefiles
import towns
from harness import CommandTest

OVERWRITE = ("--if-exists", "overwrite")


class PartitionTest(CommandTest):
    def parts(self):
        return sorted((self.dir / "out").rglob("part-*"), key=lambda path: path.name)

    def test_each_row_is_in_its_folder_in_input_order(self):
        source = towns.write(self.dir / "in.csv", 2000)
        report = self.convert(source, "out/", "--partition-by", "zone,kind", "--to", "csv")
        expected = {}
        for row in towns.read(source):
            folder = f"zone={row['zone']}/kind={row['kind'] or '__HIVE_DEFAULT_PARTITION__'}"
            expected.setdefault(self.dir / "out" / folder, []).append(row["id"])
        self.assertEqual(
            {path.parent: [row["id"] for row in towns.read(path)] for path in self.parts()}, expected
        )
        self.assertEqual(set(towns.read(self.parts()[0])[0]), {"id", "note", "geometry"})
        self.assertEqual(report["rows_out"], 2000)
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["in.csv", "out"])

    def test_values_stay_inside_one_name(self):
        values = [
            "../up",
            "a/b",
            "a=b",
            "50%",
            "a b",
            "two\nlines",
            "*?:",
            "Zürich",
            ".",
            "..",
            "NULL",
            "a",
            "A",
        ]
        values.append("__HIVE_DEFAULT_PARTITION__")
        with (self.dir / "in.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "v"), *enumerate(values)])
        self.convert("in.csv", "out", "--partition-by", "v", "--to", "csv")
        found = {}
        for path in self.parts():
            self.assertEqual(path.parent.parent, self.dir / "out")
            self.assertRegex(path.parent.name, r"^v=(?!__HIVE)[\w%.]+$")
            found[int(towns.read(path)[0]["id"])] = unquote(path.parent.name[2:])
        self.assertEqual(found, dict(enumerate(values)))

    def test_a_column_name_keeps_its_spaces_but_not_its_slashes(self):
        (self.dir / "in.csv").write_text("id,land use (a/b)\n1,farm yard\n")
        self.convert("in.csv", "out", "--partition-by", "land use (a/b)", "--to", "csv")
        self.assertEqual(self.parts()[0].parent.name, "land use (a%2Fb)=farm%20yard")

    def test_compacting_a_dataset_brings_its_folders_back_as_columns(self):
        source = towns.write(self.dir / "in.csv", 500)
        self.convert(source, "out", "--partition-by", "kind", "--partition-by", "zone")
        self.convert("out", "whole.csv", "--sort", "id")
        self.convert(source, "plain.parquet")
        self.convert("plain.parquet", "plain.csv")
        self.assertEqual(towns.read(self.dir / "whole.csv"), towns.read(self.dir / "plain.csv"))
        self.convert("out", "again", "--partition-by", "zone")
        self.shapemill("verify", "again", "--source", "out")

    def test_info_takes_a_dataset_as_one_table(self):
        source = towns.write(self.dir / "in.csv", 200)
        whole = json.loads(self.shapemill("info", source, "--json").stdout)
        for name in ["out", "out.csv"]:
            self.convert(source, name, "--partition-by", "zone")
            facts = json.loads(self.shapemill("info", name, "--json").stdout)
            self.assertEqual((facts["format"], facts["files"]), (name[4:] or "parquet", 7))
            for key in ["rows", "extent", "geometry_types"]:
                self.assertEqual(facts[key], whole[key])

    def test_files_are_named_for_what_they_hold(self):
        source = towns.write(self.dir / "in.csv", 20, zones=1)
        for folder, options, name, start in [
            ("a", ["--to", "tsv"], "part-00000.tsv", b"id\t"),
            ("b.csv.gz", [], "part-00000.csv.gz", b"\x1f\x8b"),
            ("c.gpkg", [], "part-00000.gpkg", b"SQLite"),
        ]:
            self.convert(source, folder, "--partition-by", "zone", *options)
            self.assertEqual((self.dir / folder / "zone=0" / name).read_bytes()[: len(start)], start)
            self.shapemill("verify", folder, "--source", source)

    def test_merging_a_dataset_of_another_format_keeps_its_keys(self):
        self.convert(towns.write(self.dir / "in.csv", 50), "out", "--partition-by", "zone", "--to", "csv")
        self.assertEqual(self.convert("out", "whole.csv")["warnings"], [])
        self.assertIn("zone", (self.dir / "whole.csv").read_text().splitlines()[0].split(","))

    def test_a_value_too_long_for_a_name_leaves_nothing(self):
        (self.dir / "in.csv").write_text(f"id,v\n1,a\n2,{'b' * 300}\n")
        result = self.shapemill("convert", "in.csv", "out", "--partition-by", "v", expect=1)
        self.assertRegex(result.stderr, "line 3.*too long")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["in.csv"])

    def test_many_values_need_few_open_files(self):
        source = towns.write(self.dir / "in.csv", 300)

        def few_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

        self.convert(source, "out", "--partition-by", "id", "--memory", "16M", preexec_fn=few_files)
        self.assertEqual(len(self.parts()), 300)
        self.shapemill("verify", "out", "--source", source)

    def test_files_have_about_the_size_asked_for(self):
        source = towns.write(self.dir / "in.csv", 30_000, note_bytes=100)
        for target in ("parquet", "csv", "geojsonseq"):
            with self.subTest(target):
                self.convert(source, "out", "--partition-size", "300K", "--to", target, *OVERWRITE)
                shares = [path.stat().st_size / (300 << 10) for path in self.parts()]
                self.assertGreater(min(shares[:-1]), 0.85)
                self.assertLess(max(shares), 1.1)

    def test_sized_files_are_stretches_of_the_hilbert_order(self):
        source = towns.write(self.dir / "in.csv", 5000)
        self.convert(source, "whole.csv", "--sort", "hilbert")
        self.convert(source, "out", "--partition-size", "20K", "--to", "csv")
        rows = [row for path in self.parts() for row in towns.read(path)]
        self.assertGreater(len(self.parts()), 5)
        self.assertEqual(rows, towns.read(self.dir / "whole.csv"))

    def test_sized_files_keep_a_value_together(self):
        source = towns.write(self.dir / "in.csv", 5000, zones=100)
        options = ["--sort", "zone", "--keep-together", "zone", "--to", "csv"]
        self.convert(source, "out", "--partition-size", "20K", *options)
        zones = [zone for path in self.parts() for zone in {row["zone"] for row in towns.read(path)}]
        self.assertGreater(len(self.parts()), 5)
        self.assertEqual(len(zones), 100)

    def test_the_same_bytes_at_any_thread_count(self):
        source = towns.write(self.dir / "in.csv", 20_000, note_bytes=100, zones=3)
        options = ["--partition-by", "zone", "--partition-size", "200K", "--sort", "kind,hilbert"]
        self.convert(source, "out", *options, "--threads", 1)
        self.convert(source, "other", *options, "--threads", 4)
        self.assertGreater(len(self.parts()), 5)
        self.assertTrue(towns.contents(self.dir / "out") == towns.contents(self.dir / "other"))
        self.shapemill("verify", "out", "--source", source)

    def test_no_rows_give_one_empty_file(self):
        source = shapefiles.write(self.dir / "none", shapefiles.points(0) | shapefiles.ids(0))
        self.convert(source, "out", "--partition-by", "ID")
        self.assertEqual(self.parts(), [self.dir / "out/part-00000.parquet"])

    def test_replacing_drops_all_of_the_old_dataset(self):
        source = towns.write(self.dir / "in.csv", 100)
        (self.dir / "out").mkdir()
        self.convert(source, "out", "--partition-by", "zone")
        self.shapemill("convert", source, "out", "--partition-by", "kind", expect=1)
        self.convert(source, "out", "--partition-by", "kind", *OVERWRITE)
        self.assertEqual({path.name[:5] for path in (self.dir / "out").iterdir()}, {"kind=", "_shap"})
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["in.csv", "out"])

    def test_replacing_never_deletes_what_is_not_ours(self):
        source = towns.write(self.dir / "in.csv", 100)
        command = [source, "out", "--partition-by", "zone", *OVERWRITE]
        self.convert(*command)
        out = self.dir / "out"
        ours = towns.contents(out)
        for name in ["notes.txt", "zone=1/part-00000.parquet", "zone=1/.hidden", "zone=0/part-00000.parquet"]:
            with self.subTest(name):
                (out / name).write_bytes(b"mine")
                self.assertIn(name, self.shapemill("convert", *command, expect=1).stderr)
                self.assertEqual(towns.contents(out), ours | {name: b"mine"})
                (out / name).unlink()

    def test_a_dataset_from_elsewhere_is_not_replaced(self):
        source = towns.write(self.dir / "in.csv", 100)
        theirs = self.dir / "out/zone=0/part-00000.parquet"
        theirs.parent.mkdir(parents=True)
        theirs.write_bytes(b"mine")
        self.shapemill("convert", source, "out", "--partition-by", "zone", *OVERWRITE, expect=1)
        self.shapemill("convert", source, theirs, "--partition-by", "zone", *OVERWRITE, expect=1)
        self.assertEqual(theirs.read_bytes(), b"mine")
