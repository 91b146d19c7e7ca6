"""A run directory of each format version, which every later release must read completely."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cli_helpers import run_cli

from foreproof import InputError
from foreproof.storage.parquet import FORMAT_VERSION, read_table, write_table

RUN_DIRECTORIES = [Path(__file__).with_name(f"format_{version}") for version in range(1, FORMAT_VERSION + 1)]
CUTOFFS = 4 * ["2014-12-01"] + 4 * ["2014-02-01"]


@pytest.mark.parametrize("directory", RUN_DIRECTORIES, ids=lambda directory: directory.name)
def test_every_stored_table_keeps_its_columns_and_values(directory):
    paths = list(directory.rglob("*.parquet"))
    assert len(paths) > 20
    for path in paths:
        stored_table = pd.read_parquet(path)
        pd.testing.assert_frame_equal(
            read_table(path).to_pandas().iloc[:, : stored_table.shape[1]], stored_table, check_exact=True
        )


@pytest.mark.parametrize("directory", RUN_DIRECTORIES, ids=lambda directory: directory.name)
def test_stored_parameters_still_give_the_stored_forecast(directory, capsys):
    predicted_forecast = pd.read_csv(
        io.StringIO(run_cli(capsys, "predict", directory, "--horizon", 4).stdout)
    )
    expected = pd.read_csv(directory / "data/output/forecast.csv").assign(cutoff=CUTOFFS)
    pd.testing.assert_frame_equal(predicted_forecast, expected, rtol=1e-6)


def test_format_1_tables_are_migrated_with_the_expected_values_in_the_new_columns():
    data_directory = RUN_DIRECTORIES[0] / "data"
    forecast, backtest, windows = (
        read_table(data_directory / name).to_pandas()
        for name in (
            "output/forecast.parquet",
            "interim/backtest.parquet",
            "interim/backtest/windows.parquet",
        )
    )
    assert forecast["cutoff"].astype(str).tolist() == CUTOFFS and backtest["mean"].isna().all()
    errors = backtest.query("chosen").assign(error=lambda rows: (rows["y"] - rows["point"]).abs())
    mase = errors.groupby(["id", "cutoff"])["error"].mean() / windows.set_index(["id", "cutoff"])["scale"]
    stored_scores = pd.read_parquet(data_directory / "interim/backtest/scores.parquet").query(
        "model == 'chosen'"
    )
    np.testing.assert_allclose(mase.groupby("id").mean(), stored_scores["mase"], rtol=1e-12)


def test_a_table_from_a_later_release_is_rejected(tmp_path):
    write_table(tmp_path / "later.parquet", pa.table({"id": ["a"]}), {"format": FORMAT_VERSION + 1})
    with pytest.raises(InputError, match="Upgrade foreproof"):
        read_table(tmp_path / "later.parquet")
