"""Gaussian beliefs about each arm's mean, rebuilt from running totals of amounts."""

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.compiled import kernel
from banditcore.families.gaussian import GaussianBeliefs
from banditcore.interpreted import interpreted_up_to

# An arm that has not yet had a large reward looks both poor and certain, so its variance is shrunk
# toward its group's. With this many outcomes, the two have equal weight.
POOLED_VARIANCE_WEIGHT = 100.0
MIN_RELATIVE_SD = 1e-6  # relative to the rewards' size: keeps σ above 0 if they never vary


def gaussian_beliefs(
    pulls: Floats, sums: Floats, squares: Floats, offsets: Integers, group: Integers
) -> tuple[GaussianBeliefs, GaussianBeliefs]:
    """Each arm's prior, and its belief at each state. The prior has the mean and standard deviation
    of all the rewards in the arm's group."""
    n, total, square = (values[offsets[1:] - 1] for values in (pulls, sums, squares))

    def per_pull(values: Floats) -> Floats:
        return (np.bincount(group, values) / np.maximum(np.bincount(group, n), 1e-300))[group]

    mean, power = per_pull(total), per_pull(square)
    floor = np.where(power > 0, power * MIN_RELATIVE_SD**2, 1.0)
    overall = np.maximum(power - mean**2, floor)
    # Add one degree of freedom at the overall variance, so that the pooled variance is defined even
    # when every arm has a single pull.
    misfit = np.bincount(group, np.maximum(square - total**2 / np.maximum(n, 1e-300), 0))[group]
    freedom = np.bincount(group, np.maximum(n - 1, 0))[group]
    pooled = np.maximum((misfit + overall) / (freedom + 1), floor)
    states = _beliefs(pulls, sums, squares, offsets, mean, overall, pooled)
    return GaussianBeliefs(mean, np.sqrt(overall)), GaussianBeliefs(*states)


@interpreted_up_to(100_000)
@kernel
def _beliefs(
    pulls: Floats,
    sums: Floats,
    squares: Floats,
    offsets: Integers,
    prior_mean: Floats,
    prior_variance: Floats,
    pooled_variance: Floats,
) -> tuple[Floats, Floats]:
    mu, sigma = np.empty(len(pulls)), np.empty(len(pulls))
    for arm in range(len(prior_mean)):
        for row in range(offsets[arm], offsets[arm + 1]):
            n, total, square = max(pulls[row], 0.0), sums[row], squares[row]
            own = outcomes = 0.0
            if n > 1 and square > 0:
                own = max(square - total * total / n, 0.0) / (n - 1)
                outcomes = total * total / square  # roughly the number of non-zero rewards
            weight = outcomes / (outcomes + POOLED_VARIANCE_WEIGHT)
            variance = weight * own + (1 - weight) * pooled_variance[arm]
            prior_pulls = variance / prior_variance[arm]
            mu[row] = (prior_pulls * prior_mean[arm] + total) / (prior_pulls + n)
            sigma[row] = np.sqrt(variance / (prior_pulls + n))
    return mu, sigma
