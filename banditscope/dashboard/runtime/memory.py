"""The server's memory budget, which all visitors' uploads share."""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import psutil

from banditcore.errors import InputError
from banditcore.logs.limits import MB

if TYPE_CHECKING:
    from banditcore.history import History
    from banditcore.logs.rows.passes import Progress

SETTING = "BANDITSCOPE_MEMORY_MB"
DEFAULT_SHARE = 0.75
# What the analysis and the pages add to a log: 1 GB at 100,000 arms, and eight floats a state.
BYTES_PER_ARM = 10_000
BYTES_PER_ROW = 64
UPLOAD_COPIES = 2  # of a file that is arriving: the parser's and Streamlit's
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_lock = threading.RLock()
# Memory promised to a log that is held, or to a file that is arriving, and perhaps not yet in use.
_promised: "WeakKeyDictionary[object, int]" = WeakKeyDictionary()


class ServerFull(InputError):
    def __init__(self) -> None:
        super().__init__(
            "This server has too little memory free for that log. Try again in a few minutes, "
            "upload a smaller one, or run Banditscope on your own machine. The command "
            "“banditscope reduce” shrinks a large event log."
        )


def budget() -> int:
    """In bytes: the setting, or a share of what the machine or its container has."""
    if text := os.environ.get(SETTING):
        if not text.strip().isdecimal():
            raise InputError(f"{SETTING} must be a whole number of megabytes, not “{text}”.")
        return int(text) * MB
    return int(DEFAULT_SHARE * min([psutil.virtual_memory().total, *_cgroup_limits()]))


def _cgroup_limits() -> Iterator[int]:
    """Of this process's cgroup and each one above it, such as a systemd service and its slice."""
    for line in _text_of(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            root, name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(path.lstrip("/"))
        texts = (_text_of(root / level / name).strip() for level in (own, *own.parents))
        yield from (int(text) for text in texts if text.isdecimal())


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8")
    except OSError:  # another system, or a level that a container cannot see
        return ""


def room() -> int:
    """Bytes left. A promise counts even once it is in use, which errs on the safe side."""
    with _lock:
        return budget() - int(psutil.Process().memory_info().rss) - sum(_promised.values())


def largest_upload(limit_mb: int) -> int:
    """The megabytes of file that would fit now. A power of two, so that it seldom changes."""
    fits = max(room(), 0) // (UPLOAD_COPIES * MB)
    return limit_mb if fits >= limit_mb else 1 << max(fits.bit_length() - 1, 0)


def read_within_budget(read: Callable[["Progress"], "History"], progress: "Progress") -> "History":
    """`read(progress)`, given up with `ServerFull` once the log or its analysis would not fit."""

    def watched(share: float) -> None:
        require(0)
        progress(share)

    watched(0.0)
    history = read(watched)
    _promise(history, BYTES_PER_ARM * len(history.arms) + BYTES_PER_ROW * len(history.step))
    return history


@contextmanager
def reserved(size: int) -> Iterator[None]:
    holder = threading.Event()  # any object that can be a weak key
    _promise(holder, size)
    try:
        yield
    finally:
        with _lock:
            del _promised[holder]


def _promise(holder: object, size: int) -> None:
    with _lock:
        require(size)
        _promised[holder] = size


def require(size: int) -> None:
    """Raises `ServerFull` unless so many more bytes fit."""
    if size > room():
        release_memory()
        if size > room():
            raise ServerFull


def release_memory() -> None:
    gc.collect()
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
