"""The leaderboard and findings as people read them, for the page, the report and the terminal."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers
from banditcore.bandit import Bandit
from banditcore.checks import Finding
from banditcore.decision.leaderboard import Leaderboard
from banditcore.text.names import capitalised, listed
from banditcore.text.numbers import chance, count, percent, significant
from banditcore.text.rewards import decimals_of, lift_span, lift_text, mean_text
from banditcore.verdict.phrases import MONTH, nouns, on_main_metric
from banditcore.verdict.ruling import Verdict, next_step

Tone = Literal["good", "note", "warning", "problem"]
PULLS_QUOTED = 10_000
LOOKS_SURE = 0.95  # a chance to be best that readers take for a result
_HELP = {
    "Plain average": "Its average as logged, whenever and to whomever it was served.",
    "Lift": "How much more than the control it brings, as a share of the control's.",
    "Difference": "How much more than the control it brings, on average.",
    "95% interval": "For the figure on its left. It stays valid however often you look, and "
    "widens where arms seldom ran together.",
    "Chance to be best": "A belief, given the data so far. It is not an error rate.",
    "Next share": "Its share of the traffic from now on.",
    "Note": "The control, what a warning about it asks for, and whether it has too little data.",
}
_ESTIMATE_HELP = "On the log's average traffic, as if all had run side by side."
_RISK_HELP = "Expected loss: what shipping it would give up on average, against the best."


class Column(NamedTuple):
    """One value and one text for each row. The values are what a reader sorts by.

    `brief` is a heading for where the full one cannot wrap.
    """

    values: Sequence[Any] | np.ndarray
    texts: list[str]
    help: str | None = None
    brief: str | None = None


def tone_of(verdict: Verdict, bandit: Bandit) -> Tone:
    """Green is for a winner alone: a control that is kept is no success."""
    if verdict.action == "investigate":
        return "problem"
    is_a_win = verdict.action == "stop" and verdict.clear_winner
    # A harm is then another arm's.
    if any(not (is_a_win and each.kind == "harm") for each in bandit.faults):
        return "warning"
    return "good" if is_a_win else "note"


def leaderboard_table(
    bandit: Bandit, limit: int | None = None, tolerance: float | None = None, others: bool = False
) -> pd.DataFrame:
    """Ready-formatted text, best first, indexed by each arm's place in the history.

    `attrs["help"]` explains the columns.
    """
    arms = table_order(bandit.leaderboard)[:limit]
    columns = leaderboard_columns(bandit, arms, tolerance, others)
    table = pd.DataFrame({name: column.texts for name, column in columns.items()}, index=arms)
    table.attrs["help"] = {name: column.help for name, column in columns.items() if column.help}
    return table


def leaderboard_columns(
    bandit: Bandit, arms: Integers, tolerance: float | None = None, others: bool = False
) -> dict[str, Column]:
    """Of the main metric, or else of the `others`. The `tolerance` decides the next shares."""
    board, words = bandit.leaderboard, bandit.leaderboard.words
    low, high = board["anytime_low"], board["anytime_high"]
    scale, unit = (1, "") if board.is_amount else (100, "%")
    decimals = _decimals(board)
    labels = [board.arms[arm] for arm in arms.tolist()]
    columns = {words.arm.capitalize(): Column(labels, labels)}

    def add(
        title: str, values: Floats, text: Callable[[float], str], help: str = "", brief: str = ""
    ) -> None:
        title = capitalised(title)
        while title in columns:  # two of the log's metrics may go by one word
            title += "′"
        texts = ["" if math.isnan(x) else text(x) for x in values[arms].tolist()]
        columns[title] = Column(values[arms], texts, help or _HELP.get(title), brief or None)

    def mean(value: float, sign: str = "") -> str:
        return f"{scale * value:{sign}z,.{decimals}f}{unit}"

    has_control = board.control is not None
    rivals = np.where(np.arange(len(board.arms)) == board.control, np.nan, 1.0)
    if others:
        for metric, found in zip(board.evidence.metrics[1:], board.boards.metrics[1:], strict=True):
            as_mean = partial(mean_text, is_amount=metric.is_amount)
            add(words.metric(metric), found["mean"][board.place], as_mean, _ESTIMATE_HELP)
            if has_control:
                lifts = found["lift"][board.place] * rivals
                add(f"Lift in {words.outcomes(metric)}", lifts, lift_text, _HELP["Lift"])
        return columns

    if board.pulls.any() or not board.is_amount:
        add(words.pulls, board.pulls, count)
    if not board.is_amount:
        add(nouns(board)[1], board.logged.sums, count)
    if _departs_from_averages(bandit):
        add("Plain average", board["mean"], mean)
    add(words.metric(board.metric), board.rate, mean, _ESTIMATE_HELP, "Estimate")

    shown = partial(mean, sign="+") if has_control else mean

    def span(low: float, high: float) -> str:
        if has_control and board.has_lifts:
            return lift_span(low, high)
        return "" if math.isnan(low) else f"{shown(low)} to {shown(high)}"

    if has_control:
        key, text = ("lift", lift_text) if board.has_lifts else ("difference", shown)
        low, high = board[f"{key}_low"] * rivals, board[f"{key}_high"] * rivals
        add(key, board[key] * rivals, text)
    spans = list(map(span, low[arms].tolist(), high[arms].tolist()))
    columns["95% interval"] = Column(low[arms], spans, _HELP["95% interval"])
    add("Next share", bandit.next_split(tolerance).shares, share_text)
    best = "Chance to be best"
    add(best + on_main_metric(board), board.p_best, chance, _HELP[best], best)
    title, pulls = _risk_period(bandit)
    floor = bandit.default_tolerance * pulls / 1_000 if board.is_amount else 0.05
    risks = np.where(board.standing.barred, np.nan, board.expected_loss * pulls)
    brief = "At risk" + title.rpartition(" at risk")[2]
    add(title, risks, lambda x: _risk(x, floor), _RISK_HELP, brief)
    if any(notes := _notes(bandit, arms)):
        columns["Note"] = Column(notes, notes, _HELP["Note"])
    return columns


def table_order(board: Leaderboard) -> Integers:
    """Best first, and last of all those that a guardrail rules out."""
    return board.ranking[np.argsort(board.standing.barred[board.ranking], kind="stable")]


def table_remarks(bandit: Bandit) -> str:
    """Where the table could seem to contradict the verdict, or its own counts."""
    board, standing, remarks = bandit.leaderboard, bandit.leaderboard.standing, []
    if barred := board.ranking[standing.barred[board.ranking]].tolist():
        remarks.append(
            f"A guardrail rules out {listed([board.arms[arm] for arm in barred])}. The chances and "
            f"risks are on {board.words.metric(board.metric)} alone, and ignore that."
        )
    elif len(board.arms) > 1 and board.p_best.max() >= LOOKS_SURE and not standing.lead_is_shown:
        remarks.append(
            "A high chance to be best is not yet proof, since luck can bring one for a while. A "
            "lead is proven only once the interval of its lift leaves out zero."
        )
    if _departs_from_averages(bandit):
        remarks.append(
            "The estimates are not plain averages: they compare like with like, such as the same "
            "days, and allow for luck in small samples."
        )
    return " ".join(remarks)


def _decimals(board: Leaderboard) -> int:
    width = (board["credible_high"] - board["credible_low"])[board.leader]
    return decimals_of(width, board.is_amount)


def _departs_from_averages(bandit: Bandit) -> bool:
    """Whether a reader who divides the leading arms' counts would get other figures."""
    board = bandit.leaderboard
    gaps = np.abs(board["mean"] - board.rate)[[board.leader, board.lead.rival, board.reference]]
    last_digit = 10.0 ** -_decimals(board) / (1 if board.is_amount else 100)
    return bandit.confounding is not None or bool((gaps > last_digit).any())


def share_text(share: float) -> str:
    return f"{share:.0%}" if share == 0 or 0.0995 <= share < 0.995 or share == 1 else percent(share)


def _risk_period(bandit: Bandit) -> tuple[str, float]:
    """Such as "Conversions at risk a month", and the trials that this is over."""
    board, daily = bandit.leaderboard, bandit.traffic.trials_a_day
    what = board.words.outcomes(board.metric) if board.is_amount else nouns(board)[1]
    if board.is_amount and (board.sign < 0 or not daily):
        return f"{what} at risk per {board.words.trial}", 1
    if daily:
        return f"{what} at risk a month", MONTH * daily
    return f"{what} at risk per {PULLS_QUOTED:,}", PULLS_QUOTED


def _risk(risk: float, floor: float) -> str:
    return "0" if risk < floor else significant(float(f"{risk:.2g}"))


def _notes(bandit: Bandit, arms: Integers) -> list[str]:
    board = bandit.leaderboard
    checks: dict[str, dict[str, None]] = {}
    for finding in bandit.faults:
        for name in finding.arms:
            is_harm = finding.kind == "harm"
            checks.setdefault(name, {})["harms a guardrail" if is_harm else next_step(finding)] = (
                None
            )

    def remarks(arm: int) -> Iterator[str]:
        if arm == board.control and board.arms[arm].lower() != "control":
            yield "control"
        if board.standing.barred[arm]:
            yield "ruled out"
        yield from checks.get(board.arms[arm], ())
        if board.prior_driven[arm]:
            yield "too little data"
        if board.apart[arm]:
            yield "no overlap"

    return [", ".join(remarks(arm)) for arm in arms.tolist()]


def particulars(finding: Finding) -> str:
    """Which check, which arm and since when."""
    parts = [f"Check: {finding.check}"]
    if finding.arm is not None:
        parts.append(f"Arm: {finding.arm}")
    if finding.time is not None:
        parts.append(f"Began: {str(finding.time.astype('datetime64[m]')).replace('T', ' ')} UTC")
    elif finding.step is not None:
        parts.append(f"Began: step {finding.step:,.0f}")
    return " · ".join(parts)
