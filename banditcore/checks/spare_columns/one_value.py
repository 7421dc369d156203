"""A lead that rests on the few visitors with one value of a spare column, such as bots.

It is the rule of `checks.one_segment`, on plain totals, so that no column needs a recount.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.arrays import Flags, Floats, Integers, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description
from banditcore.checks.drift.moves import COLLAPSE
from banditcore.checks.one_segment import against_the_rest
from banditcore.checks.spare_columns.balance import MAX_LEVELS, Levels
from banditcore.checks.spare_columns.draws import Draws
from banditcore.checks.spare_columns.facts import OfColumn, records_of, with_records
from banditcore.decision.doubt import Version
from banditcore.history.records import FILLED
from banditcore.logs.conditions import Condition
from banditcore.text.names import shortened
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option

FEW = 0.25  # of the visitors. A change may well help a larger part of them alone


@dataclass(frozen=True, eq=False, kw_only=True)
class OneValue(OfColumn):
    value: float
    speaks_only_in_doubt: bool = True

    def _rows(self, builder: FindingBuilder) -> Flags:
        values = records_of(builder).spare[self.column]
        return np.asarray(np.isnan(values) if np.isnan(self.value) else values == self.value)

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        records, kept = records_of(builder), ~self._rows(builder)
        evidence = with_records(
            builder,
            pulls=records.pulls * kept,
            successes=records.successes * kept,
            squares=None if records.squares is None else records.squares * kept,
            outcomes=tuple(
                replace(each, sums=np.where(kept, each.sums, np.nan)) for each in records.outcomes
            ),
        )
        yield Version(evidence, "Without them")

    def describe(self, builder: FindingBuilder) -> Description:
        records, pulls = records_of(builder), builder.words.pulls
        labels = records.labels.get(self.column)
        text = "" if np.isnan(self.value) else f"{self.value:g}"
        label = text if labels is None else labels.get(int(self.value))
        state = "has one value" if label is None else f"is “{shortened(label)}”"
        state = f"is {label or 'empty'}" if label == "" or labels == FILLED else state
        leave_out: tuple[str | Option, ...] = ("If they should not count, leave them out",)
        if label and labels != FILLED:
            where = self.option(builder, "where", str(Condition("", label, False)))
            leave_out += (" with ", where)
        share = records.pulls @ self._rows(builder) / records.pulls.sum()
        return Description(
            f"The lead rests on one value of {self.name}",
            f"The lead is far larger among the {percent(share)} of {pulls} for which {self.name} "
            f"{state} than among the rest.",
            Message(
                *leave_out,
                f". If they are {pulls} like any other, say so with ",
                self.option(builder, "ignore"),
                ".",
            ),
        )


def reward_sums(draws: Draws, levels: Levels) -> Floats:
    """(arms, 3, levels): the draws, and the sums of their rewards and of those rewards' squares."""
    place, arms = draws.arm * levels.count + levels.of_row, len(draws.group_of_arm)
    reward = np.nan_to_num(draws.reward)
    moments = (~np.isnan(draws.reward), reward, reward**2)
    tables = [sum_by(place, each, arms * levels.count).reshape(arms, -1) for each in moments]
    return np.stack(tables, axis=1)


def most_out_of_line(own: Floats, rest: Floats, sign: int) -> tuple[Integers, Floats]:
    """Each group's level and its z, from the `reward_sums` of its leader and of its other arms."""
    pulls, sums, squares = np.stack([own, rest]).transpose(2, 0, 1, 3)
    # Half a typical reward, since bots may earn nothing at all in one arm.
    half = (squares.sum((0, 2)) / np.maximum(sums.sum((0, 2)), 1e-300) / 2)[:, None]
    is_usable = ((pulls > 0) & (sums >= 0) & (half > 0) & (half < 1e100)).all(axis=0)
    sums = np.where(is_usable, sums + half, 1)
    squares = np.where(is_usable, squares + 2 * np.minimum(half, 1e100) ** 2, np.inf)
    lead = -sign * np.diff(np.log(sums / np.maximum(pulls, 1)), axis=0)[0]
    excess, z = against_the_rest(lead, (squares / sums**2).sum(axis=0))
    size = pulls.sum(axis=0)
    z *= (excess >= np.log(COLLAPSE)) & (size <= FEW * size.sum(axis=1, keepdims=True))
    z[:, MAX_LEVELS : MAX_LEVELS + 1] = 0  # of a category, that is all its rarer values together
    return z.argmax(axis=1), z.max(axis=1)
