"""Prints shapemill/_keywords.py from the built package's option table. `make keywords` runs it."""

from shapemill import _library
from shapemill._options import OPTIONS, Option

HEADER = '''"""Each function's keywords, for type checkers. Made by `make keywords`: do not edit."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from ._options import Path'''

# By what the option takes. Anything else is text.
TYPES = {
    "N": "int",
    "ROWS": "int",
    "DIGITS": "int",
    "DISTANCE": "float",
    "FILE.html": "Path",
    "SIZE": "int | str",
    "EPSG:N|FILE": "object",  # Also whatever prints as a CRS, such as pyproj's.
    "FILE": "Path",
    "FILE.svg": "Path",
    "DIR": "Path",
    "W,S,E,N": "Iterable[float] | str",
    "K/N": "tuple[int, int] | str",
}

# Each has the options that its commands share, less those of its bases.
CLASSES = [
    ("_Reading", [], _library.INFO | _library.READ),
    ("_Shaping", ["_Reading"], _library.HEAD | _library.READ),
    ("InfoKeywords", ["_Reading"], _library.INFO),
    ("HeadKeywords", ["_Shaping"], _library.HEAD),
    ("ReadKeywords", ["_Shaping"], _library.READ),
    ("VerifyKeywords", ["_Shaping"], _library.VERIFY),
    ("ConvertKeywords", ["VerifyKeywords"], _library.CONVERT),
    ("IndexKeywords", [], _library.INDEX),
]


def type_of(option: Option) -> str:
    if option.value is None:
        return "bool"
    if option.value in TYPES:
        return TYPES[option.value]
    if option.adds_up:
        return "Mapping[str, str] | Iterable[str]" if "=" in option.value else "Iterable[str]"
    if "|" in option.value:
        return "Literal[" + ", ".join(f'"{choice}"' for choice in option.value.split("|")) + "]"
    return "str"


def main() -> None:
    print(HEADER)
    held: dict[str, set[str]] = {}
    for name, bases, commands in CLASSES:
        held[name] = {
            keyword for keyword, option in OPTIONS.items() if option.commands & commands == commands
        }
        inherited = {keyword for base in bases for keyword in held[base]}
        assert inherited <= held[name], f"{name} does not take all the keywords of its bases"
        print(f"\n\nclass {name}({', '.join(bases) or 'TypedDict'}, total=False):")
        for keyword, option in OPTIONS.items():
            if keyword in held[name] - inherited:
                kind = type_of(option)
                print(f"    {keyword}: {kind}" + " | None" * (kind not in ("bool", "object")))


if __name__ == "__main__":
    main()
