"""The sentence that each Fisher view opens with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from banditcore.bandit import Bandit
from banditcore.checks import Finding
from banditcore.checks.arm_states import counts_pulls
from banditcore.checks.builder import moment
from banditcore.families.beliefs import Beliefs
from banditcore.geometry.comparison import OVERLAPPING, Comparison
from banditcore.geometry.paths import Mark, Paths
from banditcore.learning.marks import QUIET
from banditcore.learning.shifts import lacks_pulls
from banditcore.learning.states import STATES, Learning
from banditcore.text.names import listed, quoted, short_names
from banditcore.text.numbers import percent, rate_text, significant

STATE_LABELS = {state: state for state in STATES} | {
    "still": "not moving",
    "unserved": "no longer served",
}
# Of one arm and of several. The last word leads to the moment, where the arms share one.
_PREDICATES = {
    "frozen": ("is frozen", "are frozen", "since"),
    "reset": ("was reset", "were reset", "at"),
    "surprised": (
        "was surprised by a change in its rewards",
        "were surprised by changes in their rewards",
        "at",
    ),
    "flagged": ("is flagged by a check", "are flagged by a check", ""),
    "still": ("stopped moving", "stopped moving", "at"),
    "unserved": ("is no longer served", "are no longer served", "since"),
    "learning": ("is still learning", "are still learning", ""),
    "settled": ("has settled", "have settled", ""),
}
_Z_95 = 1.96


def when(paths: Paths, step: float, preposition: str = "") -> str:
    """A date where the log has them, and else the step. "At" becomes "on" before a bare date."""
    clock = paths.clock
    if clock.times is None:
        text = f"{'step' if paths.history.has_clock else 'row'} {step:,.15g}"
    else:
        text = moment(clock.times[int(clock.place(step))], clock.times[-1] - clock.times[0])
        if preposition == "at" and ":" not in text:
            preposition = "on"
    return f"{preposition} {text}".lstrip()


def window_opening(paths: Paths, since: float, until: float) -> str:
    """How a sentence about a window begins: with nothing, for the whole log."""
    if np.isinf(since):
        return "" if np.isinf(until) else f"Up to {_exactly(paths, until)}: "
    return f"From {_exactly(paths, since)} to {_exactly(paths, until)}: "


def _exactly(paths: Paths, step: float) -> str:
    if np.isinf(step):
        return "the end"
    if (times := paths.clock.times_at([step])) is None:
        return when(paths, step)
    time = pd.Timestamp(times[0])
    return f"{time.day} {time:%b %Y %H:%M}".removesuffix(" 00:00")


def curves_answer(learning: Learning) -> str:
    names, states = learning.paths.history.arms, learning.states[learning.order]
    sentences = []
    for number in np.unique(states):
        arms = learning.order[states == number]
        one, several, preposition = _PREDICATES[STATES[number]]
        subject = listed([names[arm] for arm in arms], opening=True)
        sentence = f"{subject} {one if len(arms) == 1 else several}"
        if preposition:
            moments = {
                when(learning.paths, learning.marks[arm].step, preposition) for arm in arms[:20]
            }
            if len(moments) == 1 and len(arms) <= 20:
                sentence += f"{',' if preposition == 'since' else ''} {moments.pop()}"
        if STATES[number] == "settled" and not learning.well_known[arms].any():
            lacking = "traffic" if counts_pulls(learning.paths.history) else "new evidence"
            sentence += f", for want of {lacking}"
        if STATES[number] == "still":
            sentence += ": the log cannot tell whether traffic or updates stopped"
        sentences.append(f"{sentence}.")
    return " ".join(sentences)


def not_checked(learning: Learning) -> list[str]:
    """What `curves_answer` could not take into account, and what to log for it."""
    sentences = []
    if lacks_pulls(learning.paths.history):
        sentences.append(
            "The log has no pulls, so the evidence in σ stands in for them. Only a large change "
            "in an arm's mean shows, and the Overview cannot check for one. Add a pulls column."
        )
    elif not learning.bandit.periods.traffic.known:
        sentences.append(
            "Decay hides what each update added, so changes in the arms' rates were not checked. "
            "Add pulls and successes columns."
        )
    if not learning.shares_steps:
        sentences.append(
            "The arms share no clock, so the log cannot tell which of them are still served. Add "
            "a time or step column that all arms share."
        )
    return sentences


def unsaid_findings(learning: Learning) -> list[Finding]:
    """The warnings that `curves_answer` does not already state."""
    names = learning.paths.history.arms
    said = {
        (names[arm], mark.step) for arm, mark in learning.marks.items() if mark.state != "flagged"
    }
    return [finding for finding in learning.findings if (finding.arm, finding.step) not in said]


def unfair_comparison(bandit: Bandit) -> str:
    """Where the verdict finds that the arms' own totals mislead, so that beliefs do too."""
    if bandit.confounding is None or bandit.confounding.cause is None:
        return ""
    reason = bandit.confounding.sentence(bandit.leaderboard)
    return f"Rank the arms by the verdict's estimates, not by these beliefs. {reason}"


def paths_answer(learning: Learning) -> tuple[str, int]:
    """The sentence, and the arm that it is about."""
    for mark in learning.marks.values():
        if mark.state not in QUIET and mark.step >= learning.since:
            return _what_happened(learning, mark), mark.arm
    return _best_known(learning) if np.isinf(learning.since) else _most_shifted(learning)


def _what_happened(learning: Learning, mark: Mark) -> str:
    paths = learning.paths
    name = paths.history.arms[mark.arm]
    ends = paths.history.belief[[mark.row, learning.window.stop[mark.arm] - 1]]
    before, after = _distinct_means(ends, ends.mean.tolist())
    course = f"stayed at {after}" if before == after else f"gone from {before} to {after}"
    happened = mark.title or f"{quoted(name, opening=True)} {_PREDICATES[mark.state][0]}"
    return (
        f"{happened}. The diamond marks where that began for {quoted(name)}, "
        f"{when(paths, mark.step, 'at')}. Its belief has since {course}."
    )


def _most_shifted(learning: Learning) -> tuple[str, int]:
    history, window = learning.paths.history, learning.window
    start, end = (history.belief[rows[window.arms]] for rows in (window.start, window.stop - 1))
    place = int(np.argmax(np.abs(end.mean - start.mean) / start.sd))
    arm = int(window.arms[place])
    if end.mean[place] == start.mean[place]:
        return "No belief shifted.", arm
    before, after = _distinct_means(end, [start.mean[place], end.mean[place]])
    name = quoted(history.arms[arm])
    return f"The belief about {name} shifted most for its width, from {before} to {after}.", arm


def _best_known(learning: Learning) -> tuple[str, int]:
    history, arms = learning.paths.history, learning.window.arms
    arms = arms[np.argsort(-history.belief[learning.window.stop[arms] - 1].evidence, kind="stable")]
    beliefs = history.belief[learning.window.stop[arms] - 1]
    best, rest = beliefs[0], beliefs[1:]
    low, mean, high = _distinct_means(best, np.insert(best.interval(), 1, best.mean).tolist())
    opening = "Of these, the" if learning.chosen else "The"
    sentence = (
        f"{opening} bandit has most evidence on {quoted(history.arms[arms[0]])}, and puts its "
        f"{best.terms.mean.lower()} at {mean} ({low} to {high})."
    )
    gaps = (rest.mean - best.mean) / np.hypot(rest.sd, best.sd)
    higher, close = (
        [history.arms[arm] for arm in arms[1:][some]]
        for some in (gaps >= _Z_95, np.abs(gaps) < _Z_95)
    )
    if close:
        sentence += f" It cannot yet tell that arm from {listed(close)}."
    if higher:
        sentence += f" It puts {listed(higher)} higher."
    if len(arms) > 1 and not higher + close:
        sentence += " It puts every other arm lower."
    return sentence, int(arms[0])


def distances_answer(comparison: Comparison) -> str:
    pairs = comparison.pairs.dropna()
    if pairs.empty:
        return "No distance between these arms could be measured."
    ends = pairs.iloc[[0, -1]]
    if comparison.ruler != "exact":
        near, far = (
            f"{_both(pair)} are {significant(pair['distance'], 3)} apart"
            for _, pair in ends.iterrows()
        )
        return (
            f"By this ruler, {far}."
            if len(pairs) == 1
            else f"By this ruler, {near}, the least, and {far}, the most."
        )
    (_, closest), (_, furthest) = comparison.explained(ends).iterrows()
    if len(pairs) == 1:
        return f"{_both(closest, True)} are {_apart(closest)}. {_causes(comparison, closest)}"
    some = len(comparison.arms) < len(comparison.history.arms)
    opening = f"Of these {len(comparison.arms)} arms, " if some else ""
    return (
        f"{opening}{_both(closest, not some)} believe most alike: they are {_apart(closest)}. "
        f"{_both(furthest, True)} differ most, at {significant(furthest['distance'], 3)}. "
        f"{_causes(comparison, furthest)}"
    )


def _both(pair: pd.Series, opening: bool = False) -> str:
    return listed(short_names([pair["arm"], pair["other_arm"]]), opening)


def _apart(pair: pd.Series) -> str:
    if pair["distance"] == 0:
        meaning = "with the very same belief"
    elif pair["distance"] < OVERLAPPING:
        meaning = "and largely overlap"
    elif pair["standard_errors"] < _Z_95:
        meaning = "with means that cannot be told apart"
    else:
        meaning = "with means that can be told apart"
    return f"{significant(pair['distance'], 3)} apart, {meaning}"


def _causes(comparison: Comparison, pair: pd.Series) -> str:
    family = comparison.belief
    first, second = _distinct_means(family, [pair["rate"], pair["other_rate"]])
    ratio = significant(pair["evidence_ratio"])
    return (
        f"Of that, {pair['from_rate']:.2f} is a different {family.terms.mean.lower()} ({first} "
        f"against {second}, {pair['standard_errors']:,.1f} standard errors) and "
        f"{pair['from_evidence']:.2f} a different amount of evidence ({ratio} times as much)."
    )


def _distinct_means(family: Beliefs, means: Sequence[float]) -> list[str]:
    """With the usual digits, or as many more as tell them apart."""
    usual = [rate_text(mean) if family.is_rate else significant(mean, 3) for mean in means]
    write = percent if family.is_rate else significant
    finer = ([write(mean, digits) for mean in means] for digits in range(3, 10))
    return next((texts for texts in (usual, *finer) if len(set(texts)) == len(means)), usual)
