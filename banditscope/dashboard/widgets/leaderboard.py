"""What to serve next, and the leaderboard with its download."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import streamlit as st

from banditcore.bandit import Bandit
from banditcore.text.names import quoted
from banditcore.text.numbers import plural
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import display
from banditscope.escaping import markdown_label, spreadsheet_csv
from banditscope.tables.leaderboard import (
    Column,
    leaderboard_columns,
    share_text,
    table_order,
    table_remarks,
)
from banditscope.tables.segments import segment_table

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

MAX_SHARES = 6
ROWS_IN_VIEW = 8
ROW_PIXELS = 35
NOTE_PIXELS = 185  # the grid would size it by its many empty cells
MAX_ROWS = 300  # each cell's text is sent beside its value at every rerun


def show_next_split(view: LogView) -> None:
    bandit, tolerance = view.bandit, view.tolerances.get(view.group)
    arms, shares = bandit.leaderboard.arms, bandit.next_split(tolerance).shares
    served = [arm for arm in np.argsort(-shares, kind="stable").tolist() if shares[arm] > 0]
    parts = [f"{quoted(arms[arm])} {share_text(shares[arm])}" for arm in served[:MAX_SHARES]]
    if rest := served[MAX_SHARES:]:
        parts.append(f"{len(rest):,} others {share_text(shares[rest].sum())}")
    display.paragraph(" · ".join(parts))
    display.caption(bandit.next_split_sentence(tolerance))


def show_leaderboard(view: LogView) -> None:
    bandit, tolerance = view.bandit, view.tolerances.get(view.group)
    full = view.cached("leaderboard-table", lambda: _download(bandit, tolerance), tolerance)
    arms = table_order(bandit.leaderboard)
    scope = f"{plural(len(arms), bandit.leaderboard.words.arm)}, best first."
    if view.chosen:
        arms = arms[np.isin(arms, view.chosen)]
        scope = f"The arms you picked, still ranked against all {len(full):,}."
    elif len(arms) > MAX_ROWS:
        scope = f"The best {MAX_ROWS} of {len(arms):,} arms. The download has them all."
    arms = arms[:MAX_ROWS]
    _show(leaderboard_columns(bandit, arms, tolerance), "leaderboard")
    display.caption(f"{scope} {table_remarks(bandit)}".strip())
    if len(others := leaderboard_columns(bandit, arms, others=True)) > 1:
        _show(others, "metrics")
    display.download("CSV", "leaderboard.csv", lambda: spreadsheet_csv(full))
    if (segments := segment_table(bandit)) is not None:
        st.subheader("Winner in each segment", anchor=False)
        display.plain_table(segments, {})
        display.download("CSV", "segments.csv", lambda: spreadsheet_csv(segments))


def _show(columns: dict[str, Column], key: str) -> None:
    """A grid sorts and searches, but cannot wrap its headings, so a short table is a plain one."""
    texts = pd.DataFrame({name: each.texts for name, each in columns.items()})
    if len(texts) <= ROWS_IN_VIEW:
        help = {name: each.help for name, each in columns.items() if each.help}
        return display.plain_table(texts, help)
    st.dataframe(
        _grid(columns),
        height=(ROWS_IN_VIEW + 1) * ROW_PIXELS + 3,
        hide_index=True,
        key=f"table-{key}",
        column_config={name: _heading(name, each) for name, each in columns.items()},
        placeholder="",
    )


def _heading(title: str, column: Column) -> Any:
    # Help is Markdown, and a title may hold a column's name.
    help = f"{markdown_label(title)}. {column.help}" if column.brief else column.help
    return st.column_config.Column(
        column.brief, help=help, width=NOTE_PIXELS if title == "Note" else None
    )


def _download(bandit: Bandit, tolerance: float | None) -> pd.DataFrame:
    """The JSON's figures, with each further metric's under its name."""
    board = bandit.leaderboard
    added = {"next_share": bandit.next_split(tolerance).shares}
    for metric, found in list(zip(board.evidence.metrics, board.boards.metrics, strict=True))[1:]:
        added |= {f"{metric.name} {key}": values[board.place] for key, values in found.items()}
    return board.table().join(pd.DataFrame(added))


def _grid(columns: dict[str, Column]) -> "Styler":
    """Streamlit sorts by a cell's value, and shows a Styler's text for it."""
    grid = pd.DataFrame({name: column.values for name, column in columns.items()})
    texts: dict[Any, Any] = {
        name: dict(zip(column.values, column.texts, strict=True)).get
        for name, column in columns.items()
        if grid[name].dtype.kind == "f"
    }
    return grid.style.format(texts, na_rep="")
