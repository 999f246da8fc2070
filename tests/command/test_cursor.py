"""What the cursor gives of a record, and its searches with and without an index."""

import ctypes as c
import math
import os
import struct

from cursors import Cursor, CursorError, function
from shapefile_case import ShapefileCase
from shapefiles import (
    LINE,
    POLYGON,
    WGS84,
    Field,
    geometry,
    hole,
    ids,
    point,
    points,
    shape,
    shell,
    table,
    zipped,
)


def squares(count):
    """Half a unit wide and a unit apart, in rows of 100."""
    return geometry(shape(POLYGON, [shell(n % 100, n // 100, 0.5)]) for n in range(count)) | ids(count)


class Records(ShapefileCase):
    def open(self, files):
        return Cursor(self, self.place(files))

    def test_boxes_the_extent_and_the_prj(self):
        lines = geometry([shape(LINE, [[(3, 2), (1, 4)]]), None, shape(LINE, [[(-7, 0), (0, 1)]])])
        cursor = self.open(lines | ids(3) | {"prj": WGS84})
        self.assertEqual(cursor.read(0), [1, 2, 3, 4])
        self.assertTrue(all(map(math.isnan, cursor.read(1))))
        self.assertEqual(
            function("sm_cursor_extent", c.POINTER(c.c_double))(cursor.handle)[:4], [-7, 0, 3, 4]
        )
        self.assertEqual(function("sm_cursor_prj", c.c_char_p)(cursor.handle), WGS84)
        cursor = self.open(points(1) | ids(1))
        self.assertEqual(cursor.read(0), [1, 10, 1, 10])
        self.assertIsNone(function("sm_cursor_prj", c.c_char_p)(cursor.handle))

    def test_field_types_are_dbase_letters(self):
        cursor = self.open(table([Field(f"F{n}", kind, 8) for n, kind in enumerate("CnFDL")], []))
        letter = function("sm_cursor_field_type", c.c_char)
        self.assertEqual(b"".join(letter(cursor.handle, c.c_size_t(n)) for n in range(6)), b"CNFDL\0")

    def test_a_number_is_exact_or_null_or_an_error(self):
        integers = {"-17": -17, "9007199254740993": 2**53 + 1, "4.00": 4, "": None, "***": None}
        doubles = {"0.1": 0.1, "1.5e-300": 1.5e-300, "2,5": 2.5, "9007199254740993": 2**53, "***": None}
        for kind, good, bad in [("integer", integers, ["1.5", str(2**63)]), ("double", doubles, ["12x"])]:
            cursor = self.open(table([Field("V", "N", 24)], [[cell] for cell in [*good, *bad]]))
            for index, value in enumerate(good.values()):
                cursor.read(index)
                self.assertEqual(cursor.number(kind, 0), value)
            for index, cell in enumerate(bad, len(good)):
                cursor.read(index)
                with self.assertRaisesRegex(CursorError, f'record {index + 1}: field V holds "{cell}"'):
                    cursor.number(kind, 0)

    def test_numbers_in_other_fields(self):
        fields = [
            Field("I", "I", 4),
            Field("B", "B", 8),
            Field("Y", "Y", 8),
            Field("C", "C", 6),
            Field("D", "D", 8),
        ]
        row = [struct.pack("<i", -5), struct.pack("<d", 3), struct.pack("<q", 70000), " 12", "20240131"]
        cursor = self.open(table(fields, [row], version=0x30))
        cursor.read(0)
        for kind in ("integer", "double"):
            self.assertEqual([cursor.number(kind, field) for field in range(5)], [-5, 3, 7, 12, 20240131])

    def test_a_hole_is_outside_and_an_edge_inside(self):
        house = [(0, 0), (0, 10), (5, 15), (10, 10), (10, 0)]
        inside = [
            (1, 1),
            (5, 5),
            (1, 2),
            (5, 10),
            (0, 0),
            (5, 15),
            (10, 5),
            (5, 0),
            (2.5, 12.5),
            (2, 5),
            (5, 8),
        ]
        outside = [(3, 3), (3, 4), (-1, 0), (-1, 10), (1, 15), (math.nextafter(10, 11), 5), (math.nan, 5)]
        for ring in (hole, shell):  # However it is wound.
            cursor = self.open(geometry([shape(POLYGON, [house, ring(2, 2, 6), [], shell(4, 4, 2)]), None]))
            cursor.read(0)
            self.assertEqual(cursor.contains(inside + outside), [True] * len(inside) + [False] * len(outside))
            cursor.read(1)
            self.assertEqual(cursor.contains([(1, 1)]), [False])


class Searches(ShapefileCase):
    def indexed(self, files):
        path = self.place(files)
        self.shapemill("index", path)
        return path

    def test_null_shapes_and_deleted_rows_are_passed_over(self):
        shapes = geometry([point(0, 0), None, point(1, 1), point(2, 2), point(179, 2), point(-179, 1)])
        files = shapes | table([Field("ID", "N", 3)], [[n] for n in range(6)], deleted=[2])
        (self.dir / "a.zip").write_bytes(zipped({"a": files}))
        for prepare in (self.place, self.indexed, lambda _: self.dir / "a.zip"):
            cursor = Cursor(self, prepare(files))
            self.assertEqual(cursor.search((-1, -1, 2, 2)), [0, 3])
            self.assertEqual(cursor.search((170, 0, -170, 5)), [4, 5])
            self.assertEqual((cursor.search((4, 4, 5, 5)), cursor.warnings), ([], []))
            self.assertRaisesRegex(CursorError, "south <= north", cursor.search, (0, 1, 1, 0))

    def test_a_hit_is_the_current_record_and_a_read_does_not_end_the_search(self):
        cursor = Cursor(self, self.indexed(squares(1000)))
        cursor.begin((3, 1, 4, 2))
        self.assertEqual(
            [(cursor.number("integer", 0), cursor.read(0)[0]) for _ in cursor.hits()],
            [(104, 0), (105, 0), (204, 0), (205, 0)],
        )

    def test_a_search_goes_on_past_a_bad_record_and_the_index_spares_it(self):
        files = squares(1000)
        path = self.indexed(files)
        damaged = bytearray(files["shp"])
        struct.pack_into("<4d2i", damaged, 100 + 136 * 150 + 12, 0, 0, 9, 9, -1, -1)
        path.write_bytes(damaged)
        self.assertEqual(Cursor(self, path).search((3, 1, 4, 2)), [103, 104, 203, 204])
        path.with_suffix(".qix").unlink()
        cursor = Cursor(self, path)
        self.assertRaisesRegex(CursorError, "record 151", cursor.search, (3, 1, 4, 2))
        self.assertEqual(list(cursor.hits()), [203, 204])

    def check_set_aside(self, path, cause):
        cursor = Cursor(self, path)
        for _ in range(2):
            self.assertEqual(cursor.search((0, 0, 100, 15.5)), list(range(1600)))
        self.assertEqual(len(cursor.warnings), 1)
        self.assertRegex(cursor.warnings[0], f"set.qix: .*{cause}.*shapemill index")

    def test_a_stale_index_is_set_aside(self):
        fewer = self.indexed(squares(1000)).with_suffix(".qix").read_bytes()
        path = self.indexed(squares(2000))
        qix, written = path.with_suffix(".qix"), path.stat().st_mtime
        os.utime(qix, (written - 59, written - 59))
        cursor = Cursor(self, path)
        self.assertEqual((cursor.search((0, 0, 0, 0)), cursor.warnings), ([0], []))
        os.utime(qix, (written - 61, written - 61))
        self.check_set_aside(path, "older")
        qix.write_bytes(fewer)
        self.check_set_aside(path, "1000 records")

    def test_a_new_index_serves_a_shp_that_is_dated_ahead_of_the_clock(self):
        path = self.place(squares(100))
        ahead = path.stat().st_mtime + 86400
        os.utime(path, (ahead, ahead))
        self.shapemill("index", path)
        cursor = Cursor(self, path)
        self.assertEqual((cursor.search((0, 0, 0, 0)), cursor.warnings), ([0], []))

    def test_the_index_of_a_set_that_replaced_the_open_one_is_not_used(self):
        path = self.indexed(geometry([point(n, 0) for n in range(100)]) | ids(100))
        cursor = Cursor(self, path)
        for old in list(self.dir.iterdir()):
            old.unlink()
        self.indexed(geometry([point(n, 50) for n in range(100)]) | ids(100))
        self.assertEqual(cursor.search((3, 0, 4, 0)), [3, 4])
        self.assertRegex("".join(cursor.warnings), "set.shp: .*replaced")

    def test_a_name_with_no_extension_is_said_to_be_missing(self):
        stem = self.place(squares(1)).with_suffix("")
        self.assertRaisesRegex(CursorError, "no such file.*extension", Cursor, self, stem)

    def test_a_damaged_index_is_set_aside(self):
        path = self.indexed(squares(2000))
        qix = path.with_suffix(".qix")
        sound, number = qix.read_bytes(), struct.Struct("<i").pack
        for damaged in [
            b"",
            sound[:16],
            sound[:-1],
            b"<html>" + sound[6:],
            sound[:52] + number(-5) + sound[56:],
            sound[:56] + number(3) + sound[60:],
            sound[:500] + bytes(4096) + sound[4596:],
            sound.replace(number(1011), number(2000)),
            sound.replace(number(1011), number(1012)),
        ]:
            qix.write_bytes(damaged)
            self.check_set_aside(path, "damaged")

    def test_a_big_endian_index_in_upper_case(self):
        path = self.place(points(2) | ids(2))
        leaf = struct.pack(">i4d3i", 0, 2, 20, 2, 20, 1, 1, 0)  # It lacks the first, to show that it is used.
        root = struct.pack(">i4d2i", len(leaf), 0, 0, 9, 99, 0, 1)
        path.with_suffix(".QIX").write_bytes(struct.pack(">3s2B3x2i", b"SQT", 2, 1, 2, 2) + root + leaf)
        self.assertEqual(Cursor(self, path).search((0, 0, 9, 99)), [1])
