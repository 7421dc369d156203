"""Is each arm still learning? Entropy, speed and path length over time."""

from typing import cast

import pandas as pd
import streamlit as st

from banditcore.geometry.rises import overall_shares, rise_shares
from banditcore.learning import sentences
from banditcore.learning.shifts import lacks_pulls
from banditcore.text.names import quoted
from banditcore.text.numbers import percent, plural
from banditscope.dashboard.widgets import (
    controls,
    display,
    fisher,
    fisher_help,
    live_charts,
    source,
    window,
)
from banditscope.escaping import spreadsheet_csv
from banditscope.figures import curves

MAX_NOTICES = 3


def snapshot() -> None:
    paths = fisher.paths_of(view)
    surest = min(view.chosen or range(len(history.arms)), key=paths.final_entropy.item)
    display.lead(
        f"The bandit is surest about {quoted(history.arms[surest])}. Whether it is still learning "
        "cannot be told from one position an arm."
    )
    arms = fisher.arms_of(view, paths, curves.DEFAULT_ARMS, [surest])
    display.chart(curves.standing_figure(paths, arms, others=not view.chosen), "standing")
    display.how_to_read(help)
    display.halt(
        "Curves over time need history. Supply a line for each update or period, or several dated "
        "copies of the file."
    )


def states(rows: int | None = None) -> pd.DataFrame:
    table = learning.table(rows)
    return table.assign(state=table["state"].map(sentences.STATE_LABELS))


def entropy_rises() -> None:
    shares = view.cached("rise shares", lambda: rise_shares(paths))
    by_arm = view.cached("rise table", lambda: shares.table(learning.window), *settings)
    share, expected = overall_shares(by_arm)
    sentence = f"Entropy rose on {percent(share)} of {plural(by_arm['updates'].sum(), 'update')}"
    if expected >= 0:
        sentence += f"; arms whose rates never changed would show {percent(round(expected, 6))}"
    st.subheader("Entropy rises", anchor=False)
    display.caption(f"{sentence}. A rise is not an alarm, and the lack of one is no all clear.")
    fisher.table(family, by_arm, "entropy-rises-by-arm")
    rises = view.cached("rises", lambda: paths.rises(learning.window, 20), *settings)
    if not rises.empty:
        st.subheader("The largest rises", anchor=False)
        fisher.table(family, rises, "largest-entropy-rises")
        display.download(
            "Every rise", "entropy-rises.csv", lambda: spreadsheet_csv(paths.rises(learning.window))
        )


def biggest_moves() -> None:
    st.subheader("The updates that moved a belief most", anchor=False)
    display.caption(
        "An arm's first updates usually lead. Move the window's start on for later ones."
    )
    moves = view.cached("moves", lambda: paths.biggest_moves(learning.window), *settings)
    fisher.table(family, moves, "biggest-moves")


view = source.log_view()
history = view.history
family = history.belief
help = fisher_help.for_family(fisher_help.CURVES, family)
if not history.has_path:
    snapshot()

opening = st.container()
top = st.container(horizontal=True, vertical_alignment="bottom", gap="medium")
chart = st.container()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    axes = {"time": "Time", "step": "Step", "pulls": "Own pulls"}
    if history.time is None:
        del axes["time"]
    if lacks_pulls(history):
        del axes["pulls"]
    against = cast(curves.Against, controls.choice("x", "Against", axes))
    paths = fisher.paths_of(view, fisher.speed_ruler())
    log = controls.toggle("log_x", "Log axis", disabled=against == "time")
with top:
    shown = controls.choice(
        "chart", "Chart", {"entropy": "Entropy and speed", "length": "Path length"}
    )
    along = curves.XAxis(against, log, *window.choose(paths))
settings = (paths.ruler, along.since, along.until, view.chosen)

with opening:
    learning = fisher.learning_of(view, paths, along.since, along.until)
    display.lead(
        sentences.window_opening(paths, along.since, along.until)
        + sentences.curves_answer(learning)
    )
    for finding in sentences.unsaid_findings(learning)[:MAX_NOTICES]:
        about = "" if finding.arm is None else f" on {quoted(finding.arm)}"
        advice = f"The Overview has the evidence{about}, and what to do."
        display.notice(finding.severity, advice, f"{finding.title}.")
    for sentence in sentences.not_checked(learning):
        display.caption(sentence)
    fisher.warn_of_unmeasured(paths.unmeasured, "update")
    arms = fisher.arms_of(view, paths, curves.DEFAULT_ARMS)

with chart:
    along = along._replace(own_steps=not learning.shares_steps)
    if shown == "entropy":
        figures = {"entropy": curves.entropy_figure, "speed": curves.speed_figure}
    else:
        figures = {"length": curves.length_figure}
    live_charts.draw({name: draw(paths, arms, along) for name, draw in figures.items()})

display.how_to_read(help)
st.subheader("Arms by state", anchor=False)
first_rows = view.cached("states", lambda: states(fisher.MAX_ROWS), *settings)
fisher.table(family, first_rows, "arm-states", len(learning.order), states)
if learning.window.updates.any():
    (entropy_rises if shown == "entropy" else biggest_moves)()
