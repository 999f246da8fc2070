"""Geometries that some formats cannot hold."""

import json
import struct

from table_case import TableCase


def line(*numbers):
    return struct.pack(f"<BII{len(numbers)}d", 1, 2, len(numbers) // 2, *numbers)


def polygon(*rings):
    return struct.pack("<BII", 1, 3, len(rings)) + b"".join(line(*ring)[5:] for ring in rings)


class OddGeometry(TableCase):
    def test_an_infinite_vertex_is_a_bad_row(self):
        self.shapes("in.parquet", [line(0, 0, 1, 1), line(0, 0, 1, float("-inf"))])
        self.assertRegex(self.refusal("in.parquet", "out.gpkg"), "record 2.*infinite")
        self.assertEqual(self.convert("in.parquet", "out.parquet", "--on-error", "skip")["rows_skipped"], 1)

    def test_degenerate_wkb_is_mended_for_geojson_alone(self):
        lines = struct.pack("<BII", 1, 5, 2) + line(5, 5) + line(0, 0, 1, 1)
        self.shapes(
            "in.parquet",
            [
                polygon([0, 0, 4, 0, 4, 4], [1, 1, 2, 2]),
                line(5, 5),
                lines,
                polygon([0, 0], [0, 0, 4, 0, 4, 4, 0, 0]),
            ],
        )
        self.assertEqual(self.convert("in.parquet", "out.parquet")["repairs"], {})
        repairs = self.convert("in.parquet", "out.geojsonl")["repairs"]
        shapes = [
            json.loads(text)["geometry"] for text in (self.dir / "out.geojsonl").read_text().splitlines()
        ]
        self.assertEqual(
            [shape and shape["coordinates"] for shape in shapes],
            [[[[0, 0], [4, 0], [4, 4], [0, 0]]], None, [[[0, 0], [1, 1]]], None],
        )
        self.assertEqual(
            repairs, {"rings_closed": 1, "rings_dropped": 2, "lines_dropped": 2, "geometries_nulled": 2}
        )
        self.shapemill("verify", "out.geojsonl", "--source", "in.parquet")
