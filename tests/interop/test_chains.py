"""Random tables go through random chains of formats, and pyarrow or GDAL reads each file on the way.

verify shares our readers' faults, and these readers do not. CHAIN_SEEDS=FIRST:END runs other seeds.
"""

import datetime
import json
import math
import os
import random
import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely
from osgeo import gdal, ogr

from harness import CommandTest

gdal.UseExceptions()

SEEDS = range(*map(int, os.environ.get("CHAIN_SEEDS", "0:30").split(":")))
FORMATS = ["parquet", "gpkg", "fgb", "shp", "csv", "geojson", "geojsonl"]
OPEN_OPTIONS = {
    ".csv": ["GEOM_POSSIBLE_NAMES=geometry", "KEEP_GEOM_COLUMNS=NO"],
    ".geojson": ["DATE_AS_STRING=YES"],
}
WORDS = ["oak", "007", "1.50", "1e5", "true", "null", "NA", "2020-01-02", "a,b", "x;y", '"', "'", "\\", "\t"]
WORDS += ["two\nlines", "cr\r\nlf", " in", "K\xf6ln", "\u8a9e", "\U0001f30d", "[1]", '{"a":1}', "=1+1", "#"]
EPOCH = datetime.datetime(1970, 1, 1)


def integer(rng, bits):
    edge = rng.choice([0, 2 ** (bits - 1) - 1, 1 - 2 ** (bits - 1), 2 ** min(53, bits - 2) + 1])
    return edge if rng.random() < 0.2 else rng.getrandbits(rng.randint(1, bits - 1)) * rng.choice([1, -1])


def real(rng, code):
    """Any finite bit pattern, or a number such as people write."""
    value = struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]
    if not math.isfinite(value) or rng.random() < 0.8:
        value = round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), rng.randint(0, 9))
    return struct.unpack(code, struct.pack(code, value))[0] + 0.0


def moment(rng, earliest=-4 * 10**12):
    """In whole milliseconds, as GDAL reads no more."""
    step = rng.choice([1, 1000, 86400000])
    return EPOCH + datetime.timedelta(milliseconds=rng.randrange(earliest, 4 * 10**12) // step * step)


def decimal(rng, digits, scale):
    return Decimal(rng.randrange(1 - 10**digits, 10**digits)).scaleb(-scale)


# Each kind's Arrow type, and a maker of values.
KINDS = {
    "flag": (pa.bool_(), lambda rng: rng.random() < 0.5),
    "int32": (pa.int32(), lambda rng: integer(rng, 32)),
    "int64": (pa.int64(), lambda rng: integer(rng, 64)),
    "uint64": (pa.uint64(), lambda rng: rng.getrandbits(64)),
    "float": (pa.float32(), lambda rng: real(rng, "f")),
    "double": (pa.float64(), lambda rng: real(rng, "d")),
    "money": (pa.decimal128(12, 2), lambda rng: decimal(rng, 12, 2)),
    "exact": (pa.decimal128(24, 4), lambda rng: decimal(rng, rng.randint(1, 24), 4)),
    "text": (pa.string(), lambda rng: "".join(rng.choices(WORDS, k=rng.randint(1, 3))).rstrip() or "x"),
    "code": (pa.string(), lambda rng: f"0{rng.randrange(1000)}"),
    "bytes": (pa.binary(), lambda rng: b"\xfa" + rng.randbytes(rng.randrange(9))),
    "day": (pa.date32(), lambda rng: moment(rng).date()),
    "clock": (pa.time64("us"), lambda rng: moment(rng).time()),
    "local": (pa.timestamp("ms"), moment),
    # GDAL rounds some instants before 1970 when it writes them.
    "instant": (pa.timestamp("us", "UTC"), lambda rng: moment(rng, 0).replace(tzinfo=datetime.UTC)),
    "list": (pa.list_(pa.int64()), lambda rng: [integer(rng, 50) for _ in range(rng.randint(1, 3))]),
}
GDAL_KINDS = ["flag", "int32", "int64", "float", "double", "text", "code", "bytes", "instant"]


def shape(rng, family, has_z):
    def vertex(x, y):
        return (x + rng.random(), y + rng.random(), rng.uniform(-99, 9999))[: 2 + has_z]

    def ring(x, y, size):
        corners = [vertex(x, y), vertex(x + size, y), vertex(x + size, y + size), vertex(x, y + size)]
        return corners[:: rng.choice([1, -1])]

    def part(x):
        y = rng.uniform(-80, 70)
        if family == "point":
            return shapely.Point(vertex(x, y))
        if family == "line":
            return shapely.LineString([vertex(x, y) for _ in range(rng.randint(2, 6))])
        return shapely.Polygon(ring(x, y, 8), [ring(x + 3, y + 3, 2)] * rng.randrange(2))

    parts = [part(x) for x in rng.sample(range(-170, 170, 10), rng.choice([1, 1, 2, 3]))]
    multi = {"point": shapely.MultiPoint, "line": shapely.MultiLineString, "area": shapely.MultiPolygon}
    return parts[0] if len(parts) == 1 and rng.random() < 0.7 else multi[family](parts)


def random_table(rng, kinds):
    rows = rng.choice([1, 2, 7, 40, 40, 300])

    def cells(make):
        nulls = rng.choice([0, 0, 0.3, 0.9])
        return [make() if row == 0 or rng.random() >= nulls else None for row in range(rows)]

    family, has_z = rng.choice(["point", "line", "area"]), rng.random() < 0.3
    columns = {"n": pa.array(range(rows))}
    for name in rng.sample(kinds, rng.randint(1, 6)):
        kind, make = KINDS[name]
        values = cells(lambda make=make: make(rng))
        if name == "text":  # In CSV, a column of nothing but "1.50" would rightly become numbers.
            values[-1] = "oak"
        columns[name] = pa.array(values, kind)
    shapes = shapely.to_wkb(cells(lambda: shape(rng, family, has_z)), flavor="iso")
    return pa.table({**columns, "geometry": pa.array(shapes, pa.binary())})


def save(table, path):
    if path.suffix == ".parquet":
        geo = {"geometry": {"encoding": "WKB", "geometry_types": []}}
        key = {"version": "1.1.0", "primary_column": "geometry", "columns": geo}
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(key)}), path)
        return
    has_z = shapely.from_wkb(table["geometry"][0].as_py()).has_z
    layer = {"geometry_name": "geometry", "geometry_type": "Unknown", "crs": "EPSG:4326"}
    if has_z and path.suffix == ".fgb":  # pyogrio cannot declare any type with Z, so GDAL copies the layer.
        pyogrio.write_arrow(table, path.with_suffix(".gpkg"), **layer)
        options = ["-dim", "XYZ", "-lco", "SPATIAL_INDEX=NO"]
        gdal.VectorTranslate(str(path), str(path.with_suffix(".gpkg")), options=options).Close()
    else:
        pyogrio.write_arrow(table, path, spatial_index=False, **layer)


def cell_in_gdal(feature, index):
    kind = feature.GetFieldType(index)
    if not feature.IsFieldSetAndNotNull(index):
        return None
    if kind == ogr.OFTBinary:
        return bytes(feature.GetFieldAsBinary(index))
    if kind == ogr.OFTDateTime:
        return datetime.datetime.fromisoformat(feature.GetFieldAsISO8601DateTime(index))
    return feature.GetField(index).replace("/", "-") if kind == ogr.OFTDate else feature.GetField(index)


def read_in_gdal(path):
    with gdal.OpenEx(str(path), gdal.OF_VECTOR, open_options=OPEN_OPTIONS.get(path.suffix, [])) as file:
        rows = []
        for feature in file.GetLayer():
            geometry = feature.GetGeometryRef()
            row = {name: cell_in_gdal(feature, index) for index, name in enumerate(feature.keys())}
            rows.append(row | {"geometry": geometry and bytes(geometry.ExportToIsoWkb())})
        return rows


def outline(wkb):
    """What every format keeps of a geometry: its parts and their rings in order, but not their winding."""
    if wkb is None:
        return None
    parts = shapely.get_parts(shapely.orient_polygons(shapely.from_wkb(wkb)))
    return shapely.to_wkb(parts).tolist()


def as_written(got, like):
    """Reads a value of whatever type a format gave it, as the type of the value that went in."""
    if isinstance(got, str) and not isinstance(like, str):
        if isinstance(like, datetime.date | datetime.time):
            return type(like).fromisoformat(got)
        return bytes.fromhex(got) if isinstance(like, bytes) else json.loads(got, parse_float=Decimal)
    if type(like) is datetime.date and isinstance(got, datetime.datetime) and got.time() == datetime.time():
        return got.date()  # FlatGeobuf has no dates.
    return Decimal(repr(got)) if isinstance(like, Decimal) and isinstance(got, float) else got


def is_same(name, got, want, extension):
    if want is None or got is None:
        return want is None and (got is None or (got == "" and extension == "csv"))
    if extension.startswith("geojson") and isinstance(got, float) and name in ("exact", "int64"):
        return got == float(want)  # GDAL reads a column with a number of 20 characters as doubles.
    if name == "text":  # GDAL changes these itself.
        want = {"csv": want.replace("\r\n", "\n"), "shp": want.lstrip(" ")}.get(extension, want)
    got = as_written(got, want)
    if name == "float":
        return np.float32(float(got)) == np.float32(want)
    return (float(got) if name == "double" else got) == want


class Chains(CommandTest):
    def read(self, name):
        path = self.dir / name
        rows = pq.read_table(path).to_pylist() if path.suffix == ".parquet" else read_in_gdal(path)
        return sorted(rows, key=lambda row: int(row["n"]))

    def check(self, name, table):
        extension = name.split(".")[1]
        for got, want in zip(self.read(name), table.to_pylist(), strict=True):
            self.assertEqual(outline(got["geometry"]), outline(want.pop("geometry")), f"{name}: {want['n']}")
            for column, value in want.items():
                message = f"{name}: row {want['n']} of {column} is {got[column]!r}, not {value!r}"
                self.assertTrue(is_same(column, got[column], value, extension), message)

    def follow_chain(self, seed):
        rng = random.Random(seed)
        first = rng.choice(["parquet", "parquet", "gpkg", "fgb"])
        table, source = (
            random_table(rng, sorted(KINDS) if first == "parquet" else GDAL_KINDS),
            f"{seed}.{first}",
        )
        save(table, self.dir / source)
        self.check(source, table)
        for step, extension in enumerate(rng.choices(FORMATS, k=rng.randint(2, 4))):
            output = f"{seed}-{step}-from-{source.split('.')[1]}.{extension}"
            options = rng.choice([[], [], ["--sort", "hilbert"], ["--memory", "16M"], ["--threads", "1"]])
            reading = ["--crs", "EPSG:4326"] * source.endswith(".csv")
            if any(
                "beyond int64" in line
                for line in self.convert(source, output, *options, *reading)["warnings"]
            ):
                reading += ["--column-type", "uint64=text"]
                self.convert(source, output, *options, *reading, "--if-exists", "overwrite")
            self.check(output, table)
            self.shapemill("verify", output, "--source", source, *reading)
            source = output

    def test_every_value_comes_through(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.follow_chain(seed)
