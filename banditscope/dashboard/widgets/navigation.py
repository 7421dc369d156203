"""The address bar and links between pages. One action makes one entry in the browser's history."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import streamlit as st

from banditscope.dashboard import unpublished
from banditscope.dashboard.state import address, visit
from banditscope.dashboard.state.view import LOG_PAGES
from banditscope.dashboard.state.visit import Visit
from banditscope.dashboard.widgets import display

if TYPE_CHECKING:
    from banditcore.simulation.scenario import Scenario

# Streamlit can only add an entry. The count makes a second arrival at one address run it again.
_AMEND = """<script data-arrival="{arrivals}">
if (location.pathname.endsWith({path}) || {is_home})
  history.replaceState(history.state, "", location.pathname + {search} + location.hash);
</script>"""


def read_address(state: Visit, page: str) -> None:
    """Only on arrival. While controls move, the browser reports addresses that are out of date."""
    if not state.arrivals or page != state.page or unpublished.went_back():
        query = {name: st.query_params.get_all(name) for name in st.query_params}
        address.open_address(state, page, query)


def write_address(state: Visit) -> dict[str, str]:
    """Returns the page's query. A faulty link stays in the bar, where it can be mended."""
    query = address.query_of(state, replace(state.view, settings=state.drawn.settings))
    script = ""
    if state.is_edited:
        st.query_params.from_dict(query)
        state.is_edited = False
    elif not state.link_problems:
        script = _AMEND.format(
            arrivals=state.arrivals,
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
    query = address.query_of(state, there)
    display.style("links")
    style = "primary" if primary else "secondary"
    with st.container(key=f"link-{style}-{page}-{label}", width="content"):
        file = f"pages/{page.replace('-', '_')}.py"
        st.page_link(file, label=label, icon=icon, help=help, query_params=query)
