"""The address bar and links between pages. One action makes one entry in the browser's history."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import streamlit as st

from banditscope.dashboard import unpublished
from banditscope.dashboard.state import address, visit
from banditscope.dashboard.state.view import LOG_PAGES, UPLOAD
from banditscope.dashboard.state.visit import Visit
from banditscope.dashboard.widgets import display

if TYPE_CHECKING:
    from banditcore.simulation.scenario import Scenario

# Streamlit can only add an entry. The count makes a second arrival at one address run it again.
_AMEND = """<script data-arrival="{arrivals}">
if ((location.pathname.endsWith({path}) || {is_home}) && {is_its_entry})
  history.replaceState(history.state, "", location.pathname + {search} + location.hash);
</script>"""
_IS_AT = "String(new URLSearchParams(location.search)) === String(new URLSearchParams({}))"


def read_address(state: Visit, page: str) -> None:
    """Only on arrival. While controls move, the browser reports addresses that are out of date."""
    if not state.arrivals or page != state.page or unpublished.went_back():
        query = {name: st.query_params.get_all(name) for name in st.query_params}
        address.open_address(state, page, query)


def rerun_on_reconnecting(state: Visit) -> None:
    """A restarted server learns the view from the address, before the visitor leaves the page.

    The browser asks for that run only if the page has a timed fragment. An upload would not come
    back, so its page is left for the visitor to read.
    """
    if not state.view.is_private:
        st.fragment(lambda: None, run_every=24 * 3600)()


def add_entry(state: Visit, query: dict[str, str] | None = None) -> dict[str, str] | None:
    """Gives an edit its entry in the history, if there was one, and returns that entry's query.

    Before the page is drawn, so that Back during a slow run undoes this edit and no other.
    """
    if not state.is_edited:
        return None
    st.query_params.from_dict(query := query or address.draft_of(state))
    state.is_edited = False
    return query


def write_address(state: Visit, entry: dict[str, str] | None) -> dict[str, str]:
    """Completes the address with the settings that were drawn, and returns its query.

    A faulty link stays in the bar, where it can be mended.
    """
    query = address.query_of(state, replace(state.view, settings=state.drawn.settings))
    script = ""
    if add_entry(state, query) is None and not state.link_problems:
        script = _AMEND.format(
            arrivals=state.arrivals,
            is_its_entry=_IS_AT.format(json.dumps(urlencode(entry))) if entry else "true",
            path=json.dumps(f"/{state.page}"),
            is_home=json.dumps(not state.page),
            search=json.dumps(f"?{urlencode(query)}" if query else ""),
        )
    st.html(script or "<template></template>", unsafe_allow_javascript=True)
    return query


def link(
    page: str,
    label: str,
    settings: dict[str, str] | None = None,
    *,
    scenario: "Scenario | None" = None,
    primary: bool = False,
    icon: str | None = None,
    help: str | None = None,
) -> None:
    """A button that opens another page on what this one shows, or on a scenario made from that.

    `page` is as in the address, and `label` is Markdown.
    """
    state = visit.current()
    here = state.view
    there = replace(here, page=page, source=here.subject or here.source)
    if scenario:
        there = replace(there, scenario=scenario, scenario_is_private=here.is_private)
    settings = (state.drawn.log_settings if page in LOG_PAGES else {}) | (settings or {})
    there = replace(there, settings=settings)
    if here.is_private and not there.is_private:
        there = replace(there, settings={})
    # As in the navigation bar, a bare page brings back what the visitor chose for their upload.
    carries_on = here.subject == there.subject == UPLOAD and not settings
    query = {} if carries_on else address.query_of(state, there)
    display.style("links")
    style = "primary" if primary else "secondary"
    with st.container(key=f"link-{style}-{page}-{label}", width="content"):
        file = f"pages/{page.replace('-', '_')}.py"
        st.page_link(file, label=label, icon=icon, help=help, query_params=query)
