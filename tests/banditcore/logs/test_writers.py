"""Lists in JSON, and the habits of known writers."""

import json
from pathlib import Path

import pytest

import banditcore as bc

A, B = {"alpha": 3, "beta": 2}, {"alpha": 1, "beta": 5}
START = {"alpha": 1, "beta": 1}
PLACES = {"x/0": (3, 2), "x/1": (4, 0), "y/0": (4, 0), "y/1": (3, 2)}
BOTH = {"a": (3, 2), "b": (4, 0)}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"x": {"arms": [A, B]}, "y": {"arms": [B, A]}}, PLACES),
        ({"x": [A, B], "y": [B, A]}, PLACES),
        ({"x": {"Pulls": [3, 4], "Wins": [2, 0]}, "y": {"Pulls": [4, 3], "Wins": [0, 2]}}, PLACES),
        ({"actions": ["a", "b"], "counts": [3, 4], "values": [2 / 3, 0]}, BOTH),
        ({"a": [START, A], "b": [START, B]}, BOTH),
        ({"a": {"history": [B, A]}, "b": {"history": [A, B]}}, BOTH),
        ({"a": [{"reward": r} for r in (1, 0, 1)], "b": [{"reward": 0}] * 4}, BOTH),
        ({"arms": {"a": A, "b": B}, "runs": [{"run": n, "reward": 9 * n} for n in range(9)]}, BOTH),
        (
            {"a": A | {"pulls": 3, "total_reward": 80}, "b": B | {"pulls": 4, "total_reward": 9}},
            BOTH,
        ),
    ],
)
def test_a_place_in_a_list_is_an_arm_unless_something_says_time(read, totals, document, expected):
    history = read(json.dumps(document, indent=1))
    assert (totals(history), history.reading.skipped.count) == (expected, 0)


@pytest.mark.parametrize("lists", [{"a": [3, 2], "b": [1, 5]}, {"a": [1, 0, 1], "b": [0] * 4}])
def test_bare_lists_of_numbers_are_asked_about(read, totals, lists):
    with pytest.raises(bc.Question) as asked:
        read(json.dumps(lists))
    assert BOTH in [
        totals(read(json.dumps(lists), **each)) for each in asked.value.answers.values()
    ]


def counts(successes, failures, **more):
    return {"n_successes": successes, "n_failures": failures, **more}


def test_pybandits_is_read_by_the_counts_that_it_samples_from(read):
    decayed = counts(900, 100, decay_factor=0.9, decayed_n_successes=3.5, decayed_n_failures=20)
    history = read(json.dumps({"actions_manager": {"actions": {"a": decayed, "b": decayed}}}))
    assert (history.alpha.tolist(), history.beta.tolist()) == ([3.5, 3.5], [20, 20])


def test_each_objective_of_pybandits_is_a_bandit(read, totals):
    actions = {arm: {"models": [counts(3, 2), counts(1, 5)]} for arm in "ab"}
    found = totals(read(json.dumps({"actions": actions})))
    assert (found["objective 1/b"], found["objective 2/a"], len(found)) == ((3, 2), (4, 0), 4)


def test_plain_counts_with_the_same_names_hold_no_prior(read, totals):
    assert totals(read("action,n_successes,n_failures\na,3,2\n")) == {"a": (5, 3)}


@pytest.mark.parametrize("pulls", [3, 12_000])
def test_a_qortex_state_takes_the_context_of_its_reward_line(read, totals, pulls):
    lines = []
    for pull in range(1, pulls + 1):
        for context, alpha, beta in (("x", 1 + pull, 1), ("y", 1, 1 + pull)):
            line = {"learner": "L", "arm_id": "a"}
            lines.append(line | {"event": "Observed", "reward": 1, "context_hash": context})
            lines.append(line | {"event": "Updated", "alpha": alpha, "beta": beta, "pulls": pull})
    assert totals(read(lines)) == {"x/a": (pulls, pulls), "y/a": (pulls, 0)}


def test_the_table_of_litellm_lacks_the_prior(read, totals):
    log = (
        "router_name,request_type,model_name,alpha,beta,total_samples,last_updated_at\n"
        "prod,code,big,8,2,9,2026-01-01\ntest,code,big,1,3,4,2026-01-02\n"
    )
    assert totals(read(log)) == {"prod / code/big": (10, 8), "test / code/big": (4, 1)}


def test_the_state_endpoint_of_litellm_includes_it(read, totals):
    cells = [
        {"model": "big", "alpha": 9, "beta": 1, "samples": 0},
        {"model": "small", "alpha": 15, "beta": 15, "samples": 20},
    ]
    cells = [cell | {"request_type": "code", "quality_mean": 0.5} for cell in cells]
    history = read(json.dumps({"routers": [{"router_name": "prod", "cells": cells}]}))
    assert totals(history) == {"code/big": (0, 0), "code/small": (20, 10)}


def test_a_seed_of_buildlog_starts_no_higher_than_it_is(read, totals):
    log = "rule_id,alpha,beta,is_seed\na,2,1,true\nb,5,2,true\n"
    assert totals(read(log)) == {"a": (0, 0), "b": (3, 2)}


# Written by pybandits 8.4.1, LiteLLM 1.116.0, buildlog 0.23.0 and qortex 0.8.1, from these rewards.
WRITTEN = Path(__file__).parent / "fixtures" / "writers"
TWO_BANDITS = [[(10, 1), (10, 6)], [(10, 8), (10, 2)]]


@pytest.mark.parametrize(
    ("file", "bandits"),
    [
        ("pybandits-plain.json", [[(180, 20), (190, 50)]]),
        ("pybandits-mixed.json", [[(180, 20), (190, 50)]]),
        ("buildlog.jsonl", TWO_BANDITS[1:]),
        ("buildlog.db.gz", TWO_BANDITS),
        ("qortex.db.gz", TWO_BANDITS),
        ("qortex.json", TWO_BANDITS),
    ],
)
def test_files_that_the_packages_wrote(totals, file, bandits):
    history = bc.read_log(WRITTEN / file)
    found = [list(totals(history.group(name)).values()) for name in history.group_names]
    assert (sorted(found), history.reading.skipped.count) == (bandits, 0)


def test_each_router_of_litellm_has_bandits_of_its_own(totals):
    history = bc.read_log(WRITTEN / "litellm.json")
    served = {name: each for name, each in totals(history).items() if each[0]}
    wins = {"prod / general/fast": 40, "prod / general/smart": 80}
    wins |= {"eu / general/fast": 70, "eu / general/smart": 30}
    # Successes are estimated, since the prior's share of them is not logged.
    assert served == {name: (100, pytest.approx(won, abs=4)) for name, won in wins.items()}


def test_a_project_of_buildlog_may_first_appear_late(read):
    rows = [f"{'pq'[n > 2500]},general,r{n % 2501},3,2,0" for n in range(2503)]
    history = read("\n".join(["project_id,context,rule_id,alpha,beta,is_seed", *rows]))
    assert history.group_names == ("p / general", "q / general")


@pytest.mark.parametrize("is_nested", [True, False])
def test_bandits_that_only_an_unknown_label_tells_apart_are_asked_about(read, totals, is_nested):
    shops = {"x": {"a": A, "b": B}, "y": {"a": B, "b": A}}
    log = [{"shop": shop, "arm": arm} | shops[shop][arm] for shop in shops for arm in "ab"]
    if is_nested:
        log = json.dumps({"all": [{"shop": shop, "arms": arms} for shop, arms in shops.items()]})
    with pytest.raises(bc.Question, match="“shop” tells the rows apart") as asked:
        read(log)
    found = totals(read(log, **next(iter(asked.value.answers.values()))))
    assert found == {"x/a": (3, 2), "x/b": (4, 0), "y/a": (4, 0), "y/b": (3, 2)}


def test_pairs_with_no_failure_yet_can_be_beliefs(read, totals):
    log = json.dumps({"beliefs": {"a": [61.0, 1.0], "b": [3.0, 1.0]}})
    with pytest.raises(bc.Question) as asked:
        read(log)
    readings = [totals(read(log, **each)) for each in asked.value.answers.values()]
    assert {"a": (60, 60), "b": (2, 2)} in readings
