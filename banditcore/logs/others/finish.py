"""The further columns of a whole log, as what its records hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.history.metrics import Metric
from banditcore.history.rebuild import increments
from banditcore.history.records import FILLED, Outcome
from banditcore.logs.others import naming
from banditcore.logs.others.choice import UNIQUE, text_refusal
from banditcore.logs.others.plan import Other, Unchecked
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.spreads import squares_from
from banditcore.logs.rows.buffer import RowBuffer
from banditcore.text.numbers import plural

ALL_PULLS = (
    "all pulls"  # the field of each row's pulls, where some do not count for the main metric
)
_ONE_SIGN = 0.9  # of a cost's size, that is below zero where it is logged as a negative number


class _Unused(Exception):
    """Its argument says why."""


class _NoSpread(Exception):
    """An outcome in a table of counts has turned out to be no rate."""


@dataclass
class Others:
    outcomes: list[Outcome] = field(default_factory=list)
    covariates: dict[str, Floats] = field(default_factory=dict)
    spare: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, Mapping[int, str]] = field(default_factory=dict)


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
    if holdout := layout.plan.holdout:
        buffer.notes.append("The rows on which “{}” is “{}” count as one arm.".format(*holdout[:2]))
    for other in layout.plan.others:
        try:
            finisher.add(other)
        except _Unused as why:
            if other.is_given:
                buffer.notes.append(f"“{other.column}” was not used. {why}")
            buffer.unused |= dict.fromkeys(other.columns, why.args[0])
    return finisher.others


class _Finisher:
    def __init__(self, buffer: RowBuffer, layout: Layout, are_totals: bool) -> None:
        self.buffer, self.layout, self.are_totals = buffer, layout, are_totals
        self.others = Others()
        self.all_pulls = buffer.fields.pop(ALL_PULLS, None)

    def add(self, other: Other) -> None:
        if other.use in ("number", "outcome") and self.layout.shape == "events":
            other = self._if_text(other)
        values, *rest = (self._cells(other, column) for column in other.columns)
        if self.are_totals and other.use in ("category", "covariate"):
            raise _Unused("Beside running totals, only counts and amounts are read.")
        if other.use == "category":
            return self._add_category(other, values)
        other, values = self._by_size(other, values)
        if other.use != "outcome":
            return self._add_number(other, values)
        of_counts = self.layout.shape == "counts"
        try:
            outcome = (
                self._of_counts(other, values, rest) if of_counts else self._of_pulls(other, values)
            )
        except _NoSpread:
            return self._add_number(other, values)
        self._check_news(outcome, other)
        return self.others.outcomes.append(outcome)

    def _if_text(self, other: Other) -> Other:
        """A column that is empty in the first rows may hold dates or words further on."""
        values = self.buffer[other.field()]
        texts = np.count_nonzero(np.isinf(values))
        if not texts or texts <= np.count_nonzero(np.isfinite(values)):
            return other
        self.buffer.fields[other.field()] = (~np.isnan(values)).astype(values.dtype)
        return replace(other, is_filled=True)

    def _by_size(self, other: Other, values: Floats) -> tuple[Other, Floats]:
        """Accounts write a refund as a negative number, and then the lowest is the worst."""
        metric, name = other.metric, other.column
        goal = metric.goal if metric else None
        if other.use == "covariate" or goal == "maximize" or not np.fmin.reduce(values) < 0:
            return other, values
        if not (naming.is_outcome(name) and naming.goal_in(name) == "minimize"):
            return other, values
        below = -np.nansum(np.minimum(values, 0)) / np.nansum(np.abs(values))
        if below >= _ONE_SIGN and not naming.may_be_a_gain_below_zero(name):
            self.buffer.notes.append(f"“{name}” is logged below zero, and is judged by its size.")
            return other, 0 - values
        if metric and below > 1 - _ONE_SIGN and not other.is_given:
            other = replace(other, metric=replace(metric, goal=None, role="other"))
        return other, values

    def _add_number(self, other: Other, values: Floats) -> None:
        _check_varies(values)
        pulls = self.buffer.fields.get("pulls", np.ones(1))
        if self.are_totals:
            series, kind = self._series(), values.dtype
            pulls = increments(pulls, series)
            if other.is_total and _runs_on(np.abs(values), series):
                values = increments(values, series).astype(kind)
        # Rows of different sizes compare by their means. A visitor's past must not be divided
        # by their pulls, which the arm can change.
        if other.is_total and "unit" not in self.buffer:
            values = (values / np.where(pulls > 0, pulls, np.nan)).astype(values.dtype)
        found = self.others.covariates if other.use == "covariate" else self.others.spare
        found[other.column] = values
        if other.is_filled:
            self.others.labels[other.column] = FILLED

    def _add_category(self, other: Other, hashes: np.ndarray) -> None:
        codes, found = pd.factorize(hashes)
        if len(found) == 1:
            raise _Unused("It is the same on every row." if found[0] else "It is empty.")
        filled = ~np.isin(hashes, other.blanks)
        # A few hashes of a long log are alike by chance, and a few rows are logged twice.
        if len(found) > 0.99 * np.count_nonzero(filled) and len(found) > 2:
            if filled.all() or self.layout.shape != "events":
                raise _Unused(UNIQUE)
            return self._add_number(replace(other, is_filled=True), filled.astype(np.float32))
        self.others.spare[other.column] = codes.astype(np.int32)
        known = np.flatnonzero(np.isin(found, list(other.labels))).tolist()
        self.others.labels[other.column] = {code: other.labels[found[code]] for code in known}
        return None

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
        if other.gaps and (is_empty := np.isnan(values)).any() and not is_empty.all():
            self.others.spare[other.gaps] = is_empty.astype(np.float32)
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
            raise _NoSpread
        return outcome

    def _as_totals(self, outcome: Outcome) -> Outcome:
        """Beside running pulls, a count that often falls is that of one period."""
        series = self._series()
        if _runs_on(outcome.sums if outcome.squares is None else outcome.squares, series):
            return outcome
        if outcome.squares is not None and outcome.pulls is None:
            raise _Unused(Unchecked("It is no running total, as the pulls are."))
        return outcome.map(
            lambda values: np.asarray(pd.Series(values).groupby(series).cumsum(), np.float64)
        )

    def _series(self) -> Integers:
        series = self.buffer.series()
        if (increments(self.buffer["pulls"], series) < 0).any():
            why = "Beside running totals that start again or decay, it cannot be followed."
            raise _Unused(Unchecked(why))
        return series

    def _check_news(self, outcome: Outcome, other: Other) -> None:
        sums, main = outcome.sums, self.buffer["successes"]
        if not ((sums > 0).any() or (sums < 0).any()):
            raise _Unused("It is always 0.")
        if other.is_filled and other.is_given and np.array_equal(sums, main != 0):
            raise text_refusal(other.column, [])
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


def _runs_on(values: Floats, series: Integers) -> bool:
    return bool(4 * np.sum(increments(values, series) < -0.01 * values) <= len(values))
