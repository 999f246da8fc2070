"""verify passes what convert wrote, and fails what was changed since."""

import json
import random
import shutil
import sqlite3
import struct
import sys
import zipfile

import geodatabases as gdb
import parquets as pq
import shapefiles as shp
from harness import CommandTest

FIELDS = [
    shp.Field("ID", "N", 9),
    shp.Field("NAME", "C", 12),
    shp.Field("AREA", "N", 12, 3),
    shp.Field("bbox", "L", 1),
]
FORMATS = ["parquet", "gpkg", "csv", "geojsonl"]


def records(count):
    return [
        (shp.point(i % 97, i / 1000), [i, ["oak", "é/=%", None][i % 3], i / 8, i % 2 == 0])
        for i in range(1, count + 1)
    ]


class Case(CommandTest):
    def layer(self, name, rows, **more):
        files = shp.geometry(shape for shape, _ in rows) | shp.table(FIELDS, [values for _, values in rows])
        return shp.write(self.dir / name, files | {"prj": shp.WGS84} | more)

    def passes(self, *args):
        return json.loads(self.shapemill("verify", *args, "--json").stdout)

    def fails(self, pattern, *args, **options):
        self.assertRegex(self.shapemill("verify", *args, expect=1, **options).stderr, pattern)


class FileAlone(Case):
    def setUp(self):
        super().setUp()
        self.path = self.dir / "out.parquet"
        self.source = self.layer("in", records(300))
        self.convert(self.source, self.path, "--row-group-size", 200)

    def test_sound_files_pass(self):
        self.assertEqual(self.passes(self.path)["rows_out"], 300)
        self.assertEqual(self.passes(self.source)["rows_out"], 300)

    def test_a_flipped_byte_in_any_page_fails(self):
        body, footer = pq.split(self.path)
        metas = [chunk[3][1] for group in pq.items(footer, 4) for chunk in pq.items(group, 1)]
        for meta in metas:
            damaged = bytearray(body)
            damaged[meta.get(11, meta[9])[1] + meta[7][1] - 1] ^= 4
            self.fails("checksum", pq.join(self.path, bytes(damaged), footer))

    def test_false_statistics_fail(self):
        body = pq.split(self.path)[0]
        lies = [
            ("ID", 6, (pq.BINARY, struct.pack("<i", 2)), "minimum of column ID"),
            ("NAME", 5, (pq.BINARY, b"oak"), "maximum of column NAME"),
            ("NAME", 3, (pq.I64, 0), "count of nulls"),
            ("bbox.xmax", 5, (pq.BINARY, struct.pack("<f", 50)), "maximum of column bbox.xmax"),
        ]
        for column, member, value, cause in lies:
            footer = pq.split(self.path)[1]
            pq.chunk(footer, column)[3][1][12][1][member] = value
            self.fails(f"row group 1.*{cause}", pq.join(self.dir / "bad.parquet", body, footer))

    def test_a_false_page_index_fails(self):
        for member in [4, 6]:
            body, footer = pq.split(self.path)
            first, second = pq.chunk(footer, "ID"), pq.chunk(footer, "ID", 1)
            first |= {member: second[member], member + 1: second[member + 1]}
            self.fails("page index of column ID", pq.join(self.dir / "bad.parquet", body, footer))

    def test_a_false_order_of_pages_fails(self):
        self.convert(self.layer("many", records(60_000)), "many.parquet", "--memory", "8M")
        body, footer = pq.split(self.dir / "many.parquet")
        chunk = pq.chunk(footer, "AREA")
        index = pq.Decoder(body, chunk[6][1]).read(pq.STRUCT)
        self.assertGreater(len(pq.items(index, 1)), 1)
        descending = pq.encode(pq.STRUCT, index | {4: (pq.I32, 2)})
        chunk |= {6: (pq.I64, len(body)), 7: (pq.I32, len(descending))}
        self.fails("page order of column AREA", pq.join(self.path, body + descending, footer))

    def test_a_false_geo_key_fails(self):
        lies = [
            ({"geometry_types": ["Polygon"]}, "holds a Point"),
            ({"geometry_types": ["Point", "Point Z"]}, "Point Z, but holds none"),
            ({"geometry_types": ["Dot"]}, "geometry_types"),
            ({"bbox": [0, 0.001, 95, 0.3]}, "extent"),
            ({"bbox": [0, 0.001, 99, 0.3]}, "extent"),
            ({"covering": {"bbox": {"xmin": ["nowhere", "xmin"]}}}, "covering"),
        ]
        for change, cause in lies:
            shutil.copy(self.path, self.dir / "bad.parquet")
            pq.edit_geo(self.dir / "bad.parquet", lambda entry, change=change: entry.update(change))
            self.fails(cause, "bad.parquet")

    def test_a_dropped_row_group_fails(self):
        body, footer = pq.split(self.path)
        pq.items(footer, 4).pop()
        self.fails("row groups", pq.join(self.path, body, footer))

    def test_false_native_statistics_and_crs_fail(self):
        self.convert(self.source, "native.parquet", "--geoparquet-version", "2.0")
        path = self.dir / "native.parquet"
        self.passes(path)
        body, footer = pq.split(path)
        pq.chunk(footer, "geometry")[3][1][17][1][1][1][2] = (pq.F64, 10.0)
        self.fails("record 11: .*outside", pq.join(self.dir / "bad.parquet", body, footer))
        pq.edit_geo(path, lambda entry: entry.update(crs="EPSG:3857"))
        self.fails("different CRSs", path)

    def test_a_false_covering_orientation_or_wkb_fails(self):
        sides = ["xmin", "ymin", "xmax", "ymax"]
        box = pq.group("box", [pq.flat(side, pq.DOUBLE, [1.0, 1.0]) for side in sides])
        key = pq.geo_key(covering={"bbox": {side: ["box", side] for side in sides}})
        shapes = pq.flat("geometry", pq.BYTES, [pq.point(1, 1), pq.point(1, 2)])
        self.fails("record 2: the bbox covering", pq.write(self.path, [shapes, box], key))
        clockwise = struct.pack("<B3I", 1, 3, 1, 5) + shp.doubles(v for xy in shp.shell(0, 0, 1) for v in xy)
        key = pq.geo_key(orientation="counterclockwise")
        self.fails("wrong way", pq.write(self.path, [pq.flat("geometry", pq.BYTES, [clockwise])], key))
        self.fails("record 1", pq.write(self.path, [pq.flat("geometry", pq.BYTES, [clockwise[:-8]])], key))


class AgainstTheSource(Case):
    def test_every_format_passes_and_names_each_kind_of_difference(self):
        rows = records(500)
        source = self.layer("in", rows)
        changed, moved = list(rows), list(rows)
        changed[320] = (rows[320][0], [321, "elm", *rows[320][1][2:]])
        moved[41] = (shp.point(42, 0.042000000000000010), rows[41][1])
        cases = {
            r'column NAME is "oak", but is "elm" in record 321 of .*other.shp': changed,
            r"the geometry differs from that in record 42 ": moved,
            r"record 501 of .*other.shp is missing; it has 500 rows and the source has 501": records(501),
            r"(record 8|line [89]): the source lacks this row": rows[:7] + rows[8:],
            r"record 6 of .* is missing": [*rows, rows[5]],
        }
        for extension in FORMATS:
            output = f"out.{extension}"
            self.convert(source, output)
            self.assertEqual(self.passes(output, "--source", source)["rows_out"], 500)
            self.passes(output, "--source", self.layer("other", rows[::-1]))
            for pattern, other in cases.items():
                with self.subTest(extension, pattern=pattern):
                    self.fails(pattern, output, "--source", self.layer("other", other))

    def test_values_that_changed_rows_fail(self):
        rows = records(10)
        self.convert(self.layer("in", rows), "out.parquet")
        rows[2][1][2], rows[6][1][2] = rows[6][1][2], rows[2][1][2]
        self.fails("record 3: column AREA", "out.parquet", "--source", self.layer("other", rows))

    def test_a_difference_is_named_when_thousands_of_rows_differ(self):
        def table(name, values):
            (self.dir / name).write_text("n,v\n" + "".join(f"{n},{v}\n" for n, v in enumerate(values)))
            return name

        self.convert(table("in.csv", [1] * 90_000), "out.parquet")
        self.fails(
            'record 1: column v is "1", but is "2" in line 2 ',
            "out.parquet",
            "--source",
            table("all.csv", [2] * 90_000),
        )
        late = table("late.csv", [1] * 50_000 + [2] * 40_000)
        self.fails(r'record [5-8]\d{4}: column v is "1", but is "2"', "out.parquet", "--source", late)
        piped = (self.dir / late).read_bytes()
        self.fails("column v differs", "out.parquet", "--source", "-", "--from", "csv", input=piped)

    def test_a_wrong_crs_or_column_fails(self):
        source = self.layer("in", records(5))
        self.convert(source, "out.parquet")
        self.convert(source, "out.gpkg")
        bare = shp.write(self.dir / "bare", shp.points(5) | shp.ids(5) | {"prj": shp.WGS84})
        self.fails("column NAME, which the source lacks", "out.parquet", "--source", bare)
        self.convert(bare, "bare.parquet")
        self.fails("lacks the source's column NAME", "bare.parquet", "--source", source)
        self.fails(
            "its CRS is WGS 84, but the source's is unknown",
            "out.gpkg",
            "--source",
            self.layer("in2", records(5), prj=b""),
        )
        pq.edit_geo(self.dir / "out.parquet", lambda entry: entry.update(crs="EPSG:3857"))
        self.fails("its CRS is .*Mercator, but the source's is WGS 84", "out.parquet", "--source", source)

    def test_an_edit_to_a_geopackage_fails(self):
        source = self.layer("in", records(20))
        self.convert(source, "out.gpkg", "--output-layer", "trees")
        database = sqlite3.connect(self.dir / "out.gpkg")
        for (trigger,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            database.execute(f'DROP TRIGGER "{trigger}"')
        database.execute("UPDATE trees SET AREA = NULL WHERE ID = 4")
        database.commit()
        database.close()
        self.fails('column AREA is null, but is "0.5" in record 4', "out.gpkg", "--source", source)

    def test_recorded_options_are_replayed(self):
        shapes = [shp.shape(shp.POLYGON, [shp.shell(i, i, 2)], z=[i] * 5) for i in range(40)]
        fields = [shp.Field("NAME", "C", 8), shp.Field("N", "N", 5), shp.Field("CODE", "C", 4)]
        values = [[f"café{i}", "12x" if i == 3 else i, i] for i in range(40)]
        source = shp.write(
            self.dir / "in", shp.geometry(shapes) | shp.table(fields, values, encoding="cp1252")
        )
        needed = ["--encoding", "cp1252", "--on-error", "skip"]
        for options in [
            ["--columns", "CODE,NAME", "--row-id", "row", "--crs", "EPSG:3857"],
            ["--bbox", "5,5,20.5,20", "--force-2d", "--orient", "ccw", "--sort", "hilbert"],
            ["--columns", "N", "--rest-as-map", "tags", "--column-type", "N=double"],
            ["--shard", "1/3", "--column-type", "N=int32"],
        ]:
            for extension in FORMATS:
                with self.subTest(extension, options=options):
                    if extension == "geojsonl" and "--crs" in options:
                        continue
                    output = f"out.{extension}"
                    wrote = self.convert(source, output, *needed, *options, "--if-exists", "overwrite")
                    again = [] if extension in ("parquet", "gpkg") else needed + options
                    found = self.passes(output, "--source", source, *again)
                    for key in ["rows_out", "rows_skipped", "rows_filtered"]:
                        self.assertEqual(found[key], wrote[key])

    def test_a_column_that_only_selects_or_sorts_is_not_written(self):
        (self.dir / "in.csv").write_text("x,y,name,owner\n1,2,oak,secret 2\n3,4,elm,secret 1\n")
        for use in [["--where", "owner <> ''"], ["--sort", "owner"]]:
            for extension in [*FORMATS, "fgb", "shp"]:
                with self.subTest(extension, use=use):
                    output, options = f"out.{extension}", ["--columns", "name", "--crs", "4326", *use]
                    self.convert("in.csv", output, "--if-exists", "overwrite", *options)
                    self.assertNotIn(b"secret", (self.dir / output).read_bytes())
                    self.assertEqual(self.passes(output, "--source", "in.csv", *options)["rows_out"], 2)

    def test_measures_of_no_value_in_a_shapefile(self):
        for name, m in [("none.parquet", float("nan")), ("real.parquet", 4)]:
            point = pq.flat("geometry", pq.BYTES, [struct.pack("<BI4d", 1, 3001, 1, 2, 3, m)])
            pq.write(self.dir / name, [point], pq.geo_key())
        self.convert("none.parquet", "out.shp")
        self.passes("out.shp", "--source", "none.parquet")
        self.fails("geometry", "out.shp", "--source", "real.parquet")

    def test_a_row_of_nulls_in_csv(self):
        pq.write(self.dir / "in.parquet", [pq.flat(name, pq.BYTES, [b"a", None]) for name in "ab"], {})
        self.convert("in.parquet", "out.csv")
        self.assertEqual(self.passes("out.csv", "--source", "in.parquet")["rows_out"], 2)

    def test_a_crs_file_is_not_recorded(self):
        source = shp.write(self.dir / "in", shp.points(3))
        (self.dir / "private.prj").write_bytes(shp.WGS84)
        self.convert(source, "out.parquet", "--crs", "private.prj")
        self.assertNotIn(b"private", (self.dir / "out.parquet").read_bytes())
        self.assertIn("--crs", self.shapemill("verify", "out.parquet", "--source", source).stderr)
        self.passes("out.parquet", "--source", source, "--crs", "private.prj")
        self.fails("CRS", "out.parquet", "--source", source, "--crs", "EPSG:3857")

    def test_if_exists_verify_goes_by_the_options_of_this_run(self):
        source = self.layer("in", records(50))
        self.convert(source, "out.parquet", "--bbox", "0,0,9,9")
        self.assertEqual(self.convert(source, "out.parquet", "--if-exists", "verify")["rows_out"], 50)
        self.assertEqual(self.passes("out.parquet")["rows_out"], 50)
        again = ["convert", source, "out.parquet", "--if-exists", "verify"]
        self.assertNotIn("redoing", self.shapemill(*again).stderr)
        self.assertIn("column ID is int32", self.shapemill(*again, "--column-type", "ID=text").stderr)

    def test_odd_but_sound_layers_pass(self):
        nowhere = shp.point(-sys.float_info.max, -sys.float_info.max)
        source = shp.write(self.dir / "in", shp.geometry([shp.point(1, 2), nowhere, None]))
        self.convert(source, "out.parquet")
        self.passes("out.parquet", "--source", source)
        (self.dir / "in.csv").write_text("x,y,bbox.xmin,bbox.ymin,bbox.xmax,bbox.ymax\n1,2,5.5,6.5,7.5,8.5\n")
        for options in [[], ["--no-bbox"]]:
            self.convert("in.csv", "out.parquet", "--if-exists", "overwrite", *options)
            self.passes("out.parquet", "--source", "in.csv")

    def test_text_that_looks_like_other_types_and_mixed_geometries(self):
        lines = ["wkt,code,note,big,nothing,fid"]
        lines += [
            '"POLYGON ((0 0,0 1,1 1,0 0))",1.50,"",1,,a',
            '"MULTIPOLYGON (((0 0,1 0,1 1,0 0)))",007,"a\nb",2,,b',
        ]
        lines += ["POLYGON EMPTY,2020-01-01,true,3,,c", ",x,,4,,d"] + [",1,1,5,,e"] * 70_000 + [",1,1,1.5,,f"]
        (self.dir / "in.csv").write_text("\n".join(lines) + "\n")
        self.convert("in.csv", "typed.parquet", "--crs", "EPSG:4326")
        for source in ["in.csv", "typed.parquet"]:
            for extension in FORMATS:
                with self.subTest(extension, source=source):
                    self.convert(source, f"out.{extension}", "--if-exists", "overwrite")
                    self.passes(f"out.{extension}", "--source", source)

    def test_memory_holds_even_when_a_difference_is_sought(self):
        chance = random.Random(3)
        text = "".join(
            f"{chance.random()},{chance.random()},{chance.getrandbits(99):x}\n" for _ in range(150_000)
        )
        (self.dir / "in.csv").write_text("x,y,v\n" + text)
        (self.dir / "other.csv").write_text("x,y,v\n" + text + "1,1,1\n")
        self.convert("in.csv", "out.parquet", "--memory", "8M")
        self.assertLess(self.peak_mib("verify", "out.parquet", "--source", "in.csv", "--memory", "8M"), 8)
        self.fails("line 150002 .* is missing", "out.parquet", "--source", "other.csv", "--memory", "8M")


class Datasets(Case):
    def test_partitions_in_every_format(self):
        source = self.layer("in", records(600))
        for name in ["parquet", "gpkg", "csv", "geojsonseq"]:
            with self.subTest(name):
                self.shapemill("convert", source, f"{name}/", "--to", name, "--partition-by", "NAME")
                self.assertEqual(self.passes(name, "--source", source)["rows_out"], 600)
                self.passes(name)

    def test_partitions_by_size(self):
        self.convert(self.layer("in", records(60)), "in.gpkg")
        self.convert("in.gpkg", "keys/", "--to", "gpkg", "--columns", "NAME", "--partition-size", "1M")
        self.assertEqual(self.passes("keys", "--source", "in.gpkg")["rows_out"], 60)
        again = [
            "convert",
            "in.gpkg",
            "whole/",
            "--to",
            "gpkg",
            "--partition-size",
            "1M",
            "--if-exists",
            "verify",
        ]
        self.shapemill(*again)
        self.assertNotIn("redoing", self.shapemill(*again).stderr)
        (self.dir / "in.csv").write_text("lon,lat,a\n1.50,2,x\n3,4,y\n")
        self.convert("in.csv", "text/", "--to", "csv", "--partition-size", "1M")
        self.passes("text", "--source", "in.csv", "--partition-size", "1M")

    def test_a_batch_under_any_extension_of_its_format(self):
        sources = [self.layer(name, records(5)) for name in "ab"]
        for to in ["geojson", "tsv", "shp.zip", "geoparquet"]:
            with self.subTest(to):
                self.shapemill("convert", *sources, f"as-{to}/", "--to", to, "--limit", "3")
                found = self.passes(
                    f"as-{to}/", "--source", sources[0], "--source", sources[1], "--limit", "3"
                )
                self.assertEqual(found["rows_out"], 6)

    def test_a_folder_of_separate_layers(self):
        self.shapemill(
            "convert", self.layer("a", records(5)), shp.write(self.dir / "b", shp.points(3)), "out/"
        )
        self.fails("pass --all-layers", "out")
        self.assertEqual(self.passes("out", "--all-layers")["rows_out"], 8)

    def test_a_missing_moved_or_stray_file_fails(self):
        source = self.layer("in", records(600))
        self.shapemill("convert", source, "set/", "--partition-by", "NAME")
        folder = self.dir / "set"
        part = next((folder / "NAME=oak").iterdir())
        stray = shutil.copy(part, part.with_name("copy.parquet"))
        self.fails("800 rows in 4 files", folder)
        stray.unlink()
        (folder / "NAME=oak").rename(folder / "NAME=elm")
        self.fails("missing", folder)
        (folder / "_shapemill_manifest").unlink()
        self.fails('column NAME is "elm", but is "oak" in record 3 ', folder, "--source", source)

    def test_a_folder_of_shards(self):
        source = self.layer("in", records(100))
        (self.dir / "shards").mkdir()
        for k in range(3):
            self.convert(source, f"shards/{k}.parquet", "--shard", f"{k}/3", "--row-id", "row")
        (self.dir / "shards/notes.csv").write_text("a\n1\n")
        self.assertEqual(self.passes("shards", "--source", source)["rows_out"], 100)
        (self.dir / "shards/0.parquet").unlink()
        self.fails("record 1 of .* is missing", "shards", "--source", source)

    def test_shards_of_every_layer(self):
        rows = {n: [gdb.point(n, n), n] for n in range(1, 6)}
        tables = {name: gdb.Table([gdb.Field(name, gdb.INT32)], rows, gdb.POINTS) for name in "ab"}
        gdb.write(self.dir / "in.gdb", gdb.files(tables))
        for name in "ab":
            self.layer(name, records(5))
        with zipfile.ZipFile(self.dir / "in.zip", "w") as archive:
            for path in self.dir.glob("[ab].*"):
                archive.write(path, path.name)
        self.convert("in.zip", "in.gpkg", "--all-layers")
        for source, to in [
            ("in.gdb", "parquet"),
            ("in.zip", "parquet"),
            ("in.zip", "csv"),
            ("in.gpkg", "fgb"),
        ]:
            with self.subTest(source=source, to=to):
                folder = f"{source[3:]}-{to}/"
                check = [folder, "--source", source, *["--all-layers"] * (to == "csv")]
                job = source, folder, "--all-layers", "--to", to, "--shard"
                lines = self.shapemill("convert", *job, "1/2", "--json").stdout.splitlines()
                written = sum(json.loads(line)["rows_out"] for line in lines)
                self.fails("is missing; .* pass its --shard", *check)
                self.assertEqual(self.passes(*check, "--shard", "1/2")["rows_out"], written)
                self.shapemill("convert", *job, "0/2")
                self.assertEqual(self.passes(*check)["rows_out"], 10)
                self.assertEqual(self.passes(*check, "--shard", "1/2")["rows_out"], written)
        shutil.copy(self.dir / "gdb-parquet/a-0-of-2.parquet", self.dir / "gdb-parquet/a-1-of-2.parquet")
        self.fails("a-1-of-2", "gdb-parquet", "--source", "in.gdb")

    def test_a_partitioned_shard_is_held_to_its_own_range(self):
        source = self.layer("in", records(10))
        (self.dir / "shards").mkdir()
        for k in range(2):
            self.convert(source, f"shards/{k}", "--shard", f"{k}/2", "--partition-by", "NAME")
        self.assertEqual(self.passes("shards/1", "--source", source)["rows_out"], 5)
        self.assertEqual(self.passes("shards", "--source", source)["rows_out"], 10)

    def test_an_empty_folder_fails(self):
        (self.dir / "empty").mkdir()
        self.fails("holds no shp, parquet", "empty")
