"""A CRS means the same to GDAL and Arrow after we have written it, and a box the same as to PROJ."""

import json
import random
import subprocess

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import shapely
from pyproj import CRS, Transformer

import shapemill
from harness import CommandTest

pyproj.network.set_network_enabled(False)

SITE = (
    'PROJCS["Site grid",GEOGCS["Site",DATUM["Site_datum",SPHEROID["Bessel 1841",6377397.155,299.1528128],'
    'TOWGS84[598.1,73.7,418.2,0.202,0.045,-2.455,6.7]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["central_meridian",9],'
    'PARAMETER["scale_factor",1],PARAMETER["false_easting",3500000],UNIT["metre",1]]'
)


class Case(CommandTest):
    def save(self, name, shapes, crs):
        rows = geopandas.GeoDataFrame({"n": range(len(shapes))}, geometry=list(shapes), crs=crs)
        (rows.to_parquet if name.endswith(".parquet") else rows.to_file)(self.dir / name)
        return name

    def save_with_entry(self, name, shapes, entry, columns=None, **options):
        column = {"encoding": "WKB", "geometry_types": [], **entry}
        geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        table = pa.table({"geometry": shapely.to_wkb(shapes), "n": range(len(shapes)), **(columns or {})})
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), self.dir / name, **options)
        return name

    def again(self, *args):
        return self.convert(*args, "--if-exists=overwrite")

    def select(self, source, box, *options):
        self.again(source, "out.parquet", "--bbox=" + ",".join(map(str, box)), *options)
        return sorted(pq.read_table(self.dir / "out.parquet")["n"].to_pylist())


class AsGdalReadsIt(Case):
    def assert_means(self, name, crs, place):
        read = geopandas.read_file(self.dir / name).crs
        got, wanted = (
            Transformer.from_crs(each, 4326, always_xy=True).transform(*place) for each in (read, crs)
        )
        self.assertLess(shapely.Point(got).distance(shapely.Point(wanted)), 1e-7)

    def test_a_prj_of_a_projection_that_esri_lacks(self):
        (self.dir / "in.csv").write_text("n,wkt\n1,POINT (0 0)\n")
        for code in 3410, 3408, 3973, 3975, 9311, 2048, 31300:
            with self.subTest(code):
                self.again("in.csv", "out.shp", "--crs", code)
                self.assert_means("out.shp", code, (150000, 150000))
                self.shapemill("verify", "out.shp", "--source", "in.csv", "--crs", code)

    def test_a_prj_of_a_withdrawn_code_does_not_mean_its_successor(self):
        (self.dir / "in.csv").write_text("n,wkt\n1,POINT (0 0)\n")
        for code, place in [
            ("ESRI:37212", (141.3, 24.8)),
            ("ESRI:37215", (168.4, -17.7)),
            ("ESRI:104664", (85, 28)),
            ("EPSG:4631", (69.5, -49.3)),
            ("EPSG:29183", (500000, 7500000)),
        ]:
            with self.subTest(code):
                self.again("in.csv", "out.shp", "--crs", code)
                self.assert_means("out.shp", code, place)
                self.shapemill("verify", "out.shp", "--source", "in.csv", "--crs", code)

    def test_flatgeobuf_keeps_towgs84(self):
        place = 3513000, 5404000
        self.convert(self.save("in.gpkg", [shapely.Point(place)], SITE), "out.fgb")
        self.assert_means("out.fgb", SITE, place)
        self.convert("out.fgb", "back.shp")
        self.assert_means("back.shp", SITE, place)

    def test_flatgeobufs_epoch(self):
        self.save("in.gpkg", [shapely.Point(151, -33)], 9000)
        command = ["ogr2ogr", "in.fgb", "in.gpkg", "-a_srs", "EPSG:9000", "-a_coord_epoch", "2005.5"]
        subprocess.run(command, cwd=self.dir, check=True)
        self.convert("in.fgb", "out.fgb")
        layer = json.loads(subprocess.check_output(["ogrinfo", "-json", self.dir / "out.fgb"]))["layers"][0]
        self.assertEqual(layer["geometryFields"][0]["coordinateSystem"]["coordinateEpoch"], 2005.5)

    def test_the_loss_of_a_rotated_pole_is_reported(self):
        rotated = CRS("+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18 +datum=WGS84")
        self.save("in.parquet", [shapely.Point(1, 2)], rotated)
        for output in "out.fgb", "out.shp", "out.csv":
            self.assertIn("CRS", self.convert("in.parquet", output)["warnings"][0])
            self.shapemill("verify", output, "--source", "in.parquet")


class ArrowStream(Case):
    def extension(self, name):
        metadata = pa.table(shapemill.read(self.dir / "in.parquet")).schema.field(name).metadata
        self.assertEqual(metadata[b"ARROW:extension:name"], b"geoarrow.wkb")
        return json.loads(metadata[b"ARROW:extension:metadata"])

    def test_edges_and_epoch(self):
        self.save_with_entry("in.parquet", [shapely.Point(1, 2)], {"edges": "spherical", "epoch": 2005.25})
        described = self.extension("geometry")
        self.assertEqual((described["edges"], described["epoch"]), ("spherical", 2005.25))

    def test_a_second_geometry(self):
        rows = geopandas.GeoDataFrame(geometry=[shapely.Point(8, 47)], crs=4326)
        rows.assign(label=rows.geometry.to_crs(32632)).to_parquet(self.dir / "in.parquet")
        self.assertEqual(CRS(self.extension("label")["crs"]).to_epsg(), 32632)


class Boxes(Case):
    def test_a_box_in_another_crs_keeps_what_lies_in_it(self):
        rng = random.Random(1)
        for code, around, box in (
            (5070, (-125, 30, -110, 48), (-122, 35, -115, 44)),
            (3832, (170, -25, 190, -10), (177, -20, -178, -15)),
            (3031, (-180, -90, 180, -75), (-180, -90, 180, -84)),
        ):
            with self.subTest(code):
                places = [(rng.uniform(*around[::2]), rng.uniform(*around[1::2])) for _ in range(500)]
                west, south, east, north = box
                width = (east - west) % 360 or 360
                inside = [
                    n for n, (x, y) in enumerate(places) if (x - west) % 360 <= width and south <= y <= north
                ]
                shapes = geopandas.GeoSeries(shapely.points(places), crs=4326).to_crs(code)
                source = self.save(f"{code}.fgb", shapes, code)
                self.assertEqual(self.select(source, box, "--bbox-crs=4326"), inside)
                self.shapemill("verify", "out.parquet", "--source", source)

    def test_a_shape_that_holds_the_box_is_kept(self):
        self.save("in.gpkg", [shapely.box(-r, -r, r, r) for r in (1e3, 3e5, 2e6)], 3031)
        self.assertEqual(self.select("in.gpkg", (10, -89.5, 11, -89.4), "--bbox-crs=4326"), [1, 2])

    def test_one_box_over_inputs_in_two_crss(self):
        (self.dir / "in").mkdir()
        self.save("in/a.shp", shapely.points([(8, 47), (20, 47)]), 4326)
        self.save("in/b.shp", shapely.points([(900000, 5200000), (500000, 5200000)]), 32632)
        self.assertEqual(self.select("in", (7, 46, 10, 48), "--bbox-crs=4326", "--to-crs=4326"), [0, 1])

    def test_a_covering_that_crosses_the_antimeridian_hides_no_row(self):
        fiji = shapely.MultiPolygon([shapely.box(177, -18, 180, -16), shapely.box(-180, -18, -179, -16)])
        sides = "xmin", "ymin", "xmax", "ymax"
        covering = {"covering": {"bbox": {side: ["bbox", side] for side in sides}}}
        # The second company gives statistics that show nothing of the crossing.
        for company in [(166, -23, 168, -20)], [(-179.5, 1, -179.2, 2), (178, 1, 179.5, 2)]:
            boxes = [
                dict(zip(sides, map(float, box), strict=True)) for box in [(177, -18, -179, -16), *company]
            ]
            shapes = [fiji, *(shapely.box(*box) for box in company)]
            self.save_with_entry("in.parquet", shapes, covering, {"bbox": boxes})
            self.assertEqual(self.select("in.parquet", (179.7, -18, 179.9, -17)), [0])
            self.shapemill("verify", "in.parquet")

    def test_nor_does_one_with_both_ends_in_one_hemisphere(self):
        sides = "xmin", "ymin", "xmax", "ymax"
        covering = {"covering": {"bbox": {side: ["bbox", side] for side in sides}}}
        for sign, extent in (1, None), (-1, None), (1, [-180, 80, 180, 81]), (-1, [-60, 80, -100, 81]):
            with self.subTest(sign=sign, extent=extent):
                west, east = sorted([100 * sign, 60 * sign], reverse=True)
                swath = shapely.MultiLineString([[(west, 80), (180, 80)], [(-180, 80), (east, 81)]])
                company = [None, *(shapely.box(x * sign, 80, x * sign + 1, 81) for x in (10, 170, 20))]
                boxes = [shape and shape.bounds for shape in company]
                boxes += [*boxes[:3], (west, 80, east, 81)]
                rows = [box and dict(zip(sides, map(float, box), strict=True)) for box in boxes]
                shapes, entry = (
                    [*company, *company[:3], swath],
                    covering | ({"bbox": extent} if extent else {}),
                )
                self.save_with_entry("in.parquet", shapes, entry, {"bbox": rows}, row_group_size=4)
                self.spoil("in.parquet", "geometry")  # Its first group must still be skipped.
                self.assertEqual(self.select("in.parquet", (-120 * sign, 79, -120 * sign + 1, 82)), [7])

    def test_the_covering_of_a_regional_file_is_not_read(self):
        self.save("a.parquet", [shapely.box(x, 50, x + 1, 51) for x in (10, 12, 14, 16)], 4326)
        rows = geopandas.read_parquet(self.dir / "a.parquet")
        rows.to_parquet(self.dir / "in.parquet", write_covering_bbox=True, row_group_size=2)
        self.spoil("in.parquet", "bbox.xmin")
        self.assertEqual(self.select("in.parquet", (16, 50, 17, 51)), [3])

    def test_nor_is_that_of_points_whose_file_says_nothing_of_them(self):
        sides = "xmin", "ymin", "xmax", "ymax"
        shapes = shapely.points([(x, 50) for x in (10, 12, 14, 16)])
        boxes = [dict(zip(sides, shape.bounds, strict=True)) for shape in shapes]
        covering = {"covering": {"bbox": {side: ["bbox", side] for side in sides}}}
        self.save_with_entry("in.parquet", shapes, covering, {"bbox": boxes}, row_group_size=2)
        self.spoil("in.parquet", "bbox.xmin")
        self.assertEqual(self.select("in.parquet", (16, 50, 17, 51)), [3])

    def spoil(self, name, column):
        """Makes a column of the first row group unreadable."""
        group = pq.read_metadata(self.dir / name).row_group(0)
        (chunk,) = [
            one for one in map(group.column, range(group.num_columns)) if one.path_in_schema == column
        ]
        with open(self.dir / name, "r+b") as file:
            file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            file.write(b"\xff" * chunk.total_compressed_size)
