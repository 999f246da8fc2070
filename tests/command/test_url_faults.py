"""Servers that drop connections, lie, redirect and repeat secrets."""

import base64
import json
import os
import shutil
import ssl
import subprocess
import threading

from web import TOKEN, Bucket
from web_case import WebTest, lines

SECRETS = "Sesame42|Barley77|Millet19"


class Retries(WebTest):
    def test_a_dropped_connection_goes_on_from_the_byte_reached(self):
        for name in ["in.csv", "in.parquet", "in.gpkg"]:
            server, content = self.serve(), self.strip(name, 20000)
            left = server.drop_at(len(content) * 3 // 10, len(content) * 7 // 10)
            self.convert(server.put(name, content), f"{name}.csv")
            self.assert_same(f"{name}.csv", name)
            self.assertLess(len(left), 2)
            self.assertLess(server.sent, 1.3 * len(content))

    def test_a_dropped_connection_with_no_ranges_repeats_no_row(self):
        server = self.serve(ranges=False)
        left = server.drop_at(200_000)
        self.assertEqual(self.numbers(server.put("in.csv", lines(20000))), list(range(20000)))
        self.assertFalse(left)

    def test_a_busy_server_is_asked_again(self):
        for status in (429, 500, 503):
            server = self.serve()
            server.meddle = lambda one, s=server, status=status: len(s.log) == 1 and one.reply(status, "busy")
            self.assertEqual(len(self.numbers(server.put("in.csv", lines(100)))), 100)

    def test_a_server_that_stays_busy_is_given_up_on(self):
        server = self.serve()
        server.meddle = lambda one: one.reply(503, "Closed for stocktaking")
        self.assertRegex(self.failure(f"{server.url}/in.csv"), f"{server.url}/in.csv: .* 503 .*stocktaking")
        self.assertEqual(len(server.log), 7)

    def test_an_error_has_the_url_the_status_and_the_reason(self):
        server, content = self.serve(), self.strip("in.parquet", 20000)
        url = server.put("in.parquet", content)
        for offset in (0, len(content) - 1, len(content) // 2):
            server.meddle = lambda one, offset=offset: one.carries(offset) and one.reply(410, "Withdrawn")
            self.assertRegex(self.failure(url), f"{url}: .* 410 Gone: Withdrawn")

    def test_a_wrong_range_is_never_taken_for_data(self):
        def shift(by_start, by_end):
            return lambda one: server.send_range(
                one, one.start + by_start, one.start + len(one.body) + by_end
            )

        def cut_unadmitted(one):
            one.body = one.body[8:]

        def send_whole(one):
            server.send_range(one, 0, None)
            one.status, one.headers["Content-Range"] = 200, None

        for fault in [shift(-17, 0), shift(17, 0), shift(0, -17), shift(0, 17), cut_unadmitted, send_whole]:
            server = self.serve()
            server.meddle = lambda one, fault=fault, server=server: len(server.log) == 2 and fault(one)
            self.assertEqual(self.numbers(server.put("in.csv", lines(20000))), list(range(20000)))

    def test_a_web_page_in_place_of_the_data_is_called_that(self):
        server = self.serve()
        server.meddle = lambda one: one.headers.update({"Content-Type": "text/html; charset=utf-8"})
        for name in ["in.zip", "in.parquet", "in.csv", "in.geojson"]:
            self.assertIn("web page", self.failure(server.put(name, b"<!DOCTYPE html>\n<p>Please sign in\n")))
        self.assertEqual(self.numbers(server.put("mislabelled.csv", lines(2))), [0, 1])


class Versions(WebTest):
    def test_two_versions_are_never_mixed(self):
        parquets = [self.strip("in.parquet", 20000, seed=seed) for seed in (1, 2)]
        for name, old, new in [("in.csv", lines(50000), lines(50000, "elm")), ("in.parquet", *parquets)]:
            server = self.serve()
            server.drop_at(len(old) // 2, then=lambda s=server, name=name, new=new: s.put(name, new))
            self.assertIn("changed on the server", self.failure(server.put(name, old)))

    def test_with_no_etag_or_date_the_file_comes_in_one_reply(self):
        server = self.serve()
        server.meddle = lambda one: one.headers.pop("ETag")
        self.assertEqual(len(self.numbers(server.put("in.csv", lines(20000)))), 20000)
        self.assertEqual([one.status for one in server.log], [206, 200])

    def test_a_run_resumes_only_into_the_same_version(self):
        for word, resumes in [("ash", True), ("elm", False)]:
            server, old, reached = self.serve(), lines(300_000), threading.Event()
            url, output = server.put("in.csv", old), self.dir / f"{word}.parquet"
            options = ["--row-group-size", 1000, "--memory", "8M"]
            server.drop_at(len(old) * 9 // 10, then=reached.set)
            self.stop_when([f"{url}?sig=Barley77", output, *options], reached.is_set, output)
            self.assertFalse([path for path in self.dir.iterdir() if b"Barley77" in path.read_bytes()])
            server.put("in.csv", lines(300_000, word))
            report = self.convert(f"{url}?sig=renewed", output, *options)
            self.assertEqual(report["resumed_from"] > 0, resumes)
            self.assertEqual(self.column(output, "word"), [word] * 300_000)


class Redirects(WebTest):
    def redirecting(self, location, status=302, **options):
        front = self.serve(**options)
        front.meddle = lambda one: one.reply(status, Location=location or f"{front.url}/in.csv")
        return front

    def certificate(self):
        if not shutil.which("openssl"):
            self.skipTest("openssl is not installed")
        words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem "
        words += "-out cert.pem -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(words.split(), cwd=self.dir, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.dir / "cert.pem", self.dir / "key.pem")
        return context

    def test_one_is_followed_without_the_login(self):
        back = self.serve()
        front = self.redirecting(back.put("in.parquet", self.strip("in.parquet", 3000)))
        self.assert_same(f"http://ann:Sesame42@{front.host}/latest.parquet", "in.parquet")
        self.assertFalse(any("Authorization" in one.asked for one in back.log))

    def test_one_to_itself_ends(self):
        self.assertIn("redirects", self.failure(f"{self.redirecting(None).url}/in.csv"))

    def test_none_leaves_http(self):
        back = self.serve()
        front = self.redirecting(f"ftp://{back.host}/in.csv")
        self.assertIn("other than HTTP", self.failure(f"{front.url}/in.csv"))
        self.assertFalse(back.connections)

    def test_none_goes_from_https_to_http(self):
        back = self.serve()
        secure = self.redirecting(back.put("in.csv", lines(10)), tls=self.certificate())
        os.environ["SSL_CERT_FILE"] = str(self.dir / "cert.pem")
        for front in (secure, self.redirecting(f"{secure.url}/in.csv")):
            self.assertIn("from https to http", self.failure(f"{front.url}/in.csv"))
        self.assertFalse(back.connections)

    def test_a_signed_request_follows_none(self):
        back = self.serve()
        self.redirecting(back.put("in.csv", lines(10)), 307, kind=Bucket, private=True)
        self.assertNotIn(TOKEN, self.failure("s3://lake/in.csv"))
        self.assertFalse(back.connections)

    def test_a_certificate_must_be_trusted(self):
        server = self.serve(tls=self.certificate())
        url = server.put("in.csv", lines(10))
        self.assertRegex(self.failure(url), f"{url}: .*SSL_CERT_FILE")
        self.assertFalse(server.log)
        os.environ["SSL_CERT_FILE"] = str(self.dir / "cert.pem")
        self.assertEqual(len(self.numbers(url)), 10)

    def test_only_what_was_named_is_fetched(self):
        server, other = self.serve(), self.serve()
        link = {"type": "link", "properties": {"href": f"{other.url}/site.prj"}}
        text = json.dumps({"type": "FeatureCollection", "crs": link, "features": []})
        self.shapemill("head", server.put("in.geojson", text.encode()), expect=None)
        self.shapemill("head", server.put("in.csv", lines(10)))
        self.assertEqual({one.path for one in server.log}, {"in.geojson", "in.csv"})
        self.assertFalse(other.connections)


class Secrets(WebTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.url = f"http://ann:Sesame42@{self.server.host}/in.csv?sig=Barley77"

    def assert_hidden(self, *words, expect):
        done = self.shapemill(*words, expect=expect)
        self.assertNotRegex(done.stdout.decode() + done.stderr, SECRETS)
        return done

    def test_they_are_used_and_never_shown(self):
        wanted = "Basic " + base64.b64encode(b"ann:Sesame42").decode(), {"sig": "Barley77"}
        self.server.put("in.csv", lines(10))
        self.server.meddle = lambda one: (one.asked["Authorization"], one.query) != wanted and one.reply(401)
        self.assert_hidden("convert", self.url, "out.gpkg", "--source-column", "origin", "--json", expect=0)
        self.assertNotRegex((self.dir / "out.gpkg").read_bytes().decode("latin-1"), SECRETS)
        self.assert_hidden("info", self.url, expect=0)
        self.assert_hidden("verify", self.url, "--source", self.url, "--json", expect=0)

    def test_no_failure_shows_them(self):
        self.server.put("in.csv", b"n,wkt\n1,POINT (1 2)\n2,POINT (oops)\n")
        self.assert_hidden("convert", self.url, "out.parquet", "--json", expect=1)
        self.assert_hidden("convert", self.url, "out.unknown", "--json", expect=2)
        self.assert_hidden("convert", self.url, self.url, "--json", expect=2)
        self.assert_hidden("verify", self.url, "--source", self.url, "--json", "--memory", "1M", expect=2)
        self.assert_hidden("verify", self.url, "--json", "--memory", "1M", expect=2)
        self.assert_hidden("index", self.url, expect=2)

    def test_a_server_that_echoes_them_is_masked(self):
        def echo(one):
            if one.path == "in.csv":
                return one.reply(302, Location=f"{self.server.url}/moved.csv?sig=Millet19")
            text = f"No access to {one.target} for Sesame42, sig%3DBarley77 or Millet19"
            return one.reply(403, text, text)

        self.server.meddle = echo
        done = self.assert_hidden("convert", self.url, "out.parquet", "--json", expect=1)
        self.assertIn("No access to", done.stderr)
