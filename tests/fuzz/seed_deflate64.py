from pathlib import Path

from deflate64 import by_zlib, fixed_block


def seeds(folder: Path) -> None:
    text = " ".join(str(n * n) for n in range(400)).encode()
    (folder / "dynamic").write_bytes(by_zlib(text))
    (folder / "stored").write_bytes(by_zlib(text, 0))
    (folder / "far").write_bytes(fixed_block([*b"abc", *[(65538, 3), (65538, 65536)] * 3])[0])
