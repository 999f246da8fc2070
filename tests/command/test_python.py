"""The Python package, with nothing but the standard library. Its Arrow consumers are in tests/interop."""

import contextlib
import dataclasses
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import layers
import shapefiles as sf
import towns
import web
from harness import HANG_SECONDS, INSTRUMENTED, ROOT
from table_case import TableCase, shapefile_of

if INSTRUMENTED:
    raise unittest.SkipTest("Python cannot load a library that needs a sanitizer or an emulator")

import shapemill  # noqa: E402


class PythonCase(TableCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.dir)


class Calls(PythonCase):
    def test_a_folder_is_merged_verified_and_described(self):
        for name in "ab":
            self.one_row(f"counties/{name}.shp", name=name, n=1)
        report = shapemill.convert(
            "counties/", "parcels.parquet", to_crs=3857, memory="64M", source_column="county"
        )
        self.assertEqual((report.status, report.rows_out), ("done", 2))
        self.assertEqual(report.inputs, ["counties/a.shp", "counties/b.shp"])
        self.assertEqual(shapemill.verify("parcels.parquet", source="counties/").sources, report.inputs)
        self.assertEqual(shapemill.info("parcels.parquet"), self.info("parcels.parquet"))
        self.assertEqual(shapemill.info(Path("parcels.parquet"))["crs"]["code"], "3857")
        self.assertEqual(
            shapemill.head("counties", width=50),
            self.shapemill("head", "counties", "--width=50").stdout.decode(),
        )
        self.assertEqual(f"shapemill {shapemill.__version__}\n", self.shapemill("--version").stdout.decode())

    def test_a_report_has_the_commands_keys_and_values(self):
        unclosed = sf.shape(sf.POLYGON, [sf.shell(0, 0, 1)[:-1]])
        table = sf.table([sf.Field("bbox", "N", 9)], [[n] for n in range(9)], deleted=[7])
        source = sf.write(self.dir / "in", sf.geometry([unclosed] * 9) | table | {"prj": sf.WGS84})
        options = ["--to-crs=3857", "--time-tasks", "--row-id=n", "--where=n > 1"]
        with self.assertWarns(shapemill.ShapemillWarning):
            report = shapemill.convert(
                source, "out.parquet", to_crs=3857, time_tasks=True, row_id="n", where="n > 1"
            )
            checked = shapemill.verify("out.parquet", source)
        printed = self.again(source, "out.parquet", *options)
        self.assertTrue(printed["repairs"] and printed["transformations"] and printed["warnings"])
        for ours, keys in [
            (report, printed),
            (
                checked,
                json.loads(self.shapemill("verify", "out.parquet", "--source", source, "--json").stdout),
            ),
        ]:
            for key, value in keys.items():
                if key.endswith("seconds") or key == "peak_rss_bytes":
                    self.assertGreater(getattr(ours, key), 0, key)
                else:
                    self.assertEqual(getattr(ours, key), value, key)
        self.assertEqual(shapemill.convert(source, "out.parquet", if_exists="skip").status, "kept")

    def test_paths_of_every_kind(self):
        odd = os.fsdecode(b"caf\xe9 1.shp")
        for name in ("a.shp", odd):
            self.one_row(name, n=1)
        for inputs in (["a.shp", Path(odd)], (b"a.shp", os.fsencode(odd)), Path().glob("*.shp")):
            report = shapemill.convert(inputs, Path("out.csv"), if_exists="overwrite")
            self.assertCountEqual(report.inputs, ["a.shp", odd])
        for inputs in ("", "a.shp\0.csv"):
            self.assertRaises(ValueError, shapemill.convert, inputs, "x.csv")
        self.assertRaises(TypeError, shapemill.convert, 7, "x.csv")
        self.assertRaises(ValueError, shapemill.verify, "out.csv", source=[])

    def test_a_url_is_read_and_its_secrets_stay_out_of_the_report(self):
        self.enterContext(mock.patch.dict(os.environ, web.private_environment(), clear=True))
        server = self.enterContext(web.Server())
        url = server.put("in.csv", b"n\n1\n")
        try:
            report = shapemill.convert(f"{url}?sig=Barley77", "out.parquet")
        except shapemill.Error as error:
            self.assertIn("this build lacks", str(error))
            self.skipTest("this build has no libcurl")
        self.assertEqual((report.inputs, report.bytes_fetched, report.requests), ([url], 4, 1))
        self.assertEqual(shapemill.read(f"{url}?sig=Barley77").report.inputs, [url])
        with self.assertRaises(shapemill.Error) as caught:
            shapemill.verify(f"{server.url}/gone.parquet?sig=Barley77")
        self.assertNotIn("Barley77", repr((caught.exception, caught.exception.report)))
        with self.assertRaisesRegex(ValueError, "^pathlib .* as a str$"):
            shapemill.info(Path(f"{url}?sig=Barley77"))

    def test_a_tilde_is_the_home_folder(self):
        self.one_row("in.shp", n=1)
        with mock.patch.dict(os.environ, HOME=str(self.dir)):
            shapemill.info("~/in.shp", picture="~/map.svg")
        self.assertTrue(Path("map.svg").exists())

    def test_keywords_take_pythons_own_values(self):
        self.save("in.txt", "a;b;c;x;y\n007;2;3;1;2\n8;5;6;50;60\n9;1;1;1;2\n")
        self.save("site.prj", sf.WGS84)
        keywords = {
            "from_": "csv",
            "crs": Path("site.prj"),
            "column_type": {"a": "int32"},
            "rename": {"b": "B2"},
            "columns": ("a", "B2"),
        }
        keywords |= {
            "bbox": (0, 0, 9.5, 9),
            "where": ["a > 1", "a < 9"],
            "no_bbox": True,
            "force_2d": False,
            "limit": None,
        }
        shapemill.convert("in.txt", "out.parquet", **keywords, memory=16 << 20, geoparquet_version=2.0)
        self.assertEqual(self.attributes("out.parquet"), {"a": ["7"], "B2": ["2"]})
        facts = shapemill.info("out.parquet", columns=[], picture=Path("a.svg"))
        self.assertEqual(
            (facts["columns"], facts["geoparquet_version"], len(facts["storage"])), ([], "2.0.0", 3)
        )
        self.assertTrue(Path("a.svg").exists())
        source = sf.write(self.dir / "nine", sf.points(9) | sf.ids(9))
        self.assertEqual(
            shapemill.convert(source, "shard.csv", shard=(1, 3), crs=facts["crs"]["projjson"]).rows_out, 3
        )

    def test_wrong_keywords_are_named(self):
        source = self.one_row("in.shp", n=1)
        for keywords, kind, words in [
            ({"memmory": "8M"}, TypeError, "did you mean memory"),
            ({"picture": "a.svg"}, TypeError, "no keyword picture"),
            ({"sort": True}, TypeError, "takes hilbert"),
            ({"null": ["NA", "-"]}, TypeError, "takes one TEXT"),
            ({"force_2d": "no"}, TypeError, "True or False"),
            ({"memory": "lots"}, shapemill.Error, "32M or 1G, not 'lots'"),
            ({"where": "n = 1\0"}, ValueError, "null byte"),
        ]:
            with self.assertRaisesRegex(kind, words):
                shapemill.convert(source, "out.parquet", **keywords)

    def test_the_types_of_the_keywords_follow_the_option_table(self):
        written = subprocess.check_output(
            [sys.executable, "-"], input=(ROOT / "tools/python/write_keywords.py").read_bytes()
        )
        self.assertEqual(
            written, (ROOT / "tools/python/shapemill/_keywords.py").read_bytes(), "run make keywords"
        )

    def test_an_error_has_its_place_and_survives_pickling(self):
        self.save("in.csv", "a,wkt\n1,POINT(1 1)\n2,POINT(oops)\n")
        sf.write(self.dir / "in", shapefile_of(n=1) | sf.table([sf.Field("n", "N", 3)], [["x"]]))
        for call, expected in [
            (lambda: shapemill.convert("in.csv", "a.parquet", crs=4326), ("data", "in.csv", None, 3, None)),
            (lambda: shapemill.read("in.shp", column_type="n=int32"), ("data", "in.dbf", 1, None, None)),
            (lambda: shapemill.info("no.parquet"), ("io", "no.parquet", None, None, 2)),
            (lambda: shapemill.convert("in.shp", "in.csv"), ("exists", "in.csv", None, None, None)),
        ]:
            with self.assertRaises(shapemill.Error) as caught:
                call()
            error = pickle.loads(pickle.dumps(caught.exception))
            self.assertEqual((error.status, error.path, error.record, error.line, error.errno), expected)
            self.assertEqual((error.report.status, error.report.error), ("failed", str(error)))
            self.assertTrue(str(error).startswith(error.path) and str(error).endswith(error.cause))

    def test_a_batch_goes_on_past_a_bad_file(self):
        for name in "ac":
            self.one_row(f"in/{name}.shp", n=1)
        self.save("in/b.shp", "not a shapefile" * 9)
        with self.assertRaisesRegex(shapemill.Error, "b.shp") as caught:
            shapemill.convert("in", "out/", to="gpkg")
        report = caught.exception.report
        results = [(each.output, each.status, each.rows_out) for each in report.outputs]
        self.assertEqual(
            results, [("out/a.gpkg", "done", 1), ("out/b.gpkg", "failed", 0), ("out/c.gpkg", "done", 1)]
        )
        self.assertEqual(
            (report.rows_out, report.files_out, len(dataclasses.asdict(report)["inputs"])), (2, 2, 3)
        )
        os.remove("in/b.shp")
        self.assertEqual(shapemill.convert("in", Path("out"), to="gpkg", if_exists="verify").status, "kept")

    def test_a_warning_points_at_the_caller_and_can_be_an_error(self):
        self.save("in.csv", "lon,lat\n1,2\n")
        with self.assertWarnsRegex(UserWarning, "CRS is unknown") as caught:
            shapemill.convert("in.csv", "a.parquet")
        self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings(), self.assertRaises(shapemill.ShapemillWarning):
            warnings.simplefilter("error")
            shapemill.convert("in.csv", "b.parquet")
        self.assertFalse(Path("b.parquet").exists())

    def test_a_stream_that_nobody_reads_is_closed(self):
        source = layers.write_lines(self.dir / "in", 10)
        gc.collect()
        before = len(os.listdir("/proc/self/fd"))
        rows = shapemill.read(source)
        self.assertGreater(len(os.listdir("/proc/self/fd")), before)
        for _ in range(3):
            rows.__arrow_c_stream__()
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)
        left_open = f"import shapemill; rows = shapemill.read({str(source)!r}); 1 / 0"
        ended = subprocess.run(
            [sys.executable, "-c", left_open], capture_output=True, text=True, timeout=HANG_SECONDS
        )
        self.assertEqual(
            (ended.returncode, ended.stderr.splitlines()[-1]), (1, "ZeroDivisionError: division by zero")
        )


class LongJobs(PythonCase):
    ROWS = 200_000

    def setUp(self):
        super().setUp()
        # A test that runs in the background inherits an ignored SIGINT.
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )

    def run_job(self, output="out.parquet", **keywords):
        if not Path("in.shp").exists():
            layers.write_lines(self.dir / "in", self.ROWS)
        return shapemill.convert("in.shp", output, row_group_size=5000, **keywords)

    def test_progress_comes_in_order_on_the_callers_thread(self):
        seen = []
        self.run_job(progress=lambda progress: seen.append((progress, threading.current_thread())))
        self.assertEqual({thread for _, thread in seen}, {threading.current_thread()})
        fractions = [progress.fraction for progress, _ in seen]
        self.assertEqual(fractions, sorted(fractions))
        self.assertGreater(len(seen), 10)
        self.assertEqual(seen[-1][0], shapemill.Progress("converting", self.ROWS, 1, "out.parquet"))

    def test_each_way_to_stop_leaves_a_job_that_resumes(self):
        self.run_job("whole.parquet")
        for stop, raised in [
            (lambda: False, shapemill.Error),
            (lambda: 1 / 0, ZeroDivisionError),
            (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        ]:
            with self.assertRaises(raised):
                self.run_job(progress=lambda progress, stop=stop: progress.fraction < 0.5 or stop())
            self.assertFalse(Path("out.parquet").exists())
            self.assertGreater(self.run_job().resumed_from, 0)
            self.assertEqual(Path("out.parquet").read_bytes(), Path("whole.parquet").read_bytes())
            os.remove("out.parquet")

    def test_other_threads_run_and_ctrl_c_stops_a_job_with_no_callback(self):
        """A thread feeds the job without end, which it could not do while the GIL was held."""

        def feed():
            with contextlib.suppress(BrokenPipeError), open("in.csv", "w") as pipe:
                pipe.write("a,b\n" + "1,2\n" * 2_000_000)
                os.kill(os.getpid(), signal.SIGINT)
                while True:
                    pipe.write("1,2\n" * 10_000)

        os.mkfifo("in.csv")
        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        with self.assertRaises(KeyboardInterrupt):
            shapemill.convert("in.csv", "out.parquet")
        feeder.join(HANG_SECONDS)
        self.assertEqual((feeder.is_alive(), os.listdir()), (False, ["in.csv"]))

    def test_jobs_run_side_by_side(self):
        towns.write(self.dir / "in.csv", 20_000)
        with ThreadPoolExecutor(4) as pool:
            reports = pool.map(
                lambda n: shapemill.convert("in.csv", f"{n}.parquet", crs=4326, limit=n),
                range(1000, 9000, 1000),
            )
        self.assertEqual([report.rows_out for report in reports], list(range(1000, 9000, 1000)))
