"""Reading a table's pages without SQLite, which `verify` still uses and so checks."""

import random
import sqlite3
from contextlib import closing

from geopackages import add_layer, point, query
from harness import CommandTest

COLUMNS = "note TEXT, geom POINT, id INTEGER PRIMARY KEY, size FLOAT8"


class Pages(CommandTest):
    def make(self, settings="", columns=COLUMNS, count=400):
        path = self.dir / "in.gpkg"
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as db:
            db.executescript(f"{settings}; CREATE TABLE rtree_unused (a)")
        dice = random.Random(1)
        keys = [-(2**63), 2**63 - 1, *dice.sample(range(-9999, 9999), count - 2)]
        sizes = [0, 1, 30, 470, 4050, 9000]
        rows = [
            ("é" + "x" * (dice.choice(sizes) + n % 20), point(n, 1), key, n / 2) for n, key in enumerate(keys)
        ]
        return add_layer(path, "sites", columns, rows)

    def assert_read_as_sqlite_does(self, path, columns="note,id,size"):
        text = self.shapemill("convert", path, "-", "--to", "csv", "--columns", columns).stdout.decode()
        rows = query(path, f"SELECT {columns} FROM sites ORDER BY id")
        spelled = [["" if value is None else str(value).removesuffix(".0") for value in row] for row in rows]
        read = [line.split(",")[1:] for line in text.splitlines()[1:]]
        for row, expected in zip(read, spelled, strict=True):
            self.assertEqual([cell.removesuffix(".0") for cell in row], expected)

    def test_any_page_size_and_encoding(self):
        for setting in "page_size = 512", "page_size = 65536", "auto_vacuum = FULL", "encoding = 'UTF-16'":
            with self.subTest(setting):
                path = self.make(f"PRAGMA {setting}")
                query(path, "DELETE FROM sites WHERE id % 3 = 0")
                self.assert_read_as_sqlite_does(path)

    def test_columns_that_older_rows_lack(self):
        for definition in "TEXT", "TEXT DEFAULT 'none'", "INTEGER AS (id % 7)":
            with self.subTest(definition):
                path = self.make(count=5)
                query(path, f"ALTER TABLE sites ADD COLUMN added {definition}")
                self.assert_read_as_sqlite_does(path, "id,added")

    def test_a_key_that_is_not_the_row_id(self):
        self.assert_read_as_sqlite_does(self.make(columns=COLUMNS.replace("KEY", "KEY DESC"), count=5))

    def test_a_damaged_page_is_an_error(self):
        path = self.make()
        [(root,)] = query(path, "SELECT rootpage FROM sqlite_master WHERE name = 'sites'")
        sound, start = path.read_bytes(), (root - 1) * 4096
        second_cell = start + 14
        for offset, damage in (second_cell, b"\xff\xff"), (second_cell, sound[start + 12 : start + 14]):
            path.write_bytes(sound[:offset] + damage + sound[offset + 2 :])
            self.assertIn("damaged", self.shapemill("convert", path, "out.csv", expect=1).stderr)
