"""What counts: a log without the days, steps or arms that the visitor leaves out."""

import re
from typing import TYPE_CHECKING

import streamlit as st

from banditcore.errors import InputError
from banditscope.dashboard.runtime.sources import Source
from banditscope.dashboard.widgets import controls, display
from banditscope.dashboard.widgets.option_labels import label

if TYPE_CHECKING:
    from banditcore.history import History

_OPTIONS = {
    "since": "A date, a time in UTC or a step. Every page and the report count from here.",
    "until": "That day or step still counts. end-7d leaves out the last week, as the log grows.",
    "exclude": "Such as an outage: FROM..TO, or one day. Put commas between several.",
}
_ARMS = "exclude_arm"
_SEPARATOR = re.compile(r";|,(?!\d{3}(?![\d-]))")  # any comma but that of 4,800


def selected(source: Source) -> Source:
    """Draws the controls in the sidebar, and says on the page what they leave."""
    from banditcore.history.exclusion import excludable_names

    has_dates = any(controls.given(_setting(option)) for option in _OPTIONS)
    offers_dates = source.history.has_path or has_dates
    examples = source.cached(None, "date examples", lambda: _examples(source.history))
    clock = "Steps" if source.history.time is None else "Dates"
    title = f"{clock} and arms that count" if offers_dates else "Arms that count"
    section = controls.section(title, "dates", has_dates or bool(controls.given(_ARMS)), st.sidebar)
    with section:
        since, until, exclude = (
            controls.text(
                _setting(option),
                label(option),
                shared=True,
                hidden=not (section.open and offers_dates),
                placeholder=f"e.g. {example}",
                help=help,
            )
            for (option, help), example in zip(_OPTIONS.items(), examples, strict=True)
        )
        arms = controls.pick_many(
            _ARMS,
            label(_ARMS),
            source.cached(None, "arm names", lambda: excludable_names(source.history)),
            shared=True,
            hidden=not section.open,
            placeholder="None",
            help="Such as a retired arm. GROUP/ARM leaves it out of that group alone.",
        )
    holes = tuple(filter(None, map(str.strip, _SEPARATOR.split(exclude))))
    if not (since or until or holes or arms):
        return source
    try:
        chosen = source.selection(since, until, holes, tuple(arms))
    except InputError as error:
        with section:  # on a phone, the sidebar covers the page
            display.notice("problem", error.message)
        raise
    for note in chosen.history.reading.notes[len(source.history.reading.notes) :]:
        display.notice("note", note)
    return chosen


def _setting(option: str) -> str:
    """Released links of the Fisher views have `since` and `until` for the window that they draw."""
    return f"dates_{option}"


def _examples(history: "History") -> tuple[str, str, str]:
    """The log's two ends, and a span within it."""
    if history.time is None:
        low, high = history.step.min(), history.step.max()
        first, start, end, last = (f"{low + (high - low) * at:.0f}" for at in (0, 0.4, 0.5, 1))
    else:
        early, late = history.time.min(), history.time.max()
        first, start, end, last = (str(early + (late - early) * at)[:10] for at in (0, 0.4, 0.5, 1))
    return first, last, f"{start}..{end}"
