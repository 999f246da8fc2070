"""Formats that must seek are spooled from standard input."""

import io
import json
import os
import zipfile

from harness import CommandTest

TABLE = "n,lon,lat\n" + "".join(f"{i},{i % 90}.5,1.5\n" for i in range(9000))


class Spooling(CommandTest):
    def as_csv(self, source, *options, **more):
        return self.shapemill("convert", source, "-", "--to", "csv", *options, **more).stdout

    def test_a_pipe_gives_what_the_file_gives_and_leaves_no_copy(self):
        (self.dir / "spool").mkdir()
        for name, kind in [("in.shp.zip", "shp"), ("in.parquet", "parquet"), ("in.gpkg", "gpkg")]:
            self.convert("-", name, "--from", "csv", "--crs", "4326", input=TABLE)
            content, options = (self.dir / name).read_bytes(), ["--from", kind, "--temp-dir", "spool"]
            self.assertTrue(self.as_csv("-", *options, input=content) == self.as_csv(name))
            facts = json.loads(self.shapemill("info", "-", "--json", *options, input=content).stdout)
            self.assertEqual(facts["rows"], 9000)
            self.shapemill("verify", "-", *options, input=content)
            self.assertEqual(os.listdir(self.dir / "spool"), [])

    def test_from_names_the_contents_of_a_zip(self):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("a.csv", "n\n1\n")
            archive.writestr("b.csv", "n\n2\n")
        rows = self.as_csv("-", "--from", "csv", "--layer", "b", input=packed.getvalue())
        self.assertEqual(rows.split(), [b"n", b"2"])
        self.shapemill("convert", "-", "out/", "--from", "csv", "--all-layers", input=packed.getvalue())
        self.assertEqual(sorted(os.listdir(self.dir / "out")), ["a.parquet", "b.parquet"])

    def test_text_shorter_than_a_signature_loses_nothing(self):
        self.assertEqual(self.as_csv("-", "--from", "csv", input="n\n1").split(), [b"n", b"1"])
