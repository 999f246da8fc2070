"""Files from pyarrow, GeoPandas, GDAL, DuckDB and Polars come through with every value."""

import datetime as dt
import itertools
import random
import subprocess
import uuid
from decimal import Decimal

import duckdb
import geopandas as gpd
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from harness import CommandTest
from parquets import geo_key

ROWS = 3000


def holed(make, kind):
    chance = random.Random(str(kind))
    return pa.array([None if chance.random() < 0.2 else make(chance) for _ in range(ROWS)], kind)


def geometries():
    return holed(
        lambda r: shapely.Point(r.random(), r.random()).buffer(0.01, r.randint(1, 4)).wkb, pa.binary()
    )


def every_type():
    def moment(r):
        return r.randint(-(10**12), 10**12)

    def word(r):
        return r.choice(["", "a", "naïve", "東京"]) + "x" * r.randint(0, 40)

    def pairs(r):
        return [(f"k{i}", r.choice([None, word(r)])) for i in range(r.randint(0, 4))]

    columns = {
        "geometry": geometries(),
        "flag": holed(lambda r: r.random() < 0.3, pa.bool_()),
        "int32": holed(lambda r: r.randint(-(2**31), 2**31 - 1), pa.int32()),
        "int64": holed(lambda r: r.randint(-(2**63), 2**63 - 1), pa.int64()),
        "counter": pa.array(range(ROWS), pa.int64()),
        "float": holed(lambda r: r.random(), pa.float32()),
        "double": holed(lambda r: r.choice([r.random(), -0.0, float("inf")]), pa.float64()),
        "text": holed(word, pa.string()),
        "blob": holed(lambda r: r.randbytes(r.randint(0, 9)), pa.binary()),
        "day": holed(lambda r: r.randint(-10000, 30000), pa.date32()),
        "clock": holed(lambda r: r.randint(0, 86399999999), pa.time64("us")),
        "local": holed(moment, pa.timestamp("ms")),
        "instant": holed(moment, pa.timestamp("us", "UTC")),
        "precise": holed(moment, pa.timestamp("ns")),
        "price": holed(lambda r: Decimal(r.randint(-99999, 99999)) / 100, pa.decimal128(7, 2)),
        "huge": holed(lambda r: Decimal(r.randint(-(10**37), 10**37)), pa.decimal128(38, 0)),
        "tags": holed(pairs, pa.map_(pa.string(), pa.string())),
        "nothing": pa.nulls(ROWS, pa.string()),
    }
    return pa.table(columns, metadata=geo_key())


def frame():
    wkt = ["POINT (1 2)", "LINESTRING (0 0, 1 1)", "POLYGON ((0 0, 4 0, 4 4, 0 0))", None, "POINT EMPTY"]
    shapes = shapely.from_wkt(wkt * 40)
    return gpd.GeoDataFrame(
        {"n": range(200), "name": [f"é{i % 7}" for i in range(200)]}, geometry=shapes, crs=26918
    )


class Input(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.table = every_type()

    def through(self, source, *options):
        """Converts and verifies the file, and returns the path of our output."""
        output = self.dir / "out.parquet"
        self.convert(source, output, "--if-exists", "overwrite", *options)
        self.shapemill("verify", source)
        self.shapemill("verify", output, "--source", source)
        return output

    def assert_carried(self, source, expected):
        found = pq.read_table(self.through(source))
        self.assertEqual(set(found.column_names) - {"bbox"}, set(expected.column_names))
        for name in expected.column_names:
            self.assertTrue(found[name].equals(expected[name]), f"{name}: {found[name].type}")

    def test_pyarrow_in_each_codec_and_page_version(self):
        source = self.dir / "in.parquet"
        codecs = ["none", "snappy", "gzip", "zstd", "lz4"]
        for codec, version, dictionary in itertools.product(codecs, ["1.0", "2.0"], [True, False]):
            with self.subTest(codec=codec, version=version, dictionary=dictionary):
                pq.write_table(
                    self.table,
                    source,
                    compression=codec,
                    data_page_version=version,
                    use_dictionary=dictionary,
                    dictionary_pagesize_limit=4000,
                    data_page_size=3000,
                    write_batch_size=97,
                    row_group_size=1700,
                    write_page_index=dictionary,
                    write_page_checksum=True,
                    store_decimal_as_integer=dictionary,
                )
                self.assert_carried(source, self.table)

    def test_pyarrow_in_each_encoding(self):
        source = self.dir / "in.parquet"
        plans = [
            {
                "DELTA_BINARY_PACKED": "int32 int64 counter day local",
                "DELTA_LENGTH_BYTE_ARRAY": "text geometry nothing",
            },
            {
                "BYTE_STREAM_SPLIT": "int32 int64 float double huge",
                "DELTA_BYTE_ARRAY": "text blob geometry price nothing",
            },
            {"RLE": "flag"},
        ]
        for plan, version in itertools.product(plans, ["1.0", "2.0"]):
            encodings = {name: encoding for encoding, names in plan.items() for name in names.split()}
            with self.subTest(plan=list(plan), version=version):
                settings = {"use_dictionary": False, "data_page_version": version, "data_page_size": 5000}
                pq.write_table(
                    self.table, source, column_encoding=encodings, write_batch_size=333, **settings
                )
                self.assert_carried(source, self.table)

    def test_every_type_verifies_in_every_output_format(self):
        pq.write_table(self.table, self.dir / "in.parquet")
        for output in ["out.gpkg", "out.csv", "out.geojsonl"]:
            with self.subTest(output):
                self.convert("in.parquet", output)
                self.shapemill("verify", output, "--source", "in.parquet")

    def test_types_that_we_store_another_way(self):
        identity = uuid.UUID(int=2**127 + 12345)
        when = dt.datetime(1969, 7, 20, 20, 17, 40, 5)
        cases = {
            "int8": (pa.array([-128, None], pa.int8()), pa.array([-128, None], pa.int32())),
            "uint16": (pa.array([65535, 0], pa.uint16()), pa.array([65535, 0], pa.int32())),
            "uint32": (pa.array([2**32 - 1, 1], pa.uint32()), pa.array([2**32 - 1, 1], pa.int64())),
            "uint64": (pa.array([2**64 - 1, 1], pa.uint64()), pa.array([2**64 - 1, 1], pa.decimal128(20, 0))),
            "half": (pa.array(np.array([-1.5, 2**-24], "f2")), pa.array([-1.5, 2**-24], pa.float32())),
            "millis": (pa.array([1234, None], pa.time32("ms")), pa.array([1234000, None], pa.time64("us"))),
            "uuid": (pa.array([identity.bytes, None], pa.uuid()), pa.array([str(identity), None])),
            "fixed": (pa.array([b"ab", None], pa.binary(2)), pa.array([b"ab", None])),
            "int96": (pa.array([when, None], pa.timestamp("ns")), pa.array([when, None], pa.timestamp("us"))),
            "category": (pa.array(["a", "a"]).dictionary_encode(), pa.array(["a", "a"])),
            "null": (pa.nulls(2), pa.nulls(2, pa.string())),
        }
        given = pa.table(
            {name: pair[0] for name, pair in cases.items()} | {"s": [{"a": 1, "b": {"c": "x"}}, None]}
        )
        expected = pa.table(
            {name: pair[1] for name, pair in cases.items()} | {"s.a": [1, None], "s.b.c": ["x", None]}
        )
        pq.write_table(given, self.dir / "in.parquet", use_deprecated_int96_timestamps=True)
        self.assert_carried(self.dir / "in.parquet", expected)

    def test_duckdb_and_polars(self):
        plain = self.table.drop_columns(["geometry", "local"]).replace_schema_metadata()
        source = self.dir / "in.parquet"
        for version, codec in itertools.product(
            ["V1", "V2"], ["snappy", "zstd", "gzip", "lz4", "uncompressed"]
        ):
            with self.subTest(version=version, codec=codec):
                duckdb.sql(f"COPY plain TO '{source}' (PARQUET_VERSION {version}, COMPRESSION {codec})")
                self.assert_carried(source, plain)
        flat = plain.drop_columns(["tags"])
        pl.from_arrow(flat).write_parquet(source)
        self.assert_carried(source, flat)

    def assert_same_layer(self, source, expected):
        found = gpd.read_parquet(self.through(source))
        self.assertEqual(found.crs, expected.crs)
        self.assertEqual(
            list(found.to_wkt().geometry.fillna("")), list(expected.to_wkt().geometry.fillna(""))
        )
        self.assertEqual(sorted(found.columns), sorted(expected.columns))
        self.assertEqual(list(found["name"]), list(expected["name"]))

    def test_geopandas(self):
        source = self.dir / "in.parquet"
        for settings in [
            {"schema_version": "1.0.0"},
            {"write_covering_bbox": True},
            {"schema_version": "2.0.0"},
        ]:
            with self.subTest(settings):
                frame().to_parquet(source, row_group_size=64, **settings)
                self.assert_same_layer(source, frame())

    def test_geoarrow_encodings(self):
        source = self.dir / "in.parquet"
        for wkt in [
            ["POINT (1 2)", "POINT (3 4)"],
            ["POINT Z (1 2 3)", "POINT Z (3 4 5)"],
            ["LINESTRING (0 0, 1 1, 2 5)", "LINESTRING EMPTY"],
            ["POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 4, 8 1, 5 1))", "POLYGON EMPTY"],
            ["MULTIPOINT ((0 0), (1 1))", "MULTIPOINT EMPTY"],
            ["MULTILINESTRING Z ((0 0 1, 1 1 1), (2 2 2, 3 3 3))", "MULTILINESTRING Z ((5 5 5, 6 6 6))"],
            ["MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))", "MULTIPOLYGON EMPTY"],
        ]:
            with self.subTest(wkt[0]):
                shapes = shapely.from_wkt([*wkt, None] * 200)
                layer = gpd.GeoDataFrame({"name": ["a"] * 600}, geometry=shapes, crs=3857)
                layer.to_parquet(
                    source, geometry_encoding="geoarrow", data_page_size=500, write_batch_size=50
                )
                self.assert_same_layer(source, layer)

    def test_gdal(self):
        frame().to_parquet(self.dir / "start.parquet")
        source = self.dir / "in.parquet"
        for option in [
            "COMPRESSION=SNAPPY",
            "COMPRESSION=GZIP",
            "USE_PARQUET_GEO_TYPES=YES",
            "USE_PARQUET_GEO_TYPES=ONLY",
        ]:
            with self.subTest(option):
                source.unlink(missing_ok=True)
                command = [
                    "ogr2ogr",
                    source,
                    self.dir / "start.parquet",
                    "-lco",
                    option,
                    "-lco",
                    "ROW_GROUP_SIZE=64",
                ]
                subprocess.run(command, check=True)
                self.assert_same_layer(source, frame())

    def test_duckdb_geometry(self):
        frame().to_parquet(self.dir / "start.parquet", write_covering_bbox=True)
        source = self.dir / "in.parquet"
        for version in ["V1", "V2", "BOTH", "NONE"]:
            with self.subTest(version):
                duckdb.sql(
                    f"COPY (FROM '{self.dir}/start.parquet') TO '{source}' (GEOPARQUET_VERSION '{version}')"
                )
                self.assert_same_layer(source, frame())

    def test_bbox_skips_row_groups_by_any_kind_of_statistics(self):
        layer = gpd.GeoDataFrame(
            {"n": range(1000)}, geometry=gpd.points_from_xy(range(1000), [5] * 1000), crs=3857
        )
        source = self.dir / "in.parquet"
        for settings in [
            {"write_covering_bbox": True},
            {"schema_version": "2.0.0"},
            {"geometry_encoding": "geoarrow"},
        ]:
            with self.subTest(settings):
                layer.to_parquet(source, row_group_size=100, **settings)
                data = bytearray(source.read_bytes())
                data[4:40] = b"\xff" * 36  # The first row group cannot be read any more.
                source.write_bytes(data)
                output = self.dir / "out.parquet"
                report = self.convert(
                    source, output, "--bbox", "250,0,399,9", "--row-id", "id", "--if-exists", "overwrite"
                )
                self.assertEqual((report["rows_out"], report["rows_filtered"]), (150, 850))
                found = pq.read_table(output)
                self.assertEqual(found["n"].to_pylist(), list(range(250, 400)))
                self.assertEqual(found["id"].to_pylist(), list(range(250, 400)))

    def test_brotli(self):
        table = pa.table({"geometry": geometries()[:2], "n": [1, 2]}, metadata=geo_key())
        pq.write_table(table, self.dir / "in.parquet", compression="brotli")
        self.assertEqual(pq.read_table(self.through("in.parquet"))["n"].to_pylist(), [1, 2])

    def test_empty_table(self):
        pq.write_table(self.table.slice(0, 0), self.dir / "in.parquet")
        expected = self.table.slice(0, 0).drop_columns("precise")
        expected = expected.append_column("precise", pa.array([], pa.timestamp("us")))  # No time is finer.
        self.assert_carried(self.dir / "in.parquet", expected)

    def test_a_huge_page_in_every_column_fits_in_the_least_memory(self):
        table = pa.table({f"c{n}": [f"{i:0100}" for i in range(40_000)] for n in range(20)})
        duckdb.from_arrow(table).write_parquet(str(self.dir / "in.parquet"))
        self.assertTrue(pq.read_table(self.through("in.parquet", "--memory", "8M")).equals(table))

    def test_a_dataset_from_duckdb_verifies_against_its_source(self):
        table = pa.table({"n": range(500), "kind": [["a b", "c/d", None, "é=%"][i % 4] for i in range(500)]})
        pq.write_table(table, self.dir / "in.parquet")
        duckdb.sql(
            f"COPY (FROM '{self.dir}/in.parquet') TO '{self.dir}/parts' (FORMAT parquet, PARTITION_BY kind)"
        )
        self.shapemill("verify", "parts", "--source", "in.parquet")
