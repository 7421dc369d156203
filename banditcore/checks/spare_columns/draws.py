"""A log's rows as the draws of an arm that they record, each in the stratum it is compared in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.checks.context import CheckContext
from banditcore.evidence.gather import propensity_weights, rows_are_units, segments_of
from banditcore.evidence.periods import period_of
from banditcore.history.combining import pull_of_each
from banditcore.history.records import Records

RARE = 0.1  # of the rows


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays have one value a draw. A visitor who stays on one arm is one, at their first row.

    Unless they `are_single`, the rows are totals of many pulls each.
    """

    records: Records
    rows: Integers  # places in the records
    owner: Integers | None  # each record's draw, where some draws have several
    are_single: bool
    arm: Integers
    period: Integers  # within a segment of a group
    stratum: Integers  # a run of such periods with one split
    group_of_arm: Integers
    inverse_propensity: Floats | None

    @classmethod
    def of(cls, context: CheckContext, records: Records) -> Self:
        group, boards = context.group[records.arm], context.boards
        tables = [each.boards.estimate.stratum[each.place] for each in boards]
        edges = [each.boards.evidence.edges[each.place] for each in boards]
        starts = np.cumsum([0, *(each.size for each in tables)])
        lengths = np.array([each.shape[1] for each in tables])
        period = starts[group] + segments_of(records, context)[0] * lengths[group]
        period += period_of(records.step, group, edges)
        strata = np.concatenate([each.ravel() + starts[at] for at, each in enumerate(tables)])

        rows, owner, visitors = np.arange(len(group)), None, context.visitors
        if visitors is not None and visitors.sticky.any():
            first = np.where(visitors.sticky[group], visitors.first_rows[visitors.of_row], rows)
            owner, rows = pd.factorize(first)
        elif context.history.has_single_pulls and records.successes[records.pulls == 0].any():
            pull = pull_of_each(records.arm, records.unit, records.pulls > 0)
            owner, rows = pd.factorize(pull.astype(np.int64))
        elif not records.pulls.all():
            rows = np.flatnonzero(records.pulls)
        weights = propensity_weights(context.history)
        return cls(
            records,
            rows,
            owner,
            rows_are_units(context, records),
            records.arm[rows].astype(np.int64),
            period[rows],
            pd.factorize(strata[period[rows]])[0],
            context.group,
            None if weights is None else weights[rows],
        )

    @cached_property
    def group(self) -> Integers:
        return self.group_of_arm[self.arm]

    @cached_property
    def pulls(self) -> Floats:
        return self.records.pulls[self.rows]

    @cached_property
    def reward(self) -> Floats:
        return self.mean(self.records.successes, self.records.pulls)

    def mean(self, sums: Floats, pulls: Floats) -> Floats:
        """Each draw's, from the records' sums. NaN where it has none."""
        known = ~np.isnan(sums)
        sums, pulls = (
            each[self.rows] if self.owner is None else sum_by(self.owner, each)
            for each in (np.where(known, sums, 0), np.where(known, pulls, 0))
        )
        return sums / np.where(pulls > 0, pulls, np.nan)

    def of_column(self, values: np.ndarray) -> np.ndarray:
        """Each draw's value. A rare flag counts on any of a visitor's rows, not just the first."""
        own = values[self.rows]
        if self.owner is None or values.dtype.kind != "f":
            return own
        is_set = values == 1
        if is_set.mean() > RARE or np.count_nonzero(np.nan_to_num(values)) > is_set.sum():
            return own
        return np.where(sum_by(self.owner, is_set) > 0, 1, own)

    def by_group(self, values: Floats | Flags) -> Floats:
        return sum_by(self.group, values, int(self.group_of_arm[-1]) + 1)

    def within_cells(self, values: Floats) -> Floats:
        """Each value less the mean of its arm in its stratum, or 0 where it is missing."""
        return centred(values, self._cell, np.ones(len(values)))

    @cached_property
    def _cell(self) -> Integers:
        return pd.factorize(self.stratum * len(self.group_of_arm) + self.arm)[0]


def centred(values: Floats, within: Integers, weight: Floats) -> Floats:
    """Each value less the weighted mean of its kind, or 0 where it is missing."""
    known = np.isfinite(values)
    values, weight = np.where(known, values, 0), weight * known
    mean = sum_by(within, weight * values) / np.maximum(sum_by(within, weight), 1e-300)
    return (values - mean[within]) * known
