"""The decisions' tables with a column of rewards, and the account of every reward."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags, Floats
from banditcore.errors import InputError
from banditcore.history.provenance import JoinSummary
from banditcore.logs.joins import columns
from banditcore.logs.joins.describe import sentences
from banditcore.logs.joins.events import EventReader, ids_of
from banditcore.logs.joins.matching import Matches, match
from banditcore.logs.joins.window import NO_LIMIT, Coverage, Window, choose_window
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.tables.table import Batch, Part, Table, Wanted, WrappedTable
from banditcore.text.names import shortened
from banditcore.text.numbers import percent
from banditcore.text.options import Message, Option

_MAX_AMBIGUOUS_SHARE = 0.01
_FEW_UNANSWERED = 0.1  # below this share, a decision with no reward is a gap in the log
_EARNINGS = re.compile(r"(?i)revenue|sales|order|purchase|basket|gmv")


def joined(tables: list[Table], reward_tables: list[Table], options: LogOptions) -> list[Table]:
    join = _Join(tables, reward_tables, options)
    bounds = np.cumsum([0, *map(len, join.decisions.ids.chunks)])
    # The ids are let go, all but one a part, which shows a file that changes between the passes.
    first_ids = [chunk[:1].to_pylist() for chunk in join.decisions.ids.chunks]
    pieces = [
        (first, join.rewards_of[start:stop], join.held[start:stop])
        for first, start, stop in zip(first_ids, bounds, bounds[1:], strict=False)
    ]
    ends = np.cumsum([0, *join.decisions.parts])
    result: list[Table] = [
        JoinedTable(table, join.key.of_decisions, join.reward.name, pieces[start:stop])
        for table, start, stop in zip(tables, ends, ends[1:], strict=False)
    ]
    result[0].join = join.summary
    for note in (*sentences(join.summary), *(n for table in reward_tables for n in table.notes)):
        result[0].note(note)
    return result


class _Join:
    def __init__(
        self, tables: list[Table], reward_tables: list[Table], options: LogOptions
    ) -> None:
        one, other = tables[0], reward_tables[0]
        self.options, self.names = options, (one.name, other.name)
        self.key = key = columns.choose_key(one, other, options)
        clock = columns.choose_clock(one, options, of_rewards=False)
        own_clock = columns.choose_clock(other, options, of_rewards=True)
        self.in_steps = bool(clock and clock.kind == "step")
        used = {key.of_rewards, own_clock.column if own_clock else ""}
        self.reward = columns.choose_reward(other, used, options)
        if not (clock and own_clock and (own_clock.kind == "step") == self.in_steps):
            own_clock = None
        rewards = EventReader(reward_tables, key.of_rewards, own_clock, self.reward, options)
        arm = columns.Reward("arm", columns.arm_column(one, options))
        decisions = EventReader(tables, key.of_decisions, clock, arm, options, holds_arms=True)
        self.rewards, self.decisions = rewards.read(), decisions.read()
        self._count(match(self.decisions, self.rewards))

    def _count(self, matches: Matches) -> None:
        values, decision = self.rewards.values, matches.decision
        delay = np.zeros(len(values)) if matches.delay is None else matches.delay
        usable = ~np.isnan(values) & ((decision < 0) | ~np.isnan(delay))
        matched = usable & (decision >= 0)
        self._refuse_bad_matches(matched, matches.is_ambiguous & matched)
        # An event's id leaves no doubt, so a reward that seems early shows only a clock's error.
        is_event = columns.is_event_id(self.key.of_rewards)
        early = matched & (delay < 0) & (not is_event)
        delays = np.maximum(delay[matched & ~early], 0)
        window, before, still_open = self._window(delays, decision[matched], matched)
        self.held = before | still_open
        late = matched & (delay > window.length)
        timely = matched & ~early & ~late
        counted = timely & ~self.held[decision]

        rewards = np.full(len(self.held), np.nan)
        np.fmax.at(rewards, decision[counted], values[counted])
        answered = int(np.count_nonzero(~np.isnan(rewards)))
        if is_event:  # so that the reader finds the repeated rows alike, and counts them once
            rewards[matches.copies[0]] = rewards[matches.copies[1]]
        unanswered = np.isnan(rewards) & ~self.held
        is_zero = self._means_zero(values[matched], unanswered.sum() / (~self.held).sum())
        self.rewards_of = np.nan_to_num(rewards) if is_zero else rewards

        has_delays = matches.delay is not None and len(delays)
        strangers = np.flatnonzero(usable & ~matched)[:3]
        self.summary = JoinSummary(
            on=self.key.option,
            window=window.text,
            window_length=window.length,
            in_steps=self.in_steps,
            decisions=len(self.held),
            held_out=int(still_open.sum()),
            before_rewards=int((before & ~still_open).sum()),
            rewards_end_early=self.ends_early,
            unanswered=int(unanswered.sum()),
            unanswered_as_zero=is_zero,
            counted=answered,
            repeated=int(counted.sum()) - answered,
            late=int(late.sum()),
            early=int(early.sum()),
            of_held_out=int((timely & ~counted).sum()),
            unmatched=int((usable & ~matched).sum()),
            unusable=int((~usable).sum()) + self.rewards.damaged,
            unmatched_ids=tuple(self.rewards.ids.take(strangers).fill_null("").to_pylist()),
            delays=tuple(np.percentile(delays, range(101), method="inverted_cdf").tolist())
            if has_delays
            else (),
        )

    def _refuse_bad_matches(self, matched: Flags, ambiguous: Flags) -> None:
        one, other = self.names
        if not matched.any():
            ids = (side.ids.drop_null()[:1].to_pylist() for side in (self.decisions, self.rewards))
            own, wanted = (shortened("".join(each)) for each in ids)
            raise InputError(
                f"No usable reward in {other} matches a decision in {one} by “{self.key.option}”. "
                f"The decisions' ids look like “{own}”, and the rewards' like “{wanted}”."
            )
        if ambiguous.sum() > _MAX_AMBIGUOUS_SHARE * matched.sum():
            raise InputError(
                f"{percent(ambiguous.sum() / matched.sum())} of the rewards have an id in "
                f"“{self.key.option}” that decisions of several arms share, with no time to tell "
                + Message("them apart. Name an id of the single decision with ", Option("on"), ".")
            )

    def _window(
        self, delays: Floats, rewarded: np.ndarray, matched: Flags
    ) -> tuple[Window, Flags, Flags]:
        """The window, the decisions from before the rewards start, and those not yet closed."""
        made, text = self.decisions.when, self.options.window
        self.ends_early = False
        if made is None or np.isnan(made).all():
            if text not in (None, NO_LIMIT):
                raise InputError(
                    "A window needs the time of each decision, and none was found in "
                    + Message(f"{self.names[0]}. Name the column with ", Option("time"), ".")
                )
            nobody = np.zeros(len(self.decisions.ids), bool)
            return Window(NO_LIMIT, math.inf), nobody, nobody
        earned = None if self.rewards.when is None else self.rewards.when[matched]
        last = float(np.nanmax(made))
        if text:
            window = Window.parse(text, self.in_steps)
        else:
            end = last if earned is None else max(last, earned.max())
            window = choose_window(made, delays, end, self.in_steps)
        rate = np.count_nonzero(np.bincount(rewarded)) / len(made)
        coverage = Coverage.of(made, earned, rate, min(window.length, delays.max(initial=0)))
        self.ends_early = coverage.end < last
        before, still_open = made < coverage.start, coverage.is_open(made, window)
        if (before | still_open).all():
            raise InputError(
                f"No decision is older than the window of {window.text}, so all would be held out. "
                + Message("Give a shorter ", Option("window"), ".")
            )
        return window, before, still_open

    def _means_zero(self, values: Floats, share: float) -> bool:
        """Whether a decision with no reward earned nothing, or its result is unknown."""
        if self.options.missing_as_zero is not None:
            return self.options.missing_as_zero
        only_purchases = _EARNINGS.search(self.reward.name) and np.mean(values == 0) < 0.5
        if (values == 1).all() or only_purchases:
            return True
        if share <= _FEW_UNANSWERED:
            return False
        answers = {
            "they earned nothing": {"missing_as_zero": True},
            "their result is unknown: leave them out": {"missing_as_zero": False},
        }
        raise Question(
            f"{percent(share)} of the decisions have no reward in {self.names[1]}. Why?",
            answers if share > 0.5 else dict(reversed(answers.items())),
        )


Piece = tuple[list[str], Floats, Flags]  # of one part: its first id, its rewards, the rows held out


class JoinedTable(WrappedTable):
    def __init__(self, table: Table, key: str, reward: str, pieces: list[Piece]) -> None:
        self.key, self.reward, self.pieces = columns.find_column(table, key) or key, reward, pieces
        super().__init__(table)

    def extended_sample(self) -> Batch:
        sample = self.inner.sample
        first = np.concatenate([rewards for _, rewards, _ in self.pieces[:8]])
        rewards = pa.array(np.resize(first, len(sample.lines)), from_pandas=True)
        return replace(sample, columns=sample.columns | {self.reward: rewards})

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        stored = {name: is_id for name, is_id in wanted.items() if name != self.reward}
        parts = self.inner.parts(stored | {self.key: True}, growing)
        for piece, part in zip(self.pieces, parts, strict=False):
            yield partial(self._with_rewards, part, *piece)

    def _with_rewards(self, part: Part, first_id: list[str], rewards: Floats, held: Flags) -> Batch:
        """Rows that were added since the first pass are left for the next reading."""
        batch = part()
        is_same = ids_of(batch.columns[self.key][: len(first_id)]).to_pylist() == first_id
        if not is_same or len(batch.lines) < len(rewards):
            raise InputError(f"{self.name} changed while it was being joined. Try again.")
        cells = {name: column[: len(rewards)] for name, column in batch.columns.items()}
        cells[self.reward] = pa.array(rewards, from_pandas=True)
        if held.any():
            cells = {name: column.filter(~held) for name, column in cells.items()}
        return replace(batch, columns=cells, lines=batch.lines[: len(held)][~held])
