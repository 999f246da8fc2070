"""tile.py SOURCE.shp OUTPUT.shp [MEGABYTES]: repeats a real layer until it is large enough to time.

Each copy is moved by its own odd distance, so that no two share a coordinate, while neighbours within a copy
still share their borders. Attributes repeat as they are.
"""

from __future__ import annotations

import math
import shutil
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

HEADER = 100
POINT, MULTIPOINT, MULTIPATCH = 1, 8, 31
MEGABYTES = 150


def sidecar(source: Path, suffix: str) -> Path | None:
    return next((p for p in map(source.with_suffix, (suffix, suffix.upper())) if p.exists()), None)


def records_of(shapes: bytes) -> Iterator[bytes]:
    at = HEADER
    while at + 12 <= len(shapes):
        size = 8 + 2 * struct.unpack_from(">I", shapes, at + 4)[0]
        yield shapes[at : at + size]
        at += size


def positions_in(record: bytes) -> list[int]:
    """Where each x of a record lies, its box's included. The y follows it."""
    kind = struct.unpack_from("<i", record, 8)[0]
    if kind == 0:
        return []
    if kind % 10 == POINT and kind != MULTIPATCH:
        return [12]
    first, second = struct.unpack_from("<ii", record, 44)
    if kind % 10 == MULTIPOINT:
        start, count = 48, first
    else:
        start, count = 52 + first * (8 if kind == MULTIPATCH else 4), second
    return [12, 28, *range(start, start + 16 * count, 16)]


def with_length(header: bytes, size: int, box: np.ndarray) -> bytes:
    return header[:24] + struct.pack(">i", size // 2) + header[28:36] + box.tobytes() + header[68:HEADER]


def repeat_table(source: Path, output: Path, copies: int) -> None:
    table = source.read_bytes()
    rows, start, width = struct.unpack_from("<IHH", table, 4)
    with open(output, "wb") as out:
        out.write(table[:4] + struct.pack("<I", rows * copies) + table[8:start])
        for _ in range(copies):
            out.write(table[start : start + rows * width])


def tile(source: Path, output: Path, megabytes: float = MEGABYTES) -> None:
    shapes, table = source.read_bytes(), sidecar(source, ".dbf")
    records = list(records_of(shapes))
    starts = np.cumsum([0, *map(len, records)])
    xs = np.array([at + x for at, record in zip(starts, records, strict=False) for x in positions_in(record)])
    xy_bytes = xs[:, None] + np.arange(16)
    block = np.frombuffer(b"".join(records), np.uint8).copy()
    xy = block[xy_bytes].view("<f8")

    copies = math.ceil(megabytes * 1e6 / (block.size + (table.stat().st_size if table else 0)))
    low, high = xy.min(axis=0), xy.max(axis=0)
    # A twentieth of the layer's own size keeps the coordinates as large as real ones.
    shifts = np.random.default_rng(1).uniform(0, (high - low) / 20, (copies, 2))
    box = np.array([*low, *(high + shifts.max(axis=0))], "<f8")
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output, "wb") as shp, open(output.with_suffix(".shx"), "wb") as shx:
        shp.write(with_length(shapes, HEADER + copies * block.size, box))
        shx.write(with_length(shapes, HEADER + copies * 8 * len(records), box))
        for copy, shift in enumerate(shifts):
            block[xy_bytes] = (xy + shift).view(np.uint8)
            shp.write(block.tobytes())
            entries = np.column_stack([HEADER + copy * block.size + starts[:-1], np.diff(starts) - 8])
            shx.write((entries // 2).astype(">u4").tobytes())
    if table:
        repeat_table(table, output.with_suffix(".dbf"), copies)
    for suffix in (".prj", ".cpg"):
        if found := sidecar(source, suffix):
            shutil.copyfile(found, output.with_suffix(suffix))


if __name__ == "__main__":
    tile(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
