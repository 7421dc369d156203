"""Findings as cards with their evidence, and the checks that could not run."""

from collections.abc import Sequence

import streamlit as st

from banditcore.checks import Finding
from banditcore.text.numbers import plural
from banditcore.text.options import Message
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import display
from banditscope.dashboard.widgets.advice import show_advice, steps_in
from banditscope.figures.evidence import evidence_figure
from banditscope.tables.leaderboard import particulars

MAX_CARDS = 6


def pressing(view: LogView, is_undecided: bool) -> list[Finding]:
    """Faults and, while there is no decision, the notes whose button may bring one."""
    return [
        each
        for each in view.bandit.findings
        if each.reaches("warning") or (is_undecided and steps_in(view, each.advice))
    ]


def show_findings(view: LogView, findings: Sequence[Finding], key: str) -> None:
    for place, finding in enumerate(findings[:MAX_CARDS]):
        with st.container(border=True):
            words, chart = st.columns([3, 2]) if finding.evidence else (st.container(), None)
            with words:
                display.notice(finding.severity, finding.title, f"{finding.severity.capitalize()}:")
                display.paragraph(finding.message)
                show_advice(view, "What to do: " + finding.advice, f"{key}-{place}")
                display.caption(particulars(finding))
            if chart:
                with chart:
                    display.chart(evidence_figure(finding, view.history), f"{key}-{place}")
    if rest := findings[MAX_CARDS:]:
        with st.expander(f"{len(rest):,} more"):
            display.paragraph(
                Message(*(f"{each.message} " + each.advice + "\n\n" for each in rest))
            )


def show_other_checks(view: LogView, shown: Sequence[Finding]) -> None:
    bandit = view.bandit
    notes = [each for each in bandit.findings if each not in shown]
    found = plural(len(bandit.faults), "warning") if bandit.faults else "no warnings"
    parts = [found, *([plural(len(notes), "note")] if notes else [])]
    with st.expander(f"Checks: {', '.join(parts)}", icon=":material/fact_check:"):
        if not bandit.findings:
            display.paragraph("No check that this log supports found anything.")
        show_findings(view, notes, "note")
        for gap in bandit.not_checked:
            display.paragraph(f"Not checked, {gap.check}: " + gap.reason)
