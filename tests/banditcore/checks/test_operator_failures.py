"""Failures that operators have reported, each from a file to what they are told."""

import numpy as np
import pytest

from banditcore.errors import InputError
from benchmarks.known_truth import equal_split, inverted, steady, thompson

RATES = [0.24, 0.2, 0.16, 0.12]
OUT = np.nan


def test_a_reward_bug_drives_all_arms_down_and_leaves_good_ones_starved(told):
    run = thompson(steady((1_000, RATES), (3_000, [0] * 4), (6_000, RATES)), seed=0)
    assert run.arm[-1] != 0
    starved, dip = told(run.events()).findings
    assert (dip.check, dip.severity, dip.arm) == ("drift", "note", None)
    assert dip.message.startswith("All arms moved together: the overall rate dipped from 2")
    assert (dip.step, dip.until) == pytest.approx((1_000, 4_000), abs=30)
    assert (starved.check, starved.severity, starved.arm) == ("starved", "warning", "A")
    assert "once the dip that all arms shared is left out" in starved.message
    assert "Restore its state from before the dip" in starved.advice


def test_a_reward_bug_that_is_still_going_on(told):
    run = equal_split(steady((4_000, RATES), (1_000, [0] * 4)), seed=1)
    (finding,) = told(run.counts(250)).findings
    assert (finding.kind, finding.severity) == ("together", "problem")
    assert "to 0% around 18 Mar 2026" in finding.message
    assert "check that rewards are still being recorded" in finding.advice


@pytest.mark.parametrize("shape", [0, -2.5])
def test_one_impossible_shape(told, shape):
    states = equal_split(steady((400, RATES)), seed=1).states()
    states.loc[200, "beta"] = shape
    result = told(states)
    (finding,) = result.warnings
    assert (finding.check, finding.arm) == ("integrity", states.arm[200])
    assert finding.message.startswith("α or β is zero or negative in 1 row")
    assert len(result.json["arms"]) == 4


def test_a_returning_visitor_is_rewarded_again(told):
    counts = equal_split(steady((4_000, RATES)), seed=1).counts(400)
    counts.loc[counts.arm == "B", "successes"] *= 7
    (finding,) = told(counts).warnings
    assert (finding.check, finding.severity, finding.arm) == ("integrity", "problem", "B")
    assert finding.message.startswith("B has more successes than pulls: 1,")
    assert "comes back and converts" in finding.advice


def test_rewards_are_logged_as_zero_throughout(told):
    (finding,) = told(thompson(steady((2_000, [0] * 3)), seed=1).events()).findings
    assert (finding.check, finding.severity) == ("integrity", "problem")
    assert finding.message == "The log has 2,000 pulls and not one reward above zero."


def test_rewards_are_never_logged(told):
    events = equal_split(steady((300, RATES)), seed=1).events().assign(reward=np.nan)
    with pytest.raises(InputError, match="Decisions were logged, but rewards never were"):
        told(events)


def test_rewards_stop_being_logged(told):
    events = equal_split(steady((3_000, RATES)), seed=1).events()
    events["reward"] = events.reward.where(events.index < 1_000)
    (finding,) = told(events).findings
    assert (finding.kind, finding.severity) == ("missing-reward", "problem")
    assert finding.message.startswith("The reward is missing for 2,000 pulls (67%)")
    assert abs(finding.time - events.timestamp[1_000]) <= np.timedelta64(1, "m")


@pytest.mark.parametrize("with_pulls", [True, False])
def test_a_sample_cap_freezes_the_posterior(told, with_pulls):
    states = thompson(steady((3_000, RATES)), seed=1).states()
    pulls = states.groupby("arm").cumcount() + 1
    assert states.arm[pulls > 998].unique().tolist() == ["A"]
    states[["alpha", "beta"]] = states[["alpha", "beta"]].where(pulls <= 998)
    states[["alpha", "beta"]] = states.groupby("arm")[["alpha", "beta"]].ffill()
    (finding,) = told(states.assign(pulls=pulls) if with_pulls else states).findings
    assert (finding.check, finding.severity, finding.arm) == ("frozen", "problem", "A")
    assert "frozen at α + β = 1,000" in finding.message
    assert f"{pulls.max() - 998:,} more {'times' if with_pulls else 'updates'}" in finding.message
    assert finding.time == states.timestamp[pulls == 998].iloc[0]


def test_a_constant_seed_stops_exploration(told):
    events = thompson(steady((5_000, RATES)), seed=2, batch=10, reseeded=True).events()
    (finding,) = told(events).findings
    assert (finding.check, finding.severity) == ("starved", "warning")
    assert "Exploration has stopped" in finding.message
    assert "constant random seed" in finding.advice
    audit = told(events, served_by="thompson", lag=10).findings[0]
    assert (audit.check, audit.severity) == ("allocation", "problem")


def test_an_inverted_reward_sends_traffic_to_the_worst_arm(told):
    events = inverted(RATES, 5_000, seed=1).events()
    (finding,) = told(events).findings
    assert (finding.check, finding.severity) == ("starved", "warning")
    assert finding.message.startswith("D is among the worst arms, at 1")
    assert "reward looks inverted" in finding.advice
    declared = told(events, served_by="thompson").findings
    assert ("inverted", "problem") in [(f.kind, f.severity) for f in declared]
    assert ("allocation", "problem", "D") in [(f.check, f.severity, f.arm) for f in declared]


def test_an_inverted_reward_shows_in_a_state_file_with_counts(told):
    states = equal_split(steady((2_000, RATES)), seed=1).totals(2_000)
    states = states.assign(alpha=1 + states.pulls - states.successes, beta=1 + states.successes)
    (finding,) = told(states).findings
    assert finding.title == "The belief counts failures as successes"


def test_a_dead_arm_keeps_its_traffic(told):
    run = thompson(steady((12_000, RATES), (1_200, [0.02, *RATES[1:]])), seed=1)
    result = told(run.events())
    (finding,) = result.findings
    assert (finding.check, finding.severity, finding.arm) == ("drift", "problem", "A")
    assert "of recent traffic on a lifetime average of 2" in finding.message
    assert finding.step == pytest.approx(12_000, abs=30)
    (change,) = finding.changes
    assert (change.before, change.after) == pytest.approx((0.24, 0.02), abs=0.012)


@pytest.mark.parametrize("shape", ["events", "states", "counts", "totals"])
def test_added_and_retired_arms_are_not_starved(told, shape):
    spells = [
        (3_000, [0.22, 0.2, 0.12, OUT]),
        (6_000, [OUT, 0.2, 0.12, OUT]),
        (60, [OUT, 0.2, 0.12, 0.2]),
    ]
    run = thompson(steady(*spells), seed=1, batch=10)
    by_day = shape in ("counts", "totals")
    table = getattr(run, shape)(*[302] * by_day)
    if by_day:
        table = table[(table.arm != "D") | (table.pulls > 0)]
    assert told(table, served_by="thompson", lag=1 if by_day else 10).findings == []
