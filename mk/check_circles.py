"""check_circles.py OBJECT_FOLDER SOURCE...: fails if files, or folders, need each other in a circle.

A file needs those that it includes, and those that define a name which it uses. Among the files and
folders beside it, a folder counts as one.
"""

from __future__ import annotations

import graphlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Need = tuple[Path, Path]


def includes(sources: list[Path]) -> Iterator[Need]:
    for source in sources:
        for name in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE):
            places = (folder / name for folder in (source.parent, Path("engine"), Path("formats")))
            yield from ((source, place) for place in places if place.exists())


def uses(objects: Path, sources: list[Path]) -> Iterator[Need]:
    source_of = {str(objects / path.with_suffix(".o")): path for path in sources if path.suffix == ".c"}
    listing = subprocess.check_output(["nm", "-A", "-P", "-g", *source_of], text=True)
    symbols = [line.replace(":", "").split()[:3] for line in listing.splitlines()]
    defined_in = {name: source_of[file] for file, name, kind in symbols if kind != "U"}
    for file, name, kind in symbols:
        if kind == "U" and name in defined_in:
            yield source_of[file], defined_in[name]


def siblings(need: Need) -> Need:
    """The two files or folders, in one folder, that hold the ends of a need."""
    # The engine's layers stand beside `formats`, which lies between two of them.
    user, used = (path.parts[1:] if path.parts[0] == "engine" else path.parts for path in need)
    depth = len(os.path.commonprefix([user, used])) + 1
    return Path(*user[:depth]), Path(*used[:depth])


def report_circles(needs: list[Need]) -> int:
    graph: dict[Path, dict[Path, Need]] = defaultdict(dict)
    for need in needs:
        user, used = siblings(need)
        graph[user][used] = need
    for count in range(len(needs)):
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        else:
            return count
        steps = (graph[a][b] for a, b in zip(circle, circle[1:], strict=False))
        print("A circle:", "; ".join(f"{user} needs {used}" for user, used in steps))
        del graph[circle[0]][circle[1]]
    return len(needs)


def main() -> None:
    objects, *sources = map(Path, sys.argv[1:])
    needs = sorted({*includes(sources), *uses(objects, sources)})
    sys.exit(report_circles(needs) > 0)


if __name__ == "__main__":
    main()
