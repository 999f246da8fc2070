"""Read any shapemill input into pyarrow, DuckDB, Polars or GeoPandas. Needs only the standard library.

    roads = Layer("roads.shp", columns="NAME,LANES")
    pyarrow.table(roads)
    polars.DataFrame(roads)
    geopandas.GeoDataFrame.from_arrow(roads)
    duckdb.sql("SELECT count(*) FROM roads")

The shapemill package does this and more. This one file shows how to bind an installed libshapemill directly.
Set SHAPEMILL_LIBRARY to the path of libshapemill.so if it is not installed.
"""

from __future__ import annotations

import ctypes as c
import os
import sys
import warnings
import weakref
from collections.abc import Sequence
from typing import Any

FLAGS = {"force_2d": 1 << 3, "drop_m": 1 << 4, "orient_ccw": 1 << 5, "make_valid": 1 << 6}
FLAGS["skip_bad_rows"] = 1 << 7
CAPSULE_NAME = b"arrow_array_stream"
OnWarning = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


def members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Options(c.Structure):
    """sm_options, as far as its last member that is used here."""

    _fields_ = (
        *members(c.c_uint32, "struct_size flags"),
        *members(c.c_uint64, "memory row_group_bytes partition_size"),
        *members(c.c_uint32, "row_group_rows threads compression_level if_exists shard_index shard_count"),
        *members(
            c.c_char_p, "from_format to temp_dir layer output_layer columns column_types rest_as_map row_id"
        ),
        ("bbox", c.POINTER(c.c_double)),
        *members(c.c_char_p, "encoding crs geometry_column x_column y_column delimiter null_text"),
        *members(c.c_char_p, "sort keep_together partition_by rejects"),
        ("context", c.c_void_p),
        ("on_warning", OnWarning),
    )


KINDS = {member[0]: member[1] for member in Options._fields_}


def as_text(value: Any) -> bytes:
    """A number becomes its digits, as ctypes would take it for an address."""
    items = value if isinstance(value, list | tuple) else [value]
    return b",".join(os.fsencode(str(item) if isinstance(item, int) else item) for item in items)


class Report(c.Structure):
    """sm_report, as far as its row counts."""

    _fields_ = (
        *members(c.c_uint32, "struct_size kept_existing"),
        *members(c.c_uint64, "rows_in rows_out rows_skipped rows_deleted rows_filtered"),
    )


class Error(c.Structure):
    _fields_ = (("numbers", c.c_uint64 * 4), ("text", c.c_char * 768), ("reserved", c.c_uint64 * 8))


class Stream(c.Structure):
    _fields_ = members(c.c_void_p, "get_schema get_next get_last_error release private_data")


class ShapemillError(Exception):
    pass


library = c.CDLL(os.environ.get("SHAPEMILL_LIBRARY", "libshapemill.so.0"))
library.sm_error_message.restype = c.c_char_p

new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
capsules: dict[int, tuple[object, Stream]] = {}  # By the stream's address.
# A consumer gives no sign when it is done with a stream, so these few bytes stay.
reports: list[Report] = []


def close_abandoned_streams() -> None:
    """Stands in for a capsule's destructor, which in Python would swallow any exception under way."""
    for address, entry in list(capsules.items()):
        only_ours = sys.getrefcount(entry[0]) == 2
        if only_ours and capsules.pop(address, None) is not None and entry[1].release:  # Nobody took it.
            c.CFUNCTYPE(None, c.c_void_p)(entry[1].release)(address)


@OnWarning
def warn(_context: int | None, message: bytes) -> None:
    warnings.warn(message.decode(), stacklevel=2)


class Layer:
    """One or more inputs, read afresh by each consumer.

    Keywords are the members of sm_options (`from` is `from_format`), and the FLAGS as booleans.
    Sizes are in bytes, and a comma-separated list may be given as a list.
    `report` counts the rows of the latest read.
    """

    def __init__(self, *paths: str | os.PathLike[str], bbox: Sequence[float] | None = None, **options: Any):
        self.paths = [os.fsencode(path) for path in paths]
        self.options = Options(struct_size=c.sizeof(Options), on_warning=warn)
        self.report = Report()
        weakref.finalize(self, close_abandoned_streams)
        if bbox is not None:
            west, south, east, north = bbox
            self.options.bbox = (c.c_double * 4)(west, south, east, north)
        for name, value in options.items():
            if name in FLAGS:
                self.options.flags |= FLAGS[name] if value else 0
            elif name not in KINDS:
                raise TypeError(f"there is no option called {name}")
            elif value is not None:
                setattr(self.options, name, as_text(value) if KINDS[name] is c.c_char_p else value)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        close_abandoned_streams()
        stream, error = Stream(), Error()
        self.report = Report(struct_size=c.sizeof(Report))
        reports.append(self.report)
        paths = (c.c_char_p * len(self.paths))(*self.paths)
        outputs = map(c.byref, (self.options, stream, self.report, error))
        if library.sm_read_arrow(paths, c.c_size_t(len(paths)), *outputs):
            text = c.create_string_buffer(2048)
            raise ShapemillError(
                library.sm_error_message(c.byref(error), text, c.c_size_t(len(text))).decode()
            )
        capsule = new_capsule(c.addressof(stream), CAPSULE_NAME, None)
        capsules[c.addressof(stream)] = capsule, stream
        return capsule
