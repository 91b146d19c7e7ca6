"""Reader for Excel and OpenDocument workbooks."""

import re
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.layout.sheet_combination import combine_sheets
from foreproof.ingest.layout.table_detection import CellGrid, detect_table
from foreproof.ingest.limits import check_row_count, check_workbook_size
from foreproof.ingest.messages import format_labels
from foreproof.ingest.parsing.cell_types import CellType, infer_cell_types
from foreproof.ingest.parsing.column_names import normalize_name
from foreproof.ingest.parsing.strings import cast_to_strings, format_duration
from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.readers.sheet_size import OversizedSheetError, load_sheet
from foreproof.ingest.settings import DatasetSettings


def read_workbook(path: Path, settings: DatasetSettings, notices: list[Notice]) -> RawTable:
    """Read the sheet that contains the data, together with the sheets that continue it in time."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_workbook_size(sum(member.file_size for member in archive.infolist()))
    try:
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheet_names = _select_sheet_names(workbook, settings.sheet)
        grids, oversized_sheets = _load_grids(workbook, sheet_names, path, settings)
    except CalamineError as error:
        hint = (
            "Delete the isolated cells outside the table"
            if "limit" in str(error)
            else "Save it as xlsx or CSV"
        )
        raise InputError(f"The file cannot be read as a workbook ({error}). {hint}.") from None
    tables: dict[str, RawTable] = {}
    layout_notices: dict[str, list[Notice]] = {name: [] for name in grids}
    last_error = InputError("The workbook is empty.")
    for name, grid in grids.items():
        try:
            tables[name] = detect_table(grid, layout_notices[name])
        except InputError as error:
            last_error = error
    if not tables:
        raise next(iter(oversized_sheets), last_error)
    data_sheet_name = _select_data_sheet(tables, settings)
    for oversized_sheet in oversized_sheets:
        _check_sheet_can_be_skipped(oversized_sheet, data_sheet_name, tables[data_sheet_name])
    table, combined_names = combine_sheets(tables, data_sheet_name, settings)
    check_row_count(table.row_count, settings)
    if len(sheet_names) > 1:
        notices.append(Notice("sheet", _describe_selection(combined_names, sheet_names)))
    notices += layout_notices[data_sheet_name]
    return table


def _select_sheet_names(workbook: CalamineWorkbook, requested_sheet: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if requested_sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    matching_names = (
        [name for name in names if name == requested_sheet]
        or [name for name in names if normalize_name(name) == normalize_name(requested_sheet)]
        or [name for number, name in enumerate(names, 1) if str(number) == requested_sheet]
    )
    if not matching_names:
        raise InputError(
            f"dataset.sheet: there is no sheet {requested_sheet!r}. The sheets are {str(names)[1:-1]}."
        )
    return matching_names[:1]


def _load_grids(
    workbook: CalamineWorkbook, sheet_names: list[str], path: Path, settings: DatasetSettings
) -> tuple[dict[str, CellGrid], list[OversizedSheetError]]:
    """Return the grid of each non-empty sheet, and an error for each sheet that is too large to load."""
    grids, errors = {}, []
    for name in sheet_names:
        try:
            sheet = load_sheet(workbook, name, path)
        except OversizedSheetError as error:
            errors.append(error)
            continue
        check_row_count(sheet.height - 1, settings)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        columns = [
            pa.chunked_array([list(map(_format_cell, cells))], pa.string())
            for cells in zip(*rows, strict=True)
        ]
        if columns:
            grids[name] = CellGrid(columns)
    return grids, errors


def _check_sheet_can_be_skipped(error: OversizedSheetError, data_sheet_name: str, table: RawTable) -> None:
    """Raise `error` if its sheet could contain all or part of the data, given its name and cell count."""
    has_similar_name = re.sub(r"\d+", "0", error.sheet_name) == re.sub(r"\d+", "0", data_sheet_name)
    min_ratio = 0.25 if has_similar_name else 1
    if error.value_count >= min_ratio * (table.row_count + 1) * len(table.columns):
        raise error


def _format_cell(cell: Any) -> str:
    """Return the string that a CSV export would contain."""
    if isinstance(cell, float):
        # A fourth decimal shows that the point is not a thousands separator.
        text = repr(cell).removesuffix(".0")
        return text + "0" * (text[-4:-3] == "." and "e" not in text)
    if isinstance(cell, datetime):
        # Round to seconds, since auto-filled dates accumulate floating-point error.
        return str((cell + timedelta(milliseconds=500 * (cell.year < 9999))).replace(microsecond=0))
    if isinstance(cell, timedelta):
        return format_duration(round(cell.total_seconds() * 1000) * 1000)
    return str(getattr(cell, "value", cell))  # an error such as #REF! has a `value`


def _select_data_sheet(tables: dict[str, RawTable], settings: DatasetSettings) -> str:
    """Return the first sheet that has the configured columns and at least a quarter of the longest series."""
    column_names = [*settings.time, *settings.targets, *settings.id, *settings.regressors]
    match_counts = {
        name: sum(bool(table.match_columns(column_name)) for column_name in column_names)
        for name, table in tables.items()
    }
    series_lengths = {
        name: _estimate_series_length(table)
        for name, table in tables.items()
        if match_counts[name] == max(match_counts.values())
    }
    return next(name for name, length in series_lengths.items() if 4 * length >= max(series_lengths.values()))


def _estimate_series_length(table: RawTable) -> int:
    """Return the largest count of numbers in one row or column of the first 100 rows and columns."""
    is_number = np.array(
        [
            infer_cell_types(cast_to_strings(column.cells[:100].combine_chunks())) == CellType.NUMBER
            for column in table.columns[:100]
        ]
    )
    return int(max(is_number.sum(axis=0).max(initial=0), is_number.sum(axis=1).max()))


def _describe_selection(selected_names: list[str], sheet_names: list[str]) -> str:
    if len(selected_names) > 1:
        return (
            f"The sheets {format_labels(selected_names, 12)} cover different times, so they are read as one "
            "table. To read one sheet, set dataset.sheet."
        )
    other_names = format_labels([name for name in sheet_names if name not in selected_names], 12)
    return f"The sheet {selected_names[0]!r} is read. To read another ({other_names}), set dataset.sheet."
