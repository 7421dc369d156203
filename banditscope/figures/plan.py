"""The designs of a plan, side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go

from banditscope.figures.simulation import policy_colour
from banditscope.figures.style import GUIDE, Trace, axis, figure

if TYPE_CHECKING:
    from banditcore.planning.choice import DesignResult
    from banditcore.planning.results import Plan

_SYMBOLS = {
    "even": "square",
    "thompson": "circle",
    "top-two-thompson": "diamond",
    "successive-elimination": "triangle-up",
}
# Designs often run along the same line.
_DASHES = {"top-two-thompson": "dash", "successive-elimination": "dot"}


def design_colour(result: DesignResult) -> str:
    """That of the same policy in the simulator."""
    return policy_colour("random" if result.design == "even" else result.design)


def decided_figure(plan: Plan) -> go.Figure:
    days = np.arange(plan.setup.days + 1)
    traces: list[Trace] = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": each.label,
            "x": days,
            "y": np.append(0, each.decided_by_day).astype(np.float32),
            "line": {
                "color": design_colour(each),
                "width": 2.5,
                "dash": _DASHES.get(each.design, "solid"),
            },
            "hovertemplate": "%{y:.0%}",
        }
        for each in plan.designs
    ]
    line = {"color": GUIDE, "width": 1, "dash": "dot"}
    return figure(
        traces,
        xaxis=axis("Day", range=[0, plan.setup.days]),
        yaxis=axis("Chance of having decided", tickformat=".0%", range=[-0.02, 1.03]),
        shapes=[
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 0.8, "y1": 0.8, "line": line}
        ],
        hovermode="x unified",
        showlegend=True,
        height=380,
    )


def cost_figure(plan: Plan) -> go.Figure:
    """Each design at its median days, with a whisker to its 80th percentile.

    One that mostly stays undecided is hollow, at the last day.
    """
    last, traces = plan.setup.days, []
    for each in plan.designs:
        median, late = each.median_days or last, each.p80_days or last
        when = f"{median} days" if each.median_days else f"undecided after {last} days"
        colour, symbol = design_colour(each), _SYMBOLS[each.design]
        whisker = {"array": [late - median], "arrayminus": [0], "symmetric": False}
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": each.label,
                "x": [median],
                "y": [each.lost],
                "error_x": whisker | {"type": "data", "color": colour, "width": 0},
                "marker": {
                    "color": colour,
                    "size": 14,
                    "symbol": symbol if each.median_days else f"{symbol}-open",
                    "line": {"width": 0 if each.median_days else 2.5},
                },
                "hovertemplate": f"{each.label}: {when}, cost %{{y:,.3r}}<extra></extra>",
            }
        )
    highest = max(each.lost for each in plan.designs) or 1
    return figure(
        traces,
        xaxis=axis("Days to a decision", range=[0, 1.06 * last]),
        yaxis=axis(plan.setup.cost_title, range=[-0.03 * highest, 1.12 * highest]),
        showlegend=True,
        height=380,
    )
