"""Facts that a reduced log keeps, since only its source's single rows could show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.decision.doubt import Version
from banditcore.evidence.reduced import kept_version, stored_name
from banditcore.history.reduced import KeptFinding


@dataclass(frozen=True, eq=False, kw_only=True)
class Kept(Fact):
    found: KeptFinding
    is_weighed: bool = False  # by its own check

    def weighed(self, context: CheckContext) -> Self:
        return self if self.is_weighed else super().weighed(context)

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        board = builder.board
        for each in self.found.versions:
            evidence = kept_version(board.evidence, builder.log, each, board.pooled)
            yield Version(evidence, each.condition, each.measures_something_else)

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return self.found.identity

    def describe(self, builder: FindingBuilder) -> Description:
        words = {each.condition: each.words for each in self.found.versions}
        title, message, advice = words[self.doubt.condition] if self.doubt else self.found.words
        if getattr(advice, "parts", (advice,)) != (advice,):  # it names an option
            advice += " This log is reduced, so give such an option to reduce, with the source."
        return Description(title, message, advice)


def kept_facts(context: CheckContext, check: str) -> Iterator[Kept]:
    history = context.history
    if (reduced := history.reading.reduced) is None:
        return
    numbers = {stored_name(name): number for number, name in enumerate(history.group_names)}
    for found in sorted(reduced.findings, key=lambda each: each.group):
        if found.check != check or (number := numbers.get(found.group)) is None:
            continue
        group = history.group_names[number]
        arms = [context.index[group, arm] for arm in found.arms if (group, arm) in context.index]
        yield Kept(
            arms=np.array(arms) if arms else context.arms_of(number),
            kind=found.kind,
            severity=found.severity,
            scope=found.scope,
            voids=found.voids,
            speaks_only_in_doubt=found.speaks_only_in_doubt,
            found=found,
        )
