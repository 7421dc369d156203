"""Arms compared within strata: link(mean) = arm effect + stratum effect.

A bandit moves traffic while the baseline moves, so lifetime averages rank the days as much as the
arms. This fit takes each stratum's own level out. Its result is each arm's *adjusted totals*: what
it would have earned on the log's average traffic, from as many pulls as the comparison is worth.
They stand in for plain totals everywhere, which keeps Beta posteriors exact for thin arms.

The link is the logit for rates, the logarithm for amounts, and none for signed ones. Each is
canonical, so where every stratum has the same split the means are the plain ones, whether or not
the link describes the world. Where the split moves, the intervals stretch to cover the other links.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.compiled import kernel
from banditcore.evidence.totals import Totals
from banditcore.inference.covariance import Covariance
from banditcore.inference.posterior import pooled_beliefs
from banditcore.interpreted import interpreted_up_to

# Each effect's normal prior weighs as much as half of one success, like Jeffreys's. It keeps a
# stratum with no successes finite.
PRIOR_PRECISION = 0.5
MIN_RELATIVE_PRECISION = 1e-10  # keeps the equations solvable in floats at any count
MAX_ITERATIONS = 40
MAX_STEP = 2.0  # on a logit or log scale, where Newton's method overshoots from afar
CONVERGED = 1e-3  # a limit on the Newton decrement; one more step is taken, which squares it
# The share by which a pair's variance may be overstated. This slack lets `_design_effect` assign
# more of the variance that the rivals have in common to the leader.
VARIANCE_SLACK = 0.05
# Arms with fewer successes are not used as the reference, because their estimates are too noisy.
MIN_OUTCOMES = 5
SIGNED_Z = 3.0  # standard errors below zero for a negative mean; a lone refund reaches at most 1


@dataclass(frozen=True, eq=False)
class Link:
    """The link function: logit for rates, and log for amounts. `adds`, of shape (..., 1), marks the
    bandits with signed rewards, which use the identity."""

    is_rate: bool
    adds: Flags

    def __getitem__(self, index: Any) -> Self:
        return replace(self, adds=self.adds[index])

    def slope(self, mean: Floats) -> Floats:
        """d(mean) / d(effect). This is also a pull's variance, for amounts up to a factor."""
        if self.is_rate:
            return mean * (1 - mean)
        adds = self.adds.reshape(self.adds.shape + (1,) * (mean.ndim - self.adds.ndim))
        return np.where(adds, 1.0, mean)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """How each arm's totals change once the strata are allowed for.

    `served` is the arm's fitted mean on the traffic that it got, and `standard` on the traffic of
    all arms together. `design_effect` is how many of its pulls are worth one under a steady split.
    """

    link: Link
    served: Floats
    standard: Floats
    design_effect: Floats

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))

    def widened(self, factor: Floats) -> Self:
        return replace(self, design_effect=self.design_effect * factor)

    def mean_and_sd(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """An amount's mean and standard deviation, standardised to the traffic of all arms."""
        ratio = self.link.slope(self.standard) / self.link.slope(self.served)
        return mean * ratio + self.link.adds * (self.standard - self.served), sd * ratio

    def of(self, totals: Totals) -> Totals:
        if self.link.is_rate:
            # This multiplies the odds, and leaves the information about them as it was.
            wins, losses = totals.outcomes
            wins = wins * ((1 - self.served) / (1 - self.standard)) / self.design_effect
            losses = losses * (self.served / self.standard) / self.design_effect
            return Totals(wins + losses, wins)
        mean, sd = self.mean_and_sd(totals.mean, np.sqrt(totals.variance))
        pulls = np.maximum(totals.pulls, 0) / self.design_effect
        return Totals(pulls, pulls * mean, pulls * (sd**2 + mean**2))


@dataclass(frozen=True, eq=False)
class Comparison:
    """`fitted` is the mean of every cell, served or not, of shape (..., strata, arms).

    Arms have one `component` if they were served together, directly or through others. Between
    components, the comparison takes the baseline to have held still.
    """

    fitted: Floats
    adjustment: Adjustment
    covariance: Covariance
    component: Integers

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))

    @property
    def unit_variance(self) -> Floats:
        return self.adjustment.link.slope(self.fitted)

    def earnings(self, pulls: Floats, means: Floats) -> Floats:
        """What one bandit's `pulls` (strata, arms) earn, for each row of possible `means`."""
        standard = self.adjustment.standard
        slope = self.unit_variance / self.adjustment.link.slope(standard)
        return (pulls * self.fitted).sum() + (means - standard) @ (pulls * slope).sum(0)


def is_signed(cells: Totals) -> Flags:
    """For each bandit, along the first axis: whether its means can be negative, and not only a
    few refunds. Such means have no ratios, so their effects add."""
    if cells.squares is None:
        return np.zeros(len(cells.sums), bool)
    sums, squares = (each.reshape(len(each), -1) for each in (cells.sums, cells.squares))
    is_below = (sums < 0) & (sums**2 > SIGNED_Z**2 * squares)
    return np.asarray(is_below.any(-1) | (sums.sum(-1) < np.abs(sums).sum(-1) / 2))


def compare_within_strata(cells: Totals, sign: int = 1, adds: Flags | bool = False) -> Comparison:
    """Cells have shape (..., strata, arms). Leading axes hold separate bandits.

    Empty strata change nothing. `sign` is −1 where less is better: the adjusted totals make each
    arm's difference from the leader exact, and the covariance does so for any other pair.
    """
    cells = replace(cells, pulls=np.maximum(cells.pulls, 0, dtype=float))
    link = Link(cells.squares is None, np.broadcast_to(adds, cells.pulls.shape[:-2])[..., None])
    fitted, weight = fit_two_way(cells, link)

    component, stratum_component = _components(cells.pulls)
    traffic = cells.pulls.sum(-1, keepdims=True)
    everybody = traffic * (stratum_component[..., None] == component[..., None, :])

    def average(values: Floats, pulls: Floats) -> Floats:
        weights = pulls + 1e-100 * (traffic + 1e-100)
        return np.asarray((values * weights).sum(-2) / weights.sum(-2))

    # With one stratum there is nothing to allow for, not even rounding.
    varied = np.count_nonzero(traffic, -2) > 1
    standard = average(fitted, everybody)
    served = np.where(varied, average(fitted, cells.pulls), standard)
    moved = Adjustment(link, served, standard, np.ones_like(served)).of(cells.sum(-2))
    outcomes = weight.sum(-2)
    is_tried = outcomes >= np.minimum(MIN_OUTCOMES, outcomes.max(-1, keepdims=True))
    leader = np.where(is_tried, sign * pooled_beliefs(moved).mean, -np.inf).argmax(-1)[..., None]
    information = _precision(weight, -2)
    position = _positions(weight, information, component) * varied[..., None]
    design_effect = _design_effect(information, position, leader)

    # An effect is measured where its arm overlaps with others, and the link's slope then
    # extrapolates it to all traffic. `stretch` bounds how the result would differ if effects were
    # additive or multiplicative instead.
    overlap = cells.pulls * (1 - cells.pulls / np.maximum(traffic, 1e-100))
    level = fitted.mean(-1, keepdims=True)
    own, multiplied = (
        average(slope, everybody) / average(slope, overlap)
        for slope in (link.slope(level), np.where(link.adds[..., None], 1.0, level))
    )
    others = np.where(varied & overlap.any(-2), [own / own, 1 / own, multiplied / own], 1)
    stretch = np.stack([others.min(0), others.max(0)], -1)
    covariance = Covariance(1 / information, position, design_effect / information, stretch)
    return Comparison(
        fitted, Adjustment(link, served, standard, design_effect), covariance, component
    )


def fit_two_way(cells: Totals, link: Link) -> tuple[Floats, Floats]:
    """Each cell's fitted mean and its Fisher information, by Newton's method."""
    whole, adds = cells.sum((-2, -1), keepdims=True), link.adds[..., None]
    mean, spread = whole.mean, np.maximum(whole.variance, 1e-12 * whole.mean**2 + 1e-100)
    # Scores are divided by the dispersion, so that effects are in the same units as their prior.
    if link.is_rate:
        mean, dispersion = np.clip(mean, 1e-12, 1 - 1e-12), np.ones_like(mean)
    else:
        mean = np.where(adds, mean, np.maximum(mean, 1e-50))
        dispersion = np.where(adds, np.sqrt(spread), spread / np.where(adds, 1, mean))

    def means(effect: Floats) -> Floats:
        ratio = np.exp(effect.clip(-60, 60))
        if link.is_rate:
            return np.minimum(mean * ratio / (1 - mean + mean * ratio), 1 - 1e-15)
        return np.where(adds, mean + dispersion * effect, mean * ratio)

    stratum, arm = np.zeros(cells.pulls.shape[:-1]), np.zeros(cells.pulls.sum(-2).shape)
    settled, exposure = np.zeros(link.adds.shape, bool), cells.pulls / np.where(adds, 1, dispersion)
    for iteration in range(MAX_ITERATIONS + 1):
        fitted = means(stratum[..., None] + arm[..., None, :])
        weight = exposure * link.slope(fitted)
        if settled.all() or iteration == MAX_ITERATIONS:
            break
        residual = (cells.sums - cells.pulls * fitted) / dispersion
        scores = (
            residual.sum(-1) - PRIOR_PRECISION * stratum,
            residual.sum(-2) - PRIOR_PRECISION * arm,
        )
        steps = two_way_least_squares(weight, *scores)
        decrement = sum((step * score).sum(-1) for step, score in zip(steps, scores, strict=True))
        longest = np.maximum(*(np.abs(step).max(-1, keepdims=True) for step in steps))
        # Stop updating a bandit once it converges, so that its result does not depend on the batch.
        share = ~settled * np.where(link.adds, 1.0, MAX_STEP / np.maximum(longest, MAX_STEP))
        stratum, arm = stratum + share * steps[0], arm + share * steps[1]
        settled = settled | link.adds | (np.asarray(decrement)[..., None] < CONVERGED)
    return fitted, weight


def _precision(weight: Floats, axis: int) -> Floats:
    return weight.sum(axis) * (1 + MIN_RELATIVE_PRECISION) + PRIOR_PRECISION


def two_way_least_squares(
    weight: Floats, row_score: Floats, column_score: Floats
) -> tuple[Floats, Floats]:
    """Row and column effects from their weighted sums, which is one step of Newton's method.

    The longer side is eliminated by a Schur complement, so either may run to thousands.
    """
    if weight.shape[-1] > weight.shape[-2]:
        return two_way_least_squares(weight.mT, column_score, row_score)[::-1]
    rows, columns = _precision(weight, -1), _precision(weight, -2)
    shares = weight / rows[..., None]
    schur = columns[..., None] * np.eye(weight.shape[-1]) - weight.mT @ shares
    score = column_score[..., None] - shares.mT @ row_score[..., None]
    column: Floats = np.linalg.solve(schur, score).astype(float)
    return row_score / rows - (shares @ column)[..., 0], column[..., 0]


def _design_effect(information: Floats, position: Floats, leader: Integers) -> Floats:
    """Each arm's design effect, from quasi-variances: one per arm, chosen so that an arm's and the
    leader's add up to the variance of their difference.

    A difference has the variance of its two arms alone, and an extra part from not knowing the
    strata's levels. The leader takes the share of that part which its rivals have in common.
    """
    own = 1 / information
    offset = position - np.take_along_axis(position, leader[..., None], -2)
    extra = (offset**2).sum(-1)

    is_rival = np.arange(own.shape[-1]) != leader
    leaders_own = np.take_along_axis(own, leader, -1)
    share = is_rival / (own + leaders_own + extra)
    share /= np.maximum(share.sum(-1, keepdims=True), 1e-300)
    pairs = 1 - (share**2).sum(-1)
    in_common = ((share[..., None] * offset).sum(-2) ** 2).sum(-1) - (share**2 * extra).sum(-1)
    # With only one rival no common part is defined, so both arms widen by the same factor.
    evenly = (share * extra * leaders_own / (own + leaders_own)).sum(-1)
    common = np.where(pairs > 1e-6, in_common / np.maximum(pairs, 1e-6), evenly)
    most = np.where(is_rival, extra + VARIANCE_SLACK * (own + leaders_own), np.inf).min(-1)
    common = np.clip(common, 0, np.where(np.isfinite(most), most, 0))[..., None]
    return 1 + information * np.where(is_rival, np.maximum(extra - common, 0), common)


def _positions(weight: Floats, information: Floats, component: Integers) -> Floats:
    """A point for each arm, placed so that the squared distance between two arms is the variance
    that estimating the strata's levels adds to their difference."""
    scale = np.sqrt(information)
    normalised = weight / np.sqrt(_precision(weight, -1))[..., None] / scale[..., None, :]
    _, singular, directions = np.linalg.svd(normalised, full_matrices=False)
    stretch = singular / np.sqrt(np.maximum(1 - singular**2, MIN_RELATIVE_PRECISION))
    position = directions.mT * stretch[..., None, :] / scale[..., None]
    # Each component is centred, which takes out the unknown level that all of its arms share.
    arms = component.shape[-1]
    label = component.ravel() + np.arange(component.size) // arms * arms
    flat, mass = position.reshape(len(label), -1), information.reshape(-1, 1)
    moment = np.zeros_like(flat)
    np.add.at(moment, label, mass * flat)
    centre = moment[label] / np.bincount(label, mass[:, 0])[label, None]
    return (flat - centre).reshape(position.shape)


def _components(pulls: Floats) -> tuple[Integers, Integers]:
    """Each arm's and each stratum's component, named after one of its arms."""
    served = np.ascontiguousarray(pulls > 0).reshape(-1, *pulls.shape[-2:])
    of_arm, of_stratum = _union_find(served)
    return of_arm.reshape(*pulls.shape[:-2], -1), of_stratum.reshape(pulls.shape[:-1])


@interpreted_up_to(300_000)
@kernel
def _union_find(served: Integers) -> tuple[Integers, Integers]:
    bandits, strata, arms = served.shape
    of_arm, of_stratum = np.empty((bandits, arms), np.int64), np.empty((bandits, strata), np.int64)
    for bandit in range(bandits):
        parent = of_arm[bandit]
        for arm in range(arms):
            parent[arm] = arm
        for stratum in range(strata):
            joined = -1
            for arm in range(arms):
                if served[bandit, stratum, arm]:
                    root = _root(parent, arm)
                    joined = root if joined < 0 else joined
                    parent[root] = joined
            of_stratum[bandit, stratum] = joined
        for arm in range(arms):
            parent[arm] = _root(parent, arm)
        for stratum in range(strata):
            if of_stratum[bandit, stratum] >= 0:
                of_stratum[bandit, stratum] = parent[of_stratum[bandit, stratum]]
    return of_arm, of_stratum


@kernel
def _root(parent: Integers, arm: int) -> int:
    while parent[arm] != arm:
        parent[arm] = parent[parent[arm]]
        arm = parent[arm]
    return arm
