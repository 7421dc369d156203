"""Every group of a log at once."""

import html
from typing import Any

import pandas as pd
import streamlit as st

from banditcore.history.recency import is_dated_by_day
from banditcore.text.names import shortened
from banditcore.text.rewards import lift_text
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import controls, display, source
from banditscope.tables import summary as tables

_COLOURS = {"problem": "red", "warning": "orange", "good": "green", "note": "gray"}
_HEADING_LENGTH = 120
_OPEN = "Open"
_ROWS_IN_VIEW = 15
_ROW_HEIGHT = 35


def show_all_groups(view: LogView) -> None:
    analysis = view.analysis
    summary = analysis.summary
    display.lead(summary.sentence)
    for fault in summary.log_faults:
        display.notice(fault.severity, f"{fault.message} " + fault.advice, "The whole log:")

    running = sum(each.verdict.action == "continue" for each in summary.groups)
    display.caption("Worst first. Click a row to open it, or a heading to sort.")
    table = st.container()
    forecasts: int | None = tables.MAX_FORECASTS
    if running > tables.MAX_FORECASTS and controls.toggle(
        "forecast_all", f"Forecast all {running:,} running groups, not only the first {forecasts}"
    ):
        forecasts = None
    settings = (frozenset(view.tolerances.items()), forecasts)
    with table:
        with st.spinner("Forecasting…"):
            frame = view.cached(
                "summary", lambda: tables.summary_frame(analysis, forecasts=forecasts), *settings
            )
        _grid(frame, is_dated_by_day(analysis.history))


def _grid(frame: pd.DataFrame, is_by_day: bool) -> None:
    def open_row() -> None:
        # The grid selects its first cell whenever it gets the focus, which is no click.
        for row, column in st.session_state["table-groups"]["selection"]["cells"]:
            if column != _OPEN:
                source.open_group(frame["Group"].iloc[row])

    def open_by_button() -> None:
        source.open_group(frame["Group"].iloc[st.session_state["open-group"]["row"]])

    config, help = st.column_config, tables.COLUMN_HELP
    columns: dict[str, Any] = {
        _OPEN: config.ButtonColumn(
            "", width=40, type="tertiary", on_click=open_by_button, key="open-group"
        ),
        "95% interval": config.TextColumn(help=help["95% interval"]),
        "Status": config.MultiselectColumn(
            options=list(tables.LABELS.values()),
            color=[_COLOURS[tables.TONES[status]] for status in tables.LABELS],
        ),
        "Lift": config.NumberColumn(format="%+g%%", help=help["Lift"]),
        "Days left": config.NumberColumn(format="localized", help=help["Days left"]),
        "Pulls left": config.NumberColumn(format="compact", help=help["Pulls left"]),
        "Last data": config.DatetimeColumn(
            format="D MMM YYYY" if is_by_day else "D MMM YYYY, HH:mm", help=help["Last data"]
        ),
    }
    shown = frame.assign(Status=frame["Status"].map(lambda label: [label]))
    shown.insert(0, _OPEN, ":material/arrow_forward:")
    if "Lift" in shown:  # to the digits that the report and the command give
        shown["Lift"] = shown["Lift"].map(
            lambda lift: float(lift_text(lift).strip("%").replace(",", "")), na_action="ignore"
        )
    if "Days left" in shown:  # to two digits, as the report and the command give a forecast
        shown["Days left"] = shown["Days left"].map(lambda days: float(f"{days:.2g}"))
    display.table(
        shown,
        "groups",
        frame,
        column_config=columns,
        height=_ROW_HEIGHT * (min(len(frame), _ROWS_IN_VIEW) + 1) + 3,
        placeholder="",
        on_select=open_row,
        selection_mode="single-cell",
    )


def name_the_group(view: LogView) -> None:
    """Heads one group's page, and says what else in the log needs a look."""
    summary = view.analysis.summary
    if len(summary.groups) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        name = html.escape(shortened(view.group_title, _HEADING_LENGTH))
        st.html(f'<h2 class="plain">{name}</h2>', width="content")
        st.button(
            f"All {len(summary.groups):,} groups",
            icon=":material/arrow_back:",
            type="tertiary",
            on_click=source.open_group,
            args=(None,),
        )
        display.caption(summary.counted)
