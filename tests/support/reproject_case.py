"""What the tests of reprojection share. They are skipped in a build without PROJ."""

from __future__ import annotations

import re

from table_case import TableCase


class ReprojectCase(TableCase):
    def setUp(self) -> None:
        super().setUp()
        probe = self.shapemill(
            "convert", self.one_row("probe.csv", n=1), "-", "--to", "csv", "--to-crs", "3857", expect=None
        )
        if "this build lacks" in probe.stderr:
            self.skipTest("built without PROJ")

    def numbers(self) -> list[float]:
        """Those of the first geometry in out.parquet."""
        return [float(n) for n in re.findall(r"-?\d[\d.e+-]*", self.columns("out.parquet")["geometry"][0])]

    def move(self, wkt: str, source: object, target: object, *options: object) -> list[float]:
        self.save("in.csv", f'wkt\n"{wkt}"\n')
        self.report = self.again("in.csv", "out.parquet", "--crs", source, "--to-crs", target, *options)
        return self.numbers()

    def assert_near(self, actual: list[float], expected: list[float], tolerance: float = 5e-4) -> None:
        for ours, theirs in zip(actual, expected, strict=True):
            self.assertAlmostEqual(ours, theirs, delta=tolerance)
