"""SQLite's -wal and -journal files beside a GeoPackage."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import geopackages
from table_case import TableCase

EDITED = "edited" * 900  # The database grows.


class Sidecars(TableCase):
    def open_with_an_edit(self, name, mode):
        """The edit is in the -wal, or is half made and undone by the -journal."""
        rows = [[geopackages.point(1, 2), "old" * 200]] * 200
        geopackages.add_layer(self.dir / name, "sites", "geom BLOB, state TEXT", rows)
        db = self.enterContext(closing(sqlite3.connect(self.dir / name, isolation_level=None)))
        db.executescript(
            f"PRAGMA journal_mode = {mode}; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = 1"
        )
        db.executescript(f"{'BEGIN;' if mode == 'delete' else ''} UPDATE sites SET state = '{EDITED}'")

    def test_one_that_was_left_behind_is_not_replayed_over_a_new_geopackage(self):
        for mode, ending in [("wal", "-wal"), ("delete", "-journal")]:
            with self.subTest(mode):
                self.open_with_an_edit(f"{mode}.gpkg", mode)
                shutil.copy(self.dir / f"{mode}.gpkg{ending}", self.dir / f"out.gpkg{ending}")
                self.again(self.one_row("in.csv", state="new"), "out.gpkg")
                self.assertEqual(
                    geopackages.query(self.dir / "out.gpkg", 'SELECT state FROM "out"'), [("new",)]
                )

    def test_a_link_leads_to_the_wal_too(self):
        (self.dir / "real").mkdir()
        self.open_with_an_edit("real/a.gpkg", "wal")
        (self.dir / "link.gpkg").symlink_to("real/a.gpkg")
        self.assertEqual(set(self.columns("link.gpkg")["state"]), {EDITED})

    def zip_with_an_edit(self, mode):
        self.open_with_an_edit("a.gpkg", mode)
        with zipfile.ZipFile(self.dir / "a.zip", "w") as archive:
            for path in self.dir.glob("a.gpkg*"):
                archive.write(path, f"data/{path.name}")

    def test_a_wal_in_a_zip_is_read(self):
        self.zip_with_an_edit("wal")
        self.assertEqual(self.convert("a.zip", "out.gpkg")["rows_out"], 200)
        self.assertEqual(set(self.columns("out.gpkg")["state"]), {EDITED})
        self.shapemill("verify", "out.gpkg", "--source", "a.zip")
        self.assertEqual(list(self.dir.glob(".shapemill*")), [])

    def test_a_zip_that_was_made_in_the_middle_of_an_edit_is_refused(self):
        self.zip_with_an_edit("delete")
        self.assertIn("middle of an edit", self.refusal("a.zip", "out.csv"))
