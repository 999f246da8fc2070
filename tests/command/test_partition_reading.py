"""Reading a partitioned dataset back."""

import shutil

from table_case import TableCase


class Partitions(TableCase):
    def partition(self, *options):
        self.save("in.csv", "state,year,lon,lat\nrefund.partial,2020,1,1\nNULL,2021,2,2\n")
        self.convert(
            "in.csv", "parts", "--partition-by", "state,year", "--column-type", "year=int32", *options
        )

    def test_keys_come_back_whole_and_with_their_types(self):
        self.partition()
        self.convert("parts", "out.parquet", "--sort", "year", "--where", "state IS NOT NULL")
        self.assertEqual(self.columns("out.parquet")["state"], ["refund.partial", "NULL"])
        self.assertEqual(self.types("out.parquet")["year"], "int32")
        (
            self.dir / "parts" / next(path.name for path in (self.dir / "parts").iterdir() if path.is_file())
        ).unlink()
        self.again("parts", "out.parquet")
        self.assertEqual(self.types("out.parquet")["year"], "text")

    def test_one_csv_part_keeps_its_keys(self):
        self.partition("--to", "csv")
        self.assertEqual(self.columns(next(self.dir.glob("parts/*/year=2021/*.csv")))["year"], ["2021"])

    def test_a_part_that_is_gone_is_an_error(self):
        self.partition()
        shutil.rmtree(self.dir / "parts/state=refund.partial")
        self.assertIn("state=refund.partial", self.refusal("parts", "out.parquet"))
