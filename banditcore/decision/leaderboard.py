"""Each arm's standing within its own bandit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditcore.arrays import Flags, Floats, Integers
from banditcore.decision.control import Control, find_controls
from banditcore.decision.stopping import NO_CONTROL, Standing
from banditcore.families.beliefs import Beliefs
from banditcore.history import History
from banditcore.inference.comparison import Comparison
from banditcore.inference.confidence_sequences import anytime_interval, anytime_z
from banditcore.inference.hierarchical import Hierarchy
from banditcore.inference.lift import anytime_contrast
from banditcore.inference.posterior import Posterior
from banditcore.inference.ranking import Batch, is_pooled, ranking
from banditcore.inference.totals import Totals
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

    def __init__(self, history: History, batch: Batch, control: Integers) -> None:
        self.batch, self.control = batch, control
        self.sign, self.pooled = history.sign, is_pooled(history)
        logged = Totals(history.pulls, history.successes, history.squares)
        self.logged = logged[history.last[batch.arms]]
        posterior = batch.posterior
        self.standing = Standing(posterior, control, self.sign, batch.prior_driven)
        # Worked out for the whole batch at once, which costs little more than for one bandit.
        _ = self.standing.risk, self.standing.safe, self.standing.clear_winner
        _ = self.standing.default_tolerance
        score = posterior.score(self.sign, batch.prior_driven)
        self.ranking = np.lexsort((-posterior.totals.pulls, -score))

        leader, runner_up = self.standing.leader, self.ranking[:, min(1, score.shape[1] - 1)]
        self.rival = np.where((control != NO_CONTROL) & (control != leader), control, runner_up)
        lead = anytime_contrast(posterior, self.rival[:, None])
        self.lead = np.array([*lead.lift(), *lead.difference()])[
            :, np.arange(len(leader)), leader
        ].T

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """What the JSON says of each arm. Intervals are at 95%."""
        posterior, logged = self.batch.posterior, self.logged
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
            **over_control(posterior, self.control, self.batch.comparison.component),
            "p_best": self.standing.p_best,
            "expected_loss": self.standing.loss,
            "prior_driven": self.batch.prior_driven,
            **{f"ranking_{name}": values for name, values in belief.columns().items()},
        }


def over_control(posterior: Posterior, control: Integers, component: Integers) -> dict[str, Floats]:
    """Lifts and differences. NaN with no control, or for an arm that never ran alongside it."""
    control = control[..., None]
    found, columns = anytime_contrast(posterior, control), {}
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

    def __getitem__(self, column: str) -> Floats:
        return self.boards.columns[column][self.place]

    @property
    def batch(self) -> Batch:
        return self.boards.batch

    @property
    def sign(self) -> int:
        return self.boards.sign

    @property
    def pooled(self) -> bool:
        return self.boards.pooled

    @property
    def is_amount(self) -> bool:
        return self.boards.logged.squares is not None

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
    def lifetime(self) -> Posterior:
        """What would rank them on plain averages."""
        return self.batch.lifetime[self.place]

    @cached_property
    def comparison(self) -> Comparison:
        return self.batch.comparison[self.place]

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
        return self.batch.prior_driven[self.place]

    @property
    def ranking(self) -> Integers:
        """Arms by expected loss, which is by estimate. Of equals, the better tried comes first."""
        return self.boards.ranking[self.place]

    @cached_property
    def leader(self) -> int:
        return int(self.standing.leader)

    @cached_property
    def control(self) -> int | None:
        control = int(self.boards.control[self.place])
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
        component = self.batch.comparison.component[self.place]
        served = self.batch.merged.pulls[self.place].any(axis=0)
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


def rank_arms(history: History, control: Control = None) -> tuple[Leaderboard, ...]:
    """A leaderboard for each group, in the log's order. An arm competes only within its group."""
    batches, names = ranking(history).batches, np.array(history.arms, object)
    arms: list[tuple[str, ...]] = [()] * len(history.group_names)
    for batch in batches:
        for group, own in zip(batch.groups.tolist(), names[batch.arms].tolist(), strict=True):
            arms[group] = tuple(own)
    controls, found = np.array(find_controls(history, control, arms)), {}
    for batch in batches:
        boards = Leaderboards(history, batch, controls[batch.groups])
        for place, group in enumerate(batch.groups.tolist()):
            found[group] = Leaderboard(arms[group], boards, place)
    return tuple(found[group] for group in range(len(arms)))


def standings_table(leaderboards: tuple[Leaderboard, ...]) -> pd.DataFrame:
    """Every group's arms, best first, indexed by each arm's place in the history."""
    tables, groups = [], []
    for boards in dict.fromkeys(board.boards for board in leaderboards):
        order = np.arange(len(boards.ranking))[:, None], boards.ranking
        columns = {name: values[order].ravel() for name, values in boards.columns.items()}
        tables.append(pd.DataFrame(columns, index=boards.batch.arms[order].ravel()))
        groups.append(boards.batch.groups.repeat(boards.ranking.shape[1]))
    return pd.concat(tables).iloc[np.argsort(np.concatenate(groups), kind="stable")]
