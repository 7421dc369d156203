"""Columns that have no role, and what becomes of a ship when they differ between the arms."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.text.options import Option
from benchmarks import calibration_columns as worlds


def random(seed=1):
    return np.random.default_rng(seed)


def judged(log, reward="converted", **options):
    named = {"reward": reward} if reward in log else {}
    return bc.analyze(bc.read_log(log.drop(columns="b", errors="ignore"), **named, **options))


def found(analysis):
    return [each for each in analysis.findings if each.check == "spare-columns"]


def question(analysis):
    (asked,) = (each for each in found(analysis) if each.undermines_ranking)
    assert analysis.verdicts[0].action == "investigate"
    return asked


def answers(finding):
    return [part for part in finding.advice.parts if isinstance(part, Option)]


def test_a_better_position_is_asked_about_and_the_answer_reverses_the_ship():
    log = worlds.position(random(), rows=30_000)
    asked = question(judged(log))
    assert "ship B. Compared within each “position”, it is to keep control" in asked.message
    assert answers(asked)[0] == ("segment", ["position"])
    assert judged(log, segment="position").verdicts[0].ship == "control"


@pytest.mark.parametrize(
    "column",
    [
        lambda log, rng: rng.normal(0.2 * log.b),
        lambda log, rng: rng.normal(0, 1 + log.b),
        lambda log, rng: np.where(rng.random(len(log)) < 0.1 * log.b, np.nan, rng.random(len(log))),
        lambda log, rng: np.where(rng.random(len(log)) < 0.05 * log.b, "crash", "fine"),
        lambda log, rng: rng.integers(100, 200, len(log)) + 300 * log.b,
    ],
    ids=["mean", "spread", "missing", "label", "apart"],
)
def test_any_kind_of_difference_holds_a_ship_and_every_answer_settles_it(column):
    log = worlds.winner(random())
    log["zeta"] = column(log, random(2))
    for name, value in answers(question(judged(log))):
        assert not any(each.undermines_ranking for each in found(judged(log, **{name: value})))
    assert judged(log, ignore="zeta").verdicts[0].ship == "B"


def test_several_differing_columns_make_one_question():
    log = worlds.winner(random())
    log = log.assign(zeta=random(2).normal(0.5 * log.b), eta=random(3).normal(0.2 * log.b))
    asked = question(judged(log))
    assert "“zeta”" in asked.title and "“eta” differs too" in asked.message
    assert answers(question(judged(log, ignore="zeta")))[-1] == ("ignore", ["zeta", "eta"])


def test_an_outcome_of_unknown_direction_is_asked_about():
    log = worlds.harmful(random(), "session_duration")
    assert "If less “session_duration” is better" in question(judged(log)).message
    assert judged(log, guardrail="session_duration:higher").verdicts[0].ship == "B"
    assert judged(log, guardrail="session_duration:lower").verdicts[0].ship == "control"


def test_columns_that_are_alike_describe_the_arm_or_follow_the_reward_cost_nothing():
    log = worlds.cluttered(random())
    creative = np.where(log.b, random(2).choice(["tall", "wide"], len(log)), "plain")
    analysis = judged(log.assign(build=409 + log.b, artwork=creative))
    assert (analysis.verdicts[0].ship, analysis.findings) == ("B", ())


def test_a_column_that_drifts_while_the_split_moves_is_alike_within_periods():
    log = worlds.winner(random(), rows=12_000, share=worlds.moving_share(12_000))
    analysis = judged(log.assign(zeta=random(2).normal(np.linspace(0, 3, len(log)))))
    assert (analysis.verdicts[0].ship, found(analysis)) == ("B", [])


def test_a_visitors_trait_counts_once_however_often_they_return():
    log = worlds.winner(random()).assign(user_id=range(8_000), zeta=random(2).normal(size=8_000))
    returns = log.loc[log.index.repeat(random(3).geometric(0.1, len(log)))]
    assert found(judged(returns)) == []


def test_a_feature_that_logged_propensities_account_for_is_not_asked_about():
    rng, is_keen = random(), random(2).random(20_000) < 0.5
    chance = np.where(is_keen, 0.8, 0.2)
    log = worlds.visitors(rng, len(chance), chance, zeta=is_keen * 1)
    log["converted"] = (rng.random(len(log)) < 0.1 + 0.1 * is_keen + 0.05 * log.b) * 1
    assert question(judged(log))
    assert found(judged(log.assign(propensity=np.where(log.b, chance, 1 - chance)))) == []


def lucky_companies(**columns):
    """Equal arms, of which B looks better if each visitor is counted."""
    log = worlds.company(random(), 40)
    rate = random(2).beta(2, 8, 40)[own := log.company_id.str[1:].astype(int)]
    rate = rate * (0.22 + 0.05 * log.b) / pd.Series(rate).groupby(log.b).transform("mean")
    return log.assign(converted=(random(3).random(len(log)) < rate) * 1, **columns), own


@pytest.mark.parametrize("spelling", ["text", "numbers", "blanks"])
def test_a_test_randomised_by_company_is_asked_about(spelling):
    log, own = lucky_companies()
    if spelling == "numbers":
        log = log.drop(columns="company_id").assign(store=own)
    if spelling == "blanks":
        log.loc[random(4).random(len(log)) < 0.1, "company_id"] = None
    asked = question(judged(log))
    settled = judged(log, **dict(answers(asked)[:2]))
    assert asked.kind == "clustered" and settled.verdicts[0].action == "continue"


def test_naming_the_company_alone_says_how_to_count_it():
    (fault,) = judged(lucky_companies()[0], unit="company_id").faults
    assert answers(fault) == [("combine", "mean")]


def test_a_guardrail_still_guards_when_companies_count_at_their_means():
    log = worlds.company(random())
    log["unsubscribed"] = (random(2).random(len(log)) < 0.05 + 0.1 * log.b) * 1
    metrics = judged(log, unit="company_id", combine="mean").metrics
    assert metrics[metrics.harmed].metric.tolist() == ["unsubscribed"]


def test_arms_that_differed_beforehand_do_not_ship_on_a_regression():
    log = worlds.unequal_before(random(), 20_000)
    assert question(judged(log, "revenue")).kind == "unequal-before"
    confirmed = judged(log, "revenue", covariate="pre_revenue")
    assert confirmed.verdicts[0].ship == "B" and found(confirmed)[0].severity == "warning"


def daily(revenue_lift):
    rng, days = random(), pd.date_range("2026-03-02", periods=14).repeat(2)
    b = np.tile([0, 1], 14)
    orders = rng.binomial(5_000, 0.05 + 0.01 * b)
    level = rng.uniform(0.7, 1.3, 14).repeat(2) * (1 + revenue_lift * b)
    table = {"date": days, "variant": np.where(b, "B", "control"), "visitors": 5_000}
    revenue = (10_000 * level * rng.normal(1, 0.04, 28)).round(2)
    return pd.DataFrame(table | {"conversions": orders, "revenue": revenue})


def test_daily_revenue_with_no_spread_holds_a_ship_only_if_it_is_worse():
    options = {"successes": "conversions", "cumulative": False}
    assert "“revenue” is worse" in question(judged(daily(-0.13), **options)).title
    for lift in (0, 0.1):
        analysis = judged(daily(lift), **options)
        assert (analysis.verdicts[0].ship, found(analysis)) == ("B", [])


def test_each_group_is_screened_alone():
    logs = [worlds.winner(random(seed)).assign(experiment=f"test {seed}") for seed in (1, 2)]
    log = pd.concat(logs, ignore_index=True)
    log["zeta"] = random(3).normal(0.3 * log.b * (log.experiment == "test 2"))
    assert [each.action for each in judged(log).verdicts] == ["stop", "investigate"]


def test_a_predictor_is_suggested_with_what_it_saves_and_is_not_used_unasked():
    log = worlds.visitors(random(), 4_000, history=random(2).gamma(4, 10, 4_000))
    log["revenue"] = (log.history + random(3).uniform(0, 35, len(log))) * (1 + 0.02 * log.b)
    plain, adjusted = judged(log, "revenue"), judged(log, "revenue", covariate="history")
    (note,) = found(plain)
    assert note.severity == "note" and answers(note) == [("covariate", ["history"])]
    assert "80% fewer" in note.message or "79% fewer" in note.message
    assert "11 days of the 14" in note.message
    widths = [(a.arms.difference_high - a.arms.difference_low).max() for a in (plain, adjusted)]
    assert (widths[1] / widths[0]) ** 2 == pytest.approx(0.2, abs=0.02)


def test_what_is_filled_in_after_a_reward_is_not_suggested():
    log = worlds.visitors(random(), converted=(random(2).random(8_000) < 0.1) * 1)
    assert found(judged(log.assign(zeta=log.converted * random(3).integers(1, 6, 8_000)))) == []
