"""What surrounds every page: its title, Share, the link it was opened with, and its errors."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from banditcore.errors import InputError
from banditscope import warmup
from banditscope.dashboard import unpublished
from banditscope.dashboard.state import visit
from banditscope.dashboard.widgets import display, navigation, share

_SCRIPTS = ("fit_charts.js", "touch.js", "draw_once.js", "slow_runs.js", "single_clicks.js")
_NOT_AS_SENT = "This is not quite what the link asked for."
_WARMING_UP = "The server has just started, so this page may take a few seconds more."


def show(page: StreamlitPage, heading: str) -> None:
    state = visit.current()
    # After a restart, a tab can send a change before this server has drawn the control for it.
    early_change = [] if state.has_been_drawn else unpublished.values_sent()
    navigation.read_address(state, page.url_path)
    entry = navigation.add_entry(state)
    state.drawn = visit.Drawn()

    display.style("text", "dashboard")
    head = st.container(gap=None)
    scripts = "".join(map(display.asset, _SCRIPTS))
    head.html(f"<script>{scripts}</script>", unsafe_allow_javascript=True)
    top = head.container(horizontal=True, wrap=False, vertical_alignment="center", key="top")
    top.title(heading, anchor=False)
    problems = st.empty()
    try:
        _run(page)
    except (display.PageDone, InputError) as stop:
        if isinstance(stop, InputError):
            display.notice("problem", stop.message)
        # The controls that were never reached keep their settings, for when the page can be drawn.
        state.drawn.settings |= {name: state.view.settings[name] for name in state.unclaimed}
    else:
        for name in sorted(state.unclaimed):
            state.reject(name, state.view.settings[name], "this page has no such setting")
        state.unset(*state.unclaimed)
    state.has_been_drawn, state.is_replaying = True, bool(early_change)
    if early_change:  # before the address is written, or the old one could land after the new
        unpublished.rerun_with(early_change)
    if state.link_problems:
        with problems:
            display.notice("problem", " ".join(state.link_problems[:5]), _NOT_AS_SENT)
    with head:
        query = navigation.write_address(state, entry)
        navigation.rerun_on_reconnecting(state)
        _point_to_sidebar(state)
    with top:
        share.share(state, query)
    warmup.begin()


def _point_to_sidebar(state: visit.Visit) -> None:
    """On a phone the sidebar is closed, and a demo could pass for the visitor's own log."""
    if state.drawn.log:
        display.caption(f"{state.drawn.log.source.label}. Change it under » above.", "on-phones")
    elif state.page in ("simulate", "plan"):
        display.caption("The sliders are under » above.", "on-phones")


def _run(page: StreamlitPage) -> None:
    if warmup.finished.is_set():
        page.run()
    elif page.url_path == "":
        with warmup.importing:
            page.run()
    else:
        with st.spinner(_WARMING_UP):
            warmup.load_libraries()
            page.run()


def apologise(_error: Exception) -> bool:
    """Stands in for a traceback, which Streamlit has already written to the server's log."""
    display.notice(
        "problem",
        "The fault is ours, and the server's log has the details. The other pages may still work.",
        "This page could not be drawn.",
    )
    return True
