"""Shapes that are cut at the seam of a map, against GEOS."""

import random

import geopandas
import numpy as np
import pyogrio
import pyproj
import shapely
from shapely.affinity import translate

from harness import CommandTest

PACIFIC = "+proj=eqc +lon_0=180 +R=57.29577951308232 +type=crs"  # Its x and y are degrees from 180.
DEGREES = "+proj=longlat +R=57.29577951308232 +type=crs"


def blobs(count):
    """Unions of squares and diamonds on a grid, so that many vertices and edges lie on the line x = 0."""
    draw = random.Random(1)

    def cell():
        x, y, size = draw.randint(-4, 4), draw.randint(-4, 4), draw.randint(1, 2)
        diamond = shapely.Polygon([(x - size, y), (x, y - size), (x + size, y), (x, y + size)])
        return draw.choice([diamond, shapely.box(x, y, x + size, y + size)])

    while count:
        shape = shapely.union_all([cell() for _ in range(14)]) - shapely.union_all([cell() for _ in range(2)])
        rings = [ring for part in shapely.get_parts(shape) for ring in shapely.get_rings(part)]
        if shapely.MultiLineString(rings).is_simple and not any(
            a.intersects(b) for i, a in enumerate(rings) for b in rings[:i]
        ):
            count -= 1
            yield shapely.reverse(shape) if count % 2 else shape


class Antimeridian(CommandTest):
    def moved(self, shapes, source, target):
        geopandas.GeoDataFrame(geometry=list(shapes), crs=source).to_parquet(self.dir / "in.parquet")
        self.report = self.convert(
            "in.parquet", "out.parquet", "--to-crs", target, "--if-exists", "overwrite"
        )
        return list(geopandas.read_parquet(self.dir / "out.parquet").geometry)

    def test_polygons_and_lines_come_out_as_geos_would_cut_them(self):
        polygons = list(blobs(150))
        shapes = polygons + [shape.boundary for shape in polygons]
        for shape, cut in zip(shapes, self.moved(shapes, PACIFIC, DEGREES), strict=True):
            self.assertTrue(cut.is_valid, (shapely.is_valid_reason(cut), shape.wkt))
            parts = shapely.get_parts(shapely.set_precision(cut, 1e-6, "pointwise"))
            joined = [translate(part, -180 if part.centroid.x > 0 else 180) for part in parts]
            self.assertTrue(shapely.union_all(joined).equals(shape), shape.wkt)

    def test_shapes_at_a_pole_keep_their_area(self):
        disc = shapely.Point(1e5, 2e5).buffer(2e6, quad_segs=90)
        shapes = [
            disc,
            disc - shapely.Point(0, 0).buffer(5e5, quad_segs=90),
            disc - shapely.Point(0, -1e6).buffer(3e5) - shapely.Point(0, 1e6).buffer(3e5),
            (disc & shapely.Polygon([(0, 0), (-3e6, -4e6), (3e6, -4e6)])).segmentize(2e4),
            (disc & shapely.Polygon([(0, 0), (-3e6, 4e6), (3e6, 4e6)])).segmentize(2e4),
        ]
        for source in 6931, 6932:  # These and the targets all keep areas.
            for target in 6933, 8857:
                for shape, cut in zip(shapes, self.moved(shapes, source, target), strict=True):
                    self.assertTrue(cut.is_valid, shapely.is_valid_reason(cut))
                    self.assertAlmostEqual(cut.area / shape.area, 1, delta=0.01)

    def test_a_map_with_another_centre_is_cut_at_its_own_edge(self):
        shape = shapely.box(-40, 20, -20, 70).segmentize(0.5)
        for target in 3832, 8859:
            (cut,) = self.moved([shape], 4326, target)
            halves = [shapely.box(-40, 20, -30.000001, 70), shapely.box(-29.999999, 20, -20, 70)]
            theirs = geopandas.GeoSeries(halves, crs=4326).segmentize(0.5).to_crs(target)
            self.assertAlmostEqual(cut.area / theirs.area.sum(), 1, delta=1e-3)
            self.assertTrue(cut.is_valid)

    def test_a_layer_of_single_polygons_becomes_one_that_gdal_reads(self):
        boxes = [shapely.box(5e5, 1e6, 6e5, 1.1e6), shapely.box(7e5, 1e6, 9e5, 1.1e6)]
        geopandas.GeoDataFrame(geometry=boxes, crs=32660).to_file(self.dir / "in.fgb", SPATIAL_INDEX=False)
        for name in "out.gpkg", "out.fgb", "out.shp", "out.geojson":
            self.convert("in.fgb", name, "--to-crs", 4326)
            parts = shapely.get_num_geometries(geopandas.read_file(self.dir / name).geometry)
            self.assertEqual(sorted(parts), [1, 2])
            self.shapemill("verify", name, "--source", "in.fgb", "--to-crs", 4326)
        self.assertEqual(pyogrio.read_info(self.dir / "out.gpkg")["geometry_type"], "MultiPolygon")

    def test_each_vertex_takes_the_shift_that_proj_gives_it(self):
        pyproj.network.set_network_enabled(False)
        draw = np.random.default_rng(1)
        for source, target, box in (4267, 4326, (-120, 30, -75, 55)), (26714, 4326, (3e5, 3e6, 7e5, 6e6)):
            places = draw.uniform(box[:2], box[2:], (600, 2))
            (line,) = self.moved([shapely.LineString(places)], source, target)
            theirs = pyproj.Transformer.from_crs(source, target, always_xy=True).transform(*places.T)
            np.testing.assert_allclose(shapely.get_coordinates(line), np.transpose(theirs), rtol=0, atol=1e-7)
