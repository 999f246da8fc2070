"""GeoJSON in and out. An output is read back as GeoJSON or CSV."""

import csv
import gzip
import io
import json
import re

from harness import CommandTest


def point(x=1.5, y=2.5):
    return {"type": "Point", "coordinates": [x, y]}


def feature(properties, geometry=None, **members):
    return {"type": "Feature", **members, "properties": properties, "geometry": geometry or point()}


def lines(features):
    return "".join(json.dumps(one) + "\n" for one in features)


def collection(features, **members):
    return {"type": "FeatureCollection", **members, "features": features}


def named_crs(name):
    return {"type": "name", "properties": {"name": name}}


# Under SMALL, enough features that the last lies past the sample and the first piece.
SMALL = ("--memory", "12M")
MANY = [feature({"n": n, "text": f'{{"[\\ é {n}'}, point(n / 1000, 5.25), id=n + 1) for n in range(3200)]
SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]
HOLE = [[1, 1], [1, 2], [2, 2], [1, 1]]


class GeoJSONTest(CommandTest):
    def shapemill(self, command, *args, **settings):
        return super().shapemill(
            command, *args, *(() if "--memory" in args or command != "convert" else SMALL), **settings
        )

    def put(self, text, name="in.geojsonl"):
        (self.dir / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return name

    def through(self, text, *options):
        out = self.shapemill("convert", self.put(text), "-", "--to", "geojsonseq", *options).stdout
        return [json.loads(line) for line in out.splitlines()]

    def piped(self, text, *options, expect=0):
        pipes = ["-", "-", "--from", "geojsonseq", "--to", "geojsonseq"]
        return self.shapemill("convert", *pipes, *options, input=text, expect=expect)

    def table(self, text, *options):
        out = self.shapemill("convert", self.put(text), "-", "--to", "csv", *options).stdout
        return list(csv.DictReader(io.StringIO(out.decode(), newline="")))

    def refusal(self, text, *options):
        message = self.shapemill("convert", self.put(text), "no.parquet", *options, expect=1).stderr
        self.assertFalse((self.dir / "no.parquet").exists())
        return message

    def assert_same(self, got, expected):
        """assertEqual would spend minutes on the difference of two long lists."""
        self.assertEqual(len(got), len(expected))
        for one, other in zip(got, expected, strict=True):
            self.assertEqual(one, other)


class Layouts(GeoJSONTest):
    def test_every_layout_gives_the_same_features(self):
        text = lines(MANY)
        layouts = {
            "windows": "\ufeff" + text.replace("\n", "\r\n"),
            "old mac": text.replace("\n", "\r"),
            "blank lines": "\n" + text.replace("\n", " \n\n").rstrip(),
            "separators": "\x1e" + text.replace("\n", "\n\x1e")[:-1],
            "trailing commas": text.replace("\n", ",\n"),
            "no breaks": text.replace("\n", ""),
            "joined files": lines(MANY[:50])[:-1] + lines(MANY[50:]),
            "pretty": "".join(json.dumps(one, indent=0, sort_keys=True) + "\n" for one in MANY),
            "array": json.dumps(MANY),
            "collection": json.dumps(collection(MANY, name='"features":[', bbox=[0, 0, 9, 9])),
            "sorted collection": json.dumps(collection(MANY), indent=1, sort_keys=True),
            "collections": lines(collection(MANY[at : at + 100]) for at in range(0, len(MANY), 100)),
            "gzip": gzip.compress(text.encode(), 1),
        }
        expected = self.piped(text).stdout
        self.assert_same([json.loads(line) for line in expected.splitlines()], MANY)
        for name, layout in layouts.items():
            with self.subTest(name):
                self.assertTrue(self.piped(layout).stdout == expected)

    def test_no_features(self):
        for text in ("", "\n", "[]", json.dumps(collection([]))):
            self.assertEqual(self.through(text), [])
            self.assertIn("no features", self.piped(text).stderr)

    def test_bare_geometries(self):
        text = lines([point()]) + json.dumps(point(3, 4), sort_keys=True)
        self.assertEqual(self.through(text), [feature({}), feature({}, point(3, 4))])

    def test_feature_with_a_member_called_features(self):
        result = self.piped(lines([feature({"a": 1}, features=[{"b": 2}])]))
        self.assertEqual(json.loads(result.stdout), feature({"a": 1}))
        self.assertIn('such as "features", are left out', result.stderr)

    def test_feature_larger_than_a_piece(self):
        line = {"type": "LineString", "coordinates": [[n / 1e4, 1.25] for n in range(20_000)]}
        features = [feature({}), feature({}, line), feature({})]
        self.assertTrue(self.through(lines(features)) == features)

    def test_feature_larger_than_the_ceiling_names_one_that_will_do(self):
        text = lines([feature({}), feature({"text": '}\\"' * 2_000_000})])
        advice = re.search(
            r"(?:record|line) 2: .*--memory (\w+) would do", self.refusal(text, "--memory", "8M")
        )
        self.assertEqual(self.convert("in.geojsonl", "out.parquet", "--memory", advice[1])["rows_out"], 2)

    def test_parquet_bytes_do_not_depend_on_threads(self):
        self.put(lines(MANY))
        for threads in (1, 2):
            self.convert("in.geojsonl", f"{threads}.parquet", "--threads", threads)
        self.assertTrue((self.dir / "1.parquet").read_bytes() == (self.dir / "2.parquet").read_bytes())
        self.shapemill("verify", "2.parquet", "--source", "in.geojsonl")


class Geometries(GeoJSONTest):
    def wkt(self, kind, coordinates):
        text = json.dumps(feature({"a": 1}, {"type": kind, "coordinates": coordinates}))
        return self.table(text)[0]["geometry"]

    def test_all_types_in_either_member_order(self):
        shapes = [
            {"type": "Point", "coordinates": [0.1 + 0.2, -5e-324, 1e300]},
            {"type": "MultiPoint", "coordinates": SQUARE},
            {"type": "LineString", "coordinates": SQUARE},
            {"type": "MultiLineString", "coordinates": [SQUARE, HOLE]},
            {"type": "Polygon", "coordinates": [SQUARE, HOLE]},
            {"type": "MultiPolygon", "coordinates": [[SQUARE, HOLE], [SQUARE]]},
        ]
        shapes += [{**shape, "coordinates": []} for shape in shapes]
        shapes += [{"type": "GeometryCollection", "geometries": parts} for parts in (shapes[:], [])]
        features = [feature({}, shape) for shape in shapes] + [{**feature({}), "geometry": None}]
        self.assertEqual(self.through(lines(features)), features)
        self.assertEqual(
            self.through("\n".join(json.dumps(one, sort_keys=True) for one in features)), features
        )

    def test_further_ordinates(self):
        self.assertEqual(self.wkt("Point", [1, 2, 3, 4]), "POINT ZM (1 2 3 4)")
        self.assertEqual(self.wkt("Point", [1, 2, None]), "POINT (1 2)")
        mixed = feature({}, {"type": "LineString", "coordinates": [[1, 2], [3, 4, 5]]})
        self.assertEqual(self.through(lines([mixed])), [mixed])

    def test_quoted_coordinates(self):
        text = json.dumps(feature({}, point("1.5", "2.5")), sort_keys=True)
        self.assertEqual(self.through(text), [feature({})])

    def test_repairs_are_counted(self):
        polygon = {"type": "Polygon", "coordinates": [SQUARE[:-1], HOLE[:2]]}
        dot = {"type": "LineString", "coordinates": [[1, 2]]}
        report = self.convert(self.put(lines([feature({}, polygon), feature({}, dot)])), "out.geojsonl")
        self.assertEqual(sorted(count for count in report["repairs"].values() if count), [1, 1, 1, 1])
        got = [json.loads(line)["geometry"] for line in (self.dir / "out.geojsonl").read_text().splitlines()]
        self.assertEqual(got, [{"type": "Polygon", "coordinates": [SQUARE]}, None])


class Properties(GeoJSONTest):
    def column(self, *values, options=()):
        got = self.through(lines(feature({"v": value}) for value in values), *options)
        return [repr(one["properties"]["v"]) for one in got]

    def test_types_hold_every_value_exactly(self):
        self.assertEqual(self.column(1, None, -(2**63)), ["1", "None", str(-(2**63))])
        self.assertEqual(self.column(1, 2.5), ["1.0", "2.5"])
        self.assertEqual(self.column(True, False), ["True", "False"])
        self.assertEqual(self.column(1, "007", True), ["'1'", "'007'", "'true'"])
        self.assertEqual(self.column(2**64), [f"'{2**64}'"])
        self.assertEqual(self.column(0.5, 2**53 + 1), ["'0.5'", f"'{2**53 + 1}'"])
        self.assertEqual(self.column({"a": [1, " "]}, []), ["{'a': [1, ' ']}", "[]"])
        self.assertEqual(self.column(0.5, float("nan")), ["0.5", "None"])

    def test_pinned_types_parse_strings(self):
        got = self.column("3", 4, "", 5.0, "6.0", options=["--column-type", "v=int32"])
        self.assertEqual(got, ["3", "4", "None", "5", "6"])
        got = self.column("yes", "No", 1, False, options=["--column-type", "v=boolean"])
        self.assertEqual(got, ["True", "False", "True", "False"])
        self.assertIn("2.5", self.refusal(lines([feature({"v": 2.5})]), "--column-type", "v=int64"))
        self.assertEqual(self.column("2020-02-29", options=["--column-type", "v=date"]), ["'2020-02-29'"])
        self.assertIn("3;4", self.refusal(lines([feature({"v": "3;4"})]), "--column-type", "v=int32"))

    def test_escapes(self):
        properties = {"nämé\t": 'a"\\\n\0😀', "ü": "/"}
        self.assertEqual(self.through(lines([feature(properties)])), [feature(properties)])
        self.assertEqual(self.column("cut \ud83d"), ["'cut \ufffd'"])

    def test_names_that_differ_only_in_case(self):
        rows = self.through(lines([feature({"fixme": "a"}), feature({"FIXME": "b"})]))
        self.assertEqual([list(row["properties"].values()) for row in rows], [["a", None], [None, "b"]])

    def test_columns_tell_letter_cases_apart(self):
        text = lines([feature({"FIXME": "a", "pad": "x" * 400})] * 1000 + [feature({"fixme": "b"})])
        rows = self.through(text, "--columns", "fixme,FIXME")
        self.assertEqual([list(row["properties"].values()) for row in rows[-2:]], [[None, "a"], ["b", None]])
        self.assertIn('"fixme" is taken to mean "FIXME"', self.piped(text, "--columns", "fixme").stderr)

    def test_late_values_redo_a_file(self):
        early = [feature({**one["properties"], "empty": None}) for one in MANY]
        got = self.through(lines([*early, feature({"n": 0.5, "late": True, "empty": 7})]))
        self.assertEqual(got[-1]["properties"], {"n": 0.5, "text": None, "empty": 7, "late": True})
        self.assertEqual(got[1]["properties"], {**early[1]["properties"], "late": None})

    def test_late_values_on_a_pipe_name_the_option(self):
        late = lines([*MANY, feature({"late": 1})])
        self.assertRegex(self.piped(late, expect=1).stderr, "line 3201.*late.*--rest-as-map")
        last = self.piped(late, "--columns", "n,text", "--rest-as-map", "more").stdout.splitlines()[-1]
        self.assertEqual(json.loads(last)["properties"], {"n": None, "text": None, "more": {"late": "1"}})
        last = self.piped(late, "--columns", "late").stdout.splitlines()[-1]
        self.assertEqual(json.loads(last)["properties"], {"late": "1"})
        last = self.piped(late, "--column-type", "late=int32").stdout.splitlines()[-1]
        self.assertEqual(json.loads(last)["properties"]["late"], 1)
        wider = lines([*MANY, feature({"n": 0.5})])
        self.assertRegex(self.piped(wider, expect=1).stderr, "line 3201.*--column-type n=double")

    def test_an_id_and_a_property_called_id_are_both_kept(self):
        both = feature({"id": 17}, id="a")
        self.assertEqual(self.through(lines([both])), [both])
        row = self.table(lines([both]))[0]
        self.assertEqual((row["feature_id"], row["id"]), ("a", "17"))
        rarely = lines([feature({}, id="b")] * 3 + [both])
        row = self.table(rarely)[-1]
        self.assertEqual((row["id"], row["property_id"]), ("a", "17"))
        row = self.table(rarely, "--columns", "id", "--rest-as-map", "tags")[-1]
        self.assertEqual((row["id"], row["tags"]), ("a", '{"id":"17"}'))


class Tags(GeoJSONTest):
    def osm(self, count):
        return lines(feature({"name": f"n{n}", f"key:{n}": "v", f"also:{n % 7}": n}) for n in range(count))

    def test_the_rest_goes_into_the_map(self):
        tags = {"name": "Mill", "levels": 2, "note": 'a"b', "list": [1, 2], "none": None, "": True}
        text = lines([feature(tags, id="w1"), feature({"name": "Bare"})])
        got = self.through(text, "--columns", "levels,name", "--rest-as-map", "tags")
        rest = {"id": "w1", "note": 'a"b', "list": "[1,2]", "none": None, "": "true"}
        self.assertEqual(got[0]["properties"], {"levels": 2, "name": "Mill", "tags": rest})
        self.assertEqual(got[1]["properties"], {"levels": None, "name": "Bare", "tags": {}})

    def test_map_with_sort_and_partitions(self):
        self.put(self.osm(12))
        tags = ["--columns", "name", "--rest-as-map", "tags", "--memory", "16M"]
        self.convert("in.geojsonl", "sorted.parquet", *tags, "--sort", "name")
        self.convert("in.geojsonl", "parts", "--to", "parquet", *tags, "--partition-by", "name")
        for path, row in (("sorted.parquet", 2), (next((self.dir / "parts").glob("*=n10/*.parquet")), 0)):
            got = self.shapemill("convert", path, "-", "--to", "geojsonseq").stdout.splitlines()[row]
            self.assertEqual(json.loads(got)["properties"]["tags"], {"key:10": "v", "also:3": "10"})

    def test_too_many_keys_name_the_remedy(self):
        for text in (
            self.osm(600),
            self.osm(5000),
            lines(MANY) + self.osm(600),
            lines(MANY) + self.osm(5000),
        ):
            self.assertRegex(self.refusal(text), "--columns.*--rest-as-map")

    def test_info_takes_the_remedy_too(self):
        run = self.shapemill(
            "info", self.put(self.osm(600)), "--json", "--columns=name", "--rest-as-map=tags"
        )
        info = json.loads(run.stdout)
        self.assertEqual((info["rows"], [one["name"] for one in info["columns"]]), (600, ["name", "tags"]))

    def test_info_keeps_its_columns_on_a_second_pass(self):
        text = lines([feature({"a": 1, "b": "x" * 400})] * 3000 + [feature({"a": "late"})])
        info = json.loads(self.shapemill("info", self.put(text), "--json", "--columns=a").stdout)
        self.assertEqual(info["columns"], [{"name": "a", "type": "text"}])

    def test_a_wide_table_is_not_taken_for_tags(self):
        wide = [feature({f"p{n}": n + row for n in range(1000)}) for row in range(3)]
        self.assertTrue(self.through(lines(wide)) == wide)

    def test_any_number_of_keys_fits_in_flat_memory(self):
        text = self.osm(60_000)
        for columns in (["--columns", "name"], []):
            job = ["-", "out.parquet", "--from", "geojsonseq", "--if-exists", "overwrite", *columns]
            peak = self.peak_mib("convert", *job, "--rest-as-map", "tags", "--memory", "8M", input=text)
            self.assertLessEqual(peak, 8)


class Systems(GeoJSONTest):
    def crs(self, text, *options):
        self.convert(self.put(text), "out.parquet", "--if-exists", "overwrite", *options)
        return self.shapemill("info", "out.parquet").stdout.decode()

    def test_wgs84_is_the_default(self):
        for member in (None, named_crs("urn:ogc:def:crs:OGC:1.3:CRS84"), named_crs("EPSG:4326")):
            self.assertIn("EPSG:4326", self.crs(json.dumps(collection(MANY[:1], crs=member))))

    def test_a_legacy_member_is_followed(self):
        names = ["urn:ogc:def:crs:EPSG::3857", "epsg:3857", "http://www.opengis.net/def/crs/EPSG/0/3857"]
        members = [*map(named_crs, names), {"type": "EPSG", "properties": {"code": 3857}}]
        documents = [collection(MANY[:1], crs=member) for member in members]
        documents += [
            {**collection(MANY[:1]), "crs": members[0]},
            feature({}, {**point(), "crs": members[0]}),
        ]
        for document in documents:
            self.assertIn("EPSG:3857", self.crs(json.dumps(document)))

    def test_a_member_that_cannot_be_followed_is_refused(self):
        mercator = named_crs("EPSG:3857")
        for text in (
            json.dumps(collection(MANY[:1], crs={"type": "link", "properties": {"href": "a.prj"}})),
            lines([feature({}), feature({}, crs=mercator)]),
            lines([collection(MANY[:1]), collection(MANY[:1], crs=mercator)]),
            lines([collection(MANY[:1], crs=mercator), collection(MANY[:1])]),
        ):
            self.assertIn("--crs", self.refusal(text))
            self.assertIn("EPSG:3857", self.crs(text, "--crs", "EPSG:3857"))

    def test_metres_without_a_member_get_a_warning(self):
        self.put(lines([feature({}, point(500000, 4649776))]))
        self.assertIn("--crs", self.shapemill("convert", "in.geojsonl", "out.parquet").stderr)


class Faults(GeoJSONTest):
    def test_a_bad_line_is_named_or_skipped(self):
        good = json.dumps(feature({"a": 1}))
        faults = {
            good[:-1]: "cut short",
            good[:12]: "cut short",
            good[:19]: "a name in double quotes",
            "Traceback (most recent call last):": "Traceback",
            good.replace("Point", "Circle"): "Circle",
            good.replace("Point", "Polygon"): "coordinates",
            good.replace("2.5", '"2,5"'): "a coordinate",
            good.replace(", 2.5", ""): "one number",
            good.replace('"a": 1', '"a": 1, "a": 2'): "twice",
            good.replace('"a": 1', '"a": ' + "[" * 10_000 + "]" * 10_000): "nested more than 128",
            good.replace('"a": 1', '"a": "caf\xe9"'): "UTF-8",
            '{"geometry":' + '{"geometries":[' * 40 + "]}" * 40 + "}": "nested more than 32",
            '{"a": 1}': "not a GeoJSON feature",
            '{"attributes": {}, "geometry": {"x": 1, "y": 2}}': "Esri JSON",
            '{"type": "Topology"}': "TopoJSON",
        }
        for bad, cause in faults.items():
            with self.subTest(cause):
                text = f"{good}\n\n{bad}\n{good}\n{good}\n".encode("latin-1")
                self.assertRegex(self.refusal(text), f"in.geojsonl: line 3: .*{cause}")
                skip = ["--on-error", "skip", "--if-exists", "overwrite"]
                report = self.convert("in.geojsonl", "out.geojsonl", *skip)
                self.assertEqual((report["rows_out"], report["rows_skipped"]), (3, 1))

    def test_a_collection_counts_features(self):
        self.assertIn("record 3:", self.refusal(json.dumps(collection([*MANY[:2], None, MANY[3]]))))

    def test_a_cut_input_is_never_whole(self):
        whole = json.dumps(collection(MANY[:3]))
        for text, rows in ((whole[:-1], 3), (whole[:-2], 3), (whole[:-20], 2)):
            self.assertIn("cut short", self.refusal(text))
            self.assertEqual(self.through(text, "--on-error", "skip"), MANY[:rows])
            self.assertIn(f"after {rows} features", self.piped(text, "--on-error", "skip").stderr)
        self.assertIn("gzip", self.refusal(gzip.compress(lines(MANY).encode())[:-3000]))

    def test_utf16_with_no_mark_is_named(self):
        self.assertIn("UTF-16", self.refusal(lines(MANY[:1]).encode("utf-16le")))


class Writing(GeoJSONTest):
    def test_rings_are_wound_as_rfc_7946_asks(self):
        backwards = {"type": "Polygon", "coordinates": [SQUARE[::-1], HOLE[::-1]]}
        self.assertEqual(
            self.through(lines([feature({}, backwards)]))[0]["geometry"]["coordinates"], [SQUARE, HOLE]
        )

    def test_the_name_picks_the_layout(self):
        for features in (MANY, []):
            self.put(lines(features))
            for name in ("a.geojson", "a.geojsons", "a.GeoJSON.gz", "a.geojson.gzip"):
                self.convert("in.geojsonl", name, "--if-exists", "overwrite")
            text = (self.dir / "a.geojson").read_bytes()
            self.assertTrue(json.loads(text) == collection(features))
            for name in ("a.GeoJSON.gz", "a.geojson.gzip"):
                self.assertTrue(gzip.decompress((self.dir / name).read_bytes()) == text)
            records = (self.dir / "a.geojsons").read_bytes().split(b"\x1e")[1:]
            self.assert_same([json.loads(record) for record in records], features)

    def test_the_option_overrules_the_name(self):
        self.put(lines(MANY[:2]))
        whole = self.shapemill("convert", "in.geojsonl", "-", "--to", "geojson").stdout
        self.assertEqual(json.loads(whole), collection(MANY[:2]))
        self.convert("in.geojsonl", "a.json", "--to", "geojsonseq")
        self.assertEqual(
            [json.loads(line) for line in (self.dir / "a.json").read_text().splitlines()], MANY[:2]
        )

    def test_numbers_that_json_lacks_become_null_with_a_warning(self):
        result = self.piped(lines(feature({"v": float(v)}) for v in ("nan", "-inf", "1")))
        self.assertEqual(
            [json.loads(line)["properties"]["v"] for line in result.stdout.splitlines()], [None, None, 1]
        )
        self.assertIn("2 NaN or infinite", result.stderr)

    def test_degrees_that_are_the_same_in_wgs84_stay_as_they_are_in_any_build(self):
        for code in (4979, 4269, 4258, 7844):
            (moved,) = self.through(lines([feature({}, point(-100.123456789, 40.1))]), "--crs", code)
            self.assertEqual(moved["geometry"]["coordinates"], [-100.123456789, 40.1])

    def test_heights_and_depths_become_heights_in_metres(self):
        text = lines([feature({}, {"type": "Point", "coordinates": [-74, 40, 3937]})])
        for code, height in ("4269+6360", 1200), ("4326+5715", -3937), ("4269", 3937):
            (moved,) = self.through(text, "--crs", code)
            self.assertAlmostEqual(moved["geometry"]["coordinates"][2], height)

    def test_what_geojson_cannot_hold_is_refused(self):
        measured = lines([feature({}, {"type": "Point", "coordinates": [1, 2, 3, 4]})])
        self.assertIn("--drop-m", self.piped(measured, expect=1).stderr)
        self.assertEqual(self.through(measured, "--drop-m")[0]["geometry"]["coordinates"], [1, 2, 3])
        for code in (3857, 4267):
            self.assertIn("only WGS 84", self.piped(lines(MANY[:1]), "--to-crs", code, expect=2).stderr)
        beyond = lines([feature({}), feature({}, point(45, 120))])
        self.assertRegex(self.piped(beyond, expect=1).stderr, "standard input: line 2.*--crs")
