"""The top of the overview: the verdict, with its tolerance."""

from bisect import bisect_left

import streamlit as st

from banditcore.bandit import Bandit
from banditcore.decision.stopping import tolerance_ladder
from banditcore.text.rewards import difference_text
from banditscope.dashboard.state import links
from banditscope.dashboard.widgets import controls, display
from banditscope.dashboard.widgets.analysis_settings import setting_name
from banditscope.tables.leaderboard import ACTION_TONES


def show_verdict(bandit: Bandit, stored: float | None) -> None:
    """`stored` is the tolerance of the log's settings file."""
    headline = st.container()
    advice, setting = st.columns([3, 1], gap="large", vertical_alignment="center")
    with setting:
        verdict = bandit.verdict(_tolerance(bandit, stored))
    with headline:
        display.lead(verdict.headline)
    with advice:
        display.notice(ACTION_TONES[verdict.action], verdict.advice, verdict.title)
        if verdict.caveats:
            display.paragraph(" ".join(verdict.caveats))


def _tolerance(bandit: Bandit, stored: float | None) -> float | None:
    """None is the automatic rule, which asks more than its own figure would if it were stated."""
    is_amount, default = bandit.leaderboard.is_amount, bandit.default_tolerance
    name = setting_name("tolerance", bandit.group)
    stated = None if (text := controls.given(name)) is None else float(text)
    rungs = sorted({*tolerance_ladder(default, is_amount), *filter(None, [stated, stored])})
    automatic = stored or 0.0
    if not stored:
        rungs.insert(bisect_left(rungs, default), automatic)
    unit = "in reward a pull" if is_amount else "in percentage points"
    tolerance = controls.control(
        st.select_slider,
        name,
        "Risk you can accept",
        automatic,
        float,  # `analysis_settings.tolerances` has checked it
        lambda rung: links.write_number(rung) if rung else None,
        options=rungs,
        format_func=lambda rung: difference_text(rung, is_amount) if rung else "Automatic",
        shared=True,
        help=f"Stop once shipping is expected to give up less than this, {unit}. Automatic is "
        "about 1% of the leader's mean, and waits until no rival is likely to be 3% better.",
    )
    return tolerance or None
