"""Where the comparison departs from plain averages, or has too little overlap to go on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from banditcore.decision.leaderboard import Leaderboard
from banditcore.decision.phrases import name
from banditcore.history.strata import Strata
from banditcore.inference.merging import merge_steady
from banditcore.text.names import listed
from banditcore.text.numbers import percent
from banditcore.text.rewards import mean_text

Cause = Literal["delay", "visitors", "propensities", "segments", "periods"]

# Plain averages are worth showing if they move a difference by a standard error, or by half of one
# where that changes the leader. They mislead if chance cannot account for that: Hausman's test.
MATERIAL_SHIFT = 1.0
BEYOND_CHANCE = 2.58
THIN_OVERLAP = 0.1  # of what the same pulls would tell under a steady split

_REASONS: dict[Cause, str] = {
    "delay": "rewards arrive late while the split moves, and the estimates count a pull when its "
    "reward falls due",
    "visitors": "they count a visitor at every visit, and the estimates allow for repeats",
    "propensities": "the arms were served to different kinds of visitor, which the estimates allow "
    "for by weighing each pull by its propensity",
    "segments": "the arms were served to different segments, and the estimates compare them within "
    "each",
    "periods": "the arms were served at different times while the baseline moved, and the "
    "estimates compare them over the same periods",
}


@dataclass(frozen=True)
class Confounding:
    """Plain averages tell another story of the leader and the `other` arm.

    `cause` is None where chance could account for that.
    """

    other: int
    cause: Cause | None

    def sentence(self, board: Leaderboard) -> str:
        plain = board.logged.mean if board.pulls.any() else board.lifetime.belief.mean
        first, second = (
            f"{mean_text(plain[arm], board.is_amount)} for {name(board, arm)}"
            for arm in (board.leader, self.other)
        )
        if self.cause is None:
            return (
                f"Plain averages are {first} and {second}, but come from different traffic: the "
                "estimates compare like with like."
            )
        return f"Plain averages, of {first} and {second}, mislead: {_REASONS[self.cause]}."


def confounding(board: Leaderboard, table: Strata, group: int) -> Confounding | None:
    batch, leader = board.batch, board.leader
    if not (batch.recounted[board.place] or batch.stratum[board.place].any()):
        return None
    plain, sd = board.lifetime.belief.mean, board.belief.sd
    shift = (plain - plain[leader]) - (board.rate - board.rate[leader])
    size = np.abs(shift) / np.hypot(sd, sd[leader])
    other = int(np.where(board.prior_driven, -np.inf, board.sign * plain).argmax())
    changes_leader = other != leader and size[other] >= MATERIAL_SHIFT / 2
    if not changes_leader:
        other = board.lead.rival
        if size[other] < MATERIAL_SHIFT:
            return None
    if batch.late[board.place]:
        return Confounding(other, "delay")
    if batch.recounted[board.place]:
        recount = plain - batch.merged[board.place].sum(0).mean
        if abs(recount[other] - recount[leader]) > abs(shift[other]) / 2:
            repeats = table.visitors and table.visitors.count[group] < table.visitors.pulls[group]
            return Confounding(other, "visitors" if repeats else "propensities")
    added = sd**2 - board.lifetime.belief.sd**2
    if shift[other] ** 2 < BEYOND_CHANCE**2 * (added[leader] + added[other]):
        return Confounding(other, None) if changes_leader else None
    by_segment = batch.cells.pulls[board.place].sum(axis=1, keepdims=True)
    return Confounding(other, "segments" if merge_steady(by_segment).any() else "periods")


def noise_sentence(board: Leaderboard) -> str:
    if (dispersion := board.batch.dispersion[board.place]) <= 1:
        return ""
    return (
        "The arms' differences swing from period to period by more than chance allows, so the "
        f"intervals are {dispersion**0.5:.1f} times as wide."
    )


def blocks_a_stop(board: Leaderboard) -> bool:
    """Whether the lead rests on arms that never ran together.

    Arms that were retired before the leader and its rivals began are no longer a choice.
    """
    if not board.apart.any():
        return False
    served = board.batch.cells.pulls[board.place].any(axis=0)
    retired = not served[served[:, board.leader].argmax() :, board.apart].any()
    has_rivals = np.count_nonzero(~board.apart & ~board.prior_driven) > 1
    return not (retired and has_rivals) or (
        board.control is not None and board.apart[board.control]
    )


def no_overlap_phrase(board: Leaderboard) -> str:
    others = listed([board.arms[arm] for arm in board.ranking[board.apart[board.ranking]].tolist()])
    return f"never served alongside {others}"


def overlap_sentence(board: Leaderboard) -> str:
    """Empty unless the leader and its rival seldom ran together, or some arm never did."""
    leader = name(board, board.leader, True)
    if board.apart.any():
        return (
            f"{leader} was {no_overlap_phrase(board)}, so that comparison takes the baseline to "
            "have held still."
        )
    pair = [board.leader, board.lead.rival]
    variance = board.belief.sd[pair] ** 2
    effect = board.batch.comparison.adjustment.design_effect[board.place, pair]
    if (worth := (variance / effect).sum() / variance.sum()) >= THIN_OVERLAP:
        return ""
    return (
        f"{leader} and {name(board, pair[1])} were seldom served together, so their pulls tell "
        f"{percent(worth, 1)} of what they would side by side."
    )
