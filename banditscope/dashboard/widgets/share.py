"""The Share control: a link where one can restore the page, and the report of a log."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import streamlit as st

from banditcore.text.names import shortened
from banditscope.dashboard.runtime.sources import Kind
from banditscope.dashboard.state import links
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.state.view import UPLOAD
from banditscope.dashboard.state.visit import Drawn, Visit
from banditscope.dashboard.widgets import display
from banditscope.demos import DEMOS
from banditscope.escaping import code_span

if TYPE_CHECKING:
    from banditcore.simulation.policies import PolicySpec

_FISHER_PAGES = ("paths", "distances", "curves")
_NAME_LENGTH = 30


def share(state: Visit, query: dict[str, str]) -> None:
    with st.popover("Share", icon=":material/share:", key="share"):
        if state.view.is_private and state.page in ("simulate", "plan"):
            st.markdown("This was made from an upload, so it has no link. The log has a report.")
        elif state.view.is_private:
            st.markdown("Uploaded data never enters a link. Send the report instead.")
        else:
            st.markdown("This link opens exactly what you see.")
            page_url = st.context.url or ""
            st.code(links.url(page_url, query) if query else page_url, None, wrap_lines=True)
            if urlsplit(page_url).hostname in links.LOOPBACK:
                st.caption("It works on any computer that runs Banditscope at this same address.")
        if state.drawn.log:
            _offer_report(state, state.drawn.log, state.view.source)
        elif state.upload and state.view.is_private:
            whole = LogView(state.upload, state.upload.history.group_names[0], shows_all=True)
            _offer_report(state, state.upload_view or whole, UPLOAD)


def _offer_report(state: Visit, view: LogView, source: tuple[Kind, str]) -> None:
    log = (source, view.history.is_amount)
    if state.drawn.what_if:
        state.policies_tried[log] = state.drawn.what_if.scenario.specs
    make = partial(_report, view, state.page, state.drawn, state.policies_tried.get(log))
    display.download("Download the report", "banditscope-report.html", make, type="primary")
    if len(view.source.history.group_names) > 1 and not view.shows_all and view.group is not None:
        label = f"Only {code_span(shortened(view.group, _NAME_LENGTH))}"
        alone = partial(make, only_group=view.group)
        display.download(label, "banditscope-group-report.html", alone, type="secondary")
    st.caption("One HTML file that opens offline and prints, with your settings and this view.")


def _report(
    view: LogView,
    page: str,
    drawn: Drawn,
    policies: "Sequence[PolicySpec] | None",
    only_group: str | None = None,
) -> str:
    from banditscope.report import Focus, report_html

    shown: dict[str, Any] = {"policies": policies} if policies else {}
    if not view.shows_all:
        shown |= {"place": view.source.history.group_names.index(view.group), "arms": view.chosen}
    if page in _FISHER_PAGES:
        charts = list(drawn.charts.values())
        shown |= {"page": page.capitalize(), "sentence": drawn.lead, "charts": charts}
    name = view.source.name
    return report_html(
        view.analysis,
        DEMOS[name].title if view.source.kind == "demo" else name,
        [drawn.what_if] if drawn.what_if else [],
        only_group=only_group,
        focus=Focus(**shown),
    )
