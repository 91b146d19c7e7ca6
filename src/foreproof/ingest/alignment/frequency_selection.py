"""Selection of the frequency and calendar that all series of a panel share."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import DAY, HOUR, Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.business_hours import detect_business_hours, format_business_hours
from foreproof.ingest.alignment.calendar_alignment import convert_to_calendar_units
from foreproof.ingest.alignment.frequency import SAMPLE_SIZE, Frequency, compute_mode, infer_frequency
from foreproof.ingest.alignment.frequency_names import annotate_calendar, parse_frequency
from foreproof.ingest.alignment.mixed_frequencies import check_uniform_frequency
from foreproof.ingest.integer_codes import collect_unique_times
from foreproof.ingest.parsing.time_zones import create_timezone_calendar
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import PartitionedRows


def _sample_consecutive_times(partitions: PartitionedRows) -> tuple[Ints, Ints]:
    """Return a sample of the pairs of consecutive distinct times within a series."""
    time_pair_samples = []
    for rows in partitions:
        pair_indices = np.flatnonzero(rows.is_same_series & (rows.times[1:] != rows.times[:-1]))
        if len(pair_indices) > SAMPLE_SIZE:
            pair_indices = np.random.default_rng(0).choice(pair_indices, SAMPLE_SIZE)
        time_pair_samples.append([rows.times[pair_indices], rows.times[pair_indices + 1]])
    earlier_times, later_times = np.concatenate(time_pair_samples, axis=1)
    if len(earlier_times):
        return earlier_times, later_times
    times = collect_unique_times(rows.times for rows in partitions)
    return times[:-1], times[1:]


def infer_undated_frequency(
    partitions: PartitionedRows, unit_microseconds: int | None, settings: DatasetSettings
) -> Frequency:
    """Return the frequency of undated rows. `unit_microseconds` is None unless the times are durations."""
    earlier_times, later_times = _sample_consecutive_times(partitions)
    step = int(np.gcd.reduce(later_times - earlier_times)) or 1
    calendar = annotate_calendar(Calendar(step=step), settings.seasons)
    if settings.freq:  # with no dates, it only sets the seasonal periods
        dated_calendar = parse_frequency(settings.freq)[0].calendar
    elif unit_microseconds:
        dated_calendar = Calendar(unit="microsecond", step=step * unit_microseconds)
    else:
        return Frequency(calendar)
    dated_calendar = annotate_calendar(dated_calendar, settings.seasons)
    return Frequency(replace(calendar, seasons=dated_calendar.seasons, season=dated_calendar.season))


def select_frequency(
    partitions: PartitionedRows, timezone: str | None, settings: DatasetSettings, notices: list[Notice]
) -> Frequency:
    earlier_times, later_times = _sample_consecutive_times(partitions)
    timezone_calendar = create_timezone_calendar(timezone)
    earlier_local_times, later_local_times = (
        timezone_calendar.to_local_datetimes(earlier_times).astype(np.int64),
        timezone_calendar.to_local_datetimes(later_times).astype(np.int64),
    )
    frequency = infer_frequency(
        earlier_local_times[later_local_times > earlier_local_times],
        later_local_times[later_local_times > earlier_local_times],
    )
    if timezone and frequency and frequency.calendar.unit != "month" and not settings.freq:
        step = frequency.calendar.step if frequency.calendar.unit == "microsecond" else DAY
        if (
            step > HOUR
            and ((later_local_times - earlier_local_times) % step).any()
            and not ((later_times - earlier_times) % step).any()
        ):
            notices.append(Notice("timezone", f"The rows are regular in UTC and not in {timezone}."))
            frequency, timezone = infer_frequency(earlier_times, later_times), "UTC"
    if settings.freq:
        named_frequency, is_anchored = parse_frequency(settings.freq)
        candidate_steps = [
            (candidate.calendar.unit, candidate.calendar.step)
            for candidate in (named_frequency, frequency)
            if candidate
        ]
        if is_anchored or len(candidate_steps) == 1 or candidate_steps[0] != candidate_steps[1]:
            frequency = named_frequency
    elif not len(earlier_times):
        raise InputError(
            "The data have only one distinct time, "
            f"{timezone_calendar.format_time(partitions[0].times[0])}: too few rows to infer a frequency."
        )
    elif frequency is None and settings.aggregate:
        message = "The times are irregular, so rows are aggregated by day. To change that, set dataset.freq."
        notices.append(Notice("calendar", message))
        frequency = parse_frequency("D")[0]
    if not settings.freq:
        check_uniform_frequency(partitions, frequency, settings)
    if frequency is None:
        modal_interval = np.timedelta64(compute_mode(later_times - earlier_times)[0], "us").item()
        raise InputError(
            f"The times have no regular step (the most frequent interval is {modal_interval}). Set "
            "dataset.freq, such as h, D or MS, and dataset.aggregate to sum, mean or last."
        )
    calendar = replace(frequency.calendar, timezone=timezone)
    if not settings.freq and not settings.absent_are_zeros:
        calendar = _apply_business_hours(calendar, partitions, notices)
    keeps_phase = frequency.allows_series_phase and all(
        _has_constant_phase(rows, calendar) for rows in partitions
    )
    return replace(
        frequency, calendar=annotate_calendar(calendar, settings.seasons), allows_series_phase=keeps_phase
    )


def _has_constant_phase(rows: PanelRows, calendar: Calendar) -> bool:
    """Return whether the times of each series differ by multiples of the step."""
    if calendar.step == 1:
        return True
    return not (np.diff(convert_to_calendar_units(rows.times, calendar)) % calendar.step)[
        rows.is_same_series
    ].any()


def _apply_business_hours(calendar: Calendar, partitions: PartitionedRows, notices: list[Notice]) -> Calendar:
    business_calendar = detect_business_hours(calendar, (rows.times for rows in partitions))
    if business_calendar == calendar:
        return calendar
    message = (
        f"The rows occur only on {format_business_hours(business_calendar)}, so other times are treated as "
        "closed and are not forecast."
    )
    hint = f"To count them as absent, set dataset.freq={annotate_calendar(calendar, ()).freq}."
    notices.append(Notice("calendar", f"{message} {hint}"))
    return business_calendar
