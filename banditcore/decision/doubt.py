"""The one way to doubt a decision: make it again on another version of the evidence."""

from collections.abc import Iterable
from typing import NamedTuple

from banditcore.decision.decide import Decision
from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.stopping import Standing
from banditcore.evidence.table import Evidence

LIKELY = 0.9  # an arm's P(best)


class Version(NamedTuple):
    """One bandit's evidence under a `condition`, which opens a sentence: "Without 13 May".

    If it `measures_something_else`, a ship need not hold in it too, but must not be contradicted.
    """

    evidence: Evidence
    condition: str
    measures_something_else: bool = False


class Answer(NamedTuple):
    """The arm to serve, or None while there is no decision, and the arm that leads."""

    arm: int | None
    leader: int

    @classmethod
    def of(cls, standing: Standing) -> "Answer":
        arm = int(standing.choice) if standing.is_settled() else None
        return cls(arm, int(standing.candidate))


class Doubt(NamedTuple):
    answer: Answer
    condition: str
    other_answer: Answer


def favourite(standing: Standing) -> int:
    """The arm that would be served, or else the one that leads."""
    arm, leader = Answer.of(standing)
    return leader if arm is None else arm


def doubt(board: Leaderboard, versions: Iterable[Version]) -> Doubt | None:
    """The first version that changes the arm to serve, if any does."""
    first, decision, own = board.standing, board.boards.decision, [board.place]
    for version in versions:
        second = Decision(version.evidence, decision.control[own], decision.clock[own]).standing[0]
        if _changes_the_arm(first, second, version.measures_something_else):
            return Doubt(Answer.of(first), version.condition, Answer.of(second))
    return None


def _changes_the_arm(first: Standing, second: Standing, is_lenient: bool) -> bool:
    """A ship is in doubt unless the second standing ships the same arm.

    Keeping the control, or waiting, changes nothing that is served, so it takes more to doubt it:
    the second standing ships an arm, makes a shown lead uncertain, or makes the leader unlikely.
    """
    before, after = Answer.of(first), Answer.of(second)
    if before.arm not in (None, first.control) and not is_lenient:
        return after.arm != before.arm
    if after.arm not in (None, first.choice):
        return True
    if None not in (before.arm, after.arm):
        return False
    if is_lenient and before.arm is None and not first.lead_is_shown:
        return False  # two measures may well lean different ways while neither shows a lead
    chance = second.p_best[before.leader]
    if first.lead_is_shown and not is_lenient:
        return bool(chance < LIKELY)
    return after.leader != before.leader and bool(chance < 1 - LIKELY)
