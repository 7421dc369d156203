"""A rough forecast of the pulls that a bandit needs before it can stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.stopping import NO_CONTROL, standing
from banditcore.inference.play_forward import Futures
from banditcore.inference.posterior import pooled_posterior
from banditcore.text.display import displayed

MAX_FUTURES, MIN_FUTURES = 100, 9
MAX_STAGES, MIN_STAGES = 32, 10
BUDGET = 64_000  # futures × stages × arms for one bandit, which sets a forecast's cost
LOG_BUDGET = 512_000  # the same for all the groups of a log
LOT = 300  # arms that are played together
FURTHEST = 1_000  # times the pulls so far
ACCURACY = 1e-4


@displayed()
@dataclass(frozen=True, eq=False)
class Forecast:
    """Shape (futures, stages): the `risk` of stopping after `extra_pulls` more pulls, and whether
    the default rule would then stop."""

    extra_pulls: Floats
    risk: Floats
    stops: Flags
    even_split: bool

    def pulls_needed(self, tolerance: float | None = None, quantile: float = 0.5) -> float:
        """Further pulls by which this share of futures has stopped; infinite if not reached."""
        stopped = self.stops if tolerance is None else self.risk <= tolerance
        stage, future = stopped.argmax(axis=1), np.arange(len(stopped))
        before, after = (self.extra_pulls[future, each] for each in ((stage - 1).clip(0), stage))
        needed = np.sort(np.where(stopped.any(axis=1), np.sqrt(before * after), np.inf))
        return float(needed[math.ceil(quantile * len(needed)) - 1])


class Forecaster:
    """Forecasts for a log's groups. Small ones are played many at a time, on first request."""

    def __init__(self, boards: Sequence[Leaderboard]) -> None:
        self._groups = len(boards)
        self._companions: dict[Leaderboard, list[Leaderboard]] = {}
        self._known: dict[Leaderboard, Forecast] = {}
        lots: dict[tuple[object, int], list[Leaderboard]] = {}
        for board in boards:
            size = 1 if len(boards) * BUDGET <= LOG_BUDGET else max(LOT // len(board.arms), 1)
            self._companions[board] = lots.setdefault((board.boards, board.place // size), [])
            self._companions[board].append(board)

    def __call__(self, board: Leaderboard) -> Forecast:
        if board not in self._known:
            lot = self._companions[board]
            self._known.update(zip(lot, forecast(lot, self._groups), strict=True))
        return self._known[board]


def forecast(boards: Sequence[Leaderboard], groups: int = 1) -> list[Forecast]:
    """Play bandits of one batch forward on plausible means, which are taken to hold still.

    Traffic stays even if it has been even, and otherwise follows P(best). `groups` is the number
    of bandits that share the log's budget.
    """
    rng = np.random.default_rng(0)
    batch, place = boards[0].boards, np.array([board.place for board in boards])
    sign, all_arms = batch.decision.sign, len(boards[0].arms)
    p_best, control = batch.standing.p_best[place], batch.decision.control[place]
    is_control = np.arange(all_arms) == control[:, None]
    arms = max(int(((p_best >= 1e-4 / all_arms) | is_control).sum(axis=1).max()), 2)
    kept = np.argsort(-(p_best + is_control), axis=1, kind="stable")[:, :arms]
    budget = min(BUDGET, LOG_BUDGET // groups)
    futures = min(max(budget // (arms * MAX_STAGES), MIN_FUTURES), MAX_FUTURES)
    stages = min(max(budget // (arms * futures), MIN_STAGES), MAX_STAGES)

    draws = [board.hierarchy.sample(futures, rng) for board in boards]
    means = np.take_along_axis(np.array(draws), kept[:, None], -1).reshape(-1, arms)
    own = np.arange(len(place)).repeat(futures)  # each future's bandit
    now = batch.estimate.posterior[place[own, None], kept[own]]
    sds = None if now.belief.is_rate else now.belief.sd * np.sqrt(now.trials)
    played, share = Futures(means, sds, rng, now.totals), p_best[own[:, None], kept[own]]

    pulls = np.maximum(batch.logged.pulls[place], 0)
    average = np.maximum(pulls.mean(axis=1, keepdims=True), 1)
    even = (np.abs(pulls - average) <= np.maximum(0.1 * average, 4 * np.sqrt(average))).all(axis=1)
    even &= ~np.ptp(batch.estimate.stratum[place], axis=2).any(axis=1)
    extra_pulls = _stages(pulls, p_best, stages, rng.random((len(place), futures, 1)))
    sizes = np.diff(extra_pulls, prepend=0).reshape(len(own), stages)

    risk, stops = np.empty(sizes.shape), np.empty(sizes.shape, bool)
    controls = np.where(control == NO_CONTROL, NO_CONTROL, 0)[own]
    for stage, size in enumerate(sizes.T):
        share = np.where(even[own, None], 1 / all_arms, share)
        played.observe(played.split(size.max(), share * (size / size.max())[:, None]))
        stated = now.belief.is_rate and not boards[0].pooled
        now = now.with_totals(played.totals) if stated else pooled_posterior(played.totals)
        found = standing(now, controls, sign, ACCURACY)
        risk[:, stage] = np.where(found.ranked, found.risk, np.inf)
        stops[:, stage], share = found.stops(), found.p_best
    extra_pulls *= batch.estimate.variance_factor[place, None, None]
    parts = (extra_pulls, risk.reshape(extra_pulls.shape), stops.reshape(extra_pulls.shape))
    return [Forecast(*each) for each in zip(*parts, even.tolist(), strict=True)]


def _stages(pulls: Floats, p_best: Floats, stages: int, offset: Floats) -> Floats:
    """Geometric steps. Each future's are `offset`, so that quantiles fall between them too."""
    so_far = np.clip(pulls.sum(axis=1), 1, 1e14)
    # A barely tried contender can be settled by far fewer pulls than the log already has.
    contends = p_best >= p_best.max(axis=1, keepdims=True) / 10
    thinnest = np.where(contends, pulls, np.inf).min(axis=1)
    first = np.maximum(np.minimum(so_far / 50, thinnest / 5), 10)[:, None, None]
    last = np.maximum(FURTHEST * so_far, 1e7)[:, None, None]
    return first * (last / first) ** ((np.arange(stages) + offset) / (stages - 1))
