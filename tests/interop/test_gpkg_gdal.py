"""GeoPackages exchanged with GDAL, and repairs judged by Shapely."""

import datetime
import decimal
import json
import random

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely
from osgeo import gdal, ogr
from osgeo_utils.samples import validate_gpkg

from geopackages import query
from harness import CommandTest

gdal.UseExceptions()

SHAPES = {
    "POINT": ["POINT (1 2)", None],
    "LINESTRING": ["LINESTRING Z (0 0 1, 1 1 2)"],
    "MULTIPOLYGON": ["POLYGON ((0 0, 1 0, 1 1, 0 0))", "MULTIPOLYGON (((5 5, 6 5, 6 6, 5 5)))"],
    "GEOMETRYCOLLECTION": ["GEOMETRYCOLLECTION (POINT (1 2))"],
    "GEOMETRY": ["POINT ZM (1 2 3 4)", "LINESTRING M (0 0 1, 1 1 2)"],
}


class WithGdal(CommandTest):
    def write(self, geometries, *options, name="out.gpkg"):
        rows = "".join(f'{n},"{wkt or ""}"\n' for n, wkt in enumerate(geometries))
        (self.dir / "in.csv").write_text("n,geometry\n" + rows)
        self.convert("in.csv", name, "--if-exists", "overwrite", *options)
        return self.dir / name

    def validate(self, path):
        validate_gpkg.check(str(path), extra_checks=True, warning_as_error=True)

    def test_the_validator_accepts_each_kind_of_layer(self):
        for kind, geometries in SHAPES.items():
            with self.subTest(kind):
                path = self.write(geometries, "--crs", "EPSG:3857")
                self.validate(path)
                self.assertEqual(
                    query(path, "SELECT geometry_type_name FROM gpkg_geometry_columns"), [(kind,)]
                )
                with ogr.Open(str(path)) as file:
                    self.assertEqual(len(list(file.GetLayer(0))), len(geometries))

    def test_geopandas_opens_mixed_types_that_all_have_z_or_m(self):
        for suffix, how in ("Z", "overwrite"), ("M", "overwrite"), ("Z", "replace-layer"):
            with self.subTest(suffix=suffix, how=how):
                shapes = [f"POINT {suffix} (1 2 3)", f"LINESTRING {suffix} (1 2 3, 4 5 6)"]
                path = self.write(shapes, "--crs", "EPSG:3857", "--if-exists", how)
                self.validate(path)
                found = geopandas.read_file(path).geometry
                self.assertEqual(list(found.geom_type), ["Point", "LineString"])
                self.assertEqual(list(found.has_z), [suffix == "Z"] * 2)

    def test_every_column_type_reaches_gdal_and_comes_back(self):
        moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 456000, tzinfo=datetime.timezone.utc)
        long_number = "12345678901234567890.12"
        columns = {  # The type, a value, and what GDAL makes of it.
            "bool": (pa.bool_(), True, True),
            "int32": (pa.int32(), -(2**31), -(2**31)),
            "int64": (pa.int64(), 2**63 - 1, 2**63 - 1),
            "float": (pa.float32(), 0.25, 0.25),
            "double": (pa.float64(), 0.1, 0.1),
            "date": (pa.date32(), moment.date(), moment.date()),
            "time": (pa.time64("us"), moment.time(), "01:02:03.456"),
            "timestamp": (pa.timestamp("ms", "UTC"), moment, moment),
            "price": (pa.decimal128(9, 2), decimal.Decimal("-19.99"), -19.99),
            "long": (pa.decimal128(22, 2), decimal.Decimal(long_number), long_number),
            "text": (pa.string(), "é'\"", "é'\""),
            "binary": (pa.binary(), b"\0\xff", b"\0\xff"),
            "map": (pa.map_(pa.string(), pa.string()), [("a", "b"), ("c", None)], '{"a":"b","c":null}'),
        }
        table = pa.table({name: pa.array([value, None], kind) for name, (kind, value, _) in columns.items()})
        pq.write_table(table, self.dir / "in.parquet", compression="zstd")
        self.convert("in.parquet", "out.gpkg")
        self.validate(self.dir / "out.gpkg")
        seen = pyogrio.read_arrow(self.dir / "out.gpkg")[1].to_pylist()
        self.assertEqual(seen, [{name: each[2] for name, each in columns.items()}, dict.fromkeys(columns)])
        self.convert("out.gpkg", "back.parquet")
        self.assertEqual(pq.read_table(self.dir / "back.parquet").to_pylist(), table.to_pylist())
        self.shapemill("verify", "out.gpkg", "--source", "in.parquet")

    def test_nan_becomes_null_with_a_warning(self):
        pq.write_table(pa.table({"a": [float("nan"), -0.0, float("inf")]}), self.dir / "in.parquet")
        self.assertIn("1 NaN", self.shapemill("convert", "in.parquet", "out.gpkg").stderr)
        self.assertEqual(query(self.dir / "out.gpkg", "SELECT a FROM out"), [(None,), (0,), (float("inf"),)])
        self.shapemill("verify", "out.gpkg", "--source", "in.parquet")

    def test_a_crs_survives_in_both_directions(self):
        custom = "+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80"
        for number, name in enumerate(["EPSG:4326", "OGC:CRS84", "EPSG:2263", "ESRI:54030", custom]):
            with self.subTest(name):
                frame = geopandas.GeoDataFrame(geometry=[shapely.Point(1, 2)], crs=name)
                frame.to_file(self.dir / f"{number}.gpkg")
                frame.to_parquet(self.dir / f"{number}.parquet")
                self.convert(f"{number}.gpkg", f"ours{number}.parquet")
                self.convert(f"{number}.parquet", f"ours{number}.gpkg")
                self.validate(self.dir / f"ours{number}.gpkg")
                self.shapemill("verify", f"ours{number}.gpkg", "--source", f"{number}.parquet")
                for crs in (
                    geopandas.read_parquet(self.dir / f"ours{number}.parquet").crs,
                    pyproj.CRS(pyogrio.read_info(self.dir / f"ours{number}.gpkg")["crs"]),
                ):
                    self.assertTrue(crs.equals(frame.crs, ignore_axis_order=True), crs.to_wkt())

    def test_the_index_and_the_count_survive_edits(self):
        dice = random.Random(1)
        path = self.write([f"POINT ({dice.random()} {dice.random()})" for _ in range(3000)] + [None])
        with ogr.Open(str(path), update=1) as file:
            layer = file.GetLayer(0)
            layer.StartTransaction()
            for fid, wkt in (1, "POINT (50 50)"), (2, None), (3001, "POINT (51 51)"):
                feature = layer.GetFeature(fid)
                feature.SetGeometry(wkt and ogr.CreateGeometryFromWkt(wkt))
                layer.SetFeature(feature)
            for fid in range(100, 2000):
                layer.DeleteFeature(fid)
            for n in range(200):
                feature = ogr.Feature(layer.GetLayerDefn())
                feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POINT ({52 + n / 100} 52)"))
                layer.CreateFeature(feature)
            layer.CommitTransaction()
            file.ExecuteSQL("UPDATE out SET fid = 9000 WHERE fid = 1")
        self.validate(path)
        self.assertEqual(query(path, "SELECT rtreecheck('rtree_out_geom')"), [("ok",)])
        found = pyogrio.read_dataframe(path, bbox=(49, 49, 60, 60), fid_as_index=True)
        self.assertEqual(sorted(found.index), [*range(3001, 3202), 9000])
        self.assertEqual(pyogrio.read_info(path)["features"], 1301)
        self.shapemill("verify", path)

    def test_gdals_own_files_are_read_and_verified(self):
        dice = random.Random(2)
        shapes = [shapely.Point(dice.random(), dice.random()).buffer(0.01, 2) for _ in range(500)]
        frame = geopandas.GeoDataFrame(
            {"name": [f"é{n}" for n in range(502)], "when": datetime.datetime(2020, 1, 2, 3, 4, 5)},
            geometry=[*shapes, None, shapely.Polygon()],
            crs=4326,
        )
        frame.to_file(self.dir / "in.gpkg")
        self.shapemill("verify", "in.gpkg")
        self.convert("in.gpkg", "out.parquet")
        ours = geopandas.read_parquet(self.dir / "out.parquet")
        self.assertEqual(ours.to_wkb().to_dict("records"), frame.to_wkb().to_dict("records"))
        facts = json.loads(self.shapemill("info", "in.gpkg", "--json").stdout)
        self.assertEqual((facts["rows"], facts["spatial_index"]), (502, True))

    def test_random_polygons_are_repaired_as_shapely_repairs_them(self):
        dice = random.Random(3)
        rings = [[(dice.random(), dice.random()) for _ in range(dice.randint(3, 8))] for _ in range(300)]
        shapes = [shapely.Polygon([(x, y, 2 * x + y) for x, y in ring]) for ring in rings]
        path = self.write([shapely.to_wkt(shape, -1) for shape in shapes], "--make-valid")
        self.validate(path)
        for shape, ours in zip(shapes, pyogrio.read_dataframe(path).geometry, strict=True):
            self.assertTrue(ours.is_valid)
            self.assertAlmostEqual(ours.area, shapely.make_valid(shape, method="structure").area)
            for x, y, z in shapely.get_coordinates(ours, include_z=True):
                self.assertAlmostEqual(z, 2 * x + y)

    def test_gdal_accepts_and_edits_what_is_added_to_its_own_files(self):
        for version in "1.2", "1.4":
            with self.subTest(version):
                path = self.dir / f"{version}.gpkg"
                sites = geopandas.GeoDataFrame({"n": [1]}, geometry=[shapely.Point(1, 2)], crs=4326)
                pyogrio.write_dataframe(sites, path, layer="sites", dataset_options={"VERSION": version})
                rows = "".join(f"{n},2024-01-02T03:04:05.678Z,{n % 90},{n % 70}\n" for n in range(300))
                (self.dir / "in.csv").write_text("n,seen,lon,lat\n" + rows)
                for how, layer, crs in (
                    ("append", "sites", 4326),
                    ("append", "b", 4258),
                    ("replace-layer", "b", 4269),
                ):
                    self.convert(
                        "in.csv", path, "--if-exists", how, "--output-layer", layer, "--crs", f"EPSG:{crs}"
                    )
                    self.validate(path)
                    self.assertEqual(pyogrio.read_info(path, layer)["crs"], f"EPSG:{crs}")
                with ogr.Open(str(path), update=True) as file:
                    for layer in file:
                        feature = layer.GetFeature(2)
                        feature.SetGeometry(ogr.CreateGeometryFromWkt("POINT (-5 -5)"))
                        layer.SetFeature(feature)
                        layer.DeleteFeature(3)
                for layer, count in ("sites", 300), ("b", 299):
                    self.assertEqual(pyogrio.read_info(path, layer)["features"], count)
                    self.assertEqual(query(path, f"SELECT id FROM rtree_{layer}_geom WHERE minx < 0"), [(2,)])
                    self.assertEqual(query(path, f"SELECT rtreecheck('rtree_{layer}_geom')"), [("ok",)])
