"""Seeded points around a few towns, in no spatial order, for the tests of sorting and partitioning."""

from __future__ import annotations

import csv
import random
from pathlib import Path

FIELDS = ["id", "kind", "zone", "note", "geometry"]
KINDS = ["farm", "house", "school", "shop", ""]


def write(path: Path, count: int, note_bytes: int = 8, zones: int = 7) -> Path:
    """A CSV file. The notes are hex digits, which compress to half their size."""
    rng = random.Random(count)
    centres = [(rng.uniform(77, 84), rng.uniform(24, 30)) for _ in range(200)]
    with path.open("w") as file:
        print(",".join(FIELDS), file=file)
        for row in range(count):
            x, y = (axis + rng.uniform(-0.2, 0.2) for axis in rng.choice(centres))
            note = "n" + rng.randbytes(note_bytes // 2).hex()
            file.write(f"{row},{rng.choice(KINDS)},{rng.randrange(zones)},{note},POINT ({x:.6f} {y:.6f})\n")
    return path


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def position(row: dict[str, str]) -> tuple[float, float]:
    x, y = row["geometry"].removeprefix("POINT").strip(" ()").split()
    return float(x), float(y)


def contents(path: Path) -> dict[str, bytes]:
    """The bytes of a file, or of each file under a folder."""
    files = [path] if path.is_file() else path.rglob("*")
    return {str(file.relative_to(path)): file.read_bytes() for file in files if file.is_file()}
