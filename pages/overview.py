"""What to do and why: the verdict, its picture, the findings, what to serve, and the table."""

from functools import partial

import streamlit as st

from banditscope.dashboard.widgets import display, plan_editor, source
from banditscope.dashboard.widgets.all_groups import name_the_group, show_all_groups
from banditscope.dashboard.widgets.findings import pressing, show_findings, show_other_checks
from banditscope.dashboard.widgets.leaderboard import show_leaderboard, show_next_split
from banditscope.dashboard.widgets.verdict import show_verdict
from banditscope.figures import overview

top = st.container()  # above whatever the sidebar's settings have to say on the page
view = source.log_view(with_analysis_settings=True, all_groups=True)
if view.shows_all:
    show_all_groups(view)
    raise display.PageDone
bandit = view.bandit
verdict = bandit.verdict(view.tolerances.get(view.group))
with top:
    name_the_group(view)
    show_verdict(view, verdict)
findings = pressing(view, verdict.action == "continue")
show_findings(view, findings, "fault")

if len(bandit.leaderboard.arms) > 1:
    st.subheader("What to serve next", anchor=False)
    show_next_split(view)

st.subheader("The figures", anchor=False)
show_leaderboard(view)
show_other_checks(view, findings)
with st.expander("The prior", icon=":material/functions:"):
    display.paragraph(bandit.prior_sentence)
plan_editor.link_from(view)

st.subheader("How it got here", anchor=False)
if bandit.gain_sentence:
    display.paragraph(bandit.gain_sentence)
arms = source.arms_to_draw(view, overview.SHOWN)
charts = overview.charts(bandit)
for first in range(0, len(charts), 2):
    for column, chart in zip(st.columns(2, gap="large"), charts[first : first + 2], strict=False):
        with column:
            st.markdown(f"**{chart.title}**")
            made = view.cached(
                chart.name, partial(chart.draw, arms), arms, bandit.leaderboard.control
            )
            display.chart(made, chart.name)
if bandit.timeline is None:
    display.notice(
        "note",
        "Lift, chances and traffic over time need each arm at several moments. "
        "Supply a log with a time or step column.",
    )
elif not bandit.timeline.pulls.any():
    display.notice("note", "Traffic and rewards by period need columns that count them.")

display.how_to_read(
    r"""
Arms are compared **within periods**, and within segments where the log has them:
$g(\text{mean}) = \text{arm} + \text{period}$. A rise or fall that all arms share then favours none
of them. An arm's **estimate** is what it would have earned on the log's average traffic. Under a
steady split, that is its plain average.

**Lift** is over the control, which you can choose in the sidebar, or else over the runner-up. Its
interval holds for all arms at every look in at least 95% of runs, so it is wider than one made for
a single look. A win is **significant** once it leaves out zero. Until then, the control is kept.

**Risk** is expected loss, $E[\max_j \theta_j - \theta_i]$: what shipping an arm gives up, on
average. Stop when the risk is one you can accept. A **point** is one percentage point.

**Chance to be best** is $P(\theta_i = \max_j \theta_j)$. It is a belief, not an error rate:
watch two identical arms for long enough and one will often touch 95%.

The **forecast** plays the bandit forward on plausible means. Everything here takes the arms'
differences to hold still, which is why a finding that they changed overrides the verdict.
"""
)
