"""Which of a log's further columns differ between the arms, in each group."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, sum_by
from banditcore.checks.context import CheckContext
from banditcore.checks.spare_columns.balance import Levels, Strata, z_of_rows
from banditcore.checks.spare_columns.draws import Draws
from banditcore.checks.spare_columns.spread import assumed_variance, lacks_a_spread, z_by_variance
from banditcore.history.records import Outcome, Records
from banditcore.inference.lift import contrast
from banditcore.logs.others import naming

FALSE_ALARMS = 0.015  # the chance that any column of a sound group seems to differ, at one look


class Screen:
    """Results have one value a group. `unknown` are the places of the metrics with no direction."""

    def __init__(self, context: CheckContext, records: Records, unknown: list[int]) -> None:
        self.context, self.draws, self.arms = (
            context,
            Draws.of(context, records),
            len(context.group),
        )
        # Each kind of column gets an equal part, so that many spare ones do not hide an outcome.
        self.kinds = sum(map(bool, (records.spare, records.covariates, unknown)))

    def bar(self, tests: float) -> Floats:
        """The z that each arm must pass, where its kind of column has this many tests."""
        sizes, which = np.unique(self.context.sizes, return_inverse=True)
        shares = FALSE_ALARMS / (2 * self.kinds * tests * np.where(sizes > 2, sizes, 1))
        return -np.array(list(map(NormalDist().inv_cdf, shares)))[which][self.context.group]

    def excess(self, values: np.ndarray, levels: Levels, columns: int) -> Floats:
        """(arms, features): each z of `Strata.z` over its bar, so that over 1 is a difference."""
        draws, bars = self.draws, self._bars(levels, columns)
        if draws.are_single or levels.rank is None:
            return self._strata.z(levels) / bars
        z = z_of_rows(values, draws.pulls, draws.arm, draws.period, self.arms)
        return np.column_stack([np.zeros((self.arms, levels.count)), z / self.bar(columns)])

    def in_any_arm(self, excess: Floats) -> Floats:
        return self.context.total(excess.reshape(self.arms, -1).max(axis=1), np.maximum)

    def beyond_the_reward(self, values: np.ndarray, levels: Levels, columns: int) -> Flags:
        """False where the column only follows the main metric, being alike among equal rewards."""
        draws = self.draws
        if draws.are_single:
            return self.in_any_arm(self._by_reward.z(levels) / self._bars(levels, columns)) > 1
        if levels.rank is None:
            return np.ones(len(self.context.sizes), bool)
        per_reward = values / np.where(draws.reward != 0, draws.reward, np.nan)
        z = z_of_rows(per_reward, draws.pulls, draws.arm, draws.period, self.arms)
        return self.in_any_arm(z / self.bar(columns)) > 1

    def clear_excess(self, column: str, values: Floats, columns: int) -> Floats:
        """As `excess`, for each group that `lacks_a_spread`, and 0 if it follows the reward."""
        draws, records = self.draws, self.draws.records
        if not self.lacks_a_spread.any() or values.dtype.kind != "f":
            return np.zeros(len(self.context.sizes))
        variance = assumed_variance(column, values, records, self.context.group[records.arm])
        rewards = [] if naming.is_time(column) else [np.where(draws.reward, draws.reward, np.nan)]
        found = []
        for per in (np.ones(1), *rewards):
            own = values[draws.rows] / per, variance[draws.rows] / per**2
            z = z_by_variance(*own, draws.pulls, draws.arm, draws.period, self.arms)
            found.append(self.in_any_arm(z / self.bar(columns)))
        # A gain that lags the reward is then weighed as any guardrail is, at that lower bar.
        is_gain = naming.goal_in(column) == "maximize"
        return (found[-1] if is_gain else np.min(found, axis=0)) * self.lacks_a_spread

    @cached_property
    def lacks_a_spread(self) -> Flags:
        context = self.context
        found = lacks_a_spread(context.history, self.draws.records, context.group)
        return found & (not self.draws.are_single)

    def beyond_the_policy(self, levels: Levels, excess: Floats, columns: int) -> Flags:
        """False where logged propensities account for the difference, which weights allow for."""
        draws, found = self.draws, np.zeros(len(self.context.sizes), bool)
        if (weight := draws.inverse_propensity) is None:
            return ~found
        for feature in np.flatnonzero((excess > 1).any(axis=0)).tolist():
            is_rank = feature == levels.count and levels.rank is not None
            of_levels = levels.rank if is_rank else np.eye(levels.count)[feature]
            own = np.asarray(of_levels)[levels.of_row]
            z = z_of_rows(own, weight, draws.arm, draws.stratum, self.arms)
            z *= (excess[:, feature] > 1) / self._bars(levels, columns)[:, feature]
            found |= self.in_any_arm(z) > 1
        return found

    def outcome_excess(self, place: int, outcome: Outcome, columns: int) -> Floats:
        """As `excess`, for each group, by the comparison that gives the metric its lift."""
        found, bar = np.zeros(len(self.context.sizes)), self.bar(columns)
        for boards in dict.fromkeys(each.boards for each in self.context.boards):
            groups, decision = boards.evidence.groups, boards.decision
            z = bar[self.context.bounds[groups], None]
            posterior = decision.estimates[place].posterior
            gap, low, high = contrast(posterior, decision.reference[:, None], z).difference()
            reach = np.where(gap > 0, gap - low, high - gap)
            found[groups] = np.nan_to_num(np.abs(gap) / np.maximum(reach, 1e-300)).max(axis=1)
        if (found > 1).any():
            pulls = self.draws.records.pulls if outcome.pulls is None else outcome.pulls
            values = self.draws.mean(outcome.sums, pulls)
            found *= self.beyond_the_reward(values, Levels.of(values), columns)
        return found

    @cached_property
    def same_arm(self) -> Floats:
        """For each draw, the chance that two of its stratum have the same arm."""
        strata = self._strata
        shares = strata.cell_size / strata.size[strata.cell_stratum]
        return sum_by(strata.cell_stratum, shares**2)[self.draws.stratum]

    def _bars(self, levels: Levels, columns: int) -> Floats:
        """A number's rank gets most of its column's part, since most differences show there."""
        if levels.rank is None:
            return np.tile(self.bar(columns * levels.count)[:, None], levels.count)
        each = np.tile(self.bar(5 * columns * levels.count)[:, None], levels.count)
        return np.column_stack([each, self.bar(1.25 * columns)])

    @cached_property
    def _strata(self) -> Strata:
        return Strata(self.draws.arm, self.draws.stratum, self.arms)

    @cached_property
    def _by_reward(self) -> Strata:
        rewards = Levels.of(self.draws.reward)
        stratum = pd.factorize(self.draws.stratum * rewards.count + rewards.of_row)[0]
        return Strata(self.draws.arm, stratum, self.arms)
