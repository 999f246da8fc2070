"""What the tests of URLs share."""

import csv
import os
import random
from unittest import mock

from harness import CommandTest
from web import Server, private_environment


def lines(count, word="ash"):
    rows = (f"{i},{word},{i % 179}.25,{i % 83}.5\n" for i in range(count))
    return ("n,word,lon,lat\n" + "".join(rows)).encode()


def between(first, last):
    """Selects these rows of a strip."""
    return f"--bbox={(first - 0.5) / 1000 - 170},0,{(last + 0.5) / 1000 - 170},1"


class WebTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, private_environment(), clear=True))
        os.environ["HOME"] = str(self.dir)
        if "this build lacks" in self.shapemill("head", f"{self.serve().url}/none.csv", expect=1).stderr:
            self.skipTest("this build has no libcurl")

    def serve(self, kind=Server, **options):
        server = self.enterContext(kind(**options))
        os.environ.update(getattr(server, "environment", {}))
        return server

    def save(self, name, content):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_bytes(content)
        return content

    def made(self, source, name, *options):
        self.convert(source, name, "--if-exists", "overwrite", *options)
        return (self.dir / name).read_bytes()

    def strip(self, name, count, first=0, seed=1, columns="ab", options=()):
        """Points from west to east, 1,000 to a degree, with values that do not compress."""
        chance = random.Random(seed)
        rows = [",".join(["n", "lon", "lat", *columns])]
        for n in range(first, first + count):
            values = (f"{chance.random():.12f}" for _ in range(len(columns) + 1))
            rows.append(f"{n},{n / 1000 - 170:.3f},{','.join(values)}")
        self.save("strip.csv", "\n".join(rows).encode())
        return self.made("strip.csv", name, "--crs", "4326", *options)

    def rows(self, source, *options):
        """As CSV text."""
        return self.shapemill("convert", source, "-", "--to", "csv", *options).stdout.decode()

    def column(self, source, name, *options):
        return [row[name] for row in csv.DictReader(self.rows(source, *options).splitlines())]

    def numbers(self, source, *options):
        return list(map(int, self.column(source, "n", *options)))

    def assert_same(self, url, path, *options):
        self.assertTrue(self.rows(url, *options) == self.rows(path, *options), f"{url} differs from {path}")

    def failure(self, source, *options, expect=1):
        message = self.shapemill("convert", source, "out.parquet", *options, expect=expect).stderr
        self.assertFalse((self.dir / "out.parquet").exists())
        return message
