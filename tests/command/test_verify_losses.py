"""verify allows for what a format cannot keep, and for no more."""

import geopackages
import parquets
from table_case import TableCase

DECIMAL = 5
EMPTY_PARTS = [
    "MULTIPOINT (1 1, EMPTY)",
    "MULTILINESTRING (EMPTY, (1 1, 2 2))",
    "MULTILINESTRING Z ((1 1 1, 2 2 2), EMPTY, (3 3 3, 4 4 4))",
    "MULTIPOLYGON (EMPTY, ((0 0, 1 0, 1 1, 0 0)))",
    "POINT Z EMPTY",
    "MULTIPOLYGON Z (EMPTY)",
]


class Losses(TableCase):
    def verify(self, output, source, *options, expect=0):
        return self.shapemill("verify", output, "--source", source, *options, expect=expect).stderr

    def shape(self, name, wkt):
        return self.save(name, f'k,wkt\n1,"SRID=4326;{wkt}"\n')

    def test_empty_parts_may_be_gone(self):
        collection = "GEOMETRYCOLLECTION (POINT EMPTY, MULTIPOINT (EMPTY, 1 1), POLYGON EMPTY)"
        for output in "out.shp", "out.fgb", "out.geojsonl", "out.gpkg":
            for wkt in EMPTY_PARTS + [collection] * (output != "out.shp"):
                with self.subTest(output=output, wkt=wkt):
                    self.again(self.shape("in.csv", wkt), output)
                    self.verify(output, "in.csv")

    def test_the_other_parts_and_their_heights_still_count(self):
        for output in "out.shp", "out.fgb", "out.geojsonl":
            self.convert(self.shape("in.csv", "MULTIPOINT (1 1, EMPTY, 2 2)"), output)
            for other in "MULTIPOINT (1 1, EMPTY, 2 3)", "MULTIPOINT Z (1 1 0, EMPTY, 2 2 0)":
                self.assertIn("geometry", self.verify(output, self.shape("b.csv", other), expect=1))

    def long_number(self, name, digits, scale):
        column = parquets.flat("n", parquets.FIXED, [digits.to_bytes(12, "big")], note=DECIMAL)
        column.elements[0].update({7: (parquets.I32, scale), 8: (parquets.I32, 24)})
        return self.shapes(name, [parquets.point(1, 2)], column)

    def test_every_digit_of_a_long_number_counts(self):
        for digits, scale in (2**63 + 5, 0), (1234567890123456780, 2):
            self.again(self.long_number("a.parquet", digits, scale), "out.shp")
            self.verify("out.shp", "a.parquet")
            other = self.long_number("b.parquet", digits + 1, scale)
            self.assertIn(str(digits + 1)[:12], self.verify("out.shp", other, expect=1))

    def test_a_column_may_widen_late(self):
        rows = [[geopackages.point(1, 2), n] for n in [1, 2, "many"]]
        geopackages.add_layer(self.dir / "in.gpkg", "layer", "geom BLOB, n INTEGER", rows)
        self.shapemill("verify", "in.gpkg")
        self.verify("in.gpkg", "in.gpkg")
