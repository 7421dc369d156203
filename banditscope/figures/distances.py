"""The distances between arms: as a heatmap, as a map, and for one pair in full."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from banditcore.arrays import Integers
from banditcore.geometry.comparison import DISTINCT, OVERLAPPING, Comparison, Order, Part
from banditcore.geometry.pair import Pair
from banditcore.simulation.setting import checked_word
from banditscope.figures import style
from banditscope.figures.labels import Label, labelled_figure
from banditscope.figures.plane import Plane, Scale, hover_parameters, mean_format, place, plane_axes
from banditscope.figures.style import Arm, Arms, Trace, hover_name, literal
from banditscope.figures.wrapping import tick_text

RULER_NAMES = {
    "exact": "Fisher distance",
    "straight": "Straight-line length",
    "euclidean": "Euclidean distance",
}
MAX_NUMBERED = 12
_MAX_EXPLAINED = 40  # arms, past which a cell's hover text gives its distance alone
_MAP_LABELS = 30
_MARGIN = {"l": 64, "t": 64, "b": 56}
# All light enough for one dark ink, on a light page or a dark one.
_NEAR_TO_FAR = ["#fff7d1", "#d9f0b9", "#9adfd0", "#8fbdf2", "#a98ee6"]
CELL_COLOURS, CELL_INK = sample_colorscale(_NEAR_TO_FAR, 33), "#10141c"


def middle_distance(comparison: Comparison) -> float:
    """A distance d has the share d / (d + this) of the colours, the same in every log."""
    return (
        float(np.median(comparison.distances) or 1) if comparison.ruler == "euclidean" else DISTINCT
    )


def heatmap_figure(
    comparison: Comparison, order: Order = "similarity", part: Part = "whole"
) -> go.Figure:
    checked_word("order", order, get_args(Order))
    checked_word("part", part, get_args(Part))
    places = comparison.order(order)
    count = len(places)
    looks = Arms.of(comparison.history)
    labels = [looks[arm].label for arm in comparison.arms[places]]
    names = list(map(literal, labels))
    matrix = comparison.part(part)[np.ix_(places, places)]
    parts = {"rate": f"From {comparison.belief.terms.mean.lower()}", "evidence": "From evidence"}
    title = parts.get(part, RULER_NAMES[comparison.ruler])
    middle = middle_distance(comparison)
    top = float(np.clip(np.nanmax(matrix), middle, 1e37))
    shares = np.linspace(0, 1, len(CELL_COLOURS))[:-1]
    stops = middle * shares / (1 - shares) / top
    scale = [
        [stop, colour]
        for stop, colour in zip(stops.tolist(), CELL_COLOURS, strict=False)
        if stop < 1
    ]
    cells: Trace = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": matrix.clip(max=1e38).astype(np.float32),
        "zmin": 0,
        "zmax": top,
        "colorscale": [*scale, [1, CELL_COLOURS[len(scale)]]],
        "showscale": False,
        "xgap": 2 if count <= 20 else int(count <= 50),
        "ygap": 2 if count <= 20 else int(count <= 50),
        "hovertemplate": "%{y}<br>%{x}<br><b>%{z:,.4~g}</b><extra></extra>",
    }
    if count <= MAX_NUMBERED:
        number = "%{z:,.3~r}" if comparison.ruler == "euclidean" else "%{z:.2f}"
        cells |= {"texttemplate": number, "textfont": {"color": CELL_INK}}
    if count <= _MAX_EXPLAINED:
        cells |= {
            "hovertext": _explanations(comparison, places),
            "hovertemplate": "%{hovertext}<extra></extra>",
        }
    ticks = {middle * each: f"{middle * each:,.3g}" for each in (0, 0.25, 1, 4)}
    if comparison.ruler != "euclidean":
        ticks = {
            0: "0<br>same",
            OVERLAPPING: "1<br>alike",
            DISTINCT: f"{DISTINCT}<br>distinct",
            10: "10<br>far",
        }
    bar = style.colour_bar(
        title, _NEAR_TO_FAR, (0, 1), {d / (d + middle): text for d, text in ticks.items()}
    )
    axes = _name_axes(labels)
    if shown := style.arms_shown(count, len(comparison.history.arms)):
        axes["xaxis"]["title"] = {"text": shown}
    return style.figure(
        [cells, bar],
        **axes,
        height=int(np.clip(220 + 40 * count, 340, 660)),
        showlegend=False,
    )


def _name_axes(labels: Sequence[str]) -> Trace:
    """A heatmap's axes. On a phone, labels take two lines where the cells are large enough."""
    count, names = len(labels), list(map(literal, labels))
    side = {"type": "category", "showgrid": False, "tickfont": {"size": 12 if count <= 20 else 10}}
    if count <= _MAX_EXPLAINED:  # plotly would leave out every other name
        side |= {"tickmode": "array", "tickvals": names, "ticktext": names}
    xaxis, yaxis = side | {"range": [-0.5, count - 0.5]}, side | {"range": [count - 0.5, -0.5]}
    narrow: Trace = {"xaxis.tickfont.size": 10, "yaxis.tickfont.size": 10}
    if count <= MAX_NUMBERED:
        narrow["xaxis.ticktext"] = narrow["yaxis.ticktext"] = list(map(tick_text, labels))
    if max(map(len, labels)) > 2:
        narrow["xaxis.tickangle"] = -90
    return {"xaxis": xaxis, "yaxis": yaxis, "meta": style.when_narrow(narrow)}


def _explanations(comparison: Comparison, places: Integers) -> list[list[str]]:
    names = [hover_name(name) for name in comparison.names]
    mean = comparison.belief.terms.mean.lower()

    def explain(i: int, j: int) -> str:
        if i == j:
            return names[i]
        whole = comparison.matrix[i, j]
        text = f"{names[i]}<br>{names[j]}<br><b>{whole:,.4g} apart</b>"
        if comparison.ruler != "exact":
            return text
        evidence = comparison.part("evidence")[i, j]
        return f"{text}<br>{whole - evidence:.2f} from the {mean}, {evidence:.2f} from evidence"

    return [[explain(i, j) for j in places.tolist()] for i in places.tolist()]


def map_figure(comparison: Comparison) -> go.Figure:
    layout, belief = comparison.map, comparison.belief
    first = np.argsort(-belief.evidence, kind="stable")
    looks = Arms.of(comparison.history)
    arms = [looks[arm] for arm in comparison.arms[first]]
    colours = [arm.colour for arm in arms]
    x, y = layout.x[first], layout.y[first]
    dots = {
        "x": x,
        "y": y,
        "mode": "markers",
        "marker": {"color": colours, "size": 14 if len(arms) <= 50 else 8, "line": style.RIM},
        "hovertext": [hover_name(arm.name) for arm in arms],
        "customdata": np.column_stack([belief.mean, belief.evidence])[first],
        "hovertemplate": f"<b>%{{hovertext}}</b><br>%{{customdata[0]:{mean_format(belief)}}}<br>"
        "evidence %{customdata[1]:,.7~g}<extra></extra>",
    }
    title = RULER_NAMES[comparison.ruler]
    scales = Scale.around(x, log=False, margin=0.12), Scale.around(y, log=False, margin=0.12)
    return labelled_figure(
        [dots],
        list(map(Label, arms, x, y)),
        scales,
        xaxis=scales[0].axis(title, showgrid=True),
        yaxis=scales[1].axis(title, scaleanchor="x"),
        heading=style.arms_shown(len(arms), len(comparison.history.arms)),
        most=_MAP_LABELS,
        equal_axes=True,
        margin=_MARGIN,
        height=450,
    )


def geodesic_figure(pair: Pair, arms: Sequence[Arm], plane: Plane = "shapes") -> go.Figure:
    path, line = place(plane, pair.path), place(plane, pair.line)
    across, up = (np.concatenate(both) for both in zip(path, line, strict=True))
    log = plane == "rate" and across.max() > 20 * across.min()
    x, y = Scale.around(across, log, margin=0.14), Scale.around(up, log=False, margin=0.1)
    stops = path[0][pair.stops], path[1][pair.stops]
    traces = [
        {
            "x": line[0],
            "y": line[1],
            "name": f"Straight line: {pair.straight_length:,.4g}",
            "mode": "lines",
            "line": {"color": style.GUIDE, "dash": "dash", "width": 2},
            "hoverinfo": "skip",
        },
        {
            "x": path[0],
            "y": path[1],
            "name": f"Geodesic: {pair.length:,.4g}",
            "mode": "lines",
            "line": {"color": "#8a4fc8", "width": 3},
            "hoverinfo": "skip",
        },
        {
            "x": stops[0],
            "y": stops[1],
            "mode": "markers",
            "marker": {
                "color": _blend(arms, len(pair.stops)),
                "size": [14, *[9] * (len(pair.stops) - 2), 14],
                "line": style.RIM,
                "opacity": 1,
            },
            "customdata": pair.table()[["distance", *pair.path.names]].to_numpy(),
            "hovertemplate": "%{customdata[0]:.3~g} along<br>"
            f"{hover_parameters(pair.path, 1)}<extra></extra>",
            "showlegend": False,
        },
    ]
    return labelled_figure(
        traces,
        list(map(Label, arms, *place(plane, pair.path[[0, -1]]))),
        (x, y),
        **plane_axes(plane, pair.path, x, y),
        height=300,
        legend=style.TOP_LEGEND,
        margin=_MARGIN,
    )


def densities_figure(pair: Pair, arms: Sequence[Arm]) -> go.Figure:
    """The two beliefs, filled, and those at equal distances between them."""
    rates, heights = pair.densities()
    shades = _blend(arms, len(rates))
    traces = [
        {
            "x": rates[stop],
            "y": heights[stop],
            "name": "Along the way",
            "mode": "lines",
            "line": {"color": shades[stop], "width": 1.2},
            "legendgroup": "way",
            "showlegend": stop == len(rates) // 2,
            "hoverinfo": "skip",
        }
        for stop in range(1, len(rates) - 1)
    ]
    traces += [
        {
            "x": rates[stop],
            "y": heights[stop],
            "name": literal(arm.label),
            "mode": "lines",
            "line": {"color": arm.colour, "width": 2.5},
            "fill": "tozeroy",
            "fillcolor": style.faded(arm.colour, 0.18),
            "hovertemplate": "%{x}",
        }
        for stop, arm in zip((0, -1), arms, strict=True)
    ]
    return style.figure(
        traces,
        xaxis=style.axis(pair.path.terms.mean, tickformat=mean_format(pair.path)),
        yaxis=style.axis("Probability density", rangemode="tozero", exponentformat="none"),
        legend={**style.LEGEND, "traceorder": "normal"},
    )


def _blend(arms: Sequence[Arm], count: int) -> list[str]:
    return sample_colorscale([arm.colour for arm in arms], count)
