"""--sort: the order of the rows, the memory ceiling and the spill file."""

from __future__ import annotations

import json
import math
import re
import struct
from itertools import pairwise

import shapefiles
import towns
from harness import CommandTest


def mean_step(rows):
    places = [towns.position(row) for row in rows]
    return sum(math.dist(a, b) for a, b in pairwise(places)) / len(places)


class OrderTest(CommandTest):
    def sorted_ids(self, text, sort, *options):
        (self.dir / "in.csv").write_text(text)
        self.convert("in.csv", "out.csv", "--sort", sort, "--if-exists", "overwrite", *options)
        return [int(row["id"]) for row in towns.read(self.dir / "out.csv")]

    def test_each_type_rises_with_nulls_last(self):
        rising = {
            "int32": ["-2000000000", "-1", "0", "9", "10", "256"],
            "int64": ["-9000000000000000000", "-256", "3", "9000000000000000000"],
            "double": ["-1e300", "-2.5", "-1e-300", "0", "0.1", "2", "10.5"],
            "date": ["1066-10-14", "1969-12-31", "1970-01-01", "2024-02-29"],
            "bool": ["false", "true"],
            "text": ["B", "a", "a b", "ab", "b", "é"],
        }
        for kind, values in rising.items():
            with self.subTest(kind):
                lines = [f"{i},{value}\n" for i, value in enumerate([*values, ""])]
                text = "id,v\n" + "".join(lines[::-2] + lines[-2::-2])
                ids = self.sorted_ids(text, "v", "--column-type", f"v={kind}")
                self.assertEqual(ids, list(range(len(lines))))

    def test_a_longer_text_does_not_run_into_the_next_column(self):
        self.assertEqual(self.sorted_ids("id,a,b\n2,ab,a\n1,a,z\n0,a,c\n", "a,b"), [0, 1, 2])

    def test_names_may_have_another_case_or_spaces_around_them(self):
        self.assertEqual(self.sorted_ids("id,a,b\n1,1,2\n0,1,1\n", "A, b"), [0, 1])

    def test_equal_places_keep_their_order_and_nulls_come_last(self):
        text = "id,geometry\n0,\n1,POINT (1 1)\n2,POINT EMPTY\n3,POINT (1 1)\n4,\n5,POINT (1 1)\n"
        self.assertEqual(self.sorted_ids(text, "Hilbert"), [1, 3, 5, 2, 0, 4])

    def test_no_rows(self):
        source = shapefiles.write(self.dir / "none", shapefiles.points(0) | shapefiles.ids(0))
        self.assertEqual(self.convert(source, "out.parquet", "--sort", "hilbert")["rows_out"], 0)

    def test_columns_then_hilbert(self):
        source = towns.write(self.dir / "in.csv", 5000)
        self.convert(source, "near.csv", "--sort", "hilbert")
        self.convert(source, "both.csv", "--sort", "zone,hilbert")
        near = towns.read(self.dir / "near.csv")
        self.assertLess(mean_step(near), mean_step(towns.read(source)) / 25)
        self.assertEqual(towns.read(self.dir / "both.csv"), sorted(near, key=lambda row: row["zone"]))

    def test_a_stale_extent_and_stray_points_change_nothing(self):
        places = [towns.position(row) for row in towns.read(towns.write(self.dir / "in.csv", 3000))]

        def convert(name, points, extent=None):
            files = shapefiles.geometry(shapefiles.point(*xy) for xy in points) | shapefiles.ids(len(points))
            if extent:
                files["shp"] = files["shp"][:36] + struct.pack("<4d", *extent) + files["shp"][68:]
            self.convert(shapefiles.write(self.dir / name, files), f"{name}.csv", "--sort", "hilbert")
            return towns.read(self.dir / f"{name}.csv")

        clean = convert("clean", places)
        self.assertEqual(convert("stale", places, (0, 0, 1, 1)), clean)
        stray = convert("stray", [*places, *[(0, 0), (1e30, 1e30)] * 10])
        self.assertEqual([row for row in stray if int(row["ID"]) <= len(places)], clean)

    def test_numbers_that_are_copied_as_text_sort_by_value(self):
        rising = ["-10", "-2.50", "007", "9", "10", "1e3", "9007199254740992", "9007199254740993", "n/a", ""]
        text = "id,v\n" + "".join(f"{i},{value}\n" for i, value in list(enumerate(rising))[::-1])
        self.assertEqual(self.sorted_ids(text, "v"), list(range(len(rising))))
        self.assertEqual([row["v"] for row in towns.read(self.dir / "out.csv")], rising)
        self.assertEqual(self.sorted_ids("id,v\n1,9\n0,10\n", "v", "--column-type", "v=text"), [0, 1])

    def test_a_column_that_widens_late_sorts_as_its_final_type(self):
        text = "id,v\n" + "".join(f"{i},{100_000 - i}\n" for i in range(100_000)) + "100000,1.5\n"
        (self.dir / "in.csv").write_text(text)
        self.convert("in.csv", "out.parquet", "--sort", "v", "--memory", "16M")
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["in.csv", "out.parquet"])
        rows = self.shapemill("convert", "out.parquet", "-", "--to", "csv").stdout.split()[1:4]
        self.assertEqual([float(row.split(b",")[1]) for row in rows], [1, 1.5, 2])

    def test_a_property_that_first_appears_late(self):
        point = {"type": "Point", "coordinates": [1, 2]}
        rows = [{"id": i} for i in range(30_000)] + [{"id": 30_000, "late": "x"}]
        lines = (json.dumps({"type": "Feature", "geometry": point, "properties": row}) for row in rows)
        (self.dir / "in.geojsonl").write_text("\n".join(lines))
        self.convert("in.geojsonl", "out.csv", "--sort", "late")
        self.assertEqual(towns.read(self.dir / "out.csv")[0]["late"], "x")
        result = self.shapemill("convert", "in.geojsonl", "no.csv", "--sort", "never", expect=1)
        self.assertIn('"never"', result.stderr)

    def test_refusals_name_the_cause(self):
        towns.write(self.dir / "in.csv", 3)
        (self.dir / "table.csv").write_text("a,b\n1,2\n")
        for source, sort, status, message in [
            ("in.csv", "colour", 1, "id, kind, zone"),
            ("in.csv", "hilbert,id", 2, "last"),
            ("in.csv", "id,", 2, "empty"),
            ("table.csv", "hilbert", 1, "a geometry"),
        ]:
            result = self.shapemill("convert", source, "out.parquet", "--sort", sort, expect=status)
            self.assertIn(message, result.stderr)
        self.assertEqual(len(list(self.dir.iterdir())), 2)


class SpillTest(CommandTest):
    def test_a_spilled_sort_is_stable_and_loses_nothing(self):
        source = towns.write(self.dir / "in.csv", 8000, note_bytes=1200)
        self.convert(source, "plain.csv")
        self.convert(source, "out.csv", "--sort", "kind", "--memory", "16M")
        expected = sorted(towns.read(self.dir / "plain.csv"), key=lambda row: row["kind"] or "~")
        self.assertTrue(towns.read(self.dir / "out.csv") == expected)

    def test_the_order_follows_from_the_rows_alone(self):
        source = towns.write(self.dir / "in.csv", 8000, note_bytes=2000)
        (self.dir / "spill").mkdir()
        options = ["--sort", "hilbert", "--temp-dir", "spill"]
        for threads in (1, 5):
            self.convert(source, f"{threads}.parquet", *options, "--threads", threads)
        self.assertEqual(len({path.read_bytes() for path in self.dir.glob("*.parquet")}), 1)
        self.shapemill("verify", "5.parquet", "--source", source)

        self.convert(source, "roomy.csv", *options, "--memory", "1G")
        pipes = ["-", "-", "--from", "csv", "--to", "csv", "--memory", "16M"]
        piped = self.shapemill("convert", *pipes, *options, input=source.read_bytes())
        self.assertTrue(piped.stdout == (self.dir / "roomy.csv").read_bytes())
        self.assertEqual(list((self.dir / "spill").iterdir()), [])

    def test_memory_stays_under_the_ceiling(self):
        self.peak_mib("--version")  # Skips before the work.
        source = towns.write(self.dir / "in.csv", 30_000, note_bytes=1000, zones=10)
        for ceiling, start, output, options in [
            (16, source, "near.parquet", ["--sort", "hilbert", "--memory", "16M"]),
            (16, "near.parquet", "notes.parquet", ["--sort", "note", "--memory", "16M"]),
            (32, source, "parts", ["--partition-by", "zone", "--partition-size", "1M", "--threads", "2"]),
        ]:
            with self.subTest(output):
                self.assertLess(self.peak_mib("convert", start, output, *options), ceiling)

    def test_a_huge_feature_sorts_in_the_memory_that_the_error_names(self):
        huge = shapefiles.shape(shapefiles.LINE, [[(i, i % 7) for i in range(300_000)]])
        small = [shapefiles.shape(shapefiles.LINE, [[(i, 0), (i, 1)]]) for i in range(50)]
        shapes = [*small, huge, *small, huge, *small]
        source = shapefiles.write(self.dir / "in", shapefiles.geometry(shapes) | shapefiles.ids(len(shapes)))
        command = [source, "out.parquet", "--sort", "hilbert", "--threads", 2, "--memory"]
        message = self.shapemill("convert", *command, "16M", expect=1).stderr
        self.assertIn("in.shp: record 51", message)
        advice = int(re.search(r"--memory (\d+)M would do", message)[1])
        self.assertLess(advice, 90)
        self.convert(*command, f"{advice}M")
        self.shapemill("verify", "out.parquet", "--source", source)
        self.assertEqual(
            self.convert(source, "default.parquet", "--sort", "hilbert")["rows_out"], len(shapes)
        )
