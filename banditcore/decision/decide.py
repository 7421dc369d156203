"""From evidence to a decision, with no prose. Checks rerun it on other versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.decision.guardrails import harms
from banditcore.decision.settings import Settings
from banditcore.decision.stopping import NO_CONTROL, Standing
from banditcore.evidence.table import Evidence
from banditcore.inference.boundary import Clock
from banditcore.inference.estimate import Estimate, estimate
from banditcore.text.durations import DAY


@dataclass(frozen=True, eq=False)
class Decision:
    """For each bandit of the evidence. `control` has an arm for each, or `NO_CONTROL`."""

    evidence: Evidence
    control: Integers
    clock: Clock

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        """One estimate for each metric."""
        return tuple(estimate(self.evidence, each) for each in range(len(self.evidence.metrics)))

    @property
    def sign(self) -> int:
        return self.evidence.metrics[0].sign

    @cached_property
    def ranking(self) -> Integers:
        """Each bandit's arms, best first. Of equals, the better tried comes first."""
        main = self.estimates[0]
        score = main.posterior.score(self.sign, main.prior_driven)
        return np.lexsort((-main.posterior.totals.pulls, -score))

    @cached_property
    def reference(self) -> Integers:
        """The arm that others are shown against: the control, or else the runner-up."""
        runner_up = self.ranking[:, min(1, self.ranking.shape[1] - 1)]
        return np.where(self.control == NO_CONTROL, runner_up, self.control)

    @cached_property
    def harms(self) -> tuple[Flags, Flags]:
        """Where harm is shown, and where it is not yet ruled out: (metrics, bandits, arms)."""
        posteriors = [each.posterior for each in self.estimates]
        return harms(self.evidence, posteriors, self.reference[:, None], self.clock)

    @cached_property
    def standing(self) -> Standing:
        main, metrics = self.estimates[0], self.evidence.metrics
        barred = held = np.zeros(main.prior_driven.shape, bool)
        if (guards := np.array([each.role == "guardrail" for each in metrics])).any():
            barred, held = (each[guards].any(axis=0) for each in self.harms)
            # With no control there is no arm to fall back on, so the trade is the user's to make.
            barred, held = barred & (self.control != NO_CONTROL)[:, None], held | barred
        arms = main.prior_driven, self.clock, barred, held
        return Standing(main.posterior, self.control, self.sign, *arms)


def days_to_the_end(now: Floats, settings: Sequence[Settings]) -> Floats:
    """NaN with no planned end. A test has ended once its log reaches into the last planned day."""
    ends = np.array([np.nan if each.ends is None else each.ends for each in settings])
    return np.where((now > ends) | np.isneginf(ends), 0, (ends + DAY - now) / DAY)


def clock_of(evidence: Evidence, settings: Sequence[Settings]) -> Clock:
    left = days_to_the_end(evidence.seconds[:, -1], settings)
    days = (evidence.seconds - evidence.seconds[:, :1]) / DAY
    min_days = np.array([each.min_days for each in settings])
    return Clock.of(evidence.traffic.sum(axis=1).clip(0), days, min_days, left)


def delay_in_periods(evidence: Evidence, settings: Sequence[Settings]) -> Floats:
    """The longest delay that was declared, or NaN."""
    delay = np.array([np.nan if each.delay is None else each.delay for each in settings])
    edges = evidence.edges if np.isnan(evidence.seconds).all() else evidence.seconds
    return np.ceil(delay / np.maximum(np.median(np.diff(edges), axis=1), 1e-9) - 1e-6)
