"""What is built in, and what is left to PROJ. tests/interop/test_projections.py compares the two."""

import os

from reproject_case import ReprojectCase, WithoutProj


class BuiltIn(WithoutProj):
    def refusal_of(self, wkt, source, target, *options):
        self.save("in.csv", f"wkt\n{wkt}\n")
        message = self.refusal("in.csv", "no.parquet", "--crs", source, "--to-crs", target, *options)
        self.assertFalse((self.dir / "no.parquet").exists())
        return message

    def test_methods_that_proj_lacks_follow_epsg(self):
        petrels = 140 + 4 / 60 + 17.04 / 3600, -(66 + 36 / 60 + 18.82 / 3600)  # The Guidance Note's example.
        self.assert_near(
            self.move("POINT ({} {})".format(*petrels), 4636, 2985), [303169.52, 244055.72], 0.01
        )
        self.assert_near(self.move("POINT (-18 65)", 4658, 3053), [500000, 500000])
        westing, northing = self.move("POINT (-18.01 65.01)", 4658, 3053)
        self.assert_near([westing - 500000, northing - 500000], [471.6, 1115], 0.5)

    def test_both_false_eastings_of_the_swiss_grid_as_hotine_s_variant_a(self):
        for easting in 600000, -9419820.59:
            swiss = (
                'PROJCS["Swiss",GEOGCS["CH1903",DATUM["CH1903",SPHEROID["Bessel",6377397.155,299.1528128]]],'
                'PROJECTION["Hotine_Oblique_Mercator"],PARAMETER["latitude_of_center",46.9524055555556],'
                'PARAMETER["longitude_of_center",7.43958333333333],PARAMETER["azimuth",90],'
                'PARAMETER["rectified_grid_angle",90],PARAMETER["scale_factor",1],'
                f'PARAMETER["false_easting",{easting}],PARAMETER["false_northing",200000],UNIT["metre",1]]'
            )
            self.assert_near(
                self.move("POINT (8 47)", 4149, swiss), self.move("POINT (8 47)", 4149, 21781), 0.01
            )

    def test_what_is_lacking_is_refused_by_name(self):
        for name, *job in [
            ("Krovak", "POINT (15 50)", 4156, 5514),
            ("Robinson", "POINT (9 50)", 4326, "ESRI:54030"),
            ("EGM96", "POINT Z (9 50 100)", "EPSG:4326+5773", 4979),
            ("neither geographic nor projected", "POINT Z (9 50 100)", 4979, 4978),
            ("ITRF2014 to GDA2020", "POINT (135 -25)", 9000, 7844),
            ("us_noaa_conus.tif", "POINT (-100 40)", 4267, 4326, "--transformation", "EPSG:15851"),
            ("EPSG:1173", "POINT (2 48)", 4230, 4326, "--transformation", "EPSG:1173"),
        ]:
            with self.subTest(name):
                self.assertRegex(self.refusal_of(*job), f"{name}.* is not built in, so it needs.* PROJ")

    def test_a_shift_that_a_grid_would_better_never_passes_for_accurate(self):
        for source, target, point, grid in [
            (4267, 4326, "POINT (-97 38)", "us_noaa_"),
            (4267, 4269, "POINT (-97 38)", "us_noaa_"),
            (4267, 4326, "POINT (-106 56)", "ca_nrc_"),
            (27700, 4326, "POINT (400000 300000)", "uk_os_OSTN15"),
            (27700, 4258, "POINT (400000 300000)", "uk_os_OSTN15"),
        ]:
            with self.subTest(source=source, target=target):
                self.move(point, source, target)
                self.assert_warned(self.report, "a build with PROJ", f"projsync --file {grid}")
                self.assertGreaterEqual(self.report["transformations"][0]["accuracy_m"], 2)
        self.move("POINT (400000 300000)", 27700, 4277)
        self.assertEqual(self.report["warnings"], [])

    def test_a_point_out_of_range_is_a_bad_row(self):
        for *job, point in [
            (4326, 32632, "9 95"),
            (4326, 3857, "9 -91"),
            (4326, 3857, "900 0"),
            (4326, 3031, "0 90"),
            (4258, 3035, "-170 -52"),
            (3035, 4258, "90000000 90000000"),
            (32632, 4326, "500000 90000000"),
            (5070, 4269, "90000000 0"),
        ]:
            with self.subTest(job=job, point=point):
                self.assertIn(f"{point} cannot be transformed", self.refusal_of(f"POINT ({point})", *job))

    def test_the_pole_itself_is_projected(self):
        self.assertEqual(self.move("MULTIPOINT (0 -90, 123 -90)", 4326, 3031), [0] * 4)
        self.assertEqual(self.move("POINT (0 0)", 3031, 4326), [0, -90])
        self.assert_near(self.move("POINT (0 0)", 6931, 4326), [0, 90], 1e-12)

    def test_the_edge_of_a_web_map_keeps_its_side(self):
        edges = "MULTIPOINT (-20037508.342789244 0, 20037508.342789244 0)"
        self.assertEqual(self.move(edges, 3857, 4326), [-180, 0, 180, 0])


class LeftToProj(ReprojectCase):
    def test_a_proj_string_keeps_what_projjson_cannot_say(self):
        self.needs_proj()
        self.assert_near(
            self.move("POINT (-1113194.908 0)", 3857, "+proj=longlat +datum=WGS84 +lon_wrap=180"), [350, 0]
        )

    def test_proj_is_loaded_only_for_a_real_shift_or_another_method(self):
        self.needs_proj()
        for source, target, point, is_loaded in [
            (4326, 3857, "9 50", False),
            (25832, 4326, "500000 5500000", False),
            (2263, 26918, "1000000 200000", False),
            (7855, 3857, "300000 5800000", False),
            (27700, 4326, "400000 300000", True),
            (4156, 5514, "15 50", True),
        ]:
            with self.subTest(source=source, target=target):
                job = self.save("in.csv", f"wkt\nPOINT ({point})\n"), "-", "--to", "csv", "--crs", source
                done = self.shapemill(
                    "convert", *job, "--to-crs", target, env=os.environ | {"LD_DEBUG": "files"}
                )
                self.assertEqual("libproj" in done.stderr, is_loaded)
