"""The Share control: a link where one can restore the page, and the report of a log."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import streamlit as st

from banditscope.dashboard.state import links
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.state.visit import Visit
from banditscope.dashboard.widgets import display
from banditscope.demos import DEMOS

if TYPE_CHECKING:
    from banditcore.whatif.study import WhatIf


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
            _offer_report(state.drawn.log, [state.drawn.what_if] if state.drawn.what_if else [])
        elif state.upload and state.view.is_private:
            first_group = state.upload.history.group_names[0]
            _offer_report(state.upload_view or LogView(state.upload, first_group))


def _offer_report(view: LogView, what_ifs: Sequence["WhatIf"] = ()) -> None:
    def make() -> str:
        from banditscope.report import report_html

        name = view.source.name
        return report_html(
            view.analysis, DEMOS[name].title if view.source.kind == "demo" else name, what_ifs
        )

    display.download("Download the report", "banditscope-report.html", make, type="primary")
    st.caption(
        "One HTML file that opens offline: verdict, leaderboard, findings, what-if and charts."
    )
