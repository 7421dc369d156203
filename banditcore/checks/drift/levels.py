"""Changes in a bandit's overall level: shared by its arms, or of one with nearly all traffic."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from banditcore.arrays import Flags
from banditcore.checks.check import Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.drift.cells import Cells
from banditcore.checks.drift.facts import ArmChange, Change, SharedMove, YoungDays, better_rival
from banditcore.checks.drift.late_rewards import are_conversions, as_compared, longest_delay
from banditcore.checks.drift.moves import (
    BEYOND_NOISE,
    CLEAR,
    CLEARLY_FITS,
    COLLAPSE,
    MIN_MISSING,
    NO_REWARDS,
    Move,
    is_collapse,
    is_material,
    measure,
)
from banditcore.inference.changepoints import EACH_PERIOD

MAX_COLLAPSES = 2  # a third makes a rhythm, such as weekends
DOMINANT_SHARE = 0.75  # of what the bandit's pulls say about a change; a convention
ORDINARY_SWING = 0.3  # of the mean: baselines move this much with weekends and seasons
YOUNG_SHARE = 1 / 3  # of the log: a mild fade over more than this is a trend
WEEK = np.timedelta64(7, "D")


class _Window(NamedTuple):
    cells: Cells  # without the other collapses
    inside: Flags
    chi_square: float


def changed_level(
    context: CheckContext, cells: Cells, threshold: float, collapses_only: bool
) -> Iterator[Fact]:
    """For one bandit: its collapses, and the clearest change in what is left."""
    windows = _collapses(context, cells, threshold)
    if not collapses_only and not any(each.inside[-1] for each in windows):
        rest = cells.only(~_union(cells, windows))
        found = rest.pooled.strongest()
        chi_square = rest.pooled.evidence(found.inside)[0]
        if chi_square >= threshold:
            windows.append(_Window(rest, found.inside[0], chi_square))
    facts = (_fact(context, each) for each in sorted(windows, key=lambda w: w.inside.argmax()))
    yield from filter(None, facts)


def _collapses(context: CheckContext, cells: Cells, threshold: float) -> list[_Window]:
    """All are found before any is judged, or each would pass for the noise around the other."""
    found: list[_Window] = []
    ratio, rest = COLLAPSE**-context.history.sign, cells
    everyone = np.ones(len(cells.arms), bool)
    while not cells.additive and len(found) <= MAX_COLLAPSES:
        best = rest.pooled.strongest(ratio)
        if best.chi_square[0] < threshold:
            break
        inside, taken = best.inside[0], _union(cells, found)
        if not is_collapse(context, rest, measure(context, rest, everyone, inside)):
            break
        rest = rest.only(~inside)
        # What borders on a collapse is its onset or its recovery.
        if not np.convolve(taken, np.ones(3))[1:-1][inside].any():
            found.append(_Window(cells, inside, best.chi_square[0]))
    if len(found) > MAX_COLLAPSES:
        found = [each for each in found if each.inside[-1] and _is_empty(each)]
    judged = []
    for window in found:
        own = cells.only(window.inside | ~_union(cells, found))
        worth = own.pooled.evidence(window.inside[None], EACH_PERIOD)
        if worth[0] >= threshold or (
            _is_empty(window) and window.chi_square >= BEYOND_NOISE * threshold
        ):
            judged.append(_Window(own, window.inside, max(worth[0], threshold)))
    return judged


def _union(cells: Cells, windows: list[_Window]) -> Flags:
    return np.any([np.zeros(cells.pulls.shape[1], bool), *(w.inside for w in windows)], axis=0)


def _is_empty(window: _Window) -> bool:
    expected = window.cells.pooled.weight[0, window.inside].sum()
    return bool(window.cells.sums[:, window.inside].sum() <= NO_REWARDS * expected)


def _has_stopped(window: _Window) -> bool:
    """No rewards at all, after a first period that an outage may have begun in the middle of."""
    inside = window.inside.copy()
    if np.count_nonzero(window.cells.pooled.weight[0, inside]) > 1:
        inside[inside.argmax()] = False
    stream = window.cells.pooled[:, inside]
    expected = stream.weight.sum() ** 2 / max(stream.variance.sum(), 1e-300)
    return bool(expected >= MIN_MISSING and _is_empty(window._replace(inside=inside)))


def _is_empty_at_the_end(window: _Window) -> bool:
    silent_since = window.cells.sums.sum(axis=0)[::-1].cumsum()[::-1] == 0
    at_the_end = silent_since.any() and _has_stopped(window._replace(inside=silent_since))
    return bool(at_the_end) or _is_empty(window)


def _fact(context: CheckContext, window: _Window) -> Fact | None:
    cells, inside, chi_square = window
    z = float(cells.pooled.z(inside[None])[0])
    move = measure(context, cells, np.ones(len(cells.arms), bool), inside)
    lasts, collapsed = move.until is None, is_collapse(context, cells, move)
    suddenness = float(cells.pooled.suddenness()[0]) if lasts else np.inf
    # A fade counts as noise around a step, so `step_fit` compares the shapes at face value.
    sudden, step_fit = suddenness * chi_square, suddenness * z**2
    row, dominant = _chief_arm(cells, inside)
    # A move is shared only if it shows without each arm in turn.
    without_each = np.sign(z) * cells.others.z(np.broadcast_to(inside, cells.pulls.shape))
    shared = without_each.min() >= CLEAR
    alone = dominant and not shared and without_each[row] < CLEAR
    if not (shared or alone or collapsed):
        return None
    board = context.boards[context.group[cells.arms[0]]]
    delay, is_late = board.settings.delay, board.boards.evidence.may_be_late
    if lasts and z > 0 and is_late and delay != 0 and are_conversions(cells):
        is_told = shared and not collapsed and not context.history.has_running_totals
        if not is_told and (context.history.has_running_totals or delay or sudden < CLEARLY_FITS):
            return None  # the rate climbs like this by itself, as late conversions catch up
    if np.sign(z) * as_compared(context, cells).pooled.z(inside[None])[0] < CLEAR:
        return None

    young = lasts and z < 0 and _may_be_young(context, cells, move, collapsed)
    fades = step_fit <= -CLEARLY_FITS
    # Later visitors have had fewer visits in which to succeed, so only a full stop is a fault.
    if context.history.reading.has_cohorts and lasts and z < 0 and not _is_empty_at_the_end(window):
        young = fades = True
    unclear = collapsed and step_fit < CLEARLY_FITS and not _is_empty(window)
    fades |= bool(delay)
    if young and (fades or unclear) and (delay or not _has_stopped(window)):
        return YoungDays(
            arms=cells.arms,
            kind="young",
            severity="note" if fades else "warning",
            scope="group",
            step=move.step,
            move=move,
        )
    young &= collapsed or suddenness <= 0
    if alone:
        return _of_one_arm(context, window, row, sudden, young)
    return SharedMove(
        arms=cells.arms,
        kind="together",
        severity="problem" if collapsed and lasts else "note",
        voids=collapsed and lasts and _is_empty_at_the_end(window),
        scope="group",
        step=move.step,
        until=move.until,
        move=move,
        collapsed=collapsed,
        gradual=sudden <= -CLEARLY_FITS,
        may_be_young=young,
    )


def _chief_arm(cells: Cells, inside: Flags) -> tuple[int, bool]:
    """The row that says most about a change, and whether it says nearly all."""
    before, after = ((cells.own.weight * side).sum(axis=1) for side in (~inside, inside))
    information = before * after / np.maximum(before + after, 1e-300)
    return int(information.argmax()), bool(information.max() >= DOMINANT_SHARE * information.sum())


def _may_be_young(context: CheckContext, cells: Cells, move: Move, collapsed: bool) -> bool:
    """Running totals count a reward when it arrives, so only other logs can still be filling."""
    if context.history.has_running_totals or not are_conversions(cells):
        return False
    edges = cells.edges[0]
    length = edges[-1] - move.step
    is_declared = context.boards[context.group[cells.arms[0]]].settings.delay is not None
    brief = collapsed or is_declared or length <= YOUNG_SHARE * np.ptp(edges)
    return bool(brief and length < longest_delay(context, cells))


def _of_one_arm(
    context: CheckContext, window: _Window, row: int, sudden: float, young: bool
) -> Fact:
    """A lone or dominant arm has only its own past to be compared with."""
    cells, inside, _ = window
    arm = int(cells.arms[row])
    move = measure(context, cells, np.arange(len(cells.arms)) == row, inside)
    level = (move.after - move.before) / cells.unit[row, 0]
    change = Change(arm, move, None, level, gradual=sudden <= -CLEARLY_FITS)
    times = context.times_at(np.array([cells.edges[0, 0], move.step]), context.group[arm])
    # A first weekend looks like a break too, until the log has seen a whole week.
    seasoned = times is None or bool(times[1] - times[0] >= WEEK)
    overtaken = seasoned and better_rival(context, change) is not None
    is_break = len(cells.arms) == 1 or overtaken or (sudden > 0 and abs(level) > ORDINARY_SWING)
    matters = is_break and is_material(context, level, move.before)
    collapsed = is_collapse(context, cells, move)
    apart = np.sign(level) * as_compared(context, cells).against_rest[[row]].z(inside[None])[0]
    is_its_own = apart >= CLEAR or collapsed or (matters and overtaken and sudden >= CLEARLY_FITS)
    fact = ArmChange.of(context, change, matters, collapsed)
    return replace(fact, may_be_young=young, may_be_the_baseline=not is_its_own)
