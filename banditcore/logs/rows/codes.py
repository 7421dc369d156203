"""Numbers such as −99 that stand for a missing reward."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats
from banditcore.logs import names

_POSITIVE = (9, 77, 88, 98, 99, 777, 888, 998, 999, 9998, 9999, 99999, 999999)
_CODES = np.array([-1, -7, -8, -66, -97, *_POSITIVE, *(-code for code in _POSITIVE)], float)
_APART = 3  # times the farthest other reward
_LEAST_ODD_PRICE = 9999


@dataclass(frozen=True)
class Codes:
    """The usual codes that occur among the rewards, and the range of all the others."""

    found: frozenset[float] = frozenset()
    least: float = np.inf
    most: float = -np.inf

    @classmethod
    def of(cls, rewards: Floats) -> Codes:
        is_code = np.zeros(len(rewards), bool)
        outside = (rewards < 0) | (rewards > 1)
        is_code[outside] = np.isin(rewards[outside], _CODES)
        rest = rewards[~is_code]
        found = frozenset(np.unique(rewards[is_code]).tolist())
        return cls(found, rest.min(initial=np.inf), rest.max(initial=-np.inf))

    def __add__(self, other: Codes) -> Codes:
        least, most = min(self.least, other.least), max(self.most, other.most)
        return Codes(self.found | other.found, least, most)

    def suspects(self, column: str) -> list[str]:
        """Those that lie far from every other reward. A price may well be 99."""
        least_code = _LEAST_ODD_PRICE if names.is_amount(column) else 0

        def is_apart(code: float) -> bool:
            if code == -1:  # beside 0 and 1, it is a loss
                return self.least >= 0 and self.most > _APART
            if code < 0:
                return code < _APART * min(self.least, 0)
            return code >= least_code and code > _APART * self.most > 0

        apart = filter(is_apart, sorted(self.found)) if self.least <= self.most else ()
        return [f"{code:g}" for code in apart]
