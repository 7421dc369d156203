"""The runs behind the demos. Each is played by the simulator, then logged as its owner would."""

from dataclasses import replace
from typing import Any

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.families.beta.beliefs import BetaBeliefs
from banditcore.history import Decisions, History
from banditcore.history.metrics import Metric
from banditcore.history.provenance import Reading, Shape
from banditcore.history.records import Outcome
from banditcore.simulation.replay import replay
from banditcore.simulation.scenario import Scenario
from banditcore.simulation.trace import Trace, trace

Rates = dict[str, float]

START = np.datetime64("2026-03-02", "s")
DAYS = 21
WHAT_IS_LOGGED = {"events": "its reward", "states": "the bandit's belief after it"}


def winner(seed: int) -> History:
    rates = {"control": 0.05, "one-page": 0.0585, "express": 0.0515}
    random = np.random.default_rng(seed)
    arm = random.integers(len(rates), size=90_000)
    converted = (random.random(len(arm)) < np.array(list(rates.values()))[arm]).astype(float)
    revenue = converted * random.lognormal(4, 0.5, len(arm)).round(2)
    guardrail = Outcome(Metric("revenue", is_amount=True, role="guardrail"), revenue)
    history = _history(rates, arm, converted, "events", outcomes=[guardrail])
    sentence = f"{len(arm):,} simulated visitors of {len(rates)} variants over {DAYS} days."
    return _named(history, sentence, arm="variant", reward="converted")


def healthy(seed: int) -> History:
    rates = {
        "Free shipping": 0.12,
        "10% off": 0.10,
        "Free returns": 0.085,
        "Bundle deal": 0.07,
        "Gift wrap": 0.05,
        "No offer": 0.03,
    }
    return _logged(_played(rates, "thompson", 8_000, seed), "states")


def integrity(seed: int) -> History:
    rates = {"Short form": 0.32, "Social sign-in": 0.38, "Magic link": 0.27, "Long form": 0.18}
    before, after = (_played(rates, "thompson", 3_000, each) for each in (seed, seed + 1))
    arm, reward = np.append(before.arm, after.arm), np.append(before.reward, after.reward)
    history = _history(rates, arm, reward, "states")
    owner = np.repeat(np.arange(len(rates)), history.updates + 1)
    restarted = history.step > len(before.arm)
    lost_pulls = np.bincount(before.arm)[owner] * restarted
    lost_successes = np.bincount(before.arm, before.reward)[owner] * restarted
    pulls, successes = history.pulls - lost_pulls, history.successes - lost_successes
    return replace(
        history,
        belief=BetaBeliefs(1 + successes, 1 + pulls - successes),
        pulls=pulls,
        successes=successes,
    )


def drift(seed: int) -> History:
    rates = {"Spring sale": 0.14, "New arrivals": 0.10, "Best sellers": 0.085, "Staff picks": 0.06}
    after = [0.05, *list(rates.values())[1:]]
    world = {"change": "abrupt", "change_at": 0.75, "means_after": after, "floor": 0.03}
    return _logged(_played(rates, "thompson", 12_000, seed, **world), "states")


def frozen(seed: int) -> History:
    rates = {"large-model": 0.78, "medium-model": 0.75, "small-model": 0.66, "tiny-model": 0.52}
    history = _logged(_played(rates, "thompson", 5_000, seed), "states")
    cap = 1_000
    # A row of an arm's history adds one to α + β, which starts at 2.
    capped = np.repeat(history.first + cap - 2, history.updates + 1)
    rows = np.minimum(np.arange(len(capped)), capped)
    return replace(history, belief=history.belief[rows])


def starved(seed: int) -> History:
    rates = {"Question": 0.19, "How-to": 0.26, "List": 0.22, "Quote": 0.12}
    return _logged(_played(rates, "greedy", 6_000, seed, batch=120), "events")


def allocation(seed: int) -> History:
    rates = {"Personalised": 0.16, "Trending": 0.135, "Recently viewed": 0.11, "Fallback": 0.04}
    return _logged(_played(rates, "thompson", 10_000, seed, floor=0.03), "events")


def outage(seed: int) -> History:
    rates = {"Annual plan": 0.24, "Free trial": 0.2, "Monthly plan": 0.16, "Student price": 0.12}
    pulls, offered = 9_000, 10_000 * len(rates)
    random = np.random.default_rng(seed)
    arm = random.integers(len(rates), size=offered)
    reward = (random.random(offered) < np.array(list(rates.values()))[arm]).astype(float)
    reward[offered // 10 : offered * 4 // 10] = 0
    played = replay("thompson", len(rates), arm, reward, np.ones(offered), runs=1, seed=seed)
    kept = played.events[0][:pulls]
    return _history(rates, arm[kept], reward[kept], "events")


def inverted(seed: int) -> History:
    rates = {"Morning": 0.31, "Lunchtime": 0.26, "Evening": 0.36, "Midnight": 0.19}
    costs = _played({name: 1 - rate for name, rate in rates.items()}, "thompson", 4_000, seed)
    return _history(rates, costs.arm, 1 - costs.reward, "events")


def propensities(seed: int) -> History:
    rates = {"Video": 0.15, "Photo": 0.115, "Carousel": 0.10, "Illustration": 0.08, "Text": 0.05}
    run = _played(rates, "epsilon-greedy:epsilon=0.5", 20_000, seed)
    decisions = Decisions(run.arm, run.reward, run.propensity, np.arange(1.0, len(run.arm) + 1))
    return replace(_logged(run, "events"), decisions=decisions)


def reversal(seed: int) -> History:
    share = np.repeat([0.1, 0.5, 0.9], 7)  # of the new checkout, week by week
    sale = np.interp(np.arange(DAYS), [5, 16], [1, 1.35])
    random = np.random.default_rng(seed)
    pulls = random.multinomial(24_000, np.column_stack([1 - share, share]))
    day = np.arange(DAYS).repeat(2)
    sentence = f"{pulls.sum():,} simulated visitors over {DAYS} days, counted by the day."
    roles = {"arm": "variant", "pulls": "visitors", "successes": "conversions"}
    return History.from_counts(
        ["Control", "New checkout"],
        arm=np.tile([0, 1], DAYS),
        step=day + 1,
        pulls=pulls.ravel(),
        successes=random.binomial(pulls, np.outer(sale, [0.04, 0.037])).ravel(),
        time=(START + day.astype("timedelta64[D]")).astype("datetime64[us]"),
        reading=Reading("counts", sentence, "time", rows=pulls.size, roles=roles),
    )


def discount(seed: int) -> History:
    offers = {"Full price": (0.05, 1.0), "20% off": (0.056, 0.72), "40% off": (0.072, 0.52)}
    buying, spending = np.array(list(offers.values())).T
    random = np.random.default_rng(seed)
    arm = random.integers(len(offers), size=60_000)
    order = (spending[arm] * random.lognormal(4, 0.6, len(arm))).round(2)
    revenue = order * (random.random(len(arm)) < buying[arm])
    history = _history(tuple(offers), arm, revenue, "events", squares=revenue**2)
    return _named(history, arm="offer", reward="revenue")


def guardrail(seed: int) -> History:
    pages = {"Control": (0.05, 0.08), "Countdown timer": (0.066, 0.2), "Reviews": (0.06, 0.08)}
    ordering, refunding = np.array(list(pages.values())).T
    random = np.random.default_rng(seed)
    arm = random.integers(len(pages), size=60_000)
    ordered = random.random(len(arm)) < ordering[arm]
    refunded = ordered & (random.random(len(arm)) < refunding[arm])
    refunds = Outcome(Metric("refunds", goal="minimize", role="guardrail"), refunded * 1.0)
    history = _history(tuple(pages), arm, ordered * 1.0, "events", outcomes=[refunds])
    return replace(history, reading=replace(history.reading, roles={"reward": "orders"}))


def latency(seed: int) -> History:
    typical = {"small-model": 420, "medium-model": 470, "large-model": 610, "legacy-model": 540}
    speeds = {name: -float(np.log(ms / 500)) for name, ms in typical.items()}
    run = _played(speeds, "thompson", 6_000, seed, rewards="gaussian", noise=0.45, floor=0.05)
    taken = (500 * np.exp(-run.reward)).round()
    history = _history(run.arms, run.arm, taken, "events", squares=taken**2, goal="minimize")
    return _named(history, arm="model", reward="latency_ms")


def _named(history: History, sentence: str = "", **roles: str) -> History:
    """With the names that its columns would have, which give the pages their words."""
    reading = replace(history.reading, sentence=sentence or history.reading.sentence, roles=roles)
    return replace(history, reading=reading)


def _played(rates: Rates, policy: str, pulls: int, seed: int, **world: Any) -> Trace:
    arms: dict[str, Any] = {"names": list(rates), "means": list(rates.values())}
    return trace(Scenario(**arms, policies=[policy], horizon=pulls, runs=1, seed=seed, **world))


def _logged(run: Trace, shape: Shape) -> History:
    return _history(run.arms, run.arm, run.reward, shape)


def _history(
    names: Rates | tuple[str, ...], arm: Integers, reward: Floats, shape: Shape, **amounts: Any
) -> History:
    days = np.linspace(0, DAYS, len(arm), endpoint=False)
    # Visitors are scarcest at midnight.
    seconds = 86_400 * (days + 0.6 * np.sin(2 * np.pi * days) / (2 * np.pi))
    sentence = (
        f"{len(arm):,} simulated pulls of {len(names)} arms over {DAYS} days, each logged with "
        f"{WHAT_IS_LOGGED[shape]}."
    )
    return History.from_counts(
        list(names),
        arm=arm,
        step=np.arange(1, len(arm) + 1),
        pulls=1,
        successes=reward,
        time=(START + seconds.astype("timedelta64[s]")).astype("datetime64[us]"),
        reading=Reading(shape, sentence, "time", rows=len(arm)),
        **amounts,
    )
