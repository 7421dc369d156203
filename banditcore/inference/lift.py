"""How much better one arm is than another, with an interval that survives any number of looks.

Each arm's own limits are combined by Zou and Donner's method of variance estimates recovery
(MOVER), which keeps the skew of a thin arm. For Gaussian beliefs it is Fieller's interval.
"""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.families.beliefs import Beliefs
from banditcore.inference.confidence_sequences import anytime_z
from banditcore.inference.posterior import Posterior

MISS = 0.05  # the chance that any arm's interval ever misses


@dataclass(frozen=True, eq=False)
class Contrast:
    """Each arm against one `reference` arm of its bandit, at `z` standard errors."""

    arm: Beliefs
    reference: Beliefs
    z: Floats | float

    def difference(self) -> tuple[Floats, Floats, Floats]:
        """The estimate, and its low and high bounds."""
        (down, up), (its_down, its_up) = _reach(self.arm, self.z), _reach(self.reference, self.z)
        gap = self.arm.mean - self.reference.mean
        return gap, gap - np.hypot(down, its_up), gap + np.hypot(up, its_down)

    def lift(self) -> tuple[Floats, Floats, Floats]:
        """The same as a share of the reference. NaN where that has no positive mean.

        Where the reference's mean may be zero, a bound is infinite.
        """
        (down, up), (its_down, its_up) = _reach(self.arm, self.z), _reach(self.reference, self.z)
        top = self.arm.mean
        # Among means of both signs, a positive one may be so by chance, and a share of it absurd.
        least = its_down * (top <= 0).any(-1, keepdims=True)
        bottom = np.where(self.reference.mean > least, self.reference.mean, np.nan)
        low, high = (
            _lowest_ratio(top, down, bottom, its_down, its_up),
            -_lowest_ratio(-top, up, bottom, its_down, its_up),
        )
        return top / bottom - 1, low - 1, high - 1


def anytime_contrast(posterior: Posterior, reference: Integers, tests: int = 0) -> Contrast:
    """`reference` has shape (..., 1). The intervals hold for all arms together, so also for
    whichever of them leads, or else for this many `tests` together."""
    trials = posterior.trials
    its_trials = np.take_along_axis(trials, reference, -1)
    tests = tests or max(trials.shape[-1] - 1, 1)
    z = anytime_z(trials * its_trials / (trials + its_trials), MISS / tests)
    return contrast(posterior.belief, reference, z)


def contrast(belief: Beliefs, reference: Integers, z: Floats | float) -> Contrast:
    chosen = (np.take_along_axis(each, reference, -1) for each in belief.parameters)
    return Contrast(belief, belief.of(*chosen), z)


def _reach(belief: Beliefs, z: Floats | float) -> tuple[Floats, Floats]:
    """How far below and above its estimate a mean may lie."""
    if not belief.is_rate:
        return z * belief.sd, z * belief.sd
    # A rate's error is nearly normal on the arcsine scale, even at a few successes.
    mean = belief.mean
    angle, turn = np.arcsin(np.sqrt(mean)), z / (2 * np.sqrt(belief.evidence + 1))
    low, high = (np.sin(np.clip(angle + each, 0, np.pi / 2)) ** 2 for each in (-turn, turn))
    return mean - low, high - mean


def _lowest_ratio(
    top: Floats, down: Floats, bottom: Floats, its_down: Floats, its_up: Floats
) -> Floats:
    """The least r for which top − r × bottom may be zero: a root of a quadratic."""
    positive = top > down
    reach = np.where(positive, its_up, its_down)
    root = np.sqrt(np.maximum((top * reach) ** 2 + (bottom * down) ** 2 - (down * reach) ** 2, 0))
    # Each form of the root is free of cancellation on its own side of zero.
    with np.errstate(divide="ignore", invalid="ignore"):
        above = (top**2 - down**2) / (top * bottom + root)
        below = (top * bottom - root) / (bottom**2 - reach**2)
    return np.where(positive, above, np.where(bottom <= reach, -np.inf, below))
