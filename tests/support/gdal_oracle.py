"""gdal_oracle.py PROGRAM GEODATABASE...: compares every value of every layer with what GDAL reads."""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy
import pyarrow.parquet as pq
import shapely
from osgeo import gdal, ogr

# GDAL reads no shape where these layers of the corpus have multipoints, with this many points.
LOST_BY_GDAL = {("TestGeom.gdb.zip", "MULTIPOINTS"): 7, ("TestGeom.gdb.zip", "MULTIPOINTSZM"): 9}


def seconds(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def is_same_value(ours: Any, row: Any, field: Any) -> bool:
    if not row.IsFieldSetAndNotNull(field.name):
        return ours is None
    if field.type == ogr.OFTBinary:
        return bool(ours == bytes(row.GetFieldAsBinary(field.name)))
    if field.type == ogr.OFTDateTime:  # GDAL rounds most of them to seconds.
        theirs = datetime.fromisoformat(row.GetFieldAsISO8601DateTime(field.name))
        return abs(seconds(ours) - seconds(theirs)) <= 0.5
    if field.type in (ogr.OFTDate, ogr.OFTTime):
        return bool(ours.isoformat() == row[field.name].replace("/", "-"))
    return bool(ours == row[field.name])


def to_shapely(geometry: Any) -> Any:
    return shapely.from_wkb(bytes(geometry.ExportToIsoWkb()))


def is_same_shape(ours: Any, theirs: Any) -> bool:
    if theirs is None or theirs.IsEmpty():
        return ours is None
    if ogr.GT_IsNonLinear(
        theirs.GetGeometryType()
    ):  # GDAL's lines for a Bezier curve or an ellipse are coarse.
        return bool(ours.hausdorff_distance(to_shapely(theirs.GetLinearGeometry(0.5))) < 1)
    if theirs.GetGeometryName() == "GEOMETRYCOLLECTION":  # A multipatch.
        surfaces = [to_shapely(ogr.ForceToMultiPolygon(part.Clone())) for part in theirs]
        pair = [ours, shapely.multipolygons(shapely.get_parts(surfaces))]
    else:
        pair = [ours, to_shapely(theirs)]
    if ours.geom_type == "MultiPolygon":
        pair = shapely.normalize(pair)
    got, wanted = (shapely.get_coordinates(one, include_z=True, include_m=True) for one in pair)
    wanted[wanted[:, 3] < -100000, 3] = (
        math.nan
    )  # For no measure, GDAL gives a number below the grid's origin.
    return bool(shapely.equals_exact(*pair) and numpy.array_equal(got, wanted, equal_nan=True))


def compare_layer(path: Path, layer: Any, table: Any) -> None:
    key, name = layer.GetFIDColumn(), layer.GetName()
    has_shapes = layer.GetGeomType() != ogr.wkbNone
    assert set(table.column_names) == {
        key,
        *(field.name for field in layer.schema),
        *["geometry"] * has_shapes,
    }, name
    lost = LOST_BY_GDAL.get((path.name, name))
    if lost:
        assert shapely.get_num_coordinates(shapely.from_wkb(table["geometry"].to_pylist())).sum() == lost, (
            name
        )
    for ours, theirs in zip(table.to_pylist(), layer, strict=True):
        where = path, name, theirs.GetFID()
        assert ours[key] == theirs.GetFID(), where
        for field in layer.schema:
            assert is_same_value(ours[field.name], theirs, field), (*where, field.name)
        if has_shapes and not lost:
            assert is_same_shape(shapely.from_wkb(ours["geometry"]), theirs.GetGeometryRef()), where


def compare(program: str, path: Path) -> int:
    """Returns the count of rows that were compared."""
    gdal.UseExceptions()
    rows, name = 0, f"/vsizip/{path}" if path.suffix == ".zip" else str(path)
    with tempfile.TemporaryDirectory() as folder, gdal.OpenEx(name, gdal.OF_VECTOR) as dataset:
        command = [program, "convert", str(path), folder, "--all-layers", "--no-bbox"]
        subprocess.run(command, check=True, capture_output=True)
        assert {file.stem for file in Path(folder).glob("*.parquet")} == {
            layer.GetName() for layer in dataset
        }
        for layer in dataset:
            table = pq.read_table(Path(folder) / f"{layer.GetName()}.parquet")
            compare_layer(path, layer, table)
            rows += table.num_rows
    return rows


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        print(f"{argument}: {compare(sys.argv[1], Path(argument))} rows are as GDAL reads them")
