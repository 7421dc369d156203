"""Entropy, divergence, density and intervals of a Beta, without cancellation at large counts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from banditcore.arrays import Floats
from banditcore.compiled import kernel
from banditcore.errors import InputError
from banditcore.interpreted import interpreted_up_to, source_of

_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)
_SERIES_FROM = 12.0  # from here on, six terms of Stirling's series are good to 1e-15


def shapes(*values: ArrayLike) -> list[Floats]:
    """The values as float arrays of one shape, refused unless positive and finite."""
    try:
        arrays = [np.asarray(value, float) for value in values]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
    except (TypeError, ValueError) as error:
        raise InputError(f"α and β must be numbers in arrays of matching size: {error}") from None
    if not all(array.size == 0 or 0 < array.min() <= array.max() < np.inf for array in arrays):
        raise InputError("α and β must be positive and finite.")
    return [array if array.shape == shape else np.broadcast_to(array, shape) for array in arrays]


def flat(array: Floats) -> Floats:
    """A contiguous, writable float vector: numba would compile again for any other kind."""
    return np.require(array, float, ["C", "A", "W"]).ravel()


def entropy(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """Differential entropy in nats: 0 for Beta(1, 1), and lower the surer the belief."""
    alpha, beta = shapes(alpha, beta)
    return _entropies(flat(alpha), flat(beta)).reshape(alpha.shape)[()]


def information_gained(
    alpha: ArrayLike, beta: ArrayLike, prior_alpha: ArrayLike = 1.0, prior_beta: ArrayLike = 1.0
) -> Floats:
    """The Kullback-Leibler divergence of the belief from its prior, in nats."""
    arrays = shapes(alpha, beta, prior_alpha, prior_beta)
    return _divergences(*map(flat, arrays)).reshape(arrays[0].shape)[()]


def credible_interval(
    alpha: ArrayLike, beta: ArrayLike, level: float = 0.95
) -> tuple[Floats, Floats]:
    """The central interval that holds the rate with probability `level`."""
    from scipy.special import betaincinv  # here, since SciPy is slow to import

    if not 0 < level < 1:
        raise InputError(f"The level of an interval must lie between 0 and 1, not {level}.")
    alpha, beta = shapes(alpha, beta)
    return betaincinv(alpha, beta, (1 - level) / 2), betaincinv(alpha, beta, (1 + level) / 2)


def density(rate: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """The belief's probability density at rates strictly between 0 and 1."""
    alpha, beta = shapes(alpha, beta)
    rate = np.asarray(rate, float)
    mean, rest = alpha / (alpha + beta), beta / (alpha + beta)
    remainder = np.vectorize(lambda shape: source_of(remainders)(shape)[0], otypes=[float])
    log_peak = 0.5 * np.log(alpha * rest) - _HALF_LOG_2PI
    log_peak += remainder(alpha + beta) - remainder(alpha) - remainder(beta)
    fall = alpha * np.log(rate / mean) + beta * np.log((1 - rate) / rest)
    return np.exp(log_peak + fall) / (rate * (1 - rate))


@kernel
def remainders(x: float) -> tuple[float, float]:
    """ln Γ(x) less Stirling's approximation to it, and ln x − ψ(x).

    The formulas here are written in these remainders, as their large terms cancel analytically.
    """
    y, product, reciprocals = x, 1.0, 0.0
    while y < _SERIES_FROM:
        product *= y
        reciprocals += 1 / y
        y += 1
    r = 1 / y
    z = r * r
    gamma = 1 / 1260 - z * (1 / 1680 - z * (1 / 1188 - z * (691 / 360360)))
    gamma = r * (1 / 12 - z * (1 / 360 - z * gamma))
    digamma = 1 / 252 - z * (1 / 240 - z * (1 / 132 - z * (691 / 32760)))
    digamma = r / 2 + z * (1 / 12 - z * (1 / 120 - z * digamma))
    if y > x:
        log_x, log_y = math.log(x), math.log(y)
        gamma += (y - 0.5) * log_y - (x - 0.5) * log_x - (y - x) - math.log(product)
        digamma += log_x - log_y + reciprocals
    return gamma, digamma


@kernel
def entropy_change(shape: float, total: float) -> float:
    """The change in entropy when one pull adds 1 to `shape`, where α + β was `total`."""
    return remainders(shape)[1] - remainders(total)[1] - 1 / total


@kernel
def _entropy_term(x: float, offset: float) -> float:
    gamma, digamma = remainders(x)
    return gamma + (x - offset) * digamma


@interpreted_up_to(40_000)
@kernel
def _entropies(alpha: Floats, beta: Floats) -> Floats:
    out = np.empty(len(alpha))
    # A pull changes one shape, so the other's term is reused from the row before.
    last_a = last_b = term_a = term_b = 0.0
    for i in range(len(out)):
        a, b = alpha[i], beta[i]
        if a != last_a:
            last_a, term_a = a, _entropy_term(a, 1.0)
        if b != last_b:
            last_b, term_b = b, _entropy_term(b, 1.0)
        n = a + b
        variance = (a / n) * (b / n) / n
        if variance > 1e-300:
            log_variance = math.log(variance)
        else:
            log_variance = math.log(a) + math.log(b) - 3 * math.log(n)
        out[i] = _HALF_LOG_2PI + 0.5 * log_variance + (term_a + term_b - _entropy_term(n, 2.0))
    return out


@kernel
def _divergence_term(x: float, prior: float) -> float:
    gamma, digamma = remainders(x)
    return 0.5 * math.log(x / prior) + remainders(prior)[0] - gamma - (x - prior) * digamma


@interpreted_up_to(20_000)
@kernel
def _divergences(alpha: Floats, beta: Floats, prior_alpha: Floats, prior_beta: Floats) -> Floats:
    out = np.empty(len(alpha))
    for i in range(len(out)):
        a, b, a0, b0 = alpha[i], beta[i], prior_alpha[i], prior_beta[i]
        n, n0 = a + b, a0 + b0
        shift = a0 * math.log((a0 / n0) / (a / n)) + b0 * math.log((b0 / n0) / (b / n))
        terms = _divergence_term(a, a0) + _divergence_term(b, b0) - _divergence_term(n, n0)
        out[i] = max(shift + terms, 0.0)
    return out
