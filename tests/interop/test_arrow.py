"""The Arrow stream, read through the Python package by each of its consumers."""

from __future__ import annotations

import contextlib
import datetime
import decimal
import gc
import io
import json
import os
import re
import subprocess
import sys
import textwrap
import threading
from pathlib import Path
from typing import Any

import duckdb
import geopandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyproj import CRS

import shapefiles
import shapemill
from harness import HANG_SECONDS, ROOT, CommandTest
from shapefiles import Field

ROWS = 40_003
FIELDS = [Field("ID", "N", 9), Field("NAME", "C", 12), Field("AREA", "N", 12, 2), Field("OK", "L", 1)]


def row(n: int) -> list[object]:
    return [n, f"é{n}" if n % 3 else None, n / 4 if n % 5 else None, n % 2 == 0 if n % 7 else None]


def table_of(layer: object) -> pa.Table:
    table = pa.table(layer)
    table.validate(full=True)
    return table


class ArrowTest(CommandTest):
    def places(self, count: int = ROWS) -> shapemill.Rows:
        shapes = shapefiles.geometry(shapefiles.point(n, -n) if n % 11 else None for n in range(count))
        files = shapes | shapefiles.table(FIELDS, [row(n) for n in range(count)])
        files["prj"] = CRS.from_epsg(2263).to_wkt("WKT1_ESRI").encode()
        return shapemill.read(shapefiles.write(self.dir / "places", files))

    def test_pyarrow(self) -> None:
        layer = self.places()
        table = table_of(layer)
        self.assertGreater(table["ID"].num_chunks, 1)
        self.assertEqual(table.schema.types, [pa.binary(), pa.int32(), pa.string(), pa.float64(), pa.bool_()])
        self.assertEqual([list(r.values())[1:] for r in table.to_pylist()], [row(n) for n in range(ROWS)])
        self.assertEqual(table.schema.field("geometry").metadata[b"ARROW:extension:name"], b"geoarrow.wkb")
        self.assertEqual(layer.report.rows_out, ROWS)

    def test_geopandas(self) -> None:
        frame = geopandas.GeoDataFrame.from_arrow(self.places())
        self.assertEqual(frame.crs.to_epsg(), 2263)
        self.assertEqual(
            list(frame.geometry), [shapely.Point(n, -n) if n % 11 else None for n in range(ROWS)]
        )

    def test_duckdb(self) -> None:
        places = self.places()  # noqa: F841  DuckDB finds it by name.
        query = "SELECT count(geometry), sum(ID), max(ST_AsText(geometry)) FILTER (ID = 5) FROM places"
        present = sum(n % 11 != 0 for n in range(ROWS))
        self.assertEqual(duckdb.sql(query).fetchone(), (present, sum(range(ROWS)), "POINT (5 -5)"))

    def test_polars(self) -> None:
        frame = polars.DataFrame(self.places())
        self.assertEqual(frame.drop("geometry").rows(), [tuple(row(n)) for n in range(ROWS)])

    def test_no_rows_no_geometry_and_no_crs(self) -> None:
        self.assertEqual(table_of(self.places(0)).num_rows, 0)
        alone = table_of(shapemill.read(shapefiles.write(self.dir / "alone", shapefiles.ids(3))))
        self.assertEqual(alone.to_pydict(), {"ID": [1, 2, 3]})
        bare = shapemill.read(shapefiles.write(self.dir / "bare", shapefiles.points(3) | shapefiles.ids(3)))
        self.assertIsNone(geopandas.GeoDataFrame.from_arrow(bare).crs)

    def test_every_type(self) -> None:
        moment = datetime.datetime(2020, 1, 2, 3, 4, 5, 6000)
        columns = {
            "int64": (2**53 + 1, pa.int64()),
            "float": (1.5, pa.float32()),
            "date": (moment.date(), pa.date32()),
            "time": (moment.time(), pa.time64("us")),
            "fine_time": (moment.time(), pa.time64("ns")),
            "local": (moment, pa.timestamp("ms")),
            "instant": (moment, pa.timestamp("ns", "UTC")),
            "decimal": (decimal.Decimal("-12.345"), pa.decimal128(20, 3)),
            "binary": (b"\0\xff", pa.binary()),
            "map": ([("a", "b"), ("c", None), ("", "")], pa.map_(pa.string(), pa.string())),
        }
        table = pa.table({name: pa.array([value, None] * 9, kind) for name, (value, kind) in columns.items()})
        pq.write_table(table, self.dir / "types.parquet")
        self.assertEqual(table_of(shapemill.read(self.dir / "types.parquet")), table)

    def test_options_and_several_inputs(self) -> None:
        self.places(100)
        path = self.dir / "places.shp"
        layer = shapemill.read(
            [path, path], columns="ID", rest_as_map="rest", bbox=(1, -2, 2, 0), crs="EPSG:3857"
        )
        table = table_of(layer)
        self.assertEqual(table["ID"].to_pylist(), [1, 2, 1, 2])
        self.assertEqual(dict(table["rest"][0].as_py())["NAME"], "é1")
        extension = json.loads(table.schema.field("geometry").metadata[b"ARROW:extension:metadata"])
        self.assertEqual(extension["crs"]["id"]["code"], 3857)
        self.assertEqual(layer.report.rows_filtered, 196)

    def test_a_column_called_geometry_is_renamed(self) -> None:
        files = shapefiles.points(1) | shapefiles.table([Field("geometry", "C", 4)], [["mine"]])
        with self.assertWarnsRegex(UserWarning, "geometry"):
            table = table_of(shapemill.read(shapefiles.write(self.dir / "clash", files)))
        self.assertEqual(len(set(table.column_names)), 2)
        self.assertEqual(table[1].to_pylist(), ["mine"])

    def test_the_last_row_of_a_file_can_widen_a_column(self) -> None:
        values = [*range(ROWS), "1.5"]
        files = shapefiles.points(len(values)) | shapefiles.table([Field("N", "N", 9)], [[v] for v in values])
        with self.assertWarnsRegex(UserWarning, "N"):
            table = table_of(shapemill.read(shapefiles.write(self.dir / "late", files)))
        self.assertEqual(table["N"].to_pylist(), [float(value) for value in values])

    def test_a_widened_column_can_widen_again(self) -> None:
        values = [str(2**53 + 1), "0.5"]
        files = shapefiles.table([Field("N", "N", 20)], [[value] for value in values])
        with self.assertWarnsRegex(UserWarning, "to text"):
            table = table_of(shapemill.read(shapefiles.write(self.dir / "twice", files)))
        self.assertEqual(table["N"].to_pylist(), values)

    def test_a_pipe_that_would_widen_names_the_remedy(self) -> None:
        pipe = self.dir / "pipe.csv"
        os.mkfifo(pipe)

        def read(**options: str) -> pa.Table:
            writer = threading.Thread(
                target=pipe.write_text, args=["n,m\n" + "1234567,7654321\n" * 10**6 + "1,x\n"]
            )
            writer.start()
            try:
                return table_of(shapemill.read(pipe, **options))
            finally:
                writer.join()

        with self.assertRaisesRegex(pa.ArrowInvalid, "--column-type"):
            read()
        self.assertEqual(read(column_type="m=text")["m"][-1].as_py(), "x")

    def test_each_consumer_reads_from_the_start(self) -> None:
        rows = self.places(5)
        self.assertEqual(
            [len(pa.table(rows)), len(polars.DataFrame(rows)), len(duckdb.from_arrow(rows).fetchall())],
            [5] * 3,
        )

    def test_a_stream_outlives_what_opened_it(self) -> None:
        pq.write_table(pa.table({"a": [{"b": 1}]}), self.dir / "in.parquet")
        reader = pa.RecordBatchReader.from_stream(shapemill.read(self.dir / "in.parquet"))
        gc.collect()
        with self.assertWarnsRegex(shapemill.ShapemillWarning, "flattened"):
            self.assertEqual(reader.read_all().to_pydict(), {"a.b": [1]})

    def test_the_lines_in_the_readme_and_the_manual(self) -> None:
        files = shapefiles.geometry(shapefiles.point(n, n) for n in range(5)) | {"prj": shapefiles.WGS84}
        files |= shapefiles.table(
            [Field("NAME", "C", 9), Field("LANES", "N", 2)], [[f"r{n}", n] for n in range(5)]
        )
        for page in ("README.md", "docs/python.md"):
            folder = self.dir / Path(page).stem
            (folder / "counties").mkdir(parents=True)
            for stem in ("roads", "counties/kent", "counties/wayne"):
                shapefiles.write(folder / stem, files)
            names: dict[str, Any] = {}
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
                exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), names)
            self.assertEqual(names["report"].rows_out, 10)
            self.assertEqual(
                (list(names["frame"]["NAME"]), names["frame"].crs.to_epsg()), (["r3", "r4"], 4326)
            )

    def run_script(self, script: str) -> str:
        start = "import os, signal, threading, warnings, pyarrow as pa, shapemill\n"
        return subprocess.check_output(
            [sys.executable, "-c", start + textwrap.dedent(script)],
            cwd=self.dir,
            text=True,
            timeout=HANG_SECONDS,
        )

    def test_a_forked_child_reads_for_itself(self) -> None:
        self.places()
        printed = self.run_script("""
            warnings.simplefilter("ignore", DeprecationWarning)
            rows, unread = shapemill.read("places.shp"), shapemill.read("places.shp")
            if os.fork():
                os.wait()
            del unread
            print(sum(map(len, pa.RecordBatchReader.from_stream(rows))))
        """)
        self.assertEqual(printed.split(), [str(ROWS)] * 2)

    def test_ctrl_c_stops_a_consumer_of_an_endless_stream(self) -> None:
        os.mkfifo(self.dir / "in.csv")
        for consumer in ("pa.table", "__import__('polars').DataFrame"):
            printed = self.run_script(f"""
                import subprocess
                signal.signal(signal.SIGINT, signal.default_int_handler)
                consume = {consumer}
                feed = "echo a,b; yes 1,2 | head -n 4000000; kill -INT $PPID; exec yes 1,2"
                subprocess.Popen(["sh", "-c", "exec > in.csv; " + feed])
                try:
                    try:
                        consume(shapemill.read("in.csv"))
                    except Exception as error:
                        assert "interrupted" in str(error)
                except KeyboardInterrupt:  # If the signal broke a wait on the pipe, Python has yet to see it.
                    pass
                print("stopped")
            """)
            self.assertEqual(printed, "stopped\n")

    def test_a_later_reading_finds_the_same_file_from_another_folder(self) -> None:
        self.places(3)
        with contextlib.chdir(self.dir):
            rows = shapemill.read("places.shp")
        self.assertEqual([len(table_of(rows)) for _ in range(2)], [3, 3])

    def test_a_crs_from_pyproj(self) -> None:
        self.places(3)
        for crs in (CRS(4326), CRS("+proj=laea +lat_0=52 +datum=WGS84")):
            frame = geopandas.GeoDataFrame.from_arrow(
                shapemill.read(self.dir / "places.shp", to_crs=crs, allow_ballpark=True)
            )
            self.assertEqual(frame.crs.is_geographic, crs.is_geographic)
