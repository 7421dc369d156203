"""A phone, driven by the touch events of a real screen."""

import pytest

SCREEN = {"width": 390, "height": 700}
SCROLLED = "document.querySelector('[data-testid=stMain]').scrollTop"
RANGES = """[...document.querySelectorAll('.js-plotly-plot')].map(
    ({_fullLayout: {xaxis, yaxis}}) => [xaxis.range, yaxis.range])"""


@pytest.fixture
def phone(new_tab, server):
    tab = new_tab(server, has_touch=True, is_mobile=True)
    tab.page.set_viewport_size(SCREEN)
    return tab


def touch(tab, *points):
    """One finger goes down on the first point, passes the others, and lifts."""
    devtools = tab.page.context.new_cdp_session(tab.page)
    for number, (x, y) in enumerate(points):
        kind = "touchMove" if number else "touchStart"
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    devtools.detach()


def plot_in_view(tab):
    area = tab.page.locator(".nsewdrag").first
    area.evaluate("area => area.scrollIntoView({block: 'center'})")
    return area.bounding_box()


def is_on_screen(box):
    return box["y"] >= 0 and box["y"] + box["height"] <= SCREEN["height"]


@pytest.mark.parametrize("view", ["paths", "distances", "overview"])
def test_a_swipe_over_a_chart_scrolls_the_page(phone, view):
    box = plot_in_view(phone.open(f"/{view}?demo=healthy"))
    ranges, scrolled = phone.page.evaluate(RANGES), phone.page.evaluate(SCROLLED)
    x, y = box["x"] + box["width"] / 3, box["y"] + 0.8 * box["height"]
    touch(phone, *((x + 4 * move, y - 12 * move) for move in range(11)))
    phone.page.wait_for_function(f"{SCROLLED} > {scrolled + 60}", timeout=10_000)
    assert phone.settle().page.evaluate(RANGES) == ranges
    assert "Double-" not in phone.text and phone.query.get("view") != "pair"


def test_a_double_tap_opens_no_pair_and_a_single_one_does(phone):
    box = plot_in_view(phone.open("/distances?demo=healthy"))
    point = {"x": box["x"] + 0.9 * box["width"], "y": box["y"] + 0.1 * box["height"]}
    ranges = phone.page.evaluate(RANGES)
    devtools = phone.page.context.new_cdp_session(phone.page)
    devtools.send("Input.synthesizeTapGesture", {**point, "tapCount": 2, "duration": 10})
    phone.page.wait_for_timeout(600)
    assert phone.settle().query.get("view") != "pair"
    assert phone.page.evaluate(RANGES) == ranges
    touch(phone, tuple(point.values()))
    phone.page.wait_for_url(lambda _: phone.query.get("view") == "pair")


def test_a_tap_on_a_line_still_gives_its_value(phone):
    plot_in_view(phone.open("/curves?demo=healthy"))
    end = phone.page.locator(".shapelayer path").first.bounding_box()
    touch(phone, (end["x"] - 30, end["y"]))
    assert "entropy" in phone.page.locator(".hovertext").first.text_content()


@pytest.mark.parametrize("view", ["paths", "distances"])
def test_play_brings_its_chart_on_screen(phone, view):
    button = phone.open(f"/{view}?demo=drift").page.get_by_role("button", name="Play")
    button.evaluate("button => button.scrollIntoView({block: 'end'})")
    assert not is_on_screen(phone.page.locator(".nsewdrag").first.bounding_box())
    button.tap()
    phone.page.wait_for_function("document.querySelector('[role=timer]')?.textContent")
    for part in (".film canvas", ".film p"):
        assert is_on_screen(phone.page.locator(part).bounding_box())


def test_the_result_of_an_answer_on_upload_is_on_screen(phone, tmp_path):
    log = "date,arm,pulls,successes\n2026-01-01,a,10,1\n2026-01-02,a,25,3\n"
    (tmp_path / "log.csv").write_text(log, "utf-8")
    phone.open("/upload").upload(tmp_path / "log.csv")
    button = phone.page.get_by_role("button", name="Read it this way")
    button.evaluate("button => button.scrollIntoView({block: 'center'})")
    phone.page.evaluate(f"{SCROLLED} += 200")
    assert not is_on_screen(phone.page.locator(".lead").bounding_box())
    button.tap()
    result = phone.settle().page.locator(".lead")
    assert result.inner_text().startswith("Read 2 rows") and is_on_screen(result.bounding_box())


def test_a_report_fits_the_screen_and_a_swipe_over_its_chart_scrolls(phone, tmp_path):
    report = tmp_path / "report.html"
    report.write_bytes(
        phone.open("/overview?demo=drift").click("Share").download("Download the report")
    )
    phone.page.goto(report.as_uri())
    phone.page.get_by_text("How the beliefs moved").click()
    phone.page.locator("details .nsewdrag").first.wait_for()
    assert phone.page.evaluate("document.documentElement.scrollWidth") <= SCREEN["width"]
    box = plot_in_view(phone)
    ranges, scrolled = phone.page.evaluate(RANGES), phone.page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 3, box["y"] + 0.8 * box["height"]
    touch(phone, *((x + 4 * move, y - 12 * move) for move in range(11)))
    phone.page.wait_for_function(f"scrollY > {scrolled + 60}", timeout=10_000)
    assert phone.page.evaluate(RANGES) == ranges
