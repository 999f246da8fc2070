import struct
from pathlib import Path


def seeds(folder: Path):
    walk = b"".join(struct.pack("<2d", 10.7 + n * 1.3e-5, 53.1 - n % 7 * 2.9e-5) for n in range(120))
    ring = struct.pack("<I", 5) + walk[:64] + walk[:16]
    polygon = struct.pack("<BII", 1, 3, 2) + ring * 2
    point = struct.pack(">BI2d", 0, 1, 1.5, 2.5)
    (folder / "collection").write_bytes(bytes(3) + struct.pack("<BII", 1, 7, 3) + polygon + point + polygon)
    (folder / "lines").write_bytes(bytes([0, 0, 9]) + walk)
    (folder / "blocks").write_bytes(bytes([0xF4, 200, 59]) + walk)
    (folder / "plain_polygon").write_bytes(bytes([8, 0, 0]) + polygon)
    (folder / "plain_blocks").write_bytes(bytes([0xFC, 200, 59]) + walk)
