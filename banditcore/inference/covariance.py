"""How the errors of the arms' estimates go together, beyond each arm's own variance."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from banditcore.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of the arms' effects, as diag(`own`) + `position` `position`ᵀ.

    Arms lie on the last axis, or on the one before it in `position` and `stretch`. `quasi` are the
    variances that adjusted totals carry, one an arm. `stretch` is the least and the most that a
    difference from the arm would be multiplied by, if effects added or multiplied instead.
    """

    own: Floats
    position: Floats
    quasi: Floats
    stretch: Floats

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{name: values[index] for name, values in vars(self).items()})

    def of_differences(self, reference: Integers) -> Floats:
        """The variance of each arm's effect less that of the `reference`, of shape (..., 1)."""
        offset = self.position - np.take_along_axis(self.position, reference[..., None], -2)
        return self.own + np.take_along_axis(self.own, reference, -1) + (offset**2).sum(-1)

    def correction(self, reference: Integers) -> Floats:
        """The factor that corrects the standard error of a difference of adjusted totals."""
        assumed = self.quasi + np.take_along_axis(self.quasi, reference, -1)
        return np.sqrt(self.of_differences(reference) / assumed)

    def stretch_against(self, reference: Integers) -> tuple[Floats, Floats]:
        its = np.take_along_axis(self.stretch, reference[..., None], -2)
        return np.minimum(self.stretch, its)[..., 0], np.maximum(self.stretch, its)[..., 1]
