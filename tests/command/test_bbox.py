"""--bbox passes over far rows unread, by a shapefile's stored boxes or a GeoPackage's R-tree."""

import csv
import sqlite3
import struct
from contextlib import closing

import geopackages
from shapefile_case import ShapefileCase
from shapefiles import POLYGON, WGS84, Field, geometry, shape, shell, table

COUNT = 6000
BOX, INSIDE = "3,1,4,2", [103, 104, 203, 204]


def squares(deleted=()):
    """Half a unit wide and a unit apart, in rows of 100. N is each one's index."""
    shapes = geometry(shape(POLYGON, [shell(n % 100, n // 100, 0.5)]) for n in range(COUNT))
    rows = table(
        [Field("N", "N", 6), Field("T", "C", 5)], [[n, f"t{n}"] for n in range(COUNT)], deleted=deleted
    )
    return {extension: bytearray(content) for extension, content in (shapes | rows | {"prj": WGS84}).items()}


class Case(ShapefileCase):
    def select(self, source, box, *options):
        """The columns as numbers, and the report."""
        report = self.convert(source, "out.csv", "--bbox", box, "--if-exists", "overwrite", *options)
        with open(self.dir / "out.csv") as text:
            rows = list(csv.DictReader(text))
        self.assertEqual([row["T"] for row in rows], [f"t{row['N']}" for row in rows])
        return {name: [int(row[name]) for row in rows if name in row] for name in ("N", "row")}, report


class StoredBoxes(Case):
    def test_rows_and_counts(self):
        path = self.place(squares(deleted=[104, 5000]))
        columns, report = self.select(path, BOX, "--row-id", "row")
        self.assertEqual(columns, {"N": [103, 203, 204], "row": [103, 203, 204]})
        self.assertEqual((report["rows_deleted"], report["rows_filtered"]), (2, COUNT - 5))
        self.assertEqual(self.select(path, "98,1,1,1.2")[0]["N"], [100, 101, 198, 199])

    def test_far_records_are_not_decoded(self):
        files = squares()
        struct.pack_into("<2i", files["shp"], 100 + 136 * 5000 + 44, -1, -1)
        files["dbf"] = files["dbf"].replace(b"t4000", b"\xff4000")
        self.assertEqual(self.select(self.place(files), BOX)[0]["N"], INSIDE)

    def test_a_wrong_stored_box_loses_no_row(self):
        files = squares()
        for record, side in zip(INSIDE, (0, 50, float("nan")), strict=False):
            struct.pack_into("<4d", files["shp"], 100 + 136 * record + 12, *[side] * 4)
        struct.pack_into("<4d", files["shp"], 100 + 136 * 5000 + 12, 0, 0, 99, 99)
        self.assertEqual(self.select(self.place(files), BOX)[0]["N"], INSIDE)


class RTree(Case):
    def setUp(self):
        super().setUp()
        self.convert(self.place(squares()), "in.gpkg", "--output-layer", "t")

    def change(self, sql, *values):
        """With the triggers at work, and every entry that they write far from BOX."""
        with closing(sqlite3.connect(self.dir / "in.gpkg")) as db, db:
            for name in ("MinX", "MaxX", "MinY", "MaxY"):
                db.create_function(f"ST_{name}", 1, lambda _: 80)
            db.create_function("ST_IsEmpty", 1, lambda _: 0)
            db.execute(sql, values)

    def test_far_rows_are_not_read(self):
        self.change("UPDATE t SET geom = ? WHERE N = 5000", b"not a geometry")
        for options in ([], ["--row-id", "row"]):
            columns, report = self.select("in.gpkg", BOX, *options)
            self.assertEqual(columns, {"N": INSIDE, "row": INSIDE if options else []})
            self.assertEqual(report["rows_filtered"], COUNT - 4)
        self.assertEqual(self.select("in.gpkg", "98,1,1,1.2")[0]["N"], [100, 101, 198, 199])
        self.assertEqual(self.select("in.gpkg", "0.6,0.6,0.7,0.7")[1]["rows_filtered"], COUNT)

    def test_rows_are_counted_where_keys_have_gaps(self):
        self.change("DELETE FROM t WHERE N < 50 OR N IN (104, 150, 4000)")
        self.change(
            "INSERT INTO rtree_t_geom VALUES (151, 3, 4, 1, 2), (99999, 3, 4, 1, 2)"
        )  # They have no row.
        columns, report = self.select("in.gpkg", BOX, "--row-id", "row")
        self.assertEqual(columns, {"N": [103, 203, 204], "row": [53, 151, 152]})
        self.assertEqual(report["rows_filtered"], COUNT - 53 - 3)

    def test_a_tree_without_its_triggers_is_not_trusted(self):
        geopackages.edit(
            self.dir / "in.gpkg", "UPDATE t SET geom = ? WHERE N = 5000", geopackages.point(3, 1)
        )
        self.assertEqual(self.select("in.gpkg", BOX)[0]["N"], [*INSIDE, 5000])

    def test_a_damaged_tree_is_not_needed(self):
        self.change("UPDATE rtree_t_geom_node SET data = x'00' WHERE nodeno > 1")
        self.assertEqual(self.select("in.gpkg", BOX)[0]["N"], INSIDE)
