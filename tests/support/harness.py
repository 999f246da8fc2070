"""Runs the built command for the command and interop tests."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SHAPEMILL = os.path.abspath(os.environ.get("SHAPEMILL", ROOT / "build/shapemill"))
LIBRARY = os.path.abspath(os.environ.get("SHAPEMILL_LIBRARY", ROOT / "build/libshapemill.so"))
# Under a sanitizer or an emulator, memory figures and address-space limits mean nothing.
INSTRUMENTED = bool(os.environ.get("SHAPEMILL_INSTRUMENTED"))
HANG_SECONDS = 300


def size_of(path: Path) -> int:
    """0 for a file that a running job has not made yet, or has just renamed."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class CommandTest(unittest.TestCase):
    """Gives each test an empty folder, `self.dir`, which is also the command's working directory."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="shapemill-test-")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)

    def shapemill(
        self, *args: object, expect: int | None = 0, input: bytes | str | None = None, **popen: Any
    ) -> subprocess.CompletedProcess[Any]:
        """Runs the command and checks its exit status. stdout is bytes and stderr is text."""
        return self._run([SHAPEMILL, *args], expect, input, popen)

    def convert(self, *args: object, **options: Any) -> dict[str, Any]:
        """Runs a conversion to one output file, and returns its --json report."""
        report: dict[str, Any] = json.loads(self.shapemill("convert", *args, "--json", **options).stdout)
        return report

    def stop_when(
        self, args: list[object], is_time: Callable[[], bool], last_output: Path, number: int = signal.SIGKILL
    ) -> None:
        """Stops a conversion with a signal once `is_time`. One that gets to the end is tried again."""
        before = set(self.dir.iterdir())
        for _ in range(50):
            command = [SHAPEMILL, "convert", *map(str, args)]
            with subprocess.Popen(command, cwd=self.dir, stderr=subprocess.PIPE) as run:
                while run.poll() is None and not is_time():
                    time.sleep(0.0002)
                run.send_signal(number)
                messages = run.communicate(timeout=HANG_SECONDS)[1]
            if not last_output.exists():
                self.assertIn(run.returncode, (-number, 128 + number), messages)
                return
            for path in set(self.dir.iterdir()) - before:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.fail("every run ended before the signal came")

    def peak_mib(self, *args: object, input: bytes | str | None = None) -> float:
        """Peak resident memory of a run, such as peak_mib("convert", source, output)."""
        if INSTRUMENTED:
            self.skipTest("memory cannot be measured under a sanitizer or an emulator")
        # A child of Python would inherit Python's own peak, so GNU time stands between them.
        with tempfile.NamedTemporaryFile("r") as peak:
            self._run(["time", "-f", "%M", "-o", peak.name, SHAPEMILL, *args], 0, input, {})
            return int(peak.read()) / 1024

    def _run(
        self, command: list[object], expect: int | None, input: bytes | str | None, popen: dict[str, Any]
    ) -> subprocess.CompletedProcess[Any]:
        words = [str(word) for word in command]
        settings = {"cwd": self.dir, "stdout": subprocess.PIPE, "timeout": HANG_SECONDS, **popen}
        if "stdin" not in settings:
            settings["input"] = input.encode() if isinstance(input, str) else input or b""
        result = subprocess.run(words, stderr=subprocess.PIPE, check=False, **settings)
        result.stderr = result.stderr.decode(errors="replace")
        if expect is not None:
            self.assertEqual(result.returncode, expect, f"{' '.join(words)}\n{result.stderr}")
        return result
