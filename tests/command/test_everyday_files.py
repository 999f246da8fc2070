"""Files as agencies, spreadsheets and other programs hand them over."""

import gzip
import json
import random
import zipfile

import deflate64
import geopackages
import shapefiles
from csv_case import CsvCase
from table_case import FORMATS, TableCase

MERCATOR = {"type": "name", "properties": {"name": "EPSG:3857"}}


def feature(position, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": "Point", "coordinates": position},
    }


def collection(features, **tail):
    return json.dumps({"type": "FeatureCollection", "features": features, **tail})


class Csv(CsvCase):
    def test_codes_stay_text(self):
        table = self.read('a,b,c,d,e\n"3.10",12E3,2.50,1e+05,"1,5"\n"3.1",4512,1,7,"2,5"\n')
        self.assertEqual(table.types, {"a": "text", "b": "text", "c": "double", "d": "double", "e": "double"})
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
        self.assertEqual(
            (table.types["zip"], table.types["depth"], table.messages.count("warning")), ("text", "double", 0)
        )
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
        self.assertIn("line 2 makes one row of 3 lines", self.read(text.replace('"W', "W")).messages)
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


class Others(TableCase):
    def test_geojson_under_other_names_and_encodings(self):
        text = json.dumps(feature([1, 2], n=3)) + "\n"
        for name in (
            self.save("a.csv.gz", gzip.compress(text.encode())),
            self.save("b.json", text.encode("utf-16")),
        ):
            self.assertEqual(self.columns(name), {"geometry": ["POINT (1 2)"], "n": ["3"]})
            self.assertEqual(self.info(name)["format"], "geojsonseq")

    def test_a_point_with_no_position(self):
        positions = [[None, None], [float("nan")] * 2, [1, None], ["", ""], [1, 2]]
        report = self.convert(
            self.save("in.geojson", collection([feature(p) for p in positions])), "out.parquet"
        )
        self.assertEqual(report["repairs"]["positions_missing"], 4)
        self.assertEqual(self.columns("out.parquet")["geometry"], ["NULL"] * 4 + ["POINT (1 2)"])

    def test_a_crs_after_the_features(self):
        self.save("small.geojson", collection([feature([1, 2])] * 20000, crs=MERCATOR))
        self.save(
            "a.geojson.gz", gzip.compress(collection([feature([5e5, 5e6])] * 20000, crs=MERCATOR).encode())
        )
        for name in ("small.geojson", "a.geojson.gz"):
            self.assertEqual(self.again(name, "out.parquet")["warnings"], [])
            self.assertEqual(str(self.info("out.parquet")["crs"]["code"]), "3857")

    def test_one_page_of_a_query(self):
        for tail in ({"exceededTransferLimit": True}, {"properties": {"exceededTransferLimit": True}}):
            self.assert_warned(
                self.again(self.save("in.json", collection([feature([1, 2])], **tail)), "out.csv"),
                "incomplete",
            )
        whole = collection([feature([1, 2])], exceededTransferLimit=False)
        self.assertEqual(self.again(self.save("in.json", whole), "out.parquet")["warnings"], [])

    def test_numbers_after_nuls(self):
        self.one_row("a.shp", n=4217, r=1.5)
        table = (self.dir / "a.dbf").read_bytes()
        self.save("a.dbf", table.replace(b"     4217  ", b"\0\0\0\0\x004217\0\0"))
        self.assertEqual(self.attributes("a.shp"), {"n": ["4217"], "r": ["1.5"]})


class Archives(TableCase):
    def pack(self, *names):
        with zipfile.ZipFile(self.dir / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("README.txt", "Terms of use")
            archive.writestr("metadata.json", "{}")
            for name in names:
                for path in self.dir.glob(name.replace(".shp", ".???")):
                    archive.write(path, path.relative_to(self.dir))
        return "in.zip"

    def test_any_format(self):
        for extension in FORMATS:
            with self.subTest(extension):
                self.pack(self.one_row(f"{extension}/a.{extension}", n=7))
                self.assertEqual(self.again("in.zip", "out.parquet")["warnings"], [])
                self.assertEqual(self.columns("out.parquet"), {"geometry": ["POINT (1 2)"], "n": ["7"]})
                self.shapemill("verify", "out.parquet", "--source", "in.zip")
                self.assertEqual(
                    self.info("in.zip")["format"], self.info(f"{extension}/a.{extension}")["format"]
                )
                self.assertEqual(list(self.dir.glob(".shapemill*")), [])

    def test_layers(self):
        geopackages.add_layer(self.dir / self.one_row("d/b.gpkg", n=2), "more", "n INTEGER", [[5]])
        self.pack(
            self.one_row("a.shp", n=1), "d/b.gpkg", self.one_row("a.geojson", n=3), self.one_row("c.csv", n=4)
        )
        self.assert_warned(self.convert("in.zip", "out.parquet"), "c.csv is passed over", "--layer")
        self.assertEqual(self.info("in.zip")["rows"], 1)
        for layer, n in {"a": "1", "a.geojson": "3", "C": "4", "d/b.gpkg/more": "5"}.items():
            self.assertEqual(self.columns("in.zip", "--layer", layer)["n"], [n])
        self.shapemill("convert", "in.zip", "out/", "--all-layers")
        found = sorted(self.columns(path)["n"][0] for path in (self.dir / "out").glob("**/*.parquet"))
        self.assertEqual(found, list("12345"))
        self.assertEqual(self.columns(self.pack("d/b.gpkg"), "--layer=more")["n"], ["5"])
        self.assertIn(
            "one of: c, e", self.refusal(self.pack("c.csv", self.one_row("e.csv", n=6)), "no.parquet")
        )

    def test_sidecars_and_other_names(self):
        self.pack(self.save("a.csv", "zip\n10115\n"), self.save("A.csvt", "String\n"))
        self.assertEqual(self.types("in.zip"), {"zip": "text"})
        self.pack(self.save("US.txt", "Elm\t1\n"))
        self.assertEqual(self.columns("in.zip", "--from=csv", "--no-header")["field_1"], ["Elm"])

    def test_deflate64(self):
        noise = random.Random(1)
        text = b"n\n" + b"".join(b"k%d\n" % noise.getrandbits(noise.randrange(1, 60)) for _ in range(40000))
        matches = [
            (noise.randrange(3, 65539), distance) for distance in (65536, 49153, 40000, 9, 2, 1, 65536)
        ]
        streams = [(deflate64.by_zlib(text, level), text) for level in (0, 6)]
        packed, plain = deflate64.fixed_block([*text[:70000], *matches, *b"k\n"])
        for stream, wanted in [*streams, (packed, plain)]:
            self.save("in.zip", deflate64.archive("a.csv", stream, wanted))
            self.again("in.zip", "out.csv")
            self.assertEqual((self.dir / "out.csv").read_bytes().split(), wanted.split())
        self.save("in.zip", deflate64.archive("a.csv", packed[:-9], plain))
        self.assertIn("damaged", self.refusal("in.zip", "no.csv"))
