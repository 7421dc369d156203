"""Each arm's rewards in each period, and the three ways to read them as streams."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.context import CheckContext
from banditcore.evidence.totals import Totals
from banditcore.inference.changepoints import Streams
from banditcore.inference.comparison import Link, fit_two_way

# The last period is halved this often, so that a long log shows a fresh change as soon as a short.
END_HALVINGS = 6
MIN_END_PULLS = 25
MIN_RELATIVE_SD = 1e-5  # of a cell's total: above the rounding of sums, where rewards never vary


@dataclass(frozen=True, eq=False)
class Cells:
    """Tables of shape (arms, periods). Bandit b owns rows `bounds[b]:bounds[b + 1]`.

    Levels multiply a mean, or are `additive` where rewards take either sign.
    """

    arms: Integers  # each row's arm in the context
    bounds: Integers
    edges: Floats  # shape (bandits, periods + 1)
    pulls: Floats
    sums: Floats
    squares: Floats | None
    additive: bool

    def select(self, bandit: int) -> Self:
        rows = slice(*self.bounds[bandit : bandit + 2])
        squares = None if self.squares is None else self.squares[rows]
        bounds = np.array([0, rows.stop - rows.start])
        parts = self.arms[rows], bounds, self.edges[[bandit]], self.pulls[rows], self.sums[rows]
        return type(self)(*parts, squares, self.additive)

    def only(self, kept: Flags) -> Self:
        """With every other cell emptied. `kept` broadcasts to the tables."""
        squares = None if self.squares is None else self.squares * kept
        return replace(self, pulls=self.pulls * kept, sums=self.sums * kept, squares=squares)

    @cached_property
    def bandit(self) -> Integers:
        return np.arange(len(self.edges)).repeat(np.diff(self.bounds))

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    @cached_property
    def mean(self) -> Floats:
        """Each arm's, as a column."""
        return _ratio(self.sums.sum(axis=1), self.pulls.sum(axis=1))[:, None]

    @cached_property
    def unit(self) -> Floats:
        """What a level of 1 adds to each arm's mean: that mean, or its bandit's typical reward."""
        if self.squares is None or not self.additive:
            return self.mean
        power = _ratio(*(self.total(each.sum(axis=1)) for each in (self.squares, self.pulls)))
        return np.sqrt(power.clip(0))[self.bandit, None]

    @cached_property
    def own(self) -> Streams:
        """Each arm against its own mean."""
        expected = self.pulls * self.mean
        variance = self._variance(self.mean, self.pulls)
        return Streams(self.pulls * self.unit, self.sums - expected, variance)

    @cached_property
    def pooled(self) -> Streams:
        """Each bandit's level. Arms are set against their own means, so the mix cannot mislead."""
        return Streams(*map(self.total, vars(self.own).values()))

    @cached_property
    def others(self) -> Streams:
        """The same, without each arm in turn."""
        pairs = zip(vars(self.pooled).values(), vars(self.own).values(), strict=True)
        return Streams(*(every[self.bandit] - own for every, own in pairs))

    @cached_property
    def against_rest(self) -> Streams:
        """Each arm against the others of the same period: the arm-by-period interaction."""
        effect, rewards = self._effects, self.total(self.sums)
        earned = self.total(self.pulls * effect)
        if self.additive:
            fitted = effect + _ratio(rewards - earned, self.total(self.pulls))[self.bandit]
        else:
            fitted = effect * _ratio(rewards, earned)[self.bandit]
        expected = self.pulls * fitted
        mass = self.pulls * self.unit if self.additive else expected
        share = _ratio(mass, self.total(mass)[self.bandit])
        weight = mass * (1 - share)
        own = self._variance(fitted, self.pulls if self.additive else _ratio(expected, self.mean))
        variance = (1 - share) ** 2 * own + share**2 * (self.total(own)[self.bandit] - own)
        return Streams(weight, (self.sums - expected) * (weight > 0), variance * (weight > 0))

    @cached_property
    def _effects(self) -> Floats:
        """Each arm's mean with the periods' levels taken out, by the comparison's own fit."""
        effects, sizes = self.mean.copy(), np.diff(self.bounds)
        squares = self.sums if self.squares is None else self.squares
        for size in np.unique(sizes[sizes > 1]):
            rows = self.bounds[:-1][sizes == size, None] + np.arange(size)
            cells = Totals(self.pulls, self.sums, squares)[rows].map(lambda values: values.mT)
            fitted = fit_two_way(cells, Link(False, np.full((len(rows), 1), self.additive)))[0]
            traffic = cells.pulls.sum(axis=2, keepdims=True)
            effects[rows, 0] = _ratio((fitted * traffic).sum(axis=1), traffic.sum(axis=1))
        return effects

    @cached_property
    def reward_size(self) -> Floats:
        """About one reward that is not zero, for each arm, as a column."""
        squares = self.sums if self.squares is None else self.squares
        size = _ratio(*(self.total(each.sum(axis=1)) for each in (squares, self.sums)))
        return np.maximum(size, 1e-300)[self.bandit, None]

    def _variance(self, fitted: Floats, exposure: Floats) -> Floats:
        """Of each cell's total: two parts what its exposure predicts, and one part what it shows.

        For counts, that blend makes a score test agree with the likelihood ratio to third order.
        For heavy tails, it keeps one large reward from adding more than 3 to a χ².
        """
        if self.squares is None:
            failures = (self.pulls - self.sums).clip(0)
            seen = self.sums * (1 - self.mean) ** 2 + failures * self.mean**2
        else:
            seen = (self.squares - 2 * fitted * self.sums + self.pulls * fitted**2).clip(0)
        each = _ratio(seen.sum(axis=1), self.pulls.sum(axis=1))[:, None]
        return (2 * each * exposure + seen) / 3 + (MIN_RELATIVE_SD * self.pulls * self.unit) ** 2


def cells_of(context: CheckContext) -> Cells:
    """Arms that share no clock are each a bandit of their own."""
    history, records = context.history, context.history.records
    signed = (each.boards.estimate.comparison.adjustment.link.adds for each in context.boards)
    additive = history.is_amount and any(each.any() for each in signed)
    has_returns = context.visitors or (
        history.reading.reduced and history.reading.reduced.has_returns
    )
    if not has_returns and (records is None or records.segment is None):
        edges = _finer_at_the_end(context)
        rows, traffic = history.rows_at(edges[context.group]), context.traffic
        table = Totals(traffic.pulls, traffic.successes, traffic.squares)[rows].map(np.diff)
    else:
        edges, table = _from_evidence(context, additive)
    arms, bounds = np.arange(len(context.group)), context.bounds
    if not context.shares_a_clock:
        edges, bounds = edges[context.group], np.append(arms, len(arms))
    sums = table.sums if additive else table.sums.clip(0)
    cells = Cells(arms, bounds, edges, table.pulls.clip(0), sums, table.squares, additive)
    # A period with more successes than pulls holds late rewards, or has lost pulls: it has no rate.
    return cells.only((table.pulls > 0) & (table.squares is not None or sums <= table.pulls + 1))


def _from_evidence(context: CheckContext, additive: bool) -> tuple[Floats, Totals]:
    """Edges and cells, with empty periods after the end of a group that has fewer."""
    batches = [each.evidence for each in dict.fromkeys(board.boards for board in context.boards)]
    most = max(each.edges.shape[1] for each in batches)
    edges, table = np.empty((len(context.sizes), most)), np.zeros((3, len(context.group), most - 1))
    for evidence in batches:
        own, cells = evidence.edges, evidence.views or evidence.main
        edges[evidence.groups] = np.pad(own, ((0, 0), (0, most - own.shape[1])), "edge")
        rows = context.bounds[evidence.groups, None] + np.arange(evidence.arms.shape[1])
        for target, values in zip(
            table, vars(_standardised(cells, additive)).values(), strict=True
        ):
            target[rows, : own.shape[1] - 1] = 0 if values is None else values.mT
    return edges, Totals(table[0], table[1], None if cells.squares is None else table[2])


def _finer_at_the_end(context: CheckContext) -> Floats:
    edges = context.edges
    rows_a_period = len(context.history.step) / edges.size
    halvings = int(np.clip(np.log2(max(rows_a_period / MIN_END_PULLS, 1)), 0, END_HALVINGS))
    end = edges[:, -1:]
    before = np.where(edges < end, edges, edges[:, :1]).max(axis=1, keepdims=True)
    return np.sort(np.hstack([edges, end - (end - before) / 2 ** np.arange(1, halvings + 1)]))


def _standardised(cells: Totals, additive: bool) -> Totals:
    """Adds up the segments, so that a changing mix of them changes no mean."""
    in_segment, overall = (cells.sum(axes, keepdims=True).mean for axes in (2, (1, 2)))
    pulls, sums, squares = cells.pulls, cells.sums, cells.squares
    if additive and squares is not None:
        shift = in_segment - overall
        return Totals(
            pulls, sums - pulls * shift, squares - 2 * shift * sums + pulls * shift**2
        ).sum(1)
    return Totals(pulls * np.where(overall > 0, _ratio(in_segment, overall), 1), sums, squares).sum(
        1
    )


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)
