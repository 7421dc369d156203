"""Fermi coordinates about an approximate geodesic between two beliefs.

With u and m as in `metric`, the Beta family in x = κu and y = 1/√m is close to a hyperbolic
half-plane, whose geodesics are known. A point's coordinates are t, the arc length along that
geodesic, and s, the sinh of the distance from it. The true geodesic is then a small, smooth
function s(t), even at counts where a polynomial in (α, β) would fit it badly.
"""

import math
from typing import NamedTuple

import numpy as np

from banditcore.compiled import kernel
from banditcore.families.beta.metric import INLINE, metric

_TAYLOR = np.array([1 / math.factorial(power) for power in range(11, -1, -1)])


class Chart(NamedTuple):
    """On the hyperbolic geodesic, 1/y = A(t) and x/y = B(t) are sums of exponentials; x(0) = 0."""

    span: float  # t runs from 0 to here
    scale: float  # 1/κ
    start_odds: float
    start: float  # A(0) / sinh(span)
    end: float  # A(span) / sinh(span)
    reach: float  # B(span) / sinh(span)
    bend: float  # how 1/y changes with s
    drift: float  # how x/y changes with s


@kernel
def make_chart(a1: float, b1: float, a2: float, b2: float, stretch: float) -> Chart:
    """`stretch`, from 0 to 1, is the exponent of κ's correction for small shapes."""
    n1, n2 = a1 + b1, a2 + b2
    m1, m2 = a1 * (b1 / n1), a2 * (b2 / n2)
    du = math.log((a2 / a1) * (b1 / b2))
    # κ matches the model's ratio g_uu / g_ww to the true one at the path's smallest m.
    low = min(m1, m2, 8 / max(du * du, 1e-300))  # in Python, dividing by 0 would raise
    pq = m1 / n1 if abs(du) < 1e-3 else abs((a2 / n2 - a1 / n1) / du)
    kappa = math.sqrt((1 + 1.5 * pq / low) ** stretch * (low + 0.5) / (2 * (low + 1)))
    kappa = math.copysign(kappa, du)
    dx = kappa * du
    root1, root2 = math.sqrt(m1), math.sqrt(m2)
    half_sinh_squared = (dx * dx * root1 * root2 + (root2 - root1) ** 2 / (root1 * root2)) / 4
    span = 2 * math.asinh(math.sqrt(half_sinh_squared))
    sinh = 2 * math.sqrt(half_sinh_squared * (1 + half_sinh_squared))
    start, end = root1 / sinh, root2 / sinh
    drift = start * (1 + 2 * half_sinh_squared) / root1 - end / root1
    return Chart(span, 1 / kappa, a1 / b1, start, end, dx * end, dx * end * root1, drift)


@kernel(**INLINE)
def guess(chart: Chart, t: float) -> tuple[float, float, float]:
    """A(t), A′(t) and B(t) on the hyperbolic geodesic."""
    gone, left = _exp(t), _exp(chart.span - t)
    sinh, cosh = (gone - 1 / gone) / 2, (gone + 1 / gone) / 2
    return (
        chart.start * (left - 1 / left) / 2 + chart.end * sinh,
        chart.end * cosh - chart.start * (left + 1 / left) / 2,
        chart.reach * sinh,
    )


@kernel(**INLINE)
def belief(chart: Chart, a: float, b: float, s: float) -> tuple[float, float]:
    """The α and β at offset s from the point of the hyperbolic geodesic with A = a and B = b."""
    c = math.sqrt(1 + s * s)
    root = c * a + s * chart.bend
    odds = chart.start_odds * _exp((c * b + s * chart.drift) * (1 / root) * chart.scale)
    return root * root * (1 + odds), root * root * (1 + 1 / odds)


@kernel(**INLINE)
def speed(
    chart: Chart, a: float, a_slope: float, b: float, s: float, slope: float
) -> tuple[float, float, float]:
    """The Fisher speed F of a curve through s with slope p = ds/dt, then ∂F/∂p and ∂²F/∂p²."""
    alpha, beta = belief(chart, a, b, s)
    g_uu, g_uw, g_ww = metric(alpha, beta)
    c = math.sqrt(1 + s * s)
    y, sideways = 1 / (c * a + s * chart.bend), 1 / c
    sine, cosine = a_slope * y, (s * a + c * chart.bend) * y
    u_by_s, w_by_s = -sine * sideways * y * chart.scale, 2 * cosine * sideways
    du = cosine * c * y * chart.scale + u_by_s * slope
    dw = 2 * sine * c + w_by_s * slope
    along_u, along_w = g_uu * du + g_uw * dw, g_uw * du + g_ww * dw
    value = math.sqrt(along_u * du + along_w * dw)
    inverse = 1 / value
    area_squared = (g_uu * g_ww - g_uw * g_uw) * (2 * y * chart.scale) ** 2
    return value, (along_u * u_by_s + along_w * w_by_s) * inverse, area_squared * inverse**3


@kernel(**INLINE)
def _exp(x: float) -> float:
    """eˣ to 1e-13 for |x| < 64. A call to the C library would stop the loop from vectorising."""
    x *= 1 / 256
    value = _TAYLOR[0]
    for power in range(1, len(_TAYLOR)):
        value = value * x + _TAYLOR[power]
    for _ in range(8):
        value *= value
    return value
