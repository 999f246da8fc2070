"""One call of the library.

It runs on a thread of its own, while the caller's thread waits and runs the callbacks. So Ctrl-C, or any
other exception there, cancels the job and reaches the caller as it is.
"""

from __future__ import annotations

import ctypes as c
import os
import queue
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from . import _library
from ._results import Error, Progress, Report, ShapemillWarning, error_from, fill_report

OnProgress: TypeAlias = Callable[[Progress], object]

WAKE_SECONDS = 0.1  # A wait does not notice a signal that went to another thread.
GRACE_SECONDS = 5  # A job that is blocked on a silent pipe never sees that it is cancelled.

# By their watches. A WeakValueDictionary tidies up in Python code, where a Ctrl-C would be swallowed.
_jobs: dict[int, weakref.ref[Job]] = {}


def _warn(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ShapemillWarning, stacklevel=level)


def _listen(watch: int, event: int, subject: int, number: float) -> None:
    if (known := _jobs.get(watch)) and (job := known()):
        job.hear(event, subject, number)
    elif event == _library.WARNING:  # A stream has outlived the object that opened it.
        _warn(c.string_at(subject).decode())


def _shown(path: bytes) -> str:
    text = c.create_string_buffer(path)
    _library.hide_secrets(text)
    return os.fsdecode(text.value)


def path_array(paths: Sequence[bytes]) -> tuple[Any, int]:
    return (c.c_char_p * len(paths))(*paths), len(paths)


class Job:
    def __init__(self, arguments: Sequence[tuple[bytes, bytes | None]], progress: OnProgress | None = None):
        self.watch = _library.allocated(_library.watch(_listen, progress is not None))
        self._hold = _library.new_hold(self.watch)
        _jobs[self.watch] = weakref.ref(self, partial(_jobs.pop, self.watch))
        settings, error = _library.settings_of(self.watch), _library.Error()
        for name, value in arguments:
            if _library.settings_set(settings, name, value, error):
                raise error_from(error)
        self.options = _library.settings_options(settings)
        self.counts = _library.report_of(self.watch)

        self._progress = progress
        self._report = Report()
        self._next = Report()  # Gathers what is said of an output until its outcome comes.
        self._began = self._next_began = time.monotonic()
        self._failure: Error | None = None
        self._is_running = self._is_abandoned = False
        self._errands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._receipts: queue.SimpleQueue[None] = queue.SimpleQueue()

    def run(self, function: Callable[..., int], *arguments: object, borrows: object = None) -> None:
        """Calls a function of the library, whose last parameter is the error. `borrows` outlives the call."""
        error, has_ended, held = _library.Error(), threading.Event(), [borrows]

        def work() -> None:
            try:
                error.status = function(*arguments, error)
            finally:
                held.clear()  # The thread may linger after the caller has gone on and dropped a stream.
                self._is_running = False
                has_ended.set()
                self._errands.put(None)

        self._is_running = True
        try:
            threading.Thread(target=work, name="shapemill", daemon=True).start()
            self._run_errands()
        except BaseException:
            _library.cancel(self.watch)
            self._is_abandoned = True
            self._receipts.put(None)
            # The output's lock must be free by the time that the caller tries again.
            has_ended.wait(GRACE_SECONDS)
            raise
        if error.status:
            self._failure = error_from(error)
            self._failure.report = self.report()
            raise self._failure

    def run_for_text(self, function: Callable[..., int], *arguments: object) -> str:
        pieces: list[bytes] = []
        printer = _library.Printer(lambda _, text, size: pieces.append(c.string_at(text, size)))
        self.run(function, *arguments, self.options, printer)
        return b"".join(pieces).decode()

    def name(self, output: bytes, inputs: Sequence[bytes]) -> None:
        self._report.output, self._report.inputs = _shown(output), list(map(_shown, inputs))

    def report(self) -> Report:
        report = self._report
        fill_report(report, self.counts.contents, self._failure)
        report.seconds = time.monotonic() - self._began
        if report.outputs:
            report.inputs = [path for output in report.outputs for path in output.inputs]
            report.status = "kept" if all(each.status == "kept" for each in report.outputs) else report.status
        return report

    def _run_errands(self) -> None:
        while True:
            try:
                errand = self._errands.get(timeout=WAKE_SECONDS)
            except queue.Empty:
                continue
            if errand is None:
                return
            errand()
            self._receipts.put(None)

    def _on_callers_thread(self, errand: Callable[[], None]) -> None:
        if self._is_abandoned:
            return
        if not self._is_running:  # A stream's consumer is the caller now.
            errand()
            return
        self._errands.put(errand)
        self._receipts.get()

    def hear(self, event: int, subject: int, number: float) -> None:
        if event == _library.WARNING:
            message = c.string_at(subject).decode()
            for report in (self._report, self._next):
                report.warnings.append(message)
            self._on_callers_thread(partial(_warn, message))
        elif event == _library.PROGRESS:
            raw = _library.Progress.from_address(subject)
            fraction, file = raw.fraction if raw.fraction >= 0 else None, raw.file and os.fsdecode(raw.file)
            self._on_callers_thread(
                partial(self._tell, Progress(raw.phase.decode(), raw.rows, fraction, file))
            )
        elif event == _library.TRANSFORMATION:
            name = c.string_at(subject).decode(errors="replace")
            for report in (self._report, self._next):
                if all(name != known["name"] for known in report.transformations):
                    report.transformations.append(
                        {"name": name, "accuracy_m": number if number >= 0 else None}
                    )
        else:
            self._take_outcome(subject)

    def _tell(self, progress: Progress) -> None:
        if self._progress and self._progress(progress) is False:
            _library.cancel(self.watch)

    def _take_outcome(self, address: int) -> None:
        outcome = _library.Outcome.from_address(address)
        inputs = [os.fsdecode(_library.outcome_input(address, i) or b"") for i in range(outcome.input_count)]
        if not outcome.in_batch:
            self._report.inputs = inputs
            return
        report, error, now = self._next, outcome.error.contents, time.monotonic()
        report.output, report.inputs, report.seconds = (
            os.fsdecode(outcome.file),
            inputs,
            now - self._next_began,
        )
        fill_report(report, outcome.report.contents, error_from(error) if error.status else None)
        self._report.outputs.append(report)
        self._next, self._next_began = Report(), now
