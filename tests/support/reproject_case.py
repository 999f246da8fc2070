"""What the tests of reprojection share."""

from __future__ import annotations

import os
import re
import subprocess
from typing import Any

from table_case import TableCase


class ReprojectCase(TableCase):
    def needs_proj(self) -> None:
        """Skips the test in a build without it."""
        job = self.one_row("probe.csv", n=1), "-", "--to", "csv", "--to-crs", "ESRI:54030"
        if "this build lacks" in self.shapemill("convert", *job, expect=None).stderr:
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


class WithoutProj(ReprojectCase):
    """Runs as the static binary does, as the files that are found first under PROJ's names are empty."""

    def shapemill(self, *args: object, **options: Any) -> subprocess.CompletedProcess[Any]:
        for name in "libproj.so.25", "libproj.so.22", "libproj.so":
            self.save(f"no_proj/{name}", "")
        path = os.pathsep.join(filter(None, [str(self.dir / "no_proj"), os.environ.get("LD_LIBRARY_PATH")]))
        options.setdefault("env", os.environ | {"LD_LIBRARY_PATH": path})
        return super().shapemill(*args, **options)

    def needs_proj(self) -> None:
        self.skipTest("it needs PROJ")
