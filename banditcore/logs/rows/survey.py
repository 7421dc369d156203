"""What a pass has seen of a log's rewards and event types, which only the whole log can settle."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

import numpy as np

from banditcore.arrays import Floats
from banditcore.logs import names
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.text.numbers import plural

if TYPE_CHECKING:
    from banditcore.logs.roles import Layout

# One reward in this many that is neither 0 nor 1 is a bad row, such as a 999 for "unknown".
_ROWS_A_STRAY = 500
_FAR = 10  # a count of a few clicks, or Gaussian noise around a rate, stays below this


class Rescale(Exception):
    """The sample took amounts for successes, or successes for amounts."""


@dataclass(frozen=True)
class RewardCounts:
    zeros: int = 0
    ones: int = 0
    minus_ones: int = 0
    fractions: int = 0
    near: int = 0  # other values outside 0 to 1
    far: int = 0
    examples: frozenset[float] = frozenset()  # of the near and the far

    @classmethod
    def of(cls, rewards: Floats) -> RewardCounts:
        rest = rewards[(rewards != 0) & (rewards != 1)]
        ones, minus_ones = np.count_nonzero(rewards == 1), np.count_nonzero(rest == -1)
        outside = rest[((rest < 0) | (rest > 1)) & (rest != -1)]
        far = np.count_nonzero(np.abs(outside) >= _FAR)
        counts = (
            *(len(rewards) - len(rest) - ones, ones, minus_ones),
            *(len(rest) - minus_ones - len(outside), len(outside) - far, far),
        )
        examples = frozenset(np.unique(outside[:1000])[:2].tolist())
        return cls(**dict(zip(_COUNTS, map(int, counts), strict=True)), examples=examples)

    def __add__(self, other: RewardCounts) -> RewardCounts:
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS}
        examples = frozenset(sorted(self.examples | other.examples)[:2])
        return RewardCounts(**counts, examples=examples)

    @property
    def rows(self) -> int:
        return sum(getattr(self, name) for name in _COUNTS)

    @property
    def are_signs(self) -> bool:
        """Whether −1 is a failure, as it is where the only other reward is +1."""
        return self.minus_ones > 0 and not (self.zeros or self.fractions)

    def are_amounts(self, column: str) -> bool | None:
        """None where values outside 0 to 1 may be either amounts or bad rows."""
        outside = self.near + self.far + (0 if self.are_signs else self.minus_ones)
        inside = self.ones + self.fractions + (self.minus_ones if self.are_signs else 0)
        if names.plain(column) == "amount" or (
            names.is_amount(column) and self.fractions + outside
        ):
            return True
        if not outside:
            return False
        if self.near and self.fractions:
            return True
        allowed = max((self.zeros + inside) // _ROWS_A_STRAY, 1 if self.zeros + inside > 100 else 0)
        if outside <= allowed and outside < inside and self.near <= 2:
            return False
        is_varied = len(self.examples) > 1 and (outside > inside or self.near > allowed)
        return True if is_varied or (not inside and outside > allowed) else None


_COUNTS = [each.name for each in fields(RewardCounts) if each.name != "examples"]


@dataclass
class Survey:
    """Surveys of a log's parts add up to that of the whole."""

    rewards: RewardCounts = field(default_factory=RewardCounts)
    decision_types: frozenset[str] = frozenset()
    success_types: frozenset[str] = frozenset()
    other_events: int = 0
    empty_rewards: int = 0

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.rewards + other.rewards,
            self.decision_types | other.decision_types,
            self.success_types | other.success_types,
            self.other_events + other.other_events,
            self.empty_rewards + other.empty_rewards,
        )

    def settle(self, layout: Layout, options: LogOptions) -> list[str]:
        """Notes on how the rows were read. Raises `Question` or `Rescale` if that was in doubt."""
        self._check_types(layout)
        notes = list(layout.notes)
        if options.threshold is not None:
            notes.append(
                f"A reward above {options.threshold:g} is a success."
                if layout.shape == "events"
                else "The threshold was not used: it applies to the rewards of single pulls."
            )
        elif layout.shape == "events" and "reward" in layout.roles:
            self._check_scale(layout, options)
            self._check_empty(layout, options)
            if layout.has_signs:
                notes.append("Rewards are −1 and +1, and −1 is read as a failure.")
        if layout.stream:
            pulls = "decision" if layout.stream == "successes" else "result"
            notes.append(
                f"“{layout.roles['kind']}” marks decisions and their results apart. "
                f"Each {pulls} counts as one pull."
            )
        if self.other_events:
            notes.append(
                f"The log mixes event types. {plural(self.other_events, 'row')} of other types "
                "went uncounted, so that no pull counts twice."
            )
        return notes

    def _check_types(self, layout: Layout) -> None:
        pulls = self.decision_types if layout.stream == "successes" else frozenset()
        for what, types in (("pull", pulls), ("success", self.success_types)):
            if len(types) > 1:
                raise Question(
                    f"“{layout.roles['kind']}” has several types of event that could be the "
                    f"{what}. Which one counts?",
                    {name: {f"{what}_event": name} for name in sorted(types)},
                )

    def _check_empty(self, layout: Layout, options: LogOptions) -> None:
        """Exports leave the revenue, or the click, of a visitor who had none empty."""
        is_cost = layout.is_amount and layout.goal == "minimize"
        if options.missing_as_zero is not None or layout.stream or is_cost:
            return
        counts = self.rewards
        never_fails = not counts.zeros if layout.is_amount else 0 < counts.ones == counts.rows
        # Under an event's id, each result may follow a row of its decision, which has none.
        empty = self.empty_rewards - (counts.rows if "event_id" in layout.roles else 0)
        if never_fails and empty > counts.rows / 10:
            raise Question(
                f"“{layout.roles['reward']}” is never zero, and is empty on "
                f"{plural(self.empty_rewards, 'row')}. What did those pulls earn?",
                {
                    "nothing": {"missing_as_zero": True},
                    "it is not known": {"missing_as_zero": False},
                },
            )

    def _check_scale(self, layout: Layout, options: LogOptions) -> None:
        column, counts = layout.roles["reward"], self.rewards
        is_amount = counts.are_amounts(column) if options.amounts is None else options.amounts
        if is_amount is None:
            example = min(counts.examples, default=-1)
            answers: Answers = {
                "amounts": {"amounts": True},
                "bad rows, to be skipped": {"amounts": False},
                "successes, if above a threshold": {"threshold": 0},
            }
            question = (
                f"“{column}” holds rewards outside 0 to 1, such as {example:g}. What are they?"
            )
            raise Question(question, answers)
        has_signs = counts.are_signs and not is_amount
        if (is_amount, has_signs) != (layout.is_amount, layout.has_signs):
            raise Rescale(is_amount, has_signs)
