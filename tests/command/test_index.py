"""`shapemill index`, judged by a reading of the .qix that is the test's own."""

import fcntl
import random
import resource
import struct

from shapefile_case import ShapefileCase
from shapefiles import POLYGON, Field, geometry, header, ids, point, points, shape, shell, table, zipped


def holds(outer, inner):
    return outer[0] <= inner[0] and outer[1] <= inner[1] and outer[2] >= inner[2] and outer[3] >= inner[3]


class Index(ShapefileCase):
    def read_node(self, qix, at, parent, leaves):
        """Notes the box of each record's node, and returns where the subtree ends."""
        size, *box, count = struct.unpack_from("<i4di", qix, at)
        *records, children = struct.unpack_from(f"<{count + 1}i", qix, at + 40)
        self.assertTrue(holds(parent or box, box) and children <= 4 and not leaves.keys() & set(records))
        leaves.update(dict.fromkeys(records, box))
        start = at = at + 44 + 4 * count
        for _ in range(children):
            at = self.read_node(qix, at, box, leaves)
        self.assertEqual(at, start + size)
        return at

    def index(self, files, count, *options):
        path, leaves = self.place(files), {}
        self.shapemill("index", path, *options)
        qix = path.with_suffix(".qix").read_bytes()
        self.assertEqual(qix[:12], b"SQT\1\1\0\0\0" + struct.pack("<i", count))
        self.assertEqual(self.read_node(qix, 16, None, leaves), len(qix))
        return leaves

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())

    def test_each_shape_is_in_one_small_box_that_holds_it(self):
        rng = random.Random(1)
        corners = [(rng.uniform(5e5, 6e5), rng.uniform(5e6, 5.1e6)) for _ in range(15000)]
        files = geometry([*(shape(POLYGON, [shell(x, y, 9)]) for x, y in corners), None])
        files["shp"] = header(POLYGON, len(files["shp"])) + files["shp"][100:]  # The extent is not relied on.
        leaves = self.index(files, 15001)
        self.assertEqual(sorted(leaves), list(range(15000)))
        self.assertTrue(all(holds(leaves[n], (x, y, x + 9, y + 9)) for n, (x, y) in enumerate(corners)))
        self.assertLess(max(east - west for west, _, east, _ in leaves.values()), 1e4)

    def test_few_records_and_extents_with_no_area(self):
        for shapes in ([], [None], [point(3, 4)], [point(3, 4)] * 33, [point(1e300, n) for n in range(9)]):
            leaves = self.index(geometry(shapes), len(shapes))
            self.assertEqual(sorted(leaves), [n for n, given in enumerate(shapes) if given])

    def test_the_text_of_the_table_does_not_matter(self):
        self.assertEqual(
            len(self.index(points(1) | table([Field("HÖHE", "N", 4)], [[1]], encoding="cp1252"), 1)), 1
        )

    def test_it_replaces_an_index_and_what_a_killed_run_left(self):
        self.index(points(3) | ids(3) | {"qix": b"old", "QIX": b"old", "qix.partial": bytes(9999)}, 3)
        self.assertEqual(self.names(), ["set.dbf", "set.qix", "set.shp", "set.shx"])

    def test_a_failure_leaves_the_old_index(self):
        files = points(5000) | {"qix": b"old"}
        path = self.place(files)
        self.shapemill(
            "index", path, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
        )
        path.write_bytes(files["shp"][:-9])
        self.assertIn("set.shp: record 5000", self.shapemill("index", path, expect=1).stderr)
        self.assertEqual(self.names(), ["set.qix", "set.shp", "set.shx"])
        with open(self.dir / "set.qix.partial", "wb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.assertIn("another run", self.shapemill("index", path, expect=1).stderr)
        self.assertEqual((self.dir / "set.qix").read_bytes(), b"old")

    def test_what_cannot_be_indexed(self):
        (self.dir / "a.zip").write_bytes(zipped({"a": points(1) | ids(1)}))
        self.assertIn("unpack it", self.shapemill("index", "a.zip", expect=1).stderr)
        self.assertIn("no .shp", self.shapemill("index", self.place(ids(1)), expect=1).stderr)
        self.assertIn("does not apply", self.shapemill("index", "a.shp", "--limit", 1, expect=2).stderr)

    def test_the_ceiling_holds_and_changes_no_byte(self):
        count = 500_000
        body = b"".join(struct.pack(">2i", n + 1, 10) + point(n * 7919 % 1000, n % 997) for n in range(count))
        path = self.place({"shp": header(1, 100 + len(body)) + body})
        self.assertLess(self.peak_mib("index", path, "--memory", "8M"), 8)
        small = path.with_suffix(".qix").read_bytes()
        self.shapemill("index", path, "--memory", "200M", "--threads", 3)
        self.assertEqual(path.with_suffix(".qix").read_bytes(), small)
