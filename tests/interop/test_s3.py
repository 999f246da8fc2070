"""Signed listings and ranges, against a real S3 server on loopback."""

import json
import shlex
import sys
import unittest
from pathlib import Path

import pyarrow
import pyarrow.parquet

import servers
from harness import SHAPEMILL
from recipes import Sandbox

NAMES = ["a b", "a+b", "a%20b", "R&D (1)", "Zürich", "what?#", "it's~"]


class RealServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = cls.enterClassContext(Sandbox())
        cls.box.command("shapemill", SHAPEMILL)
        servers.start_s3(cls.box)
        folder = cls.box.dir / "up/roads/kind=a b+c"
        folder.mkdir(parents=True)
        for i, name in enumerate(NAMES):
            pyarrow.parquet.write_table(pyarrow.table({"n": [i]}), folder / f"{name}.parquet")
        large = pyarrow.table({"n": range(1_000_000)})
        pyarrow.parquet.write_table(large, cls.box.dir / "up/roads/large.parquet", compression="none")
        cls.box.shell("rclone copy --s3-upload-cutoff 5M --s3-chunk-size 5M up store:maps")

    def test_a_prefix_with_odd_keys_and_a_multipart_object_gives_what_the_folder_gives(self):
        self.box.shell("shapemill convert s3://maps/roads all.parquet")
        self.box.shell("shapemill verify all.parquet --source up/roads")
        table = pyarrow.parquet.read_table(self.box.dir / "all.parquet")
        self.assertEqual(table["kind"].drop_null().to_pylist(), ["a b+c"] * len(NAMES))

    def test_a_condition_fetches_only_the_footer_of_a_file_that_it_rules_out(self):
        done = self.box.shell(
            "shapemill convert s3://maps/roads/large.parquet none.csv --where 'n < 0' --json"
        )
        self.assertLess(json.loads(done.stdout)["bytes_fetched"], 100_000)

    def test_the_newer_libcurl_of_a_conda_environment_signs_too(self):
        libraries = Path(sys.prefix) / "lib"
        self.assertTrue((libraries / "libcurl.so.4").exists())
        self.box.shell(
            f"LD_LIBRARY_PATH={shlex.quote(str(libraries))} shapemill convert s3://maps/roads newer.parquet"
        )
        self.box.shell("shapemill verify newer.parquet --source up/roads")

    def test_a_wrong_key_or_name_gives_the_reason(self):
        wrong = self.box.shell("AWS_SECRET_ACCESS_KEY=wrong shapemill info s3://maps/roads/", check=False)
        self.assertIn("SignatureDoesNotMatch", wrong.stderr)
        self.assertIn("NoSuchKey", self.box.shell("shapemill info s3://maps/raods.csv", check=False).stderr)
