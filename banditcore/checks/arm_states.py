"""What has become of each arm: from the checks' facts, and from when it was served."""

from collections.abc import Iterable, Iterator

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.checks.check import Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import STATES, ArmState, State
from banditcore.checks.roster import EARLY_SHARE
from banditcore.checks.support import lacks_history
from banditcore.history import History
from banditcore.history.periods import RECENT_SHARE, Periods, at, in_time_order

BY_CHANCE = 0.005  # of taking a thinly served arm for late, and again for unserved
BY_CHANCE_A_GROUP = 0.05  # the same for any arm of a group, by Bonferroni's bound

Entered = tuple[State, Integers, Floats]  # arms, and the step at which each entered the state


def arm_states(context: CheckContext, facts: Iterable[Fact]) -> tuple[ArmState, ...]:
    history = context.history
    found: list[Entered] = [
        (fact.state, fact.arms, fact.onsets)
        for fact in facts
        if fact.state and fact.onsets is not None
    ]
    frozen = np.zeros(len(context.group), bool)
    for state, arms, _ in found:
        frozen[arms] |= state == "frozen"
    if not lacks_history(context) and shares_steps(context):
        found += _comings_and_goings(context, frozen)
    states = []
    for state, arms, steps in sorted(found, key=lambda each: STATES.index(each[0])):
        rows = history.rows_at(steps[:, None], arms)[:, 0]
        times = [None] * len(arms) if history.time is None else list(history.time[rows])
        for arm, step, time in zip(arms.tolist(), steps.tolist(), times, strict=True):
            states.append(ArmState(state, history.groups[arm], history.arms[arm], step, time))
    return tuple(states)


def shares_steps(periods: Periods) -> bool:
    """Whether a step is the same moment for every arm, so that their traffic can be compared."""
    history = periods.history
    if not bool(in_time_order(periods).all()):
        return False
    if history.reading.order != "step" or not history.logs_beliefs or periods.sizes.max() == 1:
        return True
    # Own counters rise by one a row, as numbered snapshots do, but end at different numbers.
    first, last = history.step[periods.first], history.step[periods.last]
    counts_rows = (first <= 1) & (last - first == history.updates)
    longest = last == periods.total(last, np.maximum)[periods.group]
    return not (counts_rows.all() and periods.total(longest).max() == 1)


def counts_pulls(history: History) -> bool:
    """False where only the moves of the beliefs stand for the traffic."""
    return not history.logs_beliefs or "pulls" in history.reading.roles


def _comings_and_goings(context: CheckContext, frozen: Flags) -> Iterator[Entered]:
    """At a steady pace, all of n pulls fall in a share s of the traffic with chance s^n."""
    history = context.history
    if context.traffic.known:
        activity = np.diff(context.pulls).clip(0)
    else:
        moved = np.diff(history.belief[context.rows].parameters) != 0
        activity = np.diff(context.rows) * moved.any(axis=0)
    if not activity.shape[1]:
        return
    elapsed = np.pad(context.total(activity).cumsum(axis=1), ((0, 0), (1, 0)))
    elapsed = (elapsed / np.maximum(elapsed[:, -1:], 1e-9))[context.group]
    active, pulls = activity > 0, activity.sum(axis=1)
    first, last = active.argmax(axis=1), active.shape[1] - active[:, ::-1].argmax(axis=1)
    joined, left = at(elapsed, first), at(elapsed, last)
    span = left - joined
    level = np.minimum(BY_CHANCE, BY_CHANCE_A_GROUP / context.sizes[context.group])

    def is_no_chance(silence: Floats) -> Flags:
        share = span / np.maximum(span + silence, 1e-9)
        return share ** np.maximum(pulls - 1, 0) < level

    gone = np.flatnonzero((left <= 1 - RECENT_SHARE) & is_no_chance(1 - left) & ~frozen)
    rows = at(context.rows, last)[gone]
    # Snapshots repeat a belief whether the arm's traffic stopped or only its updates did.
    repeated = (rows < context.last[gone]) & (not counts_pulls(history))
    yield "still", gone[repeated], history.step[rows[repeated]]
    yield "unserved", gone[~repeated], history.step[rows[~repeated]]
    late = np.flatnonzero((joined >= EARLY_SHARE) & is_no_chance(joined))
    rows = at(context.rows, first)[late]
    # The first state of an arm that is not yet in the log is its own start.
    began = history.logs_beliefs & (
        history.step[rows] > context.edges[context.group[late], first[late]]
    )
    yield "late", late, history.step[np.where(began, rows, rows + 1)]
