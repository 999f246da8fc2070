"""No layer of a folder, a zip or a GeoPackage is hidden, and every command sees the same ones."""

import re
import warnings
import zipfile
from pathlib import Path

import geopackages
import shapefiles
from table_case import TableCase

DELIVERY = {"extra": "gpkg", "lookup": "shp", "samples": "csv", "sites": "geojsonseq", "zones": "shp"}


class ContainerCase(TableCase):
    def pack(self, name, folder):
        with zipfile.ZipFile(self.dir / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted((self.dir / folder).rglob("*")):
                archive.write(path, path.relative_to(self.dir / folder))
        return name

    def tables(self, name):
        return [
            table for (table,) in geopackages.query(self.dir / name, "SELECT table_name FROM gpkg_contents")
        ]

    def names(self, source):
        return [layer["name"] for layer in self.info(source)["layers"]]


class EveryLayer(ContainerCase):
    def deliveries(self):
        for name in "zones.shp", "samples.csv":
            self.one_row(f"in/{name}", n=1)
        self.save("in/sites.json", (self.dir / self.one_row("sites.geojson", n=1)).read_bytes())
        geopackages.add_layer(self.dir / "in/extra.gpkg", "extra", "n INTEGER", [[1]])
        shapefiles.write(self.dir / "in/lookup", shapefiles.ids(1))
        return "in", self.pack("in.zip", "in")

    def test_plain_tables_and_stray_json_do_not_stop_all_layers(self):
        self.one_row("in/sites.shp", n=1)
        self.save("in/lookup.csv", "code,label\n1,one\n2,two\n")
        self.save("in/meta.json", '{"licence": "open"}')
        for source in ("in", self.pack("in.zip", "in")):
            options = ["--all-layers", "--bbox", "0,0,5,5", "--sort", "hilbert"]
            result = self.shapemill("convert", source, "out.gpkg", "--if-exists", "overwrite", *options)
            self.assertIn("meta.json is passed over", result.stderr)
            self.assertEqual(self.columns("out.gpkg", "--layer", "lookup")["label"], ["one", "two"])
            self.shapemill("verify", "out.gpkg", "--source", source)

    def test_a_slash_in_the_name_of_a_packed_table_is_no_folder(self):
        (self.dir / "in").mkdir()
        geopackages.add_layer(self.dir / "in/a.gpkg", "t", "n INTEGER", [[1]])
        geopackages.edit(self.dir / "in/a.gpkg", 'ALTER TABLE t RENAME TO "2020/21"')
        geopackages.edit(self.dir / "in/a.gpkg", "UPDATE gpkg_contents SET table_name = '2020/21'")
        self.shapemill("convert", self.pack("in.zip", "in"), "out.gpkg", "--all-layers")
        self.assertEqual(self.tables("out.gpkg"), ["2020/21"])

    def test_all_layers_takes_each_and_verify_misses_none(self):
        for source in self.deliveries():
            with self.subTest(source):
                self.again(source, "out.gpkg", "--all-layers")
                self.assertCountEqual(self.tables("out.gpkg"), DELIVERY)
                self.assertEqual(
                    geopackages.query(self.dir / "out.gpkg", "PRAGMA integrity_check"), [("ok",)]
                )
                self.shapemill("verify", "out.gpkg", "--source", source)
        shapefiles.write(self.dir / "in/codes", shapefiles.ids(1))
        done = self.shapemill("verify", "out.gpkg", "--source", self.pack("in.zip", "in"), expect=1)
        self.assertIn("codes", done.stderr)

    def test_info_lists_each_by_a_name_that_the_other_commands_take(self):
        for source in self.deliveries():
            layers = self.info(source)["layers"]
            self.assertEqual({Path(layer["name"]).name: layer["format"] for layer in layers}, DELIVERY)
            for layer in layers:
                self.assertTrue(layer["path"].startswith(f"{source}/{Path(layer['name']).name}."))
                self.assertEqual(self.again(source, "out.parquet", "--layer", layer["name"])["rows_out"], 1)
                (alone,) = self.info(source, "--layer", layer["name"])["layers"]
                self.assertLessEqual(set(layer), set(alone))

    def test_what_is_passed_over_is_named(self):
        report = self.convert(self.deliveries()[1], "out.parquet")
        for name in "lookup.dbf", "extra.gpkg", "samples.csv", "sites.json":
            self.assert_warned(report, name, "--all-layers")

    def test_verify_reads_every_layer_of_a_zip(self):
        self.assertIn(" 5 rows", self.shapemill("verify", self.deliveries()[1]).stderr)

    def test_layers_of_one_name_in_a_folder(self):
        for n, name in enumerate(["a.shp", "kent/a.shp", "old/kent/a.shp", "kent/a.csv"]):
            self.one_row(f"in/{name}", n=n)
        geopackages.add_layer(self.dir / "in/b.gpkg", "a", "n INTEGER", [[4]])
        found = [self.attributes("in", "--layer", name)["n"] for name in self.names("in")]
        self.assertCountEqual(found, [[str(n)] for n in range(5)])

    def test_a_zip_in_a_zip(self):
        for n, name in enumerate(["kent/roads.shp", "york/wells.gpkg"]):
            self.one_row(name, n=n)
            self.save("outer/readme.txt", "")
            self.pack(f"outer/{name[:4]}.zip", name[:4])
        self.pack("in.zip", "outer")
        self.assertEqual(self.names("in.zip"), ["kent.zip/roads", "york.zip/wells.gpkg/layer"])
        self.assertEqual(self.attributes("in.zip", "--layer", "roads"), {"n": ["0"]})
        self.assertEqual(self.attributes("in.zip", "--layer", "york.zip/wells.gpkg/layer"), {"n": ["1"]})
        self.shapemill("convert", "in.zip", "out/", "--all-layers")
        self.shapemill("verify", "out", "--source", "in.zip")
        self.assertEqual(list(self.dir.rglob(".shapemill*")), [])

    def test_archives_nest_only_so_deep(self):
        self.one_row("0/a.csv", n=1)
        for depth in range(5):
            (self.dir / str(depth + 1)).mkdir()
            self.pack(f"{depth + 1}/a.zip", str(depth))
        self.assertEqual(self.attributes("4/a.zip")["n"], ["1"])
        self.assertIn("more than 4 deep", self.refusal("5/a.zip", "out.parquet"))

    def test_two_members_of_one_name(self):
        with warnings.catch_warnings(), zipfile.ZipFile(self.dir / "in.zip", "w") as archive:
            warnings.simplefilter("ignore")
            for name, n in ("same", 1), ("other", 2), ("same", 1), ("other", 3):
                archive.writestr(f"{name}.csv", f"n\n{n}\n")
        self.assertEqual(self.attributes("in.zip", "--layer", "same"), {"n": ["1"]})
        self.assertIn("different files of this name", self.refusal("in.zip", "out.csv", "--layer", "other"))

    def test_a_table_that_a_geopackage_does_not_list(self):
        path = self.dir / self.one_row("in.gpkg", n=1)
        geopackages.edit(path, "CREATE TABLE photos AS SELECT 'gate.jpg' AS file")
        geopackages.edit(path, "CREATE TABLE gpkgext_own (n)")
        self.assertEqual(self.names("in.gpkg"), ["layer", "photos"])
        self.assert_warned(self.convert("in.gpkg", "one.parquet"), "photos", "--all-layers")
        self.convert("in.gpkg", "out.gpkg", "--all-layers")
        self.assertEqual(self.attributes("out.gpkg", "--layer", "photos"), {"file": ["gate.jpg"]})

    def test_a_table_with_no_geometry_passes_through_spatial_options(self):
        geopackages.add_layer(self.dir / self.one_row("in.gpkg", n=1), "codes", "n INTEGER", [[3], [1], [2]])
        for option in "--bbox=5,5,6,6", "--sort=hilbert", "--geometry-type=line":
            self.again("in.gpkg", "out.gpkg", "--all-layers", option)
            self.assertEqual(self.attributes("out.gpkg", "--layer", "codes"), {"n": ["3", "1", "2"]})
            self.shapemill("verify", "out.gpkg", "--source", "in.gpkg")
            self.shapemill("convert", "in.gpkg", "out/", "--all-layers", option, "--if-exists=overwrite")
            self.shapemill("verify", "out/codes.parquet", "--source", "in.gpkg")
            self.assertIn("needs a geometry", self.refusal("in.gpkg", "no.parquet", "--layer=codes", option))


class Info(ContainerCase):
    def test_it_names_all_that_it_cannot_read(self):
        self.one_row("in/zones.shp", n=1)
        names = ["pipes.kml", "owners.xlsx", "broken.gpkg", "cut.parquet"]
        for name in names:
            self.save(f"in/{name}", "not what its name says")
        for source in "in", self.pack("in.zip", "in"):
            facts = self.info(source)
            self.assertEqual([layer["name"] for layer in facts["layers"]], ["zones"])
            self.assertCountEqual(
                [item["path"] for item in facts["unreadable"]], [f"{source}/{n}" for n in names]
            )
            text = self.shapemill("info", source).stdout.decode()
            self.assertEqual([name for name in names if name not in text], [])

    def test_a_format_that_cannot_be_read_is_called_by_its_name(self):
        for name, called in ("a.kml", "KML"), ("a.XLSX", "Excel"), ("a.7z", "7-Zip"):
            message = self.refusal(self.save(name, "x"), "out.parquet")
            self.assertIn(called, message)
            self.assertNotIn("--from", message)

    def test_help_lists_the_formats_of_the_table(self):
        text = self.shapemill("convert", "--help").stdout.decode()
        for option in "--from", "--to":
            listed = re.search(rf"{option} FORMAT .*: (.*)", text)[1]
            message = self.refusal(self.one_row("in.csv", n=1), "out.parquet", option, "nothing")
            known = re.search(r"takes (.*), not", message)[1]
            self.assertCountEqual(re.split(", | or ", listed), re.split(", | or ", known))

    def test_partitions_and_parquet_of_one_schema_are_one_table(self):
        for name in "flat/a.parquet", "flat/b.parquet", "hive/k=1/a.csv", "hive/k=2/a.csv":
            self.one_row(name, n=1)
        self.convert("flat", "own", "--partition-by", "n", "--to", "shp")
        for folder, files in ("flat", 2), ("hive", 2), ("own", 1):
            facts = self.info(folder)
            self.assertEqual((facts["rows"], facts["files"], facts.get("layers")), (2, files, None))
        self.one_row("flat/c.parquet", other="x")
        self.assertEqual(self.names("flat"), ["a", "b", "c"])


class OwnFiles(ContainerCase):
    def test_no_output_replaces_a_file_of_its_input(self):
        self.save("in/sites.csv", "n,x,y\n1,2,3\n")
        prj = self.dir / self.save("in/sites.prj", shapefiles.WGS84)
        other = self.one_row("other.csv", n=1)
        for job in (
            ["in/sites.csv", "in/sites.shp"],
            [other, "in/sites.csv", "in/sites.shp"],
            ["in", "in", "--to=shp"],
        ):
            self.assertIn(
                "sites.prj: is both read and written", self.refusal(*job, "--if-exists", "overwrite")
            )
            self.assertCountEqual(prj.parent.iterdir(), [prj, prj.with_suffix(".csv")])

    def test_a_shapefile_beside_its_csv_can_be_made_again(self):
        self.save("sites.csv", "n,x,y\n1,2,3\n")
        for _ in range(2):
            self.again("sites.csv", "sites.shp", "--crs", "4326")

    def test_partitions_do_not_replace_the_folder_of_their_input(self):
        self.convert(self.one_row("in.csv", k=1, n=2), "parts", "--partition-by", "k")
        (part,) = (self.dir / "parts").rglob("*.parquet")
        self.assertIn(
            "both read", self.refusal(part, "parts", "--partition-by", "n", "--if-exists", "overwrite")
        )

    def test_any_file_of_the_set_needs_overwrite(self):
        self.one_row("in.csv", n=1)
        for number, extension in enumerate(["prj", "cpg", "DBF", "qix"]):
            theirs = self.dir / self.save(f"{number}.{extension}", "theirs")
            self.assertIn("--if-exists", self.refusal("in.csv", f"{number}.shp"))
            self.assertEqual(theirs.read_text(), "theirs")
            self.again("in.csv", f"{number}.shp")

    def test_a_resumed_run_notices_a_corrected_sidecar(self):
        table = shapefiles.table([shapefiles.Field("name", "C", 9, 0)], [["Łódź"]], encoding="cp1250")
        self.save("in/b.csv", "n,lon,lat\n" + "7,1.5,2.5\n" * 600000)
        for output, begun, layer in [
            ("out/", "out/b.parquet.journal", ["out/a.parquet"]),
            ("out.gpkg", "out.gpkg.partial", ["out.gpkg", "--layer=a"]),
        ]:
            shapefiles.write(self.dir / "in/a", table | {"cpg": b"1252"})
            job, path = ["in", output, "--all-layers", "--if-exists", "overwrite"], self.dir / begun
            size = 1 << 20 if output == "out.gpkg" else -1
            self.stop_when(
                job,
                lambda path=path, size=size: path.exists() and path.stat().st_size > size,
                self.dir / ("out/b.parquet" if output == "out/" else output),
            )
            self.save("in/a.cpg", "windows-1250")
            self.shapemill("convert", *job)
            self.assertEqual(self.attributes(*layer), {"name": ["Łódź"]})
