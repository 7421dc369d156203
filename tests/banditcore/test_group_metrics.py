"""A settings file that gives groups a main metric or guardrails of their own."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditscope.report import report_html
from benchmarks.calibration_columns import winner


@pytest.fixture(scope="module")
def log():
    """Three like tests. B converts more, takes 4% longer, and has more of `zeta`."""
    random = np.random.default_rng(1)
    log = pd.concat([winner(random).assign(experiment=name) for name in "xyz"], ignore_index=True)
    log["latency_ms"] = random.gamma(16, 10 * (1 + 0.04 * log.b))
    log["zeta"] = random.gamma(9, 1 + 0.1 * log.b * (log.experiment == "z"))
    log.loc[::50, "converted"] = np.nan
    return log.drop(columns="b")


def read(log, text, **options):
    return bc.read_log(
        log, settings=io.BytesIO(f'reward = "converted"\n{text}'.encode()), **options
    )


OWN = """
tolerance = 0.001
[groups.y]
guardrail = ["latency_ms:lower:10%"]
[groups.z]
reward = "zeta"
goal = "maximize"
ignore = "latency_ms"
"""


def test_each_group_is_judged_as_if_it_were_read_alone(log):
    analysis = bc.analyze(read(log, OWN))
    assert [(each.metric, each.ship) for each in analysis.verdicts] == [
        ("converted", "control"),
        ("converted", "B"),
        ("zeta", "B"),
    ]
    options = {"reward": "zeta", "goal": "maximize", "ignore": "latency_ms"}
    alone = bc.analyze(bc.read_log(log[log.experiment == "z"], **options)).verdicts[0]
    own = analysis.verdicts[2]
    assert (own.lift, own.lift_low, own.tolerance) == pytest.approx(
        (alone.lift, alone.lift_low, alone.tolerance), rel=1e-4
    )
    assert [each.group for each in analysis.findings if each.kind == "harm"] == ["x"]


def test_the_tables_and_the_report_follow(log):
    analysis = bc.analyze(read(log, OWN))
    written = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))
    assert [each["group"] for each in written["arms"]] == [*"xxyyzz"]
    roles = {(each["group"], each["metric"]): each["role"] for each in written["metrics"]}
    assert [roles[group, "zeta"] for group in "xyz"] == ["other", "other", "main"]
    assert analysis.arms.groupby("group").next_share.sum().tolist() == pytest.approx([1, 1, 1])
    report = report_html(analysis, "Review", only_group="z")
    assert "zeta" in report and "latency_ms" not in report.partition("How the log was read")[0]


def test_an_option_given_beside_the_file_overrides_every_group(log):
    history = read(log, OWN, reward="converted")
    assert {each.metric for each in bc.analyze(history).verdicts} == {"converted"}
    switched = read(log, OWN.replace('ignore = "latency_ms"', "")).judged_by("latency_ms")
    assert {each.metric for each in bc.analyze(switched).verdicts} == {"latency_ms"}


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ('reward = "profit"', "group “z”.*no metric “profit”"),
        ('reward = "zeta"', "which way “zeta” is better"),
        ('guardrail = "zeta"', "zeta:higher"),
    ],
)
def test_a_metric_that_cannot_be_used_is_a_clear_error(log, own, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.analyze(read(log, f"[groups.z]\n{own}"))
