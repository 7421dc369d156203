import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import banditcore as bc

START, HOUR = pd.Timestamp("2026-05-04"), pd.Timedelta(hours=1)


def world(seed=0, size=600, key="decision_id", visitors=None):
    """Hourly decisions, and successes that come late, twice, or for no decision."""
    random = np.random.default_rng(seed)
    ids = np.arange(size) if visitors is None else random.integers(visitors, size=size)
    decisions = pd.DataFrame(
        {
            key: [f"d{each}" for each in ids],
            "timestamp": START + HOUR * np.arange(size),
            "arm": random.choice(["A", "B"], size),
        }
    )
    rewards = decisions.sample(size // 2, replace=True, random_state=seed).drop(columns="arm")
    rewards["timestamp"] += HOUR * random.geometric(0.06, len(rewards))
    rewards = rewards[rewards.timestamp <= decisions.timestamp.max()].assign(reward=1)
    rewards.iloc[:5, 0] = "stranger"
    return decisions, rewards


def by_hand(decisions, rewards, window):
    """Each reward goes to the last decision with its id that is not after it."""
    won = set()
    for key, time, _ in rewards.itertuples(index=False):
        earlier = decisions[(decisions.iloc[:, 0] == key) & (decisions.timestamp <= time)]
        if len(earlier) and time - earlier.timestamp.max() <= window:
            won.add(earlier.timestamp.idxmax())
    closed = decisions[decisions.timestamp + window <= decisions.timestamp.max()]
    return {arm: (len(rows), len(won & set(rows.index))) for arm, rows in closed.groupby("arm")}


def answers(*logs, **options):
    with pytest.raises(bc.Question) as asked:
        bc.read_log(list(logs), **options)
    return list(asked.value.answers.values())


@pytest.mark.parametrize(("key", "visitors"), [("decision_id", None), ("user_id", 80)])
def test_a_reward_counts_once_and_only_inside_the_window(totals, key, visitors):
    decisions, rewards = world(key=key, visitors=visitors)
    history = bc.read_log(decisions.sample(frac=1, random_state=1), join=rewards, window="1d")
    assert totals(history) == by_hand(decisions, rewards, 24 * HOUR)
    join = history.reading.join
    assert (join.on, join.held_out, join.unmatched) == (key, 24, 5)
    assert join.late > 0 and join.repeated > 0
    fates = (join.counted, join.repeated, join.late, join.early, join.of_held_out, join.unmatched)
    assert sum(fates) + join.unusable == len(rewards)
    assert history.reading.skipped.count == join.unmatched + join.early


def test_the_delays_are_reported():
    decisions, rewards = world()
    pairs = rewards.merge(decisions, on="decision_id")
    delays = (pairs.timestamp_x - pairs.timestamp_y).dt.total_seconds()
    reading = bc.read_log(decisions, join=rewards, window="1d").reading
    assert reading.join.delays[::50] == pytest.approx(delays.quantile([0, 0.5, 1]), abs=1800)
    assert reading.join.late == (delays > 86_400).sum()
    assert "delays: median" in " ".join(reading.notes)


def test_files_given_together_are_joined_whatever_their_format_and_order(named, totals, tmp_path):
    decisions, rewards = world()
    expected = by_hand(decisions, rewards, 24 * HOUR)
    files = [
        named(rewards.to_json(orient="records", lines=True, date_format="iso"), "r.jsonl"),
        named(decisions[300:].to_parquet(index=False), "d-2.parquet"),
        named(decisions[:300].to_csv(index=False), "d-1.csv"),
    ]
    assert totals(bc.read_log(files, window="1d")) == expected
    with closing(sqlite3.connect(tmp_path / "both.db")) as database:
        decisions.rename(columns={"decision_id": "id"}).to_sql("served", database, index=False)
        rewards.reset_index(drop=True).to_sql("won", database, index_label="id")
    assert totals(bc.read_log(tmp_path / "both.db", window="1d")) == expected


def test_the_command_line_joins_and_reduces(cli, tmp_path, totals):
    decisions, rewards = world()
    decisions.to_csv(served := tmp_path / "d.csv", index=False)
    rewards.to_csv(won := tmp_path / "r.csv", index=False)
    options = [served, "--join", won, "--on", "decision_id", "--window", "1d"]
    result = cli("analyze", *options, "--json")
    found = {arm["arm"]: (arm["pulls"], arm["successes"]) for arm in json.loads(result.out)["arms"]}
    assert found == by_hand(decisions, rewards, 24 * HOUR)
    assert "the last 24 decisions" in result.err
    cli("reduce", *options, "--every", "1d", "-o", tmp_path / "daily.csv")
    assert totals(bc.read_log(tmp_path / "daily.csv")) == found


def test_a_window_that_matters_is_asked_for(totals):
    decisions, rewards = world()
    assert {"window": "1d"} in answers(decisions, rewards)
    assert (
        sum(n for n, _ in totals(bc.read_log([decisions, rewards], window="none")).values()) == 600
    )
    prompt = decisions[::3].drop(columns="arm").assign(reward=1)
    prompt["timestamp"] += pd.Timedelta(seconds=30)
    assert bc.read_log([decisions, prompt]).reading.join.window == "1min"


def test_decisions_outside_the_span_of_the_rewards_are_held_out():
    decisions, _ = world()
    rewards = decisions[200:400].drop(columns="arm").assign(reward=1)
    history = bc.read_log(decisions, join=rewards, window="2h")
    assert history.pulls[history.last].sum() == history.successes[history.last].sum() == 198
    assert "where the rewards stop" in " ".join(history.reading.notes)


def test_held_out_decisions_do_not_make_a_log_look_stale():
    def is_stale(hours_ago):
        decisions, rewards = world()
        shift = pd.Timestamp.now("UTC").tz_localize(None) - decisions.timestamp.max()
        for log in (decisions, rewards):
            log["timestamp"] += shift - hours_ago * HOUR
        history = bc.read_log(decisions, join=rewards, window="3d")
        findings = bc.analyze(history, max_age="1d").to_dict()["findings"]
        return any(finding["check"] == "stale" for finding in findings)

    assert (is_stale(2), is_stale(30)) == (False, True)


def test_a_decision_logged_twice_is_one_pull(totals):
    decisions, rewards = world()
    twice = pd.concat([decisions, decisions[:100]])
    assert totals(bc.read_log(twice, join=rewards, window="1d")) == by_hand(
        decisions, rewards, 24 * HOUR
    )


def test_a_purchase_before_a_visitor_was_served_does_not_count(totals):
    decisions = pd.DataFrame({"user_id": [1, 2], "arm": "a", "time": START + 9 * HOUR})
    rewards = pd.DataFrame({"user_id": ["1.0", " 2"], "paid_at": [START + HOUR, START + 10 * HOUR]})
    history = bc.read_log(decisions, join=rewards, window="none")
    assert (totals(history), history.reading.join.early) == ({"a": (2, 1)}, 1)
    by_date = rewards.assign(paid_at="2026-05-04")
    assert totals(bc.read_log(decisions, join=by_date)) == {"a": (2, 2)}


UNTIMED = pd.DataFrame({"decision_id": range(20), "arm": ["a", "b"] * 10})


def test_what_a_decision_with_no_reward_means(totals):
    def joined(rows, values, name="reward", **options):
        rewards = pd.DataFrame({"decision_id": range(rows), name: values})
        return totals(bc.read_log(UNTIMED, join=rewards, **options))

    assert joined(4, 1) == {"a": (10, 2), "b": (10, 2)}
    with_total = pd.DataFrame({"decision_id": [0, 1, "Total"], "reward": [1, 1, 2]})
    assert totals(bc.read_log(UNTIMED, join=with_total)) == {"a": (10, 1), "b": (10, 1)}
    assert joined(18, [1, 0] * 9) == {"a": (9, 9), "b": (9, 0)}
    assert joined(4, [19.5, 30] * 2, "revenue") == {"a": (10, 39), "b": (10, 60)}
    with pytest.raises(bc.Question, match="80% of the decisions have no reward"):
        joined(4, [1, 0] * 2)
    assert joined(4, [1, 0] * 2, missing_as_zero=False) == {"a": (2, 2), "b": (2, 0)}


def test_rewards_of_several_kinds_are_asked_about(totals):
    rewards = pd.DataFrame({"decision_id": [0, 1, 1], "event": ["click", "click", "purchase"]})
    choices = answers(UNTIMED, rewards)
    readings = [totals(bc.read_log([UNTIMED, rewards], **choice))["a"][1] for choice in choices]
    assert dict(zip((choice["reward"] for choice in choices), readings, strict=True)) == {
        "event=click": 1,
        "event=purchase": 0,
        "any row": 1,
    }


def test_values_of_several_metrics_are_never_mixed_unasked(totals):
    rewards = pd.DataFrame(
        {"decision_id": [*range(20)] * 2, "metric_name": ["liked"] * 20 + ["solved"] * 20}
    ).assign(value=[1] * 20 + [1, 0] * 10)
    choice = {"reward": "value where metric_name=solved"}
    assert choice in answers(UNTIMED, rewards)
    assert totals(bc.read_log([UNTIMED, rewards], **choice)) == {"a": (10, 10), "b": (10, 0)}
    worded = pd.DataFrame({"decision_id": [0, 1], "outcome": ["purchase", "refund"]})
    assert {"reward": "outcome=purchase"} in answers(UNTIMED, worded)


def test_a_list_of_users_is_not_taken_for_successes(named, totals):
    decisions, ids = UNTIMED.rename(columns={"decision_id": "user_id"}), "user_id,city\n1,Oslo\n"
    assert answers(decisions, named(ids, "users.csv")) == [
        {"reward": "any row"},
        {"reward": "any row", "goal": "minimize"},
    ]
    assert totals(bc.read_log([decisions, named(ids, "orders.csv")]))["b"] == (10, 1)


def test_a_bare_id_is_not_joined_on_unasked():
    decisions = UNTIMED.rename(columns={"decision_id": "id"})
    rewards = pd.DataFrame({"id": [0], "served_id": [7], "reward": [1]})
    assert answers(decisions, rewards) == [{"on": "id=served_id"}, {"on": "id"}]


@pytest.mark.parametrize(
    ("decisions", "rewards", "options", "cause"),
    [
        (UNTIMED, {"decision_id": ["x1"]}, {}, "look like “0”, and the rewards' like “x1”"),
        (UNTIMED, {"city": ["Oslo"]}, {}, "share no column of ids"),
        (UNTIMED, {"decision_id": [1]}, {"on": "order"}, "no column “order”"),
        (UNTIMED, {"decision_id": [1]}, {"window": "1d"}, "needs the time of each decision"),
        (UNTIMED.assign(decision_id=1), {"decision_id": [1]}, {}, "decisions of several arms"),
        (world()[0], {"decision_id": ["d1"]}, {"window": "soon"}, "takes a length of time"),
        (UNTIMED.assign(step=1), {"decision_id": [1]}, {"window": "3d"}, "go by steps"),
        (world()[0], {"decision_id": ["d1"]}, {"window": "90d"}, "all would be held out"),
    ],
)
def test_a_join_that_cannot_be_made_names_the_cause(decisions, rewards, options, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.read_log(decisions, join=pd.DataFrame(rewards), **options)


def test_rows_stay_aligned_across_blocks_and_damaged_lines(totals):
    rows = [f"{n},{'ab'[n % 2]},{n},{'x' * 40}\n" + "cut\n" * (n % 999 == 0) for n in range(60_000)]
    decisions = io.BytesIO(("decision_id,arm,step,note\n" + "".join(rows)).encode())
    rewards = pd.DataFrame({"decision_id": range(0, 60_000, 2), "step": range(1, 60_000, 2)})
    history = bc.read_log(decisions, join=rewards, window="10")
    assert totals(history) == {"a": (29_995, 29_995), "b": (29_995, 0)}
