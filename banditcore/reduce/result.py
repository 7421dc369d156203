"""From a log's sums, its samples and its odd rows to the reduced log's table."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.history.metrics import Metric
from banditcore.history.provenance import AnomalyKind, JoinSummary
from banditcore.history.reduced import COUNTED, KEYS, LOGGED, MOMENTS, TRAFFIC, Reduced, added_up
from banditcore.logs.assembly.tallies import never_rewarded
from banditcore.logs.reduced.counts import COUNTING
from banditcore.logs.reduced.source import Source
from banditcore.reduce.lengths import lengthened
from banditcore.reduce.period import Period
from banditcore.reduce.samples import Samples
from banditcore.reduce.stored import stored_table
from banditcore.reduce.totals import PeriodSums, added_odd
from banditcore.text.durations import DAY
from banditcore.text.names import listed
from banditcore.text.numbers import count

_ROLES = ("reward", "segment", "unit", "event_id", "propensity")  # whose names the checks use
_CELL = ["period", "group", "arm", "segment"]


def result_of(
    totals: PeriodSums,
    earlier: Source | None,
    join: JoinSummary | None,
    has_cohorts: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on it. `earlier` is what a log that is reduced again had kept."""
    chunker, layout, options = totals.chunker, totals.layout, totals.chunker.options
    if not totals.rows:
        if chunker.dates:
            raise InputError("No usable row of the log is within the chosen dates.")
        raise totals.first_skipped().nothing_usable(totals.files)
    totals.settle()
    roles = {role: " / ".join(layout.taken[role]) for role in _ROLES if role in layout.taken}
    if not totals.has_segments:
        roles.pop("segment", None)
    given = ((name, getattr(options, name)) for name in (*COUNTING, "segment", "ignore"))
    stated = {name: value for name, value in given if value is not None}
    samples = Samples(layout, options, roles, stated)
    counts = _named(totals.finished(samples), totals)
    if not counts["trials"].any():
        raise never_rewarded(counts["missing"].sum(), layout.roles.get("reward", "reward"))
    if layout.is_reduced:
        source = earlier and _carried_over(earlier, totals)
    else:
        source = Source(_kept(counts, totals, samples), roles, stated, join)
    counts, source, finer = _in_periods(counts, source, totals)

    notes = list(totals.notes)
    if chunker.dates:
        notes.append("Only the rows within the chosen dates were counted.")
    if missing := counts["missing"].sum():
        notes.append(f"Pulls with no reward, counted apart in missing_rewards: {count(missing)}.")
    if finer:
        where = f" in {listed(finer, noun='group')}" if any(finer) else ""
        notes.append(
            f"The periods{where} are shorter than you asked for. Longer ones would hide a move in "
            "the split or in the rewards, and could change the verdict."
        )
    if chunker.key == "time" and _has_periods_of_days(counts, chunker.period):
        notes.append(
            "A date that you give later, such as a planned end, cannot split one of these periods. "
            "If you will give one, reduce by the day."
        )
    if column := layout.roles.get("propensity"):
        notes.append(f"What-if estimates need each pull's “{column}”, so make them on the source.")
    return stored_table(counts, source, chunker.key, layout, options, has_cohorts), notes


def _has_periods_of_days(counts: pd.DataFrame, period: Period) -> bool:
    starts = counts["period"].to_numpy()
    is_long = (period.of(starts + int(DAY)) == starts) & (period.of(starts) == starts)
    return bool(pd.Series(is_long).groupby(counts["group"].to_numpy()).all().any())


def _named(sums: pd.DataFrame, totals: PeriodSums) -> pd.DataFrame:
    """`order` keeps the natural order of the arms and the segments."""
    names, arm = np.array(totals.names, object), sums["arm"].to_numpy()
    return sums.rename(columns={"pulls": "trials", "successes": "sum"}).assign(
        order=arm.astype(np.int64) * len(totals.labels) + sums["segment"],
        group=names[arm, 0],
        arm=names[arm, 1],
        segment=np.array(totals.labels, object)[sums["segment"]],
    )


def _kept(counts: pd.DataFrame, totals: PeriodSums, samples: Samples) -> Reduced:
    layout, rewards = totals.layout, totals.survey.rewards
    main = Metric(samples.roles.get("reward", "reward"), layout.is_amount, layout.goal)
    # The counts' own squares tell fractions from 0 and 1.
    plain = counts.assign(record=COUNTED, metric=main.name, rows=np.nan)[KEYS + MOMENTS]
    cells = [*(samples.cells or [plain]), totals.odd_rows()]
    spans: dict[str, tuple[float, float]] = {}
    for (logged, _), number in zip(totals.arms.numbers, totals.arm_number.tolist(), strict=True):
        (first, last), group = totals.spans[logged], totals.names[number][0]
        so_far = spans.get(group, (np.inf, -np.inf))
        spans[group] = min(so_far[0], first), max(so_far[1], last + totals.tick)
    metrics = tuple(samples.metrics.values()) or (main,)
    signed = samples.signed | ({main.name} if totals.is_signed else set())
    return Reduced(
        pd.concat(cells, ignore_index=True),
        metrics,
        tuple(samples.findings.values()),
        spans if totals.chunker.key == "time" else {},
        samples.bets,
        int(rewards.rows - rewards.zeros) or float(counts["sum"].sum()),
        samples.has_returns,
        frozenset(samples.sticky),
        frozenset(each.name for each in metrics) - signed,
        samples.followers(),
    )


def _carried_over(earlier: Source, totals: PeriodSums) -> Source:
    cells, dates = earlier.kept.cells, totals.chunker.dates
    is_count = (cells["record"] == LOGGED) & (cells["metric"] == earlier.kept.metrics[0].name)
    if totals.rows < is_count.sum() and not dates:
        if earlier.has_records:
            raise InputError(
                "These reduced logs overlap or were changed. Reduce all of their sources together."
            )
        is_count |= True  # counts alone, which stand for themselves
    cells = cells[~is_count].astype({"period": np.int64})
    if dates:
        periods = cells["period"].to_numpy()
        times = periods.astype("datetime64[s]") if totals.chunker.key == "time" else None
        cells = cells[dates.keeps(periods.astype(float), times)]
    if not totals.has_segments:
        cells = cells.assign(
            segment=cells["segment"].where(cells["record"].str.startswith("version"), "")
        )
    return replace(
        earlier, kept=replace(earlier.kept, cells=cells, spans={} if dates else earlier.kept.spans)
    )


def _in_periods(
    counts: pd.DataFrame, source: Source | None, totals: PeriodSums
) -> tuple[pd.DataFrame, Source | None, list[str]]:
    """In the periods that were asked for. Also names the groups that keep shorter ones."""
    period, grain = totals.chunker.period, totals.grains[0]
    counts = counts.assign(period=grain.of(counts["period"].to_numpy()))
    tested = counts.assign(traffic=counts["trials"])
    if source:
        cells = source.kept.cells
        cells = cells.assign(period=grain.of(cells["period"].to_numpy(np.int64)))
        if source.kept.has_returns:  # a visitor's pulls are no separate draws
            traffic, main = cells[cells["record"] == TRAFFIC], source.kept.metrics[0].name
            counted = cells[(cells["record"] == COUNTED) & (cells["metric"] == main)]
            tested = pd.concat(
                [traffic[_CELL].assign(traffic=traffic["trials"]), counted, counts[_CELL]]
            )
    tested = tested[["group", "period", "arm", "traffic", "trials", "sum", "squares"]].fillna(0)
    longer = lengthened(tested, period, totals.chunker.key == "line")

    def moved(rows: pd.DataFrame) -> pd.DataFrame:
        """A row in a period with no pulls, which only an odd one can be, goes to the whole."""
        rows = rows.merge(longer, how="left")
        whole = pd.Series(period.of(rows["period"].to_numpy()))
        return rows.assign(period=rows.pop("longer").fillna(whole).astype(np.int64))

    counts = moved(counts).groupby(["period", "order", *_CELL[1:]], as_index=False).sum()
    if source:
        cells = moved(cells)
        is_odd = cells["record"].isin(get_args(AnomalyKind))
        cells = pd.concat(
            [added_up([cells[~is_odd]]), added_odd([cells[is_odd]])], ignore_index=True
        )
        source = replace(source, kept=replace(source.kept, cells=cells))
    is_shorter = period.of(longer["longer"].to_numpy()) != longer["longer"]
    return counts, source, longer["group"][is_shorter].unique().tolist()
