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
    assert report.count('<figure class="chart">') >= 5


@pytest.mark.parametrize(
    ("groups", "arms", "rows", "name_length"),
    [(1, 5000, 100_000, 1), (12, 15, 200_000, 1), (2000, 3, 30_000, 1), (30, 150, 30_000, 150)],
)
def test_any_report_is_under_8_mb(groups, arms, rows, name_length, few_what_if_runs):
    report = report_html(bc.analyze(bc.read_log(events(groups, arms, rows, name_length))))
    assert len(report.encode()) < 8_000_000
    assert "How the log was read" in report
    if groups > 1 and report.count('<section class="group"') < groups:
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


def unfolded(report):
    return re.findall("<details open><summary>(.*?)<", report)


def counts(**more):
    days = pd.date_range("2026-03-01", periods=10).strftime("%Y-%m-%d").repeat(2)
    columns = {"date": days, "variant": ["A", "B"] * 10, "visitors": np.repeat([4000, 6000] * 5, 2)}
    return pd.DataFrame(columns | {"conversions": [200, 240, 300, 360] * 5} | more)


def test_a_test_opens_on_its_decision_and_folds_the_rest(few_what_if_runs):
    analysis = bc.analyze(bc.read_log(counts()))
    report, verdict = html.unescape(report_html(analysis)), analysis.verdicts[0]
    serving = analysis.bandit().next_split_sentence()
    parts = [verdict.title, verdict.headline, '<figure class="lifts"', serving, "<details"]
    places = [report.index(part, report.index("<body>")) for part in parts]
    assert places == sorted(places)
    assert unfolded(report) == []


def test_a_state_file_unfolds_its_views_and_claims_no_traffic(few_what_if_runs):
    states = pd.DataFrame({"arm": range(40), "mu": np.linspace(10, 12, 40), "sigma": 0.3})
    report = report_html(bc.analyze(bc.read_log(states)))
    assert "beliefs moved" in unfolded(report)[1]
    assert "What if" in unfolded(report)[2]
    assert "best known" in report
    assert "most served" not in report


def test_the_report_and_the_terminal_have_every_metric_and_spell_options_as_flags(
    cli, tmp_path, few_what_if_runs
):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"variant": ["A", "B"] * 2000, "converted": random.integers(2, size=4000)})
    log = log.assign(unsubscribed=random.integers(2, size=4000), rating=random.normal(4, 1, 4000))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    assert cli("report", path, "-o", tmp_path / "out.html").status == 0
    report = (tmp_path / "out.html").read_text("utf-8").partition("<script>")[0]
    for text in (report, cli("analyze", path).out):
        assert "Guardrail: unsubscribes per visitor" in text
        assert "rating" in text.partition("Guardrail")[2].partition("Read 4,000")[0]
        assert "with --control." in text
        assert "control=" not in text


def test_only_one_group_is_reported_and_the_others_say_what_they_lack(
    cli, tmp_path, few_what_if_runs
):
    log, out = tmp_path / "log.csv", tmp_path / "out.html"
    pd.concat(counts(experiment=f"exp{n}") for n in range(5)).to_csv(log, index=False)
    assert cli("report", log, "-o", out).status == 0
    assert "what-if study. Share it" in out.read_text("utf-8").partition("<h2>exp4")[2]
    assert cli("report", log, "--only-group", "exp4", "-o", out).status == 0
    report = out.read_text("utf-8").partition("<script>")[0]
    assert set(re.findall(r"exp\d", report)) == {"exp4"}
    assert "What if another policy had served?" in report
    assert "no group" in cli("report", log, "--only-group", "nonesuch", "-o", out).err


def test_the_holdout_and_the_next_shares_are_not_folded_away(few_what_if_runs):
    log = counts().replace({"A": "holdout"})
    log = pd.concat([log, log[log["variant"] == "B"].assign(variant="C")])
    analysis = bc.analyze(bc.read_log(log))
    in_view = html.unescape(report_html(analysis)).partition("<details")[0]
    assert analysis.bandit().holdout.sentence() in in_view
    assert "Next share" in in_view
