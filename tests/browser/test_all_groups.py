from pathlib import Path

TWELVE = Path(__file__).parents[1] / "banditscope" / "fixtures" / "twelve-experiments.csv"
ROW_HEIGHT = 35
NAMES_X = 225


def click_row(tab, row, x=110):
    """The grid is a canvas. Row 0 is its heading."""
    position = {"x": x, "y": ROW_HEIGHT * (row + 0.5)}
    tab.page.get_by_test_id("stDataFrame").first.click(position=position, delay=80)
    return tab.settle()


def test_a_row_opens_its_group_also_once_the_table_is_sorted(tab):
    tab.open("/upload").upload(TWELVE).go("Overview")
    assert click_row(tab, 1).page.locator("h2").first.inner_text() == "pricing"
    tab.page.get_by_role("button", name="All 12 experiments").click()
    click_row(tab.settle(), 0, x=NAMES_X)
    assert click_row(tab, 1).page.locator("h2").first.inner_text() == "banner"
    tab.page.get_by_role("button", name="All 12 experiments").click()
    tab.settle().page.get_by_test_id("data-grid-canvas").focus()
    tab.page.keyboard.press("ArrowDown")
    tab.page.wait_for_timeout(300)
    assert "Worst first" in tab.settle().text
    click_row(tab, 0, x=NAMES_X)
    assert click_row(tab, 2, x=32).page.locator("h2").first.inner_text() == "checkout"
    assert "Group: checkout, one of 12." in tab.go("What if").text
