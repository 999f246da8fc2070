"""Text that holds dates and numbers, in any format: --column-type, --null, --where and widening."""

import json

import shapefiles
from table_case import TableCase


class TextCase(TableCase):
    def cells(self, name, *cells):
        """A file whose text column `v` has these cells."""
        if name.endswith(".csv"):
            return self.save(name, "v,wkt\n" + "".join(f'"{cell}",POINT (1 2)\n' for cell in cells))
        if name.endswith(".shp"):
            return self.dbf(name, ("C", 40, 0), *cells)
        point = {"type": "Point", "coordinates": [1, 2]}
        lines = (json.dumps({"type": "Feature", "properties": {"v": v}, "geometry": point}) for v in cells)
        self.save("cells.geojsonl", "\n".join(lines))
        if name != "cells.geojsonl":
            self.again("cells.geojsonl", name)
        return name

    def dbf(self, name, kind, *cells):
        points = shapefiles.geometry([shapefiles.point(1, 2)] * len(cells))
        table = shapefiles.table([shapefiles.Field("v", *kind)], [[cell] for cell in cells])
        shapefiles.write((self.dir / name).with_suffix(""), points | table)
        return name

    def values(self, *args):
        self.report = self.again(*args, "out.parquet")
        return self.columns("out.parquet")["v"]


SOURCES = ["in.csv", "in.shp", "cells.geojsonl", "in.parquet", "in.fgb"]


class GivenTypes(TextCase):
    def test_utf8_under_a_default_encoding_stops_the_job(self):
        text = "name,x,y\n" + "Zürich,1,2\n" * 20000
        self.save("utf8.csv", text)
        self.save("latin.csv", text.encode() + b"Gen\xe8ve,1,2\n")
        message = self.refusal(
            "utf8.csv", "out.parquet", "--default-encoding", "CP1252", "--on-error", "skip"
        )
        self.assertRegex(message, "--encoding UTF-8, or --encoding CP1252")
        self.assertEqual(self.columns("utf8.csv", "--encoding", "CP1252")["name"][0], "ZÃ¼rich")
        self.assertEqual(self.columns("latin.csv", "--default-encoding", "CP1252")["name"][-1], "Genève")

    def test_what_portals_and_spreadsheets_write(self):
        for kind, cells, expected in [
            (
                "timestamp",
                ["01/02/2024 12:05:00 AM", "01/25/2024 03:15:00 PM", "25.01.2024 15:15"],
                ["2024-01-02T00:05:00", "2024-01-25T15:15:00", "2024-01-25T15:15:00"],
            ),
            (
                "timestamp",
                ["2024-01-25 15:15:00 UTC", "25/1/2024 16:15 +01:00"],
                ["2024-01-25T15:15:00Z"] * 2,
            ),
            (
                "date",
                ["01/02/2020", "25/12/2020 00:00", "20200304"],
                ["2020-02-01", "2020-12-25", "2020-03-04"],
            ),
            ("double", ["$1,234.50", "-$5", "($2,000)", "1,234"], ["1234.5", "-5", "-2000", "1234"]),
            ("double", ["1.355", "1.355,90 €"], ["1355", "1355.9"]),
        ]:
            for source in SOURCES:
                with self.subTest(source=source, cells=cells):
                    self.assertEqual(
                        self.values(self.cells(source, *cells), f"--column-type=v={kind}"), expected
                    )
                    self.shapemill("verify", "out.parquet", "--source", source)

    def test_an_order_that_nothing_shows_is_not_guessed(self):
        for source in SOURCES:
            job = self.cells(source, "01/02/2020", "03/04/2020"), "--column-type=v=date"
            self.assertIn("--date-order", self.refusal(*job, "no.parquet", "--on-error=skip"))
            self.assertEqual(self.values(*job, "--date-order=mdy"), ["2020-01-02", "2020-03-04"])
            self.cells(source, "01/02/2020", "25/12/2020")
            self.assertEqual(self.values(*job, "--date-order=mdy"), ["2020-02-01", "2020-12-25"])
        self.assertEqual(self.values(self.cells("in.csv", "01/02/2020"), "--date-order=dmy"), ["2020-02-01"])

    def test_a_late_value_shows_the_order_or_the_mark(self):
        for source in SOURCES[:2]:
            self.cells(source, *["01/02/2020"] * 30000, "12/25/2020")
            self.assertEqual(self.values(source, "--column-type=v=date")[0], "2020-01-02")
            self.assertEqual(self.columns(source, "--column-type=v=timestamp")["v"][0], "2020-01-02T00:00:00")
        self.cells("in.shp", *["1.355"] * 30000, "2,5")
        self.assertEqual(self.values("in.shp", "--column-type=v=double")[0], "1355")

    def test_a_mark_that_nothing_shows_is_not_guessed(self):
        for source in SOURCES:
            with self.subTest(source=source):
                self.cells(source, "1,234", "5")
                message = self.refusal(source, "no.parquet", "--column-type=v=double", "--on-error=skip")
                self.assertRegex(message, '"1,234" .* as fraction or as int64')
                self.assertEqual(self.values(source, "--column-type=v=int64"), ["1234", "5"])
                self.assertEqual(self.values(source, "--column-type=v=fraction"), ["1.234", "5"])
                self.shapemill("verify", "out.parquet", "--source", source)
                self.assertEqual(
                    self.values(self.cells(source, "1.234"), "--column-type=v=double"), ["1.234"]
                )
        self.cells("in.csv", *["1,234"] * 40000, "2.5")
        self.assertEqual(self.values("in.csv", "--column-type=v=double")[0], "1234")
        self.save("in.csv", "v;w\n1.234;2,5\n")
        self.assertIn("as fraction", self.refusal("in.csv", "no.parquet", "--column-type=v=double"))
        self.assertEqual(self.values("in.csv", "--column-type=v=fraction"), ["1.234"])
        self.assertEqual(self.values("in.csv", "--column-type=v=int64"), ["1234"])

    def test_a_word_in_a_declared_date_that_is_pinned_to_another_type(self):
        name = self.dbf("in.shp", ("D", 8, 0), "20200304", "soon")
        args = name, "--column-type", "v=timestamp", "--on-error", "skip"
        self.assertEqual(self.values(*args), ["2020-03-04T00:00:00"])

    def test_values_that_stay_bad(self):
        for kind, cell in [
            ("date", "25/12/2020 10:00"),
            ("timestamp", "25/12/2020 13:00 PM"),
        ]:
            self.assertIn(
                cell, self.refusal(self.cells("in.shp", cell), "no.parquet", f"--column-type=v={kind}")
            )

    def test_null_applies_to_every_format(self):
        for source in SOURCES[1:]:
            self.assertEqual(
                self.values(self.cells(source, "N/A", "N/A Ltd"), "--null=N/A"), ["NULL", "N/A Ltd"]
            )
            self.shapemill("verify", "out.parquet", "--source", source)
            self.assertEqual(self.values(source, "--null=N/A", "--where=v IS NULL"), ["NULL"])
            self.cells(source, "N/A", "2.5")
            self.assertEqual(self.values(source, "--null=N/A", "--column-type=v=double"), ["NULL", "2.5"])
        self.values(self.cells("cells.geojsonl", "N/A", 2.5), "--null=N/A")
        self.assertEqual(self.types("out.parquet")["v"], "double")

    def test_heights_from_a_third_column(self):
        axes = "--x-column=e", "--y-column=n", "--z-column=level"
        for source in "in.csv", "in.shp", "in.geojson", "in.parquet":
            self.again(self.one_row(source, e=3.0, n=4.0, level=30.5), "out.parquet", *axes)
            self.assertEqual(self.columns("out.parquet")["geometry"], ["POINT Z (3 4 30.5)"])
            self.shapemill("verify", "out.parquet", "--source", source)
        self.save("in.csv", "e;n;level\n1,5;2,5;30,25\n1,5;2,5;\n")
        self.assertEqual(
            self.columns("in.csv", *axes)["geometry"], ["POINT Z (1.5 2.5 30.25)", "POINT (1.5 2.5)"]
        )
        self.assertIn("--x-column", self.refusal("in.shp", "no.parquet", "--z-column=level"))


class Widening(TextCase):
    def test_one_spelling(self):
        for kind, cell, spelled in [
            (("D", 8, 0), "20200304", "2020-03-04"),
            (("N", 24, 15), "1.725000000000000", "1.725"),
            (("L", 1, 0), "T", "true"),
        ]:
            inputs = self.dbf("a.shp", kind, cell), self.cells("b.shp", "unsold")
            self.assertEqual(self.values(*inputs), [spelled, "unsold"])
            self.shapemill("verify", "out.parquet", "--source", "a.shp", "--source", "b.shp")
        self.assertEqual(
            self.values(self.dbf("a.shp", ("N", 9, 3), "1.500", "7.250 ac")), ["1.5", "7.250 ac"]
        )

    def test_long_decimals_in_geojson(self):
        self.cells("cells.geojsonl", 1, 2)
        text = (self.dir / "cells.geojsonl").read_text()
        self.save(
            "cells.geojsonl", text.replace(": 1}", ": 0.250}").replace(": 2}", ": 12345678901234567.89}")
        )
        self.assertEqual(self.values("cells.geojsonl"), ["0.25", "12345678901234567.89"])

    def test_a_column_with_no_value_widens_nothing(self):
        numbers, empty = self.dbf("a.shp", ("N", 9, 3), "3.5"), self.cells("b.shp", "")
        for inputs in (numbers, empty), (empty, numbers):
            self.assertEqual(sorted(self.values(*inputs)), ["3.5", "NULL"])
            self.assertEqual(self.types("out.parquet")["v"], "double")
            self.assertFalse([line for line in self.report["warnings"] if "widened" in line])
        self.shapemill("convert", numbers, empty, "out/", "--one-schema")
        self.assertEqual(self.types("out/b.parquet")["v"], "double")
        self.assertEqual(self.values(numbers, self.cells("b.shp", *[""] * 30000, "x"))[-1], "x")

    def test_the_warning_names_the_input_that_is_the_cause(self):
        for kind in ("C", 9, 0), ("N", 9, 3):
            names = [self.dbf(f"{name}.shp", ("N", 9, 3), "1.5") for name in ("alder", "birch", "damson")]
            self.values(*names[:2], self.dbf("cedar.shp", kind, "n/a"), names[2])
            warned = [line.split(":")[0] for line in self.report["warnings"] if "widened" in line]
            self.assertEqual(warned, ["cedar.shp"])


class Conditions(TextCase):
    def test_text_is_compared_with_a_time_as_a_time(self):
        for where, kept, others in [
            ("v >= '2024-01-01'", ["01/25/2024 03:15:00 PM"], ["12/03/2019 12:05:00 AM", "1990"]),
            ("v > '2020-01-01T12:00:00Z'", ["2020-01-01T09:00:00-05:00"], ["2020-01-01T10:00:00Z"]),
            ("v IN ('2020-12-25', '2021-01-01')", ["25.12.2020"], ["A1"]),
            ("v <> '2020-12-25'", ["A1"], ["25 Dec 2020"]),
            ("v > '10:00'", ["1:30 PM"], ["9:30"]),
        ]:
            self.assertEqual(self.values(self.cells("in.shp", *kept, *others), "--where", where), kept)

    def test_a_row_that_depends_on_an_unclear_date_stops_the_job(self):
        job = self.cells("in.shp", "12/03/2019"), "--where", "v > '2019-06-01'"
        self.assertIn("--column-type", self.refusal(*job, "no.parquet"))
        self.assertEqual(self.values(*job, "--date-order=mdy"), ["12/03/2019"])

    def test_words_among_dates_are_counted_and_shown(self):
        self.values(self.cells("in.shp", "2020-07-01", "unsold"), "--where", "v > '2020-06-01'")
        self.assertEqual((self.report["rows_out"], self.report["repairs"]["not_compared"]), (1, 1))
        self.assert_warned(self.report, "unsold")

    def test_text_that_comes_late_in_a_column_of_numbers(self):
        self.save("in.csv", "v,wkt\n" + "12345,POINT (1 1)\n" * 40000 + "A1,POINT (1 1)\n")
        self.assertEqual(self.values("in.csv", "--where", "v = 'A1'"), ["A1"])
        self.assertEqual(self.columns("in.csv", "--where", "v = 'A1'")["v"], ["A1"])
        self.save("in.csv", "v,wkt\n" + "12345,POINT (1 1)\n" * 40000)
        self.assertIn("--column-type", self.refusal("in.csv", "no.parquet", "--where", "v > 'A1'"))
