"""Which columns count the pulls, their outcome and its spread."""

from itertools import filterfalse, permutations
from typing import NamedTuple

import numpy as np

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_missing
from banditcore.logs.options import Answers, Question, column_question
from banditcore.logs.roles.columns import Columns
from banditcore.logs.tables.table import NotALog
from banditcore.text.options import Message, Option

_RESPONSES = ("y", "dv", "response", "target")  # what a statistician calls the outcome
_FEW = 5  # successes, where a row may well have none
_CHANCE = 0.001
_MAX_STEPS = 4
_MIN_OUTCOMES = 10  # fewer in all could not rank the arms


class Outcome(NamedTuple):
    role: str
    column: str


def choose_counts(columns: Columns) -> None:
    if not columns.tiers("pulls"):
        if not (columns.tiers("successes") and columns.tiers("failures")):
            raise _pulls_question(columns)
        for role in ("successes", "failures"):
            columns.choose_among(role, columns.viable(role), f"counts the {role}")
        return
    outcomes = _outcomes(columns)
    rivals = _pulls_behind_a_total(columns) or columns.viable("pulls")
    if outcomes and outcomes[0].role == "successes":
        rivals = _alike_in_kind(rivals, outcomes[0].column, columns.candidates("successes"))
        rivals += _other_pulls(columns, rivals, outcomes[0].column)
        rivals = [name for name in rivals if columns.fits(outcomes[0].column, name)] or rivals
    columns.choose_among("pulls", rivals, "counts the pulls")
    outcomes = outcomes or [_only_outcome(columns)]
    outcomes = [each for each in outcomes if _is_readable(columns, each)] or outcomes[:1]
    if len(outcomes) > 1 and not (
        all(role == "successes" for role, _ in outcomes)
        and columns.agree([column for _, column in outcomes])
    ):
        question = f"Which column of {columns.name} holds the outcome to judge the arms by?"
        others = columns.workable("successes", [column for _, column in outcomes])
        outcomes += [Outcome("successes", name) for name in others]
        raise Question(question, _answers(outcomes) | _later_steps(columns, outcomes))
    role, column = outcomes[0]
    columns[role] = column
    if role == "successes":
        _check_blanks(columns, column)
    if role != "failures" and (spread := spread_of(columns, column)):
        columns[spread.role] = spread.column
    elif role == "rate" and len(columns.finite(column)):
        errors = _standard_errors(columns, column)
        is_amount = names.has_unit(column) or not (
            names.is_rate(column) or columns.is_share(column)
        )
        if len(errors) == 1 and is_amount:
            columns["sd"] = errors[0]


def _standard_errors(columns: Columns, mean: str) -> list[str]:
    subjects = ("", names.subject(mean))
    return [name for name in columns.unknown if names.standard_error_of(name) in subjects]


def _check_blanks(columns: Columns, successes: str) -> None:
    """Reports and pivot tables leave a count of 0 empty, or write a dash."""
    pulls, counted = columns.counts(columns["pulls"]), columns.numbers(successes)
    is_blank, is_known = is_missing(columns.cells[successes]) & (pulls > 0), counted > 0
    if columns.options.missing_as_zero is not None or (counted == 0).any():
        return
    if is_blank.any() and np.nansum(pulls[is_known]) > 0:
        rate = counted[is_known].sum() / np.nansum(pulls[is_known])
        if min(rate * np.median(pulls[is_blank]), counted[is_known].min()) < _FEW:
            raise Question(
                f"“{successes}” is never 0, and is empty on some rows. What did those pulls earn?",
                {
                    "nothing": {"missing_as_zero": True},
                    "it is not known": {"missing_as_zero": False},
                },
            )


def _later_steps(columns: Columns, outcomes: list[Outcome]) -> Answers:
    """One outcome among another, as orders are among clicks."""
    counted = [name for role, name in outcomes if role == "successes" and columns.is_count(name)]
    steps = [pair for pair in permutations(counted[:_MAX_STEPS], 2) if names.is_click(pair[0])]
    return {
        f"{part} among {whole}": {"pulls": whole, "successes": part}
        for whole, part in [(whole, counted[0]) for whole in counted[:0:-1]] + steps
        if "pulls" not in columns.given and columns.fits(part, whole)
    }


def _other_pulls(columns: Columns, named: list[str], successes: str) -> list[str]:
    """Rivals to the usual names: those who took part, or what the table's own rate is over."""
    if "pulls" in columns or names.tier_of("pulls", named[0]) == 0:
        return []
    counts = [name for name in columns.workable("pulls", named) if name != successes]
    if not all(map(columns.is_whole, named)):
        return counts
    rates = [name for name in columns.free if names.is_rate(name) or names.is_percent(name)]

    def is_rated(pulls: str) -> bool:
        with np.errstate(all="ignore"):
            share = columns.numbers(successes) / columns.counts(pulls)
        return any(
            np.mean(np.isclose(columns.numbers(rate), scale * share, 0.02, 0)) > 0.8
            for rate in rates
            for scale in (1, 100)
        )

    rated = [] if any(map(is_rated, named)) else list(filter(is_rated, counts))
    return [name for name in counts if name in rated or names.may_count_pulls(name)]


def _pulls_behind_a_total(columns: Columns) -> list[str]:
    """A `total` that is the mean times another column sums the rewards, not the pulls."""
    totals, means = columns.viable("pulls"), columns.viable("rate")
    if "pulls" in columns or not means or list(map(names.plain, totals)) != ["total"]:
        return []
    total, mean = columns.numbers(totals[0]), columns.numbers(means[0])
    counts = filter(columns.is_count, columns.offered())
    return [name for name in counts if np.allclose(total, columns.numbers(name) * mean, rtol=0.02)]


def _alike_in_kind(pulls: list[str], likeliest: str, successes: list[str]) -> list[str]:
    """Running totals go with running totals, and counts a period with their like."""
    kinds = {names.is_running(name) for name in successes or [likeliest]}
    return [name for name in pulls if names.is_running(name) in kinds] or pulls


def _outcomes(columns: Columns) -> list[Outcome]:
    """What may be counted among the pulls, likeliest first."""
    if given := [Outcome(role, columns[role]) for role in names.OUTCOMES if role in columns.given]:
        return given[:1]
    counted = [Outcome("successes", name) for name in columns.viable("successes")]
    if counted and names.tier_of("successes", counted[0].column) in (0, 1):
        return counted
    unnamed = unnamed_rivals(columns, "successes", counted[0].column) if counted else []
    counted += [Outcome("successes", name) for name in unnamed]
    counted = counted or [Outcome("failures", name) for name in columns.candidates("failures")[:1]]
    means = [Outcome("rate", name) for name in columns.viable("rate")]
    means += [
        Outcome("rate", name)
        for tier in columns.tiers("rate")
        for name in tier
        if Outcome("rate", name) not in means and spread_of(columns, name)
    ]
    if counted:
        means = [mean for mean in means if _is_another_outcome(columns, mean.column)]
    elif means and not any(_can_be_ranked(columns, mean.column) for mean in means):
        counted = [
            Outcome("successes", name) for name in columns.offered() if columns.is_count(name)
        ]
    amounts = [
        Outcome(role, name)
        for name in columns.free
        if (names.is_amount(name) or "sum" in names.words(name)) and not _is_statistic(name)
        for role in _readings(columns, name)
        if (spread := spread_of(columns, name)) and (role, spread.role) != ("rate", "squares")
    ]
    rest = columns.viable("reward") or [name for name in columns.free if names.is_amount(name)]
    return counted + means + amounts or [Outcome("successes", name) for name in rest]


def _can_be_ranked(columns: Columns, mean: str) -> bool:
    """A mean of amounts says nothing without their spread."""
    if spread_of(columns, mean) or _standard_errors(columns, mean):
        return True
    return not len(columns.finite(mean)) or names.is_rate(mean) or columns.is_share(mean)


def _readings(columns: Columns, amount: str) -> tuple[str, ...]:
    """The roles that a column of amounts may have, likeliest first."""
    if names.is_sum(amount):
        return ("successes",)
    is_total = looks_summed(columns, amount, columns.candidates("pulls")[0])
    return ("successes", "rate") if is_total else ("rate", "successes")


def unnamed_rivals(columns: Columns, role: str, likeliest: str) -> list[str]:
    """A click, a cost or an error is often logged beside the real outcome, whatever its name."""
    if role in columns or names.tier_of(role, likeliest) == 0:
        return []
    offered = columns.offered()
    if role == "reward" and (
        plain := [name for name in offered if names.plain(name) in _RESPONSES]
    ):
        return plain
    # Where every row has an amount, each is an attempt, and a flag may say how that ended.
    is_attempt = names.plain(likeliest) == "amount" and columns.numbers(likeliest).all()
    is_vague = names.is_generic(likeliest) or is_attempt
    if role == "reward" and is_vague and not columns.is_binary(likeliest):
        return list(filter(columns.is_binary, offered))
    if not names.is_side_effect(role, likeliest):
        later = offered if names.is_click(likeliest) or names.is_generic(likeliest) else []
        return [
            name
            for name in later
            if _is_later_step(columns, role, name, likeliest)
            or (role == "reward" and columns.is_binary(name) and names.is_higher_better(name))
        ]
    if role == "reward":
        others = columns.workable(role, [likeliest])
        return [name for name in others if not (names.is_known(name) or names.is_size(name))]
    return [name for name in offered if columns.is_count(name)]


def _is_later_step(columns: Columns, role: str, name: str, step: str) -> bool:
    """Whether a column counts what only follows a click, as installs do."""
    later, earlier = columns.numbers(name), columns.numbers(step)
    if role == "successes":
        is_outcome = names.counts_things(name) and columns.is_count(name)
        varies = np.nansum(later) >= _MIN_OUTCOMES and columns.cardinality(name) > 1
        return bool(is_outcome and varies and (later <= columns.counts(step)).all())
    follows = later == 1
    # By chance, all of so many rows would hardly be successes.
    is_telling = np.mean(earlier == 1) ** follows.sum() < _CHANCE
    is_flag = columns.is_binary(name) and not np.array_equal(follows, earlier == 1)
    return bool(is_flag and is_telling and (earlier[follows] == 1).all())


def _is_statistic(column: str) -> bool:
    return bool(names.spread_in(column) or names.candidates("rate", [column]))


def _is_another_outcome(columns: Columns, mean: str) -> bool:
    """False for a mean that the counts beside it already give, as `ctr` is of `clicks`."""
    if names.tier_of("rate", mean) != 1 and not spread_of(columns, mean):
        return False
    counts = [
        [columns.numbers(name) for tier in columns.tiers(role) for name in tier]
        for role in ("successes", "failures", "pulls")
    ]
    given = columns.numbers(mean)
    with np.errstate(all="ignore"):
        shares = [part / whole for part in counts[0] for whole in counts[0] + counts[2]]
        shares += [1 - part / whole for part in counts[1] for whole in counts[2]]
        # Within what rounding to two decimals does.
        return not any(
            np.mean(np.abs(given - scale * share) > 0.005 + 0.05 * np.abs(given)) < 0.5
            for share in shares
            for scale in (1, 100)
        )


def _is_readable(columns: Columns, outcome: Outcome) -> bool:
    role, column = outcome
    if spread_of(columns, column):
        return True
    if names.is_amount(column):
        return False
    return role == "rate" or columns.fits(column, columns["pulls"])


def spread_of(columns: Columns, measure: str) -> Outcome | None:
    """The column that gives the spread of this measure's single rewards, and of no other's."""
    if given := [Outcome(role, columns[role]) for role in names.SPREADS if role in columns]:
        return given[0]
    if measure == "period_successes" and "period_squares" in columns.free:  # a reduced log
        return Outcome("squares", "period_squares")
    spreads = [Outcome(role, name) for role in names.SPREADS for name in columns.candidates(role)]
    spreads += [Outcome(role, name) for name in columns.unknown if (role := names.spread_in(name))]
    subject = names.subject(measure)
    own = [spread for spread in spreads if names.subject(spread.column) == subject]
    is_count = names.candidates("successes", [measure]) and not names.is_reward_sum(measure)
    if not own and not is_count:
        own = [s for s in spreads if not (subject and names.subject(s.column))]
        own = [s for s in own if names.is_known(s.column)]
    return next((spread for spread in own if spread.column != measure), None)


def looks_summed(columns: Columns, measure: str, pulls: str) -> bool:
    """Whether a total is likelier than a mean: single rewards vary by about their own size."""
    spread = spread_of(columns, measure)
    if not spread or spread.role == "squares":
        return spread is not None
    if names.plain(measure) == "m":  # as papers head a mean
        return False
    variance = columns.numbers(spread.column) ** (2 if spread.role == "sd" else 1)
    is_large = columns.numbers(measure) ** 2 > variance * columns.counts(pulls)
    return bool(2 * is_large.sum() > columns.rows)


def _answers(outcomes: list[Outcome]) -> Answers:
    twice = {a.column for a, b in permutations(outcomes, 2) if a.column == b.column}
    return {
        column + (", as a mean" if role == "rate" else ", as a total" if column in twice else ""): {
            role: column
        }
        for role, column in outcomes
    }


def _only_outcome(columns: Columns) -> Outcome:
    """Where one count alone could be it, a name such as `direct_opens` spares the question."""
    error = _outcome_question(columns)
    answers = list(error.answers.values()) if isinstance(error, Question) else []
    name: str = answers[0].get("successes", "") if len(answers) == 1 else ""
    if name and names.is_surely_a_gain(name):
        return Outcome("successes", name)
    raise error


def _outcome_question(columns: Columns) -> InputError:
    pulls = columns["pulls"]
    counted, means = list[Outcome](), list[Outcome]()
    for name in filterfalse(names.spread_in, columns.offered()):
        is_share = columns.is_share(name)
        if names.standard_error_of(name) is not None:
            continue
        has_error = bool(_standard_errors(columns, name))
        if spread_of(columns, name) or ((is_share or has_error) and not columns.is_count(name)):
            is_total = looks_summed(columns, name, pulls)
            means += [Outcome("successes", name)] * is_total + [Outcome("rate", name)]
        elif names.is_percent(name):
            means += [Outcome("rate", name)] if is_share else []
        elif columns.is_count(name) and not names.has_unit(name):
            # A sum with fractions or a unit is an amount, whose spread no count gives.
            fits = not (columns.numbers(name) > columns.counts(pulls)).any()
            counted += [Outcome("successes", name)] if fits else []
    answers = _answers(counted + means)
    for name in columns.unknown if "pulls" not in columns.given else ():
        keys = columns.keys("group", "arm", "segment", "time", "step")
        kinds = columns.cardinality(name)
        is_table = columns.cardinality(*keys) < columns.cardinality(*keys, name) == columns.rows
        if is_table and 2 * kinds <= columns.rows and names.tier_of("pulls", pulls) == 2:
            label = f"none: “{pulls}” counts the pulls with each {name}"
            answers = {label: {"weight": pulls, "reward": name}} | answers
    if answers:
        what = "the mean reward over" if means and not counted else "the successes among"
        return Question(f"Which column of {columns.name} gives {what} “{pulls}”?", answers)
    return NotALog(
        Message(
            f"{columns.name} counts pulls in “{pulls}”, but no column fits as their successes or "
            f"their mean reward. {columns.listing}{columns.first_row} Name one with ",
            *(Option("successes"), " or ", Option("rate")),
            ". Amounts also need their spread.",
        )
    )


def _pulls_question(columns: Columns) -> InputError:
    counted = columns.candidates("successes") + columns.candidates("failures")
    fitting = [
        name
        for name in columns.offered()
        if columns.is_count(name) and all(columns.fits(part, name) for part in counted[:1])
    ]
    if fitting:
        return column_question(
            f"Which column of {columns.name} counts the pulls?", "pulls", fitting
        )
    cause = f"Name the column of pulls in {columns.name} with "
    return InputError(Message(cause, Option("pulls"), f". {columns.listing}"))
