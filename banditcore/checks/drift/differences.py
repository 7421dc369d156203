"""Arms whose difference from the others changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from banditcore.arrays import Flags, Floats, sum_by
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.checks.drift.facts import ArmChange, Change
from banditcore.checks.drift.late_rewards import as_compared
from banditcore.checks.drift.moves import (
    BEYOND_NOISE,
    CLEARLY_FITS,
    MIN_MISSING,
    is_collapse,
    is_material,
    measure,
)

# Set by simulation, as the least that keeps false alarms under 5% over daily looks.
INTERACTION_MARGIN = 2.0  # added to the χ² that an arm needs against its own past
CONFIRMED = 3.0  # standard errors against the other arms, once its own past has placed the change
STEADY = 2.0  # standard errors within which the other arms held still
RIVAL_SUSPECT = 1 / 3  # of the clearest χ²: one of three equal arms gives each other a quarter
MAX_CHANGES = 12  # a bandit, to bound the cost
MAX_APART = 3  # more changes than these are one finding


@dataclass(frozen=True, eq=False)
class _Suspects:
    """One row an arm. `chi_square` is against the other arms, and 0 where nothing was found."""

    inside: Flags
    chi_square: Floats


def changed_differences(
    context: CheckContext, cells: Cells, threshold: Floats
) -> Iterator[list[ArmChange]]:
    """Each bandit's, oldest first. `threshold` is the χ² that an arm needs against its own past."""
    suspected = _suspects(context, cells, threshold).chi_square + _dead_cells(cells).any(axis=1)
    for bandit in np.flatnonzero(cells.total(suspected)).tolist():
        own = threshold[cells.bounds[bandit] : cells.bounds[bandit + 1]]
        yield sorted(_one_by_one(context, cells.select(bandit), own), key=lambda f: f.step or 0)


def gathered(facts: list[ArmChange]) -> list[ArmChange]:
    """One finding for the small changes, and one for the large if they are many."""
    large = [fact for fact in facts if fact.severity != "note"]
    small = [fact for fact in facts if fact.severity == "note"]
    large = large if len(large) <= MAX_APART else [ArmChange.merged(large)]
    return large + ([ArmChange.merged(small)] if small else [])


def _dead_cells(cells: Cells) -> Flags:
    """No rewards at all, where the other arms call for many. No noise does that, however often."""
    own, others = cells.own, cells.others
    level = 1 + others.excess / np.where(others.weight > 0, others.weight, np.inf)
    size = own.variance.sum(1, keepdims=True) / np.maximum(own.weight.sum(1, keepdims=True), 1e-300)
    missing = own.weight * level.clip(0, 1) / np.maximum(size, cells.reward_size)
    silent = (cells.sums == 0) & (others.weight > 0) & (not cells.additive)
    # An outage is as long whether the log counts hours or days, so neighbours are added up.
    run = np.cumsum(np.pad(cells.sums != 0, ((0, 0), (1, 0)), constant_values=True))
    run = run.reshape(len(silent), -1)[:, 1:]
    return silent & (sum_by(run.ravel(), (missing * silent).ravel())[run] >= MIN_MISSING)


def _suspects(context: CheckContext, cells: Cells, threshold: Floats) -> _Suspects:
    """An arm's own past places a change more sharply, but only while the others hold still."""
    against, own = cells.against_rest, cells.own
    found, past = against.strongest(), own.strongest()
    # A steep change passes for noise around itself. If the estimate allowed for no such noise,
    # neither may this, or nothing would count it.
    plain = found.chi_square / BEYOND_NOISE
    for row in np.flatnonzero(plain >= threshold).tolist():
        board = context.boards[context.group[cells.arms[row]]]
        plain[row] /= max(float(board.estimate.variance_factor), 1)
    chi_square = np.maximum(against.evidence(found.inside), plain)
    chi_square *= chi_square >= threshold + INTERACTION_MARGIN
    broke = own.evidence(past.inside) >= threshold
    if not broke.any():
        return _Suspects(found.inside, chi_square)
    apart = (against.z(past.inside) * np.sign(own.z(past.inside))).clip(0)
    apart = against.allowing_for_noise(apart**2, past.inside)
    broke &= (apart >= CONFIRMED**2) & (np.abs(cells.others.z(past.inside)) < STEADY)
    # A moving baseline can pull that window away from where the differences changed.
    fits_as_well = against.z(past.inside) ** 2 >= against.z(found.inside) ** 2 - CONFIRMED**2
    inside = np.where(
        (broke & (fits_as_well | (chi_square == 0)))[:, None], past.inside, found.inside
    )
    return _Suspects(inside, np.maximum(chi_square, apart * broke))


def _one_by_one(context: CheckContext, cells: Cells, threshold: Floats) -> Iterator[ArmChange]:
    """Each change is set aside before the next is sought, since it drags the others' level."""
    rows, reported = np.arange(len(cells.arms))[:, None], set()
    dead = _dead_cells(cells) & (not context.boards[context.group[cells.arms[0]]].is_late)
    for row in np.flatnonzero(dead.any(axis=1)).tolist():
        # A period with too few pulls to tell goes with the dead one before it.
        silent, idle = cells.sums[row] == 0, cells.pulls[row] == 0
        run = np.cumsum(~silent)
        runs = [(run == each) & silent for each in np.unique(run[dead[row]])]
        spans = [each & (each[-1] | ~idle) for each in runs if (~silent)[: each.argmax() + 1].any()]
        others = np.any([np.zeros_like(silent), *spans], axis=0)
        facts = [_fact(context, cells.only(~(others & ~each)), row, each, -1.0) for each in spans]
        if dips := [each for each in facts if each.until is not None]:
            yield replace(dips[0], moves=tuple(each.change.move for each in dips))
        yield from (each for each in facts if each.until is None)
        # An outage begins and ends in the middle of the periods beside it.
        touched = np.convolve(others, np.ones(3))[1:-1] > 0
        cells = cells.only(~((rows == row) & (touched | others[-1])))
    for _ in range(MAX_CHANGES):
        if not (suspects := _suspects(context, cells, threshold)).chi_square.any():
            return
        # The clearest suspect places the change. Of the arms that fit it, blame the one that moved.
        first = suspects.chi_square.argmax()
        inside = np.broadcast_to(suspects.inside[first], suspects.inside.shape)
        z = cells.against_rest.z(inside)
        moved = cells.own.contrast(inside)[0] * np.sign(z)
        row = int(np.where(z**2 >= RIVAL_SUSPECT * z[first] ** 2, moved, -np.inf).argmax())
        if not (size := _unexplained_size(context, cells, row, inside)):
            return
        own, lasts = rows == row, inside[row, -1]
        if lasts or row not in reported:
            yield _fact(context, cells, row, inside[row], size)
        # After one excursion an arm stays in, less those periods: it may have changed for good too.
        cells = cells.only(~own if lasts or row in reported else ~(own & inside))
        reported.add(row)


def _unexplained_size(context: CheckContext, cells: Cells, row: int, inside: Flags) -> float:
    """The change in the arm's level, or 0 if some other reading of the cells shows none."""
    effect = cells.against_rest.contrast(inside)[0][row]
    # A shift that adds the same to every arm changes their ratios, and not their differences.
    readings = [replace(cells, additive=True), as_compared(context, cells)]
    move = measure(context, cells, np.arange(len(cells.arms)) == row, inside[row])
    if context.history.has_running_totals and not is_collapse(context, cells, move):
        # Totals that were read at different moments differ for one row.
        odd = np.where(inside[row], np.sign(effect) * cells.against_rest.excess[row], -np.inf)
        readings.append(cells.only(np.arange(len(odd)) != odd.argmax()))
    holds = all(
        np.sign(effect) * each.against_rest.z(inside)[row] >= CONFIRMED for each in readings
    )
    return float(effect) if holds else 0.0


def _fact(context: CheckContext, cells: Cells, row: int, inside: Flags, size: float) -> ArmChange:
    own = np.arange(len(cells.arms)) == row
    move, rest = (measure(context, cells, rows, inside) for rows in (own, ~own))
    collapsed = is_collapse(context, cells, move) and not is_collapse(context, cells, rest)
    against = cells.against_rest[[row]]
    is_gradual = (
        move.until is None
        and not move.has_stopped
        and (against.suddenness()[0] * against.z(inside[None])[0] ** 2 <= -CLEARLY_FITS)
    )
    change = Change(int(cells.arms[row]), move, rest, size, bool(is_gradual))
    return ArmChange.of(context, change, is_material(context, size, move.before), collapsed)
