import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta


def log(**arms):
    """Thirty days. An arm is its rate, and its pulls on the first day and on each later one."""
    rows = []
    for name, (rate, first, later) in arms.items():
        pulls = np.array([first] + [later] * 29)
        successes = np.diff((rate * pulls.cumsum()).round(), prepend=0)
        rows.append(
            pd.DataFrame({"step": range(30), "arm": name, "pulls": pulls, "successes": successes})
        )
    return pd.concat(rows)


def test_an_arm_that_could_be_best_and_gets_a_trickle(told):
    table = log(A=(0.1, 500, 500), B=(0.09, 500, 500), C=(0.1, 11, 1))
    (finding,) = told(table, prior=(1, 1)).findings
    assert (finding.kind, finding.severity, finding.arm) == ("starved", "warning", "C")
    chance = beta(1 + 4, 1 + 36).sf(0.1)
    assert finding.message.endswith(f"its chance of being best is {chance:.0%}.")


def test_a_beaten_arm_is_not_starved(told):
    assert told(log(A=(0.3, 500, 500), B=(0.02, 100, 1))).findings == []


def test_a_hundred_starved_arms_are_one_finding(told):
    untried = {f"arm{number}": (0.1, 10, 0) for number in range(100)}
    (finding,) = told(log(A=(0.1, 5_000, 5_000), **untried)).findings
    assert len(finding.arms) == 100
    assert "and 97 other arms got none of the last" in finding.message


@pytest.mark.parametrize(
    ("others", "advice"),
    [((0.1, 100, 0), "meant to end there"), ((0.1, 3, 3), "does explore, but slowly")],
    ids=["explore then commit", "a small epsilon"],
)
def test_deliberate_thrift_is_a_note(told, others, advice):
    (finding,) = told(log(A=(0.1, 500, 500), B=others, C=others)).findings
    assert finding.severity == "note"
    assert advice in finding.advice


def test_a_fixed_split_that_favours_the_loser_is_not_called_inverted(told):
    assert told(log(A=(0.1, 900, 900), B=(0.14, 100, 100)), cumulative=False).findings == []


@pytest.mark.parametrize("opening", [0.05, 0.5])
def test_a_ramp_to_the_loser_is_pointed_out_and_stops_nothing(told, opening):
    share = np.repeat([opening, 0.95], 15)
    pulls = np.column_stack([1 - share, share]) * 10_000
    table = pd.DataFrame(
        {
            "step": np.arange(30).repeat(2),
            "arm": ["A", "B"] * 30,
            "pulls": pulls.round().ravel(),
            "successes": (pulls * [0.06, 0.05]).round().ravel(),
        }
    )
    result = told(table)
    assert result.kinds == [("inverted", "warning")]
    assert result.json["verdicts"][0]["ship"] == "A"


@pytest.mark.parametrize("trial", [100, 128])
def test_a_planned_trial_of_two_arms_is_a_note_whatever_its_length(told, trial):
    table = log(A=(0.1, trial, 1_000), B=(0.1, trial, 0))
    assert told(table).kinds == [("starved", "note")]


def test_an_outage_that_hit_all_alike_is_not_held_against_a_retired_arm(told):
    table = log(A=(0.1, 500, 500), B=(0.1, 500, 500)).reset_index(drop=True)
    table.loc[table.step == 5, "successes"] = 0
    table.loc[(table.step > 20) & (table.arm == "B"), ["pulls", "successes"]] = 0
    assert told(table).kinds == [("together", "note")]
