"""File Geodatabases: their tables, shapes, domains and damage. Curves are in test_arcs.py."""

import random
import resource
import zipfile

import geodatabases as gdb
from geodatabases import Field, Table, coded, point, shape, xml
from geopackages import query
from table_case import TableCase

DATA, INDEX = "a00000003.gdbtable", "a00000003.gdbtablx"
SQUARE, HOLE = [(0, 0), (0, 9), (9, 9), (9, 0), (0, 0)], [(1, 1), (2, 1), (2, 2), (1, 1)]


def numbered(ids, text="", **more):
    rows = {key: [point(n % 100, n // 100), n, text] for n, key in enumerate(ids)}
    return Table([Field("n", gdb.INT32), Field("note", gdb.TEXT)], rows, gdb.POINTS, **more)


class GeodatabaseCase(TableCase):
    def write(self, contents, name="in.gdb"):
        gdb.write(
            self.dir / name, gdb.files({"sites": contents}) if isinstance(contents, Table) else contents
        )
        return name

    def zip(self, contents, folder="in.gdb/"):
        with zipfile.ZipFile(self.dir / "in.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in contents.items():
                archive.writestr(folder + name, content)
                archive.writestr(f"__MACOSX/{folder}._{name}", b"\0")
        return "in.zip"

    def ids(self, name, *options):
        return list(map(int, self.columns(name, *options)["OBJECTID"]))

    def wkt(self, kind, shapes, *options, flags=0):
        table = Table([], {key: [one] for key, one in enumerate(shapes, 1)}, kind, flags)
        return [text.replace(", ", ",") for text in self.columns(self.write(table), *options)["geometry"]]


class Tables(GeodatabaseCase):
    def test_every_type_of_field(self):
        guid = "{00112233-4455-6677-8899-AABBCCDDEEFF}"
        cases = {
            gdb.INT16: (-3, "int32", "-3"),
            gdb.INT32: (2**31 - 1, "int32", "2147483647"),
            gdb.INT64: (2**53 + 1, "int64", "9007199254740993"),
            gdb.FLOAT: (0.1, "float", "0.1"),
            gdb.DOUBLE: (0.1, "double", "0.1"),
            gdb.TEXT: ("Zürich 𠮷", "text", "Zürich 𠮷"),
            gdb.XML: ("<ü/>", "text", "<ü/>"),
            gdb.BLOB: (b"\0\x12", "binary", "0012"),
            gdb.RASTER: (7, "int32", "7"),
            gdb.GUID: (guid, "text", guid),
            gdb.GLOBAL_ID: (guid, "text", guid),
            gdb.DATETIME: (45661.52426839121, "timestamp(ms)", "2025-01-04T12:34:56.789"),
            gdb.DATETIME_OFFSET: ((45661.0, 90), "timestamp(ms,UTC)", "2025-01-03T22:30:00Z"),
            gdb.DATE: (-1.0, "date", "1899-12-29"),
            gdb.TIME: (0.75, "time(us)", "18:00:00"),
        }
        fields = [Field(f"f{kind}", kind) for kind in cases]
        rows = {1: [value for value, _, _ in cases.values()], 2: [None] * len(cases)}
        for is_utf16 in (False, True):
            name = self.write(Table(fields, rows, is_utf16=is_utf16))
            types, columns = self.types(name), self.columns(name)
            self.assertNotIn("geometry", columns)
            for kind, (_, type_name, text) in cases.items():
                self.assertEqual((types[f"f{kind}"], columns[f"f{kind}"]), (type_name, [text, "NULL"]))

    def test_times_are_in_utc_where_the_definition_says_so(self):
        table = Table([Field("at", gdb.DATETIME)], {1: [25569.5], 2: [float("nan")]})
        name = self.write(gdb.files({"t": table}, [(gdb.LAYER, "t", xml(IsTimeInUTC="true"))]))
        self.assertEqual(self.columns(name)["at"], ["1970-01-01T12:00:00Z", "NULL"])

    def test_ids_are_kept_in_every_layout_and_gaps_are_not_deleted_rows(self):
        ids = [1, 2, 1024, 1025, 5000, 2_000_000]
        for layout in ({"offset_width": 4}, {"offset_width": 6}, {"version": 4}, {"has_fields_last": True}):
            self.assertEqual(self.ids(self.write(numbered(ids, order=ids[::-1], **layout))), ids)
        self.assertEqual(self.convert("in.gdb", "out.gpkg")["rows_deleted"], 0)
        self.assertEqual(query(self.dir / "out.gpkg", "SELECT rowid FROM out"), [(key,) for key in ids])

    def test_ids_that_cannot_be_told_are_not_made_up(self):
        contents = gdb.files({"sites": numbered([1, 9000], version=4)})
        contents[INDEX] = contents[INDEX][:-52] + bytes(52)
        self.assertIn("--exclude OBJECTID", self.refusal(self.write(contents), "out.csv"))
        self.assertEqual(self.columns("in.gdb", "--exclude", "OBJECTID")["n"], ["0", "1"])

    def test_rows_out_of_order_stay_inside_the_ceiling(self):
        ids = range(1, 12001)
        contents = gdb.files(
            {"sites": numbered(ids, "words " * 300, order=random.Random(1).sample(ids, len(ids)))}
        )
        for name in (self.write(contents), self.zip(contents)):
            self.assertLess(self.peak_mib("convert", name, f"{name}.parquet", "--memory", "12M"), 12)
            self.assertEqual(
                self.columns(f"{name}.parquet", "--columns", "n")["n"], [str(n - 1) for n in ids]
            )

    def test_rows_in_order_are_read_from_a_zip_with_no_copy(self):
        name = self.zip(gdb.files({"sites": numbered(range(1, 3001), "words " * 50, has_fields_last=True)}))
        small_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))}
        self.assertEqual(self.convert(name, "out.parquet", **small_files)["rows_out"], 3000)

    def test_shards_share_out_the_live_rows(self):
        ids = [*range(1, 1501), *range(900_001, 903_001, 2)]
        name = self.write(numbered(ids))
        shards = [self.columns(name, "--shard", f"{k}/3", "--row-id", "row") for k in range(3)]
        self.assertEqual([len(shard["n"]) for shard in shards], [1000] * 3)
        self.assertEqual([int(key) for shard in shards for key in shard["OBJECTID"]], ids)
        self.assertEqual(shards[2]["row"], shards[2]["n"])

    def test_a_stopped_run_resumes_to_the_bytes_of_any_thread_count(self):
        dice, table = random.Random(1), numbered(range(1, 12001, 2))
        for row in table.rows.values():
            row[2] = dice.randbytes(300).hex()
        name, options = self.write(table), ["--row-group-size", 500]
        size = self.convert(name, "whole.parquet", "--threads", 1, *options)["bytes_out"] * 9 // 10
        full_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}
        self.shapemill("convert", name, "out.parquet", *options, expect=1, **full_disk)
        self.assertGreater(self.convert(name, "out.parquet", "--threads", 3, *options)["resumed_from"], 0)
        self.assertEqual((self.dir / "out.parquet").read_bytes(), (self.dir / "whole.parquet").read_bytes())

    def test_head_info_and_verify(self):
        name = self.write(numbered([1, 2, 3], "elm"))
        self.assertIn(b"elm", self.shapemill("head", name).stdout)
        facts = self.info(name)
        self.assertEqual((facts["format"], facts["rows"], facts["crs"]["code"]), ("gdb", 3, "25832"))
        self.assertEqual(self.convert(name, "out.parquet")["warnings"], [])
        self.shapemill("verify", "out.parquet", "--source", name)
        self.shapemill("verify", "out.parquet", "--source", self.write(numbered([1, 2, 3], "yew")), expect=1)

    def test_a_definition_names_the_crs_only_beside_the_same_wkt(self):
        odd = gdb.UTM.replace("Transverse_Mercator", "Unheard_Of")
        for stated, code in ((odd, "25832"), ("stale", None)):
            reference = xml(SpatialReference=xml(WKT=stated.replace('"', "&quot;"), WKID=1, LatestWKID=25832))
            name = self.write(gdb.files({"t": numbered([1], wkt=odd)}, [(gdb.LAYER, "t", reference)]))
            self.assertEqual((self.info(name)["crs"] or {}).get("code"), code)


class Shapes(GeodatabaseCase):
    def test_rings_nest_and_are_repaired_as_in_a_shapefile(self):
        shapes = [shape(gdb.POLYGONS, parts) for parts in ([HOLE, SQUARE], [SQUARE[:-1]], [SQUARE[:2]])]
        square = "(0 0,0 9,9 9,9 0,0 0)"
        self.assertEqual(
            self.wkt(gdb.POLYGONS, [*shapes, b"\x33\0", None]),
            [f"MULTIPOLYGON (({square},(1 1,2 1,2 2,1 1)))", f"MULTIPOLYGON (({square}))", *["NULL"] * 3],
        )

    def test_z_and_m_and_the_ways_of_having_none(self):
        line, flags = [[(0, 0), (1, 1)]], gdb.HAS_Z | gdb.HAS_M
        self.assertEqual(
            self.wkt(
                gdb.LINES, [shape(gdb.LINES, line, [5, 6], m) for m in ([7, None], b"\x42")], flags=flags
            ),
            ["MULTILINESTRING ZM ((0 0 5 7,1 1 6 NaN))", "MULTILINESTRING ZM ((0 0 5 NaN,1 1 6 NaN))"],
        )
        self.assertEqual(
            self.wkt(gdb.POINTS, [point(1, 2, 3, flags=gdb.HAS_M), point(None, None)], flags=gdb.HAS_M),
            ["POINT M (1 2 3)", "NULL"],
        )
        self.assertEqual(
            self.wkt(gdb.MULTIPOINTS, [shape(gdb.MULTIPOINTS, line, [5, 6])], flags=gdb.HAS_Z),
            ["MULTIPOINT Z ((0 0 5),(1 1 6))"],
        )

    def test_steps_of_every_length(self):
        xs = [sign * 2.0**power for power in range(-12, 50, 3) for sign in (1, 0)]
        (text,) = self.wkt(gdb.LINES, [shape(gdb.LINES, [[(x, 0) for x in xs]])])
        self.assertEqual([float(pair.split()[0]) for pair in text[18:-2].split(",")], xs)

    def test_a_multipatch_becomes_its_triangles(self):
        corners = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)]
        patches = [shape(gdb.PATCHES, [corners], [3] * 6, part_types=[kind]) for kind in (0, 6)]
        strip, separate = self.wkt(gdb.PATCHES, patches, flags=gdb.HAS_Z)
        self.assertEqual(strip.count("))"), 4)
        self.assertEqual(separate, "MULTIPOLYGON Z (((0 0 3,0 1 3,1 0 3,0 0 3)),((1 1 3,2 0 3,2 1 3,1 1 3)))")

    def test_bbox_keeps_what_it_touches_and_the_bulge_of_an_arc(self):
        lines = [shape(gdb.LINES, [[(0, 0), end]]) for end in ((90, 90), (89, 90))]
        lines += [shape(gdb.LINES, [[(0, 0), (200, 0)]], curves={0: gdb.arc(100, 100)}), None]
        lines += [lines[1][:-1]]  # Its damage lies past its box, and so is never met.
        name = self.write(Table([], {key: [line] for key, line in enumerate(lines, 1)}, gdb.LINES))
        self.assertEqual(self.ids(name, "--bbox", "90,90,110,110"), [1, 3])
        self.assertEqual(self.ids(self.write(numbered(range(1, 9))), "--bbox", "2,0,3,0"), [3, 4])


class Layers(GeodatabaseCase):
    def test_it_is_found_under_any_name_and_anywhere_in_a_zip(self):
        contents = gdb.files({"sites": numbered([4])})
        for folder in ("2024/final/sites.gdb/", "export/", "windows\\", ""):
            self.assertEqual(self.ids(self.zip(contents, folder)), [4])
            self.assertEqual(self.ids("in.zip", "--layer", "SITES"), [4])
        self.assertEqual(self.ids(self.write(contents, "plain") + "/"), [4])
        self.assertEqual(self.ids(self.write({k.upper(): v for k, v in contents.items()}, "IN.GDB")), [4])
        self.assertIn("name that folder", self.refusal(f"plain/{DATA}", "out.csv"))

    def test_the_users_tables_are_the_layers(self):
        names = ["wells", "GDB_Other", "dem", "fras_ras_dem", "roads"]
        contents = gdb.files({name: numbered([1]) for name in names}, [(gdb.RASTER_ITEM, "dem", "")])
        self.assertIn("one of: wells, roads\n", self.refusal(self.write(contents), "out.csv"))
        (warning,) = self.convert("in.gdb", "out.gpkg", "--all-layers")["warnings"]
        self.assertIn("rasters (dem)", warning)
        tables = query(self.dir / "out.gpkg", "SELECT table_name FROM gpkg_contents ORDER BY 1")
        self.assertEqual(tables, [("roads",), ("wells",)])
        self.shapemill("verify", "out.gpkg", "--source", "in.gdb", "--all-layers")
        messages = self.shapemill("convert", "in.gdb", "out/", "--all-layers", "--one-schema").stderr
        self.assertEqual(messages.count("shapemill: warning"), 1)

    def test_layers_that_cannot_be_merged_are_named(self):
        self.write(
            gdb.files({"owners": gdb.Table([], {1: []}), "roads": gdb.Table([], {1: [None]}, gdb.LINES)})
        )
        refusal = self.refusal("in.gdb", "out/", "--all-layers", "--partition-by", "OBJECTID")
        self.assertIn("layer roads cannot be merged with layer owners of in.gdb", refusal)

    def test_a_layer_of_several_geodatabases_is_merged(self):
        for key in (1, 2):
            self.write(gdb.files({"wells": numbered([key]), "roads": numbered([9])}), f"all/{key}.gdb")
        self.assertEqual(self.ids("all", "--layer", "wells"), [1, 2])

    def test_a_compressed_table_is_refused_or_passed_over(self):
        for kind in ("cdf", "sdc"):
            contents = gdb.files({"parcels": numbered([1]), "roads": numbered([2])})
            contents |= {DATA: b"<Table/>", f"{DATA}.{kind}": b"noise"}
            name, output = self.write(contents, f"{kind}.gdb"), f"{kind}.gpkg"
            for options in (["--layer", "parcels", "--on-error", "skip"], ["--all-layers"]):
                self.assertRegex(
                    self.refusal(name, output, *options), f"parcels.*compressed .{kind.upper()}.*publisher"
                )
            report = self.convert(name, output, "--all-layers", "--on-error", "skip")
            self.assert_warned(report, "parcels", "compressed")
            self.assertEqual(self.ids(output), [2])
            self.assertIn("parcels", self.info(name)["unreadable"][0]["error"])


class Domains(GeodatabaseCase):
    def roads(self, rows, **more):
        fields = [
            Field("surface", gdb.INT16, "Top coat"),
            Field("owner", gdb.TEXT),
            Field("lanes", gdb.DOUBLE),
        ]
        domains = {"surface": "Surfaces", "owner": "Owners", "lanes": "Lanes"}
        uses = xml(GPFieldInfoEx=[xml(Name=field, DomainName=domain) for field, domain in domains.items()])
        items = [
            (gdb.LAYER, "roads", xml(Name="roads", GPFieldInfoExs=uses, **more)),
            (gdb.CODED, "Surfaces", coded({1: "Paved", 2: "Sand &amp; &lt;gr&#228;vel&#x3E;"})),
            (gdb.CODED, "Owners", coded({"C": "County", "S&amp;L": "State"})),
            (gdb.CODED, "Widths", coded({"2.0000": "Narrow"})),
            (gdb.RANGE, "Lanes", xml(MinValue=1, MaxValue=8)),
            (gdb.RELATIONSHIP, "Signs", ""),
            (gdb.RELATIONSHIP, "Photos", xml(IsAttachmentRelationship="true")),
        ]
        return self.write(gdb.files({"roads": Table(fields, dict(enumerate(rows, 1)))}, items))

    def test_codes_are_the_default_and_one_warning_names_what_is_not_kept(self):
        name = self.roads([[1, "C", 2]])
        report = self.convert(name, "out.csv")
        self.assertEqual(len(report["warnings"]), 1)
        self.assert_warned(
            report, "Surfaces, Owners, Lanes", "aliases", "(Signs)", "attachments (Photos)", "labels"
        )
        self.assertEqual(self.columns("out.csv")["surface"], ["1"])
        for command in ("info", "head"):
            self.assertEqual(self.shapemill(command, name).stderr, "")

    def test_info_shows_aliases_and_domains(self):
        name = self.roads([])
        surface = {"name": "surface", "type": "int32", "alias": "Top coat", "domain": "Surfaces"}
        self.assertEqual(self.info(name)["columns"][1], surface)
        self.assertRegex(self.shapemill("info", name).stdout.decode(), "surface .*Top coat.*Surfaces")

    def test_labels_replace_codes_and_a_code_with_none_is_counted(self):
        name, labels = (
            self.roads([[1, "C", 2], [2, "S&L", 2], [None, None, 2], [9, "c", 2]]),
            ["--domains", "labels"],
        )
        self.assertEqual(self.convert(name, "out.parquet", *labels)["repairs"], {"codes_without_label": 2})
        columns = self.columns("out.parquet")
        self.assertEqual(columns["surface"], ["Paved", "Sand & <grävel>", "NULL", "9"])
        self.assertEqual(columns["owner"], ["County", "State", "NULL", "c"])
        self.assertEqual(self.types("out.parquet")["lanes"], "double")
        self.shapemill("verify", "out.parquet", "--source", name)
        self.assertEqual(self.ids(name, *labels, "--where", "surface = 'Paved'"), [1])

    def test_a_subtype_has_a_name_and_domains_of_its_own(self):
        widths = xml(SubtypeFieldInfo=xml(FieldName="lanes", DomainName="Widths"))
        subtypes = [
            xml(SubtypeName="Street", SubtypeCode=1),
            xml(SubtypeName="Path", SubtypeCode=2, FieldInfos=widths),
        ]
        name = self.roads(
            [[1, "C", 2], [2, "C", 2]], SubtypeFieldName="surface", Subtypes=xml(Subtype=subtypes)
        )
        columns = self.columns(name, "--domains", "labels")
        self.assertEqual((columns["surface"], columns["owner"]), (["Street", "Path"], ["County"] * 2))
        self.assertEqual((float(columns["lanes"][0]), columns["lanes"][1]), (2, "Narrow"))

    def test_the_labels_of_arcgis_9_are_not_passed_over_in_silence(self):
        name = self.write(gdb.files({"sites": numbered([1]), "GDB_Domains": numbered([1])}))
        self.assertIn("ArcGIS 9", self.refusal(name, "out.csv", "--domains", "labels"))
        self.assert_warned(self.convert(name, "out.parquet"), "domains")


class Damage(GeodatabaseCase):
    def test_a_truncated_file_is_named(self):
        sound = gdb.files({"sites": numbered(range(1, 2001))})
        for file, size in [(DATA, 20), (DATA, 60), (DATA, 9000), (DATA, -1), (INDEX, 10), (INDEX, 6016)]:
            message = self.refusal(self.write(sound | {file: sound[file][:size]}), "out.parquet")
            self.assertRegex(message, "(a00000003|sites).*truncated")

    def test_what_is_missing_is_named(self):
        sound = gdb.files({"sites": numbered([1, 2])})
        for file in (DATA, INDEX):
            name = self.write({key: sound[key] for key in sound if key != file}, f"{file[-1]}.gdb")
            self.assertIn("is missing", self.refusal(name, "out.csv"))
        name = self.write(sound | {INDEX: sound[INDEX][:16] + bytes(5) + sound[INDEX][21:]})
        self.assertIn("should have 2 rows", self.refusal(name, "out.csv"))
        self.assertEqual(self.ids(name, "--on-error", "skip"), [2])
        self.assertIn(
            "out of line", self.refusal(self.write(numbered([1], flags=gdb.OUT_OF_LINE)), "out.csv")
        )

    def test_a_bad_row_is_named_by_its_id_and_can_be_skipped(self):
        line = shape(gdb.LINES, [SQUARE])
        for row, cause in [
            ([line, b"\xff", 0], "UTF-8"),
            ([line, "", 1e9], "years 1 to 9999"),
            ([line[:-3], "", 0], "cut short"),
            ([point(1, 2), "", 0], "layer's type"),
            ([shape(gdb.LINES, [SQUARE], curves={4: gdb.arc(1, 1)}), "", 0], "none of the shape's edges"),
        ]:
            fields = [Field("name", gdb.TEXT), Field("day", gdb.DATE)]
            name = self.write(Table(fields, {7: row, 8: [line, "", 0]}, gdb.LINES))
            self.assertRegex(self.refusal(name, "out.csv"), f"object 7 of sites: .*{cause}")
            self.assertEqual(self.ids(name, "--on-error", "skip"), [8])
