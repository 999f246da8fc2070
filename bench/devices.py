"""Races the cursor and the index against Debian's shapelib. Both sides are linked from static archives."""

from __future__ import annotations

import math
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Entrant, files_of, race

SOURCES = Path(__file__).resolve().parent / "cursor"
ENGINE = SOURCES.parents[1] / "engine"
RECORDS_IN_VIEW = 40
BOX = struct.Struct("4d")


def link(name: str, folder: Path, *libraries: object) -> Path:
    # The system's compiler, and not one from conda, finds Debian's libraries.
    command = ["/usr/bin/cc", "-O2", "-s", "-Wl,--gc-sections,--as-needed", f"-I{ENGINE}"]
    subprocess.run([*command, SOURCES / f"{name}.c", *map(str, libraries), "-o", folder / name], check=True)
    return folder / name


def write_viewports(shapelib: Path, shp: Path, index: Path, into: Path) -> int:
    """Squares around some of the records, of a size that holds RECORDS_IN_VIEW on average."""
    lines = subprocess.check_output([shapelib, "centres", shp]).splitlines()
    centres = [(float(x), float(y)) for x, y in map(bytes.split, lines)]
    reach = (max(centres)[0] - min(centres)[0]) / 100_000
    for _ in range(8):
        into.write_bytes(b"".join(BOX.pack(x - reach, y - reach, x + reach, y + reach) for x, y in centres))
        found = int(subprocess.check_output([shapelib, "viewports", shp, into, index]).split()[2])
        reach *= math.sqrt(RECORDS_IN_VIEW * len(centres) / found)
    return len(centres)


def race_shapelib(build: Path, source: Path, folder: Path, rounds: int) -> Iterator[dict[str, str]]:
    shp, their_index, boxes = folder / "indexed.shp", folder / "shapelib.qix", folder / "viewports"
    for part in files_of(source):
        shp.with_suffix(part.suffix).symlink_to(part.resolve())
    our_libraries = [build / "libshapemill.a", "-lxxhash", "-lz", "-lm"]
    ours, theirs = link("ours", folder, *our_libraries), link("shapelib", folder, "-l:libshp.a", "-lm")

    def row(
        job: str, commands: list[list[object]], times_itself: bool = True, each: int = 1
    ) -> dict[str, str]:
        us, them = (Entrant(str(command[0]), command, times_itself=times_itself) for command in commands)
        race([us, them], rounds)
        return {
            "job": job,
            "shapemill": f"{us.seconds * 1000 / each:.4g} ms",
            "shapelib": f"{them.seconds * 1000 / each:.4g} ms",
            "our speed": f"{us.speed_over(them):.1f}x",
            "peak MiB": f"{us.mib:.0f} and {them.mib:.0f}",
        }

    for job, name in [
        ("geometry", "Scan the geometry"),
        ("text", "Scan with every attribute as text"),
        ("random", "100,000 random records"),
    ]:
        yield row(name, [[ours, job, shp], [theirs, job, shp]])
    indexers: list[list[object]] = [
        [build / "shapemill", "index", shp, "--memory", "16M"],
        [theirs, "index", shp, their_index],
    ]
    yield row("Build the index", indexers, times_itself=False)
    count = write_viewports(theirs, shp, their_index, boxes)
    searchers: list[list[object]] = [
        [ours, "viewports", shp, boxes],
        [theirs, "viewports", shp, boxes, their_index],
    ]
    yield row(f"A viewport of about {RECORDS_IN_VIEW} records", searchers, each=count)

    programs = (
        link("ours_smallest", folder, *our_libraries),
        link("shapelib_smallest", folder, "-l:libshp.a", "-lm"),
    )
    our_size, their_size = (f"{program.stat().st_size / 1000:.0f} kB" for program in programs)
    yield {
        "job": "Smallest reading program",
        "shapemill": our_size,
        "shapelib": their_size,
        "our speed": "",
        "peak MiB": "",
    }
