#!/usr/bin/env python3
"""Write engine/run/transform/null_shifts.inc from PROJ's database. Needs pyproj.

It lists the datums whose best shift to WGS 84, over their main area, moves nothing.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pyproj

TABLE = Path(__file__).resolve().parents[2] / "engine/run/transform/null_shifts.inc"
SHIFTS = """
    SELECT datum.name, operation.name, coalesce(operation.accuracy, 999),
           (east_lon - west_lon + 360 * (east_lon < west_lon)) * (north_lat - south_lat),
           coalesce(tx = 0 AND ty = 0 AND tz = 0 AND rate_tx IS NULL AND coalesce(scale_difference, 0) = 0
                    AND coalesce(abs(rx) + abs(ry) + abs(rz), 0) = 0, 0)
    FROM (SELECT view.*, coalesce(h.name, g.name, o.name, c.name) AS name
          FROM coordinate_operation_view view
          LEFT JOIN helmert_transformation_table h USING (auth_name, code)
          LEFT JOIN grid_transformation g USING (auth_name, code)
          LEFT JOIN other_transformation o USING (auth_name, code)
          LEFT JOIN concatenated_operation c USING (auth_name, code)) operation
    LEFT JOIN helmert_transformation_table USING (auth_name, code)
    JOIN geodetic_crs crs ON (crs.auth_name, crs.code) IN (
        VALUES (operation.source_crs_auth_name, operation.source_crs_code),
               (operation.target_crs_auth_name, operation.target_crs_code))
    JOIN geodetic_datum datum ON (datum.auth_name, datum.code) = (crs.datum_auth_name, crs.datum_code)
    JOIN usage ON (object_table_name, object_auth_name, object_code)
                  = (operation.table_name, operation.auth_name, operation.code)
    JOIN extent ON (extent.auth_name, extent.code) = (extent_auth_name, extent_code)
    WHERE 4326 IN (operation.source_crs_code + 0, operation.target_crs_code + 0) AND crs.code != 4326
          AND operation.auth_name IN ('EPSG', 'PROJ') AND NOT operation.deprecated"""


class Shift(NamedTuple):
    name: str
    accuracy: float
    area: float
    is_null: bool


def main() -> None:
    db = sqlite3.connect(Path(pyproj.datadir.get_data_dir()) / "proj.db")
    by_datum = defaultdict(list)
    for datum, *shift in db.execute(SHIFTS):
        by_datum[datum.removesuffix(" ensemble")].append(Shift(*shift))
    rows = ""
    for datum, shifts in sorted(by_datum.items()):
        best = min(shifts, key=lambda shift: (-shift.area, shift.accuracy, not shift.is_null))
        has_rivals = str(not all(shift.is_null for shift in shifts)).lower()
        if best.is_null:
            accuracy = best.accuracy if best.accuracy < 999 else -1
            rows += f'    {{ "{datum}", "{best.name}", {accuracy:g}, {has_rivals} }},\n'
    version = dict(db.execute("SELECT key, value FROM metadata"))["EPSG.VERSION"]
    TABLE.write_text(
        f"/* Written by tools/crs_table/null_shifts.py from EPSG {version}. See NOTICE for its terms. */\n"
        f"static const null_shift null_shifts[] = {{\n{rows}}};\n"
    )


if __name__ == "__main__":
    main()
