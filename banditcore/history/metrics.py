"""What a column of rewards means. It is declared before any statistic is taken of its values."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from banditcore.errors import InputError
from banditcore.text.options import Message, Option

Goal = Literal["maximize", "minimize"]
Role = Literal["main", "guardrail", "other"]
Combine = Literal["sum", "mean", "max", "first", "last"]


class Cap(NamedTuple):
    """Larger amounts count as `value`, or as that percentile of the non-zero ones."""

    value: float
    is_percentile: bool

    @classmethod
    def parse(cls, given: object) -> Self:
        text = str(given).strip()
        try:
            cap = cls(float(text.removesuffix("%")), text.endswith("%"))
        except ValueError:
            cap = cls(math.nan, False)
        least, most = (50, 100) if cap.is_percentile else (0, math.inf)
        if not least < cap.value < most:
            advice = f" takes an amount such as 500, or 99% to cut the largest 1%, not “{text}”."
            raise InputError(Message(Option("cap"), advice))
        return cap


@dataclass(frozen=True)
class Metric:
    """A column of rewards, and how to judge it.

    `goal` is None if nothing says which way is better, and such a metric cannot be a guardrail.
    `margin` is the harm that a guardrail allows, as a share of the control's mean. `combine` says
    how to merge a visitor's several rewards, if the user or the column's name has said so.
    """

    name: str
    is_amount: bool = False
    goal: Goal | None = "maximize"
    role: Role = "main"
    margin: float | None = None
    combine: Combine | None = None
    cap: Cap | None = None

    @property
    def sign(self) -> int:
        """What to multiply rewards by, so that more is better."""
        return -1 if self.goal == "minimize" else 1

    @property
    def visitor_rule(self) -> Combine:
        """How to merge a visitor's rewards. By default a rate counts any success, gains such as
        revenue are summed, and costs such as time are averaged."""
        if self.combine:
            return self.combine
        return ("sum" if self.sign > 0 else "mean") if self.is_amount else "max"
