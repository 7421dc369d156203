"""Arms whose difference from the others changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.checks.drift.facts import ArmChange, Change
from banditcore.checks.drift.late_rewards import as_compared, if_delayed
from banditcore.checks.drift.moves import is_collapse, is_material, measure
from banditcore.checks.drift.stakes import (
    LIKELY,
    better_rival,
    could_change_the_leader,
    graded,
    overturned_lately,
    same_leader,
)

# Set by simulation, as the least that keeps false alarms under 5% over daily looks.
INTERACTION_MARGIN = 2.0  # added to the χ² that an arm needs against its own past
CONFIRMED = 3.0  # standard errors against the other arms, once its own past has placed the change
STEADY = 2.0  # standard errors within which the other arms held still
UNEXPLAINED = 1.5  # standard errors that must be left under every delay of the rewards
MOSTLY = 2 / 3  # of a change. A fitted delay lacks its long tail, so it may leave up to this
RIVAL_SUSPECT = 1 / 3  # of the clearest χ²: one of three equal arms gives each other a quarter
MAX_CHANGES = 12  # a bandit, to bound the cost
MAX_APART = 3  # more changes than these are one finding


@dataclass(frozen=True, eq=False)
class _Suspects:
    """One row an arm. `chi_square` is against the other arms, and 0 where nothing was found."""

    inside: Flags
    chi_square: Floats


class _Size(NamedTuple):
    level: float
    or_late: bool = False  # late rewards fit as well, and would undermine the ranking too


def changed_differences(
    context: CheckContext, cells: Cells, threshold: Floats
) -> Iterator[ArmChange]:
    """`threshold` is the χ² that each arm needs against its own past."""
    suspects = _suspects(cells, threshold)
    for bandit in np.flatnonzero(cells.total(suspects.chi_square)).tolist():
        rows = slice(*cells.bounds[bandit : bandit + 2])
        own = _Suspects(suspects.inside[rows], suspects.chi_square[rows])
        facts = list(_one_by_one(context, cells.select(bandit), own, threshold[rows]))
        facts.sort(key=lambda fact: fact.change.move.step)
        large = [fact for fact in facts if fact.severity != "note"]
        small = [fact for fact in facts if fact.severity == "note"]
        yield from large if len(large) <= MAX_APART else [ArmChange.merged(large)]
        yield from [ArmChange.merged(small)] if small else []


def _suspects(cells: Cells, threshold: Floats) -> _Suspects:
    """An arm's own past places a change more sharply, but only while the others hold still."""
    against, own = cells.against_rest, cells.own
    found, past = against.strongest(), own.strongest()
    chi_square = against.evidence(found.inside)
    chi_square *= chi_square >= threshold + INTERACTION_MARGIN
    broke = own.evidence(past.inside) >= threshold
    if not broke.any():
        return _Suspects(found.inside, chi_square)
    apart = (against.z(past.inside) * np.sign(own.z(past.inside))).clip(0)
    apart = against.allowing_for_noise(apart**2, past.inside)
    broke &= (apart >= CONFIRMED**2) & (np.abs(cells.others.z(past.inside)) < STEADY)
    inside = np.where(broke[:, None], past.inside, found.inside)
    return _Suspects(inside, np.maximum(chi_square, apart * broke))


def _one_by_one(
    context: CheckContext, whole: Cells, suspects: _Suspects, threshold: Floats
) -> Iterator[ArmChange]:
    """Each changed arm is set aside before the next is sought, since it drags the others' level."""
    cells, reported = whole, set()
    for _ in range(MAX_CHANGES):
        if not suspects.chi_square.any():
            return
        # The clearest suspect places the change. Of the arms that fit it, blame the one that moved.
        first = suspects.chi_square.argmax()
        inside = np.broadcast_to(suspects.inside[first], suspects.inside.shape)
        z = cells.against_rest.z(inside)
        moved = cells.own.contrast(inside)[0] * np.sign(z)
        row = int(np.where(z**2 >= RIVAL_SUSPECT * z[first] ** 2, moved, -np.inf).argmax())
        if not (size := _unexplained_size(context, cells, row, inside)).level:
            return
        own, lasts = np.arange(len(cells.arms))[:, None] == row, inside[row, -1]
        if lasts or row not in reported:
            yield _fact(context, whole, cells, row, inside[row], *size)
        # After one excursion an arm stays in, less those periods: it may have changed for good too.
        cells = cells.only(~own if lasts or row in reported else ~(own & inside))
        reported.add(row)
        suspects = _suspects(cells, threshold)


def _unexplained_size(context: CheckContext, cells: Cells, row: int, inside: Flags) -> _Size:
    """The change in the arm's level, or 0 if late rewards or a shared shift could be behind it."""
    effect, error = (each[row] for each in cells.against_rest.contrast(inside))
    sign = np.sign(effect)
    # A shift that adds the same to every arm changes their ratios, and not their differences.
    shifted = replace(cells, additive=True).against_rest.z(inside)[row]
    if cells.squares is not None and sign * shifted < CONFIRMED:
        return _Size(0.0)
    if context.history.has_running_totals and _rests_on_one_row(context, cells, row, inside[row]):
        return _Size(0.0)

    def left_under(delayed: Cells) -> float:
        return float(sign * delayed.against_rest.contrast(inside)[0][row])

    found, guesses = as_compared(context, cells), list(if_delayed(context, cells))
    size = min(abs(effect), left_under(found))
    excuses = [each for each in guesses if left_under(each) < UNEXPLAINED * error]
    # A delay that the comparison did not find is an excuse only if the leader stays either way.
    readings = [cells.only(inside[row] == inside[row, -1]), *excuses]
    is_in_doubt = bool(excuses) and size >= max(CONFIRMED * error, abs(effect) * MOSTLY)
    is_in_doubt = is_in_doubt and (
        overturned_lately(context, found, cells, row, inside[row], -LIKELY)
        or not all(same_leader(context, found, each) for each in readings)
    )
    if not is_in_doubt:
        size = min([size, *map(left_under, guesses)])
    return _Size(float(sign * size) if size >= UNEXPLAINED * error else 0.0, is_in_doubt)


def _rests_on_one_row(context: CheckContext, cells: Cells, row: int, inside: Flags) -> bool:
    """Totals that were read at different moments differ for a row, though never by a collapse."""
    if is_collapse(
        context, cells, measure(context, cells, np.arange(len(cells.arms)) == row, inside)
    ):
        return False
    stream = cells.against_rest[[row]]
    sign = np.sign(stream.z(inside[None])[0])
    odd = np.where(inside, sign * stream.excess[0], -np.inf).argmax()
    rest = cells.only(np.arange(len(inside)) != odd).against_rest[[row]]
    return bool(sign * rest.z(inside[None])[0] < CONFIRMED)


def _fact(
    context: CheckContext,
    whole: Cells,
    cells: Cells,
    row: int,
    inside: Flags,
    size: float,
    or_late: bool,
) -> ArmChange:
    own = np.arange(len(cells.arms)) == row
    move, rest = (measure(context, cells, rows, inside) for rows in (own, ~own))
    valid = inside if move.until is None else ~inside
    # Judged on the valid periods, an arm gains from a lasting rise, or from leaving out a dip.
    gains = (context.history.sign * size > 0) == (move.until is None)
    undermines, behind = could_change_the_leader(context, whole, row, valid, gains)
    undermines |= or_late or overturned_lately(context, whole, whole, row, inside)
    falls = move.until is None and not gains
    rival = better_rival(context, whole, row, move) if falls and behind else None
    own_collapse = is_collapse(context, cells, move) and not is_collapse(context, cells, rest)
    collapsed = move.until is None and own_collapse
    matters = undermines or is_material(context, size, move.before)
    change = Change(int(cells.arms[row]), move, rest, size)
    return replace(graded(context, change, matters, collapsed, undermines, rival), or_late=or_late)
