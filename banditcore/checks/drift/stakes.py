"""What one arm's change means for the ranking and for the traffic."""

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.checks.drift.facts import ArmChange, Change, Rival
from banditcore.checks.drift.moves import Move
from banditcore.checks.finding import RateChange, Severity

# Standard errors. The leaderboard's leader is rarely one behind here, and two is the usual proof.
LIKELY, CLEAR = 1.0, 2.0
FAVOURED_SHARE, FAVOURED_RATIO = 0.3, 1.2  # of recent traffic, and to an equal share; conventions


def could_change_the_leader(
    context: CheckContext, cells: Cells, row: int, valid: Flags, gains: bool
) -> tuple[bool, bool]:
    """Whether the `valid` periods alone could give another leader, and whether the arm trails."""
    overall, since = (_lead(context, each, row) for each in (cells, cells.only(valid)))
    if gains:
        return overall < LIKELY and since > -CLEAR, since < 0
    return overall > -LIKELY and since < CLEAR, since < 0


def overturned_lately(
    context: CheckContext, overall: Cells, cells: Cells, row: int, inside: Flags, by: float = 0.0
) -> bool:
    """Whether the later half of a lasting change puts the arm on the other side of its best rival.

    A gradual change, such as novelty wearing off, has gone further than its window's average.
    `by` is in standard errors: below 0, merely coming that close counts.
    """
    if not inside[-1]:
        return False
    pulls = cells.pulls.sum(axis=0) * inside
    later = cells.only(2 * pulls.cumsum() > pulls.sum())
    side = np.sign(_lead(context, overall, row))
    return bool(side * _lead(context, later, row) < -by)


def same_leader(context: CheckContext, cells: Cells, other: Cells) -> bool:
    """False where the leader of `cells` is likely behind in the `other` reading of them."""
    mean, error = cells.standing()
    leader = int(np.where(np.isfinite(error), context.history.sign * mean, -np.inf).argmax())
    return not _lead(context, other, leader) < -LIKELY


def _lead(context: CheckContext, cells: Cells, row: int) -> float:
    """Over its closest rival that was served, in standard errors."""
    mean, error = cells.standing()
    rivals = np.isfinite(error) & (np.arange(len(mean)) != row)
    leads = (
        context.history.sign * (mean[row] - mean) / np.maximum(np.hypot(error, error[row]), 1e-300)
    )
    return float(leads.min(initial=np.inf, where=rivals))


def better_rival(context: CheckContext, cells: Cells, row: int, move: Move) -> Rival | None:
    """An arm whose average probably beats this one's new mean, while this one is still favoured."""
    favoured = max(FAVOURED_SHARE, FAVOURED_RATIO / len(cells.arms))
    if context.recent_share[cells.arms[row]] < favoured:
        return None
    sign, mean = context.history.sign, cells.mean[:, 0]
    at_least = sign * mean - LIKELY * cells.standing()[1]
    at_least[row] = -np.inf
    best = int(at_least.argmax())
    beats = at_least[best] > sign * move.after
    return Rival(int(cells.arms[best]), float(mean[best])) if beats else None


def graded(
    context: CheckContext,
    change: Change,
    matters: bool,
    collapsed: bool,
    undermines: bool,
    rival: Rival | None,
) -> ArmChange:
    move, name = change.move, context.history.arms[change.arm]
    fallen = rival is not None and (undermines or collapsed)
    severity: Severity = "problem" if collapsed or fallen else "warning" if matters else "note"
    latest = RateChange(
        name, move.step, move.before, move.after, move.pulls, move.after * move.pulls
    )
    return ArmChange(
        arms=np.array([change.arm]),
        kind="fallen-leader" if fallen else "small" if severity == "note" else "change",
        severity=severity,
        step=move.step,
        until=move.until,
        changes=(latest,) if move.until is None else (),
        undermines_ranking=undermines,
        onsets=np.array([move.step]),
        change=change,
        rival=rival if fallen else None,
    )
