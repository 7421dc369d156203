"""Amounts that one arm logs again for the same visitor within a minute, as a retry does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.arrays import Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.decision.doubt import Version
from banditcore.decision.ranking import recounted
from banditcore.evidence.visitors import Visitors
from banditcore.logs.assembly.echoes import MIN_ECHOES, TIMES_CHANCE
from banditcore.logs.rows.buffer import run_starts
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

SOON = np.timedelta64(60, "s")


@dataclass(frozen=True, eq=False, kw_only=True)
class Echoes(Fact):
    """`rows` are places among the records of the fact's own group."""

    rows: Integers

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if (records := builder.log.records) is not None and not builder.board.metric.combine:
            kept = np.ones(len(records.arm), bool)
            kept[self.rows] = False
            log = replace(builder.log, records=records.take(kept))
            yield Version(recounted(log, builder.board.settings), "Without the repeats")

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            "Some amounts seem to be logged twice",
            f"In {builder.names()}, {plural(len(self.rows), 'row')} repeat the same visitor's "
            "amount within a minute. The other arms have hardly any such rows.",
            Message(
                "Look for a retry, or a tag that fires twice. Until that is mended, keep each "
                "visitor's largest amount with ",
                Option("combine", "max"),
                ". If they are real, say so with ",
                Option("combine", "sum"),
                ".",
            ),
        )


def echoes(context: CheckContext, visitors: Visitors) -> Iterator[Echoes]:
    """Equal amounts may follow each other honestly, so the other arms show how often they do."""
    records, history = context.history.records, context.history
    if records is None or history.time is None or not history.has_single_pulls:
        return
    if not history.is_amount:
        return  # a visitor's successes count once anyway
    paid = np.flatnonzero(records.successes)
    paid = paid[np.argsort(visitors.of_row[paid], kind="stable")]
    is_equal = ~run_starts(visitors.of_row[paid], records.arm[paid], records.successes[paid])
    pairs = np.column_stack([np.roll(paid, 1), paid])[is_equal]
    group_of_row = context.group[records.arm]
    paid_by_arm = np.bincount(records.arm[paid], minlength=len(context.group))
    for group in np.flatnonzero(np.bincount(group_of_row[pairs[:, 1]]) >= MIN_ECHOES).tolist():
        own, arms = pairs[group_of_row[pairs[:, 1]] == group], context.arms_of(group)
        times = np.asarray(context.times_at(records.step[own].ravel(), group))
        if (times == times.astype("datetime64[D]")).all():
            continue  # bare dates cannot tell
        rows = own[times[1::2] - times[::2] <= SOON, 1]
        found = np.bincount(records.arm[rows], minlength=len(context.group))[arms]
        usual = (found.sum() - found + 1) / (paid_by_arm[arms].sum() - paid_by_arm[arms] + 1)
        odd = arms[found >= MIN_ECHOES + TIMES_CHANCE * usual * paid_by_arm[arms]]
        if len(odd):
            rows = rows[np.isin(records.arm[rows], odd)]
            places = np.searchsorted(np.flatnonzero(group_of_row == group), rows)
            yield Echoes(arms=odd, kind="echo", severity="warning", rows=places)
