"""One bandit's log over time: who was served, what they earned, and how they stood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, Times
from banditcore.decision.leaderboard import DIFFERENCES, LIFTS, Leaderboard, over_control
from banditcore.evidence.totals import Totals
from banditcore.evidence.totals_by_period import held_totals
from banditcore.history import History
from banditcore.history.periods import Periods
from banditcore.inference.best_arm import best_of
from banditcore.inference.boundary import Clock
from banditcore.inference.comparison import Comparison, compare_within_strata
from banditcore.inference.estimate import adjusted_posterior
from banditcore.inference.posterior import Posterior
from banditcore.text.display import displayed
from banditcore.text.durations import DAY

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
        most = max(CELL_BUDGET // self.board.estimate.comparison.fitted.size, MIN_LOOKS)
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
    def _standings(self) -> tuple[Posterior, Comparison]:
        history, board, estimate = self.history, self.board, self.board.estimate
        cells = _strata_so_far(board, self.step[self.looks])
        comparison = compare_within_strata(
            cells, board.sign, estimate.comparison.adjustment.link.adds
        )
        counted, stated = cells.sum(-2), None
        arms = np.broadcast_to(np.arange(len(board.arms)), self._rows.shape)
        held = held_totals(history, arms, self._rows)
        # The history's own totals are exact between the periods' ends, and before any decay.
        if history.logs_beliefs or not (board.is_recounted or estimate.cells.pulls.shape[0] > 1):
            counted = held.map(lambda values: values * self.present)
        if not board.pooled:
            stated = Posterior(history.prior[arms], held, history.belief[self._rows])
        posterior = adjusted_posterior(counted, comparison, estimate.variance_factor, stated)
        return replace(posterior, never_negative=board.posterior.never_negative), comparison

    @cached_property
    def _clock(self) -> Clock:
        """As it was at each look."""
        evidence, now = self.board.evidence, self.board.standing.clock
        pulls = evidence.traffic[0].sum(axis=0).cumsum(axis=0)
        steps, edges = self.step[self.looks], evidence.edges[0]
        so_far = np.array([np.interp(steps, edges, np.append(0, each)) for each in pulls.T]).T
        share = np.maximum(so_far, 1e-9) / np.maximum(pulls[-1], 1e-9)
        ago = (evidence.seconds[0, -1] - np.interp(steps, edges, evidence.seconds[0])) / DAY
        days = np.maximum(now.days - ago[:, None], 1e-3)
        return Clock(days, np.minimum(now.first_week / share, 1), now.progress * share, 0 * share)

    @cached_property
    def p_best(self) -> Floats:
        """Shape (looks, arms), and 0 before an arm exists."""
        belief = self._standings[0].belief
        present = belief.of(*(np.where(self.present, each, np.nan) for each in belief.parameters))
        return best_of(present, self.board.sign, accuracy=1e-5)[0]

    def against(self, reference: int, relative: bool) -> Floats:
        """Each arm's lift, or else its difference, and their bounds: shape (3, looks, arms)."""
        posterior, comparison = self._standings
        found = over_control(
            posterior, np.full(len(self.looks), reference), comparison, self._clock
        )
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
    cells, stratum = board.estimate.cells, board.estimate.stratum
    periods, edges = stratum.shape[1], board.evidence.edges[0]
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
