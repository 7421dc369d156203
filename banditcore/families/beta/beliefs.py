"""The Beta family behind the common interface."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from banditcore.arrays import Floats
from banditcore.families.beliefs import Beliefs, Ruler, Terms
from banditcore.families.beta import distribution, rises, rulers
from banditcore.families.beta.distance import geodesic, pair_distances
from banditcore.families.beta.metric import fisher_speed
from banditcore.text.display import displayed


@displayed()
@dataclass(frozen=True, eq=False)
class BetaBeliefs(Beliefs):
    """Beliefs about a rate. Both shapes are positive."""

    alpha: Floats
    beta: Floats

    names = ("alpha", "beta")
    terms = Terms(("α", "β"), ("successes + prior", "failures + prior"), "Rate", "α + β")
    is_rate = True

    @classmethod
    def from_evidence(cls, mean: Floats, evidence: Floats) -> Self:
        return cls(evidence * mean, evidence * (1 - mean))

    @property
    def parameters(self) -> tuple[Floats, Floats]:
        return self.alpha, self.beta

    @property
    def mean(self) -> Floats:
        return self.alpha / (self.alpha + self.beta)

    @property
    def sd(self) -> Floats:
        total = self.alpha + self.beta
        return np.sqrt(self.alpha / total * self.beta / total / (total + 1))

    @property
    def evidence(self) -> Floats:
        return self.alpha + self.beta

    def updated(self, mean: Floats, evidence: Floats) -> Self:
        return self.of(self.alpha + evidence * mean, self.beta + evidence * (1 - mean))

    def batch_since(self, earlier: Self) -> tuple[Floats, Floats]:
        wins, losses = self.alpha - earlier.alpha, self.beta - earlier.beta
        pulls = np.where((wins >= 0) & (losses >= 0), wins + losses, np.nan)
        return wins / np.where(pulls == 0, np.nan, pulls), pulls

    @classmethod
    def outcomes(cls, mean: Floats, evidence: Floats) -> tuple[Floats, Floats, Floats]:
        pulls = evidence.round()[..., None]
        wins, chances = rises.binomial_outcomes(pulls, np.asarray(mean)[..., None])
        return wins / np.maximum(pulls, 1), pulls, chances

    def chance_of_rise(self, mean: Floats, evidence: Floats) -> Floats:
        return rises.chance_of_rise(self.alpha, self.beta, evidence.round(), mean)

    def bulk(self) -> tuple[Floats, Floats]:
        """Leaves out an end where the density is infinite, as it is with a shape below 1."""
        low, high = super().bulk()
        clear = (high - low) / 50
        low = np.where(self.alpha < 1, np.maximum(low, clear), low)
        high = np.where(self.beta < 1, np.minimum(high, 1 - clear), high)
        return low.clip(1e-300, 1 - 1e-16), high.clip(1e-300, 1 - 1e-16)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        return distribution.credible_interval(self.alpha, self.beta, level)

    def density(self, value: ArrayLike) -> Floats:
        return distribution.density(value, self.alpha, self.beta)

    def entropy(self) -> Floats:
        return distribution.entropy(self.alpha, self.beta)

    def information_gained(self, prior: Self) -> Floats:
        return distribution.information_gained(*self.parameters, *prior.parameters)

    def distance(self, other: Self, ruler: Ruler = "exact") -> Floats:
        if ruler == "euclidean":
            return np.hypot(other.alpha - self.alpha, other.beta - self.beta)
        ends = distribution.shapes(*self.parameters, *other.parameters)
        if ruler != "exact":
            return (rulers.straight_line_length if ruler == "straight" else fisher_speed)(*ends)
        return pair_distances(*map(distribution.flat, ends)).reshape(ends[0].shape)[()]

    def geodesic(self, other: Self, points: int) -> Self:
        a1, b1, a2, b2 = map(float, (*self.parameters, *other.parameters))
        path = geodesic(a1, b1, a2, b2, points)
        return self.of(path.alpha, path.beta)

    def circles(self, radius: float) -> Self:
        solvable = (np.minimum(*self.parameters) >= 1e-3) & (np.maximum(*self.parameters) <= 1e12)
        return self.of(*rulers.circles(*self[solvable].parameters, radius))
