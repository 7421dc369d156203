import numpy as np
import pytest

import banditcore as bc
from banditcore.simulation.trace import trace
from banditscope.tables.run_files import state_file


@pytest.mark.parametrize("policy", ["greedy", "ucb1"])
def test_a_gaussian_state_file_reads_back_with_the_runs_rewards(tmp_path, policy):
    scenario = bc.Scenario(means=(1, 4, 9), rewards="gaussian", policies=(policy,), horizon=60)
    run = trace(scenario)
    (tmp_path / "states.jsonl").write_bytes(state_file(run))
    log = bc.read_log(tmp_path / "states.jsonl")
    assert log.arms == run.arms
    assert log.successes[log.last] == pytest.approx(np.bincount(run.arm, run.reward, 3))
