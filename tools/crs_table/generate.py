#!/usr/bin/env python3
"""Write engine/model/crs/table.inc from PROJ's database. Needs pyproj, GDAL and the zstd command.

The table is sorted lines of KEY, a tab and JSON, cut into blocks that are compressed one by one.
engine/model/crs/table.h lists the keys.
"""

from __future__ import annotations

import json
import math
import re
import sqlite3
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyproj
from keys import Json, key_of, projjson
from methods import method_entries
from prj import esri_wkt, prj_of
from shifts import shift_entries

TABLE = Path(__file__).resolve().parents[2] / "engine/model/crs/table.inc"
BLOCK_BYTES = 256 * 1024
MERIDIANS = {8802, 8812, 8822, 8833}  # EPSG's parameters for the longitude of an origin.
# In order of preference where several share a name.
SYSTEMS = """
    SELECT auth_name || ':' || code FROM crs_view
    WHERE auth_name IN ('EPSG', 'ESRI', 'OGC') AND type != 'engineering'
    ORDER BY deprecated, auth_name, type, CAST(code AS INTEGER), code"""

Systems = dict[str, Json]


class Verbatim(str):
    """A value that is stored as it is."""


def aliases(db: sqlite3.Connection, table_pattern: str) -> dict[str, list[str]]:
    """By code, the other names. Of EPSG's, a CRS keeps only the form of a former name: "DATUM / GRID"."""
    found = defaultdict(list)
    query = """SELECT auth_name || ':' || code, alt_name FROM alias_name
               WHERE table_name LIKE ?
               AND (source != 'EPSG' OR table_name LIKE '%datum' OR alt_name LIKE '% / %') ORDER BY 1, 2"""
    for code, name in db.execute(query, [table_pattern]):
        found[code].append(name)
    return found


def name_entries(db: sqlite3.Connection, systems: Systems) -> dict[str, object]:
    other_names = aliases(db, "%crs")
    successors = """
        SELECT replacement_auth_name || ':' || replacement_code,
               deprecated_auth_name || ':' || deprecated_code
        FROM deprecation WHERE table_name LIKE '%crs' AND deprecated_auth_name = 'ESRI'"""
    for new, old in db.execute(successors):
        other_names[new] += [systems[old]["name"]] if old in systems else []
    codes = defaultdict(list)
    for code, crs in systems.items():
        if crs["type"] != "GeodeticCRS":
            for key in {key_of(name) for name in [crs["name"], *other_names[code]]}:
                codes[f"name:{key}"].append(code)
    return dict(codes)


def plainest_systems(db: sqlite3.Connection, systems: Systems) -> dict[str, str]:
    """By the code of a datum, that of the plainest geographic CRS that uses it."""
    query = "SELECT auth_name || ':' || code, datum_auth_name || ':' || datum_code FROM geodetic_crs"
    datum_of = dict(db.execute(query))
    plainest: dict[str, str] = {}
    geographic = [code for code, crs in systems.items() if crs["type"] == "GeographicCRS"]
    for code in sorted(geographic, key=lambda code: len(systems[code]["coordinate_system"]["axis"])):
        plainest.setdefault(datum_of[code] or code, code)
    return plainest


def datum_entries(db: sqlite3.Connection, systems: Systems) -> dict[str, object]:
    """By each name of a datum, the plainest geographic CRS that uses it."""
    datum_names, crs_names = aliases(db, "geodetic_datum"), aliases(db, "geodetic_crs")
    names: dict[str, list[str]] = {}
    for datum, code in plainest_systems(db, systems).items():
        name = (systems[code].get("datum") or systems[code]["datum_ensemble"])["name"]
        names[code] = [name, name.removesuffix(" ensemble"), *datum_names[datum]]
    # ESRI gives a datum one name whatever its prime meridian: "X (Paris)" also answers to the names of "X".
    by_name = {known[0]: known for known in names.values()}
    codes: dict[str, dict[str, None]] = defaultdict(dict)
    for code, known in names.items():
        codes[key_of(known[0].removeprefix("D_"))][code] = None
    for code, known in names.items():
        meridian = systems[code].get("datum", {}).get("prime_meridian", {}).get("name")
        for name in known + by_name.get(known[0].removesuffix(f" ({meridian})"), []):
            codes[key_of(name.removeprefix("D_"))][code] = None
    for code in names:
        exported = re.findall(r'DATUM\["D_(.*?)"', esri_wkt(code))
        for name in [systems[code]["name"], *crs_names[code], *exported]:
            codes[key_of(name.removeprefix("GCS_"))][code] = None
    # Where EPSG took over a datum of ESRI's, the withdrawn one keeps the name and must not come first.
    withdrawn = dict(db.execute("SELECT auth_name || ':' || code, deprecated FROM geodetic_crs"))
    return {f"datum:{key}": sorted(found, key=withdrawn.__getitem__) for key, found in codes.items()}


def vertical_datum_entries(db: sqlite3.Connection, systems: Systems) -> dict[str, object]:
    other_names = aliases(db, "vertical_datum")
    query = "SELECT auth_name || ':' || code, datum_auth_name || ':' || datum_code FROM vertical_crs"
    datum_of = dict(db.execute(query))
    codes: dict[str, dict[str, str]] = defaultdict(dict)
    for code, crs in systems.items():
        if crs["type"] == "VerticalCRS":
            name = (crs.get("datum") or crs["datum_ensemble"])["name"]
            for spelling in [name, name.removesuffix(" ensemble"), *other_names[datum_of[code]]]:
                codes[key_of(spelling.removeprefix("D_"))].setdefault(datum_of[code], code)
    return {f"vdatum:{key}": list(found.values()) for key, found in codes.items()}


def degrees_of(parameter: Json) -> float:
    unit = parameter["unit"]
    return float(parameter["value"]) * (1 if unit == "degree" else math.degrees(unit["conversion_factor"]))


def grid_entries(systems: Systems) -> dict[str, object]:
    """EPSG's projected systems by their datum and their central meridian, as identify.c looks for them."""
    codes = defaultdict(list)
    for code, crs in systems.items():
        if crs["type"] == "ProjectedCRS" and code.startswith("EPSG:"):
            parameters = crs["conversion"].get("parameters", [])
            meridians = [degrees_of(one) for one in parameters if one.get("id", {}).get("code") in MERIDIANS]
            datum = crs["base_crs"].get("datum") or crs["base_crs"]["datum_ensemble"]
            codes[f"grid:{int(sum(meridians[:1]) + 360.123) % 360}{key_of(datum['name'])}"].append(code)

    def preference(code: str) -> tuple[bool, bool]:
        """Of twins, the one that is in use and has its easting first, as a .prj does."""
        first_axis = systems[code]["coordinate_system"]["axis"][0]
        return pyproj.CRS(code).is_deprecated, first_axis["direction"] != "east"

    return {key: sorted(found, key=preference) for key, found in codes.items()}


def prj_entries(systems: Systems) -> dict[str, object]:
    """By code, the text of a .prj. Its quotes are left as they are, so it is not JSON."""
    found = {code: prj_of(code) for code, crs in systems.items() if crs["type"] != "GeodeticCRS"}
    return {f"prj:{key_of(code)}": Verbatim(text) for code, text in found.items() if text}


def system_entries(db: sqlite3.Connection, systems: Systems) -> dict[str, object]:
    """PROJJSON by code. A part that is itself in the table is stored as "@CODE"."""
    query = """SELECT auth_name || ':' || code, horiz_crs_auth_name || ':' || horiz_crs_code,
               vertical_crs_auth_name || ':' || vertical_crs_code FROM compound_crs"""
    parts = {code: components for code, *components in db.execute(query)}
    entries: dict[str, object] = {}
    for code, crs in systems.items():
        stored = dict(crs)
        base = "{authority}:{code}".format(**crs["base_crs"]["id"]) if "id" in crs.get("base_crs", {}) else ""
        if base in systems and systems[base] == crs["base_crs"]:
            stored["base_crs"] = f"@{base}"
        if code in parts and all(part in systems for part in parts[code]):
            stored["components"] = [f"@{part}" for part in parts[code]]
        del stored["id"]  # The key says it.
        entries[code] = stored
    return entries


def blocks(entries: dict[str, object]) -> Iterator[bytes]:
    block = b""
    for key in sorted(entries):
        value = entries[key]
        text = (
            value
            if isinstance(value, Verbatim)
            else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        )
        line = f"{key}\t{text}\n".encode()
        if len(block) + len(line) > BLOCK_BYTES:
            yield block
            block = b""
        block += line
    yield block


def compress(block: bytes) -> bytes:
    command = ["zstd", "-19", "--no-check", f"--stream-size={len(block)}"]
    return subprocess.run(command, input=block, capture_output=True, check=True).stdout


def c_source(db: sqlite3.Connection, entries: dict[str, object]) -> str:
    version = dict(db.execute("SELECT key, value FROM metadata"))
    directory, packed = "", b""
    for block in blocks(entries):
        frame = compress(block)
        first_key = re.split(b"\t", block, maxsplit=1)[0].decode()
        directory += f'    {{ "{first_key}", {len(packed)}, {len(frame)} }},\n'
        packed += frame
    print(f"{len(entries)} entries in {len(packed)} bytes")
    numbers = textwrap.fill(" ".join(f"{byte}," for byte in packed), 140).replace(" ", "")
    return (
        f"/* Written by tools/crs_table/generate.py from the database of PROJ {version['PROJ.VERSION']}:\n"
        f" * EPSG {version['EPSG.VERSION']} and Esri's {version['ESRI.VERSION']}.\n"
        " * See NOTICE for their terms. */\n"
        f"#define BLOCK_BYTES {BLOCK_BYTES}\n\n"
        f"static const block blocks[] = {{\n{directory}}};\n\n"
        f"static const uint8_t packed[] = {{\n{numbers}\n}};\n"
    )


def main() -> None:
    pyproj.network.set_network_enabled(False)  # Grids would make the table depend on the machine.
    db = sqlite3.connect(Path(pyproj.datadir.get_data_dir()) / "proj.db")
    systems = {code: projjson(pyproj.CRS(code)) for (code,) in db.execute(SYSTEMS).fetchall()}
    entries = method_entries(crs for crs in systems.values() if crs["type"] == "ProjectedCRS")
    for more in system_entries, name_entries, datum_entries, vertical_datum_entries:
        entries |= more(db, systems)
    entries |= shift_entries(db, plainest_systems(db, systems))
    TABLE.write_text(c_source(db, entries | grid_entries(systems) | prj_entries(systems)))


if __name__ == "__main__":
    main()
