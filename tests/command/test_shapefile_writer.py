"""Writing shapefiles."""

import struct
import zipfile

import shapefiles
from table_case import TableCase


class Writer(TableCase):
    def wkt(self, *shapes):
        return self.save("in.csv", "n,wkt\n" + "".join(f'{i},"{one}"\n' for i, one in enumerate(shapes)))

    def through(self, source, *options):
        report = self.again(source, "out.shp", *options)
        self.shapemill("verify", "out.shp", "--source", source)
        return report

    def names(self):
        return sorted(path.name for path in self.dir.glob("out.*"))

    def test_geometries(self):
        for shapes, wanted in {
            ("POINT Z (1 2 3)", "", "POINT EMPTY"): ["POINT Z (1 2 3)", "NULL", "NULL"],
            ("POINT (1 2)", "MULTIPOINT ((3 4),(5 6))"): ["MULTIPOINT ((1 2))", "MULTIPOINT ((3 4),(5 6))"],
            ("LINESTRING M (0 1 2,3 4 5)",): ["MULTILINESTRING M ((0 1 2,3 4 5))"],
            ("POLYGON ZM ((0 0 1 2,9 0 3 4,9 9 5 6,0 0 1 2))",): [
                "MULTIPOLYGON ZM (((0 0 1 2,9 9 5 6,9 0 3 4,0 0 1 2)))"
            ],
            ("POLYGON ((0 0,9 0,9 9,0 0),(5 1,6 2,6 1,5 1))",): [
                "MULTIPOLYGON (((0 0,9 9,9 0,0 0),(5 1,6 1,6 2,5 1)))"
            ],
        }.items():
            with self.subTest(shapes[0]):
                self.through(self.wkt(*shapes))
                self.assertEqual(self.columns("out.shp")["geometry"], wanted)

    def test_a_late_multipoint(self):
        self.wkt(
            *[f"POINT M ({i} 2 3)" * bool(i % 7) for i in range(50000)], "MULTIPOINT M ((3 4 5),(5 6 7))"
        )
        self.convert("-", "out.shp", "--from=csv", input=(self.dir / "in.csv").read_bytes())
        self.shapemill("verify", "out.shp", "--source", "in.csv")
        self.assertEqual(self.info("out.shp")["geometry_types"], ["MultiPoint M"])

    def test_mixes_are_refused(self):
        for other, remedy in {
            "LINESTRING (0 0,1 1)": "LineString follows a Point.*--geometry-type",
            "POINT Z (1 2 3)": "--force-2d",
            "GEOMETRYCOLLECTION (POINT (1 2))": "--geometry-type",
        }.items():
            self.assertRegex(self.refusal(self.wkt("POINT (1 2)", other), "out.shp"), f"line 3.*{remedy}")
            self.assertEqual(self.names(), [])

    def test_fields_fit_their_values(self):
        rows = [
            "-12,0.1,9223372036854775807,true,2024-05-01,K\xf6ln",
            "7,1e-12,1,false,,a",
            ",123456789.12345679,,,,",
            ",1e300,,,,",
        ]
        self.save("in.csv", "i,r,big,b,d,t,wkt\n" + "".join(f"{row},POINT (1 2)\n" for row in rows))
        self.assert_warned(self.through("in.csv"), '"big" becomes text')
        table = (self.dir / "out.dbf").read_bytes()
        layout = [struct.unpack_from("<c4xBB", table, 32 * i + 11) for i in range(1, 7)]
        self.assertEqual(
            layout, [(b"N", 3, 0), (b"N", 22, 12), (b"C", 19, 0), (b"L", 1, 0), (b"D", 8, 0), (b"C", 5, 0)]
        )
        self.convert("in.csv", "in.parquet")
        self.assertEqual(self.columns("out.shp"), self.columns("in.parquet"))

    def test_names(self):
        names = ["population_2020", "POPULATION", "population_2021", "\u4eba\u53e3\u5bc6\u5ea6"]
        report = self.through(self.one_row("in.geojson", **dict.fromkeys(names, 1)))
        self.assertEqual(
            list(self.types("out.shp")), ["populati_1", "POPULATION", "populati_2", names[3][:3]]
        )
        self.assert_warned(report, "population_2021 becomes populati_2")
        self.assertIn(
            "--columns", self.refusal(self.one_row("in.csv", **{f"c{i}": "a" for i in range(256)}), "no.shp")
        )

    def test_long_text(self):
        self.one_row("in.geojson", note="\u8a9e" * 85)
        self.assertIn("--long-text", self.refusal("in.geojson", "out.shp"))
        self.assertEqual(self.through("in.geojson", "--long-text=cut")["repairs"]["texts_cut"], 1)
        self.assertEqual(self.columns("out.shp")["note"], ["\u8a9e" * 84])

    def test_verify_sees_a_changed_value(self):
        self.through(self.one_row("in.geojson", a_long_column_name=1.25))
        self.save("out.dbf", (self.dir / "out.dbf").read_bytes().replace(b"1.25", b"1.26"))
        self.assertNotEqual(
            self.shapemill("verify", "out.shp", "--source", "in.geojson", expect=None).returncode, 0
        )

    def test_a_missing_z_is_refused(self):
        source = self.save("in.geojsonl", '{"type": "LineString", "coordinates": [[1, 2, 30], [3, 4]]}\n')
        self.assertIn("--force-2d", self.refusal(source, "out.shp"))
        self.assertEqual(self.convert(source, "out.shp", "--force-2d")["rows_out"], 1)

    def test_no_fields_and_no_geometry(self):
        self.through(self.save("a.csv", "wkt\nPOINT (1 2)\n"))
        self.assertEqual(self.attributes("out.shp"), {"FID": ["0"]})
        self.through(self.save("b.csv", "n\n1\n"))
        self.assertEqual(self.attributes("out.shp"), {"n": ["1"]})

    def test_overwriting(self):
        self.through(self.one_row("old.shp", n=1))
        self.assertIn(b'GEOGCS["GCS_WGS_1984"', (self.dir / "out.prj").read_bytes())
        for extension in ("QIX", "sbn", "shp.xml", "csv"):
            self.save(f"out.{extension}", "x")
        self.through(self.wkt("POINT (1 2)"))
        self.assertEqual(
            self.names(), [f"out.{end}" for end in ("cpg", "csv", "dbf", "shp", "shp.xml", "shx")]
        )

    def test_a_lone_table_is_spared(self):
        shapefiles.write(self.dir / "out", shapefiles.ids(1))
        self.assertIn("out.dbf", self.refusal(self.wkt("POINT (1 2)"), "out.shp"))
        self.assertIn("both read and written", self.refusal("out.dbf", "out.shp", "--if-exists=overwrite"))

    def test_an_archive(self):
        self.wkt(*[f"POINT ({i} 2)" for i in range(40000)])
        self.through("in.csv")
        self.convert("in.csv", "towns.shp.zip")
        with zipfile.ZipFile(self.dir / "towns.shp.zip") as archive:
            found = {name.replace("towns", "out"): archive.read(name) for name in archive.namelist()}
        self.assertEqual(found, {name: (self.dir / name).read_bytes() for name in self.names()})
        self.shapemill("verify", "towns.shp.zip", "--source", "in.csv")

    def test_partitions(self):
        self.save("in.csv", "k,value,wkt\na,1,POINT (1 2)\nb,12345678901,POINT (3 4)\n")
        for _ in range(2):
            self.assertEqual(self.again("in.csv", "parts", "--to=shp", "--partition-by=k")["files_out"], 2)
        self.shapemill("verify", "parts", "--source", "in.csv")
        self.assertEqual(self.info("parts")["rows"], 2)
        self.assertEqual(self.attributes("parts"), {"value": ["1", "12345678901"], "k": ["a", "b"]})

    def test_it_stops_before_two_gib(self):
        header, wide = ",".join(f"c{i}" for i in range(255)), ",".join(["x" * 254] * 255)
        self.save("in.csv", f"{header}\n{wide}\n" + ("x" + "," * 254 + "\n") * 34000)
        self.assertRegex(self.refusal("in.csv", "out.shp"), r"\.dbf would pass 2 GiB.*--partition-size")
        self.assertEqual(self.names(), [])

    def test_a_failure_while_naming_leaves_nothing(self):
        self.wkt("POINT (1 2)")
        (self.dir / "out.qix").mkdir()
        (self.dir / "out.qix/x").touch()
        self.assertIn("out.qix", self.refusal("in.csv", "out.shp"))
        self.assertEqual(self.names(), ["out.qix"])
