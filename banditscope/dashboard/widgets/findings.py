"""Findings as cards with their evidence, and the checks that could not run."""

from collections.abc import Sequence

import streamlit as st

from banditcore.bandit import Bandit
from banditcore.checks import Finding
from banditcore.text.options import Message
from banditscope.dashboard.widgets import display
from banditscope.figures.evidence import evidence_figure
from banditscope.tables.leaderboard import particulars

MAX_CARDS = 6


def show_findings(bandit: Bandit, findings: Sequence[Finding], key: str) -> None:
    for place, finding in enumerate(findings[:MAX_CARDS]):
        with st.container(border=True):
            words, chart = st.columns([3, 2]) if finding.evidence else (st.container(), None)
            with words:
                display.notice(finding.severity, finding.title, f"{finding.severity.capitalize()}:")
                display.paragraph(finding.message)
                display.paragraph("What to do: " + finding.advice)
                display.caption(particulars(finding))
            if chart:
                with chart:
                    display.chart(evidence_figure(finding, bandit.history), f"{key}-{place}")
    if rest := findings[MAX_CARDS:]:
        with st.expander(f"{len(rest):,} more"):
            display.paragraph(
                Message(*(f"{each.message} " + each.advice + "\n\n" for each in rest))
            )


def show_not_checked(bandit: Bandit) -> None:
    for gap in bandit.not_checked:
        display.paragraph(f"Not checked, {gap.check}: " + gap.reason)
