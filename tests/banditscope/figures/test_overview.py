import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditscope.demos import DEMOS
from banditscope.figures import overview
from banditscope.figures.style import Arms

OVER_TIME = (overview.chance_figure, overview.traffic_figure, overview.rate_figure)


@pytest.fixture(scope="module")
def bandit():
    return bc.analyze(DEMOS["healthy"].history()).bandit()


def test_each_density_holds_all_of_its_belief_around_the_estimate(bandit):
    board = bandit.leaderboard
    for arm, trace in zip(board.ranking, overview.density_figure(bandit).data, strict=True):
        assert np.trapezoid(trace.y, trace.x) == pytest.approx(1, abs=0.01)
        assert np.average(trace.x, weights=trace.y) == pytest.approx(
            100 * board.rate[arm], rel=0.01
        )


def test_hidden_arms_make_up_the_rest_of_the_traffic(bandit):
    traces = overview.traffic_figure(bandit, bandit.timeline, [0, 3]).data
    assert traces[-1].name == "4 other arms"
    assert sum(np.array(trace.y) for trace in traces) == pytest.approx(100)


@pytest.mark.parametrize("figure", OVER_TIME)
def test_an_arm_keeps_its_colour(bandit, figure):
    trace = figure(bandit, bandit.timeline, [2]).data[0]
    assert (trace.name, trace.line.color) == (
        bandit.history.arms[2],
        Arms.of(bandit.history)[2].colour,
    )


def test_names_stay_text_and_an_unserved_arm_has_no_rate():
    rows = [(step, arm, 10 * (arm != "idle"), 0) for step in range(5) for arm in ("<b>x", "idle")]
    table = pd.DataFrame(rows, columns=["step", "arm", "pulls", "successes"])
    bandit = bc.analyze(bc.read_log(table, cumulative=False)).bandit()
    assert [trace.name for trace in overview.rate_figure(bandit, bandit.timeline).data] == [
        "&lt;b&gt;x"
    ]


def test_the_lift_chart_ends_at_the_leaderboards_lift_inside_its_band():
    bandit = bc.analyze(DEMOS["reversal"].history()).bandit()
    _, low, high, line = overview.lift_figure(bandit, bandit.timeline).data
    expected = [100 * bandit.leaderboard[key][1] for key in ("lift_low", "lift", "lift_high")]
    assert [low.y[-1], line.y[-1], high.y[-1]] == pytest.approx(expected, abs=1e-3)
    assert line.name == "New checkout"


def test_amounts_are_drawn_in_their_own_units():
    bandit = bc.analyze(DEMOS["latency"].history()).bandit()
    drawn = {chart.name: chart.draw(None) for chart in overview.charts(bandit)}
    density = drawn["density_figure"].data[0]
    assert np.average(density.x, weights=density.y) == pytest.approx(bandit.leaderboard.rate.min())
    assert drawn["rate_figure"].layout.yaxis.title.text == "latency_ms (lower is better)"


@pytest.fixture(scope="module")
def daily():
    """B gets no traffic on 11 March, and A's rate that day is 50%."""
    dates = pd.date_range("2026-03-01", "2026-03-20").repeat(2)
    table = pd.DataFrame({"date": dates, "arm": ["A", "B"] * 20, "pulls": 1000, "successes": 100})
    table.loc[20:21, ["pulls", "successes"]] = [[1000, 500], [0, 0]]
    return bc.analyze(bc.read_log(table, cumulative=False)).bandit()


def test_a_days_counts_are_drawn_over_that_day(daily):
    figure = overview.traffic_figure(daily, daily.timeline)
    (line,) = (trace for trace in figure.data if trace.name == "A")
    day = np.argmax(line.y)
    assert line.line.shape == "hv"
    assert [each[:13] for each in line.x[day : day + 2]] == ["2026-03-11T00", "2026-03-12T00"]
    assert [each[:13] for each in figure.layout.xaxis.range] == ["2026-03-01T00", "2026-03-20T23"]


def test_a_days_rate_gives_its_date_on_hover(daily):
    line = overview.rate_figure(daily, daily.timeline, [0]).data[0]
    day = np.argmax(line.y)
    assert (line.x[day][:10], line.text[day]) == ("2026-03-11", "11 Mar 2026")
    assert line.text[-1] == "20 Mar 2026"
    assert "%{text}" in line.hovertemplate
