"""Files without page checksums, so that mutations reach the decoders."""

from pathlib import Path

import parquets as pq


def seeds(folder: Path) -> None:
    columns = pq.every_encoding(12)
    codecs = [pq.NONE, pq.SNAPPY, pq.NONE, pq.GZIP, pq.NONE, pq.LZ4]
    for i, column in enumerate(columns):
        path = folder / f"encoding-{i}.parquet"
        codec = codecs[i % len(codecs)]
        pq.write(path, [columns[0], column], pq.geo_key(), codec=codec, version=1 + i % 2, page_entries=7)

    pq.write(folder / "older-lists.parquet", pq.older_lists(), page_entries=2)
    tags = pq.tags("tags", [{"a": "b", "c": None}, None, {}])
    tracks = pq.lines("tracks", [[(0, 0), (1, 1)], [(2, 2)], [(3, 4), (5, 6), (7, 8)]])
    for version in (1, 2):
        nested = [pq.group("outer", [tags, tracks])]
        pq.write(
            folder / f"nested-{version}.parquet", nested, {"license": "x"}, version=version, page_entries=3
        )

    variant = pq.variant("v", [pq.VARIANT_OBJECT, b"\x0c\7"])
    pq.write(folder / "variant.parquet", [variant])
    waits = [pq.flat("wait", pq.INT64, [5])]
    pq.write(folder / "arrow.parquet", waits, {"ARROW:schema": pq.ARROW_WAIT_IN_SECONDS})
    large = pq.flat("text", pq.BYTES, [f"{n:0900}" for n in range(12)] * 2, pq.DICTIONARY)
    for codec in [pq.SNAPPY, pq.GZIP, pq.LZ4]:  # Pages that go onto the shelf.
        pq.write(folder / f"shelved-{codec}.parquet", [large], codec=codec)

    sides = ["xmin", "ymin", "xmax", "ymax"]
    box = pq.group("bbox", [pq.flat(side, pq.FLOAT, [1.0, 1.0]) for side in sides])
    decimal = pq.flat("price", pq.FIXED, [b"\xff\xfe", b"\0\7"], pq.DELTA_PREFIX, pq.DECIMAL)
    decimal.elements[0] |= {7: (pq.I32, 2), 8: (pq.I32, 4)}
    stamp = pq.flat("stamp", pq.INT96, [bytes(8) + (2440588).to_bytes(4, "little"), None])
    key = pq.geo_key(
        geometry_types=["Point"],
        bbox=[1, 1, 1, 1],
        crs=None,
        orientation="counterclockwise",
        covering={"bbox": {side: ["bbox", side] for side in sides}},
    )
    recipe = {"shapemill": '{"version":1,"columns":"price","bbox":[0,0,9,9],"widened":{"price":"text"}}'}
    points = pq.flat("geometry", pq.BYTES, [pq.point(1, 1)] * 2)
    covered = pq.write(folder / "covered.parquet", [points, decimal, stamp, box], key | recipe)
    pq.write(folder / "undeclared.parquet", [points, box], pq.geo_key())
    lines = pq.lines("geometry", [[(0, 0), (1, 1)], [(2, 2), (3, 4), (5, 6)]])
    pq.write(folder / "lines.parquet", [lines], pq.geo_key(encoding="linestring"), page_entries=3)

    body, footer = pq.split(covered)
    for side in sides:
        one = (pq.BINARY, pq.plain(pq.FLOAT, [1.0]))
        chunk = pq.chunk(footer, f"bbox.{side}")
        meta = chunk[3][1]
        meta[12] = (pq.STRUCT, {3: (pq.I64, 0), 5: one, 6: one, 7: (pq.BOOL, True)})
        place = {1: meta[9], 2: (pq.I32, meta[7][1]), 3: (pq.I64, 0)}
        bounds = (pq.LIST, (pq.BINARY, [one[1]]))
        indexes: dict[int, pq.Struct] = {
            4: {1: (pq.LIST, (pq.STRUCT, [place]))},
            6: {1: (pq.LIST, (pq.BOOL, [2])), 2: bounds, 3: bounds, 5: (pq.LIST, (pq.I64, [0]))},
        }
        for member, index in indexes.items():
            data = pq.encode(pq.STRUCT, index)
            chunk |= {member: (pq.I64, len(body)), member + 1: (pq.I32, len(data))}
            body += data
    pq.join(folder / "indexed.parquet", body, footer)
