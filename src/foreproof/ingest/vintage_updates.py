"""Merge newer reports into a stored vintages table."""

import numpy as np
import pyarrow as pa

from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.ingest.alignment.vintages import find_changed_reports
from foreproof.ingest.runs import find_run_ends

_ROW_KEYS = ["id", "time"]


def merge_reports(series: pa.Table, vintages: pa.Table, reports: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Return `series` with each row's latest report, and `vintages` with the changes in `reports`.

    A report replaces a stored one with the same `as_of`. Reports for rows that `series` lacks are dropped.
    """
    row_indices = series.select(_ROW_KEYS).append_column("row", pa.array(np.arange(len(series))))
    merged_reports = pa.concat_tables([vintages, reports])
    merged_reports = (
        merged_reports.append_column("position", pa.array(np.arange(len(merged_reports))))
        .join(row_indices, _ROW_KEYS, join_type="inner", use_threads=False)
        .sort_by([(name, "ascending") for name in ("row", "as_of", "position")])
    )
    merged_reports = merged_reports.take(
        find_run_ends(
            convert_to_integers(merged_reports["row"]), convert_to_integers(merged_reports["as_of"])
        )
    )
    merged_reports = merged_reports.filter(
        find_changed_reports(
            convert_to_floats(merged_reports["y"]), convert_to_integers(merged_reports["row"])
        )
    )
    latest_reports = merged_reports.take(find_run_ends(convert_to_integers(merged_reports["row"])))
    y = convert_to_floats(series["y"]).copy()
    y[convert_to_integers(latest_reports["row"])] = convert_to_floats(latest_reports["y"])
    series = series.set_column(series.column_names.index("y"), "y", pa.array(y, from_pandas=True))
    return series, merged_reports.select(vintages.column_names)
