"""The types that CSV columns get, and the geometry in them."""

import json
import random
import struct

from csv_case import CsvCase

FILLER = 600_000  # Bytes: more than the sample from which types are guessed.


def columns_of(cases, mark=","):
    """A table with one column for each list of cells."""
    rows = zip(*([f"c{n}", *cells] for n, cells in enumerate(cases)), strict=True)
    return "".join(mark.join(f'"{c}"' if mark in c else c for c in row) + "\n" for row in rows)


def geometries(*texts):
    return "id,wkt\n" + "".join(f'1,"{text}"\n' for text in texts)


class Types(CsvCase):
    def check(self, cases, mark=",", *options):
        table = self.read(columns_of([cells for cells, *_ in cases], mark), *options)
        for n, (cells, kind, *values) in enumerate(cases):
            with self.subTest(cells):
                self.assertEqual((table.types[f"c{n}"], table.columns[f"c{n}"]), (kind, values or cells))
        return table

    def test_what_has_one_meaning_is_typed(self):
        self.check(
            [
                (["9223372036854775807", "-9223372036854775808"], "int64"),
                ([" 1 ", ""], "int64", "1", None),
                (["1", "2.50"], "double", "1", "2.5"),
                (["1E-7", "-0"], "double", "1e-7", "-0"),
                (["NaN", "-inf"], "double", "NaN", "-Infinity"),
                (["\u22121.5", ".5"], "double", "-1.5", "0.5"),
                (["1,234.5", "7"], "double", "1234.5", "7"),
                (["8,336,817", "7"], "int64", "8336817", "7"),
                (["TRUE", "false"], "boolean", "true", "false"),
                (["2024-02-29", "2024/3/1"], "date", "2024-02-29", "2024-03-01"),
                (["01.02.2024", "1.2.2024"], "date", "2024-02-01", "2024-02-01"),
                (["01/02/2024", "25/12/2024"], "date", "2024-02-01", "2024-12-25"),
                (["01/02/2024", "12/25/2024"], "date", "2024-01-02", "2024-12-25"),
                (["5-Mar-2001", "March 6, 2001"], "date", "2001-03-05", "2001-03-06"),
            ]
        )

    def test_what_a_type_would_change_stays_text(self):
        kept = [
            ["007", "12"],
            ["+4930123", "1"],
            ["9223372036854775808", "1"],
            ["9007199254740993", "0.5"],
            ["1e999", "1"],
            ["2023-02-29", "2023-01-01"],
            ["2024-01-01T10:00:00", "2024-01-01"],
            ["1/2/24", "25/2/24"],
            ["192.168.100.200", "110.100.100.100"],
            ["555 123 456", "555 000 111"],
            ["Nan", "1"],
            ["yes", "no"],
            ["true", "1"],
        ]
        self.check([(cells, "text") for cells in kept])

    def test_decimal_commas(self):
        cases = [
            (["1,5", "-0,25"], "double", "1.5", "-0.25"),
            (["1.234,5", "1 000,25"], "double", "1234.5", "1000.25"),
            (["1,234", "2"], "double", "1.234", "2"),
            (["8\xa0336\xa0817", "2"], "int64", "8336817", "2"),
            (["1.234", "2"], "text"),
        ]
        table = self.check(cases, ";")
        self.assertEqual(table.repairs, {"decimal_commas": 5})
        self.assertIn('"c4" stays text, because "1.234"', table.messages)

    def test_doubt_is_named_and_can_be_settled(self):
        cases = [(["1,234", "5", "6"], "text"), (["01/02/2024"] * 3, "text"), (["1", "n/a", "3"], "text")]
        messages = self.check(cases, ";").messages
        for phrase in ('"1,234" can be', '"01/02/2024" can have', '"n/a" is unlike'):
            self.assertIn(phrase, messages)
        for kind, value in (("fraction", "1.234"), ("int64", "1234")):
            self.check(
                [(["1,234"], kind.replace("fraction", "double"), value), (["n/a"], "text", None)],
                ";",
                "--column-type",
                f"c0={kind}",
                "--null",
                "n/a",
            )

    def test_given_types(self):
        cases = [
            (["007", "3.0"], "int32", "7", "3"),
            (["Y", "0"], "boolean", "true", "false"),
            (["1.50", "2"], "text"),
        ]
        self.check(cases, ",", "--column-type", "c0=int32,c1=boolean,c2=text")
        self.refused("a\n1\n2.5\n", "line 3", '"2.5"', options=("--column-type", "a=int64"))

    def test_the_last_row_widens_a_file_and_stops_a_pipe(self):
        rows = FILLER // 200
        text = "a,b,c,pad\n" + f"1,2,,{'x' * 200}\n" * rows + "0.5,02,2020-01-01,x\n"
        table = self.read(text)
        self.assertEqual([table.types[name] for name in "abc"], ["double", "text", "date"])
        self.assertEqual(
            [table.columns[name][-2:] for name in "abc"], [["1", "0.5"], ["2", "02"], [None, "2020-01-01"]]
        )
        self.assertIn('"b" starts as int64', table.messages)
        run = self.shapemill("convert", "-", "piped.parquet", "--from", "csv", input=text, expect=1)
        self.assertIn(f"line {rows + 2}: ", run.stderr)
        self.assertIn("--column-type a=double", run.stderr)

    def test_the_map_gets_cells_as_they_are_even_from_a_pipe(self):
        text = "a,b,pad\n" + f"1,1.50,{'x' * 200}\n" * (FILLER // 200) + "2,high,\n"
        job = ["-", "-", "--from", "csv", "--to", "parquet", "--columns", "a", "--rest-as-map", "rest"]
        (self.dir / "map.parquet").write_bytes(self.shapemill("convert", *job, input=text).stdout)
        rows = self.shapemill("convert", "map.parquet", "-", "--to", "csv").stdout.decode().splitlines()
        self.assertIn('""b"":""1.50""', rows[1])
        self.assertEqual(rows[-1], '2,"{""b"":""high""}"')

    def test_row_ids_count_rows_and_not_lines(self):
        table = self.read('a,b\n"x\ny",1\n\nz,2\n', "--row-id", "n", "--columns", "b")
        self.assertEqual(table.columns, {"b": ["1", "2"], "n": ["0", "1"]})


class Geometry(CsvCase):
    def crs(self):
        return self.shapemill("info", "out.parquet").stdout.decode()

    def test_wkt_reads_back_as_it_was(self):
        texts = [
            "POINT (1 2)",
            "POINT EMPTY",
            "LINESTRING Z (0 0 1,1 1 2)",
            "POLYGON M ((0 0 1,4 0 2,4 4 NaN,0 0 1),(1 1 0,2 1 0,2 2 0,1 1 0))",
            "MULTIPOINT ZM ((1 2 3 4),EMPTY)",
            "MULTILINESTRING (EMPTY,(0 0,1 1))",
            "MULTIPOLYGON (((0 0,1 0,1 1,0 0)),EMPTY)",
            "MULTIPOLYGON Z EMPTY",
            "GEOMETRYCOLLECTION Z (POINT Z (1 2 3),GEOMETRYCOLLECTION Z EMPTY)",
        ]
        self.assertEqual(self.read(geometries(*texts)).columns["geometry"], texts)

    def test_other_spellings(self):
        little, big = (
            struct.pack("<BI2d", 1, 1, 1, 2).hex(),
            struct.pack(">BI3d", 0, 0x80000001, 1, 2, 3).hex(),
        )
        spellings = {
            " point( +1.0  2e0 ) ": "POINT (1 2)",
            "Point(1 2 3)": "POINT Z (1 2 3)",
            "POINT(1 2 3 4)": "POINT ZM (1 2 3 4)",
            "POINTM(1 2 3)": "POINT M (1 2 3)",
            "MULTIPOINT(1 2,\n3 4)": "MULTIPOINT ((1 2),(3 4))",
            "MULTIPOINT(EMPTY,(1 2 3))": "MULTIPOINT Z (EMPTY,(1 2 3))",
            "GEOMETRYCOLLECTION(POINT Z(1 2 3))": "GEOMETRYCOLLECTION Z (POINT Z (1 2 3))",
            little.upper(): "POINT (1 2)",
            "\\x" + big: "POINT Z (1 2 3)",
            "": None,
        }
        self.assertEqual(self.read(geometries(*spellings)).columns["geometry"], list(spellings.values()))

    def test_coordinates_are_correctly_rounded(self):
        dice = random.Random(7)
        pairs = [
            (f"{dice.uniform(-180, 180):.{dice.randrange(25)}f}", f"{dice.random():.20e}") for _ in range(500)
        ]
        got = self.read(geometries(*(f"POINT ({x} {y})" for x, y in pairs))).columns["geometry"]
        self.assertEqual(
            [[float(n) for n in each[7:-1].split()] for each in got], [[float(x), float(y)] for x, y in pairs]
        )

    def test_degenerate_parts_are_repaired_and_counted(self):
        table = self.read(
            geometries(
                "POLYGON((0 0,1 0,1 1),(5 5,6 6))",
                "MULTILINESTRING((1 1))",
                "POLYGON((0 0),(0 0,1 0,1 1,0 0))",
            )
        )
        self.assertEqual(table.columns["geometry"], ["POLYGON ((0 0,1 0,1 1,0 0))", None, None])
        self.assertEqual(
            table.repairs, {"rings_closed": 1, "rings_dropped": 3, "lines_dropped": 1, "geometries_nulled": 2}
        )

    def test_bad_geometry_is_named(self):
        for text, phrase in {
            "POINT (1 2": "ends where it needs a closing bracket",
            "POINT (1.2.3)": 'at ".3)"',
            "POINT (1 2) x": "to end",
            "POINT (1 2 3 4 5)": "closing bracket",
            "LINESTRING (0 0,1 1 1)": "mixes dimensions",
            "POINT Z (1 2)": "mixes dimensions",
            "GEOMETRYCOLLECTION (CIRCULARSTRING (0 0,1 1))": "odd number of vertices",
            "GEOMETRYCOLLECTION (" * 40: "more than 32 deep",
            "?": "see --null",
            "0101000000ZZ": "hex digits",
            "0101000000000000000000F03F": "cut short",
        }.items():
            with self.subTest(text):
                self.refused(geometries("POINT (0 0)", text), "line 3: ", phrase)

    def test_the_crs_is_given_declared_or_unknown(self):
        self.assertIn("CRS is unknown", self.read(geometries("POINT (1 2)")).messages)
        self.assertIsNone(json.loads(self.shapemill("info", "out.parquet", "--json").stdout)["crs"])
        extended = struct.pack("<BII2d", 1, 0x20000001, 3857, 1, 2).hex()
        for text in ("SRID=3857;POINT (1 2)", extended):
            self.assertEqual(self.read(geometries(text)).columns["geometry"], ["POINT (1 2)"])
            self.assertIn("EPSG:3857", self.crs())
        self.refused(geometries(extended, "SRID=4326;POINT (1 2)"), "line 3", "SRID is 4326")
        self.assertIn("--to-crs", self.read(geometries(extended), "--crs", "EPSG:25832").messages)
        self.assertIn("EPSG:25832", self.crs())

    def test_points_from_two_columns(self):
        table = self.read("Lat;LON\n47,5;8,25\n1;\n")
        self.assertEqual(
            table.columns,
            {"geometry": ["POINT (8.25 47.5)", None], "Lat": ["47.5", "1"], "LON": ["8.25", None]},
        )
        self.assertEqual(
            self.read("e,n\n+01,2\n", "--x-column", "e", "--y-column", "n").columns["geometry"],
            ["POINT (1 2)"],
        )
        self.refused("x,y\n1,2\n3,4\n?,5\n", "line 4", "--null")
        self.refused("x,y\n1,2\n", "--y-column", options=("--x-column", "x"), status=2)

    def test_which_column(self):
        self.assertEqual(
            self.read("centre,geom\nPOINT (1 1),POINT (2 2)\n").columns["geometry"], ["POINT (2 2)"]
        )
        self.assertEqual(self.read("x,y,outline\n1,1,POINT (2 2)\n").columns["geometry"], ["POINT (2 2)"])
        self.refused("x,y,lon,lat\n1,2,3,4\n", "--x-column")
        rivals = "a,b\nPOINT (1 1),POINT (2 2)\n"
        self.refused(rivals, '"a" or in "b"', "--geometry-column")
        self.assertEqual(
            self.read(rivals, "--geometry-column", "B").columns,
            {"geometry": ["POINT (2 2)"], "a": ["POINT (1 1)"]},
        )

    def test_a_plain_table(self):
        table = self.read("geometry,x\nround,1\n")
        self.assertEqual(table.columns, {"geometry": ["round"], "x": ["1"]})
        self.assertIn("plain table", table.messages)
        self.refused("a,b\n1,2\n", "--geometry-column", options=("--crs", "EPSG:4326"))
