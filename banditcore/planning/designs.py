"""How each design splits a day's visitors, from the totals so far, of shape (runs, arms)."""

from collections.abc import Callable

import numpy as np

from banditcore.arrays import Floats
from banditcore.evidence.totals import Totals
from banditcore.inference.best_arm import best_of
from banditcore.inference.lift import anytime_contrast
from banditcore.inference.posterior import pooled_beliefs, pooled_posterior

_SHARE_ACCURACY = 1e-3
_LEADER_SHARE = 0.5


def even(totals: Totals, yesterday: Floats, sign: int) -> Floats:
    return yesterday


def thompson(totals: Totals, yesterday: Floats, sign: int) -> Floats:
    return best_of(pooled_beliefs(totals), sign, _SHARE_ACCURACY)[0]


def top_two_thompson(totals: Totals, yesterday: Floats, sign: int) -> Floats:
    """Half to Thompson's pick, and half to the rival that it leads by fewest standard errors."""
    belief = pooled_beliefs(totals)
    p_best = best_of(belief, sign, _SHARE_ACCURACY)[0]
    mean, variance = sign * belief.mean, belief.sd**2
    # Shape (runs, pick, rival).
    lead = np.maximum(mean[:, :, None] - mean[:, None], 0)
    evidence = lead**2 / (variance[:, :, None] + variance[:, None])
    evidence[:, *np.diag_indices(mean.shape[1])] = np.inf
    closest = evidence == evidence.min(-1, keepdims=True)
    challenger = np.einsum("rp,rpa->ra", p_best / closest.sum(-1), closest)
    return _LEADER_SHARE * p_best + (1 - _LEADER_SHARE) * challenger


def successive_elimination(totals: Totals, yesterday: Floats, sign: int) -> Floats:
    """An arm is dropped for good once the leader's any-time interval shows it to be worse."""
    posterior, surviving = pooled_posterior(totals), yesterday > 0
    leader = np.where(surviving, sign * posterior.belief.mean, -np.inf).argmax(-1)
    surviving &= anytime_contrast(posterior, leader[:, None]).gain(sign)[1] >= 0
    return surviving / surviving.sum(-1, keepdims=True)


SPLITS: dict[str, Callable[[Totals, Floats, int], Floats]] = {
    "even": even,
    "thompson": thompson,
    "top-two-thompson": top_two_thompson,
    "successive-elimination": successive_elimination,
}
