"""Loading of a worksheet, unless an isolated cell would make its dense grid too large."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from foreproof.core.errors import InputError

_MAX_SPARSE_CELL_COUNT = 10_000_000  # the largest grid that may be almost empty
_MIN_DENSITY = 0.01
_BLOCK_BYTES = 4 << 20
_MAX_TAG_BYTES = 512  # blocks overlap by this much, so a few cells may be counted twice
# The opening tag of a cell that has content. Cells with formatting only are self-closing.
_CELL_TAG = re.compile(
    rb"""<(?:\w{1,8}:)?c [^<>]{0,200}?\br=["']([A-Z]{1,3})(\d{1,7})["'][^<>/]{0,200}>\s{0,40}<[^/]"""
)


class OversizedSheetError(InputError):
    def __init__(self, sheet_name: str, extent: str, value_count: int = 0) -> None:
        super().__init__(
            f"The sheet {sheet_name!r} {extent}. Delete the isolated cells outside the table, or select "
            "another "
            "sheet with dataset.sheet."
        )
        self.sheet_name, self.value_count = sheet_name, value_count


def load_sheet(workbook: CalamineWorkbook, sheet_name: str, path: Path) -> CalamineSheet:
    # calamine allocates 32 bytes for each cell up to the last one, so an xlsx sheet is measured first.
    if extent := _measure_xlsx_sheet(path, sheet_name):
        _check_density(sheet_name, *extent)
    try:
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
    except CalamineError as error:
        if "limit" not in str(error):
            raise
        raise OversizedSheetError(sheet_name, f"is too large ({error})") from None
    row_count, column_count = (index + 1 for index in sheet.end or (0, 0))
    if not extent and row_count * column_count > _MAX_SPARSE_CELL_COUNT:
        value_count = sum(len(row) - row.count("") for row in sheet.iter_rows())
        _check_density(sheet_name, row_count, column_count, value_count)
    return sheet


def _check_density(sheet_name: str, row_count: int, column_count: int, value_count: int) -> None:
    if row_count * column_count > max(_MAX_SPARSE_CELL_COUNT, value_count / _MIN_DENSITY):
        extent = f"extends to row {row_count:,} and column {column_count:,}, but is almost empty"
        raise OversizedSheetError(sheet_name, extent, value_count)


def _measure_xlsx_sheet(path: Path, sheet_name: str) -> tuple[int, int, int] | None:
    """Return the row, column and value counts from the sheet's XML, or None for another format."""
    if not zipfile.is_zipfile(path):
        return None
    row_count = value_count = 0
    column_letters: set[bytes] = set()
    with zipfile.ZipFile(path) as archive:
        if (member := _find_sheet_member(archive, sheet_name)) is None:
            return None
        with archive.open(member) as stream:
            overlap_bytes = b""
            while block := stream.read(_BLOCK_BYTES):
                text = overlap_bytes + block
                cell_references = _CELL_TAG.findall(text)
                overlap_bytes = text[-_MAX_TAG_BYTES:]
                value_count += len(cell_references)
                column_letters.update(letters for letters, _ in cell_references)
                row_count = max([row_count, *(int(row_number) for _, row_number in cell_references)])
    column_count = max(map(_parse_column_letters, column_letters), default=0)
    return (row_count, column_count, value_count) if value_count else None


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _find_sheet_member(archive: zipfile.ZipFile, sheet_name: str) -> str | None:
    try:
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except KeyError, ElementTree.ParseError:
        return None
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    members = [
        "xl/" + targets.get(value, "").removeprefix("/").removeprefix("xl/")
        for element in workbook.iterfind(".//{*}sheet")
        for attribute, value in element.items()
        if element.get("name") == sheet_name and attribute.endswith("}id")
    ]
    return next((member for member in members if member in archive.namelist()), None)
