"""What a visitor chose, or was shown, stays until they change it."""

from pathlib import Path

import pytest

from banditscope.dashboard.widgets import navigation

TWO = Path(__file__).parent / "fixtures" / "two-experiments.csv"
COMPLAINT = "not quite what the link asked for"


def expand(visitor, section):
    visitor.app.session_state["sections"][section] = True
    visitor.app.session_state[f"section-{section}"] = True
    return visitor.run()


def show(visitor, *source):
    return visitor.set("Showing", source)


def test_the_policy_on_show_stays_when_another_takes_the_lead(page):
    visitor = expand(page("/simulate?preset=evenings").set("View", "run"), "ucb1-0")
    pull = visitor.query["sim_pull"]
    assert visitor.query["sim_policy"] == "3" and "UCB1 does best" in visitor.text
    visitor.set("Bonus size", 5)
    assert "ε-greedy (ε 0.15) does best" in visitor.text
    assert (visitor.query["sim_policy"], visitor.query["sim_pull"]) == ("3", pull)
    assert visitor.download("Event log") == page(visitor.address).download("Event log")
    assert visitor.go("Home").go("Simulate").query["sim_policy"] == "3"


def test_the_policy_of_the_log_pages_stays_when_policies_come_and_go(page):
    visitor = page("/paths?means=0.2,0.6&horizon=50&policies=random,epsilon-greedy,ucb1")
    visitor.go("Simulate").set("Add a policy", "thompson").click("Remove")
    assert "Run 1 of UCB1" in visitor.go("Paths").text


@pytest.mark.parametrize("button", ["See the verdict", "See the paths"])
def test_the_buttons_of_upload_keep_what_was_left_out(page, button):
    visitor = expand(page("/upload").click("Try a sample").go("Overview"), "dates")
    day = visitor.widget("Leave out").placeholder.split("..")[-1]
    before = visitor.set("Leave out", day).app.session_state.visit.drawn.log.source
    assert before is not visitor.app.session_state.visit.upload
    visitor.go("Upload").click(button)
    assert visitor.app.session_state.visit.drawn.log.source is before
    assert COMPLAINT not in visitor.text


def test_each_log_keeps_its_settings_while_another_is_showing(page):
    visitor = page("upload").upload(TWO).go("Overview").set("Group", 0).choose("Control", "B")
    before = visitor.set("Risk you can accept", 0.01).text
    demo = show(visitor, "demo", "drift").query
    assert demo == page("/overview?demo=drift").query
    demo = visitor.set("Risk you can accept", 0.02).query
    assert show(visitor, "upload", "").text == before
    assert show(visitor, "demo", "drift").query == demo


def test_a_new_upload_inherits_nothing_from_one_that_was_not_showing(page):
    visitor = page("upload").upload(TWO).go("Overview").set("Group", 0).choose("Control", "B")
    show(visitor, "demo", "drift").go("Upload").upload(TWO).go("Overview")
    assert visitor.app.session_state.visit.view.settings == {}


def test_a_plan_keeps_a_baseline_for_each_kind_of_reward(page):
    visitor = page("/plan?baseline=0.1&tolerance=0.001&days=7&runs=20")
    rates = visitor.query
    amounts = visitor.set("Rewards", True).set("Baseline amount", 50).query
    assert "tolerance" not in amounts
    assert visitor.set("Rewards", False).query == rates
    assert visitor.set("Rewards", True).query == amounts


def test_the_baseline_of_an_upload_does_not_come_back_in_a_public_plan(page):
    visitor = page("/upload").click("Try a sample").go("Overview").click("Plan from this log")
    visitor.set("Rewards", True).open("/plan?sd=5&days=7&runs=20")
    expected = page("/plan?days=7&runs=20").query["baseline"]
    assert visitor.set("Rewards", False).query["baseline"] == expected


def test_the_address_of_a_run_that_never_ended_opens_without_complaint(page, monkeypatch):
    visitor = page("/simulate?means=0.2,0.6&horizon=50&runs=5").set("Log scale for pulls", True)
    with monkeypatch.context() as cut_short:
        cut_short.setattr(navigation, "write_address", lambda state, entry: entry)
        left_behind = visitor.set("View", "sweep").address
    assert "sim_log" in left_behind
    for returned in (visitor.go("Home").open(left_behind), page(left_behind)):
        assert COMPLAINT not in returned.text and returned.query["sim_view"] == "sweep"
        assert not {"draft", "sim_log"} & returned.query.keys()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda tab: tab.widget("Mean of A").set_value(0.5), {"means": "0.5,0.6"}),
        (lambda tab: tab.widget("Policy").set_value("1"), {"sim_policy": "1"}),
        (lambda tab: tab.widget("Next pull").click(), {"sim_pull": "10"}),
    ],
    ids=["slider", "list", "button"],
)
def test_a_restarted_server_takes_the_first_change_of_an_open_tab(page, change, expected):
    tab = page("/simulate?means=0.2,0.6&horizon=50&runs=5&sim_view=run&sim_policy=2&sim_pull=9")
    before = tab.query
    change(tab)
    assert tab.run_on_a_restarted_server().query == before | expected


def test_a_second_click_on_remove_removes_no_second_policy(page):
    visitor = page("/simulate?horizon=50&runs=5&policies=epsilon-greedy,ucb1,thompson")
    expand(visitor, "ucb1-0").widget("Remove").click()
    click = visitor.app._tree.get_widget_states()
    assert visitor.run(click).run(click).query["policies"] == "ucb1,thompson"


@pytest.mark.parametrize(("arms", "first"), [(15, "K"), (4, "A")])
def test_the_sliders_of_a_change_stay_when_arms_are_taken_away(page, arms, first):
    means = ",".join(str(arm / 50) for arm in range(25))
    visitor = page(f"/simulate?means={means}&change=abrupt&horizon=50&runs=2")
    expand(expand(visitor, "kind"), "conditions").set("Sliders for arms", 20).set("Arms", arms)
    assert f"Mean of {first}" in visitor.text and f"{first} changes to" in visitor.text
