"""The marks on a path or a curve where an arm's state changed."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from banditcore.geometry.paths import Mark
from banditcore.learning.marks import QUIET
from banditcore.learning.sentences import STATE_LABELS
from banditscope.figures.style import GUIDE, SEVERITY_COLOURS, Arms, Trace, hover_name


def diamonds(marks: Sequence[Mark], arms: Arms, x: ArrayLike, y: ArrayLike) -> list[Trace]:
    """Red, or grey for an arm that has only gone quiet, around a dot in the arm's colour."""
    rims = [GUIDE if mark.state in QUIET else SEVERITY_COLOURS["problem"] for mark in marks]
    points = {"x": x, "y": y, "mode": "markers"}
    dots = {"size": 7, "color": [arms[mark.arm].colour for mark in marks]}
    return [
        {**points, "marker": dots, "hoverinfo": "skip", "showlegend": False},
        {
            **points,
            "name": "A finding began",
            "marker": {"symbol": "diamond-open", "size": 15, "color": rims, "line": {"width": 2.5}},
            "text": [
                f"{hover_name(arms[mark.arm].name)}: {STATE_LABELS[mark.state]}" for mark in marks
            ],
            "hoverinfo": "text",
            "showlegend": any(mark.state not in QUIET for mark in marks),
        },
    ]
