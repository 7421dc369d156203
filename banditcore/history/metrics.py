"""What a column of rewards means. It is declared before any statistic is taken of its values."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from banditcore.errors import InputError
from banditcore.text.options import Message, Option

Goal = Literal["maximize", "minimize"]
Role = Literal["main", "guardrail", "other"]
Combine = Literal["sum", "mean", "max", "first"]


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
    """`goal` is None where nothing says which way is better. Such a metric guards nothing.

    `margin` is the harm that a guardrail allows, as a share of the control's mean.
    `combine` is what a visitor's several rewards come to, where the user or the name says so.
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
        """A rate is any success. Gains such as revenue add up, and costs such as time average."""
        if self.combine:
            return self.combine
        return ("sum" if self.sign > 0 else "mean") if self.is_amount else "max"
