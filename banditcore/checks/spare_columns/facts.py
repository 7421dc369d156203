"""What a column that differs between the arms may be, and the evidence under each reading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, sum_by
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.spare_columns.balance import MAX_LEVELS, Levels
from banditcore.checks.spare_columns.draws import centred
from banditcore.checks.spare_columns.spread import assumed_variance
from banditcore.decision.doubt import Version, favourite
from banditcore.decision.ranking import recounted
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.history import History
from banditcore.history.combining import pull_of_each
from banditcore.history.metrics import Goal, Metric
from banditcore.history.records import FILLED, Outcome, Records
from banditcore.logs import names
from banditcore.logs.options import LogOptions
from banditcore.logs.others import naming
from banditcore.text.names import listed, shortened
from banditcore.text.numbers import percent, plural, significant
from banditcore.text.options import Message, Option

WEAK_CORRELATION = 0.1  # under it, a covariate does not say which way its imbalance cuts
_GAPS = f"={naming.EMPTY}"
_BETTER: dict[Goal, str] = {"maximize": "more", "minimize": "less"}


@dataclass(frozen=True, eq=False, kw_only=True)
class OfColumn(Fact):
    """`others` are further columns that differ. `strength` orders the questions."""

    column: str
    strength: float = 0.0
    others: tuple[str, ...] = ()

    def weighed(self, context: CheckContext) -> Self:
        """The check weighs its facts itself, to stop at the first that needs a question."""
        return self

    @property
    def name(self) -> str:
        return f"“{shortened(self.column)}”"

    def identity(self, context: CheckContext) -> tuple[str | int, ...]:
        return self.kind, self.column

    def option(self, builder: FindingBuilder, name: str, suffix: str = "") -> Option:
        """With the column added to those that the option has already."""
        reading = builder.history.reading
        given = LogOptions(**{name: reading.stated.get(name)}).each(name)
        if name == "segment" and not given and "segment" in reading.roles:
            given = reading.roles["segment"].split(" / ")
        return Option(name, [*given, self.column + suffix])

    def _so_do_others(self) -> str:
        if not self.others:
            return ""
        verb = "differs" if len(self.others) == 1 else "differ"
        return f" {listed(list(self.others), True, noun='column')} {verb} too."

    def _averages(
        self, builder: FindingBuilder, values: Floats, pulls: Floats, state: str = "", per: str = ""
    ) -> str:
        """Such as: It averages 1.4 in A and 2.3 in B. Empty if that would show nothing.

        With a `state`, the values say whether each row is in it.
        """
        board, arm = builder.board, records_of(builder).arm
        pair = [favourite(board.standing), board.reference]
        if pair[0] == pair[1]:
            pair[1] = next(each for each in board.ranking.tolist() if each != pair[0])
        weights = [pulls * (arm == each) * np.isfinite(values) for each in pair]
        if not all(each.any() for each in weights):
            return ""
        found = [np.average(np.nan_to_num(values), weights=each) for each in weights]
        means = [percent(each) if state else significant(each, 3) for each in found]
        first, second = (builder.name(builder.everyone[each]) for each in pair)
        own = f"is {state} for {means[0]} of {builder.words.pulls}" if state else ""
        own = own or f"averages {means[0]}{per}"
        said = f" It {own} in {first} and {means[1]} in {second}."
        return said if means[0] != means[1] else ""


def records_of(builder: FindingBuilder) -> Records:
    assert builder.log.records is not None
    return builder.log.records


def goal_of(records: Records, column: str) -> Goal | None:
    """Which way a spare column is better. A cost below zero may be either way."""
    values = records.spare[column]
    if column.endswith(_GAPS):  # the worst may be what went unlogged, as a load that timed out
        return "minimize"
    if records.labels.get(column) == FILLED:
        return "minimize" if naming.marks_a_harm(column) else None
    goal = (
        naming.goal_in(column) if values.dtype.kind == "f" and naming.is_outcome(column) else None
    )
    return None if goal == "minimize" and np.nansum(values) < 0 else goal


def with_records(builder: FindingBuilder, log: History | None = None, **columns: Any) -> Evidence:
    log = replace(log or builder.log, records=replace(records_of(builder), **columns))
    return recounted(log, builder.board.settings)


def _as_guardrail(
    evidence: Evidence, place: int, name: str, goal: Goal | None
) -> Iterator[Version]:
    """With the metric at this place guarding in the given direction, or else in each."""
    metrics = list(evidence.metrics)
    for each in [goal] if goal else _BETTER:
        metrics[place] = replace(metrics[place], goal=each, role="guardrail")
        said = f"If {_BETTER[each]} {name} is better"
        if goal or not metrics[place].name:
            said = f"If that change in {name} is a harm"
        yield Version(replace(evidence, metrics=tuple(metrics)), said)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unexplained(OfColumn):
    """A spare column. `goal` is its name's, where it was not read as a metric for want of a spread.

    Unless the rows `are_single` draws, each value is a figure for a whole row of counts.
    """

    goal: Goal | None
    are_single: bool
    is_spread_assumed: bool = False

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        records = records_of(builder)
        values = records.spare[self.column]
        levels = Levels.of(values)
        option = None if _came_afterwards(records, levels) else self._may_be(builder, levels)
        if option == "covariate":
            evidence = with_records(builder, covariates={**records.covariates, self.column: values})
            yield Version(evidence, f"Allowing for {self.name}")
        elif option == "segment":
            within = 0 if records.segment is None else records.segment.astype(np.int64)
            segment, found = pd.factorize(within * levels.count + levels.of_row)
            evidence = with_records(builder, segment=segment, segments=tuple(map(str, found)))
            yield Version(evidence, f"Compared within each {self.name}")
        added = self._as_outcomes(builder, values, levels)
        evidence = with_records(builder, outcomes=(*records.outcomes, *added))
        for place in range(-len(added), 0):
            yield from _as_guardrail(evidence, place, self.name, self.goal)

    def _may_be(self, builder: FindingBuilder, levels: Levels) -> str | None:
        """The option that would allow for it, if it was known before the pull."""
        # To guard one of its values is to say that the column is an outcome.
        metrics = builder.board.evidence.metrics
        is_guarded = any(each.name.startswith(f"{self.column}=") for each in metrics)
        if self.goal or self.is_spread_assumed or is_guarded:
            return None
        if levels.rank is None or levels.is_exact:
            return "segment"
        return "covariate" if self.are_single else None

    def _as_outcomes(
        self, builder: FindingBuilder, values: Floats, levels: Levels
    ) -> list[Outcome]:
        """A number itself, and how often the column has its most unevenly spread level."""
        records, found = records_of(builder), []
        pulls = records.pulls if self.are_single else np.sign(records.pulls)
        if levels.rank is not None:
            values = values.astype(float)
            variance: Floats | float = 0.0
            if self.is_spread_assumed:
                pulls = records.pulls
                variance = assumed_variance(self.column, values, records, 0 * records.arm)
            elif not self.are_single:  # the days' own ups and downs are no part of the comparison
                period = builder.board.evidence.period_of(records.step)
                values = values * 0 + np.nanmean(values) + centred(values, period, records.pulls)
            metric = Metric(self.column, is_amount=True, role="other", combine="mean")
            found.append(Outcome(metric, values * pulls, pulls, (values**2 + variance) * pulls))
        if not self.goal and (self.are_single or levels.rank is None):
            level = _most_uneven(builder, levels, pulls)
            metric = Metric("", role="other", combine="mean")
            found.append(Outcome(metric, pulls * (levels.of_row == level), pulls))
        return found

    def describe(self, builder: FindingBuilder) -> Description:
        records = records_of(builder)
        values = records.spare[self.column]
        if self.column.endswith(_GAPS):
            return self._of_gaps(builder, values)
        is_number, levels = values.dtype.kind == "f", Levels.of(values)
        message = f"{self.name} differs between the arms by more than chance."
        if self.is_spread_assumed:
            message = f"{self.name} differs clearly between the arms. Its spread is not logged."
        message += self._what_differs(builder, values, levels)
        is_filled, advice = records.labels.get(self.column) == FILLED, Message()
        if (option := self._may_be(builder, levels)) and not (
            is_filled or _came_afterwards(records, levels)
        ):
            allow = "If it was settled before the arm was shown, allow for it with "
            advice += Message(allow, self.option(builder, option), ". ")
        if self.are_single and (label := self._harm_may_be(builder, values, levels)):
            guard = self.option(builder, "guardrail", f"={label}:lower")
            advice += Message(f"If “{shortened(label)}” is a harm, guard it with ", guard, ". ")
        elif is_number and (self.are_single or self._counts_events(values, records.pulls)):
            advice += "If it is an outcome, " + _which_way(self, builder)
        elif is_number:
            advice += (
                "To judge it as an outcome, add its standard deviation in a column "
                f"“{shortened(self.column)}_sd”, or log single pulls. "
            )
        else:
            advice += "If the arm changes it, see for yourself that the change does no harm. "
        advice += Message(
            "If it does not matter, say so with ", self.option(builder, "ignore"), "."
        )
        title = f"{self.name} differs between the arms"
        if self.goal:
            title = f"{self.name} is worse in the leading arm"
        elif self.doubt:
            title = f"The answer turns on {self.name}"
        return Description(title, message + self._so_do_others(), advice)

    def _of_gaps(self, builder: FindingBuilder, values: Floats) -> Description:
        metric = f"“{shortened(self.column.removesuffix(_GAPS))}”"
        averages = self._averages(builder, values, records_of(builder).pulls, "empty")
        return Description(
            f"{metric} is missing more often in the leading arm",
            f"{metric} is judged where it was logged, and the arms differ in how often that is."
            f"{averages} The missing values may be the worst ones.{self._so_do_others()}",
            Message(
                "Find why they are missing. If it does not matter, say so with ",
                self.option(builder, "ignore"),
                ".",
            ),
        )

    def _harm_may_be(self, builder: FindingBuilder, values: Floats, levels: Levels) -> str | None:
        """The value that is most uneven, if the leading arm has more of it: a word, or a blank."""
        records = records_of(builder)
        level = _most_uneven(builder, levels, records.pulls)
        rows, is_own = levels.of_row == level, records.arm == favourite(builder.board.standing)
        if not builder.history.has_single_pulls or rows[is_own].mean() <= rows.mean():
            return None
        if levels.rank is not None:
            return naming.EMPTY if level == levels.count - 1 else None
        label = self._uneven_label(builder, values, levels)
        return naming.EMPTY if label == "" else label

    def _uneven_label(self, builder: FindingBuilder, values: Floats, levels: Levels) -> str | None:
        """A category's value that is most uneven: "" for a blank, and None if it is not known."""
        records = records_of(builder)
        level = _most_uneven(builder, levels, records.pulls)
        code = int(values[(levels.of_row == level).argmax()])
        return records.labels.get(self.column, {}).get(code) if level < MAX_LEVELS else None

    def _what_differs(self, builder: FindingBuilder, values: Floats, levels: Levels) -> str:
        records = records_of(builder)
        pulls, labels = records.pulls, records.labels.get(self.column, {})
        if labels == FILLED:
            return self._averages(builder, values, pulls, "filled")
        level = _most_uneven(builder, levels, pulls)
        rows = levels.of_row == level
        if levels.rank is None:
            label = self._uneven_label(builder, values, levels)
            state = f"“{shortened(label)}”" if label else "empty"
            return "" if label is None else self._averages(builder, rows * 1.0, pulls, state)
        if self.are_single and level == levels.count - 1:
            return self._averages(builder, rows * 1.0, pulls, "empty")
        if self.are_single and levels.is_exact and levels.count > 4:  # codes, such as a status
            return self._averages(builder, rows * 1.0, pulls, f"{values[rows.argmax()]:g}")
        is_total = naming.combine_in(self.column) == "sum" or (
            self._counts_events(values, pulls) and not _are_whole(values)
        )
        per = f" per {builder.words.pull}" if is_total and not self.are_single else ""
        return self._averages(builder, values, pulls, per=per)

    def _counts_events(self, values: Floats, pulls: Floats) -> bool:
        """Whether a column of a table of counts could be read as a rate."""
        if names.has_unit(self.column) or naming.is_mean(self.column):
            return False
        counts = values if _are_whole(values) else values * pulls
        return _are_whole(counts) and bool(0 <= np.nansum(counts) <= pulls.sum())


def _came_afterwards(records: Records, levels: Levels) -> bool:
    """Whether a column is alike wherever there is no reward, as an order's status is."""
    earned = records.successes
    if earned[records.pulls == 0].any():  # successes have rows of their own
        owner = pull_of_each(records.arm, records.unit, records.pulls > 0)
        earned = sum_by(owner, earned, len(owner))[owner]
    unrewarded = levels.of_row[earned == 0]
    return len(unrewarded) > len(levels.of_row) / 10 and not np.ptp(unrewarded)


def _are_whole(values: Floats) -> bool:
    return not (np.abs(values - values.round()) > 0.01 + 1e-6 * np.abs(values)).any()


def _most_uneven(builder: FindingBuilder, levels: Levels, pulls: Floats) -> int:
    """The level in which the leading arm is furthest from the rest."""
    own = pulls * (records_of(builder).arm == favourite(builder.board.standing))
    inside, overall = (np.bincount(levels.of_row, each) for each in (own, pulls))
    surplus = inside - overall * own.sum() / pulls.sum()
    return int((surplus**2 / (overall + 1)).argmax())


def _which_way(fact: OfColumn, builder: FindingBuilder) -> Message:
    higher, lower = (fact.option(builder, "guardrail", each) for each in (":higher", ":lower"))
    return Message("say which way is better with ", higher, " or ", lower, ". ")


@dataclass(frozen=True, eq=False, kw_only=True)
class Undirected(OfColumn):
    """An outcome, at `place` among the metrics, whose name does not say which way is better."""

    place: int

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        return _as_guardrail(builder.board.evidence, self.place, self.name, None)

    def describe(self, builder: FindingBuilder) -> Description:
        records = records_of(builder)
        outcome = records.outcomes[self.place - 1]
        pulls = records.pulls if outcome.pulls is None else outcome.pulls
        averages = self._averages(builder, outcome.sums / np.where(pulls > 0, pulls, np.nan), pulls)
        return Description(
            f"The answer turns on {self.name}"
            if self.doubt
            else f"{self.name} differs between the arms",
            f"{self.name} differs between the arms by more than chance, and its name does not say "
            f"whether more is better.{averages}{self._so_do_others()}",
            Message(
                "If it matters, " + _which_way(self, builder),
                "If not, leave it out with ",
                self.option(builder, "ignore"),
                ".",
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Clustered(OfColumn):
    """Each of the column's `values` stays on one arm, with several visitors."""

    values: float

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        records = records_of(builder)
        code = pd.factorize(records.spare[self.column], use_na_sentinel=False)[0]
        unit = pd.util.hash_array(code + 1)
        is_commonest = code == np.bincount(code).argmax()
        if np.bincount(records.arm[is_commonest]).max() < 0.9 * is_commonest.sum():  # a blank
            unit = np.where(is_commonest, 0 if records.unit is None else records.unit, unit)
        log = builder.log.with_options(combine="mean")
        evidence = with_records(builder, log, unit=unit.astype(np.uint64), unit_names={})
        yield Version(evidence, f"With each {self.name} counted once")

    def _few_repeat(self, builder: FindingBuilder) -> str:
        sizes = pd.Series(records_of(builder).spare[self.column]).value_counts()
        if sizes.median() > 1:
            return ""
        most = plural(int(sizes.max()), "row")
        return f" Most values come once, but one is on {most}, as a blank's or a script's would be."

    def describe(self, builder: FindingBuilder) -> Description:
        return Description(
            f"The arms may have been assigned by {self.name}",
            f"{self.name} has {plural(self.values, 'value')}, and each stays on one arm. If they "
            "are what was randomised, the rows of one value are not independent, and the test is "
            f"smaller than it looks.{self._few_repeat(builder)}",
            Message(
                "If so, count each once, at its mean, with ",
                Option("unit", self.column),
                " and ",
                Option("combine", "mean"),
                ". If the value only follows from the arm, leave it out with ",
                self.option(builder, "ignore"),
                ".",
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class UnequalBefore(OfColumn):
    """A covariate differs. Where the user named it, they have said that it explains the rest."""

    is_given: bool
    is_used: bool

    def versions(self, builder: FindingBuilder) -> Iterator[Version]:
        if self.is_given:
            return
        for evidence in self._at_the_steepest(builder):
            yield Version(evidence, "If that head start counts in full")
        covariates = dict(records_of(builder).covariates)
        del covariates[self.column]
        yield Version(with_records(builder, covariates=covariates), f"Without {self.name}")

    def _at_the_steepest(self, builder: FindingBuilder) -> Iterator[Evidence]:
        """Noise in a covariate flattens its slope, so regression leaves part of a head start. The
        true slope is at most that of the reverse regression (Frisch, 1934)."""
        records, evidence = records_of(builder), builder.board.evidence
        values, pulls = records.covariates[self.column].astype(float), records.pulls
        rewards = records.successes / np.where(pulls > 0, pulls, np.nan)
        for past in (values, np.isnan(values) * 1.0):
            x, y = (centred(each + 0 * past, records.arm, pulls) for each in (past, rewards))
            if not (xx := pulls @ x**2) or not (yy := pulls @ y**2):
                continue
            r = pulls @ (x * y) / np.sqrt(xx * yy)
            gaps = centred(past, evidence.period_of(records.step), pulls)
            ahead = sum_by(records.arm, pulls * gaps, evidence.arms.size)
            ahead /= np.maximum(sum_by(records.arm, pulls * np.isfinite(past), len(ahead)), 1)
            weak = [WEAK_CORRELATION, -WEAK_CORRELATION] if past is values else []
            for each in [r] if abs(r) > WEAK_CORRELATION else weak:
                slope = (1 / each - r * self.is_used) * np.sqrt(yy / xx)
                yield evidence.with_main(_lowered(evidence.main, slope * ahead))

    def describe(self, builder: FindingBuilder) -> Description:
        records = records_of(builder)
        averages = self._averages(builder, records.covariates[self.column], records.pulls)
        advice = Message("Find why the assignment was not random, and run the test again.")
        if not self.is_given:
            advice += Message(
                f" If arms were assigned by {self.name} itself, confirm it with ",
                self.option(builder, "covariate"),
                ". If it was not settled beforehand, leave it out with ",
                self.option(builder, "ignore"),
                ".",
            )
        return Description(
            "The arms differed before the test",
            f"{self.name} is from before the test, yet differs between the arms by more than "
            f"chance.{averages} Allowing for it removes only the part of that difference which it "
            f"measures.{self._so_do_others()}",
            advice,
        )


def _lowered(cells: Totals, by: Floats) -> Totals:
    """With each arm's mean lower by about so much. Rewards that are never negative stay so."""
    if (cells.sums < 0).any() and cells.squares is not None:
        squares = cells.squares - 2 * by * cells.sums + by**2 * cells.pulls
        return Totals(cells.pulls, cells.sums - by * cells.pulls, squares)
    factor = np.exp((-by / max(float(cells.sum((0, 1, 2, 3)).mean), 1e-300)).clip(-2, 2))
    if cells.squares is None:
        return Totals(cells.pulls, np.minimum(cells.sums * factor, cells.pulls))
    return Totals(cells.pulls, cells.sums * factor, cells.squares * factor**2)
