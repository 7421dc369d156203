import numpy as np
import pytest
from scipy import stats

from banditcore.evidence.totals import Totals
from banditcore.inference.play_forward import Futures


def test_a_batch_is_distributed_as_its_single_pulls():
    rng, means, sds = np.random.default_rng(1), np.array([5.0, -1]), np.array([2.0, 0.5])
    futures = Futures(np.tile(means, (4000, 1)), sds, rng)
    for _ in range(2):
        futures.observe(futures.split(6, np.array([0.7, 0.3])))
    served = np.eye(2)[rng.choice(2, (4000, 12), p=[0.7, 0.3])]
    rewards = served * rng.normal(means, sds, served.shape)
    singly = (served.sum(1), rewards.sum(1), (rewards**2).sum(1))
    for ours, theirs in zip(vars(futures.totals).values(), singly, strict=True):
        assert (stats.ks_2samp(ours, theirs).pvalue > 0.001).all()


def test_futures_go_on_from_the_start_with_their_own_means():
    start = Totals(np.array([10.0, 20]), np.array([1.0, 2]))
    futures = Futures(np.array([[0.0, 0], [0, 1], [1, 0]]), None, np.random.default_rng(1), start)
    futures.keep(np.array([False, True, True]))
    pulls = futures.split(1e12, 0.25)  # half of the traffic goes elsewhere
    futures.observe(pulls)
    assert futures.running.tolist() == [1, 2]
    assert pulls == pytest.approx(0.25e12, rel=1e-4)
    assert (futures.totals.sums - start.sums).tolist() == [[0, pulls[0, 1]], [pulls[1, 0], 0]]


def test_a_seeded_split_does_not_depend_on_the_last_bits_of_its_shares():
    def split(error):
        futures = Futures(np.full((50, 3), 0.1), None, np.random.default_rng(1))
        return futures.split(1000, np.array([0.5, 0.25 + error, 0.25 - error]))

    assert np.array_equal(split(1e-15), split(-1e-15))
