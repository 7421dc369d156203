"""Where a level changed: a scan for the run of periods that is least like the rest.

The statistic is a score test of a window against the periods outside it. A window that reaches the
end is a lasting step, and any other an excursion. Nothing is drawn at random, and a batch costs the
same as one pull.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import kernel
from banditcore.interpreted import interpreted_up_to

# There are some 30 times as many distinct excursions as steps, and 2 ln 30 is about 7.
EXCURSION_PENALTY = 7.0
# Noise may be correlated over a period, a day or a week, so it is measured at several scales. A
# scale is the number of blocks that the log is cut into, and infinity means a block per period.
EACH_PERIOD = np.array([np.inf])
ALL_SCALES = np.array([np.inf, 48.0, 14.0])
OVERDISPERSED = 3.1  # standard deviations: one sound log in a thousand


@dataclass(frozen=True, eq=False)
class Windows:
    """Each stream's most unusual window, from period `start` up to but not including `end`.

    For an excursion, `EXCURSION_PENALTY` is already subtracted from `chi_square`.
    """

    start: Integers
    end: Integers
    chi_square: Floats
    inside: Flags  # shape (streams, periods)


@dataclass(frozen=True, eq=False)
class Streams:
    """Series to scan for a change of level, in arrays of shape (streams, periods).

    At a level θ, a period's `excess` has mean θ × `weight`, and the given `variance`.
    """

    weight: Floats
    excess: Floats
    variance: Floats

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.weight[index], self.excess[index], self.variance[index])

    def contrast(self, inside: Flags) -> tuple[Floats, Floats]:
        """The level inside less that outside, and its standard error: infinite with no data."""
        effect, variance = np.zeros((2, len(self.weight)))
        for sign, side in ((1, inside), (-1, ~inside)):
            weight, excess, spread = ((each * side).sum(axis=1) for each in vars(self).values())
            divisor = np.where(weight > 0, weight, 1)
            effect += sign * excess / divisor
            variance += np.where(weight > 0, spread / divisor**2, np.inf)
        return effect, np.sqrt(variance)

    def z(self, inside: Flags) -> Floats:
        effect, error = self.contrast(inside)
        return effect / np.maximum(error, 1e-300)

    def strongest(self, ratio: float = 1.0) -> Windows:
        """Each stream's most significant window. With a `ratio`, a window counts only if its 1 + θ
        is beyond that multiple of the earlier periods': above it if `ratio` > 1, and below it if <
        1."""
        totals = np.zeros((3, len(self.weight), self.weight.shape[1] + 1))
        for total, values in zip(totals, vars(self).values(), strict=True):
            values.cumsum(axis=1, out=total[:, 1:])
        start, end, chi_square = _scan(*totals, ratio)
        period = np.arange(self.weight.shape[1])
        return Windows(start, end, chi_square, (start[:, None] <= period) & (period < end[:, None]))

    def allowing_for_noise(
        self, chi_square: Floats, inside: Flags, scales: Floats = ALL_SCALES
    ) -> Floats:
        """Each χ², reduced by as much as neighbouring periods differ beyond sampling noise."""
        tables = (np.ascontiguousarray(each) for each in (*vars(self).values(), inside))
        return _discounted(*tables, np.array(chi_square, float), scales)

    def evidence(self, inside: Flags, scales: Floats = ALL_SCALES) -> Floats:
        """The χ² of a window that was searched for, with the noise and the search allowed for."""
        worth = self.allowing_for_noise(self.z(inside) ** 2, inside, scales)
        return worth - EXCURSION_PENALTY * ~inside[:, -1]

    def suddenness(self) -> Floats:
        """How much more of a lasting change a step explains than a ramp does, as a share of χ².

        The ramp starts at any period and runs to the end. Negative values favour it.
        """
        total = self.weight.sum(axis=1, keepdims=True)
        weight = self.weight / total
        excess = self.excess / total - weight * self.excess.sum(axis=1, keepdims=True) / total
        middle = weight.cumsum(axis=1) - weight / 2

        def after(values: Floats) -> Floats:
            return values.sum(axis=1, keepdims=True) - values.cumsum(axis=1)

        def explained(product: Floats, first: Floats, second: Floats) -> Floats:
            spread = second - first**2
            return (product**2 / np.where(spread > 1e-12, spread, np.inf)).max(axis=1)

        share, gained, moment = after(weight), after(excess), after(weight * middle)
        step = explained(gained, share, share)
        ramp = explained(
            after(excess * middle) - middle * gained,
            moment - middle * share,
            after(weight * middle**2) - 2 * middle * moment + middle**2 * share,
        )
        return (step - ramp) / np.maximum(np.maximum(step, ramp), 1e-300)


@interpreted_up_to(15_000)
@kernel
def _scan(
    weight: Floats, excess: Floats, variance: Floats, ratio: float
) -> tuple[Integers, Integers, Floats]:
    """The best window's start, end and χ² for each stream, from running totals. Every step is
    tried. Excursions are tried on a grid, and the best is then refined."""
    streams, periods = weight.shape[0], weight.shape[1] - 1
    starts, ends = np.zeros(streams, np.int64), np.zeros(streams, np.int64)
    scores = np.zeros(streams)
    for stream in range(streams):
        totals = weight[stream], excess[stream], variance[stream]
        best = 0.0, periods, periods
        width = 1
        while width < periods:
            for start in range(1, periods - width, 1 + width // 6):
                best = _better(best, totals, start, start + width, ratio)
            width += 1 + width // 4
        for _ in range(2):
            for start in range(1, best[2]):
                best = _better(best, totals, start, best[2], ratio)
            for end in range(best[1] + 1, periods):
                best = _better(best, totals, best[1], end, ratio)
        for start in range(1, periods):
            best = _better(best, totals, start, periods, ratio)
        scores[stream], starts[stream], ends[stream] = best
    return starts, ends, scores


@kernel(inline="always")
def _better(
    best: tuple[float, int, int],
    totals: tuple[Floats, Floats, Floats],
    start: int,
    end: int,
    ratio: float,
) -> tuple[float, int, int]:
    weight, excess, variance = totals
    lasts = end == len(weight) - 1
    # A window must start and end on periods with data, so that no two windows are equivalent.
    if weight[start] <= 0 or weight[start + 1] <= weight[start]:
        return best
    if not lasts and (weight[end] <= weight[end - 1] or weight[end] >= weight[-1]):
        return best
    within, gained = weight[end] - weight[start], excess[end] - excess[start]
    spread, without = variance[end] - variance[start], weight[start] + (weight[-1] - weight[end])
    if ratio != 1:
        beyond = 1 + gained / within - ratio * (1 + excess[start] / weight[start])
        if beyond * (ratio - 1) <= 0:
            return best
    effect = gained * without - (excess[-1] - gained) * within
    score = effect**2 / (spread * without**2 + (variance[-1] - spread) * within**2)
    score -= 0.0 if lasts else EXCURSION_PENALTY
    return (score, start, end) if score > best[0] else best


@interpreted_up_to(60_000)
@kernel
def _discounted(
    weight: Floats,
    excess: Floats,
    variance: Floats,
    inside: Flags,
    chi_square: Floats,
    scales: Floats,
) -> Floats:
    worth = chi_square.copy()
    for stream in range(len(worth)):
        for blocks in scales:
            dispersion, freedom = _dispersion(
                weight[stream], excess[stream], variance[stream], inside[stream], blocks
            )
            if freedom <= 0:
                continue
            ninth = 2 / (9 * freedom)  # Wilson and Hilferty's quantile of χ²
            if dispersion > (1 - ninth + OVERDISPERSED * math.sqrt(ninth)) ** 3:
                # Treat it as an F statistic, and convert to a χ² with a similar p-value.
                score = freedom * math.log1p(chi_square[stream] / (dispersion * freedom))
            else:
                score = chi_square[stream] * (1 + math.sqrt(2 / freedom)) / max(dispersion, 1.0)
            worth[stream] = min(worth[stream], score)
    return worth


@kernel
def _dispersion(
    weight: Floats, excess: Floats, variance: Floats, inside: Flags, blocks: float
) -> tuple[float, float]:
    """The dispersion and its degrees of freedom, by von Neumann's successive differences. Neither
    the change itself nor a slow trend inflates those."""
    size = weight.sum() / blocks * 2 / 3  # so that blocks of whole periods average the full size
    total, count, level, spread = 0.0, 0, np.nan, 0.0
    held = gained = varied = 0.0
    for period in range(len(weight)):
        held += weight[period]
        gained += excess[period]
        varied += variance[period]
        closes = period == len(weight) - 1 or inside[period + 1] != inside[period]
        if held > 0 and (held >= size or closes):
            if not np.isnan(level):
                total += (gained / held - level) ** 2 / (varied / held**2 + spread)
                count += 1
            level, spread = gained / held, varied / held**2
            held = gained = varied = 0.0
        if closes:
            level = np.nan
    # Neighbouring differences share a block, so each is worth two thirds of a degree of freedom.
    return total / max(count, 1), 2 * count**2 / (3 * count - 1)
