"""Small shapefile sets for tests.

    files = geometry([point(1, 2), None]) | table([Field("NAME", "C", 8)], [["ash"], [None]])
    path = write(folder / "trees", files | {"prj": WGS84})

A set is a dict from extension to content, so a test can damage any part before writing it.
"""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

XY = tuple[float, float]
Files = dict[str, bytes]

POINT, LINE, POLYGON, MULTIPOINT, MULTIPATCH = 1, 3, 5, 8, 31
Z, M = 10, 20  # Added to the first four types.
NO_MEASURE = -1e39
WGS84 = (
    b'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],'
    b'PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]'
)


class Field(NamedTuple):
    name: str
    kind: str  # C, N, F, D, L, ...
    width: int
    decimals: int = 0
    flags: int = 0


def doubles(values: Iterable[float]) -> bytes:
    return b"".join(struct.pack("<d", value) for value in values)


def point(x: float, y: float, z: float | None = None, m: float | None = None) -> bytes:
    kind = POINT + (Z if z is not None else M if m is not None else 0)
    return struct.pack("<i", kind) + doubles(v for v in (x, y, z, m) if v is not None)


def shape(
    kind: int,
    parts: Sequence[Sequence[XY]],
    z: Sequence[float] = (),
    m: Sequence[float] = (),
    part_types: Sequence[int] = (),
) -> bytes:
    """A LINE, POLYGON, MULTIPOINT or MULTIPATCH record. `z` and `m` hold a value per vertex."""
    vertices = [vertex for part in parts for vertex in part]
    xs, ys = zip(*vertices or [(0, 0)], strict=True)
    counts = [len(vertices)]
    if kind != MULTIPOINT:
        starts = list(accumulate(map(len, parts), initial=0))[:-1]
        counts = [len(parts), len(vertices), *starts, *part_types]
    if kind != MULTIPATCH:
        kind += Z if z else M if m else 0
    content = struct.pack(f"<i4d{len(counts)}i", kind, min(xs), min(ys), max(xs), max(ys), *counts)
    content += doubles(ordinate for vertex in vertices for ordinate in vertex)
    return content + b"".join(doubles([min(block), max(block), *block]) for block in (z, m) if block)


def shell(x: float, y: float, side: float) -> list[XY]:
    """A closed clockwise square with its lower left corner at (x, y)."""
    return [(x, y), (x, y + side), (x + side, y + side), (x + side, y), (x, y)]


def hole(x: float, y: float, side: float) -> list[XY]:
    return shell(x, y, side)[::-1]


def header(kind: int, size: int, box: Sequence[float] = (0, 0, 0, 0)) -> bytes:
    return struct.pack(">i20xI", 9994, size // 2) + struct.pack("<2i4d32x", 1000, kind, *box)


def record(number: int, content: bytes) -> bytes:
    return struct.pack(">2I", number, len(content) // 2) + content


def geometry(shapes: Iterable[bytes | None]) -> Files:
    """The .shp and .shx. None is a null shape."""
    body, index, kind = bytearray(), bytearray(), 0
    boxes = []
    for number, given in enumerate(shapes, 1):
        content = given or bytes(4)
        index += struct.pack(">2I", (100 + len(body)) // 2, len(content) // 2)
        body += record(number, content)
        kind = kind or content[0]
        if len(content) >= 20 and content[0] in (POINT, POINT + Z, POINT + M):
            boxes.append(struct.unpack_from("<2d", content, 4) * 2)
        elif len(content) >= 36:
            boxes.append(struct.unpack_from("<4d", content, 4))
    west, south, east, north = zip(*boxes or [(0, 0, 0, 0)], strict=True)
    box = min(west), min(south), max(east), max(north)
    return {
        "shp": header(kind, 100 + len(body), box) + body,
        "shx": header(kind, 100 + len(index), box) + index,
    }


def cell(field: Field, value: object, encoding: str) -> bytes:
    if isinstance(value, bool):
        value = "FT"[value]
    elif isinstance(value, float):
        value = f"{value:.{field.decimals}f}"
    raw = value if isinstance(value, bytes) else b"" if value is None else str(value).encode(encoding)
    if len(raw) > field.width:
        raise ValueError(f"{value!r} does not fit in {field.name}")
    return raw.rjust(field.width) if field.kind in "NF" else raw.ljust(field.width)


def table(
    fields: Sequence[Field],
    rows: Sequence[Sequence[object]],
    *,
    encoding: str = "utf-8",
    ldid: int = 0,
    deleted: Iterable[int] = (),
    version: int = 3,
) -> Files:
    """The .dbf. A value is text, raw bytes, a number, a bool or None; `deleted` counts from 0."""
    row_size = 1 + sum(field.width for field in fields)
    head = struct.pack("<4BI2H17xB2x", version, 120, 1, 1, len(rows), 33 + 32 * len(fields), row_size, ldid)
    for name, kind, width, decimals, flags in fields:
        size = width + 256 * decimals
        head += struct.pack("<11sc4xHB13x", name.encode(encoding), kind.encode(), size, flags)
    gone = set(deleted)
    body = b"".join(
        (b"*" if index in gone else b" ")
        + b"".join(cell(field, value, encoding) for field, value in zip(fields, row, strict=True))
        for index, row in enumerate(rows)
    )
    return {"dbf": head + b"\r" + body + b"\x1a"}


def ids(count: int) -> Files:
    """A table whose one column, ID, counts from 1."""
    return table([Field("ID", "N", 9)], [[n] for n in range(1, count + 1)])


def points(count: int) -> Files:
    """The points (1 10), (2 20) and so on."""
    return geometry(point(n, 10 * n) for n in range(1, count + 1))


def write(stem: Path, files: Files) -> Path:
    """Writes the set beside `stem`, and returns the path of its .shp, or else of its .dbf."""
    paths = {}
    for extension, content in files.items():
        paths[extension.lower()] = path = stem.with_name(f"{stem.name}.{extension}")
        path.write_bytes(content)
    return paths.get("shp") or paths["dbf"]


def zipped(layers: dict[str, Files], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    """A zip of sets, each keyed by its path without the extension."""
    into = io.BytesIO()
    with zipfile.ZipFile(into, "w", method) as archive:
        for stem, files in layers.items():
            for extension, content in files.items():
                archive.writestr(zipfile.ZipInfo(f"{stem}.{extension}"), content, method)
    return into.getvalue()
