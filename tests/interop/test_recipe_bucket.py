"""A .csv.gz goes from S3 to S3 while shapemill can write no file, and from there into two databases."""

import gzip
import json
import random
import unittest

import geopandas
import pyarrow.parquet
import shapely

import servers
from harness import SHAPEMILL
from recipes import Sandbox, block

RECIPE = "From bucket to bucket with no disk"
NAMES = [
    None,
    "",
    "NULL",
    "\\N",
    "\\.",
    "a\n\\.\nb",
    'say "hi"',
    '"',
    "a,b",
    "C:\\new\\",
    "a\r\nb",
    " 東京 🏠 ",
]


def make_rows():
    """Rows of (id, name, height, WKB), which reach well past the sample that types are guessed from."""
    chance = random.Random(8)
    rows = []
    for n in range(20_000):
        x, y = chance.uniform(-180, 179), chance.uniform(-90, 89)
        shape = shapely.Point(x, y)
        if n % 10 == 0:
            shape = shapely.box(x, y, x + 0.5, y + 0.5).difference(
                shapely.box(x + 0.1, y + 0.1, x + 0.2, y + 0.2)
            )
        height = chance.uniform(2, 90) if n % 7 else None
        rows.append((n, NAMES[n % len(NAMES)], height, shape.wkb if n % 101 else None))
    return rows


def exact_wkt(wkb):
    shape = shapely.from_wkb(wkb)
    if shape.geom_type == "Point":
        return f"POINT({shape.x!r} {shape.y!r})"
    rings = (",".join(f"{x!r} {y!r}" for x, y in ring.coords) for ring in (shape.exterior, *shape.interiors))
    return "POLYGON((" + "),(".join(rings) + "))"


def as_csv(rows):
    def quoted(text):
        return "" if text is None else '"' + text.replace('"', '""') + '"'

    lines = (
        f"{n},{quoted(name)},{height or ''},{quoted(wkb and exact_wkt(wkb))}\n"
        for n, name, height, wkb in rows
    )
    return ("id,name,height,geometry\n" + "".join(lines)).encode()


class Bucket(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = cls.enterClassContext(Sandbox())
        cls.box.command("shapemill", SHAPEMILL, first="ulimit -f 0")
        servers.start_s3(cls.box)
        cls.rows = make_rows()
        packed = gzip.compress(as_csv(cls.rows), 1)
        (cls.box.dir / "buildings.csv.gz").write_bytes(packed)
        (cls.box.dir / "cut.csv.gz").write_bytes(packed[:-1000])
        cls.box.shell("rclone copy --include '/*.csv.gz' --max-depth 1 . store:maps")
        cls.box.shell(block(RECIPE))

    def assert_rows(self, got):
        self.assertEqual(len(got), len(self.rows))
        for one, expected in zip(got, self.rows, strict=True):
            self.assertEqual(tuple(one), expected)

    def assert_json_rows(self, lines):
        rows = map(json.loads, lines.split("\n")[:-1])
        self.assert_rows([(n, name, height, wkb and bytes.fromhex(wkb)) for n, name, height, wkb in rows])

    def test_shapemill_really_cannot_write_a_file(self):
        self.assertNotEqual(
            self.box.shell("shapemill convert buildings.csv.gz x.csv", check=False).returncode, 0
        )

    def test_the_geoparquet_holds_every_row(self):
        self.box.shell("rclone copy store:maps/buildings.parquet .")
        path = self.box.dir / "buildings.parquet"
        table = pyarrow.parquet.read_table(path, columns=["id", "name", "height", "geometry"])
        self.assert_rows([row.values() for row in table.to_pylist()])
        self.assertEqual(geopandas.read_parquet(path).crs.to_epsg(), 4326)

    def test_a_failed_run_publishes_nothing(self):
        result = self.box.shell(block(RECIPE).replace("buildings", "cut"), check=False)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("gzip", result.stderr)
        names = self.box.shell("rclone lsf store:maps").stdout.split()
        self.assertCountEqual(names, ["buildings.csv", "buildings.csv.gz", "buildings.parquet", "cut.csv.gz"])

    def test_mariadb_loads_every_row(self):
        servers.start_mariadb(self.box)
        self.assertEqual(self.box.shell(block("Loading MariaDB")).stdout, "")
        query = "SELECT JSON_ARRAY(id, name, height, HEX(ST_AsWKB(geom))) FROM buildings ORDER BY id"
        self.assert_json_rows(
            self.box.shell(f"mariadb --default-character-set=utf8mb4 -Nr maps -e '{query}'").stdout
        )

    def test_postgis_loads_every_row_or_none(self):
        servers.start_postgres(self.box)
        self.box.shell(block("Loading PostGIS"))
        failed = self.box.shell(block("Loading PostGIS").replace("buildings.csv", "cut.csv"), check=False)
        self.assertNotEqual(failed.returncode, 0)
        row = "json_build_array(id, name, height, encode(ST_AsBinary(ST_CollectionHomogenize(geom)), 'hex'))"
        self.assert_json_rows(
            self.box.shell(f'psql -d maps -Atc "SELECT {row} FROM buildings ORDER BY id"').stdout
        )
