import pytest
from ingest.helpers import get_messages, get_values, ingest_text

from foreproof.core.errors import InputError


def ingest_cells(directory, cells, delimiter=";", **settings):
    lines = [f'2024-01-{day:02}{delimiter}"{cell}"' for day, cell in enumerate(cells.split("|"), 1)]
    return ingest_text(directory, "\n".join([f"date{delimiter}y", *lines]), **settings)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.234,5|2", [1234.5, 2]),
        ("1,23,456.5|1'000", [123456.5, 1000]),
        ("987|1.012", [987, 1012]),
        ("0.125|1.012", [0.125, 1.012]),
        ("-$1,200.50|($3.00)|4.50-|€ 5|6 EUR", [-1200.5, -3, -4.5, 5, 6]),
        ("4,5 %|−2%", [4.5, -2]),
        ("1.1K|2M|3|1.5e3", [1100, 2e6, 3, 1500]),
        ("1|null|.|..|NA|-|#N/A|…|2", [1, *[None] * 7, 2]),
        ("1 kg|2 kg|500 g", [1, 2, None]),
        ("1|2|3|12abc|1.2.3", [1, 2, 3, None, None]),
    ],
)
def test_each_number_format_gives_its_values(tmp_path, cells, expected):
    assert get_values(ingest_cells(tmp_path, cells)) == expected


def test_an_ambiguous_decimal_mark_follows_the_delimiter_or_is_rejected(tmp_path):
    assert get_values(ingest_cells(tmp_path, "1,234|2,345", ",")) == [1234, 2345]
    assert get_values(ingest_cells(tmp_path, "1,234|2,345", ";")) == [1.234, 2.345]
    assert get_values(ingest_cells(tmp_path, "1.234|2.345", decimal="comma")) == [1234, 2345]
    with pytest.raises(InputError, match=r"dataset\.decimal"):
        ingest_cells(tmp_path, "1.234|2.345")


def test_a_cell_that_is_not_a_number_is_named_with_its_row(tmp_path):
    assert "row 3 ('about 2')" in get_messages(ingest_cells(tmp_path, "1|about 2|3"), "not_a_number")


@pytest.mark.parametrize(("cells", "expected"), [("4,5 %|5%|", True), ("4|5|6", False), ("4|5|6%", False)])
def test_a_target_with_percent_signs_is_a_percentage(tmp_path, cells, expected):
    assert ingest_cells(tmp_path, cells).panel.is_percentage is expected
