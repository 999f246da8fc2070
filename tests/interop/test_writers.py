"""Our shapefiles and FlatGeobuf as GDAL and the flatgeobuf package read them, and theirs as we do."""

import datetime
import decimal
import json

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely

from runtimes import run_in_node
from table_case import TableCase

IN_NODE = """
import { readFileSync } from "node:fs";
import { geojson } from "flatgeobuf";
const bytes = new Uint8Array(readFileSync(process.argv[1])), found = [];
for (const box of [undefined, { minX: 9.5, minY: 1.5, maxX: 11.5, maxY: 2.5 }]) {
    found.push([]);
    for await (const feature of geojson.deserialize(bytes, { rect: box })) found.at(-1).push(feature);
}
console.log(JSON.stringify(found));
"""
RING = shapely.box(0, 0, 9, 9).difference(shapely.box(2, 2, 3, 3))


class Writers(TableCase):
    def test_values_as_gdal_reads_them(self):
        columns = {
            "id": [3000000001, 2**53 + 1, None],
            "x": [0.1, 1e-12, 123456789.12345679],
            "name": ["K\xf6ln", None, "a"],
            "open": [True, None, False],
        }
        seen = datetime.datetime(2024, 5, 1, 10, 30, 0, 250000, datetime.UTC)
        others = {"seen": [seen] * 3, "cost": [decimal.Decimal("1.50")] * 3, "tags": [[1, 2]] * 3}
        shapes = [RING, shapely.MultiPolygon([RING, shapely.box(20, 0, 21, 1)]), None]
        pq.write_table(
            pa.table(columns | others | {"shape": shapely.to_wkb(shapes)}), self.dir / "in.parquet"
        )
        for name in ("out.shp", "out.shp.zip", "out.fgb"):
            with self.subTest(name):
                options = ("--geometry-column=shape", "--crs=27700")
                self.convert("in.parquet", name, *options, "--no-index")
                self.shapemill("verify", name, "--source", "in.parquet", *options)
                facts, table = pyogrio.read_arrow(self.dir / name)
                self.assertEqual(table.select(list(columns)).to_pydict(), columns)
                self.assertIn("10:30:00.25", str(table["seen"][0]))
                self.assertEqual(
                    (table["cost"][0].as_py(), json.loads(table["tags"][0].as_py())), (1.5, [1, 2])
                )
                found = list(pyogrio.read_dataframe(self.dir / name).geometry)
                self.assertEqual(list(shapely.normalize(found)), list(shapely.normalize(shapes)))
                self.assertEqual(facts["crs"], "EPSG:27700")

    def test_gdal_identifies_the_prj(self):
        self.save("in.csv", "x,y\n1,2\n")
        custom = [
            "+proj=tmerc +lon_0=11.3 +k=0.9991 +x_0=1234 +datum=WGS84",
            "+proj=lcc +lat_1=40 +lat_2=44.5 +lat_0=39 +lon_0=-91.7 +datum=NAD83 +units=us-ft",
            "+proj=aea +lat_1=-18 +lat_2=-31 +lon_0=133.3 +ellps=GRS80",
        ]
        for crs in [
            *custom,
            *(f"EPSG:{code}" for code in (4326, 4269, 3857, 2263, 25832, 3035, 3031, 2056, 7415)),
        ]:
            with self.subTest(crs):
                wanted = pyproj.CRS(crs)
                self.again("in.csv", "out.shp", "--crs", wanted.to_json())
                self.assertIn(
                    'PARAMETER["False_Easting"' if wanted.is_projected else "GCS_",
                    (self.dir / "out.prj").read_text(),
                )
                found = pyproj.CRS(pyogrio.read_info(self.dir / "out.shp")["crs"])
                self.assertTrue(found.equals(wanted, ignore_axis_order=True), found.to_wkt())
                self.shapemill("verify", "out.shp", "--source", "in.csv", "--crs", wanted.to_json())

    def test_the_index_in_gdal_and_in_javascript(self):
        rows = [
            f'{i},"{shapely.box(i % 50, i // 50, i % 50 + 0.2, i // 50 + 0.2).wkt}"\n' for i in range(5000)
        ]
        self.convert(self.save("in.csv", "n,wkt\n" + "".join(rows)), "out.fgb", "--crs=3857")
        path = self.dir / "out.fgb"
        self.assertTrue(pyogrio.read_info(path)["capabilities"]["fast_spatial_filter"])
        self.assertEqual(sorted(pyogrio.read_dataframe(path, bbox=(9.5, 1.5, 11.5, 2.5))["n"]), [110, 111])
        every, boxed = run_in_node(IN_NODE, path)
        self.assertEqual(sorted(one["properties"]["n"] for one in every), list(range(5000)))
        found = {one["properties"]["n"]: shapely.geometry.shape(one["geometry"]).bounds for one in boxed}
        self.assertEqual(found, {110: (10, 2, 10.2, 2.2), 111: (11, 2, 11.2, 2.2)})

    def test_flatgeobuf_that_geopandas_cannot_open_gets_a_warning(self):
        self.save("in.csv", 'n,wkt\n1,POINT Z (1 2 3)\n2,"LINESTRING Z (1 2 3, 4 5 6)"\n')
        for options, opens in ([], False), (["--force-2d"], True), (["--geometry-type=line"], True):
            with self.subTest(options):
                report = self.convert("in.csv", "out.fgb", "--crs=3857", "--if-exists=overwrite", *options)
                self.assertEqual("GeoPandas cannot open" in str(report["warnings"]), not opens)
                if opens:
                    self.assertFalse(geopandas.read_file(self.dir / "out.fgb").empty)

    def test_flatgeobuf_from_gdal(self):
        shapes = [
            shapely.force_3d(shapely.MultiPolygon([shapely.box(i, 0, i + 0.5, 1)]), i) for i in range(700)
        ]
        seen = datetime.datetime(2024, 5, 1, 10, 30)
        frame = geopandas.GeoDataFrame(
            {"n": range(700), "seen": seen, "t": "\xe9"}, geometry=shapes, crs=25832
        )
        frame.to_file(self.dir / "in.fgb")
        self.shapemill("verify", "in.fgb")
        self.convert("in.fgb", "out.parquet", "--sort=n", "--no-bbox")
        found = geopandas.read_parquet(self.dir / "out.parquet")
        self.assertEqual((found.to_dict("list"), found.crs.to_epsg()), (frame.to_dict("list"), 25832))
        self.assertEqual(self.columns("in.fgb", "--bbox=333,0,333.2,1")["n"], ["333"])
