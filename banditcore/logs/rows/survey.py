"""What a pass has seen of a log's rewards and event types, which only the whole log can settle."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from banditcore.errors import InputError
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles.filters import ask_which_rows
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.scale import RewardCounts
from banditcore.logs.rows.codes import Codes
from banditcore.text.numbers import count, plural

_PER_ORDER: Answers = {"they do not count: judge it per order": {"among_buyers": True}}


class Rescale(Exception):
    """The sample misled: the whole log's rewards have the `Scale` that is its argument."""


@dataclass
class Survey:
    """Surveys of a log's parts add up to that of the whole."""

    rewards: RewardCounts = field(default_factory=RewardCounts)
    codes: Codes = field(default_factory=Codes)
    decision_types: frozenset[str] = frozenset()
    success_types: frozenset[str] = frozenset()
    other_events: int = 0
    empty_rewards: int = 0
    rows: int = 0
    unwanted: int = 0  # of those, the rows that fail a condition
    filters: dict[str, Counter[str]] = field(default_factory=dict)  # the rows with each value

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.rewards + other.rewards,
            self.codes + other.codes,
            self.decision_types | other.decision_types,
            self.success_types | other.success_types,
            self.other_events + other.other_events,
            self.empty_rewards + other.empty_rewards,
            self.rows + other.rows,
            self.unwanted + other.unwanted,
            {
                name: self.filters.get(name, Counter()) + other.filters.get(name, Counter())
                for name in self.filters | other.filters
            },
        )

    def settle(self, layout: Layout, options: LogOptions) -> list[str]:
        """Notes on how the rows were read. Raises `Question` or `Rescale` if that was in doubt."""
        self._check_types(layout)
        ask_which_rows(self.filters, options, layout.shape == "events")
        notes = list(layout.notes)
        if said := ", ".join(each for each in options.each("where") if not each.endswith("=*")):
            if self.unwanted == self.rows:
                raise InputError(f"None of the log's {plural(self.rows, 'row')} has {said}.")
            notes.append(
                f"Only rows with {said} count, which leaves out {count(self.unwanted)} of "
                f"{plural(self.rows, 'row')}."
            )
        if layout.is_marked:
            notes.append("A filled cell is a success, and an empty one a failure.")
        elif options.success_value:
            values = "” or “".join(options.each("success_value"))
            notes.append(f"“{values}” is a success, and any other value a failure.")
        if options.threshold is not None:
            notes.append(
                f"A reward above {options.threshold:g} is a success."
                if layout.shape == "events"
                else "The threshold was not used: it applies to the rewards of single pulls."
            )
        elif layout.shape == "events" and "reward" in layout.roles:
            self._check_scale(layout, options)
            self._check_empty(layout, options)
            if layout.scale.has_signs:
                notes.append("Rewards are −1 and +1, and −1 is read as a failure.")
        if layout.stream:
            pulls = "decision" if layout.stream == "successes" else "result"
            notes.append(
                f"“{layout.roles['kind']}” marks decisions and their results apart. "
                f"Each {pulls} counts as one pull."
            )
        if self.other_events:
            fate = "went uncounted, so that no pull counts twice"
            fate = "count as further columns, one for each type" if layout.stream else fate
            rows = plural(self.other_events, "row")
            notes.append(f"The log mixes event types. {rows} of other types {fate}.")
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
        is_said = options.missing_as_zero is not None or options.among_buyers
        if is_said or layout.stream or is_cost:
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
                    **(_PER_ORDER if layout.is_amount else {}),
                    "it is not known": {"missing_as_zero": False},
                },
            )

    def _check_scale(self, layout: Layout, options: LogOptions) -> None:
        column, counts = layout.roles["reward"], self.rewards
        scale = counts.scale(column, options, layout.says_rate)
        # A word that stands for a missing reward says nothing about the numbers.
        words = options.each("missing_code")
        is_said = options.rules_out("missing_code") or any(each[-1].isdigit() for each in words)
        codes = [] if is_said else self.codes.suspects(column)
        every = words + codes
        as_missing: Answers = {"missing": {"missing_code": every[0] if len(every) == 1 else every}}
        if codes and scale and scale.is_amount:
            raise Question(
                f"“{column}” holds {' and '.join(codes)}, far from its other values. "
                "Is that a code for a missing value?",
                as_missing | {"a real reward": {"missing_code": ""}},
            )
        if scale is None:
            example = min(counts.examples, default=-1)
            answers: Answers = {
                "amounts": {"amounts": True},
                "bad rows, to be skipped": {"amounts": False},
                "successes, if above a threshold": {"threshold": 0},
            }
            if counts.examples == {2} and counts.ones + counts.near == counts.rows:
                coded: Answers = {
                    f"{yes} is yes, and {no} is no": {"success_value": yes}
                    for yes, no in ("12", "21")
                }
                answers = coded | {"amounts": answers["amounts"]}
            elif codes:
                answers = answers | as_missing
            question = (
                f"“{column}” holds rewards outside 0 to 1, such as {example:g}. What are they?"
            )
            raise Question(question, answers)
        if scale != layout.scale:
            raise Rescale(scale)
