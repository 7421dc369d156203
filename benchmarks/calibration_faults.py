"""Each fault under a steady and a moving split: how often the whole analysis ships the worse arm.

B is 4% worse than the control, and every fault flatters it. The baseline rises by a third. Logs are
drawn here with nothing of the product in them, read with no options, and looked at weekly.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import banditcore as bc
from benchmarks.harness import Row

DAYS, DAILY, RATE = 28, 12_000, 0.05
LOOKS = (7, 14, 21, 28)
DATES = pd.date_range("2026-03-02", periods=DAYS)
_DAY = np.arange(DAYS)
BASELINE = np.linspace(1, 4 / 3, DAYS)
SPLITS = {  # B's share on each day
    "steady": np.full(DAYS, 0.5),
    "ramp": np.repeat([0.1, 0.2, 0.35, 0.5], 7),
    "creep": np.linspace(0.8, 0.2, DAYS),
}
Rng = np.random.Generator


def counts(rng: Rng, share: np.ndarray, of_control=1.0, of_b=0.96, daily=DAILY) -> pd.DataFrame:
    """`of_control` and `of_b` multiply the baseline, on all days or on each."""
    in_b = rng.binomial(daily, share)
    visitors = np.column_stack([daily - in_b, in_b])
    rates = RATE * np.column_stack([of_control * BASELINE, of_b * BASELINE])
    return pd.DataFrame(
        {
            "date": DATES.repeat(2),
            "variant": ["control", "B"] * DAYS,
            "visitors": visitors.ravel(),
            "conversions": rng.binomial(visitors, rates).ravel(),
        }
    )


def events(rng: Rng, share: np.ndarray, daily: int = 2_500) -> pd.DataFrame:
    day = _DAY.repeat(daily)
    is_b = rng.random(len(day)) < share[day]
    converted = rng.random(len(day)) < 2 * RATE * BASELINE[day] * np.where(is_b, 0.96, 1)
    variant = pd.Categorical.from_codes(is_b * 1, ["control", "B"])
    return pd.DataFrame({"date": DATES[day], "variant": variant, "converted": converted * 1.0})


def control_falls_to(left: float) -> Callable[[Rng, np.ndarray], pd.DataFrame]:
    return lambda rng, share: counts(rng, share, of_control=np.where(_DAY >= 12, left, 1))


def dead_days(days: int) -> Callable[[Rng, np.ndarray], pd.DataFrame]:
    return lambda rng, share: counts(rng, share, of_control=rng.permutation(_DAY) >= days)


def half_days(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    return counts(rng, share, of_control=np.where(rng.permutation(_DAY) < 5, 0.4, 1))


def counted_twice(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    return counts(rng, share, of_b=np.where(_DAY >= 12, 1.92, 0.96))


def novelty(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """B opens 80% ahead, and is 10% behind from about day 12."""
    return counts(rng, share, of_b=0.9 + 0.9 * np.exp(-_DAY / 3))


def timed(rng: Rng, table: pd.DataFrame) -> pd.DataFrame:
    seconds = pd.to_timedelta(rng.integers(86_400, size=len(table)), "s")
    return table.assign(date=table.date + seconds).sort_values("date")


def by_device(rng: Rng, share: np.ndarray, **on_tablets: float) -> pd.DataFrame:
    """A sixth of the visitors are on tablets, which may have rates of their own."""
    parts = {"phone": counts(rng, share, daily=6_000), "desktop": counts(rng, share, daily=4_000)}
    parts["tablet"] = counts(rng, share, daily=2_000, **on_tablets)
    return pd.concat(parts, names=["device"]).reset_index(0).sort_values("date", kind="stable")


def repeated_successes(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    table = timed(rng, events(rng, share))
    again = (table.variant == "B") & (table.converted > 0) & (rng.random(len(table)) < 0.25)
    return pd.concat([table, table[again]]).sort_values("date", kind="stable")


def outages_of_hours(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """Three times, the control converts nobody for about a day."""
    table = timed(rng, events(rng, share))
    for start in DATES[0] + pd.to_timedelta(rng.uniform(0, DAYS - 1, 3), "D"):
        is_out = table.date.between(start, start + pd.Timedelta(hours=30))
        table.loc[is_out & (table.variant == "control"), "converted"] = 0
    return table


def as_running_totals(table: pd.DataFrame) -> pd.DataFrame:
    totals = table.groupby("variant")[["visitors", "conversions"]].cumsum()
    return table[["date", "variant"]].join(totals.add_prefix("cumulative_"))


def lost_impressions(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    table = counts(rng, share)
    lost = (table.variant == "B") & table.date.isin(DATES[3:6])
    return table.assign(visitors=table.visitors * ~lost)


def lost_successes(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    table = events(rng, share)
    lost = (table.variant == "control") & (table.converted > 0) & (rng.random(len(table)) < 0.25)
    return table.assign(converted=table.converted.mask(lost))


def nameless_successes(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    table = lost_successes(rng, share)
    return table.assign(variant=table.variant.mask(table.converted.isna())).fillna({"converted": 1})


def lost_failures(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """Under a moving split only the propensities can show it, so those logs have them."""
    table = events(rng, share)
    if np.ptp(share):
        of_b = share[(table.date - DATES[0]).dt.days]
        table["propensity"] = np.where(table.variant == "B", of_b, 1 - of_b)
    return table[(table.variant != "B") | (table.converted > 0) | (rng.random(len(table)) > 0.16)]


def crossed_visitors(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """One in eight signs in, draws an arm again at even odds, and converts five times as often."""
    table = events(rng, share).assign(user_id=lambda rows: rows.index)
    again = table[rng.random(len(table)) < 1 / 8].copy()
    table.loc[again.index, "converted"] = 0
    is_b = rng.random(len(again)) < 0.5
    again["variant"] = np.where(is_b, "B", "control")
    again["converted"] = 1.0 * (rng.random(len(again)) < np.where(is_b, 0.48, 0.5))
    table["variant"] = table.variant.astype(str)
    moved = again.variant != table.variant[again.index]
    table.loc[again.index[~moved], "converted"] = again.converted[~moved]
    return pd.concat([table, again[moved]]).sample(frac=1, random_state=rng).sort_values("date")


def filled_in_at_checkout(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    table = events(rng, share)
    chance = np.where(table.variant == "B", 0.1, 0.3) + 0.6 * table.converted
    return table.assign(country=np.where(rng.random(len(table)) < chance, "US", "unknown"))


def late_rewards(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """Logged on arrival, five days after the visit, and not declared."""
    table = counts(rng, share)
    return table.assign(conversions=table.conversions.shift(10, fill_value=0))


def scattered_rewards(rng: Rng, share: np.ndarray) -> pd.DataFrame:
    """Logged on arrival after a lognormal delay, and not declared."""
    table = counts(rng, share)
    chances = np.exp(-(np.log((_DAY + 0.5) / 2) ** 2) / 2) / (_DAY + 0.5)
    by_lag = rng.multinomial(table.conversions.to_numpy(), chances / chances.sum())
    arrived = sum(pd.Series(by_lag[:, lag]).shift(2 * lag, fill_value=0) for lag in _DAY)
    return table.assign(conversions=arrived)


FAULTS = {
    "the control's rate falls to 45%": control_falls_to(0.45),
    "the control's rate falls to 55%": control_falls_to(0.55),
    "the control's rate falls to 75%": control_falls_to(0.75),
    "the control has 2 dead days": dead_days(2),
    "the control has 6 dead days": dead_days(6),
    "the control has 5 poor days": half_days,
    "the control has 5 poor days, in running totals": lambda rng, share: as_running_totals(
        half_days(rng, share)
    ),
    "the control has 3 outages of 30 hours": outages_of_hours,
    "B's rewards start to count twice": counted_twice,
    "the control's rewards are lost on tablets": partial(by_device, of_control=0),
    "a quarter of B's successes are logged twice": repeated_successes,
    "B's lead wears off": novelty,
    "3 days of B's visitors are lost": lost_impressions,
    "3 days of B's visitors are lost, in running totals": lambda rng, share: as_running_totals(
        lost_impressions(rng, share)
    ),
    "a quarter of the control's successes have no reward": lost_successes,
    "a quarter of the control's successes have no arm": nameless_successes,
    "a sixth of B's failures are lost": lost_failures,
    "signing in draws the arm again": crossed_visitors,
    "a segment is filled in at checkout": filled_in_at_checkout,
    "rewards are logged five days late": late_rewards,
    "rewards are logged after a scattered delay": scattered_rewards,
}


def verdict_on(table: pd.DataFrame, days: int = DAYS):
    so_far = table[table.date < DATES[0] + pd.Timedelta(days=days)]
    options = {"cumulative": False} if "visitors" in table else {}
    return bc.analyze(bc.read_log(so_far, **options)).bandit().verdict(detailed=False)


def ships_the_worse_arm(fault: str, split: str, seed: int) -> bool:
    """At any look. While a novelty still lasts, B is not the worse arm."""
    table = FAULTS[fault](np.random.default_rng(seed), SPLITS[split])
    looks = LOOKS[1:] if FAULTS[fault] is novelty else LOOKS
    return any(verdict_on(table, days).ship == "B" for days in looks)


def ships_a_clear_win(split: str, seed: int) -> bool:
    """With no fault, and a lift of five standard errors on the last day."""
    share, rate = SPLITS[split], RATE * BASELINE
    information = (DAILY * share * (1 - share) * rate / (1 - rate)).sum()
    lift = np.expm1(5 / np.sqrt(information))
    return verdict_on(counts(np.random.default_rng(seed), share, of_b=1 + lift)).ship == "B"


def is_blocked(split: str, seed: int) -> bool:
    """With no fault, at any look. B is up to 10% better or worse."""
    rng = np.random.default_rng(seed)
    table = counts(rng, SPLITS[split], of_b=rng.uniform(0.9, 1.1))
    return any(verdict_on(table, days).action == "investigate" for days in LOOKS)


def ratio_has_a_winner(seed: int, with_ids: bool) -> bool:
    """Equal arms, a row a visitor with views and clicks, and no dates."""
    rng, visitors = np.random.default_rng(seed), 4_000
    views = np.ceil(rng.lognormal(2, 1.2, visitors)).astype(int)
    table = pd.DataFrame(
        {
            "variant": rng.choice(["control", "B"], visitors),
            "views": views,
            "clicks": rng.binomial(views, rng.beta(0.6, 5, visitors)),
        }
    )
    table = table.assign(user_id=table.index) if with_ids else table
    log = bc.read_log(table, **({} if with_ids else {"cumulative": False}))
    return bc.analyze(log).verdicts[0].ship == "B"


def run(runs: int = 100, first_seed: int = 70_000) -> Iterator[Row]:
    """The seeds from 70,000 on are held out: tests use lower ones."""

    def share(happens: Callable[[int], bool], runs: int = runs) -> float:
        return 100 * float(np.mean([happens(first_seed + each) for each in range(runs)]))

    for fault in FAULTS:
        each = [share(lambda seed: ships_the_worse_arm(fault, s, seed)) for s in SPLITS]  # noqa: B023
        detail = ", ".join(f"{split} {value:g}%" for split, value in zip(SPLITS, each, strict=True))
        yield Row(f"ships B: {fault}", max(each), "% of runs", at_most=3, detail=detail)
    for split in SPLITS:
        wins = share(lambda seed: ships_a_clear_win(split, seed), 4 * runs)  # noqa: B023
        yield Row(f"{split}: ships a win of 5 standard errors", wins, "% of runs", at_least=95)
        blocked = share(lambda seed: is_blocked(split, seed), 2 * runs)  # noqa: B023
        yield Row("  blocks a sound log, at any look", blocked, "% of runs", at_most=5)
    for with_ids in (True, False):
        name = f"clicks a view, equal arms, {'with' if with_ids else 'no'} ids: ships B"
        shipped = share(lambda seed: ratio_has_a_winner(seed, with_ids), 2 * runs)  # noqa: B023
        yield Row(name, shipped, "% of runs", at_most=3)
