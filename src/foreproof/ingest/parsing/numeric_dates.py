"""Parsing of numeric times: years, 202401, spreadsheet serial numbers and Unix times."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats
from foreproof.core.calendar import DAY, SECOND
from foreproof.ingest.parsing.date_formats import ParsedDates, parse_dates
from foreproof.ingest.parsing.strings import cast_to_strings
from foreproof.ingest.parsing.time_roles import has_mmwr_name, infer_name_role

_UNIX_EPOCH_SERIAL = 25_569


def parse_numeric_dates(numbers: Floats, column_name: str) -> tuple[ParsedDates, str] | None:
    """Return the dates and a description of their format."""
    role = infer_name_role(column_name)
    is_valid = np.isfinite(numbers)
    if 150_001 <= np.median(numbers[is_valid]) < 230_000:
        is_valid &= (numbers < 1500) | (numbers >= 2300)  # exclude annual totals listed among the months
    valid_numbers = numbers[is_valid]
    minimum, maximum = valid_numbers.min(), valid_numbers.max()
    if maximum > 1e19:
        return None
    filled_numbers = np.where(is_valid, numbers, minimum)
    is_integer = (valid_numbers % 1 == 0).all()
    if minimum >= 1000 and maximum < 10_000 and (role == "year" or (minimum >= 1500 and maximum < 2300)):
        strings = _join_as_strings(filled_numbers) if is_integer else _format_fractional_years(filled_numbers)
        candidate_formats = [] if strings is None else [(strings, "years")]
    elif is_integer and minimum >= 150_001 and maximum < 230_000:
        months, weeks = (
            _join_as_strings(filled_numbers // 100, "-", filled_numbers % 100),
            _join_as_strings(filled_numbers // 100, "w", filled_numbers % 100),
        )
        candidate_formats = [(months, "years and months")] * (role != "week") + [(weeks, "years and weeks")]
    else:
        candidate_formats = (
            [(_join_as_strings(filled_numbers), "dates with no separators")]
            if is_integer and 15e6 <= minimum <= maximum < 1e15
            else []
        )
        candidate_formats = (
            candidate_formats if 19 <= int(f"{abs(minimum):.0f}"[:2]) <= 20 or maximum < 23e6 else []
        )
    for strings, description in candidate_formats:
        for parsed_dates in parse_dates(strings, has_mmwr_name(column_name)):
            if parsed_dates.is_valid.mean() > 0.9:
                return replace(parsed_dates, is_valid=parsed_dates.is_valid & is_valid), description
    if minimum >= 10_000 and maximum < 80_000:
        seconds = np.rint((filled_numbers - _UNIX_EPOCH_SERIAL) * (DAY // SECOND)).astype(np.int64)
        return ParsedDates(seconds * SECOND, is_valid), "spreadsheet serial numbers, in days from 1900"
    for unit, units_per_second in (
        ("seconds", 1),
        ("milliseconds", 1e3),
        ("microseconds", 1e6),
        ("nanoseconds", 1e9),
    ):
        if 1e8 <= maximum / units_per_second < 5e9 and minimum / units_per_second > -5e9:
            milliseconds = np.rint(filled_numbers / units_per_second * 1000).astype(np.int64)
            return ParsedDates(milliseconds * 1000, is_valid), f"Unix times in {unit}, in UTC"
    return None


def insert_date_separators(numbers: Floats) -> pa.Array | None:
    """Convert 310124 or 31012024 to 31/01/24 or 31/01/2024, if all `numbers` then are valid dates."""
    is_finite = np.isfinite(numbers)
    finite_numbers = numbers[is_finite]
    if (finite_numbers % 1).any() or not 10_000 < finite_numbers.min() <= finite_numbers.max() < 32e6:
        return None
    digit_count = 8 if finite_numbers.max() >= 1e6 else 6
    digits = pc.utf8_lpad(_join_as_strings(np.where(is_finite, numbers, 0)), digit_count, "0")
    strings = pc.replace_substring_regex(digits, r"^(\d\d)(\d\d)", r"\1/\2/")
    return (
        strings
        if any((parsed_dates.is_valid == is_finite).all() for parsed_dates in parse_dates(strings))
        else None
    )


def _join_as_strings(*parts: Floats | str) -> pa.Array:
    strings = [
        part if isinstance(part, str) else cast_to_strings(pa.array(part.astype(np.int64))) for part in parts
    ]
    return pc.binary_join_element_wise(*strings, "")


def _format_fractional_years(numbers: Floats) -> pa.Array | None:
    """Format 2020.1 as a quarter, 2020.07 as a month, and 2020.54 as the month that contains it."""
    years, fraction = np.divmod(numbers, 1)
    for separator, scale, period_count in (("q", 10, 4), ("-", 100, 12)):
        period = np.round(fraction * scale, 6)
        if np.isin(period, np.arange(1, period_count + 1)).all():
            return _join_as_strings(years, separator, period)
    months = np.floor(numbers * 12 + 0.06)
    if len(np.unique(months)) < len(np.unique(numbers)):
        return None
    return _join_as_strings(months // 12, "-", months % 12 + 1)
