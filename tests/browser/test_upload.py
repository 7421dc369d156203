def test_a_dropped_log_is_questioned_read_and_corrected(tab, tmp_path):
    log = "date,arm,colour,pulls,successes\n2026-01-01,a,red,10,1\n2026-01-02,a,red,25,3\n"
    (tmp_path / "log.csv").write_text(log, "utf-8")
    tab.open("/upload").upload(tmp_path / "log.csv")
    assert "Are the counts running totals" in tab.text and "a 11.4% of 35" in tab.text
    assert "as running totals" in tab.click("Read it this way").text
    tab.choose("colour", "Arm").click("Read again")
    assert "banditscope analyze log.csv --arm colour --cumulative" in tab.text
    assert b'"red",25' in tab.download("CSV")


def test_saved_settings_answer_the_questions_of_the_next_export(tab, tmp_path):
    def export(name, days):
        rows = (f"2026-01-0{day},a,{10 * day},{3 * day},{day}\n" for day in range(1, days + 1))
        (tmp_path / name).write_text("date,arm,views,clicks,orders\n" + "".join(rows), "utf-8")
        return tmp_path / name

    assert "Question 2 of 2" in tab.open("/upload").upload(export("week-1.csv", 2)).text
    tab.page.get_by_test_id("stRadio").get_by_text("orders", exact=True).click()
    tab.click("Read it this way")
    (tmp_path / "saved.toml").write_bytes(tab.download("Save my settings"))
    assert "Question" in tab.upload(export("week-2.csv", 3)).text
    tab.upload(tmp_path / "week-2.csv", tmp_path / "saved.toml")
    assert "Read 3 rows of CSV as running totals (“views”, “orders”)" in tab.text
    assert "more than one way" not in tab.text
