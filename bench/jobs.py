"""jobs.py JOB INPUT OUTPUT THREADS: one job in Python. Prints its seconds and its rows.

Each job imports only what it uses, so that its memory is its own, and returns the work to be timed.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from typing import Any

Work = Callable[[], int]


def pyogrio_stream(source: str, output: str, threads: int) -> Work:
    import pyarrow.parquet as pq
    import pyogrio

    def work() -> int:
        rows = 0
        with pyogrio.open_arrow(source, use_pyarrow=True) as (about, batches):
            column = about["geometry_name"] or "wkb_geometry"
            geo = {"version": "1.1.0", "primary_column": column}
            geo["columns"] = {column: {"encoding": "WKB", "geometry_types": []}}
            schema = batches.schema.with_metadata({"geo": json.dumps(geo)})
            with pq.ParquetWriter(output, schema, compression="zstd", compression_level=3) as writer:
                for batch in batches:
                    writer.write_batch(batch)
                    rows += batch.num_rows
        return rows

    return work


def duckdb_copy(select: str, source: str, output: str, threads: int) -> Work:
    import duckdb

    connection = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
    connection.execute("SELECT $text", {"text": ""})  # The first parameter imports pandas, which is slow.
    query = f"COPY ({select}) TO $output (FORMAT parquet, COMPRESSION zstd)"
    return lambda: connection.execute(query, {"source": source, "output": output}).fetchall()[0][0]


def duckdb_csv(source: str, output: str, threads: int) -> Work:
    select = "SELECT * REPLACE (geometry::GEOMETRY AS geometry) FROM read_csv($source)"
    return duckdb_copy(select, source, output, threads)


def duckdb_parquet(source: str, output: str, threads: int) -> Work:
    return duckdb_copy("SELECT * FROM read_parquet($source)", source, output, threads)


def pyogrio_arrow(source: str, output: str, threads: int) -> Work:
    import pyarrow  # noqa: F401 (read_arrow would import it while it is timed)
    import pyogrio

    return lambda: pyogrio.read_arrow(source)[1].num_rows


def shapemill_arrow(source: str, output: str, threads: int) -> Work:
    import pyarrow

    import shapemill

    def work() -> int:
        rows = shapemill.read(source, threads=threads)
        return int(pyarrow.RecordBatchReader.from_stream(rows).read_all().num_rows)

    return work


def frame_of(source: str) -> Any:
    import geopandas

    return geopandas.read_file(source, use_arrow=True)


def shapemill_write(source: str, output: str, threads: int) -> Work:
    import shapemill

    frame = frame_of(source)
    return lambda: shapemill.write(frame, output, threads=threads).rows_out


def geopandas_write(source: str, output: str, threads: int) -> Work:
    import pyarrow.parquet  # noqa: F401 (to_parquet would import it while it is timed)

    frame = frame_of(source)

    def work() -> int:
        (frame.to_parquet if output.endswith(".parquet") else frame.to_file)(output)
        return len(frame)

    return work


def main(job: str, source: str, output: str, threads: str) -> None:
    jobs = {
        each.__name__: each
        for each in (
            pyogrio_stream,
            duckdb_csv,
            duckdb_parquet,
            pyogrio_arrow,
            shapemill_arrow,
            shapemill_write,
            geopandas_write,
        )
    }
    work = jobs[job](source, output, int(threads))
    start = time.perf_counter()
    rows = work()
    print(time.perf_counter() - start, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
