"""GeoJSON as web services hand it over."""

import gzip
import json

from table_case import TableCase

MERCATOR = {"type": "name", "properties": {"name": "EPSG:3857"}}


def feature(position, **properties):
    return {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": "Point", "coordinates": position},
    }


def collection(features, **tail):
    return json.dumps({"type": "FeatureCollection", "features": features, **tail})


class Services(TableCase):
    def test_geojson_under_other_names_and_encodings(self):
        text = json.dumps(feature([1, 2], n=3)) + "\n"
        for name in (
            self.save("a.csv.gz", gzip.compress(text.encode())),
            self.save("b.json", text.encode("utf-16")),
        ):
            self.assertEqual(self.columns(name), {"geometry": ["POINT (1 2)"], "n": ["3"]})
            self.assertEqual(self.info(name)["format"], "geojsonseq")

    def test_a_point_with_no_position(self):
        positions = [[None, None], [float("nan")] * 2, [1, None], ["", ""], [1, 2]]
        report = self.convert(
            self.save("in.geojson", collection([feature(p) for p in positions])), "out.parquet"
        )
        self.assertEqual(report["repairs"]["positions_missing"], 4)
        self.assertEqual(self.columns("out.parquet")["geometry"], ["NULL"] * 4 + ["POINT (1 2)"])

    def test_a_crs_after_the_features(self):
        self.save("small.geojson", collection([feature([1, 2])] * 20000, crs=MERCATOR))
        self.save(
            "a.geojson.gz", gzip.compress(collection([feature([5e5, 5e6])] * 20000, crs=MERCATOR).encode())
        )
        for name in ("small.geojson", "a.geojson.gz"):
            self.assertEqual(self.again(name, "out.parquet")["warnings"], [])
            self.assertEqual(str(self.info("out.parquet")["crs"]["code"]), "3857")

    def test_one_page_of_a_query(self):
        for tail in ({"exceededTransferLimit": True}, {"properties": {"exceededTransferLimit": True}}):
            self.assert_warned(
                self.again(self.save("in.json", collection([feature([1, 2])], **tail)), "out.csv"),
                "incomplete",
            )
        whole = collection([feature([1, 2])], exceededTransferLimit=False)
        self.assertEqual(self.again(self.save("in.json", whole), "out.parquet")["warnings"], [])
