"""Which shift between datums a vertex takes."""

import json
import os
import struct

from reproject_case import ReprojectCase, WithoutProj

SITE = (
    'GEOGCS["Site",DATUM["Site_datum",SPHEROID["International 1924",6378388,297],TOWGS84[-10,20,30,0,0,0,0]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]'
)


def ntv2_grid(west, south, east, north, seconds_north):
    """It moves its whole box north."""

    def field(key, value):
        if isinstance(value, str):
            return f"{key:8}{value:8}".encode()
        return f"{key:8}".encode() + struct.pack("<i4x" if isinstance(value, int) else "<d", value)

    nodes = (east - west + 1) * (north - south + 1)
    header = {"NUM_OREC": 11, "NUM_SREC": 11, "NUM_FILE": 1, "GS_TYPE": "SECONDS"}
    header |= dict.fromkeys(["VERSION", "SYSTEM_F", "SYSTEM_T"], "")
    header |= dict.fromkeys(["MAJOR_F", "MINOR_F", "MAJOR_T", "MINOR_T"], 6378137.0)
    header |= {"SUB_NAME": "ALL", "PARENT": "NONE", "CREATED": "", "UPDATED": ""}
    sides = {"S_LAT": south, "N_LAT": north, "E_LONG": -east, "W_LONG": -west, "LAT_INC": 1, "LONG_INC": 1}
    header |= {key: degrees * 3600.0 for key, degrees in sides.items()} | {"GS_COUNT": nodes}
    shifts = struct.pack("<4f", seconds_north, 0, 0, 0) * nodes
    return b"".join(field(*item) for item in header.items()) + shifts + field("END", 0)


class DatumShifts(ReprojectCase):
    def names(self):
        return [used["name"] for used in self.report["transformations"]]

    def test_a_vertex_lands_in_one_place_whatever_shape_it_is_in(self):
        south, north = "-100 48.9", "-100 49.5"
        line = self.move(f"LINESTRING ({south}, {north})", 4267, 4326)
        self.assertEqual(len(self.names()), 2)
        self.assertEqual(self.move(f"LINESTRING ({north}, {south})", 4267, 4326), line[2:] + line[:2])

    def test_a_named_shift_is_used_everywhere_and_either_way(self):
        moved = self.move("MULTIPOINT (-100 35, -100 49.5)", 4267, 4326, "--transformation", "EPSG:1173")
        self.assertEqual(self.names(), ["NAD27 to WGS 84 (4)"])
        self.shapemill("verify", "out.parquet", "--source", "in.csv")
        self.assertNotEqual(moved[2:], self.move("POINT (-100 49.5)", 4267, 4326))
        back = self.move("POINT ({} {})".format(*moved[2:]), 4326, 26714, "--transformation", "1173")
        self.assert_near(back, self.move("POINT (-100 49.5)", 4267, 26714), 0.01)

    def test_a_named_shift_that_cannot_serve_is_refused(self):
        self.needs_proj()
        job = self.save("in.csv", "wkt\nPOINT (2 48)\n"), "out.parquet", "--to-crs", 4326, "--transformation"
        self.assertIn("NAD27 to WGS 84 (4)", self.refusal(*job, "EPSG:1173", "--crs", 4230))
        self.assertIn("not the code of a datum shift", self.refusal(*job, "EPSG:4326", "--crs", 4230))
        self.assert_warned(self.convert(*job, "EPSG:1173", "--crs", 3857), "--transformation has no effect")

    def test_a_point_that_the_best_grid_lacks_takes_the_next(self):
        self.needs_proj()
        self.save("share/proj/ntv2_0.gsb", ntv2_grid(-100, 49, -95, 52, seconds_north=9))
        self.save("share/proj/conus", ntv2_grid(-110, 35, -80, 48, seconds_north=18))
        self.save("in.csv", 'wkt\n"LINESTRING (-97.1 49.9, -87.6 41.9, -105 39.7)"\n')
        grids = os.environ | {"XDG_DATA_HOME": str(self.dir / "share")}
        self.convert("in.csv", "out.parquet", "--crs", 4267, "--to-crs", 4326, env=grids)
        self.assert_near(self.numbers(), [-97.1, 49.9025, -87.6, 41.905, -105, 39.705], 1e-7)

    def test_datums_that_are_equal_over_their_main_area_are_so_outside_it(self):
        self.save("in.csv", "lon,lat\n-77,38.9\n-66.1,18.4\n144.7,13.4\n")
        job = "in.csv", "out.parquet", "--crs", 4269, "--to-crs", 4326
        self.assert_warned(self.again(*job), "NAD83 to WGS 84 (1), outside its area")
        self.assertEqual(len(self.again(*job, "--limit", 1)["transformations"]), 1)
        self.assert_near(self.move("POINT (200000 200000)", 32161, 4326), [-66.433, 17.833])
        self.assertIn(
            "--allow-ballpark", self.refusal("in.csv", "no.parquet", "--crs", 26714, "--to-crs", 4283)
        )

    def test_datums_that_differ_are_not_equal_outside_their_area(self):
        self.save("in.csv", "lon,lat\n-100,40\n135,-25\n")
        self.assertRegex(
            self.refusal("in.csv", "out.parquet", "--crs", 4267, "--to-crs", 4326), "line 3.*--allow-ballpark"
        )

    def test_the_order_of_a_bound_crs_s_axes_does_not_change_the_shift(self):
        self.assertEqual(
            self.move("POINT (-100 40)", f'{SITE},AXIS["Latitude",NORTH],AXIS["Longitude",EAST]]', 4267),
            self.move("POINT (-100 40)", f"{SITE}]", 4267),
        )

    def test_a_geocentric_point_lands_as_it_does_in_degrees(self):
        self.needs_proj()
        xyz = self.move("POINT Z (-70 -18 0)", 4979, 4978)
        geocentric = self.move("POINT Z ({} {} {})".format(*xyz), 4978, 4248)
        self.assert_near(geocentric[:2], self.move("POINT (-70 -18)", 4326, 4248), 1e-7)

    def test_a_database_that_proj_cannot_use_is_named(self):
        self.needs_proj()
        self.save("other/proj.db", "")
        job = self.save("in.csv", "x,y\n-743000,-1043000\n"), "out.parquet", "--crs", 5514, "--to-crs", 4326
        other = str(self.dir / "other")
        result = self.shapemill(
            "convert", *job, env=os.environ | {"PROJ_DATA": other, "PROJ_LIB": other}, expect=1
        )
        self.assertIn("PROJ_DATA", result.stderr)

    def test_a_missing_shift_may_be_the_fault_of_another_database(self):
        self.needs_proj()
        if not os.path.exists("/usr/share/proj/proj.db"):
            self.skipTest("PROJ's database is elsewhere")
        datum = 'GEOGCS["Own",DATUM["Own",SPHEROID["Own",6378000,299]],UNIT["degree",0.0174532925199433]]'
        crs = f'PROJCS["Own",{datum},PROJECTION["Eckert_IV"],UNIT["metre",1]]'
        job = self.save("in.csv", "x,y\n1,2\n"), "out.parquet", "--crs", crs, "--to-crs", 4326
        result = self.shapemill("convert", *job, env=os.environ | {"PROJ_DATA": "/usr/share/proj"}, expect=1)
        self.assertRegex(result.stderr, "ballpark.*PROJ_DATA")

    def test_geojson_is_reprojected_unasked(self):
        for code, point in (4267, "POINT (-100 40)"), (32632, "POINT (500000 5200000)"):
            asked = self.move(point, code, 4326)
            self.again("in.csv", "out.geojsonl", "--crs", code)
            self.assertEqual(
                json.loads((self.dir / "out.geojsonl").read_text())["geometry"]["coordinates"], asked
            )
            self.shapemill("verify", "out.geojsonl", "--source", "in.csv", "--crs", code)

    def test_rows_far_outside_the_targets_area_get_a_warning(self):
        self.save("in.csv", "lon,lat\n-15,28\n-3,28\n150,-30\n")
        job = "in.csv", "out.parquet", "--crs", 4326, "--to-crs", 32628
        self.assert_warned(self.again(*job), "line 4", "over 10 degrees outside")
        self.assertEqual(self.again(*job, "--limit", 2)["warnings"], [])


class DatumShiftsWithoutProj(WithoutProj, DatumShifts):
    pass
