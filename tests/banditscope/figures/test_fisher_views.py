from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plotly.colors import hex_to_rgb, unlabel_rgb

import banditcore as bc
from banditcore.geometry.pair import join
from banditcore.geometry.paths import Mark
from banditscope.demos import DEMOS
from banditscope.figures import curves, distances, films, fisher
from banditscope.figures.path_scene import PathScene, needs_log_axes
from banditscope.figures.paths import paths_figure
from banditscope.figures.style import Arms
from benchmarks.histories import amounts_history, history_of, steady_history

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore:overflow::banditcore.history.traffic"
)

ODD = {
    "one state an arm": {"a": [(3, 9)], "b": [(40, 2)]},
    "equal arms": {"a": [(1, 1)], "b": [(1, 1)], "c": [(1, 1)]},
    "no movement": {"a": [(2, 2)] * 5, "b": [(3, 2)] * 5},
    "decay and a reset": {
        "a": [(50 * 0.8**i, 9 * 0.8**i) for i in range(900)],
        "b": [(1, 1), (40, 400), (1, 1), (2, 1)],
    },
    "extreme shapes": {
        "a": [(1e-200, 1), (1e200, 1), (1, 1)],
        "b": [(1, 1), (1e15, 1e17)],
        "c": [(1e-3, 1e-3), (1e-3, 1e9)],
    },
}
AMOUNTS = {
    "signed amounts": np.random.default_rng(0).normal([[[-3]], [[2]]], 4, (2, 300, 1)),
    "amounts that never vary": np.full((2, 20, 3), 5.0),
    "amounts in billions": np.random.default_rng(0).normal(4e9, 1e3, (2, 30, 50)),
    "no reward yet": np.zeros((2, 4, 1)),
}


def path_figures(history, arms=None):
    paths = bc.measure_paths(history)
    for plane in ("shapes", "rate"):
        for log in (False, True):
            yield paths_figure(paths, arms, plane=plane, log=log, rings=True)
    yield paths_figure(paths, arms, colouring="surprise", whole=True)
    yield paths_figure(paths, arms, since=2, until=1)
    yield paths_figure(paths, arms, since=1e9)
    yield curves.standing_figure(paths, arms or [0])
    for draw in (curves.entropy_figure, curves.speed_figure, curves.length_figure):
        yield draw(paths, arms)
        yield draw(paths, arms, curves.XAxis("pulls", True, 1, 1))


def drawn(figure, **looks):
    traces = figure._data
    return [trace for trace in traces if all(trace.get(key) == looks[key] for key in looks)]


@pytest.mark.parametrize("name", [*ODD, *AMOUNTS])
def test_odd_logs_draw_on_finite_axes(name):
    history = history_of(ODD[name]) if name in ODD else amounts_history(AMOUNTS[name])
    comparison = bc.compare_arms(history)
    figures = [
        *path_figures(history),
        distances.heatmap_figure(comparison),
        distances.map_figure(comparison),
    ]
    for second in (0, 1):
        pair, ends = join(history, 0, second), [Arms.of(history)[arm] for arm in (0, second)]
        figures += [distances.densities_figure(pair, ends)]
        figures += [distances.geodesic_figure(pair, ends, plane) for plane in ("shapes", "rate")]
    for figure in figures:
        layout = figure.to_dict()["layout"]
        for side in ("xaxis", "yaxis"):
            low, high = layout[side].get("range", (0, 1))
            assert np.isfinite([low, high]).all()
            assert low != high


@pytest.mark.parametrize(
    ("arms", "updates", "chosen"), [(50, 20_000, 12), (500, 400, 500), (5011, 1, 12)]
)
def test_payloads_stay_small(arms, updates, chosen):
    rates = np.random.default_rng(0).uniform(0.01, 0.5, arms)
    history = steady_history(rates, updates, batch=1 if updates > 1 else 3000)
    history = replace(history, arms=tuple(f"{'long name ' * 9}{name}" for name in history.arms))
    assert max(len(figure.to_json()) for figure in path_figures(history, range(chosen))) < 1e6
    comparison = bc.compare_arms(history, range(min(arms, 500 if chosen == 500 else 50)))
    assert len(distances.heatmap_figure(comparison, "rate").to_json()) < 2e6


def test_a_lone_late_spike_is_drawn_hot_and_high():
    history = steady_history([0.1], 100_000)
    history.alpha[-500:] += 3000
    paths = bc.measure_paths(history)
    lines = drawn(paths_figure(paths), mode="lines", hoverinfo="skip")
    assert history.alpha[-500] in lines[-1]["x"]
    dots = drawn(curves.speed_figure(paths), mode="markers", name="arm 0")[0]
    assert dots["x"][np.argmax(dots["y"])] == history.step[-500]


def test_narrowing_the_steps_brings_back_every_update():
    paths = bc.measure_paths(steady_history([0.1], 100_000))
    figure = curves.entropy_figure(paths, along=curves.XAxis(since=70_001, until=70_200))
    _, rises, line = drawn(figure, name="arm 0")
    assert np.unique(line["x"]).tolist() == list(range(70_000, 70_201))
    assert (
        rises["x"].tolist()
        == (70_001 + np.flatnonzero(np.diff(paths.entropy[70_000:70_201]) > 0)).tolist()
    )


def test_axes_default_to_what_shows_the_learning():
    assert needs_log_axes(steady_history([0.1], 5000), [0])
    assert not needs_log_axes(steady_history([0.1], 20), [0])


def layout(figure):
    return figure.to_dict()["layout"]


def notes(figure):
    return [each["text"] for each in layout(figure)["annotations"]]


def test_daily_counts_are_framed_where_the_arms_differ():
    paths = bc.measure_paths(steady_history([0.05, 0.054, 0.047], 28, 3000))
    framed, whole = (
        layout(paths_figure(paths, whole=whole))["xaxis"]["range"] for whole in (False, True)
    )
    assert np.ptp(framed) < 1 < 3 < np.ptp(whole)


@pytest.mark.parametrize("log", [True, False])
def test_each_line_of_equal_rate_is_named_by_its_rate(log):
    figure = paths_figure(bc.measure_paths(steady_history([0.03, 0.12], 3000)), log=log)
    lines = drawn(figure, name="Equal rate")[0]
    rates = lines["x"][1::3] / (lines["x"] + lines["y"])[1::3]
    named = [float(text[:-1]) / 100 for text in notes(figure) if text.endswith("%")]
    assert len(named) >= 3
    assert rates == pytest.approx(named)


def test_an_arm_without_an_update_keeps_its_dot_and_the_first_update_is_drawn():
    paths = bc.measure_paths(
        history_of({"idle": [(1, 1), (3, 4)], "busy": [(1, 1), (2, 2), (3, 2), (9, 5)]})
    )
    figure = paths_figure(paths, since=3)
    assert drawn(figure, legendgroup="arm0-end")[0]["x"].tolist() == [3]
    assert drawn(figure, legendgroup="arm1-path")[0]["x"].tolist() == [3, 9]
    assert "idle" in notes(curves.entropy_figure(paths, along=curves.XAxis(since=3)))


def test_entropy_stays_level_until_a_reset():
    history = history_of({"a": [(1, 1), (30, 70), (1, 1), (2, 1)]})
    history.step[2:] += 100
    line = drawn(curves.entropy_figure(bc.measure_paths(history)), legendgroup="arm0-entropy")[0]
    assert np.interp(100, line["x"], line["y"]) == bc.entropy(30, 70)


def test_a_state_from_before_the_window_is_named_and_has_no_diamond():
    paths = bc.measure_paths(
        history_of({"a": [(1, 1), (3, 2)], "b": [(1, i) for i in range(1, 9)]})
    )
    paths = replace(paths, marks=(Mark(0, 1, 1, "unserved", ""),))
    for since, diamonds in ((0, 1), (5, 0)):
        figure = curves.entropy_figure(paths, along=curves.XAxis(since=since))
        assert "a<br><i>no longer served</i>" in notes(figure)
        assert len(drawn(figure, name="Last served")) == diamonds


def test_the_curves_share_an_axis_and_a_flat_one_says_why():
    paths = bc.measure_paths(
        history_of({"a": [(1, 1), (2, 2), *[(3, 2)] * 8], "b": [(1, 1), (2, 1)]})
    )
    along = curves.XAxis(since=5)
    both = [draw(paths, [0], along) for draw in (curves.entropy_figure, curves.speed_figure)]
    assert layout(both[0])["xaxis"] == layout(both[1])["xaxis"]
    assert all("No update here moved these beliefs." in notes(figure) for figure in both)
    assert "These arms have no update here." in notes(curves.speed_figure(paths, [1], along))


@pytest.mark.parametrize(("updates", "thinned"), [(50, False), (50_000, True)])
def test_thinned_marks_say_so(updates, thinned):
    paths = bc.measure_paths(steady_history([0.1], updates))
    for draw in (curves.entropy_figure, curves.speed_figure):
        assert any("shown" in trace.get("name", "") for trace in draw(paths)._data) == thinned


def test_arms_drawn_together_never_share_a_colour():
    looks = Arms.of(steady_history([0.1] * 2000, 1))
    for arms in ([0, 12, 24, 1, 1999], range(0, 2000, 4)):
        assert len({looks[arm].colour for arm in arms}) == len(arms)


def test_the_numbers_of_a_heatmap_are_legible_on_every_cell():
    def luminance(rgb):
        share = np.array(rgb) / 255
        return np.where(share < 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4) @ [
            0.2126,
            0.7152,
            0.0722,
        ]

    darkest = min(luminance(unlabel_rgb(colour)) for colour in distances.CELL_COLOURS)
    assert (darkest + 0.05) / (luminance(hex_to_rgb(distances.CELL_INK)) + 0.05) > 4.5  # WCAG AA


def test_a_film_keeps_to_the_window_and_waits_for_a_late_arm():
    history = steady_history([0.1, 0.5, 0.3], 200)
    history.step[history.rows(2)] += 300
    paths = bc.measure_paths(history)
    film = films.paths_film(PathScene(paths, [0, 2], "shapes", False, since=100, until=500))
    assert (film["captions"][0], film["captions"][-1]) == ("step 100", "step 500")
    assert [track["moments"][0] > 50 for track in film["tracks"]] == [False, True]
    comparison = bc.compare_arms(history, until=500)
    cells = films.heatmap_film(paths, comparison, [2, 0, 1], "whole", 100, 500)["cells"]
    assert cells[0][0] == [None] * 3
    assert cells[0][1][2] == round(bc.compare_arms(history, until=100).matrix[0, 1], 2)
    assert cells[-1] == comparison.matrix[np.ix_([2, 0, 1], [2, 0, 1])].round(2).tolist()


def test_each_main_figure_is_one_call():
    log = DEMOS["frozen"].history()
    for source in (log, bc.analyze(log)):
        assert "large-model<br><i>frozen</i>" in notes(fisher.plot_paths(source))
        assert "large-model<br><i>frozen</i>" in notes(fisher.plot_curves(source))
        assert set(fisher.plot_distances(source)._data[0]["x"]) == set(log.arms)
    assert notes(fisher.plot_curves(log, arms=["small-model"])) == ["small-model", "1 of 4 arms"]
    with pytest.raises(bc.InputError, match="no arm named “nobody”"):
        fisher.plot_paths(log, arms=["nobody"])


def test_names_stay_literal_and_distinct():
    names = ["007", "7", "<b>x</b>", "a" * 20 + "1" + "z" * 20, "a" * 20 + "2" + "z" * 20]
    history = history_of({name: [(1, 1), (2, 2 + i)] for i, name in enumerate(names)})
    heatmap = distances.heatmap_figure(bc.compare_arms(history))
    assert len(set(drawn(heatmap, type="heatmap")[0]["x"])) == 5
    assert heatmap.to_dict()["layout"]["xaxis"]["type"] == "category"
    for figure in (heatmap, *path_figures(history)):
        assert "<b>x" not in str(figure.to_dict())
    figure = paths_figure(bc.measure_paths(history))
    assert len({text for text in notes(figure) if not text.endswith("%")}) == 5
    assert drawn(figure, legendgroup="arm3-path")[0]["meta"] == [names[3]]


@pytest.mark.parametrize("joins", [0, 20, 40])
def test_the_plunge_from_the_prior_is_left_out_of_frame_whenever_an_arm_joins(joins):
    days = [(day, "old") for day in range(41)] + [(day, "new") for day in range(joins, 41)]
    frame = pd.DataFrame(days, columns=["step", "arm"]).assign(pulls=5000, successes=150)
    paths = bc.measure_paths(bc.read_log(frame, cumulative=False))
    low, high = curves.entropy_figure(paths).layout.yaxis.range
    assert low < paths.final_entropy.min() and paths.final_entropy.max() < high
    assert high < -4 or joins == 40  # with one update, the plunge is all there is


@pytest.mark.parametrize(
    ("plot", "option"),
    [
        (fisher.plot_paths, "colouring"),
        (fisher.plot_paths, "plane"),
        (fisher.plot_distances, "order"),
        (fisher.plot_distances, "part"),
    ],
)
def test_a_mistyped_option_is_refused_with_its_choices(plot, option):
    with pytest.raises(bc.InputError, match=f"{option} must be one of .*, not 'typo'"):
        plot(history_of(ODD["one state an arm"]), **{option: "typo"})
