"""A join's questions, gathered so that the user answers them all at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from banditcore.errors import InputError
from banditcore.logs.options import LogOptions, Question

Result = TypeVar("Result")

_ENCODINGS = {"encoding", "join_encoding"}


class Assumptions:
    """Notes each question, and goes on with its likeliest answer to see what else is open."""

    def __init__(self, options: LogOptions) -> None:
        self.options, self.questions = options, list[Question]()

    def settle(self, step: Callable[[LogOptions], Result]) -> Result:
        while True:
            try:
                return step(self.options)
            except Question as question:
                likeliest = next(iter(question.answers.values()))
                assumed = replace(self.options, **likeliest)
                # Files are already open in their encoding, so another cannot be tried here.
                if _ENCODINGS & likeliest.keys() or assumed == self.options:
                    raise
                self.questions.append(question)
                self.options = assumed


@contextmanager
def asking_first(questions: Sequence[Question]) -> Iterator[None]:
    """Ends by raising these questions, if there are any, with those of the block after them.

    A refusal within the block may be due to an assumed answer, so it waits for the real ones.
    """
    later: list[Question] = []
    try:
        yield
    except InputError as error:
        if not questions:
            raise
        if isinstance(error, Question):
            later = [Question(error.question, error.answers, error.outcomes), *error.others]
    if questions:
        first = questions[0]
        raise Question(first.question, first.answers, first.outcomes, (*questions[1:], *later))
