"""The library's cursor, by way of ctypes."""

from __future__ import annotations

import ctypes as c
import functools
import os
import unittest
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import INSTRUMENTED, LIBRARY

Box = c.c_double * 4
OnWarning = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


class Record(c.Structure):
    _fields_ = (("numbers", c.c_uint32 * 4), ("views", c.c_void_p * 5), ("box", Box))


class Options(c.Structure):
    """As far as `on_warning`."""

    _fields_ = (
        ("struct_size", c.c_uint32),
        ("numbers", c.c_uint32 * 13),
        ("pointers", c.c_void_p * 22),
        ("on_warning", OnWarning),
    )


class CursorError(Exception):
    pass


@functools.cache
def function(name: str, result: Any = c.c_int) -> Any:
    found = c.CDLL(LIBRARY)[name]
    found.restype = result
    return found


def call(name: str, *arguments: object) -> None:
    error = (c.c_uint64 * 128)()
    if function(name)(*arguments, error):
        raise CursorError(
            function("sm_error_message", c.c_char_p)(error, (c.c_char * 999)(), c.c_size_t(999)).decode()
        )


class Cursor:
    def __init__(self, test: unittest.TestCase, path: Path):
        if INSTRUMENTED:
            test.skipTest("Python cannot load a library that needs a sanitizer or an emulator")
        self.warnings: list[str] = []
        self.handle, self.record = c.c_void_p(), c.POINTER(Record)()
        on_warning = OnWarning(lambda _, text: self.warnings.append(text.decode()))
        self.options = Options(c.sizeof(Options), on_warning=on_warning)
        call("sm_cursor_open", os.fsencode(path), c.byref(self.options), c.byref(self.handle))
        test.addCleanup(function("sm_cursor_close", None), self.handle)

    def read(self, index: int) -> list[float]:
        """Moves to a record, and gives its box."""
        call("sm_cursor_read", self.handle, c.c_uint64(index), c.byref(self.record))
        return list(self.record.contents.box)

    def number(self, kind: str, field: int) -> float | None:
        value: Any = c.c_int64() if kind == "integer" else c.c_double()
        is_null = c.c_bool()
        call(f"sm_cursor_{kind}", self.handle, c.c_size_t(field), c.byref(value), c.byref(is_null))
        return None if is_null else value.value

    def begin(self, box: Sequence[float]) -> None:
        call("sm_cursor_search", self.handle, Box(*box))

    def hits(self) -> Iterator[int]:
        index = c.c_uint64()
        while True:
            call("sm_cursor_next", self.handle, c.byref(index), c.byref(self.record))
            if not self.record:
                return
            yield index.value

    def search(self, box: Sequence[float]) -> list[int]:
        self.begin(box)
        return list(self.hits())

    def contains(self, points: Iterable[Sequence[float]]) -> list[bool]:
        test = function("sm_record_contains", c.c_bool)
        return [test(self.record, c.c_double(x), c.c_double(y)) for x, y in points]
