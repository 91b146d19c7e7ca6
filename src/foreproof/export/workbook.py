"""An Excel workbook with the forecast, its totals and its accuracy."""

import json
from collections.abc import Iterable
from datetime import datetime
from math import floor, log10
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from foreproof.core.errors import InputError
from foreproof.core.series import PanelMetadata
from foreproof.storage.atomic import write_atomically
from foreproof.storage.parquet import read_table
from foreproof.storage.series_table import read_panel_metadata
from foreproof.storage.workspace import Workspace

_MAX_SHEET_ROWS = 1_048_575  # Excel's row limit, excluding the header
_MIN_EXCEL_DATE = datetime(1900, 3, 1)  # Excel treats 1900 as a leap year, so earlier dates are offset
_SIGNIFICANT_DIGITS = 4
_WIDTH_SAMPLE_SIZE, _MAX_COLUMN_WIDTH = 200, 50
_CREATION_TIME = datetime(2000, 1, 1)  # fixed, so that the same run gives the same bytes


def write_workbook(workspace: Workspace, path: Path) -> None:
    panel, forecast = read_panel_metadata(workspace.series), read_table(workspace.forecast)
    sheets = {
        "Forecast": _round_rows(_order_columns(forecast, panel)),
        "Totals": _build_totals_table(forecast, panel),
    }
    if (aggregations_path := workspace.get_output_path("aggregations.parquet")).exists():
        sheets["Aggregations"] = _round_rows(read_table(aggregations_path))
    sheets["Accuracy"] = _build_accuracy_table(workspace)
    for name, table in sheets.items():
        if len(table) > _MAX_SHEET_ROWS:
            raise InputError(
                f"The sheet {name} would have {len(table):,} rows, and Excel's limit is {_MAX_SHEET_ROWS:,}. "
                f"Use {workspace.forecast_csv}."
            )
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook,
    ):
        workbook.set_properties({"created": _CREATION_TIME})
        for name, table in sheets.items():
            if len(table):
                _write_sheet(workbook, name, table)


def _list_key_columns(panel: PanelMetadata) -> list[str]:
    return list(dict.fromkeys(["id", *panel.id_columns, *panel.attributes]))


def _order_columns(forecast: pa.Table, panel: PanelMetadata) -> pa.Table:
    key_names = _list_key_columns(panel)
    return forecast.select([*key_names, *(name for name in forecast.column_names if name not in key_names)])


def _build_totals_table(forecast: pa.Table, panel: PanelMetadata) -> pa.Table:
    """Return the sum, average and peak of each series' means. Medians are not additive."""
    key_names = _list_key_columns(panel)
    aggregates = [
        ("time", "min"),
        ("time", "max"),
        ("mean", "count"),
        ("mean", "sum"),
        ("mean", "mean"),
        ("mean", "max"),
    ]
    totals = forecast.group_by(key_names, use_threads=False).aggregate(aggregates)
    totals = totals.select([*key_names, *(f"{column}_{function}" for column, function in aggregates)])
    return _round_rows(
        totals.rename_columns([*key_names, "start", "end", "steps", "total", "average", "peak"])
    )


def _build_accuracy_table(workspace: Workspace) -> pa.Table:
    rows = [
        {"scheme": scheme, "model": model} | {name: _round_value(value) for name, value in scores.items()}
        for scheme, models in json.loads(workspace.scores.read_bytes()).items()
        for model, scores in models.items()
    ]
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})


def _count_decimals(magnitude: float) -> int:
    return max(_SIGNIFICANT_DIGITS - 1 - floor(log10(magnitude)), 0) if magnitude > 0 else 0


def _round_value(value: float) -> float:
    return round(value, _count_decimals(abs(value)))


def _round_rows(table: pa.Table) -> pa.Table:
    """Round each row's floats to four significant digits of their median magnitude."""
    indices = [index for index, field in enumerate(table.schema) if pa.types.is_floating(field.type)]
    values = np.array([table.column(index).to_numpy() for index in indices])
    with np.errstate(all="ignore"):
        magnitudes = np.nanmedian(np.abs(values), axis=0)
        value_ranges = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
    magnitudes = np.where(magnitudes > 0, magnitudes, value_ranges)
    # A narrow interval around a large value, as of an exchange rate, keeps two digits of its width.
    magnitudes = np.where(
        value_ranges > 1e-9 * magnitudes, np.minimum(magnitudes, 100 * value_ranges), magnitudes
    )
    decimal_counts = [_count_decimals(magnitude) for magnitude in magnitudes.tolist()]
    for index, column in zip(indices, values.tolist(), strict=True):
        rounded_column = pa.array(
            map(round, column, decimal_counts, strict=True), pa.float64(), from_pandas=True
        )
        table = table.set_column(index, table.field(index), rounded_column)
    return table


def _write_sheet(workbook: Any, name: str, table: pa.Table) -> None:
    sheet, header_format = workbook.add_worksheet(name), workbook.add_format({"bold": True, "bottom": 1})
    columns = [
        pc.local_timestamp(column) if pa.types.is_timestamp(column.type) else column
        for column in table.columns
    ]
    formats = [_add_date_format(workbook, column) for column in columns]
    for index, (header, column) in enumerate(zip(table.column_names, columns, strict=True)):
        width = max(len(str(value)) for value in [header, *column[:_WIDTH_SAMPLE_SIZE].to_pylist()])
        sheet.set_column(index, index, min(width + 3, _MAX_COLUMN_WIDTH))
        sheet.write_string(0, index, header, header_format)
    for row_index, row in enumerate(zip(*(column.to_pylist() for column in columns), strict=True), 1):
        _write_row(sheet, row_index, row, formats)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.num_columns - 1)


def _add_date_format(workbook: Any, column: pa.ChunkedArray) -> Any:
    if not pa.types.is_timestamp(column.type):
        return None
    for unit, pattern in (("day", "yyyy-mm-dd"), ("minute", "yyyy-mm-dd hh:mm")):
        if pc.all(pc.equal(column, pc.floor_temporal(column, unit=unit))).as_py():
            return workbook.add_format({"num_format": pattern})
    return workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})


def _write_row(sheet: Any, row_index: int, row: Iterable[Any], formats: list[Any]) -> None:
    """Each cell is written by its type, so that text never becomes a formula, a number or a link."""
    for index, value in enumerate(row):
        if isinstance(value, datetime) and value >= _MIN_EXCEL_DATE:
            sheet.write_datetime(row_index, index, value, formats[index])
        elif isinstance(value, str | datetime):
            sheet.write_string(row_index, index, str(value))
        elif value is not None:
            sheet.write_number(row_index, index, value)
