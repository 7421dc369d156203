"""The main figure of a page in one call, for notebooks. The Fisher views' are in `fisher.py`."""

from typing import Any

import plotly.graph_objects as go

from banditcore.analysis import Analysis
from banditcore.bandit import Bandit
from banditcore.errors import InputError
from banditcore.history import History
from banditcore.planning.results import Plan
from banditcore.settings.applying import analyze
from banditcore.simulation.results import Simulation, simulate
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.sweep import Sweep
from banditcore.whatif.study import DEFAULT_POLICIES, WhatIf, study
from banditscope.figures import overview, plan, simulation, what_if
from banditscope.figures.lifts import Lifts, lifts

Source = History | Analysis | Bandit


def bandit_of(source: Source, group: str | None) -> Bandit:
    if isinstance(source, Bandit):
        return source
    _expect(source, History | Analysis, "a log from read_log, or its analysis")
    return (analyze(source) if isinstance(source, History) else source).bandit(group)


def plot_lifts(source: Source, *, group: str | None = None) -> Lifts:
    """The picture under the verdict. It is HTML, which a notebook draws and `.html()` returns."""
    return lifts(bandit_of(source, group))


def plot_overview(source: Source, *, group: str | None = None) -> go.Figure:
    """The lift as it stood over time, or for a snapshot, where each arm's mean may lie."""
    chart = overview.charts(bandit_of(source, group))[0]
    figure = chart.draw(None)
    title = {"text": chart.title, "x": 0, "y": 0.98, "yanchor": "top"}
    return figure.update_layout(title=title, margin={"t": 70})


def plot_what_if(source: WhatIf | Source, *, group: str | None = None) -> go.Figure:
    """What other policies would have earned. A log is studied with the default policies."""
    if not isinstance(source, WhatIf):
        source = study(bandit_of(source, group), DEFAULT_POLICIES)
    return what_if.simulated_figure(source)


def plot_simulation(source: Scenario | Simulation | Sweep, **options: Any) -> go.Figure:
    """Regret over time, or over a sweep's values. `options` are those of `regret_figure`."""
    _expect(source, Scenario | Simulation | Sweep, "a scenario, a simulation or a sweep")
    if isinstance(source, Sweep):
        return simulation.sweep_figure(source)
    return simulation.regret_figure(
        simulate(source) if isinstance(source, Scenario) else source, **options
    )


def plot_plan(result: Plan, *, cost: bool = False) -> go.Figure:
    """The chance of having decided by each day, or with `cost`, days against cost."""
    _expect(result, Plan, "what plan returns")
    return plan.cost_figure(result) if cost else plan.decided_figure(result)


def _expect(given: object, kinds: Any, wanted: str) -> None:
    if not isinstance(given, kinds):
        raise InputError(f"This figure takes {wanted}, not a {type(given).__name__}.")
