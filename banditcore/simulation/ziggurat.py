"""NumPy's normal draws, bit for bit, in half the time. They are most of a Thompson pull's cost."""

import math

import numpy as np

from banditcore.compiled import NEXT_BITS, ZIGGURAT
from banditcore.simulation.policies.declaration import Random

_WIDTH, _CORE, _HEIGHT, _EDGE, _PER_EDGE = ZIGGURAT
# The sign bit indexes this table. Tested by a branch, it would be mispredicted in half the draws.
_SIGNED_WIDTH = np.concatenate([_WIDTH, -_WIDTH])
_CORE = _CORE.astype(np.int64)


def standard_normal(rng: Random) -> float:
    """Marsaglia and Tsang's ziggurat. The bits are 8 for a layer, 1 for a sign, 52 for a size."""
    while True:
        bits = np.int64(NEXT_BITS(rng.bit_generator))
        layer, size = bits & 255, bits >> 9 & 2**52 - 1
        draw: float = size * _SIGNED_WIDTH[bits & 511]
        if size < _CORE[layer]:
            return draw
        while layer == 0:  # the tail
            beyond: float = -_PER_EDGE * math.log1p(-rng.random())
            if -2 * math.log1p(-rng.random()) > beyond * beyond:
                return -_EDGE - beyond if size & 256 else _EDGE + beyond
        height = (_HEIGHT[layer - 1] - _HEIGHT[layer]) * rng.random() + _HEIGHT[layer]
        if height < math.exp(-0.5 * draw * draw):
            return draw
