"""An estimate and its interval around zero: what it shows, its axis, and its form in text."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from banditcore.history.metrics import Metric
from banditcore.text.rewards import lift_span, lift_text, signed_text

Tone = Literal["good", "problem", "warning", "note", "unsure"]
_ROUND_REACHES = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_SIDE = 8  # letters


class Interval(NamedTuple):
    """The estimate is NaN where there is none, and a bound may be infinite."""

    estimate: float
    low: float
    high: float
    tone: Tone = "unsure"


def reach_of(intervals: Iterable[Interval], least: float = 0.0, most: float = math.inf) -> float:
    """A round half-width for an axis that holds every estimate. A bound is left off it if it is
    beyond both `most` and twice its estimate."""
    sizes = [least]
    for each in intervals:
        size = abs(each.estimate)
        sizes += [size, *(min(abs(bound), max(most, 2 * size)) for bound in (each.low, each.high))]
    widest = max(filter(math.isfinite, sizes)) or 1.0
    power = 10.0 ** math.floor(math.log10(widest))
    return next(step * power for step in _ROUND_REACHES if step * power >= widest * (1 - 1e-9))


def shown_by(interval: Interval, metric: Metric) -> tuple[Tone, str]:
    """Only an interval that is clear of zero gets a colour."""
    side = (interval.low > 0) - (interval.high < 0)
    if not side:
        return "unsure", "no clear difference"
    if metric.goal is None:
        return "note", "higher" if side > 0 else "lower"
    return ("good", "better") if side == metric.sign else ("problem", "worse")


def change_texts(interval: Interval, is_lift: bool, is_amount: bool) -> tuple[str, str]:
    """The estimate and its interval: as lifts, or as differences in the metric's own units."""
    estimate, low, high, _ = interval
    if math.isnan(estimate):
        return "", ""
    if is_lift:
        return lift_text(estimate), lift_span(low, high)
    scale, unit = (1, "") if is_amount else (100, " points")
    estimate_text, low_text, high_text = (signed_text(scale * x) for x in (estimate, low, high))
    return estimate_text + unit, f"{low_text} to {high_text}"


def sides_of(metric: Metric) -> tuple[str, ...]:
    """What the left and the right of zero mean."""
    return ("lower", "higher") if metric.goal is None else ("worse", "better")[:: metric.sign]


def interval_text(interval: Interval, reach: float, side: int = _SIDE) -> str:
    """Such as "    | --o--", with `side` letters on each side of zero."""
    if math.isnan(interval.estimate):
        return ""

    def place(value: float) -> int:
        # Away from zero, so that a bar crosses zero only if its interval does.
        steps = math.ceil(min(abs(value) / reach, 1) * side)
        return side + (steps if value > 0 else -steps)

    low, high, letters = place(interval.low), place(interval.high), [" "] * (2 * side + 1)
    letters[low : high + 1] = "-" * (high + 1 - low)
    letters[side] = "+" if low <= side <= high else "|"
    if interval.low < -reach:
        letters[0] = "<"
    if interval.high > reach:
        letters[-1] = ">"
    letters[place(interval.estimate)] = "o"
    return "".join(letters)


def text_heading(sides: Sequence[str]) -> str:
    """Stands over `interval_text`, and says what the left and the right of zero mean."""
    return f"{sides[0]:>{_SIDE - 1}} 0 {sides[1]}"
