"""What to serve from now on: the design's split, unless the verdict or a doubt overrules it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from banditcore.arrays import Floats
from banditcore.decision.design_names import FIXED
from banditcore.decision.designs import CONTROL_SHARE, normalised, split, with_floor
from banditcore.decision.leaderboard import Leaderboard, Leaderboards
from banditcore.decision.ranking import stays_nearly_even
from banditcore.decision.stopping import NO_CONTROL
from banditcore.history import History

Basis = Literal["design", "stop", "doubt"]


class Design(NamedTuple):
    """`weights` are the arms' shares of a fixed split."""

    name: str
    floor: float
    weights: Floats


class NextSplit(NamedTuple):
    """`shares` has one value an arm, in the leaderboard's order of `arms`, and adds up to 1."""

    shares: Floats
    design: str
    floor: float
    basis: Basis


class Designs:
    """Each bandit's design: the one declared, or else the nearest to how it has been served."""

    def __init__(self, history: History, leaderboards: Sequence[Leaderboard]) -> None:
        self._history, self._leaderboards = history, leaderboards

    def __getitem__(self, board: Leaderboard) -> Design:
        settings, planned = board.settings, board.settings.planned_split
        names, served = self._as_served[board.boards]
        name, weights = str(names[board.place]), served[board.place]
        if planned is not None and set(planned) <= set(board.arms):
            name = FIXED if len(set(planned.values())) > 1 else "even"
            # An arm that the plan leaves out keeps what it has.
            shares = np.array([planned.get(arm, 0.0) for arm in board.arms])
            rest = weights * (shares == 0)
            weights = rest + normalised(shares) * (1 - rest.sum())
        return Design(settings.design or name, settings.floor, weights)

    @cached_property
    def _as_served(self) -> dict[Leaderboards, tuple[np.ndarray, Floats]]:
        found = {}
        for boards in {board.boards for board in self._leaderboards}:
            evidence = boards.evidence
            served = normalised(evidence.traffic.sum(axis=(1, 2)).clip(0))
            is_steady = ~np.ptp(boards.estimate.stratum, axis=2).any(axis=1) & served.all(axis=1)
            is_steady &= evidence.edges.shape[1] > 2 and not self._history.logs_beliefs
            # A control with next to no traffic would never let the test end.
            of_control = served[np.arange(len(served)), control := boards.decision.control]
            least = min(CONTROL_SHARE, 1 / served.shape[1]) / 3
            is_steady &= (control == NO_CONTROL) | (of_control >= least)
            uneven = np.where(is_steady, FIXED, "thompson")
            # The arms' shares of the buyers say nothing of how the visitors were split.
            is_unknown = bool(self._history.reading.stated.get("among_buyers"))
            is_even = stays_nearly_even(evidence) | is_unknown
            found[boards] = np.where(is_even, "even", uneven), served
        return found


def next_splits(
    boards: Sequence[Leaderboard],
    designs: Designs,
    tolerances: Sequence[float | None],
    in_doubt: Sequence[bool],
) -> list[NextSplit]:
    """One for each of the bandits. Those that are alike are worked out together."""
    own = [designs[board] for board in boards]
    alike = defaultdict(list)
    for at, board in enumerate(boards):
        alike[board.boards, own[at].name, own[at].floor, tolerances[at]].append(at)
    found: dict[int, NextSplit] = {}
    for (batch, name, floor, tolerance), members in alike.items():
        places = [boards[at].place for at in members]
        standing, weights = batch.standing[places], np.array([own[at].weights for at in members])
        is_choice = np.arange(weights.shape[1]) == standing.choice[:, None]
        # In doubt no arm is cut for its figures, and none that seems harmful is given more.
        even = weights if name == FIXED else np.full(weights.shape, 1 / weights.shape[1])
        latest = normalised(batch.evidence.traffic[places, :, -1].sum(axis=1).clip(0))
        shares: dict[Basis, Floats] = {
            "design": split(name, standing, floor, weights),
            "stop": with_floor(is_choice * 1.0, floor),
            "doubt": with_floor(
                normalised(np.where(standing.barred, np.minimum(latest, even), even)), floor
            ),
        }
        stops = standing.stops(tolerance)
        for row, at in enumerate(members):
            basis: Basis = "doubt" if in_doubt[at] else "stop" if stops[row] else "design"
            found[at] = NextSplit(shares[basis][row], name, floor, basis)
    return [found[at] for at in range(len(boards))]
