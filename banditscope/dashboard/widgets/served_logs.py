"""The home page's cards of served logs, each with its status."""

import streamlit as st

from banditcore.errors import InputError
from banditscope.dashboard.runtime import served, served_settings
from banditscope.dashboard.widgets import display
from banditscope.dashboard.widgets.source import show_reading_notes
from banditscope.escaping import code_span
from banditscope.tables.summary import LABELS, TONES, last_row_sentence


def show_served_logs() -> None:
    with st.container(key="gallery-log"):
        cards = {name: st.container(border=True, gap="xsmall") for name in served.LOGS}
    for name, card in cards.items():
        card.page_link("pages/overview.py", label=code_span(name), query_params={"log": name})
    for name, card in cards.items():
        with card, st.spinner("Checking…"):
            _show_status(served.LOGS[name])


def _show_status(log: served.ServedLog) -> None:
    try:
        source = log.source()
        analysis = source.analysis(**served_settings.analysis_options(source))
        summary = analysis.summary
    except InputError as error:
        return display.notice("problem", error.message, "Cannot be read.")
    worst = summary.groups[0]
    if len(summary.groups) == 1:
        text = f"{worst.fault.title}." if worst.fault else analysis.verdicts[0].sentence()
        display.notice(TONES[worst.status], text, f"{LABELS[worst.status]}.")
    else:
        is_fine = worst.status != "investigate"
        tone = summary.log_faults[0].severity if summary.log_faults and is_fine else None
        display.notice(tone or TONES[worst.status], summary.sentence)
    show_reading_notes(source)
    display.caption(last_row_sentence(source.history))
