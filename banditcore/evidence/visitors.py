"""Who a log's visitors are: whether each stays on one arm, and which ids dominate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.history.records import Records

# Visitors are taken to stay on one arm if they switch at under this share of the rate that a fresh
# draw for each pull would give. A few always switch, as when one person has two devices.
MAX_SWITCH_RATIO = 0.1
MIN_EXPECTED_SWITCHES = 5  # with this many expected, seeing none has a chance under 1%
# An id is dominant if it has this share of its group's pulls or successes, and also this many times
# as many as the visitor at `HEAVY_VISITOR_QUANTILE`.
DOMINANT_SHARE, DOMINANT_FACTOR = 0.01, 10
HEAVY_VISITOR_QUANTILE = 0.99


@dataclass(frozen=True)
class DominantId:
    """`arm` is where it was first seen, and `name` is None if the reader did not keep it."""

    name: str | None
    arm: int
    pulls: float
    share: float
    reward_share: float


@dataclass(frozen=True, eq=False)
class Visitors:
    """A log's visitors. In a `sticky` group, arms are assigned to visitors and not to pulls, so
    each visitor is one trial."""

    of_row: Integers  # each record's visitor
    # One value a visitor.
    first_rows: Integers
    group: Integers
    pulls: Floats
    crossed: Flags  # met a second arm, in a sticky group
    is_dominant: Flags
    # One value a group.
    sticky: Flags
    dominant: tuple[DominantId, ...]

    def total(self, values: Floats | Flags) -> Floats:
        """Values of visitors, added up for each group."""
        return sum_by(self.group, values, len(self.sticky))

    @property
    def count(self) -> Integers:
        return np.bincount(self.group, minlength=len(self.sticky))


def find_visitors(records: Records, group: Integers, stratum: Integers) -> Visitors | None:
    """The visitors, or None if no id appears twice. Rows of one `stratum` share a traffic split."""
    if records.unit is None:
        return None
    visitor = _visitor_index(records.unit, group)
    rows = np.arange(len(visitor))
    if (count := int(visitor.max()) + 1) == len(rows):
        return None
    first = np.empty(count, np.int64)
    first[visitor[::-1]] = rows[::-1]
    home = group[first]
    pulls, rewards = (sum_by(visitor, each) for each in (records.pulls, records.successes))
    dominant = _dominant(pulls, home)
    if records.squares is None:
        dominant |= _dominant(rewards, home)

    returns = (records.pulls > 0) & (rows != first[visitor]) & (pulls > 1)[visitor]
    returns = np.flatnonzero(returns & ~dominant[visitor])
    first_arm = records.arm[first[visitor[returns]]]
    switched = returns[records.arm[returns] != first_arm]
    crossed = np.bincount(visitor[switched], minlength=count) > 0
    groups = int(group.max()) + 1
    by_chance = 1 - _share_of(first_arm, stratum[returns], records, stratum)
    sticky = _is_sticky(
        np.bincount(group[switched], minlength=groups),
        sum_by(group[returns], by_chance, groups),
        np.bincount(group[returns], minlength=groups),
    )

    group_pulls, earned = sum_by(home, pulls), sum_by(home, np.abs(rewards))
    ids = tuple(
        DominantId(
            records.unit_names.get(int(records.unit[first[each]])),
            int(records.arm[first[each]]),
            float(pulls[each]),
            float(pulls[each] / group_pulls[home[each]]),
            float(abs(rewards[each]) / max(earned[home[each]], 1e-300)),
        )
        for each in sorted(np.flatnonzero(dominant), key=lambda each: -pulls[each])
    )
    return Visitors(visitor, first, home, pulls, crossed & sticky[home], dominant, sticky, ids)


def _visitor_index(unit: Integers, group: Integers) -> Integers:
    """One id in two groups is two visitors, and each row with no id is one of its own."""
    key = unit.astype(np.uint64) + group.astype(np.uint64)
    anonymous = np.flatnonzero(unit == 0)
    key[anonymous] = pd.util.hash_array(anonymous)
    return pd.factorize(key)[0]


def _dominant(counts: Floats, home: Integers) -> Flags:
    large = counts >= np.maximum(DOMINANT_SHARE * sum_by(home, counts), DOMINANT_FACTOR)[home]
    if not large.any():
        return large
    heavy = pd.Series(counts).groupby(home).quantile(HEAVY_VISITOR_QUANTILE, "lower")
    return large & (counts > DOMINANT_FACTOR * heavy.clip(lower=1).reindex(home).to_numpy())


def _share_of(arm: Integers, where: Integers, records: Records, stratum: Integers) -> Floats:
    """For each i, the share of the pulls in stratum `where[i]` that went to `arm[i]`."""
    arms = int(records.arm.max()) + 1
    cell, cells = pd.factorize(stratum.astype(np.int64) * arms + records.arm)
    served = np.append(sum_by(cell, records.pulls), 0)  # the last is for a cell with no row
    place = pd.Index(cells).get_indexer(pd.Index(where.astype(np.int64) * arms + arm))
    return served[place] / np.maximum(sum_by(stratum, records.pulls)[where], 1)


def _is_sticky(switches: Integers, expected: Floats, returns: Integers) -> Flags:
    """Whether returning visitors keep their arm, or get a second row only when it changes.

    Either is far from what a fresh draw for each pull gives, under any split.
    """
    stays, expected_stays = returns - switches, returns - expected
    keeps = (expected >= MIN_EXPECTED_SWITCHES) & (switches <= MAX_SWITCH_RATIO * expected)
    logs_changes = (expected_stays >= MIN_EXPECTED_SWITCHES) & (
        stays <= MAX_SWITCH_RATIO * expected_stays
    )
    return keeps | logs_changes
