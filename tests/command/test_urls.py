"""A URL gives what the file gives, and only what the job needs is fetched."""

import gzip
import json
import os
import random
import resource
import zipfile
from functools import partial

from harness import INSTRUMENTED
from web_case import WebTest, between, lines

LIBCURL_MIB = 16


class Formats(WebTest):
    def test_a_url_gives_what_the_file_gives(self):
        for name in ["in.parquet", "in.fgb", "in.shp.zip", "in.csv", "in.geojsonl", "in.gpkg"]:
            content = self.strip(name, 3000)
            for ranges in (True, False):
                with self.subTest(name=name, ranges=ranges):
                    self.assert_same(self.serve(ranges=ranges).put(name, content), name)

    def test_head_info_and_verify_take_a_url(self):
        server = self.serve()
        url = server.put("in.parquet", self.strip("in.parquet", 177))
        source = server.put("strip.csv", (self.dir / "strip.csv").read_bytes())
        self.assertIn(b"POINT", self.shapemill("head", url).stdout)
        self.assertEqual(json.loads(self.shapemill("info", url, "--json").stdout)["rows"], 177)
        self.shapemill("verify", url, "--source", source)
        self.shapemill("verify", url, "--source", server.put("other.csv", lines(177)), expect=1)

    def test_info_and_verify_take_tiles(self):
        url = self.serve().put("in.pmtiles", self.strip("in.pmtiles", 3000, options=["--max-zoom", 4]))
        self.assertIn(b"pmtiles", self.shapemill("info", url).stdout)
        self.shapemill("verify", url)

    def test_a_boundary_may_be_a_url(self):
        self.strip("in.parquet", 3000)
        area = b'wkt\n"POLYGON ((-171 -1, -169.9975 -1, -169.9975 2, -171 2, -171 -1))"\n'
        self.save("area.csv", area)
        url = self.serve().put("area.fgb", self.made("area.csv", "area.fgb", "--crs", "4326"))
        self.assertEqual(self.numbers("in.parquet", "--intersects", f"{url}?sig=Barley77"), [0, 1, 2])
        self.assertNotIn(
            b"Barley77", self.made("in.parquet", "out.parquet", "--intersects", f"{url}?sig=Barley77")
        )

    def test_a_url_is_neither_written_nor_indexed(self):
        server = self.serve()
        self.save("in.csv", lines(3))
        self.assertIn("pipe", self.shapemill("convert", "in.csv", f"{server.url}/a.csv", expect=2).stderr)
        self.assertIn("download", self.shapemill("index", f"{server.url}/a.shp", expect=2).stderr)
        self.assertFalse(server.connections)

    def test_a_url_where_none_is_read_keeps_its_secrets(self):
        self.save("in.csv", lines(3))
        rest = f"://ann:hush@{self.serve().host}/a.prj?sig={'x' * 2000}hush&key=hush"
        uses = [[f"{scheme}{rest}", "out.gpkg"] for scheme in ("ftp", "zip+http")]
        uses += [["in.csv", f"ftp{rest}", "out.gpkg"], ["in.csv", f"ftp{rest}"]]
        uses += [
            ["in.csv", "out.gpkg", option, f"http{rest}"] for option in ("--crs", "--to-crs", "--rejects")
        ]
        uses += [["in.csv", "out.gpkg", f"--{name}", f"http{rest}"] for name in ("layer", "where", "rename")]
        for words in [f"http{rest}", "out.gpkg"], *(["convert", *use, "--json"] for use in uses):
            result = self.shapemill(*words, expect=None)
            message = result.stderr + result.stdout.decode()
            self.assertIn("a.prj", message)
            self.assertNotRegex(message, "hush|xxx")

    def test_a_url_within_an_option_is_not_recorded(self):
        self.save("in.csv", b"n,link\n1,https://example.org/a?key=hush\n2,b\n")
        where = "--where", "link <> 'https://example.org/a?key=hush'"
        self.assertNotIn(b"hush", self.made("in.csv", "out.gpkg", *where))
        verify = "verify", "out.gpkg", "--source", "in.csv"
        self.assertIn("--where held a URL", self.shapemill(*verify, expect=2).stderr)
        self.shapemill(*verify, *where)

    def test_urls_that_differ_only_in_their_queries_are_different_inputs(self):
        server = self.serve()
        server.meddle = lambda one: one.reply(200, f"n\n{one.query['id']}\n")
        urls = [f"{server.url}/export?id={i}" for i in (7, 8)]
        self.convert(*urls, "out.csv", "--from", "csv")
        self.assertEqual(self.numbers("out.csv"), [7, 8])

    def test_a_reply_of_unknown_length_is_read_to_its_end(self):
        server = self.serve(ranges=False)
        server.meddle = lambda one: one.headers.update({"Content-Length": None, "Connection": "close"})
        self.assert_same(server.put("in.parquet", self.strip("in.parquet", 5000)), "in.parquet")

    def test_a_missing_url_does_not_stop_the_other_outputs(self):
        server = self.serve()
        urls = [f"{server.url}/gone.csv", server.put("a b.csv", lines(5)).replace("%20", " ")]
        done = self.shapemill("convert", *urls, "out/", "--json", expect=1)
        reports = list(map(json.loads, done.stdout.splitlines()))
        self.assertEqual([report["status"] for report in reports], ["failed", "done"])
        self.assertEqual(sum(report["requests"] for report in reports), len(server.log))


class Shapefiles(WebTest):
    def setUp(self):
        super().setUp()
        self.strip("in.shp", 2000)
        self.server = self.serve()
        self.url = self.server.put_shapefile(self.dir / "in.shp")

    def crs(self):
        return json.loads(self.shapemill("info", self.url, "--json").stdout)["crs"]

    def test_it_brings_its_sidecars_with_the_same_query(self):
        self.assert_same(self.url + "?sig=1", "in.shp")
        self.assertEqual({one.query.get("sig") for one in self.server.log}, {"1"})
        self.assertIn("4326", str(self.crs()))

    def test_one_that_is_not_found_is_absent(self):
        del self.server.files["in.prj"]
        self.assertNotIn("4326", str(self.crs()))

    def test_one_that_is_withheld_stops_the_job(self):
        for ending in (".prj", ".dbf"):
            self.server.meddle = lambda one, ending=ending: one.path.endswith(ending) and one.reply(403)
            self.assertRegex(self.failure(self.url), rf"in\{ending}: .* 403 .* may not list")


class Ranges(WebTest):
    def test_a_box_fetches_little_more_than_its_row_groups(self):
        server, content = self.serve(), self.strip("in.parquet", 50000, options=["--row-group-size", 5000])
        url = server.put("in.parquet", content)
        report = self.convert(url, "out.csv", between(17000, 26999))
        self.assertEqual(self.numbers("out.csv"), list(range(17000, 27000)))
        self.assertLess(server.sent, 1.3 * len(content) * 3 / 10)
        self.assertEqual((report["requests"], report["bytes_fetched"]), (len(server.log), server.sent))

    def test_columns_that_are_left_out_are_not_fetched(self):
        server, content = self.serve(), self.strip("in.parquet", 10000, columns="abcdefghijklmopqrstu")
        self.assert_same(server.put("in.parquet", content), "in.parquet", "--columns", "n")
        self.assertLess(server.sent, len(content) / 4)

    def test_neighbouring_ranges_are_joined(self):
        server, columns = self.serve(), [f"c{i}" for i in range(50)]
        content = self.strip("in.parquet", 2000, columns=columns, options=["--row-group-size", 200])
        self.assert_same(server.put("in.parquet", content), "in.parquet")
        self.assertLess(len(server.log), 20)

    def test_a_box_uses_the_index_of_a_flatgeobuf(self):
        server, content = self.serve(), self.strip("in.fgb", 50000)
        url = server.put("in.fgb", content)
        self.assertEqual(sorted(self.numbers(url, between(20000, 20999))), list(range(20000, 21000)))
        self.assertLess(server.sent, len(content) / 3)
        self.assert_same(url, "in.fgb", "--bbox=-170,0.5,0,0.501")

    def test_a_layer_is_fetched_without_the_rest_of_its_zip(self):
        with zipfile.ZipFile(self.dir / "in.zip", "w") as archive:
            for name, count in [("before", 100000), ("wanted", 1000), ("after", 100000)]:
                archive.writestr(f"{name}.csv", lines(count, name))
        server, content = self.serve(), (self.dir / "in.zip").read_bytes()
        url = server.put("in.zip", content)
        self.assertEqual(self.column(url, "word", "--layer", "wanted"), ["wanted"] * 1000)
        self.assertLess(server.sent, len(content) / 4)

    def test_a_file_is_downloaded_once_and_no_copy_is_left(self):
        (self.dir / "spool").mkdir()
        for name, ranges in [("in.parquet", False), ("in.gpkg", True), ("in.gpkg", False)]:
            server, content = self.serve(ranges=ranges), self.strip(name, 20000)
            url = server.put(name, content)
            self.shapemill("verify", url, "--source", url, "--temp-dir", "spool")
            self.assertLess(server.sent, 1.1 * len(content))
            self.assertEqual(os.listdir(self.dir / "spool"), [])

    def test_the_ceiling_holds(self):
        text = random.Random(1).randbytes(20_000_000).hex()
        rows = "".join(f"x{text[at : at + 200]}\n" for at in range(0, len(text), 200))
        table = self.save("in.csv", f"note\n{rows}".encode())
        parquet = self.made("in.csv", "in.parquet", "--compression", "none")
        for name, content, ranges in [
            ("a.csv", table, True),
            ("b.pq", parquet, True),
            ("c.pq", parquet, False),
        ]:
            url = self.serve(ranges=ranges).put(name, content)
            self.assertLess(
                self.peak_mib("convert", url, f"{name}.parquet", "--memory", "8M"), 8 + LIBCURL_MIB
            )

    def test_text_is_streamed(self):
        server, content = self.serve(), gzip.compress(lines(300000), 1)
        # TSan itself writes a file as it starts.
        no_disk = None if INSTRUMENTED else partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
        done = self.shapemill(
            "convert", server.put("in.csv.gz", content), "-", "--to", "csv", preexec_fn=no_disk
        )
        self.assertEqual(done.stdout.count(b"\n"), 300001)
