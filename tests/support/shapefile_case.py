"""A base for tests that convert a shapefile set and look at the result."""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import shapefiles
from harness import CommandTest


class Result(NamedTuple):
    columns: dict[str, list[str]]  # As CSV spells the values; a null is "".
    types: dict[str, str]
    shapes: list[str]  # WKT with no blank after a comma or before a bracket.
    report: dict[str, Any]
    messages: str

    @property
    def repairs(self) -> dict[str, int]:
        return {kind: count for kind, count in self.report["repairs"].items() if count}


class ShapefileCase(CommandTest):
    def place(self, source: shapefiles.Files | Path) -> Path:
        if isinstance(source, Path):
            return source
        for old in self.dir.glob("set.*"):
            old.unlink()
        return shapefiles.write(self.dir / "set", source)

    def read(self, source: shapefiles.Files | Path, *options: object) -> Result:
        """Converts to Parquet, and reads that back by way of CSV."""
        replace = ("--if-exists", "overwrite")
        run = self.shapemill("convert", self.place(source), "out.parquet", "--json", *replace, *options)
        self.shapemill("convert", "out.parquet", "out.csv", *replace)
        csv.field_size_limit(1 << 30)
        with open(self.dir / "out.csv", encoding="utf-8", newline="") as text:
            names, *rows = (row or [""] for row in csv.reader(text))
        columns = {name: [row[i] for row in rows] for i, name in enumerate(names)}
        shapes = [re.sub(r"(?<=,) | (?=\()", "", wkt) for wkt in columns.pop("geometry", [])]
        info = json.loads(self.shapemill("info", "out.parquet", "--json").stdout)
        types = {column["name"]: column["type"] for column in info["columns"]}
        return Result(columns, types, shapes, json.loads(run.stdout), run.stderr)

    def refused(
        self,
        source: shapefiles.Files | Path,
        *phrases: str,
        options: tuple[object, ...] = (),
        status: int = 1,
    ) -> None:
        run = self.shapemill("convert", self.place(source), "refused.parquet", *options, expect=status)
        for phrase in phrases:
            self.assertIn(phrase, run.stderr)
        self.assertFalse((self.dir / "refused.parquet").exists())
