import sqlite3
from contextlib import closing
from pathlib import Path


def seeds(folder: Path) -> None:
    rows = [(None, -(n**9), n / 4, "x" * n * 9, bytes(n % 5 * 150)) for n in range(12)]
    for count in 2, 12:
        path = folder / str(count)
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(
                "PRAGMA page_size = 512; CREATE TABLE t (a INTEGER PRIMARY KEY, b, c REAL, d, e)"
            )
            db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows[:count])
        path.write_bytes(path.read_bytes() + b"\2")
