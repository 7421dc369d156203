"""Turns a declared policy into what the engine runs: a state record, and compiled functions.

The engine's general loops call a policy by address. They are therefore compiled once, each policy
alone on first use, and all of them cache on disk, which numba's first-class functions do not.
"""

import zlib
from collections.abc import Callable, Iterable
from functools import cache
from threading import Lock
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from banditcore.arrays import Floats
from banditcore.compiled import kernel, source_stamp
from banditcore.interpreted import source_of
from banditcore.simulation import ziggurat
from banditcore.simulation.policies import POLICIES, PolicySpec, own, rules
from banditcore.simulation.policies.declaration import CALLBACK_MEMORY, PER_ARM, RULES, State

# Nothing here allocates, and counting references to the generator would double a pull's cost.
_UNCOUNTED = {"_nrt": False}
_BY_ADDRESS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": False, **_UNCOUNTED}


def _state_layout() -> np.dtype[np.void]:
    """One record for all policies, smallest fields first, so that each resets only a short head."""
    kinds = {"int": (np.int64, ()), "float": (np.float64, ()), "Floats": (np.float64, PER_ARM)}
    kinds["Integers"] = (np.int64, PER_ARM)
    layout: dict[str, Any] = {name: kinds[kind] for name, kind in State.__annotations__.items()}
    layout |= dict.fromkeys(CALLBACK_MEMORY, kinds["float"])
    for policy in POLICIES.values():
        layout |= {setting.name: kinds["float"] for setting in policy.settings}
        layout |= {name: (np.float64, shape) for name, shape in policy.memory.items()}
    return np.dtype(sorted(((name, *kind) for name, kind in layout.items()), key=lambda f: f[2]))


_LAYOUT = _state_layout()
_FIELD_ENDS = {name: at + kind.itemsize for name, (kind, at, *_) in (_LAYOUT.fields or {}).items()}
_STATE = numba.from_dtype(_LAYOUT)
_CHOOSE = types.int64(_STATE, numba.typeof(np.random.default_rng(0)))
_LEARN = types.none(_STATE, types.int64, types.float64)
_PROPENSITY = types.float64(_STATE, types.int64)

_INLINED: Any = {
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    **_UNCOUNTED,
}
inlined = cache(register_jitable(**_INLINED))
overload(rules.standard_normal, _INLINED, strict=False)(lambda rng: ziggurat.standard_normal)
for _rule in RULES:
    inlined(_rule)
# numba's cache does not see edits to the rules that a kernel calls; its name must.
_CALLED = (*RULES, ziggurat.standard_normal)
_RULES_STAMP = zlib.crc32(str([source_stamp(rule.__module__) for rule in _CALLED]).encode())
_COMPILING = Lock()


def entry_kernel(
    function: Callable[..., Any], calls: Iterable[Callable[..., Any]] = (), **options: Any
) -> Any:
    """A kernel that may call the policies' rules, and the plain functions in `calls`.

    By default it counts references. Called from Python, it must, or it would leak its generators.
    """
    for called in calls:
        inlined(called)
        function.__qualname__ += f"_{source_stamp(called.__module__)}"
    function.__qualname__ += f"_{_RULES_STAMP:08x}{source_stamp(__name__)}"
    return kernel(function, **options)


def _caller(signature: Any) -> Any:
    """Calls a function: compiled code knows it by its address, and Python as itself."""

    def call(function: Any, arguments: Any) -> Any:
        return function(*arguments)

    @intrinsic
    def call_address(typing_context: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            target = context.get_value_type(types.FunctionType(signature).ftype)
            unpacked = [builder.extract_value(values[1], at) for at in range(len(signature.args))]
            return builder.call(builder.inttoptr(values[0], target), unpacked)

        return signature.return_type(address, types.Tuple(signature.args)), emit

    by_address: Any = call_address

    @overload(call, _INLINED, strict=False)
    def compiled_call(function: Any, arguments: Any) -> Any:
        return lambda function, arguments: by_address(function, arguments)

    return call


call_choose, call_learn, call_propensity = map(_caller, (_CHOOSE, _LEARN, _PROPENSITY))
_call_back = _caller(types.int64(types.int64))


@overload(own.call_python, _INLINED, strict=False)
def _compiled_call_python(address: Any, request: Any) -> Any:
    return lambda address, request: _call_back(address, (request,))


@cache
def _compiled(function: Callable[..., Any], signature: Any) -> Any:
    """Compiles a copy. A kernel is renamed, and `engine_for` is cached by the original's name."""
    copy = entry_kernel(FunctionType(function.__code__, function.__globals__), (), **_BY_ADDRESS)
    return types.CompileResultWAP(copy.get_compile_result(signature))


@cache
def _address(function: Callable[..., Any] | None, signature: Any) -> int:
    if function is None:
        return 0
    with _COMPILING:
        return int(_compiled(function, signature).__wrapper_address__())


class Agent(NamedTuple):
    """A policy ready to run on one thread. A function that is not needed is None, or address 0."""

    state: Any
    words: Floats  # a flat view of the part of `state` that the policy uses
    fresh: Floats  # what `words` holds at the start of a run
    choose: Any
    learn: Any
    propensity: Any


def plain_state(records: Any) -> Any:
    """The state for a policy's functions run uncompiled. Only its arrays can be changed."""
    fields = {name: records[name][0] for name in records.dtype.names}
    return SimpleNamespace(
        **{name: field if field.ndim else field.item() for name, field in fields.items()}
    )


def new_agent(
    spec: PolicySpec,
    arms: int,
    horizon: int,
    *,
    noise: float | None = None,
    floor: float = 0.0,
    propensities: bool = False,
) -> Agent:
    """An agent that holds its policy's plain functions. `noise` is None for rewards from 0 to 1."""
    policy = spec.policy
    records = np.zeros(1, _LAYOUT)
    world = {"arms": arms, "horizon": horizon, "floor": floor, "warm_up": policy.warm_up}
    world |= {"gaussian": noise is not None, "noise": noise or 0.0}
    for name, value in (world if spec.factory else world | spec.settings).items():
        records[name] = value
    if not records["warm_up"]:
        records["ready"] = arms
    if policy.start:
        policy.start(plain_state(records))
    used = max(_FIELD_ENDS[name] for name in (*State.__annotations__, *policy.memory))
    words = records.view(np.float64)[: used // 8]
    return Agent(
        state=records,
        words=words,
        fresh=words.copy(),
        choose=policy.choose,
        learn=policy.learn,
        propensity=policy.propensity if propensities or policy.needs_propensity else None,
    )


def by_address(loop: Any, agent: Agent, *arguments: Any) -> None:
    """Runs one of the engine's general loops. This compiles the policy's functions."""
    addressed = agent._replace(
        choose=_address(agent.choose, _CHOOSE),
        learn=_address(agent.learn, _LEARN),
        propensity=_address(agent.propensity, _PROPENSITY),
    )
    loop(addressed, *arguments)


def compiled_in(loop: Any, agent: Agent, *arguments: Any) -> None:
    """Runs a loop that has the policy's functions compiled into it."""
    loop(agent._replace(choose=0, learn=0, propensity=0), *arguments)


def in_python(loop: Any, agent: Agent, *arguments: Any) -> None:
    """Runs a general loop's source. For one run only, as `words` cannot reset plain numbers."""
    state = plain_state(agent.state)
    source_of(loop)(agent._replace(state=[state]), *arguments)
    for name, value in vars(state).items():
        agent.state[name] = value
