"""CSV as spreadsheets and databases export it: sidecars, marks, codes and stray quotes."""

import gzip

import shapefiles
from csv_case import CsvCase


class Exports(CsvCase):
    def test_codes_stay_text(self):
        table = self.read('a,b,c,d,e\n"3.10",12E3,2.50,1e+05,"1,5"\n"3.1",4512,1,7,"2,5"\n')
        self.assertEqual(table.types, {"a": "text", "b": "text", "c": "double", "d": "double", "e": "text"})
        self.assertEqual(self.read('a,b\n"3.10",x\n').types["a"], "double")
        self.assertEqual(self.read("a,b\n" + "4512,1234\n" * 60000 + "12E3,1\n").columns["a"][-1], "12E3")

    def test_sidecars(self):
        (self.dir / "IN.CSVT").write_text(
            '"CoordX",CoordY,String(5),"Real(10,2)",Integer(Boolean),DateTime,Time\n'
        )
        (self.dir / "in.PRJ").write_bytes(shapefiles.WGS84)
        table = self.read("e,n,zip,depth,ok,seen,at\n1,2,10115,4,1,2024/05/01 12:30:00+02,10:30:00\n")
        self.assertEqual(
            [values[0] for values in table.columns.values()],
            ["POINT (1 2)", "1", "2", "10115", "4", "true", "2024-05-01T10:30:00Z", "10:30:00"],
        )
        self.assertEqual((table.types["zip"], table.types["depth"]), ("text", "double"))
        (warning,) = (line for line in table.messages.splitlines() if "warning" in line)
        self.assertIn("Spark", warning)  # It cannot read the time of day.
        self.assertIn("4326", self.shapemill("info", "out.parquet").stdout.decode())
        self.assertIn("7 types for 2 columns", self.read("x,y\n1,2\n").messages)

    def test_no_header(self):
        table = self.read("Elm,10,20\nOak,30,40\n", "--no-header", "--x-column=field_2", "--y-column=field_3")
        self.assertEqual(table.columns["geometry"], ["POINT (10 20)", "POINT (30 40)"])
        self.shapemill("verify", "out.parquet", "--source", "in.csv")

    def test_a_lone_quote(self):
        text = 'name|x|y\n"Old Mill|1|2\nBridge|3|4\nPipe 12"|5|6\n"Weir|7|8\n'
        table = self.read(text.replace("|", "\t"))
        self.assertEqual(table.columns["name"], ['"Old Mill', "Bridge", 'Pipe 12"', '"Weir'])
        self.assertEqual(table.repairs, {"stray_quotes": 1})
        self.assertIn(
            "line 2 makes one row of 3 lines",
            self.read(text.replace('"W', "W").replace("x|y", "a|b")).messages,
        )
        self.assertEqual(self.read('a\tb\n"one\ntwo"\t1\n').columns["a"], ["one\ntwo"])
        self.refused('a\tb\n1\t"cut sh', "line 2", "cut short")

    def test_a_byte_order_mark_declares_the_encoding(self):
        text = "\ufeffOrt\tn\r\n" + "K\xf6ln\U0001f600\t7\r\n" * 9000
        for encoding in ("utf-16le", "utf-16be", "utf-32le", "utf-8"):
            with self.subTest(encoding):
                table = self.read(gzip.compress(text.encode(encoding)), "--default-encoding=latin1")
                self.assertEqual(table.columns["Ort"], ["K\xf6ln\U0001f600"] * 9000)

    def test_a_final_control_z(self):
        for rows in (1, 90000):
            for end in ("\r\n\x1a", "\x1a", "\r\n\x1a\r\n"):
                self.assertEqual(self.read("a,b" + "\r\n10,20" * rows + end).columns["b"], ["20"] * rows)

    def test_a_quoted_name_keeps_its_blanks(self):
        self.assertEqual(list(self.read('" a ", b \n1,2\n').columns), [" a ", "b"])
