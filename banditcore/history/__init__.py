"""Each arm's beliefs over time: the one type that every view and check reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from banditcore.arrays import Floats, Integers, Times, has_fractions
from banditcore.compiled import kernel
from banditcore.errors import InputError
from banditcore.families.beliefs import Beliefs
from banditcore.families.beta.beliefs import BetaBeliefs
from banditcore.history.amounts import gaussian_beliefs
from banditcore.history.judging import Switch
from banditcore.history.metrics import Cap, Metric
from banditcore.history.metrics import Goal as Goal
from banditcore.history.provenance import Reading
from banditcore.history.rebuild import Accumulator, increments
from banditcore.history.records import Decisions as Decisions
from banditcore.history.records import Outcome, Records
from banditcore.interpreted import interpreted_up_to
from banditcore.text.display import displayed

MIN_VISITOR_ROWS = 100  # per arm: with fewer, rows of counts are periods and not visitors


@displayed(lambda log: log.reading.sentence, lambda log: log.to_frame(log.last))
@dataclass(frozen=True, eq=False)
class History:
    """Arm i owns rows `offsets[i]:offsets[i + 1]` of the state arrays: at least one, oldest first.

    `belief` is the bandit's own. `pulls` and `successes` are running totals without the prior: as
    logged, or else the belief less the prior, in which case decay and resets lower them too.
    A history rebuilt from rewards starts each arm with its prior, one step before its first pull.
    For amounts, `successes` is the sum of the rewards, and `squares` the sum of their squares.
    """

    # One value per arm.
    arms: tuple[str, ...]
    groups: tuple[str | None, ...]
    prior: Beliefs
    offsets: Integers
    # One value per state. Steps never decrease within an arm, and are comparable across the arms of
    # a group.
    belief: Beliefs
    pulls: Floats
    successes: Floats
    step: Floats
    time: Times | None  # UTC

    reading: Reading
    squares: Floats | None = None  # one value a state, for amounts alone
    goal: Goal = "maximize"
    decisions: Decisions | None = None
    records: Records | None = None
    whole: History | None = None  # the full log, if this one was cut to chosen dates

    @classmethod
    def from_counts(
        cls,
        arms: Sequence[str],
        *,
        arm: Integers,
        step: ArrayLike,
        pulls: ArrayLike,
        successes: ArrayLike,
        reading: Reading,
        groups: Sequence[str | None] | None = None,
        time: Times | None = None,
        prior: tuple[ArrayLike, ArrayLike] = (1.0, 1.0),
        decisions: Decisions | None = None,
        cumulative: bool = False,
        squares: ArrayLike | None = None,
        goal: Goal = "maximize",
        segment: Integers | None = None,
        segments: Sequence[str] = (),
        unit: Integers | None = None,
        unit_names: Mapping[int, str] = {},
        outcomes: Sequence[Outcome] = (),
        covariates: Mapping[str, Floats] = {},
        spare: Mapping[str, np.ndarray] = {},
        propensity: Floats | None = None,
        labels: Mapping[str, Mapping[int, str]] = {},
    ) -> History:
        """Rebuild beliefs from rows in step order. An arm's rows of one step are one update.

        With `cumulative`, each row holds the totals so far of its arm, within its segment.
        With `squares`, the rewards are amounts, and `prior` is not used. The arguments from
        `segment` on are fields of `Records`.
        """
        step = np.asarray(step, float)
        groups = (None,) * len(arms) if groups is None else tuple(groups)
        given = (pulls, successes) if squares is None else (pulls, successes, squares)
        counts = [np.broadcast_to(np.asarray(each, float), step.shape) for each in given]
        has_columns = bool(segment is not None or unit is not None or outcomes or covariates)
        if cumulative and (has_columns or spare):
            keys = [arm] if segment is None else [arm, segment]
            counts, cumulative = [increments(each, *keys) for each in counts], False
            outcomes = [each.map(lambda totals: increments(totals, *keys)) for each in outcomes]
        records = None
        if not cumulative and (has_columns or spare or _rows_say_more(counts, len(arms), reading)):
            records = Records(
                arm,
                step,
                counts[0],
                counts[1],
                None if squares is None else counts[2],
                segment,
                tuple(segments),
                unit,
                unit_names,
                tuple(outcomes),
                covariates,
                spare,
                propensity,
                labels,
            )

        accumulator = Accumulator(arm, step, len(arms))
        totals = [accumulator.totals(each, cumulative) for each in counts]
        offsets, rows = accumulator.offsets, accumulator.source_rows()
        del accumulator  # frees two arrays as long as the log
        step, time = step[rows], None if time is None else time[rows]
        step[offsets[:-1]] -= 1
        del rows
        beliefs: tuple[Beliefs, Beliefs]
        if squares is None:
            beliefs = _beta_beliefs(totals[0], totals[1], offsets, prior)
        else:
            beliefs = gaussian_beliefs(totals[0], totals[1], totals[2], offsets, _index(groups))
        return cls(
            arms=tuple(arms),
            groups=groups,
            prior=beliefs[0],
            offsets=offsets,
            belief=beliefs[1],
            pulls=totals[0],
            successes=totals[1],
            step=step,
            time=time,
            reading=reading,
            squares=None if squares is None else totals[2],
            goal=goal,
            decisions=decisions,
            records=records,
        )

    @property
    def is_amount(self) -> bool:
        return self.squares is not None

    @property
    def sign(self) -> int:
        """What to multiply rewards by, so that more is better."""
        return 1 if self.goal == "maximize" else -1

    @cached_property
    def metric(self) -> Metric:
        """The main metric, which the beliefs are about."""
        roles, stated = self.reading.roles, self.reading.stated
        name = next((roles[each] for each in ("reward", "successes", "rate") if each in roles), "")
        cap = Cap.parse(stated["cap"]) if stated.get("cap") else None
        combine = stated.get("combine")
        return Metric(name or "reward", self.is_amount, self.goal, combine=combine, cap=cap)

    def judged_by(self, name: str, goal: Goal | None = None) -> History:
        """The same log with another of its metrics as the main one.

        `goal` says which way is better. It defaults to the metric's own goal, and if the metric has
        none, to "maximize".
        """
        if name == self.metric.name:
            return self
        switch = Switch.to(name, goal, self.metric, self.records, self.reading)
        rows, time = switch.records, None
        if self.time is not None:
            time = self.time[self.rows_at(rows.step[:, None], rows.arm)[:, 0]]
        prior = self.reading.stated.get("prior", (1.0, 1.0))
        history = self.from_counts(
            self.arms,
            groups=self.groups,
            arm=rows.arm,
            step=rows.step,
            time=time,
            pulls=rows.pulls,
            successes=rows.successes,
            squares=rows.squares,
            prior=prior if self.is_amount else (self.prior_alpha, self.prior_beta),
            goal=switch.goal,
            decisions=switch.decisions(self.decisions),
            reading=switch.reading(time, list(zip(self.groups, self.arms, strict=True))),
        )
        return replace(history, records=rows, whole=self.whole and self.whole.judged_by(name, goal))

    @property
    def alpha(self) -> Floats:
        return self.belief.columns()["alpha"]

    @property
    def beta(self) -> Floats:
        return self.belief.columns()["beta"]

    @property
    def prior_alpha(self) -> Floats:
        return self.prior.columns()["alpha"]

    @property
    def prior_beta(self) -> Floats:
        return self.prior.columns()["beta"]

    def with_options(self, **stated: object) -> History:
        """A copy, as if it had also been read with these options. This works only for options that
        affect how rows are counted, since the file is not read again."""
        return replace(self, reading=replace(self.reading, stated=self.reading.stated | stated))

    def rows(self, arm: int) -> slice:
        return slice(int(self.offsets[arm]), int(self.offsets[arm + 1]))

    @property
    def first(self) -> Integers:
        """The row of each arm's first state."""
        return self.offsets[:-1]

    @cached_property
    def last(self) -> Integers:
        """The row of each arm's final state."""
        return self.offsets[1:] - 1

    @property
    def updates(self) -> Integers:
        return np.diff(self.offsets) - 1

    def rows_at(self, steps: ArrayLike, arms: ArrayLike | None = None) -> Integers:
        """Each arm's last row at or before each step, or its first row where it has none yet.

        `steps` broadcasts to the result's shape, (arms, moments).
        """
        arms = np.arange(len(self.arms)) if arms is None else np.asarray(arms, np.int64)
        moments = np.empty((len(arms), np.atleast_1d(steps).shape[-1]))
        moments[:] = steps
        first, last = (rows[arms].astype(np.int64) for rows in (self.first, self.last))
        return _rows_at(np.require(self.step, float, ["C", "W"]), first, last, moments)

    def most_served(self, count: int | None = None) -> list[int]:
        """Arms by their final pulls, most first, or by their evidence in a log without pulls."""
        pulls = self.pulls[self.last]
        served = pulls if pulls.any() else self.belief[self.last].evidence
        return np.argsort(-served, kind="stable")[:count].tolist()

    @property
    def logs_beliefs(self) -> bool:
        """Whether the beliefs are the bandit's as logged, and not rebuilt from its rewards."""
        return self.reading.shape == "states"

    @property
    def has_running_totals(self) -> bool:
        """Whether rows are cumulative. If so, counts can fall, and a missing row loses no data."""
        return self.reading.shape in ("states", "totals")

    @property
    def has_single_pulls(self) -> bool:
        return self.reading.shape == "events"

    @property
    def had_single_pulls(self) -> bool:
        """Whether this log had a row per pull, or was reduced from one that did."""
        return self.has_single_pulls or self.reading.reduced is not None

    @property
    def has_propensities(self) -> bool:
        return self.decisions is not None or bool(
            self.reading.reduced and self.reading.reduced.bets
        )

    @property
    def is_whole(self) -> bool:
        """False once dates were left out: the beliefs are then not those that the bandit used."""
        return not self.reading.left_out

    @property
    def has_clock(self) -> bool:
        """False where only the order of the rows stands for time."""
        return self.reading.order != "file"

    @property
    def has_path(self) -> bool:
        """False for a snapshot, and for totals that were added to the prior all at once."""
        steps = self.step[self.last].max() - self.step[self.first].min()
        return bool(self.updates.max() > 1 or (self.updates.max() == 1 and steps > 1))

    @cached_property
    def group_names(self) -> tuple[str | None, ...]:
        return tuple(dict.fromkeys(self.groups))

    @cached_property
    def group_index(self) -> Integers:
        """Each arm's place in `group_names`."""
        return _index(self.groups)

    def group(self, name: str | None) -> History:
        """One bandit of the log."""
        if name not in self._group_places:
            raise InputError(f"The log has no group named {name!r}.")
        if len(self.group_names) == 1:
            return self
        arms, decisions, records = (each[self._group_places[name]] for each in self._by_group)
        own = replace(
            self,
            decisions=self.decisions and self.decisions.take(decisions),
            records=self.records and self.records.take(records),
        )
        return own.select(arms)

    @cached_property
    def _group_places(self) -> dict[str | None, int]:
        return {name: place for place, name in enumerate(self.group_names)}

    @cached_property
    def _by_group(self) -> list[list[Integers]]:
        """The indices of each group's arms, decisions and records. They are found once, so that
        selecting a group does not scan the whole log."""
        count = len(self.group_names)
        group = self.group_index.astype(np.min_scalar_type(count))  # small integers sort fastest
        of_rows = (
            group[rows.arm] if rows else group[:0] for rows in (self.decisions, self.records)
        )
        return [
            np.split(np.argsort(each, kind="stable"), np.bincount(each, minlength=count).cumsum())
            for each in (group, *of_rows)
        ]

    def select(self, arms: Sequence[int] | Integers, lengths: Integers | None = None) -> History:
        """The given arms alone, in the given order, and only their first `lengths` states."""
        chosen = np.asarray(arms, np.int64)
        lengths = np.diff(self.offsets)[chosen] if lengths is None else lengths
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        rows = np.arange(offsets[-1]) + np.repeat(self.first[chosen] - offsets[:-1], lengths)
        new_index = np.full(len(self.arms), -1, np.int32)
        new_index[chosen] = np.arange(len(chosen))
        return replace(
            self,
            arms=tuple(self.arms[arm] for arm in chosen),
            groups=tuple(self.groups[arm] for arm in chosen),
            prior=self.prior[chosen],
            offsets=offsets,
            belief=self.belief[rows],
            pulls=self.pulls[rows],
            successes=self.successes[rows],
            step=self.step[rows],
            time=None if self.time is None else self.time[rows],
            squares=None if self.squares is None else self.squares[rows],
            decisions=self.decisions and self.decisions.renumbered(new_index),
            records=self.records and self.records.renumbered(new_index),
        )

    def to_frame(self, rows: Integers | slice = slice(None)) -> pd.DataFrame:
        """One row a state, or only those at `rows`."""
        arm = self.offsets.searchsorted(np.arange(len(self.step))[rows], "right") - 1
        columns = {
            "step": self.step,
            "time": self.time,
            **self.belief.columns(),
            "pulls": self.pulls,
            "successes": self.successes,
            "squares": self.squares,
        }
        names = {"group": np.array(self.groups, object), "arm": np.array(self.arms, object)}
        states = {name: data[rows] for name, data in columns.items() if data is not None}
        return pd.DataFrame({name: data[arm] for name, data in names.items()} | states)


def _rows_say_more(counts: list[Floats], arms: int, reading: Reading) -> bool:
    """Whether to keep the rows, because they show a variance that totals cannot. That is so for
    single amounts or fractions, and for counts with a row per visitor."""
    if reading.shape == "events":
        return len(counts) > 2 or has_fractions(counts[1])
    return reading.shape == "counts" and len(counts[0]) >= MIN_VISITOR_ROWS * arms


def _index(groups: Sequence[str | None]) -> Integers:
    return pd.factorize(np.array(groups, object), use_na_sentinel=False)[0]


def _beta_beliefs(
    pulls: Floats, successes: Floats, offsets: Integers, prior: tuple[ArrayLike, ArrayLike]
) -> tuple[BetaBeliefs, BetaBeliefs]:
    lengths = np.diff(offsets)
    alpha, beta = (np.full(len(lengths), shape, float) for shape in prior)
    return BetaBeliefs(alpha, beta), BetaBeliefs(
        alpha.repeat(lengths) + successes, beta.repeat(lengths) + np.maximum(pulls - successes, 0)
    )


@interpreted_up_to(200_000, lambda step, first, last, moments: moments.size)
@kernel
def _rows_at(step: Floats, first: Integers, last: Integers, moments: Floats) -> Integers:
    rows = np.empty(moments.shape, np.int64)
    for arm in range(len(first)):
        later = step[first[arm] + 1 : last[arm] + 1]
        for column in range(moments.shape[1]):
            rows[arm, column] = first[arm] + np.searchsorted(later, moments[arm, column], "right")
    return rows
