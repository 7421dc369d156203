"""Charts that answer in the browser: picking out an arm, tapping a cell, and Play."""

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import streamlit as st

from banditscope.dashboard.widgets import display

if TYPE_CHECKING:
    import plotly.graph_objects as go


def play_button(*, disabled: bool = False) -> bool:
    help = "Plays the window from its start to its end."
    return st.button("Play", icon=":material/play_arrow:", help=help, disabled=disabled)


def draw(
    figures: Mapping[str, "go.Figure"],
    *,
    film: Mapping[str, Any] | None = None,
    on_cell: Callable[[int, int], None] | None = None,
) -> None:
    """Draws each figure under its key. A `film` plays once, over the first.

    `on_cell` is the callback for a heatmap's tapped row and column.
    """
    key = f"live-{next(iter(figures))}"
    # The time makes each press of Play news to the browser.
    data = {
        "charts": list(figures),
        "cells": bool(on_cell),
        "film": film and {**film, "at": time.time()},
    }

    def tapped() -> None:
        if on_cell and (cell := st.session_state[key].get("cell")):
            on_cell(*map(int, cell))

    # Registered on each run, since the register belongs to the server and not to this module.
    mount = st.components.v2.component(
        "charts",
        js=display.asset("charts.js"),
        css=display.asset("charts.css"),
        isolate_styles=False,
    )
    with st.container(gap=None):
        for name, figure in figures.items():
            display.chart(figure, name)
        mount(key=key, data=data, on_cell_change=tapped)
