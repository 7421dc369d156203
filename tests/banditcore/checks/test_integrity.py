import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from benchmarks.known_truth import Run, equal_split, steady

RUN = equal_split(steady((6_000, [0.3, 0.25, 0.2])), seed=2)


def restarted(every, log):
    """The table of `log`, from a bandit that loses its state after each `every` pulls."""
    starts = range(0, len(RUN.arm), every)
    parts = [log(Run(RUN.arm[at : at + every], RUN.reward[at : at + every])) for at in starts]
    table = pd.concat(parts, ignore_index=True)
    clock = table.columns[0]
    table[clock] = log(RUN)[clock]
    return table


@pytest.mark.parametrize(
    "log",
    [Run.states, lambda run: run.states(keep=0.99), lambda run: run.totals(300)],
    ids=["states", "states with decay", "totals"],
)
def test_a_reset_of_every_arm_is_one_warning(told, log):
    table = restarted(3_000, log)
    result = told(table, **({"cumulative": True} if "pulls" in table else {}))
    (finding,) = result.warnings
    assert finding.title == "Every arm was reset"
    assert finding.time == table.iloc[len(table) // 2, 0]
    assert "drift" not in result.not_checked


def test_a_restore_from_an_old_backup(told):
    states = RUN.states()
    replayed = states[3_000:].assign(
        timestamp=lambda table: table.timestamp + np.timedelta64(1_000, "m")
    )
    (finding,) = told(pd.concat([states[:4_000], replayed])).findings
    assert (finding.title, finding.severity) == ("Every arm was rolled back", "warning")


def test_frequent_resets_are_not_mistaken_for_decay(told):
    (finding,) = told(restarted(600, Run.states)).findings
    assert finding.message.startswith("Every arm was reset 9 times")


@pytest.mark.parametrize("keep", [0.8, 0.999])
def test_steady_decay_is_one_note(told, keep):
    assert told(RUN.states(keep)).kinds == [("decay", "note")]


def test_decay_toward_zero_of_all_arms_at_every_step(told):
    shapes, rows = np.ones((3, 2)), []
    arms = np.random.default_rng(1).choice(3, 4_000, p=[0.9, 0.09, 0.01])
    for step, (arm, reward) in enumerate(zip(arms, RUN.reward, strict=False)):
        shapes = np.maximum(0.99 * shapes, 0.01)
        shapes[arm, 1 - reward] += 1
        rows.append((step, "ABC"[arm], *shapes[arm]))
    result = told(pd.DataFrame(rows, columns=["step", "arm", "alpha", "beta"]))
    assert result.warnings == []
    assert ("decay", "note") in result.kinds


def test_a_small_correction_of_totals_is_a_note(told):
    totals = RUN.totals(300)
    totals.loc[(totals.arm == "A") & (totals.index > 45), "pulls"] -= 130
    result = told(totals, cumulative=True)
    assert ("correction", "note") in result.kinds


@pytest.mark.parametrize(("copies", "severity"), [(5, "note"), (600, "warning")])
def test_duplicates_warn_once_they_are_common(told, copies, severity):
    events = RUN.events().assign(event_id=lambda table: table.index)
    result = told(pd.concat([events, events[:copies]]))
    assert result.kinds == [("duplicate", severity)]
    assert f"duplicated in {copies} rows" in result.findings[0].message


def test_a_few_missing_rewards_are_a_note_unless_they_are_an_arms_whole_record(told):
    events = RUN.events().astype({"arm": str})
    events["reward"] = events.reward.where(events.index % 200 > 0)
    assert told(events).kinds == [("missing-reward", "note")]
    events.loc[events.reward.isna(), "arm"] = "D"
    (finding,) = told(events).warnings
    assert finding.arm == "D"


def test_one_period_with_too_many_successes_warns_unless_they_are_merely_late(told):
    counts = RUN.counts(300)
    counts.loc[30, ["pulls", "successes"]] = 100, 125
    assert ("successes-above-pulls", "warning") in told(counts).kinds
    counts.loc[30, ["pulls", "successes"]] = 2, 12
    assert told(counts).kinds == [("successes-above-pulls", "note")]


def test_a_gap_in_events(told):
    (finding,) = told(RUN.events().drop(range(2_000, 2_600))).findings
    assert (finding.kind, finding.severity, finding.step) == ("gap", "warning", 2_000)
    assert (
        "for 10 hours, from 09:19 UTC on 3 Mar 2026 to 19:20 UTC on 3 Mar 2026" in finding.message
    )


def test_one_stray_time_is_not_lost_traffic(told):
    events = RUN.events()
    events.loc[5, "timestamp"] = pd.Timestamp("1970-01-01")
    (finding,) = told(events).findings
    assert (finding.severity, finding.advice[:15]) == ("note", "Only a few rows")


def test_a_gap_loses_counts_but_not_running_totals(told):
    for table, severity in ((RUN.counts(200), "warning"), (RUN.totals(200), "note")):
        kept = table[~table.date.between("2026-03-10", "2026-03-14")]
        assert told(kept).kinds == [("gap", severity)]


def test_nights_and_weekends_are_not_gaps(told):
    hours = pd.date_range("2026-03-02", periods=19 * 24 * 12, freq="5min")
    office = hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)]
    assert told(RUN.events()[: len(office)].assign(timestamp=office)).warnings == []


def test_a_long_pause_among_bursts_is_only_a_note(told):
    pauses = np.random.default_rng(1).lognormal(4, 2, 400)
    pauses[200] = 10 * pauses.max()
    times = pd.to_datetime(pauses.cumsum(), unit="s", origin="2026-03-02")
    assert told(RUN.events()[:400].assign(timestamp=times)).kinds == [("gap", "note")]


def test_checkpoints_that_double_are_not_gaps(told):
    states = RUN.states().drop(columns="timestamp").assign(step=lambda table: table.index + 1)
    snapshots = [
        states[: 2**power].groupby("arm").tail(1).assign(step=2**power) for power in range(2, 13)
    ]
    assert told(pd.concat(snapshots)).findings == []


@pytest.mark.parametrize("rows", [slice(None), slice(-3, None)], ids=["history", "snapshot"])
def test_a_beta_that_counts_pulls(told, rows):
    totals = RUN.totals(300)[rows]
    sound = totals.assign(alpha=1 + totals.successes, beta=1 + totals.pulls - totals.successes)
    assert told(sound).findings == told(sound.assign(beta=sound.beta + 500)).findings == []
    assert told(sound.assign(beta=1 + totals.pulls)).kinds == [("beta-counts-pulls", "problem")]


def unreadable(where):
    events = RUN.events()
    return events.assign(reward=events.reward.astype(object).mask(where(events), "ERR"))


@pytest.mark.parametrize(
    ("every", "severity", "undermines"),
    [(500, "note", False), (40, "warning", False), (10, "warning", True)],
)
def test_skipped_rows_that_fall_evenly_matter_only_when_many(told, every, severity, undermines):
    (finding,) = told(unreadable(lambda events: events.index % every == 7)).findings
    assert (finding.kind, finding.severity) == ("skipped", severity)
    assert finding.undermines_ranking is undermines


@pytest.mark.parametrize(("arm", "undermines"), [("B", True), ("C", False)])
def test_rows_lost_by_one_arm_matter_if_it_could_then_lead(told, arm, undermines):
    result = told(unreadable(lambda e: (e.arm == arm) & (e.index % 20 == 0)), control="")
    (finding,) = result.findings
    assert finding.undermines_ranking is undermines
    assert (result.json["verdicts"][0]["action"] == "investigate") is undermines


def test_an_arm_whose_only_row_is_unreadable_stops_a_ship(told):
    rows = [(f"v{number}", 9_000, 300 + 500 * (number == 0)) for number in range(40)]
    table = pd.DataFrame([*rows, ("new", 9_000, "ERR")], columns=["arm", "pulls", "successes"])
    (finding,) = told(table).findings
    assert (finding.arm, finding.undermines_ranking) == ("new", True)


def test_dates_that_were_left_out_are_no_gap(told):
    result = told(RUN.counts(200), exclude=["2026-03-10..2026-03-14"], served_by="thompson")
    assert result.findings == []
    assert "Some dates are left out" in result.not_checked["allocation"]


def trial(seed, rates=(0.05, 0.05), rows=20_000, amounts=False):
    random = np.random.default_rng(seed)
    arm = random.integers(2, size=rows)
    reward = 1.0 * (random.random(rows) < np.take(rates, arm))
    reward *= random.lognormal(3, 0.8, rows) if amounts else 1
    day = pd.Timestamp("2026-03-02") + pd.to_timedelta(np.arange(rows) * 40 // rows, unit="D")
    return pd.DataFrame({"date": day, "arm": np.array(["A", "B"], object)[arm], "reward": reward})


def by_day(events):
    counts = events.groupby(["date", "arm"]).reward.agg(pulls="size", successes="sum")
    return counts.reset_index()


def outcome(table, **options):
    """Whether stray rewards were found, and what the first verdict says to do."""
    analysis = bc.analyze(bc.read_log(table, **options), control="")
    found = any(each.kind == "stray-rewards" for each in analysis.findings)
    return found, analysis.to_dict()["verdicts"][0]["action"]


def some(rows, share, seed=0):
    return rows & (np.random.default_rng(seed + 1000).random(len(rows)) < share)


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize("amounts", [False, True], ids=["rates", "amounts"])
@pytest.mark.parametrize("garbled", ["", "x" * 10_001], ids=["blank", "garbled"])
def test_one_arms_successes_with_no_arm_stop_a_ship(goal, amounts, garbled):
    events = trial(1, amounts=amounts)
    lost = some((events.arm == "B") & (events.reward > 0), 0.55)
    assert outcome(events[~lost], goal=goal, amounts=amounts) == (False, "stop")
    events.loc[lost, "arm"] = garbled
    assert outcome(events, goal=goal, amounts=amounts) == (True, "investigate")


def test_one_arms_failures_with_no_arm_stop_a_ship():
    events = trial(1, (0.95, 0.95))
    events.loc[some((events.arm == "B") & (events.reward == 0), 0.55), "arm"] = ""
    assert outcome(events) == (True, "investigate")


def test_successes_with_no_group_stop_a_ship():
    parts = [trial(1).assign(experiment="x"), trial(2, (0.1, 0.3)).assign(experiment="y")]
    events = pd.concat(parts, ignore_index=True)
    lost = some((events.experiment == "x") & (events.arm == "B") & (events.reward > 0), 0.55)

    def doubted(lost):
        log = bc.read_log(events.assign(experiment=events.experiment.mask(lost, "")))
        return [each.group for each in bc.analyze(log).findings if each.kind == "stray-rewards"]

    assert doubted(lost) == ["x"]
    assert doubted(some(events.arm != "", 0.03)) == []


def test_successes_that_are_events_of_their_own_and_have_no_arm_stop_a_ship():
    views = trial(1).assign(event="view")
    clicks = views[views.reward > 0].assign(event="click")
    clicks.loc[some(clicks.arm == "B", 0.55), "arm"] = ""
    events = pd.concat([views, clicks]).sort_index().drop(columns="reward")
    assert outcome(events) == (True, "investigate")


def test_rows_with_no_time_matter_by_their_rewards_even_if_each_arm_loses_as_many():
    events = trial(1)
    wins = some((events.arm == "B") & (events.reward > 0), 0.55)
    losses = events.index.isin(events.index[(events.arm == "A") & (events.reward == 0)][::35])
    assert outcome(events.assign(date=events.date.mask(wins | losses))) == (True, "investigate")


def test_successes_with_no_arm_do_not_matter_to_a_lead_that_they_cannot_close():
    events = trial(1, (0.05, 0.15))
    events.loc[some(events.reward > 0, 0.05), "arm"] = ""
    assert outcome(events) == (False, "stop")


def test_a_row_of_counts_with_no_arm_matters_by_what_it_holds():
    counts = by_day(trial(1, (0.07, 0.05)))

    def with_row(pulls, successes):
        row = {"date": counts.date[9], "arm": "", "pulls": pulls, "successes": successes}
        return outcome(pd.concat([counts, pd.DataFrame([row])]))

    assert with_row(5_000, 600) == with_row(5_000, 100) == (True, "investigate")
    assert with_row(250, 15) == (False, "stop")
    assert with_row(counts.pulls.sum(), counts.successes.sum()) == (False, "stop")


@pytest.mark.parametrize(
    ("mean", "expected"), [(20, (True, "investigate")), (1.5, (False, "stop"))]
)
def test_a_row_of_amounts_with_no_arm_matters_by_its_mean(mean, expected):
    days = trial(1, (0.08, 0.05), amounts=True).groupby(["date", "arm"]).reward
    counts = days.agg(pulls="size", mean_reward="mean", sd="std").reset_index()
    counts.loc[9, ["arm", "mean_reward"]] = "", mean
    assert outcome(counts) == expected


@pytest.mark.parametrize(("successes", "found"), [(200, True), (30, False)])
def test_a_nameless_row_among_totals_may_be_the_best_arm(successes, found):
    rows = [(f"v{number}", 90_000, 3_000 + 5_000 * (number == 0)) for number in range(40)]
    table = pd.DataFrame([*rows, ("", 900, successes)], columns=["arm", "pulls", "successes"])
    assert outcome(table)[0] is found


@pytest.mark.parametrize("shape", ["rates", "amounts", "counts"])
def test_arms_that_are_lost_at_random_stop_nothing(shape):
    """The lead is at the edge of being shown, where any doubt would tell."""
    for seed in range(10):
        table = trial(seed, (0.05, 0.075), 5_000, amounts=shape == "amounts")
        table = by_day(table) if shape == "counts" else table
        table.loc[some(table.arm != "", 0.03, seed), "arm"] = ""
        assert not outcome(table)[0]


@pytest.mark.parametrize(("pulls", "ship"), [(5, "B"), (5_000, None)])
def test_a_skipped_row_of_counts_weighs_as_much_as_its_pulls(pulls, ship):
    rows = (("control", 5_000, 250), ("B", 5_000, 350), (None, pulls, pulls * 6 // 100))
    days = [(day, *row) for day in range(14) for row in rows]
    log = bc.read_log(
        pd.DataFrame(days, columns=["step", "arm", "pulls", "successes"]), cumulative=False
    )
    assert bc.analyze(log).verdicts[0].ship == ship
