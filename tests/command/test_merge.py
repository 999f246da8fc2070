"""Inputs whose columns have drifted apart, as one table or as a batch with one schema."""

import itertools
import json

import parquets
from table_case import FORMATS, TableCase


class Union(TableCase):
    def test_columns_are_matched_in_any_case_and_filled_with_null(self):
        for first, second in itertools.product(FORMATS, repeat=2):
            with self.subTest(first=first, second=second):
                folder = f"{first}-{second}"
                a = self.one_row(f"{folder}/a.{first}", acres=2, owner="Ito")
                b = self.one_row(f"{folder}/b.{second}", OWNER="Oz", use="farm", acres=0.75)
                self.assert_warned(self.again(a, b, "out.parquet"), '"use"', a)
                merged = {"acres": ["2", "0.75"], "owner": ["Ito", "Oz"], "use": ["NULL", "farm"]}
                self.assertEqual(self.attributes("out.parquet"), merged)
                self.shapemill("verify", "out.parquet", "--source", a, "--source", b)

    def test_types_widen_alike_in_any_order_and_keep_every_digit(self):
        cases = [
            ([7, 0.5], "double", ["7", "0.5"]),
            ([2**53 + 1, 0.5], "text", ["9007199254740993", "0.5"]),
            ([7, 0.5, "x"], "text", ["7", "0.5", "x"]),
        ]
        for values, kind, expected in cases:
            names = [self.one_row(f"{i}.parquet", n=value) for i, value in enumerate(values)]
            for order in itertools.permutations(range(len(values))):
                with self.subTest(values=values, order=order):
                    self.again(*(names[i] for i in order), "out.parquet")
                    self.assertEqual(self.types("out.parquet")["n"], kind)
                    self.assertEqual(self.columns("out.parquet")["n"], [expected[i] for i in order])

    def test_a_date_and_a_timestamp_keep_the_time_of_day(self):
        day = parquets.flat("t", parquets.INT32, [1], note=6)
        moment = parquets.flat("t", parquets.INT64, [90_000_500], note=9)
        inputs = [self.shapes(f"{i}.parquet", [parquets.point(1, 2)], c) for i, c in enumerate([day, moment])]
        self.convert(*inputs, "out.parquet")
        self.assertRegex(
            " ".join(self.columns("out.parquet")["t"]), r"1970-01-02T00:00:00\S* 1970-01-02T01:00:00.5"
        )

    def test_an_error_names_the_file_that_it_is_in(self):
        self.save("in/a.csv", "n,lon,lat\n1,1,1\n")
        self.save("in/b.csv", "lat,lon,n\n1,1,many\n")
        self.assertRegex(
            self.refusal("in", "out.parquet", "--column-type", "n=int32"), r"in/b.csv: line 2.*n\b.*many"
        )

    def test_renaming_comes_before_the_merge_and_the_filter(self):
        self.one_row("in/kent.shp", APN=1, junk="x")
        self.one_row("in/north/york.gpkg", PARCEL_NO=2)
        self.one_row("in/south/york.csv", id=3)
        options = ["--rename", "apn=id,PARCEL_NO=id", "--source-column", "county", "--exclude", "junk"]
        self.convert("in", "out.parquet", *options, "--where", "id > 1 OR county = 'kent'")
        expected = {"id": ["1", "2", "3"], "county": ["kent", "north_york", "south_york"]}
        self.assertEqual(self.attributes("out.parquet"), expected)
        self.shapemill("verify", "out.parquet", "--source", "in")

    def test_names_that_no_input_has_are_refused(self):
        source = self.one_row("a.shp", n=1, m=2)
        self.assertIn("nn", self.refusal(source, "out.parquet", "--exclude", "nn"))
        self.assertIn('"m"', self.refusal(source, "out.parquet", "--rename", "n=m"))


class Batches(TableCase):
    def setUp(self):
        super().setUp()
        self.one_row("in/a.shp", acres=2)
        self.one_row("in/b.csv", acres=2.5, zone="R1")
        self.one_row("in/c.geojson", acres=3)

    def test_schemas_that_differ_get_a_warning_and_the_batch_verifies(self):
        self.assertIn("--one-schema", self.shapemill("convert", "in", "out/").stderr)
        self.shapemill("verify", "out", "--source", "in")
        self.one_row("in/b.csv", acres=9.5, zone="R1")
        self.assertRegex(
            self.shapemill("verify", "out", "--source", "in", expect=1).stderr, "b.parquet.*acres"
        )

    def test_a_missing_output_fails_the_batch(self):
        self.shapemill("convert", "in", "out/")
        (self.dir / "out/c.parquet").unlink()
        self.assertRegex(
            self.shapemill("verify", "out", "--source", "in", expect=1).stderr, r"c\.(geojson|parquet)"
        )

    def test_one_schema_gives_each_output_the_union(self):
        self.assertNotIn("--one-schema", self.shapemill("convert", "in", "out/", "--one-schema").stderr)
        for name in "abc":
            self.assertEqual(self.types(f"out/{name}.parquet"), {"acres": "double", "zone": "text"})
        self.shapemill("verify", "out", "--source", "in")
        self.shapemill("verify", "out/a.parquet", "--source", "in/a.shp")

    def test_shards_divide_the_inputs_and_share_a_schema(self):
        (self.dir / "out").mkdir()
        rows = []
        for shard in range(4):
            rows.append(self.convert("in", f"out/{shard}.parquet", "--shard", f"{shard}/4")["rows_out"])
            self.assertEqual(self.types(f"out/{shard}.parquet"), {"acres": "double", "zone": "text"})
        self.assertEqual(sum(rows), 3)
        self.assertLess(max(rows), 3)
        self.shapemill("verify", "out", "--source", "in")

    def test_a_default_encoding_yields_to_a_declared_one(self):
        for name, text, declared in [("a", "Genève".encode(), "UTF-8"), ("b", b"Gen\xe8ve", None)]:
            self.one_row(f"towns/{name}.shp", town="-" * len(text))
            table = self.dir / f"towns/{name}.dbf"
            table.write_bytes(table.read_bytes().replace(b"-" * len(text), text))
            if declared:
                self.save(f"towns/{name}.cpg", declared)
        self.save("towns/c.csv", b"town,wkt\nGen\xe8ve,SRID=4326;POINT (1 2)\n")
        self.assertEqual(self.columns("towns", "--default-encoding", "windows-1252")["town"], ["Genève"] * 3)

    def test_what_cannot_be_read_is_named(self):
        self.save("in/mains.mdb", "")
        self.save("in/Wells.TAB", "")
        result = self.shapemill("convert", "in", "out.parquet", "--json")
        self.assert_warned(json.loads(result.stdout), "mains.mdb")
        self.assert_warned(json.loads(result.stdout), "Wells.TAB")
