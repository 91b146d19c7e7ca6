"""The aggregations over time, and the accuracy of each level of a hierarchy."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.report.blocks import Block, Table, Text
from foreproof.report.formatting import format_count, format_number
from foreproof.report.sections.headline import format_interval
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import group_rows, select_displayed_levels
from foreproof.report.total_tables import build_aggregation_score_table, build_level_table
from foreproof.storage.parquet import read_table

_MAX_ROW_COUNT = 12
_FUNCTION_LABELS = {"sum": "total", "mean": "average", "max": "peak", "min": "minimum"}
_LEVEL_NOTE = (
    "Each level is forecast from its own history. Reconciliation adjusts them, so that the means add "
    "up. WAPE is the average miss as a share of the actual values, and a negative change is a gain. The last "
    "columns are the shares of the actual values that fell in the reconciled intervals."
)


def build_totals_section(run: StoredRun, params: Mapping[str, Any]) -> Iterator[Block]:
    if run.workspace.aggregations.exists():
        for name, table in group_rows(read_table(run.workspace.aggregations), "name").items():
            function = params["forecast"]["aggregations"][name].get("function", "sum")
            yield _build_aggregation_table(
                run, f"{name}: the {_FUNCTION_LABELS[function]} of {run.target_label}", table
            )
    if score_table := build_aggregation_score_table(run.workspace):
        yield score_table
        yield Text(
            "Skill is the share of the error of repeating the last value that the forecast removes.", "note"
        )
    if run.backtest_summary and (
        level_table := build_level_table(run.workspace, run.backtest_summary["scheme"])
    ):
        yield level_table
        yield Text(_LEVEL_NOTE, "note")


def _build_aggregation_table(run: StoredRun, caption: str, table: pa.Table) -> Table:
    """Sort the series by descending magnitude, and each series' periods by time."""
    series_indices = table["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    magnitudes = np.bincount(series_indices, np.abs(convert_to_floats(table["mean"])))
    displayed_rows = table.take(np.argsort(-magnitudes[series_indices], kind="stable")[:_MAX_ROW_COUNT])
    levels, rows = select_displayed_levels(table.column_names)[-2:], []
    quantile_names = [name for name in table.column_names if name.startswith("q_")]
    for row, start, end in zip(
        displayed_rows.to_pylist(),
        convert_to_integers(displayed_rows["start"]),
        convert_to_integers(displayed_rows["end"]),
        strict=True,
    ):
        interval_width = row[f"hi_{levels[-1]}"] - row[f"lo_{levels[-1]}"]
        rows.append(
            [
                *[row["id"]] * run.is_panel,
                run.format_time(start),
                run.format_time(end),
                format_number(row["point"], 2, interval_width),
                *(format_interval(row, level, 2, interval_width) for level in levels),
                *(format_number(row[name], 2, interval_width) for name in quantile_names),
            ]
        )
    if len(rows) < len(table):
        caption += f" ({len(rows)} of the {format_count(len(table), 'row')} of aggregations.csv)"
    header = [
        *["series"] * run.is_panel,
        "from",
        "to",
        "forecast",
        *(f"{level}% interval" for level in levels),
    ]
    header += [f"{100 * float(name[2:]):g}% quantile" for name in quantile_names]
    return Table(caption, header, rows, text_column_count=2 + run.is_panel)
