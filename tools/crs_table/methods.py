"""The rules that turn a WKT projection into a PROJJSON conversion, and back.

Nothing here states what a parameter means. Each line of spellings.txt is handed to PROJ with a different
number in every parameter, and the rule records where each number came out.
"""

from __future__ import annotations

import copy
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from keys import Json, key_of, projjson
from pyproj import CRS
from pyproj.exceptions import CRSError

BASES = {
    "ESRI": 'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],'
    'PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]',
    "OGC": 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]',
}
# Writers mix these up freely.
SYNONYMS = [
    ["latitudeoforigin", "latitudeofcenter"],
    ["centralmeridian", "longitudeofcenter", "longitudeoforigin"],
]
PLAIN_UNITS = {"AngularUnit": "degree", "LinearUnit": "metre", "ScaleUnit": "unity", "Unit": "unity"}


@dataclass
class Spelling:
    """A line of spellings.txt, with a value chosen for each parameter."""

    dialect: str
    projection: str
    values: dict[str, float]
    fixed: list[str]
    needed: list[str]

    def wkt(self) -> str:
        parameters = "".join(f'PARAMETER["{name}",{value}],' for name, value in self.values.items())
        projection = f'PROJECTION["{self.projection}"]'
        return f'PROJCS["Probe",{BASES[self.dialect]},{projection},{parameters}UNIT["Meter",1.0]]'


def probe_value(name: str, place: int) -> float:
    if "scale" in name.lower():
        return 0.9991
    if "height" in name.lower():
        return 3000003.0
    return 1001.0 * (place + 1) if name.startswith("False") else 11.25 + 4 * place


def parse_spelling(dialect: str, line: str) -> Spelling:
    projection, *words = line.split()
    spelling = Spelling(dialect, projection, {}, [], [])
    for place, word in enumerate(["False_Easting", "False_Northing", *words]):
        names, _, fixed = word.rstrip("!").partition("=")
        sign = -1 if "South_Pole" in projection and word.startswith("Standard") else 1
        for name in names.split("|"):
            spelling.values[name] = float(fixed) if fixed else sign * probe_value(name, place)
        spelling.fixed += [names] if fixed else []
        spelling.needed += [names] if word.endswith("!") else []
    return spelling


def spellings() -> Iterator[Spelling]:
    dialect = ""
    for line in Path(__file__).with_name("spellings.txt").read_text().splitlines():
        if line.startswith("["):
            dialect = line.strip("[]")
        elif line and not line.startswith("#"):
            yield parse_spelling(dialect, line)


def plain_unit(parameter: Json) -> str:
    unit = parameter.get("unit", "unity")
    return unit if isinstance(unit, str) else PLAIN_UNITS[unit["type"]]


def blank_rule(crs: Json) -> Json:
    """The rule for a CRS's method under PROJJSON's own names, as WKT 2 has them."""
    parameters = []
    for parameter in crs["conversion"].get("parameters", []):
        unit = plain_unit(parameter)
        default = int(unit == "unity" and "scal" in parameter["name"].lower())
        parameters.append(parameter | {"value": default, "unit": unit, "from": [key_of(parameter["name"])]})
    rule = {"method": crs["conversion"]["method"], "parameters": parameters}
    axes = [axis["direction"] for axis in crs["coordinate_system"]["axis"]]
    if re.search("Krovak|Orientated", rule["method"]["name"]):
        rule["axes"] = axes
    return rule


def probed_rule(spelling: Spelling, crs: Json) -> Json:
    rule = blank_rule(crs)
    free = {key_of(name): value for name, value in spelling.values.items() if name not in spelling.fixed}
    for parameter, found in zip(rule["parameters"], crs["conversion"]["parameters"], strict=True):
        sources = [key for key, value in free.items() if math.isclose(value, found["value"])]
        if not sources:
            parameter["value"] = found["value"]
        for group in SYNONYMS:
            sources += [key for key in group if key not in free] if set(group) & set(sources) else []
        parameter["from"] = list(dict.fromkeys(sources + parameter["from"]))
    lost = set(free) - {key for parameter in rule["parameters"] for key in parameter["from"]}
    if lost:
        raise SystemExit(f"PROJ drops {sorted(lost)} from {spelling.projection}")
    if spelling.fixed:
        rule["when"] = {key_of(name): spelling.values[name] for name in spelling.fixed}
    if spelling.needed:
        rule["needs"] = [key_of(name) for name in spelling.needed]
    return rule


def add_variants(rules: dict[str, list[Json]]) -> None:
    """Spellings that one probe cannot find, because PROJ goes by the values, the axes or the CRS's name."""
    rules["stereographic"][:0] = rules["polarstereographicvarianta"][:2]
    rules["mercator"].append(rules["mercator1sp"][0])
    rules["hotineobliquemercator"].append(rules["hotineobliquemercatorazimuthnaturalorigin"][0])
    rules["obliquemercator"] = rules["hotineobliquemercatorazimuthcenter"]
    south_west, east_north = rules["krovak"][:2]
    rules["krovak"][2:2] = [east_north | {"when": {}}, south_west | {"when": {}}]
    south = copy.deepcopy(rules["transversemercatorsouthorientated"][0])
    south["when"] = {"scalefactor": -1, "falseeasting": 0, "falsenorthing": 0}
    for parameter in south["parameters"]:
        parameter["from"] = [key for key in parameter["from"] if key != "scalefactor"]
    rules["transversemercator"].insert(0, south)


def probe_of(sample: Json, probe: Json) -> Json:
    """A CRS with the sample's method, and a different number in every parameter."""
    crs = copy.deepcopy(sample) | {"name": "Probe", "base_crs": probe["base_crs"]}
    crs.pop("id", None)
    for axis in crs["coordinate_system"]["axis"]:
        axis["unit"] = "metre"
    method, parameters = crs["conversion"]["method"]["name"], crs["conversion"].get("parameters", [])
    for place, parameter in enumerate(parameters):
        if method.endswith("(variant A)") and parameter["name"] == "Latitude of natural origin":
            continue  # These allow only the equator, or a pole.
        parameter["unit"] = plain_unit(parameter)
        parameter["value"] = 0.9991 if parameter["unit"] == "unity" else 11.25 + 4 * place
    return crs


def esri_spelling(crs: Json) -> Json | None:
    """Esri's name for a method, and for each of its parameters the one that it comes from, or a number."""
    try:
        wkt = CRS.from_json_dict(crs).to_wkt("WKT1_ESRI")
    except CRSError:
        return None
    sources = {parameter["value"]: parameter["name"] for parameter in crs["conversion"].get("parameters", [])}
    written = re.findall(r'PARAMETER\["(.*?)",(.*?)\]', wkt)
    return {
        "name": re.findall(r'PROJECTION\["(.*?)"', wkt)[0],
        "parameters": {name: sources.get(float(value), float(value)) for name, value in written},
    }


def gdal_spelling(crs: Json) -> tuple[Json, bool] | None:
    """GDAL's WKT 1 names for a method, and whether PROJ reads them back as that method."""
    method, parameters = crs["conversion"]["method"]["name"], crs["conversion"].get("parameters", [])
    try:
        wkt = CRS.from_json_dict(crs).to_wkt("WKT1_GDAL")
    except CRSError:
        return None
    written = {float(value): name for name, value in re.findall(r'PARAMETER\["(.*?)",(.*?)\]', wkt)}
    names = {p["name"]: written[p["value"]] for p in parameters if p["value"] in written}
    projection = re.findall(r'PROJECTION\["(.*?)"', wkt)[0]
    read_back = projjson(CRS.from_wkt(wkt))["conversion"]["method"]["name"]
    faithful = read_back == method and "EXTENSION" not in wkt
    return {"name": projection, "parameters": names}, faithful


def method_entries(projected: Iterable[Json]) -> dict[str, object]:
    rules: dict[str, list[Json]] = defaultdict(list)
    probes = []
    for spelling in spellings():
        probes.append(projjson(CRS.from_wkt(spelling.wkt())))
        rules[key_of(spelling.projection)].append(probed_rule(spelling, probes[-1]))
    for choices in rules.values():
        choices.sort(key=lambda rule: -len(rule.get("when", [])) - len(rule.get("needs", [])))
    add_variants(rules)

    # One sample of each method, and of each set of parameters that it comes with.
    samples: dict[tuple[str, ...], Json] = {}
    for crs in [*probes, *projected]:
        named = [crs["conversion"]["method"], *crs["conversion"].get("parameters", [])]
        samples.setdefault(tuple(key_of(item["name"]) for item in named), crs)
    entries: dict[str, object] = {}
    for (key, *_), crs in samples.items():
        rule = blank_rule(crs)
        rules[key].append(rule)
        probe = probe_of(crs, probes[0])
        if esri := esri_spelling(probe):
            entries.setdefault(f"esri:{key}", esri)
        names, faithful = gdal_spelling(probe) or ({}, False)
        if faithful:
            entries.setdefault(f"wkt:{key}", names)
            for parameter in rule["parameters"]:
                parameter["from"].append(
                    key_of(names["parameters"].get(parameter["name"], parameter["name"]))
                )
            rules[key_of(names["name"])] += [rule] if key_of(names["name"]) != key else []
    return entries | {f"method:{key}": value for key, value in rules.items()}
