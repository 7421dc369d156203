"""Which arms believe the same? A heatmap, one pair in full, a map, and misleading pairs."""

from typing import cast

import numpy as np
import pandas as pd
import streamlit as st

from banditcore.families.beliefs import Ruler
from banditcore.geometry.comparison import DEFAULT_ARMS, Comparison, Order, Part, compare_arms
from banditcore.geometry.pair import join
from banditcore.learning import sentences
from banditcore.text.names import listed, quoted
from banditcore.text.numbers import percent, significant
from banditscope.dashboard.widgets import (
    controls,
    display,
    fisher,
    fisher_help,
    live_charts,
    source,
    window,
)
from banditscope.figures import distances, films
from banditscope.figures.plane import Plane
from banditscope.figures.style import Arms

VIEWS = {"heatmap": "Heatmap", "pair": "Two arms", "map": "Map", "misleading": "Misleading"}
RULERS = {"exact": "Exact", "straight": "Straight line", "euclidean": "Euclidean"}
ORDERS = {"similarity": "Similarity", "rate": "Rate", "name": "Name"}


def compared(until: float, ruler: str = "exact") -> Comparison:
    """The arms on show, whose number the visitor sets."""
    limit, total = DEFAULT_ARMS, min(len(history.arms), source.MAX_CHOSEN_ARMS)
    if total > limit and not view.chosen:
        limit = total if total <= 1.2 * limit else limit  # hiding a handful helps nobody
        rungs = [rung for rung in (10, 20, 30, 50, 100, 200) if rung < total] + [total]
        with settings:
            limit = controls.ladder("shown", "Arms shown", rungs, limit, width=160)
    with hidden:
        arms = fisher.arms_of(view, paths, limit)

    def compare() -> Comparison:
        return compare_arms(history, arms, until=until, ruler=cast(Ruler, ruler))

    comparison = view.cached("comparison", compare, arms, until, ruler)
    with opening:
        if len(comparison.arms) < 2:
            display.halt("A distance needs two arms. Choose more arms, or a later window.")
        fisher.warn_of_unmeasured(int(np.isnan(comparison.distances).sum()), "pair")
    return comparison


def heatmap() -> str:
    with settings:
        ruler = controls.choice("ruler", "Ruler", RULERS)
        parts = {"whole": "Whole", "rate": family.terms.mean, "evidence": "Evidence"}
        help = "Arms are far apart when their means differ, and also when one has more evidence."
        part = cast(
            Part, controls.choice("part", "Part", parts, help=help, disabled=ruler != "exact")
        )
        part = part if ruler == "exact" else "whole"
        order = cast(Order, controls.choice("order", "Order", ORDERS | {"rate": family.terms.mean}))
    comparison = compared(until, ruler)
    places = comparison.order(order).tolist()
    with play:
        playing = history.has_path and live_charts.play_button(
            disabled=len(places) > films.MAX_FILMED_ARMS
        )

    def open_pair(row: int, column: int) -> None:
        if 0 <= min(row, column) <= max(row, column) < len(places):
            controls.assign("first", comparison.names[places[row]])
            controls.assign("second", comparison.names[places[column]])
            controls.assign("view", "pair")

    with chart:
        film = (
            films.heatmap_film(paths, comparison, places, part, since, until) if playing else None
        )
        figure = distances.heatmap_figure(comparison, order, part)
        live_charts.draw({"heatmap": figure}, film=film, on_cell=open_pair)
        display.caption("Click or tap a cell to see the shortest path between its two arms.")

    def described(pairs: pd.DataFrame) -> pd.DataFrame:
        if np.isfinite(since):
            pairs = pairs.assign(distance_before=comparison.before(pairs, since))
        return comparison.explained(pairs) if ruler == "exact" else pairs

    st.subheader("Pairs, closest first", anchor=False)
    pairs = comparison.pairs
    fisher.table(
        family,
        described(pairs.head(fisher.MAX_ROWS)),
        "distances",
        len(pairs),
        lambda: described(pairs),
    )
    return sentences.distances_answer(comparison)


def two_arms() -> str:
    """Of the arms picked in the sidebar, if there are two or more."""
    likely = list(dict.fromkeys([*view.chosen, *history.most_served(2)]))
    names = [history.arms[arm] for arm in view.chosen] if len(view.chosen) > 1 else history.arms
    with settings:
        first = controls.pick("first", "From", names, history.arms[likely[0]], width=180)
        other = next(history.arms[arm] for arm in likely if history.arms[arm] != first)
        second = controls.pick("second", "To", names, other, width=180)
        plane = cast(Plane, controls.choice("chart", "Chart", fisher.planes(family), "rate"))
    arms = [history.arms.index(first), history.arms.index(second)]
    comparison = compare_arms(history, arms, until=until)
    with opening:
        if first == second:
            display.halt("Choose two different arms.")
        for late in {first, second}.difference(comparison.names):
            display.halt(f"{quoted(late, True)} joins the log after this window. Move its end on.")
    pair = join(history, *arms, until=until)
    looks = Arms.of(history)
    ends = [looks[arm] for arm in arms]
    left, right = chart.columns(2, gap="medium")
    with left:
        display.chart(distances.geodesic_figure(pair, ends, plane), "geodesic")
    with right:
        display.chart(distances.densities_figure(pair, ends), "densities")
    st.subheader("Beliefs along the way", anchor=False)
    fisher.table(family, pair.table(), "geodesic")
    with chart:
        display.caption(
            f"The shortest path has length {significant(pair.length, 3)}; the straight line in "
            f"{' and '.join(family.terms.symbols)} measures {significant(pair.straight_length, 3)}."
        )
    return sentences.distances_answer(comparison)


def arm_map() -> str:
    comparison = compared(until)
    stress = comparison.map.stress
    verdict = "faithful" if stress < 0.05 else "fair" if stress < 0.15 else "rough"
    with chart:
        display.chart(distances.map_figure(comparison), "map")
        display.caption(
            f"Arms with similar beliefs lie close together. This is a {verdict} map: its distances "
            f"are typically {percent(round(stress, 4))} off the exact ones."
        )
    return sentences.distances_answer(comparison)


def misleading() -> str:
    too_close, too_far = compared(until).misleading()
    with chart:
        for pairs, title, name in (
            (too_close, "Further apart than they look", "look-close"),
            (too_far, "Closer than they look", "look-far"),
        ):
            st.subheader(title, anchor=False)
            fisher.table(family, pairs, name)
    plane = " and ".join(family.terms.symbols)
    if too_close.empty:
        return f"Among these arms, no pair looks much closer in {plane} than it is."
    worst = too_close.iloc[0]
    return (
        f"In {plane}, {listed([worst['arm'], worst['other_arm']])} look "
        f"{significant(worst['factor'])} times closer than they are, next to the median pair."
    )


view = source.log_view()
history = view.history
family = history.belief
if len(history.arms) < 2:
    display.halt("A distance needs two arms, and this bandit has one.")
paths = fisher.paths_of(view)
opening, hidden = st.container(), st.container()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    shown = controls.choice("view", "View", VIEWS)
    play = st.empty()
    since, until = window.choose(paths)
above, chart = st.container(), st.container()
# Which two arms is the question itself. The other views' settings are details.
settings = (above if shown == "pair" else st).container(
    horizontal=True, vertical_alignment="bottom", gap="medium"
)
display.how_to_read(fisher_help.for_family(fisher_help.DISTANCES, family))
sentence = {"heatmap": heatmap, "pair": two_arms, "map": arm_map, "misleading": misleading}[shown]()
with opening:
    display.lead(sentences.window_opening(paths, since, until) + sentence)
    fisher.warn_of_unfair_comparison(view)
    if np.isfinite(since):
        display.caption("These are the beliefs at the window's end. They hold earlier pulls too.")
