"""Types that say more than Parquet's own: durations, zones, JSON, VARIANT and boxes."""

import datetime as dt
import json
import math
import subprocess
from decimal import Decimal

import duckdb
import geopandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely

import parquets
from harness import CommandTest

SIDES = ["xmin", "ymin", "xmax", "ymax"]


class TableTest(CommandTest):
    def save(self, name, columns, metadata=None, **options):
        """With the point (row, 2) in each row."""
        rows = len(next(iter(columns.values())))
        table = pa.table({**columns, "geometry": [shapely.Point(row, 2).wkb for row in range(rows)]})
        table = table.replace_schema_metadata(parquets.geo_key() | (metadata or {}))
        pq.write_table(table, self.dir / name, **options)
        return table

    def read(self, name="out.parquet"):
        return pq.read_table(self.dir / name)

    def checked(self, source, output, *options):
        report = self.convert(source, output, *options)
        self.shapemill("verify", output, "--source", source)
        return report

    def properties(self, source):
        self.checked(source, "out.geojson", "--if-exists", "overwrite")
        features = json.loads((self.dir / "out.geojson").read_text())["features"]
        return [feature["properties"] for feature in features]


class UnitsAndZones(TableTest):
    def test_they_are_kept_at_any_depth_and_beside_every_other_type(self):
        oslo, wait = pa.timestamp("us", "Europe/Oslo"), pa.duration("ms")
        columns = {unit: pa.array([5, None], pa.duration(unit)) for unit in ["s", "ms", "us", "ns"]} | {
            "oslo": pa.array([1, None], oslo),
            "offset": pa.array([1, 2], pa.timestamp("ms", "+05:00")),
            "utc": pa.array([1, 2], pa.timestamp("us", "UTC")),
            "local": pa.array([1, 2], pa.timestamp("us")),
            "waits": pa.array([[1, None], []], pa.list_(wait)),
            "stops": pa.array([[("a", 1)], None], pa.map_(pa.string(), oslo)),
            "trip": pa.array([{"at": 1, "for": 2}, None], pa.struct({"at": oslo, "for": wait})),
            "small": pa.array([1, 2], pa.int32()),
            "single": pa.array([1.5, 2], pa.float32()),
            "time": [dt.time(1), None],
        }
        plain = [True, 1, 1.5, "a", b"b", Decimal("1.25"), dt.date(2020, 1, 2)]
        columns |= {f"plain{n}": [value, None] for n, value in enumerate(plain)}
        table = self.save("in.parquet", columns, {"licence": "CC0"})
        report = self.checked("in.parquet", "out.parquet", "--nested", "keep")
        names = list(columns)
        self.assertTrue(self.read().select(names).equals(table.select(names)))
        self.assertEqual(self.read().schema.metadata[b"licence"], b"CC0")
        self.assertEqual(geopandas.read_parquet(self.dir / "out.parquet", ["geometry"]).geometry[1].x, 1)
        ours, theirs = (polars.read_parquet(self.dir / name) for name in ["out.parquet", "in.parquet"])
        self.assertTrue(ours.select(names).equals(theirs.select(names)))
        self.assertTrue(any("GDAL passes over" in warning for warning in report["warnings"]))

    def test_from_polars(self):
        frame = polars.DataFrame({"wait": [dt.timedelta(seconds=2)], "at": [dt.datetime(2020, 1, 1)]})
        frame = frame.with_columns(polars.col("at").dt.replace_time_zone("Asia/Tokyo"))
        frame.write_parquet(self.dir / "in.parquet")
        self.checked("in.parquet", "out.parquet")
        self.assertTrue(polars.read_parquet(self.dir / "out.parquet").equals(frame))

    def test_beside_metadata_that_is_larger_than_the_ceiling(self):
        table = self.save("in.parquet", {"wait": pa.array([5], pa.duration("s"))}, {"big": "x" * 9_000_000})
        self.convert("in.parquet", "out.parquet", "--memory", "8M")
        self.assertEqual(self.read()["wait"], table["wait"])

    def test_a_merge_takes_the_finer_unit_and_spells_durations_among_other_values(self):
        self.save("s.parquet", {"wait": pa.array([5], pa.duration("s"))})
        self.save("ms.parquet", {"wait": pa.array([-1500], pa.duration("ms"))})
        self.save("bare.parquet", {"wait": [7]})
        self.convert("s.parquet", "ms.parquet", "out.parquet")
        self.assertEqual(self.read()["wait"].chunk(0), pa.array([5000, -1500], pa.duration("ms")))
        self.convert("s.parquet", "ms.parquet", "bare.parquet", "text.parquet")
        self.assertEqual(self.read("text.parquet")["wait"].to_pylist(), ["PT5S", "-PT1.5S", "7"])
        warnings = self.convert("s.parquet", "ms.parquet", "out.csv")["warnings"]
        self.assertIn('"wait" is a duration, which csv holds as a bare number of ms', warnings)

    def test_a_merge_of_different_zones_is_in_utc(self):
        for name, zone in [("a", "Europe/Oslo"), ("b", "Europe/Oslo"), ("c", "Asia/Tokyo")]:
            self.save(f"{name}.parquet", {"at": pa.array([1], pa.timestamp("us", zone))})
        for names, zone in [("ab", "Europe/Oslo"), ("acb", "UTC")]:
            self.convert(*(f"{name}.parquet" for name in names), f"{names}.parquet")
            self.assertEqual(self.read(f"{names}.parquet")["at"].type.tz, zone)


class Json(TableTest):
    VALUES = [{"a": 1, "b": ["x", {"c": None}]}, {"a": "é", "z": 1.5}, [1, [2]], "[ 1 ]", "a", 7, True, None]

    def save_variants(self, rows):
        query = f"SELECT v, from_hex('{shapely.Point(1, 2).wkb_hex}') AS geometry FROM variants"
        key = parquets.geo_key()["geo"]
        rows.query("variants", f"COPY ({query}) TO '{self.dir}/in.parquet' (KV_METADATA {{geo: '{key}'}})")

    def test_a_variant_becomes_json(self):
        # DuckDB shreds the commonest type of value, and leaves the rest in binary.
        for common in [{"a": 2}, [3], "text", 4]:
            values = [common] * 20 + self.VALUES
            texts = pa.table({"text": [json.dumps(value) for value in values]})
            self.save_variants(duckdb.from_arrow(texts).select("text::JSON::VARIANT AS v"))
            self.assertEqual([row["v"] for row in self.properties("in.parquet")], values)
            for nested in ["keep", "flatten"]:
                self.checked("in.parquet", "out.parquet", "--nested", nested, "--if-exists", "overwrite")
                self.assertEqual([row["v"] for row in self.properties("out.parquet")], values)

    def test_the_types_inside_a_variant(self):
        cells = {
            "-3::TINYINT": -3,
            "-300::SMALLINT": -300,
            "(-5000000000)::BIGINT": -5000000000,
            "1.5::FLOAT": 1.5,
            "(-1.25)::DECIMAL(9,2)": -1.25,
            "1.25::DECIMAL(30,2)": 1.25,
            "DATE '1960-01-02'": "1960-01-02",
            "TIME '01:02:03'": "01:02:03",
            "TIMESTAMPTZ '2020-01-02 03:04:05Z'": "2020-01-02T03:04:05Z",
            "TIMESTAMP_NS '2020-01-02 03:04:05.000000001'": "2020-01-02T03:04:05.000000001",
            "'A'::BLOB": "41",
            "repeat('x', 99)": "x" * 99,
            "'01234567-89ab-cdef-0123-456789abcdef'::UUID": "01234567-89ab-cdef-0123-456789abcdef",
        }
        rows = ", ".join(f"(({cell})::VARIANT)" for cell in cells)
        self.save_variants(duckdb.sql(f"FROM (VALUES {rows}) AS rows(v)"))
        self.assertEqual([row["v"] for row in self.properties("in.parquet")], list(cells.values()))

    def test_json_columns_are_objects_again_in_geojson(self):
        row = {"hours": {"mon": [8, 9]}, "note": "[1]"}
        feature = {"type": "Feature", "properties": row, "geometry": {"type": "Point", "coordinates": [1, 2]}}
        (self.dir / "in.geojson").write_text(json.dumps(feature))
        for extension in ["gpkg", "fgb", "parquet"]:
            subprocess.run(["ogr2ogr", f"gdal.{extension}", "in.geojson"], cwd=self.dir, check=True)
            self.convert("in.geojson", f"ours.{extension}")
            for writer in ["gdal", "ours"]:
                self.assertEqual(self.properties(f"{writer}.{extension}"), [row], (writer, extension))

    def test_verify_finds_a_changed_object(self):
        self.save("in.parquet", {"v": pa.array(['{ "a": "b c" }', "1.50", "[1.50]"], pa.json_())})
        self.assertEqual(self.properties("in.parquet"), [{"v": {"a": "b c"}}, {"v": 1.5}, {"v": [1.5]}])
        output = self.dir / "out.geojson"
        output.write_text(output.read_text().replace("b c", "bc"))
        self.shapemill("verify", output, "--source", "in.parquet", expect=1)


class Boxes(TableTest):
    PIXELS = dict(zip(SIDES, [110.0, 220.0, 330.0, 440.0], strict=True))

    def coverings(self, rows):
        return [dict(zip(SIDES, [row, 2.0, row + 1e-7, 2.0], strict=True)) for row in map(float, range(rows))]

    def test_a_box_that_is_not_the_geometrys_is_data(self):
        self.save("in.parquet", {"bbox": [self.PIXELS]})
        self.checked("in.parquet", "out.csv")
        self.assertIn("110,220,330,440", (self.dir / "out.csv").read_text())
        self.checked("in.parquet", "kept.parquet", "--nested", "keep")
        self.assertEqual(self.read("kept.parquet")["bbox_1"].to_pylist(), [self.PIXELS])
        self.checked("in.parquet", "out.parquet")
        row = pyogrio.read_dataframe(self.dir / "out.parquet", bbox=(-1, 1, 1, 3)).drop(columns="geometry")
        self.assertEqual(row.values.tolist(), [list(self.PIXELS.values())])
        self.assertEqual(len(geopandas.read_parquet(self.dir / "out.parquet", bbox=(-1, 1, 1, 3))), 1)

    def test_an_undeclared_covering_is_not(self):
        self.save("in.parquet", {"n": range(99), "bbox": self.coverings(99)})
        self.checked("in.parquet", "out.gpkg")
        self.assertEqual(list(pyogrio.read_info(self.dir / "out.gpkg")["fields"]), ["n"])

    def test_one_that_parts_from_the_geometry_late_stops_the_job(self):
        self.save("in.parquet", {"bbox": [*self.coverings(99), self.PIXELS]})
        message = self.shapemill("convert", "in.parquet", "out.csv", expect=1).stderr
        self.assertIn("--column-type bbox.xmin=double to keep it, or --exclude bbox", message)
        self.checked("in.parquet", "out.gpkg", "--column-type", "bbox.xmin=double")
        self.assertEqual(pyogrio.read_dataframe(self.dir / "out.gpkg")["bbox.ymax"][99], 440)
        self.convert("in.parquet", "without.csv", "--exclude", "bbox")
        self.assertNotIn("bbox", (self.dir / "without.csv").read_text())


class ForOtherReaders(TableTest):
    def warned_of(self, report):
        return sorted(warning.split('"')[1] for warning in report["warnings"] if "Spark" in warning)

    def test_nanoseconds_are_written_only_where_a_value_needs_them(self):
        moment, rows = pa.timestamp("ns", "Europe/Oslo"), 50_000
        whole = [n * 1000 for n in range(rows)]
        columns = {
            "whole": pa.array(whole, moment),
            "late": pa.array([*whole[1:], -1], moment),
            "wholes": pa.array([[n] for n in whole], pa.list_(moment)),
            "lates": pa.array([[0]] * (rows - 1) + [[0, 1]], pa.list_(moment)),
            "time": pa.array(whole, pa.time64("ns")),
        }
        table = self.save("in.parquet", columns)
        micro = pa.timestamp("us", "Europe/Oslo")
        types = [micro, moment, pa.list_(micro), pa.list_(moment), pa.time64("us")]
        want = table.select(list(columns)).cast(pa.schema(zip(columns, types, strict=True)))
        report = self.checked("in.parquet", "out.parquet")
        self.assertEqual(self.warned_of(report), ["late", "lates", "time"])
        (self.dir / "piped.parquet").write_bytes(
            self.shapemill("convert", "in.parquet", "-", "--to", "parquet").stdout
        )
        self.convert("in.parquet", "sorted.parquet", "--sort", "whole")
        for name in ["out", "piped", "sorted"]:
            self.assertTrue(self.read(f"{name}.parquet").select(list(columns)).equals(want), name)
        report = self.checked("in.parquet", "compact.parquet", "--parquet-encodings", "compact")
        self.assertEqual((self.read("compact.parquet")["whole"].type, self.warned_of(report)), (moment, []))

    def test_int96(self):
        self.save("in.parquet", {"at": [dt.datetime(2019, 9, 1, 12)]}, use_deprecated_int96_timestamps=True)
        self.checked("in.parquet", "out.parquet")
        self.assertEqual(self.read()["at"].chunk(0), pa.array([dt.datetime(2019, 9, 1, 12)]))

    def test_from_a_stream_a_finer_value_names_the_remedy(self):
        self.save("in.parquet", {"at": pa.array([1], pa.timestamp("ns"))})
        self.convert("in.parquet", "in.fgb")
        job, data = ["convert", "-", "--from", "fgb", "out.parquet"], (self.dir / "in.fgb").read_bytes()
        self.assertIn("--parquet-encodings compact", self.shapemill(*job, input=data, expect=1).stderr)
        self.shapemill(*job, "--parquet-encodings", "compact", input=data)
        self.assertEqual(self.read()["at"], self.read("in.parquet")["at"])

    def test_every_geometry_column_says_its_edges_and_in_version_2_is_native(self):
        rows = geopandas.GeoDataFrame(geometry=[shapely.Point(1, 2)], crs=4326)
        rows.assign(
            reach=rows.geometry.to_crs(3857), unknown=geopandas.GeoSeries([shapely.Point(3, 4)])
        ).to_parquet(self.dir / "in.parquet")
        self.checked("in.parquet", "out.parquet", "--geoparquet-version", "2.0")
        file = pq.ParquetFile(self.dir / "out.parquet")
        columns = json.loads(file.metadata.metadata[b"geo"])["columns"]
        self.assertEqual([column["edges"] for column in columns.values()], ["planar"] * 3)
        types = {leaf.name: str(leaf.logical_type) for leaf in file.schema}
        self.assertRegex(types["reach"], r"^Geometry\(crs=\{.*3857")
        self.assertEqual(types["unknown"], "Geometry(crs=srid:0)")

    def test_float_statistics_count_nans(self):
        nan, rows = math.nan, 6000
        columns = {
            "repeats": [1.5, nan, None] * (rows // 3),
            "varies": pa.array([n if n % 100 else nan for n in range(rows)], pa.float32()),
            "none": [1.0] * rows,
            "lists": [[nan, nan, 1.0]] * rows,
            "whole": range(rows),
        }
        self.save("in.parquet", columns)
        self.checked("in.parquet", "out.parquet", "--no-bbox")
        (group,) = parquets.items(parquets.split(self.dir / "out.parquet")[1], 4)
        counts = [chunk[3][1][12][1].get(9, (0, None))[1] for chunk in parquets.items(group, 1)]
        self.assertEqual(counts, [None, 2000, 60, 0, 12000, None])
