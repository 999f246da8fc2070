import struct
from pathlib import Path

import geodatabases as gdb
from geodatabases import Field, Table, shape, xml


def seeds(folder: Path) -> None:
    ring, heights = [(0, 0), (0, 9), (9, 9), (0, 0)], [1, 2, 3, 1]
    curves = {0: gdb.arc(-1, 4), 1: gdb.bezier(2, 9, 5, 12), 2: gdb.ellipse(4, 4, 1, 7, 0.5, 0x800)}
    shapes = {
        gdb.POINTS: gdb.point(1, 2, 3, flags=gdb.HAS_Z),
        gdb.MULTIPOINTS: shape(gdb.MULTIPOINTS, [ring], heights, heights),
        gdb.LINES: shape(gdb.LINES, [ring]),
        gdb.POLYGONS: shape(gdb.POLYGONS, [ring, ring], heights * 2, curves=curves),
        gdb.PATCHES: shape(gdb.PATCHES, [ring, ring], heights * 2, part_types=[0, 2]),
    }
    fields = [Field("n", gdb.INT16, "number"), Field("name", gdb.TEXT), Field("at", gdb.DATETIME_OFFSET)]
    subtype = xml(SubtypeCode=1, SubtypeName="a", SubtypeFieldInfo=xml(FieldName="name", DomainName="d"))
    items = [
        (
            gdb.LAYER,
            "t",
            xml(SubtypeFieldName="n", Subtype=subtype, GPFieldInfoEx=xml(Name="at", DomainName="d")),
        ),
        (gdb.CODED, "d", gdb.coded({"x": "&lt;&#228;"})),
    ]
    for kind, stored in shapes.items():
        table = Table(
            fields, {1: [stored, 1, "x", (45661.5, 60)], 3: [stored, None, "y", None]}, kind, wkt=""
        )
        table.flags, table.offset_width = gdb.HAS_Z * (kind != gdb.LINES), 4
        table.is_utf16, table.version = kind == gdb.POINTS, 4 if kind == gdb.LINES else 3
        *first, data, index = gdb.files({"t": table}, items).values()
        sized = b"".join(struct.pack("<H", len(file)) + file for file in [*first, index])
        (folder / str(kind)).write_bytes(sized + data + bytes([kind]))
