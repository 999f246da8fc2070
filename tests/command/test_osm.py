"""OpenStreetMap PBF as an input."""

import json
import random
import resource

from osm_files import Node, Relation, Way, pbf, square, village
from table_case import TableCase


def plain(wkt):
    return wkt.replace(" (", "(").replace(", ", ",")


def town(count, seed=1):
    """Streets between nodes whose ids are far apart and in no order. Each node's place tells its id."""
    rng = random.Random(seed)
    ids = [n * 7919 - 1000 for n in range(count)]
    rng.shuffle(ids)
    nodes = [Node(n, n % 1000 / 10, n // 1000 % 800 / 10) for n in ids]
    return nodes, [
        Way(i, rng.sample(ids, 6), {"highway": "path", "name": f"Way {i}"}) for i in range(count // 4)
    ]


class Osm(TableCase):
    def extract(self, objects, **form):
        return self.save("in.osm.pbf", pbf(objects, **form))

    def shapes_of(self, objects, **form):
        return list(map(plain, self.columns(self.extract(objects, **form))["geometry"]))

    def test_a_condition_shows_what_it_cannot_compare(self):
        heights = ["9", "120 m", "80"]
        source = self.extract([Node(i, 1, 1, {"height": height}) for i, height in enumerate(heights)])
        report = self.again(source, "out.parquet", "--where", "height > 50")
        self.assertEqual((report["rows_out"], report["repairs"]["not_compared"]), (1, 1))
        self.assertEqual(len(report["warnings"]), 1)
        self.assert_warned(report, "120 m")
        self.assert_warned(
            self.again(source, "out.parquet", "--where", 'height = "tall"'), '"tall"', "no object"
        )

    def test_a_condition_sees_the_nulls_that_the_option_makes(self):
        source = self.extract([Node(i, 1, 1, {"name": name}) for i, name in enumerate(["a", "NA", "b"])])
        for where, rows in [("name IS NULL", 1), ("name != 'a'", 1), ("name = 'NA'", 0)]:
            report = self.again(source, "out.parquet", "--where", where, "--null", "NA")
            self.assertEqual((report["rows_out"], report["warnings"]), (rows, []), where)
        report = self.again(source, "out.parquet", "--where", "nmae = 'a'", "--null", "NA")
        self.assert_warned(report, '"nmae"', "no object")

    def test_every_form_of_file_gives_the_same_rows(self):
        rows = self.columns(self.extract(village()))
        self.assertEqual(
            (rows["osm_type"], rows["osm_id"]), (["node", "way", "way", "relation"], ["9", "1", "3", "1"])
        )
        self.assertEqual(json.loads(rows["tags"][0]), {"amenity": "cafe", "name": "Café"})
        shapes = [
            "POINT (7.4246157 43.7384176)",
            "LINESTRING (0 0, 10 0, 10 10)",
            "POLYGON ((2 2, 4 2, 4 4, 2 4, 2 2))",
        ]
        self.assertEqual(list(map(plain, rows["geometry"][:3])), list(map(plain, shapes)))
        self.assertRegex(
            plain(rows["geometry"][3]), r"^MULTIPOLYGON\(\(\([^()]*10 10[^()]*\),\([^()]*4 4[^()]*\)\)\)$"
        )
        for form in [
            {"codec": "raw"},
            {"codec": "lz4"},
            {"codec": "zstd"},
            {"dense": False},
            {"per_block": 2},
            {"unit": 1},
            {"unpacked": True},
            {"unpacked": True, "dense": False},
        ]:
            self.assertEqual(self.columns(self.extract(village(), **form)), rows, form)
        backwards = self.columns(self.extract(village()[::-1], per_block=3))
        self.assertCountEqual(backwards["geometry"], rows["geometry"])
        self.assertEqual(self.info("in.osm.pbf")["crs"]["code"], "4326")

    def test_what_follows_blocks_of_ways_is_not_missed(self):
        ways = [Way(i, [1, 2, 3, 1], {"ref": str(i)}) for i in range(145)]
        objects = [*square(1, 0, 1), *ways, Relation(1, [7]), Node(9, 5, 5, {"name": "Late"})]
        rows = self.columns(self.extract(objects))
        self.assertEqual(rows["osm_type"], ["node", *["way"] * 145, "relation"])
        for form in {"per_block": 8}, {"per_block": 8, "mixed": True}:
            for limit in [], ["--limit", 1000]:
                self.assertEqual(self.columns(self.extract(objects, **form), *limit), rows, form)

    def test_strings_and_members_that_repeat_stay_with_their_rows(self):
        def tags(n):
            return {"type": "route", "kind": str(n % 3), "rare": str(n % 251), "note": f"{n:300}"}

        ways = [Way(n, [1 + n % 4, 1 + (n + 1) % 4], tags(n)) for n in range(900)]
        routes = [Relation(n, [n, *[5000] * (n % 3), 2], tags(n)) for n in range(900)]
        rows = self.columns(self.extract([*square(1, 0, 1), *ways, *routes]), "--memory", "16M")
        self.assertTrue(list(map(json.loads, rows["tags"])) == list(map(tags, range(900))) * 2)
        sides = ["(0 0,1 0)", "(1 0,1 1)", "(1 1,0 1)", "(0 1,0 0)"] * 225
        shapes = [f"LINESTRING{s}" for s in sides] + [f"MULTILINESTRING({s},{sides[2]})" for s in sides]
        self.assertTrue(list(map(plain, rows["geometry"])) == shapes)

    def test_places_finer_than_usual_keep_their_digits(self):
        objects = [Node(1, 7.424615712, -43.000000001), Node(2, 1, 2), Way(1, [1, 2], {"a": "b"})]
        self.assertEqual(self.shapes_of(objects, unit=1), ["LINESTRING(7.424615712 -43.000000001,1 2)"])

    def test_locations_on_ways_need_no_nodes(self):
        ring = Way(1, [1, 2, 3, 1], {"barrier": "fence"}, [(0, 0), (1, 0), (1, 1), (0, 0)])
        self.assertEqual(
            self.shapes_of([ring, Relation(1, [1])], optional="LocationsOnWays"),
            ["LINESTRING(0 0,1 0,1 1,0 0)", "MULTIPOLYGON(((0 0,1 0,1 1,0 0)))"],
        )

    def test_tags_decide_whether_a_closed_way_is_an_area(self):
        lines = [
            "highway=primary,junction=roundabout",
            "leisure=track,area=no",
            "barrier=fence",
            "natural=coastline",
            "building=no",
        ]
        areas = ["highway=pedestrian,area=yes", "building=yes", "natural=water", "waterway=riverbank"]
        ways = [
            Way(i, [1, 2, 3, 4, 1], dict(tag.split("=") for tag in tags.split(",")))
            for i, tags in enumerate(lines + areas)
        ]
        kinds = [
            wkt.split("(")[0]
            for wkt in self.shapes_of([*square(1, 0, 1), *ways, Way(99, [1, 2, 3], {"building": "yes"})])
        ]
        self.assertEqual(kinds, ["LINESTRING"] * len(lines) + ["POLYGON"] * len(areas) + ["LINESTRING"])

    def test_what_the_extract_cut_is_counted_and_listed(self):
        path = {"highway": "path"}
        ways = [Way(1, [1, 2, 3]), Way(7, [1, 99], path), Way(8, [1, 2], path), Way(9, [1], path)]
        relations = [
            Relation(5, [1, 2]),
            Relation(6, [1]),
            Relation(10, [7]),
            Relation(11, []),
            Relation(12, [8], {"type": "restriction"}),
        ]
        report = self.convert(
            self.extract([*square(1, 0, 1), *ways, *relations]), "out.parquet", "--rejects", "cut.csv"
        )
        self.assertEqual(
            (report["rows_out"], report["rows_incomplete"], report["other_relations"], report["warnings"]),
            (1, 6, 1, []),
        )
        self.assertRegex(
            (self.dir / "cut.csv").read_text(),
            r"(?s)way 7: .*1 of its 2.*way 9: .*"
            r"relation 5: its member 2.*relation 6: a ring is open.*relation 10.*relation 11",
        )

    def test_a_route_is_the_lines_of_the_ways_that_are_there(self):
        bus = {"type": "route", "route": "bus"}
        ways = [Way(1, [1, 2]), Way(2, [2, 3, 4]), Way(3, [4, 99])]
        routes = [Relation(i, members, bus) for i, members in enumerate([[2, 1], [7, 1, 3, 1], [3, 7], []])]
        source = self.extract([*square(1, 0, 1), *ways, *routes])
        report = self.convert(source, "out.parquet", "--where", "route = 'bus'", "--geometry-type", "line")
        self.assertEqual(
            list(map(plain, self.columns("out.parquet")["geometry"])),
            ["MULTILINESTRING((1 0,1 1,0 1),(0 0,1 0))", "MULTILINESTRING((0 0,1 0),(0 0,1 0))"],
        )
        counts = report["repairs"], report["rows_incomplete"], report["other_relations"]
        self.assertEqual(counts, ({"routes_cut": 1}, 1, 1))
        self.assert_warned(report, "1 routes")

    def test_unpacked_lists_are_read_under_a_condition(self):
        options = "--where", "name IS NULL", "--columns", "osm_id,osm_timestamp,tags"
        rows = self.columns(self.extract(village()), *options)
        self.assertEqual(self.columns(self.extract(village(), unpacked=True), *options), rows)

    def test_tags_become_columns_and_filters(self):
        source = self.extract([*village(), Node(20, 1, 1, {"amenity": "bank", "lanes": "12"})])
        options = ["--where", "amenity = 'cafe'", "--columns", "osm_id,name", "--rest-as-map", "tags"]
        self.assertEqual(self.convert(source, "out.parquet", *options)["rows_filtered"], 4)
        self.assertEqual(
            self.attributes("out.parquet"),
            {"osm_id": ["9"], "name": ["Café"], "tags": ['{"amenity":"cafe"}']},
        )
        self.shapemill("verify", "out.parquet", "--source", source)
        self.assertEqual(self.attributes(source, "--where", "lanes > 9")["osm_id"], ["20"])
        self.assertEqual(
            self.attributes(source, "--column-type", "lanes=int32", "--where", "lanes = 12")["lanes"], ["12"]
        )
        self.assertEqual(
            self.attributes(source, "--geometry-type", "polygon", "--row-id", "n")["n"], ["3", "4"]
        )
        self.assertEqual(
            self.attributes(source, "--sort", "amenity", "--columns", "osm_id", "--limit", 2),
            {"osm_id": ["20", "9"]},
        )
        self.assertNotIn("Café", str(self.columns(source, "--exclude", "name")))
        self.convert(source, "parts", "--partition-by", "amenity")
        self.assertTrue((self.dir / "parts/amenity=bank").is_dir())

    def test_metadata_comes_when_it_is_named(self):
        for dense in (True, False):
            rows = self.attributes(
                self.extract(village(), dense=dense), "--columns", "osm_version,osm_timestamp", "--limit", 2
            )
            self.assertEqual(
                rows,
                {
                    "osm_version": ["3", "3"],
                    "osm_timestamp": ["1970-01-01T00:00:09Z", "1970-01-01T00:00:01Z"],
                },
            )

    def test_what_cannot_be_read_names_its_remedy(self):
        whole = pbf(village())
        cases = {
            "time-filter": pbf(village(), required="HistoricalInformation"),
            "Flying": pbf(village(), required="Flying"),
            "LZMA": pbf(village(), codec="lzma"),
            "osmium cat": b"<?xml version='1.0'?><osm/>",
            "truncated": whole[:-5],
            "damaged": whole[:-9] + bytes(9),
            "node 1 has a tag that is not UTF-8": pbf([Node(1, 0, 0, {"name": b"caf\xe9"})]),
        }
        for remedy, content in cases.items():
            self.assertIn(remedy, self.refusal(self.save("in.osm.pbf", content), "out.parquet"))
        self.assertIn("osmium cat", self.refusal(self.save("in.osm", "<osm/>"), "out.parquet"))

    def test_a_join_on_disk_is_right_at_any_thread_count_and_resumes(self):
        nodes, ways = town(160000)
        source, options = self.extract(nodes + ways), ["--memory", "16M", "--row-group-size", 2000]
        places = {node.id: f"{node.x:g} {node.y:g}" for node in nodes}
        self.convert(source, "one.parquet", *options, "--threads", 1)
        expected = [f"LINESTRING({','.join(places[n] for n in way.nodes)})" for way in ways]
        self.assertTrue(list(map(plain, self.columns("one.parquet")["geometry"])) == expected)
        self.assertEqual(
            list(map(plain, self.columns(source, "--where", "name = 'Way 77'")["geometry"])), [expected[77]]
        )
        self.convert(source, "two.parquet", *options, "--threads", 2)
        self.assertEqual((self.dir / "one.parquet").read_bytes(), (self.dir / "two.parquet").read_bytes())

        # As text it outgrows the spill files, so a limit on size stops only the output.
        text = ["--rest-as-map", "rest", "--source-column", "s" * 200]
        self.convert(source, "whole.geojsonl", *text)
        size = (self.dir / "whole.geojsonl").stat().st_size * 9 // 10
        self.shapemill(
            "convert",
            source,
            "out.geojsonl",
            *text,
            expect=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        self.assertGreater(self.convert(source, "out.geojsonl", *text)["resumed_from"], 0)
        self.assertEqual((self.dir / "out.geojsonl").read_bytes(), (self.dir / "whole.geojsonl").read_bytes())

    def test_tags_far_larger_than_their_block_stay_under_the_ceiling(self):
        tags = {f"key {i}": "value " * 20 for i in range(10)}
        source = self.extract([Node(n, 1, 1, tags) for n in range(32000)])
        self.assertLess(
            self.peak_mib("convert", source, "out.parquet", "--memory", "16M", "--sort", "hilbert"), 16
        )

    def test_a_high_limit_stays_under_the_ceiling(self):
        source = self.extract([Node(n, n % 179, n % 89, {"a": f"{n * 7919:<200}"}) for n in range(40000)])
        self.assertLess(
            self.peak_mib("convert", source, "out.parquet", "--memory", "16M", "--limit", 10**6), 16
        )

    def large_blocks(self):
        """Each kind of object has a block of some megabytes."""
        nodes = [
            Node(n, n / 100, 1, {"note": f"{n * 7 % 3001:1000}", f"k{n % 300}": "v"}) for n in range(3000)
        ]
        ways = [Way(n, range(n % 2000, n % 2000 + 400), {"ref": str(n)}) for n in range(3000)]
        relations = [Relation(n, [n, *range(10**9, 10**12, 10**10)], {"type": "route"}) for n in range(3000)]
        return nodes + ways + relations

    def test_large_blocks_give_the_same_rows_as_small_ones(self):
        objects, options = self.large_blocks(), ["--memory", "16M", "--where", "osm_id < 40 OR k7 = 'v'"]
        rows = self.columns(self.extract(objects, per_block=100), *options)
        self.assertEqual(len(rows["osm_id"]), 129)
        for codec in "zlib", "raw":
            source = self.extract(objects, per_block=3000, codec=codec)
            self.assertTrue(self.columns(source, *options) == rows)
        self.assertLess(self.peak_mib("convert", source, "out.parquet", "--memory", "16M"), 16)

    def test_a_block_of_14_mb_fits_in_16m(self):
        source = self.extract([Node(n, 1, 1, {"a": f"{n:875}", "b": f"{n:<875}"}) for n in range(8000)])
        self.assertLess(self.peak_mib("convert", source, "out.parquet", "--memory", "16M"), 16)
        self.assertEqual(
            self.attributes("out.parquet", "--where", "osm_id = 7999")["tags"][0].count("7999"), 2
        )
