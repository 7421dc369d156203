"""A history from logged beliefs: α and β, or μ and σ."""

import numpy as np
import pandas as pd

from banditcore.arrays import Floats, Integers
from banditcore.families.beta.beliefs import BetaBeliefs
from banditcore.families.gaussian import GaussianBeliefs
from banditcore.history import History
from banditcore.history.provenance import PriorSource, Reading
from banditcore.logs import limits
from banditcore.logs.assembly.snapshots import keep_latest, offsets_of, stated_prior
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.roles import Layout, with_habits
from banditcore.logs.rows.buffer import RowBuffer, run_starts
from banditcore.logs.rows.ordering import oldest_first
from banditcore.logs.writers import Writer
from banditcore.text.options import Message, Option

_MAX_PRIOR_STRENGTH = 100


def history_of_states(buffer: RowBuffer, layout: Layout, options: LogOptions) -> History | None:
    """None if no state is usable."""
    oldest_first(buffer, layout)
    if "mu" in buffer:
        return _gaussian_history(buffer, layout)
    options = with_habits(options, layout.writer)
    adds_prior = _stored_without_prior(buffer, options)
    if adds_prior:
        for name, prior in zip(("alpha", "beta"), stated_prior(buffer, options.prior), strict=True):
            added = buffer[name] + np.nan_to_num(prior, nan=1)[buffer["arm"]]
            buffer.fields[name] = np.where(buffer[name] < 0, buffer[name], added)
        buffer.notes.append("The prior was added to the logged α and β.")
    bad = np.minimum(buffer["alpha"], buffer["beta"]) < limits.SMALLEST_SHAPE
    buffer.report("bad-shape", bad)
    buffer.skip(bad, "α or β is zero or negative")
    if not len(buffer):
        return None
    buffer.drop_unused_arms()
    logged = [name for name in ("alpha", "beta", "pulls") if name in buffer]
    keep_latest(buffer, np.nansum([buffer[name] for name in logged], 0), logged, keep_start=True)

    offsets = offsets_of(buffer)
    prior_alpha, prior_beta, source = _prior(buffer, offsets, layout.writer, options, adds_prior)
    successes = np.maximum(buffer["alpha"] - np.repeat(prior_alpha, np.diff(offsets)), 0)
    pulls = successes + np.maximum(buffer["beta"] - np.repeat(prior_beta, np.diff(offsets)), 0)
    for name, totals in (("pulls", pulls), ("successes", successes)):
        if name in buffer:
            np.copyto(totals, buffer[name], where=~np.isnan(buffer[name]))
    if "pulls" in buffer:
        if "successes" in buffer:
            buffer.report("successes-above-pulls", successes > pulls * (1 + 1e-9))
        else:
            np.minimum(successes, pulls, out=successes)
    return History(
        arms=buffer.arms,
        groups=buffer.groups,
        prior=BetaBeliefs(prior_alpha, prior_beta),
        offsets=offsets,
        belief=BetaBeliefs(buffer["alpha"], buffer["beta"]),
        pulls=pulls,
        successes=successes,
        step=buffer["step"],
        time=buffer.fields.get("time"),
        goal=layout.goal,
        reading=Reading("states", "", prior_source=source),
    )


def _gaussian_history(buffer: RowBuffer, layout: Layout) -> History | None:
    bad = buffer["sigma"] < limits.SMALLEST_SHAPE
    buffer.report("bad-shape", bad)
    buffer.skip(bad, "σ is zero or negative")
    if not len(buffer):
        return None
    buffer.drop_unused_arms()
    evidence = np.nan_to_num(buffer["pulls"]) if "pulls" in buffer else buffer.evidence()
    keep_latest(buffer, evidence, ["mu", "sigma"], keep_start=True)
    offsets, mu, sigma = offsets_of(buffer), buffer["mu"], buffer["sigma"]
    logged = pd.Series(buffer.fields.get("pulls", np.zeros(len(mu))))
    pulls = logged.groupby(buffer["arm"]).ffill().fillna(0).to_numpy()
    mean, error = _rewards_behind(GaussianBeliefs(mu, sigma), pulls, offsets)
    return History(
        arms=buffer.arms,
        groups=buffer.groups,
        prior=GaussianBeliefs(mu[offsets[:-1]], sigma[offsets[:-1]]),
        offsets=offsets,
        belief=GaussianBeliefs(mu, sigma),
        pulls=pulls,
        successes=np.where(pulls > 0, mean * pulls, 0),
        squares=pulls * (mean**2 + pulls * error**2),
        step=buffer["step"],
        time=buffer.fields.get("time"),
        goal=layout.goal,
        reading=Reading("states", "", prior_source="log"),
    )


def _rewards_behind(
    belief: GaussianBeliefs, pulls: Floats, offsets: Integers
) -> tuple[Floats, Floats]:
    """The mean of each state's rewards, and its standard error.

    A belief leans towards its prior, which is taken out where the arm's first state shows it.
    """
    first, lengths = offsets[:-1], np.diff(offsets)
    mean, evidence = belief.batch_since(belief[first.repeat(lengths)])
    # A belief that is ever wider than its first state did not build on it.
    builds_on_it = np.logical_and.reduceat((evidence > 0) | (pulls == 0), first)
    has_prior = (builds_on_it & (pulls[first] == 0)).repeat(lengths) & (pulls > 0)
    evidence = np.where(has_prior, evidence, belief.evidence)
    return np.where(has_prior, mean, belief.mu), evidence**-0.5


def _stored_without_prior(buffer: RowBuffer, options: LogOptions) -> bool:
    """Such a file's zeros come before an arm's other values. A later zero is a fault."""
    if options.add_prior is not None:
        return options.add_prior
    has_zero = (buffer["alpha"] == 0) | (buffer["beta"] == 0)
    if not has_zero.any() or min(buffer["alpha"].min(), buffer["beta"].min()) < 0:
        return False
    if (has_zero & ~np.roll(has_zero, 1) & ~run_starts(buffer["arm"])).any():
        return False
    if options.prior:
        return True
    if has_zero.sum() == 1 and not ((buffer["alpha"] == 0) & (buffer["beta"] == 0)).any():
        buffer.notes.append(
            Message(
                "If α and β are stored without the prior, say so with ",
                Option("add_prior", True),
                ".",
            )
        )
        return False
    raise Question(
        "Some arms start with an α or β of zero. Are α and β stored without the prior?",
        {
            "yes: add the prior to them": {"add_prior": True},
            "no: skip the rows with a zero": {"add_prior": False},
        },
    )


def _prior(
    buffer: RowBuffer, offsets: Integers, writer: Writer, options: LogOptions, was_added: bool
) -> tuple[Floats, Floats, PriorSource]:
    """Each arm's prior from the first of these that tells it, and otherwise Beta(1, 1)."""
    prior = np.array(stated_prior(buffer, options.prior))
    rows = offsets[:-1]
    first = np.array([buffer["alpha"][rows], buffer["beta"][rows]])

    def offer(shapes: np.ndarray, applies: np.ndarray | bool) -> None:
        np.copyto(prior, shapes, where=np.isnan(prior[0]) & applies & (shapes > 1e-9).all(0))

    if not was_added:
        offer(writer.prior_mass * first / first.sum(0), writer.prior_mass > 0)
        if "pulls" in buffer:
            pulls = buffer["pulls"][rows]
            offer(first, pulls == 0)
            if "successes" in buffer:
                wins = buffer["successes"][rows]
                offer((first - [wins, pulls - wins]).round(9), True)
        if "seeded" in buffer:
            seeded = np.where(buffer["seeded"][rows] == 1, first[0].clip(1, writer.seed_alpha), 1)
            offer(np.array([seeded, np.ones(len(rows))]), True)
        # A start that the arms share, or one at step 0, is a prior. Beta(1, 1) and one pull is not.
        has_history = np.diff(offsets) > 1
        is_shared = len(rows) > 1 and bool((first == first[:, :1]).all())
        at_step_zero = (buffer["step"][rows] == 0) & (first.sum(0) <= _MAX_PRIOR_STRENGTH)
        after_one_pull = np.isclose(first.sum(0), 3) & (first >= 1).all(0)
        offer(first, has_history & (is_shared | at_step_zero) & ~after_one_pull)
        offer(np.minimum(first, 1), has_history & (first < 1).any(0))
    source: PriorSource = "user" if options.prior else "default" if np.isnan(prior).all() else "log"
    alpha, beta = np.nan_to_num(prior, nan=1)
    return alpha, beta, source
