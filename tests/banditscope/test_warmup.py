import asyncio
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from banditcore import compiled
from banditscope import warmup
from banditscope.dashboard.runtime import housekeeping


def test_a_server_that_stops_while_warming_up_stops_quietly(monkeypatch):
    with ThreadPoolExecutor(1) as stopped:
        monkeypatch.setattr(compiled, "_POOL", stopped)
    monkeypatch.setattr(warmup, "warm_up", lambda: list(compiled.in_parallel(abs, [1, 2])))
    monkeypatch.setattr(warmup, "finished", threading.Event())
    warmup._in_background()
    assert warmup.finished.is_set()


_SMALL_JOBS = """
import banditcore as bc
from banditcore.simulation.moment import moment
from banditcore.simulation.presets import PRESETS
from banditscope.demos import DEMOS

evenings = PRESETS["evenings"].scenario
bc.simulate(evenings), moment(evenings, 2, 0, 40)
bc.measure_paths(DEMOS["healthy"].history()), bc.geodesic(1, 1, 30, 970)
"""


def test_a_small_preset_a_demo_and_its_paths_compile_nothing(tmp_path):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", _SMALL_JOBS], env=env, check=True)
    assert [file.name for file in tmp_path.rglob("*.nbi")] == []


def test_a_server_compiles_in_a_humbler_process_that_ends_with_it(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(warmup, "_compilers", [])
    with warmup.compiling_alongside():
        (compiler,) = warmup._compilers
        while not any(tmp_path.rglob("*.nbc")):
            assert compiler.poll() is None
            time.sleep(0.1)
        if hasattr(os, "nice"):
            assert psutil.Process(compiler.pid).nice() > psutil.Process().nice()
    assert compiler.poll() is not None


@pytest.mark.parametrize(("megabytes", "compilers"), [("650", 0), ("4000", 1)])
def test_a_small_server_spares_the_memory_of_a_second_process(monkeypatch, megabytes, compilers):
    async def serve():
        async with housekeeping.lifespan(None):
            pass

    monkeypatch.setenv("BANDITSCOPE_MEMORY_MB", megabytes)
    monkeypatch.setattr(housekeeping.unpublished, "keep_uploads_in_memory", lambda: None)
    monkeypatch.setattr(warmup, "_compilers", [])
    with ThreadPoolExecutor(1) as thread:  # a browser test may have left this one an event loop
        thread.submit(asyncio.run, serve()).result()
    assert len(warmup._compilers) == compilers
