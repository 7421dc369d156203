"""How each design splits the traffic of a test that goes on.

Tomorrow's split, the forecast and the plan all call `split`. Arrays have shape (..., arms).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from banditcore.arrays import Flags, Floats
from banditcore.decision.design_names import FIXED
from banditcore.decision.stopping import Standing
from banditcore.inference.best_arm import best_of
from banditcore.inference.boundary import WEEK
from banditcore.inference.lift import anytime_contrast

CONTROL_SHARE = 0.1  # the least, until a challenger is shown to beat it
FAIR_TRIAL = 15  # the successes, or buyers, that an average arm would have had in an arm's pulls
_PICK_SHARE = 0.5  # of top-two Thompson's traffic
_TRACE = 1e-30  # of weight, so that arms which all have none share alike
_MAX_PICKS = 32  # the likeliest arms, whose closest rivals are looked for


def split(
    design: str, standing: Standing, floor: Floats | float = 0.0, fixed: Floats | float = 1.0
) -> Floats:
    """Each arm's share. `fixed` are the weights of the design of that name."""
    allowed = ~standing.barred
    if design not in _ADAPTIVE:
        return with_floor(
            normalised(np.where(allowed, fixed if design == FIXED else 1.0, 0)), floor
        )
    # An arm on trial gets an equal share, however lucky or unlucky its first pulls were.
    equal, on_trial = normalised(allowed), _lacks_a_fair_trial(standing)
    weights = np.where(on_trial, 0, _ADAPTIVE[design](standing) + _TRACE * allowed)
    least = np.maximum(equal * on_trial, _kept_for_the_control(standing, equal))
    shares = _raised(with_floor(normalised(weights), floor), least, floor)
    if standing.held.any():
        # An arm is not ramped up before it has cleared the guardrails.
        excess = np.maximum(shares - equal, 0) * (standing.held & allowed)
        cleared = normalised(allowed & ~standing.held)
        shares = shares - excess + excess.sum(-1, keepdims=True) * cleared
    return shares


def with_floor(shares: Floats, floor: Floats | float) -> Floats:
    """A floor too high for the number of arms gives an even split."""
    each = np.minimum(floor, 1 / shares.shape[-1])
    return np.asarray(each + np.maximum(1 - each * shares.shape[-1], 0) * shares)


def normalised(weights: Floats | Flags) -> Floats:
    """Equal shares where no arm has any weight."""
    some = np.where(weights.any(-1, keepdims=True), weights, 1.0)
    return np.asarray(some / some.sum(-1, keepdims=True))


def _lacks_a_fair_trial(standing: Standing) -> Flags:
    totals = standing.posterior.totals
    overall = totals.sum(-1, keepdims=True)
    # Amounts around zero have no buyers to count, so each pull counts for them.
    is_signed = (standing.posterior.belief.mean < 0).any(-1, keepdims=True)
    a_pull = np.where(is_signed, 1.0, overall.informative / np.maximum(overall.pulls, 1e-9))
    is_logged = overall.pulls > 0
    return np.where(is_logged, totals.pulls * a_pull < FAIR_TRIAL, standing.prior_driven)


def _kept_for_the_control(standing: Standing, equal: Floats) -> Floats:
    is_control = np.arange(equal.shape[-1]) == standing.control[..., None]
    if not is_control.any():
        return np.zeros_like(equal)
    # The boundary falls after the first week, so judge the evidence by that later boundary.
    if ((clock := standing.clock).days < WEEK).any():
        standing = standing.but(clock=replace(clock, days=np.maximum(clock.days, WEEK)))
    is_needed = is_control & ~standing.clear_winner[..., None]
    return is_needed * np.minimum(CONTROL_SHARE, equal)


def _raised(shares: Floats, least: Floats, floor: Floats | float) -> Floats:
    """Lifts each arm to its least share, at the cost of the arms that are above theirs."""
    each = np.minimum(floor, 1 / shares.shape[-1])
    above = np.maximum(least - each, 0)
    room = np.maximum(1 - each * shares.shape[-1], 0)
    least = each + above * np.minimum(room / np.maximum(above.sum(-1, keepdims=True), 1e-300), 1)
    left = np.maximum(1 - least.sum(-1, keepdims=True), 0)
    return np.asarray(least + left * normalised(np.maximum(shares - least, 0)))


def _thompson(standing: Standing) -> Floats:
    if not standing.barred.any():
        return standing.p_best
    belief = standing.posterior.belief
    allowed = belief.of(*(np.where(standing.barred, np.nan, each) for each in belief.parameters))
    return best_of(allowed, standing.sign, standing.accuracy)[0]


def _top_two_thompson(standing: Standing) -> Floats:
    """Half to Thompson's pick, and half to the rival that it leads by fewest standard errors."""
    belief, p_best = standing.posterior.belief, _thompson(standing)
    mean, variance = standing.sign * belief.mean, belief.sd**2
    picks = np.argsort(-p_best, axis=-1)[..., :_MAX_PICKS]

    def of_picks(values: Floats) -> Floats:
        """Shape (..., pick, 1), against rivals on the last axis."""
        return np.take_along_axis(values, picks, -1)[..., None]

    lead = np.maximum(of_picks(mean) - mean[..., None, :], 0)
    evidence = lead**2 / (of_picks(variance) + variance[..., None, :])
    is_out = (picks[..., None] == np.arange(mean.shape[-1])) | standing.barred[..., None, :]
    evidence = np.where(is_out, np.inf, evidence)
    closest = (evidence == evidence.min(-1, keepdims=True)) & ~is_out
    rivals = (of_picks(p_best) * closest / np.maximum(closest.sum(-1, keepdims=True), 1)).sum(-2)
    return np.asarray(_PICK_SHARE * p_best + (1 - _PICK_SHARE) * rivals)


def _successive_elimination(standing: Standing) -> Floats:
    """Equal weights for the arms that the best is not shown to beat."""
    found = anytime_contrast(standing.posterior, standing.candidate[..., None], standing.clock)
    return np.where((found.gain(standing.sign)[1] < 0) | standing.barred, 0.0, 1.0)


_ADAPTIVE: dict[str, Callable[[Standing], Floats]] = {
    "thompson": _thompson,
    "top-two-thompson": _top_two_thompson,
    "successive-elimination": _successive_elimination,
}
