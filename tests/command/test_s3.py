"""Prefixes, keys and signatures, against a bucket on loopback."""

import gzip
import json
import os

from web import KEY, REGION, SECRET, TOKEN, Bucket
from web_case import WebTest, between, lines


class Listings(WebTest):
    def upload(self, bucket, folder):
        for path in (self.dir / folder).rglob("*"):
            if path.is_file():
                bucket.store(str(path.relative_to(self.dir)), path.read_bytes())

    def test_a_prefix_is_read_as_the_folder_would_be(self):
        for i in range(11):
            self.save(f"roads/year={2020 + i % 2}/part-{i:02}.csv", f"n\n{i}\n".encode())
        for name in ("roads/_SUCCESS", "roads/.hidden/a.csv", "roads/.hidden/b/c.csv", "roads-old/part.csv"):
            self.save(name, b"n\n99\n")
        bucket = self.serve(Bucket)
        self.upload(bucket, ".")
        bucket.store("roads/", b"")
        bucket.store("roads/year=2020/", b"")
        self.assert_same("s3://lake/roads/", "roads")
        self.assert_same("s3://lake/roads", "roads")
        self.assert_same("s3://lake", ".")

    def test_our_own_dataset_keeps_its_key_types_and_must_be_whole(self):
        self.save("in.csv", b"n,year,lon,lat\n1,2020,1,2\n2,2021,3,4\n")
        self.convert("in.csv", "parts", "--partition-by", "year")
        bucket = self.serve(Bucket)
        self.upload(bucket, "parts")
        rows = self.shapemill("convert", "s3://lake/parts/", "-", "--to", "geojsonseq").stdout
        self.assertIn(b'"year":2021', rows)
        self.assertEqual(json.loads(self.shapemill("info", "s3://lake/parts/", "--json").stdout)["rows"], 2)
        self.shapemill("verify", "s3://lake/parts/", "--source", "in.csv")
        del bucket.files[next(name for name in bucket.files if "2021" in name)]
        self.assertIn("is missing", self.failure("s3://lake/parts/"))

    def test_shapefiles_under_a_prefix_ask_for_no_absent_sidecar(self):
        (self.dir / "maps").mkdir()
        self.strip("maps/a.shp", 2000)
        self.strip("maps/b.shp", 10, first=2000)
        bucket = self.serve(Bucket)
        self.upload(bucket, "maps")
        self.assert_same("s3://lake/maps/", "maps")
        self.assertNotIn(404, [one.status for one in bucket.log])

    def test_odd_keys_are_listed_and_fetched(self):
        names = ["a b", "a+b", "a%20b", "R&D <1>", "Zürich", "what?#", "it's (2)~", "x//y"]
        for private in (False, True):
            bucket = self.serve(Bucket, private=private)
            urls = [bucket.store(f"a b+c/{name}.csv", f"n\n{i}\n".encode()) for i, name in enumerate(names)]
            self.assertEqual(sorted(self.numbers("s3://lake/a b+c/")), list(range(len(names))))
            self.assertEqual(self.numbers(urls[5]), [5])

    def test_one_object_is_not_taken_for_a_prefix(self):
        bucket = self.serve(Bucket)
        bucket.store("in.csv.old.csv", lines(10))
        self.assertEqual(self.numbers(bucket.store("in.csv", lines(2))), [0, 1])

    def test_each_footer_is_fetched_once_and_several_at_a_time(self):
        bucket = self.serve(Bucket, page_size=50, delay=0.01)
        others = self.strip("part.parquet", 3000)
        for i in range(150):  # More than are held in memory.
            bucket.store(f"parts/{i:03}.parquet", others)
        bucket.store("parts/020.parquet", self.strip("part.parquet", 3000, first=3000))
        self.assertEqual(self.numbers("s3://lake/parts/", between(4000, 4999)), list(range(4000, 5000)))
        for name, (content, _) in bucket.files.items():
            self.assertEqual(sum(one.path == name and one.carries(len(content) - 9) for one in bucket.log), 1)
        self.assertGreater(bucket.most_waiting, 1)
        self.assertLess(len(bucket.log), 160)

    def test_a_page_that_fails_never_shortens_the_listing(self):
        bucket = self.serve(Bucket)
        for i in range(8):
            bucket.store(f"parts/{i}.csv", f"n\n{i}\n".encode())
        bucket.meddle = lambda one: len(bucket.log) == 2 and bucket.refuse(one, 503, "SlowDown")
        self.assertEqual(self.numbers("s3://lake/parts/"), list(range(8)))
        bucket.meddle = lambda one: "continuation-token" in one.query and bucket.refuse(one, 403, "Denied")
        self.assertIn("Denied", self.failure("s3://lake/parts/"))
        bucket.meddle = lambda one: "continuation-token" in one.query and one.reply(200, "<ListBucketResult>")
        self.assertIn("not a whole S3 listing", self.failure("s3://lake/parts/"))

    def test_a_prefix_with_nothing_under_it_is_an_error(self):
        self.serve(Bucket).store("roads/in.csv", lines(10))
        self.assertIn("s3://lake/raods/: the folder holds no", self.failure("s3://lake/raods/"))
        self.assertIn("NoSuchKey", self.failure("s3://lake/raods"))


class Credentials(WebTest):
    def test_a_wrong_key_gives_the_reason_and_shows_no_secret(self):
        self.serve(Bucket, private=True).store("parts/in.csv", lines(10))
        os.environ["AWS_SECRET_ACCESS_KEY"] = "Sesame42"
        message = self.failure("s3://lake/parts/")
        self.assertRegex(message, "403 .*SignatureDoesNotMatch")
        self.assertNotRegex(message, f"Sesame42|{TOKEN}")

    def test_without_a_key_it_is_anonymous_whatever_is_at_home(self):
        bucket = self.serve(Bucket)
        keys = f"[default]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
        self.save(".aws/credentials", keys.encode())
        self.save(".netrc", b"machine 127.0.0.1 login ann password Sesame42\n")
        self.assertEqual(len(self.numbers(bucket.store("in.csv.gz", gzip.compress(lines(10))))), 10)
        self.assertFalse(any("Authorization" in one.asked for one in bucket.log))

    def test_the_bucket_may_be_in_another_region(self):
        bucket = self.serve(Bucket, private=True)
        bucket.meddle = lambda one: one.headers.update({"x-amz-bucket-region": REGION})
        del os.environ["AWS_REGION"]
        self.assertEqual(len(self.numbers(bucket.store("in.csv", lines(9000)))), 9000)
        self.assertEqual([one.status for one in bucket.log].count(403), 1)
