"""The beliefs that the Thompson family draws from: Beta, or Gaussian with known noise."""

import math

from banditcore.simulation.policies.declaration import PER_ARM, Random, State, rule
from banditcore.simulation.policies.rules import standard_normal, top_two
from banditcore.simulation.setting import Setting, ladder

PRIOR = (
    Setting(
        "alpha", "Prior α", 1.0, 0.05, 1e6, ladder(0.1, 1000),
        "Successes that every arm is credited with at the start.", ("bernoulli",),
    ),
    Setting(
        "beta", "Prior β", 1.0, 0.05, 1e6, ladder(0.1, 1000),
        "Failures that every arm is charged with at the start.", ("bernoulli",),
    ),
    Setting(
        "prior_mean", "Prior mean", 0.0, -1000, 1000, tuple(half / 2 for half in range(-10, 11)),
        "What every arm is expected to pay at the start.", ("gaussian",),
    ),
    Setting(
        "prior_sd", "Prior standard deviation", 1000.0, 0.001, 1e6, ladder(0.1, 1000),
        "How unsure that expectation is. A large value lets the rewards speak.", ("gaussian",),
    ),
)  # fmt: skip
MEMORY = dict.fromkeys(
    (
        *("centre", "width"),  # a belief's mean, and a Gaussian one's standard deviation
        *("post_alpha", "post_beta"),  # a Beta belief's shapes
        *("d", "e", "x_scale", "y_scale", "x", "y", "hazard"),  # see `_draw_odds`
    ),
    PER_ARM,
)


@rule
def update(s: State, arm: int) -> None:
    if s.gaussian:
        precision = 1 / s.prior_sd**2 + s.pulls[arm] / s.noise**2
        s.centre[arm] = (s.prior_mean / s.prior_sd**2 + s.total[arm] / s.noise**2) / precision
        s.width[arm] = 1 / math.sqrt(precision)
        return
    post_alpha = s.post_alpha[arm] = s.alpha + s.total[arm]
    post_beta = s.post_beta[arm] = s.beta + max(0.0, s.pulls[arm] - s.total[arm])
    s.centre[arm] = post_alpha / (post_alpha + post_beta)
    # A shape under 1 is drawn one higher, and scaled down afterwards.
    d = s.d[arm] = post_alpha + (post_alpha < 1) - 1 / 3
    e = s.e[arm] = post_beta + (post_beta < 1) - 1 / 3
    s.x_scale[arm], s.y_scale[arm] = 1 / math.sqrt(9 * d), 1 / math.sqrt(9 * e)


def start(s: State) -> None:
    for arm in range(s.arms):
        update(s, arm)


def learn(s: State, arm: int, reward: float) -> None:
    update(s, arm)


@rule
def best_draw(s: State, rng: Random) -> int:
    """Draws from each arm's belief into `score`, and returns the arm with the highest draw."""
    if s.gaussian:
        for arm in range(s.arms):
            s.score[arm] = s.centre[arm] + s.width[arm] * standard_normal(rng)
    else:
        _draw_odds(s, rng)
    return top_two(s.score, s.arms)[0]


@rule
def _draw_odds(s: State, rng: Random) -> None:
    """Exact Beta draws as odds, which rank alike and do not round to a tie near 1.

    Odds are a ratio of two gamma draws. Marsaglia and Tsang propose d(1 + x)³ and e(1 + y)³ for
    them, with x and y normal, and accept with probability exp(-hazard). Here one exponential
    draw pays a cheap upper bound on the hazard of arm after arm, and only the arm that uses it
    up needs its exact hazard.
    """
    arms = s.arms
    for arm in range(arms):
        _propose(s, arm, rng)
    for arm in range(arms):
        x, y = s.x[arm], s.y[arm]
        room = max(0.0, 1 + min(0.0, x, y))
        s.hazard[arm] = 0.75 * (s.d[arm] * x**4 + s.e[arm] * y**4) / room
        s.score[arm] = _odds(s, arm)
    budget = rng.standard_exponential()
    for arm in range(arms):
        if budget > s.hazard[arm]:
            budget -= s.hazard[arm]
            continue
        while budget <= _hazard(s.d[arm], s.x[arm]) + _hazard(s.e[arm], s.y[arm]):
            _propose(s, arm, rng)
            budget = rng.standard_exponential()
        s.score[arm] = _odds(s, arm)
        budget = rng.standard_exponential()
    if s.alpha < 1 or s.beta < 1:
        for arm in range(arms):
            if s.post_alpha[arm] < 1:
                s.score[arm] *= math.exp(-rng.standard_exponential() / s.post_alpha[arm])
            if s.post_beta[arm] < 1:
                s.score[arm] *= math.exp(rng.standard_exponential() / s.post_beta[arm])


@rule
def _propose(s: State, arm: int, rng: Random) -> None:
    s.x[arm] = s.x_scale[arm] * standard_normal(rng)
    s.y[arm] = s.y_scale[arm] * standard_normal(rng)


@rule
def _odds(s: State, arm: int) -> float:
    return s.d[arm] * (1 + s.x[arm]) ** 3 / (s.e[arm] * (1 + s.y[arm]) ** 3)


@rule
def _hazard(d: float, x: float) -> float:
    return d * (3 * x - 1.5 * x**2 + x**3 - 3 * math.log(1 + x)) if x > -1 else math.inf
