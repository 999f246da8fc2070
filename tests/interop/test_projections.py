"""The built-in projections and shifts against pyproj's, which has no grids.

Each test takes a seeded sample. With SHAPEMILL_SWEEP=all they take every code, which lasts some minutes.
"""

import math
import os
import random
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pyproj

from reproject_case import WithoutProj

pyproj.network.set_network_enabled(False)  # conda-forge turns it on.

TAKES_ALL = os.environ.get("SHAPEMILL_SWEEP") == "all"
BUILT_IN = {
    1024,
    1027,
    1051,
    1102,
    9801,
    9802,
    9804,
    9805,
    9807,
    9808,
    9809,
    9810,
    9812,
    9815,
    9820,
    9822,
    9829,
}
BUILT_IN_BUT_NOT_IN_PROJ = {9826, 9830}
# A code's kind is its method, its axes with their unit, and its prime meridian.
PROJECTED = """
    SELECT crs.code, method_code, crs.coordinate_system_code, prime_meridian_code FROM projected_crs crs
    JOIN conversion ON (conversion.auth_name, conversion.code) = (conversion_auth_name, conversion_code)
    JOIN geodetic_crs base ON (base.auth_name, base.code) = (geodetic_crs_auth_name, geodetic_crs_code)
    JOIN geodetic_datum datum ON (datum.auth_name, datum.code) = (datum_auth_name, datum_code)
    WHERE crs.auth_name = 'EPSG' AND NOT crs.deprecated ORDER BY crs.code"""
SHIFTED = """
    SELECT DISTINCT source_crs_code FROM helmert_transformation
    WHERE auth_name = 'EPSG' AND target_crs_code = 4326 AND NOT deprecated ORDER BY 1"""


def query(sql):
    with closing(sqlite3.connect(Path(pyproj.datadir.get_data_dir()) / "proj.db")) as database:
        return database.execute(sql).fetchall()


def sample(codes, count):
    return codes if TAKES_ALL else random.Random(1).sample(codes, min(count, len(codes)))


def by_proj(points, source, target):
    return np.column_stack(pyproj.Transformer.from_crs(source, target, always_xy=True).transform(*points.T))


def scatter(system, area, count):
    """Over an area, in the units and from the meridian of the geographic CRS of `system`."""
    west, south, east, north = area
    corners = (west, south), (east + 360 * (east < west), north)
    points = np.radians(np.random.default_rng(1).uniform(*corners, (count, 2)))
    points[:, 0] -= system.prime_meridian.longitude * system.prime_meridian.unit_conversion_factor
    points[:, 0] = (points[:, 0] + math.pi) % math.tau - math.pi
    return points / system.geodetic_crs.axis_info[0].unit_conversion_factor


def metres_apart(ours, theirs, system):
    unit = system.axis_info[0].unit_conversion_factor
    step = (ours - theirs) * unit
    if system.is_geographic:
        step[:, 0] = ((step[:, 0] + math.pi) % math.tau - math.pi) * np.cos(theirs[:, 1] * unit)
        step *= 6_371_000
    return np.hypot(*step.T)


class Projections(WithoutProj):
    def by_us(self, points, source, target, *options):
        line = ", ".join(f"{x!r} {y!r}" for x, y in points.tolist())
        self.save("in.csv", f'wkt\n"MULTIPOINT ({line})"\n')
        job = "in.csv", "-", "--to", "csv", "--crs", source, "--to-crs", target, *options
        text = self.shapemill("convert", *job).stdout.decode().split("MULTIPOINT")[1]
        return np.array(text.translate(str.maketrans('(),"', "    ")).split(), float).reshape(-1, 2)

    def check_both_ways(self, code):
        system = pyproj.CRS(code)
        base = system.geodetic_crs
        name = ":".join(base.to_authority())
        angles = scatter(system, system.area_of_use.bounds, 40)
        plane = by_proj(angles, base, system)
        self.assertLess(metres_apart(self.by_us(angles, name, code), plane, system).max(), 1e-4)
        self.assertLess(metres_apart(self.by_us(plane, code, name), angles, base).max(), 1e-4)

    def check_shift(self, source, target, area=None, tolerance=1e-3):
        system = pyproj.CRS(source)
        start = by_proj(scatter(system, area or system.area_of_use.bounds, 200), system.geodetic_crs, system)
        ours = self.by_us(start, source, target, "--allow-ballpark")
        self.assertLess(
            metres_apart(ours, by_proj(start, source, target), pyproj.CRS(target)).max(), tolerance
        )

    def test_nineteen_codes_in_twenty_are_built_in(self):
        methods = [method for _, method, *_ in query(PROJECTED)]
        self.assertGreater(np.isin(methods, list(BUILT_IN | BUILT_IN_BUT_NOT_IN_PROJ)).mean(), 0.95)

    def test_every_kind_of_code_agrees_to_a_tenth_of_a_millimetre(self):
        kinds = defaultdict(list)
        for code, *kind in query(PROJECTED):
            if kind[0] in BUILT_IN:
                kinds[tuple(kind)].append(code)
        for codes in kinds.values():
            for code in sample(codes, 2):
                with self.subTest(code):
                    self.check_both_ways(code)

    def test_esri_s_codes_agree(self):
        for code in 102003, 102004, 102017, 102024, 54004, 53004, 102544:
            with self.subTest(code):
                self.check_both_ways(f"ESRI:{code}")

    def test_an_ellipsoid_that_proj_rounds_agrees(self):
        self.check_both_ways(29333)

    def test_each_point_takes_the_shift_to_wgs_84_that_proj_takes(self):
        for code in sample([code for (code,) in query(SHIFTED)], 25):
            with self.subTest(code):
                self.check_shift(code, 4326)

    def test_shifts_of_every_form_agree(self):
        for source, target, area in [
            (27700, 4326, None),
            (4326, 27700, (-3, 51, 0, 54)),
            (2056, 3857, None),
            (31467, 25832, None),
            (4230, 4326, (-6, 38, 14, 46)),
            (4230, 4326, (-9, 50, 1, 59)),  # Under the area of an offshore shift.
            (4145, 4326, (64, 24, 68, 26)),
            (26910, 3157, None),  # The direct shift is for another province.
            (4326, 4267, (-120, 33, -80, 47)),
            (4269, 4326, (170, 15, -60, 60)),
            (27572, 4326, None),
            (4815, 4326, None),  # An offset, and then a translation.
            (4801, 4326, None),  # Through another datum.
            (4326, 4247, (-72, 2, -60, 11)),  # About a pivot.
            (10636, 4326, None),  # Large rotations.
            (4209, 22234, (22, -25, 24, -23)),  # Through WGS 84.
            (3021, 25833, None),  # The direct shift is superseded by one to another datum.
            (4258, 4123, (22, 61, 28, 66)),
        ]:
            with self.subTest(source=source, target=target):
                self.check_shift(source, target, area)
