"""Containers of several layers."""

from pathlib import Path

import geopackages
import shapefiles
from table_case import TableCase, shapefile_of

NAMES = ["docks", "lanes", "parks"]


class Layers(TableCase):
    def containers(self):
        for name in NAMES:
            self.one_row(f"folder/{name}.shp", **{name: 7})
            geopackages.add_layer(
                self.dir / "in.gpkg", name, f"geom BLOB, {name} INT", [[geopackages.point(1, 2), 7]]
            )
        self.save("in.zip", shapefiles.zipped({f"data/{name}": shapefile_of(**{name: 7}) for name in NAMES}))
        return ["in.gpkg", "in.zip", "folder"]

    def tables(self, name):
        return [
            table
            for (table,) in geopackages.query(
                self.dir / name, "SELECT table_name FROM gpkg_contents ORDER BY 1"
            )
        ]

    def test_all_layers_to_a_folder(self):
        for number, source in enumerate(self.containers()):
            with self.subTest(source):
                self.shapemill("convert", source, f"out{number}/", "--all-layers")
                outputs = sorted((self.dir / f"out{number}").rglob("*.parquet"))
                self.assertEqual(
                    [self.attributes(path) for path in outputs], [{name: ["7"]} for name in NAMES]
                )
                self.assertEqual([path.stem for path in outputs], NAMES)
                self.shapemill("verify", f"out{number}", "--source", source)

    def test_only_a_geopackage_renames_layers_that_are_named_like_its_own_tables(self):
        for name in ("RTree_a", "gpkg_b"):
            self.one_row(f"folder/{name}.shp", n=7)
        self.shapemill("convert", "folder", "out.gpkg", "--all-layers")
        self.assertEqual(self.tables("out.gpkg"), ["layer_RTree_a", "layer_gpkg_b"])
        self.shapemill("verify", "out.gpkg", "--source", "folder")
        script = self.shapemill("convert", "folder", "-", "--to", "postgis", "--all-layers").stdout
        self.assertRegex(script, b'(?s)"rtree_a".*"gpkg_b"')

    def test_all_layers_to_one_geopackage(self):
        for source in self.containers():
            with self.subTest(source):
                self.assertEqual(self.again(source, "out.gpkg", "--all-layers")["rows_out"], 3)
                self.assertEqual(self.tables("out.gpkg"), NAMES)
                self.assertEqual(self.attributes("out.gpkg", "--layer", "lanes"), {"lanes": ["7"]})
                self.shapemill("verify", "out.gpkg", "--source", source)
                geopackages.edit(self.dir / "out.gpkg", "DELETE FROM parks")
                self.shapemill("verify", "out.gpkg", "--source", source, expect=1)

    def test_a_repeated_option_selects_several(self):
        for source in self.containers():
            with self.subTest(source):
                self.again(source, "out.gpkg", "--layer", "parks", "--layer", "docks")
                self.assertEqual(self.tables("out.gpkg"), ["docks", "parks"])
                self.assertIn(
                    "piers", self.refusal(source, "no.gpkg", "--layer", "parks", "--layer", "piers")
                )

    def test_a_slash_in_a_name_stays_in_a_table_and_leads_to_no_folder(self):
        self.containers()
        for sql in (
            'ALTER TABLE docks RENAME TO "../a / b"',
            *(
                f"UPDATE {table} SET table_name = '../a / b' WHERE table_name = 'docks'"
                for table in ("gpkg_contents", "gpkg_geometry_columns")
            ),
        ):
            geopackages.edit(self.dir / "in.gpkg", sql)
        self.convert("in.gpkg", "out.gpkg", "--all-layers")
        self.assertEqual(self.tables("out.gpkg"), ["../a / b", "lanes", "parks"])
        self.shapemill("verify", "out.gpkg", "--source", "in.gpkg")
        self.assertIn(
            "in.gpkg: ../a / b", self.shapemill("convert", "in.gpkg", "out/", "--all-layers").stderr
        )
        self.assertTrue((self.dir / "out/_._a _ b.parquet").exists())

    def test_a_bad_layer_leaves_no_geopackage(self):
        self.containers()
        self.save("folder/parks.shp", (self.dir / "folder/parks.shp").read_bytes()[:-9])
        self.assertIn("parks", self.refusal("folder", "out.gpkg", "--all-layers"))
        self.assertEqual(list(self.dir.glob("out.gpkg*")), [])

    def test_info_lists_them(self):
        for source in self.containers()[:2]:
            layers = self.info(source)["layers"]
            self.assertEqual(
                [(Path(layer["name"]).name, layer["rows"]) for layer in layers], [(name, 1) for name in NAMES]
            )

    def test_other_datasets_in_a_zip_are_named(self):
        members = {"a": shapefile_of(n=1), "mains": {"mdb": b""}, "pipes": {"kml": b""}}
        report = self.convert(self.save("in.zip", shapefiles.zipped(members)), "out.parquet")
        self.assert_warned(report, "mains.mdb")
        self.assert_warned(report, "pipes.kml")
