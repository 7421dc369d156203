import json
import sys
from pathlib import Path

import numpy as np
import pytest

import banditcore as bc
from banditcore.simulation.policies import POLICIES
from banditcore.simulation.presets import PRESETS
from banditcore.simulation.trace import trace

STORED = Path(__file__).parents[2] / "reference" / "runs"


def test_evenings_prints_its_table(cli):
    result = cli("simulate", "--preset", "evenings")
    assert result.status == 0
    for figure in ("91.2", "140.9", "143.7", "24 (1.02)", "72 (1.88)", "74 (1.92)"):
        assert figure in result.out


def test_json_is_what_python_gives(cli):
    options = "--means 0.04,0.05 --policy thompson --policy ucb1:bonus=0.5 --runs 5 --seed 3 --json"
    scenario = bc.Scenario(
        means=[0.04, 0.05], policies=["thompson", "ucb1:bonus=0.5"], runs=5, seed=3
    )
    printed = json.loads(cli("simulate", *options.split()).out)
    assert printed == bc.simulate(scenario).to_dict()
    assert {"policy", "total_reward", "regret", "regret_se", "pulls"} <= set(printed["policies"][0])


def test_options_change_a_preset(cli):
    printed = json.loads(cli("simulate", "--preset", "evenings", "--means=-1,2", "--json").out)
    assert printed["arms"] == ["A", "B"] and printed["scenario"]["noise"] == "0.6"


def test_help_lists_every_policy(cli):
    out = cli("simulate", "--help").out
    assert all(f"\n  {name}" in out for name in POLICIES)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--means 0.1,x", "not 'x'"),
        ("--policy ucb", "must be one of"),
        ("--preset evenings --policy exp3", "does not suit Gaussian rewards"),
        ("--horizon 1000000 --runs 10000", "40,000,000,000 pulls"),
        ("--log-out missing/events.csv", "There is no folder missing"),
        ("--log-out events.csv --log-run 101", "--log-run must be a whole number from 1 to 100"),
    ],
)
def test_unusable_options_exit_with_2(cli, options, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("simulate", *options.split())
    assert (result.status, result.out) == (2, "") and complaint in result.err


def assert_same_beliefs(read, expected):
    assert sorted(read.arms) == sorted(expected.arms)
    read = read.select([read.arms.index(arm) for arm in expected.arms])
    assert np.array_equal(read.alpha, expected.alpha) and np.array_equal(read.beta, expected.beta)


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl"])
def test_a_run_reads_back_from_both_files(cli, tmp_path, name):
    events, states = tmp_path / name, tmp_path / "states.jsonl"
    options = ["--log-out", events, "--state-out", states, "--threshold", 1.5]
    assert "Wrote run 1 of UCB1" in cli("simulate", "--preset", "evenings", *options).err
    expected = trace(PRESETS["evenings"].scenario, policy=2).history(1.5)
    assert_same_beliefs(bc.read_log(events, threshold=1.5), expected)
    assert_same_beliefs(bc.read_log(states), expected)


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl", "states.jsonl"])
@pytest.mark.parametrize("changes", [{}, {"means": "0.4,0.5,0.6", "noise": 0.01}])
def test_a_gaussian_run_reads_back_as_the_same_amounts(cli, tmp_path, name, changes):
    option = "--state-out" if name.startswith("states") else "--log-out"
    given = [f"--{key}={value}" for key, value in changes.items()]
    cli("simulate", "--preset", "evenings", *given, option, tmp_path / name)
    world = {"means": [0.4, 0.5, 0.6], "noise": 0.01} if changes else {}
    expected = trace(PRESETS["evenings"].scenario.replace(**world), policy=2).history()
    read = bc.read_log(tmp_path / name)
    read = read.select([read.arms.index(arm) for arm in expected.arms])
    assert read.is_amount and read.pulls.tolist() == expected.pulls.tolist()
    assert read.belief.mean == pytest.approx(expected.belief.mean, rel=1e-12)
    assert read.belief.sd == pytest.approx(expected.belief.sd, rel=1e-12)


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl"])
def test_names_come_back_as_they_were_typed(cli, tmp_path, name):
    names = ["-10%", "'-10%", "20%back", "=1+1", "'tis", "+5"]
    world = ["--means", ",".join(["0.5"] * 6), f"--names={','.join(names)}", "--runs", 1]
    cli("simulate", *world, "--policy", "random", "--log-out", tmp_path / name)
    assert sorted(bc.read_log(tmp_path / name).arms) == sorted(names)


@pytest.mark.parametrize("name", ["events.csv", "states.jsonl"])
def test_files_that_were_exported_once_always_read(name):
    history = bc.read_log(STORED / name)
    assert history.arms == ("007", "b c")
    assert (history.alpha[history.last].tolist(), history.beta[history.last].tolist()) == (
        [1, 7],
        [4, 4],
    )


def test_means_may_be_percentages(cli):
    short = ("--policy", "thompson", "--runs", 1, "--horizon", 50, "--json")
    typed = cli("simulate", "--means", "4.1%, 5 %,", *short)
    assert typed.status == 0 and typed.out == cli("simulate", "--means", "0.041,0.05", *short).out


def test_a_name_cannot_become_a_formula_in_the_event_log(cli, tmp_path):
    events = tmp_path / "events.csv"
    cli("simulate", "--means", "0.5,0.5", "--names", "=1+1,b", "--runs", 1, "--log-out", events)
    assert "'=1+1" in events.read_text("utf-8") and '"=1+1' not in events.read_text("utf-8")


FIXED = """
import numpy as np  # has a `choose` too
print("loaded")
class Fixed:
    def __init__(self, arms, rng, arm=0): self.arm = arm; print("made")
    def choose(self): return self.arm
    def update(self, arm, reward): pass
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    Path("mine.py").write_text(FIXED)
    Path("broken.py").write_text("def f(:")


def test_a_policy_in_a_file_runs_beside_the_others(cli, mine):
    policies = "--policy mine.py:Fixed --policy mine.py:Fixed:arm=1 --policy ucb1"
    printed = json.loads(cli(*f"simulate --means 0.25,0.5 --runs 2 {policies} --json".split()).out)
    regrets = {each["label"]: each["regret"] for each in printed["policies"]}
    assert regrets.pop("UCB1") < 100
    assert regrets == {"Fixed (arm 0)": 250, "Fixed (arm 1)": 0}


def test_a_setting_is_swept_also_for_a_policy_in_a_file(cli, mine):
    world = "--means 0.25,0.5 --runs 1"
    command = f"simulate {world} --policy mine.py:Fixed --sweep p1.arm=1,0".split()
    rows = json.loads(cli(*command, "--json").out)["results"]
    assert [(row["value"], row["regret"], row["regret_low"]) for row in rows] == [
        (0, 250, None),
        (1, 0, None),
    ]
    assert "1 gives Fixed the least regret" in cli(*command).out
    assert "The setting to sweep must be one of" in cli("simulate", "--sweep", "speed").err


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ("mine.py:Fixed:arm=9", "Fixed (arm 9) chose 9 at step 1."),
        ("mine.py:Fixed:leg=1", "no setting 'leg'. Its settings are arm"),
        ("mine.py:Mine", "has no class Mine. Try mine.py:Fixed"),
        ("mine.py", "Try mine.py:Fixed"),
        ("absent.py:Mine", "There is no file"),
        ("broken.py:Mine", "SyntaxError: invalid syntax (broken.py, line 1)"),
    ],
)
def test_a_faulty_policy_file_exits_with_2(cli, mine, policy, complaint):
    result = cli("simulate", "--policy", policy)
    assert result.status == 2 and complaint in result.err
