"""--to-crs. tests/interop/test_reproject.py compares coordinates with pyproj's."""

import geopackages
import parquets
from reproject_case import ReprojectCase, WithoutProj


class Reproject(ReprojectCase):
    def test_easting_is_first_whatever_the_axes(self):
        self.assert_near(self.move("POINT (10 52)", "4258", "EPSG:3035"), [4321000, 3210000])
        self.assertEqual(self.report["transformations"][0]["accuracy_m"], 0)
        self.assert_near(self.info("out.parquet")["extent"], [4321000, 3210000] * 2)
        self.assertEqual(
            self.metadata("out.parquet", "geo")["columns"]["geometry"]["crs"]["id"]["code"], 3035
        )
        self.shapemill("verify", "out.parquet", "--source", "in.csv")
        self.assert_near(self.move("POINT (4321000 3210000)", "3035", "4258"), [10, 52])

    def test_heights_are_converted_only_if_both_sides_have_them(self):
        point = "POINT ZM (1200000 600000 3937 5)"
        self.assert_near(self.move(point, "EPSG:2927+6360", "EPSG:32610+5703")[2:], [1200, 5])
        self.assert_near(self.move(point, "EPSG:2927+6360", "EPSG:32610")[2:], [3937, 5])

    def test_a_proj_string_is_a_target_and_an_empty_point_stays_empty(self):
        self.needs_proj()
        target = "+proj=laea +lat_0=52 +lon_0=10 +x_0=7 +datum=WGS84"
        self.assert_near(self.move("POINT (10 52)", "4326", target), [7, 0])
        self.shapemill("verify", "out.parquet", "--source", "in.csv")
        self.assertEqual(self.move("POINT EMPTY", "4326", "3857"), [])

    def test_layers_report_a_shift_once_and_a_plain_table_is_named_only_if_a_filter_misses_it(self):
        source = self.dir / "in.gpkg"
        for name in "wells", "signs":
            geopackages.add_layer(source, name, "geom BLOB", [[geopackages.point(1, 2)]])
        geopackages.add_layer(source, "codes", "n INTEGER", [[3]])
        job = source, "out.gpkg", "--all-layers", "--to-crs", 3857
        report = self.convert(*job)
        self.assertEqual((len(report["transformations"]), report["warnings"]), (1, []))
        self.assert_warned(self.again(*job, "--bbox=0,0,9,9"), "--bbox has no effect on the layer codes")

    def test_the_advice_for_a_crs_with_no_definition_works(self):
        source = self.dir / "in.gpkg"
        geopackages.add_layer(source, "wells", "geom BLOB", [[geopackages.point(1, 2)]])
        geopackages.edit(source, "UPDATE gpkg_geometry_columns SET srs_id = 990001")
        for options in ["--to-crs", 3857], ["--bbox=0,0,9,9", "--bbox-crs", 4326]:
            self.assertIn("name it with --crs", self.refusal(source, "out.parquet", *options))
        self.assertEqual(self.convert(source, "out.parquet", "--to-crs", 3857, "--crs", 4326)["rows_out"], 1)

    def test_zones_merge(self):
        for zone in (31, 32, 33):
            self.save(f"in/{zone}.csv", f"wkt\nSRID=326{zone};POINT (500000 0)\n")
        self.assertIn("--to-crs", self.refusal("in", "out.parquet"))
        self.assertEqual(len(self.convert("in", "out.parquet", "--to-crs", "4326")["transformations"]), 3)
        self.assert_near(
            [float(point[7:].split()[0]) for point in self.columns("out.parquet")["geometry"]], [3, 9, 15]
        )
        self.shapemill("verify", "out.parquet", "--source", "in")

    def test_the_shift_is_reported_and_stored_and_a_missing_grid_is_named(self):
        self.move("POINT (400000 300000)", "27700", "4326")
        (used,) = self.report["transformations"]
        self.assertIn("OSGB", used["name"])
        self.assertIn(used, self.metadata("out.parquet", "shapemill")["transformations"])
        if used["accuracy_m"] > 1:
            self.assert_warned(self.report, "grid", "OSTN15")

    def test_a_ballpark_shift_has_to_be_allowed(self):
        datum = 'GEOGCS["Own",DATUM["Own",SPHEROID["Own",6378000,299]]]'
        self.move("POINT (1 2)", datum, "4326", "--allow-ballpark")
        self.assert_warned(self.report, "ballpark")
        self.assertIsNone(self.report["transformations"][0]["accuracy_m"])
        self.assertIn(
            "--allow-ballpark", self.refusal("in.csv", "no.parquet", "--crs", datum, "--to-crs", "4326")
        )

    def test_a_point_that_cannot_be_transformed_is_a_bad_row(self):
        job = [
            self.save("in.csv", "lon,lat\n3,40\n93,0\n3,41\n"),
            "out.parquet",
            "--crs",
            "4326",
            "--to-crs",
            "32631",
        ]
        self.assertRegex(self.refusal(*job), "line 3.*93 0")
        report = self.convert(*job, "--on-error", "skip")
        self.assertEqual((report["rows_out"], report["rows_skipped"]), (2, 1))

    def test_an_unknown_crs_is_refused(self):
        self.assertIn(
            "--crs",
            self.refusal(self.save("in.csv", "wkt\nPOINT (1 2)\n"), "out.parquet", "--to-crs", "4326"),
        )
        self.assertIn("99999", self.refusal("in.csv", "out.parquet", "--to-crs", "EPSG:99999"))

    def test_spherical_edges_do_not_hold_on_a_map(self):
        self.shapes("in.parquet", [parquets.point(1, 2)], edges="spherical")
        self.assert_warned(self.convert("in.parquet", "out.parquet", "--to-crs", "3857"), "edges")
        self.assertEqual(self.metadata("out.parquet", "geo")["columns"]["geometry"]["edges"], "planar")

    def test_threads_give_the_same_bytes(self):
        self.save(
            "in.csv", "lon,lat\n" + "".join(f"{-120 + n % 5000 / 100},{30 + n % 19}\n" for n in range(100000))
        )
        outputs = set()
        for threads in (1, 3):
            self.again("in.csv", "out.parquet", "--crs", "4269", "--to-crs", "3857", "--threads", threads)
            outputs.add((self.dir / "out.parquet").read_bytes())
        self.assertEqual(len(outputs), 1)


class ReprojectWithoutProj(WithoutProj, Reproject):
    pass
