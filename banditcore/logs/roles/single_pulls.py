"""What else in a table of single pulls changes the meaning of its rewards."""

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.numbers import is_missing, matches
from banditcore.logs.options import Answers, Question
from banditcore.logs.roles.columns import MAX_EXAMINED, Columns
from banditcore.text.options import Message, Option

_PAID_BACK = r"(?i)^\s*(refund|refunded|charge.?back|reversal)\s*$"
_LEAST_FULL = 0.8  # of the combinations, in a table of frequencies


def check_rewards(columns: Columns) -> None:
    reward = columns["reward"]
    words = [] if len(columns.finite(reward)) else columns.two_words(reward)
    if words and not columns.holds_dates(reward):
        answers: Answers = {word: {"success_value": word} for word in words}
        raise Question(f"Which value of “{reward}” is a success?", answers)
    if not (columns.options.rules_out("pulls") or columns.is_unpivoted):
        _check_frequencies(columns, reward)
    if names.is_money(reward):
        _check_money(columns, reward)


def _check_frequencies(columns: Columns, reward: str) -> None:
    """A table of frequencies has each combination once, and so each key with several rewards."""
    is_named = bool(columns.options.reward)
    counts = columns.offered() + ([] if is_named else columns.viable("pulls"))
    counts = [name for name in counts if columns.is_numeric(name) and columns.is_count(name)]
    counts = [name for name in counts if columns.finite(name).max() > 1]
    if not counts or (values := columns.cardinality(reward)) < 2:
        return
    keys = [name for name in list(columns.cells)[:MAX_EXAMINED] if name not in (reward, *counts)]
    keys = [columns["arm"], *(name for name in keys if columns.cardinality(name) < columns.rows)]
    is_full = columns.rows >= _LEAST_FULL * columns.cardinality(*keys) * values
    if not is_full or columns.cardinality(*keys, reward) < columns.rows:
        return
    cause = f"{columns.name} has one row for each arm and value of “{reward}”."
    if values > 2 and not columns.is_binary(reward):
        raise InputError(
            Message(
                f"{cause} If “{counts[0]}” counts their pulls, give each arm's number of pulls, "
                "mean and standard deviation instead. If each row is one pull, pass ",
                *(Option("pulls", ""), "."),
            )
        )
    unsaid = {"reward": ""} if is_named else {}
    answers: Answers = {
        f"“{name}” counts the pulls": {"pulls": name, "rate": reward, **unsaid} for name in counts
    }
    answers["each row is one pull"] = {"pulls": ""}
    raise Question(f"{cause} Does a row stand for several pulls?", answers)


def _check_money(columns: Columns, reward: str) -> None:
    """Money adds up only in one currency, and with refunds below zero."""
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
        if "currency" not in names.words(name) or columns.is_numeric(name):
            continue
        is_mixed = len(set(columns.codes([name])[is_paid & ~is_missing(cells)])) > 1
        if is_mixed and columns.options.group is None and not names.has_currency(reward):
            raise Question(
                f"“{name}” holds several currencies. Is “{reward}” in each row's own?",
                {
                    "yes: judge each currency apart": {"group": [*columns.keys("group"), name]},
                    "no, it is all in one": {"group": columns.keys("group") or ""},
                },
            )
