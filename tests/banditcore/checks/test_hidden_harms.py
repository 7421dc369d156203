"""Harms that are in a file, though in no plain column of numbers."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.reduce import reduce_log

ROWS = 16_000
START = pd.Timestamp("2026-03-02")


def chance(seed):
    return np.random.default_rng(seed).random(ROWS)


IS_B = chance(0) < 0.5
BUYS = chance(1) < np.where(IS_B, 0.15, 0.1)
EXPOSED = pd.DataFrame(
    {
        "user_id": [f"u{each}" for each in range(ROWS)],
        "timestamp": START + pd.to_timedelta(np.arange(ROWS) * 80, "s"),
        "variant": np.where(IS_B, "B", "control"),
    }
)
PLAIN = EXPOSED.assign(converted=1 * BUYS)


def happens(harmful, rate=0.02):
    return chance(2) < rate * np.where(IS_B & harmful, 4, 1)


def events(rows, kind, after="5min", **columns):
    own = EXPOSED.assign(event=kind, timestamp=EXPOSED.timestamp + pd.Timedelta(after), **columns)
    return own[rows]


def stream(*parts):
    return pd.concat([EXPOSED.assign(event="exposure"), *parts]).sort_values("timestamp")


def with_type(harmful, kind="app_crash"):
    return stream(events(BUYS, "purchase"), events(happens(harmful), kind, "1D"))


def armless(harmful):
    log = with_type(harmful)
    return log.assign(variant=log.variant.where(log.event == "exposure"))


def joined(log):
    rewards = log[log.event != "exposure"].drop(columns="variant")
    return EXPOSED, {"join": rewards, "reward": "event=purchase"}


def orders(**columns):
    own = events(BUYS, "", amount=20 + 60 * chance(3), **columns)
    return EXPOSED, {"join": own.drop(columns=["variant", "event"]), "missing_as_zero": True}


def days(harmful):
    return pd.to_timedelta(86_400 * (2 + 3 * chance(3) + 4 * (IS_B & harmful)) // 1, "s")


def status(harmful, usual="paid", other="disputed"):
    return np.where(BUYS, np.where(happens(harmful, 0.08), other, usual), "")


def load_times(harmful):
    return np.where(happens(harmful), np.nan, 500 + 300 * chance(3))


def cells(harmful):
    failed = happens(harmful).tolist()
    return [json.dumps({"rid": f"r{at}", "payment_error": each}) for at, each in enumerate(failed)]


def crashes_on_android(harmful):
    android = chance(4) < 0.1
    rate = np.where(IS_B & harmful, np.where(android, 0.14, 0.018), 0.03)
    return PLAIN.assign(
        platform=np.where(android, "android", "web"), crashed=1 * (chance(2) < rate)
    )


def error_loops(harmful):
    """As many visitors meet an error in each arm, but in B it comes again and again."""
    hit, again = happens(False), happens(False) & np.where(IS_B & harmful, True, chance(3) < 0.1)
    repeats = [events(again, "payment_error", f"{minutes}min") for minutes in (7, 8, 9)]
    return stream(events(BUYS, "purchase"), events(hit, "payment_error"), *repeats)


def with_testers(harmful):
    """Where it is `harmful`, B's whole lead comes from the team's own accounts."""
    is_tester = harmful & IS_B & BUYS & (chance(1) > 0.1)
    domain = np.where(is_tester, "qa.example.com", np.where(chance(3) < 0.5, "a.test", "b.test"))
    return PLAIN.assign(email=PLAIN.user_id + "@" + domain)


# Each gives a log, perhaps with options, and has the name under which its harm is told.
WORLDS = {
    "type": (with_type, "app_crash"),
    "type with no ids": (lambda h: with_type(h).drop(columns="user_id"), "app_crash"),
    "type of unknown meaning": (lambda h: with_type(h, "zeta"), "zeta"),
    "type with no arm": (armless, "app_crash"),
    "joined type": (lambda h: joined(with_type(h)), "app_crash"),
    "value": (
        lambda h: stream(events(BUYS, "purchase", value=50 + 40 * chance(3) - 45 * (IS_B & h))),
        "value",
    ),
    "category of a purchase": (lambda h: stream(events(BUYS, "purchase", zeta=status(h))), "zeta"),
    "joined category": (lambda h: orders(zeta=status(h)), "zeta"),
    "joined words": (lambda h: orders(zeta=status(h, "none", "lost")), "zeta"),
    "missing": (lambda h: PLAIN.assign(load_time_ms=load_times(h)), "load_time_ms=empty"),
    "earlier date": (
        lambda h: PLAIN.assign(signup_date=(PLAIN.timestamp - 50 * days(h)).dt.date.astype(str)),
        "days since signup_date",
    ),
    "later date": (
        lambda h: PLAIN.assign(delivered_at=(PLAIN.timestamp + days(h)).where(BUYS)),
        "days to delivered_at",
    ),
    "json": (lambda h: PLAIN.assign(properties=cells(h)), "properties.payment_error"),
    "repeats": (error_loops, "repeat payment_error"),
    "joined repeats": (lambda h: joined(error_loops(h)), "repeat payment_error"),
    "domain": (with_testers, "domain of email"),
    "segment": (crashes_on_android, "crashed"),
}


def made(name, harmful):
    log = WORLDS[name][0](harmful)
    return log if isinstance(log, tuple) else (log, {})


def judged(log, **options):
    return bc.analyze(bc.read_log(log, **options))


@pytest.mark.parametrize("name", WORLDS)
def test_the_harm_stops_a_ship_and_costs_a_sound_winner_nothing(name):
    (log, options), column = made(name, True), WORLDS[name][1]
    verdict = judged(log, **options).verdicts[0]
    assert verdict.ship != "B"
    assert column.removesuffix("=empty") in verdict.headline
    assert judged(log, **options, ignore=column).verdicts[0].ship == "B"
    log, options = made(name, False)
    assert judged(log, **options).verdicts[0].ship == "B"


@pytest.mark.parametrize("harmful", [True, False])
@pytest.mark.parametrize("name", WORLDS)
def test_a_reduced_log_keeps_the_verdict(name, harmful):
    log, options = made(name, harmful)
    text = reduce_log(log, "1d", **options).table.to_csv(index=False)
    source, reduced = (
        judged(log, **options).verdicts[0],
        judged(io.BytesIO(text.encode())).verdicts[0],
    )
    assert (reduced.action, reduced.ship) == (source.action, source.ship)


@pytest.mark.parametrize("name", ["zeta", "event=zeta"])
def test_a_type_can_be_named_though_the_first_rows_lack_it(name):
    log = with_type(True, "zeta").sort_values("event", key=lambda kinds: kinds == "zeta")
    history = bc.read_log(log, guardrail=f"{name}:lower")
    (outcome,) = history.records.outcomes
    assert (outcome.metric.name, outcome.sums.sum()) == (name, happens(True).sum())
    assert (history.records.pulls.sum(), history.records.successes.sum()) == (ROWS, BUYS.sum())
    assert bc.analyze(history).verdicts[0].ship == "control"


def test_the_amount_of_another_type_of_event_is_no_revenue():
    log = stream(events(BUYS, "purchase", revenue=50.0), events(happens(False), "zeta", revenue=9))
    history = bc.read_log(log.assign(converted=1 * (log.event == "purchase")), reward="converted")
    assert history.records.outcomes[0].sums.sum() == 50 * BUYS.sum()


def test_a_guardrail_on_text_names_one_value():
    log = PLAIN.assign(zeta=status(True))
    with pytest.raises(bc.InputError, match=r"holds text \(disputed, paid\)"):
        judged(log, guardrail="zeta:lower")
    with pytest.raises(bc.InputError, match="is never “disptued”"):
        judged(log, guardrail="zeta=disptued:lower")
    assert judged(log, guardrail="zeta=disputed:lower").verdicts[0].ship == "control"
    assert judged(log, guardrail="zeta=disputed:lower:900%", ignore="zeta").verdicts[0].ship == "B"


def test_a_visitor_with_no_delivery_has_no_delivery_time():
    history = bc.read_log(made("later date", False)[0], guardrail="days to delivered_at:lower")
    (outcome,) = history.records.outcomes
    assert np.nanmean(outcome.sums) == pytest.approx(3.5, abs=0.1)


def test_a_date_that_only_follows_the_clock_or_the_arm_is_not_compared():
    launch = np.where(IS_B, "2026-02-20", "2025-01-01")
    log = PLAIN.assign(loaded_on=PLAIN.timestamp.dt.date.astype(str), launch_date=launch)
    assert not bc.read_log(log, time="timestamp").records.spare


@pytest.mark.parametrize("kind", ["flag", "word"])
def test_held_out_rows_are_one_arm(kind):
    held = chance(5) < 0.2
    log = PLAIN.assign(is_holdout=held)
    if kind == "word":
        policy = np.where(held, "holdout", "bandit")
        log = PLAIN.assign(policy=policy, variant=PLAIN.variant.where(~held))
    history = bc.read_log(log)
    assert history.pulls[history.last][history.arms.index("holdout")] == held.sum()


def test_buyers_are_not_taken_for_the_traffic():
    log = PLAIN.assign(order_value=np.where(BUYS, 20 + 60 * chance(3), np.nan))
    (bandit,) = judged(log, reward="order_value", among_buyers=True).bandits
    assert bandit.next_split().design == "even"
    assert bandit.gain is None
