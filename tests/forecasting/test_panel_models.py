import numpy as np
import pytest
from panel_models import PANEL_MODEL_OVERRIDE, PooledGrowth
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

from foreproof import FitError, InputError

PANEL = {name: generate_seasonal_series(60 - 3 * seed, seed) for seed, name in enumerate("abc")}
OVERRIDES = ("models=[naive]", PANEL_MODEL_OVERRIDE, "forecast.model=pooled")


class LargeValueFailureModel(PooledGrowth):
    def forecast_batch(self, artifact, batch, horizon):
        if any(series.y[-1] > 1000 for series in batch.series):
            raise FitError("the last value is over 1000")
        return super().forecast_batch(artifact, batch, horizon)


class InvalidArtifactModel(PooledGrowth):
    def fit_panel(self, batches):
        return "moments"


def test_a_panel_model_is_fitted_on_every_series_and_predicts_with_no_refit(monkeypatch):
    result = run_pipeline(build_frame(PANEL), *OVERRIDES, horizon=2)
    drift = np.concatenate([np.diff(y) for y in PANEL.values()]).mean()
    expected = [y[-1] + drift * step for y in PANEL.values() for step in (1, 2)]
    np.testing.assert_allclose(result.forecast["point"], expected)
    monkeypatch.delattr(PooledGrowth, "fit_panel")
    predicted_forecast = result.predict(5)
    np.testing.assert_allclose(predicted_forecast.query("step <= 2")["point"], expected)


def test_a_fit_is_reused_for_the_later_cutoffs_of_its_refit_interval():
    settings = "+models.pooled.refit_interval=6", "backtest.schemes.expanding.step=1"
    backtest = run_pipeline(build_frame(PANEL["a"]), *OVERRIDES, *settings, horizon=2).backtest
    points = backtest.query("chosen").pivot(index="cutoff", columns="step", values="point")
    drifts = (points[2] - points[1]).round(9).groupby([points.index.year, (points.index.month - 1) // 6])
    assert (drifts.nunique() == 1).all() and drifts.first().is_unique and len(drifts) > 3


def test_one_series_that_fails_does_not_fail_the_others_in_its_batch():
    frame = build_frame({"a": PANEL["a"], "large": PANEL["a"] + 5000})
    target = f"+models.pooled._target_={__name__}.LargeValueFailureModel"
    result = run_pipeline(frame, "models=[naive]", target, "forecast.model=pooled")
    assert result.forecast.groupby("id")["model"].first().to_dict() == {"a": "pooled", "large": "naive"}
    assert list(get_notices(result, "failed-fit")["id"]) == ["large"]


def test_a_fit_that_returns_no_artifact_raises_input_error():
    target = f"+models.pooled._target_={__name__}.InvalidArtifactModel"
    with pytest.raises(InputError, match="must return a ModelArtifact"):
        run_pipeline(build_frame(PANEL), "models=[naive]", target, "forecast.model=pooled")
