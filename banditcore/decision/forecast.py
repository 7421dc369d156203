"""A rough forecast of the pulls that a bandit needs before it can stop.

Plausible true means are played forward under tomorrow's design and the verdict's own rule. Every
bandit meets the same random numbers, so its forecast does not depend on the rest of the log.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from banditcore.arrays import Floats
from banditcore.decision.decide import days_to_the_end
from banditcore.decision.designs import split
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.next_split import Design, Designs
from banditcore.decision.stopping import Standing, standing
from banditcore.decision.traffic import RecentTraffic
from banditcore.evidence.totals import Totals
from banditcore.inference.boundary import WEEK, Clock
from banditcore.inference.posterior import pooled_posterior
from banditcore.text.display import displayed

YEAR = 365  # days: as far as a dated log is played
FURTHEST = 1_000  # times the pulls so far, for a log without dates
SLOW = 0.8  # the share of futures that have stopped by the slow figure
MAX_FUTURES, MIN_FUTURES = 45, 9
MAX_STAGES, MIN_STAGES = 32, 10
GROWTH = 1.35  # of the evidence from one stage to the next, unless that takes too many
BUDGET = 64_000  # futures × stages × arms for one bandit, which bounds a forecast's cost
DRAWS_A_FUTURE = 8
LOT = 150  # arms that are played together
ACCURACY = 1e-3


@displayed()
@dataclass(frozen=True)
class Forecast:
    """Further pulls by which half of the futures have stopped, and four in five.

    They are infinite beyond `furthest`, which is the planned end if the test `has_an_end`.
    """

    typical: float
    slow: float
    furthest: float
    has_an_end: bool
    design: str
    floor: float


class Forecaster:
    """Forecasts for a log's groups. Small ones are played many at a time, on first request."""

    def __init__(
        self,
        boards: Sequence[Leaderboard],
        designs: Designs,
        traffic: Callable[[int], RecentTraffic],
    ) -> None:
        self._boards, self._designs, self._traffic = boards, designs, traffic
        self._known: dict[tuple[int, float | None, str | None], Forecast] = {}
        self._lots: defaultdict[object, list[int]] = defaultdict(list)
        for group, board in enumerate(boards):
            if board.boards.standing.ranked[board.place]:
                self._lots[self._lot_of(board)].append(group)

    def __call__(self, group: int, tolerance: float | None, design: str | None = None) -> Forecast:
        """`design` stands in for the group's own."""
        if (group, tolerance, design) not in self._known:
            lot = sorted({group, *self._lots[self._lot_of(self._boards[group])]})
            boards = [self._boards[each] for each in lot]
            designs = [self._designs[board] for board in boards]
            designs = [each._replace(name=design or each.name) for each in designs]
            found = forecast(boards, designs, list(map(self._traffic, lot)), tolerance)
            self._known.update(zip(((each, tolerance, design) for each in lot), found, strict=True))
        return self._known[group, tolerance, design]

    def _lot_of(self, board: Leaderboard) -> object:
        size = max(LOT // len(board.arms), 1)
        return board.boards, self._designs[board].name, board.place // size


def forecast(
    boards: Sequence[Leaderboard],
    designs: Sequence[Design],
    traffic: Sequence[RecentTraffic],
    tolerance: float | None = None,
) -> list[Forecast]:
    """For bandits of one batch and one design. The means are taken to hold still."""
    batch, arms = boards[0].boards, len(boards[0].arms)
    futures = min(max(BUDGET // (arms * MAX_STAGES), MIN_FUTURES), MAX_FUTURES)
    stages = min(max(BUDGET // (arms * futures), MIN_STAGES), MAX_STAGES)
    place = np.array([board.place for board in boards])
    pulls_a_trial = batch.estimate.variance_factor[place] * [t.pulls_a_trial for t in traffic]
    daily = np.array([each.pulls_a_day or np.nan for each in traffic])
    days_left = days_to_the_end(batch.evidence.seconds[place, -1], [b.settings for b in boards])
    pulls = np.maximum(batch.logged.pulls[place], 0)
    without_dates = np.maximum(FURTHEST * pulls.sum(axis=1).clip(1, 1e14), 1e7)
    has_an_end = ~np.isnan(days_left * daily)
    furthest = np.where(has_an_end, days_left, YEAR) * daily
    furthest = np.where(np.isnan(daily), without_dates, furthest)
    ends = _stages(pulls, batch.standing.p_best[place], furthest, stages, futures)

    # From here on, an array has a row for each future that is still `running`.
    running, bandit = np.arange(len(ends)), np.arange(len(boards)).repeat(futures)
    now = batch.standing[place[bandit]]
    now = now.but(held=np.zeros_like(now.held), accuracy=ACCURACY)
    means = np.concatenate([_plausible_means(board, futures) for board in boards])
    is_rate, sds = now.posterior.belief.is_rate, now.posterior.belief.sd
    sds = np.sqrt(means * (1 - means)) if is_rate else sds * np.sqrt(now.posterior.trials)
    floors = np.array([each.floor for each in designs])[:, None]
    weights = np.array([each.weights for each in designs])
    needed, slow = np.full((len(boards), futures), np.inf), math.ceil(SLOW * futures) - 1
    for stage in range(stages):
        own, before, after = bandit[running], ends[running, stage], ends[running, stage + 1]
        shares = split(designs[0].name, now, floors[own], weights[own])
        trials = shares * ((after - before) / pulls_a_trial[own])[:, None]
        noise = _noise(stages, futures, arms)[stage, running % futures]
        added = _rewards(trials, means[running], sds[running], noise, is_rate)
        days = np.nan_to_num((after - before) / daily[own])
        stages_left = np.where(has_an_end[own], furthest[own] - after, np.nan)
        clock = _later(now, trials, days, stages_left / np.maximum(after - before, 1e-9))
        now = _with(now, added, clock, keeps_prior=is_rate and not boards[0].pooled)
        stops = now.is_settled(tolerance)
        # The stop came at some time within the stage, unless only the planned end brought it.
        when = np.where(clock.has_ended, after, (before + after) / 2)
        needed.flat[running[stops]] = when[stops]
        matters = after < np.minimum(np.sort(needed)[:, slow], furthest)[own]
        if not (going_on := ~stops & matters).any():
            break
        running, now = running[going_on], now[going_on]
    wait = np.nan_to_num(batch.standing.days_to_wait[place] * daily)
    needed = np.maximum(np.sort(needed), np.minimum(wait, furthest)[:, None])
    typical, late = needed[:, futures // 2].tolist(), needed[:, slow].tolist()
    return [
        Forecast(typical[at], late[at], float(furthest[at]), bool(has_an_end[at]), name, floor)
        for at, (name, floor, _) in enumerate(designs)
    ]


def _plausible_means(board: Leaderboard, futures: int) -> Floats:
    """Draws that cover the best arm's possible leads evenly, since the lead sets the wait."""
    draws = board.hierarchy.sample(futures * DRAWS_A_FUTURE, np.random.default_rng(0))
    top_two = np.partition(board.sign * draws, -2, axis=1)[:, -2:]
    by_lead = np.argsort(top_two[:, 1] - top_two[:, 0])
    return draws[by_lead[DRAWS_A_FUTURE // 2 :: DRAWS_A_FUTURE]]


@cache
def _noise(stages: int, futures: int, arms: int) -> Floats:
    """Standard normal numbers. For each stage and arm, the futures cover the bell evenly."""
    evenly = ndtri((np.arange(futures) + 0.5) / futures)[:, None] + np.zeros((stages, 1, arms))
    return np.random.default_rng(0).permuted(evenly / evenly.std(), axis=1)


def _stages(pulls: Floats, p_best: Floats, furthest: Floats, stages: int, futures: int) -> Floats:
    """The further pulls at the stages' edges, with a row for each future of each bandit.

    Each future's are offset, so that quantiles fall between the stages too.
    """
    # A barely tried contender can be settled by far fewer pulls than the log already has.
    contends = p_best >= p_best.max(axis=1, keepdims=True) / 10
    scale = np.maximum(np.where(contends, pulls, np.inf).min(axis=1), 30)[:, None, None]
    furthest = furthest[:, None, None]
    growth = np.maximum((1 + furthest / scale) ** (1 / (stages - 1)), GROWTH)
    offset = (np.arange(1, futures + 1) * (math.sqrt(5) - 1) / 2 % 1)[:, None]
    steps = np.maximum(np.arange(stages + 1) - offset, 0)
    return np.minimum(scale * (growth**steps - 1), furthest).reshape(-1, stages + 1)


def _rewards(trials: Floats, means: Floats, sds: Floats, noise: Floats, is_rate: bool) -> Totals:
    sums = trials * means + np.sqrt(trials) * sds * noise
    if is_rate:
        return Totals(trials, sums.clip(0, trials))
    return Totals(trials, sums, trials * (sds**2 - means**2) + 2 * means * sums)


def _later(now: Standing, trials: Floats, days: Floats, stages_left: Floats) -> Clock:
    """The clock after one stage. `stages_left` more would reach the planned end, if any."""
    clock, so_far, days = now.clock, np.maximum(now.posterior.totals.pulls, 1e-9), days[:, None]
    in_first_week = ((WEEK - clock.days) / np.maximum(days, 1e-9)).clip(0, 1)
    return replace(
        clock,
        days=clock.days + days,
        first_week=(clock.first_week * so_far + in_first_week * trials) / (so_far + trials),
        progress=(so_far + trials) / (so_far + trials * (1 + stages_left[:, None])),
    )


def _with(now: Standing, added: Totals, clock: Clock, keeps_prior: bool) -> Standing:
    totals = now.posterior.totals + added
    posterior = now.posterior.with_totals(totals) if keeps_prior else pooled_posterior(totals)
    return standing(posterior, now.control, now.sign, ACCURACY, clock).but(barred=now.barred)
