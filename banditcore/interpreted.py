"""Lets small jobs run a kernel's own source in Python, so that they need not wait for the compiler.

Each kernel has an allowance: about as much work as Python does in the time that compiling it takes.
The kernel is compiled once its jobs add up to more. Machine code that is already in memory or on
disk is always used. The two ways agree, but for rounding in the last digits.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from banditcore.compiled import is_compiled

_always_compile = False
_work_done: defaultdict[Any, float] = defaultdict(float)


def always_compile() -> None:
    """Ends all allowances, for a process that is there to fill the cache or to time the kernels."""
    global _always_compile
    _always_compile = True


def can_do_without(kernel: Any, work: float, allowance: float) -> bool:
    """Whether a job of size `work` should leave `kernel` uncompiled. The job is then counted."""
    if _always_compile or _work_done[kernel] + work > allowance or is_compiled(kernel):
        return False
    _work_done[kernel] += work
    return True


@contextmanager
def attempt_in_python() -> Iterator[None]:
    """Abandons the block if Python raises where compiled code would give an infinity or NaN."""
    with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
        yield


@cache
def source_of(kernel: Any) -> Callable[..., Any]:
    """The kernel as a plain function, which calls plain functions in place of other kernels."""
    function = kernel.py_func
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if name in names and is_jitted(names[name]):
            names[name] = source_of(names[name])
    return FunctionType(function.__code__, names, argdefs=function.__defaults__)


def interpreted_up_to(
    allowance: float, work: Callable[..., float] = lambda first, *_: np.size(first)
) -> Callable[[Any], Any]:
    """Goes above `@kernel`, on one that Python calls. It must be safe to call again after an error.

    `work` gives the size of a job from its arguments. By default that is the size of the first.
    """

    def decorate(kernel: Any) -> Any:
        @wraps(kernel.py_func)
        def call(*arguments: Any) -> Any:
            if not is_compiled(kernel) and can_do_without(kernel, work(*arguments), allowance):
                with attempt_in_python():
                    return source_of(kernel)(*arguments)
            return kernel(*arguments)

        return call

    return decorate
