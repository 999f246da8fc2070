import gzip
import struct
from collections.abc import Callable
from pathlib import Path


def sized(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2, len(content)]) + content


def archive(pack: Callable[[bytes], bytes], compression: int) -> bytes:
    paths = {1: [9, 50, 34], 2: [9, 4, 4, 10, 0, 16], 3: [9, 6, 12, 18, 10, 12, 24, 44, 15]}
    layer = b"\x78\2" + sized(1, b"a") + sized(3, b"n") + sized(4, sized(1, b"x"))
    for kind, path in paths.items():
        layer += sized(2, bytes([8, kind, 24, kind]) + sized(2, b"\0\0") + sized(4, bytes(path)))
    tile = pack(sized(3, layer))
    leaf = pack(bytes([2, 0, 1, 1, 3, len(tile), len(tile), 1, 1]))
    root = pack(bytes([1, 0, 0, len(leaf), 1]))
    metadata = b'{"vector_layers":[{"id":"a","fields":{"n":"String"}}],"shapemill_tables":0,"shapemill":{}}'
    sections, body = [], b""
    for section in (root, pack(metadata), leaf, tile):
        sections += [127 + len(body), len(section)]
        body += section
    rest = [4, 2, 1, 1, compression, compression, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0]
    return struct.pack("<8s11Q6B4iB2i", b"PMTiles\3", *sections, *rest) + body


def seeds(folder: Path) -> None:
    (folder / "plain").write_bytes(archive(bytes, 1))
    (folder / "gzip").write_bytes(archive(lambda content: gzip.compress(content, mtime=0), 2))
