"""Where the comparison departs from plain averages, or has too little overlap to go on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from banditcore.decision.leaderboard import Leaderboard
from banditcore.inference.merging import merge_steady
from banditcore.text.names import listed
from banditcore.text.numbers import percent
from banditcore.text.rewards import mean_text
from banditcore.verdict.phrases import name

Cause = Literal["delay", "visitors", "propensities", "adjusted", "segments", "periods"]

# Plain averages are worth showing if they move a difference by a standard error, or by half of one
# where that changes the leader. They mislead if chance cannot account for that: Hausman's test.
MATERIAL_SHIFT = 1.0
BEYOND_CHANCE = 2.58
THIN_OVERLAP = 0.1  # of what the same pulls would tell under a steady split

_REASONS: dict[Cause, str] = {
    "delay": "rewards arrive late while the split moves. The estimates allow for that",
    "visitors": "they count a visitor at every visit. The estimates allow for repeats",
    "propensities": "the {arms} went to different kinds of visitor. The estimates allow for that, "
    "from the logged propensities",
    "adjusted": "the estimates allow for the covariates or the cap",
    "segments": "the {arms} went to different segments. The estimates compare them within each",
    "periods": "the {arms} ran at different times, while the baseline moved. The estimates "
    "compare them over the same periods",
}


@dataclass(frozen=True)
class Confounding:
    """Plain averages tell another story of the leader and the `other` arm.

    `cause` is None where chance could account for that.
    """

    other: int
    cause: Cause | None

    def sentence(self, board: Leaderboard) -> str:
        plain = board.logged.mean if board.pulls.any() else board.estimate.lifetime.belief.mean
        first, second = (
            f"{mean_text(plain[arm], board.is_amount)} for {name(board, arm)}"
            for arm in (board.leader, self.other)
        )
        if self.cause is None:
            return (
                f"Plain averages are {first} and {second}, but come from different traffic: the "
                "estimates compare like with like."
            )
        reason = _REASONS[self.cause].format(arms=board.words.arms)
        return f"Plain averages, of {first} and {second}, mislead: {reason}."


def confounding(board: Leaderboard, has_repeats: bool) -> Confounding | None:
    estimate, leader = board.estimate, board.leader
    if not (estimate.stratum.any() or board.is_recounted):
        return None
    plain, sd = board.estimate.lifetime.belief.mean, board.belief.sd
    shift = (plain - plain[leader]) - (board.rate - board.rate[leader])
    size = np.abs(shift) / np.hypot(sd, sd[leader])
    other = int(np.where(board.prior_driven, -np.inf, board.sign * plain).argmax())
    changes_leader = other != leader and size[other] >= MATERIAL_SHIFT / 2
    if not changes_leader:
        other = board.lead.rival
        if size[other] < MATERIAL_SHIFT:
            return None
    if board.is_late:
        return Confounding(other, "delay")
    if board.is_recounted:
        recount = plain - estimate.merged.sum(0).mean
        if abs(recount[other] - recount[leader]) > abs(shift[other]) / 2:
            is_weighted = board.evidence.weighted is not None and board.evidence.weighted[0]
            cause: Cause = "propensities" if is_weighted else "adjusted"
            return Confounding(other, "visitors" if has_repeats else cause)
    added = sd**2 - board.estimate.lifetime.belief.sd**2
    if shift[other] ** 2 < BEYOND_CHANCE**2 * (added[leader] + added[other]):
        return Confounding(other, None) if changes_leader else None
    by_segment = board.evidence.traffic[0].sum(axis=1)[None]
    return Confounding(other, "segments" if merge_steady(by_segment).any() else "periods")


def noise_sentence(board: Leaderboard) -> str:
    if (dispersion := board.estimate.dispersion) <= 1:
        return ""
    return (
        "The differences swing from period to period by more than chance allows, so the "
        f"intervals are {dispersion**0.5:.1f} times as wide."
    )


def blocks_a_stop(board: Leaderboard) -> bool:
    """Whether the lead rests on arms that never ran together.

    Arms that were retired before the leader and its rivals began are no longer a choice.
    """
    if not board.apart.any():
        return False
    served = board.estimate.cells.pulls.sum(axis=0) > 0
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
            f"{leader} was {no_overlap_phrase(board)}, so that comparison assumes that nothing "
            "else changed."
        )
    pair = [board.leader, board.lead.rival]
    variance = board.belief.sd[pair] ** 2
    effect = board.estimate.comparison.adjustment.design_effect[pair]
    if (worth := (variance / effect).sum() / variance.sum()) >= THIN_OVERLAP:
        return ""
    return (
        f"{leader} and {name(board, pair[1])} were seldom served together, so their data tells "
        f"{percent(worth, 1)} of what it would side by side."
    )
