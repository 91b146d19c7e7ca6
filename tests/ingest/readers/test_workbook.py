from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import pytest
from ingest.helpers import (
    get_ids,
    get_messages,
    get_next_times,
    get_times,
    get_values,
    run_ingest,
    write_workbook,
)

from foreproof.core.errors import InputError
from foreproof.ingest.readers.sheet_size import load_sheet


def test_a_workbook_is_read_from_the_sheet_that_has_the_data(tmp_path):
    prices = [["Prices"], [None, "Oil", "Gas"], [None, "($/bbl)", "($/t)"], [None, "OIL", "GAS"]]
    prices += [[f"1960M0{month}", 1, "…" if month < 3 else month] for month in range(1, 7)]
    path = write_workbook(tmp_path / "a.xlsx", {"Notes": [["Version", 2]], "Prices": prices})
    result = run_ingest(path, target="gas")
    assert (get_times(result)[0], get_values(result)) == ("1960-03-01", [3, 4, 5, 6])
    assert "'Prices'" in get_messages(result, "sheet")
    with pytest.raises(InputError, match="'Notes', 'Prices'"):
        run_ingest(path, sheet="Costs")


def test_typed_dates_clock_times_and_errors_in_a_workbook_are_read(tmp_path):
    rows = [[date(2024, 1, 1), time(hour), value] for hour, value in enumerate([1.234, "#REF!", 3.456])]
    result = run_ingest(write_workbook(tmp_path / "a.xlsx", {"Data": [["Date", "Time", "kWh"], *rows]}))
    assert (result.panel.calendar.freq, get_values(result)) == ("h", [1.234, None, 3.456])
    assert "row 3" in get_messages(result, "not_a_number")


def test_text_in_a_workbook_with_an_ambiguous_decimal_mark_is_rejected(tmp_path):
    rows = [["Date", "Sum"], [date(2024, 1, 1), "9.000"], [date(2024, 1, 2), "9.371"]]
    with pytest.raises(InputError, match="dataset.decimal"):
        run_ingest(write_workbook(tmp_path / "a.xlsx", {"Data": rows}))


def test_a_pivot_table_excludes_its_total_column(tmp_path):
    header = ["Row Labels", *(datetime(2024, month, 1) for month in (1, 2, 3)), "Grand Total"]
    rows = [["Sum of Sales", "Column Labels"], header, ["jam", 1, 2, 3, 6], ["tea", 4, 5, 6, 15]]
    result = run_ingest(write_workbook(tmp_path / "a.xlsx", {"Pivot": rows}))
    assert (get_ids(result), get_values(result)) == (["jam", "tea"], [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("name", ["weekly.xls", "weekly.ods"])
def test_xls_and_ods_workbooks_are_read(name):
    result = run_ingest(Path(__file__).with_name(name))
    assert (get_ids(result), get_values(result)) == (["Prix €"], [1.125, 2.125, 3.125])
    assert get_times(result) == ["2024-01-05", "2024-01-12", "2024-01-19"]


def build_year_rows(year, header=("date", "sales")):
    return [list(header), *([date(year, month, 1), 100 * (year - 2000) + month] for month in range(1, 13))]


MONTH_NAMES = list(pd.date_range("2020-01-01", periods=12, freq="MS").strftime("%b"))
TWO_YEAR_VALUES = [100 * year + month for year in (23, 24) for month in range(1, 13)]
SHEET_LAYOUTS = {
    "dates": build_year_rows,
    "reordered columns": lambda year: [row[:: 1 if year == 2023 else -1] for row in build_year_rows(year)],
    "a column added later": lambda year: [row + ["note"] * (year - 2023) for row in build_year_rows(year)],
    "titles and totals": lambda year: [[f"Sales {year}"], [], *build_year_rows(year), ["Total", 5]],
    "month names only": lambda year: [
        ["Month", "sales"],
        *map(list, zip(MONTH_NAMES, [row[1] for row in build_year_rows(year)[1:]], strict=True)),
    ],
    "dates in the header": lambda year: list(
        map(list, zip(["item", "tea"], *build_year_rows(year)[1:], strict=True))
    ),
    "month names in the header": lambda year: [
        ["item", *MONTH_NAMES],
        ["tea", *(row[1] for row in build_year_rows(year)[1:])],
    ],
}


@pytest.mark.parametrize("layout", SHEET_LAYOUTS)
def test_a_sheet_for_each_year_gives_one_table(tmp_path, layout):
    sheets = {"Notes": [["Version", 2]]} | {
        f"Sales {year}": SHEET_LAYOUTS[layout](year) for year in (2024, 2023)
    }
    result = run_ingest(write_workbook(tmp_path / "a.xlsx", sheets))
    assert (get_values(result), get_next_times(result, 1)) == (TWO_YEAR_VALUES, ["2025-01-01"])
    assert "'Sales 2024', 'Sales 2023'" in get_messages(result, "sheet")


def test_a_named_sheet_is_read_alone(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {str(year): build_year_rows(year) for year in (2023, 2024)})
    assert get_values(run_ingest(path, sheet="2024")) == TWO_YEAR_VALUES[12:]


def test_sheets_with_the_same_dates_or_other_columns_are_not_combined(tmp_path):
    sheets = {
        "North": build_year_rows(2023),
        "South": build_year_rows(2023),
        "Costs": build_year_rows(2024, ("date", "cost")),
    }
    result = run_ingest(write_workbook(tmp_path / "a.xlsx", sheets))
    assert get_values(result) == TWO_YEAR_VALUES[:12]
    assert "'North' is read" in get_messages(result, "sheet")


def test_a_notice_about_combined_sheets_names_the_sheet_and_its_row(tmp_path):
    sheets = {str(year): build_year_rows(year) for year in (2023, 2024)}
    sheets["2024"][3][1] = "pending"
    assert "row 4 of sheet '2024'" in get_messages(
        run_ingest(write_workbook(tmp_path / "a.xlsx", sheets)), "not_a_number"
    )


@pytest.mark.parametrize("reference", ["K1000000", "CU1000000", "XFD1048576"])
def test_an_isolated_cell_is_rejected_before_the_sheet_is_loaded(tmp_path, reference):
    path = write_workbook(tmp_path / "a.xlsx", {"Data": build_year_rows(2023)}, [("Data", reference)])
    with pytest.raises(InputError, match="'Data' extends to row 1,0.*isolated cells"):
        run_ingest(path)
    with pytest.raises(InputError, match="isolated cells"):
        load_sheet(None, "Data", path)  # with no workbook, any attempt to load would raise AttributeError


def test_an_isolated_cell_on_an_unread_sheet_is_ignored(tmp_path):
    sheets = {"Notes": [["Version", 2]], "Data": build_year_rows(2023)}
    path = write_workbook(tmp_path / "a.xlsx", sheets, [("Notes", "XFD1048576")])
    assert get_values(run_ingest(path)) == TWO_YEAR_VALUES[:12]


def test_an_isolated_cell_on_one_of_the_yearly_sheets_is_rejected(tmp_path):
    sheets = {"2023": build_year_rows(2023), "2024": build_year_rows(2024)[:7]}
    with pytest.raises(InputError, match="'2024'.*isolated cells"):
        run_ingest(write_workbook(tmp_path / "a.xlsx", sheets, [("2024", "XFD1048576")]))


def test_workbook_durations_are_read_as_seconds(tmp_path):
    seconds = [1.5, 95, 100_000.25]
    rows = [[date(2024, 1, day), timedelta(seconds=value)] for day, value in enumerate(seconds, 1)]
    assert (
        get_values(run_ingest(write_workbook(tmp_path / "a.xlsx", {"Data": [["date", "wait"], *rows]})))
        == seconds
    )
