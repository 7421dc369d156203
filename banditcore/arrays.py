"""Names for the array types in signatures, and a sum by index that keeps to them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]
Times: TypeAlias = NDArray[np.datetime64]


def has_fractions(values: Floats) -> bool:
    """Whether any value other than NaN is not whole. Several times faster than `values % 1`."""
    return bool((np.floor(values) < values).any())


def sum_by(index: Integers, values: NDArray[np.generic], size: int = 0) -> Floats:
    """The sum of the values at each index, for at least `size` indexes."""
    return np.bincount(index, values, size).astype(float, copy=False)
