"""Runs simulations for a page: remembered for each policy, with progress, and interruptible."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from banditcore.planning.results import Plan, plan
from banditcore.planning.setup import Setup
from banditcore.simulation.outcome import Progress
from banditcore.simulation.results import Simulation, simulate
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.sweep import Sweep, sweep
from banditscope.dashboard.runtime.sources import Memo
from banditscope.dashboard.state import visit

_OUTCOMES = 256  # the largest sweep fits; each is usually 20 kB, and under 0.4 MB
_SHARED = Memo(_OUTCOMES)
_PLANS = 64
_SHARED_PLANS = Memo(_PLANS)
_UNNOTICED_SECONDS = 0.25


def simulated(scenario: Scenario) -> Simulation:
    with _progress_bar() as progress:
        return simulate(scenario, memo=_memo().get, progress=progress)


def swept(scenario: Scenario, setting: str) -> Sweep:
    with _progress_bar() as progress:
        return sweep(scenario, setting, memo=_memo().get, progress=progress)


def planned(setup: Setup) -> Plan:
    state = visit.current()
    memo = state.memo("plans", _PLANS) if state.view.is_private else _SHARED_PLANS
    with _progress_bar() as progress:
        return memo.get(setup, lambda: plan(setup, progress=progress))


def _memo() -> Memo:
    """A scenario made from an upload stays with its visitor."""
    state = visit.current()
    return state.memo("outcomes", _OUTCOMES) if state.view.scenario_is_private else _SHARED


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """Streamlit ends a run that a newer one replaces at its next element, so after a block."""
    slot, start = st.empty(), time.monotonic()

    def show(share: float) -> None:
        if time.monotonic() - start > _UNNOTICED_SECONDS:
            slot.progress(share, f"Simulating: {share:.0%}. Move any slider to start afresh.")

    yield show
    slot.empty()
