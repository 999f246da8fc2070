import json
from pathlib import Path


def node(format: str, name: str, *children: str, key: str = "", value: str = "", count: str = "") -> str:
    return "\n".join([format, name, key, value, count or str(len(children)), "ooyo", "".join(children)])


def geometry(encoding: str, format: str, *children: str) -> str:
    return node(format, "g", *children, key="ARROW:extension:name", value=f"geoarrow.{encoding}")


def seeds(folder: Path) -> None:
    text, axes = node("u", "a"), [node("g", axis) for axis in "xyz"]
    columns = [
        node(format, "c") for format in "n b c L e d:9,2,32 d:30,1,256 w:3 vu U tdm tts tss:UTC tDn".split()
    ]
    columns += [node(format, "c", text) for format in ("+l", "+vL", "+w:2", "+s")]
    columns += [
        node("+m", "c", node("+s", "entries", text, node("i", "b"))),
        node("+r", "c", node("i", "ends"), text),
        node("i", "c", text, count="d"),
        geometry("wkb", "z"),
        geometry("wkt", "u"),
        geometry("point", "+w:2", axes[0]),
        geometry("multipoint", "+l", node("+s", "v", *axes)) + geometry("point", "+s", *axes),
    ]
    for number, column in enumerate(columns):
        (folder / str(number)).write_text(node("+s", "", column, text))
    key = {"primary_column": "c", "columns": {"c": {"encoding": "WKB", "crs": "srid:3857", "epoch": 2020}}}
    (folder / "geo").write_text(node("+s", "", node("z", "c"), key="geo", value=json.dumps(key)))
