"""Frames of pandas and GeoPandas as Arrow streams. Those libraries are imported only for a frame."""

from __future__ import annotations

import importlib
import json
import struct
import sys
from collections.abc import Iterator
from typing import Any

# Geometries become WKB a slice at a time, which keeps memory flat and lets the job's threads work meanwhile.
SLICE_BYTES = 1 << 20
FIRST_SLICE_ROWS = 16

# What comes before the count of vertices in a line, a polygon of one ring and a multi of one line, by
# Shapely's type ids.
WKB_STARTS = {
    1: struct.pack("<BI", 1, 2),
    3: struct.pack("<BII", 1, 3, 1),
    5: struct.pack("<BIIBI", 1, 5, 1, 1, 2),
}
SAMPLE_ROWS = 64
LEAST_VERTICES = 10  # Below this, asking each geometry what it is costs as much as it saves.


def _is_from_pandas(rows: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(rows, getattr(pandas, kind))


def _holds_geometries(series: Any) -> bool:
    return bool(series.dtype.name == "geometry")


def _is_geoseries(rows: object) -> bool:
    return _is_from_pandas(rows, "Series") and _holds_geometries(rows)


def is_table(rows: object) -> bool:
    """Whether it holds rows. A pandas or Polars series may as well hold paths."""
    if _is_from_pandas(rows, "DataFrame") or _is_geoseries(rows):
        return True
    is_one_column = hasattr(rows, "dtype")
    return hasattr(rows, "__arrow_c_stream__") and not is_one_column


def _columns(frame: Any) -> list[tuple[str, Any]]:
    """The named levels of the index, unless a column repeats them, and then the columns."""
    columns = [(str(name), series) for name, series in frame.items()]
    levels = []
    for place, name in enumerate(frame.index.names):
        if name is None:
            continue
        level = frame.index.get_level_values(place).to_series(index=frame.index)
        if not any(other == str(name) and series.equals(level) for other, series in columns):
            levels.append((str(name), level))
    return levels + columns


def _without_member_ids(node: dict[str, Any]) -> dict[str, Any]:
    """An older PROJ refuses a CRS if it lacks the code of a member of its datum ensemble."""
    for member in node.get("members", []):
        member.pop("id", None)
    return node


def _geometry_field(name: str, series: Any) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    crs = series.array.crs
    about = {"crs": json.loads(crs.to_json(), object_hook=_without_member_ids)} if crs else {}
    metadata = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": json.dumps(about)}
    return pyarrow.field(name, pyarrow.large_binary(), metadata=metadata)


def _attribute(name: str, series: Any) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    if series.dtype.name.startswith("period"):  # Arrow would hold a bare count of periods.
        series = series.astype("string")
    try:
        return pyarrow.array(series, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError) as fault:
        raise TypeError(
            f"column {name!r} has no one Arrow type ({fault}); convert it, as with astype('string')"
        ) from None


def _to_wkb(shapes: Any) -> Any:
    """GEOS writes WKB a number at a time. So where a slice has long lines or polygons, those that are flat
    and one run of vertices are put together from their coordinates, which is several times faster."""
    numpy, pyarrow, compute, shapely = map(
        importlib.import_module, ["numpy", "pyarrow", "pyarrow.compute", "shapely"]
    )
    binary, kind = pyarrow.large_binary(), shapely.get_type_id(shapes[len(shapes) // 2])
    if kind not in WKB_STARTS or shapely.get_num_coordinates(shapes[:SAMPLE_ROWS]).mean() < LEAST_VERTICES:
        return pyarrow.array(shapely.to_wkb(shapes, flavor="iso"), binary)
    counts = shapely.get_num_coordinates(shapes)
    is_plain = (shapely.get_type_id(shapes) == kind) & (shapely.get_coordinate_dimension(shapes) == 2)
    is_plain &= (counts > 0) & (shapely.get_num_interior_rings(shapes) == 0)
    is_plain &= shapely.get_num_geometries(shapes) == 1
    offsets = numpy.concatenate([[0], numpy.cumsum(counts, dtype="int64") * 16])
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(shapely.get_coordinates(shapes))]
    vertices = pyarrow.Array.from_buffers(binary, len(shapes), buffers)
    sizes = pyarrow.array(counts, pyarrow.uint32()).view(pyarrow.binary(4)).cast(binary)
    start, nothing = pyarrow.scalar(WKB_STARTS[kind], binary), pyarrow.scalar(b"", binary)
    wkb = compute.binary_join_element_wise(start, sizes, vertices, nothing)
    if is_plain.all():
        return wkb
    others = pyarrow.array(shapely.to_wkb(shapes[~is_plain], flavor="iso"), binary)
    return compute.replace_with_mask(wkb, pyarrow.array(~is_plain), others)


def _slices(schema: Any, geometries: list[Any], attributes: list[Any], count: int) -> Iterator[Any]:
    pyarrow = importlib.import_module("pyarrow")
    start, rows = 0, FIRST_SLICE_ROWS
    while start < count:
        wkb = [_to_wkb(shapes[start : start + rows]) for shapes in geometries]
        others = [values.slice(start, rows) for values in attributes]
        yield from pyarrow.Table.from_arrays(wkb + others, schema=schema).to_batches()
        start += rows
        rows = min(4 * rows, rows * SLICE_BYTES // sum(each.nbytes for each in wkb) + 1)


def _from_frame(frame: Any) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    columns = _columns(frame)
    shapes = [(name, series) for name, series in columns if _holds_geometries(series)]
    names = [name for name, series in columns if not _holds_geometries(series)]
    attributes = [_attribute(name, series) for name, series in columns if not _holds_geometries(series)]
    if not shapes:
        return pyarrow.Table.from_arrays(attributes, names=names)
    active = str(getattr(frame, "active_geometry_name", None))
    shapes.sort(key=lambda column: column[0] != active)  # The first is the one that the library takes.
    fields = [_geometry_field(name, series) for name, series in shapes]
    fields += [pyarrow.field(name, values.type) for name, values in zip(names, attributes, strict=True)]
    schema = pyarrow.schema(fields)
    asarray = importlib.import_module("numpy").asarray
    geometries = [asarray(series.array) for _, series in shapes]
    return pyarrow.RecordBatchReader.from_batches(schema, _slices(schema, geometries, attributes, len(frame)))


def open_stream(rows: Any) -> object:
    """A capsule that holds the rows as an Arrow stream."""
    if _is_geoseries(rows):
        rows = rows.to_frame("geometry")
    if _is_from_pandas(rows, "DataFrame"):
        rows = _from_frame(rows)
    if not hasattr(rows, "__arrow_c_stream__"):
        raise TypeError(
            f"write() takes a GeoDataFrame or an object with __arrow_c_stream__, not {type(rows).__name__}; "
            "for a file, call convert()"
        )
    return rows.__arrow_c_stream__()
