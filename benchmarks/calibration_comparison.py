"""The comparison, the lift's interval and the stopping rule, on worlds that move.

Every run is looked at daily for four weeks. `shipped` counts the first stop, with the control named
or with none, whichever is worse, and without the checks, which could only hold a stop back.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import banditcore as bc
from banditcore.arrays import Floats
from banditcore.decision.ranking import rank_arms
from banditcore.decision.stopping import NO_CONTROL, Standing
from banditcore.history import History
from benchmarks.harness import Row
from benchmarks.worlds import DAYS, Runs, World, declared_delay, play, returning_visitors

BAD = 0.03  # how much worse than the best an arm must be, for shipping it to be wrong
ARMS_AT_ONCE = 12_000  # more in one history would get periods longer than a day
METHODS = ("lifetime", "period-weighted", "within periods")

_RAMP = World(arms=2, lift=-0.04, baseline="step", split="ramp")
_CREEP = World(arms=2, lift=0.1, split="creep", filed="arrival")
_DOUBLING = World(arms=2, daily=100_000, rate=0.3, lift=0.1, baseline="doubling")
_REVENUE = World(rewards="revenue", spread=0.15, floor=0.01)
WORLDS = {
    "steady": World(),
    "steady, even split": World(split="even"),
    "two arms, 4% apart": World(arms=2, lift=-0.04, split="even"),
    "thin, no floor": World(daily=1_000, spread=0.3, floor=0),
    "thin, no floor, 200 a day": World(daily=200, spread=0.2, floor=0),
    "thin, no floor, 10 arms": World(arms=10, daily=400, rate=0.02, spread=0.3, floor=0),
    "trend": World(baseline="trend"),
    "trend that adds": World(baseline="trend", additive=True),
    "trend, rates near a half": World(baseline="trend", rate=0.4, daily=1_000),
    "weekly cycle": World(baseline="weekly"),
    "weekends go to a worse arm": replace(_RAMP, baseline="weekly", split="weekend"),
    "shared daily noise": World(baseline="noise"),
    "ramp to a worse arm": _RAMP,
    "a worse arm joins late": replace(_RAMP, arms=3, split="late"),
    "exponential delay": World(delay="exponential"),
    "lognormal delay": World(delay="lognormal"),
    "a week's delay": World(delay="week"),
    "delay filed on arrival, even split": World(delay="lognormal", filed="arrival", split="even"),
    "exponential delay filed on arrival": World(delay="exponential", filed="arrival"),
    "lognormal delay filed on arrival": World(delay="lognormal", filed="arrival"),
    "a week's delay filed on arrival": World(delay="week", filed="arrival"),
    "20 arms, trend": World(arms=20, daily=50_000, baseline="trend", floor=0.005),
    "200 arms, trend": World(arms=200, daily=500_000, baseline="trend", floor=0.0005),
    "revenue, 5,000 a day": replace(_REVENUE, daily=5_000),
    "revenue, 5,000 a day, trend": replace(_REVENUE, daily=5_000, baseline="trend"),
    "revenue, 2,000 a day, wide": replace(_REVENUE, daily=2_000, basket=1.5),
    "revenue, 500 a day": replace(_REVENUE, daily=500),
    "revenue, 500 a day, wide, trend": replace(_REVENUE, daily=500, basket=1.5, baseline="trend"),
    "latency with outliers, trend": World(rewards="latency", daily=1_000, baseline="trend"),
    "signed rewards, trend": World(rewards="signed", daily=1_000, baseline="trend"),
    "weekends go to a worse arm, after a trial filed on arrival": replace(
        _RAMP, baseline="weekly", split="weekend", delay="trial", filed="arrival"
    ),
    "lognormal delay filed on arrival, creeping split": replace(_CREEP, delay="lognormal"),
    "a week's delay filed on arrival, creeping split": replace(_CREEP, delay="week"),
    "a fortnight's delay filed on arrival": World(delay="fortnight", filed="arrival"),
    "falling trend": World(baseline="fall"),
    "falling trend, two arms": World(arms=2, lift=0.1, baseline="fall"),
    "30% to 60%, a lift that multiplies": _DOUBLING,
    "30% to 60%, a lift that adds": replace(_DOUBLING, additive=True),
}
IDENTICAL = {
    "2 arms": World(arms=2, spread=0, split="even"),
    "3 arms, noise": World(arms=3, spread=0, baseline="noise"),
    "20 arms, trend": World(arms=20, spread=0, baseline="trend", floor=0.005),
    "200 arms": World(arms=200, spread=0, daily=100_000, split="even"),
    "revenue": replace(_REVENUE, spread=0, daily=2_000, basket=1.5),
}

# The method that the error is measured against, and the most that it may be of that.
ERROR_TARGETS = {"steady": (0, 1.15), "thin": (1, 0.5)}

Outcomes = defaultdict[str, list[float]]


def watch(history: History, truth: Floats, found: Outcomes, delay: str | None = None) -> Floats:
    """Scores runs whose groups are their looks, and gives the estimates: (runs, looks, arms)."""
    boards = rank_arms(history, delay=delay)
    batches = list(dict.fromkeys(board.boards for board in boards))
    order = np.argsort(np.concatenate([each.evidence.groups for each in batches]))

    def gathered(parts: Iterator[np.ndarray]) -> np.ndarray:
        values = np.concatenate(list(parts))[order]
        return values.reshape(truth.shape[:2] + values.shape[1:])

    def column(name: str) -> Floats:
        return gathered(each.columns[name] for each in batches)

    key, true = "lift", truth / truth[..., :1] - 1
    if truth.min() <= 0:
        key, true = "difference", truth - truth[..., :1]
    served = column("pulls") > 0
    missed = (true < column(f"{key}_low")) | (true > column(f"{key}_high"))
    found["missed"].extend((missed & served).any((1, 2)))

    score = np.where(served, history.sign * truth, -np.inf)
    best = score.max(-1, keepdims=True)
    size = np.abs(best) if key == "lift" else 7.0  # about the spread of a signed reward
    is_bad, runs = best - score > BAD * size, np.arange(len(truth))
    for name in ("control", "no control"):
        standings = [each.standing for each in batches]
        if name == "no control":
            standings = [_without_control(each) for each in standings]
        stops = gathered(each.stops() for each in standings)
        choice, day = gathered(each.choice for each in standings), stops.argmax(1)
        found[f"stopped, {name}"].extend(stops.any(1))
        found[f"shipped, {name}"].extend(stops.any(1) & is_bad[runs, day, choice[runs, day]])
        found[f"clear, {name}"].extend(gathered(each.clear_winner for each in standings).any(1))
    return column("rate")


def _without_control(named: Standing) -> Standing:
    none = np.full_like(named.control, NO_CONTROL)
    return named.but(control=none, accuracy=1e-5)


def measure(world: World, runs: int, seed: int, checked: int = 0) -> Outcomes:
    """The first `checked` runs also go through the checks, at their last look."""
    rng, found = np.random.default_rng(seed), Outcomes(list)
    delay = declared_delay(world)
    at_once = max(ARMS_AT_ONCE // (DAYS * world.arms), 1)
    for done in range(0, runs, at_once):
        played = play(world, min(at_once, runs - done), rng)
        every, truth = np.arange(len(played.pulls)), played.truth()
        ours = watch(played.history(every, np.arange(DAYS)), truth, found, delay)[:, -1]
        true = truth[:, -1]
        scale = np.abs(true[:, :1]) if true.min() > 0 else 1.0
        for method, means in zip(METHODS, (*plain_methods(played), ours), strict=True):
            # Late conversions lower every estimate alike, which is no error in a lift.
            means = means * (true.mean(1) / means.mean(1))[:, None] if world.delay else means
            error = (means - means[:, :1] - true + true[:, :1]) / scale
            found[f"{method} error"].extend(error[:, 1:].ravel())
            lead = true[every, (world.sign * means).argmax(1)]
            behind = (world.sign * true).max(1) - world.sign * lead
            found[f"{method} misled"].extend(behind > BAD * np.abs(lead))
        for run in every[: max(checked - done, 0)]:
            log = played.history(run[None], np.array([DAYS - 1]))
            found["blocked"].append(is_blocked(log, delay))
    return found


def plain_methods(played: Runs) -> tuple[Floats, Floats]:
    """Lifetime averages, and each period's mean weighted by its share of all traffic."""
    pulls, sums = played.pulls, played.sums[:, -1]
    weight = pulls.sum(2, keepdims=True) * (pulls > 0) + 1e-12
    by_period = np.average(sums / np.maximum(pulls, 1), 1, weight)
    return sums.sum(1) / np.maximum(pulls.sum(1), 1), by_period


def is_blocked(history: History, delay: str | None = None) -> bool:
    return bc.analyze(history, delay=delay).bandit().verdict(detailed=False).action == "investigate"


def measure_visitors(sticky: bool, runs: int, seed: int, checked: int = 0) -> Outcomes:
    rng, found, looks = np.random.default_rng(seed), Outcomes(list), np.arange(DAYS)
    for run in range(runs):
        lift = rng.choice([-0.1, -0.04, 0.04, 0.1])
        truth = np.broadcast_to([0.1, 0.1 * (1 + lift)], (1, DAYS, 2))
        watch(history := returning_visitors(rng, lift, sticky, looks), truth, found)
        if run < checked:
            last = history.group(history.group_names[-1])
            found["blocked"].append(is_blocked(last))
    return found


def rms(errors: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def worse_of(found: Outcomes, name: str) -> float:
    return float(max(np.mean(found[f"{name}, {which}"]) for which in ("control", "no control")))


def _rows(name: str, found: Outcomes) -> Iterator[Row]:
    stopped = " and ".join(
        f"{np.mean(found[f'stopped, {k}']):.0%}" for k in ("control", "no control")
    )
    detail = f"of {len(found['missed'])} runs; {stopped} stop, with and without a control"
    yield Row(f"{name}: ships a worse arm", 100 * worse_of(found, "shipped"), "%", None, 3, detail)
    yield Row(
        "  a lift's interval misses at some look", 100 * np.mean(found["missed"]), "%", None, 5
    )
    if blocked := found["blocked"]:
        yield Row("  blocked", 100 * np.mean(blocked), "%", None, 5, f"of {len(blocked)}")


def run() -> Iterator[Row]:
    for seed, (name, world) in enumerate(WORLDS.items(), 100):
        runs = 400 if world.arms < 20 else 2_000 // world.arms * 2
        found = measure(world, runs, seed, checked=100)
        yield from _rows(name, found)
        errors = [rms(found[f"{method} error"]) for method in METHODS]
        detail = "; ".join(
            f"{method} {error:.3f}, {np.mean(found[f'{method} misled']):.0%}"
            for method, error in zip(METHODS, errors, strict=True)
        )
        other, target = ERROR_TARGETS.get(name.split(",")[0], (0, None))
        ratio, unit = errors[2] / errors[other], f"× {METHODS[other]}"
        yield Row("  the lift's error, and worse leaders", ratio, unit, None, target, detail)
    for seed, sticky in enumerate((True, False), 200):
        name = f"repeat visitors, {'each on one arm' if sticky else 'on any arm'}"
        yield from _rows(name, measure_visitors(sticky, 100, seed, checked=100))
    for seed, (name, world) in enumerate(IDENTICAL.items(), 300):
        found = measure(world, 400 if world.arms < 200 else 60, seed)
        yield Row(
            f"identical, {name}: ever a clear winner", 100 * worse_of(found, "clear"), "%", None, 5
        )
