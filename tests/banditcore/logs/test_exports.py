"""Tables as analytics tools, warehouses and experiment scripts write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import banditcore as bc
from banditcore.logs.cells.ids import fingerprints, visitor_ids
from banditcore.reduce import reduce_log

COUNTS = {"A": (500, 25), "B": (520, 31)}


def table(text):
    return "\n".join(text.split()) + "\n"


def answers(source, **options):
    with pytest.raises(bc.Question) as raised:
        bc.read_log(source, **options)
    return list(raised.value.answers.values())


@pytest.fixture
def events():
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-03-01", periods=240, freq="h")
    return pd.DataFrame({"ts": times, "arm": ["A", "B"] * 120, "click": rng.integers(0, 2, 240)})


def clicks(frame, column="click"):
    return {arm: (len(rows), rows[column].sum()) for arm, rows in frame.groupby("arm")}


@pytest.mark.parametrize(
    "log",
    [
        "variant,metric,value A,impressions,500 A,clicks,25 B,clicks,31 B,impressions,520",
        "variant,event_name,event_count A,impression,500 A,click,25 B,impression,520 B,click,31",
        "t,arm,event,n 1,A,view,400 2,A,view,100 2,A,click,25 1,B,view,9 2,B,view,511 2,B,click,31",
        "arm,metric,value A,Views.,500 A,clicks,25 B,CLICKS,31 B,views,520 Total,,1076",
        "metric,A,B visitors,500,520 conversions,25,31",
        "day,arm,metric,value 1,A,pulls,500 1,A,wins,25 1,B,pulls,20 2,B,pulls,500 2,B,wins,31",
        "visitorsA,conversionsA,visitorsB,conversionsB 500,25,520,31",
        ",A,A,B,B day,views,clicks,views,clicks 1,500,25,520,31",
        ",A,,B, day,views,clicks,views,clicks 1,500,25,520,31",
        "arm,games,wins,draws,losses A,500,25,5,470 B,520,31,9,480",
        "variant,units,total,mean A,500,25,0.05 B,520,31,0.059615384615384",
        "variant,impressions,clicks,paused,creatives A,500,25,0,3 B,520,31,1,3",
        "variant,n,sum,sum_sq A,500,25,900 B,520,31,1000",
    ],
)
def test_other_layouts_of_counts(read, totals, log):
    goal = "maximize" if {"mean", "sum"} & set(log.split()[0].split(",")) else None
    assert totals(read(table(log), cumulative=False, goal=goal)) == COUNTS


@pytest.mark.parametrize(
    ("log", "answer"),
    [
        (
            "arm,event,count,users A,view,900,500 A,click,30,25 B,view,800,520 B,click,40,31",
            {"value_column": "users"},
        ),
        ("arm,visitors,clicks,installs A,500,90,25 B,520,70,31", {"successes": "installs"}),
        (
            "arm,converted,users A,false,475 A,true,25 B,false,489 B,true,31",
            {"weight": "users", "reward": "converted"},
        ),
        ("arm,0,1 A,475,25 B,489,31", {"successes": "1", "failures": "0"}),
        (
            "arm,converted,not_converted A,25,475 B,31,489",
            {"successes": "converted", "failures": "not_converted"},
        ),
        ("arm,shown,refunds A,500,25 B,520,31", {"pulls": "shown", "successes": "refunds"}),
        ("arm,users,main_sum,main_sum_squares A,500,25,900 B,520,31,999", None),
        ("experiment,os_name,tz,users,orders A,x,y,500,25 B,x,y,520,31", {"arm": "experiment"}),
    ],
)
def test_a_question_reaches_the_counts(named, read, totals, log, answer):
    assert answer is None or answer in answers(named(table(log)))
    assert totals(read(table(log), goal="maximize", **answer or {})) == COUNTS


def test_a_row_for_each_measure_has_a_limit(read, monkeypatch):
    monkeypatch.setattr("banditcore.logs.limits.STACKED_ROWS", 3)
    with pytest.raises(bc.InputError, match="limited to 3 rows"):
        read(table("arm,metric,value A,views,500 A,clicks,25 B,clicks,31 B,views,520"))


def test_a_flag_that_follows_a_click_or_is_named_as_a_gain_is_its_rival(events, totals):
    other = np.arange(240) % 3 == 0
    assert totals(bc.read_log(events.assign(member=other))) == clicks(events)
    nested = events.assign(member=other & events.click)
    assert [answer["reward"] for answer in answers(nested)] == ["click", "member", "member"]
    named = events.assign(subscribed=other)
    assert answers(named) == [{"reward": "click"}, {"reward": "subscribed"}]


def test_what_only_describes_single_pulls_raises_no_question(events, totals):
    slates = events.drop(columns="ts").assign(round=events.index // 3, position=events.index % 3)
    bought = events.rename(columns={"click": "converted"}).assign(coupon=events.click[::2])
    views = events.assign(ts=events.ts.dt.date, event="impression").drop(columns="click")
    stream = pd.concat([views, views[events.click == 1].assign(event="click")], ignore_index=True)
    streams = stream.assign(count=1), stream.assign(total_visits=stream.index % 29 + 1)
    for log in slates, bought.fillna(0), events.rename(columns={"arm": "test_name"}), *streams:
        assert totals(bc.read_log(log)) == clicks(events)


def test_a_flag_beside_an_arm_names_its_experiment(events):
    history = bc.read_log(events.assign(flag_key=np.where(events.index % 3, "cart", "banner")))
    assert list(history.group_names) == ["banner", "cart"]


def test_a_date_can_mark_a_success(events, totals):
    log = events[["ts", "arm"]].assign(converted_at=events.ts.where(events.click == 1))
    assert answers(log) == [{"reward": "converted_at"}]
    assert totals(bc.read_log(log, reward="converted_at")) == clicks(events)


def test_clicks_that_are_one_or_empty_are_asked_about(events, totals):
    log = events.assign(click=events.click.replace(0, np.nan))
    assert answers(log)[0] == {"missing_as_zero": True}
    assert totals(bc.read_log(log, missing_as_zero=True)) == clicks(events)


def test_a_rewarded_decision_is_not_also_a_failure(events, totals):
    events["event_id"] = events.index
    log = pd.concat([events.assign(click=np.nan), events[events.click == 1]])
    reduced = reduce_log(log, "1d", missing_as_zero=True).table
    assert not reduced.missing_rewards.any()
    for history in bc.read_log(log, missing_as_zero=True), bc.read_log(reduced):
        assert totals(history) == clicks(events)


@pytest.mark.parametrize("column", ["duration", "elapsed", "wait_seconds", "rmse", "total_cost"])
def test_times_and_errors_are_not_maximised_unasked(events, column):
    log = events[["ts", "arm"]].assign(**{column: np.arange(240) % 7 + 1.5})
    assert answers(log) == [{"reward": column}]
    assert answers(log, reward=column)[0] == {"goal": "minimize"}


def test_pulls_that_run_beside_successes_a_period(totals):
    wins = np.tile([5, 7, 4, 6], 4)
    log = pd.DataFrame({"day": range(16), "arm": "A", "users": range(100, 1700, 100), "wins": wins})
    assert answers(log)[0] == {"cumulative": True}
    named = log.rename(columns={"users": "users_to_date"})
    for history in bc.read_log(log, cumulative=True), bc.read_log(named):
        assert totals(history) == {"A": (1600, 88)}


@pytest.mark.parametrize("order", ["step", "agent"])
def test_runs_are_asked_about_by_reduce_too(events, order, monkeypatch):
    monkeypatch.setattr("banditcore.reduce._THINNED_ROWS", 100)
    log = pd.DataFrame({"step": np.arange(240) // 3, "agent": ["ts", "ucb", "eps"] * 80})
    log = log.assign(arm=events.arm, reward=events.click).sort_values(order, kind="stable")
    with pytest.raises(bc.Question) as raised:
        reduce_log(log, "10")
    assert next(iter(raised.value.answers.values())) == answers(log)[0] == {"group": "agent"}
    assert set(reduce_log(log, "10", group="agent").table.group) == {"ts", "ucb", "eps"}


def test_reduce_keeps_the_chosen_dates(events, totals):
    dates = {"since": "2026-03-02", "until": "2026-03-08", "exclude": "2026-03-04..2026-03-05"}
    kept = events[events.ts.dt.day.isin([2, 3, 6, 7, 8])]
    assert totals(bc.read_log(reduce_log(events, "1w", **dates).table)) == clicks(kept)
    for limit, cause in ("2027-01-01", "within the chosen dates"), (5, "Give dates"):
        with pytest.raises(bc.InputError, match=cause):
            reduce_log(events, "1d", since=limit)


@pytest.mark.parametrize("bad", ["{ts},A,oops", "not a row"])
def test_skipped_rows_count_only_within_the_chosen_dates(events, read, bad):
    lines = events.to_csv(index=False).splitlines()
    for row in (5, 6, 7, 200):
        lines[row + 1] = bad.format(ts=events.ts[row])
    for dates, count in ({}, 4), ({"since": "2026-03-02"}, 1), ({"until": "2026-03-02"}, 3):
        anomalies = read("\n".join(lines) + "\n", **dates).reading.anomalies
        assert sum(each.count for each in anomalies if each.kind == "skipped") == count


@pytest.mark.parametrize(
    ("rows", "pulls"),
    [
        ("1,ios,10,1 2,iOS,20,2 3,ios,30,3", 30),
        ("1,ios,10,1 2,ios,20,2 2,iOS,5,0 3,ios,30,3 3,iOS,8,1", 38),
    ],
)
def test_spellings_of_a_segment_in_running_totals(read, totals, rows, pulls):
    rows += " 1,web,10,0 3,web,40,0"
    log = "arm,day,device,pulls,wins " + " ".join(f"{a},{r}" for a in "AB" for r in rows.split())
    history = read(table(log), cumulative=True)
    assert totals(history)["A"][0] == pulls + 40
    assert history.records.segments == ("ios", "web")


def test_feedback_that_names_its_decision_as_a_target(events, totals):
    ids = [f"d{row}" for row in events.index]
    decisions = pd.DataFrame({"id": ids, "variant_name": events.arm})
    feedback = pd.DataFrame({"target_id": ids, "value": events.click})
    assert answers([feedback, decisions]) == [{"on": "id=target_id"}]
    history = bc.read_log([feedback, decisions], on="id=target_id", reward="value")
    assert totals(history) == clicks(events)


def test_decisions_that_were_dropped_by_their_cost_are_weighted(read, totals):
    def line(action, cost, pdrop):
        return {"_label_cost": cost, "_label_Action": action, "pdrop": pdrop}

    lines = [line(1, -1, 0)] * 20 + [line(1, 0, 0.9)] * 18 + [line(2, -1, 0), line(2, 0, 0.9)] * 10
    history = read(lines)
    assert totals(history) == {"1": (20, 2), "2": (11, 1)}
    assert not history.is_amount
    assert totals(read([each | {"pdrop": 0.5} for each in lines])) == {"1": (38, 20), "2": (20, 10)}


def test_an_id_has_one_hash_in_any_company():
    ids = ["", "7", "07", "é" * 5, "abcdefgh", "abcdefghabcdefgh", "x" * 64, "x" * 65, "x" * 66]
    alone = [int(fingerprints(pa.array([each]))[0]) for each in ids]
    assert alone[0] == 0
    assert len(set(alone)) == len(ids)
    for column in pa.array(["pad", *ids])[1:], pa.array(ids).dictionary_encode():
        assert fingerprints(column).tolist() == alone
    assert fingerprints(pa.array([7, None])).tolist() == [alone[1], 0]
    hashes, frequent = visitor_ids(pa.array(["NULL", "NULL", "None", "bot", "u1", "bot"]))
    assert (hashes[:3].any(), frequent) == (False, {int(hashes[3]): "bot"})
