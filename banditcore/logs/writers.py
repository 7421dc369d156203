"""The habits of programs that write bandit logs. To teach the reader a writer, add a row."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from banditcore.logs import names
from banditcore.logs.cells.numbers import as_text
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted, WrappedTable


@dataclass(frozen=True)
class Writer:
    name: str
    signature: str  # the columns that it is known by
    options: Mapping[str, Any] = field(default_factory=dict)  # unless the user says otherwise
    note: str = ""
    arms_key: str = ""  # in JSON, the key above its arms, which names their column
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # in JSON, for fields that are null
    owner: str = ""  # the column that tells apart the bandits of several owners in one file
    seed_column: str = ""  # marks arms that start at up to Beta(`seed_alpha`, 1)
    seed_alpha: float = 1
    prior_mass: float = 0  # α + β of a prior whose mean is not logged
    inherited: str = ""  # a column that a state takes from the last line of its arm that has it
    inherited_within: str = ""  # the column that, with the arm's, says which lines belong together


_ROUTER = ["router_name", "request_type"]

# The first whose columns are all there.
WRITERS = (
    Writer(
        "pybandits",
        "actions decayed_n_successes decayed_n_failures",
        {"arm": "actions", "alpha": "decayed_n_successes", "beta": "decayed_n_failures"}
        | {"successes": "", "failures": ""},
        "Where an arm has decayed counts, pybandits samples from those, so they are its belief.",
        arms_key="actions",
        stand_ins={"decayed_n_successes": "n_successes", "decayed_n_failures": "n_failures"},
    ),
    Writer(
        "pybandits",
        "actions n_successes n_failures",
        {"arm": "actions", "alpha": "n_successes", "beta": "n_failures"},
        arms_key="actions",
    ),
    Writer(
        "LiteLLM",
        "router_name request_type model_name alpha beta last_updated_at",
        {"group": _ROUTER, "add_prior": True, "pulls": ""},
        "LiteLLM's table leaves out the router's own prior, which differs by model.",
    ),
    Writer(
        "LiteLLM",
        "request_type model alpha beta samples quality_mean",
        note="LiteLLM does not say how its prior of 10 pulls divides, so successes are estimated.",
        owner="router_name",
        prior_mass=10,
    ),
    Writer(
        "qortex",
        "event learner arm_id alpha beta context_hash",
        inherited="context_hash",
        inherited_within="learner",
    ),
    Writer(
        "buildlog", "alpha beta is_seed", owner="project_id", seed_column="is_seed", seed_alpha=3
    ),
)
NO_WRITER = Writer("", "")
ARMS_KEYS = {writer.arms_key for writer in WRITERS} - {""}


def writer_of(columns: Iterable[str]) -> Writer:
    present = set(map(names.plain, columns))
    fitting = (w for w in WRITERS if present.issuperset(map(names.plain, w.signature.split())))
    return next(fitting, NO_WRITER)


class Inheriting(WrappedTable):
    """A table whose empty cells in one column take the last value given for the same keys."""

    def __init__(self, column: str, keys: list[str], inner: Table) -> None:
        self.column, self.keys = column, keys
        super().__init__(inner)

    def extended_sample(self) -> CellBatch:
        return self._filled(self.inner.sample, [])

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        wanted = {**wanted, **dict.fromkeys([*self.keys, self.column], True)}
        latest: list[pd.DataFrame] = []
        # Read here, in order, since each part depends on the one before it.
        for part in self.inner.parts(wanted, growing):
            yield partial(replace, self._filled(part(), latest))

    def _filled(self, batch: CellBatch, latest: list[pd.DataFrame]) -> CellBatch:
        columns = [*self.keys, self.column]
        rows = pd.DataFrame({name: as_text(batch.columns[name]).to_pandas() for name in columns})
        rows = pd.concat([*latest, rows], ignore_index=True)
        given = rows[self.column].where(rows[self.column] != "")
        rows[self.column] = given.groupby([rows[key] for key in self.keys]).ffill().fillna("")
        latest[:] = [rows.drop_duplicates(self.keys, keep="last")]
        filled = pa.array(rows[self.column].tolist()[len(rows) - len(batch.lines) :], pa.string())
        return replace(batch, columns=batch.columns | {self.column: filled})
