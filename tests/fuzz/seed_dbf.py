import struct
from pathlib import Path

from seed_shp import framed

from shapefiles import Field, table


def seeds(folder: Path) -> None:
    plain = [Field("A", "C", 40), Field("B", "N", 5), Field("C", "N", 20), Field("D", "F", 24, 15)]
    plain += [Field("E", "D", 8), Field("F", "L", 1), Field("G", "M", 10)]
    rows = [
        ["東京", -12, 2**60, 1234.5, "20240229", True, 1],
        [None, "1,5", "***", "1.#INF", "0", "?", None],
    ] * 3
    fox = [Field(kind, kind, 4 if kind in "IMG" else 8, flags=2) for kind in "IBYTVQMG"] + [
        Field("_", "0", 2)
    ]
    one, time = struct.pack("<I", 1), struct.pack("<2I", 2440589, 5)
    fox_rows = [[one, time, time, time, "ab", "cd", one, one, b"\x10\0"]] * 2
    sets = [
        table(plain, rows, deleted=[2]) | {"cpg": b"UTF-8", "dbt": bytes(512) + b"memo\x1a"},
        table(plain, rows, encoding="cp932", ldid=0x13, version=0x8B)
        | {"dbt": bytes(20) + b"\x16\0\xff\xff\x08\0\x0c\0\0\0memo"},
        table(fox, fox_rows, version=0x32)
        | {"cpg": b"ANSI 1251", "fpt": struct.pack(">2I16x2I4s", 0, 24, 1, 4, b"memo")},
    ]
    for number, files in enumerate(sets):
        (folder / str(number)).write_bytes(framed(files, "dbf", "cpg", "dbt", "fpt"))
