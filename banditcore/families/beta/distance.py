"""The exact Fisher-Rao distance, and the geodesic whose length it is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from banditcore.arrays import Floats
from banditcore.compiled import in_parallel, kernel
from banditcore.errors import InputError
from banditcore.families.beta.distribution import flat, shapes
from banditcore.families.beta.shortcuts import UNSOLVED, flat_distance, short_distances
from banditcore.families.beta.solver import curve, solve, workspace
from banditcore.interpreted import interpreted_up_to
from banditcore.text.display import displayed

_BLOCK = 2048


def fisher_distance(a1: ArrayLike, b1: ArrayLike, a2: ArrayLike, b2: ArrayLike) -> Floats:
    """The length of the shortest path from Beta(a1, b1) to Beta(a2, b2).

    Right to 1e-6 for all shapes from 1e-3 to 1e9. Far outside that range the solver may fail
    to converge, and then the answer is NaN.
    """
    arrays = shapes(a1, b1, a2, b2)
    ends = [flat(array) for array in arrays]
    result = np.empty(arrays[0].size)

    def fill(start: int) -> None:
        block = slice(start, start + _BLOCK)
        result[block] = pair_distances(*(array[block] for array in ends))

    if len(result) <= _BLOCK:
        fill(0)
    else:
        list(in_parallel(fill, range(0, len(result), _BLOCK)))
    return result.reshape(arrays[0].shape)[()]


def distance_matrix(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """The exact distance between every two of the beliefs, of shape (arms, arms)."""
    alpha, beta = shapes(alpha, beta)
    if alpha.ndim != 1:
        raise InputError("A distance matrix needs one α and one β an arm, in flat arrays.")
    count = len(alpha)
    matrix = np.zeros((count, count))
    for start in range(0, count, 256):
        rows, columns = np.triu_indices(min(256, count - start), start + 1, count)
        rows += start
        found = fisher_distance(alpha[rows], beta[rows], alpha[columns], beta[columns])
        matrix[rows, columns] = matrix[columns, rows] = found
    return matrix


@displayed()
@dataclass(frozen=True, eq=False)
class Geodesic:
    """Beliefs at equal distances along the shortest path, both ends included."""

    alpha: Floats
    beta: Floats
    length: float


def geodesic(a1: float, b1: float, a2: float, b2: float, points: int = 101) -> Geodesic:
    """The shortest path from Beta(a1, b1) to Beta(a2, b2). NaN where `fisher_distance` is."""
    arrays = shapes(a1, b1, a2, b2)
    if arrays[0].ndim or points < 2:
        raise InputError("A geodesic joins two single beliefs, with at least two points.")
    a1, b1, a2, b2 = map(float, arrays)
    length = float(fisher_distance(a1, b1, a2, b2))
    even = np.linspace(0, 1, points)
    if length < 1e-4:  # the straight line is the same to nine digits
        return Geodesic(a1 + (a2 - a1) * even, b1 + (b2 - b1) * even, length)
    fine = np.linspace(0, 1, 1025)
    alpha, beta = curve(a1, b1, a2, b2, fine)
    if np.isnan(length + alpha.sum()):
        return Geodesic(even * np.nan, even * np.nan, length)
    travelled = np.cumsum(np.r_[0, fisher_distance(alpha[:-1], beta[:-1], alpha[1:], beta[1:])])
    alpha, beta = curve(a1, b1, a2, b2, np.interp(even * travelled[-1], travelled, fine))
    alpha[[0, -1]], beta[[0, -1]] = (a1, a2), (b1, b2)
    return Geodesic(alpha, beta, length)


def pair_distances(a1: Floats, b1: Floats, a2: Floats, b2: Floats) -> Floats:
    """`fisher_distance` on one thread, for flat arrays that have been checked."""
    distances = short_distances(a1, b1, a2, b2)
    if len(rest := np.flatnonzero(distances == UNSOLVED)):
        distances[rest] = solved_distances(a1[rest], b1[rest], a2[rest], b2[rest])
    return distances


@interpreted_up_to(1000)
@kernel
def solved_distances(a1: Floats, b1: Floats, a2: Floats, b2: Floats) -> Floats:
    distances, work = np.empty(len(a1)), workspace()
    for i in range(len(a1)):
        start, end = (a1[i], b1[i]), (a2[i], b2[i])
        if end < start:  # so that both directions agree to the last bit
            start, end = end, start
        distances[i] = flat_distance(*start, *end)
        if distances[i] == UNSOLVED:
            distances[i] = solve(start[0], start[1], end[0], end[1], work)[0]
    return distances
