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


def undone(log, chance=0.4):
    """The orders that are taken back: a twentieth of the control's, and this share of B's."""
    return (log.converted == 1) & (random(2).random(len(log)) < np.where(log.b, chance, 0.05))


@pytest.mark.parametrize(("chance", "ship"), [(0.4, "control"), (0.0, "B")])
def test_refunds_below_zero_are_judged_by_their_size(chance, ship):
    log = worlds.winner(random(), rows=20_000)
    log["refund_amount"] = -30.0 * undone(log, chance)
    assert judged(log).verdicts[0].ship == ship
    days = log.assign(visitors=1, refunds=log.refund_amount // 30).groupby(["date", "variant"])
    counts = days[["visitors", "converted", "refunds"]].sum().reset_index()
    assert judged(counts, "", successes="converted").verdicts[0].ship == ship


@pytest.mark.parametrize(("name", "level"), [("cost", -9), ("refund_amount", -0.5)])
def test_a_cost_whose_sign_could_mean_either_is_asked_about(name, level):
    log = worlds.winner(random())
    log[name] = random(2).normal(level - 0.5 * log.b)
    assert question(judged(log)).kind == "undirected"


MARKS = {
    "cancelled_at": lambda rows: pd.Timestamp("2026-03-02") + pd.to_timedelta(rows, "min"),
    "refund_id": lambda rows: [f"R{row}" for row in rows],
    "remark": lambda rows: [f"The visitor wrote at some length about order {row}" for row in rows],
}


@pytest.mark.parametrize("name", MARKS)
@pytest.mark.parametrize(("start", "blank"), [(0, ""), (0, "NULL"), (3_000, "")])
def test_whether_a_date_an_id_or_a_text_is_filled_is_compared(name, start, blank, tmp_path):
    def read(chance, **options):
        log = worlds.winner(random()).rename(columns={"date": "day"})
        cells = pd.Series(MARKS[name](np.arange(len(log))))
        log[name] = cells.where(undone(log, chance) & (log.index >= start))
        log.drop(columns="b").to_csv(tmp_path / "log.csv", index=False, na_rep=blank)
        return bc.analyze(bc.read_log(tmp_path / "log.csv", **options))

    assert "It is filled for" in question(read(0.4)).message
    assert read(0.4, guardrail=f"{name}:lower").verdicts[0].ship == "control"
    assert read(0.05).verdicts[0].ship == "B"


def test_the_question_says_which_value_differs():
    log = worlds.winner(random())
    status = np.where(undone(log), "returned", np.where(log.converted, "kept", ""))
    asked = question(judged(log.assign(parcel=status)))
    assert "It is “returned” for 6" in asked.message
    # It is no segment: it follows the order.
    assert answers(asked) == [("guardrail", ["parcel=returned:lower"]), ("ignore", ["parcel"])]
    zeta = np.where(random(3).random(len(log)) < 0.1 * log.b, np.nan, random(4).random(len(log)))
    assert "It is empty for" in question(judged(log.assign(zeta=zeta))).message


def totals(days=1, running=False, **per_visitor):
    """B converts a fifth more. Each further column is a pair of means: the control's, and B's."""
    b, visitors = np.tile([0, 1], days), 60_000 // days
    log = pd.DataFrame({"variant": np.where(b, "B", "control"), "visitors": visitors})
    log["orders"] = random().binomial(visitors, 0.05 + 0.01 * b)
    for name, pair in per_visitor.items():
        is_mean = name in ("avg_latency_ms", "price")
        own = np.array(pair)[b]
        log[name] = own if is_mean else random(2).poisson(own * visitors)
    if running:
        summed = [name for name in log.columns[1:] if name not in ("avg_latency_ms", "price")]
        log[summed] = log.groupby("variant")[summed].cumsum()
    if days > 1:
        log["date"] = pd.date_range("2026-03-02", periods=days).repeat(2) + pd.to_timedelta(
            np.arange(days).repeat(2) * (14 // days - 1), "D"
        )
    return bc.analyze(bc.read_log(log, successes="orders", cumulative=running))


SHAPES = [{}, {"days": 2}, {"days": 14, "running": True}]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "harm",
    [
        {"revenue": (3, 2.5)},
        {"optouts": (0.004, 0.008)},
        {"stuck_spinner": (0.01, 0.02)},
        {"avg_latency_ms": (300, 360)},
    ],
    ids=lambda harm: next(iter(harm)),
)
def test_a_clear_harm_with_no_spread_is_asked_about(shape, harm):
    assert f"“{next(iter(harm))}”" in question(totals(**shape, **harm)).title


@pytest.mark.parametrize("shape", SHAPES)
def test_totals_that_are_level_better_or_in_step_hold_no_winner(shape):
    analysis = totals(
        **shape,
        revenue=(3, 4.5),
        shipping_cost=(0.2, 0.24),
        optouts=(0.004, 0.004),
        stuck_spinner=(0.0005, 0.0005),
        avg_latency_ms=(300, 200),
        price=(500, 900),
    )
    assert (analysis.verdicts[0].ship, found(analysis)) == ("B", [])


def test_past_the_limit_the_columns_that_differ_are_read():
    log = worlds.winner(random())
    log = log.assign(**{f"x{at}": random(at + 9).normal(size=len(log)) for at in range(50)})
    log["zeta"] = (random(2).random(len(log)) < 0.01 + 0.04 * log.b) * 1
    assert "“zeta”" in question(judged(log)).title


def test_a_step_towards_the_reward_and_the_assignments_hash_hold_no_winner():
    log = worlds.winner(random())
    log["added_to_cart"] = log.converted | (random(2).random(len(log)) < 0.2 + 0.1 * log.b)
    log["hash_bucket"] = random(3).integers(50, size=len(log)) + 50 * log.b
    assert judged(log).verdicts[0].ship == "B"


@pytest.mark.parametrize("more", [{}, {"propensity": 0.5}])
def test_buyers_are_not_taken_for_the_traffic(more):
    log = worlds.winner(random(), rows=30_000, **more)
    log["order_value"] = log.converted * random(2).gamma(4, 10 - 2 * log.b)
    analysis = judged(log, "order_value", among_buyers=True)
    assert not [each for each in analysis.findings if "ratio" in each.kind]
    assert "sample-ratio" in [each.check for each in analysis.not_checked]


def test_a_lead_that_a_few_visitors_make_is_asked_about():
    log = worlds.visitors(random(), 30_000)
    source = random(2).choice(["search", "mail", "partner"], len(log), p=[0.6, 0.37, 0.03])
    rate = np.where(source == "partner", 0.8 * log.b, 0.08)
    log = log.assign(source=source, converted=(random(3).random(len(log)) < rate) * 1)
    asked = question(judged(log))
    assert "for which “source” is “partner”" in asked.message
    without, anyway = (judged(log, **dict([each])).verdicts[0] for each in answers(asked))
    assert (without.ship, anyway.ship) == (None, "B")
    log["converted"] |= (random(4).random(len(log)) < 0.03 * log.b) * 1  # and the rest gain too
    assert judged(log).verdicts[0].ship == "B"


@pytest.mark.parametrize(("others", "arms"), [("bandit", 3), ("train", 2)])
def test_a_holdout_in_its_own_column_is_an_arm(others, arms):
    log = worlds.winner(random())
    log["bucket"] = np.where(is_held := random(2).random(len(log)) < 0.2, "holdout", others)
    log.loc[is_held, "converted"] = (random(3).random(is_held.sum()) < 0.25) * 1
    analysis = judged(log)
    assert len(analysis.history.arms) == arms
    assert (analysis.verdicts[0].ship == "holdout") == (arms == 3)


def test_a_rare_flag_counts_on_a_visitors_later_rows_too():
    log = worlds.winner(random()).assign(user_id=range(8_000), zeta=0)
    again = log.assign(converted=0, zeta=(random(2).random(8_000) < 0.01 + 0.04 * log.b) * 1)
    assert "“zeta”" in question(judged(pd.concat([log, again]).sort_index(kind="stable"))).title
