"""Small jobs leave the compiler alone, and get the results that compiled code gives."""

import math
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import pytest

import banditcore as bc
from banditcore import compiled, interpreted
from banditcore.families.beta import distribution, rises, rulers
from banditcore.families.beta.chart import make_chart
from banditcore.geometry import window
from banditcore.inference.changepoints import Streams
from banditcore.interpreted import source_of
from banditcore.simulation import blocks
from banditcore.simulation.moment import moment
from banditcore.simulation.policies import POLICIES
from banditcore.simulation.presets import PRESETS
from banditcore.simulation.trace import trace
from banditscope.demos import DEMOS


@pytest.fixture
def allowances(monkeypatch):
    monkeypatch.setattr(interpreted, "_always_compile", False)
    monkeypatch.setattr(interpreted, "_work_done", defaultdict(float))


@contextmanager
def in_python():
    """As with an empty cache, except that an error in Python is raised."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interpreted, "_always_compile", False)
        patch.setattr(interpreted, "_work_done", defaultdict(float))
        patch.setattr(interpreted, "is_compiled", lambda kernel: False)
        patch.setattr(interpreted, "suppress", lambda *errors: np.errstate())
        yield
        assert any(interpreted._work_done.values())


@pytest.fixture
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    def make():
        def log_of_sum(values):
            return math.log(values.sum())

        log_of_sum.__module__ = compiled.__name__
        return compiled.kernel(log_of_sum)

    return make


def test_a_kernel_is_compiled_once_its_jobs_add_up_and_is_then_used_from_the_disk(
    allowances, new_kernel
):
    kernel = new_kernel()
    call = interpreted.interpreted_up_to(10)(kernel)
    assert [call(np.ones(5)), call(np.ones(5))] == [math.log(5)] * 2
    assert not compiled.is_compiled(kernel)
    assert call(np.ones(1)) == 0 and kernel.signatures

    after_a_restart = new_kernel()
    interpreted.interpreted_up_to(10)(after_a_restart)(np.ones(1))
    assert after_a_restart.stats.cache_hits


def test_what_python_refuses_gets_the_compiled_answer(allowances, new_kernel):
    assert interpreted.interpreted_up_to(10)(new_kernel())(np.zeros(2)) == -math.inf


WORLDS = {
    "steady": {"means": [0.02, 0.5, 0.5, 1]},
    "late": {"means": [0.3, 0.4, 0.5], "delay": 13, "batch": 5, "floor": 0.05, "change": "drift"},
    "gaussian": {"means": [-0.2, 0.1, 0.3], "rewards": "gaussian", "paired": False},
}


@pytest.mark.parametrize("world", WORLDS)
def test_every_policy_plays_the_same_run_in_python(world):
    rewards = WORLDS[world].get("rewards", "bernoulli")
    names = [name for name, policy in POLICIES.items() if rewards in policy.rewards]
    for name in [*names, "thompson:alpha=0.1,beta=0.3"]:
        scenario = bc.Scenario(policies=[name], horizon=700, runs=1, **WORLDS[world])
        run, why = trace(scenario), moment(scenario, 0, 0, 300).sentence()
        with in_python():
            plain = trace(scenario)
            assert moment(scenario, 0, 0, 300).sentence() == why
        for column in ("arm", "reward", "reason"):
            assert np.array_equal(getattr(plain, column), getattr(run, column)), name
        assert plain.propensity == pytest.approx(run.propensity, rel=1e-12, nan_ok=True)


@pytest.mark.parametrize(
    "name", ["healthy", "drift", "starved", "outage", "propensities", "latency"]
)
def test_a_demo_is_the_same_log_in_python(name):
    expected = DEMOS[name].history().to_frame()
    with in_python():
        assert DEMOS[name].history().to_frame().equals(expected)


@pytest.mark.parametrize("name", ["evenings", "greedy-stuck", "click-rates"])
def test_a_preset_gives_the_same_results_without_its_policies_own_loops(name, monkeypatch):
    scenario = PRESETS[name].scenario
    scenario = scenario.replace(runs=min(scenario.runs, 20))
    expected = bc.simulate(scenario).to_dict()
    monkeypatch.setattr(blocks, "engine_for", lambda choose, learn: "a loop that cannot be called")
    with in_python():
        assert bc.simulate(scenario).to_dict() == expected


def test_geometry_and_change_points_agree_in_python():
    rng = np.random.default_rng(1)
    a1, b1, a2, b2 = 10 ** rng.uniform(-2, 6, (4, 30))
    values, edges = rng.normal(size=500), np.array([3, 40, 41, 300, 500])
    weight = rng.poisson(2.0, (4, 60)).astype(float)
    streams = Streams(weight, weight * (np.arange(60) > 35) + rng.normal(0, weight**0.5), weight)

    def results():
        found = streams.strongest()
        return np.concatenate(
            [
                bc.fisher_distance(a1, b1, a2, b2),
                bc.fisher_distance(a1, b1, a1 * 1.001, b1),
                bc.geodesic(1, 1, 30, 970).alpha,
                rulers.straight_line_length(a1, b1, a2, b2),
                distribution.entropy(a1, b1),
                distribution.information_gained(a1, b1),
                rises.chance_of_rise(a1, b1, np.ones(30), np.full(30, 0.3)),
                *window.extremes(values, edges),
                window.totals(values, edges[:-1], edges[1:]),
                window.Window(edges[:1], edges[:1], edges[-1:]).largest(values, 5),
                *(found.start, found.end, streams.evidence(found.inside)),
            ]
        )

    with in_python():
        plain = results()
    assert plain == pytest.approx(results(), rel=1e-7)


def test_beliefs_with_equal_means_get_their_chart_in_python():
    ends = 2.0, 6.0, 50.0, 150.0
    assert source_of(make_chart)(*ends, 1.0) == pytest.approx(make_chart(*ends, 1.0))
