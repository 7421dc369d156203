"""A link that wakes a server with an empty compile cache, against its home page."""

import tempfile
import time
from collections.abc import Iterator
from urllib.parse import urlencode

from playwright.sync_api import Browser

from banditcore.planning.presets import PLAN_PRESETS
from banditcore.simulation.presets import PRESETS
from banditscope.demos import DEMOS
from benchmarks import driving
from benchmarks.browser import new_page, ratio
from benchmarks.harness import Row

TIMES_HOME = 3
LINKS = (
    *(f"/overview?demo={name}" for name in DEMOS),
    *(f"/simulate?preset={name}" for name in PRESETS),
    *(f"/plan?{urlencode(preset.settings)}" for preset in PLAN_PRESETS.values()),
    *(f"/{page}?demo=healthy" for page in ("paths", "distances", "curves")),
    "/what-if?demo=propensities",
)
# A log page can draw a chart long before its verdict is complete.
_DRAWN = """() => document.querySelector('.js-plotly-plot .main-svg')
    && document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'"""


def wait_seconds(browser: Browser, link: str) -> float:
    """From the start of the server until the page has run to its end and shows a chart."""
    with new_page(browser) as page, tempfile.TemporaryDirectory() as empty:
        began = time.perf_counter()
        with driving.dashboard(env={"NUMBA_CACHE_DIR": empty}) as server:
            page.goto(server.url + link, wait_until="commit")
            page.wait_for_function(_DRAWN, polling=50)
            return time.perf_counter() - began


def run() -> Iterator[Row]:
    with driving.chromium() as browser:
        for link in LINKS:
            home = wait_seconds(browser, "/")  # just before each, so that both meet the same load
            yield ratio(link[:60], wait_seconds(browser, link), home, TIMES_HOME)
