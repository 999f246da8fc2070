"""What users made with the last release, or wrote against it, still works. RELEASE is its built checkout."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import towns
from harness import LIBRARY
from layers import write_lines
from table_case import TableCase

RELEASE = Path(os.environ["RELEASE"])
OLD = RELEASE / "build/shapemill"


class Release(TableCase):
    def old(self, *args):
        return self._run([OLD, *args], 0, None, {})

    def test_its_outputs_verify_and_are_kept(self):
        source = towns.write(self.dir / "in.csv", 500)
        for output, *options in [
            ["a.parquet"],
            ["a.gpkg"],
            ["a.csv"],
            ["a.geojsonl"],
            [
                "b.parquet",
                "--sort",
                "hilbert",
                "--geoparquet-version",
                "2.0",
                "--row-id",
                "n",
                "--bbox",
                "0,0,90,90",
            ],
            ["c.parquet", "--columns", "zone", "--rest-as-map", "tags", "--orient", "ccw"],
            ["parts", "--partition-by", "zone"],
        ]:
            with self.subTest(output):
                self.old("convert", source, output, "--crs", "EPSG:4326", *options)
                self.shapemill("verify", output, "--source", source)
                report = self.convert(source, output, "--crs", "EPSG:4326", *options, "--if-exists", "verify")
                self.assertEqual(report["status"], "kept")

    def test_a_run_that_it_began_is_finished(self):
        source = write_lines(self.dir / "in", 600000, vertices=4)
        for output, *options in [["a.parquet"], ["b.parquet", "--sort", "hilbert"], ["c.gpkg"], ["d.csv"]]:
            with self.subTest(output):
                journal = self.dir / f"{output}.journal"
                with subprocess.Popen(
                    [OLD, "convert", source, output, "--threads", "1", *options], cwd=self.dir
                ) as job:
                    while job.poll() is None and not (journal.exists() and journal.stat().st_size > 200):
                        time.sleep(0.001)
                    job.kill()
                finished = ["--if-exists", "verify"] if job.returncode == 0 else []
                self.assertEqual(self.convert(source, output, *options, *finished)["rows_out"], 600000)
                self.shapemill("verify", output, "--source", source)
                self.assertEqual([path.name for path in self.dir.glob(f"{output}*")], [output])

    def test_the_same_command_gives_the_same_table(self):
        for extension in ("shp", "gpkg", "geojson", "parquet", "csv"):
            source = self.one_row(f"in.{extension}", n=1, part=0.5, word="x")
            self.old("convert", source, "old.parquet", "--if-exists", "overwrite")
            self.again(source, "new.parquet")
            self.assertEqual(self.columns("new.parquet"), self.columns("old.parquet"))
            self.assertEqual(self.types("new.parquet"), self.types("old.parquet"))
            self.old("verify", "new.parquet", "--source", source)

    def test_its_options_and_json_keys_remain(self):
        old, new = (
            set(re.findall(rb"--[a-z0-9-]+", run("--help").stdout)) for run in (self.old, self.shapemill)
        )
        self.assertEqual(old - new, set())
        source = self.one_row("in.shp", n=1)
        for output in ("out.parquet", "out.gpkg"):
            for args in (
                ["convert", source, output, "--if-exists", "overwrite"],
                ["info", output],
                ["verify", output],
            ):
                old, new = (
                    {(key, type(value)) for key, value in json.loads(run(*args, "--json").stdout).items()}
                    for run in (self.old, self.shapemill)
                )
                self.assertEqual(old - new, set(), args)

    def test_a_program_built_against_it_runs_on_this_library(self):
        command = [
            "cc",
            RELEASE / "examples/convert.c",
            f"-I{RELEASE}/engine",
            f"-L{RELEASE}/build",
            "-lshapemill",
        ]
        self._run(command, 0, None, {})
        environment = {"env": {"LD_LIBRARY_PATH": os.path.dirname(LIBRARY)}}
        self._run(["./a.out", self.one_row("in.shp", n=7), "out.parquet"], 0, None, environment)
        self.assertEqual(self.columns("out.parquet")["n"], ["7"])
