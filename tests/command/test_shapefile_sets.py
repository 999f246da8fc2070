"""Sets with missing, misnamed, stale or zipped files; very large ones; and shards."""

import io
import struct
import zipfile

import shapefiles
from shapefile_case import ShapefileCase
from shapefiles import Field, header, ids, point, points, record, table, write, zipped
from table_case import TableCase

THREE = points(3) | ids(3)
SHAPES = ["POINT(1 10)", "POINT(2 20)", "POINT(3 30)"]


def without(files, *extensions):
    return {extension: content for extension, content in files.items() if extension not in extensions}


def patched(content, offset, layout, *values):
    return content[:offset] + struct.pack(layout, *values) + content[offset + struct.calcsize(layout) :]


def edited(files):
    """Moves the second shape to the end of the .shp, as an edit in place does."""
    shx = patched(files["shx"], 108, ">I", len(files["shp"]) // 2)
    return files | {"shp": files["shp"] + record(2, point(7, 7)), "shx": shx}


class SetCase(ShapefileCase):
    def check_three(self, source, *options):
        result = self.read(source, *options)
        self.assertEqual((result.columns, result.shapes), ({"ID": ["1", "2", "3"]}, SHAPES))
        return result


class SetTest(SetCase):
    def test_any_letter_case(self):
        for name, extension in [("Roads.Shp", "shp"), ("ROADS.SHX", "shx"), ("roads.dBf", "dbf")]:
            (self.dir / name).write_bytes(THREE[extension])
        self.check_three(self.dir / "Roads.Shp")
        self.check_three(self.dir / "roads.dBf")

    def test_sets_that_differ_only_in_case_stay_apart(self):
        write(self.dir / "A", THREE)
        self.assertEqual(self.read(write(self.dir / "a", points(3))).columns, {})

    def test_a_folder(self):
        (self.dir / "in").mkdir()
        write(self.dir / "in/roads", THREE)
        self.check_three(self.dir / "in", "--from", "shp")
        self.assertIn(b"Rows: 3\n", self.shapemill("info", "in", "--from", "shp").stdout)
        self.assertIn(" 3 rows", self.shapemill("verify", "in", "--from", "shp").stderr)

    def test_a_shp_or_a_dbf_alone(self):
        result = self.read(without(THREE, "dbf", "shx"))
        self.assertEqual((result.columns, result.shapes), ({}, SHAPES))
        self.assertIn("no .dbf", result.messages)
        result = self.read(ids(2))
        self.assertEqual((result.columns, result.shapes), ({"ID": ["1", "2"]}, []))

    def test_no_records(self):
        self.assertEqual(self.read(points(0) | ids(0)).columns, {"ID": []})

    def test_no_index(self):
        self.check_three(without(THREE, "shx"))
        self.check_three(THREE | {"shx": b""})
        shp = THREE["shp"]
        for junk in (bytes(40), b"\x07junk." * 9):
            self.check_three(ids(3) | {"shp": shp[:128] + junk + shp[128:] + junk})
        count = 40000  # More than the index keeps in memory.
        result = self.read(without(points(count), "shx") | ids(count))
        self.assertEqual(result.shapes, [f"POINT({n} {10 * n})" for n in range(1, count + 1)])

    def test_no_index_and_a_damaged_record(self):
        files = ids(3) | {"shp": patched(THREE["shp"], 128, "12s", b"\xff" * 12)}
        self.refused(files, "record 2")
        self.assertEqual(self.read(files, "--on-error", "skip").columns, {"ID": ["1", "3"]})

    def test_edits_in_place(self):
        self.assertEqual(self.read(edited(THREE)).shapes, [SHAPES[0], "POINT(7 7)", SHAPES[2]])
        self.refused(without(edited(THREE), "shx"), "3 records", "has 4")

    def test_stale_headers(self):
        self.check_three(THREE | {"shp": patched(THREE["shp"], 24, ">I", 64)})
        self.check_three(THREE | {"shp": patched(THREE["shp"], 32, "<I", 0)})
        self.check_three(THREE | {"shx": patched(THREE["shx"], 24, ">I", 50)})
        self.check_three(THREE | {"shx": THREE["shx"] + bytes(16)})
        for count in (0, 2, 9):
            self.assertIn(
                "header", self.check_three(THREE | {"dbf": patched(THREE["dbf"], 4, "<I", count)}).messages
            )

    def test_a_damaged_index(self):
        files = points(3) | ids(3)
        astray = patched(files["shx"], 108, ">I", 52)
        for shx in (files["shx"][:-8], b"junk", patched(astray, 24, ">I", 54)):
            self.assertIn("read in order", self.check_three(files | {"shx": shx}).messages)
        self.refused(files | {"shx": astray}, "record 2", "move the .shx away")

    def test_an_index_that_counts_record_headers(self):
        self.check_three(THREE | {"shx": THREE["shx"][:100] + struct.pack(">6I", 50, 14, 64, 14, 78, 14)})

    def test_counts_that_disagree(self):
        self.refused(points(3) | ids(2), "set.dbf", "2 records", "has 3")
        self.refused(points(2) | ids(3), "3 records", "has 2")
        self.assertIn("more records", self.read(ids(2) | points(2) | {"shp": THREE["shp"]}).messages)

    def test_truncated_files(self):
        for extension, cut in [("shp", 10), ("shp", 28), ("dbf", 5)]:
            files = THREE | {extension: THREE[extension][:-cut]}
            self.refused(files, f"set.{extension}", "truncated")
            result = self.read(files, "--on-error", "skip")
            self.assertEqual((result.shapes, result.report["rows_skipped"]), (SHAPES[:2], 1))
        for cut in (10, 24, 27):
            self.refused({"shp": THREE["shp"][:-cut]}, "record 3")
        files = edited(THREE) | {"shx": THREE["shx"][:-8]}
        self.refused(files, "set.shx", "truncated", "2 of 3")
        self.refused(without(files, "dbf"), "truncated")
        self.refused(THREE | {"shp": b""}, "truncated")

    def test_not_a_shapefile(self):
        self.refused(THREE | {"shp": b"<html>" * 40}, "does not start as a shapefile")

    def test_a_shp_of_nearly_8_gib_and_a_dbf_past_4_gib(self):
        count, width, far = 70000, 65000, 2**33 - 28
        index = (
            header(1, 100 + 8 * count)
            + struct.pack(">2I", 50, 2) * (count - 1)
            + struct.pack(">2I", far // 2, 10)
        )
        head = patched(table([Field("A", "C", width)], [])["dbf"], 4, "<I", count)
        path = self.place({"shp": header(1, 2**33 - 2), "shx": index, "dbf": head[:-1]})
        with open(path, "r+b") as shp, open(path.with_suffix(".dbf"), "r+b") as dbf:
            shp.seek(far)
            shp.write(record(count, point(1, 2)))
            dbf.seek(65 + (count - 1) * (width + 1))
            dbf.write(b" last".ljust(width + 1))
        result = self.read(path, "--shard", f"{count // 2 - 1}/{count // 2}")
        self.assertEqual((result.columns, result.shapes), ({"A": ["", "last"]}, ["", "POINT(1 2)"]))


class ShardTest(ShapefileCase):
    def test_shards_are_balanced_and_cover_every_record(self):
        files = points(10) | ids(10)
        shards = [self.read(files, "--shard", f"{k}/4", "--row-id", "row").columns for k in range(4)]
        self.assertEqual([len(shard["ID"]) for shard in shards], [2, 3, 2, 3])
        self.assertEqual([int(n) for shard in shards for n in shard["ID"]], list(range(1, 11)))
        self.assertEqual([int(n) for shard in shards for n in shard["row"]], list(range(10)))
        self.assertEqual(self.read(files, "--shard", "0/11").columns, {"ID": []})

    def test_a_shard_does_not_widen(self):
        files = points(2) | table([Field("A", "N", 3)], [[1], ["1.5"]])
        self.refused(files, "--column-type A=double to every shard", options=("--shard", "1/2"))


class ZipTest(SetCase):
    def archive(self, content, name="set.zip"):
        (self.dir / name).write_bytes(content)
        return self.dir / name

    def test_stored_deflated_and_littered(self):
        litter = {"shp": b"junk", "dbf": b"junk"}
        layers = {"__MACOSX/in/._a": litter, "in/._a": litter, "in/a": THREE | {"prj": shapefiles.WGS84}}
        self.check_three(self.archive(zipped(layers), "a.shp.zip"))
        self.check_three(self.archive(zipped({"a": THREE}, zipfile.ZIP_STORED), "a.SHZ"))
        self.check_three(self.archive(zipped({"in\\a": without(THREE, "shx")})))

    def test_zip64(self):
        into = io.BytesIO()
        self.addCleanup(setattr, zipfile, "ZIP64_LIMIT", zipfile.ZIP64_LIMIT)
        zipfile.ZIP64_LIMIT = 10
        with zipfile.ZipFile(into, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = b"a comment"
            for extension, content in THREE.items():
                archive.writestr(f"a.{extension}", content)
        self.assertIn(b"PK\6\6", into.getvalue())
        self.check_three(self.archive(into.getvalue()))

    def test_many_pieces_in_and_out_of_order(self):
        for files in (points(30000) | ids(30000), edited(points(30000) | ids(30000))):
            plain, packed = self.read(files), self.read(self.archive(zipped({"a": files})))
            self.assertEqual((packed.columns, packed.shapes), (plain.columns, plain.shapes))
        self.assertEqual(self.read(self.dir / "set.zip", "--shard", "1/3").shapes, plain.shapes[10000:20000])

    def test_several_layers(self):
        path = self.archive(
            zipped({"x/Roads": THREE, "x/rivers": points(1), "y/rivers": THREE, "codes": ids(1)})
        )
        self.refused(path, "4 layers", "--layer", "x/Roads, x/rivers, y/rivers")
        self.refused(path, "no layer called lakes", options=("--layer", "lakes"))
        self.refused(path, "--layer", options=("--layer", "rivers"))
        self.check_three(path, "--layer", "roads")
        self.check_three(path, "--layer", "y/rivers")
        self.assertEqual(self.read(path, "--layer", "codes").columns, {"ID": ["1"]})
        self.refused(self.archive(zipped({"a": {"txt": b""}})), "no layer")

    def test_a_layer_is_chosen_by_the_name_that_the_list_shows(self):
        path = self.archive(zipped({"stra_e": THREE, "b": points(1)}).replace(b"stra_e", b"stra\xe1e"))
        self.refused(path, r"stra\xE1e, b")
        self.check_three(path, "--layer", r"stra\xE1e")

    def test_every_layer_of_a_long_list_is_named(self):
        names = [f"gis_osm_theme_{n}_a_free_1" for n in range(30)]
        path = self.archive(zipped(dict.fromkeys(names, THREE)))
        self.refused(path, "30 layers", names[0], "shapemill info")
        listing = self.shapemill("info", path).stdout.decode()
        self.assertEqual([name for name in names if name not in listing], [])

    def test_damage_is_found(self):
        content = zipped({"a": THREE}, zipfile.ZIP_STORED)
        self.refused(self.archive(content.replace(b"        2", b"        7")), "a.dbf", "CRC")
        self.refused(
            self.archive(content.replace(struct.pack("<d", 20), struct.pack("<d", 21))), "a.shp", "CRC"
        )
        self.refused(self.archive(content[:-30]), "truncated")
        self.refused(self.archive(b"<html>"), "not a zip")

    def test_other_methods_and_encryption_are_refused_by_name(self):
        content = zipped({"a": THREE})
        entry = content.index(b"PK\1\2")
        self.refused(self.archive(patched(content, entry + 10, "<H", 14)), "LZMA")
        self.refused(self.archive(patched(content, entry + 8, "<H", 1)), "encrypted")


class Sidecars(TableCase):
    def test_zeroed_index_entries_are_not_null_shapes(self):
        files = shapefiles.points(3) | shapefiles.ids(3)
        for index in (files["shx"][:-8] + bytes(8), files["shx"][:108] + bytes(8) + files["shx"][116:]):
            shapefiles.write(self.dir / "in", files | {"shx": index})
            result = self.shapemill("convert", "in.shp", "-", "--to", "csv", expect=None)
            self.assertIn(".shx", result.stderr)
            self.assertTrue(result.returncode == 1 or result.stdout.count(b"POINT") == 3)

    def test_the_undefined_srs_is_unknown(self):
        undefined = shapefiles.WGS84.replace(b"GCS_WGS_1984", b"GCS_Undefined_geographic_SRS").replace(
            b"D_WGS_1984", b"D_unknown"
        )
        self.assertIsNone(
            self.info(shapefiles.write(self.dir / "in", shapefiles.points(1) | {"prj": undefined}))["crs"]
        )
