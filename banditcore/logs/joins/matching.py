"""Which decision each reward belongs to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banditcore.arrays import Flags, Floats, Integers
from banditcore.logs.joins.events import Events
from banditcore.logs.limits import Allowance
from banditcore.text.durations import DAY

_BYTES_TO_SORT = 250  # a row, where ids repeat and decisions are told apart by their times


@dataclass(frozen=True, eq=False)
class Matches:
    """One value a reward."""

    decision: Integers  # -1 where no decision has its id
    delay: Floats | None  # None where either log has no times
    is_ambiguous: Flags  # decisions of several arms have its id and the same time
    predates_all: Flags  # it is older than the first decision
    copies: tuple[Integers, Integers]  # decisions that were logged again, and the row that matches


def _memory_to_match(decisions: Events, rewards: Events) -> int:
    """The most bytes that matching and counting add to the two sides, as measured."""
    return 40 * len(decisions.ids) + 120 * len(rewards.ids) + 2 * rewards.ids.nbytes


def match(decisions: Events, rewards: Events, allowance: Allowance) -> Matches:
    """Where an id has several decisions, as a visitor's does, the last before the reward has it."""
    allowance.require_memory(_memory_to_match(decisions, rewards))
    # One call, since building the table of ids is most of a large join's time.
    ids = rewards.ids
    both = pa.chunked_array([*decisions.ids.chunks, *ids.chunks], ids.type)
    places = pc.index_in(both, ids, skip_nulls=True).fill_null(-1).to_numpy()
    own, wanted = np.split(places, [len(decisions.ids)])
    made, earned = _comparable_times(decisions, rewards)
    rows = np.flatnonzero((own >= 0) & ~np.isnan(made))
    first = np.full(len(ids) + 1, -1)  # the last place is that of a reward with no id
    is_ambiguous = np.zeros(len(wanted), bool)
    copies: tuple[Integers, Integers] = rows[:0], rows[:0]
    if np.bincount(own[rows], minlength=1).max() <= 1:
        first[own[rows]] = rows
        decision = first[wanted]
    else:
        allowance.require_memory(_BYTES_TO_SORT * (len(rows) + len(wanted)))
        served = pd.DataFrame(
            {"id": own[rows], "when": made[rows], "arm": decisions.values[rows], "row": rows}
        ).sort_values("when", kind="stable")
        moments = served.groupby(["id", "when"], sort=False)
        served["is_mixed"] = moments["arm"].transform("min") != moments["arm"].transform("max")
        served["last"] = moments["row"].transform("last")
        first[served["id"][::-1]] = served["last"][::-1]
        decision = first[wanted]
        timed = pd.DataFrame({"id": wanted, "when": earned}).dropna().sort_values("when")
        found = pd.merge_asof(timed.reset_index(), served, on="when", by="id").dropna()
        decision[found["index"]] = found["row"]
        is_ambiguous[found["index"]] = found["is_mixed"]
        copies = _copies(served, decisions)
    is_timed = decisions.when is not None and rewards.when is not None
    delay = np.where(decision >= 0, earned - made[decision], np.nan) if is_timed else None
    predates_all = earned < np.fmin.reduce(made, initial=np.inf)
    return Matches(decision, delay, is_ambiguous, predates_all, copies)


def _comparable_times(decisions: Events, rewards: Events) -> tuple[Floats, Floats]:
    if decisions.when is None or rewards.when is None:
        return np.zeros(len(decisions.ids)), np.zeros(len(rewards.ids))
    known = rewards.when[~np.isnan(rewards.when)]
    # A reward that has only a date does not come before that day's decisions.
    has_dates_only = bool(known.any()) and not (known % DAY).any()
    return np.floor(decisions.when / DAY) * DAY if has_dates_only else decisions.when, rewards.when


def _copies(served: pd.DataFrame, decisions: Events) -> tuple[Integers, Integers]:
    row, last = served["row"].to_numpy(), served["last"].to_numpy()
    is_copy = (row != last) & (decisions.values[row] == decisions.values[last])
    if decisions.when is not None:
        is_copy &= decisions.when[row] == decisions.when[last]
    return row[is_copy], last[is_copy]
