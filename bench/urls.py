"""Boxes out of Parquet in a bucket on loopback, which adds 30 ms to each request."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from measure import Entrant, race

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))
from web import Bucket, private_environment

DELAY_SECONDS = 0.03
FILES = 200
SIDES = ("xmin", "ymin", "xmax", "ymax")


def row_groups(path: Path) -> list[tuple[list[float], int]]:
    """The box and the bytes of each."""
    footer, groups = pq.read_metadata(path), []
    for group in map(footer.row_group, range(footer.num_row_groups)):
        chunks = {chunk.path_in_schema: chunk for chunk in map(group.column, range(footer.num_columns))}
        box = [getattr(chunks[f"bbox.{side}"].statistics, side[1:]) for side in SIDES]
        groups.append((box, sum(chunk.total_compressed_size for chunk in chunks.values())))
    return groups


def meet(a: list[float], b: list[float]) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def race_over_s3(build: Path, source: Path, folder: Path, rounds: int) -> Iterator[dict[str, str]]:
    program, whole, parts = build / "shapemill", folder / "sorted.parquet", folder / "parts"
    subprocess.run([program, "convert", source, whole, "--sort", "hilbert", "--quiet"], check=True)
    rows = pq.ParquetFile(whole).read()
    parts.mkdir()
    for i in range(FILES):
        first, end = (len(rows) * n // FILES for n in (i, i + 1))
        pq.write_table(rows[first:end], parts / f"{i:03}.parquet", compression="zstd")
    box = row_groups(parts / f"{FILES // 2}.parquet")[0][0]
    jobs = [("one sorted file", whole.name, [whole]), (f"{FILES} files", "parts/", sorted(parts.iterdir()))]

    with Bucket(page_size=1000, delay=DELAY_SECONDS) as bucket:
        # Both programs are told of this server alone, so that neither looks for Amazon's.
        settings = {
            **private_environment(),
            **bucket.environment,
            "AWS_S3_ENDPOINT": bucket.host,
            "AWS_HTTPS": "NO",
            "AWS_VIRTUAL_HOSTING": "FALSE",
            "AWS_NO_SIGN_REQUEST": "YES",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CPL_AWS_AUTODETECT_EC2": "NO",
        }
        start = ["env", "-i", *(f"{name}={value}" for name, value in settings.items())]
        for label, key, paths in jobs:
            for path in paths:
                bucket.store(str(path.relative_to(folder)), path.read_bytes())
            output, their_output = folder / "box.gpkg", folder / "their-box.gpkg"
            command = [program, "convert", f"s3://lake/{key}", output, f"--bbox={','.join(map(str, box))}"]
            their_source = f"PARQUET:/vsis3/lake/{key}" if len(paths) > 1 else f"/vsis3/lake/{key}"
            ours = Entrant("shapemill", [*start, *command], output)
            their_command = ["ogr2ogr", their_output, their_source, "-spat", *box]
            theirs = Entrant("ogr2ogr", [*start, *their_command], their_output)
            race([ours, theirs], rounds)
            report = json.loads(subprocess.check_output([*ours.prepare(), "--json", "--quiet"]))
            least = sum(size for path in paths for bounds, size in row_groups(path) if meet(bounds, box))
            yield {
                "A box out of": label,
                "Requests": str(report["requests"]),
                "Bytes fetched, over those of its row groups": f"{report['bytes_fetched'] / least:.2f}",
                "shapemill s": f"{ours.seconds:.2f}",
                "ogr2ogr s": f"{theirs.seconds:.2f}",
                "Speed": f"{ours.speed_over(theirs):.1f}×",
            }
