"""Separators, quotes, headers, encodings and compression, as people save them; and the CSV that we write."""

import gzip
import json

from csv_case import CsvCase
from harness import INSTRUMENTED

CLEAN = 'id,name,wkt\n1,Zoë,POINT (1 2)\n2,,"LINESTRING (0 0,1 1)"\n'
WANTED = {"geometry": ["POINT (1 2)", "LINESTRING (0 0,1 1)"], "id": ["1", "2"], "name": ["Zoë", None]}
HEADER, ROWS = CLEAN.split("\n", 1)


def separated(mark):
    return f"id{mark}name{mark}wkt\n1{mark}Zoë{mark}POINT (1 2)\n2{mark}{mark}LINESTRING (0 0,1 1)\n"


class Dialects(CsvCase):
    def test_each_way_of_saving_gives_the_same_table(self):
        for name, text in {
            "semicolons": separated(";"),
            "tabs": separated("\t"),
            "bars": separated("|"),
            "CRLF and a BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "CR alone": CLEAN.replace("\n", "\r"),
            "no last line break": CLEAN.rstrip(),
            "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
            "a separator ends each line": CLEAN.replace("\n", ",\n"),
            "a separator ends each row": HEADER + "\n" + ROWS.replace("\n", ",\n"),
            "blanks after separators": 'id, name, wkt\n1, Zoë, POINT (1 2)\n2, , "LINESTRING (0 0,1 1)"\n',
            "all quoted": '"id","name","wkt"\n"1","Zoë","POINT (1 2)"\n"2","","LINESTRING (0 0,1 1)"\n',
            "a title": "Survey of 2024\n\n" + CLEAN,
            "a title filled with separators": "Survey,,\n,,\n" + CLEAN,
            "a wide title": "By Ann, Bo, Cy, Di\n" + CLEAN,
            "comments": "# made today\n# from x, y\n" + CLEAN,
            "Excel's hint": "sep=;\n" + separated(";"),
            "gzip in two members": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
        }.items():
            with self.subTest(name):
                table = self.read(text)
                self.assertEqual((table.columns, table.types["id"]), (WANTED, "int64"))

    def test_zstd(self):
        self.shapemill("convert", self.place(CLEAN), "packed.csv.zst")
        packed = (self.dir / "packed.csv.zst").read_bytes()
        self.assertEqual((packed[:4], self.read(packed).columns), (b"\x28\xb5\x2f\xfd", WANTED))

    def test_a_title_is_reported_and_lines_keep_their_numbers(self):
        self.refused(
            'Survey\n\nid,note,wkt\n1,"a\nb",POINT (1 2)\n2,c,POINT (\n', "line 3; ", "Survey", "line 6: "
        )

    def test_no_header_loses_no_row(self):
        table = self.read(ROWS)
        self.assertEqual(
            (table.columns["field_1"], table.columns["geometry"]), (["1", "2"], WANTED["geometry"])
        )
        self.assertIn("no header", table.messages)

    def test_years_can_be_names(self):
        table = self.read("town,2019,2020\nUlm,1,2\n")
        self.assertEqual(table.columns["2020"], ["2"])
        self.assertIn("looks like a row", table.messages)
        self.assertNotIn("looks like a row", self.read("id,2020\n1,2\n").messages)

    def test_one_column_may_hold_commas(self):
        self.assertEqual(
            self.read("wkt\nLINESTRING (0 0,1 1)\n").columns, {"geometry": ["LINESTRING (0 0,1 1)"]}
        )

    def test_two_possible_separators(self):
        self.refused("a,b;c\n1,2;3\n", "--delimiter")
        self.assertEqual(self.read("a,b;c\n1,2;3\n", "--delimiter", ";").columns["c"], ["3"])
        self.refused(CLEAN, "one ASCII character", options=("--delimiter", "ab"), status=2)

    def test_quotes(self):
        table = self.read('a,b\n"x ""y"", z","1\r\n2"\n5" pipe,""\n" s ",\n')
        self.assertEqual(table.columns, {"a": ['x "y", z', '5" pipe', " s "], "b": ["1\r\n2", "", None]})
        self.assertEqual(self.read('a\tb\n"Big" Ben\t1\n').columns["a"], ['"Big" Ben'])

    def test_repeated_and_missing_names(self):
        table = self.read("a,A,,b\n1,2,3,4\n")
        self.assertEqual(
            (list(table.columns.values()), table.repairs), ([[n] for n in "1234"], {"columns_renamed": 2})
        )

    def test_rows_that_are_no_rows_are_counted(self):
        table = self.read("a,b,c\n1,2,3\n,,\n\ufeffa,b,c\n4,5\n")
        self.assertEqual(table.columns, {"a": ["1", "4"], "b": ["2", "5"], "c": ["3", None]})
        self.assertEqual(table.repairs, {"blank_rows": 1, "headers_repeated": 1, "short_rows": 1})

    def test_encodings_are_named_and_never_guessed(self):
        for encoding in ("cp1252", "utf-16le"):
            with self.subTest(encoding):
                self.refused(CLEAN.encode(encoding), "--encoding")
                if encoding == "utf-16le" or not INSTRUMENTED:
                    self.assertEqual(
                        self.read(CLEAN.encode(encoding), "--encoding", encoding).columns, WANTED
                    )

    def test_characters_that_straddle_reads(self):
        names = [f"{n}😀é" for n in range(9000)]
        text = "name\n" + "\n".join(names)
        self.assertEqual(self.read(text.encode("utf-16"), "--encoding", "UTF-16").columns["name"], names)
        self.refused(text.encode("utf-16")[:-1], "line 9001", "UTF-16", options=("--encoding", "UTF-16"))


class Faults(CsvCase):
    def test_each_bad_row_is_an_error_or_one_reject(self):
        for row, phrase in [
            (b"2,x,y,POINT (1 2)", "4 cells"),
            (b"2,x", "only 2"),
            (b'2,"x,', "not closed"),
            (b'2,"x"y,', "after its closing quote"),
            (b"2,\xe9,POINT (1 2)", "not UTF-8"),
            (b"2,x,POINT (1)", "WKT"),
        ]:
            with self.subTest(phrase):
                text = b"id,name,wkt\n1,a,POINT (1 2)\n" + row + b'\n3,"c",POINT (1 2)\n'
                self.refused(text, "in.csv: line 3: ", phrase)
                table = self.read(text, "--on-error", "skip", "--rejects", "bad.csv")
                self.assertEqual(table.columns["id"], ["1", "3"])
                self.assertRegex((self.dir / "bad.csv").read_text(), f"\n.*3,.*{phrase}.*\n$")

    def test_a_cut_input(self):
        self.refused("a,b,c\n1,2,3\n4,5", "line 3", "only 2")
        self.refused("", "empty")
        whole = gzip.compress(("n\n" + "".join(f"{n}\n" for n in range(5000))).encode())
        self.refused(whole[:3000], "line ", "truncated")
        report = self.convert("in.csv", "out.csv", "--on-error", "skip")
        kept = (self.dir / "out.csv").read_text().split()[1:]
        self.assertEqual((kept, report["rows_skipped"]), ([str(n) for n in range(report["rows_out"])], 1))
        self.assertGreater(len(kept), 1000)

    def test_a_gzip_trailer_is_checked_wherever_a_read_ends(self):
        overhead = len(gzip.compress(b"n\n", 0))
        for past in (0, 3, 8):  # The file is read 64 KiB at a time.
            cell = "x" * (65536 + past - overhead)
            whole = gzip.compress(f"n\n{cell}".encode(), 0)
            self.assertEqual((len(whole), self.read(whole).columns), (65536 + past, {"n": [cell]}))
            for at in (1000, len(whole) - 8, len(whole) - 1):  # The data, its CRC and its size.
                self.refused(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], "damaged", "checksum")

    def test_too_many_columns(self):
        self.refused(",".join(f"c{n}" for n in range(5000)), "5000 columns", "4096")


class Sizes(CsvCase):
    def test_quoted_line_breaks_across_pieces(self):
        notes = [f'{n}\n"{"x" * (n % 90)},\n' for n in range(14000)]
        text = "note,n\n" + "".join('"' + note.replace('"', '""') + '",1\n' for note in notes)
        self.assertEqual(self.read(text, "--memory", "8M").columns["note"], notes)

    def test_a_huge_line(self):
        points = 200_000 if INSTRUMENTED else 2_100_000  # 50 MB.
        line = "LINESTRING (" + "-122.419416 37.7749295, " * points + "0 0)"
        self.place(f'id,wkt\n1,POINT (1 2)\n2,"{line}"\n3,POINT (3 4)\n')
        self.assertEqual(self.convert("in.csv", "out.parquet")["rows_out"], 3)
        info = json.loads(self.shapemill("info", "out.parquet", "--json").stdout)
        self.assertEqual(info["extent"], [-122.419416, 0, 3, 37.7749295])
        run = self.shapemill("convert", "in.csv", "small.parquet", "--memory", "8M", expect=1)
        self.assertIn("would do", run.stderr)


class Writing(CsvCase):
    def written(self, text, *options, output="out.csv"):
        self.shapemill("convert", self.place(text), output, "--if-exists", "overwrite", *options)
        return (self.dir / output).read_bytes().decode()

    def test_csv_to_csv_copies_text(self):
        text = 'n,wkt,day,note\n007,point(1.50 2),1.2.2020,"a ""b"",\n\\"\n1e3,nonsense,,""\n'
        self.assertEqual(self.written(text), text)

    def test_null_stays_apart_from_text_that_looks_like_it(self):
        self.assertEqual(
            self.written('a,b,c,d\n,NULL,"NULL",""\n', "--null", "NULL"), 'a,b,c,d\nNULL,NULL,"NULL",""\n'
        )
        self.assertEqual(self.written("a\n\\.\n"), 'a\n"\\."\n')

    def test_tabs_follow_the_name(self):
        self.assertEqual(self.written('a,b\n"1,2","3\t4"\n', output="out.tsv"), 'a\tb\n1,2\t"3\t4"\n')

    def test_options_on_geometry_still_work(self):
        self.assertEqual(self.written(CLEAN, "--bbox", "1,2,3,4"), "geometry,id,name\nPOINT (1 2),1,Zoë\n")

    def test_choosing_columns_keeps_the_geometry(self):
        text = "id,wkt,note\n07,point(1 2),a\n"
        self.assertEqual(self.written(text, "--columns", "id,wkt"), "id,wkt\n07,point(1 2)\n")
        self.assertEqual(self.written(text, "--columns", "id"), "geometry,id\nPOINT (1 2),07\n")
        self.shapemill("verify", "out.csv", "--source", "in.csv", "--columns", "id")
        self.assertEqual(self.written("x,y,n\n1,2,3\n", "--columns", "n"), "n\n3\n")

    def test_a_separator_that_the_input_lacks_is_for_the_output(self):
        self.assertEqual(self.written('a,b\n"1,5",x;y\n', "--delimiter", ";"), 'a;b\n1,5;"x;y"\n')
        self.assertEqual(self.written("a,b;c\n1,5;x\n", "--delimiter", ";"), "a,b;c\n1,5;x\n")

    def test_a_row_of_nulls_survives(self):
        self.read('n,wkt\n1,POINT (1 2)\n"",\n')
        self.shapemill("convert", "out.parquet", "back.csv")
        self.assertEqual((self.dir / "back.csv").read_text(), 'geometry,n\nPOINT (1 2),1\n"",\n')
        self.shapemill("verify", "back.csv", "--source", "out.parquet")
