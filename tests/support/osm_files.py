"""Writes small OpenStreetMap PBF files."""

from __future__ import annotations

import itertools
import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import parquets
from parquets import varint

Tags = dict[str, str | bytes]
CODECS = {"raw": 1, "zlib": 3, "lzma": 4, "lz4": 6, "zstd": 7}


class Node(NamedTuple):
    id: int
    x: float
    y: float
    tags: Tags = {}


class Way(NamedTuple):
    id: int
    nodes: Sequence[int]
    tags: Tags = {}
    places: Sequence[tuple[float, float]] = ()


class Relation(NamedTuple):
    id: int
    ways: Sequence[int]
    tags: Tags = {"type": "multipolygon", "landuse": "forest"}


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value % 2**64)


def sized(field: int, data: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(data)) + data if data else b""


def signed(value: int) -> int:
    return value << 1 ^ value >> 63


def blob(kind: str, content: bytes, codec: str) -> bytes:
    if codec == "zstd":  # One raw block.
        data = (
            struct.pack("<IBI", 0xFD2FB528, 0xA0, len(content))
            + (len(content) << 3 | 1).to_bytes(3, "little")
            + content
        )
    else:
        data = (
            zlib.compress(content, 1)
            if codec == "zlib"
            else parquets.compress(parquets.LZ4, content)
            if codec == "lz4"
            else content
        )
    body = number(2, len(content)) + sized(CODECS[codec], data)
    header = sized(1, kind.encode()) + number(3, len(body))
    return struct.pack(">I", len(header)) + header + body


def block(
    objects: Sequence[Node | Way | Relation], dense: bool, unit: int, unpacked: bool, mixed: bool
) -> bytes:
    """Each object is at version 3, from a second after 1970 for each of its id."""
    strings = {b"": 0}

    def packed(field: int, values: Iterable[int]) -> bytes:
        if unpacked:
            return b"".join(number(field, value) for value in values)
        return sized(field, b"".join(map(varint, values)))

    def steps(field: int, values: Iterable[int]) -> bytes:
        return packed(field, (signed(b - a) for a, b in itertools.pairwise([0, *values])))

    def indexes(texts: Iterable[str | bytes]) -> list[int]:
        return [strings.setdefault(t.encode() if isinstance(t, str) else t, len(strings)) for t in texts]

    def scaled(degrees: Iterable[float]) -> list[int]:
        return [round(value * 1e9 / unit) for value in degrees]

    def message(item: Node | Way | Relation) -> bytes:
        common = (
            packed(2, indexes(item.tags))
            + packed(3, indexes(item.tags.values()))
            + sized(4, number(1, 3) + number(2, item.id))
        )
        if isinstance(item, Node):
            y, x = map(signed, scaled([item.y, item.x]))
            return sized(1, number(1, signed(item.id)) + common + number(8, y) + number(9, x))
        if isinstance(item, Relation):
            members = (
                packed(8, [0] * (len(item.ways) + 1))
                + steps(9, [1, *item.ways])
                + packed(10, [0] + [1] * len(item.ways))
            )
            return sized(4, number(1, item.id) + common + members)
        places = steps(9, scaled(y for _, y in item.places)) + steps(10, scaled(x for x, _ in item.places))
        return sized(3, number(1, item.id) + common + steps(8, item.nodes) + places)

    def dense_nodes(nodes: Sequence[Node]) -> bytes:
        tags = [i for node in nodes for i in [*indexes(itertools.chain(*node.tags.items())), 0]]
        ids = [node.id for node in nodes]
        places = steps(8, scaled(node.y for node in nodes)) + steps(9, scaled(node.x for node in nodes))
        return sized(
            2, steps(1, ids) + sized(5, packed(1, [3] * len(ids)) + steps(2, ids)) + places + packed(10, tags)
        )

    groups = b""
    for kind, group in itertools.groupby(objects, (lambda _: None) if mixed else type):
        items = list(group)
        nodes = [item for item in items if isinstance(item, Node)]
        groups += sized(2, dense_nodes(nodes) if dense and kind is Node else b"".join(map(message, items)))
    return sized(1, b"\n\0" + b"".join(sized(1, text) for text in strings)) + groups + number(17, unit)


def pbf(
    objects: Sequence[Node | Way | Relation],
    *,
    codec: str = "zlib",
    dense: bool = True,
    unit: int = 100,
    unpacked: bool = False,
    mixed: bool = False,
    per_block: int = 8000,
    required: str = "DenseNodes",
    optional: str = "",
) -> bytes:
    features = sized(4, b"OsmSchema-V0.6") + sized(4, required.encode()) + sized(5, optional.encode())
    blocks = (
        block(objects[at : at + per_block], dense, unit, unpacked, mixed)
        for at in range(0, len(objects), per_block)
    )
    return blob("OSMHeader", features, codec) + b"".join(
        blob("OSMData", content, codec) for content in blocks
    )


def square(first: int, low: float, high: float) -> list[Node]:
    return [
        Node(first + i, x, y) for i, (x, y) in enumerate([(low, low), (high, low), (high, high), (low, high)])
    ]


def village() -> list[Node | Way | Relation]:
    """A cafe, a path, a house, and a forest with a clearing."""
    return [
        *square(1, 0, 10),
        *square(5, 2, 4),
        Node(9, 7.4246157, 43.7384176, {"amenity": "cafe", "name": "Café"}),
        Way(1, [1, 2, 3], {"highway": "path"}),
        Way(2, [1, 4, 3]),
        Way(3, [5, 6, 7, 8, 5], {"building": "yes"}),
        Relation(1, [3, 2, 1]),
    ]
