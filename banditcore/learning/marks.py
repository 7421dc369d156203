"""Where on each arm's path a finding began."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from banditcore.attention import by_attention
from banditcore.bandit import Bandit
from banditcore.geometry.paths import Mark, Paths, measure_paths
from banditcore.learning.shifts import lacks_pulls, mean_shifts

# Worst first. An arm is "flagged" when a warning is about it, but not about its learning.
FAULTS = ("frozen", "reset", "surprised", "flagged", "still", "unserved")
# Arms come and go in a sound bandit, so these two need not be faults.
QUIET = ("still", "unserved")
# For these, the checks give the step of the last update, and for the rest that of the first.
_ENDINGS = ("frozen", *QUIET)


def marked_paths(bandit: Bandit, paths: Paths | None = None) -> Paths:
    """The bandit's paths, with a mark for each state that the checks give an arm, worst first."""
    history = bandit.history
    place = {name: arm for arm, name in enumerate(history.arms)}
    found: dict[tuple[int, float], tuple[str, str]] = {}
    for name, step, state, title in sorted(_faults(bandit), key=lambda each: FAULTS.index(each[2])):
        if name in place:
            since = history.step[history.first[place[name]]] if step is None else step
            found.setdefault((place[name], float(since)), (state, title))
    arms = [arm for arm, _ in found]
    steps = [
        step if state in _ENDINGS else np.nextafter(step, -np.inf)
        for (_, step), (state, _) in found.items()
    ]
    rows = history.rows_at(np.reshape(steps, (-1, 1)), arms)[:, 0]
    # What was so from the start is marked at the first update, since every arm shares the prior.
    flagged = np.array([state == "flagged" for state, _ in found.values()], bool)
    rows += flagged & (rows == history.first[arms]) & (history.updates[arms] > 0)
    marks = (
        Mark(arm, row, step, *about)
        for ((arm, step), about), row in zip(found.items(), rows.tolist(), strict=True)
    )
    return replace(paths or measure_paths(history), marks=tuple(marks))


def _faults(bandit: Bandit) -> Iterator[tuple[str, float | None, str, str]]:
    titles = {(finding.arm, finding.step): finding.title for finding in bandit.faults}
    for each in bandit.checkup.arm_states:
        if each.state in FAULTS:
            title = "" if each.state in QUIET else titles.get((each.arm, each.step), "")
            yield each.arm, each.step, each.state, title
    if lacks_pulls(bandit.history):
        for arm, step in mean_shifts(bandit.history):
            yield bandit.history.arms[arm], step, "surprised", ""
    for finding in bandit.faults:
        if finding.arm is not None:
            yield finding.arm, finding.step, "flagged", finding.title


def flagged_first(paths: Paths, arms: Sequence[int], limit: int) -> tuple[int, ...]:
    """The flagged arms and then `arms`, with room kept for the first two of those."""
    evidence = paths.history.belief[paths.history.last].evidence
    # In the order in which Curves names them.
    marks = sorted(paths.marks, key=lambda mark: (FAULTS.index(mark.state), -evidence[mark.arm]))
    flagged = dict.fromkeys(mark.arm for mark in marks if mark.state not in QUIET)
    # Arms that come and go are routine in a large bandit, and must not crowd out the rest.
    quiet = [mark.arm for mark in marks if mark.state in QUIET][: limit // 4]
    order = [*list(flagged)[: max(limit - 2, 1)], *arms[:2], *quiet, *arms]
    return tuple(dict.fromkeys(order))[:limit]


def arms_to_draw(bandit: Bandit, paths: Paths, limit: int) -> tuple[int, ...]:
    return flagged_first(paths, by_attention(bandit), limit)
