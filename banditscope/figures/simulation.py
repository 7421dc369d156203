"""The policies of a simulation, side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from banditscope.figures.style import GUIDE, PALETTE, Arms, Trace, axis, faded, figure, literal

if TYPE_CHECKING:
    from banditcore.arrays import Floats
    from banditcore.simulation.results import Simulation
    from banditcore.simulation.scenario import Scenario
    from banditcore.simulation.sweep import Sweep

_COLOURS = (*PALETTE, "#6b8e23", "#c9a227", "#8c6d62", "#e3729b")
_USUAL = {
    "ucb1": 0, "epsilon-greedy": 1, "thompson": 2, "greedy": 3, "kl-ucb": 4,
    "sliding-window-ucb": 5, "discounted-thompson": 6, "moss": 7, "imed": 9,
    "top-two-thompson": 8, "softmax": 10, "random": 11, "successive-elimination": 13,
    "exp3": 12, "explore-then-commit": 14,
}  # fmt: skip
_PULLS = "Pulls so far"
_REGRET = "Regret (reward given up)"
_MAX_LAYERS = 12


def policy_colour(name: str) -> str:
    return _COLOURS[_USUAL[name]]


def policy_colours(scenario: Scenario) -> list[str]:
    """A policy has its own colour everywhere. A second copy borrows one that is free."""
    names = [spec.name for spec in scenario.specs]
    taken = {_USUAL.get(name) for name in names}
    free = (colour for place, colour in enumerate(_COLOURS) if place not in taken)
    return [
        policy_colour(name) if name in _USUAL and name not in names[:at] else next(free)
        for at, name in enumerate(names)
    ]


def _line(name: str, colour: str, x: Any, y: Floats, shown_as: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "legendgroup": name,
        "x": x,
        "y": y.astype(np.float32),
        "line": {"color": colour, "width": 2.5},
        "hovertemplate": f"%{{y:{shown_as}}}",
    }


def _band(name: str, colour: str, x: Any, low: Floats, high: Floats) -> Trace:
    return {
        "type": "scatter",
        "mode": "none",
        "legendgroup": name,
        "showlegend": False,
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([high, low[::-1]]).astype(np.float32),
        "fill": "toself",
        "fillcolor": faded(colour, 0.16),
        "hoverinfo": "skip",
    }


def _players(simulation: Simulation) -> Any:
    scenario = simulation.scenario
    return zip(scenario.labels, policy_colours(scenario), simulation.outcomes, strict=True)


def _change_marker(
    scenario: Scenario, *, log_axis: bool = False, height: float = 1
) -> dict[str, Any]:
    if scenario.change != "abrupt" or not 0 < scenario.change_step < scenario.horizon:
        return {}
    step = scenario.change_step
    line = {"color": GUIDE, "width": 1, "dash": "dot"}
    rule = {"type": "line", "x0": step, "x1": step, "yref": "paper", "y0": 0, "y1": 1, "line": line}
    note = {"text": "the means change", "xanchor": "right", "yanchor": "top", "showarrow": False}
    place = {"x": np.log10(step) if log_axis else step, "yref": "paper", "y": height}
    return {"shapes": [rule], "annotations": [note | place]}


def regret_figure(
    simulation: Simulation, band: str = "runs", log_axis: bool = False, lai_robbins: bool = False
) -> go.Figure:
    """`band` is `runs` for the middle 80% of runs, or `mean` for the mean's 95% interval."""
    scenario, steps = simulation.scenario, simulation.steps
    bands, lines = [], []
    for at, (label, colour, outcome) in enumerate(_players(simulation)):
        lines.append(_line(label, colour, steps, outcome.curve, ",.3r"))
        if scenario.runs > 1:
            edges = (outcome.low, outcome.high) if band == "runs" else simulation.mean_interval(at)
            bands.append(_band(label, colour, steps, *edges))
    if lai_robbins and (asymptote := simulation.lai_robbins) is not None:
        guide = _line("Lai-Robbins (asymptotic)", GUIDE, steps, asymptote, ",.3r")
        guide["line"] = {"color": GUIDE, "width": 1.5, "dash": "dash"}
        lines.append(guide)
    return figure(
        bands + lines,
        xaxis=axis(_PULLS, type="log" if log_axis else "linear", hoverformat=",", automargin=False),
        yaxis=axis(_REGRET, rangemode="tozero", automargin=False),
        margin={"l": 72, "r": 20, "t": 40, "b": 60},  # fitting margins would draw the chart twice
        hovermode="x unified",
        height=390,
        **_change_marker(scenario, log_axis=log_axis),
    )


def spread_figure(simulation: Simulation) -> go.Figure:
    """A histogram of final regret for each policy, on one axis."""
    edges, shares = simulation.regret_histogram()
    middles, rows = (edges[1:] + edges[:-1]) / 2, len(shares)
    traces: list[Trace] = []
    names = []
    for at, (label, colour, outcome) in enumerate(_players(simulation)):
        base, used = rows - 1 - at, shares[at] > 0
        traces.append(
            {
                "type": "bar",
                "name": label,
                "x": middles[used],
                # A lone stuck run must stay visible.
                "y": np.maximum(0.7 * shares[at, used] / shares[at].max(), 0.03),
                "base": base,
                "width": 0.9 * (edges[1] - edges[0]),
                "marker": {"color": colour},
                "customdata": shares[at, used],
                "hovertemplate": "%{customdata:.1%} of runs end near %{x:,.3r}",
            }
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": label,
                "x": [outcome.curve[-1]],
                "y": [base - 0.06],
                "marker": {"color": colour, "symbol": "triangle-up", "size": 10},
                "hovertemplate": "mean %{x:,.3r}",
            }
        )
        place = {"xref": "paper", "x": 1, "y": base + 0.78, "xanchor": "right"}
        names.append({"text": label, "font": {"color": colour}, "showarrow": False, **place})
    return figure(
        traces,
        xaxis=axis("Regret at the end of a run (▲ the mean)", showgrid=True),
        yaxis=axis("Runs", showticklabels=False, dtick=1, range=[-0.15, rows - 0.1]),
        barmode="overlay",
        showlegend=False,
        annotations=names,
        height=max(280, 70 + 95 * rows),
    )


def best_arm_figure(simulation: Simulation) -> go.Figure:
    return figure(
        [
            _line(label, colour, simulation.steps, outcome.on_best, ".0%")
            for label, colour, outcome in _players(simulation)
        ],
        xaxis=axis(_PULLS, hoverformat=","),
        yaxis=axis("Pulls on the best arm", tickformat=".0%", range=[-0.02, 1.03]),
        hovermode="x unified",
        height=360,
        **_change_marker(simulation.scenario, height=0.15),
    )


def allocation_figure(simulation: Simulation, policy: int) -> go.Figure:
    """Each arm's share of one policy's pulls. Past a dozen arms, the least pulled are pooled."""
    outcome, arms = simulation.outcomes[policy], simulation.scenario.arms
    by_pulls = np.argsort(-outcome.pulls, kind="stable")
    shown = len(arms) if len(arms) <= _MAX_LAYERS else _MAX_LAYERS - 1
    looks = Arms(arms)
    layers = [
        (literal(looks[arm].label), looks[arm].colour, outcome.allocation[:, arm])
        for arm in sorted(by_pulls[:shown])
    ]
    if rest := len(arms) - shown:
        layers.append(
            (f"{rest} others", GUIDE, outcome.allocation[:, by_pulls[shown:]].sum(axis=1))
        )
    return figure(
        [
            _line(name, colour, simulation.steps, share, ".0%")
            | {"stackgroup": "arms", "line": {"width": 0}, "fillcolor": faded(colour, 0.85)}
            for name, colour, share in layers
        ],
        xaxis=axis(_PULLS, hoverformat=","),
        yaxis=axis("Share of pulls", tickformat=".0%", range=[0, 1]),
        hovermode="x unified",
        height=320,
    )


def sweep_figure(sweep: Sweep) -> go.Figure:
    colours = [policy_colours(sweep.scenario)[policy] for policy in sweep.policies]
    places, values = np.arange(len(sweep.values)), [f"{value:,g}" for value in sweep.values]
    bands, lines = [], []
    rows = zip(sweep.labels, colours, sweep.regret, sweep.margin, strict=True)
    for label, colour, regret, margin in rows:
        lines.append(_line(label, colour, places, regret, ",.3r") | {"mode": "lines+markers"})
        if sweep.scenario.runs > 1:
            bands.append(_band(label, colour, places, regret - margin, regret + margin))
    stars = {
        "type": "scatter",
        "mode": "markers",
        "name": "Least regret",
        "x": sweep.best,
        "y": sweep.regret.min(axis=1),
        "marker": {"symbol": "star", "size": 17, "color": colours},
        "hoverinfo": "skip",
    }
    ticks = [
        f"{text}<br>(now)" if value == sweep.swept.value else text
        for text, value in zip(values, sweep.values, strict=True)
    ]
    return figure(
        [*bands, *lines, *([stars] if sweep.has_best else [])],
        xaxis=axis(literal(sweep.swept.label), tickvals=places, ticktext=ticks),
        yaxis=axis(_REGRET, rangemode="tozero"),
        hovermode="x unified",
    )
