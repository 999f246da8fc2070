"""Zip archives whose members are packed with Deflate64."""

from __future__ import annotations

import struct
import zlib

Token = int | tuple[int, int]  # A byte, or a length and a distance.


def fixed_block(tokens: list[Token]) -> tuple[bytes, bytes]:
    """A stream of one block, and what it unpacks to. Every match uses Deflate64's own length code."""
    bits, plain = ["110"], bytearray()

    def number(value: int, width: int) -> str:
        return f"{value:0{width}b}"[::-1] if width else ""

    for token in tokens:
        if isinstance(token, int):
            bits.append(f"{0x30 + token:08b}" if token < 144 else f"{0x100 + token:09b}")
            plain.append(token)
            continue
        length, distance = token
        extra = max((distance - 1).bit_length() - 2, 0)
        code = 2 * extra + (distance - 1 >> extra)
        bits += [
            "11000101",
            number(length - 3, 16),
            f"{code:05b}",
            number((distance - 1) % (1 << extra), extra),
        ]
        for _ in range(length):
            plain.append(plain[-distance])
    text = "".join(bits) + "0000000"
    return int(text[::-1], 2).to_bytes(len(text) // 8 + 1, "little"), bytes(plain)


def by_zlib(plain: bytes, level: int = 6) -> bytes:
    """Deflate is also Deflate64, unless a match is 258 bytes long."""
    return zlib.compress(plain, level)[2:-4]


def archive(name: str, packed: bytes, plain: bytes) -> bytes:
    facts = struct.pack("<5H3I2H", 21, 0, 9, 0, 33, zlib.crc32(plain), len(packed), len(plain), len(name), 0)
    body = b"PK\3\4" + facts + name.encode() + packed
    entry = b"PK\1\2\x15\0" + facts + bytes(14) + name.encode()
    return body + entry + struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(entry), len(body), 0)
