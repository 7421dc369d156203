"""What the operator is told, from a log in the shape that they would have."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.checks import Checkup, Finding
from banditcore.text.durations import DAY, duration
from banditcore.verdict.ruling import judge
from banditscope.demos import DEMOS


def counts(**arms):
    rows = [(arm, *record) for arm, record in arms.items()]
    log = bc.read_log(pd.DataFrame(rows, columns=["arm", "successes", "pulls"]))
    return bc.analyze(log, control=None if "control" in arms else "").bandit()


def states(**arms):
    rows = [(arm, *shapes) for arm, shapes in arms.items()]
    return bc.analyze(bc.read_log(pd.DataFrame(rows, columns=["arm", "alpha", "beta"]))).bandit()


def three_weeks(rates, daily):
    rng = np.random.default_rng(5)
    rows = [
        (day, arm, daily, rng.binomial(daily, rate))
        for day in pd.date_range("2026-03-02", periods=21)
        for arm, rate in rates.items()
    ]
    table = pd.DataFrame(rows, columns=["date", "arm", "pulls", "successes"])
    return bc.analyze(bc.read_log(table, cumulative=False), control="").bandit()


def finding(severity, undermines_ranking=False):
    words = "It broke", "How.", "Mend it."
    return Finding("integrity", "odd", severity, *words, undermines_ranking=undermines_ranking)


def judged(*findings):
    board = counts(A=(400, 10_000), B=(560, 10_000), C=(300, 10_000)).leaderboard
    return judge(board, Checkup(findings, ()))


def test_the_action_comes_with_its_reason_and_the_risk():
    verdict = counts(A=(470, 10_000), B=(510, 10_000)).verdict(0.0005)
    assert verdict.sentence() == (
        "Ship B, though its lead is not proven. B gets 8.5% more successes per pull than A: 5.1% "
        "against 4.7%. Shipping it risks little."
    )
    assert "95% interval of -11.7% to +33%" in verdict.advice
    assert "Shipping it now risks about 1.4 successes in 10,000 pulls." in verdict.advice
    assert (verdict.action, verdict.ship, verdict.versus) == ("stop", "B", "A")
    assert "nothing changed" in verdict.caveats[-1]


def test_by_default_a_rival_that_may_be_3_percent_better_holds_the_stop():
    verdict = counts(A=(470, 10_000), B=(510, 10_000)).verdict()
    assert verdict.expected_loss < verdict.tolerance == 0.0005
    assert (verdict.action, verdict.ship) == ("continue", None)
    assert "could still be over 3% better" in verdict.advice


def test_the_risk_is_given_by_the_month_where_the_log_has_dates():
    verdict = three_weeks({"A": 0.05, "B": 0.05}, 1_000).verdict()
    monthly = verdict.expected_loss * 30 * 2_000
    assert f"risks about {float(f'{monthly:.2g}'):g} successes a month" in verdict.advice


def test_a_challenger_is_shipped_only_on_a_shown_win():
    shown = counts(control=(5_000, 1e5), B=(5_600, 1e5)).verdict()
    assert (shown.title, shown.clear_winner) == ("Ship B.", True)
    assert shown.lift_low > 0
    likely = counts(control=(5_000, 1e5), B=(5_250, 1e5)).verdict(0.0005)
    assert likely.lift_low < 0 < likely.lift
    assert (likely.action, likely.leader, likely.clear_winner) == ("continue", "B", False)


def test_with_no_detectable_difference_the_control_is_kept():
    verdict = counts(control=(500_000, 1e7), B=(500_300, 1e7)).verdict()
    assert (verdict.action, verdict.leader, verdict.ship) == ("stop", "B", "control")
    assert verdict.title == "Keep control."
    assert "no detectable improvement" in verdict.headline


def test_a_starved_control_is_given_as_the_reason_to_wait():
    rows = [(day, *arm) for day in range(9) for arm in (("control", 100, 4), ("B", 9_000, 480))]
    table = pd.DataFrame(rows, columns=["step", "arm", "pulls", "successes"])
    assert "give it a floor" in bc.analyze(bc.read_log(table, cumulative=False)).verdicts[0].advice


def test_a_lucky_leader_among_many_is_expected_to_fall_back():
    arms = {f"v{each}": (500 + each % 7 * 9, 10_000) for each in range(30)}
    verdict = counts(control=(500, 10_000), lucky=(670, 10_000), **arms).verdict(0.001)
    assert verdict.ship == "lucky"
    assert 0 < verdict.expected_lift < 0.8 * verdict.lift
    assert "expect nearer" in verdict.caveats[0]


def test_the_tolerance_decides_between_stopping_and_going_on():
    bandit = counts(A=(490, 10_000), B=(510, 10_000))
    loss = bandit.verdict().expected_loss
    assert bandit.verdict(loss * 1.01).action == "stop"
    assert bandit.verdict(loss * 0.99).action == "continue"
    assert bandit.verdict(loss / 2).pulls_needed < bandit.verdict(loss / 20).pulls_needed


def test_after_three_weeks_of_near_equal_arms_the_operator_may_stop_without_a_sure_winner():
    verdict = three_weeks({"A": 0.05, "B": 0.05}, 100_000).verdict()
    assert (verdict.action, verdict.clear_winner) == ("stop", False)
    assert "Either will do" in verdict.headline


def test_after_three_weeks_of_thin_traffic_the_operator_is_told_how_long_to_wait():
    verdict = three_weeks({"A": 0.05, "B": 0.05, "C": 0.05}, 1000).verdict()
    assert verdict.title == "Keep running."
    assert "With an even split" in verdict.advice
    days = verdict.pulls_needed / 3000
    assert verdict.days_needed == pytest.approx(days, rel=1e-3)
    assert f"({duration(days * DAY)} at recent traffic)" in verdict.advice


def test_an_arm_likely_to_win_without_a_conversion_is_put_down_to_the_prior():
    bandit = states(new=(1, 7), old=(251, 4751))
    assert bandit.leaderboard.p_best[0] == pytest.approx(0.7, abs=0.01)
    verdict = bandit.verdict(tolerance=0.5)
    assert "too early to tell. “new” ranks first" in verdict.headline
    assert "12.5% (successes per pull) is mostly the prior" in verdict.advice
    assert "no successes in 6 pulls" in verdict.headline
    assert verdict.action == "continue"
    assert "“old” leads at 5.0%" in verdict.caveats[0]


def test_a_barely_tried_rival_of_a_huge_arm_needs_few_pulls():
    assert counts(A=(3e6, 6e7), B=(0, 0)).verdict(0.0005).pulls_needed < 20_000


def test_the_same_arm_as_counts_is_not_ranked_first():
    bandit = counts(new=(0, 6), old=(250, 5000))
    assert bandit.verdict().leader == "old"
    assert "“new” has too little data to judge" in " ".join(bandit.verdict().caveats)
    assert bandit.prior_sentence.count("Beta(") == 1


def test_an_arm_beaten_without_a_success_is_not_put_down_to_the_prior():
    assert not counts(A=(0, 5000), B=(250, 5000)).leaderboard.prior_driven.any()


@pytest.mark.parametrize(
    ("arms", "action", "headline"),
    [
        ({"A": (5, 100)}, "none", "A is the only arm, at 5.0% (successes per pull)."),
        ({"A": (0, 0), "B": (0, 0)}, "none", "The log has no pulls yet."),
        ({"A": (0, 20), "B": (0, 9)}, "continue", "There have been no successes in 29 pulls."),
        ({"A": (50, 1000), "B": (50, 1000)}, "continue", "A and B are level on successes per pull"),
        (dict.fromkeys("ABC", (5e7, 1e9)), "stop", "A and B are level on successes per pull"),
        ({"A": (3, 3), "B": (2, 2)}, "continue", "There have been only successes in 5 pulls."),
        ({"A": (5000, 1e5), "B": (0, 0)}, "continue", "B has no pulls, too little to judge"),
    ],
)
def test_awkward_logs(arms, action, headline):
    verdict = counts(**arms).verdict()
    assert verdict.action == action
    assert headline in verdict.headline


def test_without_a_success_there_is_no_leader_at_any_tolerance():
    verdict = counts(A=(0, 1e6), B=(0, 1e3)).verdict(0.5)
    assert verdict.action != "stop"
    assert (verdict.leader, verdict.expected_loss, verdict.pulls_needed) == (None, None, None)


def test_a_problem_overrides_a_stop_and_a_warning_qualifies_it():
    assert judged(finding("note")).title == "Ship B."
    warned = judged(finding("warning"))
    assert warned.title == "Ship B, but check the log first."
    assert warned.headline.endswith(" It broke.")
    broken = judged(finding("problem", True), finding("warning"), finding("warning"))
    assert broken.headline.startswith("It broke. That puts the result in doubt: B seems to get")
    assert (broken.action, broken.advice) == ("investigate", "Mend it.")


def test_a_warning_that_undermines_the_ranking_holds_the_stop():
    assert judged(finding("note")).clear_winner
    verdict = judged(finding("warning", undermines_ranking=True))
    assert (verdict.action, verdict.ship, verdict.clear_winner) == ("investigate", None, False)
    assert verdict.title == "Check the log before you decide."


def test_a_dead_leader_is_not_shipped():
    bandit = bc.analyze(DEMOS["drift"].history()).bandit()
    verdict = bandit.verdict(tolerance=0.05)
    assert verdict.action == "investigate"
    assert bandit.gain is None


def test_item_17_leads_the_zozo_log(shared_logs):
    verdict = bc.analyze(bc.read_log(shared_logs / "zozo" / "bts_men.csv")).bandit().verdict()
    assert "Arm 17 gets 61% more clicks per impression" in verdict.headline
    assert verdict.title == "Keep running."
    assert "If you cannot wait, arm 17 is the best bet." in verdict.advice
    assert "of recent traffic" in " ".join(verdict.caveats)


def test_a_control_that_leads_is_kept_and_is_no_win():
    counts = pd.DataFrame({"arm": ["control", "B"], "pulls": 50_000, "successes": [3000, 2500]})
    (verdict,) = bc.analyze(bc.read_log(counts)).verdicts
    assert (verdict.ship, verdict.clear_winner) == ("control", False)
    assert verdict.headline.startswith("B gets 17% fewer successes per pull than control")
    assert verdict.lift == pytest.approx(0.2, abs=0.001)
    assert verdict.challenger_lift == pytest.approx(-1 / 6, abs=0.001)
