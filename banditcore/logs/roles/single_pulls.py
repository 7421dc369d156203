"""What else in a table of single pulls changes the meaning of its rewards."""

import re
from dataclasses import replace

import numpy as np

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_missing, matches
from banditcore.logs.conditions import ANY
from banditcore.logs.options import Answers, Question
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.logs.roles.event_types import event_types
from banditcore.logs.roles.filters import values_in
from banditcore.logs.roles.layout import Layout
from banditcore.text.names import listed
from banditcore.text.numbers import plural
from banditcore.text.options import Message, Option

_PAID_BACK = r"(?i)^\s*(refund|refunded|charge.?back|reversal)\s*$"
_CURRENCIES = (r"(?i)\$|usd", "(?i)€|eur", "(?i)£|gbp", "¥")
_LEAST_FULL = 0.8  # of the combinations, in a table of frequencies
_MOSTLY = 0.7  # of the rows have an id of their own, where the id is a pull's
_MIN_SUBJECTS = 10
_MAX_STATUSES = 16
_MAX_REMARKS = 8
_HEAVY = 5  # most rows stand for few pulls, while no body or parcel weighs so little


def check_rewards(columns: Columns) -> None:
    reward = columns["reward"]
    if not (columns.options.success_value or columns.holds_dates(reward)):
        _check_words(columns, reward)
    is_said = columns.options.rules_out("pulls") or columns.options.weight is not None
    if not (is_said or columns.is_unpivoted):
        _check_weights(columns, reward)
    if names.is_money(reward):
        _check_money(columns, reward)
    _check_units(columns, reward)


def _check_words(columns: Columns, reward: str) -> None:
    """Words that we do not know are no bad rows, unless they are rare or stand among numbers."""
    unread = np.isnan(columns.numbers(reward)) & ~is_missing(columns.cells[reward])
    words = columns.few_words(reward)
    # An answer restates the direction that its wording assumes, so that the two cannot clash.
    goal = {"goal": columns.options.goal} if columns.options.goal else {}
    counted = "the harm to count" if columns.options.goal == "minimize" else "a success"
    question = f"Which value of “{reward}” is {counted}?"
    answers: Answers
    if names.is_status(reward) and not (words or columns.is_binary(reward)):
        codes = np.unique(columns.finite(reward))
        answers = {
            f"{code:g}": {"success_value": f"{code:g}"} | goal for code in codes[:_MAX_STATUSES]
        }
        if len(codes) and columns.options.amounts is None and columns.options.threshold is None:
            answers["none: they are amounts"] = {"amounts": True}
            raise Question(question, answers)
    strays = values_in(columns.cells[reward], unread)
    if not (words or len(columns.finite(reward)) or columns.is_mark(reward)) and strays:
        words = list(strays)
        if all(word[0].isdigit() for word in words):
            raise InputError(
                f"“{reward}” holds “{words[0][:40]}”, which is no plain number. Write every "
                "reward in one unit, and name the unit in the heading alone."
            )
    answers = {word: {"success_value": word} | goal for word in words}
    if columns.is_mark(reward):
        filled: Answers = {"any, and an empty cell is a failure": {"success_value": ANY}}
        answers = filled | (answers if len(words) > 1 else {})
    read = len(np.unique(columns.finite(reward)))
    is_stray = read and unread.sum() < max(3, columns.rows / 20 if read > 1 else 0)
    is_stray = is_stray or (read and matches(columns.cells[reward], r"^[\s\d.,+-]+$").any())
    if answers and not is_stray:
        several = " The option can be repeated for several." * (len(words) > 2)
        raise Question(question + several, answers)
    notes = [word for word, rows in strays.items() if rows > 2 and not re.search(r"\d", word)]
    # Among rewards of 0 and 1, a word is a fault of the log. Among marks or times, it is a remark.
    if read > 2 and 0 < len(notes) <= _MAX_REMARKS and columns.options.missing_code is None:
        raise Question(
            f"“{reward}” holds {listed(notes, True)} in place of a reward. What are those rows?",
            {
                "their reward is not known": {"missing_code": notes},
                "they earned nothing": {"missing_code": notes, "missing_as_zero": True},
                "bad rows, to be skipped": {"missing_code": ""},
            },
        )


def _check_weights(columns: Columns, reward: str) -> None:
    found = _frequencies(columns, reward)
    cause = f"{columns.name} has one row for each arm and value of “{reward}”."
    if not found and (found := [name for name in columns.free if _is_weight(columns, name)]):
        cause = f"“{found[0]}” may be the weight of each row."
    if found:
        answers: Answers = {f"“{name}” says how many": {"weight": name} for name in found}
        answers["each row is one pull"] = {"pulls": ""}
        raise Question(f"{cause} Does a row stand for several pulls?", answers)


def _is_weight(columns: Columns, name: str) -> bool:
    if not (names.is_weight(name) and columns.is_numeric(name)):
        return False
    values = columns.finite(name)
    if values.min() < 0 or not np.ptp(values):
        return False
    if names.is_share(name):
        return bool(values.max() <= 1)
    # A weight of at most 1 is the share of traffic that the arm was given.
    return bool(values.max() > 1 and (values.min() <= _HEAVY or names.plain(name) != "weight"))


def as_counts(layout: Layout) -> Layout:
    """A row with a weight is a count of pulls that all had its reward."""
    if layout.shape != "events" or layout.stream:
        raise InputError(Message(Option("weight"), " needs a log with one reward a row."))
    roles = {"weight": "pulls", "reward": "rate"}
    taken = {
        roles.get(role, role): each
        for role, each in layout.taken.items()
        if role not in ("propensity", "event_id", "unit")
    }
    weight = layout.roles["weight"]
    size = f"1 / “{weight}”" if names.is_share(weight) else f"“{weight}”"
    note = f"Each row counts as {size} pulls. If it is a sample's weight, intervals are too narrow."
    return replace(
        layout, shape="counts", taken=taken, is_weighted=True, notes=(*layout.notes, note)
    )


def check_repeated_ids(columns: Columns) -> None:
    """An id that most rows have to themselves, and some share, may show a pull logged twice."""
    if columns.options.event_id is not None or columns.is_unpivoted:
        return
    known = columns.candidates("event_id")[:1]
    rows = np.isfinite(columns.numbers(columns["reward"]))

    def kinds(*keys: str) -> int:
        return len(np.unique(columns.codes(keys)[rows]))

    for name in known or columns.unknown:
        is_word = not (columns.is_numeric(name) or columns.holds_dates(name))
        if not (is_word or names.is_id(name)) or columns.filled(name) < columns.rows:
            continue
        # Under a usual name for the id, exact copies count once unasked.
        logged = kinds(name, *columns.keys("arm", "reward", "time")) if known else int(rows.sum())
        ids = kinds(name)
        is_of_a_pull = ids == kinds(name, columns["arm"], *columns.candidates("unit"))
        if is_of_a_pull and _MOSTLY * logged < ids < logged - 2:
            answers: Answers = {"one pull, logged again: count the last": {"event_id": name}}
            if not columns.tiers("unit"):
                answers["visits of one visitor"] = {"unit": name, "event_id": ""}
            raise Question(
                f"Of {plural(logged, 'row')}, {logged - ids:,} repeat the “{name}” and the arm of "
                "another. What are such rows?",
                answers | {"separate pulls": {"event_id": ""}},
            )


def check_repeated_successes(columns: Columns) -> None:
    """Among events of several types, one recipient may open a mail, or click, several times."""
    if columns.options.event_id is not None or not all(
        map(columns.is_binary, columns.keys("reward"))
    ):
        return
    types = event_types(columns.cells[columns["kind"]], columns.options)
    known = columns.candidates("event_id") + columns.candidates("unit")
    for name in known + columns.unknown:
        is_word = not (columns.is_numeric(name) or columns.holds_dates(name))
        ids, is_filled = columns.codes([name]), ~is_missing(columns.cells[name])
        if not (is_word or names.is_id(name)) or ids.max(initial=0) < columns.rows / 10:
            continue
        pulls, wins = (
            np.bincount(ids, rows & is_filled) for rows in (types.decision, types.success)
        )
        if np.count_nonzero(wins > np.maximum(pulls, 1)) > 2:
            raise Question(
                f"One “{name}” may have more successes than pulls. What counts?",
                {
                    f"whether each “{name}” had any": {"event_id": name},
                    "every success": {"event_id": ""},
                },
            )


def id_that_carries_the_arm(columns: Columns) -> str | None:
    """In a study's long export, only the first of each subject's rows may name the arm."""
    has_arm = ~is_missing(columns.cells[columns["arm"]])
    if (
        has_arm.sum() >= _MOSTLY * columns.rows
        or np.isnan(columns.numbers(columns["reward"])[has_arm]).all()
    ):
        return None
    for name in filter(names.is_id, columns.keys("unit") + columns.free[:MAX_EXAMINED]):
        is_first = np.zeros(columns.rows, bool)
        is_first[np.unique(columns.codes([name]), return_index=True)[1]] = True
        if np.array_equal(is_first, has_arm) and columns.cardinality(name) > _MIN_SUBJECTS:
            return name
    return None


def _frequencies(columns: Columns, reward: str) -> list[str]:
    """A table of frequencies has each combination once, and so each key with several rewards."""
    counts = columns.offered() + columns.viable("pulls")
    counts = [name for name in counts if columns.is_numeric(name) and columns.is_count(name)]
    counts = [name for name in counts if columns.finite(name).max() > 1]
    if not counts or (values := columns.cardinality(reward)) < 2:
        return []
    if values > max(_MAX_STATUSES, columns.rows / 2):  # measurements, which seldom repeat anyway
        return []
    keys = [name for name in list(columns.cells)[:MAX_EXAMINED] if name not in (reward, *counts)]
    keys = [columns["arm"], *(name for name in keys if columns.cardinality(name) < columns.rows)]
    is_full = columns.rows >= _LEAST_FULL * columns.cardinality(*keys) * values
    return counts if is_full and columns.cardinality(*keys, reward) == columns.rows else []


def _check_units(columns: Columns, reward: str) -> None:
    """Amounts add up only in one unit."""
    if columns.is_binary(reward) or not len(columns.finite(reward)):
        return
    is_paid = columns.numbers(reward) > 0
    signs = [sign for sign in _CURRENCIES if matches(columns.cells[reward], sign)[is_paid].any()]
    if len(signs) > 1 and columns.options.amounts is None:
        raise Question(
            f"“{reward}” holds several currencies. Convert them to one, unless they count alike.",
            {"they count alike": {"amounts": True}},
        )
    for name in columns.free[:MAX_EXAMINED]:
        is_currency = "currency" in names.words(name) and names.is_money(reward)
        is_unit = names.plain(name) in ("unit", "units", "uom", f"{names.plain(reward)}unit")
        if not (is_currency or (is_unit and columns.few_words(name))) or columns.is_numeric(name):
            continue
        is_mixed = len(set(columns.codes([name])[is_paid & ~is_missing(columns.cells[name])])) > 1
        if is_mixed and columns.options.group is None and not names.has_currency(reward):
            one, many = ("currency", "currencies") if is_currency else ("unit", "units")
            raise Question(
                f"“{name}” holds several {many}. Is “{reward}” in each row's own?",
                {
                    f"yes: judge each {one} apart": {"group": [*columns.keys("group"), name]},
                    "no, it is all in one": {"group": columns.keys("group") or ""},
                },
            )


def _check_money(columns: Columns, reward: str) -> None:
    """Money adds up only with refunds below zero."""
    is_paid = columns.numbers(reward) > 0
    for name in columns.free[:MAX_EXAMINED]:
        cells = columns.cells[name]
        if (matches(cells, _PAID_BACK) & is_paid).any():
            raise InputError(
                Message(
                    f"“{name}” marks refunds, but their “{reward}” is above zero, and would count "
                    "as income. Make those amounts negative or zero. To count them, pass ",
                    *(Option("ignore", name), "."),
                )
            )
