"""--make-valid."""

import csv
import io
import json
import re

from harness import CommandTest

BOW_TIE = "POLYGON((0 0,2 2,2 0,0 2,0 0))"


def vertices(wkt):
    return {tuple(map(float, vertex.split())) for vertex in re.findall(r"-?\d[^,()]*", wkt)}


class MakeValid(CommandTest):
    def repair(self, *geometries):
        text = "n,geometry\n" + "".join(f'1,"{wkt}"\n' for wkt in geometries)
        (self.dir / "in.csv").write_text(text)
        result = self.shapemill("convert", "in.csv", "out.csv", "--make-valid", "--json", expect=None)
        if "this build lacks" in result.stderr:
            self.skipTest("built without GEOS")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.repairs = json.loads(result.stdout)["repairs"]
        rows = csv.DictReader(io.StringIO((self.dir / "out.csv").read_text()))
        return [row["geometry"].replace(" (", "(").replace(", ", ",") for row in rows]

    def test_only_invalid_geometries_change(self):
        valid = ["POLYGON((0 0,0 1,0 1,1 1,0 0))", "LINESTRING ZM(0 0 1 2,1 1 3 4)", "POINT EMPTY", ""]
        before, repaired, *after = self.repair(valid[0], BOW_TIE, *valid[1:])
        self.assertEqual([before, *after], valid)
        self.assertRegex(repaired, r"^MULTIPOLYGON\(\(\([^()]*\)\),\(\([^()]*\)\)\)$")
        self.assertEqual(vertices(repaired), vertices(BOW_TIE) | {(1, 1)})
        self.assertEqual(self.repairs["made_valid"], 1)

    def test_polygons_stay_polygonal_and_multis_stay_multi(self):
        spiked, overlapping, flat = self.repair(
            "POLYGON((0 0,2 0,2 2,5 5,2 2,0 2,0 0))",
            "MULTIPOLYGON(((0 0,4 0,4 4,0 4,0 0)),((1 1,2 1,2 2,1 1)))",
            "POLYGON((0 0,1 1,2 2,0 0))",
        )
        self.assertRegex(spiked, "^POLYGON")
        self.assertEqual(vertices(spiked), {(0, 0), (2, 0), (2, 2), (0, 2)})
        self.assertRegex(overlapping, "^MULTIPOLYGON")
        self.assertEqual(vertices(overlapping), {(0, 0), (4, 0), (4, 4), (0, 4)})
        self.assertEqual(flat, "")
        self.assertEqual(self.repairs["made_valid"], 3)

    def test_a_hole_may_come_before_its_shell(self):
        holes, shell = "(2 2,3 2,3 3,2 2),(5 5,6 5,6 6,5 5)", "(0 0,9 0,9 9,0 9,0 0)"
        (repaired,) = self.repair(f"POLYGON({holes},{shell})")
        self.assertEqual(vertices(repaired.split("),")[0]), vertices(shell))
        self.assertEqual(vertices(repaired), vertices(holes + shell))

    def test_z_and_m_are_kept_and_interpolated(self):
        original = "POLYGON ZM((0 0 10 1,2 2 30 7,2 0 15 3,0 2 25 5,0 0 10 1))"
        [repaired] = self.repair(original)
        self.assertRegex(repaired, "^MULTIPOLYGON ZM")
        self.assertEqual(vertices(repaired), vertices(original) | {(1, 1, 20, 4)})

    def test_a_repair_can_promote_a_geopackage_layer(self):
        self.repair("POLYGON((0 0,1 0,1 1,0 0))", BOW_TIE)
        self.convert("in.csv", "plain.parquet")
        self.convert("plain.parquet", "out.gpkg", "--make-valid")
        self.shapemill("verify", "out.gpkg", "--source", "plain.parquet")
        self.assertIn(b"MultiPolygon", self.shapemill("info", "out.gpkg").stdout)
