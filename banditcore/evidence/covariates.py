"""The part of each reward that was predictable before the pull (CUPED, by plain regression)."""

from collections.abc import Iterable

import numpy as np

from banditcore.arrays import Floats, Integers, sum_by


def predictable_part(
    columns: Iterable[Floats],
    residual: Floats,
    weight: Floats,
    group: Integers,
    stratum: Integers,
    cell: Integers,
) -> Floats:
    """What the covariates predict of each trial's reward, to be subtracted from it.

    The result is centred within each stratum, because arms may be served on different days. Slopes
    are fitted per group and within cells, so that they absorb none of the arms' effects. Being
    missing is used as a covariate too: new visitors have no past, which itself predicts much.
    """
    terms = list[Floats]()
    for values in columns:
        missing = np.isnan(values)
        terms += [np.where(missing, 0, values), missing * 1.0] if missing.any() else [values]

    def centred(values: Floats, within: Integers) -> Floats:
        mean = sum_by(within, weight * values) / np.maximum(sum_by(within, weight), 1e-300)
        return weight * (values - mean[within])

    inside = [centred(each, cell) for each in terms]
    gram = np.array([[sum_by(group, a * b) for a in inside] for b in inside]).T
    moment = np.array([sum_by(group, each * residual) for each in inside]).T
    # Scaled to a unit diagonal, so that a term that never varies is dropped whatever its units.
    size = np.array([sum_by(group, (weight * each) ** 2) for each in terms]).T
    scale = np.diagonal(gram, axis1=1, axis2=2)
    scale = np.where(scale > 1e-18 * size, scale, np.inf) ** -0.5
    inverse = np.linalg.pinv(gram * scale[:, None] * scale[..., None], 1e-9, hermitian=True)
    slopes = scale * (inverse @ (scale * moment)[..., None])[..., 0]
    parts = (slopes[group, at] * centred(each, stratum) for at, each in enumerate(terms))
    return sum(parts, np.zeros(len(residual)))
