import html
import re

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditscope.demos import DEMOS
from banditscope.report import report_html


@pytest.fixture
def few_what_if_runs(monkeypatch):
    """More runs would change the figures of a what-if study, and nothing else in the report."""
    monkeypatch.setattr("banditcore.whatif.model.MAX_RUNS", 3)
    monkeypatch.setattr("banditcore.whatif.replayed.MAX_RUNS", 3)


def events(groups, arms, rows, name_length=1):
    random = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "group": [f"{group:&>{name_length}}" for group in random.integers(groups, size=rows)],
            "arm": [f"{arm:&>{name_length}}" for arm in random.integers(arms, size=rows)],
            "reward": random.integers(2, size=rows),
            "step": np.arange(rows),
        }
    )


@pytest.mark.parametrize("name", DEMOS)
def test_the_report_says_what_the_analysis_says(name, few_what_if_runs):
    analysis = bc.analyze(DEMOS[name].history())
    report = report_html(analysis)
    told = [analysis.verdicts[0].headline, analysis.history.reading.sentence]
    for text in [*told, *(finding.message for finding in analysis.findings)]:
        assert text in html.unescape(report)
    assert report.count("<figure>") >= 5


@pytest.mark.parametrize(
    ("groups", "arms", "rows", "name_length"),
    [(1, 5000, 100_000, 1), (12, 15, 200_000, 1), (2000, 3, 30_000, 1), (30, 150, 30_000, 150)],
)
def test_any_report_is_under_8_mb(groups, arms, rows, name_length, few_what_if_runs):
    report = report_html(bc.analyze(bc.read_log(events(groups, arms, rows, name_length))))
    assert len(report.encode()) < 8_000_000
    assert "How the log was read" in report
    if groups > 1 and report.count('<h2 class="group"') < groups:
        assert "did not fit" in report


def test_the_command_reports_a_snapshot_and_its_skipped_line(cli, tmp_path):
    log = tmp_path / "state.jsonl"
    log.write_text('{"arm_id": "only", "alpha": 3, "beta": 5}\nnonsense\n')
    assert cli("report", log, "-o", tmp_path / "out.html").status == 0
    report = (tmp_path / "out.html").read_text("utf-8")
    assert "<td>only</td>" in report
    assert "<tr><td>2</td>" in report


def test_the_command_never_overwrites_the_log(cli, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("arm,reward\na,1\n")
    assert cli("report", log, "-o", log).status == 2
    assert cli("report", log, "-o", tmp_path / "nowhere" / "out.html").status == 2
    assert log.read_text() == "arm,reward\na,1\n"


@pytest.mark.parametrize(("goal", "winner"), [("maximize", "B"), ("minimize", "control")])
def test_a_report_of_amounts_follows_the_control_and_the_goal(cli, tmp_path, goal, winner):
    random = np.random.default_rng(0)
    arm = random.choice(["control", "B"], 2000)
    amounts = random.gamma(4, np.where(arm == "B", 12, 10))
    log = pd.DataFrame({"step": range(2000), "arm": arm, "amount": amounts})
    log.to_csv(tmp_path / "log.csv", index=False)
    result = cli("report", tmp_path / "log.csv", "--goal", goal, "-o", tmp_path / "out.html")
    assert result.status == 0, result.err
    report = (tmp_path / "out.html").read_text("utf-8")
    assert re.search(r"<table>.*?<td>(\w+)</td>", report)[1] == winner
    captions = " ".join(re.findall("<figcaption>(.*?)<", report))
    assert "Lift" in captions
    assert "rate" not in captions.lower()
    assert "What if another policy had served?" in report
