"""The parts of the upload page. None of their values enters a link."""

import io
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import LogOptions
from banditcore.text.numbers import plural
from banditscope.dashboard import unpublished
from banditscope.dashboard.runtime import memory
from banditscope.dashboard.runtime.uploads import SETTINGS_NAME, Upload
from banditscope.dashboard.state import visit
from banditscope.dashboard.widgets import display, source
from banditscope.dashboard.widgets.analysis_settings import ByGroup
from banditscope.demos.samples import LOGS
from banditscope.escaping import spreadsheet_csv

if TYPE_CHECKING:
    from banditcore.history import History
    from banditcore.history.provenance import SkippedRows
    from banditcore.logs.read import OpenLog

_SHOWN_ROWS = 200
_SHOWN_COLUMNS = 60
_SHAPES = (
    (
        "States",
        "Each arm's α and β, or μ and σ, once or over time.",
        '{"arm_id": "A", "alpha": 1, "beta": 1, "step": 0}\n'
        '{"arm_id": "A", "alpha": 2, "beta": 1, "step": 1}\n'
        '{"arm_id": "B", "alpha": 1, "beta": 2, "step": 2}',
    ),
    (
        "Events",
        "One pull a row, with a 0/1 reward or an amount such as revenue.",
        "timestamp,variant,click\n2026-03-01 09:00:02,A,0\n2026-03-01 09:00:05,B,1",
    ),
    (
        "Counts",
        "Pulls and successes, in all or for each period.",
        "date,variant,impressions,clicks\n2026-03-01,A,1200,54\n2026-03-01,B,1180,61",
    ),
    (
        "Running totals",
        "Pulls and successes so far.",
        "date,arm,cumulative_pulls,successes\n2026-03-01,A,1200,54\n2026-03-02,A,2450,101",
    ),
)


def current() -> Upload | None:
    upload: Upload | None = st.session_state.get("upload")
    return upload


def _replace(files: list[Any]) -> None:
    """A fresh drop zone each time: a second drop replaces the log, and never joins it."""
    st.session_state.upload = Upload.of(files, current()) if files else None
    st.session_state.drops = st.session_state.get("drops", 0) + 1
    source.set_upload(None)
    memory.release_memory()


def _take_files(key: str) -> None:
    files = list(st.session_state[key])
    for file in files:
        unpublished.release_upload(file)
    if files:
        _replace(files)


def _take_sample() -> None:
    file = io.BytesIO(LOGS[st.session_state.sample]())
    file.name = st.session_state.sample
    _replace([file])


def drop_zone() -> None:
    key = f"drop-{st.session_state.get('drops', 0)}"
    limit = st.get_option("server.maxUploadSize")
    fits = memory.largest_upload(limit)
    st.file_uploader(
        "Replace this log"
        if current()
        else "A log, its parts, or its decisions and rewards, and any saved settings",
        accept_multiple_files=True,
        key=key,
        on_change=_take_files,
        args=(key,),
        max_upload_size=fits,
    )
    if fits < limit:
        display.caption(f"Just now this server has the memory for a file of up to {fits:,} MB.")


def read(upload: Upload) -> None:
    if upload.is_read:
        return
    source.set_upload(None, upload.name)
    bar = st.progress(0.0, "Reading…")
    upload.read(lambda share: bar.progress(min(share, 1.0), f"Reading… {share:.0%}"))
    source.set_upload(upload.history, upload.name, upload.problem, upload.read_with)
    memory.release_memory()
    bar.empty()


def samples() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        name = st.selectbox("Sample", LOGS, key="sample", label_visibility="collapsed", width=220)
        st.button("Try a sample", icon=":material/science:", on_click=_take_sample)
        display.download("Download the sample", name, LOGS[name])


def shapes() -> None:
    for pair in (_SHAPES[:2], _SHAPES[2:]):
        for column, (title, summary, example) in zip(st.columns(2), pair, strict=True):
            column.markdown(f"**{title}.** {summary}")
            column.code(example, language=None)
    display.caption(
        "CSV, TSV, JSON Lines, JSON, Parquet, xlsx, SQLite and Vowpal Wabbit's DSJSON are read, "
        "also inside zip, gzip or zstd. Usual column names are recognised, and can be corrected."
    )


def offer_settings(upload: Upload) -> None:
    """With what the visitor has since chosen on the other pages."""
    settings = upload.settings
    if view := visit.current().upload_view:
        chosen = dict(view.options) | {"tolerance": view.tolerances}
        read, judged = dict(view.source.chosen), view.source.history
        if upload.history and judged.metric.name != upload.history.metric.name:
            # A tolerance and a cap are in one metric's units, and every group follows the switch.
            settings = settings.without("tolerance", "cap")
            groups = settings.without("reward", "goal").groups
            switch = {"judge_by": str(Guardrail(judged.metric.name, judged.goal))}
            settings = replace(settings, options=settings.options | switch, groups=groups)
        if "judge_by" in settings.options:
            read.pop("combine", None)  # the file's is for the metric that the log is read with
        for group, option, value in read.pop("own_dates", ()):
            if isinstance(value, tuple):  # a group's own days take the place of the log's
                stored = settings.groups.get(group, {}).get(option, settings.options.get(option))
                value = [*LogOptions(exclude=stored).each(option), *read.get(option, ()), *value]
            settings = settings.with_group_values(option, {group: value})
        for option, value in chosen.items():
            if isinstance(value, ByGroup):
                own = {
                    g: each for g, each in value.items() if each != view.source.stored(option, g)
                }
                settings = settings.with_group_values(option, own)
            elif option != "now":
                options = {**settings.options, option: value}
                options = {key: each for key, each in options.items() if each is not None}
                settings = replace(settings, options=options)
        for option, value in read.items():
            if isinstance(value, tuple):  # these leave out more than the reading already did
                value = [*LogOptions(**{option: upload.options.get(option)}).each(option), *value]
            settings = replace(settings, options=settings.options | {option: value})
    if settings.options or settings.groups:
        st.subheader("Answer once", anchor=False)
        display.paragraph(
            "Save your answers and settings, and drop that file together with the next export. "
            "These questions are then not asked again."
        )
        display.download("Save my settings", SETTINGS_NAME, settings.to_toml, type="secondary")


def forget_button() -> None:
    st.button(
        "Forget this log", type="tertiary", icon=":material/delete:", on_click=_replace, args=([],)
    )


def preview(upload: Upload) -> None:
    """The columns in use come first."""
    assert upload.log
    roles = upload.history.reading.roles if upload.history else {}
    in_use = [name for names in roles.values() for name in (names, *names.split(" / "))]
    columns = list(dict.fromkeys([roles.get("arm", ""), *in_use, *upload.log.columns]))
    columns = [name for name in columns if name in upload.log.columns]
    st.dataframe(upload.log.preview(columns[:_SHOWN_COLUMNS]))
    if len(columns) > _SHOWN_COLUMNS:
        display.caption(f"{plural(len(columns) - _SHOWN_COLUMNS, 'more column')} not shown.")


def arms_found(history: "History") -> None:
    """Where each arm ends, to hold against the numbers that the visitor knows."""
    st.subheader("Arms found", anchor=False)
    finals = {
        "Pulls": history.pulls,
        "Sum of rewards" if history.is_amount else "Successes": history.successes,
        **dict(zip(history.belief.terms.symbols, history.belief.parameters, strict=True)),
    }
    table = pd.DataFrame(
        {"Group": history.groups, "Arm": history.arms}
        | {name: values[history.last] for name, values in finals.items()}
    ).dropna(axis="columns", how="all")
    counts = dict.fromkeys(finals, st.column_config.NumberColumn(format="localized"))
    if history.is_amount:  # a cost can be far below the three decimals of that format
        counts |= dict.fromkeys(list(finals)[2:], st.column_config.NumberColumn(format="%.4g"))
    display.table(
        table.head(_SHOWN_ROWS), "arms", table, column_config=counts, height=_height(table)
    )
    if len(table) > _SHOWN_ROWS:
        display.caption(f"The first {_SHOWN_ROWS} of {len(table):,} arms. The CSV has them all.")


def _height(table: pd.DataFrame) -> int:
    return 35 * min(len(table), 10) + 38


def skipped_rows(log: "OpenLog", skipped: "SkippedRows") -> None:
    st.subheader(f"{plural(skipped.count, 'row')} skipped", anchor=False)
    shown = skipped.to_frame(_SHOWN_ROWS)
    st.dataframe(
        shown if len(skipped.files) > 1 else shown.drop(columns="file"),
        hide_index=True,
        height=_height(shown),
        width="content",
    )
    display.download(
        "All skipped rows", "skipped-rows.csv", lambda: spreadsheet_csv(log.skipped_rows(skipped))
    )
