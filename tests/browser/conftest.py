import os
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest

from benchmarks import driving

VIEWPORT = {"width": 1440, "height": 1000}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two workers take the browser tests in turn, and each shares a browser and a server."""
    driven = (item for item in items if "browser" in item.fixturenames)
    for number, item in enumerate(driven):
        # These share a Firefox or an nginx as well.
        is_tied = {"firefox", "proxy"}.intersection(item.fixturenames)
        lane = "firefox" in is_tied if is_tied else number % 2
        item.add_marker(pytest.mark.xdist_group(f"browser-{lane:d}"))


class Tab:
    """One visitor. `page` is Playwright's."""

    def __init__(self, page, server):
        self.page, self.server, self.requests = page, server, []
        page.set_default_timeout(60_000)
        page.on("request", self.note_request)

    def note_request(self, request):
        self.requests.append(request.url)

    def leave(self):
        """Ends the visit, and clears the page of all but its cached scripts."""
        self.page.remove_listener("request", self.note_request)
        self.page.goto("about:blank")
        self.page.set_viewport_size(VIEWPORT)
        devtools = self.page.context.new_cdp_session(self.page)
        devtools.send("Page.resetNavigationHistory")
        stores = {"origin": self.server.url, "storageTypes": "cookies,local_storage"}
        devtools.send("Storage.clearDataForOrigin", stores)
        devtools.detach()

    def open(self, path):
        self.page.goto(self.server.url + path)
        return self.settle()

    def settle(self):
        driving.settle(self.page)
        assert "could not be drawn" not in self.text, self.server.log()
        return self

    def go(self, title):
        """Switches page as a visitor does, keeping the session."""
        self.page.get_by_test_id("stTopNavLink").get_by_text(title, exact=True).last.click()
        return self.settle()

    def click(self, text):
        self.page.get_by_text(text, exact=True).locator("visible=true").last.click()
        return self.settle()

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label).first
        box.scroll_into_view_if_needed()
        self.page.wait_for_timeout(200)  # a scroll would close the list
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        return self.settle()

    def nudge(self, label, key="ArrowRight"):
        self.page.get_by_role("slider", name=label).first.press(key)
        return self.settle()

    def upload(self, *paths):
        self.page.locator("input[type=file]").set_input_files(paths)
        self.page.wait_for_timeout(500)
        return self.settle()

    def download(self, label):
        with self.page.expect_download(timeout=driving.PATIENCE_MS) as started:
            self.page.get_by_role("button", name=label).first.click()
        return started.value.path().read_bytes()

    def share_link(self):
        self.page.locator(".st-key-share button").click()
        link = self.page.get_by_test_id("stPopoverBody").locator("code").inner_text()
        self.page.keyboard.press("Escape")
        return link.strip()

    @property
    def text(self):
        return self.page.locator("body").inner_text()

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query, keep_blank_values=True))

    @property
    def charts(self):
        """Each chart's traces, as plotly.js holds them."""
        return self.page.evaluate(
            """[...document.querySelectorAll('.js-plotly-plot')].map(chart => JSON.parse(
                JSON.stringify(chart.data, (key, value) => key[0] === '_' ? undefined : value)))"""
        )


@pytest.fixture(scope="session")
def browser():
    if driving.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with driving.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with driving.dashboard() as server:
        yield server


@pytest.fixture(scope="session")
def fresh_server(browser):
    """Starts a server for one test. All have one address, under which the scripts stay cached."""
    return partial(driving.dashboard, port=driving.free_port())


@pytest.fixture(scope="session")
def idle_pages(browser):
    """A page that has compiled Streamlit's scripts opens the dashboard in a third of the time."""
    return []


@pytest.fixture
def new_tab(browser, idle_pages):
    """Makes a visitor of a server. Each has a browser profile that no other visitor is using."""
    tabs = []

    def make(server, **options):
        if idle_pages and not options:
            page = idle_pages.pop()
        else:
            page = browser.new_context(viewport=VIEWPORT, **options).new_page()
        tabs.append((Tab(page, server), options))
        return tabs[-1][0]

    yield make
    for tab, options in reversed(tabs):
        if options or tab.page.is_closed():
            tab.page.context.close()
        else:
            tab.leave()
            idle_pages.append(tab.page)


@pytest.fixture
def tab(new_tab, server):
    return new_tab(server)
