"""One run of one policy: a single choice, and the pulls around it."""

from __future__ import annotations

from typing import Any

import numpy as np
import plotly.graph_objects as go

from banditcore.arrays import Floats
from banditcore.simulation.engine import EXPLOIT, EXPLORE, FLOOR, WARM_UP
from banditcore.simulation.moment import REASONS, Moment
from banditcore.simulation.trace import Trace as Run
from banditcore.text.numbers import count, percent, plural
from banditscope.figures.style import GUIDE, PALETTE, Arms, Trace, axis, faded, figure
from banditscope.figures.wrapping import tick_text

_MARKS = {
    WARM_UP: (GUIDE, "square"),
    EXPLORE: (PALETTE[1], "diamond"),
    EXPLOIT: (PALETTE[0], "circle"),
    FLOOR: (PALETTE[4], "x"),
}
MAX_ROWS = 12
_PAGE = 100  # pulls on the strip


def _points(name: str, x: Any, y: Any, **marker: Any) -> Trace:
    hover = f"{name}: %{{x:,.3r}}<extra></extra>"
    points = {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y}
    return points | {"marker": marker, "hovertemplate": hover}


def _arm_axis(labels: list[str]) -> dict[str, Any]:
    rows, every = len(labels), 1 + len(labels) // 26
    ticks = {"tickvals": list(range(0, rows, every)), "ticktext": labels[::every]}
    return {**ticks, "range": [rows - 0.5, -0.6], "fixedrange": True}


def moment_figure(moment: Moment) -> go.Figure:
    """One row an arm: its estimate, and the bonus or the belief that the policy acts on."""
    by_interest = np.lexsort((-moment.pulls, np.arange(len(moment.pulls)) != moment.arm))
    arms = np.sort(by_interest[:MAX_ROWS])
    rows, estimates, pulled = np.arange(len(arms)), moment.estimates[arms], moment.counted[arms] > 0
    traces: list[Trace] = []
    extent = [moment.means[arms], estimates]
    if moment.upper is not None:
        extent.append(moment.upper[arms])
        traces += _bonuses(estimates, moment.upper[arms])
    if beliefs := moment.beliefs:
        # A Gaussian prior may be far wider than anything else.
        framed = arms[pulled] if moment.scenario.gaussian else arms
        extent += [beliefs.draws[framed], beliefs.values[framed].ravel()]
        traces += [
            _density(row, beliefs.values[arm], beliefs.height[arm]) for row, arm in enumerate(arms)
        ]
        draws = {"color": PALETTE[1], "size": 13, "symbol": "diamond"}
        traces.append(_points("Draw", beliefs.draws[arms], rows, **draws))
    truth = {"symbol": "line-ns", "size": 22, "line": {"color": GUIDE, "width": 2.5}}
    traces.append(_points("Estimate", estimates, rows, color=PALETTE[0], size=13))
    traces.append(_points("True mean (hidden)", moment.means[arms], rows, **truth))

    known = np.concatenate(extent)
    low, high = known[np.isfinite(known)].min(), known[np.isfinite(known)].max()
    room = 0.06 * (high - low) or 0.1
    colour = faded(_MARKS[moment.reason][0], 0.13)
    chosen = int(arms.searchsorted(moment.arm))
    row_ends = {"y0": chosen - 0.58, "y1": chosen + 0.42, "xref": "paper", "x0": 0, "x1": 1}
    highlight = {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below"}
    return figure(
        traces,
        xaxis=axis("Reward of a pull", range=[low - room, high + room]),
        yaxis=_arm_axis([_row_label(moment, arm) for arm in arms]),
        shapes=[highlight | row_ends],
        height=120 + len(rows) * (62 if len(rows) <= 6 else 38),
    )


def _bonuses(estimates: Floats, upper: Floats) -> list[Trace]:
    rows = np.arange(len(upper))
    bars = {
        "type": "scatter",
        "mode": "lines",
        "name": "Bonus",
        "x": np.column_stack([estimates, upper, np.full(len(rows), np.nan)]).ravel(),
        "y": rows.repeat(3),
        "line": {"color": faded(PALETTE[1], 0.75), "width": 14},
        "hoverinfo": "skip",
    }
    tips = {"color": PALETTE[1], "size": 16, "symbol": "triangle-right"}
    return [bars, _points("Estimate + bonus", upper, rows, **tips)]


def _density(row: int, values: Floats, height: Floats) -> Trace:
    return {
        "type": "scatter",
        "mode": "none",
        "name": "Belief",
        "legendgroup": "belief",
        "showlegend": row == 0,
        "x": np.pad(values, 1, "edge").astype(np.float32),
        "y": (row - 0.55 * np.pad(height, 1)).astype(np.float32),
        "fill": "toself",
        "fillcolor": faded(PALETTE[0], 0.32),
        "hoverinfo": "skip",
    }


def _row_label(moment: Moment, arm: int) -> str:
    name = tick_text(Arms(moment.scenario.arms)[arm].label)
    facts = plural(moment.pulls[arm], "pull")
    if moment.arrived[arm] < moment.pulls[arm]:
        facts += f", {count(moment.pulls[arm] - moment.arrived[arm])} pending"
    if moment.counted[arm] < moment.arrived[arm]:
        facts += f", {count(moment.counted[arm])} remembered"
    if moment.propensities is not None:
        facts += f", chance {percent(moment.propensities[arm])}"
    heading = f"<b>▶ {name}</b>" if arm == moment.arm else name
    return f'{heading}<br><span style="font-size:11px">{facts}</span>'


def strip_figure(run: Run, step: int) -> go.Figure:
    """Up to a hundred pulls, among them `step`. Those still to come are faint."""
    first = (step - 1) // _PAGE * _PAGE
    page = slice(first, first + _PAGE)
    steps, arm, reason = run.step[page], run.arm[page], run.reason[page]
    traces = []
    for kind, (colour, symbol) in _MARKS.items():
        if (own := reason == kind).any():
            opacity = np.where(steps[own] <= step, 1, 0.25)
            marks = {"color": colour, "symbol": symbol, "size": 8, "opacity": opacity}
            hover = "Pull %{x:,} pays %{customdata:.3~r}"
            traces.append(
                _points(REASONS[kind], steps[own], arm[own], **marks)
                | {"customdata": run.reward[page][own], "hovertemplate": hover}
            )
    looks = Arms(run.arms)
    now = {"type": "line", "x0": step, "x1": step, "yref": "paper", "y0": 0, "y1": 1}
    return figure(
        traces,
        xaxis=axis("Pull", range=[steps[0] - 1, steps[-1] + 1], tickformat=","),
        yaxis=_arm_axis([tick_text(looks[arm].label) for arm in range(len(run.arms))]),
        shapes=[now | {"line": {"color": GUIDE, "width": 1.5}, "layer": "below"}],
        showlegend=True,
        height=110 + min(28 * len(run.arms), 450),
    )
