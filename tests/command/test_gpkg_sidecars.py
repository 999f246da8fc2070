"""SQLite's -wal and -journal files beside a GeoPackage."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import geopackages
from table_case import TableCase
from web import Bucket
from web_case import WebTest

EDITED = "edited" * 900  # The database grows.


class Editing:
    def open_with_an_edit(self, name, mode):
        """The edit is in the -wal, or is half made and undone by the -journal."""
        rows = [[geopackages.point(1, 2), "old" * 200]] * 200
        geopackages.add_layer(self.dir / name, "sites", "geom BLOB, state TEXT", rows)
        db = self.enterContext(closing(sqlite3.connect(self.dir / name, isolation_level=None)))
        db.executescript(
            f"PRAGMA journal_mode = {mode}; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = 1"
        )
        db.executescript(f"{'BEGIN;' if mode == 'delete' else ''} UPDATE sites SET state = '{EDITED}'")


class Sidecars(Editing, TableCase):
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


class OnAServer(Editing, WebTest):
    def upload(self, put, mode="wal"):
        self.open_with_an_edit("a.gpkg", mode)
        return {path.name: put(path.name, path.read_bytes()) for path in self.dir.glob("a.gpkg*")}["a.gpkg"]

    def test_a_wal_is_fetched_once_and_with_the_same_query(self):
        server = self.serve()
        url = self.upload(server.put) + "?key=1"
        server.meddle = lambda one: one.query != {"key": "1"} and one.reply(403)
        self.assertEqual(set(self.column(url, "state")), {EDITED})
        server.log.clear()
        self.shapemill("verify", url, "--source", url, "--temp-dir", ".")
        self.assertLess(
            server.sent, 1.1 * sum(len(server.files[name][0]) for name in ("a.gpkg", "a.gpkg-wal"))
        )
        self.assertEqual(list(self.dir.glob(".shapemill*")), [])

    def test_a_wal_in_a_bucket_is_read(self):
        for url in self.upload(self.serve(Bucket).store), "s3://lake/":
            self.assertEqual(set(self.column(url, "state")), {EDITED})

    def test_only_not_found_means_that_there_is_none(self):
        server = self.serve()
        url = self.upload(server.put)
        del server.files["a.gpkg-wal"]
        self.assertEqual(set(self.column(url, "state")), {"old" * 200})
        server.meddle = lambda one: one.status == 404 and one.reply(403)
        self.assertIn("download it with any such file", self.failure(url))

    def test_in_another_mode_none_is_asked_for(self):
        server = self.serve()
        self.rows(server.put("in.gpkg", self.strip("in.gpkg", 3)))
        self.assertEqual({one.path for one in server.log}, {"in.gpkg"})
