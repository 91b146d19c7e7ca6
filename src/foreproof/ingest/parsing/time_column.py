"""Parsing of the time columns into one time for each row."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import SECOND, Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.frequency import infer_frequency
from foreproof.ingest.parsing.date_components import (
    check_calendar_year_order,
    compute_slot_times,
    is_slot_column,
    join_date_components,
)
from foreproof.ingest.parsing.date_formats import MONTH_PATTERN, ParsedDates, parse_dates
from foreproof.ingest.parsing.durations import is_duration_column, parse_durations
from foreproof.ingest.parsing.numeric_dates import insert_date_separators, parse_numeric_dates
from foreproof.ingest.parsing.strings import match_pattern, parse_floats
from foreproof.ingest.parsing.time_roles import has_mmwr_name, infer_name_role
from foreproof.ingest.parsing.time_zones import create_timezone_calendar, infer_timezone
from foreproof.ingest.raw_table import Column
from foreproof.ingest.settings import DatasetSettings


@dataclass(frozen=True)
class ParsedTimes:
    column: Column
    values: Ints
    is_valid: Bools
    is_dated: bool = True
    timezone: str | None = None  # if set, `values` are in UTC
    is_elapsed: bool = False  # `values` are undated durations, in microseconds


def parse_times(columns: list[Column], settings: DatasetSettings, notices: list[Notice]) -> ParsedTimes:
    if len(columns) == 1:
        return _parse_time_column(columns[0], settings, notices)
    if is_slot_column(columns[-1]):
        days = parse_times(columns[:-1], settings, notices)
        local_times = create_timezone_calendar(days.timezone).to_local_datetimes(days.values).astype(np.int64)
        timezone = settings.timezone or days.timezone
        values, is_valid = compute_slot_times(local_times, days.is_valid, columns[-1], timezone)
        return replace(days, values=values, is_valid=is_valid, timezone=timezone)
    times = _parse_time_column(join_date_components(columns, notices), settings, notices)
    check_calendar_year_order(times.values[times.is_valid], times.column)
    return times


def _parse_time_column(column: Column, settings: DatasetSettings, notices: list[Notice]) -> ParsedTimes:
    if (timestamps := _cast_timestamps(column)) is not None:
        values = timestamps.cast(pa.int64()).fill_null(0).to_numpy()
        return ParsedTimes(column, values, np.array(timestamps.is_valid()), timezone=timestamps.type.tz)
    if is_duration_column(column):
        seconds = parse_durations(column)
        values = np.rint(np.nan_to_num(seconds) * SECOND).astype(np.int64)
        return ParsedTimes(column, values, ~np.isnan(seconds), is_dated=False, is_elapsed=True)
    codes, strings = column.encode_strings()
    if infer_name_role(column.name) == "week":
        strings = pc.replace_substring_regex(strings, r"^(\d{4})[-/_ ](\d\d?)$", r"\1w\2")
        strings = pc.replace_substring_regex(strings, r"^(\d\d?)[-/.](\d{4})$", r"\2w\1")
    is_numeric = match_pattern(strings, r"-?\d{1,19}(\.\d*)?(e\+?\d\d?)?")
    is_numeric &= ~match_pattern(strings, r"0?[01]\d\.(19|20)\d\d")  # a month and its year
    numbers = parse_floats(strings, is_numeric)
    if 2 * is_numeric.sum() <= (~match_pattern(strings, "")).sum():
        parsed_dates = _resolve_date_format(column, strings, settings, notices)
    elif numeric_dates := parse_numeric_dates(numbers, column.name):
        parsed_dates, description = numeric_dates
        notices.append(Notice("dates", f"The numbers in {column.name!r} are read as {description}."))
    elif (separated_strings := insert_date_separators(numbers)) is not None:
        parsed_dates = _resolve_date_format(column, separated_strings, settings, notices)
    elif (numbers[is_numeric] % 1).any() or np.abs(numbers[is_numeric]).max() > 1e15:
        raise _build_date_error(column, strings)
    else:
        return ParsedTimes(
            column, np.nan_to_num(numbers).astype(np.int64)[codes], is_numeric[codes], is_dated=False
        )
    if parsed_dates.is_mmwr:
        reason = (
            "has an MMWR column name"
            if has_mmwr_name(column.name)
            else "has a week 53 that is invalid in ISO 8601"
        )
        message = f"{column.name!r} is read as MMWR weeks, which start on Sunday, since it {reason}."
        notices.append(Notice("dates", message))
    if parsed_dates.offsets is None:
        return ParsedTimes(column, parsed_dates.local_times[codes], parsed_dates.is_valid[codes])
    is_valid = parsed_dates.is_valid & ~np.isnan(parsed_dates.offsets)
    if not is_valid.any():
        raise _build_date_error(column, strings)
    offsets = np.nan_to_num(parsed_dates.offsets).astype(np.int64)
    times = parsed_dates.local_times - offsets
    timezone = settings.timezone or infer_timezone(times[is_valid], offsets[is_valid], notices)
    return ParsedTimes(column, times[codes], is_valid[codes], timezone=timezone)


def _cast_timestamps(column: Column) -> pa.ChunkedArray | None:
    """Fast path: cast typed dates and ISO strings with no offset. Return None for other columns."""
    if column.is_typed_date:
        return column.cells.cast(pa.timestamp("us", getattr(column.cells.type, "tz", None)), safe=False)
    if (
        column.cells.type != pa.string()
        or not match_pattern(column.sample_strings(), r"\d{4}-\d\d-\d\d([T ][\d:.]+)?").all()
    ):
        return None
    try:
        return column.cells.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def _build_date_error(column: Column, strings: pa.Array) -> InputError:
    example = next((text for text in strings[:5].to_pylist() if text), "")
    return InputError(
        f"{column.name!r} has values such as {example[:40]!r}, which are not complete dates. Use ISO 8601, "
        "such as 2024-01-31, pass the date columns with --time, or set dataset.time=none to use the row "
        "order."
    )


def _resolve_date_format(
    column: Column, strings: pa.Array, settings: DatasetSettings, notices: list[Notice]
) -> ParsedDates:
    """Parse `strings`. Resolve day-first against month-first by the more regular calendar."""
    candidates = parse_dates(strings, has_mmwr_name(column.name))
    if not candidates or _lacks_years(strings, candidates[0]):
        raise _build_date_error(column, strings)
    example = strings[int(candidates[0].is_valid.argmax())].as_py()
    if candidates[0].order and settings.dayfirst is not None:
        candidates = [
            candidate
            for candidate in candidates
            if candidate.order == ("day" if settings.dayfirst else "month")
        ]
        if not candidates:
            raise InputError(
                f"The dates in {column.name!r} contradict dataset.dayfirst. Remove that setting."
            )
    if len(candidates) > 1:
        # Penalize year-first, so that it is selected only if it is clearly more regular.
        regularity_scores = [
            _score_regularity(candidate) * (0.8 if candidate.order == "year" else 1)
            for candidate in candidates
        ]
        best_candidate = candidates[int(np.argmax(regularity_scores))]
        for score, candidate in zip(regularity_scores, candidates, strict=True):
            is_different = (candidate.local_times != best_candidate.local_times) & best_candidate.is_valid
            if score >= 0.9 * max(regularity_scores) and is_different.any():
                raise InputError(
                    f"In {column.name!r}, {strings[int(is_different.argmax())].as_py()!r} could be day "
                    "first or month first: neither calendar is more regular. Set dataset.dayfirst=true or "
                    "false."
                )
        candidates = [best_candidate]
    parsed_dates = candidates[0]
    if (parsed_dates.order and settings.dayfirst is None) or parsed_dates.has_two_digit_years:
        order_description = f", with the {parsed_dates.order} first" if parsed_dates.order else ""
        formatted_date = create_timezone_calendar(None).format_time(
            parsed_dates.local_times[parsed_dates.is_valid.argmax()]
        )
        notices.append(
            Notice(
                "dates", f"In {column.name!r}, {example!r} is read as {formatted_date}{order_description}."
            )
        )
    return parsed_dates


def _lacks_years(strings: pa.Array, parsed_dates: ParsedDates) -> bool:
    """Return whether strings such as "Jan 01" and "Jan 02" are days with no year, and not months."""
    if not match_pattern(strings, rf"(?i:(?:{MONTH_PATTERN})\W*\d\d|\d\d-(?:{MONTH_PATTERN}))").any():
        return False
    months = Calendar(unit="month").count_units(parsed_dates.local_times[parsed_dates.is_valid])
    month_steps = np.abs(np.diff(months))
    return bool(len(months) > 12 and np.median(month_steps) >= 12 and np.ptp(months) < 32 * 12)


def _score_regularity(parsed_dates: ParsedDates) -> float:
    """Return the fraction of the inferred calendar's steps that have a date."""
    times = np.unique(parsed_dates.local_times[parsed_dates.is_valid])
    frequency = infer_frequency(times[:-1], times[1:])
    if frequency is None:
        return 0.0
    ticks = frequency.calendar.to_ticks(times)
    return len(np.unique(ticks)) ** 2 / (len(times) * (ticks[-1] - ticks[0] + 1))
