"""Rewards such as revenue and latency, in every shape of log."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc


@pytest.fixture
def sales():
    random, rows = np.random.default_rng(5), 6000
    revenue = np.where(random.random(rows) < 0.1, random.lognormal(3, 1, rows).round(2), 0)
    days, arms = np.arange(rows) * 12 // rows, random.choice(["a", "b"], rows)
    return pd.DataFrame({"day": days, "arm": arms, "revenue": revenue})


def assert_holds(history, sales):
    sums = sales.assign(square=sales.revenue**2).groupby("arm")[["revenue", "square"]].sum()
    assert history.is_amount and history.reading.skipped.count == 0
    assert history.pulls[history.last].tolist() == sales.groupby("arm").size().tolist()
    np.testing.assert_allclose(np.c_[history.successes, history.squares][history.last], sums)


@pytest.mark.parametrize("name", ["revenue", "reward", "Revenue (USD)"])
def test_single_amounts_need_no_question(sales, name):
    assert_holds(bc.read_log(sales.rename(columns={"revenue": name})), sales)


@pytest.mark.parametrize(
    "statistics",
    [
        {"count": "size", "mean": "mean", "variance": "var"},
        {"visitors": "size", "avg_revenue": "mean", "revenue_sd": "std"},
        {"n": "size", "total_revenue": "sum", "std": "std"},
        {"n": "size", "revenue": "sum", "sum_of_squares": lambda values: (values**2).sum()},
    ],
)
@pytest.mark.parametrize("is_running", [False, True])
def test_counts_with_a_spread_give_the_same_sums(sales, statistics, is_running):
    days = (
        sales[sales.day <= day if is_running else sales.day == day].assign(day=day)
        for day in range(12)
    )
    counts = pd.concat(days).groupby(["day", "arm"]).revenue.agg(**statistics)
    history = bc.read_log(counts, goal="maximize" if "mean" in statistics else None)
    assert_holds(history, sales)
    assert history.reading.shape == ("totals" if is_running else "counts")


def test_amounts_that_begin_after_the_first_rows_are_not_bad_rows(sales):
    sales.loc[:4000, "revenue"] = np.sign(sales.revenue)
    assert_holds(bc.read_log(sales.rename(columns={"revenue": "reward"})), sales)


@pytest.mark.parametrize(
    ("name", "rewards", "is_amount"),
    [
        ("reward", "-4.5 1.1 2.8", True),
        ("reward", "0.4 0.7 1.05", True),
        ("reward", "1 3 5 4", True),
        ("reward", "0 5 0 5", True),
        ("amount", "0 1 1", True),
        ("revenue", "0.2 0.1", True),
        ("reward", "0.2 0.1", False),
        ("reward", "1 -1 1", False),
    ],
)
def test_what_is_plainly_an_amount(read, name, rewards, is_amount):
    history = read(f"arm,{name}\n" + "".join(f"a,{reward}\n" for reward in rewards.split()))
    assert (history.is_amount, history.reading.skipped.count) == (is_amount, 0)


def test_money_is_read_as_it_is_typed(read, totals):
    log = 'arm,profit\na,$12.50\na,"$1,200.00"\na,-$4\na,1-\na,($3.00)\na,7 €\n'
    assert totals(read(log, amounts=True)) == {"a": (6, 1211.5)}


def test_a_spread_belongs_to_its_own_measure(read, totals):
    log = "arm,n,mean_latency,sd_latency,mean_revenue,sd_revenue\na,2,100,10,3,1\n"
    with pytest.raises(bc.Question, match=r"mean_latency.*\n.*mean_revenue"):
        read(log)
    assert read(log, rate="mean_revenue").squares[-1] == pytest.approx(2 * 3**2 + 1)
    assert not read("arm,n,ctr,latency_sd\na,100,0.25,40\n").is_amount


@pytest.mark.parametrize("spread", ["variance\na,100,0.2,0.16", "sd\na,100,0.2,0.04"])
def test_the_spread_that_a_rate_implies_leaves_it_a_rate(read, totals, spread):
    history = read("arm,n,mean_reward," + spread)
    assert (history.is_amount, totals(history)) == (False, {"a": (100, 20)})


def test_a_row_with_no_spread_is_skipped_unless_it_is_one_pull(read, totals, skipped):
    history = read("arm,n,mean,sd\na,10,4,2\nb,1,7,\nc,5,3,\n", goal="maximize")
    assert totals(history) == {"a": (10, 40), "b": (1, 7)}
    assert skipped(history) == {4: "sd is missing"}


@pytest.mark.parametrize(
    ("log", "options"),
    [
        ("model,cost\na,0.02\nb,0.07", {}),
        ("model,spend\na,120\nb,340", {"threshold": 200}),
        ("arm,bounced\na,0\nb,1", {}),
        ("arm,sessions,bounces\na,10,3\nb,10,5", {}),
        ("arm,n,error_rate\na,10,0.3\nb,10,0.5", {}),
        ("arm,reward,val_loss\na,1,0.3\nb,0,0.5", {"reward": "val_loss"}),
    ],
)
def test_a_cost_is_never_maximised_unasked(read, log, options):
    with pytest.raises(bc.Question) as asked:
        read(log, **options)
    assert list(asked.value.answers.values()) == [{"goal": "minimize"}, {"goal": "maximize"}]
    history = read(log, goal="minimize", **options)
    assert history.goal == "minimize" and history.reading.sentence.endswith("Less is better.")


@pytest.mark.parametrize(("spread", "sigmas"), [("sigma", [4, 1]), ("variance", [2, 1])])
def test_gaussian_states_are_kept_as_logged(read, skipped, spread, sigmas):
    history = read(f"step,arm,mu,{spread},pulls\n0,a,0,4,0\n1,a,-2.5,1,16\n2,a,3,0,17\n")
    assert (history.belief.mu.tolist(), history.belief.sigma.tolist()) == ([0, -2.5], sigmas)
    assert (history.pulls.tolist(), skipped(history)) == ([0, 16], {4: "σ is zero or negative"})


def test_purchases_in_a_stream_of_views_add_their_revenue(read):
    history = read("arm,event,revenue\na,view,\na,view,\na,purchase,30\na,view,\na,purchase,12\n")
    assert [each[-1] for each in (history.pulls, history.successes, history.squares)] == [
        3,
        42,
        1044,
    ]
