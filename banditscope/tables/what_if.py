"""The what-if estimates as people read them, for the page, the report and the terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from banditcore.text.numbers import count
from banditcore.text.rewards import decimals_of
from banditcore.whatif.estimate import Interval
from banditcore.whatif.study import WhatIf


class Part(NamedTuple):
    """`name` is the part's key in the JSON. A part that could not be estimated has no table."""

    name: str
    title: str
    table: pd.DataFrame | None = None
    remarks: Sequence[str] = ()


def what_if_parts(result: WhatIf) -> Iterator[Part]:
    title = "Model-based: simulated on arms drawn from the log's posteriors"
    yield Part("simulated", title, simulated_table(result))
    if "fixed" in result.not_estimated:
        yield Part("fixed", "Not measured on the log itself. " + result.not_estimated["fixed"])
        return
    fixed = fixed_table(result)
    title = f"Measured: fixed allocations. {result.observed_sentence()}"
    yield Part("fixed", title, None if fixed.empty else fixed, declined_lines(result))
    if result.replayed:
        title = "Measured: learning policies replayed on the log"
        yield Part("replayed", title, replayed_table(result))
    else:
        yield Part("replayed", "Replay declined. " + result.not_estimated["replayed"])


def simulated_table(result: WhatIf) -> pd.DataFrame:
    shown = _Format(result, [each.rate for each in result.simulated])
    rows = []
    for label, each in zip(result.scenario.labels, result.simulated, strict=True):
        rows.append({"Policy": label, f"{shown.noun} (95% of runs)": shown(each.rate)})
        if each.gain is not None:
            title = "Difference from the log" if result.is_amount else "Points over the log"
            rows[-1][title] = "{} ({} to {})".format(*shown.numbers(each.gain, "+"))
            rows[-1]["Ahead in"] = f"{each.chance_better:.0%} of runs"
    return pd.DataFrame(rows)


def fixed_table(result: WhatIf) -> pd.DataFrame:
    """Without the allocations that were declined."""
    shown = _Format(result, [each.snips for each in result.fixed if each.snips])
    return pd.DataFrame(
        {
            "Allocation": each.allocation,
            "Self-normalised": shown(each.snips),
            "Doubly robust": shown(each.doubly_robust),
            "Effective pulls": count(round(each.effective_sample_size)),
        }
        for each in result.fixed
        if each.snips and each.doubly_robust
    )


def replayed_table(result: WhatIf) -> pd.DataFrame:
    shown = _Format(result, [each.rate for each in result.replayed])
    return pd.DataFrame(
        {
            "Policy": label,
            shown.noun: shown(each.rate),
            "Pulls kept": count(round(each.pulls)),
        }
        for label, each in zip(result.scenario.labels, result.replayed, strict=True)
    )


def declined_lines(result: WhatIf) -> list[str]:
    return [
        f"{each.allocation}: declined. {each.declined}" for each in result.fixed if each.declined
    ]


class _Format:
    """Rates as percentages and amounts as they are, to the digits that their intervals need."""

    def __init__(self, result: WhatIf, intervals: list[Interval]) -> None:
        self.is_amount, self.noun = result.is_amount, "Mean" if result.is_amount else "Rate"
        width = min((each.high - each.low for each in intervals), default=1.0)
        self.decimals = decimals_of(width, self.is_amount)

    def numbers(self, interval: Interval, sign: str = "") -> list[str]:
        scale = 1 if self.is_amount else 100
        values = (interval.mean, interval.low, interval.high)
        return [f"{scale * value:{sign}z,.{self.decimals}f}" for value in values]

    def __call__(self, interval: Interval) -> str:
        return ("{} ({} to {})" if self.is_amount else "{}% ({}–{})").format(
            *self.numbers(interval)
        )
