import gc

import numpy as np

import banditcore as bc
from banditcore.simulation.replay import replay
from banditcore.simulation.trace import trace


def generators():
    gc.collect()
    # Not isinstance, which raises on the dead weak proxies that other tests leave.
    return sum(type(each) is np.random.Generator for each in gc.get_objects())


def test_the_engine_frees_the_generators_it_is_given():
    def play(seed):
        scenario = bc.Scenario(means=[0.1, 0.2], policies=["thompson"], runs=3, seed=seed)
        bc.simulate(scenario)
        trace(scenario)
        replay(scenario.specs[0], 2, np.arange(50) % 2, np.ones(50), np.ones(50), runs=3)

    play(1)
    before = generators()
    for seed in range(2, 7):
        play(seed)
    assert generators() == before
