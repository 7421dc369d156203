"""What a check is made of: a diagnosis that yields facts, and each fact's own description."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import SEVERITIES, Evidence, Finding, RateChange, Severity, State
from banditcore.decision.doubt import Answer, Doubt, Version, doubt

AFact = TypeVar("AFact", bound="Fact")


class Description(NamedTuple):
    title: str
    message: str
    advice: str
    evidence: Evidence | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Fact(ABC):
    """What a check found, with no prose. `arms` are of one group, the chief one first.

    `onsets` has a step for each arm, where the fact puts its arms in a `state`.

    A fact stops a ship in one way: it offers other `versions` of the evidence, and the decision
    comes out differently on one. If it `voids` the figures, there is no version left to trust,
    which is what a problem means unless it says otherwise.
    """

    arms: Integers
    kind: str
    severity: Severity
    step: float | None = None
    until: float | None = None
    scope: Literal["arms", "group", "log"] = "arms"
    changes: tuple[RateChange, ...] = ()
    onsets: Floats | None = None
    voids: bool | None = None
    speaks_only_in_doubt: bool = False
    doubt: Doubt | None = None

    @property
    def undermines_ranking(self) -> bool:
        voids = self.severity == "problem" if self.voids is None else self.voids
        return self.doubt is not None or bool(voids)

    def versions(self, builder: FindingBuilder) -> Iterable[Version]:
        return ()

    def weighed(self, context: CheckContext) -> Self:
        """This fact with its doubt, if the decision changes on one of its versions."""
        builder = FindingBuilder(context, self.arms)
        if self.voids or len(builder.everyone) < 2:
            return self
        if (found := doubt(builder.board, self.versions(builder))) is None:
            return self
        return replace(
            self, doubt=found, severity=max(self.severity, "warning", key=SEVERITIES.index)
        )

    @property
    def state(self) -> State | None:
        return None

    @abstractmethod
    def describe(self, builder: FindingBuilder) -> Description: ...

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        """What tells this fault from its check's others in the group, however the log grows."""
        return (self.kind,)

    def arm_names(self, context: CheckContext) -> tuple[str, ...]:
        return () if self.scope == "log" else tuple(context.history.arms[a] for a in self.arms)

    def finding(self, check: str, context: CheckContext) -> Finding:
        builder, names = FindingBuilder(context, self.arms), self.arm_names(context)
        of_all_groups = self.scope == "log" and len(context.sizes) > 1
        group = None if of_all_groups else context.history.groups[builder.arm]
        key = json.dumps([None if self.scope == "log" else group, *self.identity(context)])
        words = self.describe(builder)
        if self.doubt is not None:
            first, condition, second = self.doubt
            answers = (
                f" As logged, the answer is to {_action(builder, first)}. {condition}, it is to"
            )
            other = "wait, since that lead fades" if second == first else _action(builder, second)
            words = words._replace(message=words.message + f"{answers} {other}.")
        return Finding(
            check,
            self.kind,
            self.severity,
            **words._asdict(),
            group=group,
            arm=names[0] if names and self.scope == "arms" else None,
            arms=names,
            step=None if self.step is None else float(self.step),
            time=None if self.step is None else builder.time(self.step),
            until=self.until,
            changes=self.changes,
            undermines_ranking=bool(self.undermines_ranking),
            id=f"{check}-{hashlib.sha256(key.encode()).hexdigest()[:12]}",
        )


def _action(builder: FindingBuilder, answer: Answer) -> str:
    if answer.arm is None:
        return f"keep running, with {builder.name(builder.everyone[answer.leader])} ahead"
    verb = "keep" if answer.arm == builder.board.control else "ship"
    return f"{verb} {builder.name(builder.everyone[answer.arm])}"


class Unsupported(NamedTuple):
    """Part of the log cannot be checked. The reason names what would enable it."""

    reason: str


@dataclass(frozen=True)
class Known:
    """The facts of the checks that a check runs `after`."""

    context: CheckContext
    facts: Sequence[Fact]

    def of(self, kind: type[AFact]) -> list[AFact]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def warned(self, *kinds: type[Fact]) -> Flags:
        """For each arm, whether its group has such a fact that is more than a note."""
        flagged = np.zeros(len(self.context.group), bool)
        for fact in self.facts:
            flagged[fact.arms] |= isinstance(fact, kinds) and fact.severity != "note"
        return self.context.any_in_group(flagged)


@dataclass(frozen=True)
class Check:
    """`needs` gives the reason that a log cannot support the check, or None.

    `of_single_rows` gives the facts that counts cannot show, not yet weighed. `reduce` keeps them
    with their versions, and `diagnose` gets them back from `kept.kept_facts`.
    """

    diagnose: Callable[[CheckContext, Known], Iterable[Fact | Unsupported]]
    needs: Callable[[CheckContext], str | None] = lambda _: None
    after: tuple[str, ...] = ()
    of_single_rows: Callable[[CheckContext], Iterable[Fact]] = lambda _: ()
