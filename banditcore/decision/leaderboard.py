"""Each arm's standing within its own bandit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.decision.decide import Decision
from banditcore.decision.settings import Settings
from banditcore.decision.stopping import NO_CONTROL, Standing
from banditcore.evidence.table import Evidence
from banditcore.evidence.totals import Totals
from banditcore.families.beliefs import Beliefs
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.inference.boundary import Clock
from banditcore.inference.comparison import Comparison
from banditcore.inference.confidence_sequences import anytime_interval, anytime_z
from banditcore.inference.estimate import Estimate
from banditcore.inference.hierarchical import Hierarchy
from banditcore.inference.lift import anytime_contrast
from banditcore.inference.posterior import Posterior
from banditcore.inference.segments import SegmentStandings, segment_standings
from banditcore.logs.vocabulary import Vocabulary, vocabulary
from banditcore.text.display import displayed

CURVE_POINTS = 160
LIFTS = ("lift", "lift_low", "lift_high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


class Lead(NamedTuple):
    """The leader against its `rival`: the control, or else the runner-up.

    `lift` and `difference` are each an estimate with its any-time bounds.
    """

    rival: int
    lift: tuple[float, float, float]
    difference: tuple[float, float, float]


class Leaderboards:
    """The standings of a batch of bandits, worked out together. Arrays are (bandits, arms)."""

    def __init__(self, history: History, decision: Decision) -> None:
        self.decision, self.evidence, self.standing = decision, decision.evidence, decision.standing
        self.estimate, self.is_amount = decision.estimates[0], history.is_amount
        self.history = history
        self._names = np.array(history.arms, object)[self.evidence.arms]
        logged = Totals(history.pulls, history.successes, history.squares)
        self.logged = logged[history.last[self.evidence.arms]]
        # Worked out for the whole batch at once, which costs little more than for one bandit.
        _ = self.standing.loss, self.standing.risk, self.standing.safe, self.standing.clear_winner
        _ = self.standing.default_tolerance, self.standing.days_to_wait

        leader, control, ranking = self.standing.leader, decision.control, decision.ranking
        runner_up = ranking[:, min(1, ranking.shape[1] - 1)]
        self.rival = np.where((control != NO_CONTROL) & (control != leader), control, runner_up)
        lead = anytime_contrast(self.estimate.posterior, self.rival[:, None], decision.clock)
        self.lead = np.array([*lead.lift(), *lead.difference()])[
            :, np.arange(len(leader)), leader
        ].T

    @cached_property
    def metrics(self) -> list[dict[str, np.ndarray]]:
        """For each metric, every arm's mean and its lift over the control."""
        decision, has_control = self.decision, (self.decision.control != NO_CONTROL)[:, None]
        return [
            {
                "mean": np.where(each.merged.pulls.any(1), each.posterior.belief.mean, np.nan),
                **over_control(each.posterior, decision.control, each.comparison, decision.clock),
                "harmed": harmed & has_control,
            }
            for each, harmed in zip(decision.estimates, decision.harms[0], strict=True)
        ]

    @cached_property
    def segments(self) -> list[SegmentStandings] | None:
        """For each bandit, if they have two segments and two arms or more."""
        evidence, (_, segments, _, arms) = self.evidence, self.evidence.traffic.shape
        if min(segments, arms) < 2:
            return None
        names = zip(map(tuple, evidence.segments), map(tuple, self._names), strict=True)
        # One delay was fitted to all segments, and each may have its own.
        is_tested = np.ones(len(evidence.arms)) if evidence.late is None else ~evidence.late
        tests, leader = is_tested * segments * (arms - 1), self.standing.leader
        return segment_standings(evidence.main, list(names), leader, self.decision.sign, tests)

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """What the JSON says of each arm. Intervals are at 95%."""
        posterior, logged = self.estimate.posterior, self.logged
        belief = posterior.belief
        credible, anytime = belief.interval(), _anytime_interval(posterior)
        return {
            "pulls": logged.pulls,
            "successes": logged.sums,
            "mean": np.where(logged.pulls > 0, logged.mean, np.nan),
            "rate": belief.mean,
            "credible_low": credible[0],
            "credible_high": credible[1],
            "anytime_low": anytime[0],
            "anytime_high": anytime[1],
            **{name: self.metrics[0][name] for name in (*LIFTS, *DIFFERENCES)},
            "p_best": self.standing.p_best,
            "expected_loss": self.standing.loss,
            "prior_driven": self.estimate.prior_driven,
            **{f"ranking_{name}": values for name, values in belief.columns().items()},
        }


def over_control(
    posterior: Posterior, control: Integers, comparison: Comparison, clock: Clock
) -> dict[str, Floats]:
    """Lifts and differences. NaN with no control, or for an arm that never ran alongside it."""
    control, component = control[..., None], comparison.component
    found, columns = anytime_contrast(posterior, control, clock), {}
    unlogged = ~posterior.totals.pulls.any(-1, keepdims=True)
    alongside = unlogged | (component == np.take_along_axis(component, control, -1))
    itself = np.arange(component.shape[-1]) == control
    for names, bounds in ((LIFTS, found.lift()), (DIFFERENCES, found.difference())):
        known = alongside & (control != NO_CONTROL) & ~np.isnan(bounds[0])
        for name, values in zip(names, bounds, strict=True):
            columns[name] = np.where(known, np.where(itself, 0.0, values), np.nan)
    return columns


def _anytime_interval(posterior: Posterior) -> tuple[Floats, Floats]:
    belief = posterior.belief
    if belief.is_rate:
        wins, losses = posterior.totals.outcomes
        low, high = anytime_interval(wins.ravel(), losses.ravel())
        return low.reshape(belief.mean.shape), high.reshape(belief.mean.shape)
    reach = anytime_z(posterior.trials) * belief.sd
    return belief.mean - reach, belief.mean + reach


@displayed()
@dataclass(frozen=True, eq=False)
class Leaderboard:
    """One bandit of a batch. Arrays have one value an arm, in the history's order."""

    arms: tuple[str, ...]
    boards: Leaderboards
    place: int
    settings: Settings
    control_is_assumed: bool  # it is only the first of A and B, or the like

    def __getitem__(self, column: str) -> Floats:
        return self.boards.columns[column][self.place]

    @cached_property
    def evidence(self) -> Evidence:
        """This bandit's alone, with a first axis of length 1."""
        return self.boards.evidence[self.place : self.place + 1]

    @cached_property
    def estimate(self) -> Estimate:
        return self.boards.estimate[self.place]

    @property
    def segments(self) -> SegmentStandings | None:
        found = self.boards.segments
        return None if found is None else found[self.place]

    @property
    def metric(self) -> Metric:
        return self.boards.evidence.metrics[0]

    @cached_property
    def words(self) -> Vocabulary:
        return vocabulary(self.boards.history, int(self.boards.evidence.groups[self.place]))

    @property
    def sign(self) -> int:
        return self.metric.sign

    @property
    def pooled(self) -> bool:
        return self.boards.evidence.prior is None

    @property
    def is_amount(self) -> bool:
        return self.boards.is_amount

    @property
    def is_late(self) -> bool:
        """Whether its pulls are counted when their rewards fall due."""
        late = self.boards.evidence.late
        return late is not None and bool(late[self.place])

    @cached_property
    def is_recounted(self) -> bool:
        """Whether its cells count visitors, weigh pulls or the like, and so differ from the log."""
        pairs = vars(self.estimate.merged.sum(0)).values(), vars(self.logged).values()
        return not all(
            cells is logged is None or (logged is not None and np.allclose(cells, logged))
            for cells, logged in zip(*pairs, strict=True)
        )

    @cached_property
    def logged(self) -> Totals:
        return self.boards.logged[self.place]

    @property
    def pulls(self) -> Floats:
        return self.logged.pulls

    @property
    def posterior(self) -> Posterior:
        """What ranks the arms."""
        return self.standing.posterior

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The arms' plausible true means, with luck taken out."""
        return Hierarchy(self.posterior)

    @cached_property
    def standing(self) -> Standing:
        return self.boards.standing[self.place]

    @property
    def belief(self) -> Beliefs:
        return self.posterior.belief

    @cached_property
    def rate(self) -> Floats:
        """The estimate of each arm's mean, for amounts too."""
        return self.belief.mean

    @property
    def p_best(self) -> Floats:
        return self.standing.p_best

    @property
    def expected_loss(self) -> Floats:
        return self.standing.loss

    @property
    def prior_driven(self) -> Flags:
        return self.boards.estimate.prior_driven[self.place]

    @property
    def ranking(self) -> Integers:
        """Arms by expected loss, which is by estimate. Of equals, the better tried comes first."""
        return self.boards.decision.ranking[self.place]

    @cached_property
    def leader(self) -> int:
        return int(self.standing.leader)

    @cached_property
    def control(self) -> int | None:
        control = int(self.boards.decision.control[self.place])
        return None if control == NO_CONTROL else control

    @cached_property
    def lead(self) -> Lead:
        values = self.boards.lead[self.place].tolist()
        return Lead(int(self.boards.rival[self.place]), tuple(values[:3]), tuple(values[3:]))

    @property
    def reference(self) -> int:
        """The arm that others are shown against: the control, or else the runner-up."""
        return self.lead.rival if self.control is None else self.control

    @property
    def has_lifts(self) -> bool:
        """False where the reference has no positive mean to take a share of."""
        lift = self.lead.lift[0] if self.control is None else self["lift"][self.control]
        return not np.isnan(lift)

    @cached_property
    def apart(self) -> Flags:
        """Arms with data that were never served alongside the leader, even by way of others."""
        component = self.boards.estimate.comparison.component[self.place]
        served = self.boards.estimate.merged.pulls[self.place].any(axis=0)
        return (component != component[self.leader]) & served & ~self.prior_driven

    def density_curve(self, arm: int) -> tuple[Floats, Floats]:
        """Means across nearly all of an arm's posterior, and its density at each."""
        belief = self.belief[[arm]]
        low, high = belief.interval(0.9995)
        means = low + (high - low) * (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS
        if belief.is_rate:  # off the ends, where a shape under 1 has no finite density
            means = means.clip(1e-15, 1 - 1e-15)
        return means, belief.density(means)

    def table(self) -> pd.DataFrame:
        """Best first, indexed by each arm's place in the history."""
        columns = {name: self[name] for name in self.boards.columns}
        return pd.DataFrame({"arm": self.arms, **columns}).iloc[self.ranking]


def standings_table(
    leaderboards: tuple[Leaderboard, ...], metric: int | None = None
) -> pd.DataFrame:
    """Every group's arms, best first, indexed by each arm's place in the history.

    The columns are the leaderboard's, or else those of one `metric`.
    """
    tables, groups = [], []
    for boards in dict.fromkeys(board.boards for board in leaderboards):
        ranking, evidence = boards.decision.ranking, boards.evidence
        order = np.arange(len(ranking))[:, None], ranking
        wanted = boards.columns if metric is None else boards.metrics[metric]
        columns = {name: values[order].ravel() for name, values in wanted.items()}
        tables.append(columns | {"place": evidence.arms[order].ravel()})
        groups.append(evidence.groups.repeat(ranking.shape[1]))
    table = pd.DataFrame(
        {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    )
    table = table.set_index("place").rename_axis(None)
    return table.iloc[np.argsort(np.concatenate(groups), kind="stable")]
