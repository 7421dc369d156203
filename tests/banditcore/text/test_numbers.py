from functools import partial

import pytest

from banditcore.text import numbers
from banditcore.text.rewards import difference_text

points = partial(difference_text, is_amount=False)


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [
        (numbers.percent, 0.04812345, "4.8%"),
        (numbers.percent, 0.000123, "0.012%"),
        (numbers.percent, 0.99934, "99.934%"),
        (numbers.percent, 0.09996, "10%"),
        (numbers.percent, 0, "0%"),
        (numbers.rate_text, 0.1243, "12.4%"),
        (numbers.chance, 1, ">99.9%"),
        (numbers.chance, 0.9962, "99.6%"),
        (numbers.chance, 0, "<0.1%"),
        (points, 0.0002, "0.02 points"),
        (points, 0.01, "1 point"),
        (points, 0.1, "10 points"),
        (numbers.count, 12345, "12,345"),
        (numbers.count, 17.84, "17.8"),
        (numbers.roughly, 43_210, "43,000"),
        (numbers.roughly, 999_999, "1 million"),
    ],
)
def test_numbers_keep_the_digits_that_matter(form, value, text):
    assert form(value) == text
