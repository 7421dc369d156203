"""What the user can say about a log, and the question asked when they must."""

import math
from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeAlias

from banditcore.errors import InputError
from banditcore.logs.guardrails import Guardrail
from banditcore.text.names import listed
from banditcore.text.options import Message, Option

Answers: TypeAlias = dict[str, dict[str, Any]]  # label -> options

MAX_LISTED_ANSWERS = 8  # with what each would give
MAX_PRINTED = 20


def _option(kind: str, summary: str, **details: Any) -> Any:
    return field(default=None, metadata={"help": summary, "kind": kind, **details})


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """None leaves a choice to the reader. An empty column name says that there is no such column.

    The command line's options and the upload page's controls follow from these fields.
    """

    arm: str | None = _option("column", "the arm's id")
    group: str | Sequence[str] | None = _option("columns", "the bandit that the arm belongs to")
    segment: str | Sequence[str] | None = _option(
        "columns", "what was known of a visitor before the pull"
    )
    unit: str | None = _option("column", "the visitor's id")
    time: str | None = _option("column", "the date, time or step that orders the rows")
    reward: str | None = _option("column", "the reward of one pull")
    weight: str | None = _option("column", "how many pulls a row with one reward stands for")
    event_id: str | None = _option("column", "the id of a pull, which counts once")
    propensity: str | None = _option("column", "the chance that the policy gave the served arm")
    pulls: str | None = _option("column", "a count of pulls")
    successes: str | None = _option("column", "a count of successes, or a sum of amounts")
    failures: str | None = _option("column", "a count of failures")
    rate: str | None = _option("column", "the mean reward, beside a count of pulls")
    variance: str | None = _option("column", "the variance of single rewards, beside their mean")
    sd: str | None = _option("column", "the standard deviation of single rewards")
    alpha: str | None = _option("column", "α, in a state file")
    beta: str | None = _option("column", "β, in a state file")
    mu: str | None = _option("column", "the mean of a Gaussian belief, in a state file")
    sigma: str | None = _option("column", "the standard deviation of a Gaussian belief")
    arm_columns: str | Sequence[str] | None = _option(
        "columns", "the rewards of one arm, in a wide table"
    )
    guardrail: str | Sequence[str] | None = _option(
        "texts",
        "a second metric, which way is better, and the harm allowed, as in latency_ms:lower:10%",
        metavar="COLUMN[:higher|lower[:MARGIN]]",
    )
    covariate: str | Sequence[str] | None = _option(
        "texts", "a number known before the pull, such as last month's spend", metavar="COLUMN"
    )
    ignore: str | Sequence[str] | None = _option("texts", "a column to leave out", metavar="COLUMN")

    goal: str | None = _option("choice", "which way is better", choices=("maximize", "minimize"))
    amounts: bool | None = _option("switch", "rewards are amounts, such as revenue, not successes")
    cap: str | float | None = _option(
        "text", "larger amounts count as this value, or this percentile, such as 99%", metavar="CAP"
    )
    crossed: str | None = _option(
        "choice",
        "whether a visitor who met two arms counts under the first, or is dropped",
        choices=("first", "drop"),
    )
    threshold: float | None = _option("number", "a reward above X is a success")
    success_value: str | Sequence[str] | None = _option(
        "texts", "a reward that is a success, or * for any filled cell", metavar="VALUE"
    )
    missing_code: str | Sequence[str] | None = _option(
        "texts", "a reward that stands for a missing one, such as -99", metavar="VALUE"
    )
    combine: str | None = _option(
        "choice",
        "what several rewards of one decision or visitor come to",
        choices=("sum", "mean", "max", "first", "last"),
    )
    percent: bool | None = _option("switch", "the mean reward is in percent")
    cumulative: bool | None = _option("switch", "counts are running totals, not counts a period")
    wide: bool | None = _option("switch", "the arms are in the column names")
    file_arms: bool | None = _option("switch", "each file or sheet is an arm, under its name")
    split_arms: bool | None = _option(
        "switch", "an id such as price:low names a test and then its arm"
    )
    overlap: str | None = _option(
        "choice",
        "count the times that the log holds twice once, or add them up",
        choices=("once", "add"),
    )
    value_column: str | None = _option(
        "text", "the numbers, where each row counts one measure or type of event", metavar="COLUMN"
    )
    prior: tuple[float, float] | None = _option("pair", "the prior Beta(A, B); 1,1 if unstated")
    add_prior: bool | None = _option("switch", "α and β are stored without the prior")
    missing_as_zero: bool | None = _option(
        "switch", "a pull with no reward is a failure, or earned 0"
    )
    among_buyers: bool | None = _option(
        "switch", "judge the reward an order: pulls on which it is empty or 0 do not count"
    )
    merge_similar: bool | None = _option("switch", "ids such as Red and red, or 1 and 1.0, are one")
    nulls_missing: bool | None = _option(
        "switch", "an arm or group called null, None, undefined or - is a missing value"
    )
    totals_row: str | None = _option(
        "text", "the name of rows that sum the others; * for any that do", metavar="NAME"
    )
    pull_event: str | None = _option("text", "the type of event that is a pull", metavar="TYPE")
    success_event: str | None = _option("text", "the type that is a success", metavar="TYPE")
    dates: str | None = _option(
        "choice", "how to read 01/02/2024", choices=("day-first", "month-first")
    )
    decimal: str | None = _option("choice", "the decimal mark", choices=("point", "comma"))

    since: object = _option("text", "the first date, time or step that counts", metavar="WHEN")
    until: object = _option(
        "text", "the last date, time or step that counts; end-7d leaves out a week", metavar="WHEN"
    )
    exclude: str | Sequence[str] | None = _option(
        "texts", "dates, times or steps to leave out", metavar="FROM..TO"
    )
    where: str | Sequence[str] | None = _option(
        "texts", "the rows that count, as in is_bot=0 or status!=void", metavar="COLUMN=VALUE"
    )
    exclude_arm: str | Sequence[str] | None = _option(
        "texts",
        "an arm to leave out, such as a retired one; GROUP/ARM for one group's",
        metavar="ARM",
    )

    encoding: str | None = _option("text", "the text's encoding, if not UTF-8", metavar="NAME")
    sheet: str | Sequence[str] | None = _option(
        "texts", "a worksheet that holds the log", metavar="NAME"
    )
    table: str | Sequence[str] | None = _option(
        "texts", "an SQLite table that holds the log", metavar="NAME"
    )
    join: object = _option("file", "a second log, which holds the rewards", metavar="FILE")
    on: str | None = _option("text", "the id that joins a reward to its pull", metavar="COLUMN")
    window: str | None = _option(
        "text", "how long after its pull a reward may arrive, such as 3d", metavar="SPAN"
    )
    join_encoding: str | None = _option(
        "text", "the encoding of the rewards' log, if it differs", metavar="NAME"
    )
    ignore_unmatched: bool | None = _option(
        "switch", "rewards that follow no decision are from outside the test, and are no loss"
    )

    def __post_init__(self) -> None:
        if self.prior is not None and not (
            len(self.prior) == 2 and all(1e-9 <= shape <= 1e12 for shape in self.prior)
        ):
            raise InputError("The prior needs two positive numbers, such as 1,1.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("The threshold must be a finite number.")
        if self.threshold is not None and self.amounts:
            cause = " turns rewards into successes, so it cannot go with "
            raise InputError(Message(Option("threshold"), cause, Option("amounts", True), "."))
        if self.threshold is not None and self.among_buyers:
            raise InputError(
                Message(Option("threshold"), " cannot go with ", Option("among_buyers", True), ".")
            )
        named = [each.column for each in self.guardrails]
        if twice := [column for column in named if named.count(column) > 1]:
            raise InputError(Message(f"“{twice[0]}” is named twice for ", Option("guardrail"), "."))
        for option in fields(self):
            if option.metadata["kind"] == "column":
                self._check_single(option.name)
            choices = option.metadata.get("choices")
            if choices and getattr(self, option.name) not in (None, *choices):
                raise InputError(Message(Option(option.name), f" must be {' or '.join(choices)}."))

    def _check_single(self, name: str) -> None:
        if not isinstance(getattr(self, name), list | tuple):
            return
        if len(columns := self.each(name)) > 1:
            cause = Message(Option(name), f" takes one column, and was given {listed(columns)}.")
            if name in ("reward", "successes", "rate"):
                cause += Message(" Name the others with ", Option("guardrail"), ".")
            raise InputError(cause)
        object.__setattr__(self, name, "".join(columns))

    @property
    def guardrails(self) -> list[Guardrail]:
        return list(dict.fromkeys(map(Guardrail.parse, self.each("guardrail"))))

    def each(self, name: str) -> list[str]:
        """The values of an option that takes one or several, without empty ones."""
        value = getattr(self, name)
        values = value if isinstance(value, list | tuple) else [value]
        return list(dict.fromkeys(str(each) for each in values if each not in (None, "")))

    def rules_out(self, role: str) -> bool:
        return getattr(self, role, None) is not None and not self.each(role)


OPTIONS: dict[str, Field[Any]] = {option.name: option for option in fields(LogOptions)}
COLUMN_OPTIONS = tuple(
    name for name, option in OPTIONS.items() if option.metadata["kind"] in ("column", "columns")
)
FURTHER_COLUMN_OPTIONS = ("guardrail", "covariate", "ignore")
_NAMEABLE = ("arm", "reward", "pulls", "successes", "rate")
# These decide what table a file becomes, so they cannot be tried on an open one.
OPENING = ("encoding", "sheet", "table", "join", "on", "window", "join_encoding")


class Question(InputError):
    """The log can be read in several ways. `answers` maps each to its options, likeliest first.

    `outcomes` says what an answer would give, where the answers differ in that. `others` are the
    questions that are still open after the likeliest answer.
    """

    def __init__(
        self,
        question: str,
        answers: Answers,
        outcomes: dict[str, str] | None = None,
        others: tuple["Question", ...] = (),
    ) -> None:
        super().__init__(question, answers, outcomes, others)
        self.question, self.answers = question, answers
        self.outcomes, self.others = outcomes or {}, others

    @property
    def message(self) -> str:
        text = Message(self.question, " Pass one of:" if len(self.answers) > 1 else " Pass:")
        for label, options in list(self.answers.items())[:MAX_PRINTED]:
            for place, option in enumerate(options.items()):
                text += Message(" " if place else "\n  ", Option(*option))
            remarks = [] if label in options.values() else [label]
            remarks += [self.outcomes[label]] if label in self.outcomes else []
            if remarks:
                text += f"  ({': '.join(remarks)})"
        if (more := len(self.answers) - MAX_PRINTED) > 0:
            text += f"\n  and {more:,} more like these"
        text += self._other_columns()
        for other in self.others:
            text += "\nThen, after the first answer: " + other.message
        return text

    def _other_columns(self) -> Message:
        """The answers are only the likely ones, so each role that they speak of stays open."""
        said = {name for answer in self.answers.values() for name, value in answer.items() if value}
        said |= {"pulls"} if said & {"successes", "rate"} else set()
        said |= {"arm"} if "wide" in said else set()
        if "success_value" in said:
            return Message("\nAny other value can be named with ", Option("success_value"), ".")
        text = Message()
        for role in filter(said.__contains__, _NAMEABLE):
            text += Message(
                " or " if text else "\nAny other column can be named with ", Option(role)
            )
        if said & {"reward", "successes", "rate"}:
            text += Message(". If less is better, add ", Option("goal", "minimize"))
        return text + "." if text else text

    def __str__(self) -> str:
        return self.message


def column_question(question: str, role: str, columns: Sequence[str]) -> Question:
    return Question(question, {column: {role: column} for column in columns})
