"""The z multiplier of a 95% interval that stays valid under continuous monitoring.

Most of the 5% is spent in the weeks when people usually decide. Time is measured in statistical
information, so a ramp-up of traffic changes nothing: by Brownian scaling, only the ratio of the
information to that at a reference moment matters. The constants are chosen so that Brownian motion
has a 5% chance of ever crossing, which the tests check by numerical integration.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.inference.confidence_sequences import anytime_z

MISS = 0.05  # the chance that any arm's interval ever misses
WEEK = 7.0
# With no planned end, z stays at OPEN_Z from the end of the first week until the information has
# grown FLAT_GROWTH times. After that z² rises by 2 ln of the further growth, which keeps the
# interval valid for ever.
OPEN_Z, FLAT_GROWTH = 2.87, 4.0
FIRST_WEEK_Z = 3.75  # z at the end of the first week; earlier, z² is larger by 2 ln(1 / weeks)
PLANNED_Z = 2.39  # z at a planned end; earlier, it is divided by (share of information)^(1/4)
# Bonferroni's correction: m tests need 2 ln m more in z², and a little more for the repeated looks.
SQUARE_PER_LOG_TEST = 2.25
DAY_SLACK = 1 / 24  # a week of timestamps falls a few minutes short of seven days
# Early pulls that total less than this share of an arm's average day, and come over a day before
# the rest, are taken for a try-out of the set-up. They do not start the clock.
TRIAL_RUN = 0.1
RECENT_DAYS = 0.2  # the traffic in this last share of the log is projected to a planned end


@dataclass(frozen=True, eq=False)
class Clock:
    """How far each arm's test has come. Arrays have shape (..., arms)."""

    days: Floats  # since its first pull; NaN in a log without dates
    first_week: Floats  # the share of its pulls that came in its first week
    progress: Floats  # pulls so far over those expected by the planned end; NaN with no such end
    days_to_wait: Floats  # until it may be shipped

    @classmethod
    def of(
        cls, pulls: Floats, days: Floats, min_days: Floats | float, days_left: Floats | float
    ) -> Self:
        """`pulls` is (..., periods, arms), and `days` the times of the periods' edges.

        `min_days` and `days_left`, until the planned end or else NaN, have one value a bandit.
        """
        days = np.broadcast_to(days, (*pulls.shape[:-2], pulls.shape[-2] + 1))[..., None]
        length = np.maximum(np.diff(days, axis=-2), 1e-9)
        total, now = np.maximum(pulls.sum(-2), 1e-9), days[..., -1, :]
        start = _start(pulls, days, total)

        def pulls_by(day: Floats) -> Floats:
            return (pulls * ((day[..., None, :] - days[..., :-1, :]) / length).clip(0, 1)).sum(-2)

        left, recent = np.asarray(days_left)[..., None], RECENT_DAYS * (now - days[..., 0, :])
        to_come = (total - pulls_by(now - recent)) * left / np.maximum(recent, 1e-9)
        age = now - start + DAY_SLACK
        return cls(
            age,
            np.maximum(pulls_by(start + WEEK), 1e-9) / total,
            np.where(left <= 0, 1.0, total / (total + to_come)),
            np.where(left <= 0, 0.0, np.fmax(np.asarray(min_days)[..., None] - age, 0)),
        )

    @classmethod
    def undated(cls, shape: tuple[int, ...]) -> Self:
        unknown = np.full(shape, np.nan)
        return cls(unknown, unknown, unknown, np.zeros(shape))

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{name: values[index] for name, values in vars(self).items()})

    @property
    def has_ended(self) -> Flags:
        return np.asarray((self.progress >= 1).all(-1))

    def z(self, trials: Floats, reference: Integers, tests: float) -> Floats:
        """The multiplier for each arm against the `reference`, an index of shape (..., 1).

        The 5% is divided among `tests` comparisons. A log without dates has no first week, so it
        gets the normal-mixture boundary of `anytime_z`.
        """

        def its(values: Floats) -> Floats:
            return np.take_along_axis(values, reference, -1)

        variance = 1 / trials + its(1 / trials)

        def variance_at(share: Floats) -> Floats:
            """The variance of the difference at this share of the trials, over that now."""
            return (1 / (trials * share) + its(1 / (trials * share))) / variance

        weeks = np.minimum(self.days, its(self.days)) / WEEK
        growth = np.maximum(variance_at(self.first_week) / FLAT_GROWTH, 1)
        square = np.where(
            weeks < 1, FIRST_WEEK_Z**2 - 2 * np.log(weeks), OPEN_Z**2 + 2 * np.log(growth)
        )
        planned = PLANNED_Z**2 / np.sqrt(variance_at(1 / self.progress))
        square = np.where(np.isnan(planned), square, planned) + SQUARE_PER_LOG_TEST * np.log(tests)
        if (is_undated := np.isnan(square)).any():
            return np.where(is_undated, anytime_z(1 / variance, MISS / tests), np.sqrt(square))
        return np.sqrt(square)


def _start(pulls: Floats, days: Floats, total: Floats) -> Floats:
    """When each arm's test began. A period after a pause is taken to be of the usual length."""
    usual = np.quantile(np.diff(days, axis=-2), 0.5, -2, method="lower", keepdims=True)
    opens = np.maximum(days[..., :-1, :], days[..., 1:, :] - usual)
    opens[..., 0, :] = days[..., 0, :]
    a_day = total[..., None, :] / np.maximum(days[..., -1:, :] - days[..., :1, :], 1)
    first, in_earnest = (
        np.take_along_axis(opens, begun.argmax(-2)[..., None, :], -2)[..., 0, :]
        for begun in (pulls > 0, pulls.cumsum(-2) > TRIAL_RUN * a_day)
    )
    return np.where(in_earnest > first + 1, in_earnest, first)
