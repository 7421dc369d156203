"""What the methods promise. Each test fails if the one device that keeps its promise is removed."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditcore as bc
from banditcore.decision.stopping import standing
from banditcore.evidence.totals import Totals
from banditcore.inference.boundary import PLANNED_Z, Clock
from banditcore.inference.posterior import pooled_posterior
from benchmarks.calibration_faults import DATES, SPLITS, counts

FIGURES = ["rate", "lift", "lift_low", "lift_high", "p_best", "expected_loss"]


def analysed(table, settings=None, **options):
    return bc.analyze(bc.read_log(table, **options), **settings or {})


def visits(seed, rows=12_000, days=14):
    rng = np.random.default_rng(seed)
    is_b = rng.random(rows) < 0.5
    day = DATES[np.arange(rows) * days // rows]
    return rng, is_b, pd.DataFrame({"date": day, "variant": np.where(is_b, "B", "control")})


def test_many_equal_arms_share_one_chance_of_a_false_win():
    """Bonferroni's correction."""
    rng = np.random.default_rng(0)
    successes = rng.binomial(1_000, 0.1, (300, 28, 40)).cumsum(axis=1)[:, 6:].astype(float)
    days = np.broadcast_to(np.arange(7.0, 29)[:, None], successes.shape)
    clock = Clock(days, 7 / days, np.nan * days, 0 * days)
    found = standing(Totals(1_000 * days, successes), 0, clock=clock)
    assert found.clear_winner.any(axis=1).mean() <= 0.03


def test_an_arm_with_one_huge_order_is_no_surer_than_its_own_rewards_say():
    """The floor on an arm's own variance."""
    lucky = np.append(np.zeros(999), 5_000.0)
    usual = np.tile([0.0] * 9 + [20.0], 100_000)
    pulls, sums, squares = (np.array([(x**k).sum() for x in (usual, lucky)]) for k in (0, 1, 2))
    belief = pooled_posterior(Totals(pulls, sums, squares)).belief
    assert belief.sd[1] >= lucky.std() / np.sqrt(len(lucky))


@pytest.mark.parametrize("each", [4, 8, 20])
def test_a_few_amounts_get_an_interval_as_wide_as_students(each):
    values = stats.norm.ppf((np.arange(each) + 0.5) / each)
    table = pd.DataFrame({"arm": ["control", "B"] * each, "profit": values.repeat(2) + 50})
    analysis = analysed(table.assign(step=table.index), {"ends": "end"}, goal="maximize")
    error = values.std(ddof=1) * np.sqrt(2 / each)
    students = stats.t.isf(stats.norm.sf(PLANNED_Z), 2 * each - 2) * error
    assert analysis.arms.difference_high.max() >= students


def test_noise_measured_from_a_few_days_is_widened_as_students_t_is():
    rng = np.random.default_rng(0)
    rates = 0.05 * rng.lognormal(0, 0.1, (1_500, 8, 2))
    group, day, arm = np.indices(rates.shape).reshape(3, -1)
    table = pd.DataFrame(
        {
            "experiment": group,
            "date": DATES[day],
            "variant": np.array(["control", "B"])[arm],
            "visitors": 200_000,
            "conversions": rng.binomial(200_000, rates).ravel(),
        }
    )
    arms = analysed(table, cumulative=False).arms
    assert ((arms.lift_low > 0) | (arms.lift_high < 0)).sum() <= 0.01 * len(rates)


@pytest.mark.parametrize("adds", [False, True])
def test_the_interval_holds_whether_effects_add_or_multiply(adds):
    baseline, share = np.linspace(0.3, 0.6, 28), np.linspace(0.5, 0.98, 28)
    rates = np.column_stack([baseline, baseline + 0.03 if adds else 1.1 * baseline])
    pulls = (1e7 * np.column_stack([1 - share, share])).round()
    table = pd.DataFrame({"date": DATES.repeat(2), "variant": ["control", "B"] * 28})
    table = table.assign(visitors=pulls.ravel(), conversions=(pulls * rates).round().ravel())
    arm = analysed(table, {"delay": 0}, cumulative=False).arms.set_index("arm").loc["B"]
    assert arm.lift_low < rates[:, 1].mean() / rates[:, 0].mean() - 1 < arm.lift_high
    assert arm.lift_high - arm.lift_low < 0.035


@pytest.mark.parametrize("name", ["reward", "revenue"])
def test_the_scale_of_the_rewards_changes_no_verdict(name):
    rng, is_b, table = visits(1)
    values = rng.beta(2, 5, len(table)) * np.where(is_b, 1, 0.96)
    whole, small = (analysed(table.assign(**{name: k * values})) for k in (1, 0.001))
    assert whole.verdicts[0].ship == small.verdicts[0].ship == "B"
    assert small.arms.lift_low.tolist() == pytest.approx(whole.arms.lift_low.tolist(), rel=1e-6)


def test_one_refund_moves_the_lift_by_no_more_than_its_amount():
    rng, rows = np.random.default_rng(2), 200_000
    day = np.arange(rows) * 28 // rows
    is_b = rng.random(rows) < np.where(day < 14, 0.02, 0.6)
    buys = rng.random(rows) < 0.03 * (1 + day / 14) * np.where(is_b, 1.3, 1)
    table = pd.DataFrame({"date": DATES[day], "variant": np.where(is_b, "B", "control")})
    revenue = buys * rng.lognormal(3, 0.3, rows)
    refunded = np.where(np.arange(rows) == np.flatnonzero(is_b)[0], -250, revenue)
    before, after = (analysed(table.assign(revenue=each)).arms for each in (revenue, refunded))
    assert after.lift.abs().max() == pytest.approx(before.lift.abs().max(), abs=0.01)


@pytest.mark.parametrize("paying", [0.45, 0.55])
def test_revenue_a_visitor_is_a_sum_however_many_rows_have_any(paying):
    rng = np.random.default_rng(3)
    visitor = np.arange(3_000).repeat(np.where(np.arange(3_000) % 2, 3, 2))
    revenue = (rng.random(len(visitor)) < paying) * rng.lognormal(3, 0.3, len(visitor))
    table = pd.DataFrame({"user_id": visitor, "variant": np.where(visitor % 2, "B", "control")})
    arms = analysed(table.assign(revenue=revenue)).arms.set_index("arm")
    spent = pd.Series(revenue).groupby(visitor).sum()
    assert arms.rate["B"] == pytest.approx(spent[1::2].mean(), rel=1e-3)


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_ratio_has_the_error_of_the_delta_method(with_ids):
    rng, _, table = visits(4)
    views = np.ceil(rng.lognormal(2, 1, len(table)))
    table = table[["variant"]].assign(
        views=views, clicks=rng.binomial(views.astype(int), rng.beta(1, 9, len(views)))
    )
    log = table.assign(user_id=table.index) if with_ids else table
    arms = analysed(log, cumulative=False).arms.set_index("arm")
    for name, rows in table.groupby("variant"):
        ratio = rows.clicks.sum() / rows.views.sum()
        error = np.sqrt(((rows.clicks - ratio * rows.views) ** 2).sum()) / rows.views.sum()
        belief = stats.beta(arms.ranking_alpha[name], arms.ranking_beta[name])
        assert (belief.mean(), belief.std()) == pytest.approx((ratio, error), rel=0.02)


def test_a_segment_that_explains_half_the_variance_narrows_the_interval_to_match():
    rng, _, table = visits(5)
    on_phone = rng.random(len(table)) < 0.5
    table["revenue"] = rng.normal(50 + 10 * on_phone, 5)
    table["device"] = np.where(on_phone, "phone", "desktop")
    within, plain = (
        analysed(table, **options).arms.eval("lift_high - lift_low").max()
        for options in ({}, {"segment": "", "ignore": "device"})
    )
    assert within / plain == pytest.approx(np.sqrt(0.5), rel=0.03)


def test_a_group_gives_the_same_figures_alone_as_among_others():
    def group(name, seed, rows, days):
        rng, is_b, table = visits(seed, rows, days)
        table["date"] += pd.to_timedelta(np.arange(rows) % 86_400 * (days < 5), "s")
        is_b &= rng.random(rows) < np.linspace(0.3, 1, rows)
        table["variant"] = np.where(is_b, "B", "control")
        table["device"] = rng.choice([f"{name}{each}" for each in range(2 + seed)], rows)
        table["user_id"] = rng.integers(rows // (1 + seed), size=rows)
        return table.assign(experiment=name, revenue=rng.exponential(9 + is_b) - 9 * (seed == 1))

    groups = {
        "x": group("x", 0, 900, 3),
        "y": group("y", 1, 30_000, 28),
        "z": group("z", 2, 4_000, 10),
    }
    together = analysed(pd.concat(groups.values(), ignore_index=True)).arms.set_index("group")
    for name, table in groups.items():
        alone = analysed(table).arms[FIGURES].to_numpy()
        np.testing.assert_allclose(together.loc[name, FIGURES].to_numpy(float), alone, rtol=1e-7)


def daily(seed=0, split="steady", days=28, **rates):
    return counts(np.random.default_rng(seed), SPLITS[split], **rates)[: 2 * days]


@pytest.mark.parametrize(
    ("days", "of_b", "settings", "ship"),
    [
        (2, 1.5, {}, None),
        (6, 1.5, {}, None),
        (7, 1.5, {}, "B"),
        (2, 1.5, {"min_days": 0}, "B"),
        (10, 1.5, {"min_days": 14}, None),
        (3, 1.5, {"ends": "end"}, "B"),
        (1, 0.5, {}, "control"),
    ],
)
def test_a_challenger_waits_a_week_and_harm_does_not(days, of_b, settings, ship):
    verdict = analysed(daily(days=days, of_b=of_b), settings, cumulative=False).verdicts[0]
    assert verdict.ship == ship
    if ship is None:
        assert verdict.days_needed == settings.get("min_days", 7) - days


def test_running_totals_that_start_late_are_as_old_as_their_counts_say():
    table = daily(of_b=1.3)
    table[["visitors", "conversions"]] = table.groupby("variant")[
        ["visitors", "conversions"]
    ].cumsum()
    assert analysed(table[-6:], cumulative=True).verdicts[0].ship == "B"
    assert analysed(table[:6], cumulative=True).verdicts[0].ship is None


def test_a_few_early_visits_do_not_start_the_first_week():
    table = daily(days=3, of_b=1.5)
    trial = table[:2].assign(date=table.date[0] - pd.Timedelta(days=9), visitors=4, conversions=0)
    assert analysed(pd.concat([trial, table]), cumulative=False).verdicts[0].ship is None


def test_a_planned_end_is_final_whatever_comes_after_it():
    table, end = daily(1, of_b=1.03), {"ends": "2026-03-15"}
    at_the_end, later = (analysed(each, end, cumulative=False) for each in (table[:28], table))
    assert analysed(table[:28], cumulative=False).verdicts[0].action == "continue"
    assert analysed(table[:26], end, cumulative=False).verdicts[0].action == "continue"
    assert at_the_end.verdicts[0].ship == later.verdicts[0].ship == "control"
    assert later.arms.lift_high.tolist() == pytest.approx(at_the_end.arms.lift_high.tolist())


def test_an_outage_and_a_new_arm_after_a_planned_end_change_nothing():
    table, end = daily(1, of_b=1.2), {"ends": "2026-03-15"}
    table.loc[(table.variant == "B") & (table.index >= 28), "conversions"] = 0
    later = analysed(pd.concat([table, table[-1:].assign(variant="new")]), end, cumulative=False)
    pd.testing.assert_frame_equal(later.arms, analysed(table[:28], end, cumulative=False).arms)
    assert later.verdicts[0].ship == "B"
    assert later.verdicts[0].scope == (
        "This leaves out all after 15 Mar. The test is taken to have reached its planned end."
    )


def test_each_group_ends_on_its_own_day_even_one_with_no_rows():
    table = daily(1, of_b=1.03)
    both = pd.concat([table[table.date != "2026-03-15"].assign(group="a"), table.assign(group="b")])
    analysis = analysed(both, {"ends": {"a": "2026-03-15"}}, cumulative=False)
    assert analysis.arms.groupby("group").pulls.sum().tolist() == [13 * 12_000, 28 * 12_000]
    assert analysis.verdicts[0].action == "stop"
    assert "stale" not in {each.check for each in analysis.findings}


@pytest.mark.parametrize("cap", [0.99, "1%"])
def test_a_cap_that_cuts_most_amounts_is_refused(cap):
    rng, _, table = visits(0)
    table["revenue"] = (rng.random(len(table)) < 0.1) * rng.lognormal(3, 1, len(table))
    with pytest.raises(bc.InputError, match="99%"):
        analysed(table, cap=cap)
    assert analysed(table, cap="99%").verdicts[0].scope == "The largest 1% of amounts are capped."


def test_a_covariate_is_used_unasked_only_under_a_clear_name_and_is_then_named():
    rng, is_b, table = visits(0)
    basket = rng.normal(60, 20, len(table)).clip(1) * np.where(is_b, 1.03, 1)
    table["revenue"] = basket + rng.uniform(3, 7, len(table))
    verdict = analysed(table.assign(pre_shipping_total=basket)).verdicts[0]
    assert verdict.challenger_lift == analysed(table).verdicts[0].challenger_lift > 0.02
    named = analysed(table.assign(pre_revenue=rng.random(len(table)))).verdicts[0]
    assert "The estimates allow for pre_revenue" in " ".join(named.caveats)


@pytest.mark.parametrize(("split", "control"), [("steady", "A"), ("creep", None)])
def test_only_a_fixed_split_makes_the_first_arm_the_control(split, control):
    table = daily(split=split).replace({"control": "A"})
    assert analysed(table, cumulative=False).verdicts[0].control == control
    assert analysed(table, {"control": ""}, cumulative=False).verdicts[0].control is None


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("min_days", -1),
        ("min_days", "soon"),
        ("delay", "3"),
        ("delay", "a while"),
        ("ends", "28/03/2026"),
        ("ends", "2025-03-28"),
        ("planned_split", "control=0.5"),
        ("planned_split", "control=half,B=half"),
        ("planned_split", {"control": 0.5, "Z": 0.5}),
        ("ends", {"nowhere": "end"}),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(setting, value):
    with pytest.raises(bc.InputError, match=setting):
        analysed(daily(), {setting: value}, cumulative=False)
