"""A shapefile of any size with every kind of column, made quickly by repeating a seeded block of rows."""

from __future__ import annotations

import random
import struct
from pathlib import Path

import shapefiles as shp
from shapefiles import Field

FIELDS = [
    Field("ID", "N", 9),
    Field("KIND", "C", 12),
    Field("NOTE", "C", 60),
    Field("AREA", "N", 14, 3),
    Field("BIG", "N", 18),
    Field("SINCE", "D", 8),
    Field("OPEN", "L", 1),
]
BLOCK = 2500


def block_of_rows(vertices: int) -> tuple[list[bytes], list[bytes]]:
    rng = random.Random(1)
    shapes, rows = [], []
    for _ in range(BLOCK):
        x, y = rng.uniform(5, 15), rng.uniform(45, 55)
        line = [(x + rng.random() / 999, y + rng.random() / 999) for _ in range(rng.randint(2, vertices))]
        shapes.append(shp.shape(shp.LINE, [line]) if rng.random() < 0.98 else bytes(4))
        values = [
            rng.choice(["road", "path", "café", None]),
            rng.randbytes(rng.randrange(30)).hex(),
            rng.uniform(0, 1e6),
            rng.randrange(-(10**16), 10**17),
            f"{rng.randint(1900, 2030)}0{rng.randint(1, 9)}1{rng.randint(0, 9)}",
            rng.choice([True, False, None]),
        ]
        rows.append(b"".join(shp.cell(f, v, "utf-8") for f, v in zip(FIELDS[1:], values, strict=True)))
    return shapes, rows


def write_lines(stem: Path, count: int, vertices: int = 12, deleted_every: int = 0) -> Path:
    """ID counts from 0. With `deleted_every`, each row whose ID is a multiple of it is marked deleted."""
    shapes, rows = block_of_rows(vertices)
    body, index = bytearray(), bytearray()
    table = bytearray(shp.table(FIELDS, [])["dbf"][:-1])
    struct.pack_into("<I", table, 4, count)
    for n in range(count):
        content = shapes[n % BLOCK]
        index += struct.pack(">2I", 50 + len(body) // 2, len(content) // 2)
        body += shp.record(n + 1, content)
        table += b"%c%9d%s" % (b"*" if deleted_every and n % deleted_every == 0 else b" ", n, rows[n % BLOCK])
    files = {
        "shp": shp.header(shp.LINE, 100 + len(body)) + body,
        "shx": shp.header(shp.LINE, 100 + len(index)) + index,
        "dbf": bytes(table),
        "prj": shp.WGS84,
    }
    return shp.write(stem, files)
