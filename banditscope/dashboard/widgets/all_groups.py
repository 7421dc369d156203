"""Every group of a log at once."""

import html
from typing import Any

import pandas as pd
import streamlit as st

from banditcore.history.recency import is_dated_by_day
from banditcore.text.names import shortened
from banditcore.text.numbers import plural
from banditcore.text.rewards import lift_text
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import controls, display, source
from banditscope.figures.intervals import interval_image
from banditscope.tables.summary import MAX_FORECASTS, SummaryTable

_COLOURS = {
    "problem": "red",
    "warning": "orange",
    "good": "green",
    "note": "blue",
    "unsure": "gray",
}
_HEADING_LENGTH = 120
_OPEN, _BAR = "Open", "Bar"
_LETTER_WIDTH = 7
_BAR_WIDTH, _NOTE_WIDTH = 120, 270
_ROWS_IN_VIEW = 15
_ROW_HEIGHT = 35
_FORECAST = "Until it can stop, at recent traffic: the median of a rough forecast."


def show_all_groups(view: LogView) -> None:
    analysis = view.analysis
    summary = analysis.summary
    display.lead(summary.sentence)
    for fault in summary.log_faults:
        display.notice(fault.severity, f"{fault.message} " + fault.advice, "The whole log:")

    running = sum(each.verdict.action == "continue" for each in summary.groups)
    above = st.container()
    forecasts: int | None = MAX_FORECASTS
    if running > MAX_FORECASTS and controls.toggle(
        "forecast_all",
        f"Forecast all {running:,} running {summary.noun}s, not only the first {forecasts}",
    ):
        forecasts = None
    settings = (frozenset(view.tolerances.items()), forecasts)
    table = view.cached("summary", lambda: SummaryTable(analysis, forecasts=forecasts), *settings)
    with above:
        with st.spinner("Forecasting…"):
            caption = f"{table.caption} {table.scope}".strip()
        display.paragraph(caption)
        display.caption("Worst first. Click a row to open it, or a heading to sort.")
        _grid(table)


def _grid(table: SummaryTable) -> None:
    frame, lines = table.frame, table.lines

    def open_row() -> None:
        # The grid selects its first cell whenever it gets the focus, which is no click.
        for row, column in st.session_state["table-groups"]["selection"]["cells"]:
            if column != _OPEN:
                source.open_group(frame["Group"].iloc[row])

    def open_by_button() -> None:
        source.open_group(frame["Group"].iloc[st.session_state["open-group"]["row"]])

    config, history = st.column_config, table.analysis.history
    colours = {line.decision: _COLOURS[line.tone] for line in reversed(lines)}

    def fitted(name: str) -> int:
        """The grid would measure only the first rows, where those in doubt have empty cells."""
        longest = max(map(len, [name, *frame.get(name, pd.Series()).dropna()]))
        return min(_LETTER_WIDTH * longest + 16, _NOTE_WIDTH)

    columns: dict[str, Any] = {
        _OPEN: config.ButtonColumn(
            "", width=40, type="tertiary", on_click=open_by_button, key="open-group"
        ),
        "Decision": config.MultiselectColumn(options=list(colours), color=list(colours.values())),
        "Group": config.TextColumn(table.heading),
        "Lift": config.NumberColumn(format="%+g%%", width=_LETTER_WIDTH * len("+10.5%") + 24),
        "Difference": config.NumberColumn(format="%+.3g"),
        _BAR: config.ImageColumn("← {} · {} →".format(*table.sides), width=_BAR_WIDTH + 16),
        "95% interval": config.TextColumn(
            help="It stays valid however often you look.", width=fitted("95% interval")
        ),
        "Compared": config.TextColumn(width=fitted("Compared")),
        "Note": config.TextColumn(width=_NOTE_WIDTH),
        "Days left": config.NumberColumn(format="localized", help=_FORECAST),
        "Pulls left": config.NumberColumn(
            f"{lines[0].board.words.pulls.capitalize()} left", format="compact", help=_FORECAST
        ),
        "Last data": config.DatetimeColumn(
            format="D MMM YYYY" if is_dated_by_day(history) else "D MMM YYYY, HH:mm",
            help="When it last had traffic, in UTC.",
        ),
    }
    shown = frame.assign(Decision=frame["Decision"].map(lambda label: [label]))
    if not table.ends_differ:
        shown = shown.drop(columns="Last data", errors="ignore")
    shown.insert(0, _OPEN, ":material/arrow_forward:")
    if "95% interval" in shown:
        bars = [
            interval_image(line.interval, reach, width=_BAR_WIDTH)
            for line, reach in zip(lines, table.reaches, strict=True)
        ]
        shown.insert(list(shown.columns).index("95% interval"), _BAR, bars)
    if "Lift" in shown:  # to the digits that the report and the command give
        shown["Lift"] = shown["Lift"].map(
            lambda lift: float(lift_text(lift).strip("%").replace(",", "")), na_action="ignore"
        )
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
            f"All {plural(len(summary.groups), summary.noun)}",
            icon=":material/arrow_back:",
            type="tertiary",
            on_click=source.open_group,
            args=(None,),
        )
        display.caption(summary.counted)
