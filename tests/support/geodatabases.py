"""Small File Geodatabases for tests.

    wells = Table([Field("name", TEXT)], {1: [point(1, 2), "ash"], 5: [None, "elm"]}, POINTS)
    write(folder / "in.gdb", files({"wells": wells}))

`files` gives a dict from file name to content, so a test can damage any of it before writing it.
"""

from __future__ import annotations

import struct
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

INT16, INT32, FLOAT, DOUBLE, TEXT, DATETIME, OBJECT_ID, SHAPE, BLOB, RASTER = range(10)
GUID, GLOBAL_ID, XML, INT64, DATE, TIME, DATETIME_OFFSET = range(10, 17)
NO_SHAPES, POINTS, MULTIPOINTS, LINES, POLYGONS, PATCHES = 0, 1, 2, 3, 4, 9
HAS_Z, HAS_M, HAS_CURVES, OUT_OF_LINE = 1 << 31, 1 << 30, 1 << 29, 0x400
LAYER, CODED, RANGE = "70737809", "8C368B12", "C29DA988"
RELATIONSHIP, RASTER_ITEM = "B606A7E1", "5ED667A3"

ORIGIN, SCALE = -(2**24), 2**12  # This grid holds small binary fractions exactly.
PACKING = {INT16: "h", INT32: "i", FLOAT: "f", INT64: "q"} | dict.fromkeys(
    (DOUBLE, DATETIME, DATE, TIME), "d"
)
UTM = (
    'PROJCS["ETRS_1989_UTM_Zone_32N",GEOGCS["GCS_ETRS_1989",DATUM["D_ETRS_1989",'
    'SPHEROID["GRS_1980",6378137.0,298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],'
    'PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",0.0],'
    'PARAMETER["Central_Meridian",9.0],PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],'
    'UNIT["Meter",1.0]]'
)
Files = dict[str, bytes]


class Field(NamedTuple):
    name: str
    kind: int
    alias: str = ""


@dataclass
class Table:
    fields: Sequence[Field]
    rows: dict[int, Sequence[Any]]  # By object id. The shape comes first, if the table has any.
    kind: int = NO_SHAPES
    flags: int = 0
    wkt: str = UTM
    version: int = 3
    offset_width: int = 5
    is_utf16: bool = False
    order: Sequence[int] = ()  # Of the ids in the file, if edits have moved rows.
    has_fields_last: bool = False


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def signed(number: int) -> bytes:
    size = abs(number)
    return varint(size >> 6 << 7 | (number < 0) << 6 | size & 0x3F)


def steps(value: float | None) -> int:
    return -1 if value is None else round((value - ORIGIN) * SCALE)


def point(*ordinates: float | None, flags: int = 0) -> bytes:
    return varint(52 | flags) + b"".join(varint(steps(value) + 1) for value in ordinates)


def arc(x: float, y: float, flags: int = 0x80) -> bytes:
    """Through the point; or with other flags around it, and then 0x8 is counter-clockwise."""
    return b"\1" + struct.pack("<2dI", x, y, flags)


def bezier(*controls: float) -> bytes:
    return b"\4" + struct.pack("<4d", *controls)


def ellipse(x: float, y: float, rotation: float, semi_major: float, ratio: float, flags: int) -> bytes:
    return b"\5" + struct.pack("<5dI", x, y, rotation, semi_major, ratio, flags)


def shape(
    kind: int,
    parts: Sequence[Sequence[tuple[float, float]]],
    z: Sequence[float] = (),
    m: Sequence[float | None] | bytes = (),
    curves: dict[int, bytes] | None = None,
    part_types: Sequence[int] = (),
    box: Sequence[int] = (),
) -> bytes:
    """`curves` are by the index of their first vertex. `m` may be given as its bytes, and `box` in steps."""
    xs, ys = ([steps(vertex[axis]) for part in parts for vertex in part] for axis in (0, 1))
    code = {MULTIPOINTS: 53, LINES: 50, POLYGONS: 51, PATCHES: 54}[kind]
    code |= HAS_Z * bool(z) | HAS_M * bool(m) | HAS_CURVES * bool(curves)
    code = {50: 3, 51: 5}.get(code, code)  # Flat shapes with no curves have types of their own.
    counts = [len(xs), *[0] * (kind == PATCHES), *[len(parts)] * (kind != MULTIPOINTS)]
    counts += [len(curves)] if curves else []
    box = box or [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
    data = b"".join(map(varint, [code, *counts, *box, *map(len, parts[:-1]), *part_types]))
    for (x0, y0), (x1, y1) in pairwise([(0, 0), *zip(xs, ys, strict=True)]):
        data += signed(x1 - x0) + signed(y1 - y0)
    for extra in (z, m):
        if isinstance(extra, bytes):
            data += extra
        else:
            data += b"".join(signed(b - a) for a, b in pairwise([0, *map(steps, extra)]))
    return data + b"".join(varint(start) + curve for start, curve in (curves or {}).items())


def name_of(text: str) -> bytes:
    return bytes([len(text)]) + text.encode("utf-16le")


def describe(field: Field, table: Table) -> bytes:
    start = name_of(field.name) + name_of(field.alias) + bytes([field.kind])
    if field.kind == TEXT:
        return start + struct.pack("<iB", 255, 1) + b"\2no"  # With a default value.
    if field.kind == SHAPE:
        wkt = table.wkt.encode("utf-16le")
        grid = [ORIGIN, ORIGIN, SCALE, ORIGIN, SCALE, ORIGIN, SCALE, 0, 0, 0]
        extent = [float("nan")] * (4 + 2 * bool(table.flags & HAS_Z) + 2 * bool(table.flags & HAS_M))
        numbers = struct.pack(f"<{len(grid + extent)}dBId", *grid, *extent, 0, 1, 0)
        return start + struct.pack("<BBH", 0, 1, len(wkt)) + wkt + b"\7" + numbers
    if field.kind == RASTER:
        return start + b"\0\1" + name_of("photo") + b"\0\0\0\1"
    has_default = field.kind in PACKING or field.kind == DATETIME_OFFSET
    return start + bytes([0, field.kind != OBJECT_ID]) + b"\0" * has_default


def pack(kind: int, value: Any, table: Table) -> bytes:
    if kind in PACKING or kind == RASTER:
        return struct.pack("<" + PACKING.get(kind, "i"), value)
    if kind == DATETIME_OFFSET:
        return struct.pack("<dh", *value)
    if kind in (GUID, GLOBAL_ID):
        return uuid.UUID(value).bytes_le
    if isinstance(value, str):
        value = value.encode("utf-16le" if table.is_utf16 and kind == TEXT else "utf-8")
    return varint(len(value)) + bytes(value)


def index_of(table: Table, offsets: dict[int, int]) -> bytes:
    blocks = sorted({(key - 1) // 1024 for key in offsets})
    highest, width = max(offsets, default=0), table.offset_width
    slots = b"".join(
        offsets.get(1024 * block + slot + 1, 0).to_bytes(width, "little")
        for block in blocks
        for slot in range(1024)
    )
    is_sparse = blocks != list(range(len(blocks)))
    bits = sum(1 << block for block in blocks)
    if table.version == 4:
        sparse = b"\1\0\1".ljust(22, b"\0") + bits.to_bytes(32768, "little") + b"\1".ljust(52, b"\0")
        trailer = struct.pack("<QI", highest, len(sparse) * is_sparse) + (sparse if is_sparse else bytes(8))
        return struct.pack("<IQI", 4, len(blocks), width) + slots + trailer
    words = (highest // 1024 // 32 + 1) * is_sparse
    trailer = struct.pack("<4I", words, highest // 1024 + 1, len(blocks), 0)
    trailer += (bits * is_sparse).to_bytes(4 * words, "little")
    return struct.pack("<4I", 3, len(blocks), highest, width) + slots + trailer


def encode(table: Table) -> tuple[bytes, bytes]:
    """Its .gdbtable and its .gdbtablx."""
    fields = [*[Field("SHAPE", SHAPE)] * bool(table.kind), *table.fields]
    flags = table.kind | table.flags | 0x100 * (not table.is_utf16)
    section = struct.pack("<IIH", 4, flags, len(fields) + 1)
    section += b"".join(describe(field, table) for field in [Field("OBJECTID", OBJECT_ID), *fields])
    section = struct.pack("<I", len(section)) + section
    body, offsets = bytearray(b"" if table.has_fields_last else section), {}
    for key in table.order or table.rows:
        values = table.rows[key]
        row = sum((value is None) << i for i, value in enumerate(values)).to_bytes(
            (len(fields) + 7) // 8, "little"
        )
        row += b"".join(pack(f.kind, v, table) for f, v in zip(fields, values, strict=True) if v is not None)
        offsets[key] = 40 + len(body)
        body += struct.pack("<I", len(row)) + row
    fields_at = 40 + len(body) * table.has_fields_last
    body += section * table.has_fields_last
    count = len(offsets)
    header = struct.pack(
        "<4I3Q", table.version, count * (table.version == 3), 0, 5, count, 40 + len(body), fields_at
    )
    return header + body, index_of(table, offsets)


def xml(**elements: object) -> str:
    """A list gives one element for each of its items."""
    return "".join(
        f"<{tag}>{item}</{tag}>"
        for tag, content in elements.items()
        for item in (content if isinstance(content, list) else [content])
    )


def coded(labels: dict[Any, str]) -> str:
    return xml(CodedValues=xml(CodedValue=[xml(Name=label, Code=code) for code, label in labels.items()]))


def files(layers: dict[str, Table], items: Sequence[tuple[str, str, str]] = ()) -> Files:
    """An item is its type, its name and its XML. The first layer's files are called a00000003."""
    definitions = Table(
        [Field("Type", GUID), Field("Name", TEXT), Field("Definition", XML)],
        {key: [kind.ljust(32, "0"), name, text] for key, (kind, name, text) in enumerate(items, 1)},
    )
    names = ["GDB_SystemCatalog", "GDB_Items", *layers]
    catalog = Table(
        [Field("Name", TEXT), Field("FileFormat", INT32)], {k: [n, 0] for k, n in enumerate(names, 1)}
    )
    return {
        f"a{number:08x}.{extension}": content
        for number, table in enumerate([catalog, definitions, *layers.values()], 1)
        for extension, content in zip(("gdbtable", "gdbtablx"), encode(table), strict=True)
    }


def write(folder: Path, contents: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
