import zipfile
from pathlib import Path

from shapefiles import geometry, ids, point, zipped


def seeds(folder: Path) -> None:
    files = geometry([point(1, 2, 3), point(4, 5, 6, 7)]) | ids(2) | {"cpg": b"1252"}
    shx = files["shx"]
    (folder / "stored").write_bytes(zipped({"in/a": files, "__MACOSX/._a": {"shp": b""}}, zipfile.ZIP_STORED))
    (folder / "deflated").write_bytes(zipped({"a": files}))
    (folder / "backwards").write_bytes(zipped({"a": files | {"shx": shx[:100] + shx[108:] + shx[100:108]}}))
    (folder / "layers").write_bytes(zipped({"a": {"shp": files["shp"]}, "b": ids(1)}))
    zipfile.ZIP64_LIMIT = 10  # type: ignore[misc]
    (folder / "zip64").write_bytes(zipped({"a": files}))
