"""Builds and reads small GeoPackages with Python's own SQLite."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

CATALOG = """
CREATE TABLE IF NOT EXISTS gpkg_spatial_ref_sys (srs_name TEXT, srs_id INTEGER PRIMARY KEY,
    organization TEXT, organization_coordsys_id INTEGER, definition TEXT, description TEXT);
CREATE TABLE IF NOT EXISTS gpkg_contents (table_name TEXT, data_type TEXT,
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE);
CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (table_name TEXT, column_name TEXT,
    geometry_type_name TEXT, srs_id INTEGER, z TINYINT, m TINYINT);
INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES ('WGS 84', 4326, 'epsg', 4326, 'undefined', NULL);
"""


def point(x: float, y: float, srs_id: int = 4326) -> bytes:
    return struct.pack("<2sBBiBI2d", b"GP", 0, 1, srs_id, 1, 1, x, y)


def add_layer(path: Path, name: str, columns: str, rows: Iterable[Sequence[object]]) -> Path:
    """`columns` is SQL. A column called geom makes it a layer of features in EPSG:4326."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"{CATALOG} CREATE TABLE {name} ({columns})")
        kind = "features" if "geom " in columns else "attributes"
        db.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES (?, ?)", (name, kind))
        if kind == "features":
            db.execute("INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', 'GEOMETRY', 4326, 0, 0)", [name])
        for row in rows:
            db.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", row)
    return path


def query(path: Path, sql: str, *values: object) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, values).fetchall()


def edit(path: Path, sql: str, *values: object) -> None:
    """Changes a file behind the back of its triggers."""
    for (name,) in query(path, "SELECT name FROM sqlite_master WHERE type = 'trigger'"):
        query(path, f'DROP TRIGGER "{name}"')
    query(path, sql, *values)


def declared_types(path: Path, table: str) -> dict[str, str]:
    return dict(query(path, "SELECT name, type FROM pragma_table_info(?)", table))
