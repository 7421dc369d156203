"""The period that a log is cut into: `15min`, `1mo`, or a number of steps."""

import re
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Integers
from banditcore.errors import InputError

_UNITS = {
    "s|secs?|seconds?": "s",
    "m|mins?|minutes?": "m",
    "h|hrs?|hours?|hourly": "h",
    "d|days?|daily": "D",
    "w|weeks?|weekly": "W",
    "mo|months?|monthly": "M",
    "|steps?|rows?|pulls?": "step",
}
_MONDAY = np.timedelta64(4, "D")  # NumPy's weeks start on Thursdays
_MAX_PARTS = 25  # of a period of steps, about as a day has hours


@dataclass(frozen=True)
class Period:
    length: int
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Period":
        found = re.fullmatch(r"([1-9]\d{0,8})? ?([a-zA-Z]*)", text.strip())
        word = "mo" if found and found[2] == "M" else found[2].lower() if found else "?"
        for pattern, unit in _UNITS.items():
            if found and found[0] and re.fullmatch(pattern, word):
                return cls(int(found[1] or 1), unit)
        raise InputError(
            f"“{text}” is not a period. Write 15min, 1h, 1d, 1w, 1mo, or a number of steps."
        )

    def of_times(self, times: np.ndarray) -> Integers:
        """The second at which each time's period starts."""
        shift = _MONDAY if self.unit == "W" else np.timedelta64(0, "D")
        ticks = (times - shift).astype(f"datetime64[{self.unit}]").view(np.int64)
        starts = (ticks // self.length * self.length).view(f"datetime64[{self.unit}]")
        seconds: Integers = (starts.astype("datetime64[s]") + shift).view(np.int64)
        return seconds

    def of_steps(self, steps: np.ndarray) -> Integers:
        """The step at which each step's period ends."""
        return (np.ceil(steps / self.length).clip(-9e9, 9e9) * self.length).astype(np.int64)

    def of(self, periods: Integers) -> Integers:
        """The periods that hold these shorter ones."""
        if self.unit == "step":
            return self.of_steps(periods)
        return self.of_times(periods.astype("datetime64[s]"))

    @property
    def grains(self) -> list["Period"]:
        """Periods that fit into this one a whole number of times, from the shortest to itself."""
        if self.unit == "step":
            parts = max(each for each in range(1, _MAX_PARTS + 1) if not self.length % each)
            shorter = [Period(self.length // parts, "step")]
        else:
            units = {"s": "", "m": "", "h": "h", "D": "hD", "W": "hD", "M": "hD"}[self.unit]
            shorter = [Period(1, unit) for unit in units]
        return list(dict.fromkeys([*shorter, self]))
