"""The pulls and successes behind a log's counts, with decay and resets undone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.history import History

ROUNDING = 0.02  # how far a logged count may be from the true one
FLOAT_TOL = 1e-6  # a smaller fall is the noise of floating point
SAMPLE = 2_000  # the share of those updates that the rule must turn into whole pulls
MIN_EXPLAINED = 0.85


@dataclass(frozen=True, eq=False)
class Traffic:
    """Running totals, one value a state, of which only differences within an arm mean anything.

    `known` is false where the counts decay in a way that cannot be undone.
    """

    pulls: Floats
    successes: Floats
    known: bool = True
    squares: Floats | None = None  # for amounts


@dataclass(frozen=True, eq=False)
class _Updates:
    """Counts before and after some updates, measured from the point that they decay toward."""

    old_pulls: Floats
    old_successes: Floats
    pulls: Floats
    successes: Floats

    def gains(self, kept: float | None) -> tuple[Floats, Floats, Flags]:
        """Each update's new pulls and successes, if the old counts decayed by the factor `kept`,
        and whether they are plausible counts. With None, each update has a factor of its own."""
        share = self.kept_by_one_side() if kept is None else kept
        pulls = self.pulls - share * self.old_pulls
        successes = self.successes - share * self.old_successes
        possible = (successes > -ROUNDING) & (successes < pulls + ROUNDING)
        possible &= (kept is not None) | (pulls < 1.5)
        moved = (self.pulls != self.old_pulls) | (self.successes != self.old_successes)
        return np.rint(pulls), successes, possible & moved & _whole(pulls)

    def kept_by_one_side(self) -> Floats:
        """Each update's decay factor, assuming one 0/1 reward. Such a reward adds to either the
        successes or the failures, so the other count shows the decay alone."""
        with np.errstate(divide="ignore", invalid="ignore"):
            failures = (self.pulls - self.successes) / (self.old_pulls - self.old_successes)
            ratios = np.abs([self.successes / self.old_successes, failures])
        return np.fmin(np.fmin(*ratios), 1.0)

    def kept_by_all(self) -> float:
        """The single decay factor that comes closest to making every update whole pulls."""
        order = np.argsort(self.old_pulls)
        pivot, trials = order[len(order) // 2], order[:: 1 + len(order) // 24]
        old, new = max(self.old_pulls[pivot], 1.0), self.pulls[pivot]
        added = np.floor(max(new - old, 0)) + np.arange(min(old / 2 + 2, 20_000))
        factors = np.minimum((new - added) / old, 1.0)
        pulls = self.pulls[trials] - factors[:, None] * self.old_pulls[trials]
        return float(factors[np.abs(pulls - np.rint(pulls)).sum(axis=1).argmin()])


def observed_traffic(history: History) -> Traffic:
    counts = Traffic(history.pulls, history.successes, squares=history.squares)
    if not history.has_running_totals:
        return counts
    if history.squares is not None:
        return _traffic_of_amounts(history, counts, history.squares)
    if history.logs_beliefs and _has_pulls_alone(history):
        counts = _believed(history)
    pulls, successes = gains(history, counts.pulls), gains(history, counts.successes)
    fell = pulls < -FLOAT_TOL
    if history.logs_beliefs:
        changed = np.flatnonzero((pulls != 0) | (successes != 0))
        sample = changed[(spread(min(SAMPLE, len(changed))) * len(changed)).astype(np.int64)]
        pulled, won = pulls[sample], successes[sample]
        if np.count_nonzero((np.abs(pulled) < FLOAT_TOL) & (np.abs(won + 1) < FLOAT_TOL)) > 2:
            return replace(counts, known=False)  # a sliding window
        if _weighted(won, pulled - won):
            return _summed(pulls > FLOAT_TOL, successes > FLOAT_TOL, ~fell)
        # A batch adds whole pulls, so fractional increments reveal decay even while counts rise.
        remainder = np.count_nonzero((pulled > 1.5) & ~_whole(pulled)) > len(sample) / 2
        if remainder or fell.any() or successes.min() < -FLOAT_TOL:
            reset = -pulled > counts.pulls[sample - 1] / 3
            undone = _without_decay(history, counts, sample if reset.all() else sample[~reset])
            return undone or replace(counts, known=False)
    # Drop the row of a reset: its new pulls cannot be told from the counts that survived.
    return _summed(pulls, successes, ~fell) if fell.any() else counts


def _traffic_of_amounts(history: History, counts: Traffic, squares: Floats) -> Traffic:
    pulls = gains(history, counts.pulls)
    counted = pulls >= -FLOAT_TOL
    if counted.all():
        return replace(counts, known=bool(counts.pulls.any()))
    summed = _summed(pulls, gains(history, counts.successes), counted)
    return replace(summed, squares=(gains(history, squares) * counted).cumsum())


def gains(history: History, totals: Floats) -> Floats:
    """What each state added to the one before it; 0 for an arm's first."""
    added = np.empty(len(totals))
    np.subtract(totals[1:], totals[:-1], out=added[1:])
    added[history.first] = 0
    return added


def spread(count: int) -> Floats:
    """Fractions spread evenly over [0, 1) by the golden ratio, for sampling rows without aliasing
    against any periodic pattern in them."""
    return np.arange(count, dtype=np.float64) * ((5**0.5 - 1) / 2) % 1


def _without_decay(history: History, counts: Traffic, sample: Integers) -> Traffic | None:
    """Undo whichever rule of decay turns the most updates into whole pulls, if one does."""

    def rules() -> Iterator[tuple[float, Floats, Floats, float | None]]:
        toward_prior = counts.pulls, counts.successes
        for totals in (toward_prior, (history.alpha + history.beta, history.alpha)):
            updates = _Updates(*(each[rows] for rows in (sample - 1, sample) for each in totals))
            for kept in (1.0, updates.kept_by_all(), None):
                yield updates.gains(kept)[2].mean(), *totals, kept

    explained, pulls, successes, kept = max(rules(), key=lambda rule: rule[0])
    if explained < MIN_EXPLAINED:
        return None
    updates = _Updates(np.roll(pulls, 1), np.roll(successes, 1), pulls, successes)
    return _summed(*updates.gains(kept))


def _has_pulls_alone(history: History) -> bool:
    """Whether successes were derived from α, while pulls came from a column that disagrees with the
    belief, as when the belief is updated late."""
    rows = np.linspace(history.first, history.last, 9, dtype=int)
    successes = history.alpha[rows] - history.prior_alpha
    pulls = successes + history.beta[rows] - history.prior_beta
    from_alpha = np.allclose(history.successes[rows], successes.clip(0, history.pulls[rows]))
    return from_alpha and not np.allclose(history.pulls[rows], pulls)


def _believed(history: History) -> Traffic:
    """The belief less the prior."""
    lengths = history.updates + 1
    successes = history.alpha - history.prior_alpha.repeat(lengths)
    return Traffic(successes + history.beta - history.prior_beta.repeat(lengths), successes)


def _weighted(successes: Floats, failures: Floats) -> bool:
    """Whether each update is one 0/1 reward that adds a weight other than 1 to α or to β."""
    sides = [
        (own[own > FLOAT_TOL], np.abs(other[own > FLOAT_TOL]))
        for own, other in permutations([successes, failures])
    ]
    if any(len(own) < 5 or (other < FLOAT_TOL).mean() < 0.98 for own, other in sides):
        return False
    return any(abs(np.median(own) - 1) > ROUNDING for own, _ in sides)


def _summed(pulls: Floats | Flags, successes: Floats | Flags, counted: Flags) -> Traffic:
    tried, won = ((each * counted).cumsum(dtype=float) for each in (pulls, successes))
    return Traffic(tried, won)


def _whole(values: Floats) -> Flags:
    return np.abs(values - np.rint(values)) < ROUNDING
