"""The further columns of a group that is read in parts, tested on the sums of all of them.

The tests are those of `checks.spare_columns`, with the part as one more stratum. A slight
difference between the arms shows in millions of rows, though no part shows it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.context import CheckContext
from banditcore.checks.spare_columns.balance import MAX_LEVELS, Levels, Strata
from banditcore.checks.spare_columns.draws import centred
from banditcore.checks.spare_columns.facts import (
    Clustered,
    OfColumn,
    Undirected,
    UnequalBefore,
    Unexplained,
    goal_of,
)
from banditcore.checks.spare_columns.nesting import nesting
from banditcore.checks.spare_columns.one_value import OneValue, most_out_of_line, reward_sums
from banditcore.checks.spare_columns.screen import Screen
from banditcore.decision.doubt import Version, favourite
from banditcore.decision.ranking import recounted
from banditcore.history.records import Outcome
from banditcore.logs.options import LogOptions

Hashes = dict[str, np.ndarray]  # of each column of categories, whose codes differ between parts


class Cut:
    """The levels that the first part gives a column, for every part."""

    def __init__(self, values: np.ndarray) -> None:
        self.is_number = values.dtype.kind == "f"
        levels = Levels.of(values if self.is_number else pd.factorize(values)[0])
        tops = pd.Series(values).groupby(levels.of_row).max()
        self.tops = tops[tops.index < (levels.count - 2 if self.is_number else MAX_LEVELS)]
        self.like = replace(levels, of_row=levels.of_row[:0].copy())

    def levels(self, values: np.ndarray) -> Levels:
        last = self.like.count - 1
        if self.is_number:
            level = np.where(np.isnan(values), last, np.searchsorted(self.tops, values))
        else:
            level = pd.Index(self.tops).get_indexer(pd.Index(values)) % (last + 1)
        return replace(self.like, of_row=level)


def balance_sums(strata: Strata, levels: Levels, values: Floats | None = None) -> Floats:
    """(arms, 3, features): the surplus, variance and skew behind `Strata.z`, which all add up.

    With `values`, their mean is a last feature.
    """
    features = _features(levels)

    def totals(index: Integers, length: int, power: int) -> Floats:
        table = np.bincount(index * levels.count + levels.of_row, minlength=length * levels.count)
        found: Floats = table.reshape(length, -1) @ features**power
        if values is None:
            return found
        return np.column_stack([found, sum_by(index, values**power, length)])

    def by_arm(weight: Floats, of_strata: Floats) -> Floats:
        columns = (weight * each[strata.cell_stratum] for each in of_strata.T)
        return np.column_stack([sum_by(strata.cell_arm, each, strata.arms) for each in columns])

    size = strata.size[:, None]
    mean, power = (totals(strata.stratum, len(size), each) / size for each in (1, 2))
    surplus = totals(strata.arm, strata.arms, 1) - by_arm(strata.cell_size, mean)
    variance = by_arm(strata.spread, np.maximum(power - mean**2, 0))
    return np.stack([surplus, variance, variance * strata.skew[:, None]], axis=1)


def balance_z(sums: Floats) -> Floats:
    surplus, variance, skew = sums.transpose(1, 0, 2)
    surplus = np.maximum(np.abs(surplus) - 0.5, 0)
    z: Floats = surplus / np.sqrt(variance + surplus * skew / variance.clip(1e-300) / 3 + 1e-9)
    return z


def _features(levels: Levels) -> Floats:
    shares = np.eye(levels.count)
    return shares if levels.rank is None else np.column_stack([shares, levels.rank])


class _Part(Screen):
    """One part's share of the sums."""

    def sums(self, levels: Levels, values: Floats | None = None) -> dict[str, Floats]:
        draws, arms = self.draws, self.arms
        counts = np.bincount(draws.arm * levels.count + levels.of_row, None, arms * levels.count)
        found = {
            "counts": counts.reshape(arms, -1).astype(float),
            "plain": balance_sums(self._strata, levels, values),
            "rewards": reward_sums(draws, levels),
            "by reward": balance_sums(self._by_reward, levels),
        }
        if values is None and (weight := draws.inverse_propensity) is not None:
            own = (each[levels.of_row] for each in _features(levels).T)
            gaps = (weight * centred(each, draws.stratum, weight) for each in own)
            pairs = [[sum_by(draws.arm, each**power, arms) for power in (1, 2)] for each in gaps]
            found["weighted"] = np.array(pairs).T
        return found

    def bars(self, levels: Levels, columns: int) -> Floats:
        return self._bars(levels, columns)[0]


class _Column:
    """What the parts so far show of one column."""

    def __init__(self, values: np.ndarray) -> None:
        self.cut, self.sums = Cut(values), defaultdict[str, dict[str, Any]](dict)
        self.bars, self.bar_of_mean, self.scale = np.empty(0), np.inf, 0.0
        self.describes_arms, self.clusters, self.bar_of_level = True, 0.0, np.inf

    def add(self, part: _Part, values: np.ndarray, columns: int, has_mean: bool = False) -> None:
        levels, mean = self.cut.levels(values), None
        if has_mean:  # in units of its largest gap, so that it is no lumpier than a count
            mean = centred(values, part.draws.stratum, np.ones(len(values)))
            self.scale = self.scale or np.abs(mean).max()
            mean, self.bar_of_mean = mean / (self.scale or 1), part.bar(columns)[0]
        self.bars = part.bars(levels, columns)
        self.bar_of_level = part.bar(columns * levels.count)[0]
        for name, sums in part.sums(levels, mean).items():
            for arm, own in zip(part.context.history.arms, sums, strict=True):
                self.sums[name][arm] = self.sums[name].get(arm, 0) + own

    def _table(self, name: str) -> Floats:
        return np.array([*self.sums[name].values()])

    @property
    def excess(self) -> Floats:
        return balance_z(self._table("plain"))[:, : len(self.bars)] / self.bars

    @property
    def excess_of_mean(self) -> float:
        return float(balance_z(self._table("plain"))[:, -1].max() / self.bar_of_mean)

    @property
    def is_beyond_the_reward(self) -> bool:
        return bool((balance_z(self._table("by reward")) > self.bars).any())

    @property
    def is_beyond_the_policy(self) -> bool:
        if self.sums["weighted"].keys() != self.sums["plain"].keys():
            return True
        total, squares = self._table("weighted").transpose(1, 0, 2)
        return bool(((np.abs(total) > self.bars * np.sqrt(squares)) & (self.excess > 1)).any())

    def level_with_the_lead(self, arm: str, sign: int) -> int | None:
        if self.cut.is_number and not self.cut.like.is_exact:
            return None
        own = self.sums["rewards"][arm][None]
        (level,), (z,) = most_out_of_line(own, self._table("rewards").sum(axis=0) - own, sign)
        return int(level) if z > self.bar_of_level else None

    def most_uneven_level(self, arm: str) -> int:
        inside, overall = self.sums["counts"][arm], self._table("counts").sum(axis=0)
        surplus = inside - overall * inside.sum() / overall.sum()
        return int((surplus**2 / (overall + 1)).argmax())


@dataclass(frozen=True, eq=False, kw_only=True)
class _UnexplainedInParts(Unexplained):
    """Its versions use the same `levels` in every part, and the same one as an outcome."""

    levels: Levels
    level: int

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        records = builder.log.records
        assert records is not None
        for version in super().versions(builder):
            if version.condition.startswith("Compared within"):
                within = 0 if records.segment is None else records.segment.astype(np.int64)
                segment, found = pd.factorize(within * self.levels.count + self.levels.of_row)
                split = replace(records, segment=segment, segments=tuple(f"({e})" for e in found))
                evidence = recounted(replace(builder.log, records=split), builder.board.settings)
                yield version._replace(evidence=evidence)
            else:
                yield version

    def _may_be(self, builder: FindingBuilder, levels: Levels) -> str | None:
        return super()._may_be(builder, self.levels)

    def _as_outcomes(
        self, builder: FindingBuilder, values: Floats, levels: Levels
    ) -> list[Outcome]:
        has_level = self.levels.of_row == self.level
        return [
            each
            if each.metric.name or each.pulls is None
            else replace(each, sums=each.pulls * has_level)
            for each in super()._as_outcomes(builder, values, levels)
        ]


class Columns:
    """`see` takes each part. Then `differing` gives any part the facts of the whole."""

    def __init__(self) -> None:
        self.covariates, self.outcomes, self.spare = (dict[str, _Column]() for _ in range(3))
        self.favourites = Counter[str]()

    def see(self, context: CheckContext, hashes: Hashes) -> None:
        history, records = context.history, context.history.records
        if records is None or len(history.arms) < 2:
            return
        unknown = [at for at, each in enumerate(records.outcomes, 1) if each.metric.goal is None]
        if not (records.spare or records.covariates or unknown):
            return
        part = _Part(context, records, unknown)
        draws = part.draws
        self.favourites[history.arms[favourite(context.boards[0].standing)]] += 1
        for name, values in records.covariates.items():
            own = values[draws.rows]
            _column(self.covariates, name, own).add(part, own, len(records.covariates))
        for outcome in (records.outcomes[place - 1] for place in unknown):
            own = draws.mean(
                outcome.sums, records.pulls if outcome.pulls is None else outcome.pulls
            )
            _column(self.outcomes, outcome.metric.name, own).add(part, own, len(unknown), True)
        for name, values in records.spare.items():
            own = draws.of_column(hashes.get(name, values))
            column = _column(self.spare, name, own)
            column.add(part, own, len(records.spare))
            nested = nesting(draws, own, part.same_arm)
            column.describes_arms &= bool(nested.describes_arms[0])
            is_measure = column.cut.is_number and (own[:1000] % 1 > 0).any()
            if nested.has_clusters[0] and (not is_measure or column.excess.max() > 1):
                column.clusters = max(column.clusters, nested.values[0])

    def differing(self, context: CheckContext, hashes: Hashes) -> list[OfColumn]:
        """In the order to ask about them."""
        records = context.history.records
        if records is None or len(context.group) < 2:
            return []
        stated = context.history.reading.stated
        given = LogOptions(covariate=stated.get("covariate")).each("covariate")
        note: dict[str, Any] = {"arms": context.arms_of(0), "scope": "group", "severity": "note"}
        facts: list[OfColumn] = [
            Clustered(kind="clustered", column=name, values=column.clusters, **note)
            for name, column in sorted(self.spare.items(), key=lambda each: each[1].clusters)
            if column.clusters and name in records.spare
        ]
        for name, column in _strongest(self.covariates):
            if name in records.covariates and column.is_beyond_the_policy:
                fields = dict[str, Any](
                    note, severity="warning", is_given=name in given, is_used=True
                )
                facts.append(UnequalBefore(kind="unequal-before", column=name, **fields))
        for place, name in enumerate((each.metric.name for each in records.outcomes), 1):
            own = self.outcomes.get(name)
            if own and own.excess_of_mean > 1 and own.is_beyond_the_reward:
                facts.append(Undirected(kind="undirected", column=name, place=place, **note))
        for name, column in _strongest(self.spare):
            if name not in records.spare or column.describes_arms or column.clusters:
                continue
            if column.is_beyond_the_reward and column.is_beyond_the_policy:
                goal = goal_of(records, name)
                fact = _UnexplainedInParts(
                    kind="unexplained",
                    column=name,
                    goal=goal,
                    are_single=True,
                    speaks_only_in_doubt=goal is not None,
                    levels=column.cut.levels(hashes.get(name, records.spare[name])),
                    level=column.most_uneven_level(self.favourites.most_common(1)[0][0]),
                    **note,
                )
                facts.append(fact)
        for name, column in self.spare.items():
            leader = self.favourites.most_common(1)[0][0]
            if name not in records.spare or leader not in column.sums["rewards"]:
                continue
            if (level := column.level_with_the_lead(leader, context.history.sign)) is not None:
                rows = column.cut.levels(hashes.get(name, records.spare[name])).of_row == level
                if rows.any():
                    value = float(records.spare[name][rows.argmax()])
                    facts.append(OneValue(kind="one-value", column=name, value=value, **note))
        return facts


def _column(columns: dict[str, _Column], name: str, values: np.ndarray) -> _Column:
    if name not in columns:
        columns[name] = _Column(values)
    return columns[name]


def _strongest(columns: dict[str, _Column]) -> list[tuple[str, _Column]]:
    differing = [(name, each) for name, each in columns.items() if each.excess.max() > 1]
    return sorted(differing, key=lambda each: -each[1].excess.max())
