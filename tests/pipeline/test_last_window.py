import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof import FitError
from foreproof.config.schema import validate_settings
from foreproof.core.errors import InputError
from foreproof.models.naive import Naive
from foreproof.pipeline.runner import run_stage, run_to_forecast
from foreproof.storage.workspace import STAGES, Workspace


class FailingModel(Naive):
    """The length of a series selects the method that fails."""

    baseline = False

    def identify(self, history):
        check_length(history, 30)
        return {}

    def fit(self, history, structure):
        check_length(history, 31)
        return super().fit(history, structure)

    def forecast(self, history, structure, parameters, future):
        check_length(history, 32)
        return super().forecast(history, structure, parameters, future)


def check_length(history, invalid_length):
    if len(history.y) == invalid_length:
        raise FitError(f"the length is {invalid_length}")


def build_edge_case_panel():
    rng = np.random.default_rng(0)
    series = {f"seasonal {seed}": generate_seasonal_series(70, seed, period=7) for seed in range(4)}
    series["seasonal 1"][[5, 30, 68, 69]] = np.nan
    series["seasonal 2"][40] *= 5
    series["seasonal 3"][::7] = 0
    return build_frame(
        series | {"short": np.array([1.0, 2]), "intermittent": rng.poisson(0.4, 70) * 1.0}, "D"
    )


def add_regressor_plan(table):
    future = table.groupby("id").tail(9).assign(y=np.nan)
    table = pd.concat([table, future.assign(time=future["time"] + pd.Timedelta(days=9))])
    return table.assign(price=np.random.default_rng(1).normal(size=len(table)))


@pytest.mark.parametrize("has_regressor", [False, True])
def test_one_pass_writes_the_same_bytes_as_separate_stages(tmp_path, has_regressor):
    table, overrides = build_edge_case_panel(), ["dataset.country=US", "backtest.schemes.expanding.count=2"]
    if has_regressor:
        table, overrides = add_regressor_plan(table), [*overrides, "dataset.regressors=[price]"]
    assert_same_bytes(tmp_path, table, run_pipeline(table[:70], *overrides, horizon=4))


def test_one_pass_reports_the_same_failures_as_separate_stages(tmp_path):
    series = {f"length {length}": generate_seasonal_series(length) for length in range(30, 34)}
    table = build_frame(series | {"negative": -series["length 33"]})
    model = f"+models.failing._target_={__name__}.FailingModel"
    result = run_pipeline(table, "models=[theta]", model, "transform.scale=log", "workers=1", horizon=2)
    failures = result.notices.query("kind in ('failed-transform', 'failed-fit')")
    assert set(failures["stage"]) == {"transform", "identify", "fit", "forecast"}
    assert_same_bytes(tmp_path, table, result)


def assert_same_bytes(tmp_path, table, result):
    config = validate_settings(result._params)
    one_pass, workspace = Workspace(tmp_path / "one_pass"), Workspace(tmp_path / "stages")
    run_to_forecast(config, one_pass, table)
    run_stage("ingest", config, workspace, table)
    for name in STAGES[1 : STAGES.index("forecast") + 1]:
        run_stage(name, config, workspace)
    paths = [path.relative_to(workspace.root) for path in workspace.root.glob("data/**/*.*")]
    assert {"structures", "parameters", "forecast", "components"} <= {path.stem for path in paths}
    for path in paths:
        assert (one_pass.root / path).read_bytes() == (workspace.root / path).read_bytes(), path


def test_an_unknown_evidence_series_stops_the_run_before_the_backtest(tmp_path):
    table = build_frame(generate_seasonal_series(40))
    params = run_pipeline(table, "models=[naive]")._params
    config = validate_settings(params | {"evidence": params["evidence"] | {"series": ["unknown"]}})
    with pytest.raises(InputError, match="'unknown', which is not a series"):
        run_to_forecast(config, Workspace(tmp_path), table)
    assert not Workspace(tmp_path).backtest.exists()
