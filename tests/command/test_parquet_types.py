"""Parquet's types that need more than its schema to be read, and pages that go by way of a spill file."""

import csv
import random
import struct
from unittest import mock

import parquets as pq
from harness import CommandTest

HADOOP_LZ4 = 5


class ParquetTest(CommandTest):
    def cells(self, *options):
        text = self.shapemill("convert", "in.parquet", "-", "--to", "csv", *options).stdout.decode()
        return [row[0] for row in csv.reader(text.splitlines()[1:])]


class Types(ParquetTest):
    def test_a_damaged_variant_is_a_bad_row(self):
        shared = b"\0"
        for _ in range(40):  # Both elements of each array are the same bytes.
            shared = b"\x03\2\0\0\0" + shared
        damaged = [
            pq.VARIANT_OBJECT[:-2],
            b"\x02\1\7\0\1\0",
            b"\x05\xff",
            b"\xfc",
            shared,
            b"\3\1\0\0" * 200 + b"\0",
        ]
        pq.write(self.dir / "in.parquet", [pq.variant("v", [pq.VARIANT_OBJECT, *damaged, b"\x0c\xff"])])
        message = self.shapemill("convert", "in.parquet", "out.csv", expect=1).stderr
        self.assertIn("record 2: column v holds a damaged VARIANT", message)
        self.assertEqual(self.cells("--on-error", "skip"), ['{"a":["x",null]}', "-1"])

    def test_an_arrow_schema_that_is_damaged_or_for_other_columns_is_passed_over(self):
        sound = pq.ARROW_WAIT_IN_SECONDS
        cases = [
            ("wait", sound, "PT5S"),
            ("other", sound, "5"),
            ("wait", sound[:40], "5"),
            ("wait", "?", "5"),
        ]
        for name, schema, text in cases:
            pq.write(self.dir / "in.parquet", [pq.flat(name, pq.INT64, [5])], {"ARROW:schema": schema})
            self.assertEqual(self.cells("--column-type", f"{name}=text"), [text])

    def test_a_merge_matches_the_exact_name_before_another_letter_case(self):
        meanings = {"n": "count", "N": "nitrogen"}
        for names in ["nN", "Nn", "N"]:
            pq.write(
                self.dir / f"{len(names)}{names[0] == 'n'}.parquet",
                [pq.flat(name, pq.BYTES, [meanings[name]]) for name in names],
            )
        self.convert("2True.parquet", "2False.parquet", "1False.parquet", "in.parquet")
        self.assertEqual(self.cells("--columns", "N_1"), ["nitrogen"] * 3)
        (self.dir / "2True.parquet").replace(self.dir / "in.parquet")
        self.assertEqual(self.cells("--columns", "N"), ["nitrogen"])


class SpilledPages(ParquetTest):
    """Under the least ceiling, every page of any size is unpacked as a stream."""

    def setUp(self):
        super().setUp()
        chance = random.Random(1)
        self.values = [chance.randbytes(chance.choice([3, 900, 20_000])).hex() for _ in range(20)] * 2

    def write(self, encoding=pq.PLAIN, **options):
        pq.write(self.dir / "in.parquet", [pq.flat("text", pq.BYTES, self.values, encoding)], **options)

    def test_each_encoding_and_page_version(self):
        for number, encoding in enumerate([pq.PLAIN, pq.DICTIONARY, pq.DELTA_LENGTH, pq.DELTA_PREFIX]):
            for codec in [pq.NONE, pq.GZIP, pq.LZ4]:
                self.write(encoding, codec=codec, version=1 + number % 2)
                self.assertEqual(self.cells("--memory", "8M"), self.values)

    def test_snappy_matches_from_further_back_than_is_held(self):
        half = sum(4 + len(value) for value in self.values) // 2
        self.assertGreater(half, 2**17)

        def far_matches(_, data, distance=half):
            head = len(data) - half
            sizes = [min(61, half - done) for done in range(0, half, 61)]
            matches = b"".join(struct.pack("<BI", size - 1 << 2 | 3, distance) for size in sizes)
            return pq.varint(len(data)) + struct.pack("<BI", 63 << 2, head - 1) + data[:head] + matches

        with mock.patch.object(pq, "compress", far_matches):
            self.write(codec=pq.SNAPPY)
        self.assertEqual(self.cells("--memory", "8M"), self.values)
        with mock.patch.object(pq, "compress", lambda codec, data: far_matches(codec, data, 3 * half)):
            self.write(codec=pq.SNAPPY)
        message = self.shapemill("convert", "in.parquet", "out.csv", "--memory", "8M", expect=1).stderr
        self.assertIn("a page of column text is damaged", message)

    def test_both_forms_of_hadoops_lz4(self):
        compress = pq.compress

        def framed(_, data):
            parts = [(len(part), compress(pq.LZ4, part)) for part in [data[:70_000], data[70_000:]]]
            return b"".join(struct.pack(">II", size, len(block)) + block for size, block in parts)

        for form in [framed, lambda _, data: compress(pq.LZ4, data)]:
            with mock.patch.object(pq, "compress", form):
                self.write(codec=HADOOP_LZ4)
            self.assertEqual(self.cells("--memory", "8M"), self.values)
