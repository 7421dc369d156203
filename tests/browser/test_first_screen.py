import pytest

WORDS_ABOVE = """() => {
    const picture = document.querySelector('.lifts').innerText;
    const page = document.querySelector('[data-testid=stMain]').innerText;
    return page.slice(0, page.indexOf(picture)).trim().split(/\\s+/).length;
}"""


@pytest.mark.parametrize(
    "settings", ["demo=winner", "demo=drift&dates_exclude=2026-03-04,2026-03-06"]
)
def test_the_action_and_the_picture_are_on_the_first_screen(tab, settings):
    tab.page.set_viewport_size({"width": 1400, "height": 900})
    page = tab.open(f"/overview?{settings}").page
    action, picture = (page.locator(each).bounding_box() for each in (".verdict", ".lifts"))
    assert 0 < action["y"] < picture["y"] < picture["y"] + picture["height"] <= 900
    assert 10 < page.evaluate(WORDS_ABOVE) <= 60


@pytest.mark.parametrize("demo", ["winner", "guardrail", "reversal"])
def test_no_table_scrolls_sideways(tab, demo):
    tab.page.set_viewport_size({"width": 1400, "height": 900})
    tables = tab.open(f"/overview?demo={demo}").page.locator(".plain-table")
    hidden = tables.evaluate_all("all => all.map(each => each.scrollWidth - each.clientWidth)")
    assert hidden and not any(hidden)


def test_back_undoes_a_findings_button(tab):
    tab.open("/overview?demo=inverted").click("Take less as better")
    assert "Less is better." in tab.page.locator(".verdict").inner_text()
    tab.page.go_back()
    assert "Less is better." not in tab.settle().page.locator(".verdict").inner_text()
