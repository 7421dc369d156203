"""Each arm's path through belief space, coloured by how far its updates moved it."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from banditcore.arrays import Flags, Integers
from banditcore.geometry.paths import Paths
from banditcore.learning.sentences import STATE_LABELS
from banditcore.simulation.setting import checked_word
from banditscope.figures import path_guides, style
from banditscope.figures.diamonds import diamonds
from banditscope.figures.labels import Label, labelled_figure
from banditscope.figures.path_scene import SHADES, Colouring, PathScene, needs_log_axes
from banditscope.figures.plane import Plane, hover_parameters, one_a_cell, plane_axes
from banditscope.figures.style import Trace, hover_name

DEFAULT_ARMS = 12
_PLOT_HEIGHT = 360
_MARGIN = {"l": 64, "t": 72, "b": 90}
_LEGEND = {"orientation": "h", "traceorder": "normal", "x": 0, "yref": "container", "y": 0}
# No part of either scale fades into a white or a black page.
_HEAT = {
    "speed": ["#35a7e0", "#3f6fd8", "#8a4fc8", "#cf3f94", "#f0533f", "#fb9a1e"],
    "surprise": ["#8d9bb0", "#8d9bb0", "#8b86bd", "#cf3f94", "#f0533f", "#fb9a1e"],
}
SHADE_COLOURS = {name: sample_colorscale(colours, SHADES) for name, colours in _HEAT.items()}


def paths_figure(
    paths: Paths,
    arms: Sequence[int] | None = None,
    *,
    plane: Plane = "shapes",
    log: bool | None = None,
    since: float = -np.inf,
    until: float = np.inf,
    colouring: Colouring = "speed",
    rings: bool = False,
    others: bool = True,
    whole: bool = False,
) -> go.Figure:
    """Paths of `arms`, or of the most served. See `PathScene` for the rest."""
    checked_word("plane", plane, get_args(Plane))
    checked_word("colouring", colouring, get_args(Colouring))
    arms = paths.history.most_served(DEFAULT_ARMS) if arms is None else list(arms)
    log = needs_log_axes(paths.history, arms) if log is None else log
    scene = PathScene(paths, arms, plane, log, since, until, colouring, others, whole)
    return scene_figure(scene, rings=rings)


def scene_figure(scene: PathScene, *, rings: bool = False) -> go.Figure:
    belief, scales = scene.paths.history.belief, scene.scales
    guides: list[Trace] = []
    guide_names: list[Trace] = []
    if scene.plane == "rate":
        guides.append(path_guides.intervals(belief[scene.ends]))
    elif belief.is_rate and scene.tracks:
        lines, guide_names = path_guides.rate_lines(*scales, belief[scene.ends])
        guides.append(lines)
    if rings:
        guides.append(path_guides.circles(scene.plane, belief, *scales))
    marked = np.array([mark.row for mark in scene.marks], int)
    traces = [
        *guides,
        _other_arms(scene),
        *_segments(scene),
        *(trace for arm in scene.tracks for trace in _arm(scene, arm)),
        _starts(scene),
        *diamonds(scene.marks, scene.looks, *scene.points(marked)),
    ]
    traces = [trace for trace in traces if len(trace["x"])]
    return labelled_figure(
        traces,
        _labels(scene),
        scales,
        **plane_axes(scene.plane, belief, *scales, showgrid=not guide_names),
        notes=guide_names,
        heading=style.arms_shown(len(scene.tracks), len(scene.paths.history.arms)),
        margin=_MARGIN | {"b": _MARGIN["b"] + style.wrapped_legend_height(traces)},
        height=_PLOT_HEIGHT,
        showlegend=True,
        legend=_LEGEND,
    )


def _at(scene: PathScene, rows: Integers) -> Trace:
    return dict(zip("xy", scene.points(rows), strict=True))


def _labels(scene: PathScene) -> list[Label]:
    """Each arm is named at its path's end, with its worst state."""
    notes = {mark.arm: STATE_LABELS[mark.state] for mark in reversed(scene.marks)}
    return [
        Label(scene.looks[arm], x, y, notes.get(arm, ""))
        for arm, x, y in zip(scene.tracks, *scene.points(scene.ends), strict=True)
    ]


def _arm(scene: PathScene, arm: int) -> list[Trace]:
    """The whole path, unseen until it is pointed at, and its end."""
    paths, rows = scene.paths, scene.tracks[arm].rows
    history, look = paths.history, scene.looks[arm]
    belief = history.belief[rows]
    heat = paths.speed[rows] if scene.colouring == "speed" else scene.tracks[arm].heat
    if history.time is None:
        moments = [f"step {step:,.15g}" for step in history.step[rows].tolist()]
    else:
        times = np.datetime_as_string(history.time[rows], "m")
        moments = [time.removesuffix("T00:00").replace("T", " ") for time in times]
    mean = ".3~%" if belief.is_rate else ",.4~g"
    path = {
        **_at(scene, rows),
        "legendgroup": look.part("path"),
        "mode": "lines",
        "opacity": 0,
        "line": {"width": 3.5, "color": look.colour},
        "meta": [hover_name(look.name)],
        "text": moments,
        "customdata": np.column_stack([heat, belief.mean, *belief.parameters])
        .clip(-1e38, 1e38)
        .astype(np.float32),
        "hovertemplate": f"<b>%{{meta[0]}}</b><br>%{{text}}<br>{belief.terms.mean.lower()} "
        f"%{{customdata[1]:{mean}}}<br>{hover_parameters(belief, 2)}<br>"
        f"{scene.colouring} %{{customdata[0]:.3~g}}<extra></extra>",
        "showlegend": False,
    }
    end = {
        **_at(scene, rows[-1:]),
        "legendgroup": look.part("end"),
        "mode": "markers",
        "marker": {"size": 11, "color": look.colour, "line": style.RIM},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return [path, end]


def _other_arms(scene: PathScene) -> Trace:
    arms = scene.other_arms
    arms = arms[one_a_cell(*scene.points(scene.window.stop[arms] - 1), scene.scales)]
    return {
        **_at(scene, scene.window.stop[arms] - 1),
        "name": "Other arms",
        "mode": "markers",
        "marker": {"color": style.GUIDE, "size": 4 if len(arms) > 200 else 6, "opacity": 0.5},
        "text": [hover_name(scene.paths.history.arms[arm]) for arm in arms],
        "hoverinfo": "text",
    }


def _starts(scene: PathScene) -> Trace:
    starts = [rows[0] for rows, _ in scene.tracks.values() if len(rows) > 1]
    rows = np.intersect1d(np.array(starts, int), scene.window.start)
    x, y = scene.points(rows)
    return {
        **_at(scene, rows[scene.scales[0].holds(x) & scene.scales[1].holds(y)]),
        "name": "Start",
        "mode": "markers",
        "marker": {"symbol": "circle-open", "size": 11, "color": style.GUIDE, "line": {"width": 2}},
        "hoverinfo": "skip",
    }


def _segments(scene: PathScene) -> list[Trace]:
    """One trace a shade, hottest on top, and then the resets and the colour bar."""
    tracks = list(scene.tracks.values())
    if all(len(rows) < 2 for rows, _ in tracks):
        return []
    rows, heat = (np.concatenate(parts) for parts in zip(*tracks, strict=True))
    (x, y), shade = scene.points(rows), scene.shades(heat)
    shade[np.cumsum([0, *(len(rows) for rows, _ in tracks)])[:-1]] = -1
    resets = _resets(scene, rows, shade >= 0)
    shade[resets] = -1
    width = 2.4 if len(rows) > 2 * len(tracks) else 1  # one leap an arm is no path to follow
    traces: list[Trace] = []
    for number, colour in enumerate(SHADE_COLOURS[scene.colouring]):
        arriving = np.flatnonzero(shade == number)
        breaks = np.flatnonzero(np.diff(arriving, prepend=-1) > 1)
        # Each run of one shade takes in the point before it, after a gap in the line.
        openings = np.column_stack([np.full(len(breaks), -1), arriving[breaks] - 1]).ravel()
        drawn = np.insert(arriving, np.repeat(breaks, 2), openings)
        boost = 2 * number / SHADES if scene.colouring == "surprise" else 0
        traces.append(
            {
                "x": np.where(drawn < 0, np.nan, x[drawn]),
                "y": np.where(drawn < 0, np.nan, y[drawn]),
                "mode": "lines",
                "line": {"color": colour, "width": width + boost, "simplify": False},
                "hoverinfo": "skip",
                "showlegend": False,
            }
        )
    leaps = np.column_stack([resets - 1, resets])
    falls = {
        **path_guides.separate_lines(x[leaps], y[leaps]),
        "name": "Reset",
        "line": {"color": style.SEVERITY_COLOURS["problem"], "width": 1.5, "dash": "dash"},
    }
    return [*traces, falls, _colour_bar(scene.colouring, *scene.heat_range)]


def _resets(scene: PathScene, rows: Integers, follows: Flags) -> Integers:
    """The places in `rows` that a reset leads to. An arm's later resets have no mark."""
    marks = [mark for mark in scene.paths.marks if mark.state == "reset"]
    history = scene.paths.history
    evidence = history.belief[rows].evidence
    owners = np.searchsorted(history.first, rows, "right") - 1
    is_marked = np.isin(np.roll(rows, 1), [mark.row for mark in marks])
    is_halved = np.isin(owners, [mark.arm for mark in marks]) & (
        evidence < np.roll(evidence, 1) / 2
    )
    return np.flatnonzero(follows & (is_marked | is_halved))


def _colour_bar(colouring: Colouring, low: float, high: float) -> Trace:
    if colouring == "surprise":
        title, ticks = "Surprise", {1.0: "1×", 2.0: "2×", 4.0: "4×", 6.0: "6× or more"}
    else:
        steps = [1, 2, 3, 5, 7] if high - low < 0.9 else [1, 3] if high - low < 2.2 else [1]
        powers = range(int(np.floor(low)), int(high) + 1, int(high - low) // 4 + 1)
        speeds = [step * 10.0**power for power in powers for step in steps]
        title, ticks = "Fisher speed", {float(np.log10(speed)): f"{speed:g}" for speed in speeds}
    return style.colour_bar(title, _HEAT[colouring], (low, high), ticks)
