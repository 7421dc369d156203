"""The posterior that arms are ranked by, which is not always the bandit's own belief."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.evidence.totals import Totals
from banditcore.families.beliefs import Beliefs
from banditcore.families.beta.beliefs import BetaBeliefs
from banditcore.families.gaussian import GaussianBeliefs
from banditcore.history.amounts import gaussian_beliefs
from banditcore.inference.best_arm import MIN_SHAPE
from banditcore.inference.covariance import Covariance

# At the z of an any-time interval, Student's t is about exp(this / degrees of freedom) times z.
STUDENT_WIDENING = 4.0
# Assumed behind Gaussian beliefs logged without pulls. Intervals barely depend on it.
UNLOGGED_PULLS = 1_000.0
TIE_TOL = 1e-12  # means closer than this share of themselves differ by rounding alone


@dataclass(frozen=True, eq=False)
class Posterior:
    """`belief` is the `prior` after `totals`. Arrays are of shape (..., arms)."""

    prior: Beliefs
    totals: Totals
    belief: Beliefs
    covariance: Covariance | None = None  # None where the arms' errors are independent
    never_negative: bool = False  # no reward is below zero, so no lift is below -100%

    def __getitem__(self, index: Any) -> Posterior:
        covariance = self.covariance and self.covariance[index]
        parts = self.prior[index], self.totals[index], self.belief[index], covariance
        return Posterior(*parts, self.never_negative)

    def with_totals(self, totals: Totals) -> Posterior:
        """This Beta posterior with its counts replaced by `totals`, and the same prior."""
        shapes = zip(self.belief.parameters, self.totals.outcomes, totals.outcomes, strict=True)
        moved = (np.maximum(shape + (new - old), MIN_SHAPE) for shape, old, new in shapes)
        return Posterior(self.prior, totals, BetaBeliefs(*moved))

    @property
    def trials(self) -> Floats:
        """The pulls that each belief is worth, its prior included."""
        if self.belief.is_rate:
            return self.belief.evidence
        pulls = self.totals.pulls
        return np.where(pulls.any(-1, keepdims=True), pulls + 1, UNLOGGED_PULLS)

    def prior_driven(self, sign: int = 1) -> Flags:
        """Arms whose estimate says more about the prior than about them."""
        if not self.belief.is_rate:
            evidence = self.belief.evidence
            unlogged = ~self.totals.pulls.any(-1, keepdims=True)
            least = evidence.max(-1, keepdims=True) / UNLOGGED_PULLS
            return np.where(unlogged, evidence <= 2 * least, self.trials <= 2)
        good, bad = self.totals.outcomes[::sign]
        prior_good, prior_bad = self.prior.parameters[::sign]
        overall = self.totals.sum(-1, keepdims=True).mean
        # At click rates even a light prior can supply most of the successes.
        flattered = (prior_good >= good) & (sign * self.belief.mean >= sign * overall)
        return (prior_good + prior_bad >= good + bad) | flattered

    def score(self, sign: int, prior_driven: Flags) -> Floats:
        """The score that ranks arms, higher being better. A prior-driven arm loses a tie."""
        mean = self.belief.mean
        return sign * mean - TIE_TOL * np.abs(mean) * prior_driven

    def leader(self, sign: int, prior_driven: Flags, barred: Flags | bool = False) -> Integers:
        """The index of the best arm that is not `barred`. Ties go to the arm with more pulls."""
        score = np.where(barred, -np.inf, self.score(sign, prior_driven))
        level = score == score.max(-1, keepdims=True)
        return np.asarray(np.where(level, self.totals.pulls, -np.inf).argmax(-1))


def pooled_beliefs(totals: Totals) -> Beliefs:
    return pooled_posterior(totals).belief


def pooled_posterior(totals: Totals) -> Posterior:
    """The posterior under a weak prior centred on each bandit's overall mean.

    Beta(1, 1) is not used because it expects a rate of a half, so at typical click rates it would
    rank the least-tried arms first. Each row of `totals` is a bandit.
    """
    if totals.squares is not None:
        return _amounts(totals, totals.squares)
    outcomes = totals.outcomes
    prior = pooled_prior(*(each.sum(-1, keepdims=True) + 0 * each for each in outcomes))
    shapes = (start + count for start, count in zip(prior.parameters, outcomes, strict=True))
    return Posterior(prior, totals, BetaBeliefs(*shapes))


def pooled_prior(successes: Floats, failures: Floats) -> BetaBeliefs:
    """Beta(1, (1 − p) / p) at the overall rate p, mirrored above a half.

    An outcome that has never been seen counts as half of one, which keeps the prior proper.
    """
    odds = np.maximum(successes, 0.5) / np.maximum(failures, 0.5)
    return BetaBeliefs(np.maximum(odds, 1.0), np.maximum(1 / odds, 1.0))


def _amounts(totals: Totals, squares: Floats) -> Posterior:
    """Gaussian posteriors, with each arm's variance shrunk toward the pooled one but never below
    its own.

    Shrinking stops an arm with no large reward yet from looking certain. The floor stops an arm
    that did get one from borrowing the others' smaller variance.
    """
    shape, places = squares.shape, np.arange(squares.size + 1)
    pulls, sums, squares = (
        np.array(each, float).ravel() for each in (totals.pulls, totals.sums, squares)
    )
    prior, belief = (
        GaussianBeliefs(each.mu.reshape(shape), each.sigma.reshape(shape))
        for each in gaussian_beliefs(pulls, sums, squares, places, places[:-1] // shape[-1])
    )
    own = np.sqrt(totals.variance / np.maximum(totals.pulls, 1))
    freedom = np.maximum(totals.pulls - 1, 0).sum(-1, keepdims=True)
    sigma = np.maximum(belief.sigma, own) * np.exp(STUDENT_WIDENING / np.maximum(freedom, 1))
    return Posterior(prior, totals, GaussianBeliefs(belief.mu, sigma))
