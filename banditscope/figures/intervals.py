"""One estimate and its interval around zero, as a small image or as a line of text."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import quote

from banditscope.figures.style import GUIDE, PALETTE, SEVERITY_COLOURS

Tone = Literal["good", "problem", "warning", "note", "unsure"]
COLOURS = {"good": PALETTE[2], **SEVERITY_COLOURS, "unsure": GUIDE}
_ROUND_REACHES = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_HALF_WIDTH = 47  # percent of the image, which leaves room for a dot at either end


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


def interval_image(
    interval: Interval, reach: float, limit: float | None = None, width: int | None = None
) -> str:
    """An SVG's address. Without a `width` it stretches to its box, and its dot stays round.

    Values beyond `limit` are shaded. A bar that runs off the axis has no round end.
    """

    def across(value: float) -> str:
        return f"{min(max(50 + _HALF_WIDTH * value / reach, 0), 100):.1f}%"

    def upright(value: float, look: str) -> str:
        return f"<line x1='{across(value)}' x2='{across(value)}' y2='100%' {look}/>"

    marks = [upright(0, f"stroke='{GUIDE}' stroke-width='1.5'")]
    if limit is not None:
        red, left = COLOURS["problem"], across(limit if limit > 0 else -math.inf)
        marks += [
            f"<rect x='{left}' width='{across(-abs(limit))}' height='100%' fill='{red}' "
            "opacity='.1'/>",
            upright(limit, f"stroke='{red}' stroke-dasharray='3 3'"),
        ]
    if not math.isnan(interval.estimate):
        colour = COLOURS[interval.tone]
        marks += [
            f"<line x1='{across(interval.low)}' x2='{across(interval.high)}' y1='50%' y2='50%' "
            f"stroke='{colour}' stroke-width='8' stroke-linecap='round' opacity='.5'/>",
            f"<circle cx='{across(interval.estimate)}' cy='50%' r='6' fill='{colour}'/>",
        ]
    size = f" width='{width}' height='28'" if width else ""
    svg = f"<svg xmlns='http://www.w3.org/2000/svg'{size}>{''.join(marks)}</svg>"
    return "data:image/svg+xml," + quote(svg, safe=" '=/:")


def interval_text(interval: Interval, reach: float, side: int = 8) -> str:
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
