import re

import numpy as np
import pandas as pd
import pytest

from banditcore.checks import run_checks
from banditcore.text.options import Option
from benchmarks.known_truth import Run, equal_split, simulated, steady

RATES = [0.3, 0.25, 0.2]
ONE_FALLS = equal_split(steady((9_000, RATES), (6_000, [0.3, 0.12, 0.2])), seed=1)


@pytest.mark.parametrize(
    "table",
    [
        ONE_FALLS.events(),
        ONE_FALLS.events()[::-1],
        ONE_FALLS.events().drop(columns="timestamp"),
        ONE_FALLS.counts(500),
        ONE_FALLS.totals(500),
        ONE_FALLS.totals(500, wait=1),
        ONE_FALLS.states(),
        ONE_FALLS.states(keep=0.99),
        ONE_FALLS.states(keep=0.995).round({"alpha": 4, "beta": 4}),
        Run(ONE_FALLS.arm, 0.9 * ONE_FALLS.reward + 0.02).events(),
        Run(ONE_FALLS.arm, 0.9 * ONE_FALLS.reward + 0.02).states(keep=0.99),
    ],
    ids=[
        "events", "newest first", "file order", "counts", "totals", "late totals", "states",
        "decay", "rounded decay", "fractions", "fractions with decay",
    ],
)  # fmt: skip
def test_one_arms_fall_is_seen_in_every_shape(told, table):
    (finding,) = told(table).warnings
    assert (finding.check, finding.arm) == ("drift", "B")
    assert re.search(r"the other arms (held at|went from 24% to) 25%", finding.message)
    (change,) = finding.changes
    assert (change.before, change.after) == pytest.approx((0.25, 0.12), abs=0.025)
    assert change.pulls == pytest.approx(2_000, rel=0.2)  # less, where successes are still due


def test_decay_between_batches_is_undone(told):
    counts = ONE_FALLS.counts(500)
    kept = counts.groupby("arm")[["pulls", "successes"]].ewm(alpha=0.1).sum().droplevel(0)
    states = counts[["date", "arm"]].assign(
        alpha=1 + kept.successes, beta=1 + kept.pulls - kept.successes
    )
    (finding,) = told(states).warnings
    assert finding.changes[0].successes == pytest.approx(
        told(counts).findings[0].changes[0].successes
    )


def test_a_weighted_success_is_one_pull(told):
    states = ONE_FALLS.states()
    (finding,) = told(states.assign(alpha=5 * states.alpha - 4)).findings
    assert finding.changes == told(states).findings[0].changes


def test_a_sliding_window_is_not_guessed_at(told):
    events = ONE_FALLS.events()
    window = events.groupby("arm").reward.rolling(300, min_periods=1).agg(["sum", "count"])
    window = window.droplevel(0)
    states = events.assign(alpha=1 + window["sum"], beta=1 + window["count"] - window["sum"])
    result = told(states.drop(columns="reward"))
    assert result.kinds == [("decay", "note")]
    assert "Add pulls and successes columns" in result.not_checked["drift"]


def test_a_change_too_small_to_matter_is_a_note_however_large_the_counts(told):
    pulls = 10**9
    rates = np.repeat([0.05, 0.0505], 10)
    successes = np.random.default_rng(1).binomial(pulls, rates)
    result = told(
        pd.DataFrame({"step": range(20), "arm": "A", "pulls": pulls, "successes": successes})
    )
    assert result.kinds == [("small", "note")]
    assert "rose from 5.00% to 5.05% around step 10" in result.findings[0].message


def test_a_fall_across_many_small_arms_is_one_finding(told):
    rates = np.linspace(0.1, 0.3, 400)
    (finding,) = told(
        equal_split(steady((12_000, rates), (6_000, rates * 0.6)), 1).events()
    ).findings
    assert (finding.kind, finding.arm, len(finding.arms)) == ("together", None, 400)
    assert finding.step == pytest.approx(12_000, abs=300)


def test_many_arms_that_change_apart_are_one_finding(told):
    after = [0.1, 0.5] * 4 + [0.3] * 4
    (finding,) = told(equal_split(steady((9_000, [0.3] * 12), (9_000, after)), 1).events()).findings
    assert sorted(finding.arms) == list("ABCDEFGH")
    assert len(finding.changes) == 8


def test_a_shift_of_traffic_is_not_a_shift_of_rates(told):
    run = equal_split(steady((6_000, [0.4, 0.1, np.nan]), (6_000, [np.nan, 0.1, 0.05])), seed=1)
    assert told(run.events()).findings == []


def test_rewards_that_come_in_pairs_are_not_drift_and_do_not_hide_it(told):
    for run, arms in ((ONE_FALLS.until(9_000), []), (ONE_FALLS, ["B"])):
        paired = Run(run.arm.repeat(2), run.reward.repeat(2))
        assert [each.arm for each in told(paired.events()).findings] == arms


def test_a_weekly_cycle_is_no_warning(told):
    for weekend in (0.65, 0.3):
        week = [(5_000, RATES), (2_000, [rate * weekend for rate in RATES])]
        assert told(equal_split(steady(*week * 4), seed=1).counts(1_000)).warnings == []


def restless(levels):
    """Sixty days of large counts, with slow weekends and noise from day to day."""
    random = np.random.default_rng(1)
    days = np.where(np.arange(60) % 7 < 5, 1, 0.8) * random.lognormal(0, 0.04, 60)
    rates = levels * RATES * days[:, None] * random.lognormal(0, 0.02, (60, 3))
    successes = random.binomial(50_000, rates).ravel()
    step = np.arange(60).repeat(3)
    return pd.DataFrame(
        {"step": step, "arm": list("ABC") * 60, "pulls": 50_000, "successes": successes}
    )


def test_one_arms_fall_shows_through_the_swings_of_all(told):
    levels = np.ones((60, 3))
    assert told(restless(levels)).warnings == []
    levels[52:, 0] = 0.65
    (finding,) = told(restless(levels)).warnings
    assert (finding.arm, finding.step) == ("A", 52)


def test_a_lasting_fall_of_all_is_context(told):
    levels = np.ones((60, 3))
    levels[40:] = 0.6
    (finding,) = told(restless(levels)).findings
    assert (finding.severity, finding.undermines_ranking) == ("note", False)
    assert finding.title == "Every arm's rate fell together"
    assert finding.step == pytest.approx(40, abs=3)


def test_an_outage_shows_through_the_swings(told):
    levels = np.ones((60, 3))
    levels[30:34] = 0
    (finding,) = told(restless(levels)).findings
    assert finding.severity == "note"
    assert (finding.title, finding.step, finding.until) == (
        "Every arm's rate dipped together",
        30,
        33,
    )


def test_a_slow_slide_warns_though_each_step_is_small(told):
    rates = np.linspace(0.3, 0.2, 40)
    successes = np.random.default_rng(1).binomial(10**6, rates)
    table = pd.DataFrame({"step": range(40), "arm": "A", "pulls": 10**6, "successes": successes})
    (finding,) = told(table).warnings
    assert "fell gradually, from 28% before step 20 to 22% since" in finding.message


@pytest.mark.parametrize("wait", [0.5, 2.0])
def test_late_conversions_are_not_drift(told, wait):
    run = simulated("thompson", RATES, 60_000, seed=1, batch=2_000)
    assert told(run.totals(2_000, wait)).findings == []


def test_rows_sorted_by_reward_are_not_a_course_of_time(told):
    result = told(ONE_FALLS.events().drop(columns="timestamp").sort_values("reward", kind="stable"))
    assert result.findings == []
    assert "a time or step column" in result.not_checked["drift"]


@pytest.mark.parametrize("own_steps", [False, True])
def test_arms_without_a_shared_clock_show_drift_but_not_traffic(told, own_steps):
    states = ONE_FALLS.states().drop(columns="timestamp").sort_values("arm", kind="stable")
    result = told(states.assign(step=states.groupby("arm").cumcount()) if own_steps else states)
    assert [(each.kind, each.arm) for each in result.findings] == [("change", "B")]
    assert set(result.not_checked) == {"starved", "allocation"}


def daily(rates, pulls=20_000):
    """Counts from rates of shape (days, arms)."""
    days, arms = np.shape(rates)
    pulls = np.broadcast_to(pulls, (days, arms))
    return pd.DataFrame(
        {
            "date": pd.date_range("2026-03-02", periods=days).repeat(arms),
            "arm": list("ABCD"[:arms]) * days,
            "pulls": pulls.ravel(),
            "successes": np.random.default_rng(1).binomial(pulls, rates).ravel(),
        }
    )


@pytest.mark.parametrize(
    ("arm", "after", "undermines"),
    [(0, 0.045, True), (0, 0.062, False), (2, 0.09, True), (2, 0.04, False), (1, 0.035, False)],
    ids=["leader falls behind", "and still leads", "loser overtakes", "and trails", "rival falls"],
)
def test_a_change_blocks_only_if_it_could_alter_the_leader(told, arm, after, undermines):
    rates = np.tile([0.08, 0.05, 0.03], (28, 1))
    rates[21:, arm] = after
    result = told(daily(rates * np.linspace(1, 1.1, 28)[:, None]))
    (finding,) = result.warnings
    assert (finding.arm, finding.undermines_ranking) == ("ABC"[arm], undermines)
    assert (result.json["verdicts"][0]["action"] == "investigate") is undermines


def test_the_option_that_a_finding_suggests_clears_it(told):
    for days, option in ((slice(21, None), "since"), (slice(10, 13), "exclude")):
        rates = np.tile([0.05, 0.056], (28, 1))
        rates[days, 1] = 0.04 if option == "exclude" else 0.045
        (finding,) = told(daily(rates)).warnings
        suggested, *_ = (part for part in finding.advice.parts if isinstance(part, Option))
        assert suggested.name == option
        assert told(daily(rates), **{option: suggested.value}).findings == []


@pytest.mark.parametrize("arms", [1, 2])
@pytest.mark.parametrize("wait", [1, 3, 6])
def test_young_days_are_named_and_block_nothing(told, arms, wait):
    arrived = 1 - np.exp(-(np.arange(30, 0, -1) - 0.5) / wait)
    (finding,) = told(daily(arrived[:, None] * [0.05, 0.06][:arms])).findings
    assert (finding.kind, finding.severity) == ("young", "note")
    assert "estore" not in finding.advice


@pytest.mark.parametrize(
    ("tail", "kind", "severity"),
    [
        ([0], "together", "problem"),
        ([0.6, 0], "together", "problem"),
        ([0.4, 0], "together", "problem"),
        ([0.2] * 3, "together", "problem"),
        ([0.3], "young", "warning"),
    ],
)
def test_a_sudden_collapse_is_not_put_down_to_young_days(told, tail, kind, severity):
    level = np.append(np.ones(20), tail)
    (finding,) = told(daily(level[:, None] * [0.05, 0.06], 5_000)).findings
    assert (finding.kind, finding.severity) == (kind, severity)
    assert "estore" not in finding.advice


def test_an_old_outage_does_not_hide_a_new_one_and_each_keeps_its_id(told):
    level = np.ones(40)
    level[[10, 25, 26]] = 0
    table = daily(level[:, None] * [0.05, 0.06])
    new, old = told(table[:54]).findings
    assert (new.severity, new.step, old.severity, old.until) == ("problem", 26, "note", 11)
    assert [each.id for each in told(table).findings] == [old.id, new.id]
    assert old.id != new.id


@pytest.mark.parametrize(("fall", "severity"), [(0.85, "note"), (0.6, "problem")])
def test_a_dominant_arm_is_judged_by_its_own_past(told, fall, severity):
    rates, pulls = np.tile([0.08, 0.06], (28, 1)), np.tile([20_000, 2], (28, 1))
    rates[21:, 0] *= fall
    pulls[:2, 1] = 5_000
    (finding,) = told(daily(rates, pulls)).findings
    assert (finding.arm, finding.severity) == ("A", severity)
    assert "too little traffic to tell" in finding.message


def test_a_collapse_in_the_last_thousandth_of_a_long_log_is_seen():
    run = equal_split(steady((400_000, [0.3, 0.25]), (400, [0, 0])), seed=1)
    (finding,) = run_checks(run.history()).findings
    assert (finding.severity, finding.step) == ("problem", pytest.approx(400_000, abs=30))


def test_a_changing_mix_of_segments_is_no_change(told):
    random, pull = np.random.default_rng(1), np.arange(40_000)
    mobile = random.random(len(pull)) < 0.5
    arm = np.where((pull > 20_000) & (random.random(len(pull)) < 0.8), mobile, pull % 2)
    reward = random.random(len(pull)) < np.where(mobile, 0.1, 0.3)
    events = Run(arm, reward.astype(int)).events()
    assert "drift" in [each.check for each in told(events).warnings]
    events["device"] = np.where(mobile, "phone", "desktop")
    assert "drift" not in [each.check for each in told(events, segment="device").findings]


def test_totals_that_were_read_at_different_moments_are_no_change(told):
    totals = daily(np.tile([0.05, 0.05], (20, 1)), 200_000)
    totals[["pulls", "successes"]] = totals.groupby("arm")[["pulls", "successes"]].cumsum()
    totals.loc[[21, 39], "successes"] += 2_000
    assert told(totals).warnings == []


def test_an_arms_old_dip_does_not_hide_its_lasting_fall(told):
    rates = np.tile([0.05, 0.06], (40, 1))
    rates[5:10, 1], rates[33:, 1] = 0, 0.044
    dip, fall = told(daily(rates)).findings
    assert (dip.arm, dip.step, dip.until) == ("B", 6, 10)
    assert (fall.arm, fall.step, fall.until) == ("B", 34, None)


@pytest.mark.parametrize("arms", [[1], [0, 1]], ids=["one arm", "all arms"])
def test_errors_that_stop_altogether_are_a_problem_though_less_is_better(told, arms):
    rates = np.tile([0.03, 0.04], (28, 1))
    rates[15:, arms] = 0
    result = told(daily(rates, 5_000), goal="minimize")
    (finding,) = result.findings
    assert (finding.severity, finding.step) == ("problem", 16)
    assert result.json["verdicts"][0]["ship"] is None
