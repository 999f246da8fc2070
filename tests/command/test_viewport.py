"""examples/viewport.c, which is also how the cursor's searches are tried on other processors."""

import os
import subprocess

from harness import ROOT
from shapefile_case import ShapefileCase
from shapefiles import POLYGON, Field, geometry, hole, shape, shell, table

VIEWPORT = os.environ.get("SHAPEMILL_VIEWPORT", str(ROOT / "build/viewport")).split()


class Viewport(ShapefileCase):
    def view(self, *box):
        done = subprocess.run(
            [*VIEWPORT, "set.shp", *map(str, box)], cwd=self.dir, capture_output=True, check=True
        )
        self.assertEqual(done.stderr, b"")
        return done.stdout.decode().splitlines()

    def test_it_lists_the_same_records_with_an_index(self):
        corners = [(n % 100 * 10, n // 100 * 10) for n in range(10000)]
        files = geometry(shape(POLYGON, [shell(x, y, 9), hole(x + 1, y + 1, 2)]) for x, y in corners)
        rows = [[f"café {n}", None] for n in range(len(corners))]
        self.place(files | table([Field("NAME", "C", 12), Field("AGE", "N", 3)], rows))
        for _ in range(2):
            self.assertEqual(
                self.view(24, 905, 30, 906),
                [
                    "record 9002: 10 points, at the centre",
                    "  NAME: café 9002",
                    "record 9003: 10 points",
                    "  NAME: café 9003",
                ],
            )
            self.assertEqual(self.view(2, 2, 2, 2), ["record 0: 10 points", "  NAME: café 0"])
            self.assertEqual(len(self.view(0, 0, 999, 999)), 2 * len(corners))
            self.shapemill("index", "set.shp")
