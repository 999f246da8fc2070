import struct
from pathlib import Path

from flatgeobufs import feature, file, shape, text


def seeds(folder: Path) -> None:
    ring = (0, 0, 1, 0, 1, 1, 0, 0)
    polygon = shape(3, *ring, *ring, ends=(4, 8))
    curve = shape(10, parts=(shape(9, parts=(shape(2, *ring),)),))
    shapes = [
        shape(1, 1, 2),
        shape(4, *ring),
        shape(7, parts=(shape(6, parts=(polygon,)), curve)),
        shape(16, *ring),
    ]
    features = [feature(one, b"\xff\xff", text("2024-05-01")) for one in shapes]
    columns = {"n": 3, "day": 13}
    (folder / "stream").write_bytes(b"\5" + file(columns, features))
    index = struct.pack("<4dQ4dQ", 1, 2, 1, 2, 1, 1, 2, 1, 2, 0)
    (folder / "indexed").write_bytes(b"\2" + file(columns, features[:1], 1, index))
