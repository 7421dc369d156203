"""The chance that each arm is best, and the expected loss of choosing it, by quadrature.

With densities f and distribution functions F, arm i is best with probability ∫ f_i ∏_{j≠i} F_j.
All arms share one adaptive sweep of Gauss-Legendre panels down the logit axis, where every Beta
density is smooth. Each F is integrated from the same nodes, so no incomplete beta is evaluated.
An arm joins when the sweep reaches its upper tail; the sweep ends once ∏ F is negligible.
"""

import math

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from banditcore.arrays import Floats, Integers
from banditcore.compiled import CORES, in_parallel, kernel
from banditcore.families.beliefs import Beliefs
from banditcore.families.beta.distribution import shapes
from banditcore.families.beta.logit_density import log_density_at, softplus_rise, tail_offset

NODES = 16
MAX_PANELS = 20_000
BOUND_STEPS = np.int64(2)
MIN_SHAPE = 1e-100
MAX_SHAPE = 1e18  # past this a density is narrower than the spacing of floats
ARMS_WORTH_THREADS = 2_000
# Gaussian means are mapped to within this of 0.5, where a Beta's skewness is under 1e-5.
NORMAL_REACH = 1e-3

_ROOTS, _WEIGHTS = legendre.leggauss(NODES)
_TO_SERIES = np.linalg.inv(legendre.legvander(_ROOTS, NODES - 1))
# For a panel of width 1: each node's distance from the top, its quadrature weight, and the matrix
# that turns values at the nodes into integrals from the top down to each node.
DEPTH = (_ROOTS + 1) / 2
WEIGHT = _WEIGHTS / 2
RUNNING = np.ascontiguousarray(legendre.legval(_ROOTS, legendre.legint(_TO_SERIES, lbnd=-1)) / 2)
# The last two terms of a panel's Legendre series give an estimate of its truncation error.
LAST_TERMS = np.ascontiguousarray(_TO_SERIES[-2:]) / 100


def probability_best(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """The chance that each Beta(alpha, beta) arm has the highest rate, within 1e-6.

    Shape (..., arms): leading axes hold separate bandits. It is a belief, not an error rate:
    looked at repeatedly, one of two identical arms will often touch 95%.
    """
    alpha, beta = np.atleast_1d(*shapes(alpha, beta))
    return best_arm(alpha, beta)[0]


def expected_loss(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """E[best rate − this arm's rate]: what choosing each arm gives up a pull, within 1e-6.

    Shape (..., arms): leading axes hold separate bandits.
    """
    alpha, beta = np.atleast_1d(*shapes(alpha, beta))
    return best_arm(alpha, beta)[1]


def best_of(beliefs: Beliefs, sign: int = 1, accuracy: float = 1e-9) -> tuple[Floats, Floats]:
    """P(best) and expected loss in either family, for beliefs of shape (..., arms).

    With a `sign` of −1 the lowest mean is best. An arm whose belief is NaN is absent.
    """
    if beliefs.is_rate:
        good, bad = beliefs.parameters[::sign]
        return best_arm(good, bad, accuracy=accuracy)
    # A narrow Beta near 0.5 is almost normal, so Gaussian beliefs are rescaled into such Betas.
    behind = np.fmax.reduce(sign * beliefs.mean, -1, keepdims=True) - sign * beliefs.mean
    scale = NORMAL_REACH / np.fmax.reduce(behind + beliefs.sd, -1, keepdims=True)
    mean, evidence = 0.5 - scale * behind, 0.25 / (scale * beliefs.sd) ** 2
    chance, loss = best_arm(evidence * mean, evidence * (1 - mean), accuracy=accuracy)
    return chance, loss / scale


def best_arm(
    alpha: Floats, beta: Floats, offsets: Integers | None = None, accuracy: float = 1e-9
) -> tuple[Floats, Floats]:
    """P(best) and expected loss for many bandits at once, without checking the shapes.

    A bandit is a row of shape (..., arms), or else `offsets[i]:offsets[i + 1]` of flat arrays.
    An arm whose alpha is NaN is absent: its P(best) is 0 and its loss NaN.
    """
    shape = alpha.shape
    if offsets is None:
        offsets = np.arange(0, alpha.size + 1, max(shape[-1], 1))
    shrink = MAX_SHAPE / np.maximum(np.maximum(alpha, beta), MAX_SHAPE)
    alpha, beta = (np.maximum(each * shrink, MIN_SHAPE).ravel() for each in (alpha, beta))
    chance, loss = np.zeros(alpha.size), np.zeros(alpha.size)
    bounds = np.array(offsets, np.int64)

    def solve(part: Integers) -> bool:
        return _sweep_each(alpha, beta, part, accuracy, chance, loss)

    if alpha.size < ARMS_WORTH_THREADS:
        converged = solve(bounds)
    else:
        size = -(-len(bounds) // (4 * CORES))
        parts = [bounds[start : start + size + 1] for start in range(0, len(bounds) - 1, size)]
        converged = all(in_parallel(solve, parts))
    if not converged:
        raise ArithmeticError("The quadrature for the best arm did not converge.")
    return chance.reshape(shape), loss.reshape(shape)


@kernel(fastmath={"reassoc", "contract"})
def _left_out(values: Floats) -> float:
    even = odd = 0.0
    for node in range(NODES):
        even += LAST_TERMS[0, node] * values[node]
        odd += LAST_TERMS[1, node] * values[node]
    return abs(even) + abs(odd)


@kernel(fastmath={"reassoc", "contract"})
def _sweep(alpha: Floats, beta: Floats, accuracy: float, chance: Floats, loss: Floats) -> bool:
    """Fill `chance` and `loss` for one bandit. False if it ran out of panels."""
    arms = len(alpha)
    state = np.empty((6, arms))
    top, reach, log_density, below, mass = state[0], state[1], state[2], state[3], state[4]
    shared = np.empty((6, NODES + 1))
    log_rate, log_rest, all_below = shared[0], shared[1], shared[2]
    density, own_below, best_density = shared[3], shared[4], shared[5]
    hazard = np.empty((arms, NODES))

    fall = math.log(arms / accuracy)
    x, bottom, best_mean = -math.inf, -math.inf, 0.0
    for arm in range(arms):
        a, b = alpha[arm], beta[arm]
        top[arm], below[arm], log_density[arm] = -math.inf, 1.0, math.nan
        if a > 0:
            reach[arm] = tail_offset(a, b, fall, BOUND_STEPS)
            top[arm] = math.log(a / b) + reach[arm]
            x = max(x, top[arm])
            if a / (a + b) > best_mean:
                best_mean = a / (a + b)
                bottom = max(bottom, math.log(a / b) - tail_offset(b, a, fall, BOUND_STEPS))

    width, remaining, total, excess, panels = math.inf, 1.0, 0.0, 0.0, 0
    while x > bottom and remaining > 10 * accuracy:
        panels += 1
        if panels > MAX_PANELS:
            return False
        # Panels shrink towards zero, where even a very wide density bends.
        width = min(width, max(4.0, 0.6 * abs(x)))
        for arm in range(arms):
            if math.isnan(log_density[arm]) and top[arm] > x - width:
                gap = x - top[arm]
                width = gap if gap > reach[arm] / 2 else min(width, gap + 0.8 * reach[arm])
        end = x - width
        width = x - end

        rate, rest = 1 / (1 + math.exp(-x)), 1 / (1 + math.exp(x))
        for node in range(NODES + 1):
            depth = width * DEPTH[node] if node < NODES else width
            # The two logs differ by the depth. Compute the smaller one directly, because getting it
            # by subtraction would lose precision.
            if x > 0:
                log_rate[node] = -softplus_rise(-x, depth, rest)
                log_rest[node] = log_rate[node] + depth
            else:
                log_rest[node] = -softplus_rise(x, -depth, rate)
                log_rate[node] = log_rest[node] - depth
            all_below[node], best_density[node] = 1.0, 0.0

        error = 0.0
        for arm in range(arms):
            if top[arm] <= end + 1e-6 * width:
                continue
            a, b = alpha[arm], beta[arm]
            if math.isnan(log_density[arm]):
                log_density[arm] = log_density_at(a, b, x)
            mass[arm] = 0.0
            for node in range(NODES):
                exponent = log_density[arm] + a * log_rate[node] + b * log_rest[node]
                density[node] = width * math.exp(exponent)
                mass[arm] += WEIGHT[node] * density[node]
                own_below[node] = below[arm]
            for source in range(NODES):
                for node in range(NODES):
                    own_below[node] -= RUNNING[source, node] * density[source]
            for node in range(NODES):
                share = max(own_below[node], 1e-30)
                all_below[node] *= share
                hazard[arm, node] = density[node] / share
                best_density[node] += hazard[arm, node]
            error += _left_out(density)
        for node in range(NODES):
            best_density[node] *= all_below[node]
        error = error * remaining + _left_out(best_density)

        if error <= accuracy:
            remaining = 1.0
            for arm in range(arms):
                if top[arm] <= end + 1e-6 * width:
                    log_density[arm] = math.nan
                    continue
                for node in range(NODES):
                    chance[arm] += WEIGHT[node] * hazard[arm, node] * all_below[node]
                below[arm] -= mass[arm]
                remaining *= max(below[arm], 0.0)
                log_density[arm] += alpha[arm] * log_rate[NODES] + beta[arm] * log_rest[NODES]
            for node in range(NODES):
                weight = WEIGHT[node] * best_density[node]
                total += weight
                excess += weight * (1 / (1 + math.exp(width * DEPTH[node] - x)) - best_mean)
            x = end
        width *= min(2.0, max(0.3, 0.85 * (accuracy / error) ** 0.1))

    for arm in range(arms):
        if total > 0:
            chance[arm] /= total
        behind = best_mean - alpha[arm] / (alpha[arm] + beta[arm])
        loss[arm] = behind + max(excess / total, 0.0)
    return True


@kernel
def _sweep_each(
    alpha: Floats, beta: Floats, offsets: Integers, accuracy: float, chance: Floats, loss: Floats
) -> bool:
    converged = True
    for bandit in range(len(offsets) - 1):
        arms = slice(offsets[bandit], offsets[bandit + 1])
        converged &= _sweep(alpha[arms], beta[arms], accuracy, chance[arms], loss[arms])
    return converged
