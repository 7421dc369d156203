"""A log's rows as independent trials, for any one metric.

Ratios, fractions, weights, repeat visits and covariates all change how much a mean can be trusted.
They share one remedy. The variance of each arm's mean is measured from the trials themselves, and
its counts are scaled to the number of plain trials that would have that variance.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, has_fractions, sum_by
from banditcore.errors import InputError
from banditcore.evidence.covariates import predictable_part
from banditcore.evidence.totals import Totals
from banditcore.evidence.visitors import Visitors
from banditcore.history.amounts import POOLED_VARIANCE_WEIGHT
from banditcore.history.combining import combine_rewards
from banditcore.history.metrics import Cap
from banditcore.history.records import Outcome, Records
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option

# At the z of an any-time interval, Student's t² is about 1 + this / degrees of freedom times z².
STUDENT_WIDENING = 6.0


@dataclass(frozen=True, eq=False)
class Trials:
    """Arrays have one value per record, unless marked. A visitor who counts as a single trial is
    counted at their first row."""

    records: Records
    group: Integers
    stratum: Integers  # a period within a segment
    cell: Integers
    rows_are_units: bool  # each row is one draw of an arm, and not a total of many
    has_single_pulls: bool
    visitors: Visitors | None = None
    once: Flags | None = None  # for each visitor: whether they count as a single trial
    dropped: Flags | None = None  # for each visitor: whether they are left out for meeting two arms
    weight: Floats | None = None

    @property
    def traffic(self) -> Floats:
        """The number of assignments to an arm that each row stands for."""
        pulls = self.records.pulls
        return self._placed(np.minimum(pulls, 1) if self.rows_are_units else pulls, 1.0)

    def rows(self, outcome: Outcome, as_amount: bool) -> Totals:
        """Each row's contribution to the moments, before scaling to effective trials."""
        pulls = self.records.pulls if outcome.pulls is None else outcome.pulls
        sums, squares = outcome.sums, outcome.squares
        if (missing := np.isnan(sums)).any():
            pulls, sums = np.where(missing, 0, pulls), np.where(missing, 0, sums)
            squares = None if squares is None else np.where(missing, 0, squares)
        if self.visitors is not None:
            pulls, sums = self._by_visitor(self.visitors, outcome, pulls, sums)
        if cap := outcome.metric.cap:
            sums = self._capped(sums, pulls, cap, as_amount)
        if as_amount and (squares is None or self.visitors is not None or cap):
            squares = sums**2 / np.maximum(pulls, 1)
        rows = Totals(pulls, sums, squares if as_amount else None)
        weight = self.weight
        return rows if weight is None else rows.map(lambda values: values * weight)

    def effective(self, outcome: Outcome, as_amount: bool) -> tuple[Totals, Floats]:
        """The rows less what covariates predict, and for each arm the number of independent trials
        that one pull is worth (1 / design effect)."""
        rows, arm = self.rows(outcome, as_amount), self.records.arm
        weight = 1.0 if self.weight is None else self.weight
        is_ratio = self.rows_are_units and bool((rows.pulls > weight).any())
        is_graded = not as_amount and self.has_single_pulls and has_fractions(rows.sums)
        is_measured = is_ratio or is_graded or self.weight is not None
        has_repeats = self.once is not None and not self.once.all()
        covariates = self.records.covariates if self.rows_are_units else {}
        if not (is_measured or has_repeats or covariates):
            return rows, np.ones(arm.max(initial=-1) + 1)

        arms = rows.map(lambda values: sum_by(arm, values))
        counted = rows.pulls > 0
        residual = rows.sums - arms.mean[arm] * rows.pulls
        nominal = actual = arms.pulls * arms.variance
        group = np.zeros(len(nominal), np.int64)
        group[arm] = self.group
        if is_measured:
            freedom = np.maximum(sum_by(self.group, counted) - np.bincount(group), 1)[group]
            actual = sum_by(arm, residual**2) * (1 + STUDENT_WIDENING / freedom) + nominal / freedom
        if is_ratio and not as_amount:  # a visitor's pulls are worth at most independent ones
            actual = np.maximum(actual, nominal)
        if covariates:
            within = self.group, self.stratum, self.cell
            part = predictable_part(
                covariates.values(), residual, np.where(counted, weight, 0.0), *within
            )
            actual = actual - sum_by(arm, part * (2 * residual - part))
            residual, mean = residual - part, arms.mean[arm]
            squares = None if rows.squares is None else rows.squares - 2 * mean * part
            rows = Totals(rows.pulls, rows.sums - part, squares)
        effect = _shrunk_ratio(actual, nominal, arms.informative, group)
        if has_repeats and self.visitors is not None:
            effect *= _repeat_effect(residual, rows.pulls, arm, self.visitors.of_row, group)[group]
        return rows, 1 / effect

    def each_pull(self) -> "Trials":
        """These trials with every pull counted in its own period, for studying change over time.

        Early visitors have had longer to succeed, so counting each visitor at their first pull
        would look like a falling rate.
        """
        once = None if self.visitors is None else self.visitors.is_dominant
        return replace(self, once=once, dropped=None, weight=None)

    def _placed(self, of_rows: Floats, of_visitors: Floats | float) -> Floats:
        """`of_rows`, except for visitors who count once: their first row gets their value in
        `of_visitors`, and their other rows get 0."""
        if self.visitors is None or self.once is None:
            return of_rows
        counted = self.once if self.dropped is None else self.once & ~self.dropped
        values = np.where(self.once[self.visitors.of_row], 0.0, of_rows)
        values[self.visitors.first_rows] += counted * of_visitors
        return values

    def _by_visitor(
        self, visitors: Visitors, outcome: Outcome, pulls: Floats, sums: Floats
    ) -> tuple[Floats, Floats]:
        metric, count = outcome.metric, len(visitors.pulls)
        seen, total = (sum_by(visitors.of_row, each, count) for each in (pulls, sums))
        trials, mean = (seen > 0).astype(np.float64), total / np.maximum(seen, 1)
        is_graded = not metric.is_amount and has_fractions(sums)
        rule = metric.combine if is_graded else metric.visitor_rule
        if not (self.has_single_pulls or metric.combine) and seen.max() > 1:
            trials, reward = np.where(visitors.is_dominant, trials, seen), total  # a ratio metric
        elif rule in ("max", "first", "last"):
            known = ~np.isnan(outcome.sums)
            reward = combine_rewards(sums[known], visitors.of_row[known], count, rule)
        else:
            reward = total if rule == "sum" or (rule is None and metric.sign > 0) else mean
        reward = np.nan_to_num(np.where(visitors.is_dominant, mean, reward)) * (seen > 0)
        return self._placed(pulls, trials), self._placed(sums, reward)

    def _capped(self, sums: Floats, pulls: Floats, cap: Cap, as_amount: bool) -> Floats:
        """The amounts, capped. All arms of a group share one limit, so that the cap favours
        none."""
        if not (as_amount and self.rows_are_units) or pulls.max() > 1:
            raise InputError(Message(Option("cap"), " needs a log of single amounts."))
        limit = np.full(int(self.group.max()) + 1, cap.value)
        paid = sums != 0
        if not cap.is_percentile and 2 * (cut := np.sum(sums > cap.value)) > paid.sum():
            cause = f" would cut {percent(cut / paid.sum())} of the amounts, and not only the large"
            raise InputError(
                Message(
                    Option("cap", f"{cap.value:g}"),
                    f"{cause} ones. For a percentile, write ",
                    Option("cap", "99%"),
                    ".",
                )
            )
        if cap.is_percentile:
            found = pd.Series(sums[paid]).groupby(self.group[paid]).quantile(cap.value / 100)
            limit = found.reindex(range(len(limit)), fill_value=np.inf).to_numpy()
        return np.minimum(sums, limit[self.group])


def _shrunk_ratio(actual: Floats, nominal: Floats, outcomes: Floats, group: Integers) -> Floats:
    """Each arm's ratio of actual to nominal variance, shrunk toward its group's ratio while the arm
    has few outcomes."""

    def ratio(top: Floats, bottom: Floats) -> Floats:
        return np.where(bottom > 0, np.maximum(top, 1e-9 * bottom) / np.maximum(bottom, 1e-300), 1)

    pooled = ratio(sum_by(group, actual), sum_by(group, nominal))[group]
    trust = outcomes / (outcomes + POOLED_VARIANCE_WEIGHT)
    return trust * ratio(actual, nominal) + (1 - trust) * pooled


def _repeat_effect(
    residual: Floats, pulls: Floats, arm: Integers, visitor: Integers, group_of_arm: Integers
) -> Floats:
    """How much repeat visits widen the variance of each group's differences: at least 1.

    It is the cluster-robust variance of each arm against the rest, over the same for single
    pulls. A visitor's own level cancels out where their pulls are spread over the arms.
    """
    group, served = group_of_arm[arm], sum_by(arm, pulls)
    share = served / np.maximum(sum_by(group_of_arm, served), 1)[group_of_arm]
    offset = sum_by(group_of_arm, share**2)[group] - 2 * share[arm]
    pair = pd.factorize(visitor * len(served) + arm)[0]
    on_arm, in_all = (sum_by(key, residual)[key] for key in (pair, visitor))
    clustered = sum_by(group, residual * (on_arm + offset * in_all))
    independent = sum_by(group, residual**2 * (1 + offset))
    return np.maximum(clustered / np.where(independent > 0, independent, np.inf), 1)
