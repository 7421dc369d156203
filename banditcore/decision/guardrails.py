"""Which arms do harm on a second metric (Schultzberg, Ankargren and Frånberg, 2024).

With a margin, an arm must be shown to stay within it. All such tests must pass, so they need no
correction for their number. With none, it must only show no harm, and those false alarms add up.
A cost that comes only with the main reward, as refunds do with orders, may then rise in step.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.evidence.table import Evidence
from banditcore.inference.boundary import Clock
from banditcore.inference.lift import Contrast, anytime_contrast, contrast
from banditcore.inference.posterior import Posterior

# A harm that is likely but not shown only delays a ship. This share of sound ones wait, at a look.
SUSPICION = 0.025


def harms(
    evidence: Evidence, posteriors: Sequence[Posterior], reference: Integers, clock: Clock
) -> tuple[Flags, Flags]:
    """Where each arm is shown to be worse than the `reference` by over the margin, and where a
    guardrail has yet to clear it. Both are of shape (metrics, bandits, arms)."""
    metrics = evidence.metrics
    shape = (len(metrics), *clock.days.shape)
    harmed, pending = np.zeros(shape, bool), np.zeros(shape, bool)
    guardrails = max(sum(each.role == "guardrail" for each in metrics), 1)
    rivals, is_rival = max(shape[-1] - 1, 1), np.arange(shape[-1]) != reference
    for place, (metric, posterior) in enumerate(zip(metrics, posteriors, strict=True)):
        if metric.goal is None:
            continue
        tests = rivals * (guardrails if metric.role == "guardrail" else 1)
        margin: Floats | float = metric.margin or 0.0
        if metric.margin is None and place in evidence.followers:
            margin = np.fmax(contrast(posteriors[0], reference, 0.0).lift()[0], 0)
        found = anytime_contrast(posterior, reference, clock, tests)
        harmed[place] = _is_past(found, metric.sign, margin, 1)
        if metric.role != "guardrail":
            continue
        if metric.margin:
            found = anytime_contrast(posterior, reference, clock)
            pending[place] = _is_past(found, metric.sign, margin, 0)
        else:
            z = -NormalDist().inv_cdf(SUSPICION / guardrails)
            pending[place] = _is_past(contrast(posterior, reference, z), metric.sign, margin, 1)
        pending[place] &= posterior.totals.sum(-1, keepdims=True).varies
    return harmed & is_rival, pending & is_rival


def _is_past(found: Contrast, sign: int, margin: Floats | float, bound: int) -> Flags:
    """Whether each arm's worst (0) or best (1) bound is a loss beyond the margin."""
    lift = found.lift()[1:][::sign][bound]
    by_difference = found.gain(sign)[bound] < -margin * np.abs(found.reference.mean)
    return np.where(np.isnan(lift) | (margin == 0), by_difference, sign * lift < -margin)
