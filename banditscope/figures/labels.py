"""Arms' names in a column beside the plot, each in its colour, with a leader to its point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from banditcore.arrays import Floats
from banditscope.figures import style
from banditscope.figures.plane import Scale
from banditscope.figures.style import Arm, Trace, hover_name, literal
from banditscope.figures.wrapping import length, wrapped

MAX_LABELS = 20
_LINE_HEIGHT, _LETTER_WIDTH = 1.3, 0.55  # in font sizes
_BETWEEN_NAMES = 5  # pixels
# No line of data is grey, or has dots so fine. Past the plot's edge, plotly can only draw it solid.
_LEADER = {"color": style.GUIDE, "width": 1, "dash": "1px,3px"}
_STEEPEST = 6  # leaders any steeper merge into a spike, so colour and order must do


class Label(NamedTuple):
    """`note` follows the name in italics, in the product's own words."""

    arm: Arm
    x: float
    y: float
    note: str = ""


class _Column(NamedTuple):
    """In pixels. `plot` is a usual width of the plot: at any other, a leader bends a little."""

    font: int
    width: int
    gap: int
    plot: int

    def wrap(self, text: str) -> list[str]:
        return wrapped(text, self.width / (self.font * _LETTER_WIDTH))

    def lines(self, label: Label) -> list[str]:
        return self.wrap(label.arm.label) + self.wrap(label.note)

    def text(self, label: Label) -> str:
        note = (f"<i>{line}</i>" for line in self.wrap(label.note))
        return "<br>".join([*map(literal, self.wrap(label.arm.label)), *note])

    def heights(self, labels: Sequence[Label]) -> Floats:
        lines = np.array([len(self.lines(each)) for each in labels])
        return lines * self.font * _LINE_HEIGHT + _BETWEEN_NAMES


_WIDE = _Column(font=13, width=270, gap=36, plot=700)
_NARROW = _Column(font=11, width=70, gap=8, plot=245)
_NARROW_LEFT_MARGIN = 32


def labelled_figure(
    traces: Sequence[Trace],
    labels: Sequence[Label],
    scales: tuple[Scale, Scale],
    *,
    height: int,
    margin: dict[str, int],
    notes: Sequence[Trace] = (),
    most: int = MAX_LABELS,
    equal_axes: bool = False,
    ranked: bool = False,
    heading: str = "",
    **layout: Any,
) -> go.Figure:
    """A plot at least `height` pixels high, with the first `most` labels that lie in its frame.

    Where lines run along x, ask for `ranked` names. They keep the order of their points, and
    leaders stay level inside the plot, where a slope would read as a trend.
    """
    labels = [each for each in labels if all(map(Scale.holds, scales, (each.x, each.y)))][:most]
    height = max(height, *(int(each.heights(labels).sum()) + 1 for each in (_WIDE, _NARROW)))
    wide, narrow = (
        _laid_out(
            labels,
            _equal(scales, each.plot, height) if equal_axes else scales,
            height,
            margin,
            each,
            ranked,
        )
        for each in (_WIDE, _NARROW)
    )
    above = {"xref": "paper", "yref": "paper", "y": 1, "yanchor": "bottom", "yshift": 12}
    above |= {"showarrow": False}
    for each in (wide, narrow):
        each["annotations"] += notes
        if heading:
            corner = {"x": 1, "xanchor": "right", "xshift": each["margin"]["r"] - 4}
            each["annotations"].append({"text": heading, **above, **corner})
    # On a phone the y axis gives up its title's width, and the title goes above the plot.
    corner = {"x": 0, "xanchor": "left", "xshift": 4 - _NARROW_LEFT_MARGIN}
    narrow["annotations"].append({"text": layout["yaxis"]["title"]["text"], **above, **corner})
    narrow["margin"] |= {"l": _NARROW_LEFT_MARGIN, "pad": 2}
    narrow |= {"legend.xref": "container"}
    narrow |= {"yaxis.title": {}, "yaxis.tickfont.size": 10, "xaxis.tickfont.size": 10}
    height += margin["t"] + margin["b"]
    return style.figure(traces, **layout, **wide, height=height, meta=style.when_narrow(narrow))


def _equal(scales: tuple[Scale, Scale], width: int, height: int) -> tuple[Scale, Scale]:
    """To give both axes one unit, plotly widens one of them about its middle."""
    sides = list(zip(scales, (width, height), strict=True))
    unit = max((scale.high - scale.low) / pixels for scale, pixels in sides)
    x, y = (
        Scale(scale.at(0.5) - unit * pixels / 2, scale.at(0.5) + unit * pixels / 2, log=False)
        for scale, pixels in sides
    )
    return x, y


def _laid_out(
    labels: Sequence[Label],
    scales: tuple[Scale, Scale],
    height: int,
    margin: dict[str, int],
    column: _Column,
    ranked: bool,
) -> Trace:
    x = scales[0].share(np.array([each.x for each in labels]))
    y = scales[1].share(np.array([each.y for each in labels]))
    away = (1 - x) * (0 if ranked else column.plot) + column.gap
    rows = _rows(away, y, column.heights(labels) / height)
    # plotly clips a shape to the plot, so from the plot's edge on, a leader is its name's arrow.
    edges = rows + (y - rows) * column.gap / away
    annotations, leaders = [], []
    for label, row, edge in zip(labels, rows.tolist(), edges.tolist(), strict=True):
        drop = (edge - row) * height
        ink = style.faded(style.GUIDE, 0.45 if abs(drop) <= _STEEPEST * column.gap else 0)
        annotations.append(
            {
                "name": label.arm.part("name"),
                "text": column.text(label),
                "hovertext": hover_name(label.arm.name),
                **{"xref": "paper", "x": 1, "ax": column.gap, "xanchor": "left", "align": "left"},
                **{"yref": "paper", "y": edge, "ay": drop, "yanchor": "middle"},
                **{"arrowcolor": ink, "arrowwidth": 0.7, "arrowhead": 0},
                "font": {"size": column.font, "color": label.arm.colour, "weight": 600},
            }
        )
        leaders.append(
            {
                "type": "line",
                **{"xref": ["x", "paper"], "x0": scales[0].written(label.x), "x1": 1},
                **{"yref": ["y", "paper"], "y0": scales[1].written(label.y), "y1": edge},
                "line": _LEADER,
                "layer": "below",
            }
        )
    lines = (line.rstrip() for each in labels for line in column.lines(each))
    width = max(map(length, lines), default=0) * column.font * _LETTER_WIDTH
    return {
        "annotations": annotations,
        "shapes": leaders,
        "margin": {**margin, "r": column.gap + int(width) + 4},
    }


def _rows(away: Floats, y: Floats, sizes: Floats) -> Floats:
    """Each label's middle, for points this far `away` from the column.

    Labels keep the order of their points, but for those whose leaders would cross. Two such
    change places, which shortens the leaders in all, so that the swapping ends.
    """
    order = np.argsort(y, kind="stable")
    wanted = y[order]
    rows = _spread(wanted, sizes[order])
    for _ in range(len(y) ** 2):
        # Each leader's height at the start of every other: the lower row's must be the lower.
        shared = np.minimum.outer(away[order], away[order])
        heights = rows[:, None] + ((y[order] - rows) / away[order])[:, None] * shared
        crossing = np.argwhere(np.triu(heights > heights.T + 1e-9))
        if not len(crossing):
            break
        order[crossing[0]] = order[crossing[0, ::-1]]
    return _spread(wanted, sizes[order])[np.argsort(order)]


def _spread(wanted: Floats, sizes: Floats) -> Floats:
    """Middles near the rising `wanted` ones, for boxes that must not overlap or leave 0 to 1."""
    packed = sizes.cumsum() - sizes / 2
    slack = wanted - packed
    pushed_up, pushed_down = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
    return packed + ((pushed_up + pushed_down) / 2).clip(0, 1 - sizes.sum())
