"""One estimate and its interval around zero, as a small image."""

import math
from urllib.parse import quote

from banditscope.figures.style import GUIDE, PALETTE, SEVERITY_COLOURS
from banditscope.intervals import Interval

COLOURS = {"good": PALETTE[2], **SEVERITY_COLOURS, "unsure": GUIDE}
_HALF_WIDTH = 47  # percent of the image, which leaves room for a dot at either end


def interval_image(
    interval: Interval, reach: float, limit: float | None = None, width: int | None = None
) -> str:
    """An SVG's address. Without a `width` it stretches to its box, and its dot stays round.

    Values beyond `limit` are shaded. A bar that runs off the axis ends in an arrowhead.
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
            f"stroke='{colour}' stroke-width='8' opacity='.5'/>",
            f"<circle cx='{across(interval.estimate)}' cy='50%' r='6' fill='{colour}'/>",
        ]
        for bound, edge, back in ((-interval.low, 0, 7), (interval.high, 100, -7)):
            if _is_off(bound, reach):
                marks.append(
                    f"<svg x='{edge}%' y='50%' overflow='visible'>"
                    f"<path d='M0 0l{back} -7v14z' fill='{colour}'/></svg>"
                )
    size = f" width='{width}' height='28'" if width else ""
    svg = f"<svg xmlns='http://www.w3.org/2000/svg'{size}>{''.join(marks)}</svg>"
    return "data:image/svg+xml," + quote(svg, safe=" '=/:")


def runs_off(interval: Interval, reach: float) -> bool:
    return _is_off(-interval.low, reach) or _is_off(interval.high, reach)


def _is_off(bound: float, reach: float) -> bool:
    return bound * _HALF_WIDTH > 50 * reach
