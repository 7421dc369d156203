"""Distances that need no solver: nearly every step of a pull-by-pull log is one of these.

A pair's size is the largest of its length and the relative changes of α and β.
"""

import math

import numpy as np

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.families.beta.metric import INLINE, cubic_remainder, metric, squared_speed
from banditcore.interpreted import interpreted_up_to

# Up to these sizes, each rule is within 1e-7.
SHORT = 0.06
MEDIUM = 0.22
UNSOLVED = -1.0
_GAUSS = math.sqrt(0.15)


def short_distances(a1: Floats, b1: Floats, a2: Floats, b2: Floats) -> Floats:
    """The distance of each short or medium pair, and `UNSOLVED` for the rest."""
    length, size, mid_a, mid_b = _estimate(a1, b1, a2, b2)
    medium = np.flatnonzero((size >= SHORT) & (size < MEDIUM))
    middle = mid_a[medium], mid_b[medium]
    halves = (
        _estimate(a1[medium], b1[medium], *middle)[0]
        + _estimate(a2[medium], b2[medium], *middle)[0]
    )
    # The estimate's error is of fifth order, so two halves have a sixteenth of it.
    length[medium] = halves + (halves - length[medium]) / 15
    length[~(size < MEDIUM) | np.isnan(length)] = UNSOLVED
    return length


@interpreted_up_to(15_000)
@kernel(fastmath={"contract"})
def _estimate(
    a1: Floats, b1: Floats, a2: Floats, b2: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    count = len(a1)
    length, size, mid_a, mid_b = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        length[i], size[i], mid_a[i], mid_b[i] = _bent_line(a1[i], b1[i], a2[i], b2[i])
    return length, size, mid_a, mid_b


@kernel(**INLINE)
def _bent_line(a1: float, b1: float, a2: float, b2: float) -> tuple[float, float, float, float]:
    """The distance as L − k²L³/24, from the straight line's length L and geodesic curvature k.

    Also returns the pair's size, and the α and β of the geodesic's midpoint.
    """
    alpha, beta, d_alpha, d_beta = (a1 + a2) / 2, (b1 + b2) / 2, a2 - a1, b2 - b1
    n = alpha + beta
    p, q, a, b = alpha * (1 / n), beta * (1 / n), d_alpha / alpha, d_beta / beta
    du, dw, c = a - b, q * a + p * b, p * a + q * b
    g_uu, g_uw, g_ww = metric(alpha, beta)
    along_u, along_w = g_uu * du + g_uw * dw, g_uw * du + g_ww * dw
    middle = along_u * du + along_w * dw
    before = squared_speed(alpha - _GAUSS * d_alpha, beta - _GAUSS * d_beta, d_alpha, d_beta)
    after = squared_speed(alpha + _GAUSS * d_alpha, beta + _GAUSS * d_beta, d_alpha, d_beta)
    line = (8 * math.sqrt(middle) + 5 * (math.sqrt(before) + math.sqrt(after))) * (1 / 18)

    # The line's covariant acceleration times -2, as a covector, then its normal component.
    cubic_a, cubic_b = cubic_remainder(alpha) * a * a, cubic_remainder(beta) * b * b
    cubic_n, m = cubic_remainder(n) * c * c, alpha * q
    force_u = 2 * m * du * c + p * cubic_a - q * cubic_b - (p - q) * cubic_n
    force_w = m * du * du + cubic_a + cubic_b - cubic_n
    across = force_u * along_w - force_w * along_u
    inverse = 1 / (g_uu * g_ww - g_uw * g_uw)
    excess = across * inverse * across / (96 * middle * middle) if middle > 1e-30 else 0.0
    sag_u = (g_uw * force_w - g_ww * force_u) * inverse / 16
    sag_w = (g_uw * force_u - g_uu * force_w) * inverse / 16
    size = max(line, abs(a), abs(b))
    # At smaller m, rounding error exceeds the curvature term.
    size = size if (m > 1e-18) | (size == 0) else math.inf
    return (
        line * (1 - excess),
        size,
        alpha * (1 + sag_w + p * sag_u),
        beta * (1 + sag_w - q * sag_u),
    )


@kernel
def flat_distance(a1: float, b1: float, a2: float, b2: float) -> float:
    """The limit as m → 0, which decay reaches: ds² = dw² + 2dθ², with θ = 2·arcsin √p."""
    m1, m2 = a1 * (b1 / (a1 + b1)), a2 * (b2 / (a2 + b2))
    if max(m1, m2) > 1e-7:
        return UNSOLVED
    root1, root2 = math.sqrt(a1) / math.sqrt(b1), math.sqrt(a2) / math.sqrt(b2)
    du, dw = 2 * math.log(root2 / root1), math.log(m2) - math.log(m1)
    squared = dw * dw + 8 * math.atan((root2 - root1) / (1 + root1 * root2)) ** 2
    return math.sqrt(squared) if max(m1, m2) * (du * du + dw * dw) < 1e-7 * squared else UNSOLVED
