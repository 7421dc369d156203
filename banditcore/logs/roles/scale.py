"""Whether the rewards of single pulls are successes or amounts, from a count of their values."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Floats
from banditcore.logs import names
from banditcore.logs.options import LogOptions

# One reward in this many that is neither 0 nor 1 is a bad row, such as a 999 for "unknown".
_ROWS_A_STRAY = 500
_FAR = 10  # a count of a few clicks, or Gaussian noise around a rate, stays below this


class Scale(NamedTuple):
    is_amount: bool = False
    has_signs: bool = False  # −1 is a failure
    is_binary: bool = False  # rewards are 0 and 1, so the odd fraction is a bad row


@dataclass(frozen=True)
class RewardCounts:
    zeros: int = 0
    ones: int = 0
    minus_ones: int = 0
    fractions: int = 0
    near: int = 0  # other values outside 0 to 1
    far: int = 0
    examples: frozenset[float] = frozenset()  # of the near and the far

    @classmethod
    def of(cls, rewards: Floats) -> RewardCounts:
        rest = rewards[(rewards != 0) & (rewards != 1)]
        ones, minus_ones = np.count_nonzero(rewards == 1), np.count_nonzero(rest == -1)
        outside = rest[((rest < 0) | (rest > 1)) & (rest != -1)]
        far = np.count_nonzero(np.abs(outside) >= _FAR)
        counts = (
            *(len(rewards) - len(rest) - ones, ones, minus_ones),
            *(len(rest) - minus_ones - len(outside), len(outside) - far, far),
        )
        examples = frozenset(np.unique(outside[:1000])[:2].tolist())
        return cls(**dict(zip(_COUNTS, map(int, counts), strict=True)), examples=examples)

    def __add__(self, other: RewardCounts) -> RewardCounts:
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS}
        examples = frozenset(sorted(self.examples | other.examples)[:2])
        return RewardCounts(**counts, examples=examples)

    @property
    def rows(self) -> int:
        return sum(getattr(self, name) for name in _COUNTS)

    @property
    def are_signs(self) -> bool:
        """Whether −1 is a failure, as it is where the only other reward is +1."""
        return self.minus_ones > 0 and not (self.zeros or self.fractions)

    @property
    def outside(self) -> int:
        return self.near + self.far + (0 if self.are_signs else self.minus_ones)

    @property
    def _allowed_strays(self) -> int:
        inside = self.rows - self.outside
        return max(inside // _ROWS_A_STRAY, 1 if inside > 100 else 0)

    def scale(self, column: str, options: LogOptions, says_rate: bool) -> Scale | None:
        """None where values outside 0 to 1 may be either amounts or bad rows."""
        is_binary = self.outside > 0 and self.fractions <= min(self._allowed_strays, self.ones / 10)
        is_amount = options.amounts
        if is_amount is None:
            is_amount = self._are_amounts(column, says_rate, is_binary)
        if is_amount is None:
            return None
        return Scale(True) if is_amount else Scale(False, self.are_signs, is_binary)

    def _are_amounts(self, column: str, says_rate: bool, is_binary: bool) -> bool | None:
        outside, allowed = self.outside, self._allowed_strays
        inside = self.rows - outside - self.zeros
        if names.plain(column) == "amount" or (names.has_unit(column) and self.fractions + outside):
            return True
        if not outside:  # partial credit lies among whole successes, and a measurement does not
            return self.fractions > self.ones and not says_rate
        if self.near and self.fractions and not is_binary:
            return True
        if outside <= allowed and outside < inside and self.near <= 2:
            return self.fractions > self.ones and not says_rate
        is_varied = len(self.examples) > 1 and (outside > inside or self.near > allowed)
        return True if is_varied or (not inside and outside > allowed) else None


_COUNTS = [each.name for each in fields(RewardCounts) if each.name != "examples"]
