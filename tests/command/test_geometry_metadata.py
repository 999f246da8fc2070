"""What a file says of its geometry, on the way through other formats."""

import json
import struct

import parquets
from table_case import TableCase


def line(*numbers):
    return struct.pack(f"<BII{len(numbers)}d", 1, 2, len(numbers) // 2, *numbers)


class Metadata(TableCase):
    def geo(self, name):
        return self.metadata(name, "geo")["columns"]

    def test_the_epoch_survives_a_geopackage(self):
        self.shapes("in.parquet", [parquets.point(1, 2)], crs="EPSG:9000", epoch=2019.25)
        self.convert("in.parquet", "via.gpkg")
        self.convert("via.gpkg", "out.parquet")
        self.assertEqual(self.geo("out.parquet")["geometry"]["epoch"], 2019.25)

    def test_spherical_edges_are_kept_and_a_box_follows_them(self):
        self.shapes("in.parquet", [line(-60, 45, 60, 45)], edges="spherical")
        for version in ("1.1", "2.0"):
            self.again("in.parquet", "out.parquet", "--geoparquet-version", version)
            self.assertEqual(self.geo("out.parquet")["geometry"]["edges"], "spherical")
            self.shapemill("verify", "out.parquet", "--source", "in.parquet")
            self.assertEqual(len(self.columns("out.parquet", "--bbox", "-1,60,1,70")["geometry"]), 1)
        self.assert_warned(self.convert("in.parquet", "out.gpkg"), "edges")

    def test_a_second_geometry_column_stays_one(self):
        described = {
            "geometry": {"encoding": "WKB", "geometry_types": []},
            "label": {"encoding": "WKB", "geometry_types": [], "crs": None},
        }
        geo = json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": described})
        parquets.write(
            self.dir / "in.parquet",
            [parquets.flat(name, parquets.BYTES, [parquets.point(1, 2)]) for name in described],
            {"geo": geo},
        )
        self.convert("in.parquet", "out.parquet")
        self.assertEqual(self.geo("out.parquet")["label"], described["label"] | {"edges": "planar"})
        self.assert_warned(self.convert("in.parquet", "out.gpkg"), '"label"', "second geometry")

    def test_a_crs_beyond_wkt_1_survives_a_geopackage(self):
        self.save("in.csv", "wkt\nPOINT Z (1 2 3)\n")
        for code in (4979, 4978, 7912):
            self.again("in.csv", "via.gpkg", "--crs", code)
            self.assertEqual(self.again("via.gpkg", "out.parquet")["warnings"], [])
            self.assertEqual(self.geo("out.parquet")["geometry"]["crs"]["id"]["code"], code)

    def test_crs_over_a_prj_that_says_otherwise_gets_a_warning(self):
        self.assert_warned(
            self.convert(self.one_row("in.shp", n=1), "out.parquet", "--crs", "3857"), "--to-crs"
        )
        self.assertEqual(self.metadata("out.parquet", "shapemill")["crs"], "3857")
