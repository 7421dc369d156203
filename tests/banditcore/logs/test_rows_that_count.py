"""Unused columns that change what a row counts for: flags, statuses, weights and repeated ids."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.reduce import reduce_log

ROWS = 600
ODD = np.arange(ROWS) % 7 == 0


@pytest.fixture
def log():
    rows = np.arange(ROWS)
    return pd.DataFrame(
        {
            "timestamp": pd.date_range("2026-03-01", periods=ROWS, freq="23min"),
            "variant": np.where(rows % 2, "B", "A"),
            "converted": (rows % 5 == 0).astype(int),
        }
    )


def sums(log, weight=1, reward="converted"):
    table = pd.DataFrame({"n": weight, "s": weight * log[reward]}).groupby(log.variant).sum()
    return {arm: (n, s) for arm, n, s in table.itertuples()}


def answers(log, **options):
    with pytest.raises(bc.Question) as asked:
        bc.read_log(log, **options)
    return list(asked.value.answers.values())


@pytest.mark.parametrize(
    ("column", "usual", "odd"),
    [
        ("is_bot", 0, 1),
        ("valid", True, False),
        ("qa", "", "x"),
        ("state", "paid", "Cancelled"),
        ("origin", "web", "internal"),
        ("period", "test", "pre"),
        ("user_type", "new", "employee"),
    ],
)
def test_a_column_that_may_set_rows_apart_is_asked_about(log, totals, column, usual, odd):
    log[column] = np.where(ODD, odd, usual)
    likeliest, every, *_ = answers(log)
    history = bc.read_log(log, **likeliest)
    assert totals(history) == sums(log[~ODD])
    assert column == "user_type" or history.reading.columns[-1].role == "filter"
    assert "leaves out 86 of 600 rows" in " ".join(history.reading.notes)
    assert totals(bc.read_log(log, **every)) == totals(bc.read_log(log, where="")) == sums(log)


def test_rows_with_a_date_of_deletion(log, totals):
    log["deleted_at"] = log.timestamp.astype(str).where(ODD)
    assert totals(bc.read_log(log, **answers(log)[0])) == sums(log[~ODD])


def test_two_flags_are_asked_about_together(log, totals):
    log = log.assign(is_bot=ODD, is_test=log.index % 9 == 0)
    both, every, bots_alone, *_ = answers(log)
    assert totals(bc.read_log(log, **every)) == sums(log)
    assert answers(log, **bots_alone)[0] == both
    assert totals(bc.read_log(log, **both)) == sums(log[~(log.is_bot | log.is_test)])


def test_a_flag_that_is_first_raised_after_the_sample(log, read):
    log = pd.concat([log.drop(columns="timestamp").sample(frac=1, random_state=1)] * 5)
    text = log.assign(excluded=np.arange(len(log)) > 2900).to_csv(index=False)
    with pytest.raises(bc.Question, match=r"“True” on 3\.3% of the rows"):
        read(text)


def test_plain_traits_constant_flags_and_labels_of_arms_need_no_question(log, totals):
    role = log.variant.map({"A": "baseline", "B": "test"})
    log = log.assign(is_bot=0, is_returning=ODD, source=np.where(ODD, "ads", "mail"), role=role)
    assert totals(bc.read_log(log)) == sums(log)


def test_conditions_combine_and_apply_to_reduce(log, totals):
    log["shop"] = np.resize(["x", "y", "z"], ROWS)
    for where in (["shop=x", "Shop=Y"], "shop!=z"):
        assert totals(bc.read_log(log, where=where)) == sums(log[log.shop != "z"])
    assert reduce_log(log, "1d", where="shop=x").rows == ROWS // 3


@pytest.mark.parametrize(
    ("where", "cause"),
    [("variant", "takes COLUMN=VALUE"), ("shop=x", "no column “shop”"), ("variant=C", "None of")],
)
def test_a_condition_that_cannot_be_met(log, where, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.read_log(log, where=where)


@pytest.mark.parametrize("column", ["weight", "n_users", "sample_rate"])
def test_a_weight_is_asked_about(log, totals, column):
    weight = np.where(ODD, 10, 1)
    log[column] = 1 / weight if column == "sample_rate" else weight
    assert answers(log) == [{"weight": column}, {"pulls": ""}]
    assert totals(bc.read_log(log, weight=column)) == sums(log, weight)
    assert totals(bc.read_log(log, pulls="")) == sums(log)


@pytest.mark.parametrize("weight", [60 + np.arange(ROWS) % 31, np.where(ODD, 0.2, 0.8)])
def test_the_weight_of_a_body_or_of_an_arm_is_none(log, totals, weight):
    assert totals(bc.read_log(log.assign(weight=weight))) == sums(log)


def test_frequencies_of_ratings_equal_the_single_ratings(totals):
    table = pd.DataFrame({"variant": [*"AAABBB"], "rating": [1, 3, 5] * 2})
    table["count"] = [30, 50, 20, 10, 40, 60]
    weighted = bc.read_log(table, **answers(table)[0])
    single = table.loc[table.index.repeat(table.pop("count"))].sample(frac=1, random_state=1)
    single = bc.read_log(single, reward="rating")
    assert totals(weighted) == totals(single) == {"A": (100, 280), "B": (110, 430)}
    assert weighted.belief.sigma[weighted.last] == pytest.approx(single.belief.sigma[single.last])


@pytest.mark.parametrize("options", [{"weight": "Freq"}, {"pulls": "Freq", "rate": "converted"}])
def test_the_rows_of_frequencies_are_no_periods(read, options):
    log = "arm,converted,Freq\nA,yes,58\nA,no,142\nB,yes,91\nB,no,109\n"
    arms = bc.analyze(read(log, **options)).to_dict()["arms"]
    assert sorted(arm["rate"] for arm in arms) == pytest.approx([0.29, 0.455], abs=0.01)


def test_a_pull_that_was_logged_again_later(log, totals):
    log["request_id"] = [f"r{row}" for row in log.index]
    again = log[ODD].assign(timestamp=log.timestamp + pd.Timedelta("4s"))
    both = pd.concat([log, again]).sort_values("timestamp")
    assert totals(bc.read_log(both, **answers(both)[0])) == sums(log)
    assert totals(bc.read_log(both, event_id="")) == sums(both)


def test_a_pull_that_was_logged_again_with_its_reward(log, totals):
    log["decision_id"] = log.index
    later = log[log.converted == 1].assign(timestamp=log.timestamp + pd.Timedelta("1h"))
    both = pd.concat([log.assign(converted=0), later])
    assert totals(bc.read_log(both, **answers(both)[0])) == sums(log)


def test_a_second_test_that_starts_after_the_sample(log, read):
    log = pd.concat([log.drop(columns="timestamp").sample(frac=1, random_state=1)] * 5)
    with pytest.raises(bc.Question, match="separate test"):
        read(log.assign(exp=np.repeat(["x", "y"], [2500, 500])).to_csv(index=False))


def test_amounts_in_several_units(log):
    log = log.drop(columns="converted").assign(latency=log.index % 9 + 2)
    assert answers(log.assign(unit=np.where(ODD, "s", "ms")), reward="latency")[0] == {
        "group": ["unit"]
    }
    priced = log.assign(revenue=np.where(ODD, "12.50 EUR", "$11.00"))
    assert answers(priced) == [{"amounts": True}]


def test_tests_that_follow_each_other_under_any_heading(log):
    assert answers(log.assign(launch=np.repeat(["hero", "footer"], 300)))[0] == {"group": "launch"}
    assert len(bc.read_log(log.assign(when=np.repeat(["March", "April"], 300))).arms) == 2
