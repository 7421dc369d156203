import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.checks import run_checks
from banditscope.demos import DEMOS
from banditscope.figures.evidence import JOINT_COLOURS, evidence_figure
from banditscope.figures.style import GUIDE, Arms


def drawn(history):
    (finding,) = run_checks(history).findings
    return finding, json.loads(evidence_figure(finding, history).to_json())


@pytest.fixture(scope="module")
def history():
    return DEMOS["drift"].history()


@pytest.mark.parametrize(("split", "share"), [(None, 0.5), ("control=0.6,B=0.4", 0.4)])
def test_a_broken_split_is_drawn_against_the_planned_share(split, share):
    rows = [
        (day, arm, visitors, visitors // 25)
        for day in pd.date_range("2026-03-02", periods=14)
        for arm, visitors in (("control", 20_000 * (1 - share)), ("B", 18_000 * share))
    ]
    log = bc.read_log(
        pd.DataFrame(rows, columns=["date", "arm", "visitors", "signups"]), cumulative=False
    )
    (finding,) = bc.analyze(log, planned_split=split).faults
    served, planned = evidence_figure(finding, log).data
    assert (planned.name, planned.line.dash) == ("Planned share", "dot")
    assert list(planned.y) == pytest.approx([share] * len(planned.y)) and max(served.y) < share
    assert (planned.x[0], planned.x[-1]) == (served.x[0], served.x[-1])


def test_the_arm_keeps_its_colour_and_the_onset_is_marked(history):
    finding, chart = drawn(history)
    assert [line["line"]["color"] for line in chart["data"]] == [
        Arms.of(history)[0].colour,
        JOINT_COLOURS[0],
        GUIDE,
    ]
    assert chart["layout"]["shapes"][0]["x0"].startswith(finding.to_dict()["time"].rstrip("Z"))


def test_a_log_without_times_is_drawn_by_step(history):
    finding, chart = drawn(replace(history, time=None))
    assert chart["layout"]["xaxis"]["title"]["text"] == "Step"
    assert chart["layout"]["shapes"][0]["x0"] == finding.step


def test_an_arms_name_stays_text(history):
    _, chart = drawn(replace(history, arms=("<b>%{y}", *history.arms[1:])))
    assert chart["data"][0]["name"] == "&lt;b&gt;%&#123;y}"


def test_a_change_in_daily_counts_is_drawn_on_its_own_day():
    dates = pd.date_range("2026-03-01", "2026-03-20").repeat(2)
    table = pd.DataFrame({"date": dates, "arm": ["A", "B"] * 20, "pulls": 5000, "successes": 500})
    table.loc[(table.arm == "A") & (table.date >= "2026-03-15"), "successes"] = 100
    history = bc.read_log(table, cumulative=False)
    finding, chart = drawn(history)
    line = evidence_figure(finding, history).data[0]
    first_low = np.argmax(np.array(line.y) < 0.05)
    assert line.line.shape == "hv"
    assert line.x[first_low][:10] == chart["layout"]["shapes"][0]["x0"][:10] == "2026-03-15"
    assert line.text[first_low].startswith("15 Mar 2026")
