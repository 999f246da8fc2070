"""Runs commands in alternating rounds, and takes their time, memory and output."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import pyogrio


class Run(NamedTuple):
    seconds: float
    mib: float
    size: int
    rows: int | None


@dataclass
class Entrant:
    label: str
    command: Sequence[object]
    output: Path | None = None
    before: Callable[[], object] | None = None
    times_itself: bool = False  # It prints "SECONDS ROWS", which leaves out Python's start and imports.
    runs: list[Run] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def mib(self) -> float:
        return max(run.mib for run in self.runs)

    @property
    def size(self) -> int:
        return self.runs[-1].size

    def speed_over(self, other: Entrant) -> float:
        """The median of the ratios within each round, which the machine's drift hardly touches."""
        return statistics.median(b.seconds / a.seconds for a, b in zip(self.runs, other.runs, strict=True))

    def prepare(self) -> list[str]:
        if self.output:
            self.output.unlink(missing_ok=True)
        os.sync()  # Else the last entrant's unsynced output is written during this one's run.
        if self.before:
            self.before()
        return [str(word) for word in self.command]

    def run(self) -> Run:
        command = self.prepare()
        with tempfile.NamedTemporaryFile("r") as peak:
            start = time.perf_counter()
            done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], capture_output=True)
            seconds = time.perf_counter() - start
            if done.returncode != 0:
                sys.exit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
            mib = int(peak.read()) / 1024
        rows = count_rows(self.output) if self.output else None
        if self.times_itself:
            seconds, rows = float(done.stdout.split()[0]), int(done.stdout.split()[1])
        return Run(seconds, mib, self.output.stat().st_size if self.output else 0, rows)

    def trace_memory(self) -> list[tuple[float, float]]:
        """Seconds and resident MiB, every 10 ms of one run."""
        samples = []
        command = self.prepare()
        start = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                samples.append((time.perf_counter() - start, pages * os.sysconf("SC_PAGE_SIZE") / 2**20))
                time.sleep(0.01)
        if process.returncode != 0:
            sys.exit(f"{' '.join(command)} failed")
        return samples


def count_rows(path: Path) -> int | None:
    if path.suffix == ".parquet":
        return int(pq.read_metadata(path).num_rows)
    if path.suffix == ".gpkg":
        layers = pyogrio.list_layers(path)[:, 0]
        return sum(
            int(pyogrio.read_info(path, name, force_feature_count=True)["features"]) for name in layers
        )
    return None


def race(entrants: Sequence[Entrant], rounds: int) -> None:
    """Fills in each entrant's runs. The first runs once more beforehand, to warm the page cache."""
    entrants[0].run()
    for _ in range(rounds):
        for entrant in entrants:
            entrant.runs.append(entrant.run())
    counts = {entrant.label: entrant.runs[-1].rows for entrant in entrants}
    if len(set(counts.values()) - {None}) > 1:
        sys.exit(f"The row counts differ: {counts}")


def files_of(source: Path) -> list[Path]:
    return [source.with_suffix(s) for s in (".shp", ".shx", ".dbf")] if source.suffix == ".shp" else [source]


def evict(source: Path) -> None:
    """Drops an input from the page cache, which needs no privilege."""
    for path in files_of(source):
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
