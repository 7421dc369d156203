"""`python -m benchmarks.screenshots` retakes the pictures in docs/, by the guide's own steps."""

import base64
from pathlib import Path

from playwright.sync_api import Browser, Page

from banditscope.demos.samples import SAMPLES
from benchmarks import driving

FOLDER = Path(__file__).parents[1] / "docs" / "images"
WIDTH, HEIGHT = 1280, 800


def visit(browser: Browser, address: str, width: int = WIDTH) -> Page:
    page = browser.new_page(viewport={"width": width, "height": HEIGHT})
    page.goto(address)
    driving.settle(page)
    return page


def upload(browser: Browser, url: str, *names: str) -> Page:
    page = visit(browser, url + "/upload")
    files = [{"name": name, "mimeType": "text/plain", "buffer": SAMPLES[name]()} for name in names]
    page.locator("input[type=file]").set_input_files(files)
    return press(page, "See the verdict")


def press(page: Page, text: str) -> Page:
    page.get_by_text(text, exact=True).first.click(timeout=driving.PATIENCE_MS)
    driving.settle(page)
    page.mouse.move(0, 0)
    driving.settle(page)  # a chart's toolbar fades
    return page


def save(page: Page, name: str, height: int = HEIGHT) -> None:
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": height}
    page.screenshot(path=FOLDER / f"{name}.png", clip=clip)


def guide(browser: Browser, url: str) -> None:
    page = upload(browser, url, "bandit_state.jsonl")
    save(press(page, "Paths"), "state-file")

    page = upload(browser, url, "checkout_test.csv")
    save(page, "judge")
    save(press(page, "Plan from this log"), "plan")

    page = upload(browser, url, "banner_daily.csv", "banner.toml")
    heading = page.get_by_role("heading", name="What to serve next")
    heading.evaluate("each => { each.style.scrollMarginTop = '80px'; each.scrollIntoView(); }")
    save(page, "nightly", 460)

    page = upload(browser, url, "ad_events.csv")
    save(press(page, "What if"), "what-if", 630)


def lead(browser: Browser, url: str) -> None:
    """The README's picture: a verdict beside the paths, each without the sidebar."""
    halves = ""
    for address in ("/overview?demo=winner", "/paths?demo=healthy"):
        page = visit(browser, url + address, 1100)
        shot = page.get_by_test_id("stMain").screenshot()
        halves += f'<img src="data:image/png;base64,{base64.b64encode(shot).decode()}">'
    page.set_content(f'<body style="margin: 0; display: flex; width: max-content">{halves}')
    page.locator("body").screenshot(path=FOLDER / "lead.png")


if __name__ == "__main__":
    with driving.dashboard() as server, driving.chromium() as browser:
        guide(browser, server.url)
        lead(browser, server.url)
