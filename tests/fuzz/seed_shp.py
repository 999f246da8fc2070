import struct
from pathlib import Path

from shapefiles import LINE, MULTIPATCH, MULTIPOINT, POLYGON, Files, geometry, hole, point, shape, shell


def framed(files: Files, *extensions: str) -> bytes:
    """The input that shapefile_input.h splits into files again."""
    *sized, last = (files.get(extension, b"") for extension in extensions)
    return b"".join(struct.pack("<H", len(content)) + content for content in sized) + last


def seeds(folder: Path) -> None:
    rings = [shell(0, 0, 9), hole(1, 1, 5), shell(2, 2, 1)[:-1]]
    values = list(range(14))
    comb = [(0, -1), *((i, i % 2 + 9) for i in range(150)), (150, -1)]
    records = [
        point(1, 2),
        point(1, 2, 3),
        point(1, 2, m=4),
        shape(POLYGON, rings[:1]),
        shape(LINE, rings[:1]),
    ]
    records.append(shape(POLYGON, [comb, *(hole(3 * i, 1, 2) for i in range(12))]))
    records += [shape(MULTIPATCH, rings, values, part_types=types) for types in ([0, 1, 2], [4, 5, 3])]
    for kind in (LINE, POLYGON, MULTIPOINT):
        records += [shape(kind, rings), shape(kind, rings, values, values), shape(kind, rings, m=values)]
    for number, record in enumerate(records):
        files = geometry([record, None, record])
        (folder / f"{number}").write_bytes(framed(files, "shp", "shx"))
        (folder / f"{number}-alone").write_bytes(framed(files, "shp", "none"))
