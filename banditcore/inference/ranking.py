"""From a history to each arm's ranking posterior, by way of the comparison within strata."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.families.beliefs import Beliefs
from banditcore.history import History
from banditcore.history.memo import once_per_history
from banditcore.history.strata import LOGGING_ROUND, Strata, strata
from banditcore.inference.arrivals import Delays, allow_for_delay
from banditcore.inference.comparison import Adjustment, Comparison, Link, compare_within_strata
from banditcore.inference.dispersion import overdispersion
from banditcore.inference.merging import merge_steady, merged_cells
from banditcore.inference.posterior import Posterior, pooled_posterior
from banditcore.inference.totals import Totals

# In running totals a period's rewards partly belong to earlier pulls, so a needless cut does harm.
# A split this nearly steady can bias a lift by only this share of the baseline's range.
RUNNING_TOTALS_SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Batch:
    """Bandits with equally many arms, along the first axis of every array.

    `cells` has shape (bandits, segments, periods, arms), and `stratum` says which of `merged`,
    (bandits, strata, arms), holds each. `recounted` bandits are ranked by their cells, which
    count visitors, weigh pulls or wait for `late` rewards, and the rest by their logged totals.
    """

    groups: Integers
    arms: Integers
    edges: Floats
    cells: Totals
    stratum: Integers
    merged: Totals
    recounted: Flags
    late: Flags
    dispersion: Floats
    widening: Floats  # of each arm's variance, by the dispersion and by doubt about a delay
    comparison: Comparison
    lifetime: Posterior
    posterior: Posterior
    prior_driven: Flags


@dataclass(frozen=True, eq=False)
class Ranking:
    """All groups of a log. The properties have one value an arm, in the history's order."""

    batches: tuple[Batch, ...]

    def gather(self, values_of: Callable[[Batch], np.ndarray]) -> np.ndarray:
        values = np.concatenate([values_of(batch).ravel() for batch in self.batches])
        return values[self._order]

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(np.concatenate([batch.arms.ravel() for batch in self.batches]))

    @cached_property
    def belief(self) -> Beliefs:
        return self._beliefs(lambda batch: batch.posterior.belief)

    @cached_property
    def prior(self) -> Beliefs:
        return self._beliefs(lambda batch: batch.posterior.prior)

    @cached_property
    def prior_driven(self) -> Flags:
        return self.gather(lambda batch: batch.prior_driven)

    @cached_property
    def late(self) -> dict[int, tuple[Batch, int, int]]:
        """The arms whose rewards come late, each with its batch, and its row and column there."""
        return {
            arm: (batch, place, column)
            for batch in self.batches
            for place in np.flatnonzero(batch.late).tolist()
            for column, arm in enumerate(batch.arms[place].tolist())
        }

    def due_pulls(self, arm: int, edges: Floats) -> Floats:
        """A late arm's pulls between these steps, counted when their rewards fall due."""
        batch, place, column = self.late[arm]
        so_far = np.append(0, batch.cells.pulls[place, :, :, column].sum(0).cumsum())
        return np.diff(np.interp(edges, batch.edges[place], so_far))

    def _beliefs(self, of: Callable[[Batch], Beliefs]) -> Beliefs:
        first = self.gather(lambda batch: of(batch).parameters[0])
        return of(self.batches[0]).of(first, self.gather(lambda batch: of(batch).parameters[1]))


@once_per_history
def ranking(history: History) -> Ranking:
    """Worked out once for a history, since the verdict and several checks start from it."""
    return Ranking(tuple(_batches(history, strata(history))))


def is_pooled(history: History) -> bool:
    """Whether neither the log nor its user stated a prior, so that a pooled one is used."""
    if history.logs_beliefs:
        return False
    return history.is_amount or history.reading.prior_source == "default"


def _batches(history: History, table: Strata) -> Iterator[Batch]:
    sizes, starts = np.diff(table.bounds), table.bounds[:-1]
    signed = np.logical_or.reduceat((table.successes < 0).any((0, 1)), starts) & history.is_amount
    kinds = 2 * sizes + signed
    for kind in np.unique(kinds):
        groups = np.flatnonzero(kinds == kind)
        columns = starts[groups, None] + np.arange(kind // 2)
        cells = Totals(table.pulls, table.successes, table.squares)[:, :, columns]
        link: Link = ("identity" if kind % 2 else "log") if history.is_amount else "logit"
        cells, edges = cells.map(lambda values: np.moveaxis(values, 2, 0)), table.edges[groups]
        yield _batch(history, groups, table.arms[columns], edges, cells, link)


def _batch(
    history: History,
    groups: Integers,
    arms: Integers,
    edges: Floats,
    cells: Totals,
    link: Link,
) -> Batch:
    lifetime = lifetime_posterior(history, arms, history.last[arms])
    slack = RUNNING_TOTALS_SLACK if history.has_running_totals else 0.0
    # Gaussian beliefs without pulls have cells that are only in proportion to them.
    in_pulls = history.records is None and bool(history.pulls.any())
    if slack and in_pulls:
        cells = _remembered(history, arms, edges, cells, lifetime.totals.pulls)
    hurried = _hurried(history, arms, edges, cells.pulls)
    stratum, late = merge_steady(cells.pulls, hurried, slack), np.zeros(len(arms), bool)
    doubt = np.ones(arms.shape)
    counts_pulls = history.pulls.any() and (history.records is None or history.records.unit is None)
    if counts_pulls and not history.has_single_pulls and link != "identity":
        delays = allow_for_delay(cells, (np.ptp(stratum, axis=2) > 0).any(axis=1))
        if history.whole is not None and not history.is_whole:
            delays = _delays_of_the_whole(history, history.whole, arms, edges, cells, delays)
        cells, late, doubt = delays
        if late.any():
            stratum = merge_steady(cells.pulls, hurried, slack)
    merged = merged_cells(cells, stratum)
    comparison = compare_within_strata(
        merged.pulls, merged.sums, merged.squares, history.sign, link
    )
    in_cells = merged.sum(-2)
    has_rows = history.records is not None or history.decisions is not None
    recounted = late | np.asarray(
        has_rows & ~np.isclose(in_cells.pulls, lifetime.totals.pulls).all(-1)
    )
    counted = in_cells.where(recounted[:, None], lifetime.totals)
    dispersion = np.ones(len(arms))
    # What running totals add is no set of trials, so it can swing beyond chance when all is well.
    if not history.has_running_totals:
        dispersion = np.where(late, 1.0, overdispersion(cells, stratum, comparison))
    widening = dispersion[:, None] * doubt
    adjustment = comparison.adjustment.widened(widening)
    posterior = adjusted_posterior(history, lifetime, counted, adjustment)
    thin = lifetime.prior_driven(history.sign)
    return Batch(
        groups,
        arms,
        edges,
        cells,
        stratum,
        merged,
        recounted,
        late,
        dispersion,
        widening,
        comparison,
        lifetime,
        posterior,
        thin,
    )


def _delays_of_the_whole(
    history: History, whole: History, arms: Integers, edges: Floats, cells: Totals, own: Delays
) -> Delays:
    """The chosen dates also hold late rewards of the pulls before them. Only the whole log shows
    those pulls, so its reading of a delay prevails."""
    known = {(whole.groups[arm], whole.arms[arm]): at for arm, at in ranking(whole).late.items()}
    for bandit, chosen in enumerate(arms):
        names = [(history.groups[arm], history.arms[arm]) for arm in chosen]
        if names[0] not in known:
            continue
        (batch, place, _), columns = known[names[0]], [known[name][2] for name in names]
        due = batch.cells[place].sum(0)[:, columns]
        kept = np.diff(history.rows_at(batch.edges[place], chosen)).any(axis=0)
        kept &= batch.edges[place, 1:] > edges[bandit, 0]
        period = np.searchsorted(edges[bandit, 1:-1], batch.edges[place, 1:])
        adds_up = (period == np.arange(edges.shape[1] - 1)[:, None]) & kept
        # Each cell is shared between the segments as its logged pulls were.
        mix = cells.pulls[bandit] + 1e-9
        mix /= mix.sum(axis=0)
        for name, target in vars(own.cells).items():
            if target is not None:
                logged = mix if name == "pulls" else getattr(cells, name)[bandit] + 1e-9 * mix
                target[bandit] = (adds_up @ getattr(due, name)) * logged / logged.sum(axis=0)
        own.late[bandit], own.doubt[bandit] = True, batch.widening[place, columns]
    return own


def lifetime_posterior(history: History, arms: Integers, rows: Integers) -> Posterior:
    """The arms' plain records at these rows, of shape (..., arms), as if the world held still."""
    totals = _held(history, arms, rows)
    if is_pooled(history):
        return pooled_posterior(totals)
    return Posterior(history.prior[arms], totals, history.belief[rows])


def _held(history: History, arms: Integers, rows: Integers) -> Totals:
    """What the belief rests on, which a logged column of pulls need not match."""
    if history.is_amount or not history.logs_beliefs:
        return Totals(history.pulls, history.successes, history.squares)[rows]
    shapes = zip(history.belief[rows].parameters, history.prior[arms].parameters, strict=True)
    wins, losses = (np.maximum(now - start, 0) for now, start in shapes)
    return Totals(wins + losses, wins)


def adjusted_posterior(
    history: History, lifetime: Posterior, counted: Totals, adjustment: Adjustment
) -> Posterior:
    totals = adjustment.of(counted)
    if is_pooled(history):
        return pooled_posterior(totals)
    if not history.is_amount:
        return lifetime.with_totals(totals)
    mean, sd = adjustment.mean_and_sd(lifetime.belief.mean, lifetime.belief.sd)
    belief = lifetime.belief.of(mean, sd * np.sqrt(adjustment.design_effect))
    return Posterior(lifetime.prior, totals, belief)


def _rows_at_ends(history: History, arms: Integers, edges: Floats) -> tuple[Integers, Flags]:
    """Each arm's row at each period's end, and whether it exists: (bandits, periods, arms)."""
    ends = edges[:, 1:].repeat(arms.shape[1], axis=0)
    rows = history.rows_at(ends, arms.ravel()).reshape(*arms.shape, -1).mT
    return rows, history.step[rows] <= edges[:, 1:, None]


def _remembered(
    history: History, arms: Integers, edges: Floats, cells: Totals, held: Floats
) -> Totals:
    """The part of each cell that is still in the beliefs after decay and resets."""
    added = cells.pulls[:, 0]
    if np.allclose(added.sum(1), held):
        return cells
    rows, exists = _rows_at_ends(history, arms, edges)
    total = np.maximum(_held(history, arms[:, None], rows).pulls * exists, 1e-100)
    fresh = np.minimum(total / np.maximum(added, 1e-100), 1)
    kept = np.clip((total - added)[:, 1:] / total[:, :-1], 0, 1)
    fresh[:, :-1] *= kept[:, ::-1].cumprod(1)[:, ::-1]
    return cells.map(lambda values: values * fresh[:, None])


def _hurried(history: History, arms: Integers, edges: Floats, pulls: Floats) -> Flags:
    hurried = np.ones((len(arms), edges.shape[1] - 1), bool)
    if history.time is not None and not (pulls > 0).all():
        rows, exists = _rows_at_ends(history, arms, edges)
        # A rebuilt prior has the time of the update after it.
        exists &= history.logs_beliefs | (rows > history.first[arms][:, None])
        ends = np.where(exists, history.time[rows], history.time[history.first].min()).max(-1)
        hurried[:, 1:] = np.diff(ends) < LOGGING_ROUND
    return hurried
