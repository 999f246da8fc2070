"""The advice that ends `info`, and its picture."""

import os
import random
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import geopackages
import parquets
import shapefiles as sf
import towns
from harness import HANG_SECONDS, SHAPEMILL
from table_case import TableCase

SVG = "{http://www.w3.org/2000/svg}"


class Looking(TableCase):
    def towns(self, name, *options, rows=40_000):
        source = self.dir / f"towns-{rows}.csv"
        self.convert(
            source if source.exists() else towns.write(source, rows), name, "--crs", "4326", *options
        )
        return name


class Advice(Looking):
    def advice(self, path, *options):
        return self.info(path, *options)["advice"]

    def assert_cured(self, path, *faults, options=()):
        """The file has just these faults, and any item's command cures all but an unknown CRS."""
        items = self.advice(path, *options)
        self.assertEqual(len(items), len(faults), items)
        for item, fault in zip(items, faults):
            self.assertIn(fault, item)
            before = set(self.dir.iterdir())
            command = item[item.index("shapemill convert") :].replace("shapemill", '"$0"', 1)
            subprocess.run(
                ["bash", "-c", command + " --quiet", SHAPEMILL],
                cwd=self.dir,
                check=True,
                timeout=HANG_SECONDS,
            )
            (made,) = set(self.dir.iterdir()) - before
            left = self.advice(made)
            self.assertEqual([each for each in left if "CRS" not in each or "CRS" in fault], [])
            made.rename(self.dir / f"done-{len(before)}")

    def test_a_good_file_gets_none(self):
        for name in [
            self.towns("one-group.parquet"),
            self.towns("sorted.parquet", "--sort", "hilbert", "--row-group-size", 2000),
            self.towns("parts", "--partition-size", "200K"),
            self.towns("kinds", "--partition-by", "zone", rows=100),
            self.towns("layer.gpkg", rows=100),
            self.one_row("one.shp", n=1),
            self.save("plain.csv", "a,b\n1,2\n"),
        ]:
            self.assertEqual(self.advice(name), [], name)
            self.assertNotIn(b"Advice", self.shapemill("info", name).stdout)

    def test_rows_in_no_order(self):
        for rows_in_group in (2000, 20_000):  # Judged by the statistics, and by the rows.
            self.assert_cured(
                self.towns(f"{rows_in_group}.parquet", "--row-group-size", rows_in_group), "not sorted"
            )
        text = self.shapemill("info", "2000.parquet").stdout.decode()
        self.assertRegex(
            text, r"\nAdvice:\n  .*:\n +shapemill convert 2000.parquet 2000-fixed.parquet --sort hilbert\n$"
        )

    def test_order_is_judged_by_the_rows_and_not_by_who_sorted_them(self):
        self.towns("sorted.csv", "--sort", "hilbert")
        for rows_in_group in (2000, 8000, 20_000):
            self.convert(
                "sorted.csv", f"{rows_in_group}.parquet", "--crs", "4326", "--row-group-size", rows_in_group
            )
            self.assertEqual(self.advice(f"{rows_in_group}.parquet"), [])

    def test_a_stray_point_does_not_hide_the_lack_of_order(self):
        with towns.write(self.dir / "towns-40000.csv", 40_000).open("a") as file:
            file.write("0,farm,1,n,POINT (-170 -80)\n")
        for rows_in_group in (2000, 20_000):
            self.assert_cured(
                self.towns(f"{rows_in_group}.parquet", "--row-group-size", rows_in_group), "not sorted"
            )

    def test_rows_that_no_order_would_help(self):
        rng = random.Random(1)
        self.save("same.csv", "a,wkt\n" + "1,POINT (1 2)\n" * 40_000)
        self.save(
            "long.csv",
            "a,wkt\n" + "".join(f'1,"LINESTRING ({rng.random()} 0,80 80)"\n' for _ in range(40_000)),
        )
        for name, *options in [["same"], ["long", "--sort", "hilbert"]]:
            self.convert(
                f"{name}.csv", f"{name}.parquet", "--crs", "4326", "--row-group-size", 2000, *options
            )
            self.assertEqual(self.advice(f"{name}.parquet"), [])

    def test_no_covering(self):
        self.assert_cured(self.towns("a.parquet", "--no-bbox"), "no bbox covering")
        self.assert_cured(
            self.towns("b.parquet", "--no-bbox", "--row-group-size", 2000), "not sorted", "no bbox covering"
        )

    def test_faults_share_a_command_that_guesses_no_crs(self):
        towns.write(self.dir / "in.csv", 40_000)
        self.convert("in.csv", "a.parquet", "--no-bbox", "--row-group-size", 100)
        self.assert_cured("a.parquet", "not sorted", "no bbox covering", "too small", "CRS is unknown")
        command = "      shapemill convert a.parquet a-fixed.parquet --sort hilbert --row-group-size 65536"
        lines = self.shapemill("info", "a.parquet").stdout.decode().splitlines()
        self.assertEqual(
            [line for line in lines if "convert" in line], [command, command + " --crs EPSG:4326"]
        )

    def test_a_sort_by_place_within_a_unique_column_is_no_order(self):
        self.assert_cured(
            self.towns("a.parquet", "--sort", "id,hilbert", "--row-group-size", 2000), "not sorted"
        )

    def test_a_folder_of_files_that_each_cover_everything(self):
        for name, *options in [["loose"], ["sorted", "--sort", "hilbert"]]:
            self.towns(f"{name}.csv", *options)
            head, *rows = (self.dir / f"{name}.csv").read_text().splitlines(keepends=True)
            for part in range(8):
                self.save(f"{name}-parts/{part}.csv", head + "".join(rows[part * 5000 :][:5000]))
            self.shapemill("convert", f"{name}-parts", f"{name}/", "--crs", "4326")
        self.assert_cured("loose", "most of the files")
        self.assertEqual(self.advice("sorted"), [])
        self.assertEqual(self.advice(self.towns("zones", "--partition-by", "zone")), [])

    def test_geometry_that_the_file_does_not_declare(self):
        for name in ("Geom", "photo"):
            parquets.write(
                self.dir / f"{name}.parquet", [parquets.flat(name, parquets.BYTES, [parquets.point(1, 2)])]
            )
        self.assert_cured("Geom.parquet", "not GeoParquet")
        self.assertEqual(self.advice("photo.parquet"), [])

    def test_the_command_leaves_structs_whole(self):
        names = parquets.group("names", [parquets.flat("primary", parquets.BYTES, ["a"])])
        self.assert_cured(self.shapes("in.parquet", [parquets.point(1, 2)], names), "no bbox covering")
        (made,) = self.dir.glob("done-*")
        columns = self.info(made, "--from", "parquet", "--nested", "keep")["columns"]
        self.assertEqual([column["name"] for column in columns], ["names"])

    def test_no_advice_relabels_a_file_that_has_a_crs(self):
        for name, files in [("in/a", {"prj": sf.WGS84}), ("in/b", {})]:
            (self.dir / "in").mkdir(exist_ok=True)
            sf.write(self.dir / name, sf.points(1) | sf.ids(1) | files)
        for ending in ("parquet", "fgb", "gpkg"):
            self.shapemill("convert", "in", f"{ending}/", "--to", ending)
            (item,) = self.advice(ending)
            self.assertIn(f"convert {ending}/b.{ending} ", item)

    def test_the_working_folder_is_fixed_beside_itself(self):
        self.towns("parts", "--partition-by", "zone", "--no-bbox", rows=100)
        text = subprocess.check_output([SHAPEMILL, "info", "."], cwd=self.dir / "parts", text=True)
        self.assertIn(f"convert . {self.dir.resolve()}/parts-fixed/", text)

    def test_row_groups_far_too_small_or_large(self):
        self.assert_cured(
            self.towns("small.parquet", "--sort", "hilbert", "--row-group-size", 100), "too small"
        )
        self.save("many.csv", "lon,lat\n" + "1,2\n" * 500_000)
        self.convert("many.csv", "large.parquet", "--crs", "4326", "--row-group-size", 500_000)
        self.assert_cured("large.parquet", "too large")

    def test_what_some_reader_fails_on(self):
        self.assert_cured(self.towns("a.parquet", "--parquet-encodings", "compact"), "Spark")
        self.assert_cured(self.towns("b.parquet", "--geoparquet-version", "2.0", "--no-bbox"), "Polars")

    def test_an_unknown_crs(self):
        self.assert_cured(
            self.save("in.txt", "e;n\n1;2\n"),
            "CRS is unknown",
            options=["--from=csv", "--x-column=e", "--y-column=n"],
        )
        self.assertTrue(
            self.advice(self.save("far.csv", "x,y\n500000,4000000\n"))[0].endswith("--crs EPSG:N")
        )

    def test_the_command_reads_the_file_as_info_was_told_to(self):
        path = self.save("in.txt", "e;n\n1;2\n")
        given = ["--from=csv", "--x-column=e", "--y-column=n"]
        for option in ("--date-order dmy", "--date-order mdy", "--arc-tolerance 0.5", "--nested keep"):
            self.assertIn(f" {option} ", self.advice(path, *given, *option.split())[0])
        self.assert_cured(
            path, "CRS is unknown", options=[*given, "--date-order=dmy", "--arc-tolerance=1e-7"]
        )

    def test_a_dataset_is_mended_file_by_file(self):
        self.assert_cured(self.towns("parts", "--partition-by", "zone", "--no-bbox"), "no bbox covering")

    def test_each_layer_gets_its_own(self):
        bare = sf.points(1) | sf.ids(1)
        self.save("in.zip", sf.zipped({"known": bare | {"prj": sf.WGS84}, "un known": bare}))
        self.assert_cured("in.zip", "CRS is unknown")

    def test_a_name_stays_a_name_in_the_command(self):
        for name in [
            "a b.csv",
            "it's $(touch x) `touch y`;.csv",
            "é\x1b[2J\n'\\.csv",
            os.fsdecode(b"caf\xe9.csv"),
        ]:
            self.assert_cured(self.save(name, "lon,lat\n1,2\n"), "CRS is unknown")
            self.assertTrue(self.advice(name)[0].isprintable())
        self.save("-a.csv", "lon,lat\n1,2\n")
        self.assertIn(b"convert ./-a.csv ./-a-fixed.parquet", self.shapemill("info", "--", "-a.csv").stdout)

    def test_rows_that_cannot_be_read_do_not_stop_it(self):
        path = self.dir / self.towns("in.parquet", "--row-group-size", 20_000)
        with path.open("r+b") as file:
            file.seek(100)
            file.write(bytes(100))
        self.assertEqual(self.info(path)["rows"], 40_000)


class Picture(Looking):
    def draw(self, path, *options, **popen):
        self.shapemill("info", path, "--picture", "map.svg", *options, **popen)
        root = ElementTree.parse(self.dir / "map.svg").getroot()
        self.boxes = [
            [int(box.get(name)) for name in ("x", "y", "width", "height")]
            for box in root.iterfind(f"{SVG}g/{SVG}g/{SVG}rect")
        ]
        self.strokes = root.find(f"{SVG}g/{SVG}path").get("d").split("M")[1:]
        self.words = " ".join(text.text for text in root.iter(f"{SVG}text"))
        width, height = map(int, root.get("viewBox").split()[2:])
        for x, y, across, down in self.boxes:
            self.assertTrue(0 < x < x + across < width and 0 < y < y + down < height)

    def share(self):
        return float(re.search(r"reads ([\d.]+)%", self.words)[1])

    def test_a_box_for_each_row_group_and_the_share_that_info_gives(self):
        areas = []
        for name, *options in [["loose.parquet"], ["sorted.parquet", "--sort", "hilbert"]]:
            self.draw(self.towns(name, "--row-group-size", 2000, *options))
            self.assertEqual(len(self.boxes), 20)
            self.assertAlmostEqual(self.share(), 100 * self.info(name)["query_read_share"])
            areas.append(sum(across * down for _, _, across, down in self.boxes))
        self.assertLess(areas[1], areas[0] / 5)

    def test_row_groups_with_no_covering_are_measured_but_all_read(self):
        self.draw(self.towns("with.parquet", "--row-group-size", 2000, "--sort", "hilbert"))
        declared = sorted(self.boxes)
        self.draw(self.towns("without.parquet", "--row-group-size", 2000, "--sort", "hilbert", "--no-bbox"))
        for box in self.boxes:
            self.assertTrue(any(all(abs(a - b) <= 2 for a, b in zip(box, other)) for other in declared), box)
        self.assertEqual((len(self.boxes), self.share()), (20, 100))

    def test_a_box_for_each_file_of_a_dataset(self):
        self.draw(self.towns("parts", "--partition-size", "100K", "--row-group-size", 500))
        self.assertEqual(len(self.boxes), len(list(self.dir.glob("parts/*.parquet"))))
        self.assertGreater(len(self.boxes), 8)
        self.assertLess(self.share(), 40)

    def test_a_query_skips_row_groups_within_a_datasets_files(self):
        self.draw(self.towns("parts", "--partition-by", "zone", "--sort", "hilbert", "--row-group-size", 300))
        self.assertEqual(len(self.boxes), 7)
        self.assertLess(self.share(), 25)

    def test_north_is_up_and_a_small_layer_is_whole(self):
        self.draw(
            "-",
            "--from",
            "csv",
            input='a,wkt\n1,POINT (0 0)\n2,"LINESTRING (38 0,76 38)"\n3,\n4,POINT EMPTY\n',
        )
        self.assertEqual(self.strokes, ["200 4750h0", "4000 4750l3800 -3800"])

    def test_many_features_and_vertices_are_thinned(self):
        ring = [(n % 1000, n // 1000) for n in range(300_000)]
        sf.write(self.dir / "line", sf.geometry([sf.shape(sf.LINE, [ring])]) | sf.ids(1))
        for name in (self.towns("in.parquet", rows=200_000), "line.shp"):
            self.draw(name)
            self.assertTrue(10_000 < (self.dir / "map.svg").stat().st_size < 400_000)
        self.assertLess(self.peak_mib("info", "in.parquet", "--picture", "map.svg", "--memory", "8M"), 8)

    def test_layers_with_no_area_or_no_rows(self):
        for points, count in [
            ([], 0),
            ([(1, 2)], 1),
            ([(1, 2), (1, 9)], 2),
            ([(1, 2), (-1.7e308, -1.7e308), (1e38, 0)], 2),
        ]:
            self.draw(self.shapes("in.parquet", [parquets.point(*xy) for xy in points]))
            self.assertEqual(len(self.strokes), count)

    def test_names_stay_text(self):
        self.draw(self.towns("a<b&c'\"\x1b\uffff.parquet", rows=10))
        self.assertIn("a<b&c'\"\\x1B?.parquet", self.words)

    def test_refusals_leave_no_file(self):
        for name in ("a", "b"):
            geopackages.add_layer(self.dir / "two.gpkg", name, "geom BLOB", [[geopackages.point(1, 2)]])
        self.one_row("in.shp", n=1)
        self.save("plain.csv", "a,b\n1,2\n")
        before = towns.contents(self.dir)
        for path, picture, status, cause in [
            ("in.shp", "in.dbf", 2, "must end in .svg"),
            ("two.gpkg", "a.svg", 2, "pick one for --picture with --layer"),
            ("plain.csv", "a.svg", 1, "no geometry to draw"),
            ("in.shp", "nowhere/a.svg", 1, "nowhere/a.svg"),
        ]:
            self.assertIn(cause, self.shapemill("info", path, "--picture", picture, expect=status).stderr)
        self.assertEqual(towns.contents(self.dir), before)
        self.draw("two.gpkg", "--layer", "b")
        self.assertEqual(len(self.strokes), 1)
