"""Before launch: which design to run, for how long, and at what cost."""

import streamlit as st

from banditscope.dashboard.widgets import display, plan_editor
from banditscope.dashboard.widgets.simulation_runs import planned
from banditscope.escaping import spreadsheet_csv
from banditscope.figures.plan import cost_figure, decided_figure
from banditscope.tables import plan as tables

# Whatever comes and goes lives in a container, so that the charts keep their place and only redraw.
with st.container():
    plan = planned(plan_editor.sidebar())
    display.lead(plan.sentence())
    for note in plan.notes:
        display.notice("note", note)

left, right = st.columns(2, gap="medium")
with left:
    st.subheader("How long it takes", anchor=False)
    display.chart(decided_figure(plan), "decided")
with right:
    st.subheader("Days against cost", anchor=False)
    display.chart(cost_figure(plan), "cost")
    display.caption(
        "Lower left is better. A line runs from the typical day to that of 8 runs in 10. A hollow "
        "mark mostly stays undecided."
    )

display.plain_table(tables.designs_table(plan), tables.COLUMN_HELP)
display.caption(tables.basis(plan))
display.download("Designs as CSV", "plan.csv", lambda: spreadsheet_csv(plan.table()))
plan_editor.hand_on(plan)
display.how_to_read(
    "Each design sets its split once a day, and stops on the first day that the Overview would "
    "say stop.\n\n"
    "- An **even split** is the A/B test.\n"
    "- **Thompson** gives each arm its chance of being best. It exploits early, so it is cheap, "
    "but slow to prove anything.\n"
    "- **Top-two Thompson** gives half of that to the closest rival, and so explores more.\n"
    "- **Successive elimination** is an even split that drops each arm once it is shown to be "
    "worse.\n\n"
    "The last three give a control at least a tenth of the traffic until it is beaten.\n\n"
    "The ★ goes to the cheapest design that ships the best arm in 8 runs of 10, and in a near tie "
    "to the quicker. An even split is simpler, so another must save a fifth of its cost.\n\n"
    "A textbook's sample size is smaller than these, because it allows only one look. Fixing the "
    "last day beforehand comes close to it, and still lets you look every day."
)
