"""Whether a table holds beliefs, counts or single pulls, and where its rewards are."""

import re
from itertools import permutations
from typing import Literal

import numpy as np

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.options import Answers, Question
from banditcore.logs.roles.beliefs import choose_belief
from banditcore.logs.roles.columns import Columns
from banditcore.logs.roles.counts import choose_counts, looks_summed, spread_of, unnamed_rivals
from banditcore.logs.roles.event_types import event_types
from banditcore.text.options import Message, Option

Kind = Literal["states", "events", "counts"]

_MAX_PAIRED = 6  # unknown columns that are offered two at a time
_MIN_FLAGS = 30  # rows; over fewer, a count of successes may never pass 1
_MIN_REPLICATES = 3
_RESULT = re.compile("(?i)outcome|result|status|response|verdict")


def choose_measures(columns: Columns) -> Kind:
    if choose_belief(columns):
        return "states"
    _set_aside_running_sums(columns)
    is_weighted = "weight" in columns
    if is_weighted and "reward" in columns:
        return "events"
    if "reward" in columns.given and not columns.given.intersection(names.OUTCOMES):
        role = "successes" if "pulls" in columns.given else _role_in_counts(columns)
        if role is None:
            return "events"
        columns[role] = columns.pop("reward")
        columns.given.add(role)
    if not is_weighted and _holds_counts(columns):
        choose_counts(columns)
        return "counts"
    if rewards := columns.viable("reward"):
        if not is_weighted:
            _check_single_pulls(columns, rewards[0])
        rivals = rewards + unnamed_rivals(columns, "reward", rewards[0])
        rivals += [name for name in _results_in_words(columns, rewards[0]) if name not in rivals]
        columns.choose_among("reward", rivals, "holds the reward")
    return "events"


def _results_in_words(columns: Columns, likeliest: str) -> list[str]:
    """A `result` of approved or declined may be the reward, though we do not know its words."""
    if "reward" in columns or names.tier_of("reward", likeliest) == 0:
        return []
    named = [name for tier in columns.tiers("reward") for name in tier]
    named += [name for name in columns.unknown if _RESULT.fullmatch(names.subject(name))]
    # Where every row has an amount, each is an attempt, and its status says how that ended.
    if not (names.is_money(likeliest) and (columns.numbers(likeliest) != 0).all()):
        named = [name for name in named if not names.is_status(name)]
    else:
        named += [name for name in columns.free if names.words(name)[-1:] == ("status",)]
    worded = (name for name in named if len(columns.few_words(name)) > 1)
    return list(dict.fromkeys(name for name in worded if not columns.is_numeric(name)))


def _role_in_counts(columns: Columns) -> str | None:
    """That of a reward which the user names, where it is plainly a column of a table of counts."""
    reward = columns["reward"]
    pulls = [name for name in columns.viable("pulls") if names.is_listed("pulls", name)]
    if not pulls or columns.tiers("unit") or columns.finite(reward).max(initial=0) <= 1:
        return None
    spread = spread_of(columns, reward)
    if spread and names.subject(spread.column) == names.subject(reward):
        is_total = names.is_sum(reward) or looks_summed(columns, reward, pulls[0])
        return "successes" if is_total and not names.tiers("rate", [reward]) else "rate"
    is_tally = bool(names.tiers("successes", [reward])) and not names.is_reward_sum(reward)
    is_open = columns.options.amounts is None
    return "successes" if is_tally and is_open and columns.fits(reward, pulls[0]) else None


def _set_aside_running_sums(columns: Columns) -> None:
    """A running sum says nothing new beside what it sums, and must not be paired with it."""
    roles = ("reward", "pulls", "successes", "failures")
    named = {role: [name for tier in columns.tiers(role) for name in tier] for role in roles}
    sums = [name for name in columns.free if names.is_amount(name) and names.is_sum(name)]
    outcomes = list(dict.fromkeys(named["reward"] + named["successes"] + sums))
    free = set(columns.free)
    for rivals in (outcomes, named["pulls"], named["failures"]):
        for total, part in permutations(rivals[:_MAX_PAIRED], 2):
            if total in free and columns.is_running_sum(total, part):
                columns.set_aside.add(total)
    rewards = [name for name in named["reward"] if name not in columns.set_aside]
    for total in free.intersection(named["pulls"]) if rewards else ():
        # Beside a running sum of rewards, a count of the rows is the pulls.
        if columns.is_running_sum(total, None) and not _only_grows(columns, rewards[0]):
            columns.set_aside.add(total)


def _runs_on(columns: Columns, column: str) -> bool:
    """Whether the column is a sum so far, on rows that are single pulls."""
    return columns.rows >= _MIN_FLAGS and _only_grows(columns, column)


def _only_grows(columns: Columns, column: str) -> bool:
    series = columns.codes(columns.keys("group", "arm"))
    order = np.argsort(series, kind="stable")
    gains = np.diff(columns.numbers(column)[order])[np.diff(series[order]) == 0]
    return columns.finite(column).max(initial=0) > 1 and not (
        (gains < 0).any() and (gains > 0).any()
    )


def _holds_counts(columns: Columns) -> bool:
    if columns.given.intersection(("pulls", *names.OUTCOMES, *names.SPREADS)):
        return True
    pulls, rewards = columns.viable("pulls"), columns.viable("reward")
    successes = columns.candidates("successes")
    if not pulls:
        return bool(successes and columns.tiers("failures"))
    has_outcome = any(map(columns.tiers, ("reward", *names.OUTCOMES)))
    if columns.tiers("kind") and not has_outcome and _has_successes_as_events(columns):
        return False
    if not rewards or columns.tiers("squares") or columns.tiers("failures"):
        return True
    count, reward = pulls[0], rewards[0]
    is_small = columns.finite(reward).max(initial=0) <= 1 and not names.is_amount(reward)
    is_single = is_small and (reward not in successes or not names.is_tally(reward))
    is_flag = is_single and columns.is_binary(reward)
    is_plain_event = is_flag and (names.tier_of("reward", reward) == 0 or columns.tiers("unit"))
    if (any(map(names.is_tally, successes)) or columns.tiers("rate")) and not is_plain_event:
        return True
    # A name such as `total_visits` beside a 0/1 reward is a fact about the visitor.
    is_listed = names.is_listed("pulls", count) or names.tier_of("pulls", count) == 0
    if not (columns.finite(count) > 1).any() or (is_flag and not is_listed):
        return False
    is_visitor = names.is_amount(reward) and columns.tiers("unit")
    if not (is_single or is_visitor or spread_of(columns, reward)):
        return True
    answers: Answers = {
        "each row is one pull" + (f", with its {name}" if len(rewards) > 1 else ""): {
            "reward": name
        }
        for name in rewards
        if not spread_of(columns, name) or is_single or is_visitor
    }
    keys = columns.keys("time", "step", "group", "segment", "arm")
    is_label = is_flag or columns.few_words(reward)
    if is_label and columns.cardinality(*keys) < columns.cardinality(*keys, reward) == columns.rows:
        answers = {"a count of the pulls with that reward": {"weight": count, "reward": reward}} | {
            label: answer | {"pulls": ""} for label, answer in answers.items()
        }
    else:
        mean = {"a count, with its mean reward": {"pulls": count, "rate": reward}}
        total = {
            "a count, with its total": {"pulls": count, "successes": (successes or rewards)[0]}
        }
        answers |= total | mean if looks_summed(columns, reward, count) else mean | total
    raise Question(
        f"Is each row of {columns.name} one pull, or a count of “{count}” pulls?", answers
    )


def _has_successes_as_events(columns: Columns) -> bool:
    types = event_types(columns.cells[columns.candidates("kind")[0]], columns.options)
    return bool(types.decision.any() and types.success.any())


def _check_single_pulls(columns: Columns, reward: str) -> None:
    """A day's clicks or revenue would pass for the amount that one pull earned."""
    values = columns.finite(reward)
    is_said = columns.options.amounts is not None or columns.options.threshold is not None
    is_coded = columns.options.success_value or set(values) == {1, 2}
    if is_said or is_coded or not len(values):
        return
    is_tally = names.candidates("successes", [reward]) and not names.is_reward_sum(reward)
    clock = columns.keys("time", "step")
    is_grid = columns.cardinality(*clock, *columns.keys("arm", "group", "segment")) == columns.rows
    is_grid &= 1.5 * columns.cardinality(*clock) < columns.rows and not columns.tiers("unit")
    # A period's few orders are still a total, where a far larger count stands beside them.
    has_whole = is_tally and is_grid and any(map(columns.is_count, columns.offered()))
    if np.median(values) <= 1 and not (
        has_whole and names.counts_things(reward) and values.max() > 1
    ):
        return
    if not (is_tally or (is_grid and not columns.is_unpivoted)):
        return
    tallies = columns.candidates("successes") if is_tally else []
    answers: Answers = {
        f"{part} successes in {whole} pulls": {"pulls": whole, "successes": part}
        for whole in [name for name in columns.offered() if columns.is_count(name)] + tallies
        for part in tallies
        if part != whole and columns.fits(part, whole)
    }
    for name in columns.offered() if tallies else ():
        if columns.is_count(name) and names.is_negated(name):
            counted = {"successes": reward, "failures": name}
            answers = {f"{reward} successes, {name} failures": counted} | answers
    cause = (
        f"“{reward}” looks like a total over many pulls, but no column is named as their number."
    )
    if answers:
        answers["the reward of one pull"] = {"reward": reward}
        raise Question(f"{cause} What does a row of {columns.name} hold?", answers)
    raise InputError(
        Message(
            f"{cause} Totals cannot be ranked without it. {columns.listing} If each row of "
            f"{columns.name} is one pull, name its reward with ",
            *(Option("reward", reward), "."),
        )
    )


def _seem_single(columns: Columns) -> bool:
    """Whether an arm has many rows, which no shared period tells apart as it would counts."""
    clock = columns.keys("time", "step")
    periods = columns.cardinality(*clock)
    cells = columns.cardinality(*clock, *columns.keys("group", "arm", "segment"))
    is_many = 5 * cells < columns.rows or (bool(clock) and 1.5 * periods > columns.rows)
    return is_many and columns.rows > _MIN_FLAGS


def unnamed_measures(columns: Columns) -> Answers:
    """Each way to read the columns of numbers, where none has a name that we know."""
    unused = [*filter(names.is_amount, columns.free), *columns.candidates("successes")]
    unused = [name for name in unused if columns.is_numeric(name) and not _runs_on(columns, name)]
    offered = list(dict.fromkeys(columns.offered() + unused))
    binary = [name for name in offered if columns.is_binary(name)]
    shares = [name for name in offered if name not in binary and columns.is_share(name)]
    counts = [name for name in offered if name not in binary and columns.is_count(name)]
    varied = [name for name in binary if np.ptp(columns.finite(name))]
    answers: Answers = {name: {"reward": name} for name in varied}
    are_single = _seem_single(columns)
    few_rows = binary if columns.rows < _MIN_FLAGS else []
    # A pair whose ratio the table also gives comes first.
    for pulls, name in permutations(counts[:_MAX_PAIRED], 2):
        ratio = columns.numbers(name) / np.maximum(columns.numbers(pulls), 1)
        given = (columns.numbers(share) / scale for share in shares for scale in (1, 100))
        if any(np.allclose(ratio, share, 0.02, 0.0006) for share in given):
            answers[f"{name} successes in {pulls} pulls"] = {"pulls": pulls, "successes": name}
    if are_single:
        varied = [name for name in shares + offered if np.ptp(columns.finite(name))]
        answers |= {name: {"reward": name} for name in varied}
    elif columns.rows >= _MIN_REPLICATES * columns.cardinality(*columns.keys("group", "arm")):
        # Fractions are no counts, and several to an arm are likely to be single measurements.
        measured = (
            name for name in offered if columns.cardinality(name) > 1 and not columns.is_whole(name)
        )
        answers |= {name: {"reward": name} for name in measured if not names.is_rate(name)}
    for pulls in counts[:_MAX_PAIRED]:
        for name in [name for name in counts + few_rows if name != pulls][:_MAX_PAIRED]:
            if not (columns.numbers(name) > columns.numbers(pulls)).any():
                answers[f"{name} successes in {pulls} pulls"] = {"pulls": pulls, "successes": name}
        for name in (shares + columns.candidates("rate"))[:_MAX_PAIRED]:
            answers[f"{name}, as the mean of {pulls} pulls"] = {"pulls": pulls, "rate": name}
    if (
        len(offered) == 2
        and not are_single
        and not any(columns.finite(name).min() == 0 for name in binary)
        and min(columns.finite(name).min() for name in offered) >= 0
    ):
        first, second = offered
        answers[f"α is {first}, and β is {second}"] = {"alpha": first, "beta": second}
    for wins, losses in permutations(counts, 2) if len(counts) == 2 and not are_single else ():
        answers[f"{wins} successes, {losses} failures"] = {"successes": wins, "failures": losses}
    spreads = columns.candidates("sd")[:1]
    for mean, spread in zip(columns.candidates("rate"), spreads, strict=False):
        answers[f"a belief about each mean: {mean} ± {spread}"] = {"mu": mean, "sigma": spread}
    # One row an arm holds no single pulls.
    if columns.cardinality(*columns.keys("group", "arm")) < columns.rows:
        rewards = [name for name in binary + shares + offered if columns.cardinality(name) > 1]
        answers |= {name: {"reward": name} for name in rewards or offered}
        dated = filter(columns.is_date_or_empty, columns.unknown)
        answers |= {f"a date in {name} is a success": {"reward": name} for name in dated}
        for name in sorted(columns.unknown, key=lambda name: not _RESULT.search(name)):
            is_worded = len(columns.few_words(name)) > 1 or columns.is_mark(name)
            is_trait = names.may_name_arms(name) or "name" in names.words(name)
            is_idle = answers and is_trait and not _RESULT.search(name)  # as `payment_method` is
            if is_worded and not (is_idle or columns.holds_dates(name)):
                answers[name] = {"reward": name}
    if binary and columns.is_binary(columns["arm"]):  # as in `control, treatment`
        arms = [name for name in columns.cells if name in (columns["arm"], *binary)]
        answers[f"{' and '.join(arms)} are each an arm"] = {"arm_columns": arms}
    return answers
