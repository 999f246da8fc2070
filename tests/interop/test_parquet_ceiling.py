"""Other writers' pages may be far larger than the ceiling."""

import math
import re

import duckdb
import geopandas
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from harness import CommandTest
from parquets import geo_key


def circles(rows, vertices):
    centres = shapely.points(np.random.default_rng(1).uniform(0, 50, (rows, 2)))
    return pa.array(shapely.to_wkb(shapely.buffer(centres, 0.001, quad_segs=vertices // 4)), pa.binary())


def table_of(geometry, **columns):
    return pa.table({"geometry": geometry, **columns}).replace_schema_metadata(geo_key())


class LargePages(CommandTest):
    def assert_fits(self, table, mib):
        job = ["convert", "in.parquet", "out.parquet", "--threads", 2, "--if-exists", "overwrite"]
        self.assertLessEqual(self.peak_mib(*job, *(["--memory", f"{mib}M"] if mib else [])), mib or 32)
        self.assertTrue(pq.read_table(self.dir / "out.parquet", columns=table.column_names).equals(table))

    def test_a_dictionary_or_a_data_page_in_any_codec(self):
        table = table_of(circles(1100, 1000))
        for number, codec in enumerate(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]):
            for is_dictionary in [True, False]:
                with self.subTest(codec=codec, is_dictionary=is_dictionary):
                    pq.write_table(
                        table,
                        self.dir / "in.parquet",
                        compression=codec,
                        compression_level=1 if codec in ["gzip", "brotli"] else None,
                        use_dictionary=is_dictionary,
                        data_page_version=["1.0", "2.0"][number % 2],
                        write_page_checksum=number < 3,
                    )
                    self.assert_fits(table, 16)
        self.assert_fits(table, None)

    def test_a_large_dictionary_in_any_order(self):
        chance = np.random.default_rng(2)
        table = table_of(circles(40_000, 12), n=chance.random(40_000)).take(
            chance.integers(0, 40_000, 70_000)
        )
        pq.write_table(table, self.dir / "in.parquet", dictionary_pagesize_limit=2**30)
        for mib in [8, 16]:
            self.assert_fits(table, mib)

    def test_duckdb_and_polars_with_the_large_polygons_all_together(self):
        table = table_of(pa.concat_arrays([circles(1000, 1000), circles(30_000, 4)]))
        for version in ["V1", "V2"]:
            options = f"PARQUET_VERSION {version}, KV_METADATA {{geo: '{geo_key()['geo']}'}}"
            duckdb.from_arrow(table).query("rows", f"COPY rows TO '{self.dir}/in.parquet' ({options})")
            self.assert_fits(table, 16)
        polars.DataFrame(table).write_parquet(self.dir / "in.parquet", metadata=geo_key())
        self.assert_fits(table, 16)

    def test_the_advised_memory_is_enough_for_a_large_polygon(self):
        angles = np.linspace(0, 2 * math.pi, 600_000, endpoint=False)
        ring = shapely.Polygon(10 * np.c_[np.cos(angles), np.sin(angles)])
        rows = geopandas.GeoDataFrame(geometry=[ring], crs=4326)
        for options in [
            {},
            {"use_dictionary": False},
            {"use_dictionary": False, "geometry_encoding": "geoarrow"},
        ]:
            rows.to_parquet(self.dir / "in.parquet", **options)
            job = ["in.parquet", "out.gpkg", "--to-crs", 3857, "--threads", 2, "--if-exists", "overwrite"]
            refusal = self.shapemill("convert", *job, "--memory", "16M", expect=1).stderr
            self.assertIn("record 1: a feature of", refusal)
            self.convert(*job, "--memory", re.findall(r"--memory (\d+M)", refusal)[-1])
