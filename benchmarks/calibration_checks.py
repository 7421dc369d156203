"""How often the checks alarm falsely, and how soon they catch a fault, against simulated truth.

The thresholds were chosen on other seeds. calibration_moving.py has the worlds that move.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

import banditcore as bc
from banditcore.checks import Finding, Serving, run_checks
from banditcore.checks.context import CheckContext
from banditcore.checks.registry import run_all
from banditcore.decision.ranking import rank_arms
from banditcore.history import History
from banditcore.history.provenance import Reading
from benchmarks.harness import Row
from benchmarks.known_truth import Run, equal_split, inverted, simulated, steady, thompson

HELD_OUT_SEED = 50_000  # the first; the tests count from 0, so that none is tuned on these
CLICKS = [0.071, 0.06, 0.048, 0.029]
SIGN_UPS = [0.42, 0.38, 0.35, 0.28, 0.2]
TWINS = [0.14, 0.14, 0.13]
WORLDS = ((CLICKS, 24_000), (SIGN_UPS, 6_000), (TWINS, 15_000))
REASONABLE_POLICIES = (
    "random", "epsilon-greedy", "epsilon-greedy:epsilon=0.03", "explore-then-commit", "softmax",
    "ucb1", "moss", "kl-ucb", "imed", "thompson", "top-two-thompson", "successive-elimination",
    "exp3", "discounted-thompson", "sliding-window-ucb",
)  # fmt: skip

Trial = Callable[[int], bool]


def seeds(runs: int, first: int = HELD_OUT_SEED) -> range:
    return range(first, first + runs)


def share(trial: Trial, runs: int, first_seed: int = HELD_OUT_SEED) -> float:
    """In percent."""
    return 100 * sum(map(trial, seeds(runs, first_seed))) / runs


def found(history: History, check: str, serving: Serving | None = None) -> list[Finding]:
    checkup = run_all(CheckContext(history, rank_arms(history), serving), only=check)
    return [each for each in checkup.findings if each.check == check]


def warns(findings: Iterable[Finding], kind: str | None = None) -> bool:
    return any(each.reaches("warning") and kind in (None, each.kind) for each in findings)


def ever(run: Run, check: str, every: int = 1, serving: Serving | None = None) -> bool:
    """Whether a note or worse shows at any of twelve looks as the log grows."""
    looks = np.linspace(0, len(run.arm), 13, dtype=int)[1:]
    return any(found(run.until(pulls).history("counts", every), check, serving) for pulls in looks)


def drift_delay(
    rates: tuple[float, float],
    runs: int,
    every: int = 1,
    arms: int = 1,
    first_seed: int = HELD_OUT_SEED,
) -> float:
    """The median of the arm's pulls from a change, after 5,000 of them, to the first warning."""
    others = [rates[0]] * (arms - 1)
    world = steady((5_000 * arms, [rates[0], *others]), (6_000 * arms, [rates[1], *others]))

    def delay(seed: int) -> float:
        run = equal_split(world, seed)
        for pulls in range(max(every, 50), 6_000, max(every, 50)):
            if warns(found(run.until((5_000 + pulls) * arms).history("counts", every), "drift")):
                return pulls
        return np.inf

    return float(np.median([delay(seed) for seed in seeds(runs, first_seed)]))


def onset_error(seed: int) -> float:
    run = equal_split(steady((8_000, [0.2]), (4_000, [0.14])), seed)
    return min((abs(each.step - 8_000) for each in found(run.history(), "drift")), default=np.inf)


def steady_arm(seed: int) -> bool:
    rate = (0.012, 0.08, 0.35, 0.9)[seed % 4]
    return ever(equal_split(steady((48_000, [rate])), seed), "drift", every=20)


def steady_bandit(seed: int) -> bool:
    policy = ("thompson", "ucb1", "epsilon-greedy", "random")[seed % 4]
    return ever(simulated(policy, *WORLDS[seed % 3], seed), "drift", (1, 250)[seed % 5 % 2])


def steady_groups(seed: int) -> bool:
    """200 bandits of three arms, with 40 batches of 300 pulls an arm."""
    random = np.random.default_rng(seed)
    arm = np.tile(np.arange(600), 40)
    history = History.from_counts(
        ["A", "B", "C"] * 200,
        groups=[str(each // 3) for each in range(600)],
        arm=arm,
        step=np.arange(len(arm)) // 600,
        pulls=300,
        successes=random.binomial(300, random.uniform(0.02, 0.4, 600)[arm]),
        reading=Reading("counts", ""),
    )
    return bool(found(history, "drift"))


def steady_but_late(seed: int) -> bool:
    run = simulated("thompson", SIGN_UPS, 90_000, seed, batch=3_000)
    totals = run.totals(3_000, wait=(0.4, 1.3, 2.2)[seed % 3])
    return bool(found(bc.read_log(totals, cumulative=True), "drift"))


def steady_but_clustered(seed: int) -> bool:
    """Each visitor makes two pulls on average, all of one arm and with one outcome."""
    run = equal_split(steady((15_000, CLICKS)), seed)
    visits = np.random.default_rng(seed).geometric(0.5, len(run.arm))
    return bool(found(Run(run.arm.repeat(visits), run.reward.repeat(visits)).history(), "drift"))


def steady_but_decaying(seed: int) -> bool:
    states = simulated("discounted-thompson", SIGN_UPS, 8_000, seed).states(keep=0.99)
    return warns(run_checks(bc.read_log(states)).findings)


def names_the_scope(seed: int) -> bool:
    together = seed % 2 == 0
    after = [rate * (0.7 if together or arm == 1 else 1) for arm, rate in enumerate(SIGN_UPS)]
    run = equal_split(steady((14_000, SIGN_UPS), (9_000, after)), seed)
    told = [each.arm for each in found(run.history(), "drift")]
    return told == [None if together else "B"]


def true_thompson(seed: int) -> bool:
    """Updated after each pull or in batches, with or without a floor, and logged at any cadence."""
    means, pulls = WORLDS[seed % 3]
    every = (1, pulls // 60, pulls // 12)[seed // 3 % 3]
    floor, batch = (0.0, 0.04)[seed % 2], (1, 1, 200, 600)[seed // 9 % 4]
    run = simulated("thompson", means, pulls, seed, floor=floor, batch=batch)
    return ever(run, "allocation", every, Serving(floor=floor, lag=np.ceil((batch - 1) / every)))


def leak(means: list[float], pulls: int) -> Trial:
    def caught(seed: int) -> bool:
        batch, every = ((25, 1), (500, 500))[seed % 2]
        run = thompson(steady((pulls, means)), seed, batch=batch, leak=0.02)
        return warns(found(run.history("counts", every), "allocation", Serving()))

    return caught


def healthy(check: str | None) -> Trial:
    def warned(seed: int) -> bool:
        policy = REASONABLE_POLICIES[seed % len(REASONABLE_POLICIES)]
        means, pulls = WORLDS[seed // len(REASONABLE_POLICIES) % 3]
        shape = ("events", "states", "totals")[seed // 45 % 3]
        history = simulated(policy, means, pulls, seed).history(shape, (1, pulls // 30)[seed % 2])
        return warns(found(history, check) if check else run_checks(history).findings)

    return warned


def constant_seed(seed: int) -> bool:
    run = thompson(steady((6_000, CLICKS)), seed, batch=20, reseeded=True)
    return warns(found(run.history(), "starved"))


def inverted_reward(seed: int) -> bool:
    run = inverted(*WORLDS[seed % 2], seed)
    return warns(found(run.history(), "starved"), "inverted")


def capped(seed: int) -> bool:
    history = simulated("thompson", *WORLDS[seed % 3], seed).history("states")
    rows = np.minimum(
        np.arange(len(history.step)), (history.first + 1_500).repeat(history.updates + 1)
    )
    held = ("belief", "pulls", "successes")[: (1, 3)[seed % 2]]
    stuck = replace(history, **{name: getattr(history, name)[rows] for name in held})
    return warns(found(stuck, "frozen"))


def run() -> Iterator[Row]:
    def rate(name: str, trial: Trial, runs: int, **target: float) -> Row:
        return Row(name, share(trial, runs), "% of runs", detail=f"{runs:,} runs", **target)

    def delay(name: str, rates: tuple[float, float], most: float | None, **log: int) -> Row:
        label = f"drift: median delay, {rates[0]} → {rates[1]}{name}"
        return Row(label, drift_delay(rates, 200, **log), "pulls", at_most=most, detail="200 runs")

    yield rate("drift: ever alarms, one steady arm", steady_arm, 600, at_most=5)
    yield rate("drift: ever alarms, a steady bandit", steady_bandit, 600, at_most=5)
    yield rate("drift: alarms, 200 steady bandits in one log", steady_groups, 400, at_most=5)
    yield rate(
        "drift: alarms, steady totals with late conversions", steady_but_late, 300, at_most=5
    )
    yield rate("drift: alarms, steady with repeat visitors", steady_but_clustered, 300, at_most=5)
    yield delay("", (0.05, 0.03), 1_900)
    yield delay(", batches of 100", (0.05, 0.03), 2_000, every=100)
    yield delay("", (0.5, 0.4), 550)
    yield delay(", batches of 100", (0.5, 0.4), 600, every=100)
    yield delay("", (0.2, 0.26), 950)
    yield delay(", one of 4 equal arms", (0.05, 0.03), 2_400, every=100, arms=4)
    error = float(np.median([onset_error(seed) for seed in seeds(300)]))
    yield Row("drift: median error of the onset, 0.2 → 0.14", error, "pulls", detail="300 runs")
    yield rate("drift: tells one arm's fall from all arms'", names_the_scope, 400)
    yield rate("allocation: ever alarms, true Thompson sampling", true_thompson, 360, at_most=5)
    yield rate("allocation: catches a 2% leak, click rates", leak(CLICKS, 12_000), 200, at_least=90)
    yield rate("allocation: catches a 2% leak, sign-ups", leak(SIGN_UPS, 5_000), 200, at_least=90)
    yield rate("allocation: catches a 2% leak, near-equal arms", leak(TWINS, 15_000), 200)
    yield rate("starved: warns, 15 sound policies", healthy("starved"), 1_350)
    yield rate("starved: catches a constant seed", constant_seed, 200)
    yield rate("starved: names an inverted reward", inverted_reward, 200)
    yield rate("frozen: catches a sample cap", capped, 200)
    yield rate("any check warns: 15 sound policies", healthy(None), 1_350, at_most=5)
    yield rate(
        "any check warns: a steady state file with decay", steady_but_decaying, 200, at_most=5
    )
