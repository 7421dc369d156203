"""The outcomes of a batch of 0/1 rewards, and the chance that it raises a Beta's entropy."""

import numpy as np

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.families.beta.distribution import entropy, entropy_change
from banditcore.interpreted import interpreted_up_to

MAX_OUTCOMES = 24


def binomial_outcomes(pulls: Floats, rate: Floats) -> tuple[Floats, Floats]:
    """The likely successes in at most `MAX_OUTCOMES` bins: each bin's middle and its chance."""
    low, high = _likely_successes(pulls, rate)
    count = int(min(MAX_OUTCOMES, np.max(high - low + 1, initial=1)))
    cuts = np.floor(low + (high + 1 - low) * np.arange(count + 1) / count)
    chances = np.diff(_binomial_cdf(cuts - 1, pulls, rate))
    return np.clip((cuts[..., :-1] + cuts[..., 1:] - 1) / 2, 0, pulls), chances


def chance_of_rise(alpha: Floats, beta: Floats, pulls: Floats, rate: Floats) -> Floats:
    chance = _chance_in_one_pull(alpha, beta, pulls, rate)
    if len(batches := np.flatnonzero(pulls > 1)):
        alpha, beta, pulls, rate = (values[batches] for values in (alpha, beta, pulls, rate))
        before = entropy(alpha, beta)
        falls = _chance_of_fall(alpha, beta, pulls, rate, before, np.less_equal)
        falls += _chance_of_fall(beta, alpha, pulls, 1 - rate, before, np.less)
        chance[batches] = np.clip(1 - falls, 0, 1)
    return chance


@interpreted_up_to(30_000)
@kernel
def _chance_in_one_pull(alpha: Floats, beta: Floats, pulls: Floats, rate: Floats) -> Floats:
    chance = np.zeros(len(alpha))
    for i in range(len(alpha)):
        a, b = alpha[i], beta[i]
        # Only the rarer outcome can raise the entropy.
        if pulls[i] == 1 and entropy_change(min(a, b), a + b) > 0:
            chance[i] = rate[i] if a < b else 1 - rate[i]
    return chance


def _chance_of_fall(
    alpha: Floats, beta: Floats, pulls: Floats, rate: Floats, before: Floats, below: np.ufunc
) -> Floats:
    """The chance that a batch leaves α below β, with no more entropy than `before`.

    On that side entropy grows with the successes, so bisection finds the largest such count.
    """
    low, high = _likely_successes(pulls, rate)
    most, open = np.full(len(low), -1.0), np.arange(len(low))
    # Start at the count that leaves the variance unchanged, then try its neighbour, then bisect.
    total = alpha + beta + pulls
    spread = np.minimum(alpha / total * beta / total * (total / (alpha + beta)) ** 3, 0.25)
    wins = np.floor(total * (0.5 - np.sqrt(0.25 - spread)) - alpha).clip(low, high)
    for attempt in range(64):
        a, b = alpha[open] + wins, beta[open] + (pulls[open] - wins)
        falls = below(a, b) & (entropy(a, b) <= before[open])
        most[open[falls]], low[open[falls]] = wins[falls], wins[falls] + 1
        high[open[~falls]] = wins[~falls] - 1
        left = low[open] <= high[open]
        open, beside = open[left], np.where(falls, wins + 1, wins - 1)[left]
        if not len(open):
            break
        wins = beside if attempt == 0 else np.floor((low[open] + high[open]) / 2)
    return _binomial_cdf(most, pulls, rate)


def _likely_successes(pulls: Floats, rate: Floats) -> tuple[Floats, Floats]:
    reach = 5 * np.sqrt(pulls * rate * (1 - rate)) + 3
    return np.maximum(pulls * rate - reach, 0).round(), np.minimum(
        pulls * rate + reach, pulls
    ).round()


def _binomial_cdf(wins: Floats, pulls: Floats, rate: Floats) -> Floats:
    from scipy.special import betainc  # here, since SciPy is slow to import

    between = betainc(pulls - wins, wins + 1, 1 - rate)
    return np.where(wins < 0, 0.0, np.where(wins >= pulls, 1.0, between))
