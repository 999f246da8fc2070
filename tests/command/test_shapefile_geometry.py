"""What the records of a .shp become."""

import math
import struct

from shapefile_case import ShapefileCase
from shapefiles import (
    LINE,
    MULTIPATCH,
    MULTIPOINT,
    NO_MEASURE,
    POLYGON,
    geometry,
    hole,
    ids,
    point,
    shape,
    shell,
)

SEGMENT = [(0, 0), (3, 4)]


def layer(*shapes):
    return geometry(shapes) | ids(len(shapes))


def group(items):
    return "(" + ",".join(items) + ")"


def multipolygon(*polygons):
    return "MULTIPOLYGON" + group(group(group(f"{x} {y}" for x, y in ring) for ring in p) for p in polygons)


class GeometryTest(ShapefileCase):
    def test_every_type(self):
        for record, wkt in [
            (point(1, 2), "POINT(1 2)"),
            (point(1, 2, z=3), "POINT Z(1 2 3)"),
            (point(1, 2, m=0), "POINT M(1 2 0)"),
            (point(1, 2, 3, 4), "POINT ZM(1 2 3 4)"),
            (point(1, 2, 3, NO_MEASURE), "POINT Z(1 2 3)"),
            (point(1, 2, m=math.nan), "POINT(1 2)"),
            (shape(MULTIPOINT, [SEGMENT]), "MULTIPOINT((0 0),(3 4))"),
            (shape(MULTIPOINT, [SEGMENT], [5, 6], [7, 8]), "MULTIPOINT ZM((0 0 5 7),(3 4 6 8))"),
            (shape(LINE, [SEGMENT]), "MULTILINESTRING((0 0,3 4))"),
            (shape(LINE, [SEGMENT] * 2, m=[1, 2, 3, 4]), "MULTILINESTRING M((0 0 1,3 4 2),(0 0 3,3 4 4))"),
            (shape(LINE, [SEGMENT], m=[NO_MEASURE, 2]), "MULTILINESTRING M((0 0 NaN,3 4 2))"),
            (shape(POLYGON, [shell(0, 0, 1)]), multipolygon([shell(0, 0, 1)])),
            (
                shape(POLYGON, [shell(0, 0, 1)], z=[1, 2, 3, 4, 1]),
                "MULTIPOLYGON Z(((0 0 1,0 1 2,1 1 3,1 0 4,0 0 1)))",
            ),
        ]:
            with self.subTest(wkt):
                result = self.read(layer(None, record, record, None))
                self.assertEqual((result.shapes, result.repairs), (["", wkt, wkt, ""], {}))

    def test_multipatch(self):
        triangle = [(0, 0), (0, 9), (9, 0), (0, 0)]
        parts = [[(0, 0), (0, 1), (1, 0), (1, 1)]] * 2 + [triangle, [(1, 1), (2, 1), (1, 2)], triangle]
        record = shape(MULTIPATCH, parts, z=[7] * 19, part_types=[0, 1, 2, 3, 5])
        polygons = [
            "((0 0,0 1,1 0,0 0)),((0 1,1 0,1 1,0 1))",
            "((0 0,0 1,1 0,0 0)),((0 0,1 0,1 1,0 0))",
            "((0 0,0 9,9 0,0 0),(1 1,2 1,1 2,1 1))",
            "((0 0,0 9,9 0,0 0))",
        ]
        (got,) = self.read(layer(record)).shapes
        self.assertEqual((got.replace(" 7", ""), got.count(" 7")), ("MULTIPOLYGON Z" + group(polygons), 28))

    def test_a_late_measure_is_kept(self):
        filler = shape(LINE, [SEGMENT * 500], z=[0] * 1000)
        files = layer(*[filler] * 200, shape(LINE, [SEGMENT], [1, 2], [3, 4]))
        shapes = self.read(files).shapes
        self.assertEqual(shapes[-1], "MULTILINESTRING ZM((0 0 1 3,3 4 2 4))")
        self.assertTrue(shapes[0].startswith("MULTILINESTRING ZM((0 0 0 NaN,"))
        self.assertEqual(self.read(files, "--drop-m").shapes[-1], "MULTILINESTRING Z((0 0 1,3 4 2))")
        self.assertTrue(self.read(files, "--shard", "0/100").shapes[0].startswith("MULTILINESTRING ZM"))

    def test_holes_find_their_shells_in_any_order(self):
        land, lake, island, pond = shell(0, 0, 20), hole(1, 1, 10), shell(2, 2, 6), hole(3, 3, 1)
        other, its_hole, well = shell(30, 0, 5), hole(31, 1, 1), hole(15, 15, 1)
        result = self.read(layer(shape(POLYGON, [pond, its_hole, well, island, land, other, lake])))
        self.assertEqual(result.shapes, [multipolygon([island, pond], [land, well, lake], [other, its_hole])])
        self.assertEqual(result.repairs, {})

    def test_wrong_winding_is_kept_but_not_believed(self):
        inside_out = [hole(0, 0, 9), shell(1, 1, 1)]
        all_clockwise = [shell(0, 0, 9), shell(1, 1, 1)]
        apart = [shell(0, 0, 1), hole(5, 5, 1)]
        result = self.read(layer(*(shape(POLYGON, rings) for rings in (inside_out, all_clockwise, apart))))
        expected = [multipolygon(inside_out), multipolygon(all_clockwise), multipolygon(apart[:1], apart[1:])]
        self.assertEqual((result.shapes, result.repairs), (expected, {"rings_reassigned": 4}))

    def test_a_roof_is_no_hole_in_its_floor(self):
        record = shape(POLYGON, [shell(0, 0, 9), shell(1, 1, 1)], z=[0] * 5 + [3] * 5)
        self.assertIn(")),((", self.read(layer(record)).shapes[0])

    def test_degenerate_rings(self):
        square, sliver = shell(0, 0, 5), [(1, 1), (2, 2), (1, 1)]
        parts = [[square[:-1]], [square[:3]], [sliver, square, [], SEGMENT], [sliver], []]
        result = self.read(layer(*(shape(POLYGON, rings) for rings in parts)))
        whole, triangle = multipolygon([square]), multipolygon([square[:3] + square[:1]])
        self.assertEqual(result.shapes, [whole, triangle, whole, "", ""])
        self.assertEqual(result.repairs, {"rings_closed": 2, "rings_dropped": 4, "geometries_nulled": 1})

    def test_one_point_lines(self):
        result = self.read(layer(shape(LINE, [[(1, 1)], SEGMENT]), shape(LINE, [[(1, 1)]])))
        self.assertEqual(result.shapes, ["MULTILINESTRING((0 0,3 4))", ""])
        self.assertEqual(result.repairs, {"lines_dropped": 2, "geometries_nulled": 1})

    def test_bad_records_stop_the_job_or_are_listed(self):
        good, two = shape(LINE, [SEGMENT]), shape(LINE, [SEGMENT] * 2)
        bad = {
            "need": good[:40] + struct.pack("<i", 2**31 - 1) + good[44:],
            "out of order": two[:48] + struct.pack("<i", 9) + two[52:],
            "no shape type 77": b"\x4d" + good[1:],
            "a Point in a file of type PolyLine": point(1, 2),
            "cannot hold": good[:20],
        }
        for cause, record in bad.items():
            self.refused(layer(good, record, good), "set.shp", "record 2", cause)
        result = self.read(layer(good, *bad.values(), good), "--on-error", "skip", "--rejects", "bad.csv")
        self.assertEqual((result.columns["ID"], result.report["rows_skipped"]), (["1", "7"], 5))
        for line, cause in zip((self.dir / "bad.csv").read_text().splitlines()[1:], bad, strict=True):
            self.assertIn(cause, line)

    def test_a_huge_feature_raises_only_the_default_ceiling(self):
        count = 600_000
        head = struct.pack("<i4d3i", LINE, 0, 0, 1, 1, 1, count, 0)
        files = layer(shape(LINE, [SEGMENT]), head + struct.pack("<4d", 0, 0, 1, 1) * (count // 2))
        self.assertEqual(self.convert(self.place(files), "out.parquet")["rows_out"], 2)
        self.refused(files, "record 2", "--memory", options=("--memory", "8M"))
