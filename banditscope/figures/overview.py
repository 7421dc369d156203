"""The overview's charts. `arms` are indexes into the bandit's history; by default, its leaders."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from banditcore.bandit import Bandit
from banditcore.decision.timeline import Timeline
from banditcore.text.names import capitalised
from banditcore.text.numbers import plural
from banditcore.verdict.phrases import on_main_metric
from banditscope.figures.spans import spans
from banditscope.figures.style import GUIDE, Arms, Trace, axis, faded, figure, literal

SHOWN = 6
HEIGHT = 320
_PERCENT = {"ticksuffix": "%"}
_SHARE = {**_PERCENT, "range": [0, 101]}


class Chart(NamedTuple):
    """`draw` takes the arms to show. No title quotes the log."""

    name: str
    title: str
    draw: Callable[[Sequence[int] | None], go.Figure]


def charts(bandit: Bandit) -> list[Chart]:
    """Those that the log supports, in the order of the page and the report."""
    board, periods = bandit.leaderboard, bandit.timeline
    noun = "mean" if board.is_amount else "rate"
    found = [
        Chart(
            "density_figure",
            f"Where each {board.words.arm}'s {noun} may lie",
            partial(density_figure, bandit),
        )
    ]
    if periods is None:
        return found

    def over_time(title: str, draw: Callable[..., go.Figure]) -> Chart:
        return Chart(draw.__name__, title, partial(draw, bandit, periods))

    found.append(over_time(f"Chance to be best{on_main_metric(board)}", chance_figure))
    if len(board.arms) > 1:
        what = "Lift over" if board.has_lifts else "Difference from"
        whom = "the runner-up" if board.control is None else "the control"
        found.insert(0, over_time(f"{what} {whom}, as it stood", lift_figure))
    if periods.pulls.any():
        found.append(over_time("Where the traffic went", traffic_figure))
        found.append(over_time(f"{noun.capitalize()} by period", rate_figure))
    return found


def mean_axis(is_amount: bool, sign: int, title: str = "", **settings: Any) -> Any:
    """Rates are drawn as percentages."""
    title = title or ("Mean reward" if is_amount else "Success rate" if sign > 0 else "Rate")
    if sign < 0:
        title += " (lower is better)"
    return axis(title, **({} if is_amount else _PERCENT), **settings)


def density_figure(bandit: Bandit, arms: Sequence[int] | None = None) -> go.Figure:
    board = bandit.leaderboard
    traces, reaches, (scale, unit) = [], [], _units(bandit)
    for arm, trace in _lines(bandit, arms):
        rates, density = board.density_curve(arm)
        if not board.prior_driven[arm] or arm == board.leader:
            reaches.append(scale * rates[[0, -1]])
        traces.append(
            trace
            | {
                "x": scale * rates,
                "y": (density / scale).astype(np.float32),
                "fill": "tozeroy",
                "fillcolor": faded(trace["line"]["color"], 0.14),
                "hovertemplate": f"%{{x:.3~r}}{unit}",
            }
        )
    # An untried arm's belief is so wide that it would squeeze the others into a line.
    reach = {"range": [np.min(reaches), np.max(reaches)]} if reaches else {}
    return _chart(
        traces,
        xaxis=mean_axis(board.is_amount, board.sign, _metric(bandit), **reach),
        yaxis=axis("Density", showticklabels=False, showgrid=False, rangemode="tozero"),
    )


def traffic_figure(
    bandit: Bandit, periods: Timeline, arms: Sequence[int] | None = None
) -> go.Figure:
    share = np.nan_to_num(periods.traffic_share)
    lines = _lines(bandit, arms)
    bands = [(share[:, arm], trace) for arm, trace in lines]
    if others := share.shape[1] - len(lines):
        name = plural(others, f"other {bandit.leaderboard.words.arm}")
        rest = np.delete(share, [arm for arm, _ in lines], axis=1).sum(axis=1)
        bands.append((rest, {"type": "scatter", "name": name, "line": {"color": GUIDE}}))
    edges, _ = spans(bandit.history, periods.step, periods.time)
    traces = [
        trace
        | {
            "x": edges,
            "y": 100 * np.append(values, values[-1]),
            "mode": "lines",
            "stackgroup": "traffic",
            "line": {"width": 0, "shape": "hv", "color": trace["line"]["color"]},
            "fillcolor": faded(trace["line"]["color"], 0.85 if place < len(lines) else 0.3),
            "hovertemplate": "%{y:.1f}%",
        }
        for place, (values, trace) in enumerate(bands)
    ]
    return _over_time(traces, edges, axis(f"Share of {bandit.leaderboard.words.pulls}", **_SHARE))


def chance_figure(
    bandit: Bandit, periods: Timeline, arms: Sequence[int] | None = None
) -> go.Figure:
    chance = np.where(periods.present, periods.p_best, np.nan)
    traces = [
        trace
        | {
            "x": _moments(periods)[periods.looks],
            "y": 100 * chance[:, arm],
            "hovertemplate": "%{y:.1f}%",
        }
        for arm, trace in _lines(bandit, arms)
    ]
    return _over_time(traces, _moments(periods), axis("Chance to be best", **_SHARE))


def lift_figure(bandit: Bandit, periods: Timeline, arms: Sequence[int] | None = None) -> go.Figure:
    """For two arms or more. The best arm drawn has its any-time interval as a band."""
    board = bandit.leaderboard
    scale, unit = (100, "%") if board.has_lifts else _units(bandit, " points")
    middle, low, high = scale * periods.against(board.reference, board.has_lifts)
    x = _moments(periods)[periods.looks]
    lines = [line for line in _lines(bandit, arms) if line[0] != board.reference]
    # Early looks are so unsure that their bounds would flatten the rest of the chart.
    later = slice(len(x) // 3, None)
    shown = [middle[later, arm] for arm, _ in lines if not board.prior_driven[arm]]
    shown += [bound[later, arm] for arm, _ in lines[:1] for bound in (low, high)]
    values = np.concatenate([[0.0], *shown])
    bottom, top = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    margin = 0.1 * (top - bottom) or 1.0

    guide = {"type": "scatter", "mode": "lines", "showlegend": False, "hoverinfo": "skip"}
    zero = {"x": _moments(periods)[[0, -1]], "y": [0, 0], "line": {"color": GUIDE, "width": 1}}
    traces = [guide | zero]
    for arm, trace in lines[:1]:
        known = ~np.isnan(middle[:, arm])
        edge = guide | {"x": x[known], "line": {"width": 0}}
        below, above = (
            np.clip(each[known, arm], -1e3 * margin + bottom, 1e3 * margin + top)
            for each in (low, high)
        )
        fill = {"fill": "tonexty", "fillcolor": faded(trace["line"]["color"], 0.16)}
        traces += [edge | {"y": below}, edge | fill | {"y": above}]
    traces += [
        trace
        | {
            "x": x,
            "y": middle[:, arm],
            "customdata": np.column_stack([low[:, arm], high[:, arm]]),
            "hovertemplate": f"%{{y:+.3~r}}{unit} "
            f"(%{{customdata[0]:+.2~r}} to %{{customdata[1]:+.2~r}})",
        }
        for arm, trace in lines
    ]
    whom = literal(Arms.of(bandit.history)[board.reference].label)
    title = f"Lift over {whom}" if board.has_lifts else f"Difference from {whom}"
    yaxis = axis(title, ticksuffix=unit, range=[bottom - margin, top + margin])
    return _over_time(traces, _moments(periods), yaxis)


def rate_figure(bandit: Bandit, periods: Timeline, arms: Sequence[int] | None = None) -> go.Figure:
    board, traces, (scale, unit) = bandit.leaderboard, [], _units(bandit)
    for arm, trace in _lines(bandit, arms):
        edges, rates, pulls = periods.rates(arm)
        if len(edges):
            times = None if periods.time is None else periods.time[edges]
            x, texts = spans(bandit.history, periods.step[edges], times)
            traces.append(
                trace
                | {
                    "x": x,
                    "text": texts,
                    "y": scale * np.append(rates, rates[-1]),
                    "customdata": np.append(pulls, pulls[-1]),
                    "line": trace["line"] | {"shape": "hv"},
                    "hovertemplate": f"%{{text}}<br>%{{y:.3~r}}{unit} over "
                    f"%{{customdata:,.0f}} {board.words.pulls}",
                }
            )
    # Low rates are noisy, and an axis that skipped zero would make the noise look like change.
    low = board.is_amount or board.rate[board.leader] < 0.5
    yaxis = mean_axis(
        board.is_amount, board.sign, _metric(bandit), rangemode="tozero" if low else "normal"
    )
    whole, _ = spans(bandit.history, periods.step, periods.time)
    return _over_time(traces, whole, yaxis, hovermode="closest")


def _metric(bandit: Bandit) -> str:
    return literal(capitalised(bandit.leaderboard.words.metric(bandit.leaderboard.metric)))


def _units(bandit: Bandit, unit: str = "%") -> tuple[int, str]:
    return (1, "") if bandit.leaderboard.is_amount else (100, unit)


def _lines(bandit: Bandit, arms: Sequence[int] | None) -> list[tuple[int, Trace]]:
    """Each arm with its name and colour, best first."""
    board, ranking = bandit.leaderboard, bandit.leaderboard.ranking
    drawn = (ranking[:SHOWN] if arms is None else ranking[np.isin(ranking, arms)]).tolist()
    looks = Arms.of(bandit.history)
    return [
        (
            arm,
            {
                "type": "scatter",
                "mode": "lines",
                "name": literal(looks[arm].label),
                "line": {"color": looks[arm].colour, "width": 3 if arm == board.leader else 1.6},
            },
        )
        for arm in drawn
    ]


def _moments(periods: Timeline) -> Any:
    return periods.step if periods.time is None else np.datetime_as_string(periods.time, "ms")


def _over_time(
    traces: list[Trace], moments: Any, yaxis: Any, hovermode: str = "x unified"
) -> go.Figure:
    ends = np.asarray(moments)[[0, -1]].tolist()
    xaxis = axis("Time (UTC)" if isinstance(ends[0], str) else "Step", range=ends)
    return _chart(traces, xaxis=xaxis, yaxis=yaxis, hovermode=hovermode)


def _chart(traces: list[Trace], **layout: Any) -> go.Figure:
    chart = figure(traces, height=HEIGHT, showlegend=True, **layout)
    chart.layout.legend.traceorder = "normal"
    return chart
