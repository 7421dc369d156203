"""Declares a plain Python class as a policy. `own_policy.py` answers its requests."""

import ctypes
import inspect
import math
from functools import partial

from banditcore.errors import InputError
from banditcore.simulation.policies.declaration import (
    CALLBACK_MEMORY,
    Factory,
    Policy,
    Random,
    State,
)
from banditcore.simulation.setting import Setting

# What the engine asks of Python. A request of 0 or more is an arm whose reward has arrived.
START, CHOOSE = -2, -1
CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


def call_python(address: int, request: int) -> int:
    """Compiled, this is a direct call of that address: see `agent.py`."""
    return int(CALLBACK(address)(request))


def declare(factory: Factory) -> Policy:
    """Its settings are the parameters after `arms` and `rng` that have a number as default."""
    made = factory.func if isinstance(factory, partial) else factory
    name = getattr(made, "__name__", type(made).__name__)
    try:
        signature = inspect.signature(factory)
        signature.bind(2, None)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"To be a policy, {name} must be callable as {name}(arms, rng), with a default for "
            f"any further parameter: {error.__cause__ or error}."
        ) from None
    settings = tuple(
        Setting(each.name, each.name, float(each.default), -math.inf, math.inf, (), "")
        for each in list(signature.parameters.values())[2:]
        if isinstance(each.default, int | float) and not isinstance(each.default, bool)
    )
    return Policy(name, name, "", "", choose, settings, memory=CALLBACK_MEMORY, learn=learn)


def choose(s: State, rng: Random) -> int:
    if not s.started:
        s.started = 1
        call_python(int(s.callback), START)
    return call_python(int(s.callback), CHOOSE)


def learn(s: State, arm: int, reward: float) -> None:
    s.latest_reward = reward
    call_python(int(s.callback), arm)
