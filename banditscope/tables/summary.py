"""All groups of a log in one table, for the page, the report and the terminal."""

import math
import time
from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from banditcore.analysis import Analysis
from banditcore.history import History, recency
from banditcore.text.durations import DAY, duration
from banditcore.text.names import quoted, short_names
from banditcore.text.numbers import roughly
from banditcore.text.rewards import lift_span, lift_text
from banditcore.verdict.ruling import Verdict
from banditcore.verdict.summary import GroupStatus, Status

# A forecast takes milliseconds, so a longer table gets the rest only when asked.
MAX_FORECASTS = 300
MAX_NAME = 40

LABELS: dict[Status, str] = {
    "investigate": "Investigate",
    "warning": "Warning",
    "silent": "Silent",
    "stop": "Can stop",
    "continue": "Keep running",
    "none": "Nothing to decide",
}
TONES: dict[Status, Literal["good", "note", "warning", "problem"]] = {
    "investigate": "problem",
    "warning": "warning",
    "silent": "warning",
    "stop": "good",
    "continue": "note",
    "none": "note",
}
WORD_COLUMNS = ("Group", "Status", "Leader", "Over", "95% interval", "Note")
COLUMN_HELP = {
    "Lift": "The leader's over the control or, where that leads or is absent, over the runner-up. "
    "Where lower is better, a lead is negative.",
    "95% interval": "For the lift. It stays valid however often you look.",
    "Days left": "Until it can stop, at recent traffic: the median of a rough forecast.",
    "Pulls left": "Until it can stop: the median of a rough forecast.",
    "Last data": "When it last had a pull, in UTC.",
}


def summary_frame(
    analysis: Analysis, rows: int | None = None, forecasts: int | None = MAX_FORECASTS
) -> pd.DataFrame:
    """The worst `rows` groups, as values that sort, indexed by each group's place in the log.

    Of those that must keep running, the first `forecasts` say for how long.
    """
    shown = analysis.summary.groups[:rows]
    running = [each for each in shown if each.verdict.action == "continue"][:forecasts]
    verdicts = {
        each.place: analysis.bandits[each.place].verdict(analysis.tolerance_of(each.group))
        for each in running
    }
    has_times = analysis.history.time is not None
    left = {
        place: _days_left(verdict) if has_times else verdict.pulls_needed
        for place, verdict in verdicts.items()
    }
    # Figures that the verdict distrusts are not quoted without it.
    compared = [
        None if each.status == "investigate" or each.verdict.lift is None else each.verdict
        for each in shown
    ]
    columns = {
        "Group": [each.group or "" for each in shown],
        "Status": [LABELS[each.status] for each in shown],
        "Leader": [each.verdict.leader or "" for each in shown],
        "Lift": np.array([each and each.lift for each in compared], float),
        "Over": [each.versus if each else "" for each in compared],
        "95% interval": [_interval(each) if each else "" for each in compared],
        "Days left" if has_times else "Pulls left": np.array(
            [left.get(each.place) for each in shown], float
        ),
        "Last data": pd.to_datetime([each.last_data for each in shown], unit="s").to_numpy(),
        "Note": [_note(each, left) for each in shown],
    }
    frame = pd.DataFrame(columns, index=[each.place for each in shown])
    is_empty = (frame.isna() | frame.eq("")).all()
    return frame.drop(columns=is_empty.index[is_empty])


def summary_table(analysis: Analysis, rows: int) -> pd.DataFrame:
    """`summary_frame` as ready-formatted text."""
    frame = summary_frame(analysis, rows)
    by_day = recency.is_dated_by_day(analysis.history)
    formats = {
        "Lift": lift_text,
        "Days left": lambda days: roughly(math.ceil(days)),
        "Pulls left": roughly,
        "Last data": lambda moment: f"{moment:%Y-%m-%d}" if by_day else f"{moment:%Y-%m-%d %H:%M}",
    }
    for name in frame.columns.intersection(list(formats)):
        frame[name] = ["" if pd.isna(value) else formats[name](value) for value in frame[name]]
    for name in frame.columns.intersection(["Group", "Leader", "Over"]):
        distinct = list(frame[name].unique())
        frame[name] = frame[name].map(
            dict(zip(distinct, short_names(distinct, MAX_NAME), strict=True))
        )
    return frame


def picker_labels(analysis: Analysis) -> list[str]:
    """Each group's name and status, in the log's order."""
    in_order = sorted(analysis.summary.groups, key=lambda each: each.place)
    return [f"{each.group or ''} · {LABELS[each.status]}" for each in in_order]


def _days_left(verdict: Verdict) -> int | None:
    return math.ceil(verdict.days_needed) if verdict.days_needed else None


def _interval(verdict: Verdict) -> str:
    low, high = verdict.lift_low, verdict.lift_high
    return lift_span(-math.inf if low is None else low, math.inf if high is None else high)


def _note(each: GroupStatus, left: Mapping[int, int | None]) -> str:
    """What is wrong, or else what the status leaves unsaid."""
    verdict = each.verdict
    if each.fault:
        return each.fault.title
    if verdict.action == "stop" and verdict.ship is not None:
        if verdict.ship == verdict.control:
            return f"Keep {quoted(verdict.ship)}"
        return f"Ship {quoted(verdict.ship)}{'' if verdict.clear_winner else ': little to lose'}"
    if verdict.action == "continue" and verdict.leader is not None:
        return "No end in sight" if left.get(each.place, 0) is None else ""
    return verdict.title.removesuffix(".")


def last_row_sentence(history: History, now: float | None = None) -> str:
    """How old the log is, or "" where neither its rows nor its file can tell."""
    now = time.time() if now is None else now
    if (last := recency.last_row(history, now)) is None:
        return ""
    moment = pd.Timestamp(recency.as_time(last))
    when = f"{moment.day} {moment:%b %Y}"
    if recency.is_dated_by_day(history):
        days = int((now - last) // DAY)
        ago = {0: "today", 1: "yesterday"}.get(days) or f"{duration(days * DAY)} ago"
    else:
        when, ago = f"{moment:%H:%M} UTC on {when}", f"{duration(now - last)} ago"
    subject = "The file was last written" if history.time is None else "Last row"
    return f"{subject}: {when}, {ago}." if now >= last else f"{subject}: {when}, in the future."
