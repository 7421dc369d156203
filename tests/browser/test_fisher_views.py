"""What only a browser shows: the slider, pointing and tapping, labels at phone width, and Play."""

from itertools import combinations, pairwise
from pathlib import Path

import pytest

from banditscope.demos import DEMOS

NAMES = ".annotation:has(.annotation-arrow-g) .annotation-text"
LONG_NAMES = Path(__file__).parents[1] / "cases" / "dashboard" / "long-names.jsonl.gz"

# Counts the frames in which the canvas is cleared, and keeps each caption shown.
WATCH = """() => {
    window.film = {frames: [], captions: new Set()};
    const clear = CanvasRenderingContext2D.prototype.clearRect;
    CanvasRenderingContext2D.prototype.clearRect = function (...box) {
        if (this.canvas.closest('.film') && box[0] === 0) {
            film.frames.push(performance.now());
            film.captions.add(document.querySelector('[role=timer]').textContent);
        }
        clear.apply(this, box);
    };
}"""


@pytest.fixture
def phone(new_tab, server):
    tab = new_tab(server, has_touch=True, is_mobile=True)
    tab.page.set_viewport_size({"width": 390, "height": 1200})
    return tab


def lead(tab):
    return tab.page.locator(".lead").inner_text()


def picked(tab):
    """The arms whose whole paths show."""
    return tab.page.evaluate(
        """[...document.querySelectorAll('[data-part$="-path"]')]
            .filter(trace => getComputedStyle(trace).opacity > 0.5)
            .map(trace => trace.dataset.part.split('-')[0])"""
    )


def end_of(tab, arm):
    return tab.page.evaluate(
        """part => {
            const end = [...document.querySelectorAll('.scatterlayer .trace')]
                .find(trace => trace.__data__[0].trace.legendgroup === part)
                .getBoundingClientRect();
            return [end.x + end.width / 2, end.y + end.height / 2];
        }""",
        f"{arm}-end",
    )


def test_the_window_holds_across_pages_and_back(tab):
    tab.open("/paths?demo=healthy")
    tab.page.get_by_role("slider").first.press("PageUp")
    steps, opening = tab.settle().query["steps"], lead(tab).partition(":")[0]
    assert opening.startswith("From 4 Mar 2026")
    for title in ("Distances", "Curves"):
        assert lead(tab.go(title)).startswith(opening)
        assert tab.query["steps"] == steps
        assert tab.page.get_by_role("slider").count() == 2
    tab.page.go_back()
    assert lead(tab.settle()).startswith(opening)


def test_pointing_at_an_arm_picks_out_its_path(tab):
    tab.open("/paths?demo=healthy")
    assert picked(tab) == []
    tab.page.mouse.move(*end_of(tab, "arm1"))
    assert picked(tab) == ["arm1"]
    tab.page.mouse.move(5, 5)
    assert picked(tab) == []
    tab.page.locator(".annotation", has_text="Gift wrap").hover()
    assert picked(tab) == [f"arm{DEMOS['healthy'].history().arms.index('Gift wrap')}"]


def test_the_toolbar_covers_nothing_in_its_chart(tab):
    chart = tab.open("/distances?demo=healthy&view=pair").page.locator(".js-plotly-plot").first
    chart.hover()
    toolbar = chart.locator(".modebar").bounding_box()
    assert toolbar["y"] + toolbar["height"] <= chart.locator(".legend").bounding_box()["y"]
    middle = [toolbar["x"] + toolbar["width"] / 2, toolbar["y"] + toolbar["height"] / 2]
    assert tab.page.evaluate("at => !!document.elementFromPoint(...at).closest('.modebar')", middle)


def test_during_play_every_name_shows_and_none_covers_another(tab):
    tab.open("/upload").upload(LONG_NAMES).go("Paths")
    tab.page.evaluate(
        """() => { CanvasRenderingContext2D.prototype.fillText = function () {
            window.wrote ||= !!this.canvas.closest?.('.film');
        } }"""
    )
    tab.page.get_by_role("button", name="Play").click()
    tab.page.get_by_role("button", name="Pause").click()
    labels = tab.page.locator(NAMES).locator("visible=true")
    boxes = labels.evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")
    boxes.sort(key=lambda box: box["y"])
    assert len(boxes) == 6 and not tab.page.evaluate("window.wrote")
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))


def test_each_tap_picks_the_arm_or_the_cell_under_it(phone):
    phone.open("/paths?demo=healthy")
    for arm in ("arm1", "arm0"):
        phone.page.touchscreen.tap(*end_of(phone, arm))
        assert picked(phone) == [arm]

    names = phone.open("/distances?demo=healthy").charts[0][0]["x"]
    for row, column in ((0, 2), (4, 1)):
        box = phone.page.locator(".nsewdrag").first.bounding_box()
        x, y = (
            box["x"] + box["width"] * (column + 0.2) / 6,
            box["y"] + box["height"] * (row + 0.8) / 6,
        )
        phone.page.touchscreen.tap(x, y)
        phone.page.wait_for_url(lambda _: phone.query["view"] == "pair")
        assert (phone.settle().query["first"], phone.query["second"]) == (names[row], names[column])
        phone.click("Heatmap")


def test_on_a_phone_labels_are_whole_apart_and_leave_room_for_the_plot(tab):
    tab.open("/upload").upload(LONG_NAMES)
    for title in ("Paths", "Curves", "Distances"):
        tab.page.set_viewport_size({"width": 1440, "height": 1000})  # for the navigation
        tab.go(title)
        if title == "Distances":
            tab.click("Map")
        tab.page.set_viewport_size({"width": 390, "height": 1000})
        tab.page.wait_for_function("document.querySelector('.main-svg').clientWidth < 390")
        chart = tab.settle().page.locator(".js-plotly-plot").first
        labels = chart.locator(NAMES).all()
        assert len({label.text_content() for label in labels}) == len(labels) >= 6
        boxes = [
            label.evaluate("text => text.getBoundingClientRect().toJSON()") for label in labels
        ]
        assert all(0 <= box["x"] <= 390 - box["width"] for box in boxes)
        for a, b in combinations(boxes, 2):
            gaps = (
                max(a[at] - b[at] - b[size], b[at] - a[at] - a[size])
                for at, size in (("x", "width"), ("y", "height"))
            )
            assert max(gaps) > -2, (title, a, b)
        plot = chart.locator(".nsewdrag").bounding_box()
        assert min(plot["width"], plot["height"]) > 240


def test_plots_have_the_height_that_their_labels_were_placed_for_and_line_up(tab):
    sizes = """[...document.querySelectorAll('.js-plotly-plot')].map(({layout, _fullLayout}) =>
        [_fullLayout._size.h - (layout.height - layout.margin.t - layout.margin.b),
         _fullLayout._size.l])"""
    entropy, speed = tab.open("/curves?demo=frozen").page.evaluate(sizes)
    assert entropy == speed and entropy[0] == 0
    ((squeezed, _),) = tab.go("Paths").page.evaluate(sizes)
    assert squeezed == 0


@pytest.mark.parametrize("view", ["paths", "distances"])
def test_play_runs_through_the_window_in_the_browser(tab, view):
    tab.open(f"/{view}?demo=drift&steps=2026-03-10,2026-03-20")
    address = tab.page.url
    tab.page.evaluate(WATCH)
    tab.page.get_by_role("button", name="Play").click()
    tab.page.wait_for_function("film.frames.length >= 40")
    # The median gap, so that a busy machine's stalls do not count.
    gaps = tab.page.evaluate(
        "film.frames.slice(1).map((time, i) => time - film.frames[i]).sort((a, b) => a - b)"
    )
    assert gaps[len(gaps) // 2] <= 1000 / 20
    assert tab.page.evaluate("[...film.captions][0]") == "10 Mar 2026"

    tab.page.get_by_role("button", name="Pause").click()
    paused = tab.page.get_by_role("timer").inner_text()
    tab.page.wait_for_timeout(800)
    assert tab.page.get_by_role("timer").inner_text() == paused
    tab.page.get_by_role("button", name="Resume").click()
    if view == "distances":
        tab.page.get_by_role("button", name="Stop").click()
    tab.page.locator(".film").wait_for(state="detached")
    assert tab.page.url == address
