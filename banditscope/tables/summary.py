"""All groups of a log in one table, for the page, the report and the terminal."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from banditcore.analysis import Analysis
from banditcore.decision.leaderboard import DIFFERENCES, LIFTS, Leaderboard
from banditcore.history import History, recency
from banditcore.text.durations import DAY, duration
from banditcore.text.names import short_names, shortened
from banditcore.text.numbers import roughly
from banditcore.verdict.ruling import Verdict
from banditcore.verdict.summary import GroupStatus, Status
from banditscope.intervals import Interval, change_texts, reach_of, shown_by, sides_of

# A forecast takes milliseconds, so a longer table gets the rest only when asked.
MAX_FORECASTS = 300
MAX_NAME = 40
# The axis holds this share of the intervals whole, so that a few wide ones squeeze no others.
HELD_WHOLE = 0.8

Tone = Literal["good", "note", "warning", "problem"]
LABELS: dict[Status, str] = {
    "investigate": "Investigate",
    "warning": "Warning",
    "silent": "Silent",
    "stop": "Can stop",
    "continue": "Keep running",
    "none": "Nothing to decide",
}
TONES: dict[Status, Tone] = {
    "investigate": "problem",
    "warning": "warning",
    "silent": "warning",
    "stop": "good",
    "continue": "note",
    "none": "note",
}


class Line(NamedTuple):
    """One group's row. Its `interval` is the challenger's lift, or else its difference."""

    status: GroupStatus
    verdict: Verdict
    board: Leaderboard
    interval: Interval

    @property
    def metric(self) -> str:
        lower = " (lower is better)" if self.board.sign < 0 else ""
        return self.board.words.metric(self.board.metric) + lower

    @property
    def is_lift(self) -> bool:
        return math.isnan(self.interval.estimate) or self.board.has_lifts

    @property
    def texts(self) -> tuple[str, str]:
        """Of the estimate and of the interval."""
        return change_texts(self.interval, self.is_lift, self.board.is_amount)

    @property
    def decision(self) -> str:
        """One that stands beside a fault is marked, for readers who do not see its colour."""
        is_marked = self.status.status in ("warning", "silent")
        return shortened(self.verdict.decision, MAX_NAME) + (" (!)" if is_marked else "")

    @property
    def tone(self) -> Tone | Literal["unsure"]:
        """Of the decision. Green is for a winner alone."""
        if self.status.status in ("continue", "none"):
            return "unsure"
        is_no_win = self.status.status == "stop" and not self.verdict.clear_winner
        return "note" if is_no_win else TONES[self.status.status]

    @property
    def note(self) -> str:
        """What is wrong, or else what the decision leaves unsaid."""
        verdict, faults = self.verdict, self.status.faults
        if faults:
            harms = [each for each in faults[1:] if each.kind == "harm"]
            return ". ".join(each.title for each in [faults[0], *harms[:1]])
        if verdict.action == "stop":
            is_shown = verdict.clear_winner or self.interval.tone == "problem"
            return "" if is_shown else "No clear difference"
        if verdict.pulls_needed and not verdict.days_needed:
            return f"Needs about {roughly(verdict.pulls_needed)} more {self.board.words.pulls}"
        ahead = {"good": "Ahead, but too early to ship", "warning": "Harm is not yet ruled out"}
        return ahead.get(self.interval.tone, "")


@dataclass(frozen=True, eq=False)
class SummaryTable:
    """The worst `rows` groups. Of those that must keep running, the first `forecasts` say for how
    long."""

    analysis: Analysis
    rows: int | None = None
    forecasts: int | None = MAX_FORECASTS

    @cached_property
    def lines(self) -> list[Line]:
        analysis, shown = self.analysis, self.analysis.summary.groups[: self.rows]
        running = [each for each in shown if each.verdict.action == "continue"][: self.forecasts]
        detailed = {
            each.place: analysis.bandits[each.place].verdict(analysis.tolerance_of(each.group))
            for each in running
        }
        boards = [analysis.bandits[each.place].leaderboard for each in shown]
        return [
            Line(each, detailed.get(each.place, each.verdict), board, _change(board, each))
            for each, board in zip(shown, boards, strict=True)
        ]

    @property
    def heading(self) -> str:
        """Of the column of names."""
        return self.analysis.summary.noun.capitalize()

    @property
    def sides(self) -> tuple[str, ...]:
        """What the left and the right of zero mean, for every line."""
        found = {sides_of(line.board.metric) for line in self.lines}
        return found.pop() if len(found) == 1 else ("lower", "higher")

    @cached_property
    def metrics(self) -> list[str]:
        """A settings file may give a group its own. If there are several, each line names its."""
        return list(dict.fromkeys(line.metric for line in self.lines))

    @property
    def caption(self) -> str:
        """Names the metric, and what each lift is over."""
        controlled = {line.verdict.control is not None for line in self.lines}
        whose = {
            True: "the challenger's over the control",
            False: "the leader's over the runner-up",
        }
        over = ", or with no control ".join(whose[each] for each in whose if each in controlled)
        kinds = sorted({line.is_lift for line in self.lines}, reverse=True)
        change = " or ".join("lift" if is_lift else "difference" for is_lift in kinds)
        metric = f"The metric is {self.metrics[0]}. " if len(self.metrics) == 1 else ""
        return f"{metric}Each {change} is {over}, and its bar is the 95% interval."

    @property
    def scope(self) -> str:
        """What the user left out, if that is the same for all. Otherwise each note says it."""
        scopes = {line.verdict.scope for line in self.lines}
        return scopes.pop() if len(scopes) == 1 else ""

    @cached_property
    def reaches(self) -> list[float]:
        """Each line's axis. Lifts share one, and so do the differences of one metric."""
        units = ["" if line.is_lift else line.metric for line in self.lines]
        sizes = np.abs([line.interval[:3] for line in self.lines])
        widest = np.where(np.isfinite(sizes), sizes, 0).max(axis=1)

        def shared(unit: str) -> float:
            own = widest[(np.array(units) == unit) & (widest > 0)]
            return reach_of([], np.quantile(own, HELD_WHOLE) if len(own) else 0)

        by_unit = {unit: shared(unit) for unit in set(units)}
        return [by_unit[unit] for unit in units]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Values that sort, indexed by each group's place in the log, with no empty column."""
        lines, history, scope = self.lines, self.analysis.history, self.scope
        verdicts = [line.verdict for line in lines]
        estimates = np.array([line.interval.estimate for line in lines])
        is_lift = np.array([line.is_lift for line in lines])
        columns = {
            "Decision": [line.decision for line in lines],
            "Group": [line.status.group or "" for line in lines],
            "Metric": [line.metric if len(self.metrics) > 1 else "" for line in lines],
            "Compared": [_compared(line) for line in lines],
            "Lift": np.where(is_lift, estimates, np.nan),
            "Difference": np.where(is_lift, np.nan, estimates),
            "95% interval": [line.texts[1] for line in lines],
            "Note": [
                ". ".join(filter(None, [line.note, "" if scope else line.verdict.scope]))
                for line in lines
            ],
            "Days left": np.array([each.whole_days for each in verdicts], float),
            "Last data": pd.to_datetime([line.status.last_data for line in lines], unit="s"),
        }
        if history.time is None:
            columns["Pulls left"] = np.array([each.pulls_needed for each in verdicts], float)
        frame = pd.DataFrame(columns).set_axis([line.status.place for line in lines])
        is_empty = (frame.isna() | frame.eq("")).all()
        return frame.drop(columns=is_empty.index[is_empty.to_numpy()].difference(["Group"]))

    @property
    def ends_differ(self) -> bool:
        """Whether the groups last had data on different days. If not, the log's age says it."""
        return "Last data" in self.frame and self.frame["Last data"].dt.date.nunique() > 1

    def texts(self) -> pd.DataFrame:
        """Ready-formatted, without the columns that the decision or the log's age already gives."""
        frame = self.frame
        texts = frame.filter(["Decision", "Group", "Metric", "Compared", "95% interval", "Note"])
        texts = texts.assign(Group=short_names(frame["Group"].tolist(), MAX_NAME))
        if any(changes := [line.texts[0] for line in self.lines]):
            name = "Lift" if "Lift" in frame else "Difference"
            texts.insert(list(texts.columns).index("Compared") + 1, name, changes)
        if self.ends_differ:
            texts["Last data"] = frame["Last data"].dt.strftime("%Y-%m-%d").fillna("")
        return texts.rename(columns={"Group": self.heading})


def _change(board: Leaderboard, status: GroupStatus) -> Interval:
    """Figures that the verdict distrusts are not quoted without it."""
    challenger = status.verdict.challenger
    if challenger is None or status.status == "investigate":
        return Interval(math.nan, math.nan, math.nan)
    arm, is_lift = board.arms.index(challenger), board.has_lifts
    if board.control is None:
        interval = Interval(*(board.lead.lift if is_lift else board.lead.difference))
    else:
        changes, names = board.boards.metrics[0], LIFTS if is_lift else DIFFERENCES
        estimate, low, high = (float(changes[name][board.place, arm]) for name in names)
        interval = Interval(estimate, low, high)
    tone = "unsure" if board.prior_driven[arm] else shown_by(interval, board.metric)[0]
    # A gain that a guardrail holds back must not look like a win.
    is_held = tone == "good" and board.standing.held[arm]
    return interval._replace(tone="warning" if is_held else tone)


def _compared(line: Line) -> str:
    verdict = line.verdict
    if math.isnan(line.interval.estimate):
        return ""
    arms = [verdict.challenger or "", verdict.control or verdict.versus or ""]
    return " vs ".join(short_names(arms, MAX_NAME // 2))


def picker_labels(analysis: Analysis) -> list[str]:
    """Each group's name and status, in the log's order."""
    in_order = sorted(analysis.summary.groups, key=lambda each: each.place)
    return [f"{each.group or ''} · {LABELS[each.status]}" for each in in_order]


def last_row_sentence(history: History, now: float | None = None) -> str:
    """How old the whole log is, whichever dates count, or "" where nothing can tell."""
    history, now = history.whole or history, time.time() if now is None else now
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
