from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_helpers import run_cli
from synthetic_data import build_frame, generate_seasonal_series

import foreproof

STORES, ITEMS = ["=1+1", "007", "http://example.com"], ["large", "tiny", "rate"]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    y = generate_seasonal_series(48)
    frame = build_frame(dict(zip(STORES, (y * 1e4, y * 1e-5, 1000 + y * 1e-4), strict=True)))
    frame = frame.assign(item=frame["id"].map(dict(zip(STORES, ITEMS, strict=True)))).rename(
        columns={"id": "store"}
    )
    result = foreproof.run(frame, "models=[theta]", "report=none", id=["store", "item"], horizon=3)
    return result.save(tmp_path_factory.mktemp("export") / "run")


@pytest.fixture
def workbook_path(run_directory, tmp_path, capsys):
    run_cli(capsys, "export", run_directory, tmp_path / "forecast.xlsx")
    return tmp_path / "forecast.xlsx"


def test_the_first_sheet_reads_back_as_the_forecast_to_four_digits(run_directory, workbook_path):
    expected = pd.read_parquet(run_directory / "data/output/forecast.parquet")
    actual = pd.read_excel(workbook_path, dtype={"store": str}, engine="openpyxl")
    assert list(actual)[:4] == ["id", "store", "item", "time"] and set(actual) == set(expected)
    for column in ("id", "store", "item", "time", "cutoff", "step"):
        assert actual[column].tolist() == expected[column].tolist()
    np.testing.assert_allclose(actual["point"], expected["point"], rtol=1e-3)
    np.testing.assert_allclose(
        actual["hi_95"] - actual["lo_95"], expected["hi_95"] - expected["lo_95"], rtol=0.1
    )
    assert (actual.query("item == 'large'")["point"] % 1 == 0).all()


def test_text_cells_are_strings_and_date_cells_are_datetimes(workbook_path):
    sheet = openpyxl.load_workbook(workbook_path).worksheets[0]
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["B"][1:]} == {
        (name, "s", None) for name in STORES
    }
    assert (sheet["D2"].value, sheet["D2"].number_format) == (datetime(2014, 1, 1), "yyyy-mm-dd")


def test_the_totals_sum_the_means_and_the_accuracy_lists_each_model(run_directory, workbook_path):
    sheets = pd.read_excel(workbook_path, sheet_name=None, engine="openpyxl")
    expected = pd.read_parquet(run_directory / "data/output/forecast.parquet").groupby("id")["mean"].sum()
    np.testing.assert_allclose(sheets["Totals"].set_index("id")["total"][expected.index], expected, rtol=1e-3)
    assert list(sheets["Accuracy"]["model"]) == ["theta", "naive"] and sheets["Accuracy"]["mase"].gt(0).all()


def test_an_existing_file_is_replaced_only_with_force(run_directory, workbook_path, tmp_path, capsys):
    content = workbook_path.read_bytes()
    assert "--force" in run_cli(capsys, "export", run_directory, tmp_path / "forecast.xlsx", status=2).stderr
    run_cli(capsys, "export", run_directory, tmp_path / "forecast.xlsx", "--force")
    assert workbook_path.read_bytes() == content
