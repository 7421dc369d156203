"""Final counts that cannot be right, alone or beside the belief."""

from collections.abc import Iterator

import numpy as np

from banditcore.arrays import Floats
from banditcore.checks.builder import FindingBuilder
from banditcore.checks.check import Description, Fact
from banditcore.checks.context import CheckContext
from banditcore.checks.finding import SEVERITIES, Evidence
from banditcore.history.traffic import FLOAT_TOL
from banditcore.text.names import capitalised
from banditcore.text.numbers import count, plural

# For a note, a warning and a problem. By the rule of three, they rule out rates over 3%, 0.6% and
# 0.15%.
UNREWARDED_PULLS = (100, 500, 2_000)
MIN_EXPECTED = 10  # successes at the other groups' rate: none has a chance of e⁻¹⁰
# A wrong rule of update must fit this many times better than the right one, and by this many pulls.
BETTER_FIT, MIN_MISFIT = 10, 30
MAX_UNDERSTATED = 0.1  # of a rate: beyond this, the figures on show are wrong; a convention


class ExcessSuccesses(Fact):
    def describe(self, builder: FindingBuilder) -> Description:
        history, arm = builder.history, builder.arm
        last, pulled = history.last[arm], builder.totals(arm, history.pulls)
        lines = (
            builder.totals(arm, history.successes),
            builder.line("Pulls", pulled.step, pulled.value),
        )
        others = f" The same holds for {plural(len(self.arms) - 1, 'other arm')}."
        pull, outcomes = builder.words.pull, builder.words.outcomes(builder.board.metric)
        return Description(
            f"{capitalised(outcomes)} exceed {pull}s",
            f"{builder.name(arm, True)} has more {outcomes} than {pull}s: "
            f"{count(history.successes[last])} against {count(history.pulls[last])}."
            f"{builder.one_or_many('', others)}",
            f"One {pull} is being rewarded more than once, as when someone comes back and converts "
            f"again. Count one reward per {pull}; until then every rate may be inflated.",
            None if self.step is None else Evidence("Successes", lines, False, stepped=False),
        )


def excess_successes(context: CheckContext) -> Iterator[Fact]:
    history = context.history
    if history.is_amount:
        return
    excess = history.successes[context.last] - history.pulls[context.last]
    for flagged in context.by_group(excess > FLOAT_TOL):
        arms = flagged[np.argsort(-excess[flagged])]
        rows = history.rows(arms[0])
        began = history.step[rows][np.argmax(history.successes[rows] > history.pulls[rows])]
        step = began if history.updates[arms[0]] > 1 else None
        yield ExcessSuccesses(
            arms=arms, kind="successes-above-pulls", severity="problem", step=step
        )


class NoRewards(Fact):
    def describe(self, builder: FindingBuilder) -> Description:
        pulls = builder.history.pulls[builder.history.last[self.arms]].sum()
        return Description(
            "No reward has ever been logged",
            f"The log has {builder.words.counted(pulls)} and not one reward above zero.",
            "Unless they are rarer than that, rewards are not reaching the log, and nothing is "
            "being learned. Check the reward call and its join to decisions.",
        )


def no_rewards(context: CheckContext) -> Iterator[Fact]:
    history = context.history
    pulls = context.total(history.pulls[context.last])
    rewards = history.successes if history.squares is None else history.squares
    successes = context.total(rewards[context.last].clip(0))
    never = (successes <= 0) & (pulls >= UNREWARDED_PULLS[0])
    # Among many groups, a small one can miss out by chance.
    if successes.sum() > 0:
        seen = context.outcomes.sum() if history.is_amount else successes.sum()
        never &= pulls * seen > pulls.sum() * (MIN_EXPECTED + np.log(len(pulls)))
    for group in np.flatnonzero(never).tolist():
        grade = SEVERITIES[np.searchsorted(UNREWARDED_PULLS, pulls[group], "right") - 1]
        # Where less is better, none at all may be the hoped-for result.
        if history.sign < 0:
            grade = "note"
        yield NoRewards(
            arms=context.arms_of(group), kind="no-rewards", severity=grade, scope="group"
        )


class MiscountedShapes(Fact):
    def describe(self, builder: FindingBuilder) -> Description:
        history, last = builder.history, builder.history.last[builder.arm]
        message = (
            f"{builder.name(builder.arm, True)} has "
            f"{builder.words.count_of(builder.board.metric, history.successes[last])} in "
            f"{builder.words.counted(history.pulls[last])}, yet "
            f"α = {count(history.alpha[last])} and β = {count(history.beta[last])}."
        )
        if self.kind == "inverted":
            advice = "The reward is inverted, so the bandit favours the worst arm. Swap α and β."
            return Description("The belief counts failures as successes", message, advice)
        return Description(
            "β counts every pull, not only failures",
            message,
            "The bandit understates each rate, and the differences between them. Add to β only "
            "when a pull fails, and take the successes out of it.",
        )


def miscounted_shapes(context: CheckContext) -> Iterator[Fact]:
    """A state file whose α and β follow some other rule than its own successes and failures."""
    history, first, last = context.history, context.first, context.last
    if history.is_amount or not history.logs_beliefs:
        return
    # A prior that was inferred from the first state would hide the fault, so none is used.
    alpha, beta, pulls, successes = (
        each[last] - each[first] * (first < last)
        for each in (*history.belief.parameters, history.pulls, history.successes)
    )

    def misfit(to_alpha: Floats, to_beta: Floats) -> Floats:
        return (np.abs(alpha - to_alpha) + np.abs(beta - to_beta) - 2 * (first == last)).clip(0)

    right = misfit(successes, pulls - successes)
    rules = {"inverted": (pulls - successes, successes), "beta-counts-pulls": (successes, pulls)}
    for kind, added in rules.items():
        wrong = misfit(*added)
        fits = context.total(right) > BETTER_FIT * context.total(wrong) + MIN_MISFIT
        for flagged in context.by_group(fits[context.group] & (right > wrong)):
            arms = flagged[np.argsort(-right[flagged])]
            grave = kind == "inverted" or successes[arms[0]] > MAX_UNDERSTATED * pulls[arms[0]]
            yield MiscountedShapes(arms=arms, kind=kind, severity="problem" if grave else "warning")
