"""The marks on a path or a curve where an arm's state changed."""

from collections.abc import Sequence

from banditcore.learning.marks import QUIET
from banditscope.figures.style import GUIDE, SEVERITY_COLOURS, Trace


def diamonds(states: Sequence[str]) -> Trace:
    """Where arms entered these states. Grey for one that has only gone quiet."""
    colours = [GUIDE if state in QUIET else SEVERITY_COLOURS["problem"] for state in states]
    marker = {"symbol": "diamond-open", "size": 15, "color": colours, "line": {"width": 2.5}}
    is_finding = any(state not in QUIET for state in states)
    return {
        "name": "A finding began",
        "mode": "markers",
        "marker": marker,
        "showlegend": is_finding,
    }
