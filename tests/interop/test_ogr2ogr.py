"""Runs both sides of each line of the table in docs/ogr2ogr.md, and compares what GDAL reads."""

import re
import shutil
import unittest

import geopandas
import pandas
import pyogrio
import shapely

import servers
from harness import ROOT, SHAPEMILL
from recipes import Sandbox
from web import Server

LINES = re.findall(r"(?m)^\| (.*) \| `(.*)` \| `(.*)` \|$", (ROOT / "docs/ogr2ogr.md").read_text())
X, Y = 502_000, 5_560_000
# A tile's grid at zoom 8 has steps of 38 m, and the two programs may round to neighbouring ones.
TOLERANCES = {".pmtiles": 60, ".geojson": 1e-9}


def layer(shapes):
    rows = range(len(shapes))
    columns = {
        "name": [f'Café "{n * 5 % 7}", {n}' for n in rows],
        "floors": pandas.array([n or None for n in rows], dtype="Int32"),
        "acres": [n + 0.25 for n in rows],
    }
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=25832)


def parcel(x):
    """A square with a hole, and a dent of one metre for simplifying to remove."""
    shell = [(x, Y), (x + 400, Y + 1), (x + 800, Y), (x + 800, Y + 800), (x, Y + 800)]
    return shapely.Polygon(shell, [shapely.box(x + 200, Y + 200, x + 600, Y + 600).exterior])


def write_inputs(folder):
    folder.mkdir()
    shapes = [parcel(X + 2000 * n) for n in range(6)]
    parcels = layer([shapely.MultiPolygon([shapes[0], parcel(X - 1000)]), *shapes[1:]])
    roads = layer([shapely.LineString([(X, Y + n), (X + 90, Y + 70)]) for n in range(3)])
    for name in ("in.shp", "bare.shp", "in.fgb"):
        parcels.to_file(folder / name)
    (folder / "bare.prj").unlink()
    for name, driver in ("in.gdb", "OpenFileGDB"), ("old.gpkg", "GPKG"):
        parcels[:2].to_file(folder / name, driver=driver, layer="parcels", promote_to_multi=True)
        roads.to_file(folder / name, driver=driver, layer="roads")
    shutil.make_archive(folder / "in.gdb", "zip", folder, "in.gdb")
    layer([shapely.Polygon([(X, Y - 9), (X + 7000, Y - 9), (X, Y + 1500)])]).to_file(folder / "city.shp")
    bow_tie = shapely.Polygon([(X, Y), (X + 8, Y + 8), (X + 8, Y), (X, Y + 8)])
    layer([bow_tie, shapes[1]]).to_file(folder / "invalid.shp")
    layer(shapely.force_3d(shapes, 12)).to_file(folder / "heights.shp")
    (folder / "in.csv").write_text(f"name,floors,e,n\nash,2,{X}.5,{Y}\nelm,,{X},{Y}.25\n")


class Table(unittest.TestCase):
    def setUp(self):
        self.box = self.enterContext(Sandbox())
        self.box.command("shapemill", SHAPEMILL)
        self.box.env.update(PROJ_NETWORK="OFF")
        write_inputs(self.box.dir / "inputs")
        self.server = self.enterContext(Server())
        self.server.put("in.fgb", (self.box.dir / "inputs/in.fgb").read_bytes())
        servers.start_postgres(self.box)
        self.box.shell("psql -d maps -c 'CREATE EXTENSION postgis'")

    def run_side(self, program, words):
        """Runs a command among fresh inputs, and returns its output's path."""
        folder = self.box.dir / "run"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.box.dir / "inputs", folder)
        self.box.shell(f"cd run && {program} {words.replace('https://example.org', self.server.url)}")
        output = folder / re.search(r"\b(out|old)\.\w+", words)[0]
        if output.suffix != ".sql":
            return output
        query = "SELECT name, floors, acres::float, ST_SRID(shape), ST_AsText(shape) AS wkt FROM parcels"
        shape = "geom" if program.startswith("shapemill") else "wkb_geometry"
        self.box.shell(
            "psql -d maps -v ON_ERROR_STOP=1 -c 'DROP TABLE IF EXISTS parcels' -f run/out.sql &&"
            f"psql -d maps --csv -c '{query.replace('shape', shape)}' > run/loaded.csv"
        )
        return folder / "loaded.csv"

    def read(self, path):
        """Each layer, by name if there are several."""
        names = [name for name, _ in pyogrio.list_layers(path)]
        options = {"AUTODETECT_TYPE": "YES", "KEEP_GEOM_COLUMNS": "NO", "GEOM_POSSIBLE_NAMES": "wkt,geometry"}
        layers = {}
        for name in names:
            frame = pyogrio.read_dataframe(path, layer=name, **(options if path.suffix == ".csv" else {}))
            if path.suffix in (".pmtiles", ".fgb"):  # These put the rows in an order of their own.
                frame = frame.drop(columns="mvt_id", errors="ignore").sort_values("name", ignore_index=True)
            layers[name if len(names) > 1 else ""] = frame
        return layers

    def assert_same_layer(self, ours, theirs, tolerance):
        self.assertGreater(len(theirs), 1)
        self.assertEqual(ours.crs, theirs.crs)
        pandas.testing.assert_frame_equal(
            ours.drop(columns="geometry"),
            theirs.drop(columns="geometry"),
            check_dtype=False,
            check_exact=True,
        )
        for one, other in zip(ours.geometry, theirs.geometry, strict=True):
            self.assertEqual(one.has_z, other.has_z)
            # A single shape and a multi with that one part count as the same.
            parts = [
                shapely.normalize(shapely.geometrycollections(shapely.get_parts(s))) for s in (one, other)
            ]
            self.assertTrue(shapely.equals_exact(*parts, tolerance), f"{one}\n{other}")

    def test_both_sides_of_each_line_give_the_same_rows(self):
        self.assertEqual(len(LINES), 20)
        for task, their_words, our_words in LINES:
            with self.subTest(task):
                theirs = self.read(self.run_side("ogr2ogr", their_words))
                output = self.run_side("shapemill convert", our_words)
                ours = self.read(output)
                self.assertCountEqual(ours, theirs)
                for name in theirs:
                    self.assert_same_layer(ours[name], theirs[name], TOLERANCES.get(output.suffix, 1e-6))
