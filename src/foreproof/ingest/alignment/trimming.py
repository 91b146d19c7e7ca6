"""Removal of leading missing values, and of series with neither observations nor future rows."""

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.notices import Notice
from foreproof.ingest.messages import build_series_notices
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, count_in_runs, find_run_starts


def trim_leading_missing(
    rows: PanelRows, last_observed_time: int, has_attributes: Bools, notices: list[Notice]
) -> PanelRows:
    """Drop the rows before each series' first observation. `has_attributes` is indexed like `rows.ids`."""
    is_missing = np.isnan(rows.y)
    series_starts = find_run_starts(rows.series_indices)
    if not is_missing[series_starts].any():
        return rows
    observed_counts = np.cumsum(~is_missing)
    previous_counts = observed_counts[series_starts] - ~is_missing[series_starts]
    keep_mask = observed_counts > broadcast_runs(previous_counts, series_starts, len(rows))
    is_unobserved = count_in_runs(keep_mask, series_starts) == 0
    if leading_count := np.count_nonzero(
        ~keep_mask & broadcast_runs(~is_unobserved, series_starts, len(rows))
    ):
        notices.append(
            Notice("trimmed", f"{leading_count:,} missing values before a first observation are excluded.")
        )
    is_future_row = (rows.times >= last_observed_time) & has_attributes[rows.series_indices]
    for regressor in rows.values[1:]:
        is_future_row |= (rows.times > last_observed_time) & ~np.isnan(regressor)
    has_future_rows = is_unobserved & (count_in_runs(is_future_row, series_starts) > 0)
    keep_mask |= broadcast_runs(has_future_rows, series_starts, len(rows)) & (
        rows.times >= last_observed_time
    )
    ids = rows.ids.take(rows.series_indices[series_starts])
    notices += build_series_notices(
        "skipped",
        ids.filter(is_unobserved & ~has_future_rows),
        lambda _: "The series is skipped: it has no observation.",
        "are empty",
    )
    notices += build_series_notices(
        "planned",
        ids.filter(has_future_rows),
        lambda _: "The series has future rows but no observation, so only a panel model can forecast it.",
        "have only future rows",
    )
    return rows.take(keep_mask)
