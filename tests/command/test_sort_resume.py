"""A sorted or partitioned run that is stopped gives the same bytes when it is run again."""

from __future__ import annotations

import os
import random
import resource
import shutil

import towns
from harness import CommandTest, size_of

ROWS = 6000
SMALL = ["--memory", "16M", "--row-group-size", "200", "--crs", "EPSG:4326"]
JOBS = {
    "hilbert": ["--sort", "hilbert", *SMALL],
    "column": ["--sort", "kind", *SMALL],
    "dataset": ["--partition-by", "zone", "--partition-size", "200K", *SMALL],
}


class ResumeTest(CommandTest):
    def setUp(self):
        super().setUp()
        towns.write(self.dir / "in.csv", ROWS, note_bytes=2000)
        self.out = self.dir / "out.parquet"

    def command(self, job):
        return ["in.csv", self.out.name, *JOBS[job]]

    def take_output(self):
        """Removes the output, which must be all that the run left."""
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["in.csv", self.out.name])
        contents = towns.contents(self.out)
        shutil.rmtree(self.out) if self.out.is_dir() else self.out.unlink()
        return contents

    def kill_when(self, job, is_time):
        self.stop_when(self.command(job), is_time, self.out)

    def fill_disk(self, job, size, *options):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        result = self.shapemill("convert", *self.command(job), *options, expect=None, preexec_fn=limit)
        self.assertNotEqual(result.returncode, 0)

    def test_kills_at_seeded_moments(self):
        rng = random.Random(6)
        for job in JOBS:
            self.convert(*self.command(job))
            expected = self.take_output()
            for _ in range(int(os.environ.get("SHAPEMILL_KILLS", "12")) // 6):
                for size in sorted(rng.randrange(1 << 20, 8 << 20) for _ in range(2)):
                    self.kill_when(
                        job, lambda size=size: size_of(self.dir / "out.parquet.sort.partial") > size
                    )
                self.convert(*self.command(job), "--threads", rng.choice([1, 2]))
                self.assertTrue(self.take_output() == expected, job)

    def test_rows_that_were_spilled_are_not_read_again(self):
        for job in JOBS:
            self.convert(*self.command(job))
            expected = self.take_output()
            self.fill_disk(job, 8 << 20)
            report = self.convert(*self.command(job))
            self.assertGreater(report["resumed_from"], ROWS / 10)
            self.assertEqual(report["rows_out"], ROWS)
            self.assertTrue(self.take_output() == expected, job)

    def test_finished_files_are_kept_unless_they_were_cut(self):
        self.convert(*self.command("dataset"))
        expected = self.take_output()
        partial = self.dir / "out.parquet.partial/zone=0"
        self.kill_when("dataset", (partial / "part-00003.parquet").exists)
        written = (partial / "part-00001.parquet").stat().st_mtime_ns
        (partial / "part-00002.parquet").write_bytes(b"PAR1")
        self.assertEqual(self.convert(*self.command("dataset"))["resumed_from"], ROWS)
        self.assertEqual((self.out / "zone=0/part-00001.parquet").stat().st_mtime_ns, written)
        self.assertTrue(self.take_output() == expected)

    def test_a_lost_spill_file_is_redone(self):
        self.convert(*self.command("hilbert"))
        expected = self.take_output()
        self.fill_disk("hilbert", 8 << 20)
        (self.dir / "out.parquet.sort.partial").unlink()
        self.assertEqual(self.convert(*self.command("hilbert"))["resumed_from"], 0)
        self.assertTrue(self.take_output() == expected)

    def test_starting_afresh_without_a_sort_removes_the_spill_file(self):
        self.fill_disk("hilbert", 8 << 20)
        self.convert("in.csv", self.out.name)
        self.take_output()

    def test_skipped_rows_are_listed_once(self):
        source = self.dir / "in.csv"
        lines = source.read_text().splitlines(keepends=True)
        lines[5::1200] = [line.replace("POINT", "PINT") for line in lines[5::1200]]
        source.write_text("".join(lines))
        options = ["--on-error", "skip", "--rejects", "bad.csv", "--geometry-column", "geometry"]
        self.fill_disk("column", 8 << 20, *options)
        self.assertEqual(self.convert(*self.command("column"), *options)["rows_skipped"], 5)
        listed = [int(row["line"]) for row in towns.read(self.dir / "bad.csv")]
        self.assertEqual(listed, list(range(6, ROWS, 1200)))
