"""The shortest curve between two beliefs, by adaptive spectral elements.

The curve is a piecewise polynomial s(t) in the coordinates of `chart`. Newton's method shortens
it, and an element is halved until its highest terms are negligible. The family is negatively
curved, so there is one minimum. The length's error is second order in the curve's.
"""

import math

import numpy as np
from numpy.polynomial import Legendre, legendre

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.families.beta.chart import Chart, belief, guess, make_chart, speed
from banditcore.interpreted import interpreted_up_to, source_of

DEGREE = 7
NODES = 8
ELEMENT_SPAN = 2.0  # of the first elements, in t
MAX_ELEMENTS = 64
MAX_EVALUATIONS = 600  # of elements, over all Newton steps, before another chart is tried
TOLERANCE = 5e-8  # on the estimated relative error of the length
STRICT_TOLERANCE = 1e-9  # below a shape of 1 paths turn sharply, and the estimate can run low
CONVERGED_SAVING = 40  # in tolerances: a Newton step that predicts less is the last
MAX_UNDAMPED_SAVING = 0.05  # a step that predicts more tends to overshoot
_TERMS = DEGREE + 1
_FAST = {"fastmath": {"contract", "reassoc", "nsz"}}

# An element's terms: its left end's value, integrated Legendre polynomials, its right end's value.
_BASIS = [
    Legendre([0.5, -0.5]),
    *(Legendre.basis(order).integ(lbnd=-1) for order in range(1, DEGREE)),
    Legendre([0.5, 0.5]),
]


def _tabulate(points: Floats) -> Floats:
    return np.stack([term(points) for term in _BASIS], axis=1)


_POINTS, _WEIGHTS = legendre.leggauss(NODES)
_VALUES = _tabulate(_POINTS)
_SLOPES = np.stack([term.deriv()(_POINTS) for term in _BASIS], axis=1)
_TAILS = np.array(
    [(k + 0.5) * _WEIGHTS * Legendre.basis(k)(_POINTS) for k in (NODES - 2, NODES - 1)]
)
_HALVES = np.array(
    [np.linalg.pinv(_VALUES) @ _tabulate((_POINTS + side) / 2) for side in (-1, 1)]
).copy()


def _banded(left: Floats, right: Floats) -> Floats:
    """Products of terms at each node; entry (i, k) pairs term i with term i + k."""
    table = np.zeros((NODES, _TERMS, _TERMS))
    for i in range(_TERMS):
        table[:, i, : _TERMS - i] = left[:, i, None] * right[:, i:]
    return table.reshape(NODES, -1)


_VALUE_PAIRS, _SLOPE_PAIRS = _banded(_VALUES, _VALUES), _banded(_SLOPES, _SLOPES)
_MIXED_PAIRS = _banded(_VALUES, _SLOPES) + _banded(_SLOPES, _VALUES)

# Rows of the workspace. The first ten hold one value for each quadrature node.
_T, _WEIGHT, _S, _SLOPE, _F, _F_S, _F_P, _F_SS, _F_SP, _F_PP = range(10)
_EDGES, _CURVE, _STEP, _GRADIENT, _ERROR, _BAND = range(10, 16)
_WIDTH = MAX_ELEMENTS * NODES + 8


@kernel
def workspace() -> Floats:
    return np.empty((_BAND + _TERMS) * _WIDTH)


@kernel(forceinline=True)
def _at(row: int, column: int) -> np.uint64:
    """Unsigned and at a fixed stride, so that LLVM can see that rows do not overlap."""
    return np.uint64(row * _WIDTH + column)


@kernel(**_FAST)
def _place_nodes(work: Floats, elements: int) -> None:
    for element in range(elements):
        left = work[_at(_EDGES, element)]
        half = (work[_at(_EDGES, element + 1)] - left) / 2
        for node in range(NODES):
            s = slope = 0.0
            for term in range(_TERMS):
                coefficient = work[_at(_CURVE, element * DEGREE + term)]
                s += coefficient * _VALUES[node, term]
                slope += coefficient * _SLOPES[node, term]
            i = element * NODES + node
            work[_at(_T, i)] = left + half * (1 + _POINTS[node])
            work[_at(_WEIGHT, i)] = half * _WEIGHTS[node]
            work[_at(_S, i)] = s
            work[_at(_SLOPE, i)] = slope * (1 / half)


@kernel(fastmath={"contract"})
def _measure(chart: Chart, work: Floats, elements: int) -> float:
    """The curve's length. Stores the speed F(s, p = ds/dt) and its derivatives at each node."""
    for i in range(elements * NODES):
        a, a_slope, b = guess(chart, work[_at(_T, i)])
        s, slope = work[_at(_S, i)], work[_at(_SLOPE, i)]
        nudge = 1e-3 * a / (a + abs(chart.scale))
        f, f_p, f_pp = speed(chart, a, a_slope, b, s, slope)
        above, above_p, _ = speed(chart, a, a_slope, b, s + nudge, slope)
        below, below_p, _ = speed(chart, a, a_slope, b, s - nudge, slope)
        inverse = 1 / nudge
        work[_at(_F, i)], work[_at(_F_P, i)], work[_at(_F_PP, i)] = f, f_p, f_pp
        work[_at(_F_S, i)] = (above - below) * inverse / 2
        work[_at(_F_SP, i)] = (above_p - below_p) * inverse / 2
        work[_at(_F_SS, i)] = (above + below - 2 * f) * inverse * inverse
    length = 0.0
    for i in range(elements * NODES):
        length += work[_at(_WEIGHT, i)] * work[_at(_F, i)]
    return length


@kernel(**_FAST)
def _assemble(work: Floats, elements: int, damped: bool) -> None:
    """The length's gradient and banded Hessian. `damped` makes it positive definite."""
    for i in range(elements * DEGREE + 1):
        work[_at(_GRADIENT, i)] = 0.0
    for i in range((elements * DEGREE + 1) * _TERMS):
        work[_at(_BAND, i)] = 0.0
    for element in range(elements):
        first = element * DEGREE
        stretch = 2 / (work[_at(_EDGES, element + 1)] - work[_at(_EDGES, element)])
        for node in range(NODES):
            i = element * NODES + node
            weight = work[_at(_WEIGHT, i)]
            f_s, f_p = weight * work[_at(_F_S, i)], weight * work[_at(_F_P, i)] * stretch
            f_ss, f_sp = weight * work[_at(_F_SS, i)], weight * work[_at(_F_SP, i)] * stretch
            f_pp = weight * work[_at(_F_PP, i)] * stretch * stretch
            if damped:
                f_pp += f_p * f_p / (weight * work[_at(_F, i)])
                f_ss = max(f_ss, f_sp * f_sp / f_pp)
            for term in range(_TERMS):
                change = f_s * _VALUES[node, term] + f_p * _SLOPES[node, term]
                work[_at(_GRADIENT, first + term)] += change
            for pair in range(_TERMS * _TERMS):
                work[_at(_BAND, first * _TERMS + pair)] += (
                    f_ss * _VALUE_PAIRS[node, pair]
                    + f_sp * _MIXED_PAIRS[node, pair]
                    + f_pp * _SLOPE_PAIRS[node, pair]
                )


@kernel(**_FAST)
def _newton_step(work: Floats, elements: int) -> float:
    """Solves for the step with both ends fixed: its predicted saving, or -1 if indefinite."""
    last = elements * DEGREE
    saving = 0.0
    for element in range(elements):
        for term in range(DEGREE):
            i = element * DEGREE + term
            if i == 0:
                continue
            pivot = work[_at(_BAND, i * _TERMS)]
            if not pivot > 0:
                return -1.0
            inverse, gradient = 1 / pivot, work[_at(_GRADIENT, i)]
            saving += gradient * gradient * inverse / 2
            work[_at(_STEP, i)] = -gradient * inverse
            for k in range(1, _TERMS - term):
                factor = work[_at(_BAND, i * _TERMS + k)] * inverse
                work[_at(_GRADIENT, i + k)] -= factor * gradient
                for j in range(k, _TERMS - term):
                    above = work[_at(_BAND, i * _TERMS + j)]
                    work[_at(_BAND, (i + k) * _TERMS + j - k)] -= factor * above
                work[_at(_BAND, i * _TERMS + k)] = factor
    work[_at(_STEP, 0)] = work[_at(_STEP, last)] = 0.0
    for i in range(last - 1, 0, -1):
        step = work[_at(_STEP, i)]
        for k in range(1, _TERMS - i % DEGREE):
            step -= work[_at(_BAND, i * _TERMS + k)] * work[_at(_STEP, i + k)]
        work[_at(_STEP, i)] = step
    return saving


@kernel
def _move(work: Floats, elements: int, share: float) -> None:
    for i in range(elements * DEGREE + 1):
        work[_at(_CURVE, i)] += share * work[_at(_STEP, i)]


@kernel(**_FAST)
def _estimate_errors(work: Floats, elements: int) -> float:
    """Each element's error in length, from the highest terms of the curve and of its speed."""
    total = 0.0
    for element in range(elements):
        length = stiffness = second_last = last = 0.0
        for node in range(NODES):
            i = element * NODES + node
            f = work[_at(_F, i)]
            length += work[_at(_WEIGHT, i)] * f
            stiffness += work[_at(_WEIGHT, i)] * work[_at(_F_PP, i)]
            second_last += _TAILS[0, node] * f
            last += _TAILS[1, node] * f
        span = work[_at(_EDGES, element + 1)] - work[_at(_EDGES, element)]
        top = work[_at(_CURVE, (element + 1) * DEGREE - 1)]
        below = work[_at(_CURVE, (element + 1) * DEGREE - 2)]
        curve = stiffness * (top * top + below * below / 4) * 2 / (span * span * (2 * DEGREE - 1))
        quadrature = (last * last + second_last * second_last / 4) * span * span / length
        work[_at(_ERROR, element)] = curve + quadrature
        total += curve + quadrature
    return total


@kernel
def _split(work: Floats, elements: int, allowed: float) -> int:
    """Halve the elements whose error is above `allowed`. Returns the new count, 0 if too many."""
    count = elements
    for element in range(elements):
        count += work[_at(_ERROR, element)] > allowed
    if count > MAX_ELEMENTS:
        return 0
    target = count
    for element in range(elements - 1, -1, -1):
        left, right = work[_at(_EDGES, element)], work[_at(_EDGES, element + 1)]
        for term in range(_TERMS):
            work[_at(_STEP, term)] = work[_at(_CURVE, element * DEGREE + term)]
        parts = 2 if work[_at(_ERROR, element)] > allowed else 1
        for part in range(parts - 1, -1, -1):
            work[_at(_EDGES, target)] = right if part == parts - 1 else (left + right) / 2
            target -= 1
            for term in range(1, _TERMS):
                value = work[_at(_STEP, term)]
                if parts == 2:
                    value = 0.0
                    for old in range(_TERMS):
                        value += _HALVES[part, term, old] * work[_at(_STEP, old)]
                work[_at(_CURVE, target * DEGREE + term)] = value
    return count


@kernel
def _shorten(chart: Chart, tolerance: float, work: Floats) -> tuple[float, int]:
    """The geodesic's length, NaN unless converged, and the number of elements left in `work`."""
    if not 0 < chart.span < MAX_ELEMENTS * ELEMENT_SPAN:
        return math.nan, 0
    elements = math.ceil(chart.span / ELEMENT_SPAN)
    for edge in range(elements + 1):
        work[_at(_EDGES, edge)] = chart.span * edge / elements
    for i in range(elements * DEGREE + 1):
        work[_at(_CURVE, i)] = 0.0
    shortest, share = math.inf, 1.0
    spent = 0
    while spent < MAX_EVALUATIONS:
        spent += elements
        _place_nodes(work, elements)
        length = _measure(chart, work, elements)
        if not length < shortest:
            share /= 2
            _move(work, elements, -share)
            continue
        for damped in (False, True):
            _assemble(work, elements, damped)
            saving = _newton_step(work, elements)
            if 0 <= saving < MAX_UNDAMPED_SAVING:
                break
        if not saving >= 0:
            break
        shortest, share = length, 1.0
        _move(work, elements, share)
        error = _estimate_errors(work, elements)
        allowed = tolerance * length
        if error <= allowed:
            if saving < allowed * (0.01 if damped else CONVERGED_SAVING):
                return length - saving, elements
        elif saving < 10 * error or saving < 1e-4 * length:
            if damped:
                _move(work, elements, -share)
            elements = _split(work, elements, max(allowed / elements, error / elements / 100))
            shortest = math.inf
            if elements == 0:
                break
    return math.nan, 0


@kernel
def solve(a1: float, b1: float, a2: float, b2: float, work: Floats) -> tuple[float, int, Chart]:
    """`_shorten` in the first chart where it converges. For extreme shapes, some charts fail."""
    tolerance = TOLERANCE if min(a1, b1, a2, b2) >= 1 else STRICT_TOLERANCE
    for stretch in (0.4, 0.2, 0.0, 0.7):
        chart = make_chart(a1, b1, a2, b2, stretch)
        length, elements = _shorten(chart, tolerance, work)
        if elements:
            break
    return length, elements, chart


_solve_one = interpreted_up_to(100)(solve)


def curve(a1: float, b1: float, a2: float, b2: float, shares: Floats) -> tuple[Floats, Floats]:
    """The geodesic's α and β at the given shares of t, which is only roughly its length."""
    work = source_of(workspace)()
    _, elements, chart = _solve_one(a1, b1, a2, b2, work)
    if not elements:
        return np.full(len(shares), np.nan), np.full(len(shares), np.nan)
    rows = work.reshape(-1, _WIDTH)
    edges, t = rows[_EDGES, : elements + 1], shares * chart.span
    element = np.searchsorted(edges[1:-1], t)
    terms = _tabulate(2 * (t - edges[element]) / np.diff(edges)[element] - 1)
    s = (terms * rows[_CURVE, element[:, None] * DEGREE + np.arange(_TERMS)]).sum(axis=1)
    return _beliefs(chart, t, s)


@interpreted_up_to(20_000, work=lambda chart, t, s: len(t))
@kernel
def _beliefs(chart: Chart, t: Floats, s: Floats) -> tuple[Floats, Floats]:
    alpha, beta = np.empty(len(t)), np.empty(len(t))
    for i in range(len(t)):
        a, _, b = guess(chart, t[i])
        alpha[i], beta[i] = belief(chart, a, b, s[i])
    return alpha, beta
