import struct
from pathlib import Path

from geopackages import point


def seeds(folder: Path) -> None:
    ring = struct.pack("<I12d", 4, 0, 0, 1, 1, 0, 2, 1, 1, 3, 0, 0, 1)
    polygons = struct.pack("<BIIBII", 1, 1006, 1, 1, 1003, 1) + ring
    samples = [
        point(1, 2),
        struct.pack("<2sBBiBIIBIIBII6d", b"GP", 0, 1, 4326, 1, 10, 1, 1, 9, 1, 1, 8, 3, 0, 0, 2, 0, 0, 0),
        struct.pack("<2sBBi4d", b"GP", 0, 3, 4326, 0, 1, 0, 1) + polygons,
        struct.pack(">2sBBiBIIBII", b"GP", 0, 0x10, -1, 0, 7, 1, 0, 2, 0),
        b"2024-02-29T01:02:03.456+05:30",
        b"-1234567890123456789012.3456",
        b'{"a":"b\\u00e9","c":null}',
    ]
    for number, sample in enumerate(samples):
        (folder / str(number)).write_bytes(sample)
