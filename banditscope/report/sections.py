"""The charts of one group in the report, with the words that introduce them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go

from banditcore.attention import by_attention
from banditcore.bandit import Bandit
from banditcore.geometry import comparison
from banditcore.learning import sentences
from banditcore.learning.marks import flagged_first, marked_paths
from banditcore.learning.states import Learning
from banditcore.text.numbers import significant
from banditcore.whatif.study import WhatIf
from banditscope.figures import curves, distances, overview, paths, what_if
from banditscope.tables.what_if import Part, what_if_parts


class Section(NamedTuple):
    title: str
    text: str
    arms: Sequence[int]
    charts: list[tuple[str, go.Figure]]  # those with captions stand side by side
    table: pd.DataFrame | None = None


def course_section(bandit: Bandit, chosen: tuple[int, ...]) -> Section:
    """`chosen` are the arms to draw. With none, those that matter most are."""
    arms = chosen or by_attention(bandit)[: overview.SHOWN]
    charts = [(chart.title, chart.draw(arms)) for chart in overview.charts(bandit)]
    return Section("", bandit.gain_sentence, arms, charts)


def fisher_sections(bandit: Bandit, chosen: tuple[int, ...]) -> Iterator[Section]:
    by_interest = by_attention(bandit)
    history, measured = bandit.history, marked_paths(bandit)
    learning = Learning(bandit, measured, chosen=chosen)
    sentence, named = sentences.paths_answer(learning)
    sentence = f"{sentence} {sentences.unfair_comparison(bandit)}".rstrip()
    arms = chosen or flagged_first(measured, [named, *by_interest], paths.DEFAULT_ARMS)
    lengths = measured.table()
    yield Section(
        "Belief paths",
        f"{sentence} Colour is the Fisher distance that one update moved a belief: how well data "
        "could tell the two states apart.",
        arms,
        [("", paths.paths_figure(measured, arms))],
        _path_lengths(lengths[lengths.index.isin(chosen)] if chosen else lengths.head(len(arms))),
    )
    if len(chosen or by_interest) > 1:
        arms = chosen or flagged_first(measured, by_interest, comparison.DEFAULT_ARMS)
        compared = comparison.compare_arms(history, arms)
        text, heatmap = sentences.distances_answer(compared), distances.heatmap_figure(compared)
        yield Section("Distances between arms", text, arms, [("", heatmap)])
    arms = chosen or flagged_first(measured, by_interest, curves.DEFAULT_ARMS)
    if history.has_path:
        text = f"{sentences.curves_answer(learning)} Dotted lines show a steady arm."
        draws = curves.entropy_figure, curves.speed_figure
        both = [("", draw(measured, arms, curves.XAxis("time"))) for draw in draws]
        yield Section("Entropy and speed", text, arms, both)
    else:
        text = "The lower its entropy, the surer a belief is."
        yield Section("Entropy", text, arms, [("", curves.standing_figure(measured, arms))])


def charted_parts(result: WhatIf, drawn: bool) -> Iterator[tuple[Part, go.Figure | None]]:
    figures = {
        "simulated": what_if.simulated_figure,
        "fixed": what_if.fixed_figure,
        "replayed": what_if.replayed_figure,
    }
    for part in what_if_parts(result):
        yield part, figures[part.name](result) if drawn and part.table is not None else None


def _path_lengths(ranking: pd.DataFrame) -> pd.DataFrame:
    measures = {
        "path_length": "Path length",
        "distance_from_start": "From start",
        "information_gained": "Information (nats)",
    }
    figures = ranking[list(measures)].map(lambda x: significant(x, 3), na_action="ignore")
    counts = pd.DataFrame({"Arm": ranking["arm"], "Updates": ranking["updates"].map("{:,}".format)})
    return counts.join(figures.rename(columns=measures).fillna(""))
