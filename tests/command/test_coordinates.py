"""Points and geometries from the cells of a table."""

import json
import struct

import geopackages
import parquets
import shapefiles
from csv_case import CsvCase
from table_case import FORMATS, TableCase


class Coordinates(CsvCase):
    def points(self, text, *options):
        return self.read(text, *options).columns["geometry"]

    def test_grouped_digits(self):
        for mark, separator in (
            (",", "\t"),
            (".", ";"),
            (" ", ","),
            ("'", ";"),
            ("\u2019", ";"),
            ("\xa0", ";"),
        ):
            with self.subTest(mark):
                table = self.read("x|y\n512_300|5_412_100\n".replace("|", separator).replace("_", mark))
                wanted = {"geometry": ["POINT (512300 5412100)"], "x": ["512300"], "y": ["5412100"]}
                self.assertEqual(table.columns, wanted)

    def test_one_value_settles_both_columns(self):
        self.assertEqual(
            self.points('x,y\n"987,654","201,345"\n"1,002,311","199,002"\n'),
            ["POINT (987654 201345)", "POINT (1002311 199002)"],
        )
        self.assertEqual(self.points('x,y\n"987,654","201,34"\n'), ["POINT (987.654 201.34)"])

    def test_a_lone_mark_in_degrees_is_a_decimal_one(self):
        self.assertEqual(self.points('lon,lat\n"8,123","47,456"\n'), ["POINT (8.123 47.456)"])
        self.assertEqual(self.points('x,y\n"8,123","47,456"\n', "--crs=4326"), ["POINT (8.123 47.456)"])
        self.assertEqual(self.points("x;y\n8.123;47.456\n"), ["POINT (8.123 47.456)"])
        self.assertEqual(self.points("x,y\n512.300,412.100\n"), ["POINT (512.3 412.1)"])
        self.refused("x;y\n8.123.456;47.123.456\n", "line 2", "thousands", options=("--crs=4326",))

    def test_doubt_stops_until_a_type_is_given(self):
        for text in ('x,y\n"987,654","201,345"\n', "x;y\n987.654;201.345\n"):
            self.refused(text, "line 2", "ambiguous", "--column-type")
            self.assertEqual(self.points(text, "--column-type=x=int64,y=int64"), ["POINT (987654 201345)"])
            self.assertEqual(self.points(text, "--column-type=x=fraction"), ["POINT (987.654 201.345)"])
        as_double = "--column-type=x=double,y=double"
        self.refused('x,y\n"987,654","201,345"\n', "line 2", "as fraction", options=(as_double,))
        self.assertEqual(self.points("x;y\n987.654;201.345\n", as_double), ["POINT (987.654 201.345)"])

    def test_a_late_contradiction_stops(self):
        self.refused("x\ty\n" + "1.5\t2.5\n" * 80000 + "512.300\t5.412.100\n", "line 80002", "ambiguous")

    def test_angles(self):
        for spelling in (
            "8.51W|41.51N",
            "W 8,51|n41,51",
            "8\xb030'36\"W|41\xb030'36\"N",
            "-8\xba 30\u2032 36\u2033|+41\xb0 30' 36''",
            "8 30 36 W|41 30 36 N",
            "-8:30:36|41:30:36",
            "W8\xb030.6'|N41 30,6",
            "8d30m36sW|41d30m36s",
            "008-30-36.0W|41-30-36N",
            "-8.51\xb0|41.51\xb0 N",
        ):
            with self.subTest(spelling):
                self.assertEqual(self.points(f"lon|lat\n{spelling}\n"), ["POINT (-8.51 41.51)"])
        self.assertEqual(self.points("lon|lat\n-0\xb030'|0 30 S\n"), ["POINT (-0.5 -0.5)"])
        self.refused("lon|lat\n41N|8W\n", "line 2", "swapped")
        for bad in ("8\xb061'", "8.5\xb030'", "-8E", "0083000W", "8-10"):
            self.refused(f"lon|lat\n1|2\n{bad}|2\n", "line 3", bad)

    def test_words_for_no_value(self):
        table = self.read("lon,lat\nNA,NA\nNULL,1\n#N/A,#N/A\n2,\\N\n1.5,2\n")
        self.assertEqual(table.columns["geometry"], [None] * 4 + ["POINT (1.5 2)"])
        self.assertEqual(
            (table.types, table.repairs), ({"lon": "double", "lat": "int64"}, {"positions_missing": 4})
        )
        self.assertEqual(self.points("wkt\nPOINT (1 2)\nNULL\n"), ["POINT (1 2)", None])

    def test_a_latitude_past_the_pole(self):
        for text in ("lon,lat\n1,2\n37.7,-122.4\n", "wkt\nPOINT (1 2)\nPOINT (37.7 -122.4)\n"):
            self.assertRegex(self.read(text, "--crs=4326").messages, "latitude of line 3 .* swapped")
            self.assertNotIn("latitude", self.read(text, "--crs=3857").messages)

    def test_geojson_in_a_cell(self):
        point = {"coordinates": [1, 2], "type": "Point"}
        for shape in (point, {"type": "Feature", "geometry": point, "properties": {}}):
            cell = json.dumps(shape).replace('"', '""')
            self.assertEqual(self.points(f'id,shape\n1,"{cell}"\n'), ["POINT (1 2)"])
            self.assertEqual(self.points(f'shape,x,y\n"{cell}",3,4\n'), ["POINT (3 4)"])
        self.refused(f'id,shape\n1,"{cell}"\n2,"{{""type"":1}}"\n', "line 3", "GeoJSON")

    def test_straight_curves(self):
        plain = "MULTIPOLYGON (((0 0,1 0,1 1,0 0)))"
        for text, wanted in {
            "COMPOUNDCURVE ((0 0,1 1),LINESTRING (1 1,2 0))": "LINESTRING (0 0,1 1,2 0)",
            "MULTICURVE ((0 0,1 1),COMPOUNDCURVE ((2 2,3 3)))": "MULTILINESTRING ((0 0,1 1),(2 2,3 3))",
            "MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE ((0 0,1 0),(1 0,1 1,0 0))))": plain,
            "TIN (((0 0,1 0,1 1,0 0)))": plain,
            "CURVEPOLYGON EMPTY": "POLYGON EMPTY",
        }.items():
            with self.subTest(text):
                table = self.read(f'wkt\n"{text}"\n')
                self.assertEqual(table.columns["geometry"][0].replace(", ", ","), wanted)
                self.assertEqual(table.repairs, {"curves_made_plain": 1})
        self.refused('wkt\n"MULTICURVE (POINT (1 2))"\n', "another kind")


def wkb(kind, *parts):
    body = [part if isinstance(part, bytes) else struct.pack("<2d", *part) for part in parts]
    return struct.pack("<BII", 1, kind, len(parts)) + b"".join(body)


class OtherTables(TableCase):
    def test_columns_replace_the_geometry_in_every_format(self):
        for extension in FORMATS:
            with self.subTest(extension):
                name = self.one_row(f"in.{extension}", e=7.5, n="41N", shape="POINT (5 6)")
                xy = ("--x-column=e", "--y-column=n", "--crs=4326")
                self.again(name, "out.parquet", *xy, "--columns=n", "--bbox=7,40,8,42")
                self.assertEqual(self.columns("out.parquet"), {"geometry": ["POINT (7.5 41)"], "n": ["41N"]})
                self.shapemill("verify", "out.parquet", "--source", name)
                self.assertEqual(self.info(name, *xy)["extent"], [7.5, 41, 7.5, 41])
                self.again(name, "out.parquet", "--geometry-column=shape")
                table = self.columns("out.parquet")
                self.assertEqual((table["geometry"], "shape" in table), (["POINT (5 6)"], False))

    def test_tables_with_no_geometry(self):
        rows = [[1.5, 2.0], [None, 3.0]]
        fields = [shapefiles.Field(name, "N", 12, 3) for name in "xy"]
        shapefiles.write(self.dir / "in", shapefiles.table(fields, rows))
        geopackages.add_layer(self.dir / "in.gpkg", "t", "x REAL, y REAL", rows)
        columns = [
            parquets.flat(name, parquets.DOUBLE, [row[i] for row in rows]) for i, name in enumerate("xy")
        ]
        parquets.write(self.dir / "in.parquet", columns)
        for name in ("in.dbf", "in.gpkg", "in.parquet"):
            report = self.again(name, "out.parquet", "--x-column=X", "--y-column=y")
            self.assert_warned(report, "CRS is unknown")
            self.assertEqual(self.columns("out.parquet")["geometry"], ["POINT (1.5 2)", "NULL"])
            self.assertIn("--y-column", self.refusal(name, "no.parquet", "--x-column=x", "--y-column=z"))

    def test_straight_curves_in_wkb(self):
        ring = wkb(9, wkb(2, (0, 0), (1, 0)), wkb(2, (1, 0), (1, 1), (0, 0)))
        self.shapes("in.parquet", [wkb(12, wkb(10, ring)), wkb(11, ring)])
        self.assertEqual(self.convert("in.parquet", "out.parquet")["repairs"]["curves_made_plain"], 2)
        self.assertEqual(
            [text.replace(", ", ",") for text in self.columns("out.parquet")["geometry"]],
            ["MULTIPOLYGON (((0 0,1 0,1 1,0 0)))", "MULTILINESTRING ((0 0,1 0,1 1,0 0))"],
        )
