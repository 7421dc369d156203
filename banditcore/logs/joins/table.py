"""The decisions' tables with a column of rewards."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from banditcore.arrays import Flags, Floats, Integers
from banditcore.errors import InputError
from banditcore.history.provenance import JoinSummary
from banditcore.logs.cells.ids import ids_of
from banditcore.logs.joins import columns
from banditcore.logs.joins.account import Account, Sides
from banditcore.logs.joins.asking import Assumptions, asking_first
from banditcore.logs.joins.describe import sentences
from banditcore.logs.joins.events import EventReader
from banditcore.logs.joins.losses import OddRewards
from banditcore.logs.joins.matching import match
from banditcore.logs.joins.one_log import successes_in
from banditcore.logs.joins.outcomes import joined_columns
from banditcore.logs.limits import Allowance
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable


@dataclass(frozen=True, eq=False)
class Join:
    """What the later stages of reading need to know of a join."""

    summary: JoinSummary
    reward_tables: list[Table]
    options: LogOptions  # to read the joined tables with
    questions: list[Question]  # still open: the tables hold what their likeliest answers give
    skipped: dict[str, Integers]  # reason -> lines, numbered as files after the decisions'
    odd_rewards: list[OddRewards]
    uses: dict[str, str]  # column of either log -> its role in the join

    def report_to(self, buffer: RowBuffer) -> None:
        for reason, lines in self.skipped.items():
            buffer.skipped.add(reason, lines)
        buffer.anomalies += [found for odd in self.odd_rewards for found in odd.anomalies(buffer)]


def join_of(tables: list[Table]) -> Join | None:
    return tables[0].join if isinstance(tables[0], JoinedTable) else None


def joined(
    tables: list[Table], reward_tables: list[Table], options: LogOptions, allowance: Allowance
) -> list[Table]:
    assumptions = Assumptions(options)
    try:
        sides = _read_sides(tables, reward_tables, assumptions, allowance)
        if columns.has_measure(tables[0], options):
            assumptions.settle(partial(columns.ask_direction, sides.reader.value))
        account = Account(sides, assumptions)
    except InputError:
        with asking_first(assumptions.questions):
            raise
    others, rest = joined_columns(account, tables[0], assumptions.options)
    added = {sides.reader.value.name: account.rewards_of} | others
    join = Join(
        account.summary,
        reward_tables,
        _implied(assumptions.options, tables[0], account, bool(others)),
        assumptions.questions,
        {why: lines + (len(tables) << LINE_BITS) for why, lines in account.skipped().items()},
        account.odd_rewards(options),
        _uses(sides),
    )
    chunks = sides.decisions.ids.chunks
    bounds = np.cumsum([0, *map(len, chunks)])
    # The ids are let go, all but one a part, which shows a file that changes between the passes.
    pieces = [
        (
            chunk[:1].to_pylist(),
            {name: each[start:stop] for name, each in (rest | added).items()},
            account.held[start:stop],
        )
        for chunk, start, stop in zip(chunks, bounds, bounds[1:], strict=False)
    ]
    ends = np.cumsum([0, *sides.decisions.parts])
    result: list[Table] = [
        JoinedTable(table, sides.key.of_decisions, list(added), pieces[start:stop], join)
        for table, start, stop in zip(tables, ends, ends[1:], strict=False)
    ]
    for note in (*sentences(join.summary), *(n for table in reward_tables for n in table.notes)):
        result[0].note(note)
    return result


def _read_sides(
    tables: list[Table], reward_tables: list[Table], assumptions: Assumptions, allowance: Allowance
) -> Sides:
    one, other = tables[0], reward_tables[0]
    key = assumptions.settle(partial(columns.choose_key, one, other))
    clock = columns.choose_clock(one, assumptions.options, of_rewards=False)
    own_clock = columns.choose_clock(other, assumptions.options, of_rewards=True)
    in_steps = bool(clock and clock.kind == "step")
    used = {key.of_rewards, own_clock.column if own_clock else ""}
    used |= {
        columns.find_column(other, each.column) or "" for each in assumptions.options.guardrails
    }
    events = successes_in(other)
    used |= events.of_other_types if events else set()
    reward = assumptions.settle(partial(columns.choose_reward, other, used))
    if events and not reward.kind_column:
        reward = reward._replace(kind_column=events.kind, kind=events.success)
    if not (clock and own_clock and (own_clock.kind == "step") == in_steps):
        own_clock = None
    arm = columns.Reward("arm", columns.arm_column(one, assumptions.options))
    of_rewards = EventReader(reward_tables, key.of_rewards, own_clock, reward, allowance)
    of_decisions = EventReader(tables, key.of_decisions, clock, arm, allowance, holds_arms=True)
    rewards, decisions = assumptions.settle(of_rewards.read), assumptions.settle(of_decisions.read)
    matches = match(decisions, rewards, allowance)
    return Sides(key, (one.name, other.name), in_steps, of_rewards, decisions, rewards, matches)


def _uses(sides: Sides) -> dict[str, str]:
    reader = sides.reader
    uses = {
        "time": reader.clock.column if reader.clock else None,
        "kind": reader.value.kind_column,
        "reward": reader.value.column,
    }
    return {name: role for role, name in uses.items() if name} | dict.fromkeys(sides.key, "key")


def _implied(
    options: LogOptions, decisions: Table, account: Account, has_others: bool
) -> LogOptions:
    if has_others or columns.has_measure(
        decisions, options
    ):  # such as a cost, which is not what was joined
        options = replace(options, reward=account.sides.reader.value.name)
    is_open = options.amounts is None and options.threshold is None
    if options.combine == "sum" and is_open and (account.rewards_of > 1).any():
        options = replace(options, amounts=True)  # a count of successes is no longer a rate
    return options


# Of one part: its first id, its rewards by column, and the rows held out.
Piece = tuple[list[str], dict[str, Floats | pa.Array], Flags]


def _cells(values: Floats | pa.Array) -> pa.Array:
    return values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)


class JoinedTable(WrappedTable):
    def __init__(
        self, table: Table, key: str, added: list[str], pieces: list[Piece], join: Join
    ) -> None:
        self.join = join
        self.key, self.added, self.pieces = columns.find_column(table, key) or key, added, pieces
        super().__init__(table)

    def extended_sample(self) -> CellBatch:
        sample, cells = self.inner.sample, {}
        for name in self.added:
            first = pa.concat_arrays([_cells(each[name]) for _, each, _ in self.pieces[:8]])
            cells[name] = first.take(np.resize(np.arange(len(first)), len(sample.lines)))
        return replace(sample, columns=sample.columns | cells)

    def with_every_column(self) -> "JoinedTable":
        """Also those of the rewards' log that must take no main role."""
        every = list(dict.fromkeys(name for _, each, _ in self.pieces[:1] for name in each))
        if len(every) <= len(self.added):
            return self
        table = copy(self)
        table.added = every
        table.sample = table.extended_sample()
        return table

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        stored = {name: is_id for name, is_id in wanted.items() if name not in self.added}
        parts = self.inner.parts(stored | {self.key: True}, growing)
        for piece, part in zip(self.pieces, parts, strict=False):
            yield partial(self._with_rewards, part, *piece)

    def _with_rewards(
        self, part: Part, first_id: list[str], rewards: dict[str, Floats], held: Flags
    ) -> CellBatch:
        """Rows that were added since the first pass are left for the next reading."""
        batch = part()
        is_same = ids_of(batch.columns[self.key][: len(first_id)]).to_pylist() == first_id
        if not is_same or len(batch.lines) < len(held):
            raise InputError(f"{self.name} changed while it was being joined. Try again.")
        cells = {name: column[: len(held)] for name, column in batch.columns.items()}
        cells |= {name: _cells(rewards[name]) for name in self.added}
        if held.any():
            cells = {name: column.filter(~held) for name, column in cells.items()}
        return replace(batch, columns=cells, lines=batch.lines[: len(held)][~held])
