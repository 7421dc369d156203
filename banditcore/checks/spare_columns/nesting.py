"""Columns whose values each stay on one arm: they describe the arm, or are what was randomised."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.checks.spare_columns.draws import Draws
from banditcore.evidence.visitors import MAX_SWITCH_RATIO, MIN_EXPECTED_SWITCHES

MIN_CLUSTERS = 6  # fewer values are more likely an arm's own versions or creatives
STRAYS = 0.01  # of the rows, that may break the pattern of a description


class Nesting(NamedTuple):
    """One value a group."""

    describes_arms: Flags
    has_clusters: Flags
    values: Floats


def nesting(draws: Draws, values: np.ndarray, same_arm: Floats) -> Nesting:
    """`same_arm` is each draw's chance that another of its stratum has its arm."""
    arms, groups = len(draws.group_of_arm), int(draws.group_of_arm[-1]) + 1
    code = pd.factorize(values, use_na_sentinel=False)[0]
    value = code if groups == 1 else pd.factorize(code * groups + draws.group)[0]
    first = _first_rows(value)
    home, size = draws.group[first], np.bincount(value)
    switches = sum_by(value, draws.arm != draws.arm[first][value])
    expected = sum_by(value, 1 - same_arm) * (1 - 1 / size)

    def total(of_values: Floats | Flags) -> Floats:
        return sum_by(home, of_values, groups)

    count = np.bincount(home, minlength=groups)
    served = sum_by(draws.group_of_arm, np.bincount(draws.arm, minlength=arms) > 0)
    is_few = count < np.maximum(MIN_CLUSTERS, 2 * served)
    is_constant = draws.by_group(code != code[_first_rows(draws.arm)[draws.arm]]) == 0
    stay_put = total(switches) <= STRAYS * total(expected)
    # A day's figure is new on each row, which leaves it on one arm for no reason.
    describes = is_constant | (is_few & stay_put & (total(size.astype(float)) >= 3 * count))

    # The commonest value may be a blank, for the visitors who belong to no cluster.
    largest = np.zeros(groups, np.int64)
    np.maximum.at(largest, home, size)
    counts = (size < largest[home]) | (switches <= MAX_SWITCH_RATIO * expected)
    by_chance = total(expected * counts)
    clusters = ~is_few & (by_chance >= 2 * MIN_EXPECTED_SWITCHES)
    clusters &= total(switches * counts) <= MAX_SWITCH_RATIO * by_chance
    has_several = sum_by(draws.arm[first], counts & (size > 1), arms) > 1
    clusters &= sum_by(draws.group_of_arm, has_several) > 1
    if clusters.any() and values.dtype.kind == "f":
        # Measures that never overlap, such as a slow arm's times, are not labels of clusters.
        order = np.lexsort((values[first], home))
        turns = np.diff(draws.arm[first][order], prepend=-1) != 0
        clusters &= sum_by(home[order], turns, groups) > np.maximum(served, count / 10)
    return Nesting(describes, clusters, count.astype(float))


def _first_rows(index: Integers) -> Integers:
    first = np.zeros(int(index.max()) + 1, np.int64)
    first[index[::-1]] = np.arange(len(index))[::-1]
    return first
