"""One bandit's log over time: who was served, what they earned, and how they stood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, Times
from banditcore.decision.leaderboard import DIFFERENCES, LIFTS, Leaderboard, over_control
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.inference.best_arm import best_of
from banditcore.inference.comparison import compare_within_strata
from banditcore.inference.posterior import Posterior
from banditcore.inference.ranking import adjusted_posterior, lifetime_posterior
from banditcore.inference.totals import Totals
from banditcore.text.display import displayed

PERIODS = 40
OUTCOMES_FOR_A_RATE = 25
CELL_BUDGET = 1_000_000  # looks × strata × arms: each look repeats the comparison
MIN_LOOKS = 4


@displayed()
@dataclass(frozen=True, eq=False)
class Timeline:
    """Period t runs from `step[t]` to `step[t + 1]`, and `served` has shape (periods, arms).

    Its pulls are all zero where decay hides the traffic. The standings are as they were at each of
    `looks`, which index `step`: every period's end, unless the bandit is very large.
    """

    history: History
    board: Leaderboard
    step: Floats
    time: Times | None
    served: Totals

    @property
    def pulls(self) -> Floats:
        return self.served.pulls

    @cached_property
    def traffic_share(self) -> Floats:
        """NaN in a period without traffic."""
        total = self.pulls.sum(axis=1, keepdims=True)
        return self.pulls / np.where(total > 0, total, np.nan)

    @cached_property
    def looks(self) -> Integers:
        periods = len(self.step) - 1
        most = max(CELL_BUDGET // self.board.comparison.fitted.size, MIN_LOOKS)
        return np.unique(np.linspace(periods, 1, min(periods, most)).round().astype(np.int64))

    @cached_property
    def _rows(self) -> Integers:
        return self.history.rows_at(self.step[self.looks]).T

    @cached_property
    def present(self) -> Flags:
        history, rows = self.history, self._rows
        # A rebuilt history dates each prior one step before the arm's first row.
        early_prior = (not history.logs_beliefs) & (history.updates > 0)
        logged = history.step[rows] <= self.step[self.looks, None]
        return logged & (rows >= history.first + early_prior)

    @cached_property
    def _standings(self) -> tuple[Posterior, Integers]:
        history, board = self.history, self.board
        cells = _strata_so_far(board, self.step[self.looks])
        link = board.comparison.adjustment.link
        comparison = compare_within_strata(cells.pulls, cells.sums, cells.squares, board.sign, link)
        arms = np.broadcast_to(np.arange(len(board.arms)), self._rows.shape)
        lifetime = lifetime_posterior(history, arms, self._rows)
        recounted = board.batch.recounted[board.place]
        counted = cells.sum(-2) if recounted else lifetime.totals.map(lambda n: n * self.present)
        adjustment = comparison.adjustment.widened(board.batch.widening[board.place])
        posterior = adjusted_posterior(history, lifetime, counted, adjustment)
        return posterior, comparison.component

    @cached_property
    def p_best(self) -> Floats:
        """Shape (looks, arms), and 0 before an arm exists."""
        belief = self._standings[0].belief
        present = belief.of(*(np.where(self.present, each, np.nan) for each in belief.parameters))
        return best_of(present, self.board.sign, accuracy=1e-5)[0]

    def against(self, reference: int, relative: bool) -> Floats:
        """Each arm's lift, or else its difference, and their bounds: shape (3, looks, arms)."""
        posterior, component = self._standings
        found = over_control(posterior, np.full(len(self.looks), reference), component)
        both = self.present & self.present[:, [reference]]
        return np.where(
            both, [found[name] for name in (LIFTS if relative else DIFFERENCES)], np.nan
        )

    def rates(self, arm: int) -> tuple[Integers, Floats, Floats]:
        """Edges (indexes into `step`), and the arm's mean and pulls between them.

        Periods are joined until each span should hold enough outcomes for a mean.
        """
        own = self.served[:, arm]
        pulls, sums = (np.append(0, np.cumsum(counts)) for counts in (own.pulls, own.sums))
        if pulls[-1] == 0:
            return np.empty(0, np.int64), np.empty(0), np.empty(0)
        if own.squares is None:
            outcomes = min(sums[-1], pulls[-1] - sums[-1])
        else:
            outcomes = pulls[-1] if sums.min() < 0 else sums[-1] ** 2 / (own.squares.sum() or 1)
        spans = int(np.clip(outcomes / OUTCOMES_FOR_A_RATE, 2, 10 * PERIODS))
        ends = np.unique(np.searchsorted(pulls, np.linspace(0, pulls[-1], spans + 1)[1:]))
        edges = np.append(np.count_nonzero(pulls == 0) - 1, ends)
        span_pulls = np.diff(pulls[edges])
        return edges, np.diff(sums[edges]) / span_pulls, span_pulls


def timeline(periods: Periods, board: Leaderboard) -> Timeline | None:
    """None for a log with fewer than two periods."""
    history = periods.history
    if history.updates.max() < 2:
        return None
    step = np.unique(periods.cut(PERIODS)[0])
    if len(step) < 3:
        return None
    traffic, rows = periods.traffic, history.rows_at(step).T
    running = Totals(traffic.pulls, traffic.successes, traffic.squares)[rows]
    added = running.map(lambda totals: np.diff(totals, axis=0) * traffic.known)
    pulls = np.maximum(added.pulls, 0)
    sums = added.sums if history.is_amount else np.clip(added.sums, 0, pulls)
    return Timeline(
        history, board, step, periods.times_at(step), Totals(pulls, sums, added.squares)
    )


def _strata_so_far(board: Leaderboard, steps: Floats) -> Totals:
    """Shape (steps, strata, arms). A period that a step falls within counts in part."""
    batch = board.batch
    cells, stratum = batch.cells[board.place], batch.stratum[board.place]
    if stratum.max() == 0:
        cells, stratum = cells.sum(0, keepdims=True), stratum[:1]
    periods, edges = stratum.shape[1], batch.edges[board.place]
    done = np.interp(steps, edges, np.arange(periods + 1))[:, None]
    starts = np.flatnonzero(np.diff(stratum.ravel(), prepend=-1))
    reached = np.clip(
        starts // periods * periods + done, starts, np.append(starts[1:], stratum.size)
    )
    whole = np.minimum(reached.astype(np.int64), stratum.size - 1)

    def so_far(values: Floats) -> Floats:
        values = values.reshape(stratum.size, -1)
        before = values.cumsum(axis=0) - values
        return before[whole] - before[starts] + values[whole] * (reached - whole)[..., None]

    return cells.map(so_far)
