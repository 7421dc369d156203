"""Navigation and the report in a real Firefox, over Marionette: Playwright needs its own build."""

import os
import shutil
import time

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from benchmarks import driving

FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)


class FirefoxTab:
    def __init__(self, marionette, downloads):
        self.marionette, self.downloads = marionette, downloads

    def evaluate(self, expression):
        return self.marionette.execute_script(f"return {expression}", sandbox=None)

    def wait_for(self, condition):
        deadline = time.monotonic() + driving.PATIENCE_MS / 1000
        while not (found := condition()):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.1)
        return found

    def after(self, act, *arguments):
        """What the page shows once `act` has taken effect."""
        act(*arguments)
        self.evaluate("window.idleSince = null")
        self.wait_for(lambda: self.evaluate(f"({driving.IDLE})()"))
        assert "could not be drawn" not in self.evaluate("document.body.innerText")
        return self.evaluate(
            """[location.href, ...[...document.querySelectorAll('.lead, .notice')]
                .map(each => each.textContent), JSON.stringify([...document
                .querySelectorAll('.js-plotly-plot')].map(chart => chart.data.length))]"""
        )

    def click(self, text):
        path = f"//*[self::a or self::button][.//*[text()='{text}']]"
        found = self.wait_for(lambda: self.marionette.find_elements(By.XPATH, path))
        [each for each in found if each.is_displayed()][-1].click()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if FIREFOX is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Firefox on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    marionette = Marionette(
        bin=FIREFOX,
        headless=True,
        port=driving.free_port(),
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
        prefs={"browser.download.folderList": 2, "browser.download.dir": str(folder)},
    )
    try:
        marionette.start_session()
        marionette.set_window_rect(width=1440, height=1200)
        yield FirefoxTab(marionette, folder)
    finally:
        marionette.cleanup()
        marionette.instance = None  # its profile cannot be removed once Python is shutting down


def test_back_forward_and_reload_retrace_each_action(firefox, server):
    trail = [firefox.after(firefox.marionette.navigate, server.url)]
    for label in ("Eighty evenings", "Watch UCB1 choose", "Open in the Fisher views", "Distances"):
        trail.append(firefox.after(firefox.click, label))
    assert len({address for address, *_ in trail}) == 5
    for earlier in trail[-2::-1]:
        assert firefox.after(firefox.evaluate, "history.back()") == earlier
    assert firefox.after(firefox.evaluate, "history.go(2)") == trail[2]
    assert firefox.after(firefox.marionette.refresh) == trail[2]


def test_the_downloaded_report_draws_every_chart(firefox, server):
    _, headline, *_ = firefox.after(
        firefox.marionette.navigate, f"{server.url}/overview?demo=drift"
    )
    firefox.click("Share")
    firefox.click("Download the report")
    report = firefox.downloads / "banditscope-report.html"
    firefox.wait_for(lambda: report.exists() and report.read_bytes().rstrip().endswith(b"</html>"))
    firefox.marionette.navigate(report.as_uri())
    decision = firefox.evaluate("document.querySelector('.decision').textContent")
    assert headline == decision.replace("\n", "")
    firefox.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    charts = firefox.marionette.find_elements(By.CSS_SELECTOR, ".chart")
    assert len(charts) >= 8
    for chart in charts:
        firefox.marionette.execute_script("arguments[0].scrollIntoView()", [chart])
        firefox.wait_for(lambda chart=chart: chart.find_elements(By.CSS_SELECTOR, ".main-svg path"))
