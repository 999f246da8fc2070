import struct
from pathlib import Path

RECORDS = 40  # As in fuzz_qix.c.


def node(order: str, first: int, end: int, leaf: int) -> bytes:
    """A node keeps its first records, and halves the rest between two children."""
    own = range(first, min(first + leaf, end))
    middle = (own.stop + end) // 2
    children = [node(order, *half, leaf) for half in [(own.stop, middle), (middle, end)] if half[0] < half[1]]
    numbers = [sum(map(len, children)), first, first, end - 1, end - 1, len(own), *own, len(children)]
    return struct.pack(f"{order}i4d{len(own) + 2}i", *numbers) + b"".join(children)


def seeds(folder: Path) -> None:
    for mark, order in enumerate("<>", 1):
        for leaf in (2, 9, RECORDS):
            header = struct.pack(f"{order}3s2B3x2i", b"SQT", mark, 1, RECORDS, 5)
            (folder / f"{mark}-{leaf}").write_bytes(header + node(order, 0, RECORDS, leaf))
