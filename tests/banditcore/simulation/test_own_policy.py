"""Plain Python classes as policies."""

import json
from functools import partial

import numpy as np
import pytest

import banditcore as bc
from banditcore.simulation import own_policy, policies
from banditcore.simulation.policies.declaration import Policy
from banditcore.simulation.sweep import sweep
from banditcore.simulation.trace import trace


class Epsilon:
    """The built-in ε-greedy with no warm-up, draw for draw."""

    def __init__(self, arms, rng, epsilon=0.1):
        self.rng, self.epsilon = rng, epsilon
        self.pulls, self.total = np.zeros((2, arms))

    def choose(self):
        if self.rng.random() < self.epsilon:
            return self.any_of(range(len(self.pulls)))
        means = self.total / np.maximum(self.pulls, 1)
        best = np.flatnonzero(means == means.max())
        return self.any_of(best) if len(best) > 1 else best[0]

    def any_of(self, arms):
        return arms[int(float(self.rng.random(dtype=np.float32)) * len(arms))]

    def update(self, arm, reward):
        self.pulls[arm] += 1
        self.total[arm] += reward


TWINS = [Epsilon, "epsilon-greedy:warm_up=0"]
SMALL = bc.Scenario(means=[0.3, 0.5, 0.6], horizon=150, runs=4, policies=TWINS)


@pytest.mark.parametrize(
    "world",
    [
        {},
        {"delay": 9, "batch": 4, "floor": 0.05},
        {"rewards": "gaussian", "change": "cycle", "period": 50, "paired": False},
        {"drawn_arms": 5, "change": "abrupt"},
    ],
)
def test_a_class_meets_the_very_same_world(world, monkeypatch):
    # Twins draw alike only if they number the arms alike.
    if "drawn_arms" in world:
        monkeypatch.setattr(own_policy, "_order", lambda arms, _: list(range(arms)))
    scenario = SMALL.replace(**world)
    own, built_in = bc.simulate(scenario).outcomes
    assert own.reward.tolist() == built_in.reward.tolist()
    assert own.curve.tolist() == built_in.curve.tolist()
    assert trace(scenario, 0, 2).arm.tolist() == trace(scenario, 1, 2).arm.tolist()


class FirstOfTheBest(Epsilon):
    def choose(self):
        return np.argmax(self.total / np.maximum(self.pulls, 1))


def test_the_order_of_drawn_arms_gives_a_class_nothing_away():
    """It never leaves its first arm, so it does as well as chance and no better."""
    scenario = bc.Scenario(drawn_arms=5, horizon=100, runs=400, policies=[FirstOfTheBest, "random"])
    own, chance = bc.simulate(scenario).outcomes
    assert own.curve[-1] == pytest.approx(chance.curve[-1], abs=3 * own.regret_se)
    assert own.regret_se < chance.curve[-1] / 15


def test_a_class_learns_of_shuffled_arms_by_its_own_numbers():
    scenario = bc.Scenario(drawn_arms=5, horizon=300, runs=200, floor=0.02, policies=TWINS)
    own, built_in = bc.simulate(scenario).outcomes
    assert own.curve[-1] == pytest.approx(built_in.curve[-1], abs=4 * own.regret_se)
    assert own.regret_se < built_in.curve[-1] / 15


def test_a_class_that_cannot_be_made_is_told_why():
    with pytest.raises(bc.InputError, match="unexpected keyword argument 'epsilom'"):
        SMALL.replace(policies=partial(Epsilon, epsilom=0.2))
    with pytest.raises(bc.InputError, match=r"with a default.*missing a required argument: 'c'"):
        SMALL.replace(policies=lambda arms, rng, c: None)


def test_its_numeric_parameters_are_settings():
    own, built_in = (sweep(SMALL, f"p{place}.epsilon", [0, 0.3]) for place in (1, 2))
    assert own.regret.tolist() == built_in.regret.tolist()
    with pytest.raises(bc.InputError, match="Give the values"):
        sweep(SMALL, "p1.epsilon")
    pair = SMALL.replace(policies=[Epsilon, partial(Epsilon, epsilon=0.3)])
    assert pair.labels == ("Epsilon (ε 0.1)", "Epsilon (ε 0.3)")
    assert bc.simulate(pair).outcomes[1].curve[-1] == own.regret[0, 1]


def test_a_parameter_named_like_a_prior_is_not_one():
    def made(arms, rng, alpha=-3):
        return Epsilon(arms, rng)

    assert trace(SMALL.replace(policies=[made])).history().prior.alpha.tolist() == [1, 1, 1]


def test_what_if_models_and_replays_it(monkeypatch):
    monkeypatch.setattr("banditcore.whatif.model.PULL_BUDGET", 1)
    history = trace(SMALL.replace(horizon=600, policies=["random"])).history()
    result = bc.what_if(history, TWINS)
    assert result.simulated[0] == result.simulated[1]
    assert result.replayed[0] == result.replayed[1]
    assert json.dumps(result.to_dict())


def failing(method, step, fault):
    class Faulty:
        def __init__(self, arms, rng):
            self.step = 0
            self.reach("__init__")

        def reach(self, name):
            return fault() if (name, self.step) == (method, step) else 0

        def choose(self):
            self.step += 1
            return self.reach("choose")

        def update(self, arm, reward):
            self.reach("update")

    return Faulty


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("arm", [3, -1, None, 1.0, "A", 2**70])
def test_an_arm_that_is_not_there_is_an_error(arm, delay):
    scenario = SMALL.replace(policies=[failing("choose", 17, lambda: arm)], delay=delay)
    with pytest.raises(bc.InputError, match=r"Faulty chose .* at step 17\. .* from 0 to 2"):
        bc.simulate(scenario)


@pytest.mark.parametrize(
    ("method", "at", "step"), [("__init__", 0, 1), ("choose", 9, 9), ("update", 150, 150)]
)
def test_an_exception_names_the_policy_and_the_step(method, at, step):
    scenario = SMALL.replace(policies=[failing(method, at, lambda: 1 / 0)], runs=1)
    message = rf"Faulty failed at step {step}, in {method} \(test_own_policy.py, line \d+\)\. Zero"
    with pytest.raises(bc.InputError, match=message) as caught:
        bc.simulate(scenario)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_interrupt_passes_through():
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bc.simulate(SMALL.replace(policies=[failing("update", 5, interrupt)]))


def past_the_end(s, rng):
    return s.arms if s.seen == 6 else 0


def test_a_compiled_policy_is_held_to_the_same_rule(monkeypatch):
    monkeypatch.setitem(policies.POLICIES, "bad", Policy("bad", "Bad", "", "", past_the_end))
    with pytest.raises(bc.InputError, match="Bad chose 3 at step 7"):
        trace(SMALL.replace(policies=["bad"]))


def test_what_cannot_be_a_policy_is_refused_at_once():
    with pytest.raises(bc.InputError, match=r"callable as <lambda>\(arms, rng\)"):
        SMALL.replace(policies=[lambda: 0])
    with pytest.raises(bc.InputError, match="class Epsilon itself"):
        SMALL.replace(policies=[Epsilon(2, None)])


def test_text_loads_no_code(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    text = f"{tmp_path / 'mine.py'}:Mine"
    with pytest.raises(bc.InputError, match="must be one of"):
        SMALL.replace(policies=[text])
    with pytest.raises(bc.InputError, match="must be one of"):
        bc.Scenario.from_settings(SMALL.to_settings() | {"policies": text})
    assert not (tmp_path / "ran").exists()
