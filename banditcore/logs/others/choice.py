"""Sorts the further columns into outcomes, covariates and spare ones, by names and first rows."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.errors import InputError
from banditcore.history.metrics import Goal, Metric, Role
from banditcore.logs import names
from banditcore.logs.cells.numbers import LENIENT, as_text, is_missing, is_value
from banditcore.logs.guardrails import Guardrail
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.others import naming
from banditcore.logs.others.cells import are_filled, is_ignored, labels_of, marks_of
from banditcore.logs.others.derived import Derived, is_moment, with_derived
from banditcore.logs.others.plan import Holdout, Other, Plan, Unchecked, Use
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.counts import looks_summed
from banditcore.logs.roles.filters import holdout_flag
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.wide import Unpivoted
from banditcore.logs.tables.table import SAMPLE_ROWS, Table
from banditcore.text.options import Message, Option

# Of those found unasked. Each costs 8 bytes a row, or 4 if it is spare.
MAX_FOUND = {"outcome": 20, "covariate": 10, "spare": 32}
MAIN_ROLES = ("reward", "successes", "failures", "rate")
UNIQUE = "It differs on every row."

_FREE_TEXT_LENGTH = 40
_MAX_PAIRED = 12  # columns that are tried as the two sides of a ratio
_LEVELS = 4  # into which a number is cut, for a first look
_DIRECTIONS: dict[Goal, str] = {"maximize": "more is better", "minimize": "less is better"}


def with_plans(tables: list[Table], layouts: list[Layout], options: LogOptions) -> list[Layout]:
    """The first file that has a column decides what it is, for all of them."""
    layouts = with_derived(tables, layouts, options)
    seen = [layout.seen(table) for table, layout in zip(tables, layouts, strict=True)]
    others, main = dict[str, Other](), None
    holdout = None
    unused, remarks = dict[str, str](), dict[str, str]()
    kinds: dict[tuple[str, ...], tuple[Table, Layout]] = {}
    for table, layout in zip(seen, layouts, strict=True):
        kinds.setdefault(tuple(table.columns), (table, layout))
    for table, layout in kinds.values():
        plan = _Sorter(table, layout, options).plan()
        others = {each.column: each for each in plan.others} | others
        unused, remarks, main = plan.unused | unused, plan.remarks | remarks, main or plan.main
        holdout = holdout or plan.holdout
    for name, other in others.items():
        unused.pop(name, None)
        others[name] = replace(other, in_all_files=all(name in t.sample.columns for t in seen))
    plan = Plan(tuple(others.values()), unused, remarks, main, holdout)
    return [replace(layout, plan=plan) for layout in layouts]


def text_refusal(column: str, values: list[str]) -> InputError:
    held = f" ({', '.join(values)})" if values else ""
    return InputError(
        Message(
            f"“{column}” holds text{held}, so it cannot be a guardrail as a whole. Name the value "
            "that is a harm, as in ",
            Option("guardrail", [f"{column}=VALUE:lower"]),
            ".",
        )
    )


def _kind(other: Other) -> str:
    return other.use if other.use in MAX_FOUND else "spare"


class _Sorter:
    def __init__(self, table: Table, layout: Layout, options: LogOptions) -> None:
        self.table, self.layout, self.options = table, layout, options
        self.columns = columns = Columns(table, LogOptions())
        columns.taken = dict(layout.taken)
        self.main = next((layout.roles[r] for r in MAIN_ROLES if r in layout.roles), None)
        # The columns among which a spread, a denominator or the sides of a ratio are sought.
        self.nearby = [*columns.keys(*layout.taken), *columns.free[:MAX_EXAMINED]]
        self.remarks: dict[str, str] = {}
        self.holdout: Holdout | None = None
        self.later = table.later if isinstance(table, Derived) else set()
        self.guardrails = {
            self._named("guardrail", each.column): each for each in options.guardrails
        }
        self.covariates = [self._named("covariate", name) for name in options.each("covariate")]

    def _named(self, option: str, name: str) -> str:
        """In a wide table, one arm's column stands for its measure."""
        cells = self.table.grid.cells if isinstance(self.table, Unpivoted) else {}
        name = next((measure for measure, own in cells.items() if name in own), name)
        if option == "guardrail" and ":" in name and name not in self.columns.cells:
            form = f" takes COLUMN:higher or COLUMN:lower, and then any margin, not “{name}”."
            raise InputError(Message(Option(option), form))
        column = self.columns.named(option, name)
        for made in (naming.DAYS_TO + column, naming.DAYS_SINCE + column):
            if made in self.columns.cells and (option == "covariate" or not self._filled(column)):
                return made
        for role, taken in self.layout.taken.items():
            if column in taken and not (option == "guardrail" and column == self.main):
                cause = f"“{column}” is the log's column for ", Option(role), ", so it cannot be "
                raise InputError(Message(*cause, "named for ", Option(option), " too."))
        return column

    def plan(self) -> Plan:
        free, given = self.columns.free, [*self.guardrails, *self.covariates]
        if self.layout.shape == "states" or self.layout.is_reduced or self.layout.is_weighted:
            kind = "a reduced log" if self.layout.is_reduced else "a file of beliefs"
            kind = "a log with weights" if self.layout.is_weighted else kind
            if given:
                option = Option("guardrail" if self.guardrails else "covariate")
                raise InputError(Message(option, f" needs a log of pulls or counts, not {kind}."))
            reason = Unchecked if self.layout.is_weighted else str
            return Plan(unused=dict.fromkeys(free, reason(f"It has no use in {kind}.")))
        if both := set(self.guardrails).intersection(self.covariates):
            options = Option("guardrail"), " and ", Option("covariate")
            raise InputError(Message(f"“{min(both)}” is named for both ", *options, "."))
        examined = [name for name in dict.fromkeys(given) if name in free]
        examined += [name for name in free if name not in given][:MAX_EXAMINED]
        results = {name: self._sorted(name) for name in examined}
        others = [each for each in results.values() if isinstance(each, Other)]
        parts = {name for each in others for name in each.columns[1:]}
        others = [
            each
            for each in others
            if each.column not in parts or each.is_given or self._is_outcome_too(each)
        ]
        too_many = Unchecked(f"Only {MAX_EXAMINED} further columns are looked at.")
        unused: dict[str, str] = dict.fromkeys(free, too_many)
        unused |= {name: why for name, why in results.items() if isinstance(why, str)}
        kept, counts = [], Counter[str]()
        is_short = self.columns.rows < SAMPLE_ROWS and self.layout.shape == "counts"
        if not is_short and any(n > MAX_FOUND[k] for k, n in Counter(map(_kind, others)).items()):
            others.sort(key=lambda each: -self._unevenness(each.column))
        for other in others:
            counts[kind := _kind(other)] += not other.is_given
            if other.is_given or is_short or counts[kind] <= MAX_FOUND[kind]:
                kept.append(other)
            else:
                why = f"Only {MAX_FOUND[kind]} {kind} columns are read unasked"
                unused[other.column] = Unchecked(
                    f"{why}: those that differ most in the first rows."
                )
        kept.sort(key=lambda other: free.index(other.column))
        main = self._metric(self.main) if self.main else None
        return Plan(tuple(kept), unused, self.remarks, main, self.holdout)

    def _unevenness(self, name: str) -> float:
        """How far the first rows differ between the arms: a χ², in its own standard deviations.

        They say little of a rare harm, so a name that suggests one counts too.
        """
        columns = self.columns
        levels, hint = columns.codes([name]), 2.0 * names.may_be_harm(name)
        if columns.is_numeric(name) and levels.max() > _LEVELS:
            ranks = pd.Series(columns.numbers(name)).rank(pct=True).fillna(2).to_numpy()
            levels = np.ceil(_LEVELS * ranks).astype(np.int64)
        arms = columns.codes(columns.keys("group", "arm"))
        cells, sizes = np.unique([levels, arms], axis=1, return_counts=True)
        by_level, by_arm = np.bincount(levels), np.bincount(arms)
        square = len(arms) * (np.sum(sizes**2 / by_level[cells[0]] / by_arm[cells[1]]) - 1)
        freedom = (np.count_nonzero(by_level) - 1) * (len(by_arm) - 1)
        return hint + float((square - freedom) / np.sqrt(2 * freedom) if freedom else 0)

    def _is_outcome_too(self, other: Other) -> bool:
        """As `orders` is, beside the order value that it is the denominator of."""
        return other.use == "outcome" and other.spread is None and self._count(other.column) is None

    def _sorted(self, name: str) -> Other | str:
        """What to make of a column, or why nothing."""
        columns, cells = self.columns, self.columns.cells[name]
        is_empty = bool(is_missing(cells).all())
        holds_numbers = is_empty or 2 * len(columns.finite(name)) > np.sum(~is_missing(cells))
        is_label = not holds_numbers or (names.is_id(name) and not names.is_position(name))
        is_date = is_moment(columns, name)
        words = columns.few_words(name) if name in self.guardrails and not holds_numbers else []
        # Where a text is there only after a harm, as an error's message is, any value is one.
        if len(words) > 1 and not (is_date or (naming.marks_a_harm(name) and self._filled(name))):
            raise text_refusal(name, words)
        if name in self.guardrails and (is_label or is_date) and (filled := self._filled(name)):
            return replace(filled, use="outcome", metric=self._metric(name), is_given=True)
        if name in self.guardrails or name in self.covariates:
            option = "guardrail" if name in self.guardrails else "covariate"
            if not holds_numbers:
                cause = f" needs a column of numbers, and “{name}” holds text."
                advice = (" For kinds of visitor, use ", Option("segment"), ".")
                raise InputError(Message(Option(option), cause, *advice * (option == "covariate")))
            other = self._outcome(name) if option == "guardrail" else self._other(name, "covariate")
            if isinstance(other, str):
                raise InputError(f"“{name}” cannot be a guardrail. {other}")
            return replace(other, is_given=True)
        if pa.types.is_nested(cells.type):
            return self._filled(name) or "It holds lists."
        if self.options.rules_out("segment") and names.tiers("segment", [name]):
            return "You said that the log has no segments."
        if naming.is_policys_own(name):
            return "It is the policy's own score or belief."
        if self._is_shared_by_arms(name):
            return "It is the same for all the arms of a row."
        if is_date:
            return self._filled(name) or "It holds further dates or times."
        if holds_numbers and naming.is_assignment(name) and columns.cardinality(name) > _MAX_PAIRED:
            return "It is the random number by which arms are dealt out."
        if not (self.holdout or name in self.later) and (found := self._holdout(name, is_label)):
            self.holdout = found
            return f"Its rows with “{found.value}” count as one arm, whatever they were shown."
        if is_label:
            return self._category(name)
        if name not in self.later and naming.is_earlier(name):
            return self._other(name, "covariate")
        if self._runs_on(name):
            return "It is a running total of the rows."
        if self.layout.shape == "counts" and (why := self._says_nothing_new(name)):
            return why
        if naming.is_outcome(name):
            if isinstance(outcome := self._outcome(name), Other):
                return outcome
            self.remarks[name] = outcome
        if columns.is_id(name) and columns.cardinality(name) == columns.rows:
            return UNIQUE
        return self._other(name, "number")

    def _other(self, name: str, use: Use) -> Other:
        is_total = self.layout.shape == "counts" and use != "category" and self._is_total(name)
        is_count = is_total and not (names.has_unit(name) or names.is_reward_sum(name))
        return Other(
            name, use, marks_of(self.table, name, self.options, is_count), is_total=is_total
        )

    def _holdout(self, name: str, is_label: bool) -> Holdout | None:
        """Logged propensities are those of the arms as logged, so there the arms must stay."""
        columns, arm = self.columns, self.columns.keys("group", "arm")
        if self.layout.shape != "events" or self.layout.stream or "propensity" in columns:
            return None
        if self.options.arm and names.is_surely_an_arm(name):  # the user passed it over as the arm
            return None
        if value := holdout_flag(columns, name):
            return Holdout(name, value, "holdout")
        labels = list(labels_of(columns.cells[name]).values()) if is_label else []
        if not (value := naming.holdout_among(labels)):
            return None
        is_armless = is_missing(columns.cells[arm[-1]])[is_value(columns.cells[name], value)].all()
        is_more = columns.cardinality(*arm, name) > columns.cardinality(*arm)
        return Holdout(name, value, value) if is_more or is_armless else None

    def _filled(self, name: str) -> Other | None:
        """A date, an id or a text may be there only when something has happened."""
        if self.layout.shape != "events" or are_filled(self.columns.cells[name]).all():
            return None
        return Other(name, "number", LENIENT, is_filled=True)

    def _category(self, name: str) -> Other | str:
        columns = self.columns
        values, filled = columns.cardinality(name), columns.filled(name)
        lengths = pc.sum(pc.utf8_length(as_text(columns.cells[name]))).as_py() or 0
        if lengths > _FREE_TEXT_LENGTH * filled and 2 * values > filled and not names.is_id(name):
            return self._filled(name) or "It holds free text."
        # An id may come round again after the first rows, as a shop's does on the next day.
        may_repeat = names.is_id(name) and not names.tiers("event_id", [name])
        if values == columns.rows > 1 and not may_repeat:
            return self._filled(name) or UNIQUE
        return replace(self._other(name, "category"), labels=labels_of(columns.cells[name]))

    def _is_shared_by_arms(self, name: str) -> bool:
        if not isinstance(self.table, Unpivoted) or name in self.table.made:
            return False
        return len(np.unique(self.table.sample.lines)) < self.columns.rows

    def _runs_on(self, name: str) -> bool:
        """Among single pulls. In counts, only the whole log shows whether all columns run."""
        if self.layout.shape == "counts":
            parts = (each for each in self.nearby if not names.is_running(each))
            return names.is_running(name) and names.subject(name) in map(names.subject, parts)
        if names.is_running(name) and "lifetime" not in names.words(name):
            return True
        if self.columns.cardinality(name) < 3 or not (names.is_sum(name) or names.is_known(name)):
            return False
        return any(self.columns.is_running_sum(name, part) for part in (self.main, None))

    def _metric(self, name: str) -> Metric:
        given = self.guardrails.get(name, Guardrail(name))
        values = self.columns.numbers(name)
        is_buyers = "unit" in self.layout.taken and 2 * int(np.sum(values > 0)) < len(values)
        goal = given.goal or naming.goal_in(name, is_buyers)
        if goal is None and name in self.guardrails and name != self.main:
            raise self._direction_question(given)
        role: Role = "guardrail" if goal else "other"
        return Metric(name, False, goal, role, given.margin, naming.combine_in(name))

    def _direction_question(self, given: Guardrail) -> Question:
        answers: Answers = {}
        for goal, label in _DIRECTIONS.items():
            said = given._replace(goal=goal)
            guardrails = [str(said if each == given else each) for each in self.options.guardrails]
            answers[label] = {"guardrail": guardrails}
        return Question(f"Is more of the guardrail “{given.column}” better, or less?", answers)

    def _outcome(self, name: str) -> Other | str:
        other = replace(self._other(name, "outcome"), metric=self._metric(name))
        if self.layout.shape != "counts":
            gaps = f"{name}={naming.EMPTY}"
            is_answered = gaps in self.guardrails or is_ignored(gaps, self.options)
            return other if is_answered else replace(other, gaps=gaps)
        columns = self.columns
        spread = None if names.spread_in(name) else self._spread(name)
        count = self._count(name)
        if spread:
            is_said = names.is_sum(name) or naming.is_mean(name)
            pulls = count or self.layout.roles.get("pulls")
            is_total = (
                other.is_total if is_said or not pulls else looks_summed(columns, name, pulls)
            )
            return replace(other, is_total=is_total, count=count, spread=spread)
        values = columns.finite(name)
        if naming.combine_in(name) is None and not names.is_amount(name):
            is_count = other.is_total or (name in self.guardrails and not naming.is_mean(name))
            if not len(values) or (is_count and columns.is_whole(name)):
                return replace(other, count=count, is_total=is_count)
            if naming.is_mean(name) and names.is_share(name):
                is_text = pc.any(pc.ends_with(as_text(columns.cells[name]), "%")).as_py()
                return replace(other, count=count, is_percent=not is_text and values.max() > 1)
        return f"It holds amounts, and no column such as “{name}_sd” gives their spread."

    def _spread(self, name: str) -> tuple[str, str] | None:
        """The role and the column of this one's own spread."""
        own = (each for each in self.nearby if names.subject(each) == names.subject(name))
        return next(((role, each) for each in own if (role := names.spread_in(each))), None)

    def _count(self, name: str) -> str | None:
        columns = self.columns
        counts = [each for each in self.nearby if len(columns.finite(each))]
        found = naming.denominator_of(name, list(filter(columns.is_count, counts)))
        return None if found in self.layout.columns("pulls") else found

    def _pulls(self) -> np.ndarray:
        roles = ("pulls",) if "pulls" in self.columns else ("successes", "failures")
        return np.sum([self.columns.counts(self.columns[role]) for role in roles], axis=0)

    def _is_total(self, name: str) -> bool:
        """Whether a column of a table of counts adds up over the row's pulls."""
        if naming.is_mean(name) or names.is_position(name):
            return False
        if naming.is_time(name):
            return names.is_sum(name)
        if names.is_sum(name) or names.counts_things(name) or naming.is_outcome(name):
            return True
        values, pulls = self.columns.numbers(name), self._pulls()
        known, columns = np.isfinite(values + pulls), self.columns
        if columns.cardinality(*columns.keys("group", "arm")) == columns.rows:  # one row an arm
            is_count = columns.is_whole(name) and bool((values <= pulls)[known].all())
            return names.has_unit(name) or (is_count and not naming.describes_the_test(name))
        if known.sum() < 3 or not (values[known].std() and pulls[known].std()):
            return names.has_unit(name)
        return names.has_unit(name) or bool(np.corrcoef(values[known], pulls[known])[0, 1] > 0.7)

    def _says_nothing_new(self, name: str) -> str | None:
        columns = self.columns
        if names.spread_in(name):
            return "It is the spread of a column that is not an outcome."
        if not naming.is_mean(name) or self._spread(name):
            return None
        given = columns.numbers(name)
        totals = [each for each in self.nearby if len(columns.finite(each))]
        totals = [each for each in totals if not naming.is_mean(each)][:_MAX_PAIRED]
        for part, whole in permutations(totals, 2):
            with np.errstate(all="ignore"):
                ratio = columns.numbers(part) / columns.numbers(whole)
            known = np.isfinite(ratio + given) & (given != 0)
            for scale in (1, 100) if known.any() else ():
                # Within what rounding to two decimals does.
                slack = 0.02 * np.abs(given) + 0.005 * (np.abs(given * 100 % 1 - 0.5) > 0.499)
                if np.mean((np.abs(given - scale * ratio) <= slack)[known]) > 0.9:
                    return f"It is “{part}” over “{whole}”."
        return None
