"""Days of traffic, drawn at a cost that does not depend on how much there is.

A day is one multinomial draw, and an arm's rewards on that day one more.
"""

import numpy as np

from banditcore.arrays import Floats
from banditcore.evidence.totals import Totals


def draw_pulls(daily: float, shares: Floats, days: int, rng: np.random.Generator) -> Floats:
    """Shape (runs, days, arms), from shares of shape (runs, arms)."""
    # A kernel's last bits differ between its first run and its cached ones. Where two shares
    # tie, that would send a seeded draw another way.
    shares = np.round(shares, 9)
    shares = shares / shares.sum(-1, keepdims=True)
    return rng.multinomial(round(daily), shares[:, None], (len(shares), days)).astype(float)


def draw_rewards(
    pulls: Floats, means: Floats, sd: float | None, rng: np.random.Generator
) -> Totals:
    """Of rates, or with `sd` of amounts: exactly if those are normal, and otherwise as well as the
    central limit theorem allows."""
    if sd is None:
        return Totals(
            pulls, rng.binomial(pulls.astype(np.int64), np.minimum(means, 1)).astype(float)
        )
    sums = rng.normal(pulls * means, np.sqrt(pulls) * sd)
    scatter = rng.gamma(np.maximum(pulls - 1, 0) / 2, 2 * sd**2)
    return Totals(pulls, sums, scatter + sums**2 / np.maximum(pulls, 1))
