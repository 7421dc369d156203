import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditcore as bc
from banditcore.whatif import model, replayed
from banditcore.whatif.estimate import RewardScale
from banditscope.demos import DEMOS

RATES = np.array([0.1, 0.2, 0.4])


def events(shares, size=20_000, rates=RATES):
    rng = np.random.default_rng(0)
    arm = rng.choice(len(shares), size, p=shares)
    return pd.DataFrame(
        {
            "arm": np.array(list("ABC"))[arm],
            "reward": (rng.random(size) < rates[arm]).astype(int),
            "propensity": np.array(shares)[arm],
        }
    )


def studied(table, *policies, **options):
    return bc.what_if(bc.read_log(table), policies or ["random"], **options)


def test_weighted_estimates_match_the_plain_formulas():
    table = events([0.7, 0.2, 0.1], 3000)
    split = {"A": 0.25, "B": 0.0, "C": 0.75}
    estimate = studied(table, splits=[{"A": 1, "C": 3}]).fixed[-1]
    weight = table.arm.map(split) / table.propensity
    assert estimate.allocation == "25% A, 75% C"
    assert estimate.snips.mean == pytest.approx(np.average(table.reward, weights=weight))
    assert estimate.effective_sample_size == pytest.approx(weight.sum() ** 2 / (weight**2).sum())

    seen, terms = {arm: [table.reward.mean()] for arm in split}, []
    for arm, reward, w in zip(table.arm, table.reward, weight, strict=True):
        mean = {name: sum(rewards) / len(rewards) for name, rewards in seen.items()}
        terms.append(sum(split[name] * mean[name] for name in split) + w * (reward - mean[arm]))
        seen[arm].append(reward)
    assert estimate.doubly_robust.mean == pytest.approx(np.mean(terms))


@pytest.mark.parametrize("successes", [0, 3, 80])
def test_the_interval_is_wilsons(successes):
    interval = RewardScale().interval(successes / 80, 80)
    expected = stats.binomtest(successes, 80).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(expected), abs=1e-12)


def test_all_three_methods_see_through_lopsided_traffic():
    result = studied(events([0.8, 0.1, 0.1]), "random", "thompson")
    assert result.observed_rate < 0.15
    equal = result.fixed[0]
    for rate in (equal.snips, equal.doubly_robust, result.replayed[0].rate):
        assert rate.low < RATES.mean() < rate.high < rate.low + 0.04
    assert result.simulated[0].rate.mean == pytest.approx(RATES.mean(), abs=0.01)
    assert result.replayed[1].rate.mean == pytest.approx(0.39, abs=0.025)
    assert result.replayed[1].pulls == pytest.approx(2000, rel=0.05)
    assert "Thompson beats the logged traffic" in result.sentence()


def test_a_long_log_is_thinned_evenly_for_replay(monkeypatch):
    monkeypatch.setattr(replayed, "CHOICE_BUDGET", 30_000)
    halves = [events([0.5, 0.25, 0.25], rates=rates) for rates in (RATES, RATES + 0.4)]
    (random,) = studied(pd.concat(halves)).replayed
    assert random.pulls == pytest.approx(30_000 / replayed.MIN_RUNS / 3, rel=0.05)
    assert random.rate.low < RATES.mean() + 0.2 < random.rate.high


def test_a_rarely_served_arm_is_declined_and_so_is_replay():
    result = studied(events([0.6, 0.399, 0.001]))
    declined = {each.allocation: each.declined for each in result.fixed}
    assert declined["Always A"] is None
    assert "pulls needed" in declined["Always C"]
    assert result.replayed == ()
    assert "overlap is too thin" in result.not_estimated["replayed"]


def test_a_deterministic_logger_supports_no_estimate():
    result = studied(events([0.4, 0.3, 0.3]).assign(propensity=1.0))
    assert all("covers only" in each.declined for each in result.fixed)
    assert result.replayed == ()


def test_propensities_that_do_not_fit_the_traffic_are_declined():
    result = studied(events([0.4, 0.3, 0.3]).assign(propensity=0.05))
    assert all("more often than" in each.declined for each in result.fixed)
    assert result.replayed == ()


def test_a_log_without_propensities_gets_the_model_alone():
    result = studied(events([0.4, 0.3, 0.3]).drop(columns="propensity"))
    assert result.fixed == result.replayed == ()
    assert "propensity column" in result.not_estimated["fixed"]
    assert result.scenario.arms == ("A", "B", "C")
    assert result.scenario.means == pytest.approx(RATES, abs=0.02)


def test_the_model_promises_little_from_arms_that_do_not_differ():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"arm": range(30), "pulls": 300, "successes": rng.binomial(300, 0.005, 30)}
    )
    result = studied(table, "epsilon-greedy")
    unrelated = bc.what_if(bc.read_log(table, prior=(1, 199)), ["epsilon-greedy"])
    assert result.simulated[0].gain.mean < unrelated.simulated[0].gain.mean / 3
    assert "no policy tried clearly beats" in result.sentence()


def test_a_long_log_is_compared_over_its_first_pulls(monkeypatch):
    monkeypatch.setattr(model, "MAX_HORIZON", 5000)
    table = pd.concat([events([0.8, 0.1, 0.1], 5000), events([0.1, 0.1, 0.8], 15_000)])
    result = studied(table.drop(columns="propensity"))
    assert result.modelled_rate.mean == pytest.approx(table.reward[:5000].mean(), abs=0.015)
    assert "first 5,000 of the log's 20,000 pulls" in result.notes[0]


def test_a_long_snapshot_says_that_the_comparison_favours_it():
    result = studied(pd.DataFrame({"arm": ["A", "B"], "pulls": 1e9, "successes": [1e7, 3e7]}))
    assert result.modelled_rate.mean == pytest.approx(0.02, rel=1e-3)
    assert "favours the log" in result.notes[0]


def test_many_arms_with_awkward_names_still_make_a_scenario():
    names = [f"{'x' * 50}{number}" for number in range(150)]
    table = pd.DataFrame({"arm": names, "pulls": np.arange(150) + 10, "successes": 3})
    result = studied(table)
    assert result.scenario.arm_count == 100
    assert "100 most served of 150" in " ".join(result.notes)


def test_a_log_without_pulls_has_nothing_to_compare_with():
    result = studied(pd.DataFrame({"arm": ["A", "B"], "alpha": 1, "beta": 1}))
    assert result.modelled_rate is None
    assert result.simulated[0].gain is None
    assert "mostly the prior" in " ".join(result.notes)


def test_drift_qualifies_the_model():
    assert "An arm changed" in bc.what_if(DEMOS["drift"].history(), ["random"]).notes[0]


def test_a_group_is_studied_on_its_own_pulls():
    low, high = (events([0.4, 0.3, 0.3], 3000, RATES * scale) for scale in (0.5, 2))
    table = pd.concat([low.assign(group="low"), high.assign(group="high")])
    assert studied(table, group="high").observed_rate == high.reward.mean()


def test_the_result_is_strict_json_and_depends_on_the_seed_alone():
    table = events([0.4, 0.3, 0.3], 2000)
    printed = [
        json.dumps(studied(table, seed=seed).to_dict(), allow_nan=False) for seed in (1, 1, 2)
    ]
    assert printed[0] == printed[1] != printed[2]


@pytest.mark.parametrize(
    "options",
    [{"splits": [{"Z": 1}]}, {"splits": [{"A": -1, "B": 2}]}, {"splits": [{}]}, {"seed": -1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(bc.InputError):
        studied(events([0.4, 0.3, 0.3], 200), **options)


def test_the_uniform_zozo_log_is_fit_for_replay_and_the_thompson_one_is_not(shared_logs):
    uniform, thompson = (
        bc.what_if(bc.read_log(shared_logs / "zozo" / name), ["random"])
        for name in ("random_men.csv", "bts_men.csv")
    )
    assert uniform.replayed[0].pulls == pytest.approx(10_000 / 34, rel=0.05)
    assert thompson.replayed == ()
    estimate = thompson.fixed[0].snips
    assert estimate.low < uniform.observed_rate < estimate.high


@pytest.mark.parametrize("pattern", ["{long}{arm}", "{long}{arm}{long}", "{arm}{long}"])
def test_long_names_that_look_alike_keep_a_row_and_a_label_each(pattern):
    table = events([0.4, 0.3, 0.3])
    plain = studied(table, splits=[{"C": 1.0}])
    names = {arm: pattern.format(arm=arm, long="https://shop.example/" * 4) for arm in "ABC"}
    result = studied(table.assign(arm=table.arm.map(names)))
    assert [each.snips for each in result.fixed] == [each.snips for each in plain.fixed]
    assert len({each.allocation for each in result.fixed}) == 4
    assert len(set(result.scenario.names)) == 3


def test_a_leader_among_identical_arms_is_not_credited_with_its_luck():
    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"arm": rng.integers(10, size=5_000), "propensity": 0.1})
        result = studied(table.assign(reward=(rng.random(5_000) < 0.05).astype(int)))
        errors.append(result.fixed[1].snips.mean / result.observed_rate - 1)
    assert np.mean(errors) < 0.08  # the best of ten such averages is 30% high


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize("kind", ["rates", "amounts"])
def test_policies_pursue_the_goal_in_the_rewards_own_units(kind, goal):
    table, means = events([1 / 3] * 3, 6_000), RATES
    if kind == "amounts":
        means = np.array([200.0, 260, 320])
        table["reward"] = np.random.default_rng(1).gamma(4, means[table.arm.map("ABC".index)] / 4)
    result = bc.what_if(bc.read_log(table, goal=goal), ["random", "thompson"])
    best = means.max() if goal == "maximize" else means.min()
    random, thompson = result.simulated
    assert random.rate.mean == pytest.approx(table.reward.mean(), rel=0.02)
    assert thompson.rate.mean == pytest.approx(best, rel=0.15)
    assert thompson.chance_better > 0.9
    assert result.fixed[1].snips.low < best < result.fixed[1].snips.high
    assert abs(result.replayed[1].rate.mean - best) < abs(result.replayed[0].rate.mean - best)
    assert {"self_normalised", "effective_pulls"} < set(result.to_dict()["fixed"][0])
