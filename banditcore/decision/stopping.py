"""The rule for stopping, and for calling a win shown. The verdict, forecast and plan share it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.inference.best_arm import best_of
from banditcore.inference.lift import Contrast, anytime_contrast, contrast
from banditcore.inference.posterior import Posterior, pooled_posterior
from banditcore.inference.totals import Totals

ROUND_NUMBERS = np.array([float(f"{n}e{power}") for power in range(-12, 16) for n in (1, 2, 5)])
DEFAULT_TOLERANCE = 0.01  # of the leader's mean
# Risk is an average, so on its own it allows a fair chance of a loss several times as large. By
# default no rival may have more than a small chance of being better by a margin that matters.
MARGIN = 0.03  # of the leader's mean
MARGIN_MISS = 0.0025  # at one look, which comes to about 2% in two months of daily ones
NO_CONTROL = -1

_MARGIN_Z = NormalDist().inv_cdf(1 - MARGIN_MISS)


@dataclass(frozen=True, eq=False)
class Standing:
    """`p_best` and `loss` have shape (..., arms), and the rest one value a bandit.

    Each is worked out on first use, so that a caller pays for the quadrature only if it must.
    """

    posterior: Posterior
    control: Integers
    sign: int
    prior_driven: Flags
    accuracy: float = 1e-9

    def __getitem__(self, index: Any) -> Standing:
        """Some of the bandits, with all that is known of them so far."""
        part = object.__new__(Standing)
        for name, value in vars(self).items():
            vars(part)[name] = value if name in ("sign", "accuracy") else value[index]
        return part

    def stops(self, tolerance: float | None = None) -> Flags:
        """A stated tolerance is the risk that its user accepts, and nothing more is asked."""
        may = np.array(self.ranked & self.safe if tolerance is None else self.ranked)
        if may.any():
            rest = self if "loss" in vars(self) else self[may]
            within = rest.risk <= (rest.default_tolerance if tolerance is None else tolerance)
            may[may] = within[may] if rest is self else within
        return may

    @cached_property
    def p_best(self) -> Floats:
        p_best, vars(self)["loss"] = best_of(self.posterior.belief, self.sign, self.accuracy)
        return p_best

    @cached_property
    def loss(self) -> Floats:
        vars(self)["p_best"], loss = best_of(self.posterior.belief, self.sign, self.accuracy)
        return loss

    @cached_property
    def leader(self) -> Integers:
        return self.posterior.leader(self.sign, self.prior_driven)

    @cached_property
    def ranked(self) -> Flags:
        """False with one arm, while rewards never vary, and while the leader rests on the prior."""
        overall = self.posterior.totals.sum(-1)
        informative = (overall.varies | (overall.pulls <= 0)) & (len(self._arms()) > 1)
        return informative & ~_of(self.prior_driven, self.leader)

    @cached_property
    def clear_winner(self) -> Flags:
        """A control that leads is kept, which is no win."""
        return self.lead_is_shown & (self.leader != self.control)

    @cached_property
    def lead_is_shown(self) -> Flags:
        """Whether the leader is shown to beat the control, or else every rival."""
        leader, control, arms = self.leader[..., None], self.control[..., None], self._arms()
        beaten = self._most_ahead(anytime_contrast(self.posterior, leader)) < 0
        excused = np.where(self._challenges()[..., None], arms != control, arms == leader)
        return self.ranked & (beaten | excused).all(-1)

    @cached_property
    def choice(self) -> Integers:
        """The arm that a stop ships: the control, unless the leader is shown to beat it."""
        if not (challenges := self._challenges()).any():
            return self.leader
        return np.where(challenges & ~self.clear_winner, self.control, self.leader)

    @cached_property
    def risk(self) -> Floats:
        return _of(self.loss, self.choice)

    @cached_property
    def safe(self) -> Flags:
        """False while some rival may well beat the choice by the margin."""
        choice = self.choice[..., None]
        ahead = self._most_ahead(contrast(self.posterior.belief, choice, _MARGIN_Z))
        return ((ahead <= MARGIN * self.size[..., None]) | (self._arms() == choice)).all(-1)

    @cached_property
    def size(self) -> Floats:
        """What a difference is large or small against: the leader's mean, as a rule.

        A rate above a half is measured by its failures, and means on both sides of zero by the
        spread of the rewards.
        """
        means = self.posterior.belief.mean
        mean = _of(means, self.leader)
        if self.posterior.belief.is_rate:
            return np.minimum(mean, 1 - mean)
        straddles = (means.min(-1) <= 0) & (means.max(-1) >= 0)
        return np.maximum(np.abs(mean), straddles * np.sqrt(self.posterior.totals.sum(-1).variance))

    @cached_property
    def default_tolerance(self) -> Floats:
        return round_down(DEFAULT_TOLERANCE * self.size)

    def _arms(self) -> Integers:
        return np.arange(self.prior_driven.shape[-1])

    def _challenges(self) -> Flags:
        return (self.control != NO_CONTROL) & (self.control != self.leader)

    def _most_ahead(self, found: Contrast) -> Floats:
        _, low, high = found.difference()
        return high if self.sign > 0 else -low


def standing(
    evidence: Totals | Posterior,
    control: int | Integers | None = None,
    sign: int = 1,
    accuracy: float = 1e-9,
) -> Standing:
    """For arrays of shape (..., arms). Totals are ranked from the pooled prior.

    `control` is an arm, or one for each bandit, with `NO_CONTROL` where there is none.
    """
    posterior = pooled_posterior(evidence) if isinstance(evidence, Totals) else evidence
    thin = posterior.prior_driven(sign)
    controls = np.broadcast_to(NO_CONTROL if control is None else control, thin.shape[:-1])
    return Standing(posterior, controls, sign, thin, accuracy)


def _of(values: np.ndarray, arm: Integers) -> Any:
    return np.take_along_axis(values, arm[..., None], -1)[..., 0]


def round_down(value: Floats) -> Floats:
    """To 1, 2 or 5 times a power of ten."""
    return ROUND_NUMBERS[np.maximum(ROUND_NUMBERS.searchsorted(value, "right") - 1, 0)]


def tolerance_ladder(default: float, is_amount: bool) -> list[float]:
    """Round tolerances to choose from."""
    low, high = (default / 1_000, default * 100) if is_amount else (1e-8, 0.05)
    return [each for each in ROUND_NUMBERS.tolist() if low <= each <= high]


def check_tolerance(tolerance: float | None, is_amount: bool = False) -> None:
    if tolerance is None or 0 < tolerance < (np.inf if is_amount else 1):
        return
    if is_amount:
        raise InputError(f"The tolerance is a positive amount of reward a pull, not {tolerance}.")
    raise InputError(
        "The tolerance is a difference of rates between 0 and 1, such as 0.001 for a tenth "
        f"of a point, not {tolerance}."
    )
