"""What the generator's parts share: the table's keys, and PROJJSON without its prose."""

from __future__ import annotations

import re
from typing import Any

from pyproj import CRS

Json = dict[str, Any]
PROSE = {"$schema", "scope", "area", "bbox", "usages", "remarks"}


def key_of(name: str) -> str:
    """A name as engine/model/crs/name.c compares it: ASCII letters and digits, in lower case."""
    return re.sub(r"[^A-Za-z0-9]", "", name).lower()


def without_prose(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_prose(item) for key, item in value.items() if key not in PROSE}
    if isinstance(value, list):
        return [without_prose(item) for item in value]
    return value


def projjson(crs: CRS) -> Json:
    return dict(without_prose(crs.to_json_dict()))
