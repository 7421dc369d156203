"""The two planes in which beliefs are drawn."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.families.beliefs import Beliefs
from banditscope.figures.style import Trace

Plane = Literal["shapes", "rate"]


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`, in the data's units. A date's are milliseconds."""

    low: float
    high: float
    log: bool
    is_date: bool = False

    @classmethod
    def around(cls, values: Floats, log: bool, margin: float = 0.04) -> "Scale":
        low, high = float(np.min(values)), float(np.max(values))
        if log:
            spare = (high**margin / low**margin) if high > low else 2
            return cls(low / spare, high * spare, log)
        spare = (high - low) * margin or abs(high) / 2 or 1
        return cls(low - spare, high + spare, log)

    def plotted(self, values: Any) -> Any:
        """Where plotly wants values in ranges and annotations."""
        return np.log10(np.maximum(values, 1e-300)) if self.log else values

    def written(self, values: Any) -> Any:
        """Values for plotly, which would read a date's number in the visitor's time zone."""
        if not self.is_date:
            return values
        return np.datetime_as_string(np.asarray(values).astype("datetime64[ms]")).tolist()

    def share(self, values: Any) -> Any:
        return (self.plotted(values) - self.at(0)) / (self.at(1) - self.at(0))

    def at(self, share: float) -> float:
        return float(self.plotted(self.low) * (1 - share) + self.plotted(self.high) * share)

    def value_at(self, share: float) -> float:
        return float(10 ** self.at(share) if self.log else self.at(share))

    def holds(self, values: Any) -> Any:
        return (self.low <= values) & (values <= self.high)

    def grid(self, count: int) -> Floats:
        spread = np.geomspace if self.log else np.linspace
        return spread(self.low, self.high, 2 * count + 1)[1::2]

    def axis(self, title: str, **settings: Any) -> Trace:
        # In full: plotly would write 1,767,230,000 as "1.76723B".
        ticks: Trace = {"exponentformat": "none", "separatethousands": True}
        if self.log or self.is_date:
            ticks = log_ticks(self.low, self.high) if self.log else {"type": "date"}
        return {
            "title": {"text": title, "standoff": 14},
            "range": self.written([self.at(0), self.at(1)]),
            **ticks,
            **settings,
        }


def log_ticks(low: float, high: float) -> Trace:
    """A log axis without plotly's bare digits between the powers of ten."""
    decades = np.log10(high) - np.log10(low)
    ticks = (
        {"dtick": 1}
        if 2.5 < decades < 9
        else {"dtick": "D2"}
        if 0.8 < decades <= 2.5
        else {"nticks": 4}
    )
    return {"type": "log", "minorloglabels": "complete", "tickformat": ",.8~g", **ticks}


def place(plane: Plane, belief: Beliefs) -> tuple[Floats, Floats]:
    return belief.parameters if plane == "shapes" else (belief.evidence, belief.mean)


def one_a_cell(x: Floats, y: Floats, scales: tuple[Scale, Scale]) -> Integers:
    """Which dots to draw, when those that would cover each other are left out."""
    cells = np.floor(scales[0].share(x) * 80) * 1000 + np.floor(scales[1].share(y) * 50)
    return np.unique(cells, return_index=True)[1] if len(x) > 500 else np.arange(len(x))


def mean_format(belief: Beliefs) -> str:
    return ".4~%" if belief.is_rate else ",.5~g"


def hover_parameters(belief: Beliefs, column: int) -> str:
    """A hover template's line for the two parameters, which `customdata` holds from `column`."""
    symbols = enumerate(belief.terms.symbols, column)
    return ", ".join(f"{symbol} %{{customdata[{at}]:,.7~g}}" for at, symbol in symbols)


def plane_axes(plane: Plane, belief: Beliefs, x: Scale, y: Scale, **both: Any) -> Trace:
    terms = belief.terms
    if plane == "shapes":
        across, up = map(": ".join, zip(terms.symbols, terms.parameters, strict=True))
        return {"xaxis": x.axis(across, **both), "yaxis": y.axis(up, **both)}
    return {
        "xaxis": x.axis(f"Evidence: {terms.evidence}", **both),
        "yaxis": y.axis(terms.mean, tickformat=mean_format(belief), **both),
    }
