"""Readers that run outside this Python: Spark, and the packages of mk/npm-packages.txt."""

from __future__ import annotations

import json
import os
import pickle
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import HANG_SECONDS, ROOT

IN_SPARK = """
import pickle, sys
from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    # A run this short spends more on Java's optimizing compiler than it gets back.
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .getOrCreate()
)
tables = [[row.asDict(True) for row in spark.read.parquet(path).collect()] for path in sys.argv[1:]]
with open("tables.pickle", "wb") as out:
    pickle.dump(tables, out)
"""


def _output_of(command: list[object], **options: Any) -> bytes:
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, timeout=HANG_SECONDS, check=False, **options)
    if done.returncode != 0:
        raise AssertionError(f"{words[0]} failed:\n{done.stderr.decode(errors='replace')}")
    output: bytes = done.stdout
    return output


def read_in_spark(*paths: Path) -> list[list[dict[str, Any]]]:
    """The rows of each Parquet file or folder. Spark is slow to start, so pass all of them in one call.

    Maps and structs are dicts, binary values are bytearrays, and timestamps are naive, in UTC.
    """
    home = Path(os.environ.get("SPARK_ENV", ROOT / "build/spark"))
    with tempfile.TemporaryDirectory(prefix="shapemill-spark-") as scratch:
        env = {
            "PATH": f"{home}/bin:/usr/bin:/bin",
            "JAVA_HOME": f"{home}/lib/jvm",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": scratch,
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
        }
        _output_of([home / "bin/python", "-c", IN_SPARK, *map(os.path.abspath, paths)], cwd=scratch, env=env)
        tables: list[list[dict[str, Any]]] = pickle.loads(Path(scratch, "tables.pickle").read_bytes())
    return tables


def run_in_node(module: str, *arguments: object) -> Any:
    """Runs the text of an ES module, and returns the JSON that it prints.

    It finds its arguments in process.argv.slice(1). Paths among them must be absolute.
    """
    command = ["node", "--input-type=module", "--eval", module, *arguments]
    return json.loads(_output_of(command, cwd=ROOT / "build/npm"))
