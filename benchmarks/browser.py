"""The dashboard in Chromium, against a trivial Streamlit page with the same settings."""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, Page

from banditscope import warmup
from benchmarks import driving
from benchmarks.harness import Row
from benchmarks.logs import log_of, write

PAGES = ("Overview", "Paths", "Distances", "Curves", "What if")
# A page, and two settings to alternate between.
SETTINGS = (
    ("Paths", "Linear", "Log"),
    ("Paths", "Rate and evidence", "α and β"),
    ("Distances", "Euclidean", "Exact"),
    ("Curves", "Own pulls", "Step"),
)
SLIDERS = (("Overview", "Risk you can accept"), ("Paths", "Window"))

# From the release of the mouse to the first frame in which the page has run and changed.
_STOPWATCH = """() => {
    const charts = () => [...document.querySelectorAll('[data-testid=stPlotlyChart]')];
    const data = () => charts().map(chart => chart.querySelector('.js-plotly-plot')?._fullData);
    const words = () => [...document.querySelectorAll('.notice')].map(p => p.textContent).join();
    const app = document.querySelector('[data-testid=stApp]');
    const [dataBefore, wordsBefore] = [data(), words()];
    window.elapsed = new Promise((stop, fail) => addEventListener('pointerup', event => {
        const look = () => {
            const now = data();
            const changed = now.some(each => !dataBefore.includes(each)) || words() !== wordsBefore;
            const ran = app.dataset.testScriptState === 'notRunning'
                && !document.querySelector('[data-stale=true]');
            if (changed && ran && now.every(each => each?.length))
                stop((performance.now() - event.timeStamp) / 1000);
            else requestAnimationFrame(look);
        };
        requestAnimationFrame(look);
        setTimeout(() => fail('the page never changed'), 30000);
    }, { capture: true, once: true }));
}"""


def trivial(folder: Path) -> AbstractContextManager[driving.Server]:
    here, port = Path(__file__).parent, driving.free_port()
    shutil.copytree(here.parent / ".streamlit", folder / ".streamlit", dirs_exist_ok=True)
    script = shutil.copy(here / "trivial_page.py", folder)
    flags = ["--server.port", str(port), "--server.headless", "true"]
    return driving.listening([sys.executable, "-m", "streamlit", "run", str(script), *flags], port)


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 1000})
    page.set_default_timeout(driving.PATIENCE_MS)
    return page


def opened(browser: Browser, url: str) -> Page:
    page = new_page(browser)
    page.goto(url)
    driving.settle(page)
    return page


def timed(page: Page, act: Callable[[], None]) -> float:
    page.evaluate(_STOPWATCH)
    act()
    elapsed: float = page.evaluate("window.elapsed")
    driving.settle(page)
    return elapsed


def drag(page: Page, label: str, share: float) -> None:
    """Lets go of a slider's handle at a share of its length."""
    slider = page.get_by_test_id("stSlider").filter(has_text=label).first
    slider.scroll_into_view_if_needed()
    track = slider.bounding_box()
    handle = slider.get_by_test_id("stSliderThumbValue").first.locator("..").bounding_box()
    assert track and handle
    level = handle["y"] + handle["height"] / 2
    page.mouse.move(handle["x"] + handle["width"] / 2, level)
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], level)
    page.mouse.up()


def slider_seconds(page: Page, label: str, moves: int = 11) -> float:
    """Each move goes to a new value, so that nothing is remembered."""
    shares = [0.2 + 0.6 * (move * 0.382 % 1) for move in range(moves)]
    return median(timed(page, partial(drag, page, label, share)) for share in shares)


def link(page: Page, title: str) -> Locator:
    return page.get_by_test_id("stTopNavLink").get_by_text(title, exact=True).last


def first_chart_seconds(
    browser: Browser, start: Callable[[], AbstractContextManager[driving.Server]], path: str = ""
) -> float:
    with new_page(browser) as page:
        began = time.perf_counter()
        with start() as server:
            page.goto(server.url + path, wait_until="commit")
            page.wait_for_function("document.querySelector('.js-plotly-plot .main-svg')")
            return time.perf_counter() - began


def starts(browser: Browser, folder: Path) -> Iterator[Row]:
    def uncompiled() -> AbstractContextManager[driving.Server]:
        return driving.dashboard(env={"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)})

    def best(start: Callable[[], AbstractContextManager[driving.Server]], path: str = "") -> float:
        return min(first_chart_seconds(browser, start, path) for _ in range(3))

    baseline = best(partial(trivial, folder))
    yield ratio("Start to first chart", best(driving.dashboard), baseline, 1.5)
    yield ratio("Very first start to first chart", best(uncompiled), baseline, 1.5)
    for path in ("/simulate", "/overview"):
        yield ratio(f"Start to a deep link, {path}", best(driving.dashboard, path), baseline)


def sliders(browser: Browser, folder: Path, server: driving.Server) -> Iterator[Row]:
    with trivial(folder) as plain, opened(browser, plain.url) as page:
        baseline = slider_seconds(page, "Slope")
    with opened(browser, f"{server.url}/simulate") as page:
        yield ratio("Slider to chart, all policies", slider_seconds(page, "Mean of A"), baseline, 3)
    for name, query in {"as it opens": "", "10 arms": "?arms=10", "180 days": "?days=180"}.items():
        with opened(browser, f"{server.url}/plan{query}") as page:
            seconds = slider_seconds(page, "Baseline rate", 5)
            yield ratio(f"Slider to chart, a plan {name}", seconds, baseline)


def view_seconds(page: Page) -> dict[str, float]:
    """Visiting a page for the first time is told apart: it is the one that passes over the log."""
    visits: dict[str, list[float]] = {title: [] for title in PAGES}
    for _ in range(4):
        for title in PAGES:
            visits[title].append(timed(page, link(page, title).click))
    times = {f"first visit to {title}": each[0] for title, each in visits.items()}
    times |= {f"back to {title}": median(each[1:]) for title, each in visits.items()}
    for title, *labels in SETTINGS:
        link(page, title).click()
        driving.settle(page)
        buttons = [page.get_by_text(label, exact=True).first for label in labels * 2]
        times[f"{title}, {labels[0]}"] = median(timed(page, each.click) for each in buttons)
    for title, label in SLIDERS:
        link(page, title).click()
        driving.settle(page)
        if title == "Overview":
            page.get_by_text("Risk and test plan").click()
        times[f"{title}, {label}"] = slider_seconds(page, label, 5)
    return times


def large_logs(browser: Browser, server: driving.Server, logs: Mapping[str, Path]) -> Iterator[Row]:
    with opened(browser, f"{server.url}/") as page:
        demo = view_seconds(page)
    for name, path in logs.items():
        with opened(browser, f"{server.url}/upload") as page:
            began = time.perf_counter()
            page.locator("input[type=file]").set_input_files(path)
            page.wait_for_function("location.search.includes('source=upload')")
            yield Row(f"{name}: upload and read", time.perf_counter() - began, "s")
            driving.settle(page)
            for action, seconds in view_seconds(page).items():
                yield ratio(f"{name}: {action}", seconds, demo[action], 2)


def ratio(name: str, seconds: float, baseline: float, at_most: float | None = None) -> Row:
    detail = f"{seconds:.2f} s against {baseline:.2f} s"
    return Row(name, seconds / baseline, "×", at_most=at_most, detail=detail)


def run() -> Iterator[Row]:
    warmup.fill_cache()
    with tempfile.TemporaryDirectory() as name, driving.chromium() as browser:
        folder = Path(name)
        yield from starts(browser, folder)
        logs = {
            "2M states": write(log_of("states", 2_000_000), folder / "states.jsonl"),
            "2M events, 5,000 arms": write(log_of("events", 2_000_000, 5000), folder / "many.csv"),
        }
        with driving.dashboard() as server:
            with opened(browser, server.url) as page:
                page.wait_for_timeout(10_000)  # the server loads its kernels
            yield from sliders(browser, folder, server)
            yield from large_logs(browser, server, logs)
