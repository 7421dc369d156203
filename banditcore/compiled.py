"""How hot loops are compiled, cached on disk and spread over cores."""

import os
import pkgutil
import sys
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted

from banditcore.errors import UnsupportedLibrary

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# numba's own `parallel=True` aborts the process when two threads enter it at once.
_THREAD_NAME = "banditcore-worker"
_POOL = ThreadPoolExecutor(CORES, thread_name_prefix=_THREAD_NAME)

# A wrapper for calls from C would only lengthen the compiling.
_DEFAULTS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba does not publish these. The first lets the simulator turn off reference counting.
UNPUBLISHED = (
    "numba.core.cpu:CPUTargetOptions._nrt",
    "numba.core.cpu:CPUTargetOptions.no_cfunc_wrapper",
    "numba.core.cpu:CPUTargetOptions.no_cpython_wrapper",
    "numba.core.caching:FunctionCache.save_overload",
    "numba.core.caching:FunctionCache.flush",
    "numba.core.caching:IndexDataCacheFile._load_index",
    "numba.np.random.generator_core:next_uint64",
    *(
        f"numba.np.random._constants:{name}"
        for name in ("wi_double", "ki_double", "fi_double", "ziggurat_nor_r", "ziggurat_nor_inv_r")
    ),
)


def _unpublished(part: str) -> Any:
    try:
        return pkgutil.resolve_name(part)
    except (ImportError, AttributeError):
        raise UnsupportedLibrary(part) from None


_, _, _, _SAVE, _FLUSH, _LOAD_INDEX, NEXT_BITS, *ZIGGURAT = map(_unpublished, UNPUBLISHED)


def _save_if_possible(disk_cache: Any, signature: Any, result: Any) -> None:
    """A full disk costs a compilation at the next start, and must not stop this one."""
    try:
        _SAVE(disk_cache, signature, result)
    except OSError:
        with suppress(OSError):
            _FLUSH(disk_cache)  # its index may already name the file that was not written


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` that releases the GIL and caches on disk. Takes `njit`'s options.

    Import kernels of other modules by name (`from x import f`), so that editing them
    recompiles their callers.
    """
    if function is None:
        return partial(kernel, **options)
    function.__qualname__ += f"_{source_stamp(function.__module__)}"
    compiled = numba.njit(**{**_DEFAULTS, **options})(function)
    with suppress(RuntimeError):  # no folder is writable: compile at each start
        compiled.enable_caching()
        if not hasattr(compiled, "_cache"):
            raise UnsupportedLibrary("numba.core.dispatcher:Dispatcher._cache")
        compiled._cache.save_overload = partial(_save_if_possible, compiled._cache)
    return compiled


def is_compiled(kernel: Any) -> bool:
    """Whether the kernel has machine code, in memory or in the cache on disk."""
    if kernel.overloads:
        return True
    with suppress(OSError, AttributeError):  # the cache cannot be read, or there is none
        return bool(_LOAD_INDEX(kernel._cache._cache_file))
    return False


@cache
def source_stamp(module_name: str) -> str:
    """A digest of a module and of the kernels it imports; numba's cache sees only the first."""
    module = sys.modules[module_name]
    imported = {item.__module__ for item in vars(module).values() if is_jitted(item)}
    stamps = "".join(source_stamp(name) for name in sorted(imported - {module_name}))
    return f"{zlib.crc32(Path(str(module.__file__)).read_bytes() + stamps.encode()):08x}"


def in_parallel(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
    """`map` on the shared threads, in order. Closing the iterator cancels the tasks not begun.

    A call from within `work` stays on its thread, or the threads would wait for each other.
    """
    if threading.current_thread().name.startswith(_THREAD_NAME):
        return map(work, tasks)
    return _POOL.map(work, tasks)


def a_few_ahead(
    work: Callable[[Task], Outcome], tasks: Iterable[Task], ahead: int
) -> Iterator[Outcome]:
    """`in_parallel` for long jobs. Only `ahead` tasks wait at once, so other callers get a turn."""
    waiting = (in_parallel(work, [task]) for task in tasks)
    begun = deque(islice(waiting, ahead))
    while begun:
        yield next(begun.popleft())
        begun.extend(islice(waiting, 1))
