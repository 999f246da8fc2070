"""Our CRSs against PROJ's: the codes, the names in .prj files, and every projection method."""

from __future__ import annotations

import functools
import json
import re
import sys
import warnings
from pathlib import Path

import jsonschema
import pyarrow.parquet as pq
import pyproj
from pyproj import CRS, Transformer

import shapefiles
from harness import ROOT, CommandTest

sys.path.append(str(ROOT / "tools/crs_table"))
from methods import spellings

PROJ_DATA = Path(pyproj.datadir.get_data_dir())
SCHEMA = jsonschema.Draft7Validator(json.loads((PROJ_DATA / "projjson.schema.json").read_text()))
# Listed here, and not drawn from PROJ's database, so that a newer database cannot fail the test.
CODE_LIST = """
    4326 4269 4267 4258 4283 7844 4674 4490 4612 6668 4807 4979 4937 7912 4978 3857 3395 3832 2263 2227 2272
    26918 26711 32633 32756 25832 27700 29902 2154 27572 28992 31370 31467 31287 2056 21781 3035 3006 3067
    2180 5514 5513 3763 23700 3844 2100 2039 2048 28355 7855 2193 27200 3112 3577 5070 3310 3978 3005 3338
    6933 8857 3031 3413 5041 32661 4087 3375 29873 3078 5880 6247 8441 30166 6677 5179 4547 3414 24378 2314
    5105 7415 7405 5498 9518 8767 6201 4149 4150 6318 6339 4167 4171
"""
CODES = [int(code) for code in CODE_LIST.split()]
DIALECTS = "WKT1_ESRI", "WKT1_GDAL", "WKT2_2019"


@functools.cache  # The schema is slow to check, and most results recur.
def validated(projjson: str) -> CRS:
    SCHEMA.validate(json.loads(projjson))
    return CRS.from_json(projjson)


class CrsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        warnings.simplefilter("ignore")
        shapefiles.write(self.dir / "in", shapefiles.points(1) | shapefiles.ids(1))

    def crs_of(self, prj: str, *options: str) -> CRS:
        """The CRS that a conversion writes, which must be valid PROJJSON."""
        (self.dir / "in.prj").write_text(prj)
        self.convert("in.shp", "out.parquet", "--if-exists", "overwrite", *options)
        geo = json.loads(pq.read_metadata(self.dir / "out.parquet").metadata[b"geo"])
        return validated(json.dumps(geo["columns"]["geometry"]["crs"]))

    def assert_same_places(self, got: CRS, want: CRS, longitude: float, latitude: float) -> None:
        results = [
            Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True).transform(longitude, latitude)
            for crs in (got, want)
        ]
        self.assertLess(max(abs(a - b) for a, b in zip(*results, strict=True)), 0.01, results)

    def test_codes(self) -> None:
        for code in [*(f"EPSG:{code}" for code in CODES), "ESRI:54030", "ESRI:102003", "OGC:CRS84"]:
            with self.subTest(code):
                got = self.crs_of("", "--crs", code)
                self.assertEqual("{authority}:{code}".format(**got.to_json_dict()["id"]), code)
                self.assertTrue(got.equals(CRS(code)))

    def test_every_dialect_finds_the_code(self) -> None:
        # Geocentric WKT is not read, and GDAL's drops the axes that tell 5513 from 5514.
        beyond = {(5513, "WKT1_GDAL"), *((4978, dialect) for dialect in DIALECTS)}
        for code in CODES:
            for dialect in DIALECTS:
                try:
                    wkt = CRS.from_epsg(code).to_wkt(dialect, pretty=code % 2 == 0)
                except pyproj.exceptions.CRSError:
                    continue
                if (code, dialect) not in beyond:
                    with self.subTest(code=code, dialect=dialect):
                        self.assertEqual(self.crs_of(wkt).to_json_dict().get("id", {}).get("code"), code)

    def test_every_spelling_of_a_method(self) -> None:
        for spelling in spellings():
            wkt = spelling.wkt().replace('UNIT["Meter",1.0]', 'UNIT["Foot",0.3048]')
            with self.subTest(wkt):
                got, want = self.crs_of(wkt), CRS.from_wkt(wkt)
                self.assertNotIn("id", got.to_json_dict())
                self.assertEqual(got.coordinate_operation.method_name, want.coordinate_operation.method_name)
                self.assertEqual(parameters(got), parameters(want))
                if want.coordinate_operation.is_instantiable:
                    self.assert_same_places(got, want, 25, -10 if "South_Pole" in wkt else 10)

    def test_edited_systems_are_translated(self) -> None:
        for code in 2263, 27572, 2056, 5514, 3031, 3413, 29873, 2314, 3395, 28992, 5070:
            for dialect in DIALECTS:
                original = CRS.from_epsg(code)
                easting = r'(PARAMETER\["(?:False.easting|Easting at [a-z ]*)",)[-0-9.]*'
                wkt = re.sub(easting, r"\g<1>1234.5", original.to_wkt(dialect), flags=re.IGNORECASE)
                with self.subTest(code=code, dialect=dialect):
                    got, area = self.crs_of(wkt), original.area_of_use
                    self.assertNotIn("id", got.to_json_dict())
                    self.assertTrue(got.geodetic_crs.equals(original.geodetic_crs))
                    self.assert_same_places(got, CRS.from_wkt(wkt), area.west + 1, area.south + 1)

    def test_a_shift_to_wgs84_survives(self) -> None:
        want = CRS("+proj=tmerc +lon_0=9.5 +ellps=bessel +towgs84=598.1,73.7,418.2,0.202,0.045,-2.455,6.7")
        for dialect in "WKT1_GDAL", "WKT2_2019":
            got = self.crs_of(want.to_wkt(dialect))
            self.assertEqual(got.to_proj4(), want.to_proj4())

    def test_files_given_to_the_option(self) -> None:
        want = CRS("+proj=laea +lat_0=12 +lon_0=34 +datum=WGS84")
        for text in want.to_json(pretty=True), want.to_wkt(), want.to_wkt("WKT1_ESRI"):
            (self.dir / "given").write_text(text)
            self.assert_same_places(self.crs_of("", "--crs", "given"), want, 30, 10)

    def test_an_untranslated_prj_is_kept(self) -> None:
        prj = 'LOCAL_CS["Site grid",UNIT["Meter",1]]'
        (self.dir / "in.prj").write_text(prj)
        self.assertIn("--crs", self.shapemill("convert", "in.shp", "out.parquet").stderr)
        metadata = pq.read_metadata(self.dir / "out.parquet").metadata
        self.assertIsNone(json.loads(metadata[b"geo"])["columns"]["geometry"]["crs"])
        self.assertEqual(metadata[b"shapemill:prj"].decode(), prj)


def parameters(crs: CRS) -> dict[str, float]:
    """Those that are not 0, in radians and metres."""
    given = crs.coordinate_operation.params
    return {p.name: round(p.value * p.unit_conversion_factor, 8) for p in given if p.value}
