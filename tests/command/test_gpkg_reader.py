"""Reading, describing and verifying GeoPackages."""

import csv
import io
import json
import os
import re
import shutil
import sqlite3
import struct
from contextlib import closing

from geopackages import add_layer, declared_types, edit, point, query
from harness import CommandTest

KEY = "fid INTEGER PRIMARY KEY"


class ReaderTest(CommandTest):
    def layer(self, columns, *rows, name="things"):
        return add_layer(self.dir / "in.gpkg", name, columns, rows)

    def rows(self, *options):
        result = self.shapemill("convert", "in.gpkg", "out.csv", "--if-exists", "overwrite", *options)
        self.warnings = result.stderr
        return list(csv.DictReader(io.StringIO((self.dir / "out.csv").read_text())))

    def refusal(self, *options):
        return self.shapemill("convert", "in.gpkg", "refused.csv", *options, expect=1).stderr


class Reading(ReaderTest):
    def test_a_plain_table_keeps_its_types(self):
        columns = "a BOOLEAN, b MEDIUMINT, c INTEGER, d FLOAT, e REAL, f TEXT, g BLOB, h DATE, i DATETIME"
        row = (1, 1, -5, 2**62, 0.5, 0.1, "é\0z", b"\xff\0", "2024-02-29", "2024-02-29T01:02:03.456Z")
        rows = [row, (2, *[None] * 5, "", b"", None, None)]
        self.layer(f"{KEY}, {columns}", *rows)
        self.convert("in.gpkg", "things.gpkg")
        path = self.dir / "things.gpkg"
        self.assertEqual(query(path, "SELECT * FROM things"), rows)
        self.assertEqual(declared_types(path, "things"), declared_types(self.dir / "in.gpkg", "things"))
        self.assertEqual(query(path, "SELECT data_type, srs_id FROM gpkg_contents"), [("attributes", None)])

    def test_loose_values_widen_their_columns(self):
        columns = "a TINYINT, b INTEGER, c FLOAT, d REAL, e DATE, f, g DATE"
        self.layer(
            columns, (1, 1, 0.5, 1.5, "2020-01-02", 3, ""), (2**40, 1.5, 0.1, "n/a", "soon", 4, "2020/01/02")
        )
        self.convert("in.gpkg", "out.gpkg")
        path = self.dir / "out.gpkg"
        self.assertEqual(
            list(declared_types(path, "out").values())[1:],
            ["INTEGER", "REAL", "REAL", "TEXT", "TEXT", "INTEGER", "DATE"],
        )
        self.assertEqual(
            query(path, "SELECT * FROM out"),
            [
                (1, 1, 1, 0.5, "1.5", "2020-01-02", 3, None),
                (2, 2**40, 1.5, 0.1, "n/a", "soon", 4, "2020-01-02"),
            ],
        )

    def test_a_pinned_type_makes_a_misfit_a_bad_row(self):
        self.layer("n TEXT", ("12",), ("many",))
        self.assertIn("record 2", self.refusal("--column-type", "n=int32"))
        self.assertEqual(self.rows("--column-type", "n=int32", "--on-error", "skip"), [{"n": "12"}])

    def test_a_pinned_type_reads_what_the_declared_one_cannot_hold(self):
        self.layer("t DATE", ("2020-01-02",), ("2020-01-03 04:05",), ("01/25/2024",), ("soon",))
        self.assertIn('holds "soon"', self.refusal("--column-type", "t=timestamp"))
        self.assertEqual(
            [row["t"] for row in self.rows("--column-type", "t=timestamp", "--on-error", "skip")],
            ["2020-01-02T00:00:00", "2020-01-03T04:05:00", "2024-01-25T00:00:00"],
        )

    def test_timestamps_keep_their_meaning(self):
        self.layer("utc DATETIME, wall DATETIME", ("2020-01-01T01:30:00+02:00", "2020-01-01 01:30"))
        self.assertEqual(self.rows(), [{"utc": "2019-12-31T23:30:00Z", "wall": "2020-01-01T01:30:00"}])

    def test_several_layers_need_a_choice(self):
        self.layer("a TEXT", ("1",), name="roads")
        self.layer("a TEXT", ("2",), name="layer_styles")
        self.assertEqual(self.rows(), [{"a": "1"}])
        self.layer("a TEXT", ("3",), name="rivers")
        self.assertRegex(self.refusal(), "--layer.*rivers, roads")
        self.assertRegex(self.refusal("--layer", "rails"), 'no layer "rails".*rivers, roads')
        self.assertEqual(self.rows("--layer", "Rivers"), [{"a": "3"}])
        facts = json.loads(self.shapemill("info", "in.gpkg", "--layer", "roads", "--json").stdout)
        self.assertEqual((facts["layer"], [one["name"] for one in facts["layers"]]), ("roads", ["roads"]))

    def test_a_view_is_a_layer(self):
        path = self.layer(f"{KEY}, n INTEGER", (1, 3), (2, 4))
        query(path, "CREATE VIEW halves AS SELECT n / 2.0 AS half FROM things")
        query(path, "UPDATE gpkg_contents SET table_name = 'halves'")
        self.assertEqual([float(row["half"]) for row in self.rows()], [1.5, 2])

    def test_the_definitions_that_sqlite_holds_count_against_the_ceiling(self):
        path = self.layer(f"{KEY}, n INTEGER", (1, 3))
        sums = ",".join(["(1+2)*(3+4)"] * 300)
        with closing(sqlite3.connect(path)) as db:
            triggers = (f"CREATE TRIGGER t{i} DELETE ON things BEGIN SELECT {sums}; END;" for i in range(120))
            db.executescript(f"BEGIN; {''.join(triggers)} COMMIT")
        advised = int(re.findall(r"--memory (\d+)M", self.refusal("--memory", "16M"))[-1])
        self.assertLess(self.peak_mib("convert", "in.gpkg", "out.csv", "--memory", f"{advised}M"), advised)

    def test_a_big_endian_blob_with_a_full_envelope(self):
        blob = struct.pack(">2sBBi8dBI2d", b"GP", 0, 4 << 1, 4326, *[0] * 8, 0, 1, 1.5, 2)
        self.layer(f"{KEY}, geom GEOMETRY", (1, blob))
        self.assertRegex(self.rows()[0]["geometry"], r"POINT ?\(1.5 2\)")

    def test_bad_rows_are_named_or_skipped(self):
        good = point(1, 2)
        path = self.layer("geom GEOMETRY, a TEXT", *((blob, "x") for blob in (good, good[:-1], b"", 5, good)))
        query(path, "UPDATE things SET a = CAST(x'ff' AS TEXT) WHERE rowid = 5")
        self.assertIn("record 2", self.refusal())
        report = self.convert("in.gpkg", "out.gpkg", "--on-error", "skip")
        self.assertEqual((report["rows_out"], report["rows_skipped"]), (1, 4))

    def test_other_files_are_refused_by_cause(self):
        path = self.dir / "in.gpkg"
        query(path, "CREATE TABLE a (b)")
        self.assertIn("gpkg_contents", self.refusal())
        self.layer("a TEXT", *[("x" * 1000,)] * 100)
        os.truncate(path, path.stat().st_size - 8192)
        self.assertIn("damaged or truncated", self.refusal())
        path.write_text("id,name\n" * 100)
        self.assertIn("no SQLite database", self.refusal())

    def test_a_file_in_wal_mode_gives_all_its_rows_and_gains_no_side_files(self):
        path = self.layer("a TEXT", ("old",))
        with closing(sqlite3.connect(path, isolation_level=None)) as editor:
            editor.executescript("PRAGMA journal_mode = WAL; INSERT INTO things VALUES ('new')")
            self.assertEqual(len(self.rows()), 2)
        self.assertEqual(len(self.rows()), 2)
        self.assertEqual(sorted(os.listdir(self.dir)), ["in.gpkg", "out.csv"])

    def test_a_huge_row_names_the_memory_that_would_do(self):
        self.layer(f"{KEY}, a TEXT", (1, "x"), (2, "x" * 9_000_000))
        refusal = self.shapemill("convert", "in.gpkg", "out.gpkg", "--memory", "16M", expect=1).stderr
        self.assertRegex(refusal, r"record 2.*90000\d\d bytes.*--memory \d+M would do")
        self.convert("in.gpkg", "out.gpkg", "--memory", refusal.split("--memory ")[-1].split()[0])


class Verifying(ReaderTest):
    def setUp(self):
        super().setUp()
        self.layer(f"{KEY}, geom POINT, n INTEGER", *((n, point(n, n % 7), n) for n in range(1, 201)))
        self.convert("in.gpkg", "t.gpkg")

    def fault_after(self, sql, source=()):
        edit(shutil.copy(self.dir / "t.gpkg", self.dir / "edited.gpkg"), sql)
        return self.shapemill("verify", "edited.gpkg", *source, expect=1).stderr

    def test_a_file_that_belies_itself_fails(self):
        self.shapemill("verify", "t.gpkg")
        faults = [
            ("DELETE FROM t WHERE fid = 7", "missing fid 7"),
            ("DELETE FROM t WHERE fid = 200", "missing fid 200"),
            ("DELETE FROM rtree_t_geom WHERE id = 9", "record 9.*spatial index"),
            (
                "UPDATE t SET geom = (SELECT geom FROM t WHERE fid = 1) WHERE fid = 5",
                "record 5.*spatial index",
            ),
            ("UPDATE t SET geom = NULL WHERE fid = 5", "record 5.*spatial index"),
            ("UPDATE rtree_t_geom_rowid SET nodeno = 1 WHERE rowid = 3", "spatial index.*fid 3"),
            ("UPDATE rtree_t_geom_parent SET parentnode = 2 WHERE nodeno = 3", "spatial index.*node 3"),
            ("UPDATE rtree_t_geom_node SET data = x'0000ffff' WHERE nodeno = 2", "spatial index.*node 2"),
            (
                "UPDATE gpkg_geometry_columns SET geometry_type_name = 'POLYGON'",
                "type that the layer declares",
            ),
            ("UPDATE gpkg_geometry_columns SET z = 1", "type that the layer declares"),
            ("UPDATE gpkg_geometry_columns SET srs_id = 0", "srs_id"),
            ("UPDATE gpkg_contents SET max_x = 100", "record 101.*extent"),
            ("UPDATE gpkg_ogr_contents SET feature_count = 199", "199"),
        ]
        for sql, complaint in faults:
            with self.subTest(sql):
                self.assertRegex(self.fault_after(sql), complaint)

    def test_a_file_that_differs_from_its_source_fails(self):
        source = ("--source", "in.gpkg")
        self.shapemill("verify", "t.gpkg", *source)
        self.assertIn("777", self.fault_after("UPDATE t SET n = 777 WHERE fid = 50", source))
