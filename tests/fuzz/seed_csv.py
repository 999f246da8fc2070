"""A few tables in several dialects, under several of the target's option bytes."""

import gzip
from pathlib import Path

TABLES = [
    'a,b,g\n1,2020-01-02,POINT Z (1 2 3)\n-2.5e3,,"POLYGON ((0 0,1 0,1 1),(2 2,3 3))"\n',
    'Title\r\n\r\na;b;lon;lat\r\n"1.234,5";25.12.2020;8,5;47,1\r\n;;;\r\n"x""\ny";true;;\r\n',
    "a\tb\tg\n007\tMar 5, 2001\tSRID=4326;GEOMETRYCOLLECTION(MULTIPOINT(1 2,EMPTY),LINESTRING(0 0,1 nan))\n",
    "a|b|g\r1|12/25/2020|0101000020E6100000000000000000F03F0000000000000040\r",
    'g\n"CURVEPOLYGON Z (COMPOUNDCURVE (CIRCULARSTRING (0 0 1,1 1 2,2 0 3),(2 0 3,0 0 1)))"\n',
]


def seeds(folder: Path) -> None:
    for n, text in enumerate(TABLES):
        for options in (0, 1, 7, 9, 33):
            (folder / f"{n}-{options}").write_bytes(bytes([options]) + text.encode())
    (folder / "utf-16").write_bytes(bytes([17]) + TABLES[0].encode("utf-16"))
    (folder / "gzip").write_bytes(bytes([1]) + gzip.compress(TABLES[0].encode(), mtime=0) * 2)
