"""A history rebuilt from rewards: single pulls, counts a period, or running totals."""

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats
from banditcore.errors import InputError
from banditcore.history import Decisions, History
from banditcore.history.provenance import PriorSource, Reading, Shape
from banditcore.logs import names
from banditcore.logs.assembly.echoes import echoes
from banditcore.logs.assembly.snapshots import stated_prior
from banditcore.logs.assembly.totals import (
    add_up_successes,
    are_running_totals,
    keep_latest_totals,
    settle_mixed_counts,
)
from banditcore.logs.options import LogOptions
from banditcore.logs.others.finish import (
    ALL_PULLS,
    carry_to_results,
    has_other_outcome,
    take_others,
)
from banditcore.logs.others.streams import move_to_pulls
from banditcore.logs.roles import Layout
from banditcore.logs.rows.buffer import RowBuffer, run_starts
from banditcore.logs.rows.ordering import oldest_first
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option


def history_of_events(buffer: RowBuffer, layout: Layout, options: LogOptions) -> History:
    if "event_id" in buffer:
        drop_rewarded_decisions(buffer, options, layout)
        repeats = repeated_events(buffer, keeps_last=bool(options.event_id))
        buffer.report("duplicate", repeats)
        buffer.skip(repeats, repeat_reason(layout))
    elif not layout.stream:
        buffer.report("duplicate", _repeated_instants(buffer) | echoes(buffer))
    move_to_pulls(buffer, layout)
    if not len(buffer):
        raise InputError(
            Message("No usable event is a pull. Name its type with ", Option("pull_event"), ".")
        )
    if options.among_buyers:
        _keep_buyers(buffer, layout)
    _leave_out_missing_rewards(buffer, layout)
    if layout.stream == "outcomes":
        if not buffer["pulls"].any():
            raise never_rewarded(len(buffer), layout.roles["reward"])
        buffer.take(buffer["pulls"] > 0)
    if layout.is_amount:
        buffer.fields["squares"] = buffer["successes"] ** 2
    history = _rebuilt(buffer, layout, options, "events")
    if layout.stream == "successes" and not layout.is_amount:
        over = history.successes[history.last] > history.pulls[history.last]
        excess = np.where(buffer["pulls"] > 0, -1, buffer["successes"])
        buffer.report("successes-above-pulls", over[buffer["arm"]], excess)
    return history


def history_of_counts(
    buffer: RowBuffer, layout: Layout, options: LogOptions, is_snapshot: bool
) -> History | None:
    """None if no row is usable."""
    _leave_out_missing_rewards(buffer, layout)
    if "squares" in buffer and not layout.is_weighted:
        _settle_spread(buffer, layout, options)
    if not len(buffer):
        return None
    if "squares" in buffer and buffer["pulls"].sum() < 1:
        raise InputError(
            f"“{layout.roles.get('pulls', 'pulls')}” counts no pull, so no mean is known."
        )
    buffer.take(buffer.by_series())
    cumulative = options.cumulative
    if cumulative is None:
        cumulative = "unit" not in buffer and are_running_totals(buffer, layout, is_snapshot)
    elif not cumulative:
        settle_mixed_counts(buffer, layout)
    if cumulative:
        buffer.fields.pop("unit", None)
        oldest_first(buffer, layout)
        # Totals that were known by their shape never fall.
        if options.cumulative or names.is_running(layout.roles.get("pulls", "")):
            add_up_successes(buffer, layout)
        keep_latest_totals(buffer)
    elif "unit" not in buffer and not layout.is_weighted:
        period = buffer.series(), buffer["step"]
        copies = ~run_starts(*period, buffer["pulls"], buffer["successes"])
        # Where other rows of one period differ, they are parts of it, which can match by chance.
        if (copies == ~run_starts(*period)).all():
            buffer.report("duplicate", copies & (buffer["pulls"] > 1))
    if "squares" not in buffer:
        buffer.report("successes-above-pulls", buffer["successes"] > buffer["pulls"] * (1 + 1e-9))
    if "segment" in buffer or "unit" in buffer or layout.plan.others:
        buffer.take(np.lexsort([buffer["step"], buffer.group_numbers()[buffer["arm"]]]))
    return _rebuilt(buffer, layout, options, "totals" if cumulative else "counts")


def _settle_spread(buffer: RowBuffer, layout: Layout, options: LogOptions) -> None:
    """A spread that a rate implies, of its pulls or of itself, makes no amounts of it."""
    pulls, sums, squares = buffer["pulls"], buffer["successes"], buffer["squares"]
    unstated = np.isnan(squares)
    rows = ~unstated & (pulls > 1)
    n, mean = pulls[rows], sums[rows] / pulls[rows]
    sd = np.sqrt(np.maximum(squares[rows] - n * mean**2, 0) / (n - 1))
    of_a_rate = np.sqrt(np.abs(mean * (1 - mean)))
    is_implied = any(
        np.allclose(sd, expected, rtol=0.05, atol=0.005 * scale)
        for expected, scale in (
            (of_a_rate, 1),
            (of_a_rate * np.sqrt(n / (n - 1)), 1),
            (of_a_rate / np.sqrt(n), 0.1),
        )
    )
    column = layout.roles.get("rate") or layout.roles["successes"]
    is_said = options.amounts or names.is_amount(column)
    if layout.is_reduced:  # its sums are exact, and only 0 and 1 are their own squares
        is_implied = bool((squares == sums).all())
    if is_implied and ((sums >= 0) & (sums <= pulls)).all() and not is_said:
        del buffer.fields["squares"]
        return
    spread = next(layout.roles[role] for role in names.SPREADS if role in layout.roles)
    buffer.report("skipped", unstated)
    buffer.skip(unstated, f"{spread} is missing")
    buffer.drop_unused_arms()


def _rebuilt(buffer: RowBuffer, layout: Layout, options: LogOptions, shape: Shape) -> History:
    decisions = _decisions(buffer, layout)
    others = take_others(buffer, layout, shape == "totals")
    alpha, beta = stated_prior(buffer, options.prior)
    source: PriorSource = "user" if options.prior else "default" if np.isnan(alpha).all() else "log"
    if "squares" in buffer and options.prior:
        buffer.notes.append("The prior was not used: it applies to rates, and these are amounts.")
    del buffer.fields["line"]  # no row is skipped from here on, and memory is at its peak
    return History.from_counts(
        buffer.arms,
        groups=buffer.groups,
        arm=buffer["arm"],
        step=buffer["step"],
        time=buffer.fields.get("time"),
        pulls=buffer.fields.get("pulls", 1.0),
        successes=buffer["successes"],
        squares=buffer.fields.get("squares"),
        cumulative=shape == "totals",
        prior=(np.nan_to_num(alpha, nan=1), np.nan_to_num(beta, nan=1)),
        goal=layout.goal,
        segment=buffer.fields.get("segment"),
        segments=buffer.segments if "segment" in buffer else (),
        unit=buffer.fields.get("unit"),
        unit_names=buffer.unit_names,
        outcomes=others.outcomes,
        covariates=others.covariates,
        spare=others.spare,
        labels=others.labels,
        propensity=buffer.fields.get("propensity") if others.outcomes else None,
        reading=Reading(shape, "", prior_source=source),
        decisions=decisions,
    )


def never_rewarded(rows: float, column: str) -> InputError:
    return InputError(
        f"Decisions were logged, but rewards never were: “{column}” is missing on all "
        f"{plural(rows, 'row')}. Check the code that records rewards, or join them to the "
        "decisions first."
    )


def _keep_buyers(buffer: RowBuffer, layout: Layout) -> None:
    """Those who bought nothing have no order value, and that is no fault of the log's."""
    column = layout.roles.get("reward")
    if layout.stream or not layout.is_amount:
        raise among_buyers_refusal()
    no_order = np.nan_to_num(buffer["successes"]) == 0
    if no_order.all():
        raise InputError(f"“{column}” is empty or 0 on every row, so there is no order to judge.")
    buffer.notes.append(
        f"“{column}” is judged per order, so {plural(int(no_order.sum()), 'pull')} without one do "
        "not count for it. An arm with larger orders can still earn less a visitor."
    )
    _stop_counting(buffer, no_order, np.full(len(buffer), bool(layout.plan.outcomes)))


def among_buyers_refusal() -> InputError:
    advice = " needs a log with one pull a row, and an amount such as an order's value."
    return InputError(Message(Option("among_buyers", True), advice))


def _stop_counting(buffer: RowBuffer, rows: Flags, stays: Flags) -> None:
    """For the main metric. A row that stays for the other metrics is then no pull of its own."""
    if (rows & stays).any():
        buffer.fields[ALL_PULLS] = np.ones(len(buffer))
        buffer.fields["pulls"] = (~rows).astype(float)
        buffer.fields["successes"] = np.where(rows, 0, buffer["successes"])
    buffer.take(~rows | stays)


def _leave_out_missing_rewards(buffer: RowBuffer, layout: Layout) -> None:
    role = next(
        role for role in ("reward", "successes", "failures", "rate", "kind") if role in layout.roles
    )
    column, missing = layout.roles[role], np.isnan(buffer["successes"])
    pulls = buffer.fields.get("pulls")
    if missing.any() and (missing if pulls is None else missing | (pulls == 0)).all():
        raise never_rewarded(missing.sum(), column)
    if "missing" in buffer:
        weights = np.where(missing, 0, np.nan_to_num(buffer["missing"]))
        buffer.report("missing-reward", weights != 0, weights)
    else:
        buffer.report("missing-reward", missing, pulls)
    if layout.shape == "events" and not layout.stream and missing.any():
        buffer.skipped.add(f"{column} is missing", buffer["line"][missing])
        _stop_counting(buffer, missing, has_other_outcome(buffer, layout))
    else:
        buffer.skip(missing, f"{column} is missing")
    is_never_zero = missing.any() and (buffer["successes"] == buffer.fields.get("pulls", 1)).all()
    if layout.shape == "events" and is_never_zero:
        buffer.notes.append(
            Message(
                "Every reward that was logged is a success. If an empty reward means a failure, "
                "say so with ",
                Option("missing_as_zero", True),
                ".",
            )
        )


def drop_rewarded_decisions(
    buffer: RowBuffer, options: LogOptions, layout: Layout | None = None
) -> None:
    """A row with no reward is no missing reward, if another row with its id brings one."""
    ids, missing = buffer["event_id"], np.isnan(buffer["successes"])
    if missing.any():
        answered = missing & (ids != 0) & pd.Series(ids, copy=False).isin(ids[~missing]).to_numpy()
        if answered.any():
            buffer.notes.append("A decision and its reward share an id, and count as one pull.")
            if layout:
                carry_to_results(buffer, layout, answered)
            buffer.take(~answered)
        if options.missing_as_zero:
            buffer.fields["successes"] = np.nan_to_num(buffer["successes"])


def repeat_reason(layout: Layout) -> str:
    return f"repeats an earlier row with the same {layout.roles.get('event_id', 'id')}"


def repeated_events(buffer: RowBuffer, keeps_last: bool = False) -> Flags:
    """Copies of an earlier row; or with `keeps_last`, all but the last of each id and arm."""
    ids = buffer.fields.pop("event_id")
    repeats, in_order = np.zeros(len(ids), bool), np.sort(ids)
    repeated = in_order[1:][(in_order[1:] == in_order[:-1]) & (in_order[1:] != 0)]
    if len(repeated):
        rows = np.flatnonzero(pd.Series(ids, copy=False).isin(repeated))
        keys = {
            name: buffer[name][rows]
            for name in ("arm", "pulls", *(() if keeps_last else ("successes", "time")))
            if name in buffer
        }
        repeats[rows] = pd.DataFrame({"id": ids[rows], **keys}).duplicated(
            keep="last" if keeps_last else "first"
        )
    return repeats


def _repeated_instants(buffer: RowBuffer) -> Flags:
    """Exact repeats, in a log whose step or time otherwise marks a single pull."""
    same_step = ~run_starts(buffer["step"])
    if not same_step.any():
        return same_step
    copies = ~run_starts(buffer["step"], buffer["arm"], np.nan_to_num(buffer["successes"]))
    is_precise = "time" not in buffer or bool((buffer["time"][copies].view(np.int64) % 1000).any())
    # Chance would bring other arms together at one time too.
    is_precise |= int(copies.sum()) >= 20 and len(buffer.names) > 1
    are_duplicates = (
        is_precise and np.count_nonzero(~same_step) >= 20 and (copies == same_step).all()
    )
    return copies & are_duplicates


def _decisions(buffer: RowBuffer, layout: Layout) -> Decisions | None:
    if "propensity" not in buffer:
        return None
    propensity: Floats = buffer["propensity"]
    usable = (propensity > 0) & (propensity <= 1)
    counts = buffer["pulls"] > 0 if "pulls" in buffer else np.ones(len(buffer), bool)
    if (usable & counts).all():
        return Decisions(buffer["arm"], buffer["successes"], propensity, buffer["step"])
    if not (usable.all() or np.isnan(propensity).all()):
        buffer.notes.append(
            f"“{layout.roles.get('propensity', 'propensity')}” is not a probability above zero on "
            f"{plural(int(np.count_nonzero(~usable)), 'row')}, which what-if estimates leave out."
        )
    usable &= counts
    kept = (buffer[name][usable] for name in ("arm", "successes", "propensity", "step"))
    return Decisions(*kept) if usable.any() else None
