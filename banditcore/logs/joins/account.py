"""Each decision's reward, and what became of every row of the rewards' log."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.history.combining import combine_rewards
from banditcore.history.provenance import JoinSummary
from banditcore.logs import names
from banditcore.logs.joins import columns
from banditcore.logs.joins.asking import Assumptions
from banditcore.logs.joins.events import EventReader, Events
from banditcore.logs.joins.losses import OddRewards
from banditcore.logs.joins.matching import Matches
from banditcore.logs.joins.window import NO_LIMIT, Coverage, Window, choose_window
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.roles.scale import RewardCounts
from banditcore.logs.rows.buffer import LINE_BITS
from banditcore.text.durations import DAY
from banditcore.text.names import shortened
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option

_MAX_AMBIGUOUS_SHARE = 0.01
_FEW_UNANSWERED = 0.1  # below this share, a missing reward is a gap in the log, not a zero
_EARNINGS = re.compile(r"(?i)revenue|sales|order|purchase|basket|gmv")


@dataclass(frozen=True, eq=False)
class Sides:
    """Both logs, read and matched."""

    key: columns.Key
    names: tuple[str, str]
    in_steps: bool
    reader: EventReader  # of the rewards
    decisions: Events
    rewards: Events
    matches: Matches


class Account:
    """`rewards_of` and `held` have a value a decision. The other arrays have one a reward."""

    def __init__(self, sides: Sides, assumptions: Assumptions) -> None:
        self.sides, matches, rewards = sides, sides.matches, sides.rewards
        self.values, self.decision = values, decision = rewards.values, matches.decision
        delay = np.zeros(len(values)) if matches.delay is None else matches.delay
        self.usable = ~np.isnan(values) & ((decision < 0) | ~np.isnan(delay))
        self.matched = matched = self.usable & (decision >= 0)
        self._refuse_bad_matches()
        # An event's id leaves no doubt, so a reward that seems early shows only a clock's error.
        is_event = columns.is_event_id(sides.key.of_rewards)
        self.early = matched & (delay < 0) & (not is_event)
        delays = np.maximum(delay[matched & ~self.early], 0)
        window, coverage, before, still_open = assumptions.settle(
            lambda options: self._window(options, delays)
        )
        self.held = before | still_open
        late = matched & (delay > window.length)
        timely = matched & ~self.early & ~late
        in_time = timely & ~self.held[decision]
        self.combine = _how_to_combine(assumptions.options, values[matched], self._reward_name)
        self.copies, self.twins = self.repeats(in_time & (self.combine in ("sum", "mean")))
        self.counted = in_time & ~self.copies

        combined = self._combined(self.counted)
        answered = int(np.count_nonzero(~np.isnan(combined)))
        # So that the reader finds a repeated event, or a row of overlapping files, alike in both.
        copy, original = matches.copies
        files = sides.decisions.lines[np.array(matches.copies)] >> LINE_BITS
        shares = is_event | (files[0] != files[1])
        combined[copy[shares]] = combined[original[shares]]
        unanswered = int(np.count_nonzero(np.isnan(combined) & ~self.held))
        self.is_zero = assumptions.settle(
            lambda options: self._means_zero(options, unanswered / (~self.held).sum())
        )
        self.rewards_of = np.nan_to_num(combined, copy=False) if self.is_zero else combined

        self.unmatched = self.usable & ~matched
        self.is_total = self._total_row()
        self.unreadable = ~self.usable & ~rewards.is_other_kind & ~self._says_nothing(assumptions)
        strangers = np.flatnonzero(self.unmatched & ~self.is_total)
        made = sides.decisions.when
        ends_early = made is not None and coverage is not None and coverage.end < np.nanmax(made)
        self.summary = JoinSummary(
            on=sides.key.option,
            window=window.text,
            window_length=window.length,
            in_steps=sides.in_steps,
            combine=self.combine,
            decisions=len(self.held),
            held_out=int(still_open.sum()),
            before_rewards=int((before & ~still_open).sum()),
            rewards_end_early=bool(ends_early),
            last_reward=coverage.end if coverage and ends_early else None,
            unanswered=unanswered,
            unanswered_as_zero=self.is_zero,
            counted=answered,
            repeated=int(in_time.sum()) - answered,
            late=int(late.sum()),
            early=int(self.early.sum()),
            of_held_out=int((timely & ~in_time).sum()),
            unmatched=len(strangers),
            unusable=int((~self.usable | self.is_total).sum()) + len(rewards.damaged),
            unmatched_ids=tuple(rewards.ids.take(strangers[:3]).fill_null("").to_pylist()),
            delays=tuple(np.percentile(delays, range(101), method="inverted_cdf").tolist())
            if matches.delay is not None and len(delays)
            else (),
        )

    @property
    def _reward_name(self) -> str:
        return self.sides.reader.value.name

    def skipped(self) -> dict[str, Integers]:
        """The lines of the rewards' files that were left out, by reason."""
        rewards, key = self.sides.rewards, self.sides.key.of_rewards
        reasons = {
            f"its {key} matches no decision": self.unmatched & ~self.is_total,
            "the reward comes before its decision": self.early,
            f"{self._reward_name} cannot be read": self.unreadable & np.isnan(self.values),
            "the reward's time cannot be read": self.unreadable & ~np.isnan(self.values),
            "repeats an earlier reward": self.copies,
            "a row of totals": self.is_total,
        }
        damaged = defaultdict(list)
        for line, reason in rewards.damaged:
            damaged[reason].append(line)
        skipped = {reason: rewards.lines[rows] for reason, rows in reasons.items()}
        return skipped | {reason: np.array(lines, np.int64) for reason, lines in damaged.items()}

    def odd_rewards(self, options: LogOptions) -> list[OddRewards]:
        """Those that may be missing from an arm's totals, and those that may count twice."""
        decision, lines = self.decision, self.sides.decisions.lines
        # A reward from before the first decision, such as an old order, is no part of the test.
        foreign = self.sides.matches.predates_all | self.is_total | bool(options.ignore_unmatched)
        strays = (self.early | self.unmatched | (self.unreadable & (decision < 0))) & ~foreign
        lost = strays | (self.unreadable & (decision >= 0))
        lost &= (decision < 0) | ~self.held[decision]
        rows, damaged = np.flatnonzero(lost), len(self.sides.rewards.damaged)
        outcomes = np.r_[self._worth(lost), np.full((damaged, 2), [not self.is_zero, np.nan])]
        is_known = decision[rows] >= 0
        owners = decision[rows]
        owners[~is_known] = self._nearest_decisions(rows[~is_known])
        owners = np.append(owners, np.linspace(0, len(lines) - 1, damaged).astype(np.int64))
        is_known = np.append(is_known, np.zeros(damaged, bool))
        twins = lines[decision[self.twins]]
        unknown = np.full((len(twins), 2), np.nan)
        return [
            OddRewards("lost-reward", lines[owners], is_known, outcomes),
            OddRewards("duplicate", twins, np.ones(len(twins), bool), unknown),
        ]

    def _worth(self, lost: Flags) -> Floats:
        """The pulls and the reward that each would add. A second success, for one, adds none."""
        decision, values = self.decision[lost], self.values[lost]
        pulls, gains = np.full(len(values), float(not self.is_zero)), values.copy()
        known = np.flatnonzero((decision >= 0) & ~np.isnan(values))
        if len(known):
            restored = self._combined(self.counted | (lost & (self.decision >= 0)))
            owners, first = np.unique(decision[known], return_index=True)
            pulls[known] = gains[known] = 0
            pulls[known[first]] = np.isnan(self.rewards_of[owners])
            gains[known[first]] = restored[owners] - np.nan_to_num(self.rewards_of[owners])
        return np.c_[pulls, gains]

    def _nearest_decisions(self, rows: Integers) -> Integers:
        """The last before each of these rewards; with no times, the one as far down its file."""
        made, earned = self.sides.decisions.when, self.sides.rewards.when
        if made is None or earned is None or not len(rows):
            return rows * len(self.held) // len(self.values)
        order = np.argsort(made, kind="stable")
        return order[np.maximum(np.searchsorted(made, earned[rows], "right", order) - 1, 0)]

    def _combined(self, counted: Flags) -> Floats:
        rows, earned = np.flatnonzero(counted & ~np.isnan(self.values)), self.sides.rewards.when
        if self.combine in ("first", "last") and earned is not None:
            rows = rows[np.argsort(earned[rows], kind="stable")]
        return combine_rewards(self.values[rows], self.decision[rows], len(self.held), self.combine)

    def repeats(self, counted: Flags) -> tuple[Flags, Flags]:
        """Rewards that equal an earlier one in every column: the sure copies, and the doubtful.

        A copy has an id of its own, such as an order's, or is in another file. Without either, it
        may be a second item at the same price, so it stays.
        """
        rewards, reader = self.sides.rewards, self.sides.reader
        copies, twins = np.zeros((2, len(counted)), bool)
        rows = np.flatnonzero(counted)
        rows = rows[np.bincount(self.decision[rows], minlength=1)[self.decision[rows]] > 1]
        earned = np.zeros(len(rows)) if rewards.when is None else rewards.when[rows]
        alike = pd.DataFrame({"of": self.decision[rows], "at": earned, "value": self.values[rows]})
        is_alike = alike.duplicated(keep=False).to_numpy()
        if not is_alike.any():
            return copies, twins
        rows, alike = rows[is_alike], alike[is_alike]
        alike["cells"] = reader.row_fingerprints(rows)
        repeats = alike.duplicated().to_numpy()
        if columns.has_own_id(reader.tables[0], reader.key):
            copies[rows] = repeats
            return copies, twins
        # Overlapping files each hold the same run of equal rows, so one file's run counts.
        alike["place"] = alike.groupby([*alike, rewards.lines[rows] >> LINE_BITS]).cumcount()
        copies[rows] = alike.duplicated()
        twins[rows] = repeats & ~copies[rows] & bool((earned % DAY).any())
        return copies, twins

    def _total_row(self) -> Flags:
        """A lone row with no decision, whose value is the sum of all the others."""
        is_total = (self.decision < 0) & np.isclose(2 * self.values, np.nansum(self.values))
        return is_total & (is_total.sum() == 1 and self.usable.sum() > 2)

    def _says_nothing(self, assumptions: Assumptions) -> Flags:
        """Empty rewards that are no loss: so many, as an outer join leaves, or said to be zero."""
        is_empty = self.sides.rewards.is_empty
        is_usual = is_empty.mean() > _FEW_UNANSWERED or assumptions.options.missing_as_zero
        # Where an absent reward is a missing one, its decision is already reported as such.
        return is_empty & bool(is_usual or not self.is_zero)

    def _refuse_bad_matches(self) -> None:
        sides, matched = self.sides, self.matched
        (one, other), key = sides.names, sides.key.option
        if not matched.any():
            ids = (
                side.ids.drop_null()[:1].to_pylist() for side in (sides.decisions, sides.rewards)
            )
            own, wanted = (shortened("".join(each)) for each in ids)
            raise InputError(
                f"No usable reward in {other} matches a decision in {one} by “{key}”. "
                f"The decisions' ids look like “{own}”, and the rewards' like “{wanted}”."
            )
        ambiguous = (sides.matches.is_ambiguous & matched).sum() / matched.sum()
        if ambiguous > _MAX_AMBIGUOUS_SHARE:
            raise InputError(
                f"{percent(ambiguous)} of the rewards have an id in "
                f"“{key}” that decisions of several arms share, with no time to tell "
                + Message("them apart. Name an id of the single decision with ", Option("on"), ".")
            )

    def _window(
        self, options: LogOptions, delays: Floats
    ) -> tuple[Window, Coverage | None, Flags, Flags]:
        """With the decisions from before the rewards start, and those not yet closed."""
        sides, text = self.sides, options.window
        made = sides.decisions.when
        if made is None or np.isnan(made).all():
            if text not in (None, NO_LIMIT):
                raise InputError(
                    "A window needs the time of each decision, and none was found in "
                    + Message(f"{sides.names[0]}. Name the column with ", Option("time"), ".")
                )
            nobody = np.zeros(len(sides.decisions.ids), bool)
            return Window(NO_LIMIT, math.inf), None, nobody, nobody
        # Rewards with no times of their own show by their decisions' when they were logged.
        timed = sides.rewards.when
        earned = made[self.decision[self.matched]] if timed is None else timed[self.matched]
        if text:
            window = Window.parse(text, sides.in_steps)
        else:
            end = max(float(np.nanmax(made)), earned.max())
            window = choose_window(made, delays, end, sides.in_steps)
        rate = np.count_nonzero(np.bincount(self.decision[self.matched])) / len(made)
        coverage = Coverage.of(made, earned, rate, min(window.length, delays.max(initial=0)))
        before, still_open = made < coverage.start, coverage.is_open(made, window)
        if (before | still_open).all():
            raise InputError(
                f"No decision is older than the window of {window.text}, so all would be held out. "
                + Message("Give a shorter ", Option("window"), ".")
            )
        return window, coverage, before, still_open

    def _means_zero(self, options: LogOptions, share: float) -> bool:
        """Whether a decision with no reward earned nothing, or its result is unknown."""
        if options.missing_as_zero is not None:
            return options.missing_as_zero
        values = self.values[self.matched]
        only_purchases = _EARNINGS.search(self._reward_name) and np.mean(values == 0) < 0.5
        if (values == 1).all() or only_purchases:
            return True
        if share <= _FEW_UNANSWERED:
            return False
        answers = {
            "they earned nothing": {"missing_as_zero": True},
            "their result is unknown: leave them out": {"missing_as_zero": False},
        }
        raise Question(
            f"{percent(share)} of the decisions have no reward in {self.sides.names[1]}. Why?",
            answers if share > 0.5 else dict(reversed(answers.items())),
        )


def _how_to_combine(options: LogOptions, values: Floats, column: str) -> str:
    """Amounts add up. For a rate, any success is one."""
    if options.combine:
        return options.combine
    if options.threshold is not None or options.amounts is not None:
        return "sum" if options.amounts else "max"
    scale = RewardCounts.of(values).scale(column, LogOptions(), names.is_share(column))
    return "max" if scale and not scale.is_amount else "sum"
