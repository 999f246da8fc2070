"""Cutting, simplifying and rounding, against GEOS on seeded shapes."""

import random
import zipfile

import geopandas
import numpy as np
import pyogrio
import shapely
import shapely.affinity

from harness import CommandTest

NOTCHED = shapely.from_wkt("POLYGON ((0 0, 20 0, 20 10, 10 10, 10 20, 0 20, 0 0), (2 2, 2 8, 8 8, 8 2, 2 2))")
SLANTED = shapely.from_wkt("POLYGON ((16 14, 32 30, 24 30, 16 22, 16 14))")


def star(x, y, radius, count):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    reach = radius * (1 + 0.4 * np.sin(7 * turn) + 0.05 * np.sin(131 * turn))
    return shapely.Polygon(np.c_[x + reach * np.cos(turn), y + reach * np.sin(turn)])


def on_a_grid(count):
    """Whole numbers, so that many shapes touch a vertex of the boundary or run along its edge."""
    draw = random.Random(1)
    for _ in range(count):
        x, y, dx, dy = draw.randint(-3, 33), draw.randint(-3, 33), draw.randint(1, 5), draw.randint(1, 5)
        line = shapely.LineString([(x, y), (x + dx - 1, y - dy), (x + 6, y - dy)])
        triangle = shapely.Polygon([(x, y), (x + dx, y), (x, y + dy)])
        yield draw.choice([shapely.Point(x, y), line, shapely.box(x, y, x + dx, y + dy), triangle])


def coasts(count):
    """Valid polygons with inlets, lakes and islands, some of which touch."""
    draw = np.random.default_rng(1)
    for number in range(count):
        points = (
            draw.integers(0, 12, (30, 2)) if number % 2 else np.cumsum(draw.normal(0, 1, (120, 2)), axis=0)
        )
        shape = shapely.make_valid(shapely.Polygon(points), method="linework")
        polygons = [
            part for part in shapely.get_parts(shapely.get_parts(shape)) if part.geom_type == "Polygon"
        ]
        yield shapely.union_all(polygons)
        yield shapely.box(*shape.buffer(1).bounds).difference(
            shapely.LineString(points).buffer(0.3, quad_segs=2)
        )


def strays(got, source, distance):
    got, source = (shape.boundary if shape.area else shape for shape in (got, source))
    return not all(
        shapely.dwithin(lines, shapely.points(shapely.get_coordinates(samples)), distance * 1.000001).all()
        for samples, lines in [(source, got), (got.segmentize(distance / 2), source)]
    )


class Cutting(CommandTest):
    def save(self, name, shapes, crs=4326):
        frame = geopandas.GeoDataFrame({"n": range(len(shapes))}, geometry=list(shapes), crs=crs)
        (frame.to_parquet if name.endswith(".parquet") else frame.to_file)(self.dir / name)
        return name

    def changed(self, shapes, *options, crs=4326):
        """The geometries by their place among `shapes`."""
        self.convert(self.save("in.parquet", shapes, crs), "out.parquet", "--if-exists=overwrite", *options)
        frame = geopandas.read_parquet(self.dir / "out.parquet")
        return dict(zip(frame["n"], frame.geometry, strict=True))

    def assert_cut_as_by_geos(self, shapes, polygons):
        got, area = (
            self.changed(shapes, "--clip", self.save("edge.parquet", polygons)),
            shapely.union_all(polygons),
        )
        for n, shape in enumerate(shapes):
            parts = shapely.get_parts(shape.intersection(area))
            parts = parts[
                ~shapely.is_empty(parts) & (shapely.get_dimensions(parts) == shapely.get_dimensions(shape))
            ]
            self.assertEqual(n in got, len(parts) > 0, shape.wkt)
            if n in got:
                want = shapely.union_all(parts)
                self.assertTrue(got[n].is_valid and got[n].hausdorff_distance(want) < 1e-9, shape.wkt)
                self.assertAlmostEqual(got[n].area + got[n].length, want.area + want.length, msg=shape.wkt)

    def test_intersects_agrees_with_geos_where_shapes_touch(self):
        shapes = list(on_a_grid(3000))
        got = self.changed(shapes, "--intersects", self.save("edge.parquet", [NOTCHED, SLANTED]))
        self.assertEqual(
            got, {n: shape for n, shape in enumerate(shapes) if shape.intersects(NOTCHED | SLANTED)}
        )

    def test_clip_agrees_with_geos_where_shapes_touch(self):
        self.assert_cut_as_by_geos(list(on_a_grid(2000)), [NOTCHED, SLANTED])

    def test_large_and_small_shapes_are_cut_to_a_long_boundary(self):
        draw = random.Random(2)
        shapes = [
            star(draw.uniform(-15, 15), draw.uniform(-15, 15), draw.choice([0.3, 4]), 20) for _ in range(300)
        ]
        islands = [star(x, y, 0.3, 12) for x in range(-15, 15, 3) for y in range(-15, 15, 3)]
        self.assert_cut_as_by_geos(
            shapes + [shape.exterior for shape in shapes[:80]], [star(0, 0, 10, 2000), *islands]
        )

    def test_edges_that_nearly_coincide_give_valid_polygons(self):
        """Dividing a slanted edge puts vertices a hair off it, so the copies cross over and over."""
        shapes = [
            shapely.affinity.translate(shapely.affinity.rotate(shape, 31, (0, 0)), 500000.1, 5e6)
            for shape in coasts(3)
        ]
        shapes = [shape.segmentize(step) for shape in shapes for step in (0.7, 1.1, 1.7, 99)]
        shapes = [shape for shape in shapes if shape.is_valid]
        edge = shapes[8:12]
        got, area = self.changed(shapes, "--clip", self.save("edge.parquet", edge, 3857), crs=3857), edge[0]
        for n, shape in enumerate(shapes):
            cut = got.get(n, shapely.Polygon())
            self.assertTrue(cut.is_valid, shape.wkt)
            self.assertAlmostEqual(cut.area, shape.intersection(area).area, 5, shape.wkt)

    def test_shapes_with_lakes_and_islands_are_cut_to_overlapping_ones(self):
        shapes = list(coasts(5))
        self.assert_cut_as_by_geos(shapes[2:], shapes[:1] + [SLANTED, shapely.box(3, 3, 8, 8)])

    def test_the_boundary_may_be_in_any_format(self):
        for name in ("edge.shp", "edge.gpkg", "edge.fgb", "edge.geojson", "edge.zip"):
            self.save(name.replace(".zip", ".shp"), [shapely.box(0, 0, 10, 10), shapely.box(20, 0, 30, 10)])
            with zipfile.ZipFile(self.dir / "edge.zip", "w") as archive:
                for ending in ("shp", "shx", "dbf", "prj"):
                    archive.write(self.dir / f"edge.{ending}", f"edge.{ending}")
            got = self.changed([shapely.LineString([(5, 5), (25, 5)]), shapely.Point(15, 5)], "--clip", name)
            self.assertEqual(got, {0: shapely.MultiLineString([[(5, 5), (10, 5)], [(20, 5), (25, 5)]])}, name)

    def test_edges_are_straight_in_the_boundarys_own_crs(self):
        """The parallel of 48 degrees bends by 400 m over this box."""
        points = geopandas.GeoSeries.from_xy([9, 9], [47.9999, 48.0001], crs=4326).to_crs(32632)
        edge = self.save("edge.gpkg", [shapely.box(8, 48, 10, 49)])
        self.assertEqual(list(self.changed(points, "--intersects", edge, crs=32632)), [1])

    def test_a_boundary_may_reach_where_the_inputs_crs_does_not(self):
        world = (
            shapely.box(-180, -90, 180, 90)
            - shapely.box(8.5, 47, 9.5, 49)
            - shapely.box(-179, -45, -176, -43)
        )
        edge = self.save("edge.gpkg", [world])
        for crs, west, east, latitude in [(32632, 8, 9, 48), (3857, 8, 9, 48), (2193, 179, -177, -44)]:
            ends = geopandas.GeoSeries.from_xy([west, east], [latitude] * 2, crs=4326).to_crs(crs)
            self.assertEqual(list(self.changed(ends, "--intersects", edge, crs=crs)), [0], crs)
            cut = self.changed(ends.buffer(1000), "--clip", edge, crs=crs)
            self.assertEqual(cut, {0: ends.buffer(1000)[0]}, crs)

    def test_a_boundary_may_reach_past_the_area_of_the_datum_shift(self):
        edge = self.save("edge.gpkg", [shapely.box(-80, -60, 170, 70)])
        points = [shapely.Point(-81, 35), shapely.Point(-79, 35)]
        self.assertEqual(list(self.changed(points, "--intersects", edge, crs=4267)), [1])

    def test_a_polygon_that_is_cut_in_two_fits_every_output(self):
        self.save("in.gpkg", [shapely.box(1, 1, 2, 2), shapely.box(8, 2, 22, 4)])
        edge = self.save("edge.parquet", [shapely.box(0, 0, 10, 10), shapely.box(20, 0, 30, 10)])
        for name in ("out.gpkg", "out.fgb", "out.shp", "out.geojson"):
            self.convert("in.gpkg", name, "--clip", edge)
            frame = geopandas.read_file(self.dir / name).sort_values("n")
            self.assertEqual(list(shapely.area(frame.geometry.values)), [1, 8], name)
            self.shapemill("verify", name, "--source", "in.gpkg", "--clip", edge)

    def test_simplified_shapes_stay_near_and_valid(self):
        shapes = list(coasts(12))
        shapes.append(
            shapely.LineString([(i / 10, 5 * np.sin(i / 80) + 0.1 * np.sin(i * 2.1)) for i in range(800)])
        )
        for distance in (0.3, 2):
            got = self.changed(shapes, "--simplify", distance)
            for n, shape in enumerate(shapes):
                self.assertTrue(got[n].is_valid and not strays(got[n], shape, distance), shape.wkt)
            self.assertLess(shapely.get_num_coordinates(got[len(shapes) - 1]), 100)
            holed = range(1, len(shapes) - 1, 2)
            self.assertLess(
                shapely.get_num_coordinates([got[n] for n in holed]).sum(),
                0.7 * shapely.get_num_coordinates([shapes[n] for n in holed]).sum(),
            )

    def test_rounded_polygons_stay_valid(self):
        shapes = list(coasts(30))
        for digits in (0, 1, 3):
            for n, got in self.changed(shapes, "--precision", digits).items():
                self.assertTrue(got is None or got.is_valid, shapes[n].wkt)
                self.assertLess(
                    abs((got.area if got else 0) - shapes[n].area), shapes[n].length * 10**-digits
                )
                numbers = shapely.get_coordinates(got).ravel().tolist()
                self.assertEqual(numbers, [round(number, digits) for number in numbers])

    def test_the_distance_and_the_digits_are_in_the_outputs_crs(self):
        line = shapely.LineString([(0, 0), (0.005, 0.00001), (0.01, 0), (0.01, 0.01), (0.5, 0.01)])
        edge = self.save("edge.parquet", [shapely.box(-1, -1, 0.02, 1)])
        got = self.changed([line], "--precision", 0, "--simplify", 5, "--to-crs", 3857, "--clip", edge)
        self.assertEqual(got[0].wkt, "LINESTRING (0 0, 1113 0, 1113 1113, 2226 1113)")

    def test_an_exploded_shapefile_is_declared_as_the_single_type(self):
        self.save("in.shp", [NOTCHED | SLANTED, NOTCHED])
        for name in ("out.parquet", "out.gpkg", "out.fgb"):
            self.convert("in.shp", name, "--explode")
            info = pyogrio.read_info(self.dir / name)
            self.assertEqual((info["features"], info["geometry_type"]), (3, "Polygon"), name)
