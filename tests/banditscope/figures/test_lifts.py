import math
import re
from urllib.parse import unquote

import pandas as pd
import pytest

import banditcore as bc
from banditscope import plot_lifts
from banditscope.figures.intervals import interval_image
from banditscope.figures.lifts import SHOWN, lifts
from banditscope.intervals import Interval, interval_text, reach_of


def bandit_of(arms, conversions, visitors=20_000, more=None, read=None, **settings):
    columns = {"variant": arms, "visitors": visitors, "conversions": conversions} | (more or {})
    log = bc.read_log(pd.DataFrame(columns), **(read or {}))
    return bc.analyze(log, **settings).bandit()


def rows_of(panel):
    return {row.arm: row for row in panel.rows}


def test_a_loser_is_negative_and_not_green():
    (panel,) = lifts(bandit_of(["control", "popup"], [2_000, 1_600])).panels
    control, popup = panel.rows
    assert (control.arm, control.outcome) == ("control", "the control")
    assert popup.interval.estimate == pytest.approx(1_600 / 2_000 - 1, abs=0.005)
    assert (popup.interval.tone, popup.outcome) == ("problem", "worse")


def test_an_interval_that_holds_zero_has_no_colour():
    (panel,) = lifts(bandit_of(["control", "B"], [2_000, 2_030])).panels
    assert rows_of(panel)["B"].interval.tone == "unsure"


def test_where_lower_is_better_a_fall_is_green_and_the_axis_says_so():
    picture = lifts(bandit_of(["control", "B"], [2_000, 1_600], read={"goal": "minimize"}))
    row = rows_of(picture.panels[0])["B"]
    assert row.interval.high < 0
    assert (row.interval.tone, row.outcome) == ("good", "better")
    assert "← better" in picture.html()


@pytest.mark.parametrize(
    ("left", "outcome"),
    [(3_000, "harmed"), (2_200, "harm not ruled out"), (1_950, "within the limit")],
)
def test_a_guardrail_shows_its_margin_and_how_the_arm_fares(left, outcome):
    read = {"reward": "conversions", "guardrail": "unsubscribes:lower:10%"}
    more = {"unsubscribes": [2_000, left]}
    _, guardrail = lifts(bandit_of(["control", "B"], [2_000, 2_400], more=more, read=read)).panels
    assert guardrail.limit == pytest.approx(0.1)
    assert "lower is better · may rise by 10%" in guardrail.remark
    assert rows_of(guardrail)["B"].outcome == outcome


def test_a_harm_that_holds_the_decision_is_drawn_as_a_harm():
    read = {"reward": "conversions", "guardrail": "unsubscribes:lower"}
    more = {"unsubscribes": [2_000, 3_000]}
    bandit = bandit_of(["red", "blue"], [2_000, 2_400], more=more, read=read)
    assert bandit.verdict().action == "investigate"
    assert [rows_of(each)["blue"].outcome for each in lifts(bandit).panels] == ["better", "harmed"]


def test_with_no_control_arms_are_against_the_runner_up():
    (panel,) = lifts(bandit_of(["red", "green", "blue"], [1_000, 3_000, 2_000])).panels
    assert [row.arm for row in panel.rows] == ["green", "blue", "red"]
    assert [row.interval.estimate for row in panel.rows] == pytest.approx([0.5, 0, -0.5], abs=0.01)


def test_means_below_zero_are_compared_as_differences():
    log = pd.DataFrame({"arm": ["control", "B"] * 200, "profit": [-3.0, -1.0, -5.0, -3.0] * 100})
    (panel,) = plot_lifts(bc.read_log(log, reward="profit")).panels
    assert not panel.is_lift
    assert rows_of(panel)["B"].interval.estimate == pytest.approx(2, abs=0.05)


def test_many_arms_keep_the_control_and_count_the_rest():
    arms = ["control", *(f"v{n}" for n in range(40))]
    picture = lifts(bandit_of(arms, [1_000 + 20 * n for n in range(41)]))
    best = [f"v{39 - n}" for n in range(SHOWN)]
    assert [row.arm for row in picture.panels[0].rows] == ["control", *best]
    assert f"{40 - SHOWN} variants" in picture.caption


def test_figures_in_doubt_have_no_colour():
    bandit = bandit_of(["control", "B"], [2_000, 2_000], [20_000, 15_000], planned_split="even")
    assert {row.interval.tone for row in lifts(bandit).panels[0].rows} == {"unsure"}


@pytest.mark.parametrize(("arms", "conversions"), [(["only"], [50]), (["A", "B"], [0, 0])])
def test_nothing_to_compare_is_no_picture(arms, conversions):
    assert lifts(bandit_of(arms, conversions)).html() == ""


def test_names_stay_text():
    html = lifts(bandit_of(["<img src=x>", '"><i>'], [2_000, 1_600])).html()
    assert "<img src=x>" not in html
    assert "<i>" not in html


def test_marks_stand_where_their_values_are():
    image = unquote(interval_image(Interval(0.1, -0.1, math.inf), reach=0.2))
    assert re.findall(r"x1='(.*?)%' x2='(.*?)%'", image) == [("50.0", "50.0"), ("26.5", "100.0")]
    assert "cx='73.5%'" in image


def test_a_bar_in_text_crosses_zero_only_if_its_interval_does():
    assert interval_text(Interval(0.5, 0.001, 0.75), 1, side=4) == "    |-o- "
    assert interval_text(Interval(0.5, -0.001, 3), 1, side=4) == "   -+-o->"


def test_a_wild_bound_does_not_squeeze_the_axis():
    assert reach_of([Interval(0.2, -0.9, 40), Interval(math.nan, math.nan, math.nan)], most=1) == 1
