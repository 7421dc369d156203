"""A guardrail as the user writes it: COLUMN[:higher|lower[:MARGIN]]."""

import math
from typing import Literal, NamedTuple, Self

from banditcore.errors import InputError
from banditcore.text.options import Message, Option

_GOALS: dict[str, Literal["maximize", "minimize"]] = {"higher": "maximize", "lower": "minimize"}


class Guardrail(NamedTuple):
    column: str
    goal: Literal["maximize", "minimize"] | None = None
    margin: float | None = None  # a share of the control's mean

    @classmethod
    def parse(cls, text: str) -> Self:
        """A column's own name may hold a colon, so the direction is looked for from the end."""
        parts = text.split(":")
        for place in (len(parts) - 1, len(parts) - 2):
            if place > 0 and (goal := _GOALS.get(parts[place].strip().lower())):
                margin = next(map(_margin, parts[place + 1 :]), None)
                return cls(":".join(parts[:place]).strip(), goal, margin)
        return cls(text.strip())

    def __str__(self) -> str:
        words = [word for word, goal in _GOALS.items() if goal == self.goal]
        margin = [] if self.margin is None else [f"{100 * self.margin:.10g}%"]
        return ":".join([self.column, *words, *margin])


def _margin(text: str) -> float:
    """A bare 10 could be 10% or 10 ms, and a bare 0.5 could be half or half a point."""
    text = text.strip()
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not (0 <= number < math.inf and (text.endswith("%") or number == 0)):
        advice = f" takes a margin in percent of the control's mean, such as 10%, not “{text}”."
        raise InputError(Message(Option("guardrail"), advice))
    return number / 100
