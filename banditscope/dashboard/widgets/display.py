"""How pages show results. Text given to these functions is literal, so it may hold users' names."""

import html
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import streamlit as st

from banditcore.text.options import spell
from banditscope.dashboard.state import visit
from banditscope.dashboard.widgets.option_labels import as_control
from banditscope.escaping import html_table, spreadsheet_csv

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

ASSETS = files("banditscope") / "assets"
Tone = Literal["good", "note", "warning", "problem"]


class PageDone(Exception):
    """Ends a page early. Unlike `st.stop`, it lets the frame around the page finish."""


@cache
def asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")


def style(*sheets: str) -> None:
    st.html(f"<style>{''.join(asset(f'{sheet}.css') for sheet in sheets)}</style>")


def _literal(text: str) -> str:
    return html.escape(spell(text, as_control))


def lead(sentence: str) -> None:
    """The sentence that a page opens with."""
    visit.current().drawn.lead = sentence
    st.html(f'<p class="lead">{_literal(sentence)}</p>')


def paragraph(text: str) -> None:
    st.html(f'<p class="plain">{_literal(text)}</p>')


def caption(text: str, kind: str = "") -> None:
    st.html(f'<p class="plain caption {kind}">{_literal(text)}</p>')


def notice(tone: Tone, text: str, title: str = "") -> None:
    heading = f"<strong>{html.escape(title)}</strong> " if title else ""
    role = "alert" if tone == "problem" else "status"
    st.html(f'<p class="notice {tone}" role="{role}">{heading}{_literal(text)}</p>')


def halt(reason: str) -> NoReturn:
    """Say why the rest of the page cannot be drawn, and what to supply."""
    notice("note", reason)
    raise PageDone


def how_to_read(markdown: str, *, lazy: bool = False) -> None:
    """The explanation and formula of a view. This one is Markdown: no user text.

    A `lazy` one is sent only once it is opened, so that a slider has less to redraw.
    """
    on_change: Any = "rerun" if lazy else "ignore"
    section = st.expander("How to read this", icon=":material/help:", on_change=on_change)
    if section.open or not lazy:
        section.markdown(markdown)


def chart(figure: "go.Figure", key: str, **more: Any) -> Any:
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["select2d", "lasso2d"],
        "doubleClick": "reset",  # by default it also swaps a chart's chosen frame for plotly's
    }
    visit.current().drawn.charts[key] = figure
    return st.plotly_chart(figure, key=key, config=config, **more)


def table(shown: "pd.DataFrame", name: str, full: "pd.DataFrame | None" = None, **more: Any) -> Any:
    """A table and its download as `name`.csv, which holds `full` where that is given."""
    event = st.dataframe(shown, hide_index=True, key=f"table-{name}", **more)
    download("CSV", f"{name}.csv", lambda: spreadsheet_csv(shown if full is None else full))
    return event


def plain_table(shown: "pd.DataFrame", help: Mapping[str, str]) -> None:
    """A small table for behind a slider, where Streamlit's grid is slow to redraw."""
    st.html(html_table(shown, help))


def download(label: str, file_name: str, make: Callable[[], bytes | str], **more: Any) -> None:
    """`make` runs on a click, in another thread, where it cannot call Streamlit."""
    more = {"type": "tertiary", "icon": ":material/download:", "key": f"get-{file_name}", **more}
    st.download_button(label, make, file_name, on_click="ignore", **more)
