"""Bandits played forward a batch at a time, at a cost that does not depend on the batch's size.

While the split holds still, a batch is one multinomial draw, and an arm's rewards one more draw.
The caller owns the loop: it chooses each split, and drops the futures that have stopped.
"""

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.evidence.totals import Totals


class Futures:
    """`means` are the true ones, of shape (futures, arms), and `start` is what is known already.

    `sds` are those of a single reward, and None for rates. `start` and `sds` may be one row for
    all. `totals` has a row for each future still `running`, which holds their rows in `means`.
    """

    def __init__(
        self,
        means: Floats,
        sds: Floats | None,
        rng: np.random.Generator,
        start: Totals | None = None,
    ) -> None:
        self._means, self._rng = means, rng
        self._sds = None if sds is None else np.broadcast_to(sds, means.shape)
        nothing = np.zeros(means.shape)
        self.totals = Totals(nothing, nothing, None if sds is None else nothing)
        if start is not None:
            self.totals += start
        self.running = np.arange(len(means))

    def split(self, batch: float, share: Floats | float) -> Floats:
        """Each arm's pulls. What a future's shares leave of 1 goes to arms that are not played."""
        # A kernel's last bits differ between its first run and its cached ones. Where two shares
        # tie, that would send a seeded draw another way.
        shares = np.broadcast_to(np.round(share, 9), self.totals.pulls.shape)
        shares = shares / np.maximum(shares.sum(-1, keepdims=True), 1)
        with_rest = np.concatenate([shares, np.zeros((len(shares), 1))], axis=1)
        return self._rng.multinomial(round(batch), with_rest)[:, :-1].astype(float)

    def observe(self, pulls: Floats, level: float = 1.0) -> Totals:
        """Draws the pulls' rewards, and adds them to `totals`. `level` multiplies every mean."""
        means = level * self._means[self.running]
        if self._sds is None:
            successes = self._rng.binomial(pulls.astype(np.int64), np.minimum(means, 1))
            batch = Totals(pulls, successes.astype(float))
        else:  # exact for normal rewards, and otherwise as good as the central limit theorem
            sds = self._sds[self.running]
            sums = self._rng.normal(pulls * means, np.sqrt(pulls) * sds)
            scatter = self._rng.gamma(np.maximum(pulls - 1, 0) / 2, 2 * sds**2)
            batch = Totals(pulls, sums, scatter + sums**2 / np.maximum(pulls, 1))
        self.totals += batch
        return batch

    def keep(self, going_on: Flags) -> None:
        self.running, self.totals = self.running[going_on], self.totals[going_on]
