"""Small Parquet files as other writers make them, and edits to the footer of any file.

A Thrift struct is a dict from field id to (type, value). A list's value is (element type, [values]).
"""

from __future__ import annotations

import gzip
import json
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Struct = dict[int, tuple[int, Any]]

BOOL, I8, I32, I64, F64, BINARY, LIST, STRUCT = 1, 3, 5, 6, 7, 8, 9, 12
BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTES, FIXED = range(8)
PLAIN, RLE, DELTA, DELTA_LENGTH, DELTA_PREFIX, DICTIONARY, SPLIT = 0, 3, 5, 6, 7, 8, 9
NONE, SNAPPY, GZIP, LZO, LZ4 = 0, 1, 2, 3, 7
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, LIST_OF, DECIMAL = 0, 1, 3, 5
FORMATS = {INT32: "<i", INT64: "<q", FLOAT: "<f", DOUBLE: "<d"}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number: int) -> bytes:
    return varint(number << 1 if number >= 0 else ~(number << 1))


def encode(kind: int, value: Any) -> bytes:
    if kind == STRUCT:
        out, last = b"", 0
        for key, (inner, member) in sorted(value.items()):
            code = (1 if member else 2) if inner == BOOL else inner
            out += bytes([key - last << 4 | code]) if key - last < 16 else bytes([code]) + zigzag(key)
            out += b"" if inner == BOOL else encode(inner, member)
            last = key
        return out + b"\0"
    if kind == LIST:
        inner, items = value
        head = bytes([min(len(items), 15) << 4 | inner]) + (varint(len(items)) if len(items) > 14 else b"")
        return head + b"".join(encode(inner, item) for item in items)
    if kind == BINARY:
        return varint(len(value)) + bytes(value)
    if kind == F64:
        return struct.pack("<d", value)
    return bytes([value]) if kind <= I8 else zigzag(value)


class Decoder:
    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def read(self, kind: int) -> Any:
        if kind == STRUCT:
            members: Struct = {}
            key = 0
            while head := self.take(1)[0]:
                key = key + (head >> 4) if head >> 4 else self.read(I32)
                code = head & 15
                members[key] = (BOOL, code == 1) if code <= 2 else (code, self.read(code))
            return members
        if kind == LIST:
            head = self.take(1)[0]
            count = head >> 4 if head >> 4 < 15 else self.varint()
            return head & 15, [self.read(head & 15) for _ in range(count)]
        if kind == BINARY:
            return self.take(self.varint())
        if kind == F64:
            return struct.unpack("<d", self.take(8))[0]
        if kind <= I8:
            return self.take(1)[0]
        number = self.varint()
        return number >> 1 ^ -(number & 1)


def split(path: Path) -> tuple[bytes, Struct]:
    """All that comes before the footer, and the footer."""
    data = path.read_bytes()
    start = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
    return data[:start], Decoder(data, start).read(STRUCT)


def join(path: Path, body: bytes, footer: Struct) -> Path:
    tail = encode(STRUCT, footer)
    path.write_bytes(body + tail + struct.pack("<I", len(tail)) + b"PAR1")
    return path


def items(parent: Struct, key: int) -> list[Any]:
    found: list[Any] = parent[key][1][1]
    return found


def chunk(footer: Struct, name: str, group: int = 0) -> Struct:
    """The ColumnChunk of the leaf with that dotted name. Its ColumnMetaData is member 3."""
    chunks: list[Struct] = items(items(footer, 4)[group], 1)
    return next(found for found in chunks if b".".join(items(found[3][1], 3)) == name.encode())


def edit_geo(path: Path, change: Callable[[dict[str, Any]], object]) -> None:
    """Lets `change` edit the primary column's entry in the geo key."""
    body, footer = split(path)
    pair = next(pair for pair in items(footer, 5) if pair[1][1] == b"geo")
    geo = json.loads(pair[2][1])
    change(geo["columns"][geo["primary_column"]])
    pair[2] = (BINARY, json.dumps(geo).encode())
    join(path, body, footer)


def pack(values: Sequence[int], width: int, multiple: int) -> bytes:
    padded = -(-len(values) // multiple) * multiple
    return sum(value << i * width for i, value in enumerate(values)).to_bytes(padded * width // 8, "little")


def hybrid(values: Sequence[int], width: int) -> bytes:
    if len(set(values)) == 1:
        return varint(len(values) << 1) + values[0].to_bytes((width + 7) // 8, "little")
    return varint(-(-len(values) // 8) << 1 | 1) + pack(values, width, 8)


def delta(values: Sequence[int]) -> bytes:
    out = varint(128) + varint(4) + varint(len(values)) + zigzag(values[0] if values else 0)
    steps = [after - before for before, after in zip(values, values[1:], strict=False)]
    for start in range(0, len(steps), 128):
        block = steps[start : start + 128]
        minis = [[step - min(block) for step in block[i : i + 32]] for i in range(0, 128, 32)]
        widths = [max(mini, default=0).bit_length() for mini in minis]
        out += zigzag(min(block)) + bytes(widths) + b"".join(map(pack, minis, widths, [32] * 4))
    return out


def prefixed(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def plain(physical: int, values: Sequence[Any]) -> bytes:
    if physical == BOOLEAN:
        return pack(values, 1, 8)
    if physical in FORMATS:
        return b"".join(struct.pack(FORMATS[physical], value) for value in values)
    return b"".join(map(prefixed, values) if physical == BYTES else values)


def encode_values(physical: int, encoding: int, values: Sequence[Any], dictionary: list[Any]) -> bytes:
    if encoding == DICTIONARY:
        width = max(len(dictionary) - 1, 0).bit_length()
        return bytes([width]) + hybrid([dictionary.index(value) for value in values], width)
    if encoding == RLE:
        return prefixed(hybrid(values, 1))
    if encoding == DELTA:
        return delta(values)
    if encoding == DELTA_LENGTH:
        return delta([len(value) for value in values]) + b"".join(values)
    if encoding == DELTA_PREFIX:
        pairs = zip([b"", *values], values, strict=False)
        shared = [max(n for n in range(len(new) + 1) if old.startswith(new[:n])) for old, new in pairs]
        suffixes = [value[n:] for value, n in zip(values, shared, strict=True)]
        return delta(shared) + encode_values(physical, DELTA_LENGTH, suffixes, [])
    data = plain(physical, values)
    width = len(data) // max(len(values), 1)
    return b"".join(data[i::width] for i in range(width)) if encoding == SPLIT else data


def snappy(data: bytes) -> bytes:
    out = varint(len(data))
    for start in range(0, len(data), 8):
        part = data[start : start + 8]
        earlier = data.rfind(part, max(start - 60000, 0), start)
        size = len(part) - 1 << 2
        out += bytes([size]) + part if earlier < 0 else struct.pack("<BH", size | 2, start - earlier)
    return out


def compress(codec: int, data: bytes) -> bytes:
    if codec == LZ4:
        more = len(data) - 15
        return (
            bytes([len(data) << 4]) if more < 0 else bytes([240, *[255] * (more // 255), more % 255])
        ) + data
    return snappy(data) if codec == SNAPPY else gzip.compress(data, mtime=0) if codec == GZIP else data


class Leaf(NamedTuple):
    path: list[str]
    physical: int
    entries: list[tuple[int, int, Any]]  # Repetition level, definition level, and the value or None.
    max_repetition: int = 0
    max_definition: int = 1
    encoding: int = PLAIN


class Column(NamedTuple):
    elements: list[Struct]
    leaves: list[Leaf]


def element(name: str, repetition: int, *, physical: int = -1, children: int = 0, note: int = -1) -> Struct:
    node: Struct = {3: (I32, repetition), 4: (BINARY, name.encode())}
    node |= {5: (I32, children)} if children else {1: (I32, physical)}
    return node | ({6: (I32, note)} if note >= 0 else {})


def flat(name: str, physical: int, values: Sequence[Any], encoding: int = PLAIN, note: int = -1) -> Column:
    """An optional column. Strings make it text."""
    note = UTF8 if any(isinstance(value, str) for value in values) else note
    entries = [(0, int(v is not None), v.encode() if isinstance(v, str) else v) for v in values]
    node = element(name, OPTIONAL, physical=physical, note=note)
    if physical == FIXED:
        node[2] = (I32, len(next(value for value in values if value)))
    return Column([node], [Leaf([name], physical, entries, encoding=encoding)])


def group(name: str, members: Sequence[Column]) -> Column:
    """A required struct."""
    elements = [element(name, REQUIRED, children=len(members))]
    elements += [node for member in members for node in member.elements]
    return Column(elements, [leaf._replace(path=[name, *leaf.path]) for m in members for leaf in m.leaves])


def tags(name: str, maps: Sequence[dict[str, str | None] | None]) -> Column:
    keys: list[tuple[int, int, Any]] = []
    values: list[tuple[int, int, Any]] = []
    for row in maps:
        if not row:
            keys.append((0, int(row is not None), None))
            values.append(keys[-1])
        for i, (key, value) in enumerate((row or {}).items()):
            keys.append((min(i, 1), 2, key.encode()))
            values.append((min(i, 1), 2, None) if value is None else (min(i, 1), 3, value.encode()))
    elements = [
        element(name, OPTIONAL, children=1, note=MAP),
        element("key_value", REPEATED, children=2),
        element("key", REQUIRED, physical=BYTES, note=UTF8),
        element("value", OPTIONAL, physical=BYTES, note=UTF8),
    ]
    path = [name, "key_value"]
    return Column(
        elements, [Leaf([*path, "key"], BYTES, keys, 1, 2), Leaf([*path, "value"], BYTES, values, 1, 3)]
    )


def older_lists() -> list[Column]:
    """[[1, 2], []] in each older spelling. Those that end in "_struct" hold {"n": 1} and so on."""
    number = element("n", REQUIRED, physical=INT32)
    repeated = element("n", REPEATED, physical=INT32)

    def column(name: str, *inner: Struct, marked: bool = True) -> Column:
        outer = [element(name, REQUIRED, children=1, note=3)] if marked else []
        return Column([*outer, *inner], [Leaf([name], INT32, [(0, 1, 1), (1, 1, 2), (0, 0, None)], 1, 1)])

    return [
        column("bare", element("bare", REPEATED, physical=INT32), marked=False),
        column("bare_struct", element("bare_struct", REPEATED, children=1), number, marked=False),
        column("two_levels", repeated),
        column("any_names", element("bag", REPEATED, children=1), number),
        column("array_struct", element("array", REPEATED, children=1), number),
        column("tuple_struct", element("tuple_struct_tuple", REPEATED, children=1), number),
    ]


def lines(name: str, rows: Sequence[Sequence[tuple[float, float]]]) -> Column:
    """Lists of x and y, as GeoArrow stores a linestring."""
    elements = [element(name, OPTIONAL, children=1, note=LIST_OF), element("list", REPEATED, children=1)]
    elements.append(element("element", REQUIRED, children=2))
    leaves = []
    for axis, letter in enumerate("xy"):
        elements.append(element(letter, REQUIRED, physical=DOUBLE))
        entries = [(min(i, 1), 2, vertex[axis]) for row in rows for i, vertex in enumerate(row)]
        leaves.append(Leaf([name, "list", "element", letter], DOUBLE, entries, 1, 2))
    return Column(elements, leaves)


def point(x: float, y: float) -> bytes:
    return struct.pack("<BI2d", 1, 1, x, y)


def geo_key(**entry: Any) -> dict[str, str]:
    column = {"encoding": "WKB", "geometry_types": [], **entry}
    return {
        "geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}})
    }


def page(kind: int, details: Struct, raw: bytes, packed: bytes, codec: int) -> bytes:
    stored = raw + compress(codec, packed)
    sizes: Struct = {1: (I32, kind), 2: (I32, len(raw) + len(packed)), 3: (I32, len(stored))}
    return encode(STRUCT, sizes | {{0: 5, 2: 7, 3: 8}[kind]: (STRUCT, details)}) + stored


def numbered(*values: int) -> Struct:
    return {key: (I32, value) for key, value in enumerate(values, 1)}


def pages(leaf: Leaf, codec: int, version: int, page_entries: int) -> bytes:
    dictionary = list(dict.fromkeys(value for _, _, value in leaf.entries if value is not None))
    out = b""
    if leaf.encoding == DICTIONARY:
        out = page(2, numbered(len(dictionary), PLAIN), b"", plain(leaf.physical, dictionary), codec)
    for start in range(0, len(leaf.entries), page_entries):
        repetitions, definitions, values = zip(*leaf.entries[start : start + page_entries], strict=True)
        present = [value for value in values if value is not None]
        streams = [(repetitions, leaf.max_repetition), (definitions, leaf.max_definition)]
        levels = [hybrid(stream, most.bit_length()) if most else b"" for stream, most in streams]
        data = encode_values(leaf.physical, leaf.encoding, present, dictionary)
        if version == 1:
            data = b"".join(prefixed(stream) for stream in levels if stream) + data
            out += page(0, numbered(len(values), leaf.encoding, RLE, RLE), b"", data, codec)
        else:
            counts = (len(values), len(values) - len(present), repetitions.count(0))
            details = numbered(*counts, leaf.encoding, len(levels[1]), len(levels[0]))
            out += page(3, details, b"".join(levels), data, codec)
    return out


def write(
    path: Path,
    columns: Sequence[Column],
    pairs: dict[str, str] | None = None,
    *,
    codec: int = NONE,
    version: int = 1,
    page_entries: int = 1000,
) -> Path:
    """One row group. Pages are cut by entries, so a map's row may span two."""
    body, chunks = b"PAR1", []
    leaves = [leaf for column in columns for leaf in column.leaves]
    for leaf in leaves:
        data = pages(leaf, codec, version, page_entries)
        names = (LIST, (BINARY, [name.encode() for name in leaf.path]))
        meta: Struct = {1: (I32, leaf.physical), 2: (LIST, (I32, [leaf.encoding])), 3: names, 4: (I32, codec)}
        meta |= {5: (I64, len(leaf.entries)), 6: (I64, len(data)), 7: (I64, len(data)), 9: (I64, len(body))}
        chunks.append({2: (I64, 0), 3: (STRUCT, meta)})
        body += data
    rows = (I64, sum(repetition == 0 for repetition, _, _ in leaves[0].entries))
    root: Struct = {4: (BINARY, b"schema"), 5: (I32, len(columns))}
    keyed = [{1: (BINARY, key.encode()), 2: (BINARY, value.encode())} for key, value in (pairs or {}).items()]
    footer: Struct = {
        1: (I32, 1),
        2: (LIST, (STRUCT, [root, *(node for column in columns for node in column.elements)])),
        3: rows,
        4: (LIST, (STRUCT, [{1: (LIST, (STRUCT, chunks)), 2: (I64, len(body)), 3: rows}])),
        5: (LIST, (STRUCT, keyed)),
    }
    return join(path, body, footer)


def every_encoding(rows: int) -> list[Column]:
    """Points, and columns with nulls whose names start with the type of their values."""

    def holed(make: Callable[[int], Any]) -> list[Any]:
        return [None if i % 7 == 3 else make(i) for i in range(rows)]

    words, numbers = holed(lambda i: f"wörd {i // 3}"), holed(lambda i: i * i - 40)
    return [
        flat("geometry", BYTES, [point(i, -i) for i in range(rows)]),
        *(flat(f"text_{e}", BYTES, words, e) for e in (PLAIN, DICTIONARY, DELTA_LENGTH, DELTA_PREFIX)),
        *(
            flat(f"int_{p}_{e}", p, numbers, e)
            for p in (INT32, INT64)
            for e in (PLAIN, DICTIONARY, DELTA, SPLIT)
        ),
        *(
            flat(f"real_{p}_{e}", p, holed(lambda i: i / 4), e)
            for p in (FLOAT, DOUBLE)
            for e in (PLAIN, SPLIT)
        ),
        *(flat(f"bool_{e}", BOOLEAN, holed(lambda i: i % 3 == 0), e) for e in (PLAIN, RLE)),
        tags("map_tags", holed(lambda i: {f"k{n}": f"v{i}" if n else None for n in range(i % 4)})),
    ]


# {"a": ["x", null]}, where "a" is the first of a variant's keys.
VARIANT_OBJECT = b"\x02\1\0\0\x08" + b"\x03\2\0\2\3" + b"\x05x" + b"\0"
# The schema {"wait": duration("s")}, as Arrow serialises it.
ARROW_WAIT_IN_SECONDS = (
    "/////3gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQ"
    "ABAAAAAAAAESEAAAABwAAAAEAAAAAAAAAAQAAAB3YWl0AAAGAAgABgAGAAAAAAAAAAAAAAA="
)


def variant(name: str, values: Sequence[bytes]) -> Column:
    """Not shredded, and with the one key "a"."""
    column = group(
        name, [flat("metadata", BYTES, [b"\1\1\0\1a"] * len(values)), flat("value", BYTES, values)]
    )
    column.elements[0][10] = (STRUCT, {16: (STRUCT, {})})
    return column
