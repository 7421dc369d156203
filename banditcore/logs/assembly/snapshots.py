"""Rows that each give an arm's whole record so far: states, and running totals."""

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.logs.rows.buffer import LINE_BITS, RowBuffer, run_starts


def keep_latest(buffer: RowBuffer, evidence: Floats, values: list[str], keep_start: bool) -> None:
    """Of an arm's rows at one step, keep the last. The rows must be gathered by series.

    Order within a step may mean nothing, so the last is the one with most evidence; only where
    decay or a reset lowers an arm's evidence does the order of lines decide. With `keep_start`,
    an arm whose first step has several rows also keeps the earliest, one step before.
    """
    arm = buffer.series()
    starts_batch = run_starts(arm, buffer["step"])
    if starts_batch.all():
        return
    starts = np.flatnonzero(starts_batch)
    batch = np.cumsum(starts_batch) - 1
    most, least = np.maximum.reduceat(evidence, starts), np.minimum.reduceat(evidence, starts)
    opens_arm = run_starts(arm[starts])
    falls = ~opens_arm & (least < np.roll(most, 1))
    decays = np.isin(arm, arm[starts][falls])

    # Dated copies of a snapshot repeat the arms that did not change, which is no fault.
    copies = ~run_starts(batch, buffer["line"] >> LINE_BITS, *(buffer[name] for name in values))
    buffer.report("duplicate", copies & (most == least)[batch])

    rows = _last_in_batch(decays | (evidence == most[batch]), batch)
    if keep_start:
        is_earliest = np.where(decays, starts_batch, evidence == least[batch])
        earliest = _last_in_batch(is_earliest, batch)
        places = np.flatnonzero(opens_arm & (most > least) & (earliest != rows))
        buffer.fields["step"] = buffer["step"].copy()
        buffer["step"][earliest[places]] -= 1
        rows = np.insert(rows, places, earliest[places])
    if (most > least).any():
        buffer.notes.append("Where an arm has several rows at one time, its latest stands for all.")
    buffer.take(rows)


def _last_in_batch(eligible: Flags, batch: Integers) -> Integers:
    rows = np.flatnonzero(eligible)
    return rows[np.append(batch[rows][1:] != batch[rows][:-1], True)]


def offsets_of(buffer: RowBuffer) -> Integers:
    return np.append(0, np.cumsum(np.bincount(buffer["arm"], minlength=len(buffer.names))))


def stated_prior(buffer: RowBuffer, given: tuple[float, float] | None) -> tuple[Floats, Floats]:
    """Each arm's prior as the user or the log's prior columns give it, and otherwise NaN."""
    alpha, beta = np.full((2, len(buffer.names)), np.nan)
    if given:
        alpha[:], beta[:] = given
    elif "prior_alpha" in buffer and "prior_beta" in buffer:
        rows = np.flatnonzero((buffer["prior_alpha"] > 0) & (buffer["prior_beta"] > 0))[::-1]
        alpha[buffer["arm"][rows]] = buffer["prior_alpha"][rows]
        beta[buffer["arm"][rows]] = buffer["prior_beta"][rows]
    return alpha, beta
