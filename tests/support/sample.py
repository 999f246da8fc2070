"""sample.py PATH.shp [ROWS]: writes a town of square plots, for `make demo` and the install trials."""

import random
import sys
from pathlib import Path

from shapefiles import POLYGON, WGS84, Field, geometry, shape, shell, table, write

USES = ["house", "house", "house", "shop", "café", "school", None]
FIELDS = [Field("ID", "N", 9), Field("USE", "C", 12), Field("HEIGHT", "N", 8, 2), Field("BUILT", "D", 8)]


def write_sample(stem: Path, rows: int) -> Path:
    """The text is in code page 1252, so a conversion needs iconv as well as the CRS table."""
    rng = random.Random(1)
    plots = (
        shell(round(rng.gauss(4.9, 0.05), 7), round(rng.gauss(52.4, 0.03), 7), 1e-4) for _ in range(rows)
    )
    values = [
        [n, rng.choice(USES), rng.uniform(3, 30), f"{rng.randint(1900, 2020)}0601"] for n in range(rows)
    ]
    files = geometry(shape(POLYGON, [plot]) for plot in plots) | table(FIELDS, values, encoding="cp1252")
    return write(stem, files | {"prj": WGS84, "cpg": b"1252"})


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]).with_suffix(""), int(sys.argv[2]) if len(sys.argv) > 2 else 50_000)
