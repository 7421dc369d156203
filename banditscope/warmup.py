"""Compiles the kernels before a visitor needs them, the likeliest first.

A server leaves that to a process of low priority, which fills the cache on disk. In the server
itself it would hold the GIL and numba's one compiler, and a visitor's page would queue behind it.
"""

import io
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

import banditcore as bc
from banditscope.demos import DEMOS

# Time for the browser to fetch the first page's scripts: importing holds the GIL.
_HEAD_START_SECONDS = 2.0
_NICENESS = 10
COMPILER_BYTES = 800_000_000  # that process at its peak
_begun = threading.Lock()
_compilers: list[subprocess.Popen[bytes]] = []
finished = threading.Event()
# Two threads that import these libraries at once can each see the other's half-made modules.
importing = threading.Lock()


@contextmanager
def compiling_alongside() -> Iterator[None]:
    """For the life of a server. An error in that process recurs in this one, which reports it."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, "--low-priority"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as compiler:
        _compilers.append(compiler)
        try:
            yield
        finally:
            compiler.kill()


@cache
def load_libraries() -> None:
    with importing:
        for name in ("pandas", "numba", "scipy.special"):
            import_module(name)


def begin() -> None:
    """Once a first page is drawn: loads the libraries, and then the compiled kernels."""
    if _begun.acquire(blocking=False):
        timer = threading.Timer(_HEAD_START_SECONDS, _in_background)
        timer.daemon = True
        timer.start()


def _in_background() -> None:
    try:
        load_libraries()
        for compiler in _compilers:
            compiler.wait()
        # After Ctrl-C the thread pool takes no more work. A page reports any other such error.
        with suppress(RuntimeError):
            warm_up()
    finally:
        finished.set()


def warm_up() -> None:
    load_libraries()
    from banditcore.geometry.rises import rise_shares
    from banditcore.simulation.policies import POLICIES
    from banditcore.simulation.presets import DEFAULT
    from banditscope.report import report_html

    def play(policies: Sequence[str], delay: int) -> None:
        """With a delay in the general loop, and without one in each policy's own."""
        bc.simulate(DEFAULT.replace(policies=policies, horizon=10, runs=2, delay=delay))

    play(["thompson", "epsilon-greedy", "kl-ucb", "ucb1", "random"], delay=1)
    bc.fisher_distance(1, 1, 30, 970)
    report_html(bc.analyze(DEMOS["healthy"].history(), served_by="thompson"))
    report_html(bc.analyze(DEMOS["drift"].history()))
    paths = bc.measure_paths(DEMOS["healthy"].history())
    rise_shares(paths).table()
    paths.rises(count=1)
    bc.read_log(io.BytesIO(b'{"arm_id": "a", "alpha": 1, "beta": 1, "step": 1}\n'))
    bc.read_log(io.BytesIO(b"time,arm,reward\n2026-01-01T00:00:00Z,a,1\n"))
    bc.what_if(DEMOS["propensities"].history(), ["thompson"]).to_dict()
    bc.geodesic(1, 1, 30, 970)
    bc.compare_arms(paths.history, ruler="straight").order("similarity")
    bc.fisher_speed(1, 1, 2, 1)
    bc.plan(sd=1, days=8, runs=10).sentence()
    for delay in (1, 0):
        play(list(POLICIES), delay)


def fill_cache() -> None:
    """`warm_up` alone would leave uncompiled whatever its small inputs can do without."""
    from banditcore.interpreted import always_compile

    always_compile()
    warm_up()


if __name__ == "__main__":
    if "--low-priority" in sys.argv and hasattr(os, "nice"):
        os.nice(_NICENESS)
    fill_cache()
