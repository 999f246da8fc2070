"""FlatGeobuf as other writers make it. A table is a dict by field number."""

from __future__ import annotations

import struct
from typing import Any

Table = dict[int, Any]  # bytes for a number, str, Vector, Table, or a list of tables.


class Vector(bytes):
    count_of: int


def vector(code: str, *values: float) -> Vector:
    made = Vector(struct.pack(f"<{len(values)}{code}", *values))
    made.count_of = len(values)
    return made


def _add(out: bytearray, place: int, value: Any) -> None:
    """Appends `value`, and points the offset at `place` to it."""
    children: list[tuple[int, Any]] = []
    if isinstance(value, dict):
        slots, body = [0] * (max(value, default=-1) + 1), b""
        start = len(out) + 4 + 2 * len(slots)
        for number, field in value.items():
            slots[number] = 4 + len(body)
            body += field if type(field) is bytes else bytes(4)
            children += [] if type(field) is bytes else [(start + slots[number], field)]
        size = start - len(out)
        out += struct.pack(f"<{2 + len(slots)}Hi", size, 4 + len(body), *slots, size) + body
    elif isinstance(value, list):
        start = len(out)
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
        children = [(start + 4 + 4 * i, item) for i, item in enumerate(value)]
    else:
        start, items = len(out), vector("B", *value.encode()) if isinstance(value, str) else value
        out += struct.pack("<I", items.count_of) + items
    struct.pack_into("<I", out, place, start - place)
    for child in children:
        _add(out, *child)


def sized(root: Table) -> bytes:
    out = bytearray(4)
    _add(out, 0, root)
    return struct.pack("<I", len(out)) + bytes(out)


def shape(kind: int, *xy: float, ends: tuple[int, ...] = (), parts: tuple[Table, ...] = ()) -> Table:
    return {0: vector("I", *ends), 1: vector("d", *xy), 6: bytes([kind]), 7: list(parts)}


def feature(geometry: Table, *values: bytes) -> bytes:
    properties = b"".join(struct.pack("<H", i) + value for i, value in enumerate(values))
    return sized({0: geometry, 1: vector("B", *properties)})


def text(value: str) -> bytes:
    return struct.pack("<I", len(value.encode())) + value.encode()


def file(
    columns: dict[str, int], features: list[bytes], count: int = 0, index: bytes = b"", kind: int = 0
) -> bytes:
    header = {
        2: bytes([kind]),
        7: [{0: name, 1: bytes([code])} for name, code in columns.items()],
        8: struct.pack("<Q", count),
        9: struct.pack("<H", 16 if index else 0),
        10: {1: struct.pack("<i", 4326)},
    }
    return b"fgb\3fgb\1" + sized(header) + index + b"".join(features)
