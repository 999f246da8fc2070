"""Each layout of a few features, under several of the target's option bytes."""

import json
from pathlib import Path

RING = [[0, 0], [4, 0.5], [4, 4e1], [0, 0]]
CRS = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
SHAPES = [
    {"type": "Point", "coordinates": [1, 2, 3, 4]},
    {"type": "MultiLineString", "coordinates": [RING, []]},
    {"type": "MultiPolygon", "coordinates": [[RING, RING[1:]]], "crs": None},
]
GEOMETRIES = [*SHAPES, {"type": "GeometryCollection", "geometries": SHAPES}, None]
PROPERTIES = [{"a": 1}, {"a": 2.5, "b": "2020-01-02"}, {"é": "😀\n", "id": None}, {"c": [{"d": True}]}, None]


def seeds(folder: Path) -> None:
    features = [
        {"type": "Feature", "id": n, "properties": properties, "geometry": geometry}
        for n, (properties, geometry) in enumerate(zip(PROPERTIES, GEOMETRIES, strict=True))
    ]
    layouts = [
        "".join(json.dumps(one) + "\n" for one in features),
        "".join("\x1e" + json.dumps(one, indent=0, sort_keys=True, ensure_ascii=False) for one in features),
        json.dumps({"type": "FeatureCollection", "crs": CRS, "features": features, "bbox": [0, 0, 1, 1]}),
        json.dumps(features) + json.dumps(SHAPES[0]),
    ]
    for n, text in enumerate(layouts):
        for options in (0, 1, 7, 9):
            (folder / f"{n}-{options}").write_bytes(bytes([options]) + text.encode())
