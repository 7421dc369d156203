"""A log's further columns: other outcomes, covariates and spare ones."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.errors import InputError
from banditcore.logs.options import Question
from banditcore.logs.others import choice


def visitors(rows=3000, **more):
    random = np.random.default_rng(5)
    converted = random.random(rows) < 0.2
    return pd.DataFrame(
        {
            "date": np.datetime64("2026-05-04") + np.arange(rows) * 14 // rows,
            "user_id": np.arange(rows),
            "variant": random.choice(["control", "B"], rows),
            "converted": converted.astype(int),
            "revenue": (converted * random.lognormal(3, 1, rows)).round(2),
            "latency_ms": random.integers(50, 400, rows),
            "unsubscribed": (random.random(rows) < 0.03).astype(int),
        }
        | more
    )


def daily(days=14):
    random = np.random.default_rng(6)
    pulls = random.integers(800, 1200, 2 * days)
    orders = random.binomial(pulls, 0.05)
    return pd.DataFrame(
        {
            "date": np.repeat(np.datetime64("2026-05-04") + np.arange(days), 2),
            "variant": ["control", "B"] * days,
            "visitors": pulls,
            "orders": orders,
            "refunds": random.binomial(orders, 0.2),
        }
    )


def outcomes(history):
    return {each.metric.name: each for each in history.records.outcomes} if history.records else {}


def roles(history):
    return {column.name: column.role for column in history.reading.columns}


def note(history, name):
    return next(column.note for column in history.reading.columns if column.name == name)


def by_arm(history, name):
    """Each arm's pulls and sum."""
    records, outcome = history.records, outcomes(history)[name]
    pulls = records.pulls if outcome.pulls is None else outcome.pulls
    rows = pd.DataFrame({"pulls": pulls, "sum": outcome.sums}).dropna()
    return rows.groupby(np.array(history.arms)[records.arm][rows.index]).sum().round(6)


def expected(log, name, pulls=None):
    arms = log.groupby("variant")
    sizes = arms[name].count() if pulls is None else arms[pulls].sum()
    return pd.DataFrame({"pulls": sizes, "sum": arms[name].sum()}).round(6)


def same(one, other):
    return one.index.tolist() == other.index.tolist() and np.allclose(one, other)


@pytest.fixture
def csv(read):
    return lambda log, sep=",", decimal=".", **options: read(
        log.to_csv(index=False, sep=sep, decimal=decimal), **options
    )


@pytest.mark.parametrize("form", ["csv", "semicolons", "jsonl", "frame", "shuffled"])
def test_one_reading_holds_rates_and_amounts(csv, read, form):
    log = visitors()
    lines = log.astype({"date": str}).to_json(orient="records", lines=True)
    history = {
        "csv": lambda: csv(log, reward="converted"),
        "semicolons": lambda: csv(log, ";", ",", reward="converted"),
        "jsonl": lambda: read(lines, reward="converted"),
        "frame": lambda: bc.read_log(log, reward="converted"),
        "shuffled": lambda: csv(log.sample(frac=1, random_state=1), reward="converted"),
    }[form]()
    metrics = [each.metric for each in history.records.outcomes]
    assert [(m.name, m.is_amount, m.goal, m.role, m.combine) for m in metrics] == [
        ("revenue", True, "maximize", "guardrail", "sum"),
        ("latency_ms", True, "minimize", "guardrail", "mean"),
        ("unsubscribed", False, "minimize", "guardrail", None),
    ]
    assert all(same(by_arm(history, m.name), expected(log, m.name)) for m in metrics)


@pytest.mark.parametrize(
    ("name", "role", "goal"),
    [
        ("refund_amount", "guardrail", "minimize"),
        ("Errors", "guardrail", "minimize"),
        ("ad_spend", "guardrail", "minimize"),
        ("spend", "outcome", None),
        ("session_duration", "outcome", None),
        ("crash_free", "guardrail", "maximize"),
        ("added_to_cart", "guardrail", "maximize"),
        ("payment_errors_7d", "guardrail", "minimize"),
        ("failed_logins", "guardrail", "minimize"),
        ("cost_per_click", "guardrail", "minimize"),
        ("latency_to_first_token", "guardrail", "minimize"),
        ("page_load_duration", "guardrail", "minimize"),
        ("merch_revenue", "guardrail", "maximize"),
        ("days_to_churn", "outcome", None),
        ("timeToCrash", "outcome", None),
        ("clicks_per_purchase", "outcome", None),
        ("profit_loss", "outcome", None),
        ("errors_fixed", "outcome", None),
        ("revenue_after_refunds", "outcome", None),
        ("accidental_clicks", "outcome", None),
        ("subscription_duration", "outcome", None),
        ("rating", "outcome", None),
        ("pre_revenue", "covariate", None),
        ("prior_orders", "covariate", None),
        ("lastMonthSpend", "covariate", None),
        ("sessions_before", "covariate", None),
        ("prior_30d_spend", "covariate", None),
        ("pre_shipping_total", "spare", None),
        ("pre_refund_revenue", "spare", None),
        ("spend_last_30d", "spare", None),
        ("pre_orders", "guardrail", "maximize"),
        ("price_before_tax", "spare", None),
        ("expected_reward", "unused", None),
        ("ucb_score", "unused", None),
        ("posterior_mean", "unused", None),
        ("cumulative_revenue", "unused", None),
        ("error_code", "spare", None),
        ("predicted_revenue", "spare", None),
        ("position", "spare", None),
        ("shoe_size", "spare", None),
    ],
)
def test_a_name_says_what_a_column_of_numbers_is(name, role, goal):
    log = visitors(200).iloc[:, :4].assign(**{name: np.arange(200) % 7 + 1})
    column = bc.read_log(log, reward="converted").reading.columns[-1]
    assert (column.role, column.metric and column.metric.goal) == (role, goal)


def test_what_only_a_few_visitors_spend_is_income():
    log = visitors().rename(columns={"revenue": "spend"})
    assert outcomes(bc.read_log(log, reward="converted"))["spend"].metric.goal == "maximize"


def test_an_outcome_that_starts_after_the_first_rows_is_read(csv):
    log = visitors(refund_amount=np.where(np.arange(3000) > 2900, 12.5, np.nan))
    history = csv(log, reward="converted")
    assert same(by_arm(history, "refund_amount"), expected(log.fillna(0), "refund_amount"))


def test_a_missing_time_does_not_count_and_a_bad_cell_loses_no_row(csv):
    log = visitors()
    log["latency_ms"] = log.latency_ms.where(log.index % 2 == 0)
    damaged = log.astype({"latency_ms": object})
    damaged.loc[1, "latency_ms"] = "slow"
    history = csv(damaged, reward="converted")
    assert same(by_arm(history, "latency_ms"), expected(log, "latency_ms"))
    assert history.reading.skipped.count == 0
    assert any("“latency_ms” is not a number on 1 row" in each for each in history.reading.notes)


def test_errors_count_on_the_rows_that_have_no_reward(csv):
    log = visitors(error=(np.arange(3000) % 50 == 0).astype(int))
    log["converted"] = log.converted.where(log.error == 0)
    history, alone = csv(log, reward="converted"), csv(log.iloc[:, :4])
    assert same(by_arm(history, "error"), expected(log, "error"))
    assert history.pulls[history.last].tolist() == alone.pulls[alone.last].tolist()
    assert history.reading.anomalies == alone.reading.anomalies
    assert (history.reading.rows, history.reading.skipped.count) == (2940, 60)


def test_a_result_takes_the_cells_of_its_decision(csv):
    pulls = visitors(100).assign(event_id=np.arange(100))[["event_id", "variant", "latency_ms"]]
    results = pulls.drop(columns="latency_ms").assign(reward=np.arange(100) % 2)
    history = csv(pd.concat([pulls, results]).astype({"latency_ms": "Int64"}))
    assert same(by_arm(history, "latency_ms"), expected(pulls, "latency_ms"))


def test_a_stream_counts_a_value_once(csv):
    log = visitors(400)[["variant", "converted", "revenue", "latency_ms"]]
    views = log.assign(event="view", revenue=np.nan)
    stream = pd.concat([views, log[log.converted == 1].assign(event="purchase")]).sort_index()
    history = csv(stream.drop(columns="converted"), reward="")
    for name in ("revenue", "latency_ms"):
        assert same(by_arm(history, name), expected(log, name))


def test_a_part_without_a_column_does_not_count_for_it(named):
    log = visitors()
    parts = [log[:1000].drop(columns="revenue"), log[1000:]]
    files = [named(part.to_csv(index=False), f"{n}.csv") for n, part in enumerate(parts)]
    history = bc.read_log(files, reward="converted")
    assert same(by_arm(history, "revenue"), expected(log[1000:], "revenue"))


def test_counts_hold_rates_spreads_and_denominators(csv):
    log = daily()
    log = log.assign(revenue=log.orders * 30.5, revenue_sd=9.0, aov=30.5, aov_sd=11.0)
    log = log.assign(mean_latency=200.0, latency_sd=40.0, latency_count=log.visitors // 2)
    history = csv(log.assign(cvr=(log.orders / log.visitors).round(4)), successes="orders")
    found = outcomes(history)
    assert list(found) == ["refunds", "revenue", "aov", "mean_latency"]
    assert same(by_arm(history, "refunds"), expected(log, "refunds", "visitors"))
    assert same(by_arm(history, "revenue"), expected(log, "revenue", "visitors"))
    assert same(by_arm(history, "aov"), expected(log, "revenue", "orders"))
    latency = found["mean_latency"]
    assert latency.pulls.sum() == log.latency_count.sum()
    assert np.allclose(latency.squares, latency.pulls * 200**2 + (latency.pulls - 1) * 40**2)
    assert [roles(history)[name] for name in ("aov_sd", "latency_count", "cvr")] == [
        "spread",
        "denominator",
        "unused",
    ]


def test_amounts_with_no_spread_are_only_compared(csv):
    log = daily().assign(revenue=lambda log: log.orders * 30.5)
    history = csv(log, successes="orders")
    assert np.allclose(sorted(history.records.spare["revenue"]), sorted(log.revenue / log.visitors))
    assert "spread" in note(history, "revenue")
    with pytest.raises(InputError, match=r"cannot be a guardrail.*revenue_sd"):
        csv(log, guardrail="revenue")


@pytest.mark.parametrize("running", [["refunds"], []])
def test_running_totals_become_what_each_row_added(csv, running):
    log = daily()
    summed = ["visitors", "orders", *running]
    history = csv(log.assign(**log.groupby("variant")[summed].cumsum()), successes="orders")
    assert history.reading.shape == "totals"
    assert same(by_arm(history, "refunds"), expected(log, "refunds", "visitors"))


def test_a_wide_table_holds_each_arms_outcomes(csv):
    log = daily()
    wide = log.pivot(index="date", columns="variant")
    wide.columns = [f"{arm}_{measure}" for measure, arm in wide.columns]
    history = csv(wide.reset_index().assign(errors=np.arange(14)), guardrail="B_refunds:lower:5%")
    assert same(by_arm(history, "refunds"), expected(log, "refunds", "visitors"))
    assert outcomes(history)["refunds"].metric.margin == 0.05
    assert (roles(history)["control_refunds"], roles(history)["errors"]) == ("guardrail", "unused")


def test_a_join_brings_the_outcomes_of_both_logs(named):
    log = visitors(600).rename(columns={"user_id": "decision_id"})
    decisions = log[["decision_id", "variant", "latency_ms"]]
    halves = log[log.converted == 1].assign(revenue=lambda log: log.revenue / 2, coupon="none")
    rewards = pd.concat([halves.assign(order_id=halves.index * 2 + part) for part in (0, 1, 1)])
    rewards = rewards[["order_id", "decision_id", "converted", "revenue", "coupon"]]
    first, second = (named(each.to_csv(index=False)) for each in (decisions, rewards))
    history = bc.read_log(first, join=second, guardrail="revenue")
    assert history.successes[history.last].sum() == log.converted.sum()
    for name in ("revenue", "latency_ms"):  # two orders a buyer, and one of them logged twice
        assert same(by_arm(history, name), expected(log, name))
    assert roles(history) == {
        "decision_id": "event_id",
        "variant": "arm",
        "latency_ms": "guardrail",
        "order_id": "unused",
        "converted": "reward",
        "revenue": "guardrail",
        "coupon": "unused",
    }


def test_options_declare_guardrails_covariates_and_columns_to_ignore(csv):
    history = np.where(np.arange(3000) % 3, np.arange(3000) % 11, np.nan)
    log = visitors(history=history, **{"p95:load": np.arange(3000) % 9})
    guardrails = ["revenue", "Latency MS:lower:10%", "p95:load:lower"]
    found = csv(log, guardrail=guardrails, covariate="history", ignore="unsubscribed")
    assert found.metric.name == "converted"  # and no question, since revenue is spoken for
    assert [(m.name, m.goal, m.margin) for m in (e.metric for e in found.records.outcomes)] == [
        ("revenue", "maximize", None),
        ("latency_ms", "minimize", 0.1),
        ("p95:load", "minimize", None),
    ]
    assert np.array_equal(found.records.covariates["history"], history, equal_nan=True)
    assert list(roles(found)) == list(log)
    assert roles(found)["unsubscribed"] == "ignored"


def test_an_ignored_column_takes_no_role(csv):
    history = csv(visitors(), ignore=["revenue", "user_id", "date"])
    assert history.reading.roles == {"arm": "variant", "reward": "converted"}


def test_a_guardrail_of_unknown_direction_is_asked_about(csv):
    log = visitors(stars=np.arange(3000) % 5)
    with pytest.raises(Question) as asked:
        csv(log, guardrail=["revenue:higher:2.5%", "stars"])
    answer = asked.value.answers["less is better"]
    assert answer == {"guardrail": ["revenue:higher:2.5%", "stars:lower"]}
    assert outcomes(csv(log, **answer))["stars"].metric.goal == "minimize"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"guardrail": "nothing"}, "has no column “nothing”"),
        ({"covariate": "nothing"}, "has no column “nothing”"),
        ({"ignore": "nothing"}, "has no column “nothing”"),
        ({"guardrail": "revenue:up"}, "COLUMN:higher or COLUMN:lower"),
        ({"guardrail": "revenue:higher:10"}, "in percent"),
        ({"guardrail": "revenue:higher:-1%"}, "in percent"),
        ({"guardrail": ["revenue:higher", "revenue:lower"]}, "named twice"),
        ({"guardrail": "theme"}, "holds text"),
        ({"covariate": "theme"}, "holds text"),
        ({"covariate": "converted"}, "cannot be named for"),
        ({"guardrail": "revenue", "covariate": "revenue"}, "named for both"),
        ({"ignore": "converted"}, "named for both"),
        ({"reward": ["converted", "revenue"]}, "takes one column.*guardrail"),
        ({"among_buyers": True}, "an amount such as an order's value"),
    ],
)
def test_bad_options_get_a_clear_error(options, cause):
    with pytest.raises(InputError, match=cause):
        bc.read_log(visitors(200, theme="dark"), **{"reward": "converted"} | options)


def test_two_rewards_on_the_command_line_are_refused(cli, tmp_path):
    visitors(200).to_csv(tmp_path / "log.csv", index=False)
    result = cli("analyze", tmp_path / "log.csv", "--reward", "converted", "--reward", "revenue")
    assert "--reward takes one column" in result.err


def test_a_file_of_beliefs_takes_no_guardrail(read):
    with pytest.raises(InputError, match="not a file of beliefs"):
        read("arm,alpha,beta,cost\nA,2,3,1\nB,3,2,2\n", guardrail="cost")


def test_spare_columns_are_kept_unless_they_cannot_matter(csv):
    rows = np.arange(3000)
    log = visitors(
        shoe_size=rows % 9 + 36.5,
        company_id=[f"c{row % 2500}" for row in rows],
        theme=np.where(rows < 2500, "light", "dark"),
        build=409,
        trace_id=rows * 7,
        comment=[
            f"The visitor wrote at some length about thing {row // 3 * 2 + row % 2}" for row in rows
        ],
    )
    history = csv(log, reward="converted")
    spare = history.records.spare
    assert {name: values.dtype.name for name, values in spare.items()} == {
        "shoe_size": "float32",
        "company_id": "int32",
        "theme": "int32",
    }
    assert np.array_equal(spare["shoe_size"], log.shoe_size)
    assert np.array_equal(spare["company_id"], pd.factorize(log.company_id)[0])
    assert [note(history, name) for name in ("build", "trace_id", "comment")] == [
        "It is the same on every row.",
        "It differs on every row.",
        "It holds free text.",
    ]


def test_a_count_of_more_than_one_a_pull_is_still_compared():
    history = bc.read_log(daily().assign(errors=lambda log: 3 * log.visitors + log.orders))
    assert roles(history)["errors"] == "spare"


def test_any_count_can_be_named_as_a_guardrail():
    log = daily().assign(stuck_spinner=np.arange(28) % 5)
    history = bc.read_log(log, successes="orders", guardrail="stuck_spinner:lower")
    assert same(by_arm(history, "stuck_spinner"), expected(log, "stuck_spinner", "visitors"))


def test_the_number_of_spare_columns_is_bounded():
    noise = {f"x{number}": np.arange(200) % (number + 2) for number in range(50)}
    history = bc.read_log(visitors(200, **noise), reward="converted")
    assert len(history.records.spare) == choice.MAX_FOUND["spare"]
    unread = [each for each in history.reading.columns if each.is_unchecked]
    assert len(unread) == 18 and "Only 32 spare columns" in unread[0].note
    assert f"No harm was looked for in “{unread[0].name}”" in bc.analyze(history).verdicts[0].scope


def test_a_log_with_no_further_columns_keeps_no_records():
    assert bc.read_log(visitors(build=1)[["date", "variant", "converted", "build"]]).records is None


def test_the_json_accounts_for_every_column(csv):
    result = bc.analyze(csv(visitors(200), reward="converted")).to_dict()
    columns = {column["name"]: column for column in result["reading"]["columns"]}
    assert list(columns) == list(visitors(1))
    assert sorted(columns["variant"]["samples"]) == ["B", "control"]
    assert [columns[name]["role"] for name in ("variant", "converted", "revenue")] == [
        "arm",
        "reward",
        "guardrail",
    ]


def orders():
    log = visitors()
    return log.assign(revenue=log.revenue.where(log.converted == 1))


def test_an_order_value_is_judged_a_visitor_or_an_order(csv):
    log = orders()
    with pytest.raises(Question) as asked:
        csv(log, reward="revenue")
    a_visitor, an_order, _ = asked.value.answers.values()
    for answer, table in ((a_visitor, log.fillna(0)), (an_order, log)):
        history = csv(log, reward="revenue", **answer)
        found = np.c_[history.pulls[history.last], history.successes[history.last]]
        assert np.allclose(found, expected(table, "revenue"))
        assert not (history.reading.anomalies or history.reading.skipped.count)
        assert same(by_arm(history, "converted"), expected(log, "converted"))
        beside = history.judged_by("converted")
        assert same(by_arm(beside, "revenue"), expected(log.fillna(0), "revenue"))


def test_an_order_value_beside_the_main_metric_is_judged_a_visitor(csv):
    history = csv(orders(), reward="converted")
    assert same(by_arm(history, "revenue"), expected(orders().fillna(0), "revenue"))


def assert_alike(one, other):
    # The vague prior of amounts is set from all the rows that were read, whatever their dates.
    beliefs = ["mu", "sigma"] if one.whole else []
    frames = (each.to_frame().drop(columns=beliefs, errors="ignore") for each in (one, other))
    pd.testing.assert_frame_equal(*frames)
    assert (one.metric, one.reading.anomalies) == (other.metric, other.reading.anomalies)
    assert one.reading.roles == other.reading.roles
    assert roles(one) == roles(other)
    assert outcomes(one).keys() == outcomes(other).keys()
    for name, outcome in outcomes(one).items():
        assert outcome.metric == outcomes(other)[name].metric
        assert same(by_arm(one, name), by_arm(other, name))
    if one.decisions or other.decisions:
        assert np.array_equal(one.decisions.reward, other.decisions.reward)
    first, second = (bc.analyze(each).to_dict()["verdicts"] for each in (one, other))
    assert [each["headline"] for each in first] == [each["headline"] for each in second]


@pytest.mark.parametrize("name", ["revenue", "latency_ms", "unsubscribed"])
@pytest.mark.parametrize("dates", [{}, {"until": "2026-05-12"}, {"since": "2026-05-07"}])
def test_judging_by_a_metric_is_reading_it_as_the_reward(name, dates):
    log = visitors(propensity=0.5, experiment=np.arange(3000) % 2, device=["a", "b", "c"] * 1000)
    log["latency_ms"] = log.latency_ms.where(log.index % 40 > 0)
    options = dates | {"guardrail": ["latency_ms:lower:10%", "unsubscribed:lower"]}
    history = bc.read_log(log, reward="converted", **options)
    switched = history.judged_by(name)
    assert_alike(switched, bc.read_log(log, reward=name, **options))
    assert_alike(switched.judged_by("converted"), history)


def test_counts_are_judged_by_another_metric():
    history = bc.read_log(daily(), successes="orders")
    assert_alike(
        history.judged_by("refunds"), bc.read_log(daily(), reward="refunds", goal="minimize")
    )


def test_counts_of_amounts_are_judged_by_their_totals():
    log = daily().assign(revenue=lambda log: log.orders * 30.5, revenue_sd=9.0)
    switched = bc.read_log(log, successes="orders").judged_by("revenue")
    pd.testing.assert_frame_equal(
        switched.to_frame(), bc.read_log(log, reward="revenue").to_frame()
    )


def test_a_skipped_row_has_an_unknown_reward_under_another_metric(csv):
    log = visitors(200)
    log.loc[7, "variant"] = None
    (lost,) = csv(log, reward="converted").judged_by("revenue").reading.anomalies
    assert np.array_equal(lost.rows.outcomes, [[1, np.nan]], equal_nan=True)


def test_a_cap_stays_with_its_metric():
    history = bc.read_log(visitors(), reward="revenue", cap=500).judged_by("latency_ms")
    assert history.metric.cap is None
    assert history.judged_by("revenue").metric.cap.value == 500


def test_judging_by_no_metric_names_those_there_are():
    with pytest.raises(InputError, match=r"no metric “profit”.*revenue"):
        bc.read_log(visitors(200), reward="converted").judged_by("profit")
