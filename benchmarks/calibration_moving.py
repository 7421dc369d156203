"""What the checks say of sound logs from worlds that move, and of real changes within them.

The worlds are generated apart from the checks, whose thresholds were chosen on other seeds.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import banditcore as bc
from banditcore.checks import Finding, run_checks
from banditcore.history import History
from benchmarks.harness import Row
from benchmarks.worlds import DAYS, Runs, World, declared_delay, play

HELD_OUT_SEED = 60_000
LOOKS = (15, 21, DAYS - 1)  # by the first, a late arm has joined
ASOS = Path(__file__).parents[2] / "shared" / "logs" / "asos" / "experiments.csv.gz"

_RAMP = World(arms=2, lift=-0.04, baseline="step", split="ramp")
SOUND = {
    "steady": World(),
    "trend": World(baseline="trend"),
    "trend, no floor": World(baseline="trend", spread=0.15, floor=0),
    "weekly cycle": World(baseline="weekly"),
    "shared daily noise": World(baseline="noise"),
    "shared daily noise, large even split": World(baseline="noise", split="even", daily=500_000),
    "ramp to a worse arm": _RAMP,
    "weekends go to a worse arm": replace(_RAMP, baseline="weekly", split="weekend"),
    "a worse arm joins late": replace(_RAMP, arms=3, split="late"),
    "exponential delay": World(delay="exponential"),
    "lognormal delay": World(delay="lognormal"),
    "lognormal delay, filed on arrival": World(delay="lognormal", filed="arrival"),
    "a week's delay, filed on arrival": World(delay="week", filed="arrival"),
    "50 arms, trend": World(arms=50, daily=100_000, baseline="trend", floor=0.002),
    "revenue, trend": World(rewards="revenue", daily=2_000, basket=1.5, baseline="trend"),
    "latency with outliers, trend": World(rewards="latency", daily=1_000, baseline="trend"),
    "signed rewards, trend": World(rewards="signed", daily=1_000, baseline="trend"),
}


def blocks(finding: Finding) -> bool:
    return finding.undermines_ranking or finding.reaches("problem")


def as_of(played: Runs, run: int, day: int) -> History:
    return played.history(np.array([run]), np.array([day]))


def false_alarms(world: World, runs: int, seed: int = HELD_OUT_SEED) -> list[float]:
    """In percent of runs, at any look: blocked, warned by drift, and warned by another check."""
    played = play(world, runs, np.random.default_rng(seed))
    # A ramp that hands most traffic to the worse arm is rightly warned of.
    true_alarms = {"inverted"} if world.split == "ramp" else set()
    outcomes = []
    for run in range(runs):
        logs = (as_of(played, run, day) for day in LOOKS)
        found = [f for log in logs for f in bc.analyze(log, delay=declared_delay(world)).findings]
        false = [each for each in found if each.kind not in true_alarms]
        warned = {each.check for each in false if each.reaches("warning")}
        outcomes.append([any(map(blocks, found)), "drift" in warned, bool(warned - {"drift"})])
    return (100 * np.mean(outcomes, axis=0)).tolist()


def ships_a_fallen_arm(baseline: str, runs: int, seed: int = HELD_OUT_SEED) -> float:
    """The last arm is 15% better, and from day 22 on 20% worse. Its average still leads."""
    world = World(arms=2, lift=0.15, split="even", daily=20_000, baseline=baseline)
    rng = np.random.default_rng(seed)
    played = play(world, runs, rng)
    sums = played.sums.copy()
    sums[:, -1, 21:, -1] = rng.binomial(sums[:, -1, 21:, -1].astype(int), 0.8 / 1.15)
    logs = (as_of(replace(played, sums=sums), run, DAYS - 1) for run in range(runs))
    return 100 * float(np.mean([bc.analyze(log).verdicts[0].ship == "v1" for log in logs]))


def asos_blocked(path: Path, metric: int) -> list[bool]:
    """Each randomised comparison, read as a log of its own."""
    table = pd.read_csv(path).query("metric_id == @metric").dropna()
    blocked = []
    for _, rows in table.groupby(["experiment_id", "variant_id"]):
        sides = []
        for arm in ("control", "treatment"):
            pulls, mean, variance = (rows[f"{c}_{arm[0]}"] for c in ("count", "mean", "variance"))
            rewards = {"mean": mean, "variance": variance}
            if metric == 1:
                rewards = {"successes": (pulls * mean).round()}
            step = rows.time_since_start
            sides.append(pd.DataFrame({"step": step, "arm": arm, "pulls": pulls, **rewards}))
        columns = {} if metric == 1 else {"rate": "mean", "variance": "variance"}
        log = bc.read_log(pd.concat(sides), cumulative=True, **columns)
        blocked.append(any(map(blocks, run_checks(log).findings)))
    return blocked


def run() -> Iterator[Row]:
    for name, world in SOUND.items():
        runs = 200 if world.arms < 20 else 60
        blocked, drift, others = false_alarms(world, runs)
        detail = f"{runs} runs; drift warns in {drift:.1f}%"
        yield Row(f"{name}: blocked", blocked, "% of runs", at_most=5, detail=detail)
        yield Row("  another check warns", others, "% of runs", at_most=5)
    for baseline in ("steady", "trend", "weekly", "noise"):
        shipped = ships_a_fallen_arm(baseline, 100)
        yield Row(
            f"ships an arm that has fallen behind, {baseline}", shipped, "% of runs", at_most=3
        )
    for metric in (1, 2, 3, 4) if ASOS.exists() else ():
        each = asos_blocked(ASOS, metric)
        detail = f"{sum(each)} of {len(each)}"
        yield Row(f"ASOS metric {metric}: blocked", 100 * np.mean(each), "%", None, 10, detail)
