"""Ways in which data could be lost or changed with an exit status of 0."""

import json
import shutil
import sqlite3
import struct
import subprocess
import time
from contextlib import closing

import geopackages
import parquets
import shapefiles
from harness import SHAPEMILL
from table_case import TableCase


def line(*numbers):
    return struct.pack(f"<BII{len(numbers)}d", 1, 2, len(numbers) // 2, *numbers)


def polygon(*rings):
    return struct.pack("<BII", 1, 3, len(rings)) + b"".join(line(*ring)[5:] for ring in rings)


class SideFiles(TableCase):
    def open_with_an_edit(self, name, mode):
        """The edit is in the -wal, or is half made and undone by the -journal."""
        rows = [[geopackages.point(1, 2), "old" * 200]] * 200
        geopackages.add_layer(self.dir / name, "sites", "geom BLOB, state TEXT", rows)
        db = self.enterContext(closing(sqlite3.connect(self.dir / name, isolation_level=None)))
        db.executescript(
            f"PRAGMA journal_mode = {mode}; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = 1"
        )
        db.executescript(f"{'BEGIN;' if mode == 'delete' else ''} UPDATE sites SET state = 'edited'")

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
        self.assertEqual(set(self.columns("link.gpkg")["state"]), {"edited"})


class Datasets(TableCase):
    def partition(self, *options):
        self.save("in.csv", "state,year,lon,lat\nrefund.partial,2020,1,1\nNULL,2021,2,2\n")
        self.convert(
            "in.csv", "parts", "--partition-by", "state,year", "--column-type", "year=int32", *options
        )

    def test_keys_come_back_whole_and_with_their_types(self):
        self.partition()
        self.convert("parts", "out.parquet", "--sort", "year", "--where", "state IS NOT NULL")
        self.assertEqual(self.columns("out.parquet")["state"], ["refund.partial", "NULL"])
        self.assertEqual(self.types("out.parquet")["year"], "int32")
        (
            self.dir / "parts" / next(path.name for path in (self.dir / "parts").iterdir() if path.is_file())
        ).unlink()
        self.again("parts", "out.parquet")
        self.assertEqual(self.types("out.parquet")["year"], "text")

    def test_one_csv_part_keeps_its_keys(self):
        self.partition("--to", "csv")
        self.assertEqual(self.columns(next(self.dir.glob("parts/*/year=2021/*.csv")))["year"], ["2021"])

    def test_a_part_that_is_gone_is_an_error(self):
        self.partition()
        shutil.rmtree(self.dir / "parts/state=refund.partial")
        self.assertIn("state=refund.partial", self.refusal("parts", "out.parquet"))

    def test_a_killed_batch_keeps_what_it_finished(self):
        for name in "abcd":
            self.save(f"in/{name}.csv", "n,lon,lat\n" + "7,1.5,2.5\n" * 300000)
        with subprocess.Popen(
            [SHAPEMILL, "convert", "in", "out/"], cwd=self.dir, stderr=subprocess.DEVNULL
        ) as job:
            while job.poll() is None and not (self.dir / "out/a.parquet").exists():
                time.sleep(0.001)
            job.kill()
        if job.returncode == 0:
            self.skipTest("the batch ended before it could be killed")
        first = (self.dir / "out/a.parquet").stat()
        self.shapemill("convert", "in", "out/")
        self.assertEqual(
            sorted(path.name for path in (self.dir / "out").iterdir()), [f"{n}.parquet" for n in "abcd"]
        )
        self.assertEqual((self.dir / "out/a.parquet").stat().st_mtime_ns, first.st_mtime_ns)
        self.refusal("in", "out/")


class Geometry(TableCase):
    def geo(self, name):
        return self.metadata(name, "geo")["columns"]

    def test_zeroed_index_entries_are_not_null_shapes(self):
        files = shapefiles.points(3) | shapefiles.ids(3)
        for index in (files["shx"][:-8] + bytes(8), files["shx"][:108] + bytes(8) + files["shx"][116:]):
            shapefiles.write(self.dir / "in", files | {"shx": index})
            result = self.shapemill("convert", "in.shp", "-", "--to", "csv", expect=None)
            self.assertIn(".shx", result.stderr)
            self.assertTrue(result.returncode == 1 or result.stdout.count(b"POINT") == 3)

    def test_an_infinite_vertex_is_a_bad_row(self):
        self.shapes("in.parquet", [line(0, 0, 1, 1), line(0, 0, 1, float("-inf"))])
        self.assertRegex(self.refusal("in.parquet", "out.gpkg"), "record 2.*infinite")
        self.assertEqual(self.convert("in.parquet", "out.parquet", "--on-error", "skip")["rows_skipped"], 1)

    def test_degenerate_wkb_is_mended_for_geojson_alone(self):
        lines = struct.pack("<BII", 1, 5, 2) + line(5, 5) + line(0, 0, 1, 1)
        self.shapes(
            "in.parquet",
            [
                polygon([0, 0, 4, 0, 4, 4], [1, 1, 2, 2]),
                line(5, 5),
                lines,
                polygon([0, 0], [0, 0, 4, 0, 4, 4, 0, 0]),
            ],
        )
        self.assertEqual(self.convert("in.parquet", "out.parquet")["repairs"], {})
        repairs = self.convert("in.parquet", "out.geojsonl")["repairs"]
        shapes = [
            json.loads(text)["geometry"] for text in (self.dir / "out.geojsonl").read_text().splitlines()
        ]
        self.assertEqual(
            [shape and shape["coordinates"] for shape in shapes],
            [[[[0, 0], [4, 0], [4, 4], [0, 0]]], None, [[[0, 0], [1, 1]]], None],
        )
        self.assertEqual(
            repairs, {"rings_closed": 1, "rings_dropped": 2, "lines_dropped": 2, "geometries_nulled": 2}
        )
        self.shapemill("verify", "out.geojsonl", "--source", "in.parquet")

    def test_the_epoch_survives_a_geopackage(self):
        self.shapes("in.parquet", [parquets.point(1, 2)], crs="EPSG:9000", epoch=2019.25)
        self.convert("in.parquet", "via.gpkg")
        self.convert("via.gpkg", "out.parquet")
        self.assertEqual(self.geo("out.parquet")["geometry"]["epoch"], 2019.25)

    def test_spherical_edges_are_kept_and_a_box_follows_them(self):
        self.shapes("in.parquet", [line(-60, 45, 60, 45)], edges="spherical")
        for version in ("1.1", "2.0"):
            self.again("in.parquet", "out.parquet", "--geoparquet-version", version)
            self.assertEqual(self.geo("out.parquet")["geometry"]["edges"], "spherical")
            self.shapemill("verify", "out.parquet", "--source", "in.parquet")
            self.assertEqual(len(self.columns("out.parquet", "--bbox", "-1,60,1,70")["geometry"]), 1)
        self.assert_warned(self.convert("in.parquet", "out.gpkg"), "edges")

    def test_a_second_geometry_column_stays_one(self):
        described = {
            "geometry": {"encoding": "WKB", "geometry_types": []},
            "label": {"encoding": "WKB", "geometry_types": [], "crs": None},
        }
        geo = json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": described})
        parquets.write(
            self.dir / "in.parquet",
            [parquets.flat(name, parquets.BYTES, [parquets.point(1, 2)]) for name in described],
            {"geo": geo},
        )
        self.convert("in.parquet", "out.parquet")
        self.assertEqual(self.geo("out.parquet")["label"], described["label"])
        self.assert_warned(self.convert("in.parquet", "out.gpkg"), '"label"', "second geometry")

    def test_a_crs_beyond_wkt_1_survives_a_geopackage(self):
        self.save("in.csv", "wkt\nPOINT Z (1 2 3)\n")
        for code in (4979, 4978, 7912):
            self.again("in.csv", "via.gpkg", "--crs", code)
            self.assertEqual(self.again("via.gpkg", "out.parquet")["warnings"], [])
            self.assertEqual(self.geo("out.parquet")["geometry"]["crs"]["id"]["code"], code)

    def test_the_undefined_srs_is_unknown(self):
        undefined = shapefiles.WGS84.replace(b"GCS_WGS_1984", b"GCS_Undefined_geographic_SRS").replace(
            b"D_WGS_1984", b"D_unknown"
        )
        self.assertIsNone(
            self.info(shapefiles.write(self.dir / "in", shapefiles.points(1) | {"prj": undefined}))["crs"]
        )


class Options(TableCase):
    def test_rejects_cannot_name_the_output_in_any_spelling(self):
        self.one_row("in.csv", n=1)
        (self.dir / "here").symlink_to(".")
        for spelling in ("./out.csv", "here/out.csv", self.dir / "out.csv"):
            self.assertIn(
                "--rejects", self.refusal("in.csv", "out.csv", "--on-error", "skip", "--rejects", spelling)
            )

    def test_an_option_with_no_effect_gets_a_warning(self):
        self.one_row("in.csv", n=1)
        self.one_row("in.shp", n=1)
        for source, output, *option in [
            ("in.csv", "out.gpkg", "--keep-together", "n"),
            ("in.csv", "out.csv", "--layer", "x"),
            ("in.shp", "out.parquet", "--delimiter", ";"),
            ("in.shp", "out.parquet", "--output-layer", "x"),
            ("in.shp", "out.parquet", "--allow-ballpark"),
        ]:
            self.assert_warned(self.again(source, output, *option), option[0], "no effect")

    def test_crs_over_a_prj_that_says_otherwise_gets_a_warning(self):
        self.assert_warned(
            self.convert(self.one_row("in.shp", n=1), "out.parquet", "--crs", "3857"), "--to-crs"
        )
        self.assertEqual(self.metadata("out.parquet", "shapemill")["crs"], "3857")

    def test_a_quoted_name_keeps_its_blanks(self):
        self.assertEqual(list(self.attributes(self.save("in.csv", '" a ", b \n1,2\n'))), [" a ", "b"])
