"""Converts one shapefile to a folder of GeoParquet shards on a Dask cluster, and verifies the folder."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distributed import Client, wait

import shapemill

RETRIES = 3
PAUSE_SECONDS = 2


def convert_shard(source: Path, folder: Path, k: int, shards: int, options: dict[str, Any]) -> None:
    keywords: dict[str, Any] = {"shard": (k, shards), "if_exists": "skip", **options}
    try:
        shapemill.convert(source, folder / f"part-{k:05}.parquet", **keywords)
    except shapemill.Error:
        time.sleep(PAUSE_SECONDS)  # A lost worker may still hold the shard's lock.
        raise


def as_keywords(words: Sequence[str]) -> dict[str, Any]:
    """--to-crs 4326 --force-2d becomes to_crs="4326", force_2d=True. A repeated option becomes a list."""
    given: dict[str, list[str]] = {}
    values: list[str] = []
    for word in words:
        if word.startswith("--"):
            name, *attached = word[2:].split("=", 1)
            values = given.setdefault(name.replace("-", "_"), [])
            values += attached
        else:
            values.append(word)
    return {
        name: values[0] if len(values) == 1 else values or True
        for name, values in given.items()
        if name not in ("quiet", "json")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to shapemill convert.")
    parser.add_argument("scheduler")
    parser.add_argument("source", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shards", type=int, default=8)
    args, words = parser.parse_known_args()
    source, folder = args.source.resolve(), args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    with Client(args.scheduler) as client:
        # Dask moves the tasks of a lost worker by itself; `retries` covers a job that fails.
        options = as_keywords(words)
        shards = [
            client.submit(convert_shard, source, folder, k, args.shards, options, retries=RETRIES, pure=False)
            for k in range(args.shards)
        ]
        wait(shards)
        try:
            client.gather(shards)
            client.submit(shapemill.verify, folder, source, pure=False).result()
        except (shapemill.Error, TypeError) as error:
            sys.exit(str(error))
    print(f"{folder} holds every row of {source}")


if __name__ == "__main__":
    main()
