import numpy as np
from scipy import stats

from banditcore.planning.draws import draw_pulls, draw_rewards


def test_days_are_distributed_as_their_single_pulls():
    rng, means = np.random.default_rng(1), np.array([5.0, -1])
    pulls = draw_pulls(6, np.tile([0.7, 0.3], (4000, 1)), 2, rng)
    totals = draw_rewards(pulls, means, 2.0, rng).sum(1)
    served = np.eye(2)[rng.choice(2, (4000, 12), p=[0.7, 0.3])]
    rewards = served * rng.normal(means, 2, served.shape)
    singly = (served.sum(1), rewards.sum(1), (rewards**2).sum(1))
    for ours, theirs in zip(vars(totals).values(), singly, strict=True):
        assert (stats.ks_2samp(ours, theirs).pvalue > 0.001).all()


def test_a_seeded_split_does_not_depend_on_the_last_bits_of_its_shares():
    def split(error):
        shares = np.tile([0.5, 0.25 + error, 0.25 - error], (50, 1))
        return draw_pulls(1000, shares, 1, np.random.default_rng(1))

    assert np.array_equal(split(1e-15), split(-1e-15))
