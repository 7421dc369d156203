"""A row's sum of squared rewards, from whichever spread it gives."""

import numpy as np

from banditcore.arrays import Floats


def squares_from(role: str, spread: Floats, pulls: Floats, sums: Floats) -> Floats:
    """NaN where the spread is not given. A variance is the sample's, with n − 1."""
    with np.errstate(all="ignore"):
        of_mean = np.where(pulls > 0, sums**2 / pulls, 0)
        variance = spread**2 if role == "sd" else spread
        squares = spread if role == "squares" else of_mean + (pulls - 1) * variance
    return np.where(pulls > 1, squares, of_mean)
