"""Runs a plain Python class as a policy. The compiled engine calls back into Python for it.

It therefore meets the same rewards, delays, batches and floors as the built-in policies.
"""

import ctypes
import inspect
import operator
import traceback
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from banditcore.errors import InputError
from banditcore.simulation.agent import Agent
from banditcore.simulation.policies import PolicySpec
from banditcore.simulation.policies.declaration import (
    Factory,
    Random,
)
from banditcore.simulation.policies.own import CALLBACK, START
from banditcore.simulation.setting import short_repr

_NO_ARM = -1  # the engine stops at it


class PolicyError(InputError):
    """A policy raised an exception, which is then the cause, or chose an arm that is not there."""


def bad_arm(spec: PolicySpec, agent: Agent, arm: object) -> PolicyError:
    return PolicyError(
        f"{spec.label} chose {short_repr(arm)} at step {_pulls_made(agent) + 1:,}. "
        f"An arm is a whole number from 0 to {agent.state['arms'][0] - 1}."
    )


class Callback:
    """Answers an agent's requests for as long as it is kept. `failure` is for the caller to raise.

    An exception cannot pass through compiled code. The answers come from a generator because it
    resumes inside its `try`, where a function would lose a Ctrl-C that came just before its own.
    With a `shuffler`, each run's player knows the arms by other numbers.
    """

    def __init__(
        self, spec: PolicySpec, agent: Agent, rng: Random, shuffler: np.random.Generator | None
    ) -> None:
        self.failure: BaseException | None = None
        self._shuffler = shuffler
        self._answers = self._answer(spec, agent, rng)
        next(self._answers)
        self._function = CALLBACK(self._answers.send)
        agent.state["callback"] = ctypes.cast(self._function, ctypes.c_void_p).value
        agent.fresh[:] = agent.words

    def _answer(self, spec: PolicySpec, agent: Agent, rng: Random) -> Generator[int, int, None]:
        arms, reward = int(agent.state["arms"][0]), agent.state["latest_reward"]
        request, arm = START, 0
        try:
            new_player = _with_settings(spec)
            while True:
                request = yield arm
                if request == START:
                    player, order = new_player(arms, rng), _order(arms, self._shuffler)
                    numbers = sorted(range(arms), key=order.__getitem__)
                elif request >= 0:
                    player.update(numbers[request], reward.item())
                elif not _is_arm(chosen := player.choose(), arms):
                    self.failure = bad_arm(spec, agent, chosen)
                    break
                else:
                    arm = order[chosen]
        except GeneratorExit:
            raise
        except KeyboardInterrupt as interrupt:
            self.failure = interrupt
        except BaseException as error:
            self.failure = _failure(spec, _pulls_made(agent) + (request < 0), error)
        while True:
            yield _NO_ARM


def _order(arms: int, shuffler: np.random.Generator | None) -> list[int]:
    return list(range(arms)) if shuffler is None else shuffler.permutation(arms).tolist()


def _with_settings(spec: PolicySpec) -> Factory:
    """A whole value is passed as an int where the default is one."""
    assert spec.factory
    parameters = inspect.signature(spec.factory).parameters
    changed = {}
    for name in spec.changed:
        value = spec.settings[name]
        whole = isinstance(parameters[name].default, int) and value % 1 == 0
        changed[name] = int(value) if whole else value
    return partial(spec.factory, **changed)


def _is_arm(chosen: Any, arms: int) -> bool:
    try:
        return 0 <= operator.index(chosen) < arms
    except TypeError:
        return False


def _pulls_made(agent: Agent) -> int:
    return int(agent.state["sent"].sum())


def _failure(spec: PolicySpec, step: int, error: BaseException) -> PolicyError:
    own_frames = traceback.extract_tb(error.__traceback__)[1:]
    where = "".join(
        f", in {frame.name} ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in own_frames[:1]
    )
    failure = PolicyError(
        f"{spec.label} failed at step {step:,}{where}. {type(error).__name__}: {error}"
    )
    failure.__cause__ = error
    return failure
