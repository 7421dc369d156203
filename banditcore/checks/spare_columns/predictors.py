"""Spare columns that predict the reward, and so would shorten the test."""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description
from banditcore.checks.spare_columns.balance import Levels
from banditcore.checks.spare_columns.draws import Draws
from banditcore.checks.spare_columns.facts import OfColumn
from banditcore.text.durations import DAY
from banditcore.text.numbers import plural
from banditcore.text.options import Message

MIN_SAVING = 0.05  # of the variance, and so of the test's length
BEYOND_CHANCE = 20.0  # in χ², over twice its degrees of freedom
COPY = 0.98  # a column that explains more is the reward under another name


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor(OfColumn):
    """Its `strength` is the share of the reward's variance that it explains."""

    is_number: bool

    def describe(self, builder: FindingBuilder) -> Description:
        days = float(np.ptp(builder.board.evidence.seconds)) / DAY
        saving = (
            f"the same evidence would take {self.strength:.0%} fewer {builder.board.words.pulls}"
        )
        if days * self.strength >= 1:
            saved = plural(min(round(days * self.strength), round(days) - 1), "day")
            saving += f", which would have saved {saved} of the {round(days):,} so far"
        return Description(
            f"{self.name} could shorten the test",
            f"{self.name} is alike across the arms, and predicts the main metric. Allowing for it, "
            f"{saving}.",
            Message(
                "If it was settled before the arm was shown, use it with ",
                self.option(builder, "covariate" if self.is_number else "segment"),
                ". If the arm can change it, leave it alone: it would hide the arm's own effect.",
            ),
        )


def explained(draws: Draws, residual: Floats, values: np.ndarray, levels: Levels) -> Floats:
    """The share of each group's variance that the column explains, or 0 if not worth a word."""
    total, rows = draws.by_group(residual**2), draws.by_group(np.ones(len(residual)))
    place, shape = draws.group * levels.count + levels.of_row, (len(rows), levels.count)

    def by_level(of_rows: Floats) -> Floats:
        return sum_by(place, of_rows, shape[0] * shape[1]).reshape(shape)

    if levels.rank is None:
        sizes = by_level(np.ones(len(place)))
        terms = np.count_nonzero(sizes, axis=1) - 1.0
        found = (by_level(residual) ** 2 / np.maximum(sizes, 1)).sum(axis=1) * levels.is_exact
    else:
        terms, found = np.ones(len(rows)), np.zeros(len(rows))
        missing = np.isnan(values)
        for term in (values, missing * 1.0) if missing.any() else (values,):
            x = draws.within_cells(term)
            found += draws.by_group(x * residual) ** 2 / np.maximum(draws.by_group(x**2), 1e-300)
    share = found / np.maximum(total, 1e-300)
    if (share < MIN_SAVING).all():
        return np.zeros(len(rows))
    is_sure = share * rows > BEYOND_CHANCE + 2 * terms
    share -= terms / np.maximum(rows, 1)
    # What is filled in only after a reward, as an order's size is, was not known beforehand.
    is_afterwards = np.count_nonzero(by_level(draws.reward == 0), axis=1) == 1
    is_afterwards &= draws.by_group(draws.reward == 0) > rows / 10
    return share * (is_sure & (share >= MIN_SAVING) & (share < COPY) & ~is_afterwards)
