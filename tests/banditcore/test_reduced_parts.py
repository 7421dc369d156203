"""A log too large for one sample is judged as a whole, and raises the questions of `analyze`."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.checks.spare_columns.balance import Levels, Strata
from banditcore.evidence.gather import evidence_of
from banditcore.reduce import reduce_log, spill
from banditcore.reduce.columns import balance_sums, balance_z
from tests.banditcore.test_reduced_verdicts import ROWS, answer, chance, reduced, returning, world


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(spill, "HELD_ROWS", ROWS // 12)


def slightly_more(log, share=0.5, by=0.04, seed=0):
    """True a little more often on B: clear in all of the rows, and not in a twelfth of them."""
    return chance(seed) < share + by * (log.arm == "B")


def more_keen_visitors():
    log = world(lift=1)
    is_keen = slightly_more(log, by=0.045)
    converted = 1 * (chance(1) < np.where(is_keen, 0.97, 0.01))
    return log.assign(converted=converted, source=np.where(is_keen, "mail", "search"))


def more_fallbacks():
    log = world()
    page = np.where(chance(3) < 0.5, "full", "short")
    return log.assign(page=np.where(slightly_more(log, 0.1, 0.025), "fallback", page))


def a_number_differs():
    log = world()
    return log.assign(depth=np.random.default_rng(3).normal(3 + 0.08 * (log.arm == "B")))


def a_head_start():
    log = world().drop(columns="converted")
    random = np.random.default_rng(3)
    taste = random.normal(10 + 0.11 * (log.arm == "B"))
    before, after = random.normal(taste, 0.8, (2, ROWS))
    return log.assign(revenue_before=before, revenue=after)


def an_outcome_with_no_direction():
    log = world()
    return log.assign(session_duration=60 + 10 * chance(4) + 0.25 * (log.arm == "B"))


def stores(lift=1.3, count=24):
    store = np.random.default_rng(3).integers(count, size=ROWS)
    base = np.random.default_rng(8).uniform(0.05, 0.25, count)
    return world(lift, store % 2, base=base[store], shop=np.char.add("s", store.astype(str)))


def a_few_make_the_lead():
    is_partner = chance(3) < 0.04
    log = world(np.where(is_partner, 8, 1))
    return log.assign(source=np.where(is_partner, "partner", "search"))


def follows_the_reward():
    log = world()
    return log.assign(page=np.where(log.converted, "thanks", np.where(chance() < 0.5, "a", "b")))


def explained_by_the_policy():
    is_new = chance() < 0.5
    share = np.where(is_new, 0.53, 0.47)
    log = world(share=share, source=np.where(is_new, "mail", "search"))
    return log.assign(propensity=np.where(log.arm == "B", share, 1 - share))


SOURCES = {
    more_keen_visitors: None,
    more_fallbacks: None,
    a_number_differs: None,
    a_head_start: None,
    an_outcome_with_no_direction: None,
    stores: None,
    a_few_make_the_lead: None,
    follows_the_reward: "B",
    explained_by_the_policy: "B",
}


def columns_asked_about(log):
    findings = bc.analyze(bc.read_log(log)).findings
    return [(each.kind, each.title) for each in findings if each.undermines_ranking]


@pytest.mark.parametrize("make", SOURCES)
def test_a_column_is_tested_on_all_of_the_rows(make):
    log = make()
    assert answer(log)[1] == SOURCES[make]
    assert bool(columns_asked_about(log)) == (SOURCES[make] is None)
    table = reduce_log(log, "1d").table
    assert (answer(table), columns_asked_about(table)) == (answer(log), columns_asked_about(log))


def test_stores_that_all_gain_still_ship():
    log = stores(lift=3, count=60)
    assert answer(reduced(log)) == answer(log) == ("stop", "B", set())


def test_the_sums_give_the_z_of_a_whole_log():
    random = np.random.default_rng(0)
    arm, stratum = random.choice(3, 900, p=[0.7, 0.2, 0.1]), np.arange(900) // 100
    levels = Levels.of(random.normal(arm / 3))
    halves = (
        balance_sums(
            Strata(arm[r], stratum[r] - stratum[r][0], 3),
            Levels(levels.of_row[r], levels.count, levels.rank, False),
        )
        for r in (slice(400), slice(400, None))
    )
    np.testing.assert_allclose(balance_z(sum(halves)), Strata(arm, stratum, 3).z(levels), 1e-3)


def sums(log, **options):
    tables = evidence_of(bc.read_log(log, **options)).tables
    totals = [table.main.sum((1, 2)) for table in tables]
    return np.sort(np.concatenate([np.ravel([each.pulls, each.sums]) for each in totals]))


@pytest.mark.parametrize("make", [world, returning])
def test_a_cap_is_at_the_percentile_of_the_whole_log(make):
    log = make(base=0.01)
    log["revenue"] = log.pop("converted") * np.random.default_rng(3).lognormal(3, 2, ROWS)
    np.testing.assert_allclose(sums(reduced(log, cap="98%")), sums(log, cap="98%"))


def test_a_small_group_is_counted_whole():
    """A twelfth of its visitors would not show that they stay on one arm."""
    visitor = np.arange(90) % 70
    small = world(rows=90, share=visitor % 2, base=0.4, user_id=visitor + 1, experiment="small")
    log = pd.concat([returning().assign(experiment="large"), small])
    np.testing.assert_allclose(sums(reduced(log)), sums(log))


def question(read, *arguments, **options):
    with pytest.raises(bc.Question) as asked:
        read(*arguments, **options)
    return asked.value.question, asked.value.answers, asked.value.outcomes


@pytest.mark.parametrize("shape", ["times", "dates", "newest first", "visitors"])
def test_exports_that_were_pasted_together_are_asked_about(shape):
    log, every = world(), "1d"
    if shape == "dates":
        log["timestamp"] = log.timestamp.dt.floor("D")
    elif shape == "newest first":
        log = log[::-1]
    elif shape == "visitors":
        log, every = log.drop(columns="timestamp").assign(user_id=np.arange(ROWS) + 1), "1000"
    pasted = pd.concat([log[: ROWS * 4 // 7 + 1], log[ROWS * 3 // 7 + 1 :]], ignore_index=True)
    assert question(reduce_log, pasted, every) == question(bc.read_log, pasted)
    table = reduce_log(pasted, every, overlap="once").table
    assert (table.period_pulls.sum(), table.period_successes.sum()) == (ROWS, log.converted.sum())
    assert reduce_log(pasted, every, overlap="add").rows == len(pasted)


def test_a_log_that_is_sorted_by_arm_is_no_pasted_one(monkeypatch):
    monkeypatch.delattr("banditcore.reduce.pasted.skip_restated")  # it would hold every row
    assert reduce_log(world().sort_values("arm", kind="stable"), "1d").rows == ROWS


def test_keys_that_join_a_test_and_an_arm_are_asked_about():
    log = world()
    log["arm"] = np.where(chance() < 0.5, "price:", "banner:") + log.arm
    assert question(reduce_log, log, "1d") == question(bc.read_log, log)
    for split, groups in (True, 2), (False, 1):
        assert len(bc.analyze(bc.read_log(reduced(log, split_arms=split))).bandits) == groups
