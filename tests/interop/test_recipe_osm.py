"""An extract that osmium wrote, as sorted GeoParquet with a tag map, read by DuckDB."""

import contextlib
import random
import unittest

import duckdb
import shapely

from harness import SHAPEMILL
from recipes import Sandbox, block

RECIPE = "OpenStreetMap to GeoParquet"


def opl_tags(tags):
    def escape(text):
        return "".join(c if c.isascii() and c.isalnum() else f"%{ord(c):x}%" for c in text)

    return "T" + ",".join(f"{escape(key)}={escape(value)}" for key, value in tags.items())


def make_region():
    """OPL text with thousands of keys, and the tags and geometry that each id should have."""
    chance = random.Random(8)
    nodes, ways, expected = [], [], {}

    def node(x, y, tags):
        nodes.append(f"n{len(nodes) + 1} {opl_tags(tags)} x{x} y{y}")
        return f"n{len(nodes)}"

    for n in range(1, 6001):
        x, y = chance.randrange(13_000_000, 13_500_000), chance.randrange(52_000_000, 52_500_000)
        corners = [((x + dx) / 1e6, (y + dy) / 1e6) for dx, dy in ((0, 0), (90, 0), (90, 70), (0, 70))]
        tags = {f"ref:{n}": str(n), chance.choice(["fixme", "FIXME"]): 'a "b"\\\n東京 🏠'}
        if n % 1000 == 0:
            tags["id"] = "a tag"
        if n % 3 == 0:
            tags |= {"amenity": "cafe", "cuisine": f"kind {n % 5}", "name": f"Café {n}"}
            expected[node(*corners[0], tags)] = tags, shapely.Point(corners[0])
            continue
        refs = [node(*corner, {}) for corner in corners]
        if n % 3 == 1:
            tags |= {"highway": "path"}
            expected[f"w{n}"] = tags, shapely.LineString(corners)
        else:
            tags |= {"building": "yes", "area": "yes"}
            refs.append(refs[0])
            expected[f"w{n}"] = tags, shapely.Polygon(corners)
        ways.append(f"w{n} {opl_tags(tags)} N{','.join(refs)}")
    return "\n".join(nodes + ways) + "\n", expected


class OpenStreetMap(unittest.TestCase):
    def setUp(self):
        self.box = self.enterContext(Sandbox())
        self.box.command("shapemill", SHAPEMILL)
        opl, self.expected = make_region()
        (self.box.dir / "region.opl").write_text(opl)
        self.box.shell("osmium cat region.opl -o region.osm.pbf")

    def query(self, sql):
        with (
            contextlib.chdir(self.box.dir),
            duckdb.connect(config={"autoinstall_known_extensions": False}) as db,
        ):
            return db.sql(sql).fetchall()

    def test_duckdb_finds_every_feature_and_tag(self):
        self.box.shell(block(RECIPE))
        rows = self.query(
            "SELECT osm_type[1] || osm_id, name, building, tags, ST_AsWKB(geometry) FROM 'region.parquet'"
        )
        self.assertEqual(sorted(row[0] for row in rows), sorted(self.expected))
        shapes = shapely.from_wkb([row[4] for row in rows])
        for (key, name, building, rest, _), shape in zip(rows, shapes, strict=True):
            tags, geometry = dict(self.expected[key][0]), self.expected[key][1]
            self.assertEqual(
                (name, building, rest), (tags.pop("name", None), tags.pop("building", None), tags)
            )
            self.assertEqual(shape.normalize().wkb, geometry.normalize().wkb)
        # In the input's order, neighbouring rows are about 0.26 degrees apart.
        self.assertLess(shapely.distance(shapes[:-1], shapes[1:]).mean(), 0.02)

        cafes = [
            (int(key[1:]), tags["name"], tags["cuisine"])
            for key, (tags, geometry) in self.expected.items()
            if "amenity" in tags and geometry.x > 13.2
        ]
        self.assertCountEqual(self.query(block(RECIPE, "sql")), cafes)

    def test_a_pipe_from_osmium_gives_the_same_points(self):
        self.box.shell(block(RECIPE))
        self.box.shell(
            "osmium export region.osm.pbf -f geojsonseq | shapemill convert - piped.parquet"
            " --from geojsonseq --columns name --rest-as-map tags"
        )
        points = "SELECT name, ST_AsWKB(geometry) FROM '{}.parquet' WHERE name IS NOT NULL"
        self.assertCountEqual(self.query(points.format("piped")), self.query(points.format("region")))

    def test_nothing_is_left_of_a_truncated_extract(self):
        source = self.box.dir / "region.osm.pbf"
        source.write_bytes(source.read_bytes()[:-1000])
        self.assertNotEqual(self.box.shell(block(RECIPE), check=False).returncode, 0)
        self.assertEqual(list(self.box.dir.glob("*parquet*")), [])
