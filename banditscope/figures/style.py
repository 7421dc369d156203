"""The look that all figures share. Every colour here reads on a light and on a dark page."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from banditcore.text.names import short_names, shortened
from banditscope.figures.colours import further_colours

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
# Clear of the y axis's title, which a phone shows above a plot with a column of names.
TOP_LEGEND = {**LEGEND, "traceorder": "normal", "yref": "container", "y": 1, "yanchor": "top"}
RIM = {"color": "white", "width": 1.2}
LONGEST_LABEL = 32  # what a phone has room for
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


def when_narrow(settings: Mapping[str, Any]) -> Trace:
    """A layout's `meta`: settings, by dotted path, that `fit_charts.js` uses in a narrow box."""
    return {"isNarrow": False, "otherwise": settings}


def wrapped_legend_height(traces: Iterable[Trace]) -> int:
    """The pixels that a legend takes past its first row on a phone, at two keys a row."""
    keys = sum("name" in trace and trace.get("showlegend", True) for trace in traces)
    return 20 * max((keys - 1) // 2, 0)


def arms_shown(shown: int, total: int) -> str:
    """What a chart says when it leaves arms out."""
    return f"{shown:,} of {total:,} arms" if shown < total else ""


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


class Arm(NamedTuple):
    """How one arm is shown. `label` is plain text: pass it through `literal`."""

    place: int
    name: str
    label: str
    colour: str

    def part(self, part: str) -> str:
        """A trace's `legendgroup`, by which the dashboard picks out all of one arm's."""
        return f"arm{self.place}-{part.replace(' ', '-')}"


class Arms:
    """The label and the colour of each arm of a bandit, whichever of them a chart draws."""

    def __init__(self, names: Sequence[str], order: Sequence[int] | None = None) -> None:
        """The arms take their colours in this `order`, or else in their own."""
        self._names, self._labels = names, short_names(names, LONGEST_LABEL)
        self._ranks = range(len(names)) if order is None else np.argsort(order).tolist()

    @classmethod
    def of(cls, history: "History") -> "Arms":
        """For one whole group. Where the palette is too small, the most served arms get it."""
        is_large = len(history.arms) > len(PALETTE)
        return cls(history.arms, history.most_served() if is_large else None)

    def __getitem__(self, arm: int) -> Arm:
        return Arm(int(arm), self._names[arm], self._labels[arm], _colour(self._ranks[arm]))


def _colour(rank: int) -> str:
    if rank < len(PALETTE):
        return PALETTE[rank]
    further = further_colours(PALETTE)
    return further[(rank - len(PALETTE)) % len(further)]
