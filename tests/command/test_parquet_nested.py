"""Nested columns and footers as older or unusual writers make them."""

import json
import struct

import parquets as pq
from table_case import TableCase


class OlderWriters(TableCase):
    def test_every_spelling_of_a_list_is_read_though_its_row_spans_pages(self):
        for version in (1, 2):
            pq.write(self.dir / "in.parquet", pq.older_lists(), version=version, page_entries=1)
            self.again("in.parquet", "out.parquet")
            for name, cells in self.columns("out.parquet").items():
                first = [{"n": 1}, {"n": 2}] if name.endswith("_struct") else [1, 2]
                self.assertEqual(list(map(json.loads, cells)), [first, []], name)

    def test_leaves_that_disagree_are_damage(self):
        longer = pq.tags("tags", [{"a": "1", "b": "2"}, {"c": "3"}])
        shorter = pq.tags("tags", [{"a": "1"}, {"b": "2", "c": "3"}])
        pq.write(self.dir / "in.parquet", [longer._replace(leaves=[longer.leaves[0], shorter.leaves[1]])])
        self.assertIn("do not pair up", self.refusal("in.parquet", "out.parquet"))

    def test_long_lists_that_come_together_stay_under_the_ceiling(self):
        rows = [[(0, 0)]] * 20000 + [[(1, 2)] * 1500] * 300
        pq.write(self.dir / "in.parquet", [pq.lines("track", rows)], page_entries=20000)
        self.assertLess(self.peak_mib("convert", "in.parquet", "out.parquet", "--memory", "10M"), 10)

    def edited(self, change, **options):
        path = pq.write(self.dir / "in.parquet", [pq.flat("n", pq.INT32, [1, 2, 3])], **options)
        body, footer = pq.split(path)
        change(footer)
        return pq.join(path, body, footer).name

    def test_a_total_of_no_rows_is_taken_from_the_row_groups(self):
        source = self.edited(lambda footer: footer.update({3: (pq.I64, 0)}))
        self.assertEqual((self.info(source)["rows"], self.columns(source)), (3, {"n": ["1", "2", "3"]}))

    def test_a_file_is_refused_as_encrypted_though_its_footer_is_plain(self):
        source = self.edited(lambda footer: footer.update({8: (pq.STRUCT, {1: (pq.STRUCT, {})})}))
        self.assertIn("encrypted", self.refusal(source, "out.parquet"))

    def test_hadoops_lz4_is_read_with_its_sizes_or_without(self):
        plain_block = pq.compress

        def with_sizes(_, data):
            halves = [data[: len(data) // 2], data[len(data) // 2 :]]
            blocks = [plain_block(pq.LZ4, half) for half in halves]
            return b"".join(
                struct.pack(">2I", len(h), len(b)) + b for h, b in zip(halves, blocks, strict=True)
            )

        self.addCleanup(setattr, pq, "compress", plain_block)
        for framing in (with_sizes, lambda _, data: plain_block(pq.LZ4, data)):
            pq.compress = framing
            self.assertEqual(self.columns(self.edited(lambda footer: None, codec=5)), {"n": ["1", "2", "3"]})
