"""--to-crs against pyproj, and the recipe for a delivery of counties."""

import geopandas
import numpy as np
import pyogrio
import pyproj
import shapely

import geopackages
import parquets
from harness import SHAPEMILL, CommandTest
from recipes import Sandbox, block

pyproj.network.set_network_enabled(False)  # conda-forge turns it on.


def parcels(crs, lon, lat, **columns):
    boxes = [shapely.box(lon + n / 100, lat, lon + n / 100 + 0.005, lat + 0.005) for n in range(3)]
    return geopandas.GeoDataFrame(columns, geometry=boxes, crs=4326).to_crs(crs)


class Reproject(CommandTest):
    def test_coordinates_agree_with_pyproj(self):
        for source, target, lon, lat in [
            (2263, 4269, -74, 40.7),
            (4326, 3857, 139, 35),
            (25832, 3035, 9, 51),
            (2193, 4167, 174, -41),
            (4326, 3031, 10, -80),
            (4326, "ESRI:54030", 100, 10),
        ]:
            with self.subTest(source=source, target=target):
                layer = parcels(source, lon, lat)
                layer.to_file(self.dir / "in.shp")
                self.convert("in.shp", "out.parquet", "--to-crs", target, "--if-exists", "overwrite")
                ours, theirs = (
                    geopandas.read_parquet(self.dir / "out.parquet"),
                    geopandas.read_file(self.dir / "in.shp").to_crs(target),
                )
                self.assertEqual(ours.crs, theirs.crs)
                np.testing.assert_allclose(
                    shapely.get_coordinates(ours.geometry),
                    shapely.get_coordinates(theirs.geometry),
                    rtol=1e-11,
                )

    def test_wkt_2_in_a_geopackage_is_the_same_crs(self):
        for code in (4979, 4978, 7912, 9000, 2263, 3031, 27572, 7405, 4807):
            with self.subTest(code):
                point = geopandas.GeoDataFrame(geometry=[shapely.Point(1, 2)], crs=code)
                point.to_parquet(self.dir / "in.parquet")
                parquets.edit_geo(self.dir / "in.parquet", lambda geo: geo.update(epoch=2020.5))
                self.convert("in.parquet", "out.gpkg", "--if-exists", "overwrite")
                ((wkt,),) = geopackages.query(
                    self.dir / "out.gpkg", "SELECT definition_12_063 FROM gpkg_spatial_ref_sys WHERE epoch"
                )
                self.assertTrue(pyproj.CRS(wkt).equals(pyproj.CRS(code)), wkt)
                self.assertEqual(pyproj.CRS(pyogrio.read_info(self.dir / "out.gpkg")["crs"]).to_epsg(), code)

    def test_the_recipe_for_a_delivery(self):
        box = self.enterContext(Sandbox())
        box.command("shapemill", SHAPEMILL)
        (box.dir / "counties").mkdir()
        parcels(2230, -117, 33, APN=["a", "b", "c"], acres=[1, 0, 2], SHAPE_Leng=[1.0] * 3).to_file(
            box.dir / "counties/san_diego.shp"
        )
        parcels(2227, -122, 37, PARCEL_NO=[7, 8, 9], ACRES=[0.5, None, 3], zone=["R1"] * 3).to_file(
            box.dir / "counties/santa_cruz.gpkg"
        )
        box.shell(block("A delivery of county files as one table"))
        merged = geopandas.read_parquet(box.dir / "parcels.parquet").sort_values("parcel_id")
        self.assertEqual(list(merged.columns), ["geometry", "parcel_id", "acres", "zone", "county"])
        self.assertEqual(
            merged[["parcel_id", "acres", "county"]].values.tolist(),
            [["7", 0.5, "santa_cruz"], ["9", 3, "santa_cruz"], ["a", 1, "san_diego"], ["c", 2, "san_diego"]],
        )
        np.testing.assert_allclose(merged.bounds.minx, [-122, -121.98, -117, -116.98], atol=1e-4)
