"""Logs that give a decision and its result on separate rows, told apart by a column of types."""

from itertools import permutations
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Flags
from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct, flags, is_value, tidied
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles.columns import Columns

# Either every result is logged, or only successes.
Stream = Literal["outcomes", "successes"]

_MAX_TYPES = 4


class EventTypes(NamedTuple):
    """Whether each row is a decision, a success, or a result of either kind."""

    decision: Flags
    success: Flags
    outcome: Flags
    decision_types: frozenset[str]
    success_types: frozenset[str]

    @property
    def result(self) -> Flags:
        return self.success | self.outcome


def event_types(column: pa.Array, options: LogOptions) -> EventTypes:
    texts, places = distinct(column)
    texts = tidied(texts)
    decision, success, outcome = (
        flags(pc.match_substring_regex(texts, words))
        for words in (names.DECISION_WORDS, names.SUCCESS_WORDS, names.OUTCOME_WORDS)
    )
    decision, outcome = decision & ~success & ~outcome, outcome & ~success

    def is_called(name: str) -> Flags:
        return flags(pc.is_in(texts, tidied(pa.array([name]))))

    if options.success_event:
        success = is_called(options.success_event)
        decision, outcome = decision & ~success, np.zeros_like(outcome)
    if options.pull_event:
        decision = is_called(options.pull_event)
        success, outcome = success & ~decision, outcome & ~decision
    occurs = np.bincount(places, minlength=len(texts)) > 0
    found = (frozenset(texts.filter(kind & occurs).to_pylist()) for kind in (decision, success))
    return EventTypes(decision[places], success[places], outcome[places], *found)


def choose_stream(columns: Columns) -> Stream | None:
    options = columns.options
    is_given = bool(options.pull_event or options.success_event)
    if is_given and (found := _columns_of_types(columns)):
        columns["kind"] = found[0]
    if not columns.take("kind"):
        if is_given:
            raise InputError(f"{columns.name} has no column of event types. {columns.listing}")
        return None
    types = event_types(columns.cells[columns["kind"]], options)
    has_rewards = "reward" in columns
    rewards = columns.numbers(columns["reward"]) if has_rewards else np.full(columns.rows, np.nan)
    # Rows that earn rewards of their own are whole pulls, whatever their type is called.
    if is_given or (types.decision.any() and not (rewards[types.decision] > 0).any()):
        if types.outcome.any() and has_rewards:
            return "successes" if options.missing_as_zero else "outcomes"
        if types.success.any() or is_given:
            return "outcomes" if (rewards[types.success] == 0).any() else "successes"
        are_apart = np.isnan(rewards[types.decision]).all() and np.isfinite(rewards).any()
        if are_apart and (answers := unnamed_types(columns)):
            question = f"Only some events of {columns.name} have a reward. Which ones count?"
            raise Question(question, answers)
    columns.pop("kind")
    return None


def _columns_of_types(columns: Columns) -> list[str]:
    """By name, or else those whose few words change from one row of a visitor to the next."""
    options, visitors = columns.options, columns.candidates("unit")
    visitors = (visitors or list(filter(names.is_id, columns.free)))[:1]

    def holds_types(name: str) -> bool:
        if given := options.pull_event or options.success_event:
            return bool(is_value(columns.cells[name], given).any())
        return bool(visitors) and columns.cardinality(*visitors, name) > columns.cardinality(
            *visitors
        )

    worded = (name for name in columns.unknown if len(columns.few_words(name)) > 1)
    return columns.candidates("kind") or list(filter(holds_types, worded))


def unnamed_types(columns: Columns) -> Answers:
    """Each pair of a commoner type and a rarer one, as the pull and its success."""
    for column in _columns_of_types(columns)[:1]:
        texts, places = distinct(columns.cells[column])
        counts = np.bincount(places, minlength=len(texts))
        common = [(texts[at].as_py(), counts[at]) for at in np.argsort(-counts)[:_MAX_TYPES]]
        return {
            f"{success} events among {pull} events": {"pull_event": pull, "success_event": success}
            for (pull, pulls), (success, successes) in permutations(common, 2)
            if pull and success and pulls >= successes > 0
        }
    return {}
