"""File Geodatabases that GDAL writes, value by value against its own reading, and its arcs."""

import random

from osgeo import gdal, ogr, osr

from gdal_oracle import compare
from harness import SHAPEMILL, CommandTest

gdal.UseExceptions()

SHAPES = {
    ogr.wkbPointZM: "POINT ZM (1.1 2.2 3.3 4.4)",
    ogr.wkbMultiPoint25D: "MULTIPOINT Z (1 2 3, 4 5 6)",
    ogr.wkbMultiLineStringM: "MULTILINESTRING M ((0 0 1, 1 1 2), (5 5 3, 6 7 4))",
    ogr.wkbMultiPolygon: "MULTIPOLYGON (((0 0,0 9,9 9,0 0),(1 5,2 5,2 6,1 5)),((20 0,20 1,21 1,20 0)))",
    ogr.wkbMultiLineString: "COMPOUNDCURVE ((0 9, 0 0), CIRCULARSTRING (0 0, 5 5, 10 0))",
    ogr.wkbNone: None,
}
VALUES = {
    ogr.OFTInteger: -7,
    ogr.OFTInteger64: 2**53,
    ogr.OFTReal: 0.1,
    ogr.OFTString: "Zürich 東京",
    ogr.OFTDate: "2024/12/31",
    ogr.OFTTime: "12:41:53",
    ogr.OFTDateTime: "2025/01/04 12:34:56+01",
}


class Geodatabase(CommandTest):
    def create(self):
        return gdal.GetDriverByName("OpenFileGDB").Create(str(self.dir / "in.gdb"), 0, 0, 0, gdal.GDT_Unknown)

    def add_layer(self, dataset, kind, ids, keyword="DEFAULTS"):
        system = osr.SpatialReference(epsg=25832)
        options = ["TARGET_ARCGIS_VERSION=ARCGIS_PRO_3_2_OR_LATER", f"CONFIGURATION_KEYWORD={keyword}"]
        layer = dataset.CreateLayer(f"layer{dataset.GetLayerCount()}", system, kind, options)
        layer.CreateFields([ogr.FieldDefn(f"f{type_}", type_) for type_ in VALUES])
        for key in ids:
            row = ogr.Feature(layer.GetLayerDefn())
            row.SetFID(key)
            for type_, value in VALUES.items() if key % 3 else ():
                row.SetField(f"f{type_}", value)
            if key % 5 and SHAPES[kind]:
                row.SetGeometry(ogr.CreateGeometryFromWkt(SHAPES[kind]))
            layer.CreateFeature(row)
        return layer

    def test_every_kind_of_shape_field_and_layout(self):
        with self.create() as dataset:
            for kind in SHAPES:
                self.add_layer(dataset, kind, [1, 3, 5, 1025, 2_000_000_000])
            for keyword in ("MAX_FILE_SIZE_4GB", "MAX_FILE_SIZE_256TB", "TEXT_UTF16"):
                self.add_layer(dataset, ogr.wkbNone, range(1, 1100), keyword)
        self.assertEqual(compare(SHAPEMILL, self.dir / "in.gdb"), 5 * len(SHAPES) + 3 * 1099)

    def test_deleted_rows_and_old_copies_of_edited_rows_stay_out(self):
        with self.create() as dataset:
            layer = self.add_layer(dataset, ogr.wkbPointZM, range(1, 301))
            for key in range(1, 300, 7):
                row = layer.GetFeature(key)
                row[f"f{ogr.OFTString}"] = "a much longer name than before"
                layer.SetFeature(row)
            for key in range(101, 301, 2):
                layer.DeleteFeature(key)
            layer.CreateField(ogr.FieldDefn("added", ogr.OFTReal))
        self.assertEqual(compare(SHAPEMILL, self.dir / "in.gdb"), 200)

    def test_the_labels_of_a_domain(self):
        with self.create() as dataset:
            labels = {1: "Sand & <grävel>"}
            dataset.AddFieldDomain(ogr.CreateCodedFieldDomain("Surfaces", "", ogr.OFTInteger, 0, labels))
            field, layer = (
                ogr.FieldDefn("surface", ogr.OFTInteger),
                dataset.CreateLayer("t", None, ogr.wkbNone),
            )
            field.SetDomainName("Surfaces")
            layer.CreateField(field)
            row = ogr.Feature(layer.GetLayerDefn())
            row["surface"] = 1
            layer.CreateFeature(row)
        text = self.shapemill("convert", "in.gdb", "-", "--to", "csv", "--domains", "labels").stdout.decode()
        self.assertEqual(text.splitlines(), ["OBJECTID,surface", "1,Sand & <grävel>"])


class Arcs(CommandTest):
    def test_verify_allows_for_the_rounding_in_gdals_bounds(self):
        dice = random.Random(1)
        rows = ["n,WKT"]
        for n in range(100):
            x, y, r = dice.uniform(4e5, 5e5), dice.uniform(5e6, 6e6), dice.uniform(1, 90)
            rows.append(f'{n},"CIRCULARSTRING ({x - r} {y},{x} {y + r},{x + r} {y},{x} {y - r},{x - r} {y})"')
        (self.dir / "in.csv").write_text("\n".join(rows))
        for name in ("in.gpkg", "in.fgb"):
            gdal.VectorTranslate(self.dir / name, self.dir / "in.csv", geometryType="CIRCULARSTRING")
            self.shapemill("verify", name)
            self.assertEqual(self.convert(name, f"{name}.parquet")["repairs"], {"arcs_made_lines": 100})
