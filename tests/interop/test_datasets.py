"""Other programs read sorted files and partitioned datasets."""

from __future__ import annotations

import csv
import json

import duckdb
import pyarrow.parquet as pq
import pyogrio.raw
import shapely

import towns
from harness import CommandTest

VALUES = ["plain", "a b", "a/b=c", "50%", "Zürich", "St.", "NULL", None]


def bounds(table):
    return list(shapely.total_bounds(shapely.from_wkb(table["geometry"].to_pylist())))


class DatasetTest(CommandTest):
    def check_readers(self, column, expected):
        out = self.dir / "out"
        table = pq.ParquetDataset(out).read()
        self.assertEqual(
            sorted(zip(table["id"].to_pylist(), table[column].to_pylist(), strict=True)), expected
        )

        query = f'SELECT id, "{column}" FROM read_parquet(?) ORDER BY id'
        self.assertEqual(duckdb.execute(query, [f"{out}/**/*.parquet"]).fetchall(), expected)

        meta, _, geometries, fields = pyogrio.raw.read(f"PARQUET:{out}")
        columns = dict(zip(meta["fields"], fields, strict=True))
        # GDAL gives Hive's name for a null as text, in pyarrow's datasets too.
        values = [None if value == "__HIVE_DEFAULT_PARTITION__" else value for value in columns[column]]
        self.assertEqual(sorted(zip(columns["id"], values, strict=True)), expected)
        self.assertEqual(len(set(geometries)), len(expected))

    def test_hive_folders(self):
        expected = [(row, VALUES[row % len(VALUES)]) for row in range(400)]
        with (self.dir / "in.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [(row, value, f"POINT ({row} 1)") for row, value in expected]
            csv.writer(file).writerows([("id", "land use", "geometry"), *rows])
        self.convert("in.csv", "out", "--partition-by", "land use")
        self.check_readers("land use", expected)

    def test_sized_files_have_their_own_small_boxes(self):
        source = towns.write(self.dir / "in.csv", 20_000)
        self.convert(source, "out", "--partition-size", "64K")
        self.check_readers("note", [(int(row["id"]), row["note"]) for row in towns.read(source)])
        area = 0
        for path in (self.dir / "out").glob("*.parquet"):
            geo = json.loads(pq.read_metadata(path).metadata[b"geo"])["columns"]["geometry"]
            self.assertEqual(geo["bbox"], bounds(pq.read_table(path)))
            area += shapely.box(*geo["bbox"]).area
        self.assertLess(area, 2 * shapely.box(*bounds(pq.read_table(self.dir / "out"))).area)

    def test_each_file_lists_its_own_geometry_types(self):
        (self.dir / "in.csv").write_text('k,geometry\na,POINT (1 2)\nb,"LINESTRING (0 0,3 4)"\n')
        self.convert("in.csv", "out", "--partition-by", "k")
        files = sorted((self.dir / "out").rglob("*.parquet"))
        geo = [json.loads(pq.read_metadata(path).metadata[b"geo"]) for path in files]
        self.assertEqual(
            [g["columns"]["geometry"]["geometry_types"] for g in geo], [["Point"], ["LineString"]]
        )

    def test_parquet_files_merge_into_one_sorted_file(self):
        for name, count in [("a", 6000), ("b", 9000)]:
            self.convert(towns.write(self.dir / f"{name}.csv", count), f"{name}.parquet")
        self.convert("a.parquet", "b.parquet", "out.parquet", "--sort", "hilbert", "--row-group-size", 500)
        file = pq.ParquetFile(self.dir / "out.parquet")
        order = [("id", "ascending"), ("note", "ascending")]
        inputs = pq.read_table([self.dir / "a.parquet", self.dir / "b.parquet"])
        self.assertEqual(file.read().sort_by(order), inputs.sort_by(order))
        area = sum(shapely.box(*bounds(file.read_row_group(i))).area for i in range(file.num_row_groups))
        self.assertLess(area, 2 * shapely.box(*bounds(inputs)).area)
