"""The look that all figures share. Every colour here reads on a light and on a dark page."""

import colorsys
import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from banditcore.text.names import shortened

if TYPE_CHECKING:
    from banditcore.history import History

Trace = dict[str, Any]

# The first six follow Okabe and Ito's colour-blind safe set.
PALETTE = (
    "#1f7fcf", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9",
    "#8467d7", "#999933", "#b5446e", "#44aa99", "#a6761d", "#7b8aa3",
)  # fmt: skip
GUIDE = "#8a93a3"
SEVERITY_COLOURS = {"note": "#1f7fcf", "warning": "#e69f00", "problem": "#d5451b"}
LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
RIM = {"color": "white", "width": 1.2}
_HOVER_LETTERS, _HOVER_LINES = 48, 8

_LAYOUT = {
    "height": 420,
    "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
    "hovermode": "closest",
    "hoverlabel": {"namelength": -1},
    "legend": LEGEND,
    "template": {
        "layout": {
            "colorway": PALETTE,
            "xaxis": {"automargin": True, "gridcolor": "rgba(138,147,163,0.2)", "zeroline": False},
            "yaxis": {"automargin": True, "gridcolor": "rgba(138,147,163,0.2)", "zeroline": False},
        }
    },
}


def figure(traces: Iterable[Trace], **layout: Any) -> go.Figure:
    """A Figure from plotly.js dictionaries, nested in full (`xaxis={"title": {"text": ...}}`).

    plotly's validation, which would cost more than the rest of a rerun, is skipped.
    """
    return go.Figure(list(traces), {**_LAYOUT, **layout}, _validate=False)


def axis(title: str, **settings: Any) -> Mapping[str, Any]:
    return {"title": {"text": title}, **settings}


def literal(name: str, longest: int | None = None) -> str:
    """A user's text for a label, a legend or `customdata`, where plotly would read markup."""
    name = shortened(name, longest or len(name))
    # `%{` starts a template field, and Streamlit swaps `#0000nn` for theme colours.
    return html.escape(name, quote=False).replace("%{", "%&#123;").replace("#0000", "&#35;0000")


def hover_name(name: str) -> str:
    """A name in full, in lines that fit a phone."""
    name = shortened(name, _HOVER_LETTERS * _HOVER_LINES)
    starts = range(0, len(name), _HOVER_LETTERS)
    return "<br>".join(literal(name[start : start + _HOVER_LETTERS]) for start in starts)


def arm_part(arm: int, part: str) -> str:
    """A trace's `legendgroup`, by which the dashboard picks out all of one arm's."""
    return f"arm{arm}-{part.replace(' ', '-')}"


def colour_bar(
    title: str, colours: Sequence[str], ends: tuple[float, float], ticks: Mapping[float, str]
) -> Trace:
    """A trace with no points, and a bar above the plot, where it takes none of a phone's width."""
    bar = {
        "title": {"text": title, "side": "right", "font": {"size": 12}},
        "tickvals": list(ticks),
        "ticktext": list(ticks.values()),
        "tickangle": 0,
        "ticklabeloverflow": "allow",
        "tickfont": {"size": 11},
        "orientation": "h",
        "thickness": 8,
        "lenmode": "pixels",
        "len": 305,
        "outlinewidth": 0,
        **{"xref": "container", "x": 0.05, "xanchor": "left", "xpad": 0},
        **{"yref": "container", "y": 1, "yanchor": "top", "ypad": 2},
    }
    scale = [[place / (len(colours) - 1), colour] for place, colour in enumerate(colours)]
    marker = {"color": [ends[0]], "cmin": ends[0], "cmax": ends[1], "colorscale": scale}
    hidden = {"hoverinfo": "skip", "showlegend": False}
    return {
        "x": [None],
        "y": [None],
        "mode": "markers",
        "marker": {**marker, "colorbar": bar},
        **hidden,
    }


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def arm_colours(history: "History", drawn: Iterable[int] = ()) -> list[str]:
    """A colour for each arm of one whole group. No two of the `drawn` arms share one.

    The palette's worth of most served arms keep theirs on every chart.
    """
    ranks = np.arange(len(history.arms))
    if len(ranks) > len(PALETTE):
        ranks = np.argsort(history.most_served())
    colours = [PALETTE[rank] for rank in (ranks % len(PALETTE)).tolist()]
    drawn = sorted(drawn, key=ranks.item)
    taken = {colours[arm] for arm in drawn if ranks[arm] < len(PALETTE)}
    spare = _all_colours()
    for arm in drawn[len(taken) :]:
        while colours[arm] in taken:
            colours[arm] = next(spare)
        taken.add(colours[arm])
    return colours


def _all_colours() -> Iterator[str]:
    """The palette, and then hues a golden angle apart, in three depths."""
    yield from PALETTE
    for number in count():
        shade = colorsys.hls_to_rgb(
            number * 0.381966 % 1, (0.62, 0.4, 0.5)[number % 3], 0.55 + number % 7 / 30
        )
        yield "#" + bytes(round(255 * part) for part in shade).hex()
