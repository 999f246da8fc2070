"""Scripts for psql, loaded into a real server."""

import datetime
import json
import math
import re
import resource
import subprocess
from decimal import Decimal

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import shapely

import servers
from harness import HANG_SECONDS, CommandTest
from recipes import Sandbox

POINT = "POINT (1 2)"
LOCAL_CRS = pyproj.CRS(
    "+proj=tmerc +lat_0=12.3 +lon_0=45.6 +k=0.9991 +x_0=1234 +y_0=567 +ellps=GRS80"
).to_wkt()
AWKWARD = [
    "\\.",
    "a\n\\.\nb",
    "a\r\n\\.\r\n",
    "\\N",
    "",
    None,
    "NULL",
    "tab\there",
    "back\\slash\\",
    "\\x41\\101",
]
AWKWARD += ['"', "'", " é 語 😀 ", "\n\\.\n\\! touch ran\n", "'); drop table canary; --", ":USER `touch ran`"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class PostGIS(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.box = cls.enterClassContext(Sandbox())
        servers.start_postgres(cls.box)
        cls.box.shell("psql -d maps -c 'CREATE EXTENSION postgis'")

    def setUp(self):
        super().setUp()
        self.empty_the_database()

    def empty_the_database(self):
        """Tables go to the schema of the user's name, which comes before PostGIS's on the search path."""
        self.do("DROP SCHEMA IF EXISTS mill, gis CASCADE; CREATE SCHEMA mill; CREATE SCHEMA gis")

    def load(self, script, **settings):
        """It leaves out ON_ERROR_STOP, as people do."""
        words, env = ["psql", "-Atq", "-d", "maps"], self.box.env | settings
        return subprocess.run(
            words, input=script, env=env, cwd=self.dir, capture_output=True, timeout=HANG_SECONDS, check=False
        )

    def do(self, script, **settings):
        done = self.load(script.encode() if isinstance(script, str) else script, **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn(b"ERROR", done.stderr)
        return done.stdout.decode()

    def rows(self, query):
        return json.loads(self.do(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q", PGTZ="UTC"))

    def values(self, expression, table="t"):
        return [row["v"] for row in self.rows(f"SELECT {expression} AS v FROM {table} ORDER BY gid")]

    def attributes(self, table="t"):
        first = self.rows(f"SELECT * FROM {table} ORDER BY gid")[0]
        return {name: value for name, value in first.items() if name not in ("gid", "geom")}

    def tables(self):
        rows = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'mill' ORDER BY 1")
        return [row["tablename"] for row in rows]

    def types(self, table="t"):
        query = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        query += f" WHERE attrelid = '{table}'::regclass"
        return {row["attname"]: row["format_type"] for row in self.rows(f"{query} AND attnum > 0")}

    def indexes(self, table="t"):
        rows = self.rows(
            f"SELECT pg_get_indexdef(indexrelid) AS v FROM pg_index WHERE indrelid = '{table}'::regclass"
        )
        return sorted(row["v"].split(" USING ")[1] for row in rows)

    def script(self, source, *options, table="t", **more):
        named = ["--output-layer", table] if table else []
        return self.shapemill("convert", source, "-", "--to", "postgis", *named, *options, **more).stdout

    def table(self, columns, name="in.parquet"):
        """A GeoParquet file of points."""
        points = [shapely.Point(1, 2).wkb] * len(next(iter(columns.values())))
        geo = {"version": "1.1.0", "primary_column": "shape"}
        geo["columns"] = {"shape": {"encoding": "WKB", "geometry_types": ["Point"]}}
        table = pa.table(columns | {"shape": points}, metadata={"geo": json.dumps(geo)})
        pq.write_table(table, self.dir / name)
        return name

    def layer(self, name, shapes, crs=4326, layer=None, **columns):
        frame = geopandas.GeoDataFrame(columns, geometry=shapely.from_wkt(shapes), crs=crs)
        frame.to_file(self.dir / name, layer=layer)
        return name

    def csv(self, text):
        (self.dir / "in.csv").write_text(text)
        return "in.csv"

    def first_delivery(self, crs=4326):
        self.do(
            self.script(
                self.layer("first.gpkg", [POINT] * 2, crs, owner=["ash", "elm"], street=["High", "Low"])
            )
        )

    def test_a_layer_is_loaded_with_its_key_index_and_statistics(self):
        shapes = ["POLYGON ((0 0, 0 1, 0.1 0.7, 0 0))", None]
        self.do(self.script(self.layer("in.shp", shapes, 4267, NAME=["ash", "elm"]), table="GIS.Plots"))
        self.assertEqual(self.values("name", "gis.plots"), ["ash", "elm"])
        self.assertEqual(
            self.values("st_astext(geom)", "gis.plots"), ["MULTIPOLYGON(((0 0,0 1,0.1 0.7,0 0)))", None]
        )
        self.assertEqual(self.types("gis.plots")["geom"], "geometry(MultiPolygon,4267)")
        self.assertEqual(self.indexes("gis.plots"), ["btree (gid)", "gist (geom)"])
        self.assertTrue(self.rows("SELECT 1 FROM pg_stats WHERE tablename = 'plots'"))
        self.do(self.script("in.shp", "--explode"))
        self.assertEqual(self.types()["geom"], "geometry(Polygon,4267)")

    def test_the_table_is_named_after_the_layer(self):
        self.layer("in.gpkg", [POINT], layer="Wells v1.2", n=[1])
        self.convert("in.gpkg", "out.sql")
        self.convert(self.table({"n": [1]}, "Дороги.parquet"), self.table({"n": [2]}), "merged.sql")
        for script in [(self.dir / "out.sql").read_bytes(), (self.dir / "merged.sql").read_bytes()]:
            self.do(script)
        self.do(self.script("Дороги.parquet", table=None))
        self.assertEqual(self.tables(), ["merged", "wells v1.2", "дороги"])
        unnamed = self.shapemill("convert", "-", "-", "--from=csv", "--to=postgis", input="n\n1\n", expect=2)
        self.assertIn("--output-layer", unnamed.stderr)

    def test_a_folder_gets_a_script_for_each_input(self):
        self.convert(self.table({"n": [1]}), "scripts/", "--to", "postgis")
        self.do((self.dir / "scripts/in.sql").read_bytes())
        self.assertEqual(self.tables(), ["in"])

    def test_an_existing_script_needs_overwrite(self):
        self.convert(self.table({"n": [1]}), "out.sql")
        for choice in ("fail", "append", "replace-layer"):
            refused = self.shapemill("convert", "in.parquet", "out.sql", "--if-exists", choice, expect=1)
            self.assertIn("overwrite" if choice == "fail" else "move the old script away", refused.stderr)
        self.convert("in.parquet", "out.sql", "--if-exists", "overwrite")

    def test_columns_get_the_right_types_and_keep_their_values(self):
        noon = datetime.datetime.fromisoformat("2024-02-01 12:00:00.000001")
        tags = pa.array([[("k", 'a"\\\n')]], pa.map_(pa.string(), pa.string()))
        cases = [  # What is written, its type, and the text that the server gives back.
            (pa.array([True]), "boolean", "true"),
            (pa.array([-(2**31)], pa.int32()), "integer", "-2147483648"),
            (pa.array([2**63 - 1]), "bigint", "9223372036854775807"),
            (pa.array([1.5], pa.float32()), "real", "1.5"),
            (pa.array([0.1 + 0.2]), "double precision", "0.30000000000000004"),
            (pa.array([-math.inf]), "double precision", "-Infinity"),
            (pa.array([math.nan]), "double precision", "NaN"),
            (pa.array([5e-324]), "double precision", "5e-324"),
            (pa.array([Decimal("-12345678901234567890.1200")]), "numeric", "-12345678901234567890.1200"),
            (pa.array(["007"]), "text", "007"),
            (pa.array([noon.date()]), "date", "2024-02-01"),
            (pa.array([-719163], pa.date32()), "date", "0001-12-31 BC"),
            (pa.array([2932897], pa.date32()), "date", "10000-01-01"),
            (pa.array([noon.time()]), "time without time zone", "12:00:00.000001"),
            (pa.array([noon]), "timestamp without time zone", "2024-02-01 12:00:00.000001"),
            (
                pa.array([noon], pa.timestamp("us", "UTC")),
                "timestamp with time zone",
                "2024-02-01 12:00:00.000001+00",
            ),
            (pa.array([b"\0\\\n\xff\x9a"]), "bytea", "\\x005c0aff9a"),
            (pa.array([[1, None]]), "jsonb", "[1, null]"),
            (tags, "jsonb", r'{"k": "a\"\\\n"}'),
        ]
        columns = {
            f"c{n}": pa.concat_arrays([case[0], pa.nulls(1, case[0].type)]) for n, case in enumerate(cases)
        }
        self.do(self.script(self.table(columns)), PGTZ="Asia/Tokyo", PGDATESTYLE="SQL, DMY")
        types = self.types()
        self.assertEqual([types[name] for name in columns], [case[1] for case in cases])
        texts = self.values(f"ARRAY[{', '.join(f'{name}::text' for name in columns)}]")
        self.assertEqual(texts, [[case[2] for case in cases], [None] * len(cases)])

    def test_geojsons_nested_values_are_jsonb(self):
        features = [
            {"type": "Feature", "properties": {"a": a, "b": "x"}, "geometry": None}
            for a in ({"k": ["😀"]}, [1])
        ]
        (self.dir / "in.geojsonl").write_text("\n".join(map(json.dumps, features)))
        self.do(self.script("in.geojsonl"))
        self.assertEqual((self.types()["a"], self.types()["b"]), ("jsonb", "text"))
        self.assertEqual(self.values("a"), [{"k": ["😀"]}, [1]])

    def test_the_geometry_has_its_type_and_every_coordinate(self):
        for shapes, kind in [
            (["POINT Z (0.1 0.2 0.3)", None], "geometry(PointZ,25832)"),
            (["LINESTRING M (0 0 1, 1 1 2)"], "geometry(MultiLineStringM,25832)"),
            (["MULTIPOINT ZM ((1 2 3 4))", "MULTIPOINT ZM EMPTY"], "geometry(MultiPointZM,25832)"),
            ([POINT, "POLYGON ((0 0, 1 0, 1 1, 0 0))", "POINT EMPTY"], "geometry(Geometry,25832)"),
            ([POINT, "POINT Z (1 2 3)"], "geometry"),
        ]:
            text = "n,wkt\n" + "".join(f'1,"{shape}"\n' if shape else "1,\n" for shape in shapes)
            for source in (self.csv(text), "-"):
                with self.subTest(kind=kind, source=source):
                    self.do(
                        self.script(
                            source, "--from=csv", "--crs=25832", "--if-exists=replace-layer", input=text
                        )
                    )
                    self.assertEqual(self.types()["geom"], kind)
                    got = shapely.from_wkb(self.values("encode(st_asbinary(geom), 'hex')"))
                    parts = [
                        shapely.to_wkb(shapely.get_parts(each)).tolist()
                        for each in (got, shapely.from_wkt(shapes))
                    ]
                    self.assertEqual(*parts)
                    self.assertEqual(self.rows("SELECT Find_SRID('mill', 't', 'geom') AS v"), [{"v": 25832}])

    def test_the_type_is_that_after_the_options(self):
        self.do(
            self.script(self.layer("in.shp", ["POINT Z (9 48 3)"], n=[1]), "--force-2d", "--to-crs", 3857)
        )
        self.assertEqual(self.types()["geom"], "geometry(Point,3857)")
        self.do(self.script("in.shp", "--no-geometry", table="u"))
        self.assertEqual(set(self.types("u")), {"gid", "n"})

    def test_a_late_multi_and_a_late_text_are_loaded(self):
        self.csv("n,wkt\n" + "7,POINT (0 0)\n" * 60000 + 'seven,"MULTIPOINT ((0 0), (2 2))"\n')
        self.convert("in.csv", "out.sql", "--crs", 4326, "--output-layer", "t")
        self.assertEqual((self.dir / "out.sql").read_bytes(), self.script("in.csv", "--crs", 4326))
        self.do((self.dir / "out.sql").read_bytes())
        self.assertEqual(self.types()["geom"], "geometry(MultiPoint,4326)")
        self.assertEqual(
            self.rows("SELECT n, sum(st_numgeometries(geom)) FROM t GROUP BY n ORDER BY n"),
            [{"n": "7", "sum": 60000}, {"n": "seven", "sum": 2}],
        )

    def test_a_crs_with_no_code_gives_srid_0_and_a_warning(self):
        report = self.convert(self.layer("in.gpkg", [POINT], LOCAL_CRS, layer="t", n=[1]), "out.sql")
        self.do((self.dir / "out.sql").read_bytes())
        self.assertEqual(self.values("st_srid(geom)"), [0])
        self.assertIn("SRID 0", " ".join(report["warnings"]))

    def test_names_are_lower_cased_and_may_be_any_word(self):
        names = [
            "OWNER",
            "Order",
            "user",
            "Lot Size",
            "2020",
            'say "hi"',
            "a.b",
            "HÖHE",
            "ŁÓDŹ",
            "ΌΝΟΜΑ",
            "TỈNH",
        ]
        self.do(self.script(self.table({name: [n] for n, name in enumerate(names)}), table="Table"))
        self.assertEqual(self.attributes('"table"'), {name.lower(): n for n, name in enumerate(names)})

    def test_names_that_would_clash_are_kept_apart(self):
        names = ["x" * 63 + "a", "x" * 63 + "b", "x" * 63, "x" * 61 + "_1", "é" * 40 + "a", "é" * 40 + "b"]
        names += ["Name", "NAME", "name_1", "Ä", "ä", "GID", "geom", "gid_1", "xmin", "XMAX", "ctid"]
        self.do(self.script(self.table({name: [name] for name in names})))
        self.assertEqual(list(self.attributes().values()), names)
        self.assertEqual(self.attributes()["gid_1"], "gid_1")
        self.do(self.script(self.table({name: [name] for name in names[5::-1]}), "--if-exists", "append"))
        first, second = (list(row.values())[1:7] for row in self.rows("SELECT * FROM t"))
        self.assertEqual(first, second)

    def test_awkward_text_stays_text(self):
        self.do("CREATE TABLE canary ()")
        pq.write_table(pa.table({"a": AWKWARD}), self.dir / "plain.parquet")
        self.do(self.script(self.table({"a": AWKWARD, "b": AWKWARD})), PGCLIENTENCODING="LATIN1")
        self.do(self.script("plain.parquet", table="u"))
        self.assertEqual([self.values("a"), self.values("b"), self.values("a", "u")], [AWKWARD] * 3)
        self.assertNotEqual(self.load(self.script("plain.parquet", table="canary")).returncode, 0)
        self.assertEqual(self.tables(), ["canary", "t", "u"])
        self.assertFalse((self.dir / "ran").exists())

    def test_awkward_names_stay_names(self):
        names = [
            'a" int); drop table canary; --',
            "b\n\\! touch ran\n",
            "c$$; drop table canary; $$",
            "d'; :user \\",
        ]
        table = "e\"; drop table canary; --\n\\! touch ran\n\\endif\n$$'\\"
        self.do("CREATE TABLE canary ()")
        source = self.table({name: [n] for n, name in enumerate(names)})
        for choice in ("append", "append", "replace-layer"):
            self.do(
                self.script(source, "--if-exists", choice, table=table),
                PGOPTIONS="-c standard_conforming_strings=off",
            )
        self.assertEqual(self.tables(), ["canary", table])
        self.assertEqual(list(self.attributes(quoted(table))), names)
        self.assertFalse((self.dir / "ran").exists())

    def test_a_nul_is_a_bad_row_even_in_a_nested_value(self):
        self.table({"a": ["ash", "e\0lm", "oak", "yew"], "b": [["x"], [], ["\0"], ["\\u0000"]]})
        self.assertIn("NUL", self.shapemill("convert", "in.parquet", "out.sql", expect=1).stderr)
        self.do(self.script("in.parquet", "--on-error", "skip"))
        self.assertEqual(self.values("a"), ["ash", "yew"])
        self.do(self.script("in.parquet", "--exclude", "a,b", "--where", "a <> ''", table="u"))
        self.assertEqual(len(self.values("gid", "u")), 4)

    def test_append_goes_by_column_name_and_gives_new_keys(self):
        self.do(
            self.script(self.layer("a.gpkg", [POINT], owner=["ash"], street=["High"]), "--if-exists=append")
        )
        self.do(
            self.script(self.layer("b.gpkg", [POINT], STREET=["Mill"], Owner=["oak"]), "--if-exists=append")
        )
        self.do(self.script(self.layer("c.gpkg", [POINT], street=["Park"]), "--if-exists=append"))
        self.assertEqual(
            self.values("ARRAY[owner, street]"), [["ash", "High"], ["oak", "Mill"], [None, "Park"]]
        )
        self.assertEqual(self.indexes(), ["btree (gid)", "gist (geom)"])

    def test_an_existing_table_an_unknown_column_and_another_srid_are_errors(self):
        append = ["--if-exists=append"]
        for first, second, columns, options in [
            (4326, 4326, {"owner": ["oak"]}, []),
            (4326, 4326, {"acres": [7]}, append),
            (4326, 4269, {"owner": ["oak"]}, append),
            (4326, LOCAL_CRS, {"owner": ["oak"]}, append),
            (LOCAL_CRS, 4326, {"owner": ["oak"]}, append),
        ]:
            self.empty_the_database()
            self.first_delivery(first)
            done = self.load(self.script(self.layer("second.gpkg", [POINT], second, **columns), *options))
            self.assertNotEqual(done.returncode, 0)
            self.assertEqual(self.values("owner"), ["ash", "elm"])

    def test_replace_layer_replaces_that_table_alone(self):
        self.layer("in.gpkg", ["POINT Z (1 2 3)"], 25832, acres=[7])
        self.do("CREATE TABLE gis.t AS SELECT 1 AS gid")
        for _ in range(2):
            self.do(
                self.script("in.gpkg", "--if-exists=replace-layer"),
                PGOPTIONS="-c search_path=mill,gis,public",
            )
        self.assertEqual((self.values("acres"), self.values("gid", "gis.t")), ([7], [1]))

    def test_a_cut_script_loads_nothing(self):
        self.first_delivery()
        self.layer("in.gpkg", [POINT] * 500, owner=[f"row{i}" for i in range(500)])
        for choice, table in [("fail", "u"), ("append", "t"), ("replace-layer", "t")]:
            whole = self.script("in.gpkg", "--if-exists", choice, table=table)
            middle = re.search(rb"row250.*\n", whole)
            for end in (middle.start() + 2, middle.end(), whole.rindex(b"COMMIT")):
                self.load(whole[:end])
                self.assertEqual((self.tables(), self.values("owner")), (["t"], ["ash", "elm"]))

    def test_a_run_that_fails_late_fails_psql_too(self):
        self.first_delivery()
        text = "owner,wkt\n" + "oak,POINT (1 2)\n" * 200000 + "yew,POINT (oops)\n"
        script = self.script(
            "-", "--from=csv", "--crs=4326", "--if-exists=replace-layer", input=text, expect=1
        )
        self.assertIn(b"nothing is loaded", self.load(script).stderr)
        self.assertEqual(self.values("owner"), ["ash", "elm"])

    def test_all_layers_gives_a_table_for_each_in_one_transaction(self):
        names = ["Wells", "x" * 63 + "a", "x" * 63 + "b"]
        for n, name in enumerate(names):
            self.layer("in.gpkg", [POINT], 25832 + n, layer=name, n=[n])
        self.convert("in.gpkg", "out.sql", "--all-layers")
        script = self.script("in.gpkg", "--all-layers", table=None)
        self.assertEqual((self.dir / "out.sql").read_bytes(), script)
        self.do(script)
        loaded = self.tables()
        self.assertEqual(sorted(self.values("st_srid(geom) - n", name) for name in loaded), [[25832]] * 3)
        self.do(self.script("in.gpkg", "--all-layers", table="gis."))
        self.assertEqual(self.values("n", "gis.wells"), [0])
        self.do(f"DROP TABLE {loaded[0]}, {loaded[1]}")
        self.assertNotEqual(self.load(script).returncode, 0)
        self.assertEqual(self.tables(), loaded[2:])

    def test_a_layer_may_be_named_like_the_index_or_sequence_of_another(self):
        names = ["roads", "roads_geom_idx", "roads_gid_seq", "roads_pkey"]
        for name in names:
            self.layer("in.gpkg", [POINT], layer=name, n=[1])
        for mode in "fail", "append", "replace-layer":
            self.empty_the_database()
            self.do(self.script("in.gpkg", "--all-layers", "--if-exists", mode, table=None))
            self.do(self.script("in.gpkg", "--all-layers", "--if-exists", "append", table=None))
            self.assertEqual(self.tables(), names)
            for name in names:
                self.assertEqual(self.values("gid", name), [1, 2])
                self.assertEqual(self.indexes(name), ["btree (gid)", "gist (geom)"])

    def test_a_stopped_script_of_several_tables_resumes(self):
        for name in "abc":
            self.layer("in.gpkg", [POINT] * 2000, layer=name, n=range(2000))
        size = self.convert("in.gpkg", "whole.sql", "--all-layers")["bytes_out"] * 5 // 6
        args = ["in.gpkg", "out.sql", "--all-layers"]
        self.shapemill(
            "convert",
            *args,
            expect=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        self.assertEqual(self.convert(*args)["resumed_from"], 4000)
        self.assertEqual((self.dir / "out.sql").read_bytes(), (self.dir / "whole.sql").read_bytes())
