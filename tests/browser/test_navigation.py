"""Second clicks: what a visitor did is what they get, and one Back undoes it."""

import re

import pytest

COMPLAINT = "not quite what the link asked for"


def seen(tab):
    return tab.page.url, tab.charts, tab.page.locator(".lead, .notice").all_inner_texts()


def back(tab):
    tab.page.go_back()
    return tab.settle()


def picked(tab, label):
    return tab.page.get_by_role("combobox", name=label, exact=True).input_value()


@pytest.mark.parametrize(
    "cards", [("Eighty evenings", "Click rates"), ("The leader dies", "A starved arm")]
)
def test_a_card_opens_its_own_page_the_second_time(tab, cards):
    first = seen(tab.open("/").click(cards[0]))
    assert tab.query["end"] == "1"
    assert seen(tab.go("Home").click(cards[1])) != first
    assert seen(tab.go("Home").click(cards[0])) == first


def test_back_retraces_a_lesson_step_by_step(tab):
    trail = [seen(tab.open("/"))]
    for label in ("Eighty evenings", "Watch UCB1 choose", "Next pull", "Open in the Fisher views"):
        trail.append(seen(tab.click(label)))
    trail.append(seen(tab.go("Distances")))
    for earlier in trail[-2::-1]:
        assert seen(back(tab)) == earlier and COMPLAINT not in tab.text


def test_back_during_a_slow_run_undoes_only_the_action_that_began_it(tab):
    tab.open("/simulate?means=0.04,0.05&horizon=40000&runs=1&policies=top-two-thompson")
    before = seen(tab.nudge("Mean of B"))
    tab.page.get_by_role("slider", name="Runs").first.press("End")
    tab.page.get_by_text("Simulating:").wait_for()
    assert tab.query["runs"] == "10000"
    assert not tab.page.get_by_role("button", name="Stop").count()
    assert seen(back(tab)) == before


def test_a_picker_follows_the_policy_that_is_drawn(tab):
    tab.page.set_viewport_size({"width": 1440, "height": 2000})
    tab.open("/simulate?sim_view=run&sim_policy=2").nudge("ε, the share of random pulls")
    assert picked(tab, "Policy") == "ε-greedy (ε 0.15)"
    assert tab.click("Next pull").query["sim_policy"] == "2"
    charts = tab.choose(re.compile("^Policy$"), "UCB1").charts
    assert tab.click("Remove").query["policies"] == "random,ucb1,thompson"
    assert (picked(tab, "Policy"), tab.charts[0]) == ("UCB1", charts[0])


def test_a_refused_entry_stays_beside_its_reason_on_a_phone(tab):
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.open("/simulate").page.get_by_test_id("stExpandSidebarButton").click()
    box = tab.click("Number and kind of arms").page.get_by_label("Exact means", exact=True)
    box.fill("4, 5")
    box.press("Enter")
    sidebar = tab.settle().page.get_by_test_id("stSidebar")
    assert "write 4%" in sidebar.get_by_role("alert").inner_text()
    assert box.input_value() == "4, 5"
    box.fill("4%, 5%,")
    box.press("Enter")
    assert tab.settle().query["means"] == "0.04,0.05"
    assert not sidebar.get_by_role("alert").count()
    assert not tab.page.locator(".modebar").first.is_visible()


def test_back_to_a_sweep_that_was_left_running_is_no_faulty_link(tab):
    tab.open("/simulate?horizon=5000&runs=500&policies=top-two-thompson&sim_log=on")
    tab.page.get_by_text("Sweep", exact=True).click()
    tab.page.get_by_text("Simulating:").wait_for()
    tab.go("Home")
    assert back(tab).query["sim_view"] == "sweep" and "draft" not in tab.query
    assert COMPLAINT not in tab.text and tab.charts


def test_a_double_click_removes_one_policy(tab):
    tab.page.set_viewport_size({"width": 1440, "height": 2000})
    tab.open("/simulate?policies=thompson,thompson,thompson&p2.alpha=2&p3.alpha=3")
    tab.page.get_by_role("button", name="Remove").first.hover()
    for count in (1, 2):  # slowly, so that the next button has taken the place of the first
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        tab.settle()
    assert tab.query["policies"] == "thompson,thompson" and tab.query["p2.alpha"] == "3"
    assert tab.click("Remove").query["policies"] == "thompson"


@pytest.mark.parametrize("first_change", ["slider", "page"])
def test_an_open_tab_carries_on_after_a_restart(fresh_server, new_tab, first_change):
    with fresh_server() as server:
        tab = new_tab(server).open("/simulate?means=0.2,0.6&runs=5").nudge("Mean of B")
    connected = tab.page.locator("[data-test-connection-state=CONNECTED]")
    connected.wait_for(state="detached")
    with fresh_server() as tab.server:
        connected.wait_for()
        if first_change == "slider":  # at once, while the server is still drawing the page
            # The run that follows the reconnection can end before the slider's own begins.
            tab.nudge("Mean of A").page.wait_for_function("location.search.includes('0.21')")
            assert tab.settle().query["means"] == "0.21,0.61"
            assert tab.nudge("Mean of B").query["means"] == "0.21,0.62"
        else:
            assert "0.61" in tab.settle().go("Home").go("Simulate").query["means"]
