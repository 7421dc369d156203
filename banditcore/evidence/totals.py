"""Pulls, rewards and squared rewards: all that the comparison needs of any set of pulls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Totals:
    """Arrays of one shape, with arms last. For rates, `sums` are successes and `squares` None."""

    pulls: Floats
    sums: Floats
    squares: Floats | None = None

    def map(self, change: Callable[[Floats], Floats]) -> Totals:
        squares = None if self.squares is None else change(self.squares)
        return Totals(change(self.pulls), change(self.sums), squares)

    def __getitem__(self, index: Any) -> Totals:
        return self.map(lambda values: values[index])

    def __add__(self, other: Totals) -> Totals:
        squares = None
        if self.squares is not None and other.squares is not None:
            squares = self.squares + other.squares
        return Totals(self.pulls + other.pulls, self.sums + other.sums, squares)

    def __sub__(self, other: Totals) -> Totals:
        return self + other.map(np.negative)

    def where(self, chosen: Flags, other: Totals) -> Totals:
        squares = None
        if self.squares is not None and other.squares is not None:
            squares = np.where(chosen, self.squares, other.squares)
        pairs = (self.pulls, other.pulls), (self.sums, other.sums)
        pulls, sums = (np.where(chosen, *pair) for pair in pairs)
        return Totals(pulls, sums, squares)

    def sum(self, axis: int | tuple[int, ...], keepdims: bool = False) -> Totals:
        return self.map(lambda values: values.sum(axis, keepdims=keepdims))

    @property
    def mean(self) -> Floats:
        """The mean reward, or 0 where there are no pulls."""
        return self.sums / np.where(self.pulls > 0, self.pulls, np.inf)

    @property
    def variance(self) -> Floats:
        """The variance of a single reward."""
        mean = self.mean
        if self.squares is None:
            return np.maximum(mean * (1 - mean), 0)
        return np.maximum(self.squares / np.where(self.pulls > 0, self.pulls, np.inf) - mean**2, 0)

    @property
    def informative(self) -> Floats:
        """The number of outcomes that a mean rests on. For a rate this is the count of the rarer
        outcome, and for an amount roughly the number of non-zero rewards."""
        if self.squares is None:
            return np.minimum(*self.outcomes)
        return self.sums**2 / np.maximum(self.squares, 1e-300)

    @property
    def varies(self) -> Flags:
        """Whether the rewards differ by more than the rounding of their squares."""
        return self.variance > 1e-13 * self.mean**2

    @property
    def outcomes(self) -> tuple[Floats, Floats]:
        """Successes and failures of a rate, neither below zero whatever the log claims."""
        successes = np.maximum(self.sums, 0)
        return successes, np.maximum(self.pulls - successes, 0)
