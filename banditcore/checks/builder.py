"""The parts of a finding's description: names, moments and the lines of its small chart."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from banditcore.arrays import Floats, Integers, Times
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import Evidence, Series
from banditcore.history import History
from banditcore.logs.vocabulary import Vocabulary
from banditcore.text.names import MAX_LISTED, listed, quoted
from banditcore.text.numbers import count, percent, significant

MAX_POINTS = 40  # on a line of rates or shares
MIN_POINTS = 8
OUTCOMES_A_POINT = 12  # a point is then within about 30% of the truth


class FindingBuilder:
    """Speaks of some arms of one group, the chief one first."""

    def __init__(self, context: CheckContext, arms: Sequence[int] | Integers) -> None:
        self.context = context
        self.history = context.history
        self.arms = np.asarray(arms, np.int64)
        self.arm = int(self.arms[0])
        self.group = int(context.group[self.arm])
        self.everyone = context.arms_of(self.group)
        self.edges = context.edges[self.group]
        self.board = context.boards[self.group]

    @cached_property
    def log(self) -> History:
        """The group's own history."""
        return self.history.group(self.history.groups[self.arm])

    @property
    def words(self) -> Vocabulary:
        return self.board.words

    def name(self, arm: int, opening: bool = False) -> str:
        return quoted(self.history.arms[arm], opening, self.words.arm)

    def names(self, opening: bool = False) -> str:
        if len(self.arms) == 1:
            return self.name(self.arm, opening)
        return listed([self.history.arms[arm] for arm in self.arms.tolist()], opening)

    @property
    def noun(self) -> str:
        return "mean" if self.history.is_amount else "rate"

    def mean(self, value: float, digits: int = 2) -> str:
        if self.history.is_amount:
            return significant(value, digits + 1)
        return percent(min(max(value, 0), 1), digits)

    def distinct_means(self, first: float, second: float) -> tuple[str, str]:
        """With enough digits to show their difference."""
        digits = 2 if abs(first - second) >= 0.1 * abs(first) else 3
        while (
            digits < 6 and first != second and self.mean(first, digits) == self.mean(second, digits)
        ):
            digits += 1
        return self.mean(first, digits), self.mean(second, digits)

    def one_or_many(self, one: str, many: str) -> str:
        return one if len(self.arms) == 1 else many

    def when(self, step: float) -> str:
        """The moment as the log's owner knows it: a time where there is one, else a step."""
        times = self.times(np.array([step, self.edges[0], self.edges[-1]]))
        if times is not None:
            return moment(times[0], times[2] - times[1])
        return f"{'step' if self.history.has_clock else 'row'} {count(step)}"

    def option_value(self, step: float) -> str:
        """The moment as it is given to the options that choose dates."""
        if (time := self.time(step)) is None:
            return f"{step:.15g}"
        return str(time.astype("datetime64[s]")).removesuffix("T00:00:00")

    def step_before(self, step: float) -> float:
        logged = self.history.step[self.history.rows_at(np.nextafter(step, -np.inf), self.everyone)]
        return float(logged.max(initial=self.edges[0], where=logged < step))

    def time(self, step: float) -> np.datetime64 | None:
        times = self.times(np.array([step]))
        return None if times is None else times[0]

    def times(self, steps: Floats) -> Times | None:
        return self.context.times_at(steps, self.group)

    def line(self, label: str, steps: Floats, values: Floats) -> Series:
        """A line to compare the arms' own with."""
        return Series(label, steps, self.times(steps), values, reference=True)

    def arm_line(self, arm: int, steps: Floats, values: Floats) -> Series:
        name = self.history.arms[arm]
        return Series(name, steps, self.times(steps), values, name)

    def totals(self, arm: int, values: Floats) -> Series:
        """Some value of each of an arm's states, at every edge that the arm reached."""
        rows = np.unique(self.context.rows[arm])
        time = None if self.history.time is None else self.history.time[rows]
        name = self.history.arms[arm]
        return Series(name, self.history.step[rows], time, values[rows], name)

    def means(self, arms: Integers) -> tuple[Floats, Floats]:
        """The arms' joint mean in bins of about equal pulls."""
        context = self.context
        bins = np.clip(context.outcomes[arms].sum() / OUTCOMES_A_POINT, MIN_POINTS, MAX_POINTS)
        sums, pulls = context.successes[arms].sum(0), context.pulls[arms].sum(0)
        steps, means = ratios(self.edges, sums, pulls, int(bins))
        return steps, means if self.history.is_amount else means.clip(0, 1)

    def evidence_lines(self) -> Evidence:
        """How much the bandit knew of the first few arms."""
        belief = self.history.belief
        evidence = belief.evidence
        lines = tuple(self.totals(arm, evidence) for arm in self.arms[:MAX_LISTED])
        return Evidence(f"Evidence, {belief.terms.evidence}", lines, percent=False, stepped=False)

    def shares(self, arm: int) -> tuple[Floats, Floats]:
        """An arm's share of the group's pulls, bin by bin."""
        return ratios(self.edges, self.context.pulls[arm], self.context.group_pulls[self.group])

    def traffic_evidence(self, arms: Sequence[int] | Integers) -> Evidence:
        lines = tuple(self.arm_line(arm, *self.shares(arm)) for arm in arms)
        return Evidence("Share of traffic", lines)


def ratios(
    edges: Floats, part: Floats, pulls: Floats, bins: int = MAX_POINTS
) -> tuple[Floats, Floats]:
    """A stepped line of one running total's share of another, in bins of about equal pulls."""
    cuts = np.unique(np.searchsorted(pulls, np.linspace(0, pulls[-1], bins + 1)))
    shares = np.diff(part[cuts]) / np.diff(pulls[cuts])
    return edges[cuts], np.append(shares[:1], shares) if len(shares) else np.zeros(1)


def moment(time: np.datetime64, span: np.timedelta64) -> str:
    """A time, as finely as a log of this span calls for."""
    instant = time.astype("datetime64[us]").item()
    day = f"{instant.day} {instant:%b %Y}"
    if span > np.timedelta64(10, "D") or time == time.astype("datetime64[D]"):
        return day
    clock = "%H:%M" if span > np.timedelta64(1, "h") else "%H:%M:%S"
    return f"{instant:{clock}} UTC on {day}"
