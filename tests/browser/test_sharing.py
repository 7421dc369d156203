"""Links restore what the sender saw, on a server that has never seen them."""

from urllib.parse import parse_qsl, urlsplit

import pytest

COMPLAINT = "not quite what the link asked for"
PAGES = ("", "simulate", "plan", "upload", "overview", "paths", "distances", "curves", "what-if")

# Where each sender starts, and what they change.
SENDERS = {
    "": ("/", lambda tab: tab),
    "simulate": (
        "/simulate?preset=winner-changes",
        lambda tab: tab.nudge("Mean of A").nudge("Runs").click("Run to run"),
    ),
    "plan": ("/plan?days=21", lambda tab: tab.nudge("Baseline rate").nudge("Visitors a day")),
    "upload": ("/upload", lambda tab: tab),
    "overview": (
        "/overview?demo=drift",
        lambda tab: (
            tab.click("Risk and test plan")
            .nudge("Risk you can accept")
            .click("Serving")
            .choose("Served by", "Thompson sampling")
        ),
    ),
    "paths": (
        "/paths",
        lambda tab: tab.choose("Arms", "10% off").click("Linear").nudge("Window", "PageUp"),
    ),
    "distances": ("/distances?demo=starved", lambda tab: tab.click("Euclidean").click("Name")),
    "curves": (
        "/curves?preset=evenings",
        lambda tab: tab.choose("Policy", "Random").click("Own pulls").click("First order"),
    ),
    "what-if": ("/what-if?demo=propensities", lambda tab: tab),
}


def seen(tab):
    return tab.query, tab.charts, tab.page.locator(".lead").all_inner_texts()


@pytest.mark.parametrize("page", PAGES)
def test_a_link_is_the_first_request_to_a_fresh_server(page, tab, new_tab, fresh_server):
    start, change = SENDERS[page]
    link = change(tab.open(start)).share_link()
    assert dict(parse_qsl(urlsplit(link).query, keep_blank_values=True)) == tab.query
    with fresh_server() as fresh:
        receiver = new_tab(fresh).open(link.removeprefix(tab.server.url))
        assert urlsplit(receiver.page.url).path == f"/{page}"
        assert seen(receiver) == seen(tab)
        assert receiver.page.locator(".lead").count() == 1
        title = page.replace("-", " ").capitalize() or "Home"
        receiver.go("Curves" if page != "curves" else "Paths").go(title)
        assert seen(receiver) == seen(tab)
        assert COMPLAINT not in receiver.text
        assert all(url.startswith((fresh.url, "data:", "blob:")) for url in receiver.requests)


def test_back_undoes_a_change(tab):
    before = seen(tab.open("/distances"))
    assert seen(tab.click("Euclidean")) != before
    tab.page.go_back()
    assert seen(tab.settle()) == before


def test_the_gallery_opens_presets_and_demos(tab):
    assert tab.open("/").charts
    assert tab.click("The leader dies").query["demo"] == "drift"
    assert tab.go("Home").click("Eighty evenings").query["seed"] == "7"
