"""Is the leader beaten, or untried, within some segment? Does one segment have no rewards?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Integers
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.moves import MIN_MISSING, NO_REWARDS
from banditcore.checks.one_segment import leads_from_one_segment
from banditcore.decision.doubt import Version
from banditcore.decision.leaderboard import Leaderboard
from banditcore.evidence.totals import Totals
from banditcore.inference.merging import merge_steady
from banditcore.inference.segments import SegmentStandings
from banditcore.text.names import MAX_LISTED, listed, quoted, shortened
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option
from banditcore.text.rewards import mean_text

UNTRIED = 0.1  # of the leader's overall share of traffic: with less in a segment, it is kept out
MIN_EXPECTED_PULLS = 20  # a tenth of so many is no chance
MIN_UNTRIED_TRAFFIC = 0.1  # a convention: a smaller share seldom changes which arm to ship
_OF_THE_REQUEST = re.compile(
    r"segment|device|platform|browser|(\b|_)os(\b|_)|operating_system|country|region|locale", re.I
)
_UNFILLED = re.compile(r"\(?(|-|n/?a|none|null|unknown|not set|no segment|missing)\)?", re.I)


@dataclass(frozen=True, eq=False, kw_only=True)
class _BySegment(Fact):
    standings: SegmentStandings

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        """The comparison weighs a segment by how evenly it was split. This goes by its size."""
        table, evidence = self.standings, builder.board.evidence
        mean, variance = table.share @ table.mean, table.share**2 @ table.sd**2
        overall = builder.board.estimate.merged.sum((0, 1))
        pulls = (mean * (1 - mean) if overall.squares is None else overall.variance) / variance
        squares = None if overall.squares is None else pulls * (overall.variance + mean**2)
        only_cell = np.zeros(evidence.traffic.shape)
        only_cell[0, 0, -1] = 1
        cells = Totals(pulls, pulls * mean, squares).map(lambda values: values * only_cell)
        yield Version(evidence.with_main(cells), "With each segment weighted by its traffic")


class Reversal(_BySegment):
    def describe(self, builder: FindingBuilder) -> Description:
        table, is_amount = self.standings, builder.history.is_amount
        leader, places = table.arms[table.overall], np.flatnonzero(table.reverses).tolist()

        def reversal(place: int) -> str:
            winner, means = table.leader[place], table.mean[place]
            return (
                f"In “{shortened(table.segments[place])}”, {percent(table.share[place])} of the "
                f"traffic, {quoted(table.arms[winner])} beats it by "
                f"{mean_text(means[winner], is_amount)} to "
                f"{mean_text(means[table.overall], is_amount)}."
            )

        sentences = [f"{quoted(leader, True)} leads overall.", *map(reversal, places[:MAX_LISTED])]
        if more := len(places[MAX_LISTED:]):
            sentences.append(f"It is beaten in {plural(more, 'other segment')} too.")
        return Description(
            "The winner differs by segment",
            " ".join(sentences),
            "Serving each segment its own winner would do better than any one arm. Run a bandit "
            "for each, or ship by segment.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Untried(_BySegment):
    """The leader is hardly served in `segments`, which hold `share` of the traffic."""

    segments: list[str]
    share: float
    served: float  # the leader's share of their pulls
    is_alone: bool  # wherever the leader is served, no other arm is

    def describe(self, builder: FindingBuilder) -> Description:
        leader, rival = map(builder.name, self.arms.tolist())
        if self.is_alone:
            return Description(
                "The arms cannot be told from the segments",
                f"No segment has both {leader} and another arm. The others are served in "
                f"{listed(self.segments, noun='segment')}. The lead could come from the visitors, "
                "and not from the arm.",
                Message(
                    "Split each segment's traffic between the arms for a while. If the segments "
                    "only describe the arms, and not the visitors, say so with ",
                    Option("segment", ""),
                    ".",
                ),
            )
        return Description(
            "The leader is untried on part of the traffic",
            f"In {listed(self.segments, noun='segment')}, {percent(self.share)} of the traffic, "
            f"{leader} gets {percent(self.served)} of the traffic. Its lead comes from elsewhere, "
            f"so over all visitors {rival} could be as good or better.",
            "Ship it only to the segments where it was tried, or serve it to the others first.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Stopped(Fact):
    """No rewards in `segments` `since` a step, while the others go on."""

    segments: list[str]
    since: float

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            "Rewards have stopped in a segment",
            f"No arm has had a reward in {listed(self.segments, noun='segment')} since around "
            f"{builder.when(self.since)}, while other segments carry on.",
            "Check that the product works there, and that its rewards are still recorded.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Uneven(Fact):
    """The arms' shares differ by segment. Either serving went by it, or the arm changes it."""

    speaks_only_in_doubt: bool = True

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        pooled = builder.board.evidence.map(lambda values: values.sum(axis=1, keepdims=True))
        yield Version(pooled, "Ignoring it")

    def describe(self, builder: FindingBuilder) -> Description:
        column = builder.history.reading.roles.get("segment", "segment")
        return Description(
            f"The answer turns on “{shortened(column)}”",
            f"The arms have different mixes of “{shortened(column)}”, so they are compared within "
            "each of its values. That is right if it was known beforehand, and misleads if "
            "it is filled in afterwards, as at checkout.",
            Message(
                "If it was known beforehand, confirm it with ",
                Option("segment", column.split(" / ")),
                ". If not, say so with ",
                Option("segment", ""),
                ".",
            ),
        )


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact]:
    for group, board in enumerate(context.boards):
        if (table := board.segments) is None:
            continue
        arms = context.arms_of(group)
        yield from _stopped(board, arms)
        yield from _untried(table, arms)
        yield from leads_from_one_segment(board, table, arms)
        if table.reverses.any():
            winners = list(dict.fromkeys([table.overall, *table.leader[table.reverses].tolist()]))
            yield Reversal(arms=arms[winners], kind="reversal", severity="warning", standings=table)
        is_uneven = merge_steady(board.evidence.traffic[0].sum(axis=1)[None]).any()
        if is_uneven and not (board.apart.any() or _is_known_beforehand(context, board)):
            yield Uneven(arms=arms, kind="uneven", severity="warning", scope="group")


def _is_known_beforehand(context: CheckContext, board: Leaderboard) -> bool:
    """By the user's word, or by a name such as device, unless the values look filled in later."""
    reading, by_segment = context.history.reading, board.estimate.cells.sum((1, 2))
    if reading.stated.get("segment"):
        return True
    is_unfilled = any(_UNFILLED.fullmatch(name) for name in board.evidence.segments[0])
    earns_nothing = (np.abs(by_segment.mean) < NO_REWARDS * np.abs(by_segment.sum(0).mean)).any()
    columns = reading.roles.get("segment", "").split(" / ")
    return all(map(_OF_THE_REQUEST.search, columns)) and not (is_unfilled or earns_nothing)


def _untried(table: SegmentStandings, arms: Integers) -> Iterator[Untried]:
    """The comparison carries a lead over to every segment, which only trying it there can show."""
    leader, own = table.overall, table.pulls[:, table.overall]
    expected = table.share * own.sum()
    kept_out = (own < UNTRIED * expected) & (expected >= MIN_EXPECTED_PULLS) & ~table.reverses
    if (share := table.share[kept_out].sum()) < MIN_UNTRIED_TRAFFIC:
        return
    there = table.pulls[kept_out].sum(0)
    rival = int(np.where(np.arange(len(there)) == leader, -1, there).argmax())
    is_alone = bool(np.count_nonzero(table.pulls[own > 0].sum(0)) == 1)
    yield Untried(
        arms=arms[[leader, rival]],
        kind="untried",
        severity="warning",
        voids=is_alone,
        speaks_only_in_doubt=True,
        standings=table,
        segments=[table.segments[each] for each in np.flatnonzero(kept_out).tolist()],
        share=float(share),
        served=float(there[leader] / there.sum()),
        is_alone=is_alone,
    )


def _stopped(board: Leaderboard, arms: Integers) -> Iterator[Stopped]:
    """What a segment should have earned follows the others, so a shared outage is left to drift."""
    evidence = board.evidence
    cells = (evidence.views or evidence.main)[0]
    pulls, earned = cells.pulls.sum(-1), np.abs(cells.sums).sum(-1)
    silent = earned[:, ::-1].cumsum(1)[:, ::-1] == 0
    if not (pulls * silent).any():
        return
    usual = pulls * (earned.sum(1) / np.maximum((pulls * ~silent).sum(1), 1e-300))[:, None]
    level = earned.sum(0) / np.maximum((usual * ~silent).sum(0), 1e-300)
    outcomes = cells.sum((1, 2)).informative
    missing = (usual * level * silent).sum(1) / np.maximum(earned.sum(1), 1e-300) * outcomes
    if len(stopped := np.flatnonzero(np.minimum(missing, outcomes) >= MIN_MISSING)):
        since = float(evidence.edges[0, silent[stopped].argmax(1).min()])
        yield Stopped(
            arms=arms,
            kind="stopped",
            severity="warning",
            scope="group",
            step=since,
            since=since,
            segments=evidence.segments[0, stopped].tolist(),
        )


CHECK = Check(diagnose)
