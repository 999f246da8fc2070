"""Writes the synthetic workloads that the benchmarks run on.

    workloads.py DIR [--scale 1.0] [--seed 1] [NAME ...]

buildings  2,000,000 small footprints, 6 fields, WGS 84 at 7 decimals
parcels      400,000 polygons (2% with a hole, 1% in two parts), 30 fields, UTM
roads        500,000 lines of 2 to 400 vertices, 5 fields, WGS 84
points     4,000,000 addresses, 5 fields, WGS 84
tracts       400,000 polygons that share every border with a neighbour, 3 fields, WGS 84
footprints 2,000,000 rows of gzipped CSV with a WKT column
features     500,000 buildings as GeoJSONSeq, with sparse OpenStreetMap-like tags
places     2,000,000 points as Parquet, with nested names, sources and addresses as Overture has them

Tracts arrive district by district. All others cluster in towns and arrive in no spatial order.
Needs numpy, pyarrow and pyproj.
"""

from __future__ import annotations

import argparse
import gzip
import itertools
import json
import math
import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj

Rng = np.random.Generator
Field = tuple[str, str, int, int]  # name, dBase type, width, decimals
Feature = tuple[list[np.ndarray], list[object]]  # parts, attribute values

POINT, LINE, POLYGON = 1, 3, 5
BLOCK = 20_000
DISTRICT_SIDE, TRACT_DEGREES = 16, 0.01
USES = ["residential"] * 6 + ["commercial", "industrial", "school", "farm", ""]
SYLLABLES = "an ber ca del é for gan hol in jo ker lü mar nor os pe ri sa to vil".split()
SUFFIXES = ["St", "Ave", "Rd", "Ln", "Way"]


def vocabulary(rng: Rng, count: int) -> list[str]:
    return ["".join(rng.choice(SYLLABLES, rng.integers(2, 5))).title() for _ in range(count)]


def sites(rng: Rng, count: int, box: tuple[float, float, float, float]) -> Iterator[np.ndarray]:
    """Positions around 400 towns of very unequal size."""
    low, high = np.array(box[:2]), np.array(box[2:])
    towns = rng.uniform(low, high, (400, 2))
    weight = 1 / np.arange(1, 401) ** 0.7
    for start in range(0, count, BLOCK):
        n = min(BLOCK, count - start)
        town = rng.choice(400, n, p=weight / weight.sum())
        yield from towns[town] + rng.normal(0, (high - low) / 150, (n, 2))


def outlines(rng: Rng, corners: list[int]) -> list[np.ndarray]:
    """A pool of closed, clockwise, simple rings of about unit radius."""
    pool = []
    for k in rng.choice(corners, 4096):
        angle = rng.uniform(0, 7) - (np.arange(k) + rng.uniform(0, 0.6, k)) * 2 * math.pi / k
        ring = np.column_stack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.8, 1, (k, 1))
        pool.append(np.vstack([ring, ring[:1]]))
    return pool


def buildings(rng: Rng, count: int) -> Iterator[Feature]:
    pool, names = outlines(rng, [4] * 7 + [6, 6, 8, 12]), vocabulary(rng, 3000)
    for i, site in enumerate(sites(rng, count, (77, 24, 84, 30))):
        a, b, c, d = rng.random(4)
        ring = np.round(site + pool[i % 4096] * (4e-5 + 1e-4 * a), 7)
        name = names[int(d * 59_999) % 3000] + " House" if d < 0.05 else ""
        yield (
            [ring],
            [
                100_000_000 + 7 * i,
                30 + 400 * a * a,
                3 + 20 * b**4,
                1 + int(6 * b**4),
                USES[int(c * len(USES))],
                name,
            ],
        )


def parcels(rng: Rng, count: int) -> Iterator[Feature]:
    pool, names = outlines(rng, [4, 5, 6, 8, 10, 14, 20, 40, 90]), vocabulary(rng, 20_000)
    for i, site in enumerate(sites(rng, count, (350e3, 5300e3, 650e3, 5900e3))):
        r = rng.random(24).tolist()
        size, ring = 10 + 60 * r[0], pool[i % 4096]
        parts = [site + ring * size]
        if r[1] < 0.02:
            parts.append(site + ring[::-1] * size * 0.2)
        elif r[1] < 0.03:
            parts.append(site + 3 * size + ring * size)
        word = [names[int(x * x * 20_000)] for x in r[2:6]]
        sold = f"{1960 + int(r[6] * 64)}{1 + int(r[7] * 12):02}{1 + int(r[8] * 28):02}"
        yield (
            parts,
            [
                i + 1,
                f"{int(r[9] * 1e3):03}-{int(r[10] * 1e4):04}-{i % 1000:03}",
                f"{word[0]}, {word[1]}",
                f"{1 + int(r[11] * 9000)} {word[2]} {SUFFIXES[i % 5]}",
                names[int(r[12] ** 3 * 200)],
                USES[int(r[13] * len(USES))],
                f"Lot {int(r[14] * 90)} block {int(r[15] * 40)} {word[3]} addition" if r[16] < 0.6 else "",
                sold if r[17] < 0.8 else "",
                "TF"[r[18] < 0.9],
                size * size * 2.4,
                size * 5.9,
                *[int(x**3 * 9000) * 100 for x in r[2:9]],
                *[int(x * 12) for x in r[9:15]],
                *[USES[int(x * 30)] if x < 0.3 else "" for x in r[18:24]],
            ],
        )


def roads(rng: Rng, count: int) -> Iterator[Feature]:
    names = vocabulary(rng, 20_000)
    for i, site in enumerate(sites(rng, count, (5, 47, 15, 55))):
        a, b, c = rng.random(3)
        steps = rng.normal((a - 0.5, b - 0.5), 0.25, (2 + int(398 * c**8), 2)) * 4e-4
        name = f"{names[int(a * a * 20_000)]} {SUFFIXES[i % 5]}" if b < 0.5 else ""
        yield (
            [np.round(site + steps.cumsum(0), 7)],
            [str(4_000_000 + 13 * i), USES[int(b * 10)], name, 10 * int(3 + a * 9), "FBT"[i % 3]],
        )


def points(rng: Rng, count: int) -> Iterator[Feature]:
    names = vocabulary(rng, 20_000)
    for i, site in enumerate(sites(rng, count, (-10, 36, 3, 44))):
        a, b, c = rng.random(3)
        yield (
            [np.round(site, 7)[None]],
            [
                i + 1,
                str(1 + int(a * a * 400)),
                f"{names[int(b * b * 20_000)]} {SUFFIXES[i % 5]}",
                names[int(c**3 * 400)],
                f"{10_000 + int(c**3 * 40_000)}",
            ],
        )


def district(rng: Rng, corner: np.ndarray) -> list[np.ndarray]:
    """A warped grid of clockwise rings, in which neighbours walk the same winding border both ways."""
    nodes = np.indices((DISTRICT_SIDE + 1,) * 2, float).transpose(1, 2, 0)
    nodes += rng.uniform(-0.25, 0.25, nodes.shape)

    def border(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        line = np.linspace(start, end, 2 + int(24 * rng.random() ** 3))
        line[1:-1] += rng.normal(0, 0.1 / len(line), line[1:-1].shape)
        rounded: np.ndarray = np.round(corner + line * TRACT_DEGREES, 7)
        return rounded

    cells, lines = range(DISTRICT_SIDE), range(DISTRICT_SIDE + 1)
    up = {(x, y): border(nodes[x, y], nodes[x, y + 1]) for x in lines for y in cells}
    across = {(x, y): border(nodes[x, y], nodes[x + 1, y]) for x in cells for y in lines}
    return [
        np.vstack([up[x, y], across[x, y + 1][1:], up[x + 1, y][-2::-1], across[x, y][-2::-1]])
        for x in cells
        for y in cells
    ]


def tracts(rng: Rng, count: int) -> Iterator[Feature]:
    names, size = vocabulary(rng, 3000), DISTRICT_SIDE**2
    for number, start in enumerate(range(0, count, size)):
        corner = np.array([-100, 35]) + np.array(divmod(number, 50)) * (DISTRICT_SIDE + 1) * TRACT_DEGREES
        rings = district(rng, corner)
        for k, cell in enumerate(rng.permutation(size)[: count - start]):
            yield [rings[cell]], [f"{number:05}{k:04}", names[number % 3000], int(rng.gamma(2, 600))]


def shape_record(kind: int, parts: list[np.ndarray]) -> tuple[bytes, list[float]]:
    xy = parts[0] if len(parts) == 1 else np.vstack(parts)
    box = xy.min(0).tolist() + xy.max(0).tolist()
    if kind == POINT:
        return struct.pack("<i", kind) + xy.tobytes(), box
    starts = [sum(map(len, parts[:k])) for k in range(len(parts))]
    head = struct.pack(f"<i4d2i{len(parts)}i", kind, *box, len(parts), len(xy), *starts)
    return head + xy.tobytes(), box


def dbf_cell(field: Field, value: object) -> bytes:
    _, kind, width, decimals = field
    if kind == "N":
        return f"{value:{width}.{decimals}f}".encode()
    return str(value).encode().ljust(width)


def write_shapefile(
    stem: Path, kind: int, epsg: int, fields: list[Field], features: Iterator[Feature], count: int
) -> None:
    extent = [math.inf, math.inf, -math.inf, -math.inf]
    with (
        open(stem.with_suffix(".shp"), "wb") as shp,
        open(stem.with_suffix(".shx"), "wb") as shx,
        open(stem.with_suffix(".dbf"), "wb") as dbf,
    ):
        shp.write(bytes(100))
        shx.write(bytes(100))
        dbf.write(
            struct.pack(
                "<4BIHH20x", 3, 126, 1, 1, count, 33 + 32 * len(fields), 1 + sum(f[2] for f in fields)
            )
        )
        for name, code, width, decimals in fields:
            dbf.write(struct.pack("<11sc4xBB14x", name.encode(), code.encode(), width, decimals))
        dbf.write(b"\r")
        offset = 100
        for number, (parts, values) in enumerate(features, 1):
            body, box = shape_record(kind, parts)
            extent = [*map(min, extent[:2], box[:2]), *map(max, extent[2:], box[2:])]
            shx.write(struct.pack(">2I", offset // 2, len(body) // 2))
            offset += shp.write(struct.pack(">2I", number, len(body) // 2) + body)
            dbf.write(b" " + b"".join(map(dbf_cell, fields, values)))
        dbf.write(b"\x1a")
        for file in (shp, shx):
            words = file.tell() // 2
            file.seek(0)
            file.write(struct.pack(">I20xI", 9994, words) + struct.pack("<2i4d32x", 1000, kind, *extent))
    stem.with_suffix(".prj").write_text(pyproj.CRS(epsg).to_wkt("WKT1_ESRI"))
    stem.with_suffix(".cpg").write_text("UTF-8")


def write_footprints(path: Path, rng: Rng, count: int) -> None:
    with gzip.open(path, "wt", compresslevel=6, encoding="utf-8") as out:
        out.write("id,area,height,floors,landuse,name,geometry\n")
        for (ring,), (key, area, height, floors, use, name) in buildings(rng, count):
            wkt = ", ".join(f"{x!r} {y!r}" for x, y in ring.tolist())
            out.write(f'{key},{area:.4f},{height:.2f},{floors},{use},{name},"POLYGON(({wkt}))"\n')


def write_features(path: Path, rng: Rng, count: int) -> None:
    with open(path, "w", encoding="utf-8") as out:
        for (ring,), (key, _, height, floors, use, name) in buildings(rng, count):
            tags = {"osm_id": key, "building": use or "yes", "name": name}
            if floors != 1:
                tags |= {"building:levels": str(floors), "height": f"{height:.1f}"}
            feature = {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring[::-1].tolist()]},
                "properties": {tag: value for tag, value in tags.items() if value},
            }
            out.write(json.dumps(feature, ensure_ascii=False, separators=(",", ":")) + "\n")


def texts(*names: str) -> pa.StructType:
    return pa.struct([(name, pa.string()) for name in names])


def places(rng: Rng, count: int) -> Iterator[dict[str, object]]:
    for i, (parts, (_, number, street, city, postcode)) in enumerate(points(rng, count)):
        a, b, c = rng.random(3)
        name = f"{str(street).split()[0]} {USES[int(a * 10)]}"
        source = {"property": "", "dataset": USES[int(b * 10)], "record_id": str(int(c * 1e15))}
        source |= {"update_time": f"2026-{1 + int(a * 12):02}-01T00:00:00.000Z", "confidence": round(b, 2)}
        address = {"freeform": f"{number} {street}", "locality": city, "postcode": postcode, "country": "ES"}
        yield {
            "id": rng.bytes(16).hex(),
            "geometry": struct.pack("<BI2d", 1, 1, *parts[0][0]),
            "version": i % 3,
            "names": {
                "primary": name,
                "common": [("en", name), ("fr", name.upper())] if a < 0.1 else None,
                "rules": [{"variant": "short", "value": name[:5]}] if b < 0.05 else None,
            },
            "sources": [source] * (1 + (c < 0.15)),
            "addresses": [address] if a < 0.9 else None,
        }


def write_places(path: Path, rng: Rng, count: int) -> None:
    rules = pa.list_(texts("variant", "language", "value", "side"))
    source = pa.struct(
        [*texts("property", "dataset", "record_id", "update_time"), ("confidence", pa.float64())]
    )
    types = {
        "id": pa.string(),
        "geometry": pa.binary(),
        "version": pa.int32(),
        "names": pa.struct(
            [*texts("primary"), ("common", pa.map_(pa.string(), pa.string())), ("rules", rules)]
        ),
        "sources": pa.list_(source),
        "addresses": pa.list_(texts("freeform", "locality", "postcode", "region", "country")),
    }
    column = {"encoding": "WKB", "geometry_types": ["Point"]}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    schema, rows = pa.schema(types, {"geo": json.dumps(geo)}), places(rng, count)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        while group := list(itertools.islice(rows, 5 * BLOCK)):
            writer.write_table(pa.Table.from_pylist(group, schema))


OTHER_FILES = {
    "footprints": (write_footprints, 2_000_000, ".csv.gz"),
    "features": (write_features, 500_000, ".geojsonl"),
    "places": (write_places, 2_000_000, ".parquet"),
}
PARCEL_FIELDS: list[Field] = [
    ("objectid", "N", 9, 0),
    ("apn", "C", 20, 0),
    ("owner", "C", 80, 0),
    ("address", "C", 80, 0),
    ("city", "C", 40, 0),
    ("landuse", "C", 24, 0),
    ("legal", "C", 254, 0),
    ("sold", "D", 8, 0),
    ("exempt", "L", 1, 0),
    ("shape_area", "N", 19, 11),
    ("shape_len", "N", 19, 11),
    *[(f"value{k}", "N", 12, 0) for k in range(7)],
    *[(f"code{k}", "N", 4, 0) for k in range(6)],
    *[(f"zone{k}", "C", 30, 0) for k in range(6)],
]
LAYERS: dict[str, tuple[Callable[[Rng, int], Iterator[Feature]], int, int, int, list[Field]]] = {
    "buildings": (
        buildings,
        2_000_000,
        POLYGON,
        4326,
        [
            ("id", "N", 12, 0),
            ("area", "N", 18, 4),
            ("height", "N", 8, 2),
            ("floors", "N", 4, 0),
            ("landuse", "C", 20, 0),
            ("name", "C", 100, 0),
        ],
    ),
    "parcels": (parcels, 400_000, POLYGON, 25832, PARCEL_FIELDS),
    "roads": (
        roads,
        500_000,
        LINE,
        4326,
        [
            ("osm_id", "C", 12, 0),
            ("fclass", "C", 28, 0),
            ("name", "C", 100, 0),
            ("maxspeed", "N", 3, 0),
            ("oneway", "C", 1, 0),
        ],
    ),
    "points": (
        points,
        4_000_000,
        POINT,
        4326,
        [
            ("id", "N", 9, 0),
            ("number", "C", 10, 0),
            ("street", "C", 50, 0),
            ("city", "C", 30, 0),
            ("postcode", "C", 5, 0),
        ],
    ),
    "tracts": (
        tracts,
        400_000,
        POLYGON,
        4326,
        [("geoid", "C", 12, 0), ("district", "C", 40, 0), ("population", "N", 9, 0)],
    ),
}


def path_of(folder: Path, name: str) -> Path:
    return folder / (name + (OTHER_FILES[name][2] if name in OTHER_FILES else ".shp"))


def write(folder: Path, name: str, scale: float = 1.0, seed: int = 1) -> None:
    """The main file takes its name last, so a workload that is there is whole."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        main_file = path_of(Path(scratch), name)
        if name in OTHER_FILES:
            write_file, rows, _ = OTHER_FILES[name]
            write_file(main_file, rng, int(rows * scale))
        else:
            make, rows, kind, epsg, fields = LAYERS[name]
            count = int(rows * scale)
            write_shapefile(main_file, kind, epsg, fields, make(rng, count), count)
        for file in sorted(Path(scratch).iterdir(), key=main_file.__eq__):
            file.rename(folder / file.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*", default=[*LAYERS, *OTHER_FILES])
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    for name in args.names:
        write(args.dir, name, args.scale, args.seed)


if __name__ == "__main__":
    main()
