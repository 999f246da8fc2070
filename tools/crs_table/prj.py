"""The text of each code's .prj.

It is Esri's WKT, which has names but no codes. A withdrawn CRS often shares its names with a successor that
has another shift to WGS 84, and GDAL would take it for that. It then gets WKT 1, with its code.
"""

from __future__ import annotations

import functools
import math
import re
from contextlib import suppress

from osgeo import gdal, ogr
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError, ProjError

TOLERANCE_METRES = 0.01


def esri_wkt(code: str) -> str:
    try:
        return str(CRS(code).to_wkt("WKT1_ESRI"))
    except CRSError:
        return ""


def base_of(crs: CRS) -> CRS:
    base = crs.geodetic_crs
    assert base is not None
    return base


def middle_of(crs: CRS) -> tuple[float, float] | None:
    if not crs.area_of_use or crs.area_of_use.south < -90:  # So PROJ marks an area with no box.
        return None
    west, south, east, north = crs.area_of_use.bounds
    return math.remainder((west + east + 360 * (east < west)) / 2, 360), (south + north) / 2


def lie_apart(meant: CRS, read: CRS) -> bool:
    middle = middle_of(meant)
    if not middle:
        base = meant.to_json_dict().get("base_crs", {}).get("id")
        return bool(base) and lie_apart(CRS.from_authority(base["authority"], base["code"]), base_of(read))
    try:
        place = Transformer.from_crs(4326, meant, always_xy=True).transform(*middle)
        ours, theirs = (
            Transformer.from_crs(crs, 4326, always_xy=True).transform(*place) for crs in (meant, read)
        )
    except ProjError:  # PROJ lacks the projection.
        return False
    return bool(Geod(ellps="WGS84").inv(*ours, *theirs)[2] > TOLERANCE_METRES)


@functools.cache
def empty_shapefile() -> str:
    gdal.UseExceptions()
    path = "/vsimem/probe.shp"
    with ogr.GetDriverByName("ESRI Shapefile").CreateDataSource(path) as made:
        made.CreateLayer("probe")
    return path


def as_gdal_reads(text: str) -> CRS:
    """It takes the best match in PROJ's database, if there is a good one."""
    gdal.FileFromMemBuffer(empty_shapefile().replace(".shp", ".prj"), text)
    with gdal.quiet_errors(), ogr.Open(empty_shapefile()) as opened:
        return CRS.from_wkt(opened.GetLayer().GetSpatialRef().ExportToWkt(["FORMAT=WKT2_2019"]))


def is_misread(meant: CRS, text: str) -> bool:
    read = as_gdal_reads(text)
    is_found = read.to_json_dict().get("id") == meant.to_json_dict()["id"]
    return not is_found and lie_apart(meant, read)


def may_be_misread(crs: CRS, text: str) -> bool:
    """GDAL is slow to ask, so this spares the many grids that are in use and whose datum keeps its name."""
    if crs.is_projected and not crs.is_deprecated:
        return not base_of(CRS.from_wkt(text)).equals(base_of(crs), ignore_axis_order=True)
    return crs.is_projected or crs.is_geographic


def prj_of(code: str) -> str:
    """Empty if there is none."""
    crs, esri = CRS(code), esri_wkt(code)
    if not (esri and may_be_misread(crs, esri) and is_misread(crs, esri)):
        return esri
    coded = esri
    with suppress(CRSError):  # WKT 1 has no ellipsoidal heights.
        coded = str(crs.to_wkt("WKT1_GDAL")).replace(" (deprecated)", "")
    # The datum's name alone may lead to the successor.
    renamed = re.sub(r'\bDATUM\["(.*?)"', r'DATUM["\1 (deprecated)"', coded)
    return next((text for text in (coded, renamed) if not lie_apart(crs, as_gdal_reads(text))), esri)
