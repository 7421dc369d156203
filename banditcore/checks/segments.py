"""Is the leader beaten, or untried, within some segment? Does one segment have no rewards?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Check, Description, Fact, Known
from banditcore.checks.context import CheckContext
from banditcore.history.strata import strata
from banditcore.inference.ranking import ranking
from banditcore.inference.segments import SegmentStandings, segment_standings
from banditcore.text.names import MAX_LISTED, listed, quoted, shortened
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option
from banditcore.text.rewards import mean_text

UNTRIED = 0.1  # of the leader's overall share of traffic: with less in a segment, it is kept out
MIN_EXPECTED_PULLS = 20  # a tenth of so many is no chance
MIN_UNTRIED_TRAFFIC = 0.1  # a convention: a smaller share seldom changes which arm to ship
CLEAR = 2.0  # standard errors
UNEVEN = 4.0  # standard errors, between two arms' shares of a segment
BARREN = 0.01  # of the other segments' mean reward
MIN_MISSING = 50  # outcomes: if none of so many came, under a tenth of the usual are coming


@dataclass(frozen=True, eq=False, kw_only=True)
class Reversal(Fact):
    """`best_for_all` leads once each segment's estimates are weighted by its traffic."""

    standings: SegmentStandings
    best_for_all: int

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
        if self.undermines_ranking:
            sentences.append(
                f"Weighted by each segment's traffic, {quoted(table.arms[self.best_for_all])} "
                "would be the better single choice."
            )
        return Description(
            "The winner differs by segment",
            " ".join(sentences),
            "Serving each segment its own winner would do better than any one arm. Run a bandit "
            "for each, or ship by segment.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Untried(Fact):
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
            f"{leader} gets {percent(self.served)} of the pulls. Its lead comes from elsewhere, "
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
class Barren(Fact):
    """`segments` earn nothing, and hold these `shares` of the two arms' pulls."""

    segments: list[str]
    shares: tuple[float, float]

    def describe(self, builder: FindingBuilder) -> Description:
        first, second = (
            f"{percent(share)} of the pulls of {builder.name(arm)}"
            for arm, share in zip(self.arms.tolist(), self.shares, strict=True)
        )
        return Description(
            "A segment may follow from the outcome",
            f"There are next to no rewards in {listed(self.segments, noun='segment')}, with "
            f"{first} and {second}. A column that is filled in after the pull, as at checkout, "
            "looks like this, and comparing within it distorts the lead.",
            Message(
                "If it was not known before the pull, say so with ",
                Option("segment", ""),
                ". If those visitors can never convert, such as bots, remove their rows.",
            ),
        )


def diagnose(context: CheckContext, _: Known) -> Iterator[Fact]:
    for group, table in segment_standings(context.history).items():
        yield from _stopped(context, group)
        yield from _barren(context, group, table.overall)
        yield from _untried(context, group, table)
        if not table.reverses.any():
            continue
        # The overall comparison weighs a segment by how evenly it was split, not by its size.
        ahead = context.history.sign * (table.mean - table.mean[:, [table.overall]])
        compared = table.tried & table.tried[:, [table.overall]]
        winners = list(dict.fromkeys([table.overall, *table.leader[table.reverses].tolist()]))
        best = winners[int((table.share @ (ahead * compared))[winners].argmax())]
        yield Reversal(
            arms=context.arms_of(group)[winners],
            kind="reversal",
            severity="warning",
            undermines_ranking=best != table.overall,
            standings=table,
            best_for_all=best,
        )


def _untried(context: CheckContext, group: int, table: SegmentStandings) -> Iterator[Untried]:
    """The comparison carries a lead over to every segment, which only trying it there can show."""
    leader, own = table.overall, table.pulls[:, table.overall]
    expected = table.share * own.sum()
    kept_out = (own < UNTRIED * expected) & (expected >= MIN_EXPECTED_PULLS) & ~table.reverses
    if (share := table.share[kept_out].sum()) < MIN_UNTRIED_TRAFFIC:
        return
    there = table.pulls[kept_out].sum(0)
    rival = int(np.where(np.arange(len(there)) == leader, -1, there).argmax())
    lead = context.history.sign * table.share @ (table.mean[:, leader] - table.mean[:, rival])
    error = np.sqrt(table.share**2 @ (table.sd[:, [leader, rival]] ** 2).sum(1))
    is_alone = np.count_nonzero(table.pulls[own > 0].sum(0)) == 1
    if is_alone or lead < CLEAR * error:
        yield Untried(
            arms=context.arms_of(group)[[leader, rival]],
            kind="untried",
            severity="warning",
            undermines_ranking=True,
            segments=[table.segments[each] for each in np.flatnonzero(kept_out).tolist()],
            share=float(share),
            served=float(there[leader] / there.sum()),
            is_alone=bool(is_alone),
        )


def _barren(context: CheckContext, group: int, leader: int) -> Iterator[Barren]:
    """Comparing within segments forgives an arm its pulls in one that earns nothing."""
    cells, arms = strata(context.history), context.arms_of(group)
    pulls, earned = cells.pulls[..., arms].sum(1), np.abs(cells.successes[..., arms]).sum((1, 2))
    traffic = pulls.sum(1)
    due = traffic * (earned.sum() - earned) / np.maximum(traffic.sum() - traffic, 1e-300)
    power = earned.sum() if cells.squares is None else cells.squares[..., arms].sum()
    barren = (earned < BARREN * due) & (due * earned.sum() >= MIN_MISSING * power)
    if not barren.any():
        return
    served = np.maximum(pulls.sum(0), 1e-9)
    share, usual = pulls[barren].sum(0) / served, traffic[barren].sum() / traffic.sum()
    gap, mean = np.abs(share - share[leader]), ranking(context.history).belief.mean[arms]
    uneven = gap**2 > UNEVEN**2 * usual * (1 - usual) * (1 / served + 1 / served[leader])
    forgiven = gap / (1 - usual) * abs(mean[leader])
    if (matters := uneven & (2 * forgiven > np.abs(mean - mean[leader]))).any():
        rival = int((served * matters).argmax())
        yield Barren(
            arms=arms[[leader, rival]],
            kind="barren",
            severity="warning",
            undermines_ranking=True,
            segments=[cells.segments[each] for each in np.flatnonzero(barren).tolist()],
            shares=(float(share[leader]), float(share[rival])),
        )


def _stopped(context: CheckContext, group: int) -> Iterator[Stopped]:
    """What a segment should have earned follows the others, so a shared outage is left to drift."""
    cells, arms = strata(context.history).visits or strata(context.history), context.arms_of(group)
    pulls, earned = cells.pulls[..., arms].sum(-1), np.abs(cells.successes[..., arms]).sum(-1)
    silent = earned[:, ::-1].cumsum(1)[:, ::-1] == 0
    if not (pulls * silent).any():
        return
    mean = earned.sum(1) / np.maximum((pulls * ~silent).sum(1), 1e-300)
    usual = pulls * mean[:, None]
    level = earned.sum(0) / np.maximum((usual * ~silent).sum(0), 1e-300)
    # Outcomes are buyers, near enough, where rewards are amounts.
    size = earned.sum(1) if cells.squares is None else cells.squares[..., arms].sum((1, 2))
    outcomes = earned.sum(1) ** 2 / np.maximum(size, 1e-300)
    missing = (usual * level * silent).sum(1) / np.maximum(earned.sum(1), 1e-300) * outcomes
    stopped = np.flatnonzero(np.minimum(missing, outcomes) >= MIN_MISSING)
    if len(stopped):
        since = float(cells.edges[group, silent[stopped].argmax(1).min()])
        yield Stopped(
            arms=arms,
            kind="stopped",
            severity="warning",
            scope="group",
            step=since,
            since=since,
            segments=[cells.segments[each] for each in stopped.tolist()],
        )


CHECK = Check(diagnose)
