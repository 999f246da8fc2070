"""Circular arcs, Bezier curves and ellipses become lines, in every format that has them."""

import cmath
import math
import random
import re
import sqlite3
import struct
from contextlib import closing
from itertools import pairwise

import flatgeobufs
import geodatabases as gdb
import geopackages
import parquets as pq
from table_case import TableCase

CRS = ["--crs", "EPSG:25832"]


def wkb(code, vertices):
    return struct.pack("<BII", 1, code, len(vertices)) + b"".join(
        struct.pack(f"<{len(v)}d", *v) for v in vertices
    )


def wkt(vertices):
    return f"CIRCULARSTRING ({','.join(' '.join(map(repr, vertex)) for vertex in vertices)})"


def places(line):
    return [complex(*vertex[:2]) for vertex in line]


class ArcCase(TableCase):
    def lines(self, name, *options):
        """The vertices of each row. From CSV straight to CSV, the text would only be copied."""
        self.again(name, "lines.parquet", *options)
        return [
            [tuple(map(float, vertex.split())) for vertex in re.findall(r"(?<=[(,]) ?[-\d][^(),]*", text)]
            for text in self.columns("lines.parquet")["geometry"]
        ]

    def texts(self, *texts):
        return self.save("in.csv", "wkt\n" + "".join(f'"{text}"\n' for text in texts))

    def curves(self, kind, shapes, flags=0):
        table = gdb.Table([], {key: [one] for key, one in enumerate(shapes, 1)}, kind, flags)
        gdb.write(self.dir / "in.gdb", gdb.files({"arcs": table}))
        return "in.gdb"

    def in_every_format(self, arcs):
        """Each arc is three vertices."""
        yield self.texts(*map(wkt, arcs))
        yield self.texts(*(wkb(8, arc).hex() for arc in arcs))
        box = [gdb.steps(-2000), gdb.steps(-2000), 4000 * gdb.SCALE, 4000 * gdb.SCALE]
        shapes = [gdb.shape(gdb.LINES, [arc[::2]], curves={0: gdb.arc(*arc[1])}, box=box) for arc in arcs]
        yield self.curves(gdb.LINES, shapes)
        features = [flatgeobufs.feature(flatgeobufs.shape(8, *a, *b, *c)) for a, b, c in arcs]
        yield self.save("in.fgb", flatgeobufs.file({}, features, kind=8))
        blobs = [[b"GP\0\1" + struct.pack("<i", 4326) + wkb(8, arc)] for arc in arcs]
        geopackages.add_layer(self.dir / "in.gpkg", "arcs", "geom BLOB", blobs)
        with closing(sqlite3.connect(self.dir / "in.gpkg", isolation_level=None)) as db:
            db.execute("UPDATE gpkg_geometry_columns SET geometry_type_name = 'CIRCULARSTRING'")
        yield "in.gpkg"

    def assert_follows_circle(self, line, centre, radius, degrees, tolerance):
        """`degrees` is the whole turn, positive if counter-clockwise."""
        around = [place - centre for place in places(line)]
        steps = [math.degrees(cmath.phase(b / a)) for a, b in pairwise(around)]
        self.assertAlmostEqual(sum(steps), degrees, 5)
        self.assertTrue(all(0 < step * math.copysign(1, degrees) <= 4.0001 for step in steps))
        strays = [
            abs(abs(place) - radius) for place in [*around, *((a + b) / 2 for a, b in pairwise(around))]
        ]
        self.assertLessEqual(max(strays), tolerance * 1.0001)
        self.assertTrue(max(strays) > tolerance / 2 or max(map(abs, steps)) > 3, "it has needless vertices")


class CircularArcs(ArcCase):
    def test_every_format_keeps_the_ends_and_the_tolerance(self):
        arcs = [[(0, 0), (500, 500), (1000, 0)], [(1, 0), (-1, 0), (0, -1)], [(0, 0), (200, 0), (0, 0)]]
        for name in self.in_every_format(arcs):
            wide, tight, circle = self.lines(name, *CRS)
            self.assert_follows_circle(wide, 500, 500, -180, 0.01)
            self.assert_follows_circle(tight, 0, 1, 270, 0.01)
            self.assert_follows_circle(circle, 100, 100, -360 if name == "in.gdb" else 360, 0.01)
            self.assertEqual((wide[0], wide[-1], circle[-1]), ((0, 0), (1000, 0), (0, 0)))
            self.assertEqual(self.again(name, "out.parquet", *CRS)["repairs"], {"arcs_made_lines": 3})
            self.assertEqual(self.info(name)["rows"], 3)

    def test_neighbours_get_the_same_vertices(self):
        dice = random.Random(1)
        arcs = [
            [(4e5 + dice.randrange(900) / 8, 5e6 + dice.randrange(900) / 8) for _ in range(3)]
            for _ in range(20)
        ]
        for name in self.in_every_format([arc[::way] for arc in arcs for way in (1, -1)]):
            lines = self.lines(name, *CRS)
            self.assertEqual(lines[::2], [line[::-1] for line in lines[1::2]])
            self.assertGreater(sum(map(len, lines)), 1000)

    def test_compound_curves_and_curved_rings_are_joined_up(self):
        segments = [wkb(2, [(-7, 0), (0, 0)]), wkb(8, [(0, 0), (5, 5), (10, 0), (15, -5), (20, 0)])]
        segments += [wkb(2, [(20, 0), (20, 9), (-7, 9), (-7, 0)])]
        binary = struct.pack("<BIIBII", 1, 10, 1, 1, 9, 3) + b"".join(segments)
        text = "CURVEPOLYGON (COMPOUNDCURVE ((-7 0,0 0),CIRCULARSTRING (0 0,5 5,10 0,15 -5,20 0),"
        text += "(20 0,20 9,-7 9,-7 0)))"
        from_wkb, from_wkt = self.lines(self.texts(binary.hex(), text))
        self.assertEqual(from_wkb, from_wkt)
        self.assertEqual(len(set(from_wkt)), len(from_wkt) - 1)
        length = sum(abs(b - a) for a, b in pairwise(places(from_wkt)))
        self.assertAlmostEqual(length, 52 + 10 * math.pi, 1)

    def test_z_and_m_are_interpolated_through_the_middle_vertex(self):
        name = self.texts(wkt([(100, 0, 10, 0), (0, 100, 19, 90), (-100, 0, 10, 180)]))
        (line,) = self.lines(name)
        self.assert_follows_circle(line, 0, 100, 180, 1)
        for x, y, z, m in line:
            degrees = math.degrees(math.atan2(abs(y), x))
            self.assertAlmostEqual(m, degrees)
            self.assertAlmostEqual(z, 19 - abs(degrees - 90) / 10)

    def test_a_nearly_straight_arc_stays_by_its_chord(self):
        arcs = [[(5e5, 5e6), (5e5 + 50, 5e6 + bulge), (5e5 + 100, 5e6)] for bulge in (0, 1e-9, -1e-6, 1e-3)]
        for arc, line in zip(arcs, self.lines(self.texts(*map(wkt, arcs)), *CRS), strict=True):
            self.assertEqual(len(line), 3)
            self.assertLess(math.dist(line[1], arc[1]), 1e-8)

    def test_the_default_tolerance_follows_the_crs(self):
        for crs, radius, tolerance in (("4326", 0.01, 1e-7), ("2263", 900, 0.01 / 0.3048006), (None, 1e4, 7)):
            name = self.texts(wkt([(0, 0), (radius, radius), (2 * radius, 0)]))
            (line,) = self.lines(name, *["--crs", crs] * bool(crs))
            self.assert_follows_circle(line, radius, radius, -180, tolerance)

    def test_a_given_tolerance_is_replayed_by_verify(self):
        name = self.texts(wkt([(0, 0), (500, 500), (1000, 0)]))
        self.convert(name, "out.parquet", *CRS, "--arc-tolerance", 0.001)
        self.assert_follows_circle(self.lines("out.parquet")[0], 500, 500, -180, 0.001)
        self.shapemill("verify", "out.parquet", "--source", name)

    def test_an_arc_of_a_million_vertices_is_a_bad_row(self):
        name = self.texts(wkt([(0, 0), (1e15, 1e15), (2e15, 0)]), "POINT (1 2)")
        self.assertIn("--arc-tolerance", self.refusal(name, "out.parquet", *CRS))
        self.assertEqual(self.lines(name, *CRS, "--on-error", "skip"), [[(1, 2)]])

    def test_a_layer_of_circles_stays_inside_the_ceiling(self):
        for name in self.in_every_format([[(0, 0), (2000, 0), (0, 0)]] * 2000):
            arguments = ["convert", name, "out.parquet", *CRS, "--if-exists", "overwrite", "--memory", "16M"]
            self.assertLess(self.peak_mib(*arguments), 16)

    def test_so_does_a_geopackage_of_wide_circles(self):
        head = b"GP\0\3" + struct.pack("<i4d", 4326, 0, 2e5, -1e5, 1e5)
        blobs = [[head + wkb(8, [(0, 0), (2e5, 0), (0, 0)])]] * 200
        geopackages.add_layer(self.dir / "in.gpkg", "arcs", "geom BLOB", blobs)
        with closing(sqlite3.connect(self.dir / "in.gpkg", isolation_level=None)) as db:
            db.execute("UPDATE gpkg_geometry_columns SET geometry_type_name = 'CIRCULARSTRING'")
        options = [*CRS, "--memory", "16M"]
        self.assertLess(self.peak_mib("convert", "in.gpkg", "out.parquet", *options), 16)
        self.shapemill("verify", "out.parquet", "--source", "in.gpkg", "--memory", "24M")

    def test_so_do_wide_circles_with_no_envelope(self):
        circle, count = [(0, 0), (2e5, 0), (0, 0)], 200
        feature = flatgeobufs.feature(flatgeobufs.shape(8, 0, 0, 2e5, 0, 0, 0))
        names = [
            self.save(f"{kind}.fgb", flatgeobufs.file({}, [feature] * count, kind=kind)) for kind in (0, 8)
        ]
        names.append(self.save("hex.csv", "wkt\n" + f"{wkb(8, circle).hex()}\n" * count))
        pq.write(
            self.dir / "in.parquet", [pq.flat("geometry", pq.BYTES, [wkb(8, circle)] * count)], pq.geo_key()
        )
        for name in *names, "in.parquet", self.texts(*[wkt(circle)] * count):
            with self.subTest(name=name):
                options = [*CRS, "--if-exists", "overwrite", "--memory", "16M"]
                self.assertLess(self.peak_mib("convert", name, "out.parquet", *options), 16)

    def test_so_do_wide_circles_that_come_late_or_in_a_collection(self):
        circle, line = [(0, 0), (2e5, 0), (0, 0)], [(0, 0), (1, 1)]
        late = [wkb(2, line)] * 14000 + [wkb(8, circle)] * 120
        collected = [struct.pack("<BII", 1, 7, 2) + wkb(2, line) + wkb(8, circle)] * 120
        plain = f'"LINESTRING (0 0, 1 1)",{"x" * 200}\n' * 3000
        self.save("late.csv", "wkt,note\n" + plain + f'"{wkt(circle)}",x\n' * 120)
        self.save("mixed.csv", "n,wkt\n" + f'1,"GEOMETRYCOLLECTION (POINT (1 1), {wkt(circle)})"\n' * 120)
        pq.write(self.dir / "late.parquet", [pq.flat("geometry", pq.BYTES, late)], pq.geo_key())
        pq.write(self.dir / "mixed.parquet", [pq.flat("geometry", pq.BYTES, collected)], pq.geo_key())
        pq.write(self.dir / "plain.parquet", [pq.flat("shape", pq.BYTES, collected)])
        names = [["late.csv"], ["mixed.csv"], ["late.parquet"], ["mixed.parquet"]]
        for source in *names, ["plain.parquet", "--geometry-column", "shape"]:
            with self.subTest(source[0]):
                options = [*CRS, "--if-exists", "overwrite", "--memory", "12M", "--compression", "none"]
                self.assertLess(self.peak_mib("convert", *source, "out.parquet", *options), 12)


class GeodatabaseCurves(ArcCase):
    def assert_near(self, line, curve):
        chords = list(pairwise(places(line)))
        for place in curve:
            shares = [(a, b, min(max(((place - a) / (b - a)).real, 0), 1)) for a, b in chords]
            self.assertLess(min(abs(a + (b - a) * share - place) for a, b, share in shares), 0.01)
        turns = [abs(cmath.phase((d - c) / (b - a))) for (a, b), (c, d) in pairwise(chords)]
        self.assertLess(math.degrees(max(turns)), 4.5)

    def test_an_arc_around_a_centre_goes_the_way_of_its_flag(self):
        shapes = [
            gdb.shape(gdb.LINES, [[(9, 0), (0, 9)]], curves={0: gdb.arc(0, 0, flags)})
            for flags in (8, 0, 0x20)
        ]
        short, long, straight = self.lines(self.curves(gdb.LINES, shapes))
        self.assert_follows_circle(short, 0, 9, 90, 0.01)
        self.assert_follows_circle(long, 0, 9, -270, 0.01)
        self.assertEqual(straight, [(9, 0), (0, 9)])

    def test_a_bezier_curve_in_both_directions(self):
        controls = [0, 160 - 110j, -45 + 190j, 240 - 16j]
        there, back = self.lines(
            self.curves(
                gdb.LINES,
                [
                    gdb.shape(gdb.LINES, [[(0, 0), (240, -16)]], curves={0: gdb.bezier(160, -110, -45, 190)}),
                    gdb.shape(gdb.LINES, [[(240, -16), (0, 0)]], curves={0: gdb.bezier(-45, 190, 160, -110)}),
                ],
            )
        )
        self.assertEqual(there, back[::-1])
        weights = [
            [math.comb(3, k) * (i / 97) ** k * (1 - i / 97) ** (3 - k) for k in range(4)] for i in range(97)
        ]
        self.assert_near(there, [sum(w * c for w, c in zip(row, controls, strict=True)) for row in weights])

    def test_an_ellipse_whole_and_in_part(self):
        curve = [1j * complex(80 * math.cos(i / 15), 8 * math.sin(i / 15)) for i in range(95)]
        shapes = [
            gdb.shape(gdb.LINES, [[(0, 80), end]], curves={0: gdb.ellipse(0, 0, math.pi / 2, 80, 0.1, flags)})
            for end, flags in (((0, 80), 0x2800), ((-8, 0), 0x800), ((-8, 0), 0))
        ]
        whole, quarter, rest = self.lines(self.curves(gdb.LINES, shapes))
        self.assert_near(whole, curve)
        self.assert_near(quarter, curve[:24])
        self.assert_near(rest, curve[24:])
        self.assertLess(len(quarter), len(whole) / 3)

    def test_rings_of_two_vertices_nest_and_keep_their_heights(self):
        rings, curves = [[(90, 0)] * 2, [(0, 0)] * 2], {0: gdb.arc(110, 0, 0x88), 2: gdb.arc(200, 0)}
        name = self.curves(
            gdb.POLYGONS, [gdb.shape(gdb.POLYGONS, rings, [1, 1, 2, 2], curves=curves)], gdb.HAS_Z
        )
        self.assertEqual(self.convert(name, "out.parquet")["repairs"], {"arcs_made_lines": 1})
        (vertices,) = self.lines(name)
        hole = vertices.index((90, 0, 1))
        self.assert_follows_circle(vertices[:hole], 100, 100, -360, 0.01)
        self.assert_follows_circle(vertices[hole:], 100, 10, 360, 0.01)
        self.assertEqual({z for _, _, z in vertices[:hole]}, {2})
