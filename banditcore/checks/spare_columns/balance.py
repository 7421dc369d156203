"""Tests of whether a column is alike across the arms. Each gives a z for each arm."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers, sum_by
from banditcore.checks.spare_columns.draws import centred

MAX_LEVELS = 16
SAMPLED_VALUES = 20_000  # from which a number's bins are cut


@dataclass(frozen=True, eq=False)
class Levels:
    """A column in a few kinds: its commonest categories and the rest, or bins of its numbers.

    A number has a `rank` from 0 to 1 for each level, and its last level is for missing values.
    """

    of_row: Integers
    count: int
    rank: Floats | None
    is_exact: bool  # no level holds two values

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        if values.dtype.kind != "f":
            sizes = np.bincount(values)
            place = np.argsort(np.argsort(-sizes, kind="stable"))
            count = min(int(np.count_nonzero(sizes)), MAX_LEVELS + 1)
            return cls(place.clip(max=MAX_LEVELS)[values], count, None, count <= MAX_LEVELS)
        sample = values[:: len(values) // SAMPLED_VALUES + 1]
        sample = sample[np.isfinite(sample)]
        edges = distinct = np.unique(sample)
        if len(distinct) > MAX_LEVELS:
            # Quantiles of the rows alone would put all orders in one bin, beside the many zeros.
            shares = np.linspace(0, 1, MAX_LEVELS // 2 + 1)
            edges = np.unique(
                [np.quantile(each, shares, method="lower") for each in (sample, edges)]
            )
        level = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        sizes = np.bincount(level, minlength=len(edges) + 2)[:-1]
        rank = sizes.cumsum() - sizes / 2
        used = rank[sizes > 0] if sizes.any() else rank
        rank = (np.append(rank, sizes.sum() / 2) - used.min()) / max(np.ptp(used), 1)
        return cls(level, len(rank), rank, len(distinct) <= MAX_LEVELS)


class Strata:
    """The Cochran-Mantel-Haenszel test: within a stratum, arms were dealt out at random."""

    def __init__(self, arm: Integers, stratum: Integers, arms: int) -> None:
        self.arm, self.stratum, self.arms = arm, stratum, arms
        cell, cells = pd.factorize(stratum * arms + arm)
        self.cell_stratum, self.cell_arm = np.divmod(cells, arms)
        self.size, self.cell_size = (np.bincount(each).astype(float) for each in (stratum, cell))
        size = self.size[self.cell_stratum]
        share = self.cell_size / size
        self.spread = self.cell_size * (1 - share) * size / np.maximum(size - 1, 1)
        skew = sum_by(self.cell_arm, self.spread * np.abs(1 - 2 * share), arms)
        self.skew = skew / np.maximum(sum_by(self.cell_arm, self.spread, arms), 1e-300)

    def z(self, levels: Levels) -> Floats:
        """(arms, features): for each level's share, and last for a number's mean rank."""

        def table(index: Integers, length: int) -> Floats:
            place = index * levels.count + levels.of_row
            counts = np.bincount(place, minlength=length * levels.count)
            return counts.reshape(length, -1).astype(float)

        def by_arm(weight: Floats, of_strata: Floats) -> Floats:
            columns = (weight * each[self.cell_stratum] for each in of_strata.T)
            return np.column_stack([sum_by(self.cell_arm, each, self.arms) for each in columns])

        features = np.eye(levels.count)
        if levels.rank is not None:
            features = np.column_stack([features, levels.rank])
        shares = table(self.stratum, len(self.size)) / self.size[:, None]
        mean = shares @ features
        variance = by_arm(self.spread, np.maximum(shares @ features**2 - mean**2, 0))
        surplus = np.abs(table(self.arm, self.arms) @ features - by_arm(self.cell_size, mean))
        # Small counts are lumpy, and skewed where the split is uneven, as in Bernstein's bound.
        surplus = np.maximum(surplus - 0.5, 0)
        return surplus / np.sqrt(variance + surplus * self.skew[:, None] / 3 + 1e-9)


def z_of_rows(values: Floats, weight: Floats, arm: Integers, period: Integers, arms: int) -> Floats:
    """A paired t-test against each period's mean, as a z. It takes chance from the rows' scatter,
    so it suits daily means and weighted pulls."""
    gaps = centred(values, period, weight)
    gaps = weight * gaps * (np.abs(gaps) > 1e-6 * np.abs(np.nan_to_num(values)))  # rounding
    total, squares, rows = (sum_by(arm, each, arms) for each in (gaps, gaps**2, gaps != 0))
    explained = total**2 / np.maximum(rows * squares, 1e-300)
    return np.sqrt(np.maximum(rows - 1.5, 0) * -np.log1p(-np.minimum(explained, 1 - 1e-4)))
