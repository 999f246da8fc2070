"""What a call gives back, raises and warns of."""

from __future__ import annotations

import ctypes as c
import os
import resource
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from . import _library


class ShapemillWarning(UserWarning):
    """Something that the command would print as a warning."""


@dataclass(frozen=True)
class Progress:
    phase: str  # "converting", "sorting", "scanning types", ...
    rows: int  # So far in this phase.
    fraction: float | None  # Of this phase, where that is known.
    file: str | None


class Transformation(TypedDict):
    name: str
    accuracy_m: float | None


class Zoom(TypedDict):
    zoom: int
    features: int
    largest_tile_bytes: int


@dataclass
class Report:
    """The keys of the command's --json report. A batch has the totals, and each one's in `outputs`."""

    status: Literal["done", "kept", "failed", "interrupted"] = "done"
    output: str = ""
    inputs: list[str] = field(default_factory=list, repr=False)
    rows_in: int = 0
    rows_out: int = 0
    rows_skipped: int = 0
    rows_deleted: int = 0
    rows_filtered: int = 0
    rows_incomplete: int = 0
    other_relations: int = 0
    resumed_from: int = 0
    bytes_out: int = 0
    files_out: int = 0
    bytes_fetched: int = 0
    requests: int = 0
    peak_rss_bytes: int = 0
    seconds: float = 0
    cpu_seconds: float | None = field(default=None, repr=False)
    chain_seconds: float | None = field(default=None, repr=False)
    commonest_cause: str | None = None
    repairs: dict[str, int] = field(default_factory=dict)
    zooms: list[Zoom] = field(default_factory=list, repr=False)
    transformations: list[Transformation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    outputs: list[Report] = field(default_factory=list, repr=False)
    rows_added: int = 0

    @property
    def file(self) -> str:
        """What a verification calls `output`."""
        return self.output

    @property
    def sources(self) -> list[str]:
        """What a verification calls `inputs`."""
        return self.inputs


class Error(Exception):
    """A job failed. Whatever does not apply is None."""

    status: str = "data"  # Or usage, io, unsupported, memory, exists, mismatch or cancelled.
    path: str | None = None
    record: int | None = None  # From 1.
    line: int | None = None  # From 1, in text formats.
    offset: int | None = None
    errno: int | None = None
    cause: str = ""
    report: Report | None = None  # How far the job came.


def error_from(raw: _library.Error) -> Error:
    room = c.create_string_buffer(4 * c.sizeof(raw))
    error = Error(_library.error_message(raw, room, len(room)).decode())
    error.status = _library.STATUSES[raw.status]
    error.path = os.fsdecode(raw.path) or None
    error.record = raw.record or None
    error.line = raw.line or None
    error.offset = None if raw.offset == _library.NO_OFFSET else raw.offset
    error.errno = raw.os_errno or None
    error.cause = raw.cause.decode(errors="replace")
    return error


def fill_report(report: Report, counts: _library.Report, failure: Error | None) -> None:
    for name, *_ in counts._fields_:
        if isinstance(getattr(report, name, None), int):
            setattr(report, name, getattr(counts, name))
    report.repairs = {_library.repair_key(i).decode(): n for i, n in enumerate(counts.repairs) if n}
    report.zooms = [
        Zoom(zoom=one.zoom, features=one.features, largest_tile_bytes=one.largest_tile_bytes)
        for one in counts.zooms[: counts.zoom_count]
    ]
    report.commonest_cause = counts.commonest_cause.decode(errors="replace") or None
    report.peak_rss_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if counts.cpu_nanoseconds:
        report.cpu_seconds, report.chain_seconds = (
            counts.cpu_nanoseconds / 1e9,
            counts.chain_nanoseconds / 1e9,
        )
    if failure:
        report.status, report.error = (
            "interrupted" if failure.status == "cancelled" else "failed",
            str(failure),
        )
    elif counts.kept_existing:
        report.status = "kept"
