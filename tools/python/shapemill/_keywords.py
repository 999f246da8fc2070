"""Each function's keywords, for type checkers. Made by `make keywords`: do not edit."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from ._options import Path


class _Reading(TypedDict, total=False):
    from_: str | None
    layer: Iterable[str] | None
    encoding: str | None
    default_encoding: str | None
    crs: object
    default_crs: object
    column_type: Mapping[str, str] | Iterable[str] | None
    date_order: Literal["auto", "dmy", "mdy"] | None
    arc_tolerance: float | None
    domains: Literal["codes", "labels"] | None
    geometry_column: str | None
    x_column: str | None
    y_column: str | None
    z_column: str | None
    delimiter: str | None
    no_header: bool
    null: str | None
    nested: Literal["flatten", "keep"] | None
    columns: Iterable[str] | None
    exclude: Iterable[str] | None
    rename: Mapping[str, str] | Iterable[str] | None
    rest_as_map: str | None
    memory: int | str | None
    threads: int | None
    temp_dir: Path | None


class _Shaping(_Reading, total=False):
    row_id: str | None
    source_column: str | None
    where: Iterable[str] | None
    geometry_type: Literal["any", "point", "line", "polygon"] | None
    limit: int | None
    bbox: Iterable[float] | str | None
    bbox_crs: object
    intersects: Path | None
    clip: Path | None
    shard: tuple[int, int] | str | None
    to_crs: object
    transformation: str | None
    allow_ballpark: bool
    force_2d: bool
    drop_m: bool
    orient: Literal["keep", "ccw"] | None
    make_valid: bool
    simplify: float | None
    precision: int | None
    explode: bool
    no_geometry: bool
    on_error: Literal["fail", "skip"] | None


class InfoKeywords(_Reading, total=False):
    picture: Path | None


class HeadKeywords(_Shaping, total=False):
    width: int | None


class ReadKeywords(_Shaping, total=False):
    rejects: Path | None


class VerifyKeywords(_Shaping, total=False):
    all_layers: bool
    one_schema: bool
    sort: Iterable[str] | None
    partition_size: int | str | None
    to: str | None
    output_layer: str | None


class ConvertKeywords(VerifyKeywords, total=False):
    rejects: Path | None
    keep_together: str | None
    partition_by: Iterable[str] | None
    if_exists: Literal["fail", "overwrite", "skip", "verify", "append", "replace-layer"] | None
    restart: bool
    long_text: Literal["fail", "cut"] | None
    no_index: bool
    compression: Literal["zstd", "none"] | None
    compression_level: int | None
    parquet_encodings: Literal["portable", "compact"] | None
    row_group_size: int | None
    row_group_bytes: int | str | None
    geoparquet_version: Literal["1.1", "2.0"] | None
    no_bbox: bool
    min_zoom: int | None
    max_zoom: int | None
    tile_size: int | str | None
    page: Path | None
    time_tasks: bool


class IndexKeywords(TypedDict, total=False):
    layer: Iterable[str] | None
    memory: int | str | None
    threads: int | None
    temp_dir: Path | None
