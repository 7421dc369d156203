"""From evidence to each arm's mean, with its covariance and its posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.inference.comparison import Comparison, compare_within_strata, is_signed
from banditcore.inference.dispersion import overdispersion, share_within_segments
from banditcore.inference.merging import merge_steady, merged_cells
from banditcore.inference.posterior import Posterior, pooled_posterior

# In running totals, some of a period's rewards belong to earlier pulls, so a needless stratum does
# harm. A split within this slack of steady stays one stratum, which can bias a lift by at most this
# share of the baseline's range.
RUNNING_TOTALS_SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Estimate:
    """One metric's estimates, for each bandit of an `Evidence`.

    `merged` is the `cells` summed into shape (bandits, strata, arms), and `stratum` gives each
    cell's stratum. Arms are ranked by `posterior`. `lifetime` is its unadjusted counterpart, from
    plain averages.
    """

    cells: Totals
    stratum: Integers
    merged: Totals
    dispersion: Floats  # how much noisier than chance the arms' differences are
    variance_factor: Floats  # the dispersion, less what the segments explain
    comparison: Comparison
    lifetime: Posterior
    posterior: Posterior
    prior_driven: Flags

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(*(each[index] for each in vars(self).values()))


def strata_of(evidence: Evidence, pulls: Floats | None = None) -> Integers:
    """Each cell's stratum: its segment, and the run of periods that share its split."""
    slack = RUNNING_TOTALS_SLACK if evidence.is_running else 0.0
    return merge_steady(evidence.traffic if pulls is None else pulls, evidence.is_brief, slack)


def split_moves(evidence: Evidence) -> Flags:
    return np.asarray((np.ptp(strata_of(evidence), axis=2) > 0).any(axis=1))


def estimate(evidence: Evidence, metric: int = 0) -> Estimate:
    """`metric` is a place in `evidence.metrics`."""
    cells, sign = evidence.cells[metric], evidence.metrics[metric].sign
    late = np.zeros(len(evidence.arms), bool) if evidence.late is None else evidence.late
    stratum = strata_of(
        evidence, np.where(late[:, None, None, None], cells.pulls, evidence.traffic)
    )
    merged = merged_cells(cells, stratum)
    comparison = compare_within_strata(merged, sign, is_signed(cells))
    dispersion = np.where(late, 1.0, overdispersion(cells, stratum, comparison))
    factor, counted = dispersion * share_within_segments(cells), merged.sum(-2)
    lifetime = pooled_posterior(counted if metric else evidence.logged)
    if is_stated := metric == 0 and evidence.prior is not None:
        assert evidence.prior is not None and evidence.belief is not None
        lifetime = Posterior(evidence.prior, evidence.logged, evidence.belief)
    posterior = adjusted_posterior(counted, comparison, factor, lifetime if is_stated else None)
    posterior = replace(posterior, never_negative=metric in evidence.never_negative)
    parts = cells, stratum, merged, dispersion, factor, comparison, lifetime, posterior
    return Estimate(*parts, lifetime.prior_driven(sign))


def adjusted_posterior(
    counted: Totals,
    comparison: Comparison,
    variance_factor: Floats | float = 1.0,
    stated: Posterior | None = None,
) -> Posterior:
    """The posterior after adjusting for strata. A `stated` belief is shifted by as much as the
    adjustment shifts its totals. Without one, the pooled prior is used."""
    adjustment = comparison.adjustment.widened(np.asarray(variance_factor)[..., None])
    totals = adjustment.of(counted)
    if stated is None:
        posterior = pooled_posterior(totals)
    elif stated.belief.is_rate:
        posterior = stated.with_totals(totals)
    else:
        # If Gaussian beliefs were logged without pulls, the cells' counts have an arbitrary scale,
        # so only the belief itself is used.
        held, is_logged = stated.totals, stated.totals.pulls > 0
        mean = stated.belief.mean + is_logged * (counted.mean - held.mean)
        left = np.where(is_logged, held.pulls / np.maximum(counted.pulls, 1e-9), 1)
        mean, sd = adjustment.mean_and_sd(mean, stated.belief.sd * np.sqrt(left))
        belief = stated.belief.of(mean, sd * np.sqrt(adjustment.design_effect))
        posterior = Posterior(stated.prior, totals.map(lambda each: each * is_logged), belief)
    return replace(posterior, covariance=comparison.covariance)


def compare_periods(cells: Totals, sign: int) -> Posterior:
    """The posterior for cells of shape (bandits, periods, arms), adjusted only for changes of
    split. It is used for a single segment, and for simulated futures of a test."""
    by_period = cells[:, None]
    if not (stratum := merge_steady(by_period.pulls)).any():
        return pooled_posterior(cells.sum(1))
    merged = merged_cells(by_period, stratum)
    return adjusted_posterior(cells.sum(1), compare_within_strata(merged, sign, is_signed(cells)))
