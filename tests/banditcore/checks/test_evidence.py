"""Propensities, segments and visitor ids, from a file's rows to the verdict."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.reduce import reduce_log
from benchmarks import calibration_evidence as worlds


def analysed(log, **options):
    return bc.analyze(bc.read_log(log, **options))


def kinds(analysis, check):
    return [(each.kind, each.severity) for each in analysis.findings if each.check == check]


@pytest.mark.parametrize("name", worlds.FALSE_ALARMS)
def test_sound_logs_raise_nothing(name):
    assert not any(map(worlds.FALSE_ALARMS[name], range(5)))


def test_lost_rows_show_in_the_sample_ratio_and_stop_a_ship():
    log = worlds.lost_rows(1, share=0.2)
    analysis = analysed(log)
    (found,) = (each for each in analysis.findings if each.kind == "sample-ratio")
    assert f"A has {(log.arm == 'A').mean():.1%} of the rows" in found.message
    assert "call for 50.0%" in found.message
    assert analysis.verdicts[0].action == "investigate"


def test_rounded_propensities_are_no_mismatch():
    random = np.random.default_rng(1)
    arm = random.integers(7, size=300_000)
    log = worlds.events(random, arm, np.full(len(arm), 0.05), propensity=0.14)
    assert not kinds(analysed(log), "propensities")


def test_propensities_that_reverse_the_leader_rank_the_arms_and_stop_a_ship():
    log = worlds.hidden_context(1, rows=40_000)
    analysis = analysed(log)
    weight = 1 / log.propensity
    snips = (weight * log.reward).groupby(log.arm).sum() / weight.groupby(log.arm).sum()
    assert log.groupby("arm").reward.mean().idxmax() == "B"
    assert analysis.arms.set_index("arm").rate.to_dict() == pytest.approx(snips.to_dict(), 0.02)
    assert kinds(analysis, "propensities") == [("reversal", "warning")]
    assert (analysis.verdicts[0].leader, analysis.verdicts[0].action) == ("A", "investigate")


def by_device(phone, desktop):
    """Each is (pulls, rate) for A, then for B."""
    rows = [
        (device, arm, pulls, round(pulls * rate))
        for device, arms in (("phone", phone), ("desktop", desktop))
        for arm, (pulls, rate) in zip("AB", arms, strict=True)
    ]
    return pd.DataFrame(rows, columns=["device", "arm", "pulls", "successes"])


def test_each_segments_winner_is_given_and_a_reversal_warns():
    log = by_device([(40_000, 0.05), (40_000, 0.06)], [(10_000, 0.12), (10_000, 0.10)])
    analysis = analysed(log, segment="device")
    phone, desktop = analysis.to_dict()["segments"]
    assert (phone["segment"], phone["leader"], phone["reverses"]) == ("phone", "B", False)
    assert (desktop["share"], desktop["leader"], desktop["reverses"]) == (0.2, "A", True)
    assert desktop["rates"] == pytest.approx({"A": 0.12, "B": 0.10}, abs=1e-4)
    assert kinds(analysis, "segments") == [("reversal", "warning")]
    assert analysis.verdicts[0].action != "investigate"


def test_a_small_evenly_split_segment_cannot_choose_for_a_large_one():
    log = by_device([(900_000, 0.05), (20_000, 0.06)], [(50_000, 0.10), (50_000, 0.08)])
    verdict = analysed(log, segment="device").verdicts[0]
    assert verdict.leader == "B" or verdict.action == "investigate"


def test_less_is_better_within_segments_too():
    log = by_device([(40_000, 0.05), (40_000, 0.06)], [(10_000, 0.12), (10_000, 0.10)])
    segments = analysed(log, segment="device", goal="minimize").to_dict()["segments"]
    assert [(each["leader"], each["reverses"]) for each in segments] == [("A", False), ("B", True)]


def test_a_crawler_is_named_and_does_not_sink_its_arm():
    random = np.random.default_rng(1)
    arm = random.integers(2, size=12_000)
    log = worlds.events(random, arm, np.where(arm == 0, 0.12, 0.10), user_id=np.arange(len(arm)))
    log = log.astype({"user_id": str})
    log.loc[(arm == 0) & (random.random(len(arm)) < 0.4), ["user_id", "reward"]] = "bot-7", 0
    analysis = analysed(log)
    (found,) = (each for each in analysis.findings if each.kind == "dominant-id")
    assert f"“bot-7” made {(log.user_id == 'bot-7').sum():,} visits" in found.message
    assert analysis.verdicts[0].leader == "A"


def test_a_click_bot_with_few_of_the_pulls_is_named_and_does_not_lift_its_arm():
    random = np.random.default_rng(2)
    arm = random.integers(2, size=20_000)
    log = worlds.events(random, arm, np.where(arm == 0, 0.05, 0.04), user_id=np.arange(len(arm)))
    log = log.astype({"user_id": str})
    log.loc[np.flatnonzero(arm)[::60], ["user_id", "reward"]] = "bot-7", 1
    assert log.groupby("arm").reward.mean().idxmax() == "B"
    analysis = analysed(log)
    assert kinds(analysis, "visitors") == [("dominant-id", "warning")]
    assert analysis.verdicts[0].leader == "A"


def loyal_visitors(rows=40_000):
    """The most frequent are seen first, and have had longest to convert."""
    random = np.random.default_rng(3)
    habit = np.minimum(random.lognormal(0, 1.3, rows // 3), 60)
    visitor = random.choice(len(habit), rows, p=habit / habit.sum())
    return worlds.events(random, visitor % 2, np.where(visitor % 2, 0.06, 0.04), user_id=visitor)


def test_visitors_who_keep_coming_back_are_no_fall_in_the_rate():
    analysis = analysed(loyal_visitors())
    assert not kinds(analysis, "drift")
    assert analysis.verdicts[0].ship == "B"


def test_nor_are_they_once_the_log_is_reduced():
    reduced = reduce_log(loyal_visitors(), "1d").table
    assert analysed(reduce_log(reduced, "2d").table).verdicts[0].ship == "B"
    assert not kinds(analysed(reduced), "drift")
    silent = loyal_visitors()
    silent["reward"] *= silent.timestamp < "2026-03-20"
    assert analysed(reduce_log(silent, "1d").table).verdicts[0].action == "investigate"


def test_an_outage_shows_among_visitors_who_were_all_seen_before():
    log = loyal_visitors()
    later = log.assign(reward=0).iloc[:4_000]
    log = pd.concat([log, later])[["user_id", "arm", "reward"]]
    assert kinds(analysed(log), "drift") == [("together", "problem")]


@pytest.mark.parametrize(("on_phones", "stops"), [(0, False), (100, False), (20_000, True)])
def test_a_lead_on_desktops_is_not_shipped_to_phones_untried(on_phones, stops):
    log = by_device([(48_000, 0.1), (on_phones, 0.11)], [(6_000, 0.1), (6_000, 0.15)])
    analysis = analysed(log[log.pulls > 0], segment="device")
    assert kinds(analysis, "segments") == ([] if stops else [("untried", "warning")])
    assert analysis.verdicts[0].action == ("stop" if stops else "investigate")


@pytest.mark.parametrize("scale", [1, 19.5])
def test_rewards_that_stop_in_one_segment_are_named(scale):
    random = np.random.default_rng(4)
    arm, tablet = random.random((2, 40_000)) < [[0.5], [0.15]]
    device = np.where(tablet, "tablet", "phone")
    log = worlds.events(random, arm.astype(int), np.full(len(arm), 0.1), device=device)
    log["reward"] *= scale
    assert not kinds(analysed(log), "segments")
    ending = log.index > 33_000
    assert not kinds(analysed(log.assign(reward=log.reward * ~ending)), "segments")
    analysis = analysed(log.assign(reward=log.reward * ~(ending & tablet)))
    (found,) = (each for each in analysis.findings if each.check == "segments")
    assert found.kind == "stopped"
    assert "“tablet”" in found.message


def test_a_win_that_is_shown_only_thanks_to_lost_rewards_is_not_shipped():
    """B is ahead by 2.5 standard errors with them, and by 12 without."""
    place = np.arange(30_000)
    log = pd.DataFrame({"arm": np.where(place % 2, "B", "A")})
    log["reward"] = (place // 2 * 0.618034 % 1 < np.where(place % 2, 0.109, 0.1)).astype(float)
    log.loc[log.index[(log.arm == "A") & (log.reward == 1)][::3], "reward"] = np.nan
    analysis = analysed(log)
    assert kinds(analysis, "integrity") == [("missing-reward", "warning")]
    assert analysis.verdicts[0].action == "investigate"


@pytest.mark.parametrize("offset", [0, -2.5])
def test_gaussian_beliefs_without_pulls_are_compared_over_the_same_days(offset):
    """B is 0.2 worse every day, and gets most of its traffic after the baseline has risen."""
    later = (np.arange(28) >= 14)[:, None]
    pulls = np.where(later, [1_000, 9_000], [9_000, 1_000])
    means = np.where(later, 3, 2) - np.array([0, 0.2]) + offset
    seen = pulls.cumsum(0)
    log = pd.DataFrame(
        {
            "date": pd.date_range("2026-03-02", periods=28).repeat(2),
            "arm": ["control", "B"] * 28,
            "mu": ((pulls * means).cumsum(0) / seen).ravel(),
            "sigma": (6 / np.sqrt(seen)).ravel(),
        }
    )
    analysis = analysed(log)
    found, counted = (
        each.arms.set_index("arm").loc["B"]
        for each in (analysis, analysed(log.assign(pulls=seen.ravel())))
    )
    assert analysis.verdicts[0].ship == "control"
    assert f"{log.mu.iloc[-1]:.2f}" in analysis.verdicts[0].caveats[0]
    assert found.difference == pytest.approx(-0.2, abs=0.01)
    assert found.difference_low == pytest.approx(counted.difference_low, abs=0.02)
