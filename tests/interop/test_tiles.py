"""Vector tiles, read by a decoder of our own and judged by GEOS and GDAL. Distances are in tile units."""

import json
from collections import defaultdict
from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely

from harness import CommandTest
from tiles import LINE, POINT, POLYGON, SIDE, Archive, project

COUNTRIES = Path(pyogrio.__file__).parent / "tests/fixtures/naturalearth_lowres/naturalearth_lowres.shp"
NEAR = 3  # Rounding, then simplifying by a unit, then mending a ring.


def scatter(count, box, seed=1):
    return shapely.points(np.random.default_rng(seed).uniform(box[:2], box[2:], (count, 2)))


def noise(count, letters):
    rng = np.random.default_rng(1)
    return [rng.bytes(letters // 2).hex() for _ in range(count)]


def houses(middle, count, spread, side=0.00016):
    x, y = np.random.default_rng(1).normal(middle, spread, (count, 2)).T
    return shapely.box(x, y, x + side, y + side)


def tangles(count):
    """Spiky rings, from under a unit across to several tiles. Some have a hole, and some cross themselves."""
    rng = np.random.default_rng(1)
    for i in range(count):
        turns = np.sort(rng.uniform(0, 2 * np.pi, 60)) + rng.normal(0, 0.3, 60) * (i % 3 == 0)
        ring = np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(0.1, 1, (60, 1))
        ring, at = ring * 10 ** rng.uniform(-4, 0), rng.normal((0, 0), 0.5)
        yield shapely.Polygon(ring + at, [ring[::-1] * 0.97 + at] if i % 2 else [])


def lots(box, depth, rng):
    """A box halved at random, again and again. Nearly every corner lies inside a neighbour's edge."""
    if not depth:
        return [shapely.box(*box)]
    axis = int(box[3] - box[1] > box[2] - box[0])
    first, second = list(box), list(box)
    first[axis + 2] = second[axis] = np.interp(rng.uniform(0.3, 0.7), (0, 1), box[axis::2])
    return lots(first, depth - 1, rng) + lots(second, depth - 1, rng)


def rows(archive, zoom):
    """The features of each id."""
    found = defaultdict(list)
    for feature in archive.features(zoom):
        found[feature.id].append(feature)
    return dict(found)


def drawn(features):
    return shapely.union_all([feature.shape for feature in features])


def largest(archive, zoom):
    return max(tile.size for tile in archive.tiles(zoom))


class TilesCase(CommandTest):
    def save(self, shapes, crs=4326, **columns):
        geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=crs).to_parquet(self.dir / "in.parquet")
        return "in.parquet"

    def tiled(self, source, *options):
        self.report = self.convert(source, "out.pmtiles", "--if-exists", "overwrite", *options)
        self.shapemill("verify", "out.pmtiles", "--source", source)
        archive = Archive(self.dir / "out.pmtiles")
        archive.check()
        return archive

    def assert_in_place(self, features, shape):
        got, want = drawn(features), project(shape, features[0].tile.zoom)
        near = NEAR * features[0].unit
        self.assertEqual({feature.kind for feature in features}, {shapely.get_dimensions(shape) + 1})
        self.assertFalse(got.is_empty)
        if features[0].kind != POLYGON:
            self.assertTrue(want.buffer(near).covers(got) and got.buffer(near).covers(want))
        elif want.is_valid:  # Parts that are thinner than a unit may go.
            self.assertTrue(want.buffer(near).covers(got))
            self.assertLess(want.buffer(-near).difference(got).area, 1)

    def assert_every_row(self, shapes, *options):
        archive = self.tiled(self.save(shapes), *options)
        found = rows(archive, archive.top)
        self.assertEqual(sorted(found), list(range(len(shapes))))
        for index, shape in enumerate(shapes):
            self.assert_in_place(found[index], shape)
        return archive


class HighestZoom(TilesCase):
    def test_real_coasts_are_valid_and_in_place(self):
        countries = pyogrio.read_dataframe(COUNTRIES).geometry
        self.assert_every_row(list(countries.clip_by_rect(-180, -85, 180, 85)), "--max-zoom", 3)

    def test_random_tangles_are_valid_and_in_place(self):
        self.assert_every_row(list(tangles(90)), "--max-zoom", 8)

    def test_shapes_that_are_too_small_keep_their_kind(self):
        specks = houses((7, 46), 40, 0.5, side=1e-6)
        self.assert_every_row([*specks[:20], *shapely.get_exterior_ring(specks[20:])], "--max-zoom", 8)

    def test_more_tiles_than_the_root_can_list(self):
        archive = self.tiled(
            self.save(scatter(5000, (-100, -60, 100, 60))), "--min-zoom", 15, "--max-zoom", 16
        )
        self.assertEqual((archive.zooms, len(rows(archive, 16))), (range(15, 17), 5000))
        self.assertTrue(archive.header.leaves_size)

    def test_it_follows_the_detail_and_then_the_tile_size(self):
        self.assertLess(self.tiled(COUNTRIES).top, 7)
        town = self.save(houses((11, 48), 500, 0.003))
        self.assertEqual(self.tiled(town).top, 14)
        archive = self.tiled(town, "--tile-size", "2K")
        self.assertTrue(archive.top > 14 and largest(archive, archive.top) <= 2048)

    def test_values_keep_their_types(self):
        table = pa.table(geopandas.GeoDataFrame(geometry=[shapely.Point(1, 2)], crs=4326).to_arrow())
        cells = {"name": "Łódź", "depth": -7, "share": 0.1, "open": True, "safe": 2**53, "huge": 2**53 + 1}
        for name, cell in (cells | {"lanes": [1, None]}).items():
            table = table.append_column(name, [[cell]])
        table = table.append_column("none", pa.array([None], pa.int32()))
        geo = {
            "primary_column": "geometry",
            "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
        }
        pq.write_table(
            table.replace_schema_metadata({"geo": json.dumps(geo | {"version": "1.1.0"})}),
            self.dir / "in.parquet",
        )
        archive = self.tiled("in.parquet")
        self.assertEqual(
            archive.features(0)[0].attributes, cells | {"huge": str(2**53 + 1), "lanes": "[1,null]"}
        )
        declared = archive.declared()["in"]
        self.assertEqual(
            [declared[key] for key in ("name", "share", "open", "safe", "huge")],
            ["String", "Number", "Boolean", "Number", "String"],
        )

    def test_a_collection_gives_each_kind_and_rows_with_no_place_keep_their_ids(self):
        both = "GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (2 2, 3 2), POLYGON ((4 4, 5 4, 5 5, 4 4)))"
        shapes = shapely.from_wkt([None, both, "POLYGON EMPTY", "POINT (0 90)", "POINT Z (6 6 6)"])
        archive = self.tiled(self.save(shapes))
        kinds = {index: {one.kind for one in found} for index, found in rows(archive, archive.top).items()}
        self.assertEqual(kinds, {1: {POINT, LINE, POLYGON}, 4: {POINT}})
        self.assertEqual([self.report[key] for key in ("rows_in", "rows_out", "rows_skipped")], [5, 2, 3])


class EdgesOfTheWorld(TilesCase):
    def test_longitudes_wrap_and_latitudes_are_cut(self):
        long_way = shapely.LineString([(179, 5), (-179, 5)])
        given = [shapely.box(170, 10, 190, 20), shapely.Point(200, 5), shapely.box(10, -90, 50, -80)]
        wanted = [
            shapely.union(shapely.box(170, 10, 180, 20), shapely.box(-180, 10, -170, 20)),
            shapely.Point(-160, 5),
            shapely.box(10, -85.0511287798, 50, -80),
        ]
        kept = [long_way, shapely.Point(180, 0), shapely.Point(-180, 0)]
        archive = self.tiled(self.save(given + kept), "--max-zoom", 3)
        for zoom in archive.zooms:
            for index, shape in enumerate(wanted + kept):
                self.assert_in_place(rows(archive, zoom)[index], shape)

    def test_a_projected_shape_on_the_antimeridian_does_not_circle_the_world(self):
        island = geopandas.GeoSeries([shapely.box(178, -18, 182, -16)], crs=4326).to_crs(3832)
        halves = shapely.union(shapely.box(178, -18, 180, -16), shapely.box(-180, -18, -178, -16))
        self.assert_in_place(self.tiled(self.save(island, 3832), "--max-zoom", 4).features(4), halves)

    def test_a_line_runs_on_into_the_buffer(self):
        archive = self.tiled(self.save([shapely.LineString([(-40, 5), (40, 5)])]), "--max-zoom", 5)
        (middle,) = [feature.parts[0] for feature in archive.features(5) if feature.tile.x == 16]
        self.assertTrue(middle.bounds[0] < 0 and middle.bounds[2] > SIDE)

    def test_tiles_inside_large_polygons_are_stored_once(self):
        land = shapely.Point(20, 10).buffer(8) - shapely.Point(20, 10).buffer(2)
        archive = self.assert_every_row(
            [land, shapely.Point(25, 10), shapely.box(22, 5, 40, 8)], "--max-zoom", 8
        )
        inner = project(land - shapely.box(22, 5, 40, 11), 8).buffer(-SIDE)
        inside = [
            t for t in archive.tiles(8) if shapely.contains_xy(inner, (t.x + 0.5) * SIDE, (t.y + 0.5) * SIDE)
        ]
        self.assertTrue(len(inside) > 10 and len({tile.offset for tile in inside}) == 1)


class LowerZooms(TilesCase):
    def assert_fit(self, archive, limit):
        for zoom, reported in enumerate(self.report["zooms"]):
            found = {"features": len(archive.features(zoom)), "largest_tile_bytes": largest(archive, zoom)}
            self.assertEqual(reported, {"zoom": zoom} | found)
            self.assertTrue(zoom == archive.top or largest(archive, zoom) <= limit)

    def test_each_kind_is_thinned_to_the_size_and_not_much_further(self):
        points = scatter(1500, (2, 2, 20, 20))
        discs = shapely.buffer(points, 2, quad_segs=1)
        for shapes in (points, shapely.get_exterior_ring(discs), discs):
            archive = self.tiled(
                self.save(shapes, note=noise(1500, 60)), "--max-zoom", 2, "--tile-size", "10K"
            )
            self.assert_fit(archive, 10240)
            self.assertGreater(min(largest(archive, zoom) for zoom in (0, 1)), 10240 / 4)
            self.assertGreaterEqual(archive.features(0)[0].layer.extent, 1024)
            self.assertIn("--tile-size", self.report["warnings"][0])

    def test_a_crowded_tile_is_thinned_like_its_neighbours_and_what_fits_is_not(self):
        country, city = scatter(1600, (-10, -10, 10, 10)), scatter(2400, (14, 14, 20, 20), seed=2)
        source = self.save([*country, *city], note=noise(4000, 40))
        self.assertEqual(len(rows(self.tiled(source, "--max-zoom", 1), 0)), 4000)
        kept = np.isin(
            np.arange(1600), list(rows(self.tiled(source, "--max-zoom", 2, "--tile-size", "40K"), 1))
        )
        quarter = (shapely.get_coordinates(country) > 0) @ [1, 2]
        shares = [kept[quarter == one].mean() for one in range(4)]
        self.assertTrue(0 < 0.6 * max(shares) <= min(shares) < 0.9)

    def test_small_polygons_add_up(self):
        town = houses((10, 1), 6000, 0.01)
        archive = self.tiled(self.save(town), "--min-zoom", 6, "--max-zoom", 9, "--tile-size", "20K")
        for zoom in (6, 7, 8):
            shown = sum(feature.shape.area for feature in archive.features(zoom))
            self.assertGreater(shown, shapely.area(project(town, zoom)).sum() / 2)

    def test_a_coverage_gets_no_holes(self):
        box = (8, 47, 8.1, 47.07)
        cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(scatter(1500, box))))
        source = self.save(shapely.clip_by_rect(cells, *box), owner=noise(1500, 24))
        archive = self.tiled(source, "--max-zoom", 9, "--tile-size", "20K")
        self.assert_fit(archive, 20480)
        for zoom in range(5, 10):
            features = archive.features(zoom)
            inside = project(shapely.box(*box), zoom).buffer(-features[0].unit)
            self.assertLess(inside.difference(drawn(features)).area, 0.02 * inside.area)

    def test_nor_does_one_with_t_junctions(self):
        box = (8, 47, 8.02, 47.02)
        shapes = geopandas.GeoSeries([shapely.box(*box), *lots(box, 8, np.random.default_rng(1))])
        whole, *cells = shapes.rotate(27, box[:2])
        archive = self.tiled(self.save(cells), "--min-zoom", 6, "--max-zoom", 11)
        for zoom in archive.zooms:
            features = archive.features(zoom)
            inside = project(whole, zoom).buffer(-features[0].unit)
            self.assertLess(inside.difference(drawn(features)).area, 0.02 * inside.area)


class Gdal(TilesCase):
    def test_it_reads_ours(self):
        self.tiled(COUNTRIES)
        got, want = pyogrio.read_dataframe(self.dir / "out.pmtiles"), pyogrio.read_dataframe(COUNTRIES)
        self.assertEqual(*({*zip(f["name"], f["pop_est"], strict=True)} for f in (got, want)))
        self.assertTrue(got[got["name"] == "Mongolia"].to_crs(4326).contains(shapely.Point(104, 46.5)).any())

    def test_it_reads_integers_past_2_to_the_53_whole(self):
        self.tiled(self.save(shapely.points([(1, 2), (3, 4)]), key=[7, 2**53 + 1]), "--max-zoom", 0)
        self.assertEqual(set(pyogrio.read_dataframe(self.dir / "out.pmtiles")["key"]), {"7", str(2**53 + 1)})

    def test_we_describe_and_verify_its(self):
        frame = geopandas.GeoDataFrame({"litres": [5]}, geometry=[shapely.box(1, 2, 3, 4)], crs=4326)
        frame.to_file(self.dir / "theirs.pmtiles", layer="springs", driver="PMTiles")
        (layer,) = json.loads(self.shapemill("info", "theirs.pmtiles", "--json").stdout)["layers"]
        self.assertEqual(layer, {"name": "springs", "columns": [{"name": "litres", "type": "Number"}]})
        self.shapemill("verify", "theirs.pmtiles")
