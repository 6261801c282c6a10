"""podsim.h, through ctypes."""

import ctypes
import json
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from typing import NamedTuple

from podsim._report import Report

POLL_S = 0.1
# An op in hand cannot be cancelled. One that outlasts this ends in the background.
CANCEL_PATIENCE_S = 1.0


class Error(Exception):
    """A run failed. `report` is what it had by then, if anything."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(Error):
    """The values differ from their reference."""


class BadInput(Error, ValueError):
    """An option, a file or a program is wrong."""


class CannotRun(Error, RuntimeError):
    """HBM or the host's memory is too small, chips are cut off, or a write failed."""


ERRORS = {1: CheckFailed, 2: BadInput, 3: CannotRun}  # by pod_status


class Progress(NamedTuple):
    stage: str
    done: int
    total: int  # 0 if it is not known


Watcher = Callable[[Progress], object]


class Flag(NamedTuple):
    is_switch: bool
    repeats: bool


class _Error(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char * 1024),)


class _Progress(ctypes.Structure):
    _fields_ = (("stage", c_char_p), ("done", c_int64), ("total", c_int64))


class _Flag(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("value_name", c_char_p),
        ("help", c_char_p),
        ("repeats", ctypes.c_bool),
    )


def _load() -> ctypes.CDLL:
    path = os.environ.get("PODSIM_LIBRARY") or Path(__file__).with_name("libpodsim.so")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(
            f"podsim cannot load its library: {error}. It needs the system's Open MPI, libconfig "
            "and json-c; in a checkout, set PODSIM_LIBRARY to build/libpodsim.so"
        ) from None
    run_arguments = [c_void_p, c_int, POINTER(c_char_p), POINTER(c_void_p), POINTER(_Error)]
    for function, result, arguments in [
        (library.pod_version, c_char_p, []),
        (library.pod_flag_at, ctypes.c_bool, [c_int, POINTER(_Flag)]),
        (library.pod_takes_flag, ctypes.c_bool, [c_int, POINTER(c_char_p), c_char_p]),
        (library.pod_run_monitored, c_int, run_arguments),
        (library.pod_monitor_create, c_void_p, []),
        (library.pod_monitor_destroy, None, [c_void_p]),
        (library.pod_monitor_read, _Progress, [c_void_p]),
        (library.pod_monitor_cancel, None, [c_void_p]),
    ]:
        function.restype, function.argtypes = result, arguments  # type: ignore[assignment]
    return library


_c = _load()
_free = ctypes.CFUNCTYPE(None, c_void_p)(("free", ctypes.CDLL(None)))


def version() -> str:
    return str(_c.pod_version().decode())


def _read_flags() -> dict[str, Flag]:
    flags: dict[str, Flag] = {}
    flag = _Flag()
    while _c.pod_flag_at(len(flags), byref(flag)):
        flags[flag.name.decode()] = Flag(flag.value_name is None, flag.repeats)
    return flags


FLAGS = _read_flags()


def _c_words(words: Sequence[str]) -> "ctypes.Array[c_char_p]":
    if any("\0" in word for word in words):
        raise BadInput("an argument holds a NUL character")
    return (c_char_p * len(words))(*map(os.fsencode, words))


def takes(command: Sequence[str], flag: str) -> bool:
    """Whether a command, such as ["sweep", "train"], takes the flag."""
    return bool(_c.pod_takes_flag(len(command), _c_words(command), flag.encode()))


class _Run:
    """One call, on a thread of its own, since Python sees Ctrl-C only while it is outside C."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = _c_words(words)
        self.monitor = _c.pod_monitor_create()
        if not self.monitor:
            raise MemoryError
        weakref.finalize(self, _c.pod_monitor_destroy, self.monitor).atexit = False
        self.outcome: Future[tuple[int, bytes, bytes]] = Future()
        self.thread = threading.Thread(target=self._call, name="podsim", daemon=True)

    def _call(self) -> None:
        text, error = c_void_p(), _Error()
        status = _c.pod_run_monitored(
            self.monitor, len(self.words), self.words, byref(text), byref(error)
        )
        try:
            self.outcome.set_result(
                (status, error.message, ctypes.string_at(text) if text else b"")
            )
        except MemoryError as exhausted:
            self.outcome.set_exception(exhausted)
        finally:
            _free(text)

    def finish(self, watcher: Watcher | None) -> tuple[int, bytes, bytes]:
        """The status, the error's message and the report."""
        try:
            self.thread.start()
            while not wait([self.outcome], POLL_S).done:
                if watcher:
                    now = _c.pod_monitor_read(self.monitor)
                    watcher(Progress(now.stage.decode(), now.done, now.total))
        except BaseException:
            _c.pod_monitor_cancel(self.monitor)
            wait([self.outcome], CANCEL_PATIENCE_S)
            raise
        return self.outcome.result()


def run(words: Sequence[str], watcher: Watcher | None = None) -> Report:
    status, message, text = _Run(words).finish(watcher)
    keys = json.loads(text.decode(errors="replace")) if text else {}
    if status:
        raise ERRORS[status](message.decode(errors="replace"), Report(keys) if keys else None)
    return Report(keys)
