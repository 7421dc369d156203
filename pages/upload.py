"""Load a log, see how it was read, and correct it."""

import streamlit as st

from banditcore.logs.options import Question
from banditcore.logs.tables.table import NotALog
from banditscope.dashboard.widgets import display, joins, log_options, navigation
from banditscope.dashboard.widgets import upload as parts

upload = parts.current()
if upload is None:
    display.lead(
        "Drop in whatever your bandit wrote. It stays in memory, for you alone, until you leave."
    )
    parts.drop_zone()
    parts.samples()
    st.subheader("Four shapes of log are recognised", anchor=False)
    parts.shapes()
    raise display.PageDone

parts.read(upload)
log_options.show_top_after_answer(upload)
if upload.history:
    reading = upload.history.reading
    display.lead(reading.sentence)
    if upload.stored:
        display.caption("Read with your saved settings.")
    for note in reading.notes:
        display.notice("note", note)
    with st.container(horizontal=True, vertical_alignment="center"):
        navigation.link("overview", "See the verdict", primary=True)
        navigation.link("paths", "See the paths")
        log_options.start_over_button(upload)
        parts.forget_button()
    parts.arms_found(upload.history)
    parts.offer_settings(upload)
    joins.show(reading)
    if upload.log and reading.skipped.count:
        parts.skipped_rows(upload.log, reading.skipped)
elif problem := upload.problem:
    if isinstance(problem, Question):
        display.lead(f"{upload.name} can be read in more than one way.")
        log_options.ask(upload, problem)
    else:
        cause = problem.cause if isinstance(problem, NotALog) else problem.message
        display.notice("problem", cause, "This log could not be read.")
    with st.container(horizontal=True):
        log_options.start_over_button(upload)
        parts.forget_button()
    parts.drop_zone()
    if isinstance(problem, NotALog):
        parts.shapes()

if upload.log and upload.log.columns:
    st.subheader("The file's columns", anchor=False)
    display.caption(
        f"Each column of {upload.name}, with some of its values. To change a role, pick another "
        "and press Read again. A guardrail's margin is how much worse than the control an arm "
        "may be."
    )
    found = upload.history.reading.columns if upload.history else ()
    log_options.corrections(upload, list(found) or upload.log.sampled_columns())
    st.subheader("First rows", anchor=False)
    parts.preview(upload)
if upload.history:
    st.subheader("The same from a terminal", anchor=False)
    st.code(upload.command, language=None, wrap_lines=True)
    parts.drop_zone()
