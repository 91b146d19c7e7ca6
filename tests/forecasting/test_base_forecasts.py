import numpy as np
import pandas as pd
import pytest
from panel_models import PANEL_MODEL_OVERRIDE, PooledGrowth
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

from foreproof import FitError, Forecast, Model
from foreproof.forecasting import series_state
from foreproof.models.naive import Naive


class MutatingModel(Naive):
    baseline = False

    def forecast(self, history, structure, parameters, future):
        forecast = super().forecast(history, structure, parameters, future)
        for values in (history.y, future.ticks, *history.regressors.values(), *future.regressors.values()):
            values *= 2
        history.observed[1:] = False
        return forecast


class MutatingForecaster(PooledGrowth):
    def forecast_batch(self, artifact, batch, horizon):
        forecasts = super().forecast_batch(artifact, batch, horizon)
        for series in batch.series:
            series.y[:] *= 2
            series.regressors[:] = 0
        return forecasts


class StatefulModel(Model):
    _level: float = 0.0

    def fit(self, history, structure):
        self._level = history.y[-1]
        return {}

    def forecast(self, history, structure, parameters, future):
        return Forecast.normal(np.full(future.horizon, self._level), np.ones(future.horizon), future)


class EmptyMessageModel(Naive):
    def forecast(self, history, structure, parameters, future):
        raise FitError


def test_a_backtest_forecasts_each_series_directly_after_fitting_a_user_model_to_it():
    levels = np.arange(10.0, 50)  # enough series for a batch to hold several
    frame = pd.concat(build_frame(np.full(40, level)).assign(id=f"level {level}") for level in levels)
    overrides = "models=[naive]", f"+models.stateful._target_={__name__}.StatefulModel", "workers=1"
    rows = run_pipeline(frame, "dataset.id=id", *overrides).backtest.query("model == 'stateful'")
    assert rows["id"].nunique() == len(levels)
    np.testing.assert_allclose(rows["point"], rows["y"])


@pytest.mark.parametrize("class_name", ["MutatingModel", "MutatingForecaster"])
def test_a_model_that_writes_to_its_input_changes_no_other_model_or_actual_value(class_name):
    x = np.random.default_rng(0).normal(size=63)
    frame = build_frame(np.append(generate_seasonal_series(60) + 20 * x[:60], [np.nan] * 3), x=x)

    def get_harmonic_rows(*overrides):
        harmonic = "+models.last._target_=foreproof.models.harmonic.Harmonic"
        settings = "dataset.regressors=[x]", "backtest.schemes.expanding.count=3", "workers=1"
        backtest = run_pipeline(frame, "models=[naive]", *overrides, harmonic, *settings).backtest
        return backtest.query("model == 'last'")[["time", "y", "point"]].reset_index(drop=True)

    rows = get_harmonic_rows(f"+models.first._target_={__name__}.{class_name}")
    assert len(rows)
    pd.testing.assert_frame_equal(rows, get_harmonic_rows())


def test_a_failed_repair_of_one_series_does_not_stop_a_batch_model_on_the_others(monkeypatch):
    repair_training_rows = series_state.repair_training_rows

    def repair_small_series(spec, series):
        if series.y[0] > 1000:
            raise OverflowError("the values are too large")
        return repair_training_rows(spec, series)

    monkeypatch.setattr(series_state, "repair_training_rows", repair_small_series)
    frame = build_frame({"a": generate_seasonal_series(40), "large": generate_seasonal_series(40) + 5000})
    result = run_pipeline(frame, "models=[naive]", PANEL_MODEL_OVERRIDE, "forecast.model=pooled", "workers=1")
    assert result.forecast.query("id == 'a'")["model"].unique().tolist() == ["pooled"]
    assert get_notices(result, "failed-fit").query("model == 'pooled'")["id"].tolist() == ["large"]


def test_a_fit_error_with_no_message_is_reported():
    target = f"+models.empty._target_={__name__}.EmptyMessageModel"
    result = run_pipeline(
        build_frame(generate_seasonal_series(30)), "models=[naive]", target, "backtest=none"
    )
    assert get_notices(result, "failed-fit")["message"].tolist() == ["empty failed: FitError"]
