"""The short names that a shapefile's fields get."""

from table_case import TableCase


class Names(TableCase):
    def names(self, *columns):
        source = self.one_row("in.geojson", **{name: i for i, name in enumerate(columns)})
        self.again(source, "out.shp")
        self.shapemill("verify", "out.shp", "--source", source)
        return list(self.attributes("out.shp"))

    def test_only_letters_digits_and_underscores_are_left(self):
        short = {
            "PM2.5": "PM2_5",
            "addr:city": "addr_city",
            "Area (km²)": "Area_km",
            "€ per day": "per_day",
            "Größe": "Größe",
            "名前・姓": "名前_姓",
            "नाम": "नाम",
            "_a__b_": "_a__b_",
            "%": "_1",
        }
        self.assertEqual(self.names(*short), list(short.values()))

    def test_a_name_that_fits_is_not_pushed_aside(self):
        self.assertEqual(self.names("a.b", "a b", "a_b"), ["a_b_1", "a_b_2", "a_b"])

    def test_a_column_has_one_name_across_a_batch(self):
        self.one_row("in/a.gpkg", population_2010=2010)
        self.save("in/b.gpkg", "damaged")
        self.one_row("in/c.gpkg", population_2000=2000, population_2010=2010)
        self.one_row("in/d.gpkg", POPULATION_2000=2000)
        self.shapemill("convert", "in", "out/", "--to", "shp", expect=1)
        self.assertEqual(self.attributes("out/a.shp"), {"population": ["2010"]})
        self.assertEqual(self.attributes("out/c.shp"), {"populati_1": ["2000"], "population": ["2010"]})
        self.assertEqual(self.attributes("out/d.shp"), {"POPULATI_1": ["2000"]})
        self.shapemill("verify", "out/d.shp", "--source", "in/d.gpkg")
