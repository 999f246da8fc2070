"""The table's areas of use, and its shifts between datums. engine/model/crs/table.h describes their form."""

from __future__ import annotations

import math
import sqlite3
from collections import defaultdict
from typing import Any

from keys import Json, key_of

Code = tuple[str, Any]  # An authority and its code.

WGS84 = "EPSG:4326"
TABLES = "helmert_transformation", "other_transformation", "grid_transformation", "concatenated_operation"
ARC_SECOND = math.radians(1 / 3600)
# EPSG's methods. Those that are not here and need no grid depend on the epoch.
POSITION_VECTOR = {1031, 1033, 1035, 1037, 1061, 1062, 1063, 9603, 9606}
COORDINATE_FRAME = {1032, 1034, 1038, 1039, 9607, 9636}
FULL_MATRIX = {1132, 1133, 1140}
LONGITUDE_ROTATION, GEOGRAPHIC_OFFSETS = 9601, 9619
SEXAGESIMAL = 9110
UNKNOWN_ACCURACY = 999
SECOND_PARIS_MERIDIAN = "EPSG", 1764  # EPSG's remarks prefer the first.


def code_of(row: sqlite3.Row, prefix: str = "") -> Code:
    return row[f"{prefix}auth_name"], row[f"{prefix}code"]


def ends_of(operation: sqlite3.Row) -> list[Code]:
    return [code_of(operation, "source_crs_"), code_of(operation, "target_crs_")]


def tidy(number: float) -> float:
    """Without the noise of a change of unit, and whole where it can be, which is shorter."""
    rounded = float(f"{number:.13g}")
    return int(rounded) if rounded.is_integer() else rounded


def full_matrix(rotations: list[float]) -> list[float]:
    """By rows, for rotations of the coordinate frame that are too large to take as their own sines."""
    (sx, cx), (sy, cy), (sz, cz) = ((math.sin(r * ARC_SECOND), math.cos(r * ARC_SECOND)) for r in rotations)
    first = [cy * cz, cx * sz + sx * sy * cz, sx * sz - cx * sy * cz]
    second = [-cy * sz, cx * cz - sx * sy * sz, sx * cz + cx * sy * sz]
    return [*first, *second, sy, -sx * cy, cx * cy]


class Database:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.cursor = db.cursor()
        self.cursor.row_factory = sqlite3.Row
        self.units, self.ellipsoids = self.load("unit_of_measure"), self.load("ellipsoid")
        self.meridians, self.datums = self.load("prime_meridian"), self.load("geodetic_datum")
        self.systems, self.extents = self.load("geodetic_crs"), self.load("extent")
        self.operations = {code: row for table in TABLES for code, row in self.load(table).items()}
        self.tables = {code: table for table in TABLES for code in self.load(table)}
        self.grid_names = dict(db.execute("SELECT original_grid_name, proj_grid_name FROM grid_alternatives"))
        self.steps = defaultdict(list)
        for row in self.cursor.execute("SELECT * FROM concatenated_operation_step ORDER BY step_number"):
            self.steps[code_of(row, "operation_")].append(code_of(row, "step_"))
        # Of several usages, PROJ takes the first in this order.
        self.areas: dict[tuple[str, Code], sqlite3.Row] = {}
        usages = """SELECT usage.* FROM usage
                    JOIN scope ON (scope.auth_name, scope.code) = (scope_auth_name, scope_code)
                    ORDER BY scope NOT LIKE '%large scale%', usage.auth_name, usage.code"""
        for row in self.cursor.execute(usages):
            extent = self.extents[code_of(row, "extent_")]
            self.areas.setdefault((row["object_table_name"], code_of(row, "object_")), extent)

    def load(self, table: str) -> dict[Code, sqlite3.Row]:
        return {code_of(row): row for row in self.cursor.execute(f"SELECT * FROM {table}")}

    def measure(self, value: float | None, unit: Code) -> float:
        """In metres, radians or as a ratio."""
        if value and unit[1] == SEXAGESIMAL:
            degrees, digits = f"{abs(value):.10f}".split(".")
            seconds = int(degrees) * 3600 + int(digits[:2]) * 60 + int(digits[2:]) / 1e6
            return math.copysign(seconds * ARC_SECOND, value)
        return float(value * self.units[unit]["conv_factor"]) if value else 0

    def datum_of(self, system: Code) -> Code:
        return code_of(self.systems[system], "datum_")

    def figure(self, system: Code) -> list[float]:
        row = self.ellipsoids[code_of(self.datums[self.datum_of(system)], "ellipsoid_")]
        major, minor = row["semi_major_axis"], row["semi_minor_axis"]
        inverse_flattening = major / (major - minor) if minor and minor < major else row["inv_flattening"]
        return [tidy(self.measure(major, code_of(row, "uom_"))), tidy(inverse_flattening or 0)]

    def meridian(self, system: Code) -> float:
        row = self.meridians[code_of(self.datums[self.datum_of(system)], "prime_meridian_")]
        return self.measure(row["longitude"], code_of(row, "uom_"))

    def helmert_step(self, row: sqlite3.Row) -> Json:
        def values(columns: str, unit: str, size: float = 1) -> list[float]:
            return [
                tidy(self.measure(row[name], code_of(row, f"{unit}_uom_")) / size) for name in columns.split()
            ]

        source, target = ends_of(row)
        rotation = values("rx ry rz", "rotation", ARC_SECOND)
        step: Json = {"from": self.figure(source), "to": self.figure(target)}
        step["helmert"] = values("tx ty tz", "translation")
        if any(rotation) or row["scale_difference"]:
            sign = 1 if row["method_code"] in POSITION_VECTOR else -1
            step["helmert"] += [sign * r for r in rotation] + values(
                "scale_difference", "scale_difference", 1e-6
            )
        if row["px"]:
            step["pivot"] = values("px py pz", "pivot")
        if row["method_code"] in FULL_MATRIX:
            step["matrix"] = full_matrix(rotation)
        return step

    def offset_step(self, row: sqlite3.Row) -> Json:
        """Our longitudes count from Greenwich, so a mere change of meridian is no offset."""
        source, target = ends_of(row)
        first, second = (self.measure(row[f"param{n}_value"], code_of(row, f"param{n}_uom_")) for n in (1, 2))
        east, north = (first, 0.0) if row["method_code"] == LONGITUDE_ROTATION else (second, first)
        east += self.meridian(target) - self.meridian(source)
        return {"offset": [tidy(math.degrees(angle)) if abs(angle) > 1e-10 else 0 for angle in (east, north)]}

    def how(self, code: Code) -> Json:
        """The steps of a shift, or else why it has none."""
        parts = [self.operations.get(part) for part in self.steps.get(code, [code])]
        for row in filter(None, parts):
            if grid := dict(row).get("grid_name"):
                return {"grid": self.grid_names.get(grid, grid)}
        steps, datum = [], self.datum_of(ends_of(self.operations[code])[0])
        for part in parts:
            if not part or not all(end in self.systems for end in ends_of(part)):
                return {"lacking": True}
            if part["method_code"] in POSITION_VECTOR | COORDINATE_FRAME | FULL_MATRIX:
                steps.append(self.helmert_step(part))
            elif part["method_code"] in (LONGITUDE_ROTATION, GEOGRAPHIC_OFFSETS):
                steps.append(self.offset_step(part))
            else:
                return {"lacking": True}
            source, target = map(self.datum_of, ends_of(part))
            steps[-1] |= {} if source == datum else {"reversed": True}
            datum = target if source == datum else source
        return {"steps": steps}

    def superseded(self) -> set[Code]:
        query = """SELECT * FROM supersession
                   WHERE same_source_target_crs AND superseded_table_name = replacement_table_name"""
        return {code_of(row, "superseded_") for row in self.cursor.execute(query)}

    def successors(self) -> dict[Code, sqlite3.Row]:
        """By the code of a shift, the one that EPSG prefers although it leads to another CRS."""
        rows = self.cursor.execute("SELECT * FROM supersession WHERE NOT same_source_target_crs")
        codes = {code_of(row, "superseded_"): code_of(row, "replacement_") for row in rows}
        return {old: self.operations[new] for old, new in codes.items() if new in self.operations}


def box_of(extent: sqlite3.Row) -> list[float]:
    return [tidy(extent[side]) for side in ("west_lon", "south_lat", "east_lon", "north_lat")]


def area_entries(base: Database) -> dict[str, object]:
    return {
        f"area:{key_of(f'{authority}{code}')}": box_of(extent)
        for (table, (authority, code)), extent in base.areas.items()
        if table in ("geodetic_crs", "projected_crs")
        and authority in ("EPSG", "ESRI", "OGC")
        and extent["west_lon"] is not None
    }


def shift_entries(db: sqlite3.Connection, plainest: dict[str, str]) -> dict[str, object]:
    """`plainest` gives, by the code of a datum, that of the CRS which stands for it."""
    base = Database(db)

    def datums_of(operation: sqlite3.Row) -> tuple[str, ...]:
        return tuple(plainest.get("{}:{}".format(*base.datum_of(end)), "") for end in ends_of(operation))

    by_pair = defaultdict(list)
    for code, row in base.operations.items():
        ends = ends_of(row)
        is_listed = code[0] in ("EPSG", "PROJ") and not row["deprecated"]
        if is_listed and all(end in base.systems and end[0] == "EPSG" for end in ends):
            datums = datums_of(row)
            is_flat = all(base.systems[end]["type"] == "geographic 2D" for end in ends)
            if all(datums) and datums[0] != datums[1]:
                by_pair[frozenset(datums)].append((code, datums, is_flat))

    entries: dict[str, list[Json]] = defaultdict(list)
    superseded = base.superseded() | {SECOND_PARIS_MERIDIAN}
    successors = base.successors()
    for pair, shifts in by_pair.items():
        has_flat = any(is_flat for *_, is_flat in shifts)  # PROJ then looks no further.
        runnable = [code for code, *_ in shifts if "steps" in base.how(code)]
        # If one datum is on the way that supersedes each of these, PROJ goes by that.
        middles = {
            frozenset(datums_of(successors[code])) - pair if code in successors else None for code in runnable
        }
        via = min(middles.pop() or [], default=None) if len(middles) == 1 else None
        for code, (source, target), is_flat in shifts:
            row, extent = base.operations[code], base.areas[base.tables[code], code]
            facts = {
                "name": row["name"],
                "code": code[1] if code[0] == "EPSG" else None,
                "accuracy": None if row["accuracy"] in (None, UNKNOWN_ACCURACY) else tidy(row["accuracy"]),
                "area": box_of(extent),
                "via": via if code in runnable else None,
                "offshore": "- offshore" in extent["description"] or None,
                "only_if_named": code in superseded or (has_flat and not is_flat) or None,
            }
            shift = {key: value for key, value in facts.items() if value is not None} | base.how(code)
            entries[f"shifts:{key_of(str(source))}"].append({"to": target} | shift)
            entries[f"shifts:{key_of(str(target))}"].append({"to": source, "reversed": True} | shift)
    del entries[f"shifts:{key_of(WGS84)}"]  # The other datum's entry has each of them.
    return area_entries(base) | dict(entries)
