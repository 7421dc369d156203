"""A batch of cells as typed rows: what each row says, or why it cannot be used."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags, Floats, Integers
from banditcore.logs import limits, names
from banditcore.logs.cells.ids import (
    ArmName,
    fingerprints,
    read_ids,
    read_labels,
    split_name,
    visitor_ids,
    without_nulls,
)
from banditcore.logs.cells.numbers import (
    DecimalMarks,
    Numbers,
    is_missing,
    is_text,
    is_value,
    matches,
    read_numbers,
)
from banditcore.logs.cells.times import read_steps, read_times
from banditcore.logs.conditions import rows_that_meet
from banditcore.logs.options import LogOptions
from banditcore.logs.others.cells import other_fields, with_holdout
from banditcore.logs.roles import Layout
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.roles.filters import values_in
from banditcore.logs.roles.meaning import lacks_spread
from banditcore.logs.roles.scale import RewardCounts
from banditcore.logs.roles.spreads import squares_from
from banditcore.logs.rows.buffer import OTHER_TYPE, Unusable, unusable_rows
from banditcore.logs.rows.codes import Codes
from banditcore.logs.rows.edges import edge_rows, summaries_at_edges
from banditcore.logs.rows.survey import Survey
from banditcore.logs.tables.table import (
    BLANK_REASON,
    HALF_WRITTEN,
    NO_DAMAGE,
    TOTALS_REASON,
    CellBatch,
)

_FORMULA_GUARD = re.compile(r"^'(?='*\s*[=+@-])")  # keeps a spreadsheet from running `-10%`


@dataclass
class Rows:
    """`fields` has `arm` and `line`, and then what the shape needs.

    An event with no reward has NaN successes, and a row with no time or step has NaT or NaN.
    For amounts, `successes` is their sum, and counts also have `squares`.
    """

    names: list[ArmName]
    fields: dict[str, np.ndarray]
    skipped: dict[str, Integers]  # reason -> lines
    survey: Survey = field(default_factory=Survey)
    unusable: list[Unusable] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    unit_names: dict[int, str] = field(default_factory=dict)


def spare_field(column: str) -> str:
    return f"spare {column}"


class RowReader:
    def __init__(
        self, batch: CellBatch, layout: Layout, options: LogOptions, separator: str | None
    ) -> None:
        self.batch, self.layout, self.options, self.separator = batch, layout, options, separator
        self.roles, self.numbers = layout.roles, dict[str, Numbers]()
        self.kept = np.ones(len(batch.lines), bool)
        # A row that is lost for its arm may still hold a reward, unless that is unreadable too.
        self.lost, self.unreadable = np.zeros((2, len(batch.lines)), bool)
        unparsed = defaultdict(list)
        for line, reason in batch.bad:
            unparsed[reason].append(line)
        skipped: dict[str, Integers] = {
            reason: np.array(lines, np.int64) for reason, lines in unparsed.items()
        }
        arms = with_holdout(self._cells("arm"), batch, layout.plan)
        arm_names, arm = read_ids(arms, self._all_cells("group"))
        if (layout.is_reduced or separator) and "'" in "".join(map("".join, arm_names)):
            unguard = partial(re.sub, "^'" if layout.is_reduced else _FORMULA_GUARD, "")
            arm_names = [(unguard(group), unguard(name)) for group, name in arm_names]
        if options.nulls_missing:
            arm_names = list(map(without_nulls, arm_names))
        if options.split_arms:
            arm_names = list(map(split_name, arm_names))
        self.result = Rows(arm_names, {"arm": arm, "line": batch.lines}, skipped)
        self.fields = self.result.fields
        if unread := [
            line for line, reason in batch.bad if reason not in (HALF_WRITTEN, *NO_DAMAGE)
        ]:
            unknown = np.full((len(unread), 2), np.nan)
            self.result.unusable.append(Unusable(("", ""), np.array(unread, np.int64), unknown))

    def rows(self) -> Rows:
        if self.layout.shape == "states":
            self._pass_over_other_events()
        if self.layout.shape == "counts":
            self._pass_over_blanks()
        self._read_order()
        self._skip_summaries()
        self._meet_conditions()
        nameless = np.array([not arm for _, arm in self.result.names], bool)
        self._leave_out(nameless[self.fields["arm"]], f"{self.roles['arm']} is missing")
        too_long = np.array([len(a + b) > limits.ID_LENGTH for a, b in self.result.names], bool)
        reason = f"an id of over {limits.ID_LENGTH:,} characters"
        self._leave_out(too_long[self.fields["arm"]], reason)
        readers = {"states": self._states, "events": self._events, "counts": self._counts}
        readers[self.layout.shape]()
        for role in self.roles.keys() & {"prior_alpha", "prior_beta"}:
            self.fields[role] = self._optional(role)
        if "missing" in self.roles:  # negative in a period that brings earlier ones' rewards
            self.fields["missing"] = self._numbers("missing").values.clip(-1e15, 1e15)
        self._read_keys()
        for name in self.layout.filters:
            counted = self.kept & ~np.isnan(self.fields["successes"])
            counted &= ~self.fields.get(OTHER_TYPE, np.False_)
            self.result.survey.filters[name] = values_in(self.batch.columns[name], counted)
        self.fields.update(other_fields(self.batch, self.layout.plan))
        if self.lost.any():
            rewards = np.where(self.unreadable, np.nan, self.fields.get("successes", np.nan))
            fields = self.fields | {"successes": rewards}
            self.result.unusable += unusable_rows(self.result.names, fields, self.lost)
        if not self.kept.all():
            self.result.fields = {name: values[self.kept] for name, values in self.fields.items()}
        return self.result

    def _meet_conditions(self) -> None:
        cells, survey = self.batch.columns, self.result.survey
        survey.rows = int(np.count_nonzero(self.kept))
        self.kept &= rows_that_meet(self.layout.conditions, cells, len(self.kept))
        survey.unwanted = survey.rows - int(np.count_nonzero(self.kept))

    def _cells(self, role: str) -> pa.Array:
        return self.batch.columns[self.roles[role]]

    def _all_cells(self, role: str) -> list[pa.Array]:
        return [self.batch.columns[column] for column in self.layout.columns(role)]

    def _marks(self, role: str) -> DecimalMarks:
        if decimal := self.options.decimal:
            return DecimalMarks(point=decimal == "point", comma=decimal == "comma")
        # Semicolons go with decimal commas, and counts are seldom fractions.
        is_count = role in ("pulls", "successes", "failures")
        may_have_fractions = names.is_reward_sum(self.roles[role]) or self.layout.is_reduced
        may_have_fractions |= self.layout.is_weighted
        may_have_fractions |= role != "pulls" and (
            self.layout.shape == "states" or self.layout.is_amount
        )
        doubt_point = self.separator == ";" or (is_count and not may_have_fractions)
        trust_comma = self.separator != ";" and (is_count or role == "step")
        return DecimalMarks(None if doubt_point else True, False if trust_comma else None)

    def _numbers(self, role: str) -> Numbers:
        if role not in self.numbers:
            self.numbers[role] = self._read_numbers(role)
        return self.numbers[role]

    def _read_numbers(self, role: str) -> Numbers:
        cells, words = self._cells(role), role in ("reward", "seeded", "successes", "rate")
        if role in ("reward", "rate") and self.layout.is_marked:
            return Numbers((~is_missing(cells)).astype(float), np.zeros(len(cells), bool))
        values, missing = read_numbers(cells, self._marks(role), words)
        if role == "pulls" and self.layout.is_weighted and names.is_share(self.roles[role]):
            values = 1 / np.where(values > 0, values, np.nan)  # a rate of sampling
        if role == "reward" and (codes := self.options.each("missing_code")):
            missing = missing | np.any([is_value(cells, code) for code in codes], axis=0)
            values = np.where(missing, np.nan, values)
        if role in ("reward", "rate") and (success := self.options.each("success_value")):
            values = np.where(missing, np.nan, is_value(cells, *success))
        if self.layout.is_percent and role in ("reward", "rate", "sd"):
            values = np.where(is_text(cells) and matches(cells, "%"), values, values / 100)
        elif self.layout.is_percent and role == "variance":
            values = values / 100**2
        return Numbers(values, missing)

    def _skip(self, rows: Flags, reason: str) -> None:
        """For rows whose numbers cannot be used."""
        self.unreadable |= rows
        self._leave_out(rows, reason)

    def _leave_out(self, rows: Flags, reason: str) -> None:
        rows = rows & self.kept
        if not rows.any():
            return
        earlier = self.result.skipped.get(reason, np.empty(0, np.int64))
        self.result.skipped[reason] = np.append(earlier, self.batch.lines[rows])
        self.kept &= ~rows
        if reason not in NO_DAMAGE:
            self.lost |= rows

    def _required(self, role: str) -> Floats:
        values, missing = self._numbers(role)
        self._skip(missing, f"{self.roles[role]} is missing")
        self._skip_unreadable(role, values, missing)
        return values

    def _skip_unreadable(self, role: str, values: Floats, missing: Flags) -> None:
        self._skip(~np.isfinite(values) & ~missing, f"{self.roles[role]} is not a finite number")
        self._skip(np.abs(values) > limits.LARGEST_NUMBER, f"{self.roles[role]} is too large")

    def _optional(self, role: str) -> Floats:
        values = self._numbers(role).values
        return np.where((values >= 0) & (values <= limits.LARGEST_NUMBER), values, np.nan)

    def _pass_over_other_events(self) -> None:
        """A line with no state, but a reward or a type, tells of a pull that the states count."""
        marks = [self._cells(role).is_valid() for role in ("reward", "kind") if role in self.roles]
        if marks:
            other = np.all([self._numbers(role).missing for role in self._belief_roles()], axis=0)
            other &= np.any(marks, axis=0)
            self.result.survey.other_events = int(other.sum())
            self.kept &= ~other

    def _pass_over_blanks(self) -> None:
        """A sheet has rows ready for periods to come, and a Markdown table has a ruled line."""
        counts = [role for role in ("pulls", *names.OUTCOMES) if role in self.roles]
        if self._numbers(counts[0]).missing.any():
            is_blank = np.all([self._numbers(role).missing for role in counts], axis=0)
            self._leave_out(np.minimum.accumulate(is_blank[::-1])[::-1], BLANK_REASON)
        self._leave_out(self._says(r"^:?-{3,}:?$", np.arange(len(self.kept))[:1]), BLANK_REASON)

    def _skip_summaries(self) -> None:
        """Those that one batch can tell. In counts, `summaries.py` finds the rest."""
        if self.layout.is_reduced or self.options.totals_row == "":
            return
        arm_names, arm = [name for _, name in self.result.names], self.fields["arm"]
        if total := self.options.totals_row:
            is_total = np.array([total in name for name in self.result.names], bool)
            self._skip(is_total[arm], TOTALS_REASON)
        is_keyless = np.array([not name for name in arm_names], bool)[arm]
        for role in self.fields.keys() & {"time", "step"}:
            is_keyless |= np.isnan(self.fields[role])
        # A row that could not be used anyway needs only its label.
        if len(rows := np.flatnonzero(is_keyless)):
            self._skip(self._says(rf"{names.SUMMARY_LABEL}|\btotal\b", rows), TOTALS_REASON)
        if self.layout.shape == "counts":
            if labels := self.layout.labels:
                self.fields["says sum"] = self._says(names.SUMMARY_WORD, None, labels)
                self.fields["says mean"] = self._says(names.MEAN_WORD, None, labels)
        elif self.roles.keys() & {"alpha", "reward"}:
            role = "alpha" if "alpha" in self.roles else "reward"
            values, is_labelled = self._numbers(role).values, self._labelled_at_edges()
            found = summaries_at_edges(values, arm, self.batch.lines, is_keyless, is_labelled)
            self._skip(found & (is_labelled | (role == "reward")), TOTALS_REASON)

    def _labelled_at_edges(self) -> Flags:
        """Rows called Total or the like, unless rows among the data are called so too."""
        is_labelled = self._says(names.SUMMARY_LABEL, edge_rows(self.batch.lines))
        if is_labelled.any():
            is_labelled = self._says(names.SUMMARY_LABEL, None)
            plain = np.flatnonzero(~is_labelled)
            is_labelled &= (
                len(plain) > 1 and not (is_labelled & self.kept)[plain[0] : plain[-1]].any()
            )
        return is_labelled

    def _says(self, pattern: str, rows: Integers | None, columns: Iterable[str] = ()) -> Flags:
        """Which of these rows have such a label, in any column that was read."""
        found = np.zeros(len(self.kept), bool)
        for cells in (self.batch.columns[name] for name in columns or self.batch.columns):
            if not is_text(cells):
                continue
            if rows is None:
                found |= matches(cells, pattern)
            else:
                found[rows] |= matches(cells.take(rows), pattern)
        return found

    def _read_order(self) -> None:
        if "time" in self.roles:
            clock, marks = str(self.layout.clock), self._marks("time")
            self.fields["time"] = read_times(self._cells("time"), clock, marks, self.options.dates)
        if "step" in self.roles:
            self.fields["step"] = read_steps(self._cells("step"), self._marks("step"))

    def _read_keys(self) -> None:
        if "segment" in self.roles:
            labels, places = read_labels(self._all_cells("segment"))
            if self.layout.is_reduced:
                labels = [label.removeprefix("'") for label in labels]
            self.result.segments, self.fields["segment"] = labels, places
            if total := self.options.totals_row:
                is_total = np.array([total in (each, *each.split(" / ")) for each in labels], bool)
                self._skip(is_total[places], TOTALS_REASON)
        if "unit" in self.roles:
            self.fields["unit"], self.result.unit_names = visitor_ids(self._cells("unit"))
        for column in self.layout.columns("spare"):
            self.fields[spare_field(column)] = fingerprints(self.batch.columns[column]).astype(
                np.uint32
            )

    def _belief_roles(self) -> list[str]:
        roles = ("alpha", "beta") if "alpha" in self.roles else ("mu", "sigma", "variance", "sd")
        return [role for role in roles if role in self.roles][:2]

    def _states(self) -> None:
        first, second = self._belief_roles()
        self.fields[first], values = self._required(first), self._required(second)
        if second == "variance":
            values = np.sign(values) * np.sqrt(np.abs(values))
        self.fields["beta" if second == "beta" else "sigma"] = values
        for role in self.roles.keys() & {"pulls", "successes", "seeded"}:
            self.fields[role] = self._optional(role)
        if "failures" in self.roles and "pulls" not in self.roles and "successes" in self.roles:
            self.fields["pulls"] = self.fields["successes"] + self._optional("failures")

    def _counts(self) -> None:
        counts: dict[str, Floats] = {}
        for role in ("pulls", "successes", "failures", "rate"):
            if role in self.roles and len(counts) < 2:
                counts[role] = self._count(role, counts.get("pulls"))
        pulls = counts["pulls"] if "pulls" in counts else counts["successes"] + counts["failures"]
        if "rate" in counts:
            self._refuse_amounts(counts["rate"] > 1, "rate")
            successes = pulls * counts["rate"].clip(-limits.LARGEST_NUMBER, limits.LARGEST_NUMBER)
        elif "successes" in counts:
            successes = counts["successes"]
            self._refuse_amounts(successes > pulls * (1 + 1e-9), "successes")
        else:
            successes = pulls - counts["failures"]
            self._skip(successes < 0, f"{self.roles['failures']} is above {self.roles['pulls']}")
        self.fields["pulls"], self.fields["successes"] = pulls, successes
        if self.layout.is_amount:
            self.fields["squares"] = self._squares(pulls, successes)

    def _count(self, role: str, pulls: Floats | None) -> Floats:
        """Beside a count of pulls, an empty cell is a missing reward."""
        values, missing = self._numbers(role)
        if pulls is None:
            self._skip(missing, f"{self.roles[role]} is missing")
        else:
            values = np.where(missing & (self.options.missing_as_zero or pulls == 0), 0, values)
        self._skip_unreadable(role, values, missing)
        if pulls is None or not self.layout.is_amount:
            self._refuse_amounts(values < 0, role)
            self._skip(values < 0, f"{self.roles[role]} is negative")
        return values

    def _squares(self, pulls: Floats, sums: Floats) -> Floats:
        """NaN where the spread is not given. A variance is the sample's, with n − 1."""
        if self.layout.is_weighted:
            return sums * np.nan_to_num(self._numbers("rate").values)
        role = next(role for role in names.SPREADS if role in self.roles)
        values, missing = self._numbers(role)
        self._skip(~np.isfinite(values) & ~missing, f"{self.roles[role]} is not a finite number")
        self._skip(values < 0, f"{self.roles[role]} is negative")
        largest = limits.LARGEST_NUMBER if role == "sd" else limits.LARGEST_NUMBER**2
        self._skip(values > largest, f"{self.roles[role]} is too large")
        too_large = (pulls > 0) & (np.abs(sums) / limits.LARGEST_NUMBER > pulls)
        self._skip(too_large, "the mean reward is too large")
        is_error = names.standard_error_of(self.roles[role]) is not None
        if role == "sd" and is_error and not self.options.sd:
            values = np.where(self.kept, values, 0) * np.sqrt(np.abs(np.where(self.kept, pulls, 0)))
        return squares_from(role, values, pulls, sums)

    def _refuse_amounts(self, beyond: Flags, role: str) -> None:
        """Sums or means that no rate can have, and that come with no spread."""
        beyond, column = beyond & self.kept, self.roles[role]
        is_sum = role == "successes" and names.is_reward_sum(column)
        if self.layout.is_amount or not (is_sum or role == "rate") or not beyond.any():
            return
        # An odd row among many is a fault of the bandit's, which the integrity check reports.
        if role == "rate" or 2 * beyond.sum() >= self.kept.sum():
            line = self.batch.lines[beyond][0]
            raise lacks_spread(f"“{column}” is outside 0 to 1 a pull on line {line:,}, so it")

    def _events(self) -> None:
        stream, survey = self.layout.stream, self.result.survey
        is_result = np.ones(len(self.kept), bool)
        if stream:
            types = event_types(self._cells("kind"), self.options)
            survey.decision_types, survey.success_types = types.decision_types, types.success_types
            is_result = types.success | types.outcome
            other = ~(types.decision | is_result) & self.kept
            survey.other_events = int(other.sum())
            if self.layout.plan.others:
                self.fields[OTHER_TYPE] = other
            else:
                self.kept &= ~other
        rewards = self._rewards(is_result) if "reward" in self.roles else np.ones(len(self.kept))
        if stream == "successes":
            unstated = np.where(types.success, np.nan if self.layout.is_amount else 1, 0)
            rewards = np.where(np.isnan(rewards), unstated, rewards)
            self.fields["pulls"] = types.decision.astype(float)
        elif stream == "outcomes":
            self.fields["pulls"] = is_result.astype(float)
            self.fields["missing"] = np.where(types.decision, 1.0, -1.0 * is_result)
        # With an id, an empty row may be the decision of another: see `drop_rewarded_decisions`.
        if self.options.missing_as_zero and (stream or "event_id" not in self.roles):
            rewards = np.nan_to_num(rewards)
        self.fields["successes"] = np.where(is_result, rewards, 0) if stream else rewards
        if "propensity" in self.roles and not stream:
            self.fields["propensity"] = self._optional("propensity")
        if "event_id" in self.roles:
            ids = fingerprints(self._cells("event_id"))
            self.fields["event_id"] = ids * ~other if stream else ids

    def _rewards(self, is_result: Flags) -> Floats:
        values, missing = self._numbers("reward")
        is_other = self.fields.get(OTHER_TYPE, False)
        self._skip_unreadable(
            "reward", np.where(is_other, 0, values) if np.any(is_other) else values, missing
        )
        if self.options.threshold is not None:
            return np.where(missing, np.nan, values > self.options.threshold)
        used = self.kept & is_result & ~missing
        self.result.survey.rewards = RewardCounts.of(values[used])
        self.result.survey.codes = Codes.of(values[used])
        empty = is_missing(self._cells("reward")) if self.options.missing_code else missing
        self.result.survey.empty_rewards = int(np.count_nonzero(self.kept & is_result & empty))
        if self.layout.scale.has_signs:
            values = np.where(values == -1, 0, values)
        if not self.layout.is_amount:
            is_outside = is_result & ((values < 0) | (values > 1))
            self._skip(is_outside, f"{self.roles['reward']} is outside 0 to 1")
        if self.layout.scale.is_binary:
            is_fraction = is_result & (values > 0) & (values < 1)
            self._skip(is_fraction, f"{self.roles['reward']} is neither 0 nor 1")
        return values
