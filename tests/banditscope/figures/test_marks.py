"""A Fisher chart explains what it draws, and draws nothing that the log does not hold."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from plotly.colors import hex_to_rgb

import banditcore as bc
from banditcore.geometry.paths import Mark
from banditscope.figures import curves, distances
from banditscope.figures.paths import paths_figure
from banditscope.figures.style import GUIDE, Arms
from benchmarks.histories import history_of, steady_history

CASES = Path(__file__).parents[2] / "cases" / "dashboard"


def keys(figure):
    return {each["name"] for each in figure._data if "name" in each and each.get("showlegend", 1)}


def layouts(figure):
    wide = figure.to_dict()["layout"]
    return wide, wide | wide["meta"]["otherwise"]


@pytest.fixture(scope="module")
def fates():
    return bc.measure_paths(bc.read_log(CASES / "six-fates.jsonl.gz"))


@pytest.mark.parametrize("draw", [curves.entropy_figure, curves.speed_figure, paths_figure])
def test_leaders_look_like_no_line_of_data(fates, draw):
    figure = draw(fates)
    dashes = {each["line"].get("dash", "solid") for each in figure._data if "line" in each}
    for layout in layouts(figure):
        assert len(layout["shapes"]) == 6
        for leader in layout["shapes"]:
            assert leader["line"]["color"] == GUIDE and leader["line"]["dash"] not in dashes


@pytest.mark.parametrize("case", ["six-fates.jsonl.gz", "similar-names.jsonl.gz"])
def test_on_curves_leaders_are_level_and_names_are_ranked_at_any_width(case):
    for layout in layouts(curves.speed_figure(bc.measure_paths(bc.read_log(CASES / case)))):
        ends = np.log10([each["y0"] for each in layout["shapes"]])
        edges = np.interp(
            [each["y1"] for each in layout["shapes"]], [0, 1], layout["yaxis"]["range"]
        )
        assert edges == pytest.approx(ends)
        height = layout["height"] - layout["margin"]["t"] - layout["margin"]["b"]
        rows = [each["y"] * height - each["ay"] for each in layout["annotations"] if "name" in each]
        assert np.argsort(rows).tolist() == np.argsort(ends).tolist()


def test_on_a_phone_steep_leaders_make_no_spike():
    figure = curves.entropy_figure(bc.measure_paths(bc.read_log(CASES / "similar-names.jsonl.gz")))
    names = [each for each in layouts(figure)[1]["annotations"] if "name" in each]
    inked = [each for each in names if not each["arrowcolor"].endswith(",0)")]
    assert 0 < len(inked) < len(names) and all(abs(each["ay"]) < 50 for each in inked)


@pytest.mark.parametrize("draw", [curves.entropy_figure, curves.length_figure])
@pytest.mark.parametrize(("until", "end"), [(np.inf, 597), (590, 590)])
def test_a_curve_ends_at_its_arms_last_row(fates, draw, until, end):
    stalled = fates.history.arms.index("stalled")  # its last rows are at steps 584 and 597
    figure = draw(fates, [stalled], curves.XAxis(until=until))
    assert figure.layout.shapes[0].x0 == end
    assert max(max(each["x"]) for each in figure._data if each["x"][0] is not None) == end


@pytest.mark.parametrize("draw", [curves.entropy_figure, curves.length_figure, paths_figure])
def test_the_legend_names_each_kind_of_diamond_that_is_drawn(draw):
    paths = bc.measure_paths(steady_history([0.1, 0.2, 0.3], 20))
    kinds = {"frozen": "A finding began", "unserved": "Last served", "still": "Last moved"}
    for states in (["unserved"], ["frozen", "still"], []):
        rows = paths.history.last
        marks = [Mark(n, rows[n], paths.history.step[rows[n]], s, "") for n, s in enumerate(states)]
        figure = draw(replace(paths, marks=tuple(marks)))
        assert keys(figure) & set(kinds.values()) == {kinds[state] for state in states}


def test_the_legend_lists_rises_only_where_one_is_in_sight():
    history = history_of({"even": [(n, n) for n in range(1, 9)], "jolted": [(1, 50), (2, 50)]})
    paths = bc.measure_paths(history)
    assert "Entropy rose" not in keys(curves.entropy_figure(paths, [0]))
    assert "Entropy rose" in keys(curves.entropy_figure(paths, [1]))


def test_each_leap_back_at_a_reset_is_dashed_and_named():
    history = history_of({"a": [(1, 1), (3, 4), (30, 70), (1, 1), (20, 40), (1, 1), (2, 1)]})
    paths = bc.measure_paths(history)
    assert "Reset" not in keys(paths_figure(paths))
    figure = paths_figure(replace(paths, marks=(Mark(0, 2, 3, "reset", ""),)), whole=True)
    (resets,) = (each for each in figure._data if each.get("name") == "Reset")
    assert resets["x"].reshape(-1, 3)[:, :2].tolist() == [[30, 1], [20, 1]]
    solid = [each for each in figure._data if each.get("line", {}).get("simplify") is False]
    assert solid and not any((np.diff(each["x"]) < 0).any() for each in solid)


@pytest.mark.parametrize("count", [3, 5])
def test_a_chart_that_leaves_arms_out_says_so(count):
    paths, arms = bc.measure_paths(steady_history([0.1, 0.2, 0.3, 0.4, 0.5], 20)), range(count)
    comparison = bc.compare_arms(paths.history, arms)
    figures = [draw(comparison) for draw in (distances.heatmap_figure, distances.map_figure)]
    figures += [draw(paths, arms) for draw in (paths_figure, curves.entropy_figure)]
    for figure in figures:
        assert (f"{count} of 5 arms" in str(figure.to_dict()["layout"])) == (count < 5)


def test_no_two_of_sixty_arms_have_colours_that_look_the_same():
    def cielab(colour):
        rgb = np.array(hex_to_rgb(colour)) / 255
        linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        to_xyz = [[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        x, y, z = np.cbrt(to_xyz @ linear)
        return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])

    looks = Arms([f"arm {n}" for n in range(60)])
    colours = [cielab(looks[arm].colour) for arm in range(60)]
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > 10


def test_the_names_of_equal_rates_stay_apart_on_a_phone():
    figure = paths_figure(bc.measure_paths(bc.read_log(CASES / "late-arm-daily.csv.gz")))
    layout = layouts(figure)[1]
    pixels = np.array([240, 360]) / [np.ptp(layout[axis]["range"]) for axis in ("xaxis", "yaxis")]
    rates = [each for each in layout["annotations"] if each["text"].endswith("%")]
    assert len(rates) >= 3
    for a, b in combinations(rates, 2):
        across, up = np.abs([a["x"] - b["x"], a["y"] - b["y"]]) * pixels
        assert across > 24 or up > 13
