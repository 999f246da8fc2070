"""The Dask example, on a cluster of two workers on loopback."""

import logging
import unittest

import pyarrow.parquet
from distributed import LocalCluster

import shapefiles
from harness import ROOT, SHAPEMILL
from recipes import LOOPBACK, Sandbox, block

RECIPE = "One shapefile on a Dask cluster"
ROWS = 6000

# The first run of shard 1 dies. That of shard 4 dies with the worker that started it.
MISHAPS = """
case "$*" in
*"--shard 1/6"*) mkdir "{folder}/lost-run" 2>/dev/null && kill -KILL $$ ;;
*"--shard 4/6"*) mkdir "{folder}/lost-worker" 2>/dev/null && kill -KILL $PPID $$ ;;
esac
"""


class Cluster(unittest.TestCase):
    def test_lost_shards_are_retried_and_the_folder_is_verified(self):
        box = self.enterContext(Sandbox())
        box.command("shapemill", SHAPEMILL, first=MISHAPS.format(folder=box.dir))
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
            env={"PATH": box.env["PATH"]},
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
