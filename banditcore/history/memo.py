"""Caching a result for as long as its history is alive."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from banditcore.history import History

Result = TypeVar("Result")


def once_per_history(compute: Callable[[History], Result]) -> Callable[[History], Result]:
    """Cache `compute`. Its result must not refer to the history, or neither would be freed."""
    known: WeakKeyDictionary[History, Result] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(history: History) -> Result:
        if history not in known:
            known[history] = compute(history)
        return known[history]

    return remembered
