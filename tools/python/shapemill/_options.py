"""Keywords and paths, turned into the text that the command would be given."""

from __future__ import annotations

import difflib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _library
from ._frames import is_table

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]


class Option(NamedTuple):
    name: str
    value: str | None  # What it takes, such as "SIZE". None for a switch.
    commands: int
    adds_up: bool


def _read_table() -> Iterator[tuple[str, Option]]:
    for pointer in itertools.takewhile(bool, map(_library.option_at, itertools.count())):
        row = pointer.contents
        name = row.name.decode()
        keyword = "from_" if name == "from" else name.replace("-", "_")
        yield keyword, Option(name, row.value and row.value.decode(), row.commands, bool(row.adds_up))


OPTIONS = dict(_read_table())
_OTHER_SPELLINGS = {"from": "from_", "from_format": "from_"}


def _encode(text: str | bytes) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:  # C would stop reading there.
        raise ValueError(f"embedded null byte in {text!r}")
    return encoded


def encode_path(path: Path) -> bytes:
    if not os.fspath(path):
        raise ValueError("a file name is empty")
    if (
        isinstance(path, os.PathLike)
        and os.fsdecode(path).partition("/")[0] in ("http:", "https:", "s3:")
        and "://" not in os.fsdecode(path)[:8]
    ):
        raise ValueError("pathlib drops the slashes of a URL; give it as a str")
    return _encode(os.path.expanduser(path))


def encode_paths(paths: Paths) -> list[bytes]:
    if is_table(paths):  # Iterating over a frame would give its column names.
        raise TypeError(
            f"paths are needed, not a {type(paths).__name__}; to save rows, call shapemill.write()"
        )
    return [
        encode_path(path) for path in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)
    ]


def _spell(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def _values(keyword: str, option: Option, value: Any) -> list[str | None]:
    """One for each time that the option would stand on a command line."""
    if value is None or value is False:
        return []
    if option.value is None:
        if isinstance(value, str):
            raise TypeError(f"{keyword} takes True or False, not {value!r}")
        return [None] if value else []
    if value is True:
        raise TypeError(f"{keyword} takes {option.value}, not True")
    if isinstance(value, Mapping):  # Pairs of names, or else PROJJSON.
        return [f"{key}={item}" for key, item in value.items()] if option.adds_up else [json.dumps(value)]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        takes_path = "FILE" in option.value or option.value == "DIR"
        return [os.path.expanduser(_spell(value)) if takes_path else _spell(value)]
    items = [_spell(item) for item in value]
    if option.adds_up:
        return [*items] if items or keyword != "columns" else [""]  # No columns leaves the geometry.
    for separator in ",/":
        if separator in option.value:
            return [separator.join(items)]
    raise TypeError(f"{keyword} takes one {option.value}, not {value!r}")


def as_arguments(
    function: str, command: int, keywords: Mapping[str, Any]
) -> list[tuple[bytes, bytes | None]]:
    taken = {keyword: option for keyword, option in OPTIONS.items() if option.commands & command}
    arguments = []
    for keyword, value in keywords.items():
        option = taken.get(_OTHER_SPELLINGS.get(keyword, keyword))
        if not option:
            hints = "".join(
                f"; did you mean {near}?" for near in difflib.get_close_matches(keyword, taken, n=1)
            )
            raise TypeError(f"{function}() has no keyword {keyword}{hints}")
        for text in _values(keyword, option, value):
            arguments.append((option.name.encode(), None if text is None else _encode(text)))
    return arguments
