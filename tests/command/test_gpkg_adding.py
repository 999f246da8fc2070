"""Adding layers and rows to a GeoPackage that exists."""

import os
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

from geopackages import add_layer, declared_types, point, query
from harness import SHAPEMILL, CommandTest, size_of

SQUARE = "POLYGON ((0 0,1 0,1 1,0 0))"


def sites(count, padding=0):
    rows = (f"{'x' * padding}s{n},{n},{n % 170}.5,{n % 80}.25\n" for n in range(count))
    return "name,size,lon,lat\n" + "".join(rows)


class AddingTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.path = self.dir / "out.gpkg"

    def arguments(self, source, how="append", layer="sites"):
        return [source, "out.gpkg", "--if-exists", how, "--output-layer", layer]

    def add(self, text, *options, crs="EPSG:4326", expect=0, how="append", layer="sites", **popen):
        (self.dir / "in.csv").write_text(text)
        words = [*self.arguments("in.csv", how, layer), *(["--crs", crs] if crs else []), *options]
        return self.shapemill("convert", *words, expect=expect, **popen).stderr

    def script(self, sql):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(sql)

    def dump(self):
        names = query(self.path, "SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name: query(self.path, f'SELECT * FROM "{name}"') for (name,) in [("sqlite_master",), *names]}

    def refusal(self, text, *options, **settings):
        before = self.dump()
        message = self.add(text, *options, expect=1, **settings)
        self.assertEqual(self.dump(), before)
        self.assertEqual(sorted(os.listdir(self.dir)), ["in.csv", "out.gpkg"])
        return message

    def assert_sound(self, rows, layer="sites"):
        """`verify` checks the count, the extent, the index and each geometry's type and srs_id."""
        self.assertEqual(query(self.path, "PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(query(self.path, "PRAGMA foreign_key_check"), [])
        self.assertEqual(query(self.path, f"SELECT rtreecheck('rtree_{layer}_geom')"), [("ok",)])
        self.assertEqual(query(self.path, f"SELECT count(*) FROM {layer}"), [(rows,)])
        self.shapemill("verify", self.path, "--layer", layer)


class Layers(AddingTest):
    def test_the_message_for_an_existing_file_names_the_choices(self):
        self.add(sites(1))
        self.assertRegex(self.add(sites(1), how="fail", expect=None), "append.*replace-layer.*overwrite")

    def test_other_outputs_cannot_be_added_to(self):
        (self.dir / "in.csv").write_text(sites(1))
        for words in ["out.parquet"], ["parts", "--to", "gpkg", "--partition-by", "size"]:
            message = self.shapemill("convert", "in.csv", *words, "--if-exists", "append", expect=2).stderr
            self.assertIn("GeoPackage", message)

    def test_a_new_layer_with_its_own_crs_joins_the_others(self):
        for how in "append", "replace-layer":
            self.add(sites(3), how=how, layer=how[:3], crs="EPSG:4258")
        self.add(sites(60), layer="c", crs="EPSG:4269")
        self.assertEqual(
            query(self.path, "SELECT table_name, srs_id FROM gpkg_contents"),
            [("app", 4258), ("rep", 4258), ("c", 4269)],
        )
        self.assert_sound(3, "rep")
        self.assert_sound(60, "c")

    def test_replacing_keeps_the_title_and_others_metadata(self):
        self.add("day,lon,lat\n2024-01-02T03:04:05Z,1,2\n")
        self.add(sites(2), layer="other")
        self.script("""
            UPDATE gpkg_contents SET identifier = 'Our sites' WHERE table_name = 'sites';
            INSERT INTO gpkg_metadata VALUES (90, 'dataset', 'iso', 'text/xml', '<licence/>');
            INSERT INTO gpkg_metadata_reference (reference_scope, table_name, md_file_id)
                VALUES ('table', 'sites', 90)""")
        self.add(f'day,geometry\n7,"{SQUARE}"\n', how="replace-layer", layer="SITES", crs="EPSG:27700")
        self.assertEqual(
            declared_types(self.path, "sites"), {"fid": "INTEGER", "geom": "POLYGON", "day": "INTEGER"}
        )
        self.assertEqual(
            query(
                self.path, "SELECT identifier, srs_id, max_y FROM gpkg_contents WHERE table_name = 'sites'"
            ),
            [("Our sites", 27700, 1)],
        )
        notes = """SELECT md_standard_uri FROM gpkg_metadata_reference
            LEFT JOIN gpkg_metadata ON id = md_file_id WHERE table_name = 'sites'"""
        self.assertEqual(query(self.path, notes), [("iso",), ("urn:shapemill:recipe",)])
        self.assert_sound(1)
        self.assert_sound(2, "other")

    def test_all_layers_are_added_or_none(self):
        self.add(sites(2), layer="b")
        for name in "ab":
            add_layer(
                self.dir / "in.gpkg",
                name,
                "fid INTEGER PRIMARY KEY, geom POINT, size TEXT",
                [(1, point(1, 2), "big")],
            )
        before, words = self.dump(), ["in.gpkg", "out.gpkg", "--all-layers", "--if-exists", "append"]
        self.shapemill("convert", *words, expect=1)
        self.assertEqual(self.dump(), before)
        self.convert(*words, "--rename", "size=grade")
        self.assert_sound(1, "a")
        self.assert_sound(3, "b")

    def test_each_of_many_layers_gets_new_keys_only_if_it_is_there(self):
        names = [f"l{n:02}" for n in range(12)]
        rows = [(1, point(1, 2)), (2, point(3, 4))]
        for name in names:
            add_layer(self.dir / "in.gpkg", name, "fid INTEGER PRIMARY KEY, geom POINT", rows)
        self.convert("in.gpkg", "out.gpkg", *(f"--layer={name}" for name in names[1::2]))
        words = ["in.gpkg", "out.gpkg", "--all-layers", "--if-exists", "append", "--bbox", "2,3,4,5"]
        self.convert(*words)
        for n, name in enumerate(names):
            self.assertEqual(
                query(self.path, f"SELECT fid FROM {name}"), [(1,), (2,), (3,)] if n % 2 else [(2,)]
            )
            self.assertEqual(list(declared_types(self.path, name)), ["fid", "geom"])
        self.script("UPDATE gpkg_geometry_columns SET srs_id = -1 WHERE table_name = 'l11'")
        before = self.dump()
        self.assertRegex(self.shapemill("convert", *words, expect=1).stderr, 'CRS of table "l11"')
        self.assertEqual(self.dump(), before)

    def test_an_added_layer_is_verified_by_its_output_layer(self):
        self.add(sites(2), layer="old")
        self.add(sites(3))
        words = ["verify", "out.gpkg", "--source", "in.csv"]
        self.assertIn("3 rows", self.shapemill(*words, "--output-layer", "sites").stderr)
        self.assertIn("3 rows", self.shapemill("verify", "out.gpkg", "--output-layer", "sites").stderr)
        self.shapemill(*words, "--output-layer", "old", expect=1)
        for slip in [], ["--layer", "sites"], ["--output-layer", "none"]:
            self.assertIn("--output-layer", self.shapemill(*words, *slip, expect=1).stderr)

    def test_a_view_or_another_kind_of_file_is_left_alone(self):
        self.add(sites(1))
        self.script("CREATE VIEW near AS SELECT * FROM sites")
        self.assertIn("--output-layer", self.refusal(sites(1), how="replace-layer", layer="near"))
        self.path.write_text("my notes\n" * 100)
        self.assertIn("not a GeoPackage", self.add(sites(1), expect=1))
        self.assertEqual(self.path.read_text(), "my notes\n" * 100)


class Rows(AddingTest):
    def test_columns_are_matched_by_name(self):
        self.add(sites(1))
        self.add("owner,SIZE,lon,lat\nAnn,7,-50,60\n,8,,\n")
        self.assertEqual(
            query(self.path, "SELECT fid, name, size, owner FROM sites"),
            [(1, "s0", 0, None), (2, None, 7, "Ann"), (3, None, 8, None)],
        )
        self.assert_sound(3)

    def test_the_index_stays_true_whether_few_rows_come_or_many(self):
        triggers, total = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' ORDER BY 1", 3000
        self.add(sites(total))
        before = query(self.path, triggers)
        for count in 1, 60, 4000, 0:
            self.add(sites(count))
            total += count
            self.assert_sound(total)
        self.assertEqual(query(self.path, triggers), before)

    def test_any_kind_of_database_takes_rows(self):
        for setting in "page_size = 512", "auto_vacuum = FULL", "journal_mode = WAL":
            with self.subTest(setting):
                self.add(sites(5), how="overwrite")
                self.script(f"PRAGMA {setting}; VACUUM; CREATE INDEX by_name ON sites (name)")
                self.add(sites(300, padding=600))
                self.add(sites(300), layer="other")
                self.assert_sound(305)
                self.assert_sound(300, "other")

    def test_the_table_keeps_its_own_triggers_and_rules(self):
        self.add(sites(1))
        self.script("""CREATE UNIQUE INDEX once ON sites (name);
            CREATE TRIGGER stamp AFTER INSERT ON sites
            BEGIN UPDATE sites SET size = -1 WHERE fid = NEW.fid; END""")
        self.assertIn("UNIQUE", self.refusal(sites(1)))
        self.add(sites(2, padding=1))
        self.assertEqual(query(self.path, "SELECT size FROM sites"), [(0,), (-1,), (-1,)])
        self.assert_sound(3)

    def test_an_old_key_is_a_column_unless_it_only_counts_the_rows(self):
        self.add(sites(1))
        for name, keys in ("counted", [1, 2]), ("gaps", [5, 9]):
            rows = [(key, point(1, 2), key) for key in keys]
            add_layer(
                self.dir / f"{name}.gpkg", name, "fid INTEGER PRIMARY KEY, geom POINT, size INTEGER", rows
            )
        self.convert(*self.arguments("counted.gpkg"), "--where", "size = 2")
        self.assertNotIn("fid_1", declared_types(self.path, "sites"))
        self.convert(*self.arguments("gaps.gpkg"))
        self.assertEqual(
            query(self.path, "SELECT fid, fid_1 FROM sites"), [(1, None), (2, None), (3, 5), (4, 9)]
        )
        self.convert(*self.arguments("gaps.gpkg", layer="new"))
        self.assertEqual(query(self.path, "SELECT fid FROM new"), [(5,), (9,)])

    def test_a_single_joins_a_table_of_multis(self):
        self.add('n,geometry\n1,"MULTIPOLYGON (((5 5,6 5,6 6,5 5)))"\n')
        self.add(f'n,geometry\n2,"{SQUARE}"\n')
        self.assertIn(b"MULTIPOLYGON (((0 0", self.shapemill("convert", self.path, "-", "--to", "csv").stdout)
        self.assert_sound(2)

    def test_a_multi_of_one_part_or_none_joins_a_table_of_singles(self):
        for kind, body in (
            ("POINT Z", "(1 2 3)"),
            ("LINESTRING", "(1 2,3 4)"),
            ("POLYGON", "((0 0,1 0,1 1,0 0))"),
        ):
            with self.subTest(kind):
                self.add(f'n,geometry\n1,"{kind} {body}"\n', how="replace-layer")
                self.add(f'n,geometry\n2,"MULTI{kind} ({body})"\n3,MULTI{kind} EMPTY\n')
                text = self.shapemill("convert", self.path, "-", "--to", "csv").stdout.decode()
                self.assertEqual((text.count(f"{kind} {body[:4]}"), text.count(f"{kind} EMPTY")), (2, 1))
                self.assertNotIn("MULTI", text)
                self.assert_sound(3)

    def test_a_file_of_version_1_0_gets_that_versions_tables(self):
        self.add(sites(1))
        self.script(f"PRAGMA application_id = {int.from_bytes(b'GP10', 'big')}")
        feature = (
            '{"type":"Feature","properties":{"tags":[1]},"geometry":{"type":"Point","coordinates":[1,2]}}'
        )
        (self.dir / "in.geojsonl").write_text(feature)
        self.convert(*self.arguments("in.geojsonl"))
        self.assertIn("minIsInclusive", declared_types(self.path, "gpkg_data_column_constraints"))

    def test_a_geometry_that_the_table_cannot_hold_is_refused_with_the_remedy(self):
        self.add(sites(1))
        remedies = {
            SQUARE: "--geometry-type",
            "MULTIPOINT (1 2,3 4)": "--explode",
            "POINT Z (1 2 3)": "--force-2d",
        }
        for shape, remedy in remedies.items():
            self.assertIn(remedy, self.refusal(f'new,geometry\n1,"{shape}"\n'))

    def test_another_or_an_unknown_crs_is_refused_with_the_remedy(self):
        self.add(sites(1))
        self.assertIn("--to-crs EPSG:4326", self.refusal(sites(1), crs="EPSG:3857"))
        self.assertIn("--crs", self.refusal('n,geometry\n1,"POINT (500 600)"\n', crs=None).splitlines()[-1])

    def test_heights_in_wgs_84_join_a_table_in_its_3d_form(self):
        text = "n,geometry\n1,POINT Z (1 2 3)\n"
        for crs in "EPSG:4979", "OGC:CRS84", "EPSG:4326":
            self.add(text, crs=crs)
        self.assert_sound(3)
        self.assertIn("--to-crs EPSG:4979", self.refusal(text, crs="EPSG:4258"))

    def test_a_value_takes_its_columns_type_or_is_refused(self):
        self.add(sites(0), "--column-type", "size=int32")
        cases = [
            ("MEDIUMINT", "7.0", 7, ["1.5", "large", str(2**40)]),
            ("TINYINT", "-128", -128, ["128"]),
            ("BOOLEAN", "1", 1, ["2"]),
            ("REAL", "3", 3.0, [str(2**60 + 1)]),
            ("FLOAT", "1.1", 1.100000023841858, ["1.123456789"]),
            ("TEXT(3)", "12", "12", ["four"]),
            ("TEXT(3)", "åäö", "åäö", []),
            ("DATETIME", "2024-01-02T03:04:05+01:00", "2024-01-02T02:04:05Z", ["soon"]),
            ("DATE", "2024-01-02", "2024-01-02", ["2024-01-02T03:04:05"]),
        ]
        for number, (declared, given, stored, misfits) in enumerate(cases):
            with self.subTest(declared):
                self.script(f"ALTER TABLE sites ADD COLUMN c{number} {declared}")
                self.add(f"c{number},n\n{given},1\n", crs=None)
                self.assertEqual(query(self.path, f"SELECT c{number} FROM sites")[-1], (stored,))
                for misfit in misfits:
                    self.assertIn(
                        f"--rename c{number}=", self.refusal(f"c{number},n\n{misfit},1\n", crs=None)
                    )


class Failures(AddingTest):
    def test_a_late_bad_row_changes_nothing(self):
        self.add(sites(2))
        for how in "append", "replace-layer":
            self.refusal(sites(3000, padding=300) + "last,many,1,2\n", "--column-type", "size=int32", how=how)

    def test_a_disk_that_fills_during_the_transaction_changes_nothing(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

        self.add(sites(2000, padding=1000), layer="other")
        self.add(sites(2))
        for how in "append", "replace-layer":
            self.assertIn("out.gpkg: ", self.refusal(sites(2000, padding=1000), how=how, preexec_fn=limit))

    def test_a_kill_during_the_transaction_changes_nothing_and_the_rows_are_resumed(self):
        self.add(sites(2))
        before = self.dump()
        (self.dir / "in.csv").write_text(sites(10000, padding=1500))
        words = [*self.arguments("in.csv"), "--crs", "EPSG:4326"]
        with subprocess.Popen([SHAPEMILL, "convert", *words], cwd=self.dir, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None and size_of(self.path) < 1 << 20:
                time.sleep(0.0002)
            run.kill()
        if len(query(self.path, "SELECT fid FROM sites")) != 10002:  # Else the signal came too late.
            self.assertEqual(self.dump(), before)
            self.assertEqual(self.convert(*words)["resumed_from"], 10000)
        self.assert_sound(10002)


class Redoing(AddingTest):
    def test_if_exists_verify_does_not_lose_the_other_layers(self):
        self.add(sites(2))
        self.add(sites(3), how="verify")
        self.assertEqual(query(self.path, "SELECT count(*) FROM sites"), [(3,)])
        self.add(sites(4), layer="wells")
        self.assertIn("replace-layer", self.refusal(sites(5), how="verify"))
