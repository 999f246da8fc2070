"""The boundary that the clipping benchmark cuts to."""

from __future__ import annotations

from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import shapely

VERTICES = 5000


def write_boundary(layer: Path, output: Path) -> None:
    """A ragged star in the middle of the layer, just large enough to hold half of its rows."""
    west, south, east, north = pyogrio.read_bounds(layer)[1]
    x, y = (west + east) / 2, (south + north) / 2
    middle, size = np.array([np.median(x), np.median(y)]), np.array([np.ptp(x), np.ptp(y)])
    across, up = (x - middle[0]) / size[0], (y - middle[1]) / size[1]

    def outline(angle: np.ndarray) -> np.ndarray:
        return np.asarray(1 + 0.2 * np.sin(7 * angle) + 0.03 * np.sin(131 * angle))

    radius = np.median(np.hypot(across, up) / outline(np.arctan2(up, across)))
    angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    ring = middle + size * (radius * outline(angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    crs = pyogrio.read_info(layer)["crs"]
    geopandas.GeoDataFrame(geometry=[shapely.Polygon(ring)], crs=crs).to_file(output)
