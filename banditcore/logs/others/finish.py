"""The further columns of a whole log, as what its records hold."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats
from banditcore.errors import InputError
from banditcore.history.metrics import Metric
from banditcore.history.rebuild import increments
from banditcore.history.records import Outcome
from banditcore.logs.others import naming
from banditcore.logs.others.choice import UNIQUE
from banditcore.logs.others.plan import Other
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.spreads import squares_from
from banditcore.logs.rows.buffer import RowBuffer
from banditcore.text.numbers import plural

ALL_PULLS = (
    "all pulls"  # the field of each row's pulls, where some do not count for the main metric
)


class _Unused(Exception):
    """Its argument says why."""


@dataclass
class Others:
    outcomes: list[Outcome] = field(default_factory=list)
    covariates: dict[str, Floats] = field(default_factory=dict)
    spare: dict[str, np.ndarray] = field(default_factory=dict)


def has_other_outcome(buffer: RowBuffer, layout: Layout) -> Flags:
    """The rows on which some other outcome was logged."""
    found = np.zeros(len(buffer), bool)
    for other in layout.plan.outcomes:
        found |= np.isfinite(buffer[other.field()])
    return found


def carry_to_results(buffer: RowBuffer, layout: Layout, decisions: Flags) -> None:
    """Before a decision's own row is dropped, its result takes the cells that it lacks."""
    if not layout.plan.others:
        return
    rows = np.flatnonzero(decisions)
    ids, first = np.unique(buffer["event_id"][rows], return_index=True)
    source = pd.Index(ids).get_indexer(pd.Index(buffer["event_id"]))
    for other in layout.plan.others:
        values = buffer[other.field()]
        lacks = (values == 0 if other.use == "category" else np.isnan(values)) & (source >= 0)
        values[lacks] = values[rows[first[source[lacks]]]]


def take_others(buffer: RowBuffer, layout: Layout, are_totals: bool) -> Others:
    """Moves them out of the buffer. Why one is of no use after all goes in `buffer.unused`."""
    finisher = _Finisher(buffer, layout, are_totals)
    for other in layout.plan.others:
        try:
            finisher.add(other)
        except _Unused as why:
            if other.is_given:
                buffer.notes.append(f"“{other.column}” was not used. {why}")
            buffer.unused |= dict.fromkeys(other.columns, str(why))
    return finisher.others


class _Finisher:
    def __init__(self, buffer: RowBuffer, layout: Layout, are_totals: bool) -> None:
        self.buffer, self.layout, self.are_totals = buffer, layout, are_totals
        self.others = Others()
        self.all_pulls = buffer.fields.pop(ALL_PULLS, None)

    def add(self, other: Other) -> None:
        values, *rest = (self._cells(other, column) for column in other.columns)
        if self.are_totals and other.use != "outcome":
            raise _Unused("Beside running totals, only outcomes are read.")
        if other.use == "category":
            self.others.spare[other.column] = _codes(values)
        elif other.use == "outcome":
            of_counts = self.layout.shape == "counts"
            outcome = (
                self._of_counts(other, values, rest) if of_counts else self._of_pulls(other, values)
            )
            self._check_news(outcome)
            self.others.outcomes.append(outcome)
        else:
            _check_varies(values)
            # Rows of different sizes compare by their means. A visitor's past must not be divided
            # by their pulls, which the arm can change.
            if other.is_total and "unit" not in self.buffer:
                pulls = self.buffer["pulls"]
                values = (values / np.where(pulls > 0, pulls, np.nan)).astype(values.dtype)
            kind = self.others.covariates if other.use == "covariate" else self.others.spare
            kind[other.column] = values

    def _cells(self, other: Other, column: str) -> np.ndarray:
        """Unreadable cells become NaN, once an outcome's empty ones have been told from them."""
        values = self.buffer.fields.pop(other.field(column))
        if other.use == "category":
            return values
        unreadable = np.isinf(values)
        if other.use == "outcome" and self.layout.shape == "events":
            self._fill_empty(other, values)
        if unreadable.any():
            values[unreadable] = np.nan
            if other.use != "number":
                rows = plural(int(unreadable.sum()), "row")
                self.buffer.notes.append(
                    f"“{column}” is not a number on {rows}, and is unknown there."
                )
        return values

    def _fill_empty(self, other: Other, values: Floats) -> None:
        """Exports leave the order value, or the refund, of a visitor who had none empty."""
        empty = np.isnan(values)
        count = np.count_nonzero(empty)
        filled = len(values) - count
        if not (count and filled and other.in_all_files and naming.may_be_nothing(other.column)):
            return
        if count > filled / 10 and np.count_nonzero(values == 0) < filled / 10:
            values[empty] = 0
            self.buffer.notes.append(f"Where “{other.column}” is empty, it counts as 0.")

    def _of_pulls(self, other: Other, values: Floats) -> Outcome:
        if self.layout.stream == "successes":
            # A value on a pull's row may be repeated on its result's, and must count once.
            is_pull = self.buffer["pulls"] > 0
            is_of_pulls = np.nan_to_num(values[is_pull]).any()
            values = np.where(is_pull, values, 0) if is_of_pulls else np.nan_to_num(values)
        _check_varies(values)
        is_rate = bool(((values == 0) | (values == 1) | np.isnan(values)).all())
        return Outcome(_metric(other, not is_rate), values, self.all_pulls)

    def _of_counts(self, other: Other, values: Floats, rest: list[Floats]) -> Outcome:
        own = rest[0] if other.count else None
        pulls = self.buffer["pulls"] if own is None else own
        if other.is_percent:
            values = values / 100
        sums = values if other.is_total else np.where(pulls == 0, 0, values * pulls)
        is_complete = other.in_all_files and not self.are_totals
        if is_complete and other.is_total and not (sums == 0).any():
            sums = np.nan_to_num(sums)  # a report leaves a count of none empty
        squares = None
        if other.spread:
            spread = np.where(rest[-1] >= 0, rest[-1], np.nan)
            squares = squares_from(other.spread[0], spread, pulls, sums)
            sums = np.where(np.isnan(squares), np.nan, sums)
        sums = np.where(pulls >= 0, sums, np.nan)
        if np.isnan(sums).all():
            raise _Unused("It is empty.")
        outcome = Outcome(_metric(other, squares is not None), sums, own, squares)
        if self.are_totals:
            outcome = self._as_totals(outcome)
        known = ~np.isnan(outcome.sums)
        is_beyond = outcome.sums[known].sum() > pulls[known].sum() or (sums < 0).any()
        if squares is None and is_beyond:
            cause = f"It counts more than one a pull, and no “{other.column}_sd” gives its spread."
            if other.is_given:
                raise InputError(f"“{other.column}” cannot be a guardrail. {cause}")
            raise _Unused(cause)
        return outcome

    def _as_totals(self, outcome: Outcome) -> Outcome:
        """Beside running pulls, a count that often falls is that of one period."""
        series = self.buffer.series()
        if (increments(self.buffer["pulls"], series) < 0).any():
            raise _Unused("Beside running totals that start again or decay, it cannot be followed.")
        counted = outcome.sums if outcome.squares is None else outcome.squares
        if 4 * np.sum(increments(counted, series) < -0.01 * counted) <= len(counted):
            return outcome
        if outcome.squares is not None and outcome.pulls is None:
            raise _Unused("It is no running total, as the pulls are.")
        return outcome.map(
            lambda values: np.asarray(pd.Series(values).groupby(series).cumsum(), np.float64)
        )

    def _check_news(self, outcome: Outcome) -> None:
        sums, main = outcome.sums, self.buffer["successes"]
        if not np.nan_to_num(sums).any():
            raise _Unused("It is always 0.")
        if outcome.metric.margin is not None:
            return
        pulls = self.buffer.fields.get("pulls", 1.0)
        if np.array_equal(sums, main) or np.array_equal(sums, pulls - main):
            raise _Unused("It repeats the main metric.")


def _metric(other: Other, is_amount: bool) -> Metric:
    assert other.metric is not None
    combine = other.metric.combine if is_amount else None
    return replace(other.metric, is_amount=is_amount, combine=combine)


def _check_varies(values: np.ndarray) -> None:
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(least):
        raise _Unused("It is empty.")
    if least == most and not np.isnan(values).any():
        raise _Unused("It is the same on every row.")


def _codes(hashes: np.ndarray) -> np.ndarray:
    codes, found = pd.factorize(hashes)
    if len(found) == 1:
        raise _Unused("It is the same on every row." if found[0] else "It is empty.")
    # A few hashes of a long log are alike by chance, and a few rows are logged twice.
    if len(found) > 0.99 * np.count_nonzero(hashes) and len(found) > 2:
        raise _Unused(UNIQUE)
    return codes.astype(np.int32)
