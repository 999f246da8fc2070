"""Rows from memory: shapemill.write, fed by each library that makes Arrow streams, and judged by others."""

import contextlib
import datetime
import decimal
import json
import os
import random
import sqlite3
import struct
import subprocess
import sys
import uuid
import warnings
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely
from pyproj import CRS

import shapemill
from harness import HANG_SECONDS, CommandTest

TRIANGLE = "POLYGON ((0 0, 0 9, 9 9, 0 0))"
TWO_TRIANGLES = "MULTIPOLYGON (((0 0, 0 1, 1 1, 0 0)), ((5 5, 5 6, 6 6, 5 5)))"


def geometry_field(name="geometry", kind=None, extension="geoarrow.wkb", **about):
    metadata = {"ARROW:extension:name": extension, "ARROW:extension:metadata": json.dumps(about)}
    return pa.field(name, kind or pa.binary(), metadata=metadata)


def with_shapes(shapes, field=None, **columns):
    field = field or geometry_field(crs="EPSG:3857")
    wkb = [shape if isinstance(shape, bytes) else shapely.to_wkb(shapely.from_wkt(shape)) for shape in shapes]
    table = pa.table({"n": range(len(shapes)), **columns})
    return table.append_column(field, pa.array(wkb, pa.binary()).cast(field.type))


def points(count, **columns):
    return with_shapes([f"POINT ({n} {n % 7})" for n in range(count)], **columns)


def stream(*tables):
    """Can be read only once. An exception among the tables is raised in its turn."""

    def batches():
        for table in tables:
            if isinstance(table, Exception):
                raise table
            yield from table.to_batches()

    return pa.RecordBatchReader.from_batches(tables[0].schema, batches())


def frame(path):
    return geopandas.read_parquet(path) if path.endswith(".parquet") else pyogrio.read_dataframe(path)


def shapes_in(path):
    return [None if shape is None else shape.wkt for shape in frame(path).geometry]


def column(path, name):
    return pq.read_table(path)[name].to_pylist()


def geo_key(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


class WriteTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.dir)
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore")

    def write(self, rows, output="out.parquet", **options):
        return shapemill.write(rows, output, if_exists="overwrite", **options)

    def assertRefused(self, rows, message, output="refused.parquet", **options):
        before = sorted(os.listdir())
        with self.assertRaisesRegex(shapemill.Error, message):
            shapemill.write(rows, output, **options)
        self.assertEqual(sorted(os.listdir()), before)


class Frames(WriteTest):
    def test_a_frame_goes_to_each_format(self):
        shapes = [shapely.box(n / 7, 0, n / 7 + 1, 1, ccw=False) for n in range(500)]
        rows = geopandas.GeoDataFrame({"n": range(500), "name": "Köln"}, geometry=shapes, crs=4326)
        for output in ("a.parquet", "a.gpkg", "a.fgb", "a.shp", "a.shp.zip", "a.geojsonl", "a.csv"):
            with self.subTest(output):
                self.assertEqual(self.write(rows, Path(output)).rows_out, 500)
                got = frame(output).astype({"n": int}).sort_values("n", ignore_index=True)
                if output == "a.csv":
                    got = got.set_geometry(shapely.from_wkt(got["geometry"]), crs=4326)
                self.assertEqual(got["name"].tolist(), ["Köln"] * 500)
                self.assertTrue(got.geom_equals(rows.geometry).all())
                self.assertTrue(got.crs.equals(4326, ignore_axis_order=True))

    def test_types_and_missing_values_are_kept(self):
        moment = pd.Timestamp("2024-05-01 10:30:00.25", tz="Europe/Paris")
        values = {
            "count": pd.array([2**53 + 1, None], "Int64"),
            "open": pd.array([True, None], "boolean"),
            "use": pd.Categorical([None, "farm"]),
            "seen": [moment, pd.NaT],
            "took": [pd.Timedelta(seconds=90), pd.NaT],
            7: [1.5, np.nan],
            "month": pd.PeriodIndex(["2020-01", None], freq="M"),
        }
        self.write(geopandas.GeoDataFrame(values, geometry=[shapely.Point(1, 2, 3), None], crs=27700))
        got = pq.read_table("out.parquet").drop_columns(["geometry", "bbox"])
        first = [2**53 + 1, True, None, moment, datetime.timedelta(seconds=90), 1.5, "2020-01"]
        self.assertEqual(
            [[*row.values()] for row in got.to_pylist()], [first, [None, None, "farm"] + [None] * 4]
        )
        self.assertEqual(got.schema.field("seen").type.tz, "Europe/Paris")
        self.assertEqual(shapes_in("out.parquet"), ["POINT Z (1 2 3)", None])

    def test_long_shapes_have_the_wkb_that_shapely_gives_them(self):
        disc = shapely.Point(0.1, 0.2).buffer(9)
        others = [disc - disc.buffer(-5), shapely.force_3d(disc, 1), shapely.MultiPolygon([disc]), None]
        others += [
            disc.exterior,
            shapely.Polygon(),
            shapely.LineString(),
            disc.centroid,
            (disc - disc.buffer(-5)).boundary,
        ]
        for usual in (disc, shapely.LineString(disc.exterior), shapely.MultiLineString([disc.exterior])):
            shapes = ([usual] * 40 + others) * 5
            self.write(geopandas.GeoSeries(shapes))
            self.assertEqual(column("out.parquet", "geometry"), list(shapely.to_wkb(shapes, flavor="iso")))

    def test_a_column_of_mixed_objects_is_named(self):
        with self.assertRaisesRegex(TypeError, "'mixed'.*astype"):
            self.write(pd.DataFrame({"mixed": [1, "a"]}))

    def test_an_index_is_a_column_only_if_it_has_a_name(self):
        plain = pd.DataFrame({"a": [3, 1, 2], "b": ["x", "y", "z"]})
        for rows in (plain, geopandas.GeoDataFrame(plain, geometry=[shapely.Point(1, 2)] * 3)):
            for given, names in (
                (rows.sort_values("a"), "a b"),
                (rows.rename_axis("id"), "id a b"),
                (rows.set_index("b", append=True), "b a"),
                (rows.set_index("b", drop=False), "a b"),
                (rows.iloc[:0], "a b"),
            ):
                self.write(given)
                got = [
                    name for name in pq.read_schema("out.parquet").names if name not in ("geometry", "bbox")
                ]
                self.assertEqual(got, names.split())
                self.assertEqual(column("out.parquet", "a"), given["a"].tolist())

    def test_the_active_geometry_is_primary_and_another_keeps_its_crs(self):
        centre = geopandas.GeoSeries.from_wkt(["POINT (1 2)"], crs=4326)
        outline = geopandas.GeoSeries.from_wkt([TRIANGLE], crs=3857)
        self.write(geopandas.GeoDataFrame({"centre": centre, "outline": outline}, geometry="outline"))
        got = frame("out.parquet")
        self.assertEqual((got.geometry[0].wkt, got.crs.to_epsg()), (TRIANGLE, 3857))
        self.assertEqual((got["centre"][0].wkt, got["centre"].crs.to_epsg()), ("POINT (1 2)", 4326))

    def test_a_series_with_no_crs_is_not_taken_for_wgs_84(self):
        self.write(geopandas.GeoSeries([shapely.Point(1, 2)]))
        self.assertEqual((shapes_in("out.parquet"), frame("out.parquet").crs), (["POINT (1 2)"], None))

    def test_rows_and_paths_are_not_mistaken_for_each_other(self):
        Path("a.csv").write_text("lon,lat\n8,9\n")
        for rows in (pd.DataFrame({"a.csv": [1]}), polars.DataFrame({"a.csv": [1]}), points(1)):
            with self.assertRaisesRegex(TypeError, r"shapemill\.write"):
                shapemill.convert(rows, "out.parquet")
        with self.assertRaisesRegex(TypeError, "convert"):
            self.write("a.csv")
        self.assertEqual(shapemill.convert(pd.Series(["a.csv"]), "out.parquet").rows_out, 1)


class Geometries(WriteTest):
    def test_each_spelling_of_a_crs_is_read(self):
        crs = CRS(2263)
        for spelling in (crs.to_json_dict(), crs.to_json(), crs.to_wkt(), "EPSG:2263", "2263"):
            self.write(with_shapes([TRIANGLE], geometry_field("shape", crs=spelling)), "out.gpkg")
            self.assertEqual((shapes_in("out.gpkg"), frame("out.gpkg").crs.to_epsg()), ([TRIANGLE], 2263))

    def test_wkb_of_each_layout_and_wkt_are_read(self):
        shapes = ["POINT (1 2)", "MULTIPOINT EMPTY", None, TRIANGLE]
        kinds = (pa.large_binary(), pa.binary_view(), pa.dictionary(pa.int8(), pa.binary()))
        tables = [with_shapes(shapes, geometry_field(kind=kind)) for kind in kinds]
        tables.append(with_shapes(shapes, geometry_field(extension="ogc.wkb")))
        tables.append(pa.table([shapes], pa.schema([geometry_field("text", pa.string(), "geoarrow.wkt")])))
        for table in tables:
            self.write(table)
            self.assertEqual(shapes_in("out.parquet"), shapes)

    def test_each_native_layout_is_read_from_a_slice(self):
        for text in (
            "POINT (1 2)",
            "POINT Z (1 2 3)",
            "LINESTRING (0 0, 1 1)",
            "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 4, 8 1, 5 1))",
            "MULTIPOINT ((1 2), (3 4))",
            "MULTILINESTRING Z ((0 0 1, 1 1 2), (2 2 3, 3 3 4))",
            TWO_TRIANGLES,
        ):
            shape = shapely.from_wkt(text)
            shapes = geopandas.GeoSeries([shapely.affinity.translate(shape, 50), shape, None], crs=25832)
            rows = geopandas.GeoDataFrame({"geometry": shapes, "other": shapes})
            for interleaved in (True, False):
                with self.subTest(text, interleaved=interleaved):
                    self.write(
                        pa.table(rows.to_arrow(geometry_encoding="geoarrow", interleaved=interleaved))[1:]
                    )
                    got = frame("out.parquet")
                    self.assertEqual([*got.geometry, *got["other"]], [shape, None] * 2)
                    self.assertEqual((got.crs.to_epsg(), got["other"].crs.to_epsg()), (25832, 25832))

    def test_a_measure_is_not_taken_for_a_height(self):
        kinds = [pa.list_(pa.field("xym", pa.float64()), 3), pa.struct(dict.fromkeys("xym", pa.float64()))]
        for kind in kinds:
            field = geometry_field(kind=kind, extension="geoarrow.point")
            self.write(pa.table([pa.array([(1, 2, 3)], kind)], pa.schema([field])), "out.csv")
            self.assertIn("POINT M (1 2 3)", Path("out.csv").read_text())

    def test_a_geo_key_names_the_geometry_and_its_covering(self):
        rows = geopandas.GeoDataFrame({"n": [1]}, geometry=[shapely.from_wkt(TRIANGLE)], crs=4269)
        for encoding in ("WKB", "geoarrow"):
            rows.rename_geometry("edge").to_parquet(
                "in.parquet", geometry_encoding=encoding, write_covering_bbox=True
            )
            table = pq.read_table("in.parquet")
            metadata = table.schema.metadata | {b"licence": b"CC0"}
            bare = pa.schema([field.remove_metadata() for field in table.schema], metadata)
            self.write(pa.Table.from_arrays(table.columns, schema=bare))
            self.assertEqual(sorted(pq.read_schema("out.parquet").names), ["bbox", "geometry", "n"])
            self.assertEqual(
                (shapes_in("out.parquet"), frame("out.parquet").crs.to_epsg()), ([TRIANGLE], 4269)
            )
            self.assertEqual(pq.read_metadata("out.parquet").metadata[b"licence"], b"CC0")

    def test_unmarked_bytes_are_a_geometry_only_on_request(self):
        rows = with_shapes([TRIANGLE], pa.field("geom", pa.binary()))
        self.assertIn("--geometry-column", self.write(rows).warnings[0])
        self.write(rows, geometry_column="geom", crs=3857)
        self.assertEqual(shapes_in("out.parquet"), [TRIANGLE])

    def test_damaged_geometries_are_bad_rows(self):
        kind = pa.list_(pa.list_(pa.float64(), 2))
        lines = pa.array([[[0, 0], [1, 1]], [[0, 0], None], [[2, 2], [3, 3]]], kind)
        for rows in (
            with_shapes(["POINT (1 2)", b"\1\2\0\0\0\xff\xff\xff\x7f", "POINT (3 4)"]),
            pa.table({"n": range(3)}).append_column(geometry_field("g", kind, "geoarrow.linestring"), lines),
        ):
            self.assertRefused(rows, "record 2")
            self.assertEqual(self.write(rows, on_error="skip").rows_skipped, 1)
            self.assertEqual(column("out.parquet", "n"), [0, 2])

    def test_wide_arcs_stay_inside_the_ceiling(self):
        circle = struct.pack("<BII6d", 1, 8, 3, 0, 0, 2e5, 0, 0, 0)
        marked = with_shapes(["POINT (1 2)"] * 50 + [circle] * 120)
        self.assertEqual(self.write(marked, memory="12M", compression="none").rows_out, 170)
        plain = pa.table({"shape": ["CIRCULARSTRING (0 0, 200000 0, 0 0)"] * 120})
        self.write(plain, memory="12M", compression="none", geometry_column="shape", crs=3857)
        self.assertGreater(len(frame("out.parquet").geometry.iloc[-1].coords), 5000)


class Sources(WriteTest):
    def test_a_stream_from_gdal_keeps_its_crs(self):
        self.write(points(3), "in.shp", crs=4267)
        with pyogrio.open_arrow("in.shp") as (_, rows):
            self.write(rows)
        self.assertEqual(
            (shapes_in("out.parquet"), frame("out.parquet").crs.to_epsg()), (shapes_in("in.shp"), 4267)
        )

    def test_polars_and_duckdb_are_sources(self):
        names = ["a name of more than twelve bytes", None]
        towns = polars.DataFrame({"town": names, "east": [1.5, 3.0], "north": [2, 4], "none": [None, None]})
        towns = towns.with_columns(kind=polars.col("town").cast(polars.Categorical))
        for rows in (towns, duckdb.from_arrow(towns.to_arrow())):
            self.write(rows, x_column="east", y_column="north", crs=27700)
            self.assertEqual(shapes_in("out.parquet"), ["POINT (1.5 2)", "POINT (3 4)"])
            self.assertEqual([column("out.parquet", name) for name in ("town", "kind")], [names, names])

    def test_writing_what_read_gives_loses_nothing(self):
        primary = geometry_field(crs="EPSG:7843", edges="spherical", epoch=2021.5)
        rows = with_shapes(
            [TRIANGLE, None],
            primary,
            seen=pa.array([1, None], pa.timestamp("ms", "Asia/Tokyo")),
            took=pa.array([5, None], pa.duration("ms")),
            tags=pa.array([[("a", "b")], None], pa.map_(pa.string(), pa.string())),
        ).append_column(geometry_field("centre", crs="EPSG:3857"), pa.array([shapely.Point(1, 2).wkb, None]))
        self.write(rows, "in.parquet")
        columns = geo_key("in.parquet")["columns"]
        self.assertEqual((columns["geometry"]["edges"], columns["geometry"]["epoch"]), ("spherical", 2021.5))
        self.assertEqual(columns["centre"]["crs"]["id"]["code"], 3857)
        self.write(shapemill.read("in.parquet"))
        self.assertEqual(geo_key("out.parquet"), geo_key("in.parquet"))
        for name in ("seen", "took", "tags"):
            self.assertEqual(pq.read_table("out.parquet")[name], rows[name])
        shapemill.verify("out.parquet", source="in.parquet")

    def test_geojson_keeps_its_ids_and_objects_through_a_stream(self):
        feature = {"type": "Feature", "id": 7, "properties": {"more": {"a": [1]}}, "geometry": None}
        Path("in.geojsonl").write_text(json.dumps(feature))
        self.write(shapemill.read("in.geojsonl"), "out.geojsonl")
        self.assertEqual(json.loads(Path("out.geojsonl").read_text()), feature)


def samples():
    """Columns of 40 values with nulls among them, of every type that is carried."""

    def of(make, kind):
        return pa.array([make(n) if n % 3 else None for n in range(40)], kind)

    def word(n):
        return "語é"[: n % 3] * n

    day, texts = datetime.date(1969, 12, 20), of(word, pa.string())
    person = pa.struct({"name": pa.string_view(), "ranks": pa.list_(pa.int16())})
    decimals = (pa.decimal32(7, 2), pa.decimal64(12, 2), pa.decimal128(30, 2), pa.decimal256(30, 2))
    lists = (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    return [
        pa.nulls(40),
        of(lambda n: n % 2 == 0, pa.bool_()),
        *(of(lambda n: n - 20, kind) for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64())),
        *(of(lambda n, bits=bits: 2**bits - n, f"uint{bits}") for bits in (8, 16, 32, 64)),
        *(of(lambda n: n / -4, pa.float64()).cast(kind) for kind in ("float16", "float32", "float64")),
        *(of(lambda n: decimal.Decimal(n - 20) / 4, kind) for kind in decimals),
        *(texts.cast(kind) for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary_view())),
        of(lambda n: bytes([n] * 3), pa.binary(3)),
        *(of(lambda n: day + datetime.timedelta(n), kind) for kind in (pa.date32(), pa.date64())),
        *(of(lambda n: datetime.time(1, 2, n), kind) for kind in ("time32[s]", "time32[ms]", "time64[us]")),
        *(of(lambda n: (n - 20) * 1000, pa.timestamp(unit, "UTC")) for unit in ("s", "ms", "us", "ns")),
        of(lambda n: n, pa.duration("s")),
        texts.dictionary_encode(),
        texts.dictionary_encode(null_encoding="encode").cast(pa.dictionary(pa.uint8(), pa.large_string())),
        pa.RunEndEncodedArray.from_arrays([7, 8, 30, 40], ["a", None, "b", "c"]),
        *(of(lambda n: [word(n), None] * (n % 4), kind(pa.string())) for kind in lists),
        of(lambda n: [n, None], pa.list_(pa.int64(), 2)),
        of(lambda n: [(word(n), [n])] * (n % 2), pa.map_(pa.string(), pa.list_(pa.int32()))),
        of(lambda n: {"name": word(n), "ranks": [n] if n % 2 else None}, person),
        of(lambda n: [{"name": word(n)}, None], pa.list_(person)),
    ]


class Values(WriteTest):
    def test_every_type_is_read_from_random_slices(self):
        table = points(40, **{f"c{n}": values for n, values in enumerate(samples())})
        whole, chance = table.to_batches()[0], random.Random(1)
        batches = [whole.slice(chance.randrange(40), chance.randrange(20)) for _ in range(30)]
        self.write(pa.RecordBatchReader.from_batches(table.schema, batches), nested="keep")
        want, got = pa.Table.from_batches(batches), pq.read_table("out.parquet")
        for field in table.schema:
            self.assertEqual(got[field.name].to_pylist(), want[field.name].to_pylist(), field.type)

    def test_each_batch_has_its_own_dictionary(self):
        def uses(indexes, words):
            return points(3, use=pa.DictionaryArray.from_arrays(pa.array(indexes, pa.int8()), words))

        self.write(stream(uses([0, None, 1], ["farm", "wood"]), uses([2, 1, 0], ["lake", None, "road"])))
        self.assertEqual(column("out.parquet", "use"), ["farm", None, "wood", "road", None, "lake"])

    def test_extension_types_keep_their_meaning(self):
        key = uuid.UUID(int=2**100)
        extras = {
            "key": pa.array([key.bytes], pa.uuid()),
            "open": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2], pa.int8())),
            "more": pa.array(['{"a":[1]}'], pa.json_()),
        }
        self.write(points(1, **extras), "out.geojsonl", crs=4326)
        got = json.loads(Path("out.geojsonl").read_text())["properties"]
        self.assertEqual(got, {"n": 0, "key": str(key), "open": True, "more": {"a": [1]}})

    def test_structs_are_flattened_or_kept_as_from_a_file(self):
        inner = pa.array([{"town": "Ash", "zip": 1}, {"town": "Elm", "zip": 2}, {"town": "Oak", "zip": 3}])
        place = pa.StructArray.from_arrays(
            [inner, pa.array("abc")], ["at", "id"], mask=pa.array([False, True, False])
        )
        rows = points(3, place=place)
        pq.write_table(rows, "in.parquet")
        for options in ({}, {"nested": "keep", "exclude": ["place.at.zip"], "where": '"place.at.zip" > 1'}):
            self.write(rows, "got.csv", **options)
            shapemill.convert(
                "in.parquet", "want.csv", if_exists="overwrite", geometry_column="geometry", **options
            )
            self.assertEqual(Path("got.csv").read_text(), Path("want.csv").read_text())

    def test_a_type_that_cannot_be_carried_must_be_left_out(self):
        rows = points(1, span=pa.array([(1, 2, 3)], pa.month_day_nano_interval()))
        self.assertRefused(rows, "span is an interval.*--exclude")
        self.assertEqual(self.write(rows, exclude=["span"]).rows_out, 1)

    def test_text_that_is_not_utf_8_is_a_bad_row(self):
        rows = points(3, name=pa.array([b"ok", b"\xc3", b"\xa9"]).view(pa.string()))
        self.assertRefused(rows, "record 2.*UTF-8")
        self.write(rows, on_error="skip")
        self.assertEqual(column("out.parquet", "name"), ["ok"])


class Jobs(WriteTest):
    def test_no_rows_still_make_a_layer(self):
        self.write(pa.RecordBatchReader.from_batches(points(1).schema, []), "out.gpkg")
        self.assertEqual(
            (list(frame("out.gpkg")), frame("out.gpkg").crs.to_epsg()), (["n", "geometry"], 3857)
        )

    def test_options_apply(self):
        options = {"rename": {"n": "id"}, "where": "id > 3", "bbox": (0, 0, 9, 9), "exclude": ["note"]}
        report = self.write(points(20, note=["x"] * 20), sort="hilbert", row_id="row", to_crs=4326, **options)
        got = frame("out.parquet")
        self.assertEqual((sorted(got["id"]), report.rows_filtered), ([4, 5, 6, 7, 8, 9], 14))
        self.assertEqual((sorted(got), got.crs.to_epsg()), (["geometry", "id", "row"], 4326))

    def test_a_stream_is_partitioned_but_is_no_batch(self):
        self.write(stream(points(6, side=["a", "b"] * 3)), "parts", partition_by="side")
        self.assertEqual(column("parts/side=b", "n"), [1, 3, 5])
        self.assertRefused(points(1), "is a folder", "parts/")

    def test_an_existing_output_is_replaced_only_on_request(self):
        self.write(points(2), "out.gpkg")
        self.assertRefused(points(3), "already exists", "out.gpkg")
        for policy, rows in (("skip", 2), ("verify", 3)):
            shapemill.write(points(3), "out.gpkg", if_exists=policy)
            self.assertEqual(len(frame("out.gpkg")), rows)

    def test_late_rows_come_out_as_they_would_from_a_file(self):
        early = with_shapes(["POINT (1 2)", "POINT EMPTY", None] * 3000, note=["x"] * 9000)
        multi = with_shapes(["MULTIPOINT (1 2)", "POINT (3 4)", "MULTIPOINT EMPTY"], note=["y" * 200] * 3)
        line = with_shapes(["LINESTRING (0 0, 1 1)"], note=[""])

        def stored(path):
            with contextlib.closing(sqlite3.connect(path)) as database:
                return [
                    database.execute(f"SELECT * FROM {name}").fetchall()
                    for name in ("t", "gpkg_geometry_columns")
                ]

        for tables in ([early, multi, early], [early, multi, early, line, multi], [multi, early, line]):
            self.write(stream(*tables), "in.parquet")
            self.write(stream(*tables), "got.gpkg", output_layer="t")
            shapemill.convert("in.parquet", "want.gpkg", output_layer="t", if_exists="overwrite")
            self.assertTrue(stored("got.gpkg") == stored("want.gpkg"))  # A diff would take minutes.
        self.write(stream(early, multi), "got.shp")
        self.assertEqual(frame("got.shp")["note"].tolist(), ["x"] * 9000 + ["y" * 200] * 3)
        self.assertEqual(shapes_in("got.shp")[0], "MULTIPOINT ((1 2))")

    def test_a_failing_stream_leaves_nothing(self):
        tables = [points(5000, side=["a", "b"] * 2500)] * 30
        for output, options in (
            *((f"out.{extension}", {}) for extension in ("parquet", "gpkg", "shp", "fgb", "csv")),
            ("out.parquet", {"sort": "hilbert", "memory": "16M"}),
            ("parts", {"partition_by": "side"}),
        ):
            self.assertRefused(
                stream(*tables, ValueError("the source broke")), "the source broke$", output, **options
            )

    def test_a_long_stream_and_one_large_array_stay_inside_the_ceiling(self):
        script = """
import numpy, pyarrow as pa, shapemill
from test_arrow_input import points, stream
def peak(): return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 1024
noise = pa.py_buffer(numpy.random.default_rng(1).integers(0, 256, 40_000_000, "uint8"))
table = points(2000, noise=pa.Array.from_buffers(pa.binary(20_000), 2000, [None, noise]))
shapemill.write(table[:2], "small.gpkg")
before = peak()
for output in ("out.parquet", "out.gpkg"):
    assert shapemill.write(stream(table, *[table[:50]] * 30), output, memory="16M").rows_out == 3500
print(peak() - before)"""
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        growth = subprocess.check_output(
            [sys.executable, "-c", script], env=environment, timeout=HANG_SECONDS
        )
        self.assertLess(float(growth), 16)
