"""The files that the guide's jobs start from. All are made up, from fixed seeds."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from banditcore.simulation.trace import Trace

DAYS = pd.date_range("2026-03-02", periods=14)


def state_file() -> bytes:
    """Three arms under Thompson sampling, with a line for each update."""
    run = _played({"plain-title": 0.3, "short-title": 0.36, "long-title": 0.2}, "thompson", 1_500)
    return str(run.states(None).to_json(orient="records", lines=True)).encode()


def checkout_test() -> bytes:
    """An A/B/C test by the day. Both challengers sell more, but one brings more refunds."""
    variants = {"control": (0.05, 0.06), "one-page": (0.058, 0.05), "one-click": (0.061, 0.13)}
    converting, refunding = np.array(list(variants.values())).T
    random = np.random.default_rng(3)
    traffic = random.poisson(np.where(DAYS.day_of_week < 5, 12_000, 9_000))
    visitors = random.multinomial(traffic, np.full(len(variants), 1 / len(variants)))
    conversions = random.binomial(visitors, converting)
    refunds = random.binomial(conversions, refunding)
    return _daily(
        "variant", list(variants), visitors=visitors, conversions=conversions, refunds=refunds
    )


def banner_daily() -> bytes:
    """A bandit whose split is set each night by Thompson sampling, with a floor of 5%."""
    rates = {
        "free-shipping": 0.05,
        "new-arrivals": 0.044,
        "gift-cards": 0.036,
        "summer-sale": 0.028,
    }
    random = np.random.default_rng(1)
    shown, clicks = np.zeros((2, len(DAYS), len(rates)), int)
    for day in range(len(DAYS)):
        wins, losses = clicks.sum(0), (shown - clicks).sum(0)
        best = random.beta(1 + wins, 1 + losses, (2_000, len(rates))).argmax(1)
        shares = 0.05 + (1 - 0.05 * len(rates)) * np.eye(len(rates))[best].mean(0)
        shown[day] = random.multinomial(random.poisson(1_500), shares)
        clicks[day] = random.binomial(shown[day], list(rates.values()))
    return _daily("banner", list(rates), impressions=shown, clicks=clicks)


def ad_events() -> bytes:
    """An ε-greedy bandit that explores half the time, with a row for each impression."""
    rates = {"video": 0.15, "photo": 0.115, "carousel": 0.1, "text": 0.05}
    run = _played(rates, "epsilon-greedy:epsilon=0.5", 10_000)
    rows = {
        "timestamp": pd.date_range(DAYS[0], periods=len(run.arm), freq="2min"),
        "arm": np.array(run.arms)[run.arm],
        "click": run.reward.astype(int),
        "propensity": run.propensity.round(6),
    }
    return _csv(pd.DataFrame(rows))


def _played(rates: dict[str, float], policy: str, pulls: int) -> "Trace":
    # These load numba, which listing the samples must not.
    from banditcore.simulation.scenario import Scenario
    from banditcore.simulation.trace import trace

    names, means = tuple(rates), tuple(rates.values())
    return trace(Scenario(names=names, means=means, policies=(policy,), horizon=pulls, runs=1))


def _daily(arm_column: str, arms: list[str], **counts: np.ndarray) -> bytes:
    """Each of `counts` has the shape (days, arms)."""
    rows = pd.MultiIndex.from_product([DAYS, arms], names=["date", arm_column])
    columns = {name: values.ravel() for name, values in counts.items()}
    return _csv(pd.DataFrame(columns, rows).reset_index())


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


LOGS: dict[str, Callable[[], bytes]] = {
    "bandit_state.jsonl": state_file,
    "checkout_test.csv": checkout_test,
    "banner_daily.csv": banner_daily,
    "ad_events.csv": ad_events,
}
SAMPLES = LOGS | {"banner.toml": lambda: b'design = "thompson"\nfloor = 0.05\n'}
