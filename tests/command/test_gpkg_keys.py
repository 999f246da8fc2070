"""A GeoPackage's primary key, on its way to another GeoPackage and to other formats."""

import csv
import io
import json
import struct

from geopackages import add_layer, declared_types, edit, point, query
from harness import CommandTest

GAPS = {3: "r", 7: "p", 40: "q"}
COUNTING = {1: "r", 2: "p", 3: "q"}


class KeyTest(CommandTest):
    def keyed(self, rows, name="in.gpkg", key="fid", layer="sites"):
        cells = [(number, point(place, 2), text) for place, (number, text) in enumerate(rows.items())]
        add_layer(self.dir / name, layer, f"{key} INTEGER PRIMARY KEY, geom BLOB, name TEXT", cells)
        return name

    def rows(self, *args):
        text = self.shapemill("convert", *args, "-", "--to", "csv").stdout.decode()
        return [
            {k: v for k, v in row.items() if k != "geometry"} for row in csv.DictReader(io.StringIO(text))
        ]

    def copy(self, *sources, options=(), key="fid"):
        """Converts and verifies, and gives each name's key."""
        self.convert(*sources, "out.gpkg", "--if-exists", "overwrite", *options)
        self.shapemill("verify", "out.gpkg", *(word for one in sources for word in ("--source", one)))
        return sorted(query(self.dir / "out.gpkg", f"SELECT {key}, name FROM out"))

    def test_a_filter_keeps_the_keys_that_other_tables_refer_to(self):
        self.keyed(COUNTING)
        add_layer(self.dir / "in.gpkg", "notes", "site INTEGER, name TEXT", COUNTING.items())
        self.convert("in.gpkg", "out.gpkg", "--all-layers", "--where", "name <> 'r'")
        joined = query(
            self.dir / "out.gpkg", "SELECT n.name, s.name FROM notes n JOIN sites s ON s.fid = site"
        )
        self.assertEqual(joined, [("p", "p"), ("q", "q")])
        self.shapemill("verify", "out.gpkg", "--source", "in.gpkg")

    def test_any_key_stays_the_key_whichever_columns_are_chosen(self):
        rows = {-(2**63): "a", -5: "b", 0: "c", 2**40: "d"}
        self.keyed(rows, key="site")
        for options in [], ["--columns", "name"], ["--columns", "name", "--rest-as-map", "rest"]:
            self.assertEqual(self.copy("in.gpkg", options=options, key="rowid"), list(rows.items()))
        out = self.dir / "out.gpkg"
        self.assertEqual(list(declared_types(out, "out")), ["site", "geom", "name", "rest"])
        self.assertEqual(query(out, "SELECT seq FROM sqlite_sequence WHERE name = 'out'"), [(2**40,)])

    def test_an_excluded_key_is_numbered_anew(self):
        self.assertEqual(self.copy(self.keyed(GAPS), options=["--exclude", "fid"]), list(COUNTING.items()))

    def test_a_sort_keeps_keys_as_a_column(self):
        self.assertEqual(self.copy(self.keyed(COUNTING), options=["--sort", "name"]), list(COUNTING.items()))
        self.assertEqual([row["name"] for row in self.rows("out.gpkg")], ["p", "q", "r"])

    def test_a_merge_keeps_keys_that_clash(self):
        both = self.keyed(COUNTING, "a.gpkg"), self.keyed(GAPS, "b.gpkg")
        self.assertEqual(self.copy(*both), sorted([*COUNTING.items(), *GAPS.items()]))
        self.assertEqual([int(row["fid"]) for row in self.rows(*both)], [*COUNTING, *GAPS])

    def test_one_schema_keeps_a_key_that_some_inputs_lack_as_a_column(self):
        (self.dir / "in").mkdir()
        self.keyed(GAPS, "in/a.gpkg")
        self.keyed(COUNTING, "in/b.gpkg", key="site")
        self.convert(self.keyed(COUNTING), "in/c.fgb", "--no-index")
        for folder, runs in ("whole/", ["--one-schema"]), ("shards/", ["--shard=0/2", "--shard=1/2"]):
            for option in runs:
                self.shapemill("convert", "in", folder, "--to", "gpkg", option)
            found = [
                query(self.dir / folder / f"{n}.gpkg", f"SELECT fid, site, name FROM {n}") for n in "abc"
            ]
            self.assertEqual([rows[1] for rows in found], [(7, None, "p"), (None, 2, "p"), (None, None, "p")])
            self.shapemill("verify", folder, "--source", "in")

    def test_one_schema_keeps_a_key_that_all_inputs_have(self):
        both = self.keyed(COUNTING, "a.gpkg"), self.keyed(GAPS, "b.gpkg")
        self.shapemill("convert", *both, "out/", "--to", "gpkg", "--one-schema")
        self.assertEqual(query(self.dir / "out/b.gpkg", "SELECT rowid, name FROM b"), list(GAPS.items()))

    def test_other_formats_get_a_column_unless_the_key_only_counts_the_rows(self):
        self.keyed(GAPS, "gaps.gpkg")
        for output in "out.parquet", "out.shp", "out.fgb":
            self.convert("gaps.gpkg", output)
            self.assertEqual({int(row["fid"]): row["name"] for row in self.rows(output)}, GAPS)
        self.keyed(COUNTING)
        self.assertEqual(self.rows("in.gpkg")[0], {"name": "r"})
        self.assertEqual(json.loads(self.rows("in.gpkg", "--rest-as-map", "m")[0]["m"]), {"name": "r"})
        self.assertEqual(self.rows("in.gpkg", "--columns", "name,fid")[0], {"name": "r", "fid": "1"})
        self.assertEqual(self.rows(self.keyed(COUNTING, "id.gpkg", key="id"))[0], {"id": "1", "name": "r"})

    def test_a_column_may_take_the_name_of_the_key(self):
        self.assertEqual(self.rows(self.keyed(COUNTING), "--rename", "name=fid")[0], {"fid": "r"})
        self.assertEqual(
            self.rows(self.keyed(GAPS, "b.gpkg"), "--rename", "name=fid")[0], {"fid_1": "3", "fid": "r"}
        )
        self.convert("b.gpkg", "parts", "--to", "gpkg", "--partition-by", "fid")
        self.shapemill("verify", "parts", "--source", "b.gpkg")
        self.assertEqual({int(row["fid"]): row["name"] for row in self.rows("parts")}, GAPS)

    def test_a_stale_count_of_rows_hides_no_gap(self):
        def declare(name, rows):
            query(
                self.dir / name,
                f"CREATE TABLE gpkg_ogr_contents AS SELECT 'sites' table_name, {rows} feature_count",
            )
            return name

        self.assertEqual(self.rows(declare(self.keyed({1: "a", 3: "b"}), 3))[1], {"fid": "3", "name": "b"})
        long = declare(self.keyed({1: "a", 100_000: "b"}, "long.gpkg"), 100_000)
        self.assertIn("--column-type fid=int64", self.shapemill("convert", long, "o.csv", expect=1).stderr)
        self.assertEqual(self.rows(long, "--column-type", "fid=int64")[1], {"fid": "100000", "name": "b"})

    def test_a_late_multi_promotes_rows_whatever_their_keys(self):
        header, alone = point(1, 2)[:8], point(1, 2)[8:]
        rows = [(1000 * i - 5000, header + alone, "p") for i in range(30_000)]
        rows.append((2**63 - 1, header + struct.pack("<BII", 1, 4, 1) + alone, "m"))
        add_layer(self.dir / "in.gpkg", "sites", "fid INTEGER PRIMARY KEY, geom BLOB, name TEXT", rows)
        self.assertEqual(self.copy("in.gpkg"), [(key, name) for key, _, name in rows])
        self.assertEqual(query(self.dir / "out.gpkg", "SELECT count(DISTINCT geom) FROM out"), [(1,)])

    def test_verify_compares_keys(self):
        self.convert(self.keyed(GAPS), "out.gpkg")
        edit(self.dir / "in.gpkg", "UPDATE sites SET fid = 8 WHERE fid = 7")
        self.assertIn("fid", self.shapemill("verify", "out.gpkg", "--source", "in.gpkg", expect=1).stderr)

    def test_verify_fails_an_output_that_lacks_the_keys(self):
        self.convert(self.keyed(GAPS), "out.csv", "--exclude", "fid")
        self.assertIn(
            "column fid", self.shapemill("verify", "out.csv", "--source", "in.gpkg", expect=1).stderr
        )
