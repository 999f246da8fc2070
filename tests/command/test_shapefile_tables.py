"""What the cells of a .dbf become."""

import random
import struct

from shapefile_case import ShapefileCase
from shapefiles import Field, ids, points, table
from table_case import TableCase


def column(field, values, **options):
    return points(len(values)) | table([field], [[value] for value in values], **options)


class ValueTest(ShapefileCase):
    def check(self, field, cells, kind, expected, *options):
        # Repeated, so that each cell meets both the vector kernels and the portable ones.
        result = self.read(column(field, cells * 40), *options)
        self.assertEqual(result.types[field.name], kind)
        got = result.columns[field.name]
        if kind == "double":
            got = [value and repr(float(value)) for value in got]
        self.assertEqual(got, expected * 40)
        return result

    def test_text_loses_only_trailing_blanks_and_what_follows_a_nul(self):
        cells = ["  ash ", "a  b", None, b"elm\0zq", b"oak \0\0", b"\0" * 6, "filled"]
        self.check(Field("A", "C", 6), cells, "text", ["  ash", "a  b", "", "elm", "oak", "", "filled"])

    def test_integers(self):
        cells = ["0", "-12", "+7", "5    ", b"6\0zz", "*****", None, "3.00", "1e3", "00042", "."]
        expected = ["0", "-12", "7", "5", "6", "", "", "3", "1000", "42", ""]
        self.check(Field("A", "N", 5), cells, "int32", expected)

    def test_64_bit_integers_stay_exact(self):
        cells = [str(n) for n in (2**31, 2**53 + 1, -(2**63), 2**63 - 1)]
        self.check(Field("A", "N", 20), cells, "int64", cells)

    def test_doubles(self):
        cells = ["12,750", "-0.000", "1.5e-3", "1.0E+020", ".5", "nan", "-1.#INF0", "**", None]
        expected = ["12.75", "-0.0", "0.0015", "1e+20", "0.5", "nan", "-inf", "", ""]
        result = self.check(Field("A", "F", 9, 3), cells, "double", expected)
        self.assertEqual(result.repairs, {"decimal_commas": 40})

    def test_long_doubles_are_correctly_rounded(self):
        rng = random.Random(1)
        cells = [f"{rng.randrange(10 ** rng.randrange(9))}.{rng.randrange(10**15):015}" for _ in range(5000)]
        got = self.read(column(Field("A", "N", 24, 15), cells)).columns["A"]
        self.assertEqual(list(map(float, got)), list(map(float, cells)))

    def test_dates(self):
        cells = ["20240229", "00010101", "99991231", "00000000", "0", None, "2020 1 5", "********"]
        expected = ["2024-02-29", "0001-01-01", "9999-12-31", "", "", "", "2020-01-05", ""]
        self.check(Field("A", "D", 8), cells, "date", expected)
        cells = ["2024-02-29", "12/25/1999", "25.12.1999", "  /  /"]
        self.check(Field("A", "D", 10), cells, "date", ["2024-02-29", "1999-12-25", "1999-12-25", ""])

    def test_logicals(self):
        self.check(
            Field("A", "L", 1), list("TtYy1FfNn0? \0"), "boolean", ["true"] * 5 + ["false"] * 5 + [""] * 3
        )

    def test_a_value_that_does_not_fit_widens_the_column(self):
        self.check(Field("A", "N", 5), ["1", "1.5"], "double", ["1.0", "1.5"])
        self.check(Field("A", "N", 5), ["1", "5e9"], "int64", ["1", "5000000000"])
        self.check(Field("A", "N", 20), ["1", str(2**64 + 1)], "text", ["1", str(2**64 + 1)])
        self.check(Field("A", "N", 20), [str(2**53 + 1), "0.5"], "text", [str(2**53 + 1), "0.5"])

    def test_a_meaningless_value_makes_the_column_text(self):
        self.check(Field("A", "N", 5), ["7", "12x", "***"], "text", ["7", "12x", ""])
        self.check(Field("A", "N", 5), ["1,234"], "text", ["1,234"])
        self.check(Field("A", "N", 8, 2), ["1.50", "1 2.00", "--1.00"], "text", ["1.5", "1 2.00", "--1.00"])
        self.check(
            Field("A", "D", 8), ["20231301", "20230228", "00000000"], "text", ["20231301", "2023-02-28", ""]
        )
        self.check(Field("A", "D", 8), ["  230101"], "text", ["230101"])
        self.check(Field("A", "L", 1), ["T", "x", "?"], "text", ["true", "x", ""])

    def test_the_last_of_many_rows_widens(self):
        result = self.read(column(Field("A", "N", 6), [*range(20000), "2.5"]))
        self.assertEqual(list(map(float, result.columns["A"])), [*range(20000), 2.5])
        self.assertEqual(result.repairs, {"columns_widened": 1})

    def test_column_type(self):
        self.check(Field("A", "C", 5), [" 12", None], "int64", ["12", ""], "--column-type", "A=int64")
        self.check(Field("A", "N", 5), ["007"], "text", ["007"], "--column-type", "A=text")
        self.check(Field("A", "N", 8), ["20240229"], "date", ["2024-02-29"], "--column-type", "A=date")
        files = column(Field("A", "N", 5), ["1", "1.5"])
        self.refused(files, "record 2", "1.5", options=("--column-type", "A=int32"))


class LayoutTest(ShapefileCase):
    def test_deleted_rows_go_with_their_shapes_and_their_junk(self):
        fields = [Field("A", "N", 3), Field("B", "C", 3)]
        result = self.read(points(3) | table(fields, [["x", b"\xff"], [2, "b"], [3, "c"]], deleted=[0, 2]))
        self.assertEqual((result.columns, result.shapes), ({"A": ["2"], "B": ["b"]}, ["POINT(2 20)"]))
        self.assertEqual((result.types["A"], result.report["rows_deleted"]), ("int32", 2))

    def test_repeated_and_clashing_names(self):
        fields = [Field(name, "N", 2) for name in ("A", "A", "a", "geometry", "")]
        result = self.read(points(1) | table(fields, [[1, 2, 3, 4, "x"]]))
        self.assertEqual(list(result.columns.values()), [["1"], ["2"], ["3"], ["4"], ["x"]])

    def test_no_fields(self):
        for rows in ([[], []], []):
            result = self.read(points(2) | table([], rows))
            self.assertEqual((result.columns, len(result.shapes)), ({}, 2))

    def test_header_without_terminator_and_rows_with_slack(self):
        dbf = ids(1)["dbf"]
        dbf = dbf[:4] + struct.pack("<IHH", 2, 64, 12) + dbf[12:64] + b"         1..         2.."
        self.assertEqual(self.read(points(2) | {"dbf": dbf}).columns, {"ID": ["1", "2"]})

    def test_text_wider_than_255(self):
        result = self.read(points(1) | table([Field("A", "C", 700), Field("B", "N", 1)], [["x" * 699, 4]]))
        self.assertEqual(result.columns, {"A": ["x" * 699], "B": ["4"]})

    def test_fields_wider_than_the_row(self):
        dbf = ids(2)["dbf"]
        self.refused(points(2) | {"dbf": dbf[:10] + b"\5\0" + dbf[12:]}, "set.dbf", "10 bytes")

    def test_dbase_7_is_refused_by_name(self):
        dbf = struct.pack("<B3xIHH20x32s4x32scB14x", 4, 0, 117, 5, b"DBWINUS0", b"A", b"C", 4) + b"\r"
        self.refused({"dbf": dbf}, "dBase 7")

    def test_foxpro_types_and_null_flags(self):
        fields = [
            Field("I", "I", 4, flags=2),
            Field("B", "B", 8),
            Field("Y", "Y", 8, 4),
            Field("T", "T", 8),
            Field("V", "V", 4, flags=2),
            Field("_NullFlags", "0", 1, flags=5),
        ]
        pack = struct.pack
        rows = [
            [
                pack("<i", -7),
                pack("<d", 2.5),
                pack("<q", -123456),
                pack("<2I", 2440589, 1500),
                b"ab \2",
                b"\2",
            ],
            [pack("<i", 9), pack("<d", 0.1), pack("<q", 10000), bytes(8), b"full", b"\1"],
            [pack("<i", 32), pack("<d", 1.5), pack("<q", 1), b" " * 8, b"junk", b"\4"],
        ]
        expected = {
            "I": ["-7", "", "32"],
            "B": ["2.5", "0.1", "1.5"],
            "Y": ["-12.3456", "1.0000", "0.0001"],
            "T": ["1970-01-02T00:00:01.500", "", ""],
            "V": ["ab", "full", ""],
        }
        files = points(3) | table(fields, rows, version=0x32)
        self.assertEqual(self.read(files).columns, expected)
        expected["Y"][1] = "1"
        self.assertEqual(self.read(files, "--column-type", "I=text,Y=text,T=text").columns, expected)

    def test_memo_files(self):
        note = "Grüße\r\n" * 100 + "!"
        raw = note.encode("cp1252")
        dbase_4 = (
            (bytes(20) + b"\x40\0").ljust(128, b"\0") + b"\xff\xff\x08\0" + struct.pack("<I", len(raw) + 8)
        )
        foxpro = struct.pack(">IHH504x2I", 0, 0, 64, 1, len(raw))
        for version, width, cell, memo in [
            (0x83, 10, "1", {"dbt": bytes(512) + raw + b"\x1a\x1ajunk"}),
            (0x8B, 10, "0000000002", {"DBT": dbase_4 + raw + b"junk"}),
            (0x30, 4, struct.pack("<I", 8), {"fpt": foxpro + raw + b"junk"}),
        ]:
            files = column(Field("NOTE", "M", width), [cell, None], version=version, ldid=3)
            self.assertEqual(self.read(files | memo).columns, {"NOTE": [note, ""]})
        self.refused(files, "record 1", "NOTE", "missing", "--exclude")
        self.refused(files | {"fpt": foxpro + raw[:9]}, "truncated")
        self.assertEqual(self.read(column(Field("NOTE", "M", 10), [None])).columns, {"NOTE": [""]})


class EncodingTest(ShapefileCase):
    def test_declarations_in_order_of_precedence(self):
        files = column(Field("ИМЯ", "C", 9), ["Київ", "plain", None] * 30, encoding="cp1251", ldid=0xC9)
        expected = {"ИМЯ": ["Київ", "plain", ""] * 30}
        wrong_driver = {"dbf": files["dbf"][:29] + b"\x03" + files["dbf"][30:]}
        self.assertEqual(self.read(files).columns, expected)
        self.assertEqual(self.read(files | {"cpg": b"OEM"}).columns, expected)
        self.assertEqual(self.read(files | wrong_driver | {"CPG": b"ANSI 1251\r\n"}).columns, expected)
        self.assertEqual(self.read(files | wrong_driver | {"cpg": b"LDID/201\n"}).columns, expected)
        self.assertEqual(self.read(files | {"cpg": b"UTF-8"}, "--encoding", "windows-1251").columns, expected)

    def test_language_drivers(self):
        for ldid, encoding, text in [
            (0x57, "cp1252", "€5 café"),
            (0x65, "cp866", "Орёл"),
            (0x13, "cp932", "能表ｿｳ"),
            (0x4D, "gbk", "北京"),
            (0x7D, "cp1255", "חיפה"),
        ]:
            files = column(Field("A", "C", 9), [text], encoding=encoding, ldid=ldid)
            self.assertEqual(self.read(files).columns["A"], [text])

    def test_a_cut_character_is_dropped_and_counted(self):
        cells = ["Bogotá".encode()[:6], "東京 ".encode()[:5], "abcd é".encode()[:6], "é"] * 20
        result = self.read(column(Field("A", "C", 6), cells) | {"cpg": b"UTF-8"})
        self.assertEqual(result.columns["A"], ["Bogot", "東", "abcd", "é"] * 20)
        self.assertEqual(result.repairs, {"characters_cut": 60})
        result = self.read(column(Field("A", "C", 3), ["東京".encode("cp932")[:3]], ldid=0x13))
        self.assertEqual((result.columns["A"], result.repairs), (["東"], {"characters_cut": 1}))

    def test_a_cut_field_name(self):
        self.assertEqual(list(self.read(column(Field("東京都庁", "N", 1), [1])).columns), ["東京都"])

    def test_halves_of_a_character_in_neighbouring_rows_are_not_text(self):
        cells = ["ok"] * 50 + [b"a\xc3", b"\xa9b"] + ["ok"] * 50
        self.refused(column(Field("A", "C", 2), cells) | {"cpg": b"UTF-8"}, "record 52")

    def test_undeclared_text_must_be_utf8(self):
        self.assertEqual(self.read(column(Field("A", "C", 9), ["Łódź"])).columns["A"], ["Łódź"])
        files = column(Field("TOWN", "C", 4), ["ok", "café"], encoding="latin-1")
        for options in ((), ("--on-error", "skip")):
            self.refused(files, "set.dbf", "record 2", "TOWN", "caf\\xE9", "--encoding", options=options)
        self.assertEqual(self.read(files, "--encoding", "latin1").columns["TOWN"], ["ok", "café"])
        self.refused(column(Field("année", "N", 1), [1], encoding="latin-1"), "name", "--encoding")

    def test_wrongly_declared_text(self):
        files = column(Field("A", "C", 9), ["café"], encoding="latin-1") | {"cpg": b"UTF-8"}
        self.refused(files, "record 1", ".cpg", "--encoding")
        files = column(Field("A", "C", 9), ["café"], ldid=0x57)
        self.refused(files, "--encoding UTF-8", "--encoding CP1252")
        self.assertEqual(self.read(files, "--encoding", "UTF-8").columns["A"], ["café"])
        self.assertEqual(self.read(files, "--encoding", "CP1252").columns["A"], ["cafÃ©"])

    def test_utf8_under_another_declaration_in_a_name_or_a_cut_value(self):
        for files in [
            column(Field("année", "N", 1), [1], ldid=0x57),
            column(Field("A", "C", 5), ["éa", b"abcd\xc3", b"\xc3\xa9\xc3\xa9\xc3"], ldid=0x57),
        ]:
            self.refused(files, "--encoding UTF-8", "--encoding CP1252")
        files = column(Field("A", "C", 4), ["café"], encoding="latin-1", ldid=0x57)
        self.assertEqual(self.read(files).columns["A"], ["café"])

    def test_an_unknown_encoding_matters_only_beyond_ascii(self):
        self.assertEqual(self.read(column(Field("A", "C", 2), ["a"]) | {"cpg": b"9999"}).columns["A"], ["a"])
        self.refused(column(Field("A", "C", 2), ["é"]) | {"cpg": b"9999"}, "CP9999", "--encoding")
        self.refused(points(1) | ids(1), "KLINGON", options=("--encoding", "klingon"), status=2)


class Padding(TableCase):
    def test_numbers_after_nuls(self):
        self.one_row("a.shp", n=4217, r=1.5)
        table = (self.dir / "a.dbf").read_bytes()
        self.save("a.dbf", table.replace(b"     4217  ", b"\0\0\0\0\x004217\0\0"))
        self.assertEqual(self.attributes("a.shp"), {"n": ["4217"], "r": ["1.5"]})
