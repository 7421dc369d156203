"""What helps to read a position among the paths: equal rates, equal distances, and intervals."""

import numpy as np

from banditcore.arrays import Floats
from banditcore.families.beliefs import Beliefs
from banditcore.geometry.clock import round_unit
from banditscope.figures import style
from banditscope.figures.plane import Plane, Scale, place
from banditscope.figures.style import Trace

_MAX_RATE_LINES = 9
_LETTER_WIDTH, _LINE_HEIGHT = 0.03, 0.04  # in shares of a phone's plot
_SMALL = np.outer(10.0 ** np.arange(-7, -1), [1, 2, 5]).ravel()
_ROUND_RATES = np.concatenate([_SMALL, [0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9], 1 - _SMALL[::-1]])


def separate_lines(x: Floats, y: Floats) -> Trace:
    """One trace of separate lines, a row each."""
    x, y = (np.column_stack([rows, np.full(len(rows), np.nan)]).ravel() for rows in (x, y))
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip"}


def rate_lines(x: Scale, y: Scale, ends: Beliefs) -> tuple[Trace, list[Trace]]:
    """Lines of equal α / (α + β) around the arms' own, and their names.

    A name stands where its line leaves the top, or else early along it: near the paths' ends
    it would seem to be an arm's rate.
    """
    kept, names = [], []
    boxes: list[tuple[float, float, float]] = []  # each name's middle and width
    rates, usual = _round_rates(*_rates_around(ends, x, y)), np.median(ends.mean)
    for rate in sorted(rates, key=lambda rate: abs(np.log(rate / usual))):
        slope = (1 - rate) / rate
        enter, leave = max(x.low, y.low / slope, 0), min(x.high, y.high / slope)
        on_top = bool(leave < x.high)
        if enter >= leave:
            continue
        share = 1 if on_top else 0.15 if x.log else 0.5  # on linear axes all start together
        ends_x = np.array([enter, leave])
        along_line, text = np.array([1 - share, share]), f"{100 * rate:.7g}%"
        across, up = along_line @ x.share(ends_x), along_line @ y.share(slope * ends_x)
        width = (len(text) + 2) * _LETTER_WIDTH
        if any(
            abs(across - left) < (width + other) / 2 and abs(up - high) < _LINE_HEIGHT
            for left, high, other in boxes
        ):
            continue
        kept.append([ends_x, slope * ends_x])
        boxes.append((across, up, width))
        names.append(
            {
                "text": text,
                "x": x.at(across),
                "y": y.at(up),
                "xanchor": "center",
                "yanchor": "bottom" if on_top else "middle",
                "showarrow": False,
                "font": {"size": 11, "color": style.GUIDE},
            }
        )
    trace = {
        **separate_lines(*np.reshape(kept, (-1, 2, 2)).transpose(1, 0, 2)),
        "name": "Equal rate",
        "legendgroup": "guide-rates",
        "line": {"color": style.faded(style.GUIDE, 0.55), "width": 1, "dash": "7px,4px"},
    }
    return trace, names


def _rates_around(ends: Beliefs, x: Scale, y: Scale) -> Floats:
    """The arms' range of rates, widened in log odds by a share of the frame."""
    odds = np.log(ends.parameters[0]) - np.log(ends.parameters[1])
    frame = sum(np.log(scale.value_at(1) / scale.value_at(0.5)) for scale in (x, y))
    spare = max(np.ptp(odds) / 2, frame / 5)
    return 1 / (1 + np.exp(-np.clip([odds.min() - spare, odds.max() + spare], -16, 16)))


def _round_rates(low: float, high: float) -> Floats:
    rates = _ROUND_RATES[(low < _ROUND_RATES) & (high > _ROUND_RATES)]
    if len(rates) >= 3 or not high - low > 1e-9:
        return rates
    unit = round_unit((high - low) / _MAX_RATE_LINES)
    return unit * np.arange(np.floor(low / unit) + 1, np.ceil(high / unit))


def circles(plane: Plane, family: Beliefs, x: Scale, y: Scale) -> Trace:
    across, up = (grid.ravel() for grid in np.meshgrid(x.grid(8), y.grid(5)))
    # On a linear axis the margin may reach below zero, where there is no belief.
    inside = up > 0 if plane == "shapes" else across > 0
    across, up = across[inside], up[inside]
    centres = family.of(across, up) if plane == "shapes" else family.from_evidence(up, across)
    # Doubling the evidence is a distance of about a half; a ring must fit in its cell.
    cells = y.grid(5) if plane == "shapes" and not family.is_rate else x.grid(8)
    radius = float(f"{np.clip(0.3 * np.log(cells[-1] / cells[-2]), 1e-6, 0.3):.1g}")
    return {
        **separate_lines(*place(plane, centres.circles(radius))),
        "name": f"Circles of radius {radius:g}",
        "legendgroup": "guide-circles",
        "line": {"color": style.faded(style.GUIDE, 0.6), "width": 1},
    }


def intervals(belief: Beliefs) -> Trace:
    """Each belief's credible interval, in the plane of evidence and mean."""
    bounds = np.column_stack(belief.interval())
    return {
        **separate_lines(np.column_stack([belief.evidence] * 2), bounds),
        "name": "95% interval",
        "line": {"color": style.faded(style.GUIDE, 0.55), "width": 3},
    }
