"""The compiled loops in which every policy plays: on simulated arms, or on a log."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from banditcore.arrays import Flags, Floats, Integers
from banditcore.simulation.agent import (
    Agent,
    call_choose,
    call_learn,
    call_propensity,
    entry_kernel,
    inlined,
)
from banditcore.simulation.policies.declaration import Random, State
from banditcore.simulation.policies.rules import (
    highest,
    propensity_of_highest,
    random_index,
    standard_normal,
)

STEADY, ABRUPT, DRIFT, CYCLE = range(4)  # in the order of `world.CHANGES`
# Why a pull was made. To exploit is to pull the arm with the best estimate.
WARM_UP, EXPLORE, EXPLOIT, FLOOR = range(4)
# Some pulls: the sum of their rewards, and the lowest and highest arm among them.
Stretch: TypeAlias = tuple[float, int, int]


class World(NamedTuple):
    means: Floats  # (runs, arms)
    final_means: Floats  # (runs, arms)
    now: Floats  # (arms,), overwritten with the means of the moment
    sent_before: Floats  # (arms,), working space
    change: int
    change_time: int  # the step of an abrupt change, or the length of a drift or a cycle
    delay: int
    batch: int


class Rngs(NamedTuple):
    choice: Random
    reward: Random  # one draw a pull, whichever arm it is, so all policies meet the same rewards


class Pulls(NamedTuple):
    """The latest pulls, where rewards wait to arrive: a ring whose length is a power of two."""

    arm: Integers
    reward: Floats
    propensity: Floats
    reason: Integers  # filled only for a recorded run


class Totals(NamedTuple):
    steps: Integers  # (checkpoints,), the last being the horizon
    regret: Floats  # (runs, checkpoints)
    served: Floats  # (checkpoints, arms): pulls since the last checkpoint, summed over runs
    on_best: Floats  # (checkpoints,), likewise
    reward: Floats  # (runs,)
    oracle: Floats  # (runs,)
    right_pick: Floats  # (runs,)
    estimates: Floats  # (runs, arms), NaN for an arm without a reward


@cache
def engine_for(choose: Callable[[State, Random], int], learn: Callable[..., None]) -> Any:
    """`play_queued` for rewards that arrive at once and need no record.

    It is compiled for each policy, since calls by address would be a third of a pull's time.
    """

    def play(agent: Agent, world: World, rngs: Rngs, pulls: Pulls, totals: Totals, _: int) -> None:
        _play(_pull_at_once, (choose, learn), agent, world, rngs, pulls, totals, 0)

    return entry_kernel(play, calls=(choose, learn))


@entry_kernel
def play_queued(
    agent: Agent, world: World, rngs: Rngs, pulls: Pulls, totals: Totals, stop: int
) -> None:
    """Plays the runs in turn. If `stop` is set, the last is recorded, and ends at that choice."""
    _play(_pull_queued, agent, agent, world, rngs, pulls, totals, stop)


@inlined
def _play(
    pull: Callable[..., Stretch],
    policy: Any,  # as `pull` takes it
    agent: Agent,
    world: World,
    rngs: Rngs,
    pulls: Pulls,
    totals: Totals,
    stop: int,
) -> None:
    s, now, runs = agent.state[0], world.now, len(world.means)
    for run in range(runs):
        _reset(agent.words, agent.fresh)
        until = stop if run == runs - 1 else 0
        step, regret, earned, oracle, best, next_change = 0, 0.0, 0.0, 0.0, 0.0, 0
        for arm in range(s.arms):
            world.sent_before[arm] = 0
        for checkpoint in range(len(totals.steps)):
            last, on_best = totals.steps[checkpoint], 0.0
            while step < last:  # a stretch in which the means stay put
                if step == next_change:
                    next_change = _next_change(world.change, world.change_time, step, s.horizon)
                    blend = _blend(world.change, world.change_time, step)
                    best = _set_means(now, world.means[run], world.final_means[run], blend)
                end = min(last, next_change)
                reward, lowest_arm, highest_arm = pull(
                    s, policy, world, rngs, pulls, step, end, until
                )
                if s.failed or step < until <= end:
                    return
                for arm in range(lowest_arm, highest_arm + 1):
                    at = np.uintp(arm)  # unsigned, which spares the check for a negative index
                    count = s.sent[at] - world.sent_before[at]
                    world.sent_before[at] = s.sent[at]
                    regret += count * (best - now[at])
                    totals.served[checkpoint, at] += count
                    on_best += count * (now[at] == best)
                earned += reward
                oracle += best * (end - step)
                step = end
            totals.regret[run, checkpoint] = regret
            totals.on_best[checkpoint] += on_best
        totals.reward[run], totals.oracle[run] = earned, oracle
        totals.right_pick[run] = _right_pick_share(s, now, best)
        for arm in range(s.arms):
            totals.estimates[run, arm] = s.mean[arm] if s.pulls[arm] else math.nan


@entry_kernel
def play_log(
    agent: Agent, rng: Random, arm: Integers, reward: Floats, accept: Floats, kept: Flags
) -> None:
    """One run of rejection-sampling replay, which marks the events it keeps in `kept`."""
    s = agent.state[0]
    _reset(agent.words, agent.fresh)
    for event in range(len(arm)):
        if s.failed:
            return
        if rng.random() < accept[event] and _decide(s, agent.choose, rng)[0] == arm[event]:
            kept[event] = True
            if agent.propensity:
                s.propensity = _propensity(s, agent.propensity, arm[event])
            s.sent[arm[event]] += 1
            _learn(s, agent.learn, arm[event], reward[event])


@inlined
def _reset(words: Floats, fresh: Floats) -> None:
    for at in range(len(words)):
        words[at] = fresh[at]


@inlined
def _pull_at_once(
    s: State, policy: Any, world: World, rngs: Rngs, pulls: Pulls, start: int, end: int, _: int
) -> Stretch:
    choose, learn = policy
    earned, lowest_arm, highest_arm = 0.0, s.arms, 0
    for _ in range(start, end):
        if s.ready == s.arms:
            arm = choose(s, rngs.choice)
        elif s.seen < s.arms and s.floor == 0:
            arm = s.seen  # what `_warm_up_arm` would find
        else:
            arm = _warm_up_arm(s, rngs.choice)
        arm = _overruled(s, arm, rngs.choice)[0]
        if arm < 0:
            break
        reward = _reward(s, world.now[arm], rngs.reward)
        s.sent[arm] += 1
        earned += reward
        lowest_arm, highest_arm = min(lowest_arm, arm), max(highest_arm, arm)
        _count_reward(s, arm, reward)
        learn(s, arm, reward)
    return earned, lowest_arm, highest_arm


@inlined
def _pull_queued(
    s: State, agent: Agent, world: World, rngs: Rngs, pulls: Pulls, start: int, end: int, until: int
) -> Stretch:
    """With `until`, each pull's reason is recorded, and the choice at that step is the last."""
    ring, earned, lowest_arm, highest_arm = len(pulls.arm) - 1, 0.0, s.arms, 0
    next_update = start - start % world.batch + world.batch
    for step in range(start + 1, end + 1):
        arm, forced = _decide(s, agent.choose, rngs.choice)
        if arm < 0:
            break
        slot = (step - 1) & ring
        pulls.arm[slot], pulls.reward[slot] = arm, _reward(s, world.now[arm], rngs.reward)
        if agent.propensity:
            pulls.propensity[slot] = _propensity(s, agent.propensity, arm)
        if until:
            pulls.reason[slot] = FLOOR if forced else _reason(s, arm)
            if step == until:
                break
        s.sent[arm] += 1
        earned += pulls.reward[slot]
        lowest_arm, highest_arm = min(lowest_arm, arm), max(highest_arm, arm)
        if step == next_update:
            next_update += world.batch
            while s.seen < step - world.delay:
                slot = s.seen & ring
                s.propensity = pulls.propensity[slot]
                _learn(s, agent.learn, pulls.arm[slot], pulls.reward[slot])
    return earned, lowest_arm, highest_arm


@inlined
def _reward(s: State, mean: float, rng: Random) -> float:
    return mean + s.noise * standard_normal(rng) if s.gaussian else 1.0 * (rng.random() < mean)


@inlined
def _next_change(change: int, change_time: int, step: int, never: int) -> int:
    if change == STEADY or (change == ABRUPT and step >= change_time):
        return never
    return change_time if change == ABRUPT else step + 1


@inlined
def _blend(change: int, change_time: int, step: int) -> float:
    """How far the means have moved, from 0 to 1."""
    if change == STEADY:
        return 0.0
    if change == ABRUPT:
        return 1.0 if step >= change_time else 0.0
    if change == DRIFT:
        return step / change_time
    return 0.5 - 0.5 * math.cos(2 * math.pi * step / change_time)


@inlined
def _set_means(now: Floats, start: Floats, end: Floats, blend: float) -> float:
    best = -math.inf
    for arm in range(len(now)):
        now[arm] = end[arm] if blend == 1 else start[arm] + blend * (end[arm] - start[arm])
        best = max(best, now[arm])
    return best


@inlined
def _decide(s: State, choose: int, rng: Random) -> tuple[int, bool]:
    """The arm to pull, and whether the traffic floor overruled the policy."""
    arm = call_choose(choose, (s, rng)) if s.ready == s.arms else _warm_up_arm(s, rng)
    return _overruled(s, arm, rng)


@inlined
def _overruled(s: State, arm: int, rng: Random) -> tuple[int, bool]:
    """Applies the traffic floor. A choice out of range gives −1."""
    if not 0 <= arm < s.arms:
        s.failed, s.bad_arm = 1, arm
        return -1, False
    if s.floor > 0 and rng.random() < s.floor * s.arms:
        return random_index(rng, s.arms), True
    return arm, False


@inlined
def _warm_up_arm(s: State, rng: Random) -> int:
    """The arm pulled least. The first round goes in order, as textbooks have it."""
    for arm in range(s.arms):
        s.score[arm] = -s.sent[arm] if s.sent[arm] else s.arms - arm
    return highest(s.score, s.arms, rng)


@inlined
def _propensity(s: State, address: int, arm: int) -> float:
    if s.ready == s.arms:
        own = call_propensity(address, (s, arm))
    else:
        own = propensity_of_highest(s.score, s.arms, arm)
    return s.floor + (1 - s.floor * s.arms) * own


@inlined
def _learn(s: State, learn: int, arm: int, reward: float) -> None:
    _count_reward(s, arm, reward)
    call_learn(learn, (s, arm, reward))


@inlined
def _count_reward(s: State, arm: int, reward: float) -> None:
    s.seen += 1
    s.arrived[arm] += 1
    s.ready += s.arrived[arm] == s.warm_up
    s.pulls[arm] += 1
    s.total[arm] += reward
    s.mean[arm] = s.total[arm] / s.pulls[arm]


@inlined
def _best_estimate(s: State) -> float:
    top = -math.inf
    for arm in range(s.arms):
        if s.pulls[arm]:
            top = max(top, s.mean[arm])
    return top


@inlined
def _reason(s: State, arm: int) -> int:
    if s.ready < s.arms:
        return WARM_UP
    return EXPLOIT if s.pulls[arm] > 0 and s.mean[arm] == _best_estimate(s) else EXPLORE


@inlined
def _right_pick_share(s: State, now: Floats, best: float) -> float:
    """The final pick is the arm with the best estimate. Tied arms share it."""
    top, picks, right = _best_estimate(s), 0, 0
    for arm in range(s.arms):
        if s.seen == 0 or (s.pulls[arm] > 0 and s.mean[arm] == top):
            picks += 1
            right += now[arm] == best
    return right / picks
