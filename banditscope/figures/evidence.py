"""A finding's small chart."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from banditcore.checks import Finding
from banditcore.checks.finding import Evidence, Series
from banditcore.history import History
from banditscope.figures.spans import spans
from banditscope.figures.style import (
    GUIDE,
    LONGEST_LABEL,
    PALETTE,
    SEVERITY_COLOURS,
    Arm,
    Arms,
    Trace,
    axis,
    figure,
    literal,
)

HEADROOM = 1.19  # for the label of the mark
JOINT_COLOURS = PALETTE[6:10]  # for a line of several arms: the first that no drawn arm has


def evidence_figure(finding: Finding, history: History) -> go.Figure:
    """The lines behind a finding, with a mark where it began. `history` is its group."""
    evidence = finding.evidence
    if evidence is None:
        raise ValueError("This finding has no chart.")
    dated = evidence.series[0].time is not None
    looks = Arms.of(history)
    named = {each.arm for each in evidence.series}
    arms = {name: looks[arm] for arm, name in enumerate(history.arms) if name in named}
    taken = {arm.colour for arm in arms.values()}
    joint = next((each for each in JOINT_COLOURS if each not in taken), GUIDE)
    traces = [
        _line(each, evidence, history) | _look(each, arms.get(each.arm or ""), joint, evidence)
        for each in evidence.series
    ]
    highest = max(float(each.value.max(initial=0)) for each in evidence.series)
    lowest = min(float(each.value.min(initial=0)) for each in evidence.series)
    began = finding.step if finding.time is None else str(finding.time.astype("datetime64[ms]"))
    return figure(
        traces,
        height=260,
        showlegend=True,
        xaxis=axis("Time (UTC)" if dated else "Step", showgrid=False),
        yaxis=axis(
            literal(evidence.quantity),
            range=[lowest, lowest + (HEADROOM * (highest - lowest) or 1)],
            tickformat="~%" if evidence.percent else ",~g" if highest - lowest < 1e4 else "~s",
        ),
        shapes=[] if began is None else [_mark(began, SEVERITY_COLOURS[finding.severity])],
    )


def _line(series: Series, evidence: Evidence, history: History) -> Trace:
    number = ".2%" if evidence.percent else ",.4~r"
    line: Trace = {"type": "scatter", "mode": "lines"}
    if evidence.stepped:
        x, texts = spans(history, series.step, series.time)
        y = np.append(series.value[1:], series.value[-1:])  # each from the start of its period
        return line | {
            "x": x,
            "y": y,
            "text": texts,
            "hovertemplate": f"%{{text}}<br>%{{y:{number}}}",
        }
    x = series.step if series.time is None else np.datetime_as_string(series.time, "ms").tolist()
    return line | {"x": x, "y": series.value, "hovertemplate": f"%{{x}}<br>%{{y:{number}}}"}


def _look(series: Series, arm: Arm | None, joint: str, evidence: Evidence) -> Trace:
    line = {"color": arm.colour if arm else joint, "shape": "hv" if evidence.stepped else "linear"}
    if series.reference:
        line |= {"color": GUIDE, "dash": "dot"}
    label = arm.label if arm and arm.name == series.label else series.label
    return {"name": literal(label, LONGEST_LABEL), "line": line}


def _mark(moment: float | str, colour: str) -> dict[str, Any]:
    return {
        "type": "line",
        "x0": moment,
        "x1": moment,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": colour, "width": 1.5, "dash": "dot"},
        "label": {
            "text": " began",
            "textposition": "end",
            "textangle": 0,
            "xanchor": "left",
            "yanchor": "top",
            "font": {"color": colour, "size": 11},
        },
    }
