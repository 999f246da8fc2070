"""Converts bulky vector files fast and in flat memory.

    shapemill.convert("counties/", "parcels.parquet", to_crs=4326, memory="64M")
    shapemill.verify("parcels.parquet", source="counties/")
    shapemill.info("parcels.parquet")["rows"]
    geopandas.GeoDataFrame.from_arrow(shapemill.read("roads.shp", columns=["name"], where="lanes > 2"))
    shapemill.write(frame, "roads.gpkg")

Keywords are the command's options, with underscores: `--to-crs` is `to_crs`, and `--from` is `from_`.
"""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING, Any

from . import _library
from ._frames import open_stream
from ._job import Job, OnProgress, path_array
from ._options import Path, Paths, as_arguments, encode_path, encode_paths
from ._results import Error, Progress, Report, ShapemillWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import (
        ConvertKeywords,
        HeadKeywords,
        IndexKeywords,
        InfoKeywords,
        ReadKeywords,
        VerifyKeywords,
    )

__all__ = [
    "Error",
    "Progress",
    "Report",
    "Rows",
    "ShapemillWarning",
    "convert",
    "head",
    "index",
    "info",
    "read",
    "verify",
    "write",
]
__version__: str = _library.version().decode()

_URL = re.compile(rb"(https?|s3)://", re.IGNORECASE)

for _public in (Error, Progress, Report, ShapemillWarning):
    _public.__module__ = __name__  # As tracebacks and pickles name them.


def convert(
    inputs: Paths, output: Path, *, progress: OnProgress | None = None, **options: Unpack[ConvertKeywords]
) -> Report:
    """Merges files and folders into one output, or makes one each if `output` is a folder or ends in "/".

    `progress` gets a Progress now and then, and cancels the job by returning False or raising. After that or
    Ctrl-C, the same call resumes. A batch goes on past a bad file, and raises the first Error at its end.
    """
    job = Job(as_arguments("convert", _library.CONVERT, options), progress)
    paths, target = encode_paths(inputs), encode_path(output)
    job.name(target, paths)
    job.run(_library.convert, *path_array(paths), target, job.options, job.counts)
    return job.report()


def write(
    rows: object, output: Path, *, progress: OnProgress | None = None, **options: Unpack[ConvertKeywords]
) -> Report:
    """As `convert`, from a GeoDataFrame or anything with `__arrow_c_stream__`.

    A frame's index is written only if it has a name. A job that fails or is cancelled leaves no output.
    """
    job = Job(as_arguments("write", _library.CONVERT, options), progress)
    target, capsule = encode_path(output), open_stream(rows)
    job.name(target, [])
    job.run(
        _library.write_arrow, _library.stream_in(capsule), target, job.options, job.counts, borrows=capsule
    )
    return job.report()


def verify(
    path: Path,
    source: Paths | None = None,
    *,
    progress: OnProgress | None = None,
    **options: Unpack[VerifyKeywords],
) -> Report:
    """Raises Error unless the file or dataset is sound and holds exactly the rows of any `source`."""
    job = Job(as_arguments("verify", _library.VERIFY, options), progress)
    target, sources = encode_path(path), [] if source is None else encode_paths(source)
    if source is not None and not sources:  # Such as a glob that matched nothing, which must not pass.
        raise ValueError("source is empty; leave it out to check the file alone")
    job.name(target, sources)
    job.run(_library.verify, target, *path_array(sources), job.options, job.counts)
    return job.report()


def info(
    path: Path, *, progress: OnProgress | None = None, **options: Unpack[InfoKeywords]
) -> dict[str, Any]:
    """What `shapemill info --json` prints: rows, columns, crs, extent, advice and more."""
    job = Job(as_arguments("info", _library.INFO, options), progress)
    facts: dict[str, Any] = json.loads(job.run_for_text(_library.describe, encode_path(path), True))
    return facts


def head(inputs: Paths, *, progress: OnProgress | None = None, **options: Unpack[HeadKeywords]) -> str:
    """The first rows as a table to print."""
    job = Job(as_arguments("head", _library.HEAD, options), progress)
    return job.run_for_text(_library.head, *path_array(encode_paths(inputs)))


def index(path: Path, *, progress: OnProgress | None = None, **options: Unpack[IndexKeywords]) -> None:
    """Writes a shapefile's spatial index beside it as a .qix, in place of any that is there."""
    job = Job(as_arguments("index", _library.INDEX, options), progress)
    job.run(_library.index, encode_path(path), job.options)


class Rows:
    """What `read` returns. Each consumer, such as `pyarrow.table(rows)`, reads from the start."""

    def __init__(self, paths: list[bytes], arguments: list[tuple[bytes, bytes | None]]):
        self._paths, self._arguments, self._folder = paths, arguments, os.getcwdb()
        # Opened now, so that a fault is raised by `read`, and as an Error. A forked child cannot use it.
        self._unread = {os.getpid(): self._open()}

    def _open(self) -> object:
        paths = self._paths
        if os.getcwdb() != self._folder:
            paths = [path if _URL.match(path) else os.path.join(self._folder, path) for path in paths]
        job = Job(self._arguments)
        job.name(b"", paths)
        capsule = _library.new_capsule(job.watch)
        job.run(_library.open_stream, job.watch, *path_array(paths), job.options, borrows=capsule)
        self._job = job
        return capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._unread.pop(os.getpid(), None) or self._open()

    @property
    def report(self) -> Report:
        """Of the latest reading, so far."""
        return self._job.report()


def read(inputs: Paths, **options: Unpack[ReadKeywords]) -> Rows:
    """The inputs as one Arrow stream, whose `geometry` is geoarrow.wkb."""
    return Rows(encode_paths(inputs), as_arguments("read", _library.READ, options))
