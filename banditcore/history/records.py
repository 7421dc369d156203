"""What a log's rows hold beyond each arm's totals: propensities, visitors and other columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history.metrics import Metric

FILLED = {0: "empty", 1: "filled"}  # labels for a column read only as blank or not blank


@dataclass(frozen=True, eq=False)
class _Rows:
    """Arrays hold one value a row, in step order within each group."""

    arm: Integers  # index into `History.arms`

    def take(self, rows: Flags | Integers) -> Self:
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **{name: each[rows] for name, each in arrays.items()})

    def renumbered(self, new_index: Integers) -> Self:
        """Without the arms whose new index is negative."""
        arm = new_index[self.arm]
        return replace(self, arm=arm).take(arm >= 0)


@dataclass(frozen=True, eq=False)
class Decisions(_Rows):
    """Single pulls, with the chance that the serving policy gave each."""

    reward: Floats
    propensity: Floats
    step: Floats
    # Pulls per row: 1, plus any pulls of excluded arms just before it.
    stands_for: Floats | None = None

    @property
    def counts(self) -> Floats:
        return np.ones(len(self.arm)) if self.stands_for is None else self.stands_for


@dataclass(frozen=True, eq=False)
class Outcome:
    """One metric's rewards, with a value for each row. A row whose sum is NaN does not count.

    `pulls` is the metric's own denominator, where that is not the row's. `squares` is given where
    a row adds up several amounts.
    """

    metric: Metric
    sums: Floats
    pulls: Floats | None = None
    squares: Floats | None = None

    def map(self, change: Callable[[Floats], Floats]) -> Self:
        pulls, squares = (None if a is None else change(a) for a in (self.pulls, self.squares))
        return replace(self, sums=change(self.sums), pulls=pulls, squares=squares)


@dataclass(frozen=True, eq=False)
class Records(_Rows):
    """The log's rows, as increments. `squares` is None for rates, and a `unit` of 0 means no id.

    `outcomes` are the log's other metrics. `covariates` were known before the pull, and are NaN
    where missing. `spare` columns have no role: floats are numbers, and integers are categories.
    `labels` has the text of the commoner categories, with "" for a blank.
    """

    step: Floats
    pulls: Floats
    successes: Floats
    squares: Floats | None
    segment: Integers | None = None  # index into `segments`
    segments: tuple[str, ...] = ()
    unit: Integers | None = None  # a hash of the visitor's id
    unit_names: Mapping[int, str] = field(default_factory=dict)  # the text of the most frequent ids
    outcomes: tuple[Outcome, ...] = ()
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    spare: Mapping[str, np.ndarray] = field(default_factory=dict)
    propensity: Floats | None = None  # kept so that `Decisions` can be rebuilt for another metric
    labels: Mapping[str, Mapping[int, str]] = field(default_factory=dict)

    def take(self, rows: Flags | Integers) -> Self:
        return replace(
            super().take(rows),
            outcomes=tuple(each.map(lambda values: values[rows]) for each in self.outcomes),
            covariates={name: values[rows] for name, values in self.covariates.items()},
            spare={name: values[rows] for name, values in self.spare.items()},
        )
