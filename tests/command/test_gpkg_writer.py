"""Writing GeoPackages."""

import csv
import io
import json
import os
import random
import resource
import signal
import struct

from geopackages import declared_types, query
from harness import INSTRUMENTED, CommandTest, size_of

SQUARE = "POLYGON((0 0,1 0,1 1,0 1,0 0))"
SQUARES = "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))"


def table_of(*geometries, padding=0):
    rows = (f'{n},{"x" * padding},"{wkt}"\n' for n, wkt in enumerate(geometries))
    return "id,padding,geometry\n" + "".join(rows)


def scattered_points(count, padding=0):
    dice = random.Random(count)
    return table_of(*(f"POINT({dice.random()} {dice.random()})" for _ in range(count)), padding=padding)


class WriterTest(CommandTest):
    def write(self, text, *options, name="out.gpkg"):
        (self.dir / "in.csv").write_text(text)
        self.convert("in.csv", name, "--if-exists", "overwrite", *options)
        return self.dir / name

    def pipe(self, text, name="piped.gpkg"):
        return self.shapemill("convert", "-", name, "--from", "csv", "--output-layer", "out", input=text)

    def geometries(self, path):
        text = self.shapemill("convert", path, "-", "--to", "csv").stdout.decode()
        rows = csv.DictReader(io.StringIO(text))
        return [row["geometry"].replace(" (", "(").replace(", ", ",") for row in rows]

    def assert_declared(self, path, kind, z=0, m=0):
        self.assertEqual(
            query(path, "SELECT geometry_type_name, z, m FROM gpkg_geometry_columns"), [(kind, z, m)]
        )
        self.assertEqual(declared_types(path, "out")["geom"], kind)

    def assert_sound(self, path):
        self.assertEqual(query(path, "PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(query(path, "SELECT rtreecheck('rtree_out_geom')"), [("ok",)])


class Layout(WriterTest):
    def test_a_finished_file_is_marked_and_stands_alone(self):
        path = self.write(table_of("POINT(1 2)", "POINT(-3 4.5)"), "--crs", "EPSG:32633")
        self.assertEqual(sorted(os.listdir(self.dir)), ["in.csv", "out.gpkg"])
        self.assertEqual(struct.unpack_from(">I4x4s", path.read_bytes(), 60), (10400, b"GPKG"))
        self.assertEqual(
            query(path, "SELECT table_name, min_x, min_y, max_x, max_y, srs_id FROM gpkg_contents"),
            [("out", -3, 2, 1, 4.5, 32633)],
        )
        self.assertEqual(query(path, "SELECT * FROM sqlite_sequence WHERE name = 'out'"), [("out", 2)])
        [(recipe,)] = query(path, "SELECT metadata FROM gpkg_metadata")
        self.assertIn("crs", json.loads(recipe))
        self.assert_sound(path)

    def test_fields_named_fid_or_geom_keep_their_names_and_values(self):
        text = "FID,geom,fid_1,wkt\n7,a,1,POINT(1 2)\n7,b,2,POINT(3 4)\n"
        path = self.write(text, "--geometry-column", "wkt")
        self.assertEqual(list(declared_types(path, "out")), ["fid_2", "geom_1", "FID", "geom", "fid_1"])
        self.assertEqual(query(path, "SELECT fid, geom FROM out"), [(7, "a"), (7, "b")])
        self.shapemill("verify", path, "--source", "in.csv")

    def test_names_stay_text(self):
        layer, column = "a\"; DROP TABLE $t; --%s'", 'b" TEXT); --$c'
        text = '"' + column.replace('"', '""') + '",geometry\nx,POINT(1 2)\n'
        path = self.write(text, "--output-layer", layer, name="file:a%41?mode=ro#.gpkg")
        self.assertEqual(list(declared_types(path, layer)), ["fid", "geom", column])
        self.shapemill("verify", path.name, "--source", "in.csv")

    def test_a_reserved_layer_name_is_avoided_or_refused(self):
        path = self.write(table_of("POINT(1 2)"), name="gpkg_contents.gpkg")
        self.assertEqual(query(path, "SELECT table_name FROM gpkg_contents"), [("layer_gpkg_contents",)])
        refusal = self.shapemill("convert", "in.csv", "b.gpkg", "--output-layer", "sqlite_master", expect=2)
        self.assertIn("--output-layer", refusal.stderr)

    def test_too_many_columns_are_refused(self):
        names = [f"c{n}" for n in range(1999)]
        (self.dir / "in.csv").write_text(f"{','.join(names)},geometry\n{'1,' * 1999}POINT(1 2)\n")
        self.assertIn("--columns", self.shapemill("convert", "in.csv", "out.gpkg", expect=1).stderr)
        self.assertEqual(os.listdir(self.dir), ["in.csv"])
        self.convert("in.csv", "out.gpkg", "--columns", ",".join(names[1:]))
        self.assertEqual(query(self.dir / "out.gpkg", "SELECT c1998 FROM out"), [(1,)])

    def test_the_index_finds_what_a_scan_finds_at_every_depth(self):
        for count in (0, 1, 51, 52, 51 * 51, 51 * 51 + 1):
            with self.subTest(count):
                path = self.write(scattered_points(count) + '-1,,\n-2,,"POINT EMPTY"\n')
                self.assert_sound(path)
                rows = query(path, "SELECT fid, geom FROM out WHERE id >= 0")
                west = [(fid,) for fid, blob in rows if struct.unpack_from("<d", blob, 13)[0] < 0.5]
                self.assertEqual(
                    query(path, "SELECT id FROM rtree_out_geom WHERE minx < 0.5 ORDER BY 1"), west
                )
                self.assertEqual(query(path, "SELECT count(*) FROM rtree_out_geom"), [(count,)])

    def test_memory_stays_under_the_least_ceiling(self):
        if INSTRUMENTED:
            self.skipTest("memory cannot be measured")
        header, _, rows = scattered_points(10_000).partition("\n")
        (self.dir / "in.csv").write_text(f"{header}\n{rows * 12}")  # Enough for the index to spill.
        for name, options in ("a.gpkg", []), ("b.gpkg", ["--sort", "hilbert"]):
            self.assertLess(self.peak_mib("convert", "in.csv", name, "--memory", "16M", *options), 16)
        self.assertLess(self.peak_mib("verify", "b.gpkg", "--source", "in.csv", "--memory", "16M"), 16)


class Pages(WriterTest):
    def test_rows_of_every_length_round_the_end_of_a_page_come_back(self):
        edges = [16384 - 35, 16384 + 2020, 2 * 16384 - 35]  # Where a leaf's share of a row changes.
        sizes = [*range(1, 140), *(edge + step for edge in edges for step in range(-40, 10)), 300_000]
        notes = [(f"{size}-" * size)[:size] + "x" for size in sizes]
        path = self.write("note\n" + "".join(f"{note}\n" for note in notes))
        self.assertEqual(query(path, "PRAGMA integrity_check"), [("ok",)])
        self.assertTrue(query(path, "SELECT note FROM out") == [(note,) for note in notes])
        text = self.shapemill("convert", path, "-", "--to", "csv").stdout.decode()
        self.assertTrue(text.split()[1:] == notes)

    def test_numbers_of_every_width_come_back(self):
        edges = [
            sign * 2**bits + step for bits in (7, 15, 23, 31, 47) for sign in (1, -1) for step in (-1, 0)
        ]
        numbers = [0, 1, 2, *edges, 2**63 - 1, -(2**63)]
        text = "n,x\n" + "".join(f"{n},{float(n)!r}\n" for n in numbers)
        path = self.write(text, "--column-type", "n=int64,x=double")
        self.assertEqual(
            query(path, "SELECT n, x, typeof(x) FROM out"), [(n, float(n), "real") for n in numbers]
        )
        self.convert(path, "back.parquet")
        self.shapemill("verify", "back.parquet", "--source", "in.csv", "--column-type", "n=int64,x=double")

    def test_a_record_header_may_pass_127_bytes(self):
        for count in range(124, 129):
            names = ",".join(f"c{n}" for n in range(count))
            path = self.write(f"{names}\n{','.join(map(str, range(count)))}\n")
            self.assertEqual(query(path, "SELECT * FROM out"), [(1, *range(count))])

    def test_a_row_to_a_page_makes_a_tree_of_three_levels(self):
        path = self.write(table_of(*["POINT(1 2)"] * 1100, padding=8200))
        self.assert_sound(path)
        self.assertEqual(
            query(path, "SELECT id FROM out WHERE fid IN (1, 550, 551, 1100)"),
            [(0,), (549,), (550,), (1099,)],
        )
        self.assertEqual(self.geometries(path), ["POINT(1 2)"] * 1100)

    def test_the_bytes_are_the_same_at_any_thread_count(self):
        def content(threads):
            path = self.write(scattered_points(6000, padding=200), "--threads", threads)
            [(time,)] = query(path, "SELECT last_change FROM gpkg_contents")
            return path.read_bytes().replace(time.encode(), b"")

        self.assertTrue(content(1) == content(3))


class GeometryTypes(WriterTest):
    def test_one_type_is_declared_as_it_is(self):
        self.assert_declared(self.write(table_of(SQUARE, "", SQUARE)), "POLYGON")
        self.assert_declared(self.write(table_of("POINT Z(1 2 3)", "POINT ZM(1 2 3 4)")), "POINT", z=1, m=2)

    def test_singles_among_multis_are_promoted(self):
        path = self.write(table_of("POINT M(1 2 3)", "POINT EMPTY", "MULTIPOINT((1 1),(2 2))"))
        self.assert_declared(path, "MULTIPOINT", m=2)
        self.assertEqual(
            self.geometries(path), ["MULTIPOINT M((1 2 3))", "MULTIPOINT EMPTY", "MULTIPOINT((1 1),(2 2))"]
        )
        self.shapemill("verify", path, "--source", "in.csv")

    def test_any_other_mix_is_left_alone(self):
        mix = [SQUARE, SQUARES, "POINT(1 2)"]
        path = self.write(table_of(*mix))
        self.assert_declared(path, "GEOMETRY")
        self.assertEqual(self.geometries(path), mix)

    def test_a_late_multi_gives_the_same_rows_from_a_file_and_a_pipe(self):
        for count in [300] if INSTRUMENTED else [300, 4500]:  # Promoted by rewriting, and by a second pass.
            with self.subTest(count):
                text = table_of(*[SQUARE] * count, SQUARES, padding=4000)
                path, piped = self.write(text), self.dir / f"{count}.gpkg"
                self.pipe(text, piped)
                for each in path, piped:
                    self.assert_declared(each, "MULTIPOLYGON")
                    self.assert_sound(each)
                self.shapemill("verify", path, "--source", "in.csv")
                self.assertEqual(
                    query(path, "SELECT fid, geom FROM out"), query(piped, "SELECT fid, geom FROM out")
                )

    def test_a_late_third_type_undoes_promotion(self):
        mix = [SQUARES, *[SQUARE] * 500, "POINT(1 2)"]
        text = table_of(*mix, padding=4000)
        self.assertEqual(self.geometries(self.write(text)), mix)
        self.pipe(text)
        self.assertEqual(self.geometries(self.dir / "piped.gpkg"), mix)
        self.assert_declared(self.dir / "piped.gpkg", "GEOMETRY")


class Resuming(WriterTest):
    """The journal vouches for rows every few megabytes, so the input is 14 of them."""

    def setUp(self):
        super().setUp()
        (self.dir / "in.csv").write_text(scattered_points(7000, padding=1900))

    def partial_file(self):
        return max((path for path in self.dir.iterdir() if path.suffix != ".csv"), key=os.path.getsize)

    def run_out_of_room(self, size):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        self.shapemill("convert", "in.csv", "out.gpkg", expect=1, preexec_fn=limit)
        self.assertFalse((self.dir / "out.gpkg").exists())

    def finish(self, *options):
        report = self.convert("in.csv", "out.gpkg", *options)
        path = self.dir / "out.gpkg"
        self.assertEqual(sorted(os.listdir(self.dir)), ["in.csv", "out.gpkg"])
        self.assertEqual(query(path, "SELECT count(*), sum(fid = id + 1) FROM out"), [(7000, 7000)])
        self.assertEqual(report["rows_out"], 7000)
        self.assert_sound(path)
        self.shapemill("verify", path, "--source", "in.csv")
        path.unlink()
        return report["resumed_from"]

    def test_after_a_full_disk(self):
        self.run_out_of_room(5 << 20)
        self.run_out_of_room(11 << 20)
        self.assertGreater(self.finish(), 3500)

    def test_after_a_full_disk_while_indexing(self):
        size = self.convert("in.csv", "out.gpkg")["bytes_out"]
        (self.dir / "out.gpkg").unlink()
        self.run_out_of_room(size - 100_000)
        self.assertEqual(self.finish(), 7000)

    def test_after_a_signal(self):
        for number in signal.SIGKILL, signal.SIGTERM:
            self.run_out_of_room(5 << 20)
            partial = self.partial_file()
            self.stop_when(
                ["in.csv", "out.gpkg"],
                lambda partial=partial: size_of(partial) > 7 << 20,
                self.dir / "out.gpkg",
                number,
            )
            self.assertGreater(self.finish(), 0)

    def test_a_damaged_partial_file_is_not_trusted(self):
        for damage in lambda data: data[: 1 << 20], lambda data: data.replace(b"xxxx", b"xyxx", 20_000):
            self.run_out_of_room(5 << 20)
            partial = self.partial_file()
            partial.write_bytes(damage(partial.read_bytes()))
            self.assertEqual(self.finish(), 0)

    def test_restart_discards_the_partial_file(self):
        self.run_out_of_room(5 << 20)
        self.assertEqual(self.finish("--restart"), 0)
