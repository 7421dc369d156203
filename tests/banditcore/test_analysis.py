import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditcore as bc
from banditcore.inference import best_arm
from banditscope.demos import DEMOS

SHOPS = pd.DataFrame(
    [("uk", "A", 1000, 10), ("us", "A", 1000, 900), ("uk", "B", 3000, 70), ("us", "B", 500, 400)],
    columns=["group", "arm", "pulls", "successes"],
)


@pytest.mark.parametrize("name", DEMOS)
def test_every_demo_gives_strict_json_with_the_promised_keys(name):
    printed = json.loads(json.dumps(bc.analyze(DEMOS[name].history()).to_dict(), allow_nan=False))
    promised = "group arm pulls successes entropy path_length p_best expected_loss mean lift "
    promised += "mu sigma" if name in ("discount", "latency") else "alpha beta"
    assert all(set(promised.split()) <= set(arm) for arm in printed["arms"])
    assert sum(arm["p_best"] for arm in printed["arms"]) == pytest.approx(1)
    assert printed["verdicts"][0]["leader"] == printed["arms"][0]["arm"]
    assert {"findings", "not_checked"} < set(printed)
    assert printed["skipped_rows"] == {"count": 0, "examples": []}


def test_groups_have_their_own_pooled_prior_and_never_compete():
    arms = bc.analyze(bc.read_log(SHOPS)).arms.set_index(["group", "arm"])
    uk = [1 + 70, 1 + 10], [49 + 2930, 49 + 990]
    us = [6.5 + 900, 6.5 + 400], [1 + 100, 1 + 100]
    for group, shapes in (("uk", uk), ("us", us)):
        assert arms.loc[group].p_best.to_numpy() == pytest.approx(bc.probability_best(*shapes))
        assert arms.loc[group].credible_low.to_numpy() == pytest.approx(
            stats.beta(*shapes).ppf(0.025)
        )
    assert arms.loc[("uk", "A"), ["alpha", "beta"]].tolist() == [11, 991]


def test_a_stated_prior_replaces_the_pooled_one():
    arms = bc.analyze(bc.read_log(SHOPS, prior=(2, 3))).arms
    assert arms.ranking_alpha.tolist() == (arms.successes + 2).tolist()
    assert arms.ranking_beta.tolist() == arms.beta.tolist()


def test_a_group_must_be_named_when_there_are_several():
    analysis = bc.analyze(bc.read_log(SHOPS))
    assert analysis.bandit("uk").verdict().leader == "B"
    assert analysis.bandit("us").history.groups == ("us", "us")
    with pytest.raises(bc.InputError, match=r"several groups\. Name one, such as group='uk'"):
        analysis.bandit()


@pytest.mark.parametrize(
    ("names", "control"),
    [
        (["B", "Control"], "Control"),
        (["control_group", "variant_1"], "control_group"),
        (["A (baseline)", "B"], "A (baseline)"),
        (["holdout", "controlV2", "B"], "controlV2"),
        (["Gun control debate", "Budget vote"], None),
        (["control-red", "control-blue"], None),
        (["B", "A"], "A"),
        (["v2", "v1", "v3"], "v1"),
        (["1", "0"], "0"),
        (["v10", "v9"], "v9"),
        (["ON", "OFF"], "OFF"),
        (["new", "old"], "old"),
        (["Variant B", "Variant A"], "Variant A"),
        (["B", "C"], None),
        (["7", "8"], None),
        (["tea", "teb"], None),
        (list("ABCDEFGH"), None),
    ],
)
def test_the_control_is_found_by_its_name(names, control):
    table = pd.DataFrame({"arm": names, "pulls": 100, "successes": 5})
    assert bc.analyze(bc.read_log(table)).verdicts[0].control == control


def test_lifts_are_over_the_named_control_of_each_group():
    log = bc.read_log(SHOPS)
    arms = bc.analyze(log, control="A").arms.set_index(["group", "arm"])
    assert arms.lift["uk", "B"] == pytest.approx(arms.rate["uk", "B"] / arms.rate["uk", "A"] - 1)
    assert arms.difference["us", "B"] == pytest.approx(-0.1, abs=2e-3)
    assert arms["mean"].tolist() == pytest.approx([70 / 3000, 0.01, 0.9, 0.8])
    assert [each.control for each in bc.analyze(log, control={"us": "B"}).verdicts] == ["A", "B"]
    assert bc.analyze(log, control="").arms.lift.isna().all()
    with pytest.raises(bc.InputError, match="but the arms are A and B"):
        bc.analyze(log, control="C")


def test_a_finding_belongs_to_its_own_group_alone():
    analysis = bc.analyze(bc.read_log(SHOPS.assign(successes=[10, 5000, 70, 400])), control="")
    assert analysis.findings_table()[["check", "group"]].to_numpy().tolist() == [
        ["integrity", "us"]
    ]
    assert [verdict.action for verdict in analysis.verdicts] == ["stop", "investigate"]


def test_a_new_tolerance_is_judged_with_no_new_quadrature(monkeypatch):
    bandit = bc.analyze(DEMOS["healthy"].history()).bandit()
    bandit.verdict(1e-6)
    monkeypatch.setattr(best_arm, "_sweep_each", None)
    assert [bandit.brief_verdict(each).action for each in (1e-7, 0.05)] == ["continue", "stop"]


def test_the_same_log_gives_the_same_analysis():
    first, second = (bc.analyze(bc.read_log(SHOPS), tolerance=1e-8).to_dict() for _ in range(2))
    assert first == second


@pytest.mark.parametrize("shape", ["states", "counts"])
def test_extreme_logs_give_strict_json(shape):
    rng = np.random.default_rng(0)
    for _ in range(25):
        arms, steps = rng.integers(1, 5, 2)
        first, second = 10 ** rng.uniform(-6, 13, (2, arms * steps))
        if shape == "states":
            columns = {"alpha": first, "beta": second}
        else:
            columns = {"pulls": first.round(), "successes": second.round()}
        table = pd.DataFrame({"arm": np.tile(np.arange(arms), steps), **columns})
        table["step"] = np.repeat(np.arange(steps), arms)
        options = {"cumulative": False} if shape == "counts" else {}
        printed = bc.analyze(bc.read_log(table, **options), tolerance=1e-8).to_dict()
        assert len(json.loads(json.dumps(printed, allow_nan=False))["arms"]) == arms


@pytest.mark.parametrize(
    "options",
    [{"tolerance": 0}, {"tolerance": 5}, {"tolerance": np.nan}, {"lag": 1}, {"served_by": "x"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(bc.InputError):
        bc.analyze(bc.read_log(SHOPS), **options)


def test_the_captions_log_has_a_winner_among_5011_arms(shared_logs):
    path = shared_logs / "captions" / "601_summary_KLUCB.csv"
    analysis = bc.analyze(bc.read_log(path, arm="target_id", pulls="count", successes="funny"))
    assert len(analysis.arms) == 5011
    assert analysis.bandit().verdict(0.002).ship == "2926"
