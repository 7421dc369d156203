"""The picture under a verdict: each arm's lift and interval around zero, metric by metric.

It is HTML and not a plotly chart, so that its words wrap on a phone, take the page's theme, print,
and show where scripts do not run.
"""

import math
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from banditcore.bandit import Bandit
from banditcore.decision.leaderboard import DIFFERENCES, LIFTS, over_control
from banditcore.history.metrics import Metric
from banditcore.text.names import capitalised, short_names
from banditcore.text.numbers import plural, significant
from banditcore.text.rewards import mean_text
from banditscope.figures.intervals import interval_image, runs_off
from banditscope.figures.style import LONGEST_LABEL
from banditscope.intervals import Interval, Tone, change_texts, reach_of, shown_by, sides_of

SHOWN = 5  # of the best arms, besides the reference and the arm to ship
SHOWN_FOR_GUARDRAILS = 3
WIDEST_LIFT = 1.0  # a thin arm's bound runs off the axis here, and does not squeeze the others


class Row(NamedTuple):
    """One arm on one metric. `outcome` is what the interval shows, in a word or two."""

    arm: str
    mean: str
    interval: Interval
    change: str
    span: str
    outcome: str


class Panel(NamedTuple):
    """One metric. `limit` is the change at which a guardrail's margin is used up."""

    metric: Metric
    title: str
    remark: str
    rows: list[Row]
    is_lift: bool
    reach: float
    limit: float | None

    @property
    def sides(self) -> tuple[str, ...]:
        return sides_of(self.metric)


@dataclass(frozen=True)
class Lifts:
    """It has no panels where there is nothing to compare. Notebooks draw it."""

    panels: list[Panel]
    caption: str

    def html(self, *, styled: bool = True) -> str:
        """A page with many pictures includes `style_sheet` once, and leaves them unstyled."""
        if not self.panels:
            return ""
        style = f"<style>{style_sheet()}</style>" if styled else ""
        body = "".join(map(_panel_html, self.panels))
        caption = f"<figcaption>{escape(self.caption)}</figcaption>"
        return f'<figure class="lifts">{style}{body}{caption}</figure>'

    def _repr_html_(self) -> str:
        return self.html()


@cache
def style_sheet() -> str:
    return (files("banditscope") / "assets" / "lifts.css").read_text("utf-8")


def lifts(bandit: Bandit, *, others: bool = False) -> Lifts:
    """Every arm against the control, or with none against the runner-up.

    It shows the main metric and the guardrails, or else the `others`, which decide nothing.
    """
    board = bandit.leaderboard
    if bandit.brief_verdict().leader is None:
        return Lifts([], "")
    metrics = enumerate(board.boards.evidence.metrics)
    panels = [_panel(bandit, at) for at, metric in metrics if (metric.role == "other") == others]
    caption = "Each dot is the best estimate, and its bar is the 95% interval."
    if any(runs_off(row.interval, panel.reach) for panel in panels for row in panel.rows):
        caption += " An arrow shows that it goes on."
    if _is_in_doubt(bandit):
        caption += " All are grey, since the data is in doubt."
    if panels and (hidden := len(board.arms) - len(_arms_shown(bandit, SHOWN))) and not others:
        caption += f" Not shown: {plural(hidden, board.words.arm)} further behind."
    return Lifts(panels, caption)


def _is_in_doubt(bandit: Bandit) -> bool:
    """A harmed guardrail may hold the decision, but it casts no doubt on the figures."""
    return any(each.undermines_ranking and each.kind != "harm" for each in bandit.faults)


def _arms_shown(bandit: Bandit, best: int) -> list[int]:
    """The control first, and the rest by rank."""
    board = bandit.leaderboard
    wanted = [*board.ranking[:best].tolist(), board.reference, int(board.standing.candidate)]
    ranked = board.ranking[np.isin(board.ranking, wanted)].tolist()
    return sorted(ranked, key=lambda arm: arm != board.control)


def _panel(bandit: Bandit, place: int) -> Panel:
    board, reference = bandit.leaderboard, bandit.leaderboard.reference
    metric = board.boards.evidence.metrics[place]
    estimate = board.boards.decision.estimates[place][board.place]
    changes = over_control(
        estimate.posterior, np.array(reference), estimate.comparison, board.standing.clock
    )
    is_lift = not np.isnan(changes["lift"][reference])
    values = np.column_stack([changes[name] for name in (LIFTS if is_lift else DIFFERENCES)])
    labels, means = short_names(board.arms, LONGEST_LABEL), estimate.posterior.belief.mean

    def row(arm: int) -> Row:
        mean = mean_text(means[arm], metric.is_amount)
        if arm == reference:
            role = "runner-up" if board.control is None else "control"
            return Row(labels[arm], mean, Interval(0, 0, 0), "", "", f"the {role}")
        interval = Interval(*values[arm].tolist())
        tone, outcome = _outcome(bandit, place, arm, interval)
        texts = change_texts(interval, is_lift, metric.is_amount)
        return Row(labels[arm], mean, interval._replace(tone=tone), *texts, outcome)

    arms = _arms_shown(bandit, SHOWN_FOR_GUARDRAILS if place else SHOWN)
    # The main metric's panel introduces the reference, and the others only quote it.
    rows = [row(arm) for arm in arms if arm != reference or not place]
    limit = None
    if metric.role == "guardrail" and metric.margin:
        limit = -metric.sign * metric.margin * (1 if is_lift else abs(means[reference]))
    remarks = [f"against {labels[reference]}"]
    if place:
        remarks[0] += f" at {mean_text(means[reference], metric.is_amount)}"
    if metric.goal == "minimize":
        remarks.append("lower is better")
    if metric.role == "guardrail":
        way = "fall" if metric.sign > 0 else "rise"
        allowed = f"may {way} by {100 * metric.margin:g}%" if metric.margin else f"must not {way}"
        if metric.margin is None and place in board.boards.evidence.followers:
            allowed = f"may rise only with {board.words.metric(board.metric)}"
        remarks.append(allowed)
    if place and len(arms) < len(board.arms):
        remarks.append(f"the leading {board.words.arms} only")
    title = board.words.metric(metric)
    title = f"Guardrail: {title}" if metric.role == "guardrail" else capitalised(title)
    intervals = [each.interval for each in rows]
    reach = reach_of(intervals, 1.2 * abs(limit or 0), WIDEST_LIFT if is_lift else math.inf)
    return Panel(metric, title, " · ".join(remarks), rows, is_lift, reach, limit)


def _outcome(bandit: Bandit, place: int, arm: int, interval: Interval) -> tuple[Tone, str]:
    """A guardrail's outcome is the decision's own, so that the picture and the verdict agree."""
    board = bandit.leaderboard
    metric = board.boards.evidence.metrics[place]
    if math.isnan(interval.estimate):
        return "unsure", "never ran alongside" if board.pulls[arm] else "no data"
    if _is_in_doubt(bandit):
        return "unsure", "in doubt"
    if board.prior_driven[arm]:
        return "unsure", "too little data"
    tone, outcome = shown_by(interval, metric)
    if not place and tone == "good" and board.standing.barred[arm]:
        return "warning", f"{outcome}, but ruled out"
    if metric.role != "guardrail":
        return tone, outcome
    harmed, pending = (each[place, board.place, arm] for each in board.boards.decision.harms)
    if harmed:
        return "problem", "harmed"
    if pending:
        return "warning", "harm not ruled out"
    if tone == "good":
        return tone, outcome
    return "unsure", "within the limit" if metric.margin else "no harm shown"


def _panel_html(panel: Panel) -> str:
    metric = panel.metric
    scale, unit = (100, "%") if panel.is_lift else (1, "") if metric.is_amount else (100, " points")
    end = significant(scale * panel.reach).removesuffix(".0") + unit
    # No rate falls by more than all of it.
    start = "" if panel.is_lift and panel.reach > 1 and not metric.is_amount else f"-{end}"
    axis = (start, f"← {panel.sides[0]}", f"{panel.sides[1]} →", f"+{end}")
    rows = "".join(
        f'<div class="lift-row"><span class="lift-arm"><b>{escape(row.arm)}</b> '
        f"<small>{row.mean}</small></span>"
        f'<img alt="" src="{interval_image(row.interval, panel.reach, panel.limit)}">'
        f'<span class="lift-change"><b class="lift-{row.interval.tone}">'
        f"{row.change} <span>{'· ' * bool(row.change)}{row.outcome}</span></b> "
        f"<small>{row.span}</small></span></div>"
        for row in panel.rows
    )
    return (
        f'<div class="lift-panel"><p><b>{escape(panel.title)}</b> '
        f"<small>{escape(panel.remark)}</small></p>{rows}"
        f'<div class="lift-row"><div class="lift-axis">'
        f"{''.join(f'<small>{each}</small>' for each in axis)}</div></div></div>"
    )
