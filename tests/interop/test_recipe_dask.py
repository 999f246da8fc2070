"""The Dask example, on a cluster of two workers on loopback."""

import logging
import os
import unittest

import pyarrow.parquet
from distributed import LocalCluster

import shapefiles
from harness import ROOT
from recipes import LOOPBACK, Sandbox, block

RECIPE = "One shapefile on a Dask cluster"
ROWS = 6000

# Each worker starts with this. The first try of shard 1 fails, and that of shard 4 ends its worker.
MISHAPS = """
import os, signal, shapemill

def convert(source, output, real=shapemill.convert, **options):
    mark = {{(1, 6): "{folder}/lost-run", (4, 6): "{folder}/lost-worker"}}.get(options["shard"])
    if mark and not os.path.exists(mark):
        os.mkdir(mark)
        if mark.endswith("run"):
            raise OSError("a mishap")
        os.kill(os.getpid(), signal.SIGKILL)
    return real(source, output, **options)

shapemill.convert = convert
"""


class Cluster(unittest.TestCase):
    def test_lost_shards_are_retried_and_the_folder_is_verified(self):
        box = self.enterContext(Sandbox())
        box.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        (box.dir / "examples").symlink_to(ROOT / "examples")
        shapefiles.write(box.dir / "parcels", {**shapefiles.points(ROWS), **shapefiles.ids(ROWS)})
        any_port = f"{LOOPBACK}:0"
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": any_port},
            worker_dashboard_address=any_port,
            local_directory=box.dir,
            preload=[MISHAPS.format(folder=box.dir)],
            silence_logs=logging.CRITICAL,
        )
        box.env["SCHEDULER"] = self.enterContext(cluster).scheduler_address

        self.assertIn("holds every row", box.shell(block(RECIPE)).stdout)
        self.assertCountEqual([path.name for path in box.dir.glob("lost-*")], ["lost-run", "lost-worker"])
        shards = sorted((box.dir / "parcels").iterdir())
        self.assertEqual(len(shards), 6)
        self.assertEqual(pyarrow.parquet.read_table(shards)["ID"].to_pylist(), list(range(1, ROWS + 1)))

        # A second run skips the shards that are there, so only the check can notice a wrong one.
        shards[2].write_bytes(shards[3].read_bytes())
        result = box.shell(block(RECIPE), check=False)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("parcels", result.stderr)

        box.shell(
            block(RECIPE).replace("parcels/", "few/").strip()
            + " --where 'ID > 7' --where='ID < 10' --force-2d --row-id row --memory=16M"
        )
        self.assertEqual(pyarrow.parquet.read_table(box.dir / "few")["ID"].to_pylist(), [8, 9])
        self.assertIn("row", pyarrow.parquet.read_table(box.dir / "few").column_names)
