"""Lines of a CSV that are no rows, or that are not cut where they seem to be."""

import gzip

from csv_case import CsvCase

SCHOOLS = "id,name,lon,lat,pupils\n1,Ash,1.5,2.5,30\n2,Elm,1.5,2.5,40\n"


class Rows(CsvCase):
    def test_units_and_hashtags_are_left_out(self):
        for second in (
            "degrees_north,degrees_east,degree_C,",
            "#geo+lat,#geo+lon,#indicator,#name",
            "(°),(°),1,",
            "-,-,-,",
            "#geo+lat,#geo+lon,,\ndeg,deg,K,text",
        ):
            table = self.read(f"latitude,longitude,sst,name\n{second}\n41.5,-70.5,4.25,a\n41.6,-70.4,4.5,b\n")
            self.assertEqual((table.columns["sst"], table.types["sst"]), (["4.25", "4.5"], "double"))
            self.assertEqual(table.repairs, {"unit_rows": second.count("\n") + 1})
            self.assertIn(f"line 2 describes the columns, and is left out: {second[:8]}", table.messages)
        self.refused("lat,lon\ndeg,deg\n1,2\n3,x\n", "line 4")

    def test_a_first_row_that_only_resembles_units_stays(self):
        self.refused("latitude,longitude,sst\n4l.5,-70.5,4.25\n41.6,-70.4,4.5\n", "line 2")
        self.refused("name,lon,lat\nAsh,unknown,unknown\nElm,1,2\nOak,3,4\n", "line 2")
        self.assertEqual(self.read("sex,lon,lat\nm,NA,NA\nf,1,2\n").columns["sex"], ["m", "f"])
        self.assertEqual(self.read("tag\n#cats\n#dogs\n").columns["tag"], ["#cats", "#dogs"])

    def test_totals_are_left_out(self):
        for last in ("Total,,,,70\n", ",Total,,,70", ",,,,70\n\n,,,,\n", "2,,Total:,,70\n"):
            table = self.read(SCHOOLS + last)
            self.assertEqual((table.columns["pupils"], table.types["id"]), (["30", "40"], "int64"))
            self.assertEqual(table.repairs["total_rows"], 1)
            self.assertIn(last.split()[0], table.messages)
            self.shapemill("verify", "out.parquet", "--source", "in.csv")
        table = self.read("n;x;y;cost\na;1,5;2,5;1.000,10\nb;1,5;2,5;0,20\nSumme;;;1.000,30\n")
        self.assertEqual(table.columns["cost"], ["1000.1", "0.2"])

    def test_totals_far_past_the_sample(self):
        rows = "name,lon,lat,pupils\n" + "Ash,1.5,2.5,3\n" * 50000
        self.assertEqual(
            self.read(gzip.compress(f"{rows}All,,,150000\n".encode())).repairs, {"total_rows": 1}
        )
        self.assertEqual(self.read(rows + "Oak,,,3\n").columns["name"][-1], "Oak")

    def test_a_last_row_that_is_no_total_stays(self):
        for last in (",Oak,,,55", ",Oak,1.5,2.5,70", "3,Oak,,,", "9,Oak,,,70"):
            self.assertEqual(self.read(SCHOOLS + last + "\n").columns["name"], ["Ash", "Elm", "Oak"])
        for rows in ("1,2,0\n1,2,0\n,,0\n", "1,2,7\n1,2,\n,,7\n"):
            self.assertEqual(len(self.read("x,y,n\n" + rows).columns["n"]), 3)

    def test_stray_quotes_between_commas(self):
        table = self.read('name,lon,lat\n"Old Mill,1,2\nBridge,3,4\nPipe 12",5,6\n"Big" Oak,7,8\n"Weir,9,1\n')
        self.assertEqual(table.columns["name"], ['"Old Mill', "Bridge", 'Pipe 12"', '"Big" Oak', '"Weir'])
        self.assertEqual(table.repairs, {"stray_quotes": 3})

    def test_a_quoted_cell_whose_lines_have_no_geometry_stays_whole(self):
        note = "Ash, Elm, Oak\nYew, Fir, Box\nBay"
        self.assertEqual(self.read(f'name,lon,lat\n"{note}",1,2\nWeir,7,8\n').columns["name"], [note, "Weir"])

    def test_mixed_line_endings(self):
        for ends in ("\r \r \r\n", "\r\n \r \r\n", "\r \n \n", "\r \r\n \r", "\r \r \n"):
            lines = zip(["x,y,n", "1,2,a", "3,4,b"], ends.split(" "))
            self.assertEqual(self.read("".join(map("".join, lines))).columns["n"], ["a", "b"], repr(ends))
        self.refused('x,y,n\r1,2,"a\r\nb"\r\n3,4,c\r5,z,d\r', "line 5")

    def test_latitude_and_longitude_in_one_cell(self):
        table = self.read('n,at\n1,"(37.8, -122.4)"\n2,"0.5,3"\n3,\n', "--geometry-column=at")
        self.assertEqual(table.columns["geometry"], ["POINT (-122.4 37.8)", "POINT (3 0.5)", None])
        self.refused('n,at\n1,"(-122.4, 37.8)"\n', "latitude", options=("--geometry-column=at",))


class Decimals(CsvCase):
    def test_a_mark_that_the_file_does_not_use_starts_no_fraction(self):
        table = self.read('cases,rate,lon,lat\n"2.155","19,47","9,1","48,7"\n"731","3,5","13,4","52,5"\n')
        self.assertEqual(
            (table.columns["cases"], table.columns["rate"]), (["2.155", "731"], ["19.47", "3.5"])
        )
        wards = 'wards,lon,lat\n"1,2",1.5,2.5\n"3,10",1.5,2.5\n4,1.5,2.5\n'
        self.assertEqual(self.read(wards).columns["wards"], ["1,2", "3,10", "4"])
        self.assertEqual(self.read(wards, "--column-type=wards=double").columns["wards"], ["1.2", "3.1", "4"])
        late = "wards,lon,lat\n" + "4,1.5,2.5\n" * 60000 + '"3,10",1.5,2.5\n'
        self.assertEqual(self.read(late).columns["wards"][-1], "3,10")

    def test_digits_that_a_double_would_lose_are_kept(self):
        for number in ("12345678901234567.89", "0.12345678901234567", "1e-400", "3.14159265358979323846"):
            self.assertEqual(self.read(f"a,b\n0.25,x\n{number},y\n").columns["a"], ["0.25", number])
        doubles = [f"{0.1:.17g}", f"{0.1 + 0.2:.17g}", f"{1234.56789:.30f}", "0.1" + "0" * 30, repr(2.0**-44)]
        self.assertEqual(self.read("a,b\n" + "".join(f"{cell},x\n" for cell in doubles)).types["a"], "double")
