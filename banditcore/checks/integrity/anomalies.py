"""What the reader saw in single rows: duplicates, unreadable rows and impossible numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import SEVERITIES
from banditcore.checks.worst_case import (
    at_their_worst,
    in_periods,
    log_likelihood_ratio,
    pulls_by_period,
)
from banditcore.decision.doubt import Version
from banditcore.history.provenance import Anomaly, AnomalyKind
from banditcore.text.names import listed
from banditcore.text.numbers import percent, plural
from banditcore.text.options import Message, Option

MIN_UNREWARDED = 10  # more of an arm's pulls without a reward than with one
MANY_ROWS = 0.05  # of a group's: so many skipped or repeated rows are not put down to chance
FALSE_ALARM_RATE = 0.001  # of taking a loss at random for one that is not, in a group
MIN_LOST_ARM = 10  # rows of a name with no usable one: fewer are more likely a garbled name


@dataclass(frozen=True)
class _Rule:
    """Such rows are a warning, and then a problem, from these shares of a group's rows."""

    title: str
    what: str
    advice: str
    shares: tuple[float, float]
    left_out: bool = False
    unit: str = "row"


RULES: dict[AnomalyKind, _Rule] = {
    "duplicate": _Rule(
        "Some rows are duplicates",
        "An earlier row is duplicated in",
        "Look for retries, or for files that overlap. If the bandit counted them too, it is surer "
        "than it should be.",
        (0.01, np.inf),
    ),
    "skipped": _Rule(
        "Some rows could not be read",
        "Nothing usable could be read in",
        "They are left out. If a reward can cause such a row, the figures are biased. The list of "
        "skipped rows gives each one's line and reason.",
        (0.01, np.inf),
        left_out=True,
    ),
    "missing-reward": _Rule(
        "Some decisions have no reward",
        "The reward is missing for",
        Message(
            "They are left out, not counted as failures. If no reward means no success, say so "
            "with ",
            Option("missing_as_zero", True),
            ", or every rate here is too high. If not, check the job that joins rewards to "
            "decisions.",
        ),
        (0.02, 0.5),
        unit="pull",
        left_out=True,
    ),
    "lost-reward": _Rule(
        "Some rewards could not be joined",
        "No earlier decision, or no readable value, was found for",
        Message(
            "They are left out, and the list of skipped rows gives each one's line and reason. "
            "Check that both logs write ids alike, and that their clocks agree. If they are from "
            "visitors outside the test, say so with ",
            Option("ignore_unmatched", True),
            ".",
        ),
        (0.01, np.inf),
        unit="reward",
        left_out=True,
    ),
    "bad-shape": _Rule(
        "Some states are impossible",
        "α or β is zero or negative in",
        Message(
            "They are left out, but a sampler would crash on them. Keep both shapes above zero "
            "when decaying or subtracting. If the log stores them without the prior, read it with ",
            Option("add_prior", True),
            ".",
        ),
        (0, np.inf),
        left_out=True,
    ),
    "successes-above-pulls": _Rule(
        "Some rows have a rate above 100%",
        "The rate is above 100% in",
        Message(
            "Pulls that never reached the log do this, as does a returning visitor who is rewarded "
            "again. Both inflate the rate: mend those rows, or leave them out with ",
            Option("exclude"),
            ". If rewards are logged when they arrive, it is harmless: say so with ",
            Option("delay"),
            ".",
        ),
        (0, np.inf),
    ),
}

# Zero is the best that a cost can be, so it is no stand-in for a missing one.
MISSING_COSTS = (
    "They are left out, though they may be the worst, as timeouts are. Log a value for them, such "
    "as the time limit."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class OddRows(Fact):
    """`anomalies` are of one kind, largest first. They may name arms that have no usable row."""

    anomalies: Sequence[Anomaly]
    share: float

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        history, board = builder.history, builder.board
        if (
            history.has_running_totals or self.scope == "log"
        ):  # totals carry across a row that is lost or repeated
            return
        if self.kind == "successes-above-pulls" and not (board.is_late or board.settings.delay):
            steps = [
                step for each in self.anomalies if each.rows for step in each.rows.step.tolist()
            ]
            if steps:
                spans = [(step, step) for step in set(steps)]
                yield Version(board.evidence.without(spans), "Without those periods")
        elif self.kind == "duplicate" and "event_id" not in history.reading.roles:
            if (rows := self._not_by_chance(builder)).any():
                yield Version(at_their_worst(board, -rows), "With them taken out at their worst")
        elif (
            self.kind in ("skipped", "missing-reward")
            and (rows := self._not_by_chance(builder)).any()
        ):
            yield Version(at_their_worst(board, rows), "With them counted at their worst")

    def _not_by_chance(self, builder: FindingBuilder) -> Floats:
        """The odd rows' pulls, by period and arm. Those that all arms lose alike are left out,
        unless they are many."""
        board, history = builder.board, builder.history
        pulls = pulls_by_period(board)
        odd, share = np.zeros(pulls.shape), pulls.sum(axis=0) / max(pulls.sum(), 1e-9)
        a_row = (
            1 if history.had_single_pulls else pulls.sum() / history.updates[builder.everyone].sum()
        )
        for each in self.anomalies:
            steps, sizes = np.full(1, np.nan), np.full(1, each.count * a_row)
            if rows := each.rows:
                steps, sizes = rows.step, np.full(len(rows.step), a_row)
                if rows.outcomes is not None:
                    sizes = np.where(np.isnan(rows.outcomes[:, 0]), a_row, rows.outcomes[:, 0])
                sizes = sizes if rows.weight is None else rows.weight
            arm = board.arms.index(each.arm) if each.arm in board.arms else None
            own = share if arm is None else np.arange(len(share)) == arm
            odd += np.outer(in_periods(board, steps, sizes, arm), own)
        is_many = min(self.share, odd.sum() / (pulls.sum() + odd.sum())) >= MANY_ROWS
        if is_many and self.kind != "missing-reward":
            return odd
        if not (history.had_single_pulls or self.kind == "missing-reward"):
            return 0 * odd
        rows_of_all, odd_of_all = (each.sum(1, keepdims=True) for each in (pulls + odd, odd))
        expected = (odd_of_all * (pulls + odd) / np.maximum(rows_of_all, 1e-9)).sum(axis=0)
        evidence = log_likelihood_ratio(odd.sum(axis=0), odd.sum(), expected)
        others = rows_of_all - pulls - odd
        usual = np.where(others > 0, (pulls + odd) * (odd_of_all - odd) / others.clip(1e-9), odd)
        excess = (odd - usual).sum(axis=0).clip(0) * (
            evidence > np.log(len(share) / FALSE_ALARM_RATE)
        )
        return odd * excess / np.maximum(odd.sum(axis=0), 1e-9)

    def arm_names(self, context: CheckContext) -> tuple[str, ...]:
        return tuple(each.arm for each in self.anomalies if each.arm is not None)

    def describe(self, builder: FindingBuilder) -> Description:
        rule, names = RULES[self.anomalies[0].kind], self.arm_names(builder.context)
        odd = plural(sum(each.count for each in self.anomalies), rule.unit)
        message = f"{rule.what} {odd} ({percent(self.share)})"
        message += f", of {listed(names)}." if names else "."
        if self.step is not None and builder.history.updates.max() > 1:
            message += f" It began around {builder.when(self.step)}."
        if self.voids and self.scope != "log":
            message += " An arm has no usable row at all, and could be the best."
        is_cost = (
            self.kind == "missing-reward" and builder.history.is_amount and builder.history.sign < 0
        )
        return Description(rule.title, message, MISSING_COSTS if is_cost else rule.advice)


class MissingRewards(OddRows):
    """Pulls that the history lacks, so that its traffic is not the bandit's."""


def odd_rows(context: CheckContext, reported: Sequence[Fact]) -> Iterator[OddRows]:
    """One fact for each group and kind that has not been `reported` already."""
    history = context.history
    if not history.reading.anomalies:
        return
    # Rows whose group could not be read are a fact about the whole log.
    numbers = {None: -1} | {name: number for number, name in enumerate(history.group_names)}
    if len(context.sizes) == 1:
        numbers[None] = 0
    done = {(context.group[fact.arms[0]], fact.kind) for fact in reported}
    gathered: defaultdict[tuple[int, AnomalyKind], list[Anomaly]] = defaultdict(list)
    for anomaly in sorted(history.reading.anomalies, key=lambda each: -each.count):
        # A history that was narrowed to one group still holds the anomalies of the others.
        if anomaly.group in numbers and (numbers[anomaly.group], anomaly.kind) not in done:
            gathered[numbers[anomaly.group], anomaly.kind].append(anomaly)
    pulls = context.total(history.pulls[context.last])
    rows = context.total(history.updates + history.logs_beliefs)
    totals = {"row": pulls if history.had_single_pulls else rows, "pull": pulls}
    if join := history.reading.join:
        earned = context.total(history.successes[context.last]) / usual_reward(context)
        totals["reward"] = earned if join.unanswered_as_zero else pulls
    for (group, kind), anomalies in gathered.items():
        kept = totals[RULES[kind].unit]
        yield _graded(context, group, anomalies, kept[group] if group >= 0 else kept.sum())


def usual_reward(context: CheckContext) -> float:
    """The mean of those that are not zero."""
    history = context.history
    if kept := history.reading.reduced:
        return float(history.successes[history.last].sum() / max(kept.paid, 1)) or 1.0
    if history.records is None or not (paid := np.count_nonzero(history.records.successes)):
        return 1.0
    return float(history.records.successes.sum() / paid) or 1.0


def _graded(context: CheckContext, group: int, anomalies: list[Anomaly], kept: float) -> OddRows:
    kind, odd = anomalies[0].kind, sum(each.count for each in anomalies)
    counts = {context.index.get((each.group, each.arm), -1): each.count for each in anomalies}
    counts.pop(-1, None)  # an arm with no usable row
    share = min(odd / max(kept + odd * RULES[kind].left_out, 1), 1)
    grade = sum(share >= least for least in RULES[kind].shares)
    lacks_an_arm = kind in ("skipped", "missing-reward") and any(
        each.arm is not None
        and (each.group, each.arm) not in context.index
        and (each.count >= MIN_LOST_ARM or not context.history.has_path)
        for each in anomalies
    )
    # Rows of no known group cannot be put back into any.
    is_lost = group < 0 and kind == "skipped" and share >= MANY_ROWS
    voids = (lacks_an_arm and group >= 0) or (is_lost and not context.history.has_running_totals)
    pulls = context.history.pulls[context.last[list(counts)]]
    unrewarded = (np.array([*counts.values()]) > pulls + MIN_UNREWARDED).any()
    if voids or (kind == "missing-reward" and unrewarded):
        grade = max(grade, 1)
    if kind == "successes-above-pulls" and all(_only_late(context, arm) for arm in counts):
        grade = 0
    return (MissingRewards if kind == "missing-reward" else OddRows)(
        arms=np.array(list(counts)) if counts else context.arms_of(max(group, 0)),
        kind=kind,
        severity=SEVERITIES[grade],
        step=min((each.step for each in anomalies if each.step is not None), default=None),
        anomalies=anomalies,
        share=share,
        voids=voids or None,
        scope="arms" if group >= 0 else "log",
    )


def _only_late(context: CheckContext, arm: int) -> bool:
    """Whether the arm's busier periods before each odd one can account for its successes."""
    history, rows = context.history, context.history.rows(arm)
    pulls, successes = np.diff(history.pulls[rows]), np.diff(history.successes[rows])
    busiest, odd = np.maximum.accumulate(pulls), successes > pulls
    usual = busiest * successes.sum() / max(pulls.sum(), 1)
    plausible = (successes <= 2 * usual + 3) & (pulls <= busiest / 2 + 3)
    possible = (history.successes[rows] <= history.pulls[rows]).all()
    return bool(not history.has_running_totals and possible and plausible[odd].all())
