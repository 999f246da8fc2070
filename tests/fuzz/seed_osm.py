"""Mostly raw blobs, so that mutations reach the decoder."""

from pathlib import Path

from osm_files import Relation, Way, pbf, square, village


def seeds(folder: Path) -> None:
    touching = [
        *square(1, 0, 1),
        *square(5, 1, 2),
        Way(1, [1, 2, 3, 4, 1]),
        Way(2, [3, 6, 7, 8, 3]),
        Way(3, [1, 2, 3, 1]),
        Relation(1, [1, 2, 3]),
    ]
    placed = [Way(1, [1, 2, 3, 1], {"building": "yes"}, [(0, 0), (1, 0), (1, 1), (0, 0)]), Relation(1, [1])]
    files = [
        pbf(village(), codec="raw"),
        pbf(village(), codec="raw", dense=False, per_block=4, unit=1),
        pbf([*village(), Relation(2, [1, 9, 2], {"type": "route"})], codec="raw", unpacked=True),
        pbf(touching, codec="raw"),
        pbf(placed, codec="raw", optional="LocationsOnWays"),
        *(pbf(village(), codec=codec) for codec in ("zlib", "lz4", "zstd")),
    ]
    for i, content in enumerate(files):
        for options in (0, 1, 2):
            (folder / f"{i}-{options}").write_bytes(bytes([options]) + content)
