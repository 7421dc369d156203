"""What an outcome's numbers mean: rates or amounts, in percent or not, and which way is better."""

import numpy as np

from banditcore.errors import InputError
from banditcore.history import Goal
from banditcore.logs import names
from banditcore.logs.cells.numbers import distinct, is_text, matches
from banditcore.logs.conditions import conditions_on, rows_that_meet
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.roles.columns import Columns
from banditcore.logs.roles.layout import Layout
from banditcore.logs.roles.measures import Kind
from banditcore.logs.roles.scale import RewardCounts, Scale
from banditcore.text.options import Message, Option

_OUTCOME_ROLES = ("reward", "successes", "rate")
_HIGH_RATE = 0.3
_MAX_METRICS = 8
_DIRECTIONS = {"maximize": "more is better", "minimize": "less is better"}


def lacks_spread(subject: str) -> InputError:
    return InputError(
        Message(
            f"{subject} holds amounts, such as points or money. Ranking those needs their spread. "
            "Add a column of the standard deviation or the variance of single rewards, named by ",
            *(Option("sd"), " or ", Option("variance")),
            ", or give a log of single pulls.",
        )
    )


def check_spread(columns: Columns) -> None:
    column = columns.keys("successes", "rate", "failures")[0]
    is_amount = columns.options.amounts
    if is_amount is None:
        is_mean = "rate" in columns and not names.is_share(column)
        is_amount = names.has_unit(column) if is_mean else names.is_amount(column)
    if is_amount and not columns.keys(*names.SPREADS):
        may_count = "sales" in names.words(column) and columns.keys("successes", "pulls")[1:]
        is_open = columns.options.amounts is None
        if (
            may_count
            and is_open
            and columns.is_whole(column)
            and columns.fits(column, columns["pulls"])
        ):
            raise Question(
                f"Is “{column}” a number of sales? If it is money, ranking it needs a column with "
                "the standard deviation of single rewards.",
                {"a number of sales": {"amounts": False}},
            )
        raise lacks_spread(f"“{column}”")


def scale_of(columns: Columns, shape: Kind, is_percent: bool) -> Scale:
    options = columns.options
    if shape != "events":
        has_spread = bool(columns.keys(*names.SPREADS)) and options.amounts is not False
        has_spread &= "failures" not in columns
        return Scale("mu" in columns or (shape == "counts" and has_spread))
    if "reward" not in columns or options.threshold is not None or options.success_value:
        return Scale()
    counts = RewardCounts.of(columns.finite(columns["reward"]) / (100 if is_percent else 1))
    return counts.scale(columns["reward"], options, says_rate(columns, is_percent)) or Scale()


def in_percent(columns: Columns, shape: Kind) -> bool:
    """Whether cells with no % sign of their own are in percent."""
    role = "reward" if shape == "events" else "rate"
    if role not in columns or columns.options.percent is not None:
        return bool(columns.options.percent)
    column = columns[role]
    most = columns.finite(column).max(initial=0)
    answers: Answers = {"percent": {"percent": True}}
    if names.is_percent(column):
        # A spreadsheet stores a cell that shows 5% as 0.05.
        if is_text(columns.cells[column]) or most > 1:
            columns.notes.append(f"“{column}” is read as percent.")
            return True
        answers["fractions of 1"] = {"percent": False}
    elif role == "rate" and _is_high_for_a_fraction(columns, column):
        answers["fractions of 1"] = {"percent": False}
    elif not (role == "rate" and names.is_rate(column) and 1 < most <= 100) or columns.keys(
        *names.SPREADS
    ):
        return False
    example = distinct(columns.cells[column])[0][0].as_py()
    raise Question(f"Is “{column}”, which holds {example}, in percent?", answers)


def _is_high_for_a_fraction(columns: Columns, column: str) -> bool:
    """A click rate of 0.8 is far likelier to be 0.8% than 80%."""
    values = columns.finite(column)
    is_seldom = names.plain(column) in ("ctr", "cvr", "conversionrate", "clickrate")
    is_high = len(values) and np.median(values) > _HIGH_RATE and values.max() <= 1
    return bool(is_seldom and is_high and not matches(columns.cells[column], "%").any())


def says_rate(columns: Columns, is_percent: bool) -> bool:
    """Whether a fraction among the rewards is a part of one success, as against an amount."""
    if "reward" not in columns or is_percent or columns.options.prior:
        return True
    column = columns["reward"]
    if matches(columns.cells[column], "%").any():
        return True
    # Where each column is an arm, the name `reward` is ours and not the log's.
    return names.is_share(column) and not columns.has_arm_columns


def goal_of(columns: Columns, layout: Layout) -> Goal:
    """A column that the user names is maximised, unless its name is that of a cost."""
    if columns.options.goal:
        return "minimize" if columns.options.goal == "minimize" else "maximize"
    if layout.is_reduced and "goal" in columns.cells:
        stored = distinct(columns.cells["goal"])[0].to_pylist()
        return "minimize" if "minimize" in stored else "maximize"
    for role in ("mu",) if layout.shape == "states" else _OUTCOME_ROLES:
        for column in columns.keys(role):
            for guardrail in columns.options.guardrails:
                if guardrail.goal and names.plain(guardrail.column) == names.plain(column):
                    return guardrail.goal
            if names.is_wait(column, columns.cells):
                return "minimize"
            is_said = role == "mu" or role in columns.given or _says_more_is_better(columns, column)
            is_open = names.is_lower_better(column) or not is_said
            if layout.shape != "states" and _metrics_are_gains(columns, layout, is_open):
                return "maximize"
            if is_open:
                answers: Answers = {_DIRECTIONS[goal]: {"goal": goal} for goal in _goals(column)}
                raise Question(f"Is less “{column}” better, or more?", answers)
    return "maximize"


def _metrics_are_gains(columns: Columns, layout: Layout, is_open: bool) -> bool:
    """Where each row names its metric, those names give the direction, and may disagree."""
    conditions = conditions_on(columns.cells, columns.options.each("where"))
    rows = rows_that_meet(conditions, columns.cells, columns.rows)
    keys = columns.keys("group", "segment") + [each.column for each in conditions]
    keys += columns.free if layout.shape == "counts" else []
    for column in filter(names.lists_metrics, keys):
        metrics = list(filter(None, distinct(columns.cells[column].filter(rows))[0].to_pylist()))
        if not metrics or columns.is_numeric(column):
            continue
        if all(map(names.is_surely_a_gain, metrics)):
            return is_open
        if not (is_open or any(_goals(metric)[0] == "minimize" for metric in metrics)):
            continue
        if len(metrics) == 1:
            answers: Answers = {_DIRECTIONS[goal]: {"goal": goal} for goal in _goals(metrics[0])}
            raise Question(f"Is less “{metrics[0]}” better, or more?", answers)
        others = [str(each) for each in conditions if each.column != column]
        answers = {
            f"{metric} alone, and {_DIRECTIONS[goal]}": {
                "where": [*others, f"{column}={metric}"],
                "goal": goal,
            }
            for metric in metrics[:_MAX_METRICS]
            for goal in (["maximize"] if names.is_surely_a_gain(metric) else _goals(metric))
        }
        answers |= {f"{text} for all": {"goal": goal} for goal, text in _DIRECTIONS.items()}
        question = f"The metrics in “{column}” may not all be better in the same direction."
        raise Question(f"{question} Which should be judged?", answers)
    return False


def _says_more_is_better(columns: Columns, column: str) -> bool:
    """By its name, by cells such as `won`, or by standing beside a count of failures."""
    # Metrics that are only numbered say nothing to ask about. Named ones give their own direction.
    metrics = (name for name in columns.cells if "metric" in names.words(name))
    if not names.subject(column) and any(map(columns.is_numeric, metrics)):
        return True
    has_words = matches(columns.cells[column], "(?i)succe|w[io]n|click|conver|pass|thumbs").any()
    return names.is_surely_a_gain(column) or bool(has_words) or "failures" in columns


def _goals(column: str) -> list[str]:
    """Likeliest first."""
    is_harm = names.is_lower_better(column) or names.may_be_harm(column)
    return sorted(_DIRECTIONS, reverse=is_harm)


def in_both_directions(question: Question, options: LogOptions) -> Question:
    """An answer that names an outcome would maximise it, so it comes with its opposite."""
    answers: Answers = {}
    for label, answer in question.answers.items():
        column = next((answer[role] for role in _OUTCOME_ROLES if answer.get(role)), None)
        if "arm_columns" in answer:
            column = " ".join(answer["arm_columns"])
        # Reading a cost raises its own question.
        if (
            not column
            or options.goal
            or "goal" in answer
            or "failures" in answer
            or (
                "arm_columns" not in answer
                and (names.is_surely_a_gain(column) or names.is_lower_better(column))
            )
        ):
            answers[label] = answer
            continue
        for goal in _goals(column):
            answers[f"{label}, and {_DIRECTIONS[goal]}"] = answer | {"goal": goal}
    return Question(question.question, answers)
