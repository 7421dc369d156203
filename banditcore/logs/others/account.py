"""Each column of a log's files, with its role or why it is not used."""

from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.history.provenance import Column
from banditcore.history.records import FILLED
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct
from banditcore.logs.conditions import ANY
from banditcore.logs.joins.table import Join, JoinedTable
from banditcore.logs.others.cells import are_filled
from banditcore.logs.others.choice import MAIN_ROLES
from banditcore.logs.others.derived import Derived
from banditcore.logs.others.plan import Unchecked
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.wide import Unpivoted
from banditcore.logs.tables.ignoring import file_sample
from banditcore.logs.tables.table import Table
from banditcore.text.names import shortened

_SAMPLES, _SAMPLE_LENGTH, _SAMPLED_ROWS = 3, 30, 200
_MAX_FILES = 20
_IGNORED = "It is left out, as asked."


def samples_of(cells: pa.Array) -> tuple[str, ...]:
    """The first few different values."""
    texts = distinct(cells[:_SAMPLED_ROWS])[0]
    if len(texts) <= _SAMPLES:
        texts = distinct(cells)[0]
    found = (text.as_py() for text in texts.filter(pc.not_equal(texts, "")))
    return tuple(shortened(_as_typed(text), _SAMPLE_LENGTH) for text in islice(found, _SAMPLES))


def _as_typed(text: str) -> str:
    """`column_of` writes a float among text with an exponent."""
    mantissa, _, exponent = text.partition("e")
    is_ours = len(mantissa.lstrip("-")) == 19 and exponent[1:].isdecimal() and "." in mantissa
    return (
        f"{float(text):g}"
        if is_ours and mantissa.replace(".", "").lstrip("-").isdecimal()
        else text
    )


def account(
    tables: list[Table],
    layouts: list[Layout],
    history: History,
    roles: dict[str, str],
    unused: dict[str, str],
) -> tuple[Column, ...]:
    """`roles` are those that were kept. `unused` has reasons that only the whole log showed."""
    found: dict[str, Column] = {}
    for table, layout in islice(zip(tables, layouts, strict=True), _MAX_FILES):
        sample = file_sample(table).columns
        if found.keys() >= sample.keys():
            continue
        uses, seen = _uses(layout, history, roles, unused), layout.seen(table)
        made = {}
        if isinstance(seen, Derived):
            made = {name: cells for name, cells in seen.sample.columns.items() if name in uses}
        sample = sample | {name: made[name] for name in made if name not in sample}
        grid = seen.grid.cells if isinstance(seen, Unpivoted) else {}
        measures = {column: measure for measure, own in grid.items() for column in own}
        for name in sample.keys() - found.keys():
            use = uses.get(measures.get(name, name))
            if name not in table.sample.columns and name not in made:
                use = Column(name, "ignored", _IGNORED)
            use = use or Column(name, "stacked", "Its rows are turned into columns.")
            found[name] = replace(use, name=name, samples=samples_of(sample[name]))
        found = {name: found[name] for name in (*sample, *found)}
    if isinstance(first := tables[0], JoinedTable):
        of_rewards = {first.added[0], *first.join.reward_tables[0].columns}
        own = {name for name in found if name not in of_rewards or name in first.inner.columns}
        found = _with_rewards_log(found, first.join, own)
    return tuple(found.values())


def _with_rewards_log(found: dict[str, Column], join: Join, own: set[str]) -> dict[str, Column]:
    """`own` are the decisions' columns. Those that the join made give way to the file's."""
    table, columns = join.reward_tables[0], {name: found[name] for name in found if name in own}
    for name, cells in file_sample(table).columns.items():
        why = "It is in the log of rewards, and was not read."
        is_id = names.is_id(name) and are_filled(cells).all()
        column = Column(name, "unused", why, is_unchecked=not is_id)
        if name in join.uses:
            column = Column(name, join.uses[name], "It is in the log of rewards.")
        elif name not in table.sample.columns:
            column = Column(name, "ignored", _IGNORED)
        columns.setdefault(name, replace(found.get(name, column), samples=samples_of(cells)))
    for name, column in columns.items():
        if join.uses.get(name) == "key" and column.role in ("unused", "key"):
            columns[name] = replace(column, role="key", note="It ties a reward to its decision.")
    return columns


def _uses(
    layout: Layout, history: History, roles: dict[str, str], unused: dict[str, str]
) -> dict[str, Column]:
    plan, records = layout.plan, history.records
    uses = {
        name: Column(name, "unused", str(why), is_unchecked=isinstance(why, Unchecked))
        for name, why in (plan.unused | unused).items()
    }
    metrics = {each.metric.name: each.metric for each in (records.outcomes if records else ())}
    for other in plan.others:
        name = other.column
        if name in metrics:
            uses[name] = Column.of_metric(name, metrics[name])
            for part in other.columns[1:]:
                what = "denominator" if part == other.count else "spread"
                if part not in metrics:
                    uses[part] = Column(part, what, f"It is the {what} of “{name}”.")
        elif records and name in records.covariates:
            uses[name] = Column(name, "covariate", "It was known before the pull.")
        elif records and name in records.spare:
            remark = plan.remarks.get(name, "")
            what = "Whether it is filled is" if records.labels.get(name) == FILLED else "It is only"
            uses[name] = Column(
                name, "spare", f"{remark} {what} compared between the arms.".strip()
            )
    for name in (each.column for each in layout.conditions if each.value != ANY):
        uses[name] = Column(name, "filter", "It says which rows count.")
    for role, columns in layout.taken.items():
        for name in columns:
            uses[name] = Column(name, role, "")
            if role == "segment" and role not in roles:
                uses[name] = Column(
                    name, "unused", "It has too few or too many values for a segment."
                )
    main = next((layout.roles[role] for role in MAIN_ROLES if role in layout.roles), None)
    if main and plan.main:
        uses[main] = replace(uses[main], metric=_beside_another(plan.main, history))
    return uses


def _beside_another(main: Metric, history: History) -> Metric:
    """It guards in the direction in which it was judged."""
    combine = main.combine if history.is_amount else None
    return replace(
        main, is_amount=history.is_amount, goal=history.goal, role="guardrail", combine=combine
    )
