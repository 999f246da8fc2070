"""The default output in the readers that take the fewest encodings: Spark, fastparquet and hyparquet."""

import random

import fastparquet
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from test_parquet_output import awkward_table, chunks

from harness import CommandTest
from runtimes import read_in_spark, run_in_node

ROWS = 20000
FLAT = [
    "serial",
    "extremes",
    "steps",
    "few",
    "outgrows",
    "sorted",
    "late",
    "smooth",
    "prices",
    "single",
    "flag",
    "blob",
    "geometry",
]

IN_HYPARQUET = """
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
const file = await asyncBufferFromFile(process.argv[1]);
const rows = await parquetReadObjects({ file, compressors, geoparquet: false, utf8: false });
const plain = (key, value) =>
    typeof value === "bigint" ? String(value) :
    value instanceof Uint8Array ? Buffer.from(value).toString("hex") : value;
console.log(JSON.stringify(rows, plain));
"""


class NarrowReaders(CommandTest):
    def write(self, name, make_shape):
        rng = random.Random(8)
        table = awkward_table(ROWS).drop_columns(["clock", "moment"])  # Spark 3.5 has no TIME.
        # Differences of just under and over 28 bits, past which readers go wrong.
        steps = [n * 2**33 + rng.getrandbits(27 + n * 4 // ROWS) for n in range(ROWS)]
        shapes = [
            shapely.to_wkb(make_shape(10 + rng.random(), 50 + rng.random())) if n % 50 else None
            for n in range(ROWS)
        ]
        table = table.append_column("steps", pa.array(steps)).append_column("geometry", pa.array(shapes))
        pq.write_table(table, self.dir / f"in-{name}")
        self.convert(
            f"in-{name}",
            name,
            "--geometry-column",
            "geometry",
            "--crs",
            "4326",
            "--row-group-size",
            ROWS // 4,
        )
        ours = pq.read_table(self.dir / name)
        self.assertTrue(ours.select(table.column_names).cast(table.schema).equals(table))
        return self.dir / name, ours

    def setUp(self):
        super().setUp()
        self.files = dict(
            [
                self.write("points.parquet", shapely.Point),
                self.write("boxes.parquet", lambda x, y: shapely.box(x, y, x + 0.01, y + 0.01)),
            ]
        )

    def assert_same(self, actual, expected, name):
        self.assertEqual(len(actual), len(expected), name)
        self.assertEqual(
            [pair for pair in zip(actual, expected, strict=True) if pair[0] != pair[1]][:3], [], name
        )

    def test_only_portable_encodings_are_used(self):
        for path in self.files:
            used = {encoding for name in FLAT for chunk in chunks(path, name) for encoding in chunk.encodings}
            self.assertEqual(used, {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED"})

    def test_spark(self):
        for rows, table in zip(read_in_spark(*self.files), self.files.values(), strict=True):
            self.assert_same(rows, table.to_pylist(maps_as_pydicts="strict"), "rows")

    def test_fastparquet(self):
        for path, table in self.files.items():
            frame = fastparquet.ParquetFile(str(path)).to_pandas(FLAT)
            for name in FLAT:
                self.assert_same(
                    [None if pandas.isna(cell) else cell for cell in frame[name]],
                    table[name].to_pylist(),
                    name,
                )

    def test_hyparquet(self):
        for path, table in self.files.items():
            rows = run_in_node(IN_HYPARQUET, path)
            for name in [*FLAT, "bbox"]:
                spell = {pa.int64(): str, pa.binary(): bytes.hex}.get(table[name].type, lambda cell: cell)
                expected = [None if cell is None else spell(cell) for cell in table[name].to_pylist()]
                self.assert_same([row.get(name) for row in rows], expected, name)
