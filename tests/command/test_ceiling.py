"""The memory ceiling, as columns, files and warnings grow."""

import random
import re
import sqlite3
from contextlib import closing

import geopackages
import parquets
import shapefiles
from harness import INSTRUMENTED, SHAPEMILL
from osm_files import Node, pbf
from table_case import TableCase, shapefile_of


class Ceiling(TableCase):
    def setUp(self):
        if INSTRUMENTED:
            self.skipTest("memory cannot be measured under a sanitizer or an emulator")
        super().setUp()

    def within(self, mib, *args, expect=0):
        """The ceiling must hold whether or not the job fits."""
        command = ["time", "-f", "%M", "-o", "peak", SHAPEMILL, "convert", *args, "--memory", f"{mib}M"]
        result = self._run([*command, "--if-exists", "overwrite", "--restart"], expect, None, {})
        self.assertLessEqual(int((self.dir / "peak").read_text().split()[-1]), mib * 1024)
        return result

    def test_a_wide_table_fits_or_the_advice_does(self):
        rng = random.Random(5)
        cells = [f"x{rng.getrandbits(36):x}" for _ in range(20000)]
        for columns, rows in [(1000, 3000), (2000, 2000), (4000, 400)]:
            lines = [[f"c{i}" for i in range(columns)], *(cells[n * 5 :][:columns] for n in range(rows))]
            self.save("in.csv", "\n".join(map(",".join, lines)))
            for mib in (16, 21, 33):
                with self.subTest(columns=columns, mib=mib):
                    result = self.within(mib, "in.csv", "out.parquet", expect=None)
                    if result.returncode:
                        advised = int(re.findall(r"--memory (\d+)M", result.stderr)[-1])
                        self.assertLess(advised, 64)
                        self.within(advised, "in.csv", "out.parquet")

    def test_pages_of_a_megabyte_in_many_columns(self):
        one = parquets.flat("c", parquets.DOUBLE, [n / 7 for n in range(131072)])
        body, footer = parquets.split(
            parquets.write(self.dir / "one.parquet", [one], codec=parquets.GZIP, page_entries=10**6)
        )
        # Every column is that one chunk under another name.
        root, node = parquets.items(footer, 2)
        group = parquets.items(footer, 4)[0]
        (chunk,) = parquets.items(group, 1)
        names = [f"c{i}".encode() for i in range(60)]
        root[5] = (root[5][0], len(names))
        parquets.items(footer, 2)[1:] = [node | {4: (node[4][0], name)} for name in names]
        parquets.items(group, 1)[:] = [chunk] * len(names)
        parquets.join(self.dir / "in.parquet", body, footer)
        self.within(32, "in.parquet", "out.parquet")
        self.shapemill("verify", "out.parquet", "--source", "in.parquet")

    def test_thousands_of_shapefiles_in_one_folder(self):
        (self.dir / "in").mkdir()
        for n in range(3000):
            shapefiles.write(self.dir / f"in/{n}", shapefile_of(n=n, **{f"own{n % 40}": "x"}))
        result = self.within(16, "in", "out.parquet", "--source-column", "county")
        self.assertIn("3,000 rows", result.stderr)
        self.assertLess(result.stderr.count("\n"), 12)

    def test_a_widening_is_said_once(self):
        for n in range(500):
            self.save(
                f"in/{n:03}.csv",
                ",".join(f"c{i}" for i in range(50)) + "\n" + ",".join(["x" if n == 499 else "1"] * 50),
            )
        self.assertLess(self.within(8, "in", "out.parquet").stderr.count("\n"), 30)

    def test_the_list_of_inputs_is_inside_the_ceiling(self):
        for n in range(20000):
            self.save(f"in/{'long-' * 40}{n}.csv", "n\n1\n")
        self.assertIn("20,000 rows", self.within(8, "in", "out.parquet").stderr)

    def test_a_sort_leaves_room_for_the_writer_that_waits(self):
        rng = random.Random(5)
        nodes = [Node(i, rng.random(), rng.random(), {"note": rng.randbytes(60).hex()}) for i in range(90000)]
        self.save("in.osm.pbf", pbf(nodes))
        self.convert("in.osm.pbf", "in.parquet")
        for source in ("in.osm.pbf", "in.parquet"):
            self.assertIn("90,000 rows", self.within(16, source, "out.gpkg", "--sort", "hilbert").stderr)

    def test_a_sorter_that_fills_its_share_of_the_least_ceiling(self):
        self.save("in.csv", "x,y,note\n" + "".join(f"{n % 90},{n % 77},{n:0100}\n" for n in range(80000)))
        self.within(8, "in.csv", "out.fgb")

    def test_a_view_that_sorts(self):
        rng = random.Random(5)
        with closing(sqlite3.connect(self.dir / "in.gpkg")) as db:
            db.executescript("PRAGMA page_size = 65536; VACUUM")
        geopackages.add_layer(
            self.dir / "in.gpkg", "t", "word TEXT", ([rng.randbytes(99).hex()] for _ in range(120000))
        )
        geopackages.edit(self.dir / "in.gpkg", "CREATE VIEW v AS SELECT word FROM t ORDER BY word")
        geopackages.edit(
            self.dir / "in.gpkg",
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes')",
        )
        self.assertIn("120,000 rows", self.within(16, "in.gpkg", "out.parquet", "--layer", "v").stderr)
