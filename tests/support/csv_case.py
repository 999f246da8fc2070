"""A base for tests that convert CSV text and look at the result."""

from __future__ import annotations

import csv
import io
import json
from typing import NamedTuple

from harness import CommandTest


class Table(NamedTuple):
    columns: dict[str, list[str | None]]  # As our CSV spells the values.
    types: dict[str, str]
    repairs: dict[str, int]
    messages: str


class CsvCase(CommandTest):
    def place(self, text: str | bytes) -> str:
        (self.dir / "in.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return "in.csv"

    def read(self, text: str | bytes, *options: object) -> Table:
        """Converts to Parquet, and reads that back by way of CSV."""
        run = self.shapemill(
            "convert", self.place(text), "out.parquet", "--json", "--if-exists=overwrite", *options
        )
        back = self.shapemill("convert", "out.parquet", "-", "--to", "csv", "--null", "~").stdout.decode()
        csv.field_size_limit(1 << 30)
        names, *rows = csv.reader(io.StringIO(back, newline=""))
        columns = {name: [None if row[i] == "~" else row[i] for row in rows] for i, name in enumerate(names)}
        info = json.loads(self.shapemill("info", "out.parquet", "--json").stdout)
        types = {column["name"]: column["type"] for column in info["columns"]}
        repairs = {kind: count for kind, count in json.loads(run.stdout)["repairs"].items() if count}
        return Table(columns, types, repairs, run.stderr)

    def refused(
        self, text: str | bytes, *phrases: str, options: tuple[object, ...] = (), status: int = 1
    ) -> None:
        run = self.shapemill("convert", self.place(text), "refused.parquet", *options, expect=status)
        for phrase in phrases:
            self.assertIn(phrase, run.stderr)
        self.assertFalse((self.dir / "refused.parquet").exists())
