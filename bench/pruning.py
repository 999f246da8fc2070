"""The share of a GeoParquet file that a box query must read, going by its row-group statistics."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq


def percent_read(path: Path) -> float:
    """The median of 200 square queries, each centred on a feature and holding 0.4% of the rows."""
    file = pq.ParquetFile(path)
    geo = json.loads(file.metadata.metadata[b"geo"])
    name = geo["columns"][geo["primary_column"]]["covering"]["bbox"]["xmin"][0]
    leaves = [file.schema.column(i).path for i in range(len(file.schema))]
    groups = [file.metadata.row_group(g) for g in range(file.num_row_groups)]
    first = leaves.index(f"{name}.xmin")
    groups = [g for g in groups if g.column(first).statistics.has_min_max]  # Not all null.

    def bound(side: str) -> np.ndarray:
        column = leaves.index(f"{name}.{side}")
        return np.array([getattr(g.column(column).statistics, side[1:]) for g in groups])

    xmin, ymin, xmax, ymax = map(bound, ["xmin", "ymin", "xmax", "ymax"])
    size = np.array([sum(g.column(c).total_compressed_size for c in range(len(leaves))) for g in groups])
    boxes = file.read([name]).flatten().drop_null()
    x, y = boxes[f"{name}.xmin"].to_numpy(), boxes[f"{name}.ymin"].to_numpy()
    order = np.lexsort((y, x))  # The same queries whatever the file's row order.
    shares = []
    for i in np.random.default_rng(1).choice(order, 200):
        r = np.partition(np.maximum(abs(x - x[i]), abs(y - y[i])), len(x) // 250)[len(x) // 250]
        hit = (xmin <= x[i] + r) & (xmax >= x[i] - r) & (ymin <= y[i] + r) & (ymax >= y[i] - r)
        shares.append(100 * size[hit].sum() / size.sum())
    return float(np.median(shares))
