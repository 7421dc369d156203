"""The marks on a path or a curve where an arm's state changed."""

from collections.abc import Sequence

import numpy as np

from banditcore.arrays import Floats
from banditcore.geometry.paths import Mark
from banditcore.learning.sentences import STATE_LABELS
from banditscope.figures.style import GUIDE, SEVERITY_COLOURS, Arms, Trace, hover_name

_FINDING = ("A finding began", SEVERITY_COLOURS["problem"])
_QUIET = {"unserved": ("Last served", GUIDE), "still": ("Last moved", GUIDE)}


def diamonds(marks: Sequence[Mark], arms: Arms, x: Floats, y: Floats) -> list[Trace]:
    """Dots in the arms' colours, and around them a trace for each kind, which the legend names."""
    dots = {"size": 7, "color": [arms[mark.arm].colour for mark in marks]}
    traces = [
        {
            "x": x,
            "y": y,
            "mode": "markers",
            "marker": dots,
            "hoverinfo": "skip",
            "showlegend": False,
        }
    ]
    kinds = [_QUIET.get(mark.state, _FINDING) for mark in marks]
    texts = [f"{hover_name(arms[mark.arm].name)}: {STATE_LABELS[mark.state]}" for mark in marks]
    for name, rim in dict.fromkeys(kinds):
        own = np.flatnonzero([kind == name for kind, _ in kinds])
        marker = {"symbol": "diamond-open", "size": 15, "color": rim, "line": {"width": 2.5}}
        traces.append(
            {
                **{"x": x[own], "y": y[own], "mode": "markers", "marker": marker, "name": name},
                **{"text": [texts[each] for each in own], "hoverinfo": "text", "legendrank": 1001},
            }
        )
    return traces
