"""Archives of tiles as a job: options, verifying, resuming and memory. Their shapes are judged in interop."""

from __future__ import annotations

import json
import random
import resource
import struct

import geopackages
from harness import size_of
from table_case import TableCase

OUT = "out.pmtiles"


class TilesCase(TableCase):
    def points(self, count, letters=8, spread=10.0, name="in.csv"):
        rng = random.Random(1)
        lines = (
            f"{i},x{rng.randbytes(letters // 2).hex()},"
            f"SRID=4326;POINT ({0.005 + rng.random() * spread} {0.005 + rng.random() * spread})\n"
            for i in range(count)
        )
        return self.save(name, "n,note,wkt\n" + "".join(lines))

    def layers(self, count):
        for layer in ("wells", "rivière"):
            rows = [[geopackages.point(i % 100 / 9, i / 999), f"{layer} {i}"] for i in range(count)]
            geopackages.add_layer(self.dir / "in.gpkg", layer, "geom BLOB, name TEXT", rows)
        return "in.gpkg"

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())

    def take_output(self):
        content = (self.dir / OUT).read_bytes()
        (self.dir / OUT).unlink()
        return content


class Options(TilesCase):
    def test_info_gives_the_zooms_bounds_and_layers(self):
        source = self.one_row("in.geojson", depth=5, name="a")
        self.convert(source, OUT, "--min-zoom", 2, "--max-zoom", 4, "--output-layer", "wells\x1b")
        info = json.loads(self.shapemill("info", OUT, "--json").stdout)
        self.assertEqual([info[key] for key in ("format", "min_zoom", "max_zoom")], ["pmtiles", 2, 4])
        west, south, east, north = info["extent"]
        self.assertTrue(0.999 < west < 1 < east < 1.001 and 1.999 < south < 2 < north < 2.001)
        columns = [{"name": "depth", "type": "Number"}, {"name": "name", "type": "String"}]
        self.assertEqual(info["layers"], [{"name": "wells\x1b", "columns": columns}])
        self.assertIn(b"Layer: wells\\x1B\n", self.shapemill("info", OUT).stdout.replace(b"x1b", b"x1B"))

    def test_refusals_leave_nothing(self):
        source = self.points(3)
        self.save("metres.csv", "n,wkt\n1,POINT (500000 5000000)\n")
        self.save("pole.csv", "n,wkt\n1,SRID=4326;POINT (0 89)\n")
        self.save("plain.csv", "a,b\n1,2\n")
        self.save("mine.html", "<p>Mine")
        before = self.names()
        for arguments, words in [
            ([source, OUT, "--min-zoom", 5, "--max-zoom", 4], "--min-zoom"),
            ([source, OUT, "--page", "in.csv"], ".html"),
            ([source, OUT, "--page", "mine.html"], "already exists"),
            ([source, OUT, "--page", "none/map.html"], "folder"),
            ([source, "out/", "--to", "pmtiles", "--page", "map.html"], "one archive"),
            ([source, "-", "--to", "pmtiles"], "pipe"),
            (["metres.csv", OUT], "crs"),
            (["pole.csv", OUT], "must have a tile"),
            (["plain.csv", OUT], "geometry"),
        ]:
            with self.subTest(arguments):
                result = self.shapemill("convert", *arguments, expect=None)
                self.assertTrue(result.returncode and words in result.stderr, result.stderr)
                self.assertEqual(self.names(), before)

    def test_the_page_has_no_name_but_the_archives_and_that_is_escaped(self):
        self.convert(self.one_row("in.geojson", secret=1), "a'<b>.pmtiles", "--page", "map.html")
        page = (self.dir / "map.html").read_text()
        self.assertTrue("'./a%27%3Cb%3E.pmtiles'" in page and "secret" not in page)
        self.assertEqual(page.count("https://"), page.count("integrity='sha384-"))

    def test_a_tile_size_that_no_zoom_reaches_is_warned_of(self):
        report = self.convert(self.points(3, letters=400), OUT, "--tile-size", 100)
        self.assertEqual([report["zooms"][-1][key] for key in ("zoom", "features")], [18, 3])
        self.assertIn("more than --tile-size", report["warnings"][0])

    def test_the_zooms_end_where_a_tile_inside_a_polygon_is_too_large(self):
        note, square = random.Random(1).randbytes(2000).hex(), "POLYGON ((0 0, 40 0, 40 40, 0 40, 0 0))"
        source = self.save("in.csv", f'note,wkt\nx{note},"SRID=4326;{square}"\n')
        report = self.convert(source, OUT, "--tile-size", "1K")
        self.assertEqual(len(report["zooms"]), len(self.convert(source, "usual.pmtiles")["zooms"]))
        self.assertIn("more than --tile-size", report["warnings"][0])
        self.shapemill("verify", OUT, "--source", source)

    def test_a_late_value_widens_its_column(self):
        rows = "".join(f"{i},SRID=4326;POINT (1 {i / 9999})\n" for i in range(40000))
        source = self.save("in.csv", f"n,wkt\n{rows}many,SRID=4326;POINT (2 2)\n")
        self.assertEqual(self.convert(source, OUT, "--max-zoom", 0)["zooms"][0]["features"], 40001)
        self.shapemill("verify", OUT, "--source", source)


class Verifying(TilesCase):
    def test_recorded_options_are_replayed(self):
        source = self.points(50)
        self.convert(source, OUT, "--where", "n > 9", "--columns", "note", "--sort", "note", "--max-zoom", 3)
        self.assertIn("40 rows", self.shapemill("verify", OUT, "--source", source).stderr)

    def test_each_difference_from_the_source_is_named(self):
        self.convert(self.points(5), OUT, "--max-zoom", 6)
        lines = (self.dir / "in.csv").read_text().splitlines(keepends=True)
        for changed, words in [
            ([*lines, lines[1]], "feature 5 of the source is missing"),
            (lines[:-1], "feature 4 is not in the source"),
            ([*lines[:-1], "9" + lines[-1]], "feature 4 has other attributes"),
            ([*lines[:-1], lines[-1].replace("(", "(-")], "feature 4 is not where"),
        ]:
            result = self.shapemill(
                "verify", OUT, "--source", self.save("other.csv", "".join(changed)), expect=1
            )
            self.assertIn(words, result.stderr)

    def test_layers_are_matched_by_name(self):
        source = self.layers(5)
        self.convert(source, OUT, "--all-layers", "--max-zoom", 2)
        self.assertIn("10 rows", self.shapemill("verify", OUT, "--source", source).stderr)
        self.assertEqual(
            self.convert(source, OUT, "--all-layers", "--max-zoom=2", "--if-exists=verify")["status"], "kept"
        )
        self.shapemill("verify", OUT, "--source", self.points(5), expect=1)

    def test_an_archive_is_kept_only_under_the_same_tile_options(self):
        arguments = [self.points(5), OUT, "--if-exists", "verify"]
        self.convert(*arguments)
        self.assertEqual(self.convert(*arguments, "--min-zoom", 0, "--tile-size", "500K")["status"], "kept")
        for option in "--max-zoom=3", "--min-zoom=1", "--tile-size=9K", "--output-layer=a", "--page=a.html":
            arguments.append(option)
            kept = [self.convert(*arguments)["status"] == "kept" for _ in range(2)]
            self.assertEqual(kept, [False, True], option)

    def test_damage_is_found(self):
        self.convert(self.points(50), OUT, "--max-zoom", 3)
        sound = self.take_output()
        (data,) = struct.unpack_from("<Q", sound, 56)
        for at in (0, 73, 81, 89, 101, 140, data + 50):
            damaged = sound[:at] + bytes([sound[at] ^ 2]) + sound[at + 1 :]
            self.shapemill("verify", self.save(OUT, damaged), expect=1)
        self.assertIn("truncated", self.shapemill("verify", self.save(OUT, sound[:-20]), expect=1).stderr)


class Promises(TilesCase):
    def test_the_bytes_are_the_same_at_any_thread_count(self):
        arguments = [self.points(9000, 100), OUT, "--max-zoom", 3, "--tile-size", "40K", "--threads"]
        self.convert(*arguments, 1)
        first = self.take_output()
        self.convert(*arguments, 3)
        self.assertTrue(self.take_output() == first)

    def stop_at(self, size, arguments):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        self.assertNotEqual(
            self.shapemill("convert", *arguments, expect=None, preexec_fn=limit).returncode, 0
        )
        self.assertNotIn(OUT, self.names())

    def assert_resumes(self, arguments, sizes):
        self.convert(*arguments)
        names, unbroken = self.names(), self.take_output()
        for size in sizes:
            self.stop_at(size, arguments)
            self.assertGreater(self.convert(*arguments)["resumed_from"], 0)
            self.assertEqual(self.names(), names)
            self.assertTrue(self.take_output() == unbroken)
        return unbroken

    def test_a_stopped_run_keeps_its_rows_and_zooms(self):
        arguments = [self.points(8000, 200), OUT, "--max-zoom", 6]
        unbroken = self.assert_resumes(arguments, [2 << 20, 3 << 20])
        partial = self.dir / f"{OUT}.partial"
        self.stop_when(arguments, lambda: size_of(partial) > 1 << 20, self.dir / OUT)
        with open(partial, "r+b") as file:  # As if its tiles had not reached the disk.
            file.seek(600000)
            file.write(bytes(100))
        self.convert(*arguments)
        self.assertTrue(self.take_output() == unbroken)

    def test_a_stopped_run_keeps_its_layers(self):
        self.assert_resumes([self.layers(2000), OUT, "--all-layers", "--max-zoom", 12], [300000, 500000])

    def test_other_options_start_afresh(self):
        source = self.points(8000, 200)
        self.stop_at(2 << 20, [source, OUT])
        self.convert(source, OUT, "--where", "n < 5")
        self.assertIn("5 rows", self.shapemill("verify", OUT, "--source", source).stderr)
        self.assertEqual(self.names(), [source, OUT])

    def test_the_ceiling_holds_for_one_tile_that_is_larger(self):
        source = self.points(20000, 1000, spread=0.01)
        zooms = ["--min-zoom", 13, "--max-zoom", 14, "--memory", "16M"]
        self.assertLessEqual(self.peak_mib("convert", source, OUT, *zooms), 16)
        self.assertLessEqual(self.peak_mib("verify", OUT, "--source", source, "--memory", "16M"), 16)
