"""The length of the straight line between two beliefs, and circles of one Fisher radius."""

import math

import numpy as np
from numpy.typing import ArrayLike

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.families.beta.distance import fisher_distance
from banditcore.families.beta.distribution import flat, shapes
from banditcore.families.beta.metric import metric, squared_speed
from banditcore.interpreted import interpreted_up_to, source_of

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def straight_line_length(a1: ArrayLike, b1: ArrayLike, a2: ArrayLike, b2: ArrayLike) -> Floats:
    """The Fisher length of the straight line in (α, β): an upper bound on the distance."""
    ends = shapes(a1, b1, a2, b2)
    return _line_lengths(*map(flat, ends)).reshape(ends[0].shape)[()]


@kernel(fastmath={"contract", "reassoc"})
def _half_line(alpha: float, beta: float, d_alpha: float, d_beta: float) -> float:
    """The length from one end to the middle, by Gauss panels where a shape at most doubles."""
    length = done = 0.0
    while done < 0.5:
        a, b = alpha + done * d_alpha, beta + done * d_beta
        width = min(0.5 - done, max(min(a / abs(d_alpha), b / abs(d_beta)), 1e-300))
        da, db = d_alpha * width / 2, d_beta * width / 2
        for node in range(len(_POINTS)):
            along = 1 + _POINTS[node]
            length += _WEIGHTS[node] * math.sqrt(
                squared_speed(a + along * da, b + along * db, da, db)
            )
        done = done + width if width < 0.5 - done else 0.5
    return length


@interpreted_up_to(300)
@kernel
def _line_lengths(a1: Floats, b1: Floats, a2: Floats, b2: Floats) -> Floats:
    lengths = np.empty(len(a1))
    for i in range(len(a1)):
        d_alpha, d_beta = a2[i] - a1[i], b2[i] - b1[i]
        lengths[i] = _half_line(a1[i], b1[i], d_alpha, d_beta)
        lengths[i] += _half_line(a2[i], b2[i], -d_alpha, -d_beta)
    return lengths


def circles(alpha: Floats, beta: Floats, radius: float, points: int = 41) -> tuple[Floats, Floats]:
    """Closed rings of the beliefs at a distance under 1 from each centre: (centres, points)."""
    alpha, beta = alpha[:, None], beta[:, None]
    g_uu, g_uw, g_ww = source_of(metric)(alpha, beta)  # in NumPy, for all centres at once
    angle = np.linspace(0, 2 * np.pi, points)
    # Along each unit vector in (u, w), search for the point whose exact distance is the radius.
    du = np.cos(angle) / np.sqrt(g_uu - g_uw**2 / g_ww)
    dw = np.sin(angle) / np.sqrt(g_ww) - du * g_uw / g_ww
    reach, low, high = (np.full(du.shape, start) for start in (radius, radius / 100, radius * 100))
    for attempt in range(24):
        odds = alpha / beta * np.exp(np.clip(reach * du, -30, 30))
        m = alpha * (beta / (alpha + beta)) * np.exp(reach * dw)
        ring = m * (1 + odds), m * (1 + 1 / odds)
        ratio = fisher_distance(alpha, beta, *ring) / radius
        if (hit := np.abs(ratio - 1) < 1e-3).all():
            break
        low, high = np.where(ratio < 1, reach, low), np.where(ratio < 1, high, reach)
        # Distance is nearly in proportion to the reach, except where a shape is small.
        reach = np.where(
            hit, reach, (reach / ratio).clip(low, high) if attempt < 4 else np.sqrt(low * high)
        )
    return ring
