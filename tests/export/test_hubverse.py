import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from cli_helpers import run_cli
from hubdata import create_hub_schema
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

QUANTILES = [0.01, 0.025, *np.round(np.arange(0.05, 0.96, 0.05), 2).tolist(), 0.975, 0.99]
TASK_IDS = {
    "reference_date": ["2024-02-24"],
    "target": ["wk inc flu hosp"],
    "horizon": [0, 1, 2, 3],
    "target_end_date": ["2024-02-24", "2024-03-02", "2024-03-09", "2024-03-16"],
    "location": ["01", "US"],
}
MODEL_TASK = {
    "task_ids": {name: {"required": None, "optional": values} for name, values in TASK_IDS.items()},
    "output_type": {
        "quantile": {"output_type_id": {"required": QUANTILES}, "value": {"type": "double", "minimum": 0}}
    },
}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    frame = build_frame(
        {"01": generate_seasonal_series(60), "US": 50 * generate_seasonal_series(60, 1)},
        "W-SAT",
        "2022-12-31",
    )
    levels = "forecast.levels=[10,20,30,40,50,60,70,80,90,95,98]"
    result = run_pipeline(frame, "models=[theta]", levels, "backtest.metrics=[wis]", horizon=4)
    return result.save(tmp_path_factory.mktemp("hub") / "run").parent


def test_the_file_has_the_hubdata_schema_and_every_task(output_directory, capsys):
    run_cli(
        capsys,
        "export",
        output_directory / "run",
        output_directory / "submission.parquet",
        "--target",
        "wk inc flu hosp",
    )
    table = pq.read_table(output_directory / "submission.parquet")
    expected_schema = create_hub_schema({"rounds": [{"model_tasks": [MODEL_TASK]}]}, partitions=None)
    assert {field.name: field.type for field in table.schema} == {
        field.name: field.type for field in expected_schema
    }
    rows = table.to_pandas()
    assert {name: sorted(set(map(str, rows[name]))) for name in TASK_IDS} == {
        name: list(map(str, values)) for name, values in TASK_IDS.items()
    }
    for _, task in rows.groupby(["location", "horizon"]):
        assert task["output_type_id"].tolist() == QUANTILES and task["value"].is_monotonic_increasing
    forecast = pd.read_parquet(output_directory / "run/data/output/forecast.parquet")
    for probability, column in ((0.5, "point"), (0.01, "lo_98"), (0.75, "hi_50")):
        assert rows[rows["output_type_id"] == probability]["value"].tolist() == forecast[column].tolist()


def test_the_reference_date_sets_the_horizons_and_must_be_on_the_calendar(output_directory, capsys):
    run_cli(
        capsys,
        "export",
        output_directory / "run",
        output_directory / "later.csv",
        "--reference-date",
        "2024-03-02",
    )
    assert pd.read_csv(output_directory / "later.csv")["horizon"].unique().tolist() == [-1, 0, 1, 2]
    assert (
        "whole number of steps"
        in run_cli(
            capsys,
            "export",
            output_directory / "run",
            output_directory / "x.csv",
            "--reference-date",
            "2024-03-01",
            status=2,
        ).stderr
    )


def test_wis_matches_its_definition_by_interval_scores(output_directory):
    rows = pd.read_parquet(output_directory / "run/data/interim/backtest.parquet").query("chosen")
    score_sum, levels = 0.5 * (rows["y"] - rows["point"]).abs(), [10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 98]
    for level in levels:
        alpha, lower, upper = 1 - level / 100, rows[f"lo_{level}"], rows[f"hi_{level}"]
        score_sum += (
            alpha
            / 2
            * (upper - lower + 2 / alpha * ((lower - rows["y"]).clip(0) + (rows["y"] - upper).clip(0)))
        )
    scores = json.loads((output_directory / "run/metrics/scores.json").read_bytes())
    assert scores["expanding"]["theta"]["wis"] == pytest.approx(score_sum.mean() / (len(levels) + 0.5))
