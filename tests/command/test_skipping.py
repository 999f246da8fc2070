"""What --on-error skip makes of a job as a whole."""

import geopackages
from table_case import TableCase

SKIP = "--crs=4326", "--geometry-column=wkt", "--on-error=skip"


class Skipping(TableCase):
    def test_a_job_in_which_every_row_is_bad_writes_only_its_rejects(self):
        self.save("in.csv", "n,wkt\n1,POINT (1)\n2,POINT (2)\n")
        self.save("out.parquet", "old")
        for output in ["out.parquet"], ["out.shp"], ["out.gpkg", "--sort=n"], ["parts", "--partition-by=n"]:
            with self.subTest(output):
                job = "in.csv", *output, *SKIP, "--rejects=bad.csv", "--if-exists=overwrite"
                self.assertRegex(self.shapemill("convert", *job, expect=1).stderr, "every row is bad.*WKT")
                self.assertEqual(
                    {path.name for path in self.dir.iterdir()}, {"in.csv", "out.parquet", "bad.csv"}
                )
                self.assertEqual(len((self.dir / "bad.csv").read_text().splitlines()), 3)
        self.assertEqual((self.dir / "out.parquet").read_text(), "old")

    def test_a_good_row_that_is_filtered_out_is_enough(self):
        self.save("in.csv", "n,wkt\n1,POINT (1 1)\n9,POINT (1)\n")
        self.assertEqual(self.convert("in.csv", "out.parquet", *SKIP, "--where=n > 5")["rows_out"], 0)

    def test_the_tables_of_a_geopackage_are_one_job(self):
        for name in "ab":
            geopackages.add_layer(self.dir / "in.gpkg", name, "geom BLOB", [[b"damaged"]])
        job = "in.gpkg", "out.gpkg", "--all-layers", "--on-error=skip"
        self.assertIn("every row is bad", self.refusal(*job))
        self.assertEqual(list(self.dir.glob("out*")), [])
        geopackages.add_layer(self.dir / "in.gpkg", "c", "geom BLOB", [[geopackages.point(1, 2)]])
        self.assertIn("header", self.convert(*job)["commonest_cause"])

    def test_the_summary_gives_the_commonest_cause(self):
        bad_depths = "".join(f"{word},POINT (1 1)\n" for word in ("deep", "none?", "1-2", "x"))
        self.save("in.csv", "depth,wkt\n1,POINT (1 1)\n" + "2,POINT (oops)\n" * 3 + bad_depths)
        job = "in.csv", "out.parquet", *SKIP, "--column-type=depth=double"
        self.assertRegex(self.shapemill("convert", *job).stderr, 'commonest.*column "depth".*"deep".*line 6')
        self.assertIn("depth", self.again(*job, "--sort=depth")["commonest_cause"])
        self.assertNotIn("commonest_cause", self.again(*job, "--limit=1"))
