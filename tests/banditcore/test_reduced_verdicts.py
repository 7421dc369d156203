"""A reduced log gives the verdict of its source, whatever it is that only single rows show."""

import io

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of
from banditcore.reduce import reduce_log, spill, totals

ROWS = 24_000


def world(lift=1.5, share=0.5, days=14, rows=ROWS, base=0.1, **columns):
    """A sound test that B wins. `lift`, `share` and `base` may differ from row to row."""
    random = np.random.default_rng(5)
    is_b = random.random(rows) < share
    seconds = (np.arange(rows) * days * 86_400 / rows).astype(int)
    log = {
        "timestamp": pd.Timestamp("2026-03-02") + pd.to_timedelta(seconds, "s"),
        "arm": np.where(is_b, "B", "control"),
        "converted": 1 * (random.random(rows) < base * np.where(is_b, lift, 1)),
    }
    return pd.DataFrame(log | columns)


def chance(seed=0, rows=ROWS):
    return np.random.default_rng(seed).random(rows)


def unreadable_failures():
    log = world(lift=1).astype({"converted": object})
    log.loc[(log.arm == "B") & (log.converted == 0) & (chance() < 0.35), "converted"] = "timeout"
    return log


def successes_with_no_arm():
    log = world(lift=1)
    log.loc[(log.arm == "control") & (log.converted == 1) & (chance() < 0.3), "arm"] = ""
    return log


def successes_with_no_time():
    log = world(lift=1)
    log.loc[(log.arm == "control") & (log.converted == 1) & (chance() < 0.3), "timestamp"] = pd.NaT
    return log


def successes_logged_twice():
    log = world(lift=1)
    return pd.concat([log, log[(log.arm == "B") & (log.converted == 1) & (chance() < 0.4)]])


def a_tag_fires_twice():
    """Some pulls share their second with another arm's, so not every repeated time is a copy."""
    log = world(lift=1)
    log.loc[1::50, "timestamp"] = log.timestamp.shift()
    again = log[(log.arm == "B") & (log.converted == 1) & (chance() < 0.4)]
    return pd.concat([log, again]).sort_index(kind="stable")


def lost_against_the_propensities():
    log = world(lift=1, share=0.3)
    log["propensity"] = np.where(log.arm == "B", 0.3, 0.7)
    return log[(log.arm != "B") | (log.converted == 1) | (chance() > 0.35)]


def served_by_context():
    is_keen = chance() < 0.5
    share = np.where(is_keen, 0.85, 0.15)
    log = world(lift=0.7, share=share, base=np.where(is_keen, 0.3, 0.05))
    return log.assign(propensity=np.where(log.arm == "B", share, 1 - share))


def one_crawler():
    log = world(lift=1, user_id=np.arange(ROWS) + 1)
    log.loc[(log.arm == "B") & (chance() < 0.06), ["user_id", "converted"]] = 999_999, 1
    return log


def returning(lift=1.5, base=0.05):
    visitor = np.random.default_rng(1).integers(8000, size=ROWS)
    return world(lift, share=visitor % 2, base=base, user_id=visitor + 1)


def crossed_visitors():
    """Some of the keen start on B, and some of the idle on the control."""
    log = returning(lift=1, base=0.01)
    log.loc[log.user_id % 80 == 1, "converted"] = 1
    log.loc[log.user_id % 80 == 2, "converted"] = 0
    first = log[(log.user_id % 80).isin([1, 2])].drop_duplicates("user_id")
    first = first.assign(arm=np.where(first.arm == "B", "control", "B"), converted=0)
    return pd.concat([first, log]).sort_values("timestamp", kind="stable")


def missing_visitors():
    log = returning(lift=1)
    buyers = log.groupby("user_id").converted.transform("max") == 1
    return log[(log.arm != "B") | buyers | (log.user_id % 13 > 1)]


def small_fractions():
    log = world()
    return log.assign(reward=log.pop("converted") * 0.001).drop(
        columns="converted", errors="ignore"
    )


def earns_less():
    log = world()
    return log.assign(revenue=log.converted * np.where(log.arm == "B", 10, 30) * (0.5 + chance()))


def refunds_follow_orders():
    log = world(lift=1.8)
    return log.assign(refunded=log.converted * (chance() < 0.3))


def shown_higher():
    log = world(lift=1)
    position = 1 + (chance() < np.where(log.arm == "B", 0.2, 0.8))
    return log.assign(position=position, converted=1 * (chance(1) < 0.2 / position))


def another_kind_of_page():
    log = world()
    is_broken = chance() < np.where(log.arm == "B", 0.6, 0.4)
    return log.assign(page=np.where(is_broken, "fallback", "full"))


def predictable():
    before = np.random.default_rng(2).normal(5, 10, ROWS)
    log = world(revenue_before=before).drop(columns="converted")
    return log.assign(revenue=before + chance() + 0.15 * (log.arm == "B"))


def a_few_huge_orders():
    log = world(lift=1.3)
    size = np.where(chance() < 0.004, 5000, 20 + 10 * chance(1))
    return log.assign(revenue=size * log.pop("converted"))


def ramped_within_the_day():
    is_evening = np.arange(ROWS) * 14 * 2 // ROWS % 2 == 1
    return world(0.7, np.where(is_evening, 0.9, 0.1), base=np.where(is_evening, 0.3, 0.05))


def rewards_stop():
    log = world()
    return log.assign(converted=log.converted * (log.timestamp < "2026-03-14 12:00"))


def rewards_stop_for_hours():
    log = world(base=0.2)
    return log.assign(converted=log.converted * (log.timestamp < "2026-03-15 18:00"))


def worn_off():
    return world(lift=np.where(np.arange(ROWS) < 0.7 * ROWS, 1.9, 0.6))


def sorted_by(column):
    return world().drop(columns="timestamp").sort_values(column, kind="stable")


# Each source, the options that it is read with, and the arm that ships from it.
SOURCES = {
    "sound": (world, {}, "B"),
    "five days old": (lambda: world(days=5), {}, None),
    "unreadable failures": (unreadable_failures, {}, None),
    "successes with no arm": (successes_with_no_arm, {}, None),
    "successes with no time": (successes_with_no_time, {}, None),
    "successes logged twice": (successes_logged_twice, {}, None),
    "a tag fires twice": (a_tag_fires_twice, {}, None),
    "lost against the propensities": (lost_against_the_propensities, {}, None),
    "served by context": (served_by_context, {}, None),
    "served by context, confirmed": (served_by_context, {"propensity": "propensity"}, "control"),
    "one crawler": (one_crawler, {}, None),
    "returning visitors": (returning, {}, "B"),
    "crossed visitors": (crossed_visitors, {}, None),
    "missing visitors": (missing_visitors, {}, None),
    "small fractions": (small_fractions, {}, "B"),
    "earns less": (earns_less, {"reward": "converted"}, "control"),
    "refunds follow orders": (refunds_follow_orders, {"reward": "converted"}, "B"),
    "shown higher": (shown_higher, {}, None),
    "another kind of page": (another_kind_of_page, {}, None),
    "a covariate": (predictable, {"reward": "revenue"}, "B"),
    "a cap": (a_few_huge_orders, {"cap": "30"}, "B"),
    "ramped within the day": (ramped_within_the_day, {}, "control"),
    "rewards stop": (rewards_stop, {}, None),
    "rewards stop for hours": (rewards_stop_for_hours, {}, None),
    "worn off": (worn_off, {}, None),
    "sorted by arm": (lambda: sorted_by("arm"), {}, "B"),
    "sorted by reward": (lambda: sorted_by("converted"), {}, "B"),
}


def reduced(log, every="1d", **options):
    return io.BytesIO(reduce_log(log, every, **options).table.to_csv(index=False).encode())


def answer(log, **options):
    analysis = bc.analyze(bc.read_log(log, **options))
    verdict = analysis.bandits[0].brief_verdict()
    return (
        verdict.action,
        verdict.ship,
        {e.check for e in analysis.findings if e.undermines_ranking},
    )


@pytest.mark.parametrize("name", SOURCES)
def test_the_verdict_is_the_sources(name, monkeypatch):
    make, options, ship = SOURCES[name]
    log = make()
    expected, every = answer(log, **options), "1w" if "timestamp" in log else "2000"
    assert expected[1] == ship
    assert answer(reduced(log, every.replace("w", "d"), **options)) == expected
    monkeypatch.setattr(spill, "HELD_ROWS", 9000)
    assert answer(reduced(log, every, **options)) == expected


def test_a_lost_reward_of_a_join_still_holds_the_ship():
    log = world(lift=1, decision_id=np.arange(ROWS))
    rewards = log.loc[log.pop("converted") == 1, ["decision_id", "timestamp"]].assign(reward=1)
    is_lost = (log.arm[rewards.index] == "control") & (chance(rows=len(rewards)) < 0.3)
    rewards.loc[is_lost, "decision_id"] += 10**6
    options = {"join": rewards, "window": "1h", "missing_as_zero": True}
    assert answer(log, ignore_unmatched=True, **options)[1] == "B"
    assert (
        answer(reduced(log, **options))
        == answer(log, **options)
        == ("investigate", None, {"integrity"})
    )


def test_a_held_ship_names_the_column_and_where_to_answer():
    (finding,) = bc.analyze(bc.read_log(reduced(shown_higher()))).faults
    assert "“position”" in finding.title and "give such an option to reduce" in finding.advice
    assert answer(reduced(shown_higher(), segment="position"))[1] != "B"


def test_every_metric_has_the_sources_lift_and_can_be_judged_by():
    log = earns_less()
    whole, small = (
        bc.read_log(log, reward="converted"),
        bc.read_log(reduced(log, reward="converted")),
    )
    for pair in (whole, small), (whole.judged_by("revenue"), small.judged_by("revenue")):
        expected, found = (bc.analyze(each).metrics for each in pair)
        pd.testing.assert_frame_equal(found, expected, rtol=0.02)
    file = reduced(log, reward="converted").getvalue()
    assert answer(io.BytesIO(file), guardrail="revenue:higher:80%")[1] == "B"
    assert bc.read_log(io.BytesIO(file), reward="revenue").is_amount


@pytest.mark.parametrize("make", [returning, unreadable_failures, shown_higher])
def test_dates_can_be_chosen_afterwards_and_it_can_be_reduced_again(make):
    log, dates = make(), {"since": "2026-03-04", "exclude": "2026-03-08"}
    assert answer(reduced(log), **dates) == answer(log, **dates)
    assert answer(reduced(reduced(log, "1h"), "2d")) == answer(log)


def test_reduced_parts_are_read_together_unless_visitors_span_them():
    log = unreadable_failures()
    assert answer([reduced(log[: ROWS // 2]), reduced(log[ROWS // 2 :])]) == answer(log)
    log = returning()
    with pytest.raises(bc.InputError, match="Visitors cannot be matched"):
        bc.read_log([reduced(log[: ROWS // 2]), reduced(log[ROWS // 2 :])])


def test_what_needs_single_rows_is_refused_and_so_is_a_changed_file():
    table = reduce_log(returning(), "1d").table
    with pytest.raises(bc.InputError, match="Give it to reduce"):
        bc.read_log(table, crossed="drop")
    garbled = table.assign(about=table.about.str[:50])
    for changed in table[:-1], table[1:], table.assign(period_successes=0), garbled:
        with pytest.raises(bc.InputError, match="cut short or changed"):
            bc.read_log(changed)
    later = table.assign(about=table.about.str.replace('"version":3', '"version":4'))
    with pytest.raises(bc.InputError, match="later release"):
        bc.read_log(later)


@pytest.mark.parametrize("held", [500_000, 5000])
@pytest.mark.parametrize("shape", ["times", "dates", "visitors", "no clock"])
@pytest.mark.parametrize("shared", [6000, 100])
def test_overlapping_exports_count_once(shape, held, shared, monkeypatch):
    monkeypatch.setattr(spill, "HELD_ROWS", held)
    monkeypatch.setattr(totals, "_ROWS_A_STRETCH", held // 10)
    log = returning() if shape == "visitors" else world()
    start, end = ROWS // 2, ROWS // 2 + shared
    if shape == "dates":
        log["timestamp"] = log.timestamp.dt.floor("D")
        end = int((log.timestamp <= log.timestamp[end]).sum())
        shared = end - start
    log = log.drop(columns="timestamp") if shape == "no clock" else log
    reduction = reduce_log(
        [log[:end], log[start:]], "1000" if shape == "no clock" else "1d", overlap="once"
    )
    assert reduction.rows == reduction.table.period_pulls.sum() == ROWS
    assert reduction.table.period_successes.sum() == log.converted.sum()
    assert f"both hold {shared:,} rows" in " ".join(reduction.notes)


def test_parts_written_side_by_side_are_read_once_and_added_up():
    log, passes = world(), []
    parts = [log[chance() < 0.5], log[chance() >= 0.5]]
    assert reduce_log(parts, "1d", progress=passes.append).rows == ROWS
    assert passes == sorted(passes)


@pytest.mark.parametrize("column", ["reward", "revenue"])
def test_overlapping_files_of_rewards_count_once(column):
    log = world(decision_id=np.arange(ROWS))
    rewards = log.loc[log.pop("converted") == 1, ["decision_id", "timestamp"]]
    rewards[column] = 1 if column == "reward" else 12.5
    options = {"window": "none", "missing_as_zero": True}
    table = reduce_log(log, "1d", join=[rewards[:2000], rewards[1000:]], **options).table
    assert table.period_successes.sum() == rewards[column].sum()


def test_short_periods_give_way_before_they_outgrow_memory(monkeypatch):
    log = world()
    expected = reduce_log(log, "1w").table
    monkeypatch.setattr(totals, "MAX_SHORT_CELLS", 10)
    parts = [log[start : start + 1000] for start in range(0, ROWS, 1000)]
    pd.testing.assert_frame_equal(reduce_log(parts, "1w").table, expected)


def test_weights_are_decided_by_the_whole_log_and_not_by_each_sample(monkeypatch):
    is_keen = chance() < 0.5
    share = np.where(is_keen, 0.8, 0.2)
    log = world(lift=1, share=share, base=np.where(is_keen, 0.125, 0.095))
    log["propensity"] = np.where(log.arm == "B", share, 1 - share)
    monkeypatch.setattr(spill, "HELD_ROWS", 2000)
    whole, small = (evidence_of(bc.read_log(each)).tables[0] for each in (log, reduced(log)))
    assert whole.weighted[0] and not evidence_of(bc.read_log(log[::12])).tables[0].weighted[0]
    means = [each.main.sum((0, 1, 2)).mean for each in (small, whole)]
    np.testing.assert_allclose(*means, rtol=0.01)


def test_each_group_keeps_its_own_doubts():
    makers = {"sound": world, "=crossed": crossed_visitors, "skips": unreadable_failures}
    log = pd.concat(make().assign(experiment=name) for name, make in makers.items())
    found, expected = (
        {each.group: each.brief_verdict().ship for each in bc.analyze(bc.read_log(e)).bandits}
        for e in (reduced(log), log)
    )
    assert found == expected == {"sound": "B", "=crossed": None, "skips": None}


def test_copies_at_the_end_of_a_long_file_are_found(tmp_path):
    log = world(lift=1, rows=400_000)
    copies = log[(log.arm == "B") & (log.converted == 1)][::8]
    pd.concat([log, copies]).to_csv(path := tmp_path / "log.csv", index=False)
    history = bc.read_log(reduced(path))
    assert [(e.kind, e.count) for e in history.reading.anomalies] == [("duplicate", len(copies))]
    assert bc.analyze(history).bandits[0].brief_verdict().action == "investigate"
