"""How long a reward may take, and so which decisions have had their whole chance of one."""

import math
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.errors import InputError
from banditcore.logs.options import Question
from banditcore.text.durations import duration
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option
from banditcore.text.spans import seconds_in

NO_LIMIT = "none"
_USUAL_TIMES = ("1min", "10min", "1h", "6h", "1d", "3d", "7d", "14d", "30d", "90d")
_USUAL_STEPS = ("1", "10", "100", "1000", "10000", "100000", "1000000")
_HARMLESS_SHARE = 0.01  # of the decisions, held out by a window that nobody was asked about
# A stretch with no reward where this many were due is no chance: e^-12 is six in a million.
_DUE_REWARDS = 12


@dataclass(frozen=True)
class Window:
    text: str
    length: float  # seconds or steps

    @classmethod
    def parse(cls, span: str | timedelta, in_steps: bool) -> "Window":
        text = str(span).strip()
        if text.lower() == NO_LIMIT:
            return cls(NO_LIMIT, math.inf)
        if not in_steps:
            seconds = seconds_in(span, "window")
            return cls(duration(seconds) if isinstance(span, timedelta) else text, seconds)
        if not text.isdecimal():
            example = Option("window", "1000")
            raise InputError(Message("The decisions go by steps, so give those: ", example, "."))
        return cls(text, float(text))


@dataclass(frozen=True)
class Coverage:
    """The time for which rewards were logged. It may be shorter than that of the decisions."""

    start: float
    end: float

    @classmethod
    def of(cls, made: Floats, earned: Floats, rate: float, reach: float) -> "Coverage":
        """`rate` is the share of decisions with a reward, and `reach` the longest delay."""
        first, last = float(np.nanmin(earned)), float(np.nanmax(earned))
        starts_late = rate * np.count_nonzero(made + reach < first) > _DUE_REWARDS
        ends_early = rate * np.count_nonzero(made > last) > _DUE_REWARDS
        return cls(
            first if starts_late else -math.inf,
            last if ends_early else max(last, float(np.nanmax(made))),
        )

    def is_open(self, made: Floats, window: Window) -> Flags:
        return made + (window.length if math.isfinite(window.length) else 0) > self.end


def choose_window(made: Floats, delays: Floats, end: float, in_steps: bool) -> Window:
    """The shortest usual window that loses no reward, where it also costs hardly any decision."""
    if delays.max(initial=0) <= 0:
        return Window.parse(NO_LIMIT, in_steps)
    answers = {}
    for text in _USUAL_STEPS if in_steps else _USUAL_TIMES:
        window = Window.parse(text, in_steps)
        kept = float(np.mean(delays <= window.length))
        held = float(np.mean(made + window.length > end))
        if kept == 1 and held <= _HARMLESS_SHARE:
            return window
        if kept >= 0.5 and held <= 0.9:
            label = (
                f"{text} keeps {percent(kept)} of rewards, "
                f"and holds out {percent(held)} of decisions"
            )
            answers[label] = (kept * (1 - held), {"window": text})
        if kept == 1:
            break
    ranked = sorted(answers.items(), key=lambda answer: -answer[1][0])
    raise Question(
        "How long after its decision may a reward arrive? Decisions younger than that are held "
        "out, since their rewards may be still to come.",
        {label: options for label, (_, options) in ranked}
        | {"no limit, which makes recent decisions look worse": {"window": NO_LIMIT}},
    )
