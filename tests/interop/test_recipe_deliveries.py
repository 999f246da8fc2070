"""The recipes that publish a dataset, take in deliveries, and take a city out of a bucket."""

import io
import shutil
import unittest

import geopandas
import pandas
import pyogrio
import shapely
from osgeo import gdal, ogr, osr

from harness import SHAPEMILL
from recipes import Sandbox, block
from web import Bucket

gdal.UseExceptions()

X, Y = 502_000, 5_560_000


def parcels(count):
    shapes = [shapely.box(X + 100 * n, Y, X + 100 * n + 90, Y + 200) for n in range(count)]
    columns = {"name": [f"lot {n}" for n in range(count)], "acres": 4.5, "owner": "Zoë"}
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=25832)


class Recipe(unittest.TestCase):
    def setUp(self):
        self.box = self.enterContext(Sandbox())
        self.box.command("shapemill", SHAPEMILL)
        self.dir = self.box.dir

    def assert_same_rows(self, got, wanted):
        self.assertEqual(got.crs, wanted.crs)
        pandas.testing.assert_frame_equal(
            got.drop(columns="geometry"), wanted.drop(columns="geometry"), check_dtype=False
        )
        self.assertTrue(got.geom_equals(wanted).all())

    def test_publishing_gives_every_row_and_a_map_that_shows_them(self):
        source = parcels(9)
        source.to_file(self.dir / "parcels.shp")
        self.box.shell(block("Publishing a dataset with its map"))
        published = geopandas.read_parquet(self.dir / "site/parcels.parquet")
        self.assert_same_rows(published.sort_values("name", ignore_index=True), source)
        tiles = geopandas.read_file(self.dir / "site/parcels.pmtiles").dissolve("name")
        self.assertEqual(list(tiles.index), list(source["name"]))
        self.assertCountEqual(tiles.columns, ["mvt_id", "acres", "geometry"])
        self.assertLess(tiles.to_crs(25832).hausdorff_distance(source.geometry, align=False).max(), 10)
        self.assertIn("parcels.pmtiles", (self.dir / "site/index.html").read_text())

    def write_geodatabase(self, shapes):
        driver = gdal.GetDriverByName("OpenFileGDB")
        with driver.Create(str(self.dir / "delivery.gdb"), 0, 0, 0, gdal.GDT_Unknown) as dataset:
            labels = {1: "Paved", 2: "Gravel"}
            dataset.AddFieldDomain(ogr.CreateCodedFieldDomain("Surfaces", "", ogr.OFTInteger, 0, labels))
            field = ogr.FieldDefn("surface", ogr.OFTInteger)
            field.SetDomainName("Surfaces")
            for name, shape in shapes.items():
                geometry = ogr.CreateGeometryFromWkb(shape.wkb) if shape else None
                kind = geometry.GetGeometryType() if shape else ogr.wkbNone
                layer = dataset.CreateLayer(name, osr.SpatialReference(epsg=25832), kind)
                layer.CreateField(field)
                for key, code in ((3, 2), (8, 1)):
                    row = ogr.Feature(layer.GetLayerDefn())
                    row.SetFID(key)
                    if shape:
                        row.SetGeometry(geometry)
                    row["surface"] = code
                    layer.CreateFeature(row)
        shutil.make_archive(self.dir / "delivery.gdb", "zip", self.dir, "delivery.gdb")

    def test_a_geodatabase_keeps_its_layers_and_ids_and_gets_its_labels(self):
        road = shapely.MultiLineString([[(X, Y), (X + 50, Y + 5)]])
        shapes = {"Roads": road, "Inspections": None, "Signs": shapely.Point(X, Y)}
        self.write_geodatabase(shapes)
        result = self.box.shell(block("A geodatabase delivery"))
        self.assertNotIn("warning", result.stderr)
        self.assertEqual(result.stderr.count("reprojected"), 1)
        self.assertCountEqual(pyogrio.list_layers(self.dir / "delivery.gpkg")[:, 0], shapes)
        for name, shape in shapes.items():
            self.assertIn(name, result.stdout)
            got = pyogrio.read_dataframe(self.dir / "delivery.gpkg", layer=name, fid_as_index=True)
            self.assertEqual(got["surface"].to_dict(), {3: "Gravel", 8: "Paved"})
            if shape:
                self.assertEqual(got.crs, 4326)
                self.assertTrue(got.to_crs(25832).geom_equals_exact(shape, 0.001).all())

    def deliver(self, count, month, permits):
        """Runs the refresh on a month's files."""
        parcels(count).to_file(self.dir / "parcels.shp.zip")
        (self.dir / "parcels.shp.zip").rename(self.dir / "parcels.zip")
        (self.dir / f"permits-{month}.csv").write_text(permits)
        return self.box.shell(
            block("A monthly refresh of a GeoPackage").replace("2026-05", month), check=False
        )

    def test_a_refresh_replaces_one_layer_adds_to_another_and_keeps_the_rest(self):
        city = self.dir / "city.gpkg"
        parcels(2).to_file(city, layer="parks")
        for delivery in [
            (5, "2026-05", "permit,fee,lon,lat\nA1,20,9.1,50.2\nA2,35,9.2,50.3\n"),
            (3, "2026-06", "Permit,note,fee,lon,lat\nB1,late,0.5,9.3,50.4\n"),
        ]:
            result = self.deliver(*delivery)
            self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotEqual(
            self.deliver(3, "2026-07", "permit,fee,lon,lat\nC1,5,9,50\nC2,waived,9,50\n").returncode, 0
        )
        self.assert_same_rows(geopandas.read_file(city, layer="parks"), parcels(2))
        self.assert_same_rows(geopandas.read_file(city, layer="parcels"), parcels(3))
        permits = geopandas.read_file(city, layer="permits")
        self.assertEqual(list(permits.geometry.x), [9.1, 9.2, 9.3])
        self.assertEqual(
            permits[["permit", "fee", "note", "delivery"]].to_csv(index=False, header=False).split(),
            ["A1,20.0,,permits-2026-05", "A2,35.0,,permits-2026-05", "B1,0.5,late,permits-2026-06"],
        )

    def test_a_city_is_whole_and_little_else_is_fetched(self):
        rows = range(120_000)
        points = shapely.points([(n // 100 / 10, 50 + n % 100 / 100) for n in rows])
        world = geopandas.GeoDataFrame({"id": rows, "height": 7.5, "roof": "flat"}, geometry=points, crs=4326)
        boundary = shapely.Polygon([(8.95, 50.105), (9.55, 50.105), (8.95, 50.9)])
        geopandas.GeoSeries([boundary], crs=4326).to_file(self.dir / "boundary.geojson")
        bucket = self.enterContext(Bucket(private=True))
        for start in (0, 60_000):
            file = io.BytesIO()
            world[start : start + 60_000].to_parquet(
                file, write_covering_bbox=True, row_group_size=5000, compression=None
            )
            bucket.store(f"buildings/{start}.parquet", file.getvalue())
        self.box.env.update(bucket.environment)
        self.box.shell(block("A city out of a bucket"))
        wanted = world[world.intersects(boundary)].drop(columns="roof").reset_index(drop=True)
        self.assertGreater(len(wanted), 100)
        self.assert_same_rows(geopandas.read_file(self.dir / "city.gpkg"), wanted)
        self.assertLess(bucket.sent, sum(len(content) for content, _ in bucket.files.values()) / 5)
