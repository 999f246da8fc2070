"""Parquet as an input, and `info`."""

import csv
import json
import random
import struct

import parquets as pq
import shapefiles as shp
from harness import CommandTest


def points(count):
    return pq.flat("geometry", pq.BYTES, [pq.point(i, -i) for i in range(count)])


def expected_row(name, i):
    kind = name.split("_")[0]
    if i % 7 == 3:
        return ""
    if kind == "map":
        return json.dumps({f"k{n}": f"v{i}" if n else None for n in range(i % 4)}, separators=(",", ":"))
    values = {
        "text": f"wörd {i // 3}",
        "int": i * i - 40,
        "real": f"{i / 4:g}",
        "bool": str(i % 3 == 0).lower(),
    }
    return str(values[kind])


class Case(CommandTest):
    def rows(self, source, *options):
        text = self.shapemill("convert", source, "-", "--to", "csv", *options).stdout.decode()
        return list(csv.DictReader(text.splitlines()))

    def info(self, path, *options):
        return json.loads(self.shapemill("info", path, "--json", *options).stdout)

    def refusal(self, source, *options):
        return self.shapemill("convert", source, "out.parquet", *options, expect=1).stderr


class Reading(Case):
    def test_every_encoding_codec_and_page_version(self):
        columns = pq.every_encoding(300)
        for codec, version in [(pq.NONE, 1), (pq.NONE, 2), (pq.SNAPPY, 1), (pq.GZIP, 2), (pq.LZ4, 1)]:
            with self.subTest(codec=codec, version=version):
                path = self.dir / "in.parquet"
                pq.write(path, columns, pq.geo_key(), codec=codec, version=version, page_entries=139)
                rows = self.rows(path)
                self.assertEqual(len(rows), 300)
                self.assertEqual(len(rows[0]), len(columns))
                for i, row in enumerate(rows):
                    names = [name for name in row if "_" in name]
                    self.assertEqual([row[n] for n in names], [expected_row(n, i) for n in names])

    def test_converting_our_own_file_again_gives_the_same_bytes(self):
        pq.write(self.dir / "in.parquet", pq.every_encoding(500), pq.geo_key())
        self.convert("in.parquet", "first.parquet", "--row-group-size", 200)
        for threads in [1, 4]:
            self.convert("first.parquet", f"{threads}.parquet", "--row-group-size", 200, "--threads", threads)
            self.assertEqual(
                (self.dir / f"{threads}.parquet").read_bytes(), (self.dir / "first.parquet").read_bytes()
            )

    def test_big_endian_and_extended_wkb(self):
        shapes = [struct.pack(">BI2d", 0, 1, 1, 2), struct.pack("<BII2d", 1, 0x20000001, 4326, 1, 2)]
        pq.write(self.dir / "odd.parquet", [pq.flat("geometry", pq.BYTES, shapes)], pq.geo_key())
        pq.write(
            self.dir / "plain.parquet", [pq.flat("geometry", pq.BYTES, [pq.point(1, 2)] * 2)], pq.geo_key()
        )
        self.assertEqual(self.rows("odd.parquet"), self.rows("plain.parquet"))

    def test_crs_in_each_spelling(self):
        for entry, code in [
            ({}, "CRS84"),
            ({"crs": "EPSG:3857"}, "3857"),
            ({"crs": shp.WGS84.decode()}, "4326"),
        ]:
            pq.write(self.dir / "in.parquet", [points(1)], pq.geo_key(**entry))
            self.assertEqual(self.info("in.parquet")["crs"]["code"], code)
        pq.write(self.dir / "in.parquet", [points(1)], pq.geo_key(crs=None))
        self.assertIsNone(self.info("in.parquet")["crs"])

    def test_native_geometry_type_without_a_geo_key(self):
        pq.write(self.dir / "in.parquet", [points(1)], pq.geo_key(crs="EPSG:3857"))
        mercator = json.dumps(self.info("in.parquet")["crs"]["projjson"])
        spellings = {
            None: "CRS84",
            "srid:3857": "3857",
            "EPSG:3857": "3857",
            "projjson:mine": "3857",
            mercator: "3857",
        }
        for spelling, code in spellings.items():
            column = points(2)
            details = {1: (pq.BINARY, spelling.encode())} if spelling else {}
            column.elements[0][10] = (pq.STRUCT, {17: (pq.STRUCT, details)})
            facts = self.info(pq.write(self.dir / "in.parquet", [column], {"mine": mercator}))
            self.assertEqual((facts["crs"]["code"], facts["extent"]), (code, [0, -1, 1, 0]))

    def test_unmarked_wkb_needs_its_column_named(self):
        pq.write(self.dir / "in.parquet", [points(2)])
        self.assertIn("--geometry-column", self.shapemill("convert", "in.parquet", "table.parquet").stderr)
        self.assertEqual(
            self.info("in.parquet", "--geometry-column", "geometry")["geometry_types"], ["Point"]
        )

    def test_bad_values_are_named_or_skipped(self):
        shapes = pq.flat(
            "geometry", pq.BYTES, [pq.point(1, 1), pq.point(2, 2)[:-1], pq.point(3, 3), pq.point(4, 4), None]
        )
        names = pq.flat("name", pq.BYTES, [b"a", b"b", b"caf\xc3", b"\xa9", b"e"], note=pq.UTF8)
        pq.write(self.dir / "in.parquet", [shapes, names], pq.geo_key())
        self.assertRegex(self.refusal("in.parquet"), "record 3: column name .*UTF-8")
        self.assertRegex(self.refusal("in.parquet", "--columns", "geometry"), "record 2")
        self.assertEqual([row["name"] for row in self.rows("in.parquet", "--on-error", "skip")], ["a", "e"])

    def test_a_column_that_we_cannot_carry_is_named(self):
        track = pq.flat("track", pq.FIXED, [bytes(12)] * 2, note=21)
        pq.write(self.dir / "in.parquet", [points(2), track, pq.flat("n", pq.INT32, [7, 8])], pq.geo_key())
        self.assertRegex(self.refusal("in.parquet"), "column track is an interval.*--columns")
        self.assertEqual([row["n"] for row in self.rows("in.parquet", "--columns", "n")], ["7", "8"])
        self.assertEqual(self.info("in.parquet")["unsupported_columns"], ["track"])
        self.shapemill("verify", "in.parquet")

    def test_damaged_files_are_refused_by_cause(self):
        data = pq.write(self.dir / "in.parquet", [points(9)], pq.geo_key()).read_bytes()
        cases = {b"": "not a Parquet", b"a,b\n1,2\n" * 9: "not a Parquet", data[:-30]: "truncated"}
        cases |= {
            data[:-4] + b"PARE": "encrypted",
            data[:-8] + b"\xff" * 4 + b"PAR1": "more than the file has",
        }
        for content, cause in cases.items():
            (self.dir / "bad.parquet").write_bytes(content)
            self.assertIn(cause, self.refusal("bad.parquet"))
        pq.write(self.dir / "bad.parquet", [points(1)], pq.geo_key(), codec=pq.LZO)
        self.assertIn("lzo", self.refusal("bad.parquet"))
        pq.write(self.dir / "bad.parquet", [points(1)], {"geo": "{"})
        self.assertIn("geo key", self.refusal("bad.parquet"))

    def test_bbox_leaves_other_row_groups_unread(self):
        source = shp.write(self.dir / "in", shp.points(1000) | shp.ids(1000))
        for version in ["1.1", "2.0"]:
            path = self.dir / f"{version}.parquet"
            self.convert(source, path, "--row-group-size", 100, "--geoparquet-version", version)
            path.write_bytes(b"PAR1" + b"\xff" * 40 + path.read_bytes()[44:])
            self.assertIn("damaged", self.refusal(path))
            report = self.convert(
                path, f"part-{version}.parquet", "--bbox", "250,0,400,1e9", "--row-id", "row"
            )
            self.assertEqual((report["rows_out"], report["rows_filtered"]), (151, 849))
            first = self.rows(f"part-{version}.parquet")[0]
            self.assertEqual((first["ID"], first["row"]), ("250", "249"))

    def test_compaction_merges_what_agrees(self):
        for name, crs in [("a", "EPSG:3857"), ("b", "EPSG:3857"), ("c", "EPSG:4326")]:
            pq.write(self.dir / f"{name}.parquet", [points(50)], pq.geo_key(crs=crs))
        self.assertEqual(
            self.convert("a.parquet", "b.parquet", "ab.parquet", "--sort", "hilbert")["rows_out"], 100
        )
        self.shapemill("verify", "ab.parquet", "--source", "a.parquet", "--source", "b.parquet")
        self.assertIn(
            "CRS", self.shapemill("convert", "a.parquet", "c.parquet", "ac.parquet", expect=1).stderr
        )

    def test_merged_columns_go_by_name_and_one_of_the_null_type_takes_any_other(self):
        nulls = pq.flat("x", pq.INT32, [None])
        nulls.elements[0][10] = (pq.STRUCT, {11: (pq.STRUCT, {})})
        pq.write(self.dir / "a.parquet", [nulls, pq.flat("name", pq.BYTES, ["a"])])
        pq.write(self.dir / "b.parquet", [pq.flat("name", pq.BYTES, ["b"]), pq.flat("x", pq.DOUBLE, [1.5])])
        self.convert("a.parquet", "b.parquet", "a.parquet", "out.parquet")
        self.assertEqual(self.info("out.parquet")["columns"][0], {"name": "x", "type": "double"})
        rows = [(row["name"], row["x"]) for row in self.rows("out.parquet")]
        self.assertEqual(rows, [("a", ""), ("b", "1.5"), ("a", "")])

    def test_a_geo_key_whose_column_was_dropped(self):
        pq.write(self.dir / "in.parquet", [pq.flat("n", pq.INT32, [7])], pq.geo_key())
        self.assertIn("plain table", self.shapemill("convert", "in.parquet", "out.parquet").stderr)
        self.assertEqual(self.rows("out.parquet"), [{"n": "7"}])
        self.shapemill("verify", "in.parquet", expect=1)

    def test_a_folder_is_a_column_unless_the_output_is_in_it_too(self):
        (self.dir / "in/year=2020").mkdir(parents=True)
        source = pq.write(self.dir / "in/year=2020/a.parquet", [points(2)], pq.geo_key())
        self.convert(source, "typed.parquet", "--column-type", "year=int32")
        self.assertEqual(self.info("typed.parquet")["columns"], [{"name": "year", "type": "int32"}])
        self.assertEqual([row["year"] for row in self.rows("typed.parquet")], ["2020"] * 2)
        self.assertIn('"2020"', self.refusal(source, "--column-type", "year=date"))
        self.convert("in", "mirror/")
        self.shapemill("verify", "mirror", "--source", "in")
        self.shapemill("verify", "mirror/year=2020/a.parquet", "--source", source)
        self.assertEqual(
            self.info((self.dir / "mirror/year=2020/a.parquet").rename(self.dir / "a.pq"))["columns"], []
        )

    def test_a_large_footer_and_a_swelling_dictionary_stay_in_the_ceiling(self):
        source = shp.write(self.dir / "in", shp.points(20_000) | shp.ids(20_000))
        self.convert(source, "groups.parquet", "--row-group-size", 1)
        self.assertLess(self.peak_mib("verify", "groups.parquet", "--memory", "8M"), 8)
        essay = random.Random(1).randbytes(30_000).hex()
        pq.write(self.dir / "swells.parquet", [pq.flat("text", pq.BYTES, [essay] * 1000, pq.DICTIONARY)])
        self.assertLess(self.peak_mib("convert", "swells.parquet", "out.parquet", "--memory", "8M"), 8)


class Info(Case):
    def test_every_format_gives_the_same_facts(self):
        source = shp.write(self.dir / "in", shp.points(30) | shp.ids(30) | {"prj": shp.WGS84})
        for name in ["out.parquet", "out.gpkg", "out.csv", "out.geojsonl"]:
            self.convert(source, name, "--bbox", "0,0,9,90")
            facts = self.info(name)
            self.assertEqual(
                (facts["rows"], facts["geometry_types"], facts["extent"]), (9, ["Point"], [1, 10, 9, 90])
            )
            self.assertEqual([column["name"] for column in facts["columns"]], ["ID"])
            self.assertIn("Rows: 9\n", self.shapemill("info", name).stdout.decode())
        facts = self.info(source)
        self.assertEqual((facts["rows"], facts["scanned"], facts["crs"]["code"]), (30, False, "4326"))
        self.assertEqual(self.info("out.parquet")["recorded_options"]["bbox"], [0, 0, 9, 90])

    def test_a_folder_whose_files_differ_is_listed_as_layers(self):
        for name, crs in [("a", "EPSG:3857"), ("b", "EPSG:4326")]:
            pq.write(self.dir / f"{name}.parquet", [points(1)], pq.geo_key(crs=crs))
        self.assertEqual([layer["crs"]["code"] for layer in self.info(self.dir)["layers"]], ["3857", "4326"])

    def test_a_late_value_decides_the_type(self):
        (self.dir / "in.csv").write_text("n,m\n" + "1,2\n" * 300_000 + "x,2.5\n")
        facts = self.info("in.csv")
        self.assertEqual((facts["rows"], facts["has_geometry"]), (300_001, False))
        self.assertEqual([column["type"] for column in facts["columns"]], ["text", "double"])

    def test_parquet_storage_and_pruning(self):
        chance = random.Random(2)
        source = shp.write(
            self.dir / "in", shp.geometry(shp.point(chance.random(), chance.random()) for _ in range(6400))
        )
        self.convert(source, "loose.parquet", "--row-group-size", 100)
        self.convert(source, "sorted.parquet", "--row-group-size", 100, "--sort", "hilbert")
        loose, tight = self.info("loose.parquet"), self.info("sorted.parquet")
        self.assertEqual((loose["row_groups"], loose["largest_row_group"]), (64, 100))
        self.assertGreater(loose["query_read_share"], 0.9)
        self.assertLess(tight["query_read_share"], 0.1)
        footer = pq.split(self.dir / "loose.parquet")[1]
        size = sum(pq.chunk(footer, "geometry", group)[3][1][7][1] for group in range(64))
        self.assertEqual((loose["storage"][0]["column"], loose["storage"][0]["bytes"]), ("geometry", size))
        self.assertIn("--sort hilbert", self.shapemill("info", "loose.parquet").stdout.decode())

    def test_names_cannot_reach_the_terminal_as_commands(self):
        pq.write(self.dir / "in.parquet", [pq.flat('\x1b[2J"x', pq.INT32, [1])])
        self.assertNotIn(b"\x1b", self.shapemill("info", "in.parquet").stdout)
        self.assertEqual(self.info("in.parquet")["columns"][0]["name"], '\x1b[2J"x')
