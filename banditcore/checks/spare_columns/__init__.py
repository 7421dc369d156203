"""Could a column that the comparison does not use change the answer?

It can only if it differs between the arms within periods. Each group gets at most one question.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import AFact, Check, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.kept import kept_facts
from banditcore.checks.spare_columns.balance import Levels
from banditcore.checks.spare_columns.facts import (
    Clustered,
    OfColumn,
    Undirected,
    UnequalBefore,
    Unexplained,
    goal_of,
)
from banditcore.checks.spare_columns.nesting import nesting
from banditcore.checks.spare_columns.one_value import OneValue, most_out_of_line, reward_sums
from banditcore.checks.spare_columns.predictors import Predictor, explained
from banditcore.checks.spare_columns.screen import Screen
from banditcore.decision.doubt import LIKELY, doubt, favourite
from banditcore.history.records import Records
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming

# What was randomised comes first, since its traits then differ between the arms as well.
_ORDER = (Clustered, UnequalBefore, Undirected, Unexplained, OneValue)


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact]:
    kept = kept_facts(context, "spare-columns")
    for _group, own in groupby(kept, lambda fact: context.group[fact.arms[0]]):
        yield replace(_first_in_doubt(context, list(own)), is_weighed=True)
    for differing, predictors in _by_group(context):
        if differing:
            chosen = _first_in_doubt(context, differing)
            others = (each for each in differing if not each.speaks_only_in_doubt)
            names = tuple(each.column for each in others if each.column != chosen.column)
            yield replace(chosen, others=names)
        yield from predictors[:1]


def _differing(context: CheckContext) -> Iterator[Fact]:
    return (fact for differing, _ in _by_group(context) for fact in differing)


def _by_group(context: CheckContext) -> Iterator[tuple[list[OfColumn], list[OfColumn]]]:
    """The columns that differ, in the order to ask about them, and those that only predict."""
    records = context.history.records
    if records is None or context.sizes.max() < 2 or context.history.reading.reduced:
        return
    unknown = [at for at, each in enumerate(records.outcomes, 1) if each.metric.goal is None]
    if not (records.spare or records.covariates or unknown) or not records.pulls.any():
        return
    screen = Screen(context, records, unknown)
    by_group = defaultdict[int, list[OfColumn]](list)
    found = _covariates(screen, records), _outcomes(screen, records, unknown)
    for fact in chain(*found, _spare(screen, records)):
        by_group[int(context.group[fact.arms[0]])].append(fact)
    for _group, facts in sorted(by_group.items()):
        facts.sort(key=lambda each: -each.strength)
        differing = [each for each in facts if not isinstance(each, Predictor)]
        differing.sort(key=lambda each: _ORDER.index(type(each)))
        yield differing, [each for each in facts if isinstance(each, Predictor)]


def _first_in_doubt(context: CheckContext, facts: list[AFact]) -> AFact:
    """The first column that changes the answer, once some arm is likely to be best."""
    builder = FindingBuilder(context, facts[0].arms)
    standing = builder.board.standing
    is_due = standing.is_settled() or standing.p_best[standing.candidate] >= LIKELY
    for fact in facts if is_due or standing.lead_is_shown else ():
        if found := doubt(builder.board, fact.versions(builder)):
            return replace(fact, doubt=found, severity="warning")
    return next((each for each in facts if not each.speaks_only_in_doubt), facts[0])


def _each(screen: Screen, found: Flags, strength: Floats) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each flagged group that has arms to compare, with the fields that all facts share."""
    for group in np.flatnonzero(found & (screen.context.sizes > 1)).tolist():
        arms = screen.context.arms_of(group)
        yield group, {"arms": arms, "scope": "group", "strength": float(strength[group])}


def _covariates(screen: Screen, records: Records) -> Iterator[OfColumn]:
    stated, count = screen.context.history.reading.stated, len(records.covariates)
    given = LogOptions(covariate=stated.get("covariate")).each("covariate")
    for column, values in records.covariates.items():
        levels = Levels.of(values := values[screen.draws.rows])
        strength = screen.in_any_arm(excess := screen.excess(values, levels, count))
        if (differs := strength > 1).any():
            differs &= screen.beyond_the_policy(levels, excess, count)
        for _, fields in _each(screen, differs, strength):
            yield UnequalBefore(
                kind="unequal-before",
                severity="warning",
                column=column,
                is_given=column in given,
                is_used=screen.draws.are_single,
                **fields,
            )


def _outcomes(screen: Screen, records: Records, unknown: list[int]) -> Iterator[OfColumn]:
    for place in unknown:
        outcome = records.outcomes[place - 1]
        strength = screen.outcome_excess(place, outcome, len(unknown))
        for _, fields in _each(screen, strength > 1, strength):
            name = outcome.metric.name
            yield Undirected(kind="undirected", severity="note", column=name, place=place, **fields)


def _spare(screen: Screen, records: Records) -> Iterator[OfColumn]:
    draws, context, history = screen.draws, screen.context, screen.context.history
    leaders = context.bounds[:-1] + [favourite(each.standing) for each in context.boards]
    # Those that were read are the most uneven of all.
    count = len(records.spare) + sum(each.is_unchecked for each in history.reading.columns)
    has_one_row = screen.context.total(np.bincount(draws.arm, None, screen.arms), np.maximum) == 1
    is_open = np.array([not each.standing.is_settled() for each in screen.context.boards])
    residual = draws.within_cells(draws.reward) if draws.are_single and is_open.any() else None
    for column, values in records.spare.items():
        levels = Levels.of(values := draws.of_column(values))
        strength = screen.in_any_arm(excess := screen.excess(values, levels, count))
        is_number, differs = levels.rank is not None, strength > 1
        differs &= not history.has_running_totals
        goal, clear = (
            goal_of(records, column),
            screen.clear_excess(column, records.spare[column], count),
        )
        is_clear = (clear > 1) & (not naming.describes_the_test(column))
        common: dict[str, Any] = {"severity": "note", "column": column}
        if residual is not None and not naming.is_outcome(column):
            share = explained(draws, residual, values, levels)
            for _, fields in _each(screen, is_open & ~differs & (share > 0), share):
                yield Predictor(kind="predictor", is_number=is_number, **common, **fields)
        if draws.are_single and (levels.is_exact or not is_number):
            sums = reward_sums(draws, levels)
            rest = np.add.reduceat(sums, context.bounds[:-1]) - sums[leaders]
            level, z = most_out_of_line(sums[leaders], rest, history.sign)
            z /= screen.bar(count * levels.count)[leaders]
            for group, fields in _each(screen, z > 1, z):
                value = float(values[np.argmax(levels.of_row == level[group])])
                yield OneValue(kind="one-value", value=value, **common, **fields)
        # Small clusters leave no mark on the levels, so any column of many labels is looked at.
        has_labels = not (levels.is_exact or (is_number and (values[:1000] % 1 > 0).any()))
        if (differs | is_clear).any() or has_labels:
            nested = nesting(draws, values, screen.same_arm)
            describes = nested.describes_arms & (goal is None)
            differs &= ~(describes | nested.has_clusters)
            is_clear &= has_one_row | ~describes
            for group, fields in _each(screen, nested.has_clusters, -nested.values):
                yield Clustered(kind="clustered", values=nested.values[group], **common, **fields)
        if differs.any():
            if draws.are_single or not naming.is_time(column):
                differs &= screen.beyond_the_reward(values, levels, count)
            differs &= screen.beyond_the_policy(levels, excess, count)
        for group, fields in _each(screen, differs | is_clear, np.maximum(strength, clear)):
            yield Unexplained(
                kind="unexplained",
                goal=goal,
                are_single=draws.are_single,
                is_spread_assumed=bool(is_clear[group]),
                speaks_only_in_doubt=goal is not None,
                **common,
                **fields,
            )


CHECK = Check(diagnose, of_single_rows=_differing)
