"""--intersects, --clip, --simplify, --precision, --explode and --no-geometry, and where they meet."""

import csv
import json
import math
import random
import re
import resource
import sqlite3
import struct
from contextlib import closing

import layers
from table_case import TableCase

SQUARE = "POLYGON((0 0,10 0,10 10,0 10,0 0))"
NOTCHED = "POLYGON((0 0,20 0,20 10,10 10,10 20,0 20,0 0),(2 2,2 8,8 8,8 2,2 2))"
BOW_TIE = "POLYGON((6 2,14 6,14 2,6 6,6 2))"


def box(west, south, east, north):
    return f"POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"


def vertices(wkt):
    return {tuple(map(float, vertex.split())) for vertex in re.findall(r"-?\d[^,()]*", wkt)}


class CuttingCase(TableCase):
    def shapes_in(self, name, *shapes):
        return self.save(name, "n,geometry\n" + "".join(f'{n},"{shape}"\n' for n, shape in enumerate(shapes)))

    def boundary(self, *shapes):
        return self.shapes_in("edge.csv", *shapes)

    def changed(self, shapes, *options):
        """The WKT that comes out. `self.kept` is where each row was among `shapes`."""
        source = self.shapes_in("in.csv", *shapes)
        result = self.shapemill(
            "convert", source, "out.csv", "--if-exists=overwrite", "--json", *options, expect=None
        )
        if "this build lacks" in result.stderr:
            self.skipTest("built without GEOS")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.report = json.loads(result.stdout)
        self.rows_out = list(csv.DictReader((self.dir / "out.csv").read_text().splitlines()))
        self.kept = [int(row["n"]) for row in self.rows_out]
        return [re.sub(r" (?=\()|(?<=,) ", "", row.get("geometry", "")) for row in self.rows_out]

    def fill_the_disk(self, size, *args):
        self.shapemill(
            "convert",
            *args,
            expect=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )


class Intersects(CuttingCase):
    def test_whole_rows_that_meet_the_polygons_are_kept(self):
        meeting = [box(12, 2, 13, 3), box(18, 8, 30, 30), box(-9, -9, 40, 40), box(20, 10, 21, 11)]
        meeting += ["LINESTRING(-5 15,30 15)", "POINT(20 5)", "MULTIPOINT((50 50),(1 1))"]
        meeting += ["GEOMETRYCOLLECTION(POINT(50 50),LINESTRING(5 5,5 9))"]
        apart = [
            box(12, 12, 18, 18),
            box(3, 3, 7, 7),
            "LINESTRING(11 30,30 11)",
            "POINT(5 5)",
            "",
            "POLYGON EMPTY",
        ]
        apart += ["POLYGON((-9 -9,40 -9,40 40,-9 40,-9 -9),(-1 -1,-1 21,21 21,21 -1,-1 -1))"]
        self.assertEqual(self.changed(meeting + apart, "--intersects", self.boundary(NOTCHED)), meeting)
        self.assertEqual(self.report["rows_filtered"], len(apart))

    def test_polygons_may_overlap_whichever_way_they_are_wound(self):
        edge = self.boundary(SQUARE, "POLYGON((5 0,5 10,15 10,15 0,5 0))")
        self.changed(["POINT(7 5)", "POINT(12 5)", "POINT(17 5)"], "--intersects", edge)
        self.assertEqual(self.kept, [0, 1])

    def test_a_boundary_that_cannot_serve_is_refused(self):
        source = self.shapes_in("in.csv", "POINT(1 1)")
        self.save("plain.csv", "a,b\n1,2\n")
        self.shapes_in("two/a.csv", SQUARE), self.shapes_in("two/b.csv", SQUARE)
        for edge, cause in [
            (self.boundary("LINESTRING(0 0,9 0,9 9,0 0)", "", "POLYGON EMPTY"), "edge.csv: has no polygon"),
            ("plain.csv", "has no polygon"),
            (self.shapes_in("bad.csv", SQUARE, "POLYGON((oops"), "bad.csv.*--clip"),
            ("missing.shp", "missing.shp"),
            ("two", "several of its layers"),
        ]:
            with self.subTest(edge):
                self.assertRegex(
                    self.shapemill("convert", source, "out.csv", "--clip", edge, expect=1).stderr, cause
                )
                self.assertFalse((self.dir / "out.csv").exists())

    def test_the_output_does_not_replace_the_boundary(self):
        args = [self.shapes_in("in.csv", "POINT(1 1)"), "edge.csv", "--intersects", self.boundary(SQUARE)]
        self.assertIn(
            "both read and written",
            self.shapemill("convert", *args, "--if-exists=overwrite", expect=2).stderr,
        )

    def test_a_boundary_that_misses_the_input_gets_a_warning(self):
        self.changed(["POINT(500000 4000000)"], "--intersects", self.boundary(SQUARE))
        self.assertIn("miss the whole input", " ".join(self.report["warnings"]))

    def test_a_row_must_meet_the_box_and_the_boundary_but_not_in_one_place(self):
        edge = self.boundary(SQUARE)
        self.changed(
            ["POINT(5 5)", "LINESTRING(5 5,25 5)", "POINT(25 5)"], "--intersects", edge, "--bbox", "20,0,30,9"
        )
        self.assertEqual(self.kept, [1])

    def test_row_groups_outside_the_boundarys_box_are_not_read(self):
        source = self.shapes_in("in.csv", *(f"POINT({i / 100} 5)" for i in range(6000)))
        self.convert(source, "in.parquet", "--row-group-size", 2000, "--compression", "none")
        content = bytearray((self.dir / "in.parquet").read_bytes())
        at = content.index(struct.pack("<2d", 55, 5))
        content[at : at + 64] = bytes(64)
        self.save("in.parquet", bytes(content))
        self.shapemill("convert", "in.parquet", "all.csv", expect=1)
        report = self.convert("in.parquet", "out.csv", "--intersects", self.boundary(SQUARE))
        self.assertEqual((report["rows_out"], report["rows_filtered"]), (1001, 4999))


class Clip(CuttingCase):
    def test_lines_keep_their_order_and_direction(self):
        edge = self.boundary(SQUARE, box(10, 0, 20, 10), box(30, 0, 40, 10))
        lines = ["LINESTRING(35 5,5 5)", "LINESTRING(5 5,5 15,5 1)", "LINESTRING(-5 10,5 10,5 20)"]
        self.assertEqual(
            self.changed(lines, "--clip", edge),
            [
                "MULTILINESTRING((35 5,30 5),(20 5,5 5))",
                "MULTILINESTRING((5 5,5 10),(5 10,5 1))",
                "LINESTRING(0 10,5 10)",
            ],
        )

    def test_polygons_are_cut_to_the_union(self):
        edge = self.boundary(SQUARE, box(10, 0, 20, 10), box(15, 0, 25, 10))
        (cut,) = self.changed([box(8, 2, 30, 4)], "--clip", edge)
        self.assertRegex(cut, "^POLYGON")
        self.assertEqual(vertices(cut), vertices(box(8, 2, 25, 4)))

    def test_a_row_wholly_inside_keeps_its_bytes(self):
        inside = [
            "POLYGON((7 7,7 3,7 3,5 3,3 3,7 7))",
            "MULTILINESTRING((1 1,9 9,9 1,1 9))",
            box(8, 2, 12, 4),
        ]
        inside += [
            "MULTIPOINT((2 2),(1 1),(2 2))",
            "POLYGON((4 0,4 4,0 4,0 0,2 0,4 0))",
            "LINESTRING M(8 5 1,12 5 2)",
        ]
        inside += ["POLYGON((1 1,3 3,3 1,1 3,1 1))"]
        self.assertEqual(self.changed(inside, "--clip", self.boundary(SQUARE, box(10, 0, 20, 10))), inside)

    def test_a_row_keeps_its_dimension(self):
        hook = "POLYGON((8 1,14 1,14 9,10 9,10 7,12 7,12 3,8 3,8 1))"  # It crosses, and also touches.
        crossing = [hook, "LINESTRING(8 1,14 1,10 8,14 9)", "MULTIPOINT((10 5),(11 5))"]
        crossing += ["GEOMETRYCOLLECTION(POINT(20 20),LINESTRING(5 5,15 5))"]
        touching = [box(10, 0, 12, 5), box(10, 10, 12, 12), "LINESTRING(10 5,15 5)", ""]
        area, *rest = self.changed(crossing + touching, "--clip", self.boundary(SQUARE))
        self.assertEqual(vertices(area), vertices(box(8, 1, 10, 3)))
        self.assertEqual(
            rest, ["LINESTRING(8 1,10 1)", "MULTIPOINT((10 5))", "GEOMETRYCOLLECTION(LINESTRING(5 5,10 5))"]
        )
        self.assertEqual((self.report["rows_filtered"], self.report["repairs"]), (4, {}))

    def test_new_vertices_interpolate_the_rows_z_and_m(self):
        edge = self.boundary("POLYGON Z((0 0 9,10 0 9,10 10 9,0 10 9,0 0 9))")
        shapes = ["LINESTRING ZM(-10 5 0 100,10 5 20 300,20 5 30 400)", box(5, 5, 15, 15)]
        shapes += ["POLYGON M((5 2 0,15 2 10,15 4 10,5 4 0,5 2 0))"]
        line, flat, measured = self.changed(shapes, "--clip", edge)
        self.assertEqual(line, "LINESTRING ZM(0 5 10 200,10 5 20 300)")
        self.assertEqual(vertices(flat), vertices(box(5, 5, 10, 10)))
        self.assertEqual(vertices(measured), {(5, 2, 0), (10, 2, 5), (10, 4, 5), (5, 4, 0)})

    def test_a_vertex_of_the_boundary_takes_the_z_of_the_nearest_edge(self):
        south = [f"{x} 0 1" for x in range(500)]
        north = [f"{x} 10 7" for x in reversed(range(500))]
        shape = f"POLYGON Z(({','.join(south + north + south[:1])}))"
        (cut,) = self.changed([shape], "--clip", "100,1,400,9")
        self.assertEqual(vertices(cut), {(100, 1, 1), (400, 1, 1), (400, 9, 7), (100, 9, 7)})

    def test_an_invalid_row_that_crosses_is_bad_unless_it_is_made_valid(self):
        shapes, options = [box(1, 1, 2, 2), BOW_TIE], ["--clip", self.boundary(box(0, 0, 12, 10))]
        self.changed(shapes, *options, "--on-error", "skip")
        self.assertEqual((self.kept, self.report["rows_skipped"]), ([0], 1))
        self.assertIn("--make-valid", self.refusal("in.csv", "other.csv", *options))
        _, repaired = self.changed(shapes, *options, "--make-valid")
        self.assertEqual(vertices(repaired), {(6, 2), (6, 6), (10, 4), (12, 3), (12, 5)})
        self.assertEqual(self.report["repairs"], {"made_valid": 1})

    def test_a_box_may_be_typed_in_place_of_a_file(self):
        shapes = ["LINESTRING(-9 3,9 3)", box(0, 3, 9, 9), "POINT(9 9)"]
        for typed in "-1.5,2,3,4", "-1.5 2 3 4":
            line, area = self.changed(shapes, "--clip", typed, "--crs", 3857)
            self.assertEqual((line, vertices(area)), ("LINESTRING(-1.5 3,3 3)", vertices(box(0, 3, 3, 4))))
            self.assertNotIn("only one names a CRS", " ".join(self.report["warnings"]))
        self.assertEqual(self.changed(shapes, "--intersects", "1,2,3,4"), shapes[:2])
        self.assertIn(
            "west < east", self.shapemill("convert", "in.csv", "x.csv", "--clip", "3,2,1,4", expect=2).stderr
        )

    def test_holes_go_with_their_shells(self):
        lakes = "(1 1,1 2,2 2,2 1,1 1),(21 1,21 2,22 2,22 1,21 1)"
        edge = self.boundary(SQUARE, box(20, 0, 30, 10))
        (cut,) = self.changed([f"POLYGON((0 0,30 0,30 5,0 5,0 0),{lakes})"], "--clip", edge)
        self.assertEqual(
            sorted([min(vertices(ring)) for ring in part.split("),(")] for part in cut.split(")),((")),
            [[(0, 0), (1, 1)], [(20, 0), (21, 1)]],
        )

    def coast(self, name, count, reach):
        turns = [2 * math.pi * i / count for i in range(count)] + [0]
        ring = b"".join(struct.pack("<2d", reach * math.cos(turn), 9 * math.sin(turn)) for turn in turns)
        return self.save(name, f"wkb\n{(struct.pack('<B3I', 1, 3, 1, count + 1) + ring).hex()}\n")

    def test_long_rings_are_cut_inside_the_ceiling(self):
        source, edge = self.coast("in.csv", 40000, 12), self.coast("edge.csv", 40000, 8)
        self.assertLess(self.peak_mib("convert", source, "out.fgb", "--clip", edge, "--memory", "16M"), 16)

    def test_many_rows_that_each_gain_a_coast_stay_inside_the_ceiling(self):
        source = self.shapes_in("in.csv", *(box(-9, -20, 7 + n / 100, 20) for n in range(60)))
        args = [source, "out.fgb", "--clip", self.coast("edge.csv", 10000, 8), "--memory", "12M"]
        self.assertLess(self.peak_mib("convert", *args), 12)

    def test_such_rows_are_counted_numbered_limited_and_resumed_as_any(self):
        kinds = [box(-9, -20, 7, 20), "POINT(50 50)", "POINT(oops)", "MULTIPOINT((1 1),(2 2))", BOW_TIE]
        source = self.shapes_in("in.csv", *kinds * 12)
        options = ["--clip", self.coast("edge.csv", 2000, 8), "--on-error", "skip", "--row-id", "row"]
        options += ["--explode", "--memory", "8M", "--compression", "none", "--row-group-size", 5]
        whole = self.convert(source, "whole.parquet", *options, "--rejects", "whole.csv")
        self.assertEqual([whole[f"rows_{key}"] for key in ("out", "skipped", "filtered")], [36, 24, 12])
        columns = self.columns("whole.parquet")
        self.assertEqual(
            [int(n) for n in columns["row"]], [n + i for n in range(0, 60, 5) for i in (0, 3, 3)]
        )
        self.assertEqual(len((self.dir / "whole.csv").read_text().splitlines()), 25)

        options += ["--rejects", "bad.csv"]
        self.fill_the_disk(whole["bytes_out"] * 3 // 4, source, "out.parquet", *options)
        report = self.convert(source, "out.parquet", *options)
        self.assertGreater(report["resumed_from"], 25)
        self.assertEqual(report["rows_in"], whole["rows_in"])
        for name, other in ("out.parquet", "whole.parquet"), ("bad.csv", "whole.csv"):
            self.assertEqual((self.dir / name).read_bytes(), (self.dir / other).read_bytes())

        report = self.convert(source, "few.parquet", *options, "--limit", 15)
        self.assertEqual([report[f"rows_{key}"] for key in ("out", "skipped", "filtered")], [22, 14, 7])

    def test_the_advised_memory_holds_a_large_boundary(self):
        edge = self.coast("edge.csv", 150000, 8)
        args = ["convert", self.shapes_in("in.csv", box(0, -20, 20, 20)), "out.fgb", "--clip", edge]
        refusal = self.shapemill(*args, "--memory", "8M", expect=1).stderr
        self.assertIn("edge.csv", refusal)
        advised = int(re.findall(r"--memory (\d+)M", refusal)[-1])
        self.assertLess(self.peak_mib(*args, "--memory", f"{advised}M"), advised)


class Lightening(CuttingCase):
    def test_simplify_keeps_ends_points_nulls_and_the_z_and_m_of_what_stays(self):
        same = [
            "MULTIPOINT((1 1),(1.1 1))",
            "",
            "LINESTRING(0 0,80 0,40 0.1)",
            "POLYGON((0 0,0.1 0,0 0.1,0 0))",
        ]
        lines = [
            "LINESTRING ZM(0 0 1 10,5 0.1 2 20,10 0 3 30,10 9 4 40)",
            "LINESTRING(0 0,0.1 0,0.2 0.1,0 0)",
        ]
        self.assertEqual(
            self.changed(lines + same, "--simplify", 0.5),
            ["LINESTRING ZM(0 0 1 10,10 0 3 30,10 9 4 40)", "LINESTRING(0 0,0.2 0.1,0 0)", *same],
        )

    def test_a_distance_that_looks_like_metres_gets_a_warning_if_it_is_degrees(self):
        for crs, distance, warnings in (4326, 5, 1), (4326, 0.001, 0), (3035, 5, 0):
            self.changed([SQUARE], "--crs", 3857, "--to-crs", crs, "--simplify", distance)
            self.assertEqual(sum("is in degrees" in text for text in self.report["warnings"]), warnings)

    def test_a_narrow_inlet_costs_only_its_own_vertices(self):
        shape = "POLYGON((0 0,20 -0.9,40 0,40.1 10,40 20,22 20,20 -0.5,18 20,0 20,0 0))"
        self.assertEqual(self.changed([shape], "--simplify", 1), [shape.replace("40.1 10,", "")])

    def test_rounded_coordinates_are_printed_with_no_more_digits(self):
        draw = random.Random(1)
        places = [(draw.uniform(-180, 180), draw.uniform(-90, 90)) for _ in range(500)]
        rounded = self.changed([f"POINT({x} {y})" for x, y in places], "--precision", 5)
        self.assertEqual(
            [vertices(point) for point in rounded], [{(round(x, 5), round(y, 5))} for x, y in places]
        )
        self.convert("in.csv", "out.geojson", "--precision", 5, "--crs", 4326)
        for name in ("out.csv", "out.geojson"):
            self.assertNotRegex((self.dir / name).read_text(), r"\.\d{6}")

    def test_precision_drops_the_repeats_that_it_makes_and_leaves_z_and_m_alone(self):
        lines = ["LINESTRING ZM(0.01 0.04 1.25 5,1.26 -1.26 2.25 6,1.27 -1.27 2.5 7,0.02 0 3.25 8,0 0 4 9)"]
        lines += ["LINESTRING Z(1.01 1 0,1.01 1 5)"]
        self.assertEqual(
            self.changed(lines, "--precision", 1),
            ["LINESTRING ZM(0 0 1.25 5,1.3 -1.3 2.25 6,0 0 4 9)", "LINESTRING Z(1 1 0,1 1 5)"],
        )

    def test_a_shape_that_collapses_becomes_null_and_is_counted(self):
        shapes = [
            box(0.1, 0.1, 0.3, 0.3),
            box(0, 0.1, 9, 0.2),
            "LINESTRING(1.1 1.1,1.2 1.2)",
            "",
            "POLYGON EMPTY",
        ]
        shapes += ["MULTIPOLYGON(((0.1 0,4 0,4 4,0.1 0)),((7 7,7.2 7,7.2 7.2,7 7)))"]
        self.assertEqual(
            self.changed(shapes, "--precision", 0),
            [""] * 4 + ["POLYGON EMPTY", "MULTIPOLYGON(((0 0,4 0,4 4,0 0)))"],
        )
        self.assertEqual(self.report["repairs"]["geometries_nulled"], 3)


class Explode(CuttingCase):
    def test_each_part_gets_a_row(self):
        shapes = [
            "MULTIPOINT Z((1 1 5),(2 2 6))",
            "POINT(4 4)",
            "",
            "MULTIPOLYGON EMPTY",
            "GEOMETRYCOLLECTION EMPTY",
        ]
        shapes += ["GEOMETRYCOLLECTION(MULTIPOINT((5 5),(6 6)),LINESTRING(0 0,1 1),MULTIPOINT EMPTY)"]
        parts = [
            "POINT Z(1 1 5)",
            "POINT Z(2 2 6)",
            "POINT(4 4)",
            "",
            "POLYGON EMPTY",
            "GEOMETRYCOLLECTION EMPTY",
        ]
        parts += ["POINT(5 5)", "POINT(6 6)", "LINESTRING(0 0,1 1)", NOTCHED]
        self.assertEqual(
            self.changed([*shapes, f"MULTIPOLYGON({NOTCHED[7:]})"], "--explode", "--row-id", "row"), parts
        )
        self.assertEqual(self.kept, [0, 0, 1, 2, 3, 4, 5, 5, 5, 6])
        self.assertEqual([int(row["row"]) for row in self.rows_out], self.kept)

    def test_the_rows_add_up_when_some_are_bad_or_filtered(self):
        shapes = ["MULTIPOINT(1 1,2 2)", "POINT(oops)", "MULTIPOINT(3 3,4 4,5 5)", "POINT(6 6)"]
        self.changed(shapes, "--explode", "--on-error", "skip", "--where", "n < 3")
        counts = [self.report[f"rows_{key}"] for key in ("in", "added", "out", "skipped", "filtered")]
        self.assertEqual(counts, [3, 3, 5, 1, 1])

    def test_one_row_of_many_parts_stays_inside_the_ceiling(self):
        points = ",".join(f"({i % 100} {i // 1000})" for i in range(30000))
        self.save("in.csv", f'note,geometry\n{"words " * 400},"MULTIPOINT({points})"\n')
        self.assertLess(self.peak_mib("convert", "in.csv", "out.parquet", "--explode", "--memory", "16M"), 16)
        self.assertEqual(
            json.loads(self.shapemill("verify", "out.parquet", "--json").stdout)["rows_out"], 30000
        )

    def test_a_geopackages_key_becomes_a_column(self):
        self.convert(self.shapes_in("in.csv", "POINT(0 0)", "MULTIPOINT(1 1,2 2)"), "all.gpkg")
        self.convert("all.gpkg", "in.gpkg", "--where", "n = 1")
        self.convert("in.gpkg", "out.gpkg", "--explode", "--output-layer", "parts")
        with closing(sqlite3.connect(self.dir / "out.gpkg")) as database:
            self.assertEqual(database.execute("SELECT fid FROM parts").fetchall(), [(2,), (2,)])
            self.assertEqual(
                database.execute("SELECT geometry_type_name FROM gpkg_geometry_columns").fetchall(),
                [("POINT",)],
            )


class NoGeometry(CuttingCase):
    def test_every_format_but_the_shapefile_writes_a_plain_table(self):
        source = self.shapes_in("in.csv", "POINT(500000 1)", "")
        for name in ("out.parquet", "out.csv", "out.fgb", "out.geojsonl"):
            with self.subTest(name):
                self.convert(source, name, "--no-geometry")
                self.shapemill("verify", name, "--source", source, "--no-geometry")
                back = self.shapemill("convert", name, "-", "--to", "csv").stdout.decode()
                self.assertRegex(back, r"^(geometry,)?n\n,?0\n,?1\n$")
        self.assertEqual((self.dir / "out.csv").read_text(), "n\n0\n1\n")
        self.assertNotIn(b"primary_column", (self.dir / "out.parquet").read_bytes())
        self.assertIn(
            "always has a geometry",
            self.shapemill("convert", source, "out.shp", "--no-geometry", expect=2).stderr,
        )

    def test_the_geometry_still_selects_multiplies_and_sorts(self):
        shapes = ["MULTIPOINT((1 1),(80 80))", "POINT(15 15)", "MULTIPOINT((80.1 80),(1.1 1))"]
        self.changed(shapes, "--intersects", self.boundary(NOTCHED), "--explode", "--no-geometry")
        self.assertEqual(self.rows_out, [{"n": "0"}, {"n": "0"}, {"n": "2"}, {"n": "2"}])
        self.changed(shapes, "--explode", "--sort", "hilbert")
        in_order = self.kept
        self.changed(shapes, "--explode", "--sort", "hilbert", "--no-geometry")
        self.assertEqual(self.kept, in_order)
        self.assertNotEqual(self.kept, sorted(self.kept))


class Together(CuttingCase):
    def test_the_limit_counts_rows_that_were_clipped_and_not_yet_exploded(self):
        edge = self.boundary(SQUARE, box(20, 0, 30, 10))
        self.changed(
            ["POINT(15 5)", "LINESTRING(5 5,25 5)", "POINT(1 1)", "POINT(2 2)"],
            "--explode",
            "--limit",
            2,
            "--clip",
            edge,
        )
        self.assertEqual(self.kept, [1, 1, 2])

    def test_parts_are_exploded_after_repair_and_rounding(self):
        shapes = [BOW_TIE, "MULTIPOLYGON(((0 0,0 4,4 4,0 0)),((7 7,7.2 7,7.2 7.2,7 7)))"]
        parts = self.changed(shapes, "--orient", "ccw", "--explode", "--precision", 0, "--make-valid")
        self.assertEqual((self.kept, parts[2]), ([0, 0, 1], "POLYGON((0 0,4 4,0 4,0 0))"))

    def test_verify_replays_each_option_and_needs_the_boundary_again(self):
        layers.write_lines(self.dir / "in", 500)
        edge = self.boundary("POLYGON((5 45,15 45,5 55,5 45))")
        for options in (
            ["--clip", edge],
            ["--intersects", edge],
            ["--simplify", 0.001],
            ["--precision", 3],
            ["--explode"],
            ["--no-geometry"],
        ):
            with self.subTest(options):
                self.again("in.shp", "out.parquet", *options)
                self.assertNotIn(b"edge.csv", (self.dir / "out.parquet").read_bytes())
                if edge in options:
                    self.assertIn(
                        options[0],
                        self.shapemill("verify", "out.parquet", "--source", "in.shp", expect=2).stderr,
                    )
                self.shapemill("verify", "out.parquet", "--source", "in.shp", *options * (edge in options))

    def test_an_output_is_not_kept_once_its_boundary_has_changed(self):
        source = self.shapes_in("in.csv", "POINT(1 1)", "POINT(21 1)")
        args = [source, "out.parquet", "--intersects", self.boundary(SQUARE), "--if-exists", "verify"]
        self.assertEqual([self.convert(*args)["status"] for _ in range(2)], ["done", "kept"])
        self.boundary(box(20, 0, 30, 10))
        self.assertEqual(self.convert(*args)["status"], "done")

    def many_rows(self):
        draw = random.Random(1)
        lines = (
            f"MULTILINESTRING(({i % 23} 1,{i % 23}.01 4,{i % 23} 12.345),(1 1,1 {2 + i % 7}))"
            for i in range(12000)
        )
        return self.save(
            "in.csv",
            "note,geometry\n" + "".join(f'x{draw.randbytes(100).hex()},"{line}"\n' for line in lines),
        )

    def test_the_bytes_are_the_same_on_any_threads_and_after_resuming(self):
        source = self.many_rows()
        options = ["--clip", self.boundary(NOTCHED), "--simplify", 0.1, "--precision", 1, "--explode"]
        options += ["--row-group-size", 2000]
        whole = self.convert(source, "whole.parquet", *options, "--threads", 1)
        self.fill_the_disk(whole["bytes_out"] * 9 // 10, source, "out.parquet", *options, "--threads", 3)
        report = self.convert(source, "out.parquet", *options, "--threads", 3)
        self.assertGreater(report["resumed_from"], 0)
        self.assertEqual((self.dir / "out.parquet").read_bytes(), (self.dir / "whole.parquet").read_bytes())
        for key in ("rows_in", "rows_added", "rows_out"):
            self.assertEqual(report[key], whole[key])

    def test_a_run_does_not_resume_with_another_boundary(self):
        args = [
            self.many_rows(),
            "out.parquet",
            "--intersects",
            self.boundary(box(0, 0, 30, 30)),
            "--row-group-size",
            2000,
        ]
        self.fill_the_disk(900_000, *args)
        self.boundary(box(19.5, 0, 30, 30))
        report = self.convert(*args)
        self.assertIn("afresh", " ".join(report["warnings"]))
        self.assertEqual(report["rows_out"], sum(i % 23 >= 20 for i in range(12000)))
