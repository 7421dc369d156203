"""Each name leads to its own line, and an arm looks the same on every chart."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import banditcore as bc
from banditcore.geometry.pair import join
from banditscope.figures import curves, distances, overview
from banditscope.figures.paths import paths_figure
from banditscope.figures.style import Arms
from benchmarks.histories import amounts_history, history_of, steady_history

CASES = Path(__file__).parents[2] / "cases" / "dashboard"
OWN_STEPS = curves.XAxis(own_steps=True)


def layouts(figure):
    """For a wide box and a narrow one."""
    wide = figure.to_dict()["layout"]
    return wide, wide | wide["meta"]["otherwise"]


def names(layout):
    return [each for each in layout["annotations"] if "name" in each]


def rows(layout):
    """The middle of each name, in pixels from the plot's bottom."""
    height = layout["height"] - layout["margin"]["t"] - layout["margin"]["b"]
    return np.array([each["y"] * height - each["ay"] for each in names(layout)]), height


@pytest.fixture(scope="module")
def similar():
    return bc.read_log(CASES / "similar-names.jsonl.gz")


@pytest.mark.parametrize("case", ["late-arm-daily.csv.gz", "similar-names.jsonl.gz"])
@pytest.mark.parametrize("draw", [curves.entropy_figure, curves.length_figure])
def test_names_stand_outside_the_plot_in_their_lines_colours_and_order(case, draw):
    figure = draw(bc.measure_paths(bc.read_log(CASES / case)))
    lines = {
        trace["legendgroup"].split("-")[0]: trace
        for trace in figure._data
        if trace.get("legendgroup", "").endswith(("-entropy", "-path-length"))
    }
    for layout in layouts(figure):
        own = [lines[each["name"].split("-")[0]] for each in names(layout)]
        assert len(own) == len(lines)
        for name, leader, line in zip(names(layout), layout["shapes"], own, strict=True):
            assert (name["xref"], name["x"], name["xanchor"]) == ("paper", 1, "left")
            assert name["font"]["color"] == line["line"]["color"]
            assert (leader["y0"], leader["y1"]) == (line["y"][-1], name["y"])
        middles, height = rows(layout)
        assert np.argsort(middles).tolist() == np.argsort([each["y"][-1] for each in own]).tolist()
        halves = np.array(
            [
                (each["text"].count("<br>") + 1) * each["font"]["size"] * 0.65
                for each in names(layout)
            ]
        )[np.argsort(middles)]
        middles.sort()
        assert (np.diff(middles) >= halves[1:] + halves[:-1]).all()
        assert middles[0] >= halves[0] and middles[-1] <= height - halves[-1]


@pytest.mark.parametrize("seed", range(5))
def test_leaders_to_scattered_ends_do_not_cross(seed):
    ends = np.random.default_rng(seed).uniform(5, 100, (12, 2))
    history = history_of({f"arm {n}": [(1, 1), (2, 2), end] for n, end in enumerate(ends)})

    def side(a, b, c):
        return np.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]))

    for layout in layouts(paths_figure(bc.measure_paths(history), log=False)):
        x, y = layout["xaxis"]["range"], layout["yaxis"]["range"]
        leaders = [
            ((each["x0"], each["y0"]), (x[1], y[0] + each["y1"] * (y[1] - y[0])))
            for each in layout["shapes"]
        ]
        assert len(leaders) == 12
        for (a, b), (c, d) in combinations(leaders, 2):
            assert side(a, b, c) == side(a, b, d) or side(c, d, a) == side(c, d, b)


def test_an_arm_has_one_label_on_every_chart_whichever_arms_are_drawn(similar):
    arm = similar.arms.index("homepage_hero_banner_2026_spring_v1_green_desktop")
    label, paths = "homepage…spring_v1_green_desktop", bc.measure_paths(similar)
    bandit = bc.analyze(similar).bandit()
    for arms in ([arm, 0], range(8)):
        comparison = bc.compare_arms(similar, arms)
        beside = paths_figure(paths, arms), curves.speed_figure(paths, arms)
        for figure in (*beside, distances.map_figure(comparison)):
            for layout in layouts(figure):
                assert label in [each["text"].replace("<br>", "") for each in names(layout)]
        assert label in distances.heatmap_figure(comparison)._data[0]["x"]
        assert label in [each.name for each in overview.density_figure(bandit, list(arms)).data]
    ends = [Arms.of(similar)[each] for each in (0, arm)]
    assert distances.densities_figure(join(similar, 0, arm), ends).data[-1].name == label


def test_an_arm_past_the_palette_keeps_its_colour_whichever_arms_are_drawn():
    paths = bc.measure_paths(steady_history([0.1] * 40, 20))
    colours = {
        names(layouts(draw(paths, arms))[0])[0]["font"]["color"]
        for draw in (paths_figure, curves.entropy_figure)
        for arms in ([25], [25, 1, 13], [25, *range(11)])
    }
    assert len(colours) == 1


def test_dates_are_written_out_so_that_no_time_zone_moves_them():
    paths = bc.measure_paths(bc.read_log(CASES / "late-arm-daily.csv.gz"))
    figure = curves.length_figure(paths, [0], curves.XAxis("time"))
    assert figure._data[0]["x"][-1] == figure.layout.shapes[0].x0 == "2026-03-17T00:00:00.000"
    assert figure.layout.xaxis.range[1].startswith("2026-03-17")


def test_lines_of_arms_that_count_their_own_steps_end_with_them():
    paths = bc.measure_paths(bc.read_log(CASES / "own-steps.jsonl.gz"))
    figure = curves.entropy_figure(paths, range(5), OWN_STEPS)
    assert [each.x0 for each in figure.layout.shapes] == paths.history.updates.tolist()


def test_a_small_euclidean_distance_is_written_as_a_decimal():
    history = amounts_history(np.random.default_rng(0).normal(1, 1, (2, 5, 3)))
    cells = distances.heatmap_figure(bc.compare_arms(history, ruler="euclidean"))._data[0]
    assert cells["texttemplate"] == "%{z:,.3~r}"  # d3's "s" would write 0.625 as 625m


def test_a_line_that_ends_early_and_high_is_named_first():
    history = history_of(
        {"early": [(1, 1), (2, 2)], **{name: [(n, n) for n in range(1, 60)] for name in "abcdef"}}
    )
    for layout in layouts(curves.entropy_figure(bc.measure_paths(history), range(7), OWN_STEPS)):
        assert rows(layout)[0].argmax() == 0
