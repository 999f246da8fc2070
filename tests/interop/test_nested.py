"""Lists, structs and maps, against pyarrow, GDAL and Spark."""

import datetime
import decimal
import json
import random
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely
from test_arrow import table_of

import shapemill
from runtimes import read_in_spark
from table_case import TableCase

SOURCE = pa.struct(
    [("dataset", pa.string()), ("confidence", pa.float64()), ("between", pa.list_(pa.float64()))]
)
RULES = pa.list_(pa.struct([("variant", pa.string()), ("side", pa.string())]))
NAMES = pa.struct([("primary", pa.string()), ("common", pa.map_(pa.string(), pa.string())), ("rules", RULES)])
ASH = {"primary": "Ash", "common": [("de", "Esche")], "rules": [{"variant": "short"}]}
KINDS = {
    "levels": (pa.list_(pa.int32()), [[], None, [1, None], [7]]),
    "grid": (pa.list_(pa.list_(pa.string())), [[[]], [None, ["a", None]], None, [["b"], ["c", "d"]]]),
    "counts": (pa.map_(pa.string(), pa.int64()), [[("a", 1), ("b", None)], [], None, [("c", 2**60)]]),
    "sources": (
        pa.list_(SOURCE),
        [[{"dataset": "x", "confidence": 0.5, "between": [0.0, 1.0]}, None], [{}], [], None],
    ),
    "names": (NAMES, [ASH, {}, None, {"primary": "Elm", "common": [], "rules": []}]),
}
PLAIN = {
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int32(): lambda rng: rng.randrange(-5, 5),
    pa.int64(): lambda rng: rng.getrandbits(63),
    pa.float32(): lambda rng: rng.randrange(100) / 4,
    pa.float64(): lambda rng: rng.random(),
    pa.string(): lambda rng: (
        "é" * rng.randrange(3) + str(rng.getrandbits(rng.choice([2, 40]))) * rng.randrange(4)
    ),
    pa.binary(): lambda rng: rng.randbytes(rng.randrange(40)),
    pa.date32(): lambda rng: datetime.date(2000, 1, 1 + rng.randrange(28)),
    pa.timestamp("us"): lambda rng: datetime.datetime(2000, 1, 1, microsecond=rng.randrange(10**6)),
    pa.decimal128(9, 2): lambda rng: decimal.Decimal(rng.randrange(-999, 999)) / 4,
}


def random_field(rng, name, depth):
    return pa.field(name, random_type(rng, depth), nullable=rng.random() < 0.7)


def random_type(rng, depth):
    kind = rng.choice("plsm") if depth else "p"
    if kind == "l":
        return pa.list_(random_field(rng, "element", depth - 1))
    if kind == "s":
        return pa.struct([random_field(rng, f"m{i}", depth - 1) for i in range(rng.randrange(1, 4))])
    if kind == "m":
        return pa.map_(
            rng.choice([pa.string(), pa.int64(), pa.date32()]), random_field(rng, "value", depth - 1)
        )
    return rng.choice(list(PLAIN))


def random_value(rng, field):
    kind, count = field.type, range(rng.choice([0, 1, 1, 2, 5]))
    if field.nullable and rng.random() < 0.2:
        return None
    if pa.types.is_map(kind):
        return [(PLAIN[kind.key_type](rng), random_value(rng, kind.item_field)) for _ in count]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field) for _ in count]
    if pa.types.is_struct(kind):
        return {member.name: random_value(rng, member) for member in kind}
    return PLAIN[kind](rng)


class Nested(TableCase):
    def table(self, name, columns, metadata=None, **options):
        count = len(next(iter(columns.values())))
        points = shapely.to_wkb(shapely.points([(i * 37 % 180, i * 11 % 90) for i in range(count)]))
        column = {"encoding": "WKB", "geometry_types": []}
        geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        table = pa.table({"id": range(count), **columns, "geometry": points})
        pq.write_table(
            table.replace_schema_metadata({"geo": json.dumps(geo), **(metadata or {})}),
            self.dir / name,
            **options,
        )
        return name

    def places(self, repeats=1, **options):
        columns = {name: pa.array(cells * repeats, kind) for name, (kind, cells) in KINDS.items()}
        return self.table("in.parquet", columns, **options)

    def read(self, name):
        table = pq.read_table(self.dir / name).sort_by("id")
        return table.drop_columns([column for column in ("geometry", "bbox") if column in table.column_names])

    def assert_same(self, ours, theirs):
        self.assertEqual(ours.schema.types, theirs.schema.types)
        self.assertTrue(ours.to_pylist() == theirs.to_pylist())

    def test_every_value_survives_pages_sorts_and_partitions(self):
        for version in ("1.0", "2.0"):
            source = self.places(8000, data_page_version=version, data_page_size=4096, row_group_size=15000)
            for output, options in [
                ("a.parquet", []),
                ("b.parquet", ["--sort", "hilbert", "--memory", "16M"]),
                ("parts", ["--partition-size", "100K"]),
            ]:
                with self.subTest(version=version, options=options):
                    self.again(source, output, "--nested", "keep", *options)
                    self.assert_same(self.read(output), self.read(source))
                    self.shapemill("verify", output, "--source", source)

    def test_random_schemas_agree_with_pyarrow(self):
        for seed in range(40):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                fields = [pa.field(f"c{i}", random_type(rng, 4)) for i in range(3)]
                rows = range(rng.choice([1, 30, 2500]))
                columns = {f.name: pa.array([random_value(rng, f) for _ in rows], f.type) for f in fields}
                source = self.table(
                    "in.parquet",
                    columns,
                    data_page_version=rng.choice(["1.0", "2.0"]),
                    data_page_size=512,
                    compression=rng.choice(["brotli", "snappy", "gzip"]),
                    use_compliant_nested_type=seed % 2,
                )
                options = rng.choice(
                    [["--memory", "8M"], ["--sort", "hilbert"], ["--parquet-encodings", "compact"]]
                )
                self.again(source, "out.parquet", "--nested", "keep", *options)
                self.assert_same(self.read("out.parquet"), self.read(source))
                self.shapemill("verify", "out.parquet", "--source", source)
                self.again(source, "out.geojson", "--nested", "keep")
                self.assertEqual(
                    len(json.loads((self.dir / "out.geojson").read_text())["features"]), len(rows)
                )
                streamed = table_of(shapemill.read(self.dir / source))  # Flattened.
                for name in (name for name in columns if not pa.types.is_struct(columns[name].type)):
                    self.assertTrue(streamed[name].to_pylist() == columns[name].to_pylist())

    def test_structs_are_flattened_by_default_and_lists_come_along(self):
        self.assert_warned(self.convert(self.places(), "out.parquet"), "--nested keep")
        table = self.read("out.parquet")
        self.assertEqual(table["levels"].to_pylist(), KINDS["levels"][1])
        self.assertEqual(table["names.primary"].to_pylist(), ["Ash", None, None, "Elm"])
        self.assertEqual(
            table["names.rules"].to_pylist(), [[{"variant": "short", "side": None}], None, None, []]
        )

    def test_options_name_members_either_way(self):
        source = self.places()
        for nested in ("flatten", "keep"):

            def converted(*options, nested=nested):
                self.again(source, "out.parquet", "--nested", nested, *options)
                self.shapemill("verify", "out.parquet", "--source", source)
                return pq.read_table(self.dir / "out.parquet")

            with self.subTest(nested):
                self.assertEqual(converted("--where", "names.primary = 'Elm'")["id"].to_pylist(), [3])
                self.assertEqual(converted("--where", "levels IS NULL")["id"].to_pylist(), [1])
                ordered = converted("--sort", "names.primary", "--columns", "id")
                self.assertEqual((ordered["id"].to_pylist(), ordered.num_columns), ([0, 3, 1, 2], 3))
                self.assertEqual(
                    converted("--columns", "names.primary").column_names,
                    ["geometry", "names.primary", "bbox"],
                )
                self.assertNotIn("Esche", str(converted("--exclude", "names.common").to_pylist()))
                self.assertNotIn("Ash", str(converted("--exclude", "names").to_pylist()))
                self.assertIn(
                    "is a list", self.refusal(source, "x.parquet", "--nested", nested, "--sort", "levels")
                )

    def test_one_huge_list_is_a_huge_feature(self):
        values = pa.array([list(range(3_000_000)), [1]])
        source = self.table("in.parquet", {"n": values})
        self.convert(source, "out.parquet")
        self.assertTrue(self.read("out.parquet")["n"].combine_chunks().equals(values))
        message = self.refusal(source, "small.parquet", "--memory", "16M")
        advised = message.split("--memory ")[-1].split("M")[0]
        self.assertLess(
            self.peak_mib("convert", source, "small.parquet", "--memory", f"{advised}M"), int(advised)
        )

    def test_a_merge_takes_the_members_of_both_and_widens_them(self):
        old = pa.array([[{"a": 1, "b": "x"}]], pa.list_(pa.struct([("a", pa.int32()), ("b", pa.string())])))
        self.table("a.parquet", {"s": old, "t": pa.array([[]]), "u": pa.array([[1]])})
        self.table(
            "b.parquet",
            {"s": pa.array([[{"c": True, "a": 2.5}]]), "t": pa.array([[3]]), "u": pa.array(["v"])},
        )
        self.convert("a.parquet", "b.parquet", "out.parquet")
        self.assertEqual(
            self.read("out.parquet").drop_columns("id").to_pylist(),
            [
                {"s": [{"a": 1.0, "b": "x", "c": None}], "t": [], "u": "[1]"},
                {"s": [{"a": 2.5, "b": None, "c": True}], "t": [3], "u": "v"},
            ],
        )
        self.shapemill("verify", "out.parquet", "--source", "a.parquet", "--source", "b.parquet")

    def test_flat_formats_get_json_text_and_geojson_real_arrays(self):
        source = self.places()
        for output in ("out.gpkg", "out.csv", "out.geojson"):
            report = self.convert(source, output, "--nested", "keep")
            self.shapemill("verify", output, "--source", source, "--nested", "keep")
            if output != "out.geojson":
                self.assert_warned(report, "levels", "JSON")
            cells = self.columns(output)["grid"]
            self.assertEqual(
                [None if cell == "NULL" else json.loads(cell) for cell in cells], KINDS["grid"][1]
            )
        features = json.loads((self.dir / "out.geojson").read_text())["features"]
        self.assertEqual(features[0]["properties"]["names"]["common"], {"de": "Esche"})
        with closing(sqlite3.connect(self.dir / "out.gpkg")) as db:
            marked = db.execute(
                "SELECT column_name FROM gpkg_data_columns WHERE mime_type = 'application/json'"
            )
            self.assertEqual({name for (name,) in marked}, set(KINDS))
        self.assertIn("OFSTJSON", pyogrio.read_info(self.dir / "out.gpkg")["ogr_subtypes"])

    def test_info_shows_nested_types(self):
        types = self.types(self.places())
        self.assertEqual(types["counts"], "map<text,int64>")
        self.assertEqual(
            types["sources"], "list<struct<dataset:text,confidence:double,between:list<double>>>"
        )

    def test_the_publishers_metadata_is_kept_where_it_stays_true(self):
        self.table("a.parquet", {"n": [1]}, {"license": "ODbL-1.0", "tile": "a", "pandas": "{}"})
        self.table("b.parquet", {"n": [2]}, {"tile": "b", "license": "ODbL-1.0", "z": ""})
        self.assert_warned(
            self.convert("a.parquet", "b.parquet", "out.parquet", "--columns", "id"), "tile", "differs"
        )
        kept = pq.read_metadata(self.dir / "out.parquet").metadata
        self.assertEqual(set(kept), {b"geo", b"shapemill", b"license", b"z"})
        self.assertEqual(kept[b"license"], b"ODbL-1.0")

    def test_int96_takes_microseconds_only_for_far_years(self):
        near, far = datetime.datetime(2020, 1, 1, 1, 2, 3, 4), datetime.datetime(9999, 12, 31)
        columns = {"near": [near, None], "far": [near, far], "listed": [[far], []]}
        source = self.table("in.parquet", columns, use_deprecated_int96_timestamps=True)
        self.convert(source, "out.parquet", "--parquet-encodings", "compact")  # It keeps nanoseconds.
        table = self.read("out.parquet")
        self.assertEqual([table[name].type.unit for name in ("near", "far")], ["ns", "us"])
        self.assertEqual(table.drop_columns("id").to_pydict(), columns)

    def test_nesting_past_the_limit_is_refused(self):
        for depth, kind, value in ((n, pa.int32(), 1) for n in (30, 31)):
            for _ in range(depth):
                kind, value = pa.list_(kind), [value]
            source = self.table("in.parquet", {"deep": pa.array([value], kind)}, store_schema=False)
            if depth == 30:
                self.convert(source, "out.parquet")
                self.shapemill("verify", "out.parquet", "--source", source)
            else:
                self.assertIn("more than 30 deep", self.refusal(source, "x.parquet"))

    def test_spark_reads_nested_output(self):
        self.convert(self.places(3000), "out.parquet", "--nested", "keep")
        (rows,) = read_in_spark(self.dir / "out.parquet")
        rows.sort(key=lambda row: row["id"])
        self.assertEqual([row.get("grid") for row in rows], KINDS["grid"][1] * 3000)
        self.assertEqual(
            (rows[-4]["names"]["common"], rows[-4]["sources"][0]["between"]), ({"de": "Esche"}, [0, 1])
        )
