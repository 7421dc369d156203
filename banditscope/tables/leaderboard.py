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
from banditcore.text.numbers import chance, count, significant
from banditcore.text.rewards import decimals_of, lift_span, lift_text
from banditcore.verdict.phrases import MONTH, nouns

ACTION_TONES: dict[str, Literal["good", "note", "problem"]] = {
    "stop": "good",
    "continue": "note",
    "investigate": "problem",
    "none": "note",
}
PULLS_QUOTED = 10_000
_RISK = "Expected loss: what shipping this arm would give up on average, against the best"
COLUMN_HELP = {
    "Plain average": "All its rewards over all its pulls, whenever and to whomever it was served.",
    "Estimate": "Its mean reward on the log's average traffic, as if all had run side by side.",
    "Lift": "How much more than the control it brings, as a share of the control's.",
    "Difference": "How much more than the control it brings, for each pull.",
    "95% interval": "For the figure on its left. It stays valid however often you look, and "
    "widens where arms seldom ran together.",
    "P(best)": "The chance that this arm is the best.",
    "Risk a month": f"{_RISK}, at recent traffic.",
    "Risk a pull": f"{_RISK}.",
    f"Risk per {PULLS_QUOTED:,}": f"{_RISK}, in {PULLS_QUOTED:,} pulls.",
    "Note": "The control, checks that warn of this arm, and whether the prior outweighs its data.",
}


class Column(NamedTuple):
    """One value and one text for each row. The values are what a reader sorts by."""

    values: Sequence[Any] | np.ndarray
    texts: list[str]


def leaderboard_table(bandit: Bandit, limit: int | None = None) -> pd.DataFrame:
    """Ready-formatted text, best first, indexed by each arm's place in the history."""
    arms = bandit.leaderboard.ranking[:limit]
    columns = leaderboard_columns(bandit, arms)
    return pd.DataFrame({name: column.texts for name, column in columns.items()}, index=arms)


def leaderboard_columns(bandit: Bandit, arms: Integers) -> dict[str, Column]:
    board = bandit.leaderboard
    low, high = board["anytime_low"], board["anytime_high"]
    width = (board["credible_high"] - board["credible_low"])[board.leader]
    scale, unit = (1, "") if board.is_amount else (100, "%")
    decimals = decimals_of(width, board.is_amount)

    def column(values: Floats, text: Callable[[float], str]) -> Column:
        return Column(
            values[arms], ["" if math.isnan(x) else text(x) for x in values[arms].tolist()]
        )

    def mean(value: float, sign: str = "") -> str:
        return f"{scale * value:{sign}z,.{decimals}f}{unit}"

    names = [board.arms[arm] for arm in arms.tolist()]
    columns = {"Arm": Column(names, names)}
    if board.pulls.any() or not board.is_amount:
        columns["Pulls"] = column(board.pulls, count)
    if not board.is_amount:
        columns[nouns(board)[1].capitalize()] = column(board.logged.sums, count)
    if bandit.confounding:
        columns["Plain average"] = column(board["mean"], mean)
    columns["Estimate"] = column(board.rate, mean)

    has_control = board.control is not None
    shown = partial(mean, sign="+") if has_control else mean

    def span(low: float, high: float) -> str:
        if has_control and board.has_lifts:
            return lift_span(low, high)
        return "" if math.isnan(low) else f"{shown(low)} to {shown(high)}"

    if has_control:
        key, text = ("lift", lift_text) if board.has_lifts else ("difference", shown)
        others = np.where(np.arange(len(board.arms)) == board.control, np.nan, 1.0)
        low, high = board[f"{key}_low"] * others, board[f"{key}_high"] * others
        columns[key.capitalize()] = column(board[key] * others, text)
    spans = list(map(span, low[arms].tolist(), high[arms].tolist()))
    columns["95% interval"] = Column(low[arms], spans)
    columns["P(best)"] = column(board.p_best, chance)
    title, pulls = _risk_period(bandit)
    floor = bandit.default_tolerance * pulls / 1_000 if board.is_amount else 0.05
    columns[title] = column(board.expected_loss * pulls, lambda x: _risk(x, floor))
    if any(notes := _notes(bandit, arms)):
        columns["Note"] = Column(notes, notes)
    return columns


def _risk_period(bandit: Bandit) -> tuple[str, float]:
    board, daily = bandit.leaderboard, bandit.traffic.trials_a_day
    if daily and (board.sign > 0 or not board.is_amount):
        return "Risk a month", MONTH * daily
    return ("Risk a pull", 1) if board.is_amount else (f"Risk per {PULLS_QUOTED:,}", PULLS_QUOTED)


def _risk(risk: float, floor: float) -> str:
    return "0" if risk < floor else significant(float(f"{risk:.2g}"))


def _notes(bandit: Bandit, arms: Integers) -> list[str]:
    board = bandit.leaderboard
    checks: dict[str, dict[str, None]] = {}
    for finding in bandit.faults:
        for name in finding.arms:
            checks.setdefault(name, {})[finding.check] = None

    def remarks(arm: int) -> Iterator[str]:
        if arm == board.control:
            yield "control"
        yield from checks.get(board.arms[arm], ())
        if board.prior_driven[arm]:
            yield "mostly prior"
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
