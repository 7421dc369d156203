"""The top of the overview: the action, its reason, the picture, and what qualifies them."""

import html

import streamlit as st

from banditcore.history.recency import as_time, last_data
from banditcore.text.options import Option
from banditcore.verdict.planned_end import FIXED_BEFOREHAND
from banditcore.verdict.ruling import Verdict
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import analysis_settings, display
from banditscope.dashboard.widgets.advice import show_advice, steps_in
from banditscope.figures.lifts import lifts
from banditscope.tables.leaderboard import tone_of


def show_verdict(view: LogView, verdict: Verdict) -> None:
    title, headline, scope = map(html.escape, (verdict.title, verdict.headline, verdict.scope))
    st.html(
        f'<div class="notice verdict {tone_of(verdict, view.bandit)}" role="status">'
        f'<h2>{title}</h2><p class="lead">{headline}</p>'
        f"{f'<p>{scope}</p>' if scope else ''}</div>"
    )
    if picture := view.cached("lifts", lambda: lifts(view.bandit).html(styled=False)):
        display.style("lifts")
        st.html(picture)
    # The card of a finding that holds the decision gives the same advice.
    if not any(each.id == verdict.blocker for each in view.bandit.faults):
        show_advice(view, verdict.advice, "verdict")
    if holdout := view.bandit.holdout:
        display.paragraph(holdout.sentence())
    for place, caveat in enumerate(verdict.caveats):
        write = display.paragraph if steps_in(view, caveat) else display.caption
        show_advice(view, caveat, f"caveat-{place}", write)
    _offer_planned_end(view)


def _offer_planned_end(view: LogView) -> None:
    tolerance = view.tolerances.get(view.group)
    if not view.cached("planned end", lambda: view.bandit.end_matters(tolerance), tolerance):
        return
    # A date, where there is one, keeps the verdict final as a served log grows.
    is_dated = view.history.time is not None
    end = str(as_time(last_data(view.history)[0]))[:10] if is_dated else "end"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "This test ran to its planned end: make the verdict final",
            icon=":material/flag:",
            on_click=analysis_settings.assign,
            args=(view.group, Option("ends", end)),
        )
        display.caption(FIXED_BEFOREHAND)
