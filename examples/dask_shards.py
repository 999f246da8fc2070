"""Converts one shapefile to a folder of GeoParquet shards on a Dask cluster, and verifies the folder."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client, wait

RETRIES = 3
PAUSE_SECONDS = 2


def shapemill(*words: str) -> None:
    result = subprocess.run(["shapemill", *words], capture_output=True, text=True, check=False)
    if result.returncode:
        time.sleep(PAUSE_SECONDS)  # A lost worker's run may still hold the shard's lock.
        raise RuntimeError(result.stderr.strip() or f"shapemill ended with status {result.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to shapemill convert.")
    parser.add_argument("scheduler")
    parser.add_argument("source", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shards", type=int, default=8)
    args, options = parser.parse_known_args()
    source, folder = str(args.source.resolve()), args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    with Client(args.scheduler) as client:
        # Dask moves the tasks of a lost worker by itself; `retries` covers a run that fails or is killed.
        shards = []
        for k in range(args.shards):
            job = ["convert", source, str(folder / f"part-{k:05}.parquet"), "--shard", f"{k}/{args.shards}"]
            shards.append(
                client.submit(shapemill, *job, "--if-exists", "skip", *options, retries=RETRIES, pure=False)
            )
        wait(shards)
        try:
            client.gather(shards)
            client.submit(shapemill, "verify", str(folder), "--source", source, pure=False).result()
        except RuntimeError as error:
            sys.exit(str(error))
    print(f"{folder} holds every row of {source}")


if __name__ == "__main__":
    main()
