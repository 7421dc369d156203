"""The rule for stopping, and for calling a win shown. The verdict, forecast and plan share it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.evidence.totals import Totals
from banditcore.inference.best_arm import best_of
from banditcore.inference.boundary import Clock
from banditcore.inference.lift import anytime_contrast, contrast
from banditcore.inference.posterior import Posterior, pooled_posterior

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
    """`p_best`, `loss` and the flags given have shape (..., arms), and the rest one value a bandit.

    `barred` arms harm a guardrail, and `held` ones have yet to clear one.
    Results are worked out on first use, so that a caller pays for the quadrature only if it must.
    """

    posterior: Posterior
    control: Integers
    sign: int
    prior_driven: Flags
    clock: Clock
    barred: Flags
    held: Flags
    accuracy: float = 1e-9

    def __getitem__(self, index: Any) -> Standing:
        """Some of the bandits, with all that is known of them so far."""
        part = object.__new__(Standing)
        for name, value in vars(self).items():
            vars(part)[name] = value if name in ("sign", "accuracy") else value[index]
        return part

    def but(self, **changes: Any) -> Standing:
        return Standing(**{each.name: getattr(self, each.name) for each in fields(self)} | changes)

    def stops(self, tolerance: float | None = None) -> Flags:
        return self.is_settled(tolerance) & (self.days_to_wait <= 0)

    def is_settled(self, tolerance: float | None = None) -> Flags:
        """Whether the evidence is enough. A stated tolerance is the risk that its user accepts, and
        nothing more is asked. At a planned end, any evidence is all there will be."""
        may = self.ranked & ~_of(self.held, self.choice)
        may = np.array(may & self.safe if tolerance is None else may)
        if may.any():
            rest = self if "risk" in vars(self) else self[may]
            within = rest.risk <= (rest.default_tolerance if tolerance is None else tolerance)
            may[may] = within[may] if rest is self else within
        return may | (self.ranked & self.clock.has_ended & ~_of(self.held, self.choice))

    @cached_property
    def days_to_wait(self) -> Floats:
        """Until every day of the week has had its say. A control that is shown to be best, as
        when the rest do harm, is kept at once."""
        is_kept = (self.candidate == self.control) & self.lead_is_shown
        return np.where(is_kept, 0, _of(self.clock.days_to_wait, self.choice))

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
    def candidate(self) -> Integers:
        """The best arm that does no harm."""
        return self.posterior.leader(self.sign, self.prior_driven, self.barred)

    @cached_property
    def ranked(self) -> Flags:
        """False with one arm, while rewards never vary, and while the best rests on the prior."""
        overall = self.posterior.totals.sum(-1)
        informative = (overall.varies | (overall.pulls <= 0)) & (len(self._arms()) > 1)
        return informative & ~_of(self.prior_driven, self.candidate)

    @cached_property
    def clear_winner(self) -> Flags:
        """A control that leads is kept, which is no win."""
        return self.lead_is_shown & (self.candidate != self.control)

    @cached_property
    def lead_is_shown(self) -> Flags:
        """Whether the candidate is shown to beat the control, or else every rival."""
        best, control, arms = self.candidate[..., None], self.control[..., None], self._arms()
        beaten = anytime_contrast(self.posterior, best, self.clock).gain(self.sign)[1] < 0
        excused = np.where(self._challenges()[..., None], arms != control, arms == best)
        return self.ranked & (beaten | excused | self.barred).all(-1)

    @cached_property
    def choice(self) -> Integers:
        """The arm that a stop ships: the control, unless the candidate is shown to beat it."""
        if not (challenges := self._challenges()).any():
            return self.candidate
        never_cleared = self.clock.has_ended & _of(self.held, self.candidate)
        is_kept = challenges & (~self.clear_winner | never_cleared)
        return np.where(is_kept, self.control, self.candidate)

    @cached_property
    def risk(self) -> Floats:
        """The expected loss of the choice, against the arms that could be shipped."""
        if not self.barred.any():
            return _of(self.loss, self.choice)
        belief = self.posterior.belief
        allowed = belief.of(*(np.where(self.barred, np.nan, each) for each in belief.parameters))
        return _of(best_of(allowed, self.sign, self.accuracy)[1], self.choice)

    @cached_property
    def safe(self) -> Flags:
        """False while some rival may well beat the choice by the margin."""
        choice = self.choice[..., None]
        is_close = contrast(self.posterior, choice, _MARGIN_Z).gain(self.sign)[1] <= (
            MARGIN * self.size[..., None]
        )
        return (is_close | self.barred | (self._arms() == choice)).all(-1)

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
        return (self.control != NO_CONTROL) & (self.control != self.candidate)


def standing(
    evidence: Totals | Posterior,
    control: int | Integers | None = None,
    sign: int = 1,
    accuracy: float = 1e-9,
    clock: Clock | None = None,
) -> Standing:
    """For arrays of shape (..., arms), with no guardrails. Totals are ranked from the pooled prior.

    `control` is an arm, or one for each bandit, with `NO_CONTROL` where there is none.
    """
    posterior = pooled_posterior(evidence) if isinstance(evidence, Totals) else evidence
    thin = posterior.prior_driven(sign)
    controls = np.broadcast_to(NO_CONTROL if control is None else control, thin.shape[:-1])
    clock, none = clock or Clock.undated(thin.shape), np.zeros(thin.shape, bool)
    return Standing(posterior, controls, sign, thin, clock, none, none, accuracy)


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
