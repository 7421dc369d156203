"""Plausible true means, for questions that turn on how far apart the arms are.

Separate posteriors overstate the gaps between similar arms: the leader was chosen for being high,
and a bandit abandons an arm while it is unlucky. Here all arms come from one distribution, whose
unknown centre and spread are weighed by a normal approximation.
"""

import numpy as np

from banditcore.arrays import Floats
from banditcore.inference.posterior import Posterior

# A grid, with a uniform prior, for the standard deviation between arms over their overall mean.
SPREADS = np.geomspace(0.01, 3, 48)


class Hierarchy:
    """For one bandit. `weight`, `deviation` and `centre` have a value for each of `SPREADS`."""

    def __init__(self, posterior: Posterior) -> None:
        self.is_rate = posterior.belief.is_rate
        if self.is_rate:
            self.wins, self.losses = posterior.totals.outcomes
            pulls = self.wins + self.losses
            self.overall = (self.wins.sum() + 0.5) / (pulls.sum() + 1)
            self.observed = np.where(pulls > 0, self.wins / np.maximum(pulls, 1e-6), self.overall)
            self.error = self.overall * (1 - self.overall) / np.maximum(pulls, 1e-6)
            size = min(self.overall, 1 - self.overall)
        else:
            self.observed, self.error = posterior.belief.mean, posterior.belief.sd**2
            self.overall = np.average(self.observed, weights=1 / self.error)
            size = max(abs(self.overall), self.observed.std(), self.error.min() ** 0.5)
        self.deviation = SPREADS * size

        precision = 1 / (self.deviation[:, None] ** 2 + self.error)
        self.centre_precision = precision.sum(axis=1)
        self.centre = precision @ self.observed / self.centre_precision
        misfit = precision * (self.observed - self.centre[:, None]) ** 2 - np.log(precision)
        log_weight = -0.5 * (misfit.sum(axis=1) + np.log(self.centre_precision))
        weight = np.exp(log_weight - log_weight.max())
        self.weight = weight / weight.sum()
        self.trust = self.deviation[:, None] ** 2 * precision  # the weight on an arm's own mean

    @property
    def means(self) -> Floats:
        """What each arm can be expected to earn from now on, with luck taken out."""
        centre = self.centre[:, None]
        return self.weight @ (centre + self.trust * (self.observed - centre))

    def sample(self, draws: int, rng: np.random.Generator) -> Floats:
        """Shape (draws, arms)."""
        chosen = rng.choice(len(SPREADS), draws, p=self.weight)
        centre = rng.normal(self.centre[chosen], self.centre_precision[chosen] ** -0.5)[:, None]
        if not self.is_rate:
            trust = self.trust[chosen]
            return rng.normal(
                centre + trust * (self.observed - centre), (trust * self.error) ** 0.5
            )
        centre = centre.clip(self.overall / 10, 1 - (1 - self.overall) / 10)
        strength = np.maximum(centre * (1 - centre) / self.deviation[chosen, None] ** 2 - 1, 1)
        return rng.beta(centre * strength + self.wins, (1 - centre) * strength + self.losses)
