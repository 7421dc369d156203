"""What a join makes of several rewards for one decision, and of those that it cannot count."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.logs.limits import Allowance
from banditcore.logs.options import LogOptions
from banditcore.logs.read import OpenLog

START, MINUTE = pd.Timestamp("2026-05-04"), pd.Timedelta(minutes=1)
FOUR = pd.DataFrame({"user_id": range(4), "arm": list("abab"), "timestamp": START})


def shop(control=0.20, challenger=0.14):
    """A visitor every two minutes for 12 days, and an order ten minutes later for some."""
    random, size = np.random.default_rng(1), 9000
    visits = pd.DataFrame({"user_id": np.arange(size).astype(str)})
    visits["variant"] = random.choice(["control", "B"], size)
    visits["timestamp"] = START + 2 * MINUTE * np.arange(size)
    orders = visits[random.random(size) < np.where(visits.variant == "B", challenger, control)]
    return visits, orders.assign(timestamp=orders.timestamp + 10 * MINUTE).reset_index(drop=True)


def judged(visits, orders, **options):
    history = bc.read_log(visits, join=orders.drop(columns="variant"), window="1h", **options)
    result = bc.analyze(history).to_dict()
    warned = {each["title"] for each in result["findings"] if each["severity"] != "note"}
    return result["verdicts"][0], warned


def orders_of(users, minutes, values, column="revenue", **more):
    when = [START + each * MINUTE for each in minutes]
    return pd.DataFrame({"user_id": users, "timestamp": when, column: values, **more})


@pytest.mark.parametrize(
    ("combine", "of_a", "of_b"),
    [(None, 55, 0), ("sum", 55, 0), ("mean", 27.5, 0), ("max", 30, 80.5), ("first", 25, 80.5)],
)
def test_repeat_orders_and_refunds_add_up_unless_told_otherwise(totals, combine, of_a, of_b):
    orders = orders_of([0, 0, 1, 1], [9, 2, 3, 8], [30, 25, 80.5, -80.5])
    history = bc.read_log(FOUR, join=orders, window="none", combine=combine)
    assert totals(history) == {"a": (2, of_a), "b": (2, of_b)}


def test_a_rate_is_any_success_and_a_sum_of_successes_is_an_amount(totals):
    clicks = orders_of([0, 0, 0, 1, 2, 3], range(6), [1, 0, 1, 1, 0, 0], "reward")
    assert totals(bc.read_log(FOUR, join=clicks, window="none")) == {"a": (2, 1), "b": (2, 1)}
    summed = bc.read_log(FOUR, join=clicks, window="none", combine="sum")
    assert (totals(summed), summed.is_amount) == ({"a": (2, 2), "b": (2, 1)}, True)


def test_a_reward_that_was_logged_twice_is_added_once(totals):
    def total(*parts):
        history = bc.read_log(FOUR, join=list(parts), window="none")
        return totals(history)["a"][1], [each.kind for each in history.reading.anomalies]

    twins = orders_of([0, 0, 1], [5, 5, 6], [19.5, 19.5, 7])
    assert total(twins.assign(order_id=[1, 1, 2])) == (19.5, [])
    assert total(twins.assign(order_id=[1, 2, 3])) == (39, [])
    assert total(twins.assign(order_id=1, sku=["cap", "mug", "pen"])) == (39, [])
    assert total(twins[1:], twins[1:]) == (19.5, [])
    assert total(twins) == total(twins, twins) == (39, ["duplicate"])


def with_other_ids(orders, rows):
    return orders.assign(user_id=orders.user_id.mask(rows, "app-" + orders.user_id))


def with_slow_clock(orders, rows):
    return orders.assign(timestamp=orders.timestamp.mask(rows, orders.timestamp - 15 * MINUTE))


def with_bad_times(orders, rows):
    return orders.assign(timestamp=orders.timestamp.astype(str).mask(rows, "?"))


def with_bad_values(orders, rows):
    return orders.assign(reward=np.where(rows, "#ERROR", "1"))


@pytest.mark.parametrize("lose", [with_other_ids, with_slow_clock, with_bad_times, with_bad_values])
def test_lost_rewards_stop_a_ship_only_where_they_could_change_it(lose):
    visits, orders = shop()
    most_of_control = (orders.variant == "control") & (orders.index % 3 > 0)
    verdict, warned = judged(visits, lose(orders, most_of_control))
    assert (verdict["leader"], verdict["ship"]) == ("B", None)
    assert "Some rewards could not be joined" in warned
    visits, orders = shop(0.1, 0.2)
    verdict, warned = judged(visits, lose(orders, orders.index % 200 == 7))
    assert (verdict["ship"], warned) == ("B", set())


def test_rewards_from_outside_the_test_are_no_loss():
    visits, orders = shop(0.1, 0.2)
    of_others = pd.concat([orders, with_other_ids(orders, orders.index >= 0)])
    assert judged(visits, of_others)[0]["ship"] is None
    verdict, warned = judged(visits, of_others, ignore_unmatched=True)
    assert (verdict["ship"], warned) == ("B", set())
    last_year = of_others.assign(timestamp=of_others.timestamp - pd.Timedelta(days=365))
    verdict, warned = judged(visits, pd.concat([last_year, orders]))
    assert (verdict["ship"], warned) == ("B", set())


def test_lost_rewards_are_listed_with_their_lines_and_their_worth(named):
    visits = "user_id,arm,timestamp\n1,a,2026-05-04 09:00\n2,b,2026-05-04 11:00\n"
    rows = ["1,2026-05-04 09:05,20.5", "7,2026-05-04 09:06,30", "2,2026-05-04 10:00,12"]
    rows += ["1,2026-05-04 09:07,oops", "Total,,62.5"]
    orders = named("\n".join(["user_id,timestamp,revenue", *rows, ""]), "orders.csv")
    log = OpenLog([named(visits, "visits.csv"), orders])
    reading = log.read(LogOptions(window="none")).reading
    listed = log.skipped_rows(reading.skipped)
    assert (listed.text.tolist(), set(listed.file)) == (rows[1:], {"orders.csv"})
    assert listed.reason.tolist() == [
        "its user_id matches no decision",
        "the reward comes before its decision",
        "revenue cannot be read",
        "a row of totals",
    ]
    worth = {each.arm: each.rows.outcomes.tolist() for each in reading.anomalies}
    np.testing.assert_equal(worth, {None: [[0, 30]], "b": [[0, 12]], "a": [[0, np.nan]]})


@pytest.mark.parametrize("columns", [["user_id", "timestamp"], ["user_id"]])
def test_a_feed_of_rewards_that_has_died_is_a_warning(columns):
    visits, orders = shop()
    orders = orders[[*columns, "variant"]]
    assert not judged(visits, orders)[1]
    assert judged(visits, orders[: len(orders) * 2 // 3])[1] == {"Rewards have stopped arriving"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("together", [True, False])
def test_the_rewards_may_have_an_encoding_of_their_own(named, totals, encoding, together):
    visits = named("user_id,arm\njosé,größer\nann,kleiner\n", "visits.csv")
    orders = named("user_id,revenue\njosé,12.5\n".encode(encoding), "orders.csv")
    source, options = ([visits, orders], {}) if together else (visits, {"join": orders})
    with pytest.raises(bc.Question, match=r"orders\.csv is not UTF-8") as asked:
        bc.read_log(source, **options)
    assert {"join_encoding": encoding} in asked.value.answers.values()
    history = bc.read_log(source, **options, join_encoding=encoding)
    assert totals(history) == {"größer": (1, 12.5), "kleiner": (1, 0)}


@pytest.mark.parametrize("cost", ["cost", "latency_ms", "clicked"])
def test_decisions_with_a_measure_of_their_own_are_joined(totals, cost):
    visits, orders = FOUR.assign(**{cost: [1, 0, 0, 1]}), orders_of([0], [5], [12.5])
    assert totals(bc.read_log([visits, orders], window="none")) == {"a": (2, 12.5), "b": (2, 0)}


def test_the_questions_of_a_join_come_together(totals):
    visits, orders = shop()
    visits = visits.rename(columns={"variant": "look"}).assign(colour=["red", "blue"] * 4500)
    days = pd.to_timedelta(orders.index % 3, "D")
    orders = orders.drop(columns="variant").assign(
        timestamp=orders.timestamp + days, score=orders.index % 2, liked=1
    )
    with pytest.raises(bc.Question) as asked:
        bc.read_log(visits, join=orders)
    questions = [asked.value, *asked.value.others]
    answers = {k: v for each in questions for k, v in next(iter(each.answers.values())).items()}
    assert list(answers) == ["reward", "goal", "window", "missing_as_zero", "arm"]
    assert len(totals(bc.read_log(visits, join=orders, **answers))) == 2


def test_a_join_asks_for_its_memory_before_it_matches():
    def require_memory(size):
        if size > 100_000:
            raise bc.InputError("full")

    visits, orders = shop()
    log = OpenLog([visits, orders.drop(columns="variant")], Allowance(10**6, require_memory))
    with pytest.raises(bc.InputError, match="full"):
        log.read(LogOptions(reward="any row"))
    with pytest.raises(bc.InputError, match="more than 5,000 rows"):
        OpenLog(visits, Allowance(5000)).read(LogOptions(join=orders[["user_id"]]))


def test_decisions_with_a_cost_are_joined_to_bare_ids_and_within_a_database(totals, tmp_path):
    visits, orders = FOUR.assign(latency_ms=[90, 80, 70, 60]), orders_of([0], [5], [12.5])
    with pytest.raises(bc.Question, match="What is the reward"):
        bc.read_log([visits, orders[["user_id"]]])
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        visits.to_sql("visits", database, index=False)
        orders.to_sql("orders", database, index=False)
    assert totals(bc.read_log(path, window="none")) == {"a": (2, 12.5), "b": (2, 0)}
    assert totals(bc.read_log(path, reward="latency_ms", goal="minimize"))["a"] == (2, 160)


def test_overlapping_exports_of_decisions_keep_their_rewards(totals):
    visits, orders = shop()
    options = {"join": orders.drop(columns="variant"), "window": "1h"}
    in_parts = bc.read_log([visits[:6000], visits[4000:]], **options)
    assert totals(in_parts) == totals(bc.read_log(visits, **options))


@pytest.mark.parametrize(
    ("decisions", "rewards"), [({}, {"died": 1, "age": 70}), ({"cost": 0.5}, {"outcome": 1})]
)
def test_a_joined_column_is_not_maximised_unasked(decisions, rewards):
    results = pd.DataFrame({"user_id": range(4), **rewards})
    with pytest.raises(bc.Question) as asked:
        bc.read_log(FOUR.assign(**decisions), join=results)
    first = next(iter(rewards))
    for answer in (each for each in asked.value.answers.values() if each.get("reward") == first):
        if "goal" not in answer:
            with pytest.raises(bc.Question, match="Is less"):
                bc.read_log(FOUR.assign(**decisions), join=results, **answer)
    assert "minimize" in str(asked.value)
