"""The leaderboard as a grid that can be sorted, searched and downloaded."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import streamlit as st

from banditcore.text.numbers import plural
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import display
from banditscope.escaping import spreadsheet_csv
from banditscope.tables.leaderboard import COLUMN_HELP, Column, leaderboard_columns
from banditscope.tables.segments import segment_table

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

ROWS_IN_VIEW = 8
ROW_PIXELS = 35
MAX_ROWS = 300  # each cell's text is sent beside its value at every rerun


def show_leaderboard(view: LogView) -> None:
    bandit = view.bandit
    full = view.cached("leaderboard-table", bandit.leaderboard.table)
    arms = bandit.leaderboard.ranking
    scope = f"{plural(len(arms), 'arm')}, best first."
    if view.chosen:
        arms = arms[np.isin(arms, view.chosen)]
        scope = f"The arms you picked, still ranked against all {len(full):,}."
    elif len(arms) > MAX_ROWS:
        scope = f"The best {MAX_ROWS} of {len(arms):,} arms. The download has them all."
    arms = arms[:MAX_ROWS]
    columns = leaderboard_columns(bandit, arms)
    height = (min(len(arms), ROWS_IN_VIEW) + 1) * ROW_PIXELS + 3
    settings: dict[str, Any] = {"column_config": _settings(columns), "placeholder": ""}
    grid: Any = _grid(columns)
    display.table(grid, "leaderboard", full, height=height, **settings)
    display.caption(f"{scope} {bandit.prior_sentence}")
    if (segments := segment_table(bandit)) is not None:
        st.subheader("Winner in each segment", anchor=False)
        display.plain_table(segments, {})
        display.download("CSV", "segments.csv", lambda: spreadsheet_csv(segments))


def _grid(columns: dict[str, Column]) -> "Styler":
    """Streamlit sorts by a cell's value, and shows a Styler's text for it."""
    grid = pd.DataFrame({name: column.values for name, column in columns.items()})
    texts: dict[Any, Any] = {
        name: dict(zip(column.values, column.texts, strict=True)).get
        for name, column in columns.items()
        if grid[name].dtype.kind == "f"
    }
    return grid.style.format(texts, na_rep="")


def _settings(columns: dict[str, Column]) -> dict[str, Any]:
    return {name: st.column_config.Column(help=COLUMN_HELP.get(name)) for name in columns}
