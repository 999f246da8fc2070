"""The .qix and the R-tree that we share with GDAL, and the cursor's point in polygon as GEOS sees it."""

import subprocess

import geopandas
import numpy
import pyogrio
import shapely

import shapemill
from cursors import Cursor
from harness import CommandTest


class Index(CommandTest):
    def setUp(self):
        super().setUp()
        self.rng = numpy.random.default_rng(1)
        centres = shapely.points(self.rng.uniform(0, 1000, (3000, 2)))
        sizes = self.rng.exponential(5, len(centres)) + 1
        self.shapes = shapely.difference(
            shapely.buffer(centres, sizes, 2), shapely.buffer(centres, sizes / 2, 1)
        )
        self.frame = geopandas.GeoDataFrame({"n": range(len(centres))}, geometry=self.shapes, crs=3857)
        self.path = self.dir / "in.shp"
        self.frame.to_file(self.path)
        self.boxes = [
            (x, y, x + side, y + side) for x, y, side in self.rng.uniform(0, [900, 900, 100], (30, 3))
        ]

    def meeting(self, box):
        return sorted(shapely.STRtree(self.shapes).query(shapely.box(*box)))

    def test_gdal_uses_ours(self):
        def search():
            return [pyogrio.read_bounds(self.path, bbox=box)[0].tolist() for box in self.boxes]

        scanned = search()
        shapemill.index(self.path, memory="8M")
        self.assertTrue(pyogrio.read_info(self.path)["capabilities"]["fast_spatial_filter"])
        self.assertEqual(search(), scanned)

    def test_the_cursor_uses_gdals(self):
        subprocess.run(["ogrinfo", "-q", self.path, "-sql", 'CREATE SPATIAL INDEX ON "in"'], check=True)
        self.assertTrue(self.path.with_suffix(".qix").exists())
        cursor = Cursor(self, self.path)
        self.assertEqual(
            [cursor.search(box) for box in self.boxes], [self.meeting(box) for box in self.boxes]
        )
        self.assertEqual(cursor.warnings, [])

    def test_bbox_is_exact_where_gdals_r_tree_rounds(self):
        self.frame.to_file(self.dir / "in.gpkg")
        _, south, east, north = self.shapes[0].bounds
        for box in [*self.boxes[:5], (east, south, east + 9, north), (east + 1e-9, south, east + 9, north)]:
            rows = geopandas.GeoDataFrame.from_arrow(shapemill.read(self.dir / "in.gpkg", bbox=box))
            self.assertEqual(rows["n"].tolist(), self.meeting(box))

    def test_contains_agrees_with_geos(self):
        cursor = Cursor(self, self.path)
        for index, shape in enumerate(self.shapes[:100]):
            cursor.read(index)
            points = [
                *self.rng.uniform(shape.bounds[:2], shape.bounds[2:], (30, 2)),
                *shapely.get_coordinates(shape),
            ]
            self.assertEqual(
                cursor.contains(points), shapely.intersects(shape, shapely.points(points)).tolist()
            )
