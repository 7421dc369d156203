"""Tries a question's answers on the first rows, to show what each gives and what else is open."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from banditcore.errors import InputError
from banditcore.history import History
from banditcore.logs.options import MAX_PRINTED, OPENING, LogOptions, Question
from banditcore.logs.tables.table import CellBatch, Part, Table, Wanted
from banditcore.text.names import short_names, shortened
from banditcore.text.numbers import count, plural, rate_text, significant

_MAX_FILES = 12
_MAX_TRIALS = 60
_MAX_QUESTIONS = 6
_SHOWN_ARMS = 3

Reader = Callable[[list[Table], LogOptions], History]
Settings = dict[str, Any]


class _Head(Table):
    """A table's sample, as if it were all."""

    def __init__(self, table: Table) -> None:
        self.name, self.format, self.sample = table.name, table.format, table.sample
        self.separator, self.is_snapshot = table.separator, table.is_snapshot

    def parts(self, wanted: Wanted, growing: bool) -> Iterator[Part]:
        yield partial(CellBatch, self.sample.columns, self.sample.lines, self.sample.bad)


class _Loop(InputError):
    """An answer leads to a question that can be left only by taking the answer back."""


def _goes_on(settings: Settings, answer: Settings) -> bool:
    """Whether the answer says something new, and withdraws nothing that was said."""
    is_withdrawn = any(value == "" and settings.get(name) for name, value in answer.items())
    return settings | answer != settings and not is_withdrawn


def _fits_in_its_sample(table: Table) -> bool:
    rows = 0
    with suppress(InputError):
        for batch in table.batches(dict.fromkeys(table.columns[:1], False)):
            rows += len(batch.lines)
            if rows > len(table.sample.lines):
                return False
        return True
    return False


def with_all_open(
    question: Question, tables: list[Table], options: LogOptions, read: Reader
) -> InputError:
    """The question with its outcomes and its sequels; or the refusal that every answer meets."""
    trials, settings, asked = _Trials(tables, options, read), Settings(), list[Question]()
    following: History | InputError | None = question
    while isinstance(following, Question) and len(asked) < _MAX_QUESTIONS:
        if any(following.question == earlier.question for earlier in asked):
            break
        if any(name in OPENING for answer in following.answers.values() for name in answer):
            asked.append(following)
            break
        likeliest = next(iter(following.answers.values()))
        if asked and not trials.is_whole and likeliest.keys() & {"dates", "decimal"}:
            settings |= likeliest  # later rows usually settle these
            following = trials.attempt(settings)
            continue
        tried = trials.tried(following, settings)
        if not isinstance(tried, Question):
            return tried
        asked.append(tried)
        settings |= next(iter(tried.answers.values()))
        following = trials.attempt(settings)
    return Question(asked[0].question, asked[0].answers, asked[0].outcomes, tuple(asked[1:]))


class _Trials:
    def __init__(self, tables: list[Table], options: LogOptions, read: Reader) -> None:
        self.heads: list[Table] = [_Head(table) for table in tables[:_MAX_FILES]]
        self.is_whole = len(tables) <= _MAX_FILES and all(map(_fits_in_its_sample, tables))
        self.options, self.read = options, read
        self.results: dict[str, History | InputError] = {}

    def attempt(self, settings: Settings) -> History | InputError | None:
        """None once the trials are used up."""
        if "goal" in settings:  # both directions give the same totals, so one trial serves both
            settings = settings | {"goal": "maximize"}
        key = repr(sorted(settings.items()))
        if key not in self.results and len(self.results) < _MAX_TRIALS:
            try:
                self.results[key] = self.read(self.heads, replace(self.options, **settings))
            except InputError as error:
                self.results[key] = error
        return self.results.get(key)

    def ending(self, settings: Settings, depth: int = 0) -> History | InputError | None:
        """The first sound reading that further answers reach, or else what the first meets."""
        result = self.attempt(settings)
        if not isinstance(result, Question):
            return result
        if depth == _MAX_QUESTIONS:
            return None
        failure = None
        onward = [answer for answer in result.answers.values() if _goes_on(settings, answer)]
        if not onward:
            return _Loop(result.question)
        for answer in onward:
            ending = self.ending(settings | answer, depth + 1)
            if not (isinstance(ending, InputError) or _is_absurd(ending)):
                return ending
            failure = failure or ending
        return failure

    def tried(self, question: Question, settings: Settings) -> InputError:
        endings = {
            label: self.ending(settings | answer)
            for label, answer in islice(question.answers.items(), MAX_PRINTED)
        }
        refused = {label: end for label, end in endings.items() if isinstance(end, InputError)}
        absurd = {label for label, end in endings.items() if _is_absurd(end)}
        dropped = refused.keys() | (absurd if len(absurd) + len(refused) < len(endings) else ())
        answers = {label: each for label, each in question.answers.items() if label not in dropped}
        if not self.is_whole:  # later rows may yet bear such an answer out
            loops = {label for label, end in refused.items() if isinstance(end, _Loop)}
            answers |= {k: each for k, each in question.answers.items() if k not in loops}
        if not answers:
            return next(iter(refused.values()))
        scope = "" if self.is_whole else ", in the first rows"
        outcomes = {
            label: _outcome(ending) + scope
            for label, ending in endings.items()
            if isinstance(ending, History) and _shows(ending, question.answers[label])
        }
        is_telling = len(set(outcomes.values())) > 1 or len(answers) == 1
        return Question(question.question, answers, outcomes if is_telling else {})


def _shows(ending: History, answer: Settings) -> bool:
    """A trial neither combines a person's rewards nor joins events that lack an arm."""
    is_unjoined = "success_event" in answer and not ending.successes.any()
    return not (is_unjoined or "combine" in answer)


def _is_absurd(ending: History | InputError | None) -> bool:
    """Whether every arm has more successes than pulls, or each pull is an arm of its own."""
    if not isinstance(ending, History):
        return False
    pulls = ending.pulls[ending.last]
    is_above = not ending.is_amount and (ending.successes[ending.last] > pulls).all()
    return bool(is_above or (len(pulls) > _SHOWN_ARMS and (pulls == 1).all()))


def _outcome(history: History) -> str:
    """Such as: A 10% of 1,000, B 5% of 1,000."""
    group = history.group(history.group_names[0])
    shown = sorted(group.most_served(_SHOWN_ARMS))
    parts = []
    for name, row in zip(
        short_names([group.arms[a] for a in shown], 24), group.last[shown], strict=True
    ):
        pulls = group.pulls[row]
        mean = group.successes[row] / pulls if pulls else group.belief.mean[row]
        figure = significant(mean, 3) if group.is_amount else rate_text(mean)
        size = f" {'over' if group.is_amount else 'of'} {count(pulls)}" if pulls else ""
        parts.append(f"{name} {figure}{size}")
    if len(group.arms) > len(shown):
        parts.append(f"{len(group.arms) - len(shown):,} more")
    text = ", ".join(parts)
    if len(history.group_names) > 1:
        name = shortened(str(history.group_names[0]), 24)
        return f"{plural(len(history.group_names), 'bandit')}; {name} has {text}"
    return text
