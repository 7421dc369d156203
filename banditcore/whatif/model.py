"""Policies simulated on arms drawn from a log's posteriors. It is a model, not a measurement."""

from dataclasses import dataclass

import numpy as np

from banditcore.arrays import Floats, Integers
from banditcore.bandit import Bandit
from banditcore.decision.leaderboard import Leaderboard
from banditcore.history import History
from banditcore.simulation.outcome import Progress
from banditcore.simulation.policies import PolicySpec
from banditcore.simulation.policies.declaration import MAX_ARMS
from banditcore.simulation.results import simulate
from banditcore.simulation.scenario import LONGEST_NAME, Scenario
from banditcore.text.names import short_names
from banditcore.whatif.estimate import CONFIDENCE, Interval, RewardScale

# With over 10 arms a pull costs more, and both limits shrink in proportion.
MAX_HORIZON = 200_000
PULL_BUDGET = 4_000_000  # horizon × runs, for each policy
MAX_RUNS, MIN_RUNS = 200, 40
HORIZON_WITHOUT_PULLS = 1_000
MAX_MEAN = 500  # standard deviations from the centre, which is within the simulator's range


@dataclass(frozen=True, eq=False)
class Model:
    """`means` has a row for each run, and `scenario` the estimates, on the policies' `scale`.

    `logged` is the mean reward of the log's own traffic in each run, where that can be compared.
    """

    scenario: Scenario
    scale: RewardScale
    means: Floats
    logged: Floats | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Simulated:
    """`gain` is over the logged traffic on the same rates. Intervals hold 95% of the runs."""

    rate: Interval
    gain: Interval | None
    chance_better: float | None


def model_of(bandit: Bandit, seed: int) -> Model:
    """For two arms or more. Without an informative prior, the arms' posteriors share one."""
    board, notes = bandit.leaderboard, []
    arms = np.sort(bandit.history.most_served(MAX_ARMS))
    if len(arms) < len(board.arms):
        notes.append(
            f"The simulator takes {MAX_ARMS} arms, so this is about the {MAX_ARMS} most served of "
            f"{len(board.arms):,}, and leaves out the cost of ruling out the others."
        )
    served = np.maximum(board.pulls[arms], 0)
    total, cost = round(served.sum()), cost_of_a_pull(len(arms))
    horizon = min(total, int(MAX_HORIZON / cost))
    comparable = total >= len(arms) and not bandit.traffic.forgets
    if not comparable:
        horizon = max(horizon, HORIZON_WITHOUT_PULLS)
        notes.append("The log's counts do not show a run of traffic to compare the policies with.")
    elif horizon < total:
        if (early := _early_pulls(bandit.history, arms, horizon)) is not None:
            served = early
            notes.append(f"This covers the first {horizon:,} of the log's {total:,} pulls.")
        else:
            notes.append(
                f"The policies get {horizon:,} pulls to learn in, where the log had {total:,}. "
                "That favours the log."
            )

    runs = min(max(int(PULL_BUDGET / cost / horizon), MIN_RUNS), MAX_RUNS)
    scale = reward_scale(board)
    scenario = Scenario(
        rewards="gaussian" if board.is_amount else "bernoulli",
        means=[_rounded(mean, board.is_amount) for mean in scale.to_policy(board.rate[arms])],
        names=_short_names([board.arms[arm] for arm in arms]),
        policies=["thompson"],
        horizon=horizon,
        runs=runs,
        seed=seed,
    )
    rng = np.random.default_rng(scenario.seed)
    belief = board.belief
    if shares_a_prior(board):
        means = board.hierarchy.sample(runs, rng)[:, arms]
    else:
        draw = rng.normal if board.is_amount else rng.beta
        means = draw(*belief[arms].parameters, (runs, len(arms)))
    logged = means @ served / served.sum() if comparable else None
    return Model(scenario, scale, means, logged, tuple(notes))


def cost_of_a_pull(arms: int) -> float:
    """A policy's time for one choice, where up to 10 arms take 1."""
    return max(1, arms / 10)


def shares_a_prior(board: Leaderboard) -> bool:
    """Whether no prior was stated that says more than the arms can of each other."""
    flat = not board.is_amount and np.all(np.equal(board.posterior.prior.parameters, 1))
    return bool(board.pulls.sum() > 0 and (board.pooled or flat))


def reward_scale(board: Leaderboard) -> RewardScale:
    if not board.is_amount:
        return RewardScale(board.sign)
    posterior = board.posterior
    sd = np.sqrt(np.average(posterior.belief.sd**2 * posterior.trials, weights=posterior.trials))
    reach = np.ptp(board.rate) + 10 * posterior.belief.sd.max()
    return RewardScale(board.sign, float(board.rate.mean()), float(max(sd, reach / MAX_MEAN)))


def simulate_policy(
    model: Model, policy: PolicySpec, progress: Progress | None = None
) -> Simulated:
    scenario = model.scenario.replace(policies=[policy])
    means = model.scale.to_policy(model.means)
    regret = simulate(scenario, means=means, progress=progress).outcomes[0].regret
    rate = model.scale.from_policy(means.max(axis=1) - regret / scenario.horizon)
    if model.logged is None:
        return Simulated(spread(rate), None, None)
    gain = rate - model.logged
    return Simulated(spread(rate), spread(gain), float(np.mean(model.scale.sign * gain > 0)))


def spread(runs: Floats) -> Interval:
    # Weibull's positions give the stated chance of holding one more run, even with few runs.
    low, high = np.quantile(runs, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], method="weibull")
    return Interval(float(runs.mean()), float(low), float(high))


def _early_pulls(history: History, arms: Integers, horizon: int) -> Floats | None:
    """Each arm's pulls when together they had about `horizon`, if the log shows that moment."""

    def pulls_at(step: float) -> Floats:
        rows = history.rows_at(step, arms)[:, 0]
        return np.where(history.step[rows] <= step, history.pulls[rows], 0).clip(0)

    early, late = history.step[history.first].min() - 1, history.step[history.last].max()
    for _ in range(30):
        middle = (early + late) / 2
        early, late = (middle, late) if pulls_at(middle).sum() < horizon else (early, middle)
    nearest = min(pulls_at(early), pulls_at(late), key=lambda pulls: abs(pulls.sum() - horizon))
    return nearest if abs(nearest.sum() - horizon) <= horizon / 4 else None


def _rounded(mean: float, is_amount: bool) -> float:
    """Four digits, of the rarer outcome for a rate, keep a link short."""
    if is_amount or mean < 0.9:
        return float(f"{mean:.4g}")
    return round(1 - float(f"{1 - mean:.3g}"), 12)


def _short_names(names: list[str]) -> list[str]:
    """The arms' names as a scenario can hold them, or none if they would not stay distinct."""
    short = short_names(["".join(filter(str.isprintable, name)) for name in names], LONGEST_NAME)
    return short if all(short) and len(set(short)) == len(short) else []
