"""Entropy, speed and path length over time, beside what a steady arm would show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import plotly.graph_objects as go

from banditcore.arrays import Flags, Floats, Integers
from banditcore.geometry.paths import Mark, Paths
from banditcore.geometry.running_speed import running_speed, steady_speed
from banditcore.geometry.window import Window, extremes
from banditcore.learning.sentences import STATE_LABELS
from banditscope.figures import style
from banditscope.figures.diamonds import diamonds
from banditscope.figures.labels import Label, labelled_figure
from banditscope.figures.plane import Scale, one_a_cell
from banditscope.figures.style import Arms, Trace, hover_name, literal

Against = Literal["step", "time", "pulls"]
DEFAULT_ARMS = 8
_POINTS, _POINTS_AN_ARM = 2400, 600
_MAX_GUIDES = 12
_PLOT_HEIGHT = 275
# Wide enough that plotly adds none: stacked charts then line up.
_MARGIN = {"l": 74, "t": 60, "b": 76}
_OPENING_SHARE = 0.02  # of the x range: an arm's plunge from the prior would flatten the rest
_TITLES = {"step": "Step", "time": "Time (UTC)", "pulls": "The arm's own pulls"}
_DOTTED = {"width": 1.4, "dash": "dot"}


class XAxis(NamedTuple):
    """What runs along the bottom, and the steps that it covers, which may be each arm's own."""

    against: Against = "step"
    log: bool = False
    since: float = -np.inf
    until: float = np.inf
    own_steps: bool = False


WHOLE_LOG = XAxis()


def entropy_figure(
    paths: Paths, arms: Sequence[int] | None = None, along: XAxis = WHOLE_LOG
) -> go.Figure:
    chart = _Chart(paths, arms, along)
    window, thinned = chart.window, False
    for arm in chart.arms:
        rows = window.outline(arm, paths.entropy, chart.points)
        # Level until each rise, since a slope up to a reset would begin before its cause.
        entropy = paths.entropy[rows]
        up = np.flatnonzero((np.diff(entropy) > 0) & (np.diff(rows) == 1)) + 1
        level = np.insert(rows, up, rows[up]), np.insert(entropy, up, entropy[up - 1])
        chart.curve(arm, *level, "entropy", held=True)
        rises = np.flatnonzero(paths.rise[window.start[arm] + 1 : window.stop[arm]])
        rises += window.start[arm] + 1
        if len(rises) > (most := chart.points // 20 + 1) * 3:
            edges = window.buckets(arm, most, "geometric" if along.log else "even")
            rises, thinned = np.intersect1d(rises, extremes(paths.rise, edges)[0]), True
        marker = {"symbol": "triangle-up", "size": 6, "color": chart.looks[arm].colour}
        chart.add(
            arm, rises, paths.entropy[rises], "entropy rose to", mode="markers", marker=marker
        )
        if chart.guided:
            chart.guide(arm, rows, paths.steady.beliefs(arm, rows).entropy())
    chart.key(
        "entropy rose to", "Largest rises shown" if thinned else "Entropy rose", "triangle-up"
    )
    return chart.figure("Entropy (nats)", framed=True)


def speed_figure(
    paths: Paths, arms: Sequence[int] | None = None, along: XAxis = WHOLE_LOG
) -> go.Figure:
    chart = _Chart(paths, arms, along)
    window, dots = chart.window, max(chart.points // 2, 2)  # each is an element to paint
    for arm in chart.arms:
        rows = window.outline(arm, paths.speed, dots)[1:]
        rows = rows[paths.speed[rows] > 0]
        marker = {
            "size": 3.5 if len(rows) > 40 else 6,
            "color": chart.looks[arm].colour,
            "opacity": 0.35,
        }
        chart.add(arm, rows, paths.speed[rows], "speed", mode="markers", marker=marker)
        # Steps, since a slope up to a jump would begin before its cause.
        chart.curve(arm, *running_speed(paths, window, arm, min(dots, 72)), "mean speed", "hv")
        if chart.guided:
            chart.guide(arm, *steady_speed(paths, window, arm, 16))
    thinned = any(window.updates[chart.arms] >= dots)
    chart.key("speed", "Extreme updates shown" if thinned else "Updates", "circle")
    return chart.figure("Fisher speed (distance per update)", log=True, framed=True)


def length_figure(
    paths: Paths, arms: Sequence[int] | None = None, along: XAxis = WHOLE_LOG
) -> go.Figure:
    chart = _Chart(paths, arms, along)
    for arm in chart.arms:
        rows = chart.window.track(arm, paths.speed, chart.points, "both")[0]
        chart.curve(arm, rows, paths.travelled(rows), "path length", held=True)
    return chart.figure("Path length so far")


def standing_figure(paths: Paths, arms: Sequence[int], *, others: bool = True) -> go.Figure:
    """Each arm's final entropy against its evidence, which needs no history."""
    history = paths.history
    evidence, entropy = history.belief[history.last].evidence, paths.final_entropy
    drawn = np.arange(len(evidence)) if others else np.array(arms)
    scales = Scale.around(evidence[drawn], log=True), Scale.around(entropy[drawn], log=False)
    rest = np.setdiff1d(drawn, arms)
    rest = rest[one_a_cell(evidence[rest], entropy[rest], scales)]
    looks = Arms.of(history)
    dots = (
        (rest, {"color": style.GUIDE, "size": 5, "opacity": 0.5}),
        (np.array(arms), {"color": [looks[arm].colour for arm in arms], "size": 11}),
    )
    traces = [
        {
            "x": evidence[some],
            "y": entropy[some],
            "mode": "markers",
            "marker": marker,
            "text": [hover_name(history.arms[arm]) for arm in some],
            "hovertemplate": "<b>%{text}</b><br>entropy %{y:.4~g}<extra></extra>",
        }
        for some, marker in dots
    ]
    return labelled_figure(
        traces,
        [Label(looks[arm], evidence[arm], entropy[arm]) for arm in arms],
        scales,
        xaxis=scales[0].axis(f"Evidence: {history.belief.terms.evidence}"),
        yaxis=scales[1].axis("Entropy (nats)"),
        heading=style.arms_shown(len(drawn), len(evidence)),
        margin=_MARGIN,
        showlegend=False,
        height=390,
    )


def _ends(labels: Sequence[Label]) -> Trace:
    """A dot where each line ends, so that its leader does not pass for more of it."""
    return {
        "x": [each.x for each in labels],
        "y": [each.y for each in labels],
        "mode": "markers",
        "marker": {"size": 8, "color": [each.arm.colour for each in labels]},
        "hoverinfo": "skip",
        "showlegend": False,
    }


@dataclass
class _Curve:
    rows: Integers
    x: Floats
    y: Floats


class _Chart:
    """Collects the traces of one quantity for the arms of a window, and then frames them."""

    def __init__(self, paths: Paths, arms: Sequence[int] | None, along: XAxis) -> None:
        history = paths.history
        arms = history.most_served(DEFAULT_ARMS) if arms is None else arms
        against = "step" if along.against == "time" and history.time is None else along.against
        self.paths = paths
        self.along = along._replace(against=against, log=along.log and against != "time")
        self.window = Window.of(history, along.since, along.until)
        self.arms = [arm for arm in arms if self.window.stop[arm] > self.window.start[arm]]
        self.looks = Arms.of(history)
        self.guided = len(arms) <= _MAX_GUIDES
        self.points = min(_POINTS // max(len(arms), 1), _POINTS_AN_ARM)
        self._traces: list[Trace] = []
        self._owners: list[int] = []  # each trace's arm
        self._keys: dict[str, Trace] = {}  # by what the marks show
        self._curves: dict[int, _Curve] = {}

    def add(self, arm: int, rows: Integers, y: Floats, what: str, **look: Any) -> Trace:
        shown = self.looks[arm]
        trace = {
            "x": self._x(rows),
            "y": y,
            "name": literal(shown.label),
            "legendgroup": shown.part(what),
            "meta": [hover_name(shown.name)],
            "showlegend": False,
            "hovertemplate": f"<b>%{{meta[0]}}</b><br>%{{x}}<br>{what} %{{y:.4~g}}<extra></extra>",
            **look,
        }
        self._traces.append(trace)
        self._owners.append(arm)
        return trace

    def curve(
        self,
        arm: int,
        rows: Integers,
        y: Floats,
        what: str,
        shape: str = "linear",
        *,
        held: bool = False,
    ) -> None:
        """The arm's own line. A `held` value lasts through the window, up to the arm's last row."""
        line = {
            "color": self.looks[arm].colour,
            "width": 3 if arm in self._marks else 1.8,
            "shape": shape,
        }
        trace = self.add(
            arm, rows, y, what, mode="lines" if len(rows) > 3 else "lines+markers", line=line
        )
        end = self._x(self.paths.history.last[[arm]])[0].clip(*self._x_range)
        if held and self.along.against != "pulls" and trace["x"][-1] < end:
            rows = np.append(rows, rows[-1])
            trace |= {"x": np.append(trace["x"], end), "y": np.append(y, y[-1])}
        self._curves[arm] = _Curve(rows, trace["x"], trace["y"])

    def guide(self, arm: int, rows: Integers, y: Floats) -> None:
        self.add(
            arm,
            rows,
            y,
            "if steady",
            mode="lines",
            line={**_DOTTED, "color": self.looks[arm].colour},
        )

    def key(self, what: str, name: str, symbol: str) -> None:
        """The legend names kinds of mark. Arms are named beside the plot."""
        line = {**_DOTTED, "color": style.GUIDE}
        marker = {"symbol": symbol, "size": 6, "color": style.GUIDE}
        self._keys = {
            "if steady": {"name": "If steady", "mode": "lines", "line": line},
            what: {"name": name, "mode": "markers", "marker": marker},
        }

    def _keys_in_sight(self, x: Scale, y: Scale) -> list[Trace]:
        seen = {
            trace["legendgroup"]
            for trace in self._traces
            if (x.holds(trace["x"]) & y.holds(trace["y"])).any()
        }
        return [
            {"x": [None], "y": [None], **key}
            for what, key in self._keys.items()
            if any(self.looks[arm].part(what) in seen for arm in self.arms)
        ]

    def figure(self, title: str, *, log: bool = False, framed: bool = False) -> go.Figure:
        if log:
            for trace in self._traces:
                trace["y"] = np.where(trace["y"] > 0, trace["y"], np.nan)
        scales = self._x_scale, self._y_scale(log, framed)
        seen = {
            arm: places
            for arm, curve in self._curves.items()
            if len(places := np.flatnonzero(scales[0].holds(curve.x) & scales[1].holds(curve.y)))
        }
        labels = [self._label(arm, places[-1]) for arm, places in seen.items()]
        begun = [
            mark
            for arm, mark in self._marks.items()
            if arm in seen and mark.step >= self.along.since
        ]
        x, y = np.reshape([self._beginning(mark, seen[mark.arm]) for mark in begun], (-1, 2)).T
        traces = [*self._traces[::-1], _ends(labels), *diamonds(begun, self.looks, x, y)]
        traces = [each | {"x": scales[0].written(each["x"])} for each in traces if len(each["x"])]
        traces += self._keys_in_sight(*scales)
        notes = []
        if reason := self._why_flat():
            centre = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.92, "showarrow": False}
            notes.append({**centre, "text": reason, "font": {"size": 13}})
        return labelled_figure(
            # plotly draws no axes for a chart without a trace.
            traces or [{"x": [None], "y": [None], "showlegend": False}],
            labels,
            scales,
            xaxis=self._x_axis,
            yaxis=scales[1].axis(title),
            notes=notes,
            ranked=True,
            heading=style.arms_shown(len(self.arms), len(self.paths.history.arms)),
            margin=_MARGIN | {"t": _MARGIN["t"] + style.wrapped_legend_height(traces)},
            showlegend=True,
            legend=style.TOP_LEGEND,
            height=_PLOT_HEIGHT,
        )

    @property
    def _x_axis(self) -> Trace:
        against = self.along.against
        is_own = against == "step" and self.along.own_steps
        numbers = {} if against == "time" else {"tickformat": ",.15~g"}
        return self._x_scale.axis("The arm's own step" if is_own else _TITLES[against], **numbers)

    @cached_property
    def _marks(self) -> dict[int, Mark]:
        begun = (mark for mark in self.paths.marks[::-1] if mark.step <= self.along.until)
        return {mark.arm: mark for mark in begun}

    def _x(self, rows: Integers) -> Floats:
        values = getattr(self.paths.history, self.along.against)[rows]
        return (
            values.astype("datetime64[ms]").astype(float)
            if self.along.against == "time"
            else values
        )

    @cached_property
    def _x_range(self) -> Floats:
        """The same for every chart of a window, whatever it finds to draw."""
        clock, window = self.paths.clock, self.window
        if self.along.against == "pulls":
            own = [
                self.paths.history.pulls[window.start[arm] : window.stop[arm]] for arm in self.arms
            ]
            return np.array([min(map(np.min, own), default=0), max(map(np.max, own), default=1)])
        ends = np.array(clock.clip(self.along.since, self.along.until))
        times = clock.times_at(ends) if self.along.against == "time" else None
        return ends if times is None else times.astype("datetime64[ms]").astype(float)

    @property
    def _x_scale(self) -> Scale:
        ends = self._x_range.clip(min=1) if self.along.log else self._x_range
        if ends[0] == ends[1] and not self.along.log:
            ends = ends + np.array([-1, 1]) * (60_000 if self.along.against == "time" else 1)
        scale = Scale.around(ends, self.along.log, margin=0.012)
        return replace(scale, is_date=self.along.against == "time")

    def _y_scale(self, log: bool, framed: bool) -> Scale:
        y = np.concatenate([[], *(trace["y"] for trace in self._traces)])
        known = np.isfinite(y)
        if (
            framed
            and not self.along.log
            and np.isinf(self.along.since)
            and self.along.against != "pulls"
        ):
            later = known & self._after_opening()
            known = later if np.count_nonzero(later) > 2 * len(self.arms) else known
        values = y[known] if known.any() else np.array([0.01, 1.0])
        if log:  # an update that happens to hardly move says nothing
            values = values.clip(min=np.median(values) / 300)
        return Scale.around(values, log, margin=0.06)

    def _after_opening(self) -> Flags:
        """For each point drawn. An arm that joins late opens then, and its end always counts."""
        scale, flags = self._x_scale, [np.empty(0, bool)]
        for arm, trace in zip(self._owners, self._traces, strict=True):
            joined, last = scale.share(
                self._x(np.array([self.window.start[arm], self.window.stop[arm] - 1]))
            )
            flags.append(scale.share(trace["x"]) >= min(joined + _OPENING_SHARE, last))
        return np.concatenate(flags)

    def _label(self, arm: int, place: int) -> Label:
        curve, mark = self._curves[arm], self._marks.get(arm)
        note = STATE_LABELS[mark.state] if mark else ""
        return Label(self.looks[arm], curve.x[place], curve.y[place], note)

    def _beginning(self, mark: Mark, seen: Integers) -> tuple[float, float]:
        """Where a mark lies on its arm's line, of which the points `seen` are in the frame."""
        curve = self._curves[mark.arm]
        before = seen[curve.rows[seen] <= mark.row]
        if not len(before):
            return curve.x[seen[0]], curve.y[seen[0]]
        # A reset is marked at the update that made it, and at the level that it left.
        row = mark.row + (mark.state == "reset" and self.along.against != "pulls")
        row = min(row, self.window.stop[mark.arm] - 1)
        return self._x(np.array([row]))[0], curve.y[before[-1]]

    def _why_flat(self) -> str:
        if not self.arms:
            return "These arms are not in the log yet."
        if not self.window.updates[self.arms].any():
            return "These arms have no update here."
        moved = self.window.total(self.paths.speed)[self.arms].any()
        return "" if moved else "No update here moved these beliefs."
