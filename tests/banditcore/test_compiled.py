import errno
import runpy

import pytest
from numba.core.caching import FunctionCache, IndexDataCacheFile

from banditcore import compiled
from banditcore.errors import UnsupportedLibrary


def test_a_full_cache_does_not_stop_a_kernel(monkeypatch):
    def full(*_):
        attempts.append(1)
        raise OSError(errno.ENOSPC, "No space left on device")

    def double(x):
        return 2 * x

    attempts = []
    double.__module__ = compiled.__name__
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert compiled.kernel(double)(21) == 42
    assert attempts


def test_a_numba_without_an_unpublished_part_is_named(monkeypatch):
    monkeypatch.setattr("numba.core.caching.FunctionCache", type(FunctionCache.__name__, (), {}))
    with pytest.raises(UnsupportedLibrary, match=r"FunctionCache\.save_overload"):
        runpy.run_path(compiled.__file__)


def test_work_on_the_shared_threads_may_spread_work_itself():
    def row_sum(row):
        return sum(compiled.in_parallel(abs, row))

    rows = [[-row, 1] for row in range(4 * compiled.CORES)]
    assert list(compiled.in_parallel(row_sum, rows)) == [row + 1 for row in range(len(rows))]


def test_a_long_job_keeps_its_order_and_submits_only_a_few_tasks_ahead():
    tasks = iter(range(-20, 0))
    results = compiled.a_few_ahead(abs, tasks, 3)
    assert [next(results), next(results)] == [20, 19]
    assert next(tasks) == -16
