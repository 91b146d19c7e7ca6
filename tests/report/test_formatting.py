import math

import pytest

from foreproof.report.formatting import format_list, format_number, format_percent


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((1234567.8,), "1,234,568"),
        ((-0.0123456,), "−0.01235"),
        ((1e9 + 0.374, 2, 0.26), "1,000,000,000.37"),
        ((-0.001, 2, 50.0), "0"),
        ((5.25e-11,), "5.25e−11"),
        ((math.nan,), "–"),
    ],
)
def test_a_number_is_rounded_to_the_significant_digits_of_its_scale(arguments, expected):
    assert format_number(*arguments) == expected


def test_a_fraction_below_1_is_never_rounded_to_100_percent():
    assert [format_percent(fraction) for fraction in (0.824, 0.9996, 1.0)] == ["82%", "99.9%", "100%"]


def test_a_list_over_max_count_ends_with_the_number_of_omitted_items():
    assert [format_list("a"), format_list("abc"), format_list("abcde", 3)] == [
        "a",
        "a, b and c",
        "a, b and 3 more",
    ]
