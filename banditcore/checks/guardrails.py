"""Does an arm harm a second metric? The decision allows for that; this reports it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from banditcore.arrays import Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.changes import Change
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.decision.decide import Decision
from banditcore.decision.doubt import Version, favourite
from banditcore.decision.leaderboard import Leaderboard
from banditcore.evidence.table import Evidence
from banditcore.text.names import quoted, shortened
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option
from banditcore.text.rewards import mean_text

FALSE_ALARMS = 0.001  # the chance that some segment of a sound test seems harmed, at one look


@dataclass(frozen=True, eq=False, kw_only=True)
class Harm(Fact):
    """An arm is worse on a guardrail. `metric` is its index in the log's metrics."""

    metric: int

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return self.kind, context.boards[0].evidence.metrics[self.metric].name

    def describe(self, builder: FindingBuilder) -> Description:
        board, arm = builder.board, builder.arm - builder.everyone[0]
        metric = board.evidence.metrics[self.metric]
        allowed = f", where {percent(metric.margin)} is allowed" if metric.margin else ""
        better = f"{metric.name}:{'higher' if metric.sign > 0 else 'lower'}"
        change = Change.of(board, arm, self.metric)
        share = abs(change.difference[0] / change.means[1]) if change.means[1] else 0
        share = abs(change.lift[0]) if change.has_lift else share
        margin = Option("guardrail", [f"{better}:{np.ceil(150 * share):.0f}%"])
        advice = "If the harm is a price worth paying, allow 1.5 times as much, to leave room for"
        allow = f"{advice} chance, with ", margin, ". "
        return Description(
            f"{builder.names(True)} {builder.one_or_many('is', 'are')} worse on "
            f"{board.words.outcomes(metric)}",
            f"{builder.name(builder.arm, True)} gets {change.phrase()} than "
            f"{quoted(board.arms[board.reference])} (95% interval: {change.interval()}){allowed}.",
            Message(
                "" if self.voids else f"Stop serving {builder.one_or_many('it', 'them')}. ",
                *(allow if share else ()),
                "If the column does not matter, leave it out with ",
                Option("ignore", [metric.name]),
                ".",
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class HarmInSegment(Harm):
    """A harm that the other segments hide. `segment` indexes the group's segments."""

    segment: int
    speaks_only_in_doubt: bool = True

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        evidence = builder.board.evidence
        cells = list(evidence.cells)
        cells[self.metric] = _within(evidence, self.segment).cells[self.metric]
        name = shortened(evidence.segments[0, self.segment])
        yield Version(replace(evidence, cells=tuple(cells)), f"If the harm in “{name}” counts")

    def describe(self, builder: FindingBuilder) -> Description:
        board, arm = builder.board, builder.arm - builder.everyone[0]
        metric, name = board.evidence.metrics[self.metric], board.evidence.segments[0, self.segment]
        means = board.evidence.cells[self.metric][0, self.segment].sum(0).mean
        own, other = (mean_text(means[each], metric.is_amount) for each in (arm, board.reference))
        return Description(
            f"{builder.names(True)} is worse on {board.words.outcomes(metric)} in "
            f"“{shortened(name)}”",
            f"There it has {own} against {other} for {quoted(board.arms[board.reference])}, which "
            "the other segments hide.",
            Message(
                "Mend it there, or ship to the other segments only. To judge all "
                f"{board.words.pulls} together, say so with ",
                Option("segment", ""),
                ".",
            ),
        )


def _within(evidence: Evidence, segment: int) -> Evidence:
    is_own = np.arange(evidence.traffic.shape[1]) == segment
    return evidence.map(lambda values: values * is_own[:, None, None])


def _in_segments(board: Leaderboard, arms: Integers) -> Iterator[HarmInSegment]:
    """The leading arm's worst segment on each guardrail that it passes overall."""
    evidence, decision, own = board.evidence, board.boards.decision, [board.place]
    arm, other = favourite(board.standing), board.reference
    guards = [at for at, each in enumerate(evidence.metrics) if each.role == "guardrail"]
    bar = -NormalDist().inv_cdf(FALSE_ALARMS / len(guards) / evidence.traffic.shape[1])
    for metric in (each for each in guards if not decision.harms[0][each, board.place, arm]):
        # Plain totals pick out the segments that are worth the real comparison.
        totals = evidence.cells[metric][0].sum(1)[:, [arm, other]]
        noise = totals.sum(1).variance * (1 / np.maximum(totals.pulls, 1e-9)).sum(axis=1)
        z = evidence.metrics[metric].sign * np.diff(totals.mean)[:, 0] / np.sqrt(noise + 1e-300)
        for segment in np.argsort(-z)[: np.count_nonzero(z > bar)].tolist():
            there = Decision(_within(evidence, segment), np.array([other]), decision.clock[own])
            if there.harms[0][metric, 0, arm]:
                yield HarmInSegment(
                    arms=arms[[arm]],
                    kind="harm-in-segment",
                    severity="warning",
                    metric=metric,
                    segment=segment,
                )
                break


def diagnose(context: CheckContext, _: Known) -> Iterator[Harm]:
    for boards in dict.fromkeys(each.boards for each in context.boards):
        guards = np.array([each.role == "guardrail" for each in boards.evidence.metrics])
        if not guards.any():
            return
        if boards.evidence.traffic.shape[1] > 1 and boards.evidence.traffic.shape[3] > 1:
            for group in boards.evidence.groups.tolist():
                yield from _in_segments(context.boards[group], context.arms_of(group))
        harmed = boards.decision.harms[0] & guards[:, None, None]
        for metric, place in np.argwhere(harmed.any(axis=2)).tolist():
            board = context.boards[group := boards.evidence.groups[place]]
            arms = board.ranking[harmed[metric, place, board.ranking]]
            leads = bool(arms[0] == board.leader)
            if leads or board.control is not None:
                yield Harm(
                    arms=context.arms_of(group)[arms],
                    kind="harm",
                    severity="warning",  # it does harm while it is served, even if it never ships
                    voids=leads and board.control is None,
                    metric=metric,
                )


CHECK = Check(diagnose)
