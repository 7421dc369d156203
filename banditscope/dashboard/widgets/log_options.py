"""The reader's questions and options, as forms of the upload page."""

import re
from itertools import chain
from typing import Any

import streamlit as st

from banditcore.history.provenance import Column
from banditcore.logs.options import (
    COLUMN_OPTIONS,
    FURTHER_COLUMN_OPTIONS,
    MAX_LISTED_ANSWERS,
    OPTIONS,
    Question,
)
from banditscope.dashboard.runtime.uploads import Upload
from banditscope.dashboard.widgets import display, file_columns
from banditscope.dashboard.widgets.option_labels import label
from banditscope.escaping import markdown_label

_WIDTH = 170  # two fit side by side on a phone
_ANSWERS: dict[str, dict[Any, str]] = {
    "goal": {"maximize": "More", "minimize": "Less"},
    "amounts": {True: "Amounts", False: "Successes"},
    "combine": {
        "sum": "Added up",
        "mean": "Averaged",
        "max": "The largest",
        "first": "The first",
        "last": "The last",
    },
    "ignore_unmatched": {False: "Lost", True: "From outside the test"},
    "crossed": {"first": "Counted under the first", "drop": "Left out"},
    "among_buyers": {False: "A visitor", True: "An order"},
    "percent": {True: "Percent", False: "Fractions of 1"},
    "cumulative": {True: "Running totals", False: "Counts a period"},
    "wide": {True: "In the column names", False: "In a column"},
    "file_arms": {True: "Each an arm", False: "Parts of one log"},
    "split_arms": {True: "A test and its arm", False: "One name"},
    "overlap": {"once": "Counted once", "add": "Added up"},
    "add_prior": {False: "With the prior", True: "Without the prior"},
    "missing_as_zero": {False: "Left out", True: "A failure, or 0"},
    "nulls_missing": {True: "A missing value", False: "A name"},
    "merge_similar": {True: "One arm", False: "Two arms"},
    "dates": {"day-first": "1 February", "month-first": "January 2"},
    "decimal": {"point": "A point", "comma": "A comma"},
}
_EXAMPLES = {
    "since": "2026-03-01",
    "until": "2026-03-31",
    "exclude": "2026-03-07..2026-03-09",
    "exclude_arm": 'qa, "red, large"',
    "where": "is_bot=0",
    "window": "3d",
    "cap": "99%",
    "missing_code": "-99",
}
_OF_THE_REWARD = (
    "goal",
    "amounts",
    "threshold",
    "success_value",
    "missing_code",
    "percent",
    "missing_as_zero",
    "among_buyers",
    "cap",
)
_JOIN = "Joining rewards to decisions"
# An option that is not listed here joins the last section.
_SECTIONS = {
    "Rewards and prior": (*_OF_THE_REWARD, "combine", "prior", "add_prior"),
    "Dates and arms that count": ("since", "until", "exclude", "exclude_arm", "where"),
    _JOIN: ("on", "window", "ignore_unmatched", "join_encoding"),
    "File, layout and spelling": ("encoding", "sheet", "table"),
}
_LIST_ITEM = re.compile(r'\s*(?:"(.+?)"|(.+?))(?:, |$)')


def _version(upload: Upload) -> str:
    """Part of each widget's key, so that the widgets start afresh from the options in force."""
    return f"{st.session_state.drops}-{upload.options}"


def show_top_after_answer(upload: Upload) -> None:
    """The result of an answer or a correction is at the top, which on a phone is far above it."""
    # The browser runs the script again only when its text changes.
    script = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"
    st.html(f"<script>{script} // {hash(_version(upload))}</script>", unsafe_allow_javascript=True)


def ask(upload: Upload, first: Question) -> None:
    """Every open question, with its likeliest answer chosen."""
    questions, version = [first, *first.others], _version(upload)
    with st.form(f"questions-{version}", border=False):
        answers = [
            _answer(
                question,
                f"Question {number} of {len(questions)}." if first.others else "One question.",
                f"{number}-{version}",
            )
            for number, question in enumerate(questions, 1)
        ]
        if first.others:
            display.caption(
                "Each figure assumes the first answer to the other questions. An answer is used "
                "only if its question still arises."
            )
        if st.form_submit_button("Read it this way", type="primary"):
            upload.answer(list(zip(questions, answers, strict=True)))
            st.rerun()


def _answer(question: Question, title: str, key: str) -> dict[str, Any]:
    display.notice("warning", question.question, title)
    labels = list(question.answers)
    if len(labels) > MAX_LISTED_ANSWERS:
        chosen = st.selectbox("Your answer", labels, key=f"answer-{key}", width=420)
    else:
        outcomes = [
            markdown_label(question.outcomes[each]) if each in question.outcomes else ""
            for each in labels
        ]
        chosen = st.radio(
            "Your answer",
            labels,
            format_func=markdown_label,
            captions=outcomes if any(outcomes) else None,
            key=f"answer-{key}",
            label_visibility="collapsed",
        )
    answer = question.answers[chosen]
    for suggested in (
        each["threshold"] for each in question.answers.values() if "threshold" in each
    ):
        more: dict[str, Any] = {"format": "%g", "width": _WIDTH, "key": f"threshold-{key}"}
        typed = st.number_input(label("threshold"), value=float(suggested), **more)
        return {"threshold": typed} if "threshold" in answer else answer
    return answer


def _several(value: Any) -> list[str]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [str(value)]


def start_over_button(upload: Upload) -> None:
    if upload.options or upload.stored or upload.settings_files:
        st.button(
            "Clear my answers",
            type="tertiary",
            icon=":material/undo:",
            on_click=upload.start_over,
        )


def corrections(upload: Upload, columns: list[Column]) -> None:
    """The file's columns with their roles, and then every other option."""
    form = _Form(upload)
    shown = file_columns.shown_columns(columns, str(st.session_state.drops))
    sections = {title: list(names) for title, names in _SECTIONS.items()}
    listed = {*COLUMN_OPTIONS, *FURTHER_COLUMN_OPTIONS, *chain(*sections.values())}
    sections[list(sections)[-1]] += [name for name in OPTIONS if name not in listed]
    is_one_log = upload.history and not upload.history.reading.join
    if is_one_log and upload.options.keys().isdisjoint(sections[_JOIN]):
        del sections[_JOIN]
    with st.form(f"options-{form.version}", border=False):
        with st.container(gap="xsmall", width=880):
            chosen = file_columns.pickers(shown, upload.options, form.version)
        is_asked = st.form_submit_button("Read again", type="primary", key="read-columns")
        st.subheader("Other settings", anchor=False)
        for title, names in sections.items():
            st.markdown(f"**{title}**")
            with st.container(horizontal=True, vertical_alignment="bottom"):
                chosen |= {name: form.control(name) for name in names}
        if st.form_submit_button("Read again", type="primary", key="read-settings") or is_asked:
            upload.choose(_without_former_meaning(chosen, upload))
            st.rerun()


def _without_former_meaning(chosen: dict[str, Any], upload: Upload) -> dict[str, Any]:
    """What was said of one main metric, such as that less is better, is not said of the next."""
    before = upload.options
    if not upload.history or all(chosen[r] == before.get(r) for r in file_columns.MAIN_ROLES):
        return chosen
    if upload.history.metric.name in [chosen[role] for role in file_columns.MAIN_ROLES]:
        return chosen
    return chosen | {name: None for name in _OF_THE_REWARD if chosen[name] == before.get(name)}


class _Form:
    """One method for each kind of option."""

    def __init__(self, upload: Upload) -> None:
        self.options, self.version = upload.options, _version(upload)

    def control(self, name: str) -> Any:
        draw = getattr(self, f"_{OPTIONS[name].metadata['kind']}")
        return draw(name, self.options.get(name))

    def _look(self, name: str, key: str = "") -> dict[str, Any]:
        summary = OPTIONS[name].metadata["help"]
        text = f"{summary[0].upper()}{summary[1:]}."
        has_help = OPTIONS[name].metadata["kind"] not in ("switch", "choice", "pair", "number")
        return {
            "key": f"{name}{key}-{self.version}",
            "width": _WIDTH,
            "help": text if has_help else None,
        }

    def _pick(self, name: str, value: Any, shown: dict[Any, str]) -> Any:
        values, labels = list(shown), list(shown.values())
        index = values.index(value)
        place = st.selectbox(
            label(name), range(len(values)), index, labels.__getitem__, **self._look(name)
        )
        return values[place]

    def _switch(self, name: str, value: Any) -> Any:
        choices = OPTIONS[name].metadata.get("choices", ())
        plain = {each: each.capitalize() for each in choices} or {True: "Yes", False: "No"}
        return self._pick(name, value, {None: "Automatic"} | _ANSWERS.get(name, plain))

    _choice = _switch

    def _text(self, name: str, value: Any) -> Any:
        parts = _several(value)
        if OPTIONS[name].metadata["kind"] == "texts":
            parts = [f'"{part}"' if ", " in part else part for part in parts]
        shown, example = ", ".join(parts), _EXAMPLES.get(name)
        placeholder = f"Such as {example}" if example else "Automatic"
        typed = st.text_input(
            label(name), shown, placeholder=placeholder, **self._look(name)
        ).strip()
        return value if typed == shown else typed or None

    def _texts(self, name: str, value: Any) -> list[str] | None:
        if (typed := self._text(name, value)) is value or typed is None:
            return _several(typed) or None
        return [quoted or bare.strip() for quoted, bare in _LIST_ITEM.findall(typed)] or None

    def _number(self, name: str, value: float | None, part: str = "", **more: Any) -> float | None:
        more |= self._look(name, part) | {"placeholder": "Automatic" if part else "None"}
        text = f"{label(name)} {part}".strip()
        typed: float | None = st.number_input(text, value=value, format="%g", step=1.0, **more)
        return typed

    def _pair(self, name: str, value: tuple[float, float] | None) -> tuple[float, ...] | None:
        parts = zip(value or (None, None), "αβ", strict=True)
        shapes = [self._number(name, shape, part, min_value=0.0) for shape, part in parts]
        return None if shapes == [None, None] else tuple(1.0 if s is None else s for s in shapes)

    def _file(self, name: str, value: Any) -> Any:
        """A second file is dropped on the page with the first."""
        return value
