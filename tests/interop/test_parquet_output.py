"""What other programs see in the Parquet that we write."""

import datetime
import decimal
import json
import random

import duckdb
import geopandas
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely

import shapefiles as shp
from harness import CommandTest
from layers import write_lines


def geo(path):
    return json.loads(pq.ParquetFile(path).metadata.metadata[b"geo"])


def chunks(path, name):
    metadata = pq.ParquetFile(path).metadata
    groups = [metadata.row_group(g) for g in range(metadata.num_row_groups)]
    columns = [group.column(c) for group in groups for c in range(group.num_columns)]
    return [column for column in columns if column.path_in_schema == name]


def awkward_table(rows):
    """Columns that lead the writer down each of its paths."""
    rng = random.Random(3)

    def column(make, kind=None, nulls=0.1):
        return pa.array([None if rng.random() < nulls else make(n) for n in range(rows)], kind)

    def tags(n):
        return [(f"k{rng.randrange(n + 1)}-{k}", rng.choice([None, "", f"v{n}"])) for k in range(n % 4)]

    return pa.table(
        {
            "serial": column(lambda n: n, pa.int32(), 0),
            "extremes": column(lambda n: rng.choice([-(2**63), 2**63 - 1, 0]) // (1 + n % 9000)),
            "few": column(lambda n: rng.choice(["", "road", "café", "é" * 99])),
            "outgrows": column(lambda n: "same" if n < 5000 else rng.randbytes(30).hex()),
            "sorted": column(lambda n: f"building/{n:09}"),
            "late": column(lambda n: "here" if n > rows - 9 else None, pa.string()),
            "nothing": column(lambda n: None, pa.string()),
            "smooth": column(lambda n: 1000 + rng.random()),
            "prices": column(lambda n: rng.randrange(300) / 100),
            "single": column(lambda n: rng.random(), pa.float32()),
            "flag": column(lambda n: n % 3 == 0),
            "day": column(lambda n: datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(99999))),
            "moment": column(lambda n: n * 10**9, pa.timestamp("us", "UTC")),
            "clock": column(lambda n: n * 1000, pa.time64("us")),
            "money": column(
                lambda n: decimal.Decimal(rng.randrange(-(10**20), 10**20)) / 100, pa.decimal128(25, 2)
            ),
            "blob": column(lambda n: rng.randbytes(n % 7), pa.binary()),
            "tags": column(tags, pa.map_(pa.string(), pa.string())),
        }
    )


class ParquetOutput(CommandTest):
    def test_every_reader_sees_the_same_values(self):
        table = awkward_table(50000)
        pq.write_table(table, self.dir / "in.parquet", row_group_size=9000)
        output = self.dir / "out.parquet"
        expected = duckdb.read_parquet(str(self.dir / "in.parquet"))
        for options in [
            [],
            ["--parquet-encodings", "compact"],
            ["--compression", "none"],
            ["--memory", "12M", "--row-group-size", "20000"],
        ]:
            with self.subTest(options):
                self.convert("in.parquet", output, "--if-exists", "overwrite", *options)
                ours = pq.ParquetFile(output, page_checksum_verification=True).read()
                ours.validate(full=True)
                self.assertTrue(ours.cast(table.schema).equals(table))
                self.assertTrue(
                    duckdb.read_parquet(str(output)).to_arrow_table().equals(expected.to_arrow_table())
                )
                self.assertTrue(
                    polars.read_parquet(output).equals(polars.read_parquet(self.dir / "in.parquet"))
                )
                self.check_statistics(output, table)

    def check_statistics(self, output, table):
        for name in set(table.column_names) - {"tags", "blob", "clock"}:
            start = 0
            for chunk in chunks(output, name):
                values = table[name][start : start + chunk.num_values]
                start += chunk.num_values
                self.assertEqual(chunk.statistics.null_count, values.null_count, name)
                self.assertTrue(chunk.has_column_index and chunk.has_offset_index, name)
                present = values.drop_null().to_pylist()
                if present and isinstance(present[0], str):
                    self.assertTrue(
                        chunk.statistics.min <= min(present) <= max(present) <= chunk.statistics.max
                    )
                elif present:
                    self.assertEqual(
                        (chunk.statistics.min, chunk.statistics.max), (min(present), max(present))
                    )

    def test_each_column_gets_an_encoding_that_suits_it(self):
        pq.write_table(awkward_table(30000), self.dir / "in.parquet")
        self.convert("in.parquet", "out.parquet", "--parquet-encodings", "compact")
        for name, expected in {
            "serial": {"DELTA_BINARY_PACKED"},
            "few": {"RLE_DICTIONARY"},
            "outgrows": {"RLE_DICTIONARY", "DELTA_LENGTH_BYTE_ARRAY"},
            "sorted": {"DELTA_BYTE_ARRAY"},
            "smooth": {"BYTE_STREAM_SPLIT"},
        }.items():
            self.assertEqual(
                set(chunks(self.dir / "out.parquet", name)[0].encodings) - {"RLE", "PLAIN"}, expected
            )

    def test_geometry_and_its_covering(self):
        source, output = write_lines(self.dir / "in", 20000), self.dir / "out.parquet"
        self.convert(source, output, "--row-group-size", "6000")
        ours, gdal = geopandas.read_parquet(output), geopandas.read_file(source)
        self.assertEqual(ours.crs.to_epsg(), 4326)
        np.testing.assert_array_equal(ours.get_coordinates(), gdal.get_coordinates())
        column = geo(output)["columns"]["geometry"]
        self.assertEqual(
            (column["geometry_types"], column["bbox"]), (["MultiLineString"], [*gdal.total_bounds])
        )
        box = (7, 47, 9, 49.5)
        inside = set(gdal.ID[gdal.intersects(shapely.box(*box))])
        self.assertTrue(inside)
        self.assertLessEqual(inside, set(geopandas.read_parquet(output, bbox=box).ID))
        self.assertEqual(inside, set(pyogrio.read_dataframe(output, bbox=box).ID))
        self.assertEqual(
            duckdb.sql(f"select count(geometry) from '{output}'").fetchone()[0], gdal.geometry.count()
        )
        self.assertEqual(polars.read_parquet(output).height, 20000)

    def test_no_prj_is_an_explicit_null(self):
        self.convert(shp.write(self.dir / "in", shp.points(2) | shp.ids(2)), "out.parquet", "--no-bbox")
        column = geo(self.dir / "out.parquet")["columns"]["geometry"]
        self.assertIsNone(column["crs"])
        self.assertNotIn("covering", column)
        self.assertEqual(pq.read_schema(self.dir / "out.parquet").names, ["geometry", "ID"])

    def test_measures_are_kept_and_named_only_in_version_2(self):
        source = shp.write(self.dir / "in", shp.geometry([shp.point(1, 2, 3, 4)]) | shp.ids(1))
        self.assertIn("measures", self.shapemill("convert", source, "one.parquet").stderr)
        self.assertEqual(geo(self.dir / "one.parquet")["columns"]["geometry"]["geometry_types"], [])
        self.assertEqual(geopandas.read_parquet(self.dir / "one.parquet").geometry[0].m, 4)
        self.convert(source, "two.parquet", "--geoparquet-version", "2.0")
        column = geo(self.dir / "two.parquet")["columns"]["geometry"]
        self.assertEqual((column["geometry_types"], column["bbox"]), (["Point ZM"], [1, 2, 3, 4] * 2))
        statistics = chunks(self.dir / "two.parquet", "geometry")[0].geo_statistics
        found = (
            statistics.geospatial_types,
            statistics.xmax,
            statistics.ymin,
            statistics.zmax,
            statistics.mmin,
        )
        self.assertEqual(found, ([3001], 1, 2, 3, 4))
        self.assertIsNone(pyogrio.read_info(self.dir / "two.parquet")["crs"])

    def test_version_2_carries_the_crs_to_every_reader(self):
        output = self.dir / "out.parquet"
        self.convert(
            write_lines(self.dir / "in", 99), output, "--geoparquet-version", "2.0", "--crs", "EPSG:26918"
        )
        self.assertEqual(pyogrio.read_info(output)["crs"], "EPSG:26918")
        self.assertEqual(geopandas.read_parquet(output).crs.to_epsg(), 26918)
        self.assertRegex(str(duckdb.read_parquet(str(output)).types[0]), "GEOMETRY.*26918")

    def test_row_groups_end_on_rows_bytes_or_a_change_of_value(self):
        (self.dir / "in.csv").write_text("key,pad\n" + "".join(f"{n // 70},{'x' * 96}\n" for n in range(300)))
        for options, expected in [
            (["--row-group-size", "128"], [128, 128, 44]),
            (["--row-group-bytes", "20000", "--column-type", "key=int32"], [200, 100]),
            (["--row-group-size", "100", "--keep-together", "key"], [140, 140, 20]),
        ]:
            self.convert("in.csv", "out.parquet", "--if-exists", "overwrite", *options)
            self.assertEqual(
                [chunk.num_values for chunk in chunks(self.dir / "out.parquet", "key")], expected
            )

    def test_an_empty_layer_opens(self):
        self.convert(shp.write(self.dir / "in", shp.points(0) | shp.ids(0)), "out.parquet")
        self.assertEqual(len(geopandas.read_parquet(self.dir / "out.parquet")), 0)
        self.assertEqual(polars.read_parquet(self.dir / "out.parquet").height, 0)
