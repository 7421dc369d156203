"""A fault stops a ship only where another version of the evidence changes the arm to serve."""

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.text.options import Option
from benchmarks import calibration_faults as faults
from benchmarks.calibration_evidence import returning_visitors
from benchmarks.calibration_faults import FAULTS, SPLITS, counts

DAY = np.arange(28)


def analysed(table, settings=None, **options):
    options |= {"cumulative": False} if "visitors" in table else {}
    return bc.analyze(bc.read_log(table, **options), **settings or {})


def drawn(split="steady", seed=0, **rates):
    return counts(np.random.default_rng(seed), SPLITS[split], **rates)


def suggested(finding):
    return [part for part in finding.advice.parts if isinstance(part, Option)]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_ships_the_worse_arm(fault, split):
    assert not faults.ships_the_worse_arm(fault, split, seed=1)


def test_a_ramp_under_a_rising_baseline_ships_a_clear_win():
    assert sum(faults.ships_a_clear_win("ramp", seed) for seed in range(40)) >= 38


def test_equal_ratios_of_a_row_a_visitor_have_no_winner():
    assert not any(faults.ratio_has_a_winner(seed, seed % 2) for seed in range(30))


@pytest.mark.parametrize("left", [0.45, 0.49, 0.51, 0.55])
def test_no_verdict_turns_on_which_side_of_a_half_a_fall_lands(left):
    falls = np.where(DAY >= 14, left, 1)
    doubtful, clear = (analysed(drawn(of_control=falls, of_b=of_b)) for of_b in (0.96, 1.3))
    assert (doubtful.verdicts[0].action, clear.verdicts[0].ship) == ("investigate", "B")
    assert analysed(drawn(of_control=falls, of_b=1.3 * falls)).verdicts[0].ship == "B"
    assert [each.arm for each in clear.faults] == ["control"]


def test_the_finding_gives_both_answers_and_each_setting_gives_its_own():
    table = drawn(of_control=np.where(DAY >= 14, 0.55, 1), of_b=0.9)
    (finding,) = analysed(table).faults
    assert "the answer is to ship B. Before 16 Mar 2026, it is to keep control" in finding.message
    ships = {
        name: analysed(table, **{name: value}).verdicts[0].ship
        for name, value in suggested(finding)
    }
    assert ships == {"since": "B", "until": "control"}


@pytest.mark.parametrize("days", [[9], [9, 22], [3, 9, 10, 16, 22, 25]])
def test_dead_days_are_one_finding_about_their_own_arm_however_many(days):
    table = drawn(of_b=1.15 * ~np.isin(DAY, days))
    (finding,) = analysed(table).faults
    ((name, spans),) = suggested(finding)
    assert (finding.arm, name) == ("B", "exclude")
    cleared = analysed(table, exclude=spans)
    assert (cleared.faults, cleared.verdicts[0].ship) == ([], "B")
    assert cleared.arms.pulls.sum() == 12_000 * (28 - len(days))


def test_one_arms_dips_are_not_called_everybodys():
    for seed in range(10):
        table = drawn(seed=seed, of_b=np.where(np.isin(DAY, [8, 20]), 0.45, 1))
        dips = [each for each in analysed(table).findings if each.until is not None]
        assert all(each.arm == "B" for each in dips)


@pytest.mark.parametrize(
    ("delay", "action"), [(None, "investigate"), (0, "investigate"), ("7d", "stop")]
)
def test_a_declared_delay_settles_young_days_against_an_outage(delay, action):
    arrived = DAY < 21
    table = drawn(of_control=arrived, of_b=1.3 * arrived)
    assert analysed(table, {"delay": delay}).verdicts[0].action == action
    assert analysed(table, {"delay": "2d"}).verdicts[0].action == "investigate"


def test_a_log_that_opens_as_late_rewards_do_asks_for_their_delay():
    table = faults.scattered_rewards(np.random.default_rng(0), SPLITS["creep"])[:20]
    (finding,) = analysed(table).faults
    assert suggested(finding) == [Option("delay", "14d"), Option("delay", "0")]
    declared = analysed(table, {"delay": "14d"})
    arm = declared.arms.set_index("arm").loc["B"]
    assert not declared.faults and arm.lift_low < -0.04 < arm.lift_high


def test_a_declared_delay_holds_in_a_log_that_opens_in_mid_test():
    for seed in range(5):
        table = faults.late_rewards(np.random.default_rng(seed), SPLITS["creep"])[14:]
        assert analysed(table, {"delay": "7d"}).verdicts[0].ship != "B"


def test_totals_that_open_in_mid_test_ship_only_what_the_later_rows_support():
    """In the unseen weeks, B had most of the traffic during a sale."""
    sale, share = np.where(DAY < 7, 1.4, 1), np.select([DAY < 7, DAY < 21], [0.9, 0.1], 0.5)
    table = counts(np.random.default_rng(0), share, of_control=sale, of_b=0.96 * sale)
    analysis = analysed(faults.as_running_totals(table)[40:])
    assert "unseen-start" in [each.kind for each in analysis.faults]
    assert analysis.verdicts[0].action == "investigate"
    sound = faults.as_running_totals(counts(np.random.default_rng(0), share, of_b=1.2))
    assert analysed(sound[40:]).verdicts[0].ship == "B"


def test_rewards_that_come_within_days_do_not_hold_up_a_ramp_that_ended_weeks_ago():
    rng = np.random.default_rng(0)
    table = counts(rng, np.where(DAY < 5, 0.1, 0.5), of_b=1.2)
    late = rng.binomial(table.conversions, 0.7)
    table["conversions"] += np.pad(late, (2, 0))[:-2] - late
    assert analysed(table).verdicts[0].ship == "B"
    early = analysed(table[:16]).verdicts[0]
    assert early.action == "continue" and "delay" in " ".join(early.caveats)


def test_a_spell_of_bots_in_one_arm_is_not_explained_as_a_delay():
    share = np.select([DAY < 1, DAY < 2], [0.5, 0.1], 0.95)
    table = counts(np.random.default_rng(0), share, daily=20_000)[:28]
    table.loc[[2, 4, 6], "visitors"] += 8_000
    analysis = analysed(table)
    assert not analysis.bandit().leaderboard.is_late and analysis.verdicts[0].ship is None


@pytest.mark.parametrize("seed", range(10))
def test_an_arm_whose_rewards_only_come_sooner_is_not_shipped(seed):
    """Rewards are filed by the day of the visit, and the control's take about four days."""
    arrived = 1 - np.exp(-np.abs(13.5 - DAY) / 4)
    table = drawn(seed=seed, of_control=arrived, of_b=0.95, daily=20_000)[:28]
    assert analysed(table).verdicts[0].ship is None


def test_a_lead_that_one_device_really_gives_is_shipped():
    table = faults.by_device(np.random.default_rng(0), SPLITS["steady"], of_b=1.6)
    analysis = analysed(table)
    assert (analysis.faults, analysis.verdicts[0].ship) == ([], "B")


def test_the_finding_names_the_segment_that_the_lead_rests_on():
    table = faults.by_device(np.random.default_rng(0), SPLITS["steady"], of_control=0)
    (finding,) = analysed(table).faults
    assert finding.title == "The lead rests on “tablet”"
    assert analysed(table, **dict(suggested(finding))).verdicts[0].ship == "B"


def test_visitors_that_one_segment_loses_are_found_in_an_uneven_split():
    table = faults.by_device(np.random.default_rng(0), np.full(28, 0.3))
    lost = (table.device == "tablet") & (table.variant == "B")
    table["visitors"] = (table.visitors * np.where(lost, 0.55, 1)).round()
    assert [each.kind for each in analysed(table).faults] == ["one-segment"]


def test_orders_that_one_arm_logs_again_seconds_later_hold_its_ship():
    rng = np.random.default_rng(0)
    table = faults.timed(rng, faults.events(rng, SPLITS["steady"]))
    table["revenue"] = (table.pop("converted") * rng.lognormal(3, 0.5, len(table))).round(2)
    table["user_id"] = table.index
    again = table[(table.revenue > 0) & (rng.random(len(table)) < 0.3)]

    def analysis(repeated, after, **options):
        rows = pd.concat([table, repeated.assign(date=repeated.date + pd.Timedelta(after))])
        return analysed(rows.sort_values("date").assign(event_id=range(len(rows))), **options)

    of_b = again[again.variant == "B"]
    finding = analysis(of_b, "2s").faults[0]
    assert (finding.kind, finding.arm, finding.undermines_ranking) == ("echo", "B", True)
    assert f"{len(of_b):,} rows" in finding.message
    ships = [analysis(of_b, "2s", combine=each).verdicts[0].ship for _, each in suggested(finding)]
    assert ships[0] != "B" and ships[1] == "B"
    for honest in analysis(of_b, "3h"), analysis(again, "2s"):
        assert "echo" not in [each.kind for each in honest.findings]


def test_a_few_empty_latencies_in_one_arm_may_be_its_slowest():
    rng = np.random.default_rng(0)
    is_b = rng.random(100_000) < 0.5
    latency = rng.lognormal(5, 1, len(is_b)) * np.where(is_b, 1.02, 1)
    latency[is_b & (latency > 1_800)] = np.nan
    table = pd.DataFrame({"variant": np.where(is_b, "B", "control"), "latency_ms": latency})
    analysis = analysed(table, goal="minimize")
    assert [each.kind for each in analysis.faults] == ["missing-reward"]
    assert analysis.verdicts[0].ship is None
    assert "time limit" in analysis.faults[0].advice


def test_a_counter_that_is_still_stalled_holds_the_ship():
    table = drawn()[:24]
    table.loc[[21, 23], "visitors"] = 0
    assert analysed(faults.as_running_totals(table)).verdicts[0].action == "investigate"


def test_a_counter_of_visitors_that_stalls_is_named_and_its_spell_can_be_left_out():
    table = faults.lost_impressions(np.random.default_rng(0), SPLITS["steady"])
    table = faults.as_running_totals(table)
    (finding,) = analysed(table).faults
    assert (finding.kind, finding.arm) == ("stalled", "B")
    cleared = analysed(table, exclude=suggested(finding)[0].value)
    assert (cleared.faults, cleared.verdicts[0].ship) == ([], "control")


def totals(visitors, conversions):
    return pd.DataFrame(
        {"variant": ["control", "B"], "visitors": visitors, "conversions": conversions}
    )


@pytest.mark.parametrize(
    ("visitors", "conversions", "planned", "warns", "ship"),
    [
        ([140_002, 126_600], [5_600, 5_600], None, True, None),
        ([140_002, 126_600], [5_600, 5_600], "control=0.525,B=0.475", False, "B"),
        ([140_002, 126_600], [5_600, 8_000], None, True, "B"),
        ([140_002, 105_000], [5_600, 5_600], None, True, None),
        ([140_002, 105_000], [5_600, 9_000], None, False, "B"),
        ([140_002, 139_500], [5_600, 6_200], None, False, "B"),
        ([180_000, 20_000], [7_200, 1_000], None, False, "B"),
        ([180_000, 20_000], [7_200, 1_000], "even", True, None),
        ([180_000, 16_000], [7_200, 800], {"control": 90, "B": 10}, True, None),
    ],
)
def test_missing_visitors_hold_a_ship_if_they_could_explain_it(
    visitors, conversions, planned, warns, ship
):
    analysis = analysed(totals(visitors, conversions), {"planned_split": planned})
    assert [each.check for each in analysis.faults] == ["sample-ratio"] * warns
    assert analysis.verdicts[0].ship == ship


def test_a_canary_before_an_even_split_does_not_hide_lost_visitors():
    table = drawn(of_b=1.0)
    canary = counts(np.random.default_rng(0), np.full(28, 0.05))[:4]
    table.loc[table.variant == "B", "visitors"] = (0.9 * table.visitors).round()
    analysis = analysed(pd.concat([canary, table[4:]]))
    assert [each.check for each in analysis.faults] == ["sample-ratio"]
    assert analysis.verdicts[0].ship is None


def test_a_ramp_that_settles_short_of_even_has_lost_visitors():
    table = counts(np.random.default_rng(0), np.select([DAY < 9, DAY < 18], [0.1, 0.25], 0.5))
    table["visitors"] = (table.visitors * np.where(table.variant == "B", 0.87, 1)).round()
    analysis = analysed(table)
    assert [each.check for each in analysis.faults] == ["sample-ratio"]
    assert analysis.verdicts[0].ship is None


def test_thirds_that_were_typed_as_whole_percents_are_no_mismatch():
    table = pd.DataFrame(
        {"variant": list("ABC"), "visitors": [340_000, 330_000, 330_000], "conversions": 15_000}
    )
    assert not analysed(table).findings


def test_the_split_that_the_finding_suggests_settles_it():
    table = totals([1_400_020, 1_266_000], [56_000, 56_000])
    ((name, value),) = suggested(analysed(table).faults[0])
    assert not analysed(table, {name: value}).faults


def test_page_views_that_scatter_from_day_to_day_are_no_mismatch():
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(30):
        table = drawn(seed=seed, daily=200_000)
        scale = rng.normal(1, 0.02, len(table))
        table[["visitors", "conversions"]] = (
            table[["visitors", "conversions"]].mul(scale, axis=0).round()
        )
        alarms += any(each.check == "sample-ratio" for each in analysed(table).findings)
    assert alarms == 0


def test_visitors_in_both_arms_are_found_and_the_user_says_how_they_count():
    table = faults.crossed_visitors(np.random.default_rng(0), np.full(28, 0.1))
    analysis = analysed(table)
    assert [each.kind for each in analysis.faults] == ["crossed"]
    assert analysis.verdicts[0].action == "investigate"
    stayed = table[~table.user_id.duplicated(keep=False)].groupby("variant").converted.mean()
    dropped = analysed(table, crossed="drop")
    assert dropped.arms.set_index("arm").rate.to_dict() == pytest.approx(stayed.to_dict(), rel=0.01)
    assert not dropped.faults


def test_two_ways_to_count_a_visitor_hold_nothing_while_neither_shows_a_lead():
    log = returning_visitors(10_012)
    verdicts = [analysed(log, combine=rule).verdicts[0] for rule in (None, "mean")]
    assert [(each.action, each.leader) for each in verdicts] == [
        ("continue", "B"),
        ("continue", "A"),
    ]


def test_clicks_that_rank_the_arms_differently_by_visitor_and_by_view_are_asked_about():
    rng = np.random.default_rng(0)
    visitor = np.arange(4_000).repeat(np.where(np.arange(4_000) % 2, 12, 4))
    table = pd.DataFrame({"user_id": visitor, "variant": np.where(visitor % 2, "B", "control")})
    table["clicked"] = 1 * (rng.random(len(table)) < np.where(visitor % 2, 0.15, 0.2))
    (finding,) = analysed(table).faults
    ships = {
        value: analysed(table, combine=value).verdicts[0].ship for _, value in suggested(finding)
    }
    assert ships == {"max": "B", "mean": "control"}
