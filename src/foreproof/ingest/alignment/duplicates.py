"""Rows that share a series and a time, when `dataset.aggregate` is not set."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.daylight_saving import match_repeated_hour
from foreproof.ingest.messages import format_remainder
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import find_run_starts


def drop_duplicates(rows: PanelRows, calendar: Calendar, notices: list[Notice]) -> PanelRows:
    """Drop exact duplicates, and average the repeated daylight saving hour. Raise on other conflicts."""
    group_starts = find_run_starts(rows.series_indices, rows.times)
    if len(group_starts) == len(rows):
        return rows
    group_sizes = np.diff(group_starts, append=len(rows))
    minima = [np.fmin.reduceat(column, group_starts) for column in rows.values]
    maxima = [np.fmax.reduceat(column, group_starts) for column in rows.values]
    has_conflict = np.any(
        [minimum < maximum for minimum, maximum in zip(minima, maxima, strict=True)], axis=0
    )
    unique_rows = replace(rows.take(group_starts), values=minima)
    is_repeated_hour = (
        has_conflict & (group_sizes == 2) & match_repeated_hour(unique_rows, has_conflict, calendar)
    )
    if (has_conflict & ~is_repeated_hour).any():
        raise build_conflict_error(unique_rows, np.flatnonzero(has_conflict & ~is_repeated_hour), calendar)
    if is_repeated_hour.any():
        for minimum, maximum in zip(minima, maxima, strict=True):
            minimum[is_repeated_hour] = minimum[is_repeated_hour] / 2 + maximum[is_repeated_hour] / 2
        message = (
            "Daylight saving repeats "
            f"{_format_examples(unique_rows, np.flatnonzero(is_repeated_hour), calendar)}, so the two rows "
            "are averaged. To keep both, set dataset.timezone."
        )
        notices.append(Notice("daylight_saving", message))
    if len(duplicate_groups := np.flatnonzero((group_sizes > 1) & ~has_conflict)):
        notices.append(
            Notice(
                "repeats",
                f"{(group_sizes[duplicate_groups] - 1).sum():,} exact duplicates of a row are dropped, at "
                f"{_format_examples(unique_rows, duplicate_groups, calendar)}. To sum them, set "
                "dataset.aggregate=sum.",
            )
        )
    return unique_rows


def check_unique_steps(rows: PanelRows, calendar: Calendar) -> None:
    """Raise InputError if rows with different times were aligned to one step, even with equal values."""
    group_starts = find_run_starts(rows.series_indices, rows.times)
    if len(group_starts) < len(rows):
        raise build_conflict_error(rows, group_starts[np.diff(group_starts, append=len(rows)) > 1], calendar)


def build_conflict_error(rows: PanelRows, indices: Ints, calendar: Calendar) -> InputError:
    return InputError(
        f"There are several values for {_format_examples(rows, indices, calendar)}. Set dataset.aggregate "
        "to sum, mean or last to combine them, or name the column that identifies the series with --id."
    )


def _format_examples(rows: PanelRows, indices: Ints, calendar: Calendar) -> str:
    examples = ", ".join(rows.format_row(index, calendar) for index in indices[:3])
    return examples + format_remainder(len(indices) - 3)
