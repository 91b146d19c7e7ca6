"""Estimation of blank cells among the rows that are summed into one period."""

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.calendar import WEEK, Calendar
from foreproof.core.notices import Notice
from foreproof.ingest.integer_codes import combine_codes, encode_integers
from foreproof.ingest.messages import format_count
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, count_in_runs, find_run_starts, reduce_runs

_MAX_ESTIMATED_FRACTION = 0.25  # of a period's rows, and of its sum
_MAX_REPORTING_DELAY = 3  # periods; a component with more trailing blanks counts as discontinued
_MIN_STRUCTURAL_BLANK_WEEK_COUNT = 4


def estimate_blank_cells(rows: PanelRows, calendar: Calendar, notices: list[Notice]) -> PanelRows:
    """Estimate the blank cells of each period, or set the whole period to NaN if there are too many."""
    is_observed = ~np.isnan(rows.y)
    if is_observed.all():
        return rows
    period_starts = find_run_starts(rows.series_indices, rows.times)
    observed_counts = count_in_runs(is_observed, period_starts)
    is_blank = ~is_observed & broadcast_runs(observed_counts > 0, period_starts, len(rows))
    if not is_blank.any():
        return rows
    estimates = _estimate_from_components(rows)
    is_blank &= ~np.isnan(estimates) & ~_match_structural_blanks(rows, calendar)
    y = np.where(is_blank, estimates, rows.y)
    blank_counts = count_in_runs(is_blank, period_starts)
    magnitudes = np.abs(np.nan_to_num(y))
    is_unknown = blank_counts > _MAX_ESTIMATED_FRACTION * (blank_counts + observed_counts)
    is_unknown |= np.add.reduceat(
        magnitudes * is_blank, period_starts
    ) > _MAX_ESTIMATED_FRACTION * np.add.reduceat(magnitudes, period_starts)
    y[broadcast_runs(is_unknown, period_starts, len(rows))] = np.nan
    hint = "To count blank cells as zero, set dataset.keep_partial=true."
    for period_mask, description in (
        (is_unknown, "too many blank cells is missing"),
        ((blank_counts > 0) & ~is_unknown, "a few blank cells includes their estimates"),
    ):
        if period_mask.any():
            example = rows.format_row(period_starts[period_mask.argmax()], calendar)
            message = (
                f"A sum with {description}: {format_count(int(period_mask.sum()), 'period')}, "
                f"such as {example}. {hint}"
            )
            notices.append(Notice("blank_in_sum", message))
    return rows.replace_target(y)


def _estimate_from_components(rows: PanelRows) -> Floats:
    """Return for each row its component's mean in that period, or else in its latest observed period.

    The estimate is NaN before a component's first observation and after it has been discontinued.
    """
    component_codes = rows.series_indices
    if rows.component_indices is not None:
        component_codes = combine_codes(component_codes, rows.component_indices)
    order = np.argsort(component_codes, kind="stable")
    run_starts = find_run_starts(component_codes[order], rows.times[order])
    run_means, run_components = (
        reduce_runs(rows.y[order], run_starts, "mean"),
        component_codes[order[run_starts]],
    )
    run_indices = np.arange(len(run_means))
    previous_runs = np.maximum.accumulate(np.where(np.isnan(run_means), 0, run_indices))
    next_runs = np.minimum.accumulate(np.where(np.isnan(run_means), len(run_means) - 1, run_indices)[::-1])[
        ::-1
    ]
    is_resumed = (run_components[next_runs] == run_components) & ~np.isnan(run_means[next_runs])
    is_active = (run_components[previous_runs] == run_components) & (
        is_resumed | (run_indices - previous_runs <= _MAX_REPORTING_DELAY)
    )
    estimates = np.empty(len(rows))
    estimates[order] = broadcast_runs(
        np.where(is_active, run_means[previous_runs], np.nan), run_starts, len(rows)
    )
    return estimates


def _match_structural_blanks(rows: PanelRows, calendar: Calendar) -> Bools:
    """Return a mask of the rows at a time of the week at which their series is almost always blank."""
    assert rows.source_times is not None
    if not calendar.is_dated:
        return np.zeros(len(rows), dtype=bool)
    week_times = calendar.to_local_datetimes(rows.source_times).astype(np.int64) % WEEK
    slot_codes = combine_codes(rows.series_indices, encode_integers(week_times)[0])
    row_counts = np.bincount(slot_codes)
    return (
        (row_counts >= _MIN_STRUCTURAL_BLANK_WEEK_COUNT)
        & (np.bincount(slot_codes, ~np.isnan(rows.y)) <= 0.1 * row_counts)
    )[slot_codes]
