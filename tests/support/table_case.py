"""Small tables in every input format, and what an output holds."""

from __future__ import annotations

import csv
import io
import json
from pathlib import Path
from typing import Any

import geopackages
import parquets
import shapefiles
from harness import CommandTest

FORMATS = ["shp", "gpkg", "geojson", "parquet", "csv"]
SQL_TYPES = {int: "INTEGER", float: "REAL", str: "TEXT"}
PARQUET_TYPES = {int: parquets.INT64, float: parquets.DOUBLE, str: parquets.BYTES}
DBF_TYPES = {int: ("N", 9, 0), float: ("N", 12, 3), str: ("C", 20, 0)}


def shapefile_of(**cells: Any) -> shapefiles.Files:
    fields = [shapefiles.Field(name, *DBF_TYPES[type(value)]) for name, value in cells.items()]
    point = shapefiles.geometry([shapefiles.point(1, 2)])
    return point | shapefiles.table(fields, [list(cells.values())]) | {"prj": shapefiles.WGS84}


class TableCase(CommandTest):
    def save(self, name: str, content: str | bytes) -> str:
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def one_row(self, name: str, /, **cells: Any) -> str:
        """A file with these cells at POINT (1 2), in the format that its name gives."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".shp":
            shapefiles.write(path.with_suffix(""), shapefile_of(**cells))
        elif path.suffix == ".gpkg":
            columns = ", ".join(f"{key} {SQL_TYPES[type(value)]}" for key, value in cells.items())
            geopackages.add_layer(
                path, "layer", f"geom BLOB, {columns}", [[geopackages.point(1, 2), *cells.values()]]
            )
        elif path.suffix == ".geojson":
            point = {"type": "Point", "coordinates": [1, 2]}
            self.save(name, json.dumps({"type": "Feature", "properties": cells, "geometry": point}))
        elif path.suffix == ".parquet":
            flat = [parquets.flat(key, PARQUET_TYPES[type(value)], [value]) for key, value in cells.items()]
            self.shapes(name, [parquets.point(1, 2)], *flat)
        else:
            self.save(
                name, f"{','.join(cells)},wkt\n{','.join(map(str, cells.values()))},SRID=4326;POINT (1 2)\n"
            )
        return name

    def shapes(self, name: str, wkb: list[bytes], *columns: parquets.Column, **geo: Any) -> str:
        """A GeoParquet file, with `geo` in its geometry's metadata."""
        parquets.write(
            self.dir / name,
            [parquets.flat("geometry", parquets.BYTES, wkb), *columns],
            parquets.geo_key(**geo),
        )
        return name

    def again(self, *args: object, **options: Any) -> dict[str, Any]:
        return self.convert(*args, "--if-exists", "overwrite", **options)

    def refusal(self, *args: object) -> str:
        result = self.shapemill("convert", *args, expect=None)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        message: str = result.stderr
        return message

    def columns(self, name: str | Path, *options: object) -> dict[str, list[str]]:
        """Every value as CSV spells it, and NULL for a null."""
        text = self.shapemill("convert", name, "-", "--to", "csv", "--null", "NULL", *options).stdout.decode()
        header, *rows = csv.reader(io.StringIO(text, newline=""))
        return {column: [row[i] for row in rows] for i, column in enumerate(header)}

    def attributes(self, name: str | Path, *options: object) -> dict[str, list[str]]:
        return {key: cells for key, cells in self.columns(name, *options).items() if key != "geometry"}

    def info(self, name: str | Path, *options: object) -> dict[str, Any]:
        facts: dict[str, Any] = json.loads(self.shapemill("info", name, "--json", *options).stdout)
        return facts

    def types(self, name: str | Path) -> dict[str, str]:
        return {column["name"]: column["type"] for column in self.info(name)["columns"]}

    def metadata(self, name: str, key: str) -> Any:
        pairs = parquets.items(parquets.split(self.dir / name)[1], 5)
        return next(json.loads(pair[2][1]) for pair in pairs if pair[1][1] == key.encode())

    def assert_warned(self, report: dict[str, Any], *words: str) -> None:
        self.assertTrue(
            any(all(word in line for word in words) for line in report["warnings"]), report["warnings"]
        )
