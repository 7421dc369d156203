from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.learning import sentences
from banditcore.learning.marks import arms_to_draw, marked_paths
from banditcore.learning.states import Learning
from benchmarks.histories import amounts_history, history_of, steady_history

SIX_FATES = Path(__file__).parents[2] / "cases" / "dashboard" / "six-fates.jsonl.gz"


def learning(history, *window):
    bandit = bc.analyze(history).bandit()
    return Learning(bandit, marked_paths(bandit), *window)


def daily(pulls, rates, seed=0):
    """From tables of shape (days, arms)."""
    day, arm = np.indices(pulls.shape).reshape(2, -1)
    successes = np.random.default_rng(seed).binomial(pulls, rates).ravel()
    date = np.datetime64("2026-03-01") + day
    rows = {
        "date": date,
        "arm": [f"item-{each}" for each in arm],
        "pulls": pulls.ravel(),
        "successes": successes,
    }
    return bc.read_log(pd.DataFrame(rows), cumulative=False)


@pytest.fixture(scope="module")
def six_fates():
    return bc.read_log(SIX_FATES)


def test_each_fate_is_named(six_fates):
    found = learning(six_fates)
    assert sentences.curves_answer(found) == (
        "“frozen” is frozen, since step 800. “reset” was reset at step 1,200. “stalled” is no "
        "longer served, since step 597. “blue”, control and “late” are still learning."
    )
    assert sentences.unsaid_findings(found) == []
    table = found.table().set_index("arm")
    assert table["last_move"][["frozen", "stalled", "blue"]].tolist() == [800, 597, 2000]
    assert table["relative_speed"]["frozen"] == 0
    assert table["relative_speed"]["reset"] > 1.4
    assert table["relative_speed"][["blue", "late"]].tolist() == pytest.approx([1, 1], abs=0.2)
    assert np.isnan([table["pulls_to_halve"]["frozen"], table["relative_speed"]["stalled"]]).all()


def test_a_window_knows_nothing_of_what_came_after_it(six_fates):
    found = learning(six_fates, -np.inf, 500)
    assert set(found.table()["state"]) == {"learning"}
    assert "late" not in found.table()["arm"].tolist()
    assert "diamond" not in sentences.paths_answer(found)[0]
    sentence, arm = sentences.paths_answer(learning(six_fates, 1000, 1500))
    assert sentence.startswith("“reset” was reset") and six_fates.arms[arm] == "reset"


def test_the_pulls_that_are_promised_halve_the_uncertainty():
    history = daily(np.full((20, 2), [1000, 3]), [0.05, 0.3])
    table = learning(history).table().sort_index()
    now = history.belief[history.last]
    assert now.updated(now.mean, table["pulls_to_halve"].to_numpy()).sd == pytest.approx(
        now.sd / 2, rel=0.005
    )
    assert table["days_to_halve"].tolist() == pytest.approx(
        table["pulls_to_halve"] / [1000, 3], rel=0.01
    )


def test_amounts_need_three_times_their_pulls_too():
    history = amounts_history(np.random.default_rng(0).exponential(40, (2, 100, 20)))
    assert learning(history).table()["pulls_to_halve"].tolist() == pytest.approx(
        [6000, 6000], rel=0.01
    )


def test_a_belief_that_forgets_is_learning_and_never_halves_its_uncertainty():
    states = [(1.0, 1.0)]
    for success in np.random.default_rng(0).random(3000) < 0.3:
        states.append((0.99 * states[-1][0] + success, 0.99 * states[-1][1] + (not success)))
    row = learning(history_of({"a": states})).table().iloc[0]
    assert row["state"] == "learning"
    assert np.isnan(row["pulls_to_halve"])
    assert row["relative_speed"] > 3


def test_an_arm_settles_when_it_is_known_well_or_hardly_served():
    pulls = np.full((20, 3), [1_000_000, 500, 500])
    pulls[10:, 2] = 20
    found = learning(daily(pulls, [0.5, 0.1, 0.1]))
    assert found.table().sort_index()["state"].tolist() == ["settled", "learning", "settled"]
    known, starved = (sentences.curves_answer(replace(found, chosen=(arm,))) for arm in (0, 2))
    assert known.endswith("has settled.") and starved.endswith("settled, for want of traffic.")


def test_a_flagged_arm_is_drawn_first_among_thousands():
    rates = np.full((20, 2000), 0.05)
    rates[12:, 1234] = 0.01
    pulls = np.full((20, 2000), 3000)
    pulls[:, 1234] = 2000
    found = learning(daily(pulls, rates))
    first = arms_to_draw(found.bandit, found.paths, 8)[0]
    assert found.paths.history.arms[first] == "item-1234" == found.table(1)["arm"].item()
    assert sentences.curves_answer(found).startswith("Arm item-1234 ")


def test_the_retired_arms_that_are_named_first_are_those_drawn():
    pulls = np.tile(1000 + 10 * np.arange(40), (20, 1))
    pulls[10:, :10] = 0
    found = learning(daily(pulls, np.full(40, 0.05)))
    assert sentences.curves_answer(found).startswith("Arms item-9, item-8, item-7 and 7 others")
    drawn = {found.paths.history.arms[arm] for arm in arms_to_draw(found.bandit, found.paths, 8)}
    assert {"item-9", "item-8"} <= drawn


def test_a_sound_log_opens_on_its_best_known_arm_and_its_rivals():
    history = replace(steady_history([0.1, 0.1, 0.4], 2000), arms=("A", "B", "C"))
    sentence = sentences.paths_answer(learning(history))[0]
    assert sentence.startswith("The bandit has most evidence on A,")
    assert sentence.endswith("It cannot yet tell that arm from B. It puts C higher.")


def test_a_far_pair_with_one_rate_is_not_said_to_differ_in_rate():
    comparison = bc.compare_arms(history_of({"A": [(100, 900)], "B": [(1e4, 9e4)]}))
    sentence = sentences.distances_answer(comparison)
    assert "A and B are 3.26 apart" in sentence
    assert "0.00 is a different rate" in sentence
    assert "3.26 a different amount of evidence (100 times as much)" in sentence
