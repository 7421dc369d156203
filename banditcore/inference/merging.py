"""Neighbouring periods with the same split, merged into one stratum.

Only a change of split needs a stratum of its own. Merging the rest makes a steady split give the
plain answer exactly, and keeps late rewards in running totals with the pulls that earned them.
"""

import math

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.compiled import kernel
from banditcore.evidence.totals import Totals
from banditcore.interpreted import interpreted_up_to

FALSE_CUT = 0.05  # bounds the chance of cutting a run of periods whose split is steady
OVERDISPERSED = 3.5  # standard deviations of Pearson's χ², to catch a split that oscillates


def merge_steady(pulls: Floats, is_brief: Flags | None = None, slack: float = 0.0) -> Integers:
    """Each cell's stratum, counted from 0, for pulls of shape (..., segments, periods, arms).

    No two segments share a stratum. `is_brief` (..., periods) marks periods that end so soon after
    the one before that arms which take turns in them were served at the same time, and only logged
    in turn. A split also counts as steady if moving a share of `slack` of each arm's pulls would
    make it so.
    """
    flat = np.ascontiguousarray(pulls, float).reshape(-1, *pulls.shape[-3:])
    quick = np.zeros((len(flat), flat.shape[2]), bool)
    if is_brief is not None:
        quick[:] = is_brief.reshape(quick.shape)
    opens = _openings(np.maximum(flat, 0), quick, slack).reshape(len(flat), -1)
    return (opens.cumsum(axis=1) - 1).reshape(pulls.shape[:-1])


def merged_cells(cells: Totals, stratum: Integers) -> Totals:
    """(bandits, segments, periods, arms) added up into (bandits, strata, arms)."""
    bandits, arms = len(stratum), cells.pulls.shape[-1]
    shape = (bandits, int(stratum.max()) + 1, arms)
    row = stratum + shape[1] * np.arange(bandits)[:, None, None]
    place = (arms * row[..., None] + np.arange(arms)).ravel()
    return cells.map(lambda each: sum_by(place, each.ravel(), int(np.prod(shape))).reshape(shape))


@interpreted_up_to(30_000)
@kernel
def _openings(pulls: Floats, is_brief: Flags, slack: float) -> Flags:
    """Which cells open a stratum."""
    bandits, segments, periods, _ = pulls.shape
    opens = np.zeros((bandits, segments, periods), np.bool_)
    for bandit in range(bandits):
        for segment in range(segments):
            own, starts = pulls[bandit, segment], opens[bandit, segment]
            allowed = _rounds(own, is_brief[bandit])
            starts[0] = True
            start = np.int64(0)
            # Binary segmentation: the first run is cut until it is steady, and then the next.
            while start < periods:
                stop = start + 1
                while stop < periods and not starts[stop]:
                    stop += 1
                cut = _cut(own[start:stop], allowed[start:stop], slack)
                starts[start + cut] = True
                if cut == 0:
                    start = stop
    return opens


@kernel
def _rounds(pulls: Floats, is_brief: Flags) -> Flags:
    """Which periods may start a stratum. Arms that were served together but logged one after
    another must not be separated."""
    periods, arms = pulls.shape
    last, seen = np.full(arms, -1), np.full(arms, -1)
    for period in range(periods):
        for arm in range(arms):
            if pulls[period, arm] > 0:
                last[arm] = period
    allowed, start, goes_on = np.zeros(periods, np.bool_), 0, -1
    for period in range(periods):
        served = repeats = returns = False
        for arm in range(arms):
            if pulls[period, arm] > 0:
                served, repeats = True, repeats or seen[arm] >= start
                returns = returns or seen[arm] >= 0
        takes_turns = is_brief[period] and not repeats and (returns or goes_on > period)
        if served and not takes_turns:
            allowed[period], start, goes_on = True, period, -1
        for arm in range(arms):
            if pulls[period, arm] > 0:
                seen[arm], goes_on = period, max(goes_on, last[arm])
    return allowed


@kernel
def _cut(pulls: Floats, allowed: Flags, slack: float) -> int:
    """The period at which the split most clearly changes, or 0 if it is steady."""
    periods, arms = pulls.shape
    share, total = np.zeros(arms), 0.0
    for period in range(periods):
        for arm in range(arms):
            share[arm] += pulls[period, arm]
            total += pulls[period, arm]
    for arm in range(arms):
        share[arm] /= total

    before, at_last_cut, astray = np.zeros(arms), np.zeros(arms), np.zeros(arms)
    so_far = since = sharpest = excess = variance = 0.0
    best = middle = cuts = 0
    for period in range(periods + 1):
        if since > 0 and (period == periods or allowed[period]):
            so_far += since
            for arm in range(arms):
                if share[arm] > 0:
                    expected = since * share[arm]
                    surplus = before[arm] - at_last_cut[arm] - expected
                    excess += surplus**2 / expected - (1 - share[arm]) * (1 - since / total)
                    astray[arm] += max(surplus, 0.0) / (total * share[arm])
                    variance += (2 + 1 / expected) * (1 - share[arm])
                    at_last_cut[arm] = before[arm]
            since = 0.0
            if period < periods and so_far < total * (1 - 1e-12):
                cuts += 1
                if not middle or abs(2 * period - periods) < abs(2 * middle - periods):
                    middle = period
                spread = so_far * (1 - so_far / total)
                for arm in range(arms):
                    gap = before[arm] - so_far * share[arm]
                    # The 1 allows for the long tail of a count whose expectation is small.
                    square = gap**2 / (spread * share[arm] * (1 - share[arm]) + 1)
                    if square > sharpest:
                        sharpest, best = square, period
        for arm in range(arms if period < periods else 0):
            before[arm] += pulls[period, arm]
            since += pulls[period, arm]
    if not cuts or astray.max() <= slack:
        return 0
    if sharpest > 2 * math.log(cuts * max(arms - 1, 1) / FALSE_CUT):
        return best
    return middle if excess > OVERDISPERSED * math.sqrt(variance) else 0
