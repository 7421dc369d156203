"""The page, its report and the command agree about every group."""

import html
from pathlib import Path
from urllib.parse import urlencode

import pytest

import banditcore as bc
from banditcore.history.exclusion import exclude_arms
from banditcore.history.selection import select_dates
from banditscope.demos import DEMOS

TWO = Path(__file__).parent / "fixtures" / "two-experiments.csv"


def assert_agreement(visitor, tolerance=None):
    analysis = bc.analyze(bc.read_log(TWO), tolerance=tolerance)
    for bandit, verdict in zip(analysis.bandits, analysis.verdicts, strict=True):
        visitor.widget("Group").set_value(analysis.bandits.index(bandit))
        assert verdict.advice in visitor.run().text
        report = html.unescape(visitor.download("Download the report").decode())
        assert all(each.advice in report for each in analysis.verdicts)


def test_each_group_has_its_own_tolerance(page):
    visitor = page("upload").upload(TWO).go("Overview")
    assert_agreement(visitor)
    visitor.widget("Group").set_value(0)
    visitor.run().set("Risk you can accept", 0.01)
    assert_agreement(visitor, {"banner": 0.01})


def test_a_tolerance_for_a_group_that_is_not_there_is_refused():
    with pytest.raises(bc.InputError, match="no group 'baner'"):
        bc.analyze(bc.read_log(TWO), tolerance={"baner": 0.01})


def test_the_automatic_tolerance_stays_automatic_in_a_link(page):
    visitor = page("/overview?demo=healthy").set("Risk you can accept", 0.002)
    assert visitor.query["tolerance"] == "0.002"
    assert "tolerance" not in visitor.set("Risk you can accept", 0.0).query
    assert page("/overview?demo=healthy&tolerance=0.05").widget("Risk you can accept").value == 0.05


def test_the_control_reaches_the_page_and_the_report_for_its_group_alone(page):
    visitor = page("upload").upload(TWO).go("Overview").set("Group", 0).choose("Control", "B")
    analysis = bc.analyze(bc.read_log(TWO), control={"banner": "B"})
    assert [verdict.control for verdict in analysis.verdicts] == ["B", "A"]
    for shown in (visitor, visitor.open(visitor.address)):
        assert analysis.verdicts[0].advice in shown.text
    assert visitor.app.session_state.visit.drawn.log.analysis.verdicts == analysis.verdicts
    for title in ("Paths", "Upload"):
        report = html.unescape(visitor.go(title).download("Download the report").decode())
        assert all(each.advice in report for each in analysis.verdicts)


def test_a_control_that_is_no_arm_is_named_in_the_link(page):
    assert page("/overview?demo=healthy&control=10%25+off").query["control"] == "10% off"
    assert "“Nobody” for “control”" in page("/overview?demo=healthy&control=Nobody").text


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("dates_since=4,800", {"since": 4800}),
        ("dates_until=4000", {"until": 4000}),
        ("dates_exclude=100..200, 1,000..2,000", {"exclude": ["100..200", "1000..2000"]}),
    ],
)
def test_the_dates_that_count_reach_every_page_and_the_report(page, settings, options):
    verdict = bc.analyze(select_dates(DEMOS["drift"].history(), **options)).verdicts[0]
    visitor = page(f"/overview?demo=drift&{settings}")
    assert verdict.headline in visitor.text
    assert "Counted " in visitor.go("Curves").text
    assert verdict.headline in html.unescape(visitor.download("Download the report").decode())


def test_an_arm_that_is_left_out_leaves_every_page_and_the_report(page):
    history = DEMOS["healthy"].history()
    gone = history.arms[-1]
    verdict = bc.analyze(exclude_arms(history, [gone])).verdicts[0]
    visitor = page(f"/overview?{urlencode({'demo': 'healthy', 'exclude_arm': gone})}")
    assert verdict.headline in visitor.text and verdict != bc.analyze(history).verdicts[0]
    for title in ("Paths", "Distances", "Curves", "What if"):
        assert "Left out " in visitor.go(title).text and visitor.query["exclude_arm"] == gone
    assert verdict.headline in html.unescape(visitor.download("Download the report").decode())
