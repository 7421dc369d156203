import pytest

import banditcore as bc
from banditcore.simulation.presets import DEFAULT
from banditscope.dashboard.state import links


@pytest.fixture(autouse=True)
def whole_sidebar(tab):
    """Scrolling to a list closes it again."""
    tab.page.set_viewport_size({"width": 1440, "height": 2600})


def link(scenario, **changes):
    values = {"source": "simulation", **scenario.to_settings(), **changes}
    return links.url("/simulate", links.seal(values))


def curves(tab):
    return {trace["name"]: trace["y"] for trace in tab.charts[0] if "name" in trace}


def test_a_slider_moves_only_the_curves_that_it_should(tab):
    before = curves(tab.open("/simulate"))
    after = curves(tab.nudge("ε, the share of random pulls"))
    assert tab.query["p2.epsilon"] == "0.15"
    assert after["ε-greedy (ε 0.15)"] != before["ε-greedy"] and after["UCB1"] == before["UCB1"]
    assert curves(tab.nudge("Mean of D"))["UCB1"] != before["UCB1"]
    assert bc.simulate(bc.Scenario.from_settings(tab.query)).sentence() in tab.text


def test_the_world_is_edited_in_the_sidebar(tab):
    tab.open("/simulate").click("Change, delay and batches")
    tab.choose("The means change", "All at once").nudge("A changes to").nudge("Reward delay")
    tab.click("Number and kind of arms").click("Gaussian")
    expected = DEFAULT.replace(
        rewards="gaussian", change="abrupt", means_after=[0.71, 0.6, 0.45, 0.3], delay=1
    )
    assert bc.Scenario.from_settings(tab.query) == expected
    for view, charts in (("Run to run", 1), ("Best arm", 2), ("Sweep", 1), ("Code", 0)):
        assert len(tab.click(view).charts) == charts
    assert "--change abrupt" in tab.text
    assert tab.choose("Start from", "Greedy gets stuck").query["sim_view"] == "spread"


def test_a_heavy_scenario_shows_progress_and_gives_way(tab):
    tab.open("/simulate")
    heavy = DEFAULT.replace(policies=["top-two-thompson"], horizon=100_000, runs=5000)
    tab.page.goto(tab.server.url + link(heavy))
    tab.page.get_by_text("Simulating:").wait_for()
    tab.nudge("Runs", "Home")
    assert tab.query["runs"] == "1" and "Top-two Thompson plays alone" in tab.text


def test_only_a_slow_run_dims_the_old_chart_and_no_element_has_its_own_fade(tab):
    tab.open(link(DEFAULT.replace(policies=["top-two-thompson"], horizon=40_000, runs=1)))
    tab.page.evaluate(
        """() => {
            window.fades = [];
            addEventListener('transitionrun', event => fades.push(event.propertyName));
            const chart = () => document.querySelector('.st-key-regret');
            window.opacity = () => getComputedStyle(chart()).opacity;
            new MutationObserver(() => window.atFirst ??= opacity())
                .observe(chart(), {attributeFilter: ['data-stale']});
        }"""
    )
    tab.page.get_by_role("slider", name="Runs").first.press("End")
    tab.page.wait_for_function("opacity() < 1")
    assert tab.page.evaluate("atFirst") == "1"
    assert tab.page.evaluate("fades").count("opacity") < 5  # of some forty elements
    assert tab.nudge("Runs", "Home").page.evaluate("opacity()") == "1"


def test_arm_names_stay_text(tab):
    name = "<img src=x> ![a](y)"
    tab.open(link(DEFAULT.replace(means=[0.2, 0.4], names=[name, "b"])))
    assert tab.text.count(name) == 2  # its slider, and its row
    assert not [url for url in tab.requests if url.endswith(("/x", "/y"))]


def test_a_new_chart_is_drawn_once_and_still_follows_the_window_and_the_theme(tab):
    tab.open("/simulate").page.evaluate(
        """() => {
            const plots = new Map(), react = Plotly.react;
            window.drawings = () => [...plots.values()].map(each => each.size);
            Plotly.react = (plot, ...rest) => {
                const result = react(plot, ...rest);
                plots.set(plot, (plots.get(plot) ?? new Set()).add(plot.calcdata[0]));
                return result;
            };
        }"""
    )
    assert tab.nudge("Mean of A").page.evaluate("drawings()") == [1]
    look = """() => {
        const plot = document.querySelector('.js-plotly-plot');
        const spare = plot.parentElement.clientWidth - plot._fullLayout.width;
        return [Math.abs(spare) < 1, plot._fullLayout.paper_bgcolor];
    }"""
    fits, light = tab.page.evaluate(look)
    tab.page.set_viewport_size({"width": 1100, "height": 1000})
    tab.page.emulate_media(color_scheme="dark")
    still_fits, dark = tab.settle().page.evaluate(look)
    tab.page.emulate_media(color_scheme="light")
    assert fits and still_fits and dark != light
