"""The action and its reason, in the log's own words."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.logs.vocabulary import vocabulary
from banditcore.text.dates import spans_text
from banditcore.verdict.planned_end import reads_differently_if_finished


def daily(days=14, **arms):
    """Each arm's sign-ups and visitors a day."""
    rows = [
        (day, arm, visitors, signups)
        for day in pd.date_range("2026-12-15", periods=days)
        for arm, (signups, visitors) in arms.items()
    ]
    return pd.DataFrame(rows, columns=["date", "variant", "visitors", "signups"])


def bandit(table, read=(), **options):
    return bc.analyze(bc.read_log(table, cumulative=False, **dict(read)), **options).bandits[0]


@pytest.fixture(scope="module")
def discount():
    """B converts 30% more, and its orders are 60% of the size."""
    visitor = np.arange(20_000)
    is_b, bought = visitor % 2 == 1, np.random.default_rng(0).permutation(10_000).repeat(2)
    bought = bought < np.where(is_b, 2_600, 2_000)
    revenue = bought * np.where(is_b, 30.0, 50.0)
    return pd.DataFrame(
        {"variant": np.where(is_b, "B", "control"), "converted": bought * 1, "revenue": revenue}
    )


def test_a_loser_is_negative_in_words_and_the_json_keeps_the_leaders_lift():
    verdict = bandit(daily(control=(400, 10_000), popup=(360, 10_000))).verdict()
    assert verdict.sentence() == (
        "Keep control. “popup” gets 10% fewer sign-ups per visitor than control: 3.6% against 4.0%."
    )
    said = verdict.to_dict()
    assert (said["decision"], said["leader"], said["versus"]) == (
        "Keep control",
        "control",
        "popup",
    )
    assert [said["lift"], said["challenger_lift"]] == pytest.approx([1 / 9, -0.1], abs=1e-3)


def test_a_win_waits_for_its_first_week():
    verdict = bandit(daily(3, control=(400, 10_000), B=(600, 10_000))).verdict()
    assert (verdict.title, verdict.decision) == ("Wait 4 more days.", "Wait 4 days")
    assert "50% more sign-ups per visitor" in verdict.headline


def test_a_broken_split_is_the_action_and_the_reason():
    found = bandit(daily(control=(400, 10_000), B=(420, 9_400)))
    verdict = found.verdict()
    assert (verdict.decision, verdict.blocker) == ("Check the split", found.faults[0].id)
    assert verdict.headline.startswith("B gets less than its share of visitors.")


def test_a_warning_that_holds_nothing_up_is_still_named_in_the_action():
    verdict = bandit(daily(control=(400, 10_000), B=(380, 9_400))).verdict()
    assert verdict.title == "Keep running, and check the split."
    assert verdict.headline.startswith("B gets less than its share of visitors. B gets 1.1% more")


@pytest.mark.parametrize(
    ("arm", "opening"), [("one-page", "Variant one-page"), ("variant_b", "“variant_b”"), ("B", "B")]
)
def test_a_reason_does_not_open_in_lower_case(arm, opening):
    verdict = bandit(daily(control=(400, 10_000), **{arm: (500, 10_000)})).verdict()
    assert verdict.sentence().startswith(f"Ship {arm}. {opening} gets 25% more")


def test_no_best_bet_is_named_after_an_outage_or_while_the_lead_swings():
    calm = daily(control=(20, 400), B=(21, 400))
    assert "If you cannot wait, B is the best bet." in bandit(calm).verdict().advice
    outage = calm.assign(signups=calm.signups.mask(calm.date.dt.day.isin([20, 21, 22]), 0))
    swing = np.resize([12, -12, -12, 12], len(calm))
    swinging = bandit(calm.assign(signups=calm.signups + swing))
    assert swinging.leaderboard.estimate.dispersion > 1
    for verdict in (bandit(outage).verdict(), swinging.verdict()):
        assert verdict.action == "continue" and "best bet" not in verdict.advice


def test_only_an_uneven_split_is_compared_with_an_equal_one():
    assert not bandit(daily(control=(400, 10_000), B=(500, 10_000))).gain_sentence
    assert (
        "than an equal split would"
        in bandit(daily(control=(80, 2_000), B=(900, 18_000))).gain_sentence
    )


def test_a_harmed_guardrail_is_told_as_a_trade(discount):
    verdict = bandit(discount, {"reward": "converted"}).verdict()
    assert verdict.sentence() == (
        "Keep control. B gets 30% more conversions than control, but 22% less revenue per visitor."
    )


@pytest.mark.parametrize(("ends", "title"), [(None, "Keep running."), ("end", "Keep control.")])
def test_a_guardrail_that_is_not_yet_cleared_is_named(discount, ends, title):
    read = {"reward": "converted", "guardrail": "revenue:higher:22%"}
    verdict = bandit(discount, read, ends=ends).verdict()
    assert verdict.title == title
    assert verdict.headline.endswith("but it may be over 22% worse on revenue per visitor.")


def test_a_final_verdict_says_that_it_rests_on_a_planned_end():
    history = bc.read_log(daily(control=(400, 10_000), B=(404, 10_000)), cumulative=False)
    assert "planned end" in bc.analyze(history, ends="end").verdicts[0].scope
    assert not bc.analyze(history).verdicts[0].scope


def test_what_a_planned_end_rules_out_holds_for_every_challenger():
    table = daily(control=(400, 10_000), B=(404, 10_000), C=(40, 1_000))
    running, ended = bandit(table), bandit(table, ends="2026-12-28")
    assert reads_differently_if_finished(running.leaderboard, None)
    assert not reads_differently_if_finished(ended.leaderboard, None)
    reach = dict(zip(ended.leaderboard.arms, ended.leaderboard["lift_high"], strict=True))
    assert reach["C"] > reach["B"]
    assert f"A gain of over {reach['C']:.0%} is ruled out." in ended.verdict().headline


def test_an_amount_carries_its_name_and_says_when_less_is_better():
    noise = np.tile([-50, -50, 50, 50], 250)
    table = {"model": ["old", "v2"] * 500, "latency_ms": np.tile([500, 400], 500) + noise}
    verdict = bandit(pd.DataFrame(table), {"goal": "minimize"}, control="old").verdict()
    assert verdict.sentence() == (
        "Ship v2. Model v2 gets 20% lower latency_ms than “old”: 400 against 500. Less is better."
    )


def test_what_is_left_out_is_said_with_the_verdict():
    table = daily(21, control=(400, 10_000), B=(500, 10_000), qa=(1, 10))
    read = {"exclude": ["2026-12-16", "2026-12-29"], "exclude_arm": "qa"}
    verdict = bandit(table, read).verdict(detailed=False)
    assert verdict.sentence().endswith("This leaves out 16 and 29 Dec, and “qa”.")


@pytest.mark.parametrize(
    ("spans", "text"),
    [
        (["2026-11-30..2026-12-02"], "30 Nov to 2 Dec"),
        (["2026-12-01T09..2026-12-01T11:30:00"], "1 Dec 09:00 to 1 Dec 11:30"),
        (["1000..", "200..300"], "step 200 to step 300 and all from step 1000"),
    ],
)
def test_spans_are_said_as_people_say_them(spans, text):
    assert spans_text(spans) == text


@pytest.mark.parametrize(
    ("columns", "read", "metric"),
    [
        ({"alpha": [3, 4], "beta": [9, 8]}, {}, "successes per pull"),
        ({"reward": [0, 1]}, {}, "successes per pull"),
        ({"clicked": [0, 1]}, {}, "clicks per impression"),
        ({"user_id": ["u1", "u2"], "is_converted": [0, 1]}, {}, "conversions per user"),
        ({"sessions": [90, 80], "orders": [3, 4]}, {}, "orders per session"),
        ({"kept_7d": [0, 1]}, {"reward": "kept_7d", "goal": "maximize"}, "“kept_7d” rate"),
    ],
)
def test_a_metric_is_named_as_the_log_names_it(columns, read, metric):
    log = bc.read_log(pd.DataFrame({"arm": ["A", "B"]} | columns), **read)
    assert vocabulary(log).metric(log.metric) == metric


def test_buyers_and_order_size_are_the_challengers_even_where_the_control_leads(discount):
    verdict = bc.analyze(bc.read_log(discount.drop(columns="converted"))).verdicts[0]
    assert verdict.leader == "control"
    assert "B differs from control by +30% in buyers" in " ".join(verdict.caveats)
    assert "-40% in order size (30 against 50)" in " ".join(verdict.caveats).replace(".0", "")
