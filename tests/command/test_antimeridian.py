"""Shapes that reprojection brings across the antimeridian, or round a pole."""

import re
import struct

from reproject_case import ReprojectCase

ACROSS = "POLYGON ((700000 1000000, 900000 1000000, 900000 1100000, 700000 1100000, 700000 1000000))"
ROUND_POLE = "POLYGON ((-1e6 -1e6, 1e6 -1e6, 1e6 1e6, -1e6 1e6, -1e6 -1e6))"
# In EPSG:3832, these are 179 degrees east and west.
EAST, WEST = 3228265.233, 3450904.215


class Antimeridian(ReprojectCase):
    def shape(self, wkt, source, target, cuts):
        """The result, with whole numbers."""
        self.move(wkt, source, target)
        self.assertEqual(self.report["repairs"].get("shapes_cut", 0), cuts)
        text = self.columns("out.parquet")["geometry"][0]
        return re.sub(r"-?\d[\d.e+-]*", lambda number: str(round(float(number[0]))), text)

    def test_a_polygon_is_cut_in_degrees_and_on_a_web_map(self):
        self.assertEqual(
            self.shape(ACROSS, 32660, 4326, cuts=1),
            "MULTIPOLYGON (((-180 9,-179 9,-179 10,-180 10,-180 9)),((180 10,179 10,179 9,180 9,180 10)))",
        )
        self.shapemill("verify", "out.parquet", "--source", "in.csv")
        self.assertEqual(self.shape(ACROSS, 32660, 3857, cuts=1).count("20037508"), 6)

    def test_a_line_keeps_its_heights_and_measures(self):
        self.assertEqual(
            self.shape(f"LINESTRING ZM ({EAST} 0 10 1, {WEST} 0 30 5)", 3832, 4326, cuts=1),
            "MULTILINESTRING ZM ((179 0 10 1,180 0 20 3),(-180 0 20 3,-179 0 30 5))",
        )

    def test_a_collection_counts_once(self):
        line = f"({EAST} 0, {WEST} 0)"
        wkt = f"GEOMETRYCOLLECTION (POINT (0 0), LINESTRING {line}, MULTILINESTRING ((0 0, 1 1), {line}))"
        pieces = "(179 0,180 0),(-180 0,-179 0)"
        self.assertEqual(
            self.shape(wkt, 3832, 4326, cuts=1),
            f"GEOMETRYCOLLECTION (POINT (150 0),MULTILINESTRING ({pieces}),"
            f"MULTILINESTRING ((150 0,150 0),{pieces}))",
        )

    def test_a_polygon_round_a_pole_keeps_its_inside(self):
        self.assertEqual(self.shape(ROUND_POLE, 3031, 4326, cuts=1).count("180 -90"), 2)
        self.assertEqual(self.shape(ROUND_POLE, 3995, 4326, cuts=1).count("180 90"), 2)
        self.assertEqual(self.shape(ROUND_POLE, 3031, 3857, cuts=1).count(" -20037508"), 2)

    def test_a_vertex_just_past_180_degrees_stays_on_its_own_side(self):
        self.assertEqual(self.shape("POINT (180.0004 0)", 4326, 3857, cuts=0), "POINT (20037553 0)")
        self.assertEqual(self.shape("POINT (-20037553 0)", 3857, 4326, cuts=0), "POINT (-180 0)")
        self.assertEqual(
            self.shape(f"LINESTRING (3339630 0, {EAST} 0)", 3832, 4326, cuts=0), "LINESTRING (180 0,179 0)"
        )
        self.assertEqual(
            self.shape("LINESTRING (-180 0, 180.0004 0)", 4326, 3857, cuts=0),
            "LINESTRING (-20037508 0,20037553 0)",
        )

    def test_longitudes_up_to_360_are_cut_for_a_map(self):
        self.assertIn("MULTI", self.shape("LINESTRING (170 0, 190 0)", 4326, 3857, cuts=1))

    def test_what_does_not_come_across_is_not_cut(self):
        self.assertNotIn("MULTI", self.shape("LINESTRING (-170 0, 170 10)", 4326, 3857, cuts=0))
        self.assertNotIn("MULTI", self.shape(ACROSS, 32660, 3832, cuts=0))
        for source in 4326, 4269:
            self.assertNotIn("MULTI", self.shape("LINESTRING (179 50, -179 51)", source, 4326, cuts=0))

    def test_a_spherical_edge_goes_the_short_way(self):
        self.shapes("in.parquet", [struct.pack("<BII4d", 1, 2, 2, 179, 0, -179, 0)], edges="spherical")
        self.assertEqual(
            self.again("in.parquet", "out.parquet", "--to-crs", 3857)["repairs"]["shapes_cut"], 1
        )
