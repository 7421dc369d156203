"""Logs whose plain averages rank the days, and not the arms."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.decision.ranking import rank_arms
from banditcore.history.selection import select_dates
from banditcore.verdict import confounding
from banditscope.demos import DEMOS
from benchmarks.worlds import DAYS, World, play

RAMP = [
    ("2026-12-01", "control", 252_000, 12_600),
    ("2026-12-01", "B", 28_000, 1_358),
    ("2026-12-08", "control", 28_000, 1_526),
    ("2026-12-08", "B", 252_000, 13_322),
]


def analysed(rows, **options):
    table = pd.DataFrame(rows, columns=["date", "arm", "pulls", "successes"])
    return bc.analyze(bc.read_log(table, **{"cumulative": False, **options}))


def days(first, last, **arms):
    dates = pd.date_range("2026-03-01", periods=60)[first:last]
    return [(day, arm, 10_000, 10_000 * rate) for day in dates for arm, rate in arms.items()]


def test_a_ramp_to_a_worse_arm_does_not_ship_it():
    analysis = analysed(RAMP)
    verdict, challenger = analysis.verdicts[0], analysis.arms.set_index("arm").loc["B"]
    assert verdict.leader == "control"
    assert challenger["mean"] == pytest.approx(14_680 / 280_000)
    assert challenger.lift == pytest.approx(-0.03, abs=5e-4)
    assert verdict.caveats[0].startswith("Plain averages, of 5.0% for control and 5.2% for B, mis")


def test_the_same_ramp_as_running_totals_beliefs_or_failures_gives_the_same_lift():
    table = pd.DataFrame(RAMP, columns=["date", "arm", "pulls", "successes"])
    totals = table.assign(**table.groupby("arm")[["pulls", "successes"]].cumsum())
    beliefs = totals.assign(alpha=1 + totals.successes, beta=1 + totals.pulls - totals.successes)
    expected = analysed(RAMP).arms.rate
    for log in (
        bc.read_log(totals, cumulative=True),
        bc.read_log(beliefs.drop(columns=["pulls", "successes"])),
    ):
        assert bc.analyze(log).arms.rate.tolist() == pytest.approx(expected, rel=1e-3)
    failures = [(*row[:3], row[2] - row[3]) for row in RAMP]
    mirrored = analysed(failures, goal="minimize").arms
    assert (1 - mirrored.rate).tolist() == pytest.approx(expected, rel=1e-6)
    assert mirrored.p_best.tolist() == pytest.approx(analysed(RAMP).arms.p_best, abs=1e-6)


def test_a_steady_split_gives_the_answer_of_its_totals_however_the_baseline_moves():
    rows = days(0, 10, control=0.03, B=0.033) + days(10, 20, control=0.06, B=0.066)
    totals = pd.DataFrame({"arm": ["control", "B"], "pulls": 2e5, "successes": [9_000, 9_900]})
    columns = ["rate", "lift", "lift_low", "lift_high", "p_best", "expected_loss"]
    # Both are at a planned end, since totals with no dates have another boundary until then.
    plain = bc.analyze(bc.read_log(totals), ends="end").arms[columns]
    analysis = analysed(rows)
    pd.testing.assert_frame_equal(bc.analyze(analysis.history, ends="end").arms[columns], plain)
    assert (analysis.verdicts[0].ship, analysis.bandit().confounding) == ("B", None)


def test_arms_that_never_ran_together_are_not_shipped_on_their_averages():
    analysis = analysed(days(0, 10, control=0.05) + days(10, 20, B=0.06))
    verdict = analysis.verdicts[0]
    assert "never served alongside control" in verdict.headline
    assert (verdict.title, verdict.action) == ("Serve them side by side.", "continue")
    assert (verdict.clear_winner, verdict.lift, verdict.pulls_needed) == (False, None, None)
    assert np.isnan(analysis.arms.lift[0])


def test_arms_with_segments_of_their_own_cannot_be_told_from_them():
    table = pd.DataFrame(
        days(0, 10, control=0.05, B=0.06), columns=["date", "arm", "pulls", "wins"]
    )
    table["device"] = table.arm.map({"control": "desktop", "B": "mobile"})
    verdict = bc.analyze(bc.read_log(table, cumulative=False, segment="device")).verdicts[0]
    assert (verdict.action, verdict.lift) == ("investigate", None)
    assert "cannot be told from the segments" in verdict.headline


def test_arms_that_ran_with_a_third_are_compared_through_it():
    analysis = analysed(days(0, 10, A=0.055, C=0.05) + days(10, 20, B=0.063, C=0.06))
    rate = analysis.arms.set_index("arm").rate
    assert rate["A"] / rate["B"] == pytest.approx(1.1 / 1.05, rel=5e-3)
    assert analysis.verdicts[0].leader == "A"


def test_arms_retired_long_ago_do_not_hold_up_a_later_test():
    verdict = analysed(days(0, 5, X=0.03, Y=0.031) + days(5, 25, A=0.04, B=0.05)).verdicts[0]
    assert verdict.ship == "B"
    assert "never served alongside Y and X" in " ".join(verdict.caveats)


def test_arms_whose_rows_are_stamped_seconds_apart_still_ran_together():
    rows = days(0, 7, control=0.05, B=0.06)
    rows = [(day + pd.Timedelta(seconds=int(arm == "B")), arm, *rest) for day, arm, *rest in rows]
    assert analysed(rows).verdicts[0].ship == "B"


def test_rewards_logged_on_arrival_are_set_against_the_pulls_that_earned_them():
    world = World(
        arms=2, daily=200_000, lift=0.05, split="ramp", delay="lognormal", filed="arrival"
    )
    played = play(world, 1, np.random.default_rng(0))
    bandit = bc.analyze(played.history(np.array([0]), np.array([DAYS - 1]))).bandit()
    board = bandit.leaderboard
    assert board["mean"][1] < board["mean"][0]
    assert board["lift_low"][1] < 0.05 < board["lift_high"][1] < 0.15
    assert board["lift"][1] == pytest.approx(0.05, abs=0.03)
    assert bandit.confounding.cause == "delay"


def test_an_arm_that_changed_is_not_taken_for_a_delay():
    board = bc.analyze(DEMOS["drift"].history()).bandit().leaderboard
    assert not board.is_late


def test_the_charts_over_time_end_at_the_leaderboard_and_start_at_the_first_look():
    bandit = bc.analyze(DEMOS["reversal"].history()).bandit()
    board, lifts = bandit.leaderboard, bandit.timeline.against(0, relative=True)
    assert board["mean"].argmax() == 1 != board.leader
    assert lifts[:, -1, 1] == pytest.approx(
        [board[k][1] for k in ("lift", "lift_low", "lift_high")], abs=1e-5
    )
    week = bc.analyze(select_dates(bandit.history, until="2026-03-10"))
    assert lifts[0, 8, 1] == pytest.approx(week.bandit().leaderboard["lift"][1], abs=1e-4)


@pytest.mark.parametrize("metric", [1, 4])
def test_randomised_asos_tests_give_their_plain_lifts(shared_logs, metric):
    keys = ["experiment_id", "variant_id", "metric_id"]
    table = pd.read_csv(shared_logs / "asos" / "experiments.csv.gz").query(f"metric_id == {metric}")
    plain = pd.read_csv(shared_logs / "asos" / "final-totals.csv").set_index(keys)
    errors, blocked = [], []
    for key, rows in table.groupby(keys):
        analysis = bc.analyze(bc.read_log(rows, wide=True, cumulative=True))
        lift = analysis.arms.set_index("arm").lift["treatment"]
        errors.append((np.log1p(lift) - np.log1p(plain.lift[key])) / plain.log_lift_se[key])
        blocked.append(analysis.verdicts[0].action == "investigate")
    assert np.abs(errors).max() < 0.5
    assert np.mean(blocked) <= 0.1


def test_arms_with_noisy_days_of_their_own_are_not_called_a_clear_winner():
    rng, clear = np.random.default_rng(0), []
    for _ in range(20):
        rows = [
            (day, arm, 100_000, rng.binomial(100_000, 0.04 * rng.lognormal(0, 0.1)))
            for day, arm, *_ in days(0, 21, control=0, B=0)
        ]
        bandit = analysed(rows).bandit()
        clear.append(bandit.leaderboard.standing.clear_winner)
    assert sum(clear) <= 1
    assert "times as wide" in confounding.noise_sentence(bandit.leaderboard)


def test_the_first_rewards_after_a_silent_week_may_belong_to_either_split():
    """They come on the day that traffic moves, so one log fits a delay and a late start alike."""
    pulls = [(9_000, 1_000)] * 7 + [(5_000, 5_000)]
    for earned in (pulls[0], pulls[-1]):
        rows = [
            (day, arm, pulls[day][at], earned[at] // 20 * (day == 7))
            for day in range(8)
            for at, arm in enumerate(("control", "B"))
        ]
        log = bc.read_log(pd.DataFrame(rows, columns=["step", "arm", "pulls", "successes"]))
        verdict = bc.analyze(log).verdicts[0]
        assert verdict.ship is None
        assert verdict.action == "investigate" and "delay='7'" in verdict.advice
        declared = bc.analyze(log, delay=7 if earned == pulls[0] else 0).verdicts[0]
        assert declared.lift_low < 0 < (declared.lift_high or np.inf)


def test_a_delay_does_not_hide_that_one_arm_got_the_good_days():
    world = World(
        arms=2, lift=-0.04, baseline="weekly", split="weekend", delay="trial", filed="arrival"
    )
    played = play(world, 40, np.random.default_rng(3))
    for board in rank_arms(played.history(np.arange(40), np.array([DAYS - 1]))):
        assert board["lift_low"][1] < -0.04 < board["lift_high"][1]


def after_a_trial(trial_days, share_of_b, lift, devices=("all",)):
    """Four weeks of expected counts. Each conversion is logged when its trial ends."""
    rows = []
    for day in range(28):
        for arm, rate in (("control", 0.05), ("B", 0.05 * (1 + lift))):
            pulls, earlier = (
                round(40_000 * (share_of_b(when) if arm == "B" else 1 - share_of_b(when)))
                for when in (day, day - trial_days)
            )
            date = pd.Timestamp("2026-03-02") + pd.Timedelta(days=day)
            earned = round(rate * earlier) * (day >= trial_days)
            rows += [(date, arm, device, pulls, earned) for device in devices]
    return pd.DataFrame(rows, columns=["date", "arm", "device", "pulls", "successes"])


def in_steps(days, *shares):
    return lambda day: shares[min(max(day, 0) // days, len(shares) - 1)]


CUT = in_steps(12, 0.5, 0.1)


@pytest.mark.parametrize(
    ("log", "options", "lift"),
    [
        (after_a_trial(7, CUT, -0.1, ("ios", "web")), {}, -0.1),
        (after_a_trial(7, CUT, -0.1), {"since": "end-2w"}, -0.1),
        (after_a_trial(7, CUT, -0.1, ("ios", "web")), {"exclude": "2026-03-16"}, -0.1),
        (after_a_trial(14, in_steps(7, 0.1, 0.25, 0.5), 0.2), {}, 0.2),
        (after_a_trial(14, in_steps(10, 0.9, 0.5, 0.1), -0.1), {}, -0.1),
        (after_a_trial(7, lambda day: 0.5 + day / 62, 0.2), {}, 0.2),
    ],
    ids=["segments", "since", "exclude", "long, up", "long, down", "creeping split"],
)
def test_conversions_after_a_trial_give_the_true_lift(log, options, lift):
    analysis = bc.analyze(bc.read_log(log, cumulative=False, **options))
    found = analysis.arms.set_index("arm").loc["B"]
    assert found["lift"] == pytest.approx(lift, abs=0.02)
    assert analysis.verdicts[0].ship in (None, "B" if lift > 0 else "control")
    assert analysis.verdicts[0].action != "investigate"


def test_days_that_went_unrecorded_at_the_start_are_no_delay():
    log = after_a_trial(0, CUT, -0.1)
    log.loc[log["date"] < "2026-03-07", "successes"] = 0
    analysis = bc.analyze(bc.read_log(log, cumulative=False))
    assert analysis.arms.set_index("arm").loc["B", "lift"] == pytest.approx(-0.1, abs=0.005)
    assert analysis.verdicts[0].ship == "control"


def test_a_change_that_late_rewards_could_explain_is_not_excused_if_the_leader_turns_on_it():
    log = after_a_trial(0, lambda day: 0.1 + day / 34, 0.2)
    log.loc[(log["arm"] == "B") & (log["date"] >= "2026-03-20"), "successes"] //= 1.5
    analysis = bc.analyze(bc.read_log(log, cumulative=False))
    assert analysis.verdicts[0].action == "investigate"
    assert "logged when they arrive" in analysis.findings[0].advice


def test_a_short_delay_under_a_creeping_split_does_not_ship_the_loser():
    prompt, late = (after_a_trial(days, lambda day: 0.9 - day / 34, -0.08) for days in (0, 4))
    log = prompt.assign(successes=(0.6 * prompt["successes"] + 0.4 * late["successes"]).round())
    analysis = bc.analyze(bc.read_log(log, cumulative=False))
    assert analysis.arms.set_index("arm").loc["B", "lift"] == pytest.approx(-0.08, abs=0.02)
    assert analysis.verdicts[0].ship != "B"
