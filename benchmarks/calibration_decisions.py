"""Intervals, the stop rule, forecasts and what-if estimates, against simulated truth.

Every world is drawn at random: 2 to 12 arms, rates from 0.5% to 50%, 2% to 40% apart.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import banditcore as bc
from banditcore.arrays import Floats
from banditcore.decision.ranking import rank_arms
from banditcore.history import History
from banditcore.history.provenance import Reading
from banditcore.inference.best_arm import best_arm
from banditcore.simulation.trace import trace
from banditcore.whatif.estimate import Interval
from benchmarks.harness import Row

LOOKS = 30
DAYS = 160
GROWTH = 1.05  # of daily traffic, so that even the closest races end
FORECAST_DAY = 4
LOGGERS = ("random", "epsilon-greedy:epsilon=0.3", "epsilon-greedy", "exp3", "softmax")
CANDIDATES = ("thompson", "ucb1", "epsilon-greedy", "kl-ucb")
METHODS = (
    "self-normalised, equal split",
    "doubly robust, equal split",
    "self-normalised, a leader",
    "doubly robust, a leader",
    "replay",
    "model",
)

Outcomes = defaultdict[str, list[float]]


def draw_rates(rng: np.random.Generator) -> Floats:
    base, spread = np.exp(rng.uniform(np.log([0.005, 0.02]), np.log([0.5, 0.4])))
    return np.minimum(base * np.exp(rng.normal(0, spread, rng.integers(2, 13))), 0.95)


def daily_counts(rng: np.random.Generator, rates: Floats, even: bool) -> tuple[Floats, Floats]:
    """Pulls and successes, shape (days, arms), under an even split or daily Thompson sampling."""
    traffic = rng.uniform(10, 100) / rates.mean()
    pulls, successes = np.zeros((2, DAYS, len(rates)))
    for day in range(DAYS):
        won, tried = successes.sum(axis=0), pulls.sum(axis=0)
        share = np.ones(len(rates)) if even else best_arm(1 + won, 1 + tried - won)[0]
        served = rng.multinomial(round(traffic * GROWTH**day), share / share.sum())
        pulls[day], successes[day] = served, rng.binomial(served, rates)
    return pulls, successes


def as_groups(pulls: Floats, successes: Floats) -> History:
    """Each row of totals as a group of its own, so that one call ranks them all."""
    days, arms = np.indices(pulls.shape).reshape(2, -1)
    return History.from_counts(
        arms.astype(str).tolist(),
        groups=days.astype(str).tolist(),
        arm=np.arange(pulls.size),
        step=np.ones(pulls.size),
        pulls=pulls.ravel(),
        successes=successes.ravel(),
        reading=Reading("counts", "Simulated."),
    )


def watch_daily(worlds: int, seed: int) -> Outcomes:
    rng, found = np.random.default_rng(seed), Outcomes(list)
    for world in range(worlds):
        rates = draw_rates(rng)
        daily = daily_counts(rng, rates, even=world % 3 == 0)
        pulls, successes = (counts.cumsum(axis=0) for counts in daily)
        days = rank_arms(as_groups(pulls, successes))
        boards = days[0].boards
        for kind in ("credible", "anytime"):
            low, high = (boards.columns[f"{kind}_{end}"][:LOOKS] for end in ("low", "high"))
            missed = (rates < low) | (rates > high)
            found[f"{kind} missed"].extend(missed.any(axis=0))
            found[f"{kind} missed last"].extend(missed[-1])

        month = bc.analyze(as_groups(pulls[LOOKS - 1 : LOOKS], successes[LOOKS - 1 : LOOKS]))
        if world % 3 and (gain := month.bandit().gain):
            true_gain = (pulls[LOOKS - 1] - pulls[LOOKS - 1].mean()) @ rates
            found["gain covered"].append(gain.low <= true_gain <= gain.high)

        stops = boards.standing.stops()
        day = int(stops.argmax()) if stops.any() else None
        found["stopped"].append(day is not None)
        if day is not None:
            tolerance = days[day].standing.default_tolerance
            found["loss"].append((rates.max() - rates[days[day].leader]) / tolerance)
        if day is None or day > FORECAST_DAY:
            needed = math.inf if day is None else pulls[day].sum() - pulls[FORECAST_DAY].sum()
            so_far = as_groups(*(each[[FORECAST_DAY]] for each in (pulls, successes)))
            design = "thompson" if world % 3 else "even"
            outlook = bc.analyze(so_far, design=design).bandit().forecast()
            found["needed over forecast"].append(needed / outlook.typical)
            found["within slow"].append(needed <= outlook.slow)
    return found


def study_logs(worlds: int, seed: int) -> Outcomes:
    rng, found = np.random.default_rng(seed), Outcomes(list)

    def score(method: str, estimate: Interval, truth: float, scale: float) -> None:
        found[f"{method} covered"].append(estimate.low <= truth <= estimate.high)
        found[f"{method} error"].append((estimate.mean - truth) / scale)

    for world in range(worlds):
        rates, policy = draw_rates(rng), str(rng.choice(CANDIDATES))
        scenario = bc.Scenario(
            means=rates,
            policies=[LOGGERS[world % len(LOGGERS)]],
            horizon=int(rng.integers(3_000, 30_000)),
            runs=1,
            seed=int(rng.integers(2**31)),
        )
        log = trace(scenario)
        result = bc.what_if(log.history(), [policy], seed=world)
        truths = {f"Always {arm}": rate for arm, rate in zip(log.arms, rates, strict=True)}
        for each in result.fixed:
            found["declined"].append(each.declined is not None)
            truth = truths.get(each.allocation, rates.mean())
            if each.snips and each.doubly_robust:
                kind = "a leader" if each.allocation in truths else "equal split"
                score(f"self-normalised, {kind}", each.snips, truth, truth)
                score(f"doubly robust, {kind}", each.doubly_robust, truth, truth)

        rerun = scenario.replace(policies=[policy], runs=40, seed=world)
        for replayed in result.replayed:
            truth = true_rates(rerun.replace(horizon=round(replayed.pulls))).mean()
            score("replay", replayed.rate, truth, truth)
        if gain := result.simulated[0].gain:
            logged = rates[log.arm].mean()
            score("model", gain, true_rates(rerun.replace(runs=1))[0] - logged, logged)
    return found


def true_rates(scenario: bc.Scenario) -> Floats:
    return max(scenario.means) - bc.simulate(scenario).outcomes[0].regret / scenario.horizon


def run() -> Iterator[Row]:
    found = watch_daily(900, seed=31)

    def share(name: str, flags: object, **target: float) -> Row:
        return Row(name, 100 * np.mean(flags), "%", **target, detail=f"of {np.size(flags):,}")

    yield share("any-time interval misses at some daily look", found["anytime missed"], at_most=5)
    yield share("credible interval misses at some daily look", found["credible missed"])
    yield share("credible interval misses at the last look", found["credible missed last"])
    yield share("gain interval holds the true gain", found["gain covered"])
    loss = np.array(found["loss"])
    yield share("runs that reach a stop", found["stopped"])
    yield Row("mean true loss on stopping", loss.mean(), "× tolerance")
    yield share("stops that lose more than the tolerance", loss > 1)
    yield share("stops that lose more than 10 times it", loss > 10)
    ratio = np.array(found["needed over forecast"])
    yield Row("pulls needed, median", np.median(ratio), "× forecast")
    yield share("forecasts right within 3 times", (ratio > 1 / 3) & (ratio < 3))
    yield share("runs done by the one-in-five figure", found["within slow"])

    found = study_logs(300, seed=32)
    yield share("fixed allocations declined", found["declined"])
    for method in METHODS:
        error = 100 * np.array(found[f"{method} error"])
        yield share(f"{method}: interval holds the truth", found[f"{method} covered"])
        detail = f"mean error {error.mean():+.1f}%"
        yield Row(f"{method}: median error", np.median(np.abs(error)), "% of rate", detail=detail)
