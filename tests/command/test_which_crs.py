"""Which CRS an input is taken to be in, and what becomes of it in each output."""

import json

import geopackages
import shapefiles
from table_case import TableCase

SPHERE = (
    'GEOGCS["GCS_Sphere",DATUM["D_WGS_1984_Major_Auxiliary_Sphere",SPHEROID["Sphere",6378137,0]],'
    'PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]]'
)
ON_A_SPHERE = ',EXTENSION["PROJ4","+proj=merc +a=6378137 +b=6378137 +lat_ts=0 +nadgrids=@null"]'


def mercator(
    name, base=shapefiles.WGS84, method="Mercator_2SP", parameter='"standard_parallel_1",0', more=""
):
    base = base.decode() if isinstance(base, bytes) else base
    return f'PROJCS["{name}",{base},PROJECTION["{method}"],PARAMETER[{parameter}],UNIT["metre",1]{more}]'


class Case(TableCase):
    def layer(self, stem, prj, *places):
        """A shapefile of points, whose .prj may be a bare code."""
        (self.dir / stem).parent.mkdir(exist_ok=True)
        places = places or [(1, 2)]
        files = shapefiles.geometry(shapefiles.point(*place) for place in places) | shapefiles.ids(
            len(places)
        )
        shapefiles.write(self.dir / stem, files | ({"prj": prj.encode()} if prj else {}))
        return f"{stem}.shp"

    def code(self, name):
        return self.metadata(name, "geo")["columns"]["geometry"]["crs"].get("id", {}).get("code")


class SeveralInputs(Case):
    def test_the_advice_for_a_missing_crs_spares_the_other_inputs(self):
        self.layer("in/a", "EPSG:32632"), self.layer("in/b", None)
        self.assertIn("--default-crs", self.refusal("in", "out.parquet"))
        self.assertIn("--default-crs", self.shapemill("info", "in").stdout.decode())
        self.save("a.csv", "wkt\nPOINT (1 2)\n"), self.save("b.csv", "wkt\nPOINT (1 2)\n")
        self.assert_warned(self.convert("a.csv", "b.csv", "out.parquet"), "--default-crs")

    def test_a_default_is_only_for_inputs_that_declare_none(self):
        self.layer("in/a", "EPSG:32633"), self.layer("in/b", None), self.layer("in/c", 'LOCAL_CS["Unknown"]')
        self.shapemill("convert", "in", "out/", "--default-crs", "32632")
        self.assertEqual([self.code(f"out/{name}.parquet") for name in "abc"], [32633, 32632, 32632])
        self.shapemill("verify", "out/b.parquet", "--source", "in/b.shp")

    def test_a_crs_that_we_cannot_make_out_takes_no_default(self):
        self.layer("a", mercator("Site", method="Home_Made"))
        self.assert_warned(self.convert("a.shp", "out.parquet", "--default-crs", "4326"), "unknown", "--crs")
        self.assertIsNone(self.info("out.parquet")["crs"])

    def test_geojson_takes_a_default_only_if_it_cannot_be_in_degrees(self):
        for place, code in ([8, 47], 4326), ([500000, 5200000], 32632):
            point = {"type": "Point", "coordinates": place}
            self.save("in.geojson", json.dumps({"type": "Feature", "properties": {}, "geometry": point}))
            self.assertEqual(self.again("in.geojson", "out.parquet", "--default-crs=32632")["warnings"], [])
            self.assertEqual(self.code("out.parquet"), code)

    def test_one_crs_does_not_relabel_inputs_that_differ(self):
        self.layer("two/a", "EPSG:32632"), self.layer("two/b", "EPSG:32633")
        self.layer("some/a", None), self.layer("some/b", "EPSG:32633")
        for output in ["out.parquet"], ["out/"], ["out.gpkg", "--all-layers"]:
            with self.subTest(output):
                self.assertIn("--to-crs", self.refusal("two", *output, "--crs", "32632"))
                self.assertIn("--default-crs", self.refusal("some", *output, "--crs", "32632"))
                self.assertEqual(list(self.dir.glob("out*")), [])
        self.convert("some", "out.parquet", "--crs", "32633")

    def test_one_crs_corrects_inputs_that_agree(self):
        self.layer("in/a", "EPSG:32633"), self.layer("in/b", "EPSG:32633")
        self.convert("in", "out.parquet", "--crs", "32632")
        self.assertEqual(self.code("out.parquet"), 32632)


class Boxes(Case):
    def test_a_box_may_cross_the_antimeridian(self):
        self.layer("in", "EPSG:4326", (179, -17), (0, -17), (-179, -17), (179, 17), (181, -17), (200, -17))
        for extension in "shp", "fgb", "gpkg", "parquet":
            with self.subTest(extension):
                if extension != "shp":
                    self.convert("in.shp", f"in.{extension}")
                self.assertEqual(
                    sorted(self.columns(f"in.{extension}", "--bbox=177,-20,-178,-15")["geometry"]),
                    ["POINT (-179 -17)", "POINT (179 -17)", "POINT (181 -17)"],
                )

    def test_sides_in_the_wrong_order_are_refused_on_a_local_grid(self):
        source = self.layer("a", "EPSG:32632")
        self.assertIn("west", self.refusal(source, "out.parquet", "--bbox=600000,0,500000,9"))

    def test_a_box_over_two_crss_needs_its_own(self):
        self.layer("in/a", "EPSG:32632"), self.layer("in/b", "EPSG:32633")
        self.assertIn("--bbox-crs", self.refusal("in", "out/", "--bbox=0,0,9,9"))

    def test_a_box_that_misses_the_whole_extent_gets_a_warning(self):
        self.layer("a", "EPSG:32632", (500000, 5200000), (700000, 5300000))
        self.save("a.csv", "x,y\n500000,5200000\n700000,5300000\n")
        for source in "a.shp", "a.csv":
            job = source, "out.parquet", "--crs=32632"
            self.assertEqual(self.again(*job, "--bbox=600000,5200000,600001,5300000")["warnings"], [])
            self.assert_warned(self.again(*job, "--bbox=8,46,10,48"), "--bbox-crs")


class WebMercator(Case):
    def test_its_old_spellings(self):
        for prj in (
            mercator("Tiles", more=ON_A_SPHERE),
            mercator("Google_Maps_Global_Mercator"),
            mercator("Mercator", SPHERE, "Mercator"),
            mercator("Popular Visualisation CRS / Mercator", SPHERE, "Mercator_1SP", '"scale_factor",1'),
            *("EPSG:3785", "EPSG:900913", "ESRI:102100", "ESRI:102113"),
        ):
            with self.subTest(prj):
                self.again(self.layer("a", prj), "out.parquet")
                self.assertEqual(self.code("out.parquet"), 3857)

    def test_other_mercators_stay_as_they_are(self):
        scaled = mercator("Chart", SPHERE, parameter='"standard_parallel_1",40')
        for prj, code in (mercator("Chart"), 3395), (scaled, None):
            self.again(self.layer("a", prj), "out.parquet")
            self.assertEqual(self.code("out.parquet"), code)


class Outputs(Case):
    def test_a_csv_says_that_it_drops_any_crs_but_wgs84(self):
        self.assertEqual(self.convert(self.layer("a", "EPSG:4326"), "one.csv")["warnings"], [])
        self.assert_warned(self.convert(self.layer("b", "EPSG:4267"), "two.csv"), "CRS", "dropped")
        self.save("two.prj", "EPSG:4267")
        self.assert_warned(self.convert("two.csv", "three.csv"), "CRS", "dropped")

    def test_a_csv_lies_only_beside_the_prj_of_its_own_crs(self):
        source = self.layer("roads", "EPSG:32632")
        self.assertIn("roads.prj", self.refusal(self.layer("other", "EPSG:4326"), "roads.csv"))
        self.assertEqual(list(self.dir.glob("roads.csv*")), [])
        self.assertEqual(self.convert(source, "roads.csv")["warnings"], [])
        self.convert("roads.csv", "out.parquet")
        self.assertEqual(self.code("out.parquet"), 32632)

    def test_the_epoch_is_kept_or_its_loss_reported(self):
        self.shapes("in.parquet", [bytes.fromhex("0101000000") + bytes(16)], crs="EPSG:9000", epoch=2005.5)
        self.convert("in.parquet", "out.fgb"), self.convert("out.fgb", "out.parquet")
        self.assertEqual(self.metadata("out.parquet", "geo")["columns"]["geometry"]["epoch"], 2005.5)
        for output in "out.shp", "table.csv":
            self.assert_warned(self.convert("in.parquet", output), "epoch")


class Warnings(Case):
    def test_metres_under_a_geographic_crs(self):
        self.layer("degrees", "EPSG:4326", (38, 29), (350, -90))
        self.layer("metres", "EPSG:4326", (38, 29), (3817324, 2942224))
        for extension in "shp", "parquet", "gpkg", "fgb":
            for stem in "degrees", "metres":
                with self.subTest(f"{stem}.{extension}"):
                    if extension != "shp":
                        self.convert(f"{stem}.shp", f"{stem}.{extension}")
                    warnings = self.again(f"{stem}.{extension}", "out.parquet")["warnings"]
                    self.assertEqual(sum("not longitude" in line for line in warnings), stem == "metres")

    def test_a_geopackage_that_gives_a_table_two_crss(self):
        path = geopackages.add_layer(
            self.dir / "in.gpkg", "t", "geom BLOB", [[geopackages.point(1, 2, 3395)]]
        )
        self.assert_warned(self.convert(path, "out.gpkg"), "two CRSs", "its geometries")
        self.assertEqual(self.convert("out.gpkg", "out.parquet")["warnings"], [])
        geopackages.edit(self.dir / "out.gpkg", "UPDATE gpkg_contents SET srs_id = 3395")
        self.assert_warned(self.again("out.gpkg", "out.parquet"), "two CRSs", "gpkg_contents")
