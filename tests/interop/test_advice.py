"""`info`'s advice on other writers' files, and whether the readers that it names do fail."""

import random

import duckdb
import geopandas
import polars
import pyogrio
import shapely

from table_case import TableCase

FAULTS = [
    "not sorted",
    "no bbox covering",
    "no statistics",
    "too small",
    "too large",
    "CRS",
    "Spark",
    "Polars",
    "GeoArrow",
]


class OtherWriters(TableCase):
    def setUp(self):
        super().setUp()
        rng = random.Random(1)
        points = shapely.points([(rng.uniform(0, 9), rng.uniform(40, 49)) for _ in range(40_000)])
        self.loose = geopandas.GeoDataFrame({"n": [rng.random() for _ in points]}, geometry=points, crs=4326)
        self.sorted = self.loose.iloc[self.loose.hilbert_distance().argsort()].reset_index(drop=True)
        self.path = self.dir / "in.parquet"

    def faults(self):
        return [next(fault for fault in FAULTS if fault in item) for item in self.info(self.path)["advice"]]

    def test_geopandas(self):
        covered = {"write_covering_bbox": True, "row_group_size": 2000}
        for frame, options, expected in [
            (self.sorted, covered, []),
            (self.loose, covered, ["not sorted"]),
            (self.loose, {"row_group_size": 2000}, ["not sorted", "no bbox covering"]),
            (self.sorted, {"row_group_size": 2000}, ["no bbox covering"]),
            (self.sorted, covered | {"write_statistics": False}, ["no statistics"]),
            (self.sorted, covered | {"row_group_size": 50}, ["too small"]),
            (self.sorted.set_crs(None, allow_override=True), covered, ["CRS"]),
            (self.sorted, covered | {"use_dictionary": False, "use_byte_stream_split": ["n"]}, ["Spark"]),
            (
                self.loose.loc[self.loose.index.repeat(15)].sample(frac=1, random_state=1),
                {},
                ["not sorted", "no bbox covering", "too large"],
            ),
        ]:
            frame.to_parquet(self.path, **options)
            self.assertEqual(self.faults(), expected, options)

    def test_gdal(self):
        for order, expected in [("NO", ["not sorted"]), ("YES", [])]:
            self.path = self.dir / f"{order}.parquet"
            pyogrio.write_dataframe(
                self.loose, self.path, layer_options={"SORT_BY_BBOX": order, "ROW_GROUP_SIZE": "2000"}
            )
            self.assertEqual(self.faults(), expected)

    def test_geoarrow_is_no_geometry_to_duckdb(self):
        self.sorted.to_parquet(self.path, geometry_encoding="geoarrow")
        self.assertEqual(self.faults(), ["GeoArrow"])
        self.assertTrue(
            str(duckdb.read_parquet(str(self.path)).select("geometry").types[0]).startswith("STRUCT")
        )

    def test_polars_fails_on_the_native_type(self):
        self.convert(self.one_row("in.shp", n=1), self.path, "--geoparquet-version", "2.0")
        self.assertEqual(self.faults(), ["Polars"])
        self.assertRaises(
            (polars.exceptions.PolarsError, polars.exceptions.PanicException), polars.read_parquet, self.path
        )
