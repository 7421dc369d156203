import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.decision.design_names import DESIGNS

ADAPTIVE = [name for name in DESIGNS if name != "even"]


def daily(days=10, **arms):
    """Each arm is its pulls a day and its rate, which every day meets exactly."""
    rows = [
        (date, arm, pulls, round(pulls * rate))
        for date in pd.date_range("2026-03-02", periods=days)
        for arm, (pulls, rate) in arms.items()
    ]
    return pd.DataFrame(rows, columns=["date", "arm", "pulls", "successes"])


def shares(table, reading=(), **options):
    analysis = bc.analyze(bc.read_log(table, cumulative=False, **dict(reading)), **options)
    assert analysis.arms.next_share.sum() == pytest.approx(len(analysis.bandits), abs=1e-12)
    return dict(zip(analysis.arms.arm, analysis.arms.next_share, strict=True))


CLOSE = daily(red=(1000, 0.05), blue=(1000, 0.053), green=(1000, 0.03))


def test_thompson_gives_the_floor_and_then_each_arms_chance_of_being_best():
    draws = np.random.default_rng(1).beta([501, 531, 301], [9501, 9471, 9701], (400_000, 3))
    chances = np.bincount(draws.argmax(axis=1), minlength=3) / len(draws)
    found = shares(CLOSE, design="thompson", floor=0.05)
    expected = dict(zip(("red", "blue", "green"), 0.05 + 0.85 * chances, strict=True))
    assert found == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("design", ["top-two-thompson", "successive-elimination"])
def test_other_designs_split_the_two_contenders_evenly(design):
    halves = {"red": 0.5, "blue": 0.5, "green": 0}
    assert shares(CLOSE, design=design) == pytest.approx(halves, abs=1e-6)


def test_a_fixed_split_is_kept_unless_a_design_is_named():
    assert list(shares(CLOSE).values()) == pytest.approx([1 / 3] * 3)
    uneven = daily(control=(1800, 0.05), B=(200, 0.055))
    assert shares(uneven) == pytest.approx({"control": 0.9, "B": 0.1})
    assert shares(uneven, design="even") == pytest.approx({"control": 0.5, "B": 0.5})


@pytest.mark.parametrize("design", DESIGNS)
def test_after_a_stop_the_shipped_arm_gets_all_but_the_floor(design):
    table = daily(control=(5000, 0.05), B=(5000, 0.07))
    assert shares(table, design=design) == {"B": 1, "control": 0}
    assert shares(table, design=design, floor=0.1) == pytest.approx({"B": 0.9, "control": 0.1})


def test_the_control_is_served_until_it_is_shown_to_be_beaten():
    assert shares(daily(control=(100, 0.04), B=(9000, 0.053)))["control"] == pytest.approx(0.1)
    table = daily(control=(1000, 0.05), B=(1000, 0.058))
    assert shares(table, design="thompson")["control"] == pytest.approx(0.1)
    assert shares(table, design="thompson", control="")["control"] < 0.01


@pytest.mark.parametrize("design", ADAPTIVE)
@pytest.mark.parametrize("start", [(0, 0), (100, 0), (10, 0.4)])
def test_a_new_arm_gets_an_equal_share_however_it_began(design, start):
    table = pd.concat([CLOSE, daily(new=start).tail(1)])
    assert shares(table, design=design)["new"] == pytest.approx(0.25)


@pytest.mark.parametrize("pulls", [0, 1000])
def test_an_even_split_stays_even_when_an_arm_joins(pulls):
    table = pd.concat([CLOSE, daily(new=(pulls, 0.05)).tail(1)])
    assert list(shares(table).values()) == pytest.approx([0.25] * 4)


def test_the_control_is_promised_its_share_only_while_it_gets_it():
    def told(rate):
        table = daily(days=3, control=(2000, 0.047), B=(2000, rate))
        bandit = bc.analyze(bc.read_log(table, cumulative=False), design="thompson").bandit()
        return "10% for the control" in bandit.next_split_sentence(), min(bandit.next_split()[0])

    assert told(0.056) == (True, pytest.approx(0.1))
    assert told(0.061) == (False, pytest.approx(0, abs=0.01))


@pytest.mark.parametrize("design", ADAPTIVE)
def test_no_arm_is_starved_on_figures_in_doubt(design):
    table = daily(days=20, red=(5000, 0.05), blue=(5000, 0.06))
    table.loc[(table.arm == "blue") & (table.date > "2026-03-13"), "successes"] = 0
    assert bc.analyze(bc.read_log(table, cumulative=False)).verdicts[0].action == "investigate"
    assert shares(table, design=design) == {"red": 0.5, "blue": 0.5}


@pytest.mark.parametrize("design", DESIGNS)
def test_an_arm_that_harms_a_guardrail_gets_only_the_floor(design):
    table = daily(control=(2000, 0.05), B=(2000, 0.07), C=(2000, 0.052))
    table["errors"] = np.where(table.arm == "B", 100, 20)
    found = shares(table, {"guardrail": "errors:lower"}, design=design, floor=0.02)
    assert found["B"] == pytest.approx(0.02) and min(found["C"], found["control"]) > 0.1


def test_an_arm_is_not_ramped_up_before_it_clears_a_guardrail():
    table = daily(control=(2000, 0.05), B=(2000, 0.07)).assign(errors=20)
    assert shares(table, {"guardrail": "errors:lower:1%"}, design="thompson")["B"] == 0.5


def test_each_group_has_its_own_design_and_shares():
    table = pd.concat([CLOSE.assign(group="uk"), CLOSE.assign(group="us")]).sort_values("date")
    printed = bc.analyze(bc.read_log(table, cumulative=False), design={"us": "thompson"}).to_dict()
    found = {(arm["group"], arm["arm"]): arm["next_share"] for arm in printed["arms"]}
    assert [each["design"] for each in printed["verdicts"]] == ["even", "thompson"]
    assert found["uk", "green"] == pytest.approx(1 / 3)
    assert found["us", "blue"] == pytest.approx(shares(CLOSE, design="thompson")["blue"])


@pytest.mark.parametrize("bad", [{"design": "ucb"}, {"floor": 5}, {"floor": np.nan}])
def test_a_bad_design_or_floor_is_refused_by_name(bad):
    with pytest.raises(bc.InputError, match=next(iter(bad))):
        shares(CLOSE, **bad)


@pytest.mark.skipif(not shutil.which("jq"), reason="the recipe uses jq")
def test_the_manuals_nightly_job_moves_traffic_to_the_better_arm(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/monitoring.md").read_text("utf-8")
    (recipe,) = re.findall(r"```bash\n([^`]*next_share[^`]*)```", manual)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def night():
        subprocess.run(["bash", "-c", recipe], cwd=tmp_path, env=os.environ | {"PATH": path})
        served = json.loads((tmp_path / "weights.json").read_text())
        return {each["arm"]: each["share"] for each in served}

    rng, rates = np.random.default_rng(1), {"control": 0.05, "B": 0.07, "C": 0.03}
    weights, rows = dict.fromkeys(rates, 1 / 3), []
    for date in ("2026-03-02", "2026-03-03"):
        pulls = rng.multinomial(6000, list(weights.values()))
        for arm, count in zip(weights, pulls, strict=True):
            rows.append((date, arm, count, rng.binomial(count, rates[arm])))
        table = pd.DataFrame(rows, columns=["date", "arm", "pulls", "successes"])
        table.to_csv(tmp_path / "events.csv", index=False)
        weights = night()
    assert weights["B"] > 0.8 and weights["C"] == pytest.approx(0.02, abs=0.001)
    (tmp_path / "events.csv").write_text("")
    assert night() == weights
