from hypothesis import given, settings
from hypothesis import strategies as st

from banditcore.text.names import listed, short_names


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.text("ab", max_size=40), max_size=30), st.integers(8, 24))
def test_short_names_fit_and_stay_distinct(names, length):
    short = short_names(names, length)
    assert max(map(len, short), default=0) <= length
    assert len(set(short)) == len(set(names))
    assert all(a == b for a, b in zip(names, short, strict=True) if len(a) <= length)


def test_short_names_show_where_the_names_differ():
    names = [
        f"https://example.com/offers/{kind}/landing/page/index.html" for kind in ("red", "sky")
    ]
    first, second = short_names(names, 24)
    assert "red" in first and "sky" in second


def test_names_that_read_as_prose_or_numbers_are_marked():
    assert listed(["7", "B", "free shipping"], True) == "Arm 7, B and “free shipping”"
    assert listed(list("ABCDEF")) == "A, B, C and 3 other arms"


def test_a_short_name_keeps_every_word_that_tells_it_from_its_rivals():
    variants = ["spring_v1_blue", "autumn_v1_blue", "spring_v2_blue", "spring_v1_green"]
    names = [f"homepage_hero_banner_2026_{variant}_desktop" for variant in variants]
    assert short_names(names, 32) == [f"homepage…{variant}_desktop" for variant in variants]


def test_a_long_name_with_no_rival_keeps_both_ends():
    name = "Get twenty percent off your first order when you sign up today"
    assert short_names([name], 32) == ["Get twenty percent…sign up today"]
