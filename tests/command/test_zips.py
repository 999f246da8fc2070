"""Inputs of every format inside a zip."""

import random
import zipfile

import deflate64
import geopackages
from table_case import FORMATS, TableCase


class Zips(TableCase):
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
        self.assertEqual(self.info("in.zip")["rows"], 5)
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
