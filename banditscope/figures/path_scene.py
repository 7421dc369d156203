"""What the picture of the paths holds: which states, in which frame, and in which colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.geometry.paths import Mark, Paths
from banditcore.geometry.window import Spacing, Window
from banditcore.history import History
from banditscope.figures.plane import Plane, Scale, place
from banditscope.figures.style import Arms

Colouring = Literal["speed", "surprise"]

SHADES = 24
SURPRISE_RANGE = (1.0, 6.0)  # a steady arm's stretch passes 3 about one time in 60
_POINTS, _POINTS_AN_ARM = 3600, 450
_STRETCHES, _STRETCHES_AN_ARM = 400, 24
# The frame spans this range of evidence at least and at most. Between the two, it spans
# `_ALONG_OVER_ACROSS` times the arms' spread in log odds, so that their differences show.
_MIN_SPAN, _MAX_SPAN, _ALONG_OVER_ACROSS = 4, 30, 6
_LEAP = 10  # a first update that multiplies the evidence by more would dwarf the path


class Track(NamedTuple):
    """Rows along an arm's path, each with the speed or surprise of the stretch that leads to it."""

    rows: Integers
    heat: Floats


def needs_log_axes(history: History, arms: Sequence[int]) -> bool:
    """On linear axes, the first thirtieth of the evidence would be a speck at the origin."""
    rows = np.concatenate([history.first[list(arms)], history.last[list(arms)]])
    evidence = history.belief[rows].evidence
    return bool(evidence.max() > 30 * evidence.min())


@dataclass(frozen=True, eq=False)
class PathScene:
    """`others` adds a dot for each arm that is not drawn, and `whole` frames the paths in full."""

    paths: Paths
    arms: Sequence[int]
    plane: Plane
    log: bool
    since: float = -np.inf
    until: float = np.inf
    colouring: Colouring = "speed"
    others: bool = True
    whole: bool = False

    @cached_property
    def window(self) -> Window:
        return Window.of(self.paths.history, self.since, self.until)

    def points(self, rows: Integers) -> tuple[Floats, Floats]:
        return place(self.plane, self.paths.history.belief[rows])

    @cached_property
    def tracks(self) -> dict[int, Track]:
        present = self.window.stop > self.window.start
        return {arm: self._track(arm) for arm in self.arms if present[arm]}

    @cached_property
    def looks(self) -> Arms:
        return Arms.of(self.paths.history)

    @cached_property
    def ends(self) -> Integers:
        return self.window.stop[list(self.tracks)] - 1

    @cached_property
    def other_arms(self) -> Integers:
        return np.setdiff1d(self.window.arms, self.arms) if self.others else np.empty(0, int)

    @cached_property
    def marks(self) -> list[Mark]:
        return [
            mark
            for mark in self.paths.marks
            if mark.arm in self.tracks and self.since <= mark.step <= self.until
        ]

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        history = self.paths.history
        dots = np.concatenate([self.ends, self.window.stop[self.other_arms] - 1])
        dots = dots if len(dots) else history.first[list(self.arms)]
        marked = np.array([mark.row for mark in self.marks], int)
        across, up = self.points(np.concatenate([dots, marked, *self.framed.values()]))
        if self.plane == "shapes":
            x_log = self.log and history.belief.is_rate  # a mean amount may be negative
            return Scale.around(across, x_log), Scale.around(up, self.log)
        y = Scale.around(up, log=False)
        if not self.whole:  # the swings of the first pulls would flatten the rest
            bars = history.belief[self.ends].interval()
            means = np.concatenate([history.belief[np.append(dots, marked)].mean, *bars])
            y = Scale.around(means[np.isfinite(means)], log=False, margin=0.2)
        if history.belief.is_rate:
            y = Scale(max(y.low, -0.02 * y.high), min(y.high, 1.02), log=False)
        return Scale.around(across[y.holds(up)], self.log), y

    @cached_property
    def framed(self) -> dict[int, Integers]:
        """Each track from where the arms begin to differ. A later fall back stays in sight."""
        floor = 0.0 if self.whole or not self.tracks else self._least_evidence()
        belief = self.paths.history.belief
        return {
            arm: rows[np.maximum.accumulate(belief[rows].evidence >= floor)]
            for arm, (rows, _) in self.tracks.items()
        }

    @cached_property
    def heat_range(self) -> tuple[float, float]:
        """Surprise as it is, and speed in powers of ten. The slowest share the coolest colour."""
        if self.colouring == "surprise":
            return SURPRISE_RANGE
        tails = (
            heat[max(len(heat) - len(self.framed[arm]), 1) :]
            for arm, (_, heat) in self.tracks.items()
        )
        speeds = np.concatenate([[], *tails])
        powers = np.log10(speeds[(speeds > 0) & np.isfinite(speeds)])
        if not len(powers):
            return -1.0, 0.0
        # The few fastest would leave every other update cold.
        high = float(np.sort(powers)[-min(len(self.tracks) + 1, len(powers) // 4 + 1)])
        return min(float(np.quantile(powers, 0.05)), high - 0.3), high

    def shades(self, heat: Floats) -> Integers:
        low, high = self.heat_range
        level = heat if self.colouring == "surprise" else np.log10(np.maximum(heat, 1e-300))
        share = np.nan_to_num((level - low) / (high - low), nan=1)
        return (share.clip(0, 0.999) * SHADES).astype(int)

    def _track(self, arm: int) -> Track:
        points = min(_POINTS // len(self.arms), _POINTS_AN_ARM)
        spacing: Spacing = "both" if self.log else "even"
        rows, speed = self.window.track(arm, self.paths.speed, points, spacing)
        if len(rows) > 2 and not self.whole and np.isinf(self.since):
            first, second = self.paths.history.belief[rows[:2]].evidence
            if second > _LEAP * first and rows[1] == rows[0] + 1:
                rows, speed = rows[1:], speed[1:]
        if self.colouring == "speed" or len(rows) < 2:
            return Track(rows, speed)
        stretches = int(np.clip(_STRETCHES // len(self.arms), 2, _STRETCHES_AN_ARM))
        edges, surprise = self.paths.steady.surprise(self.window, arm, stretches)
        rows = np.union1d(rows, edges[edges >= rows[0]])
        return Track(rows, np.append(0, surprise)[np.searchsorted(edges, rows)])

    def _least_evidence(self) -> float:
        ends = self.paths.history.belief[self.ends]
        span = float(_MAX_SPAN)
        if ends.is_rate and len(self.ends) > 1:
            spread = np.ptp(np.log(ends.parameters[0]) - np.log(ends.parameters[1]))
            span = np.exp(np.clip(_ALONG_OVER_ACROSS * spread, *np.log([_MIN_SPAN, _MAX_SPAN])))
        return float(min(ends.evidence.min() / 3, ends.evidence.max() / span))
