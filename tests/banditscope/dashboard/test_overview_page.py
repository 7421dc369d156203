import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from streamlit.dataframe_util import convert_arrow_bytes_to_pandas_df

import banditcore as bc
from banditcore.decision.settings import Settings
from banditscope.dashboard.runtime import served


def test_the_tolerance_slider_turns_stop_into_keep_running(page):
    tab = page("/overview?demo=healthy")
    assert "Checks: no warnings" in tab.text
    assert "Keep running." in tab.text
    tab.set("Risk you can accept", 0.002)
    assert "Ship “Free shipping”" in tab.text
    assert len(tab.charts) == 5
    tab.set("Risk you can accept", 1e-8)
    assert "Keep running." in tab.text
    assert "over a year" in tab.text
    assert float(tab.query["tolerance"]) == 1e-8


def test_a_dead_leader_is_shown_with_its_evidence_and_what_to_do(page):
    tab = page("/overview?demo=drift")
    for words in (
        "puts the result in doubt",
        "Check what changed before you decide.",
        "What to do:",
        "Began:",
    ):
        assert words in tab.text
    assert len(tab.charts) == 6


def test_withdrawing_the_serving_policy_withdraws_the_audit(page):
    tab = page("/overview?demo=allocation")
    assert "Check: allocation" in tab.text
    tab.choose("Served by", "Another policy, or unknown")
    assert "Check: allocation" not in tab.text
    assert "Not checked, allocation" in tab.text


def test_a_snapshot_says_what_the_other_charts_need(page, tmp_path):
    path = tmp_path / "totals.csv"
    path.write_text("arm,pulls,successes\nA,10000,470\nB,10000,510\n")
    tab = page("/upload").upload(path).go("Overview")
    assert "B gets 8.5% more successes per pull than A" in tab.text
    assert "time or step column" in tab.text
    assert len(tab.charts) == 1
    table = saved(tab)
    assert (table.arm.tolist(), table.successes.tolist()) == (["B", "A"], [510, 470])


def test_the_leaderboard_shows_the_reports_words(page):
    tab = page("/overview?demo=reversal")
    assert "Plain average\tConversions per visitor\tLift\t95% interval" in tab.text
    assert "\t>99.9%\t" in tab.text and tab.text.count("Beta(") == 1


def test_a_long_leaderboard_holds_numbers_to_sort_by(page, tmp_path):
    rates = {f"v{n}": 0.02 + 0.01 * n for n in range(9, 0, -1)}
    (grid,) = (
        page("/upload").upload(daily(tmp_path / "log.csv", rates)).go("Overview").app.dataframe
    )
    assert grid.value["Sign-ups per visitor"].tolist() == pytest.approx([*rates.values()], abs=4e-3)
    shown = convert_arrow_bytes_to_pandas_df(grid.proto.arrow_data.styler.display_values)
    assert shown["Chance to be best"].tolist()[:2] == [">99.9%", "<0.1%"]


def saved(tab):
    return pd.read_csv(io.BytesIO(tab.download("CSV")))


def daily(path, rates, days=14, visitors=4_000, outage=()):
    rng = np.random.default_rng(1)
    rows = [
        (day.date(), arm, visitors, rng.binomial(visitors, rate) * (day.day not in outage))
        for day in pd.date_range("2026-03-02", periods=days)
        for arm, rate in rates.items()
    ]
    pd.DataFrame(rows, columns=["date", "variant", "visitors", "signups"]).to_csv(path, index=False)
    return path


@pytest.fixture
def discount(tmp_path):
    """B sells more and earns less."""
    rng = np.random.default_rng(0)
    is_b = rng.random(20_000) < 0.5
    bought = rng.random(len(is_b)) < np.where(is_b, 0.26, 0.2)
    revenue = (bought * rng.lognormal(4, 0.3, len(is_b)) * np.where(is_b, 0.6, 1)).round(2)
    table = {"variant": np.where(is_b, "B", "control"), "converted": bought * 1, "revenue": revenue}
    pd.DataFrame(table).to_csv(tmp_path / "shop.csv", index=False)
    (tmp_path / "shop.toml").write_text('reward = "converted"\n')
    return tmp_path / "shop.csv", tmp_path / "shop.toml"


def button(tab, start):
    return next(each.label for each in tab.app.button if each.label.startswith(start))


def test_the_first_demo_ships_and_its_table_has_every_metric(page):
    tab = page("/overview?demo=winner")
    assert (
        "Ship one-page.\tVariant one-page gets 19% more conversions per visitor than control"
        in tab.text
    )
    assert (
        "Visitors\tConversions\t" in tab.text and "Revenue per visitor\tLift in revenue" in tab.text
    )
    table = saved(tab)
    assert table["next_share"].tolist() == [1, 0, 0] and "revenue lift_low" in table


def test_an_arm_that_is_ruled_out_does_not_look_like_the_one_to_ship(page, discount):
    tab = page("/upload").upload(*discount).go("Overview")
    assert "better, but ruled out" in tab.text
    assert "Chance to be best on conversions alone" in tab.text
    assert "\t>99.9%\truled out, harms a guardrail" in tab.text  # and no risk between them
    assert "A guardrail rules out B." in tab.text
    assert tab.text.index("Note\tcontrol\t") < tab.text.index("ruled out, harms")


def test_the_table_explains_what_seems_to_contradict_the_verdict_or_the_counts(page, tmp_path):
    path = tmp_path / "totals.csv"
    path.write_text("arm,pulls,successes\nA,10000,470\nB,10000,540\n")
    text = page("/upload").upload(path).go("Overview").text
    assert "Keep running." in text and "\t99%\t" in text and "is not yet proof" in text
    assert "Plain average" not in text
    path.write_text("arm,pulls,successes\nA,4000,800\nB,40,4\n")
    text = page("/upload").upload(path).go("Overview").text
    assert "\tPlain average\t" in text and "The estimates are not plain averages" in text


def test_the_tables_note_says_what_to_check(page):
    assert "\tcheck what changed" in page("/overview?demo=drift").text


def test_a_button_leaves_out_an_outage_and_the_verdict_says_so(page, tmp_path):
    log = daily(tmp_path / "log.csv", {"control": 0.041, "B": 0.042}, outage=(9, 10))
    tab = page("/upload").upload(log).go("Overview")
    assert "exclude=" not in tab.text
    tab.click("Leave out 9 to 10 Mar")
    assert "This leaves out 9 to 10 Mar." in tab.text
    assert saved(tab).pulls.tolist() == [48_000, 48_000]


def test_the_button_leaves_the_days_out_of_one_experiment_alone(page, tmp_path, monkeypatch):
    rates, log = {"control": 0.041, "B": 0.042}, tmp_path / "log.csv"
    tests = {
        name: pd.read_csv(daily(log, rates, outage=days))
        for name, days in (("hit", (9, 10)), ("spared", ()))
    }
    pd.concat(tests, names=["experiment"]).reset_index(0).to_csv(log, index=False)
    monkeypatch.setattr(served, "LOGS", {})
    served.add([log], {}, [])
    tab = page(page("/overview?log=log&group=hit").click("Leave out 9 to 10 Mar").address)
    assert "This leaves out 9 to 10 Mar." in tab.text and saved(tab).pulls.sum() == 96_000
    other = page(tab.address.replace("group=hit", "group=spared"))
    assert "This leaves out" not in other.text and saved(other).pulls.sum() == 112_000
    assert "This leaves out" not in tab.click(button(tab, "Undo in hit")).text

    tab = page("/upload").upload(log).go("Overview").set("Group", 0).click("Leave out 9 to 10 Mar")
    (tmp_path / "own.toml").write_bytes(tab.go("Upload").download("Save my settings"))
    verdicts = bc.analyze(bc.read_log(log, settings=tmp_path / "own.toml")).verdicts
    assert [each.scope for each in verdicts] == ["This leaves out 9 to 10 Mar.", ""]


@pytest.mark.parametrize("is_served", [False, True])
def test_a_button_allows_a_harm_and_can_be_undone(page, discount, is_served, monkeypatch):
    if is_served:
        monkeypatch.setattr(served, "LOGS", {})
        served.add([discount[0]], {}, [discount[1]])
    tab = page("/overview") if is_served else page("/upload").upload(*discount).go("Overview")
    assert "Keep control." in tab.text and "less revenue per visitor" in tab.text
    tab.click(button(tab, "Let revenue fall by up to"))
    assert "Ship B." in tab.text
    if is_served:
        assert "Ship B." in page(tab.address).text
    else:
        assert b"revenue:higher:" in tab.go("Upload").download("Save my settings")
    tab.go("Overview").click(button(tab, "Undo: Let revenue"))
    assert "Keep control." in tab.text


def test_a_demo_takes_the_options_that_need_no_file(page):
    tab = page("/overview?demo=inverted").click("Take less as better")
    assert "Less is better." in tab.text and tab.query["read_goal"] == "minimize"
    assert "no file to read again" in page("/overview?demo=winner&read_ignore=revenue").text
    plain, capped = (page(f"/overview?demo=discount{cap}") for cap in ("", "&read_cap=50"))
    assert saved(capped).rate.max() < 0.8 * saved(plain).rate.max()


def test_a_finished_test_is_offered_its_planned_end(page, tmp_path):
    log = daily(tmp_path / "log.csv", {"control": 0.041, "B": 0.042})
    tab = page("/upload").upload(log).go("Overview")
    assert "Keep running." in tab.text and "fixed before the test began" in tab.text
    tab.click("This test ran to its planned end: make the verdict final")
    assert "The test ended with no significant difference in sign-ups per visitor." in tab.text
    assert str(tab.widget("Planned end").value) == "2026-03-15"
    assert "Keep running." in tab.set("Planned end", None).text
    for demo in ("winner", "healthy"):  # it would change nothing, and a bandit has no end
        assert "fixed before the test began" not in page(f"/overview?demo={demo}").text


def test_the_plan_of_a_test_is_kept_in_its_link_and_on_other_pages(page):
    tab = page("/overview?demo=winner").set("Days of data before stopping", "28")
    assert "Wait 7 more days." in tab.text
    tab.set("Design", "thompson").set("Minimum share of each arm", 0.1)
    tab.set("Reward delay, in days", "2d").set("Planned split", "even")
    again = page(tab.go("Curves").go("Overview").address)
    settings = again.app.session_state.visit.drawn.log.bandit.leaderboard.settings
    assert settings == Settings(None, 28, 2 * 86_400, None, {}, "thompson", 0.1)
    assert "no arm “Z”" in tab.set("Planned split", "control=1, Z=1").text
    assert "“soon” for “ends”" in page("/overview?demo=winner&ends=soon").text


def test_a_settings_file_gives_the_controls_their_defaults(page, tmp_path):
    log = daily(tmp_path / "log.csv", {"control": 0.041, "B": 0.042})
    (tmp_path / "own.toml").write_text('ends = "2026-03-15"\n')
    tab = page("/upload").upload(log, tmp_path / "own.toml").go("Overview")
    assert str(tab.widget("Planned end").value) == "2026-03-15" and "test ended" in tab.text
    assert "Keep running." in tab.set("Planned end", None).text


def test_dates_are_picked_from_the_logs_own_days(page):
    tab = page("/overview?demo=reversal&dates_exclude=2026-03-04..2026-03-05")
    tab.choose("Since", "Tue 03 Mar 2026")
    tab.set("Leave out", [*tab.widget("Leave out").value, "2026-03-16"])
    assert "This leaves out all before 3 Mar, and 4 to 5 and 16 Mar." in tab.text
    assert tab.query["dates_exclude"] == "2026-03-04..2026-03-05, 2026-03-16"
    assert saved(tab).pulls.sum() == 17 * 24_000


def test_a_cap_is_offered_with_both_answers(page, tmp_path):
    rng = np.random.default_rng(2)
    is_b = np.arange(20_000) % 2
    revenue = (rng.random(len(is_b)) < 0.1 + 0.04 * is_b) * rng.lognormal(4, 0.4, len(is_b))
    revenue[1] = 20_000
    table = pd.DataFrame({"variant": np.where(is_b, "B", "control"), "revenue": revenue.round(2)})
    table.to_csv(tmp_path / "orders.csv", index=False)
    tab = page("/upload").upload(tmp_path / "orders.csv").go("Overview")
    assert "Keep running." in tab.text and "the answer is to ship B" in tab.text
    assert "Ship B." in tab.click("Cap at 99%").text


def test_a_bandit_is_compared_with_its_holdout(page, tmp_path):
    log = daily(tmp_path / "log.csv", {"holdout": 0.04, "red": 0.05, "blue": 0.05})
    assert "The bandit beats its holdout" in page("/upload").upload(log).go("Overview").text


def test_every_page_stops_at_a_planned_end(page, tmp_path):
    log = daily(tmp_path / "log.csv", {"control": 0.041, "B": 0.042})
    log.write_text(log.read_text() + "2026-03-15,A late one,4000,160\n")
    tab = page("/upload").upload(log).go("Overview").set("Planned end", date(2026, 3, 12))
    assert "This leaves out all after 12 Mar." in tab.text
    for name in ("Paths", "Distances", "Curves", "What if"):
        assert tab.go(name).charts and "A late one" not in str(tab.charts)
