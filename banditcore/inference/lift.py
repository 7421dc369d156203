"""How much better one arm is than another, with an interval that survives any number of looks.

Each arm's own limits are combined by Zou and Donner's method of variance estimates recovery
(MOVER), which keeps the skew of a thin arm. For Gaussian beliefs it is Fieller's interval.
"""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.families.beliefs import Beliefs
from banditcore.inference.boundary import Clock
from banditcore.inference.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Contrast:
    """Each arm against one `reference` arm of its bandit, at `z` standard errors.

    The bounds are multiplied by the least or the most `stretch`, whichever widens them.
    """

    arm: Beliefs
    reference: Beliefs
    z: Floats | float
    stretch: tuple[Floats | float, Floats | float] = (1.0, 1.0)
    never_negative: bool = False

    def difference(self) -> tuple[Floats, Floats, Floats]:
        """The estimate, and its low and high bounds."""
        (down, up), (its_down, its_up) = _reach(self.arm, self.z), _reach(self.reference, self.z)
        gap = self.arm.mean - self.reference.mean
        return gap, *self._stretched(gap - np.hypot(down, its_up), gap + np.hypot(up, its_down))

    def lift(self) -> tuple[Floats, Floats, Floats]:
        """The relative lift over the reference, and its low and high bounds.

        They are NaN unless the reference's mean is positive. If its interval includes zero, a bound
        is infinite.
        """
        (down, up), (its_down, its_up) = _reach(self.arm, self.z), _reach(self.reference, self.z)
        top = self.arm.mean
        # If some arms' means are not positive, the reference's may be positive only by chance, and
        # a ratio to it meaningless. Its whole interval must then be above zero.
        least = its_down * (top <= 0).any(-1, keepdims=True)
        bottom = np.where(self.reference.mean > least, self.reference.mean, np.nan)
        low, high = (
            _lowest_ratio(top, down, bottom, its_down, its_up),
            -_lowest_ratio(-top, up, bottom, its_down, its_up),
        )
        low, high = self._stretched(low - 1, high - 1)
        has_floor = self.arm.is_rate or self.never_negative
        return top / bottom - 1, np.maximum(low, -1) if has_floor else low, high

    def gain(self, sign: int) -> tuple[Floats, Floats]:
        """The least and the most by which each arm may be better."""
        _, low, high = self.difference()
        return (low, high) if sign > 0 else (-high, -low)

    def _stretched(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        least, most = self.stretch
        return np.minimum(low * least, low * most), np.maximum(high * least, high * most)


def anytime_contrast(
    posterior: Posterior, reference: Integers, clock: Clock | None = None, tests: float = 0
) -> Contrast:
    """Each arm against the `reference`, an index of shape (..., 1), with anytime-valid intervals.

    By default they hold for all arms at once, and so for whichever leads. Give `tests` to correct
    for another number of comparisons.
    """
    trials = posterior.trials
    clock = clock or Clock.undated(trials.shape)
    z = clock.z(trials, reference, tests or max(trials.shape[-1] - 1, 1))
    return contrast(posterior, reference, z)


def contrast(posterior: Posterior, reference: Integers, z: Floats | float) -> Contrast:
    belief, covariance = posterior.belief, posterior.covariance
    chosen = belief.of(*(np.take_along_axis(each, reference, -1) for each in belief.parameters))
    if covariance is None:
        return Contrast(belief, chosen, z, never_negative=posterior.never_negative)
    z = z * covariance.correction(reference)
    return Contrast(
        belief, chosen, z, covariance.stretch_against(reference), posterior.never_negative
    )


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
