"""FlatGeobuf, in and out."""

import struct

from flatgeobufs import feature, file, shape, text
from table_case import TableCase

GRID = "n,x,y\n" + "".join(f"{i},{i % 200},{i // 200}\n" for i in range(30000))
SHAPES = [
    "POINT (1 2)",
    "LINESTRING (0 0,1 1)",
    "POLYGON ((0 0,9 0,9 9,0 0),(5 1,6 2,6 1,5 1))",
    "MULTIPOINT ((1 2),(3 4))",
    "MULTILINESTRING ((0 0,1 1),(2 2,3 3))",
    "MULTIPOLYGON (((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))",
    "GEOMETRYCOLLECTION (POINT (1 2),GEOMETRYCOLLECTION (LINESTRING (0 0,1 1)))",
]


class Writing(TableCase):
    def wkt(self, *shapes):
        return self.save("in.csv", "n,wkt\n" + "".join(f'{i},"{one}"\n' for i, one in enumerate(shapes)))

    def test_every_type_comes_back(self):
        for shapes in (SHAPES, ["LINESTRING ZM (0 1 2 3,4 5 6 7)"], ["POINT M (1 2 3)"], []):
            self.again(self.wkt(*shapes), "out.fgb", "--no-index")
            self.assertEqual(self.columns("out.fgb"), self.columns("in.csv", "--geometry-column=wkt"))
            self.shapemill("verify", "out.fgb", "--source", "in.csv")

    def test_column_types_come_back(self):
        self.save(
            "in.csv",
            "a,b,c,d,e,f,x,y\ntrue,1,2.5,2024-05-01,2024-05-01T10:30:00.25Z,K\xf6ln,1,2\n,,,,,,3,4\n",
        )
        self.convert("in.csv", "in.parquet", "--column-type=b=int32,e=timestamp")
        self.convert("in.parquet", "out.fgb", "--sort=x")
        self.assertEqual(
            (self.types("out.fgb"), self.columns("out.fgb")),
            (self.types("in.parquet"), self.columns("in.parquet")),
        )
        self.assertFalse(self.info("out.fgb")["spatial_index"])

    def test_the_index(self):
        self.assert_warned(
            self.convert(self.save("in.csv", GRID), "out.fgb", "--memory=8M", "--row-id=id"), "Hilbert order"
        )
        self.shapemill("verify", "out.fgb", "--source", "in.csv")
        report = self.convert("out.fgb", "box.parquet", "--bbox=9.5,1.5,11.5,2.5")
        self.assertEqual(
            (sorted(self.columns("box.parquet")["n"]), report["rows_filtered"]), (["410", "411"], 29998)
        )
        content = (self.dir / "out.fgb").read_bytes()
        root = 12 + struct.unpack_from("<I", content, 8)[0]
        self.save("bad.fgb", content[:root] + struct.pack("<d", 50) + content[root + 8 :])
        self.assertEqual(self.columns("bad.fgb", "--bbox=0,0,1,1")["n"], [])
        self.assertIn("index", self.shapemill("verify", "bad.fgb", expect=None).stderr)

    def test_the_same_bytes_on_any_threads(self):
        made = set()
        for threads in (1, 3):
            self.again(self.save("in.csv", GRID), "out.fgb", "--threads", threads)
            made.add((self.dir / "out.fgb").read_bytes())
        self.assertEqual(len(made), 1)

    def test_rows_with_no_place_stay(self):
        report = self.convert(self.wkt("", "POINT (1 2)", "POINT EMPTY"), "out.fgb")
        self.assert_warned(report, "index", "there is none")
        self.assertEqual(self.columns("out.fgb")["geometry"], ["NULL", "NULL", "POINT (1 2)"])
        self.shapemill("verify", "out.fgb", "--source", "in.csv")

    def test_mixed_dimensions_are_refused(self):
        self.assertIn("--force-2d", self.refusal(self.wkt("POINT (1 2)", "POINT Z (1 2 3)"), "out.fgb"))

    def test_pipes(self):
        self.convert(self.save("in.csv", GRID), "in.fgb")
        content = (self.dir / "in.fgb").read_bytes()
        piped = self.shapemill("convert", "-", "-", "--from=fgb", "--to=fgb", input=content).stdout
        self.assertEqual(self.columns(self.save("piped.fgb", piped)), self.columns("in.fgb"))
        broken = self.shapemill(
            "convert", "-", "-", "--from=fgb", "--to=fgb", input=content[:-9], expect=1
        ).stdout
        self.assertIn("truncated", self.refusal(self.save("broken.fgb", broken), "no.parquet"))

    def test_partitions(self):
        report = self.convert(self.save("in.csv", GRID), "parts", "--to=fgb", "--partition-size=1M")
        self.assertGreater(report["files_out"], 3)
        self.shapemill("verify", "parts", "--source", "in.csv")


class Reading(TableCase):
    def test_other_writers_types(self):
        values = [
            b"\xff",
            b"\xff",
            b"\xfe\xff",
            b"\xff" * 4,
            b"\xff" * 8,
            text("2024-05-01"),
            text("2024-05-01T12:00:00+02:00"),
        ]
        kinds = dict(zip("abcdefg", (0, 1, 3, 6, 8, 13, 13), strict=True))
        self.save("in.fgb", file(kinds, [feature(shape(1, 1, 2), *values)]))
        self.assertEqual(
            [cells[0] for cells in self.attributes("in.fgb").values()],
            ["-1", "255", "-2", str(2**32 - 1), str(2**64 - 1), "2024-05-01", "2024-05-01T10:00:00Z"],
        )
        self.assertEqual(
            (self.types("in.fgb")["f"], self.types("in.fgb")["g"]), ("date", "timestamp(us,UTC)")
        )

    def test_a_straight_curve(self):
        self.save("in.fgb", file({}, [feature(shape(9, parts=(shape(2, 0, 0, 1, 1), shape(2, 1, 1, 2, 0))))]))
        self.assertEqual(self.columns("in.fgb")["geometry"], ["LINESTRING (0 0,1 1,2 0)"])

    def test_damage_is_named(self):
        point = feature(shape(1, 1, 2))
        for content, cause in {
            file({}, [point], count=2): "truncated",
            file({}, [point, point], count=1): "goes on after",
            file({}, [feature(shape(3, 0, 0, 1, 1, ends=(9,)))]): "ends",
            file({}, [feature(shape(1, 1, 2), b"x")]): "no column",
            file({}, [point[:4] + b"\xff" + point[5:]]): "damaged",
            file({}, [feature(shape(8, 0, 0, 1, 1))]): "odd number of vertices",
            b"<html></html>": "not FlatGeobuf",
        }.items():
            self.assertIn(cause, self.refusal(self.save("in.fgb", content), "no.parquet"))
