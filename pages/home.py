"""What this is, and the gallery. It loads neither numba nor pandas, so it appears at once."""

import base64
import json
from collections.abc import Mapping

import streamlit as st

from banditcore.planning.presets import PLAN_PRESETS, PlanPreset
from banditcore.simulation.presets import PRESETS, Preset
from banditscope.dashboard.runtime import served
from banditscope.dashboard.widgets import display
from banditscope.demos import DEMOS, Demo
from banditscope.figures.style import figure

pictures = json.loads(display.asset("gallery.json"))
display.style("gallery", "links")


def cards(kind: str, page: str, entries: Mapping[str, Demo | Preset | PlanPreset]) -> None:
    with st.container(key=f"gallery-{kind}"):
        for name, entry in entries.items():
            with st.container(border=True, gap="xsmall"):
                picture = base64.b64encode(pictures[kind][name].encode()).decode()
                st.html(f'<img alt="" width="100%" src="data:image/svg+xml;base64,{picture}">')
                link = getattr(entry, "settings", {kind: name})
                query = {key: str(value) for key, value in link.items()}
                st.page_link(page, label=f"**{entry.title}**", query_params=query)
                display.caption(entry.sentence)


if served.LOGS:
    st.subheader("Logs on this server", anchor=False)
    served_logs = st.container()

words, chart = st.columns([2, 3], gap="large", vertical_alignment="center")
with words:
    display.lead(
        "Upload a multi-armed bandit's log to see what it has learned, whether it is broken, and "
        "whether to stop. Or move a few sliders, watch policies compete, and share the link."
    )
    with st.container(horizontal=True, key="calls"):
        st.page_link("pages/upload.py", label="Upload a log", icon=":material/upload:")
        st.page_link("pages/simulate.py", label="Let policies compete", icon=":material/tune:")
with chart:
    display.chart(figure(pictures["chart"]["data"], **pictures["chart"]["layout"]), "home")
    display.caption(
        "Six offers learning their rates. Each line is one arm's belief, hot where an update "
        "taught it most. Point at one, or tap it."
    )

st.subheader("Learn how policies behave", anchor=False)
display.caption(
    "Each picture shows the reward that its policies give up over time: lower is better."
)
cards("preset", "pages/simulate.py", PRESETS)
st.subheader("Plan a test", anchor=False)
display.caption("Each picture shows the chance that its four designs have decided, day by day.")
cards("plan", "pages/plan.py", PLAN_PRESETS)
st.subheader("See what a log can reveal", anchor=False)
display.caption("Each picture shows the successes that its arms' beliefs gather over time.")
cards("demo", "pages/overview.py", DEMOS)

# Last, so that the rest of the page does not wait for the logs to be checked.
if served.LOGS:
    from banditscope.dashboard.widgets.served_logs import show_served_logs

    with served_logs:
        show_served_logs()
