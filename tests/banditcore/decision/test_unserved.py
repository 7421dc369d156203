from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import banditcore as bc

DAYS = pd.date_range("2026-03-01", periods=28)
read = partial(bc.read_log, cumulative=False)


def counts(*extra, better=300):
    rows = [(day, "B", 5000, better) for day in DAYS] + [
        (day, "control", 5000, 250) for day in DAYS
    ]
    return pd.DataFrame([*extra, *rows], columns=["date", "arm", "pulls", "successes"])


def verdict(table, **options):
    return bc.analyze(read(table, **options)).verdicts[0]


@pytest.mark.parametrize(
    "extra",
    [
        [(DAYS[3], "A1", 1, 0)],  # misspelt once
        [(DAYS[0], "A1", 12, 1)],  # tried by its developers, and first by luck
        [(day, "A1", 200, 10) for day in DAYS[:2]],  # retired early
        [(day, "A1", 2, 0) for day in DAYS[::4]],  # a trickle
    ],
)
def test_an_unserved_arm_that_holds_up_a_stop_is_named_and_can_be_left_out(extra):
    held = verdict(counts(*extra))
    assert (held.action, held.days_needed, held.pulls_needed) == ("continue", None, None)
    assert "Only A1, with" in held.advice and "exclude_arm=['A1']" in held.advice
    without = replace(verdict(counts()), scope="This leaves out A1.")
    assert verdict(counts(*extra), exclude_arm="A1") == without
    assert without.ship == "B"


@pytest.mark.parametrize(
    "table",
    [
        counts((DAYS[3], "A1", 1, 0), better=252),  # the others could not stop either
        counts((DAYS[-1], "A1", 100, 5)),  # it has only just joined
    ],
)
def test_an_arm_is_not_blamed_where_waiting_helps(table):
    found = verdict(table)
    assert found.action == "continue" and "holds up" not in found.advice


def test_what_was_left_out_is_said_and_a_wrong_name_is_refused():
    table = counts((DAYS[0], "qa", 12, 1))
    assert "Left out “qa”: 12 pulls of 280,012." in read(table, exclude_arm="qa").reading.notes
    with pytest.raises(bc.InputError, match=r"no arm “QA” to leave out. It has .*“qa”"):
        read(table, exclude_arm="QA")
    with pytest.raises(bc.InputError, match="leaves no arm"):
        read(table, exclude_arm=["qa", "B", "control"])


def test_only_the_arms_that_matter_are_named():
    old = [(DAYS[0], "A1", 12, 1), (DAYS[0], "A2", 1500, 64)]
    assert verdict(counts(old[1])).ship == "B"
    assert "Only A1, with" in verdict(counts(*old)).advice


def test_the_advice_for_one_group_leaves_another_groups_winner_in():
    home = counts((DAYS[0], "C", 12, 1)).assign(group="home")
    cart = counts(*((day, "C", 5000, 400) for day in DAYS)).assign(group="cart")
    table = pd.concat([home, cart])
    assert "exclude_arm=['home/C']" in bc.analyze(read(table)).bandit("home").verdict().advice
    analysis = bc.analyze(read(table, exclude_arm="home/C"))
    assert [analysis.bandit(group).verdict().ship for group in ("home", "cart")] == ["B", "C"]
    assert "Left out C in 2 groups" in read(table, exclude_arm="C").reading.notes[-1]


@pytest.mark.parametrize("its_propensity", [0.4, None])
def test_the_pulls_of_an_arm_that_was_left_out_still_weigh_in_propensities(its_propensity):
    rng = np.random.default_rng(0)
    arm = rng.choice(["control", "B", "qa"], 30_000, p=[0.3, 0.3, 0.4])
    events = pd.DataFrame({"arm": arm, "reward": rng.binomial(1, np.where(arm == "B", 0.2, 0.1))})
    events["propensity"] = np.where(arm == "qa", its_propensity or np.nan, 0.3)
    log = bc.read_log(events, exclude_arm="qa")
    assert not bc.analyze(log).faults
    equal_split = bc.what_if(log, "random").fixed[0]
    assert equal_split.doubly_robust.mean == pytest.approx(0.15, abs=0.008)


@pytest.mark.parametrize("lost", [0, 0.15])
@pytest.mark.parametrize("dates", [{}, {"since": 5000}])
def test_the_sample_ratio_still_counts_the_pulls_of_an_arm_that_was_left_out(lost, dates):
    rng, rows = np.random.default_rng(0), 40_000
    events = pd.DataFrame(
        {
            "step": np.arange(rows),
            "experiment": rng.choice(["home", "cart"], rows),
            "arm": rng.choice(["control", "B", "C", "D"], rows),
            "reward": rng.binomial(1, 0.1, rows),
            "propensity": 0.25,
        }
    )
    events = events[(events.arm == "control") | (rng.random(rows) >= lost)]
    analysis = bc.analyze(bc.read_log(events, exclude_arm="D", **dates), served_by="thompson")
    assert [each.kind for each in analysis.faults] == ["sample-ratio"] * (2 if lost else 0)
    reason = "dates are left out" if dates else "arms are left out"
    assert any(reason in gap.reason for gap in analysis.not_checked)
