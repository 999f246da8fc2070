"""shapemill.h and watch.c, as ctypes sees them. ctypes releases the GIL for each call."""

from __future__ import annotations

import ctypes as c
from pathlib import Path
from typing import Any

CONVERT, INFO, VERIFY, READ, HEAD, INDEX = 1, 2, 4, 8, 16, 32
WARNING, PROGRESS, TRANSFORMATION, OUTCOME = range(4)
STATUSES = ["ok", "usage", "io", "data", "unsupported", "memory", "exists", "mismatch", "cancelled"]
NO_OFFSET = 2**64 - 1


def _members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Error(c.Structure):
    _fields_ = (
        *_members(c.c_int32, "status os_errno"),
        *_members(c.c_uint64, "record line offset"),
        ("path", c.c_char * 256),
        ("cause", c.c_char * 512),
        ("reserved", c.c_uint64 * 8),
    )


class Option(c.Structure):
    _fields_ = (*_members(c.c_char_p, "name value help heading"), *_members(c.c_uint32, "commands adds_up"))


class Progress(c.Structure):
    _fields_ = (("phase", c.c_char_p), ("rows", c.c_uint64), ("fraction", c.c_double), ("file", c.c_char_p))


class Zoom(c.Structure):
    _fields_ = (*_members(c.c_uint64, "zoom features largest_tile_bytes"),)


class Report(c.Structure):
    _fields_ = (
        *_members(c.c_uint32, "struct_size kept_existing"),
        *_members(c.c_uint64, "rows_in rows_out rows_skipped rows_deleted rows_filtered"),
        *_members(c.c_uint64, "resumed_from bytes_out files_out"),
        ("repairs", c.c_uint64 * 64),
        *_members(c.c_uint64, "cpu_nanoseconds chain_nanoseconds rows_incomplete other_relations"),
        ("commonest_cause", c.c_char * 512),
        *_members(c.c_uint64, "commonest_cause_rows rows_added bytes_fetched requests zoom_count"),
        ("zooms", Zoom * 25),
    )


class Outcome(c.Structure):
    _fields_ = (
        ("file", c.c_char_p),
        ("input_count", c.c_size_t),
        ("report", c.POINTER(Report)),
        ("error", c.POINTER(Error)),
        *_members(c.c_uint32, "in_batch ends_batch"),
    )


Printer = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)

_library = c.CDLL(str(Path(__file__).with_name("libshapemill.so")))
_handle, _text, _paths, _error = c.c_void_p, c.c_char_p, c.POINTER(c.c_char_p), c.POINTER(Error)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return c.CFUNCTYPE(result, *parameters)((name, _library))


version = _function("sm_version", _text)
error_message = _function("sm_error_message", _text, _error, _text, c.c_size_t)
hide_secrets = _function("sm_hide_secrets", None, _text)
option_at = _function("sm_option_at", c.POINTER(Option), c.c_size_t)
settings_set = _function("sm_settings_set", c.c_int, _handle, _text, _text, _error)
settings_options = _function("sm_settings_options", _handle, _handle)
outcome_input = _function("sm_outcome_input", _text, _handle, c.c_size_t)
repair_key = _function("sm_repair_key", _text, c.c_size_t)
convert = _function("sm_convert", c.c_int, _paths, c.c_size_t, _text, _handle, c.POINTER(Report), _error)
write_arrow = _function("sm_write_arrow", c.c_int, _handle, _text, _handle, c.POINTER(Report), _error)
verify = _function("sm_verify", c.c_int, _text, _paths, c.c_size_t, _handle, c.POINTER(Report), _error)
describe = _function("sm_describe", c.c_int, _text, c.c_bool, _handle, Printer, _error)
head = _function("sm_head", c.c_int, _paths, c.c_size_t, _handle, Printer, _error)
index = _function("sm_index", c.c_int, _text, _handle, _error)

watch = _function("smpy_watch", _handle, c.py_object, c.c_bool)
cancel = _function("smpy_cancel", None, _handle)
report_of = _function("smpy_report", c.POINTER(Report), _handle)
settings_of = _function("smpy_settings", _handle, _handle)
open_stream = _function("smpy_open_stream", c.c_int, _handle, _paths, c.c_size_t, _handle, _error)
_new_stream = _function("smpy_new_stream", _handle, _handle)
_new_capsule = c.PYFUNCTYPE(c.py_object, _handle, _text, _handle)(("PyCapsule_New", c.pythonapi))
_capsule_pointer = c.PYFUNCTYPE(_handle, c.py_object, _text)(("PyCapsule_GetPointer", c.pythonapi))

# A capsule only borrows its name, and may outlive this module.
_keep_forever = c.PYFUNCTYPE(None, c.py_object)(("Py_IncRef", c.pythonapi))
_CAPSULE_NAME = b"arrow_array_stream"
_keep_forever(_CAPSULE_NAME)


def allocated(address: int | None) -> int:
    if not address:
        raise MemoryError
    return address


def stream_in(capsule: object) -> int:
    return allocated(_capsule_pointer(capsule, _CAPSULE_NAME))


def new_hold(watch: int) -> object:
    """Keeps the watch for as long as it lives."""
    return _new_capsule(watch, None, _library.smpy_destroy_hold)


def new_capsule(watch: int) -> object:
    """Holds the stream that `open_stream` then opens."""
    return _new_capsule(allocated(_new_stream(watch)), _CAPSULE_NAME, _library.smpy_destroy_capsule)
