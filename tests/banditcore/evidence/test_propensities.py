import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of
from banditcore.simulation.trace import trace


@pytest.mark.parametrize("policy", ["exp3", "softmax", "epsilon-greedy"])
def test_a_policy_that_learns_is_not_taken_for_one_that_looks_at_the_visitor(policy):
    def is_weighted(seed):
        scenario = bc.Scenario(means=[0.2, 0.22, 0.25], policies=[policy], horizon=5000, seed=seed)
        return evidence_of(trace(scenario).history()).tables[0].weighted[0]

    assert sum(map(is_weighted, range(40))) <= 2
