"""The adapter, on random weights of both generations and on the published Chronos-2 weights."""

from pathlib import Path

import numpy as np
import pytest
from chronos_checkpoints import requires_chronos, write_random_checkpoint
from synthetic_data import generate_seasonal_series

from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS
from foreproof.core.series import ImputedSeries
from foreproof.models.checkpoint import resolve_checkpoint
from foreproof.models.chronos import Chronos2, Chronos3
from foreproof.models.forecaster import ModelArtifact, PanelBatch

pytestmark = requires_chronos
DECILES = slice(QUANTILE_LEVELS.index(0.1), QUANTILE_LEVELS.index(0.9) + 1)


@pytest.fixture(scope="module", params=[2, 3])
def random_model(request, tmp_path_factory):
    checkpoint = write_random_checkpoint(tmp_path_factory.mktemp("checkpoint"), request.param)
    return {2: Chronos2, 3: Chronos3}[request.param](checkpoint=checkpoint)


def build_series(y, regressor=None):
    regressors = np.full((len(y), 1), np.nan) if regressor is None else regressor[:, None]
    return ImputedSeries(0, np.asarray(y, float), np.ones(len(y), bool), regressors)


def forecast_series(model, *series, horizon=6):
    series_ids = [f"s{index}" for index in range(len(series))]
    batch = PanelBatch(series_ids, series, [{}] * len(series), Calendar(), horizon, ("x",))
    return model.forecast_batch(ModelArtifact(), batch, horizon)


def test_a_forecast_does_not_depend_on_the_other_series_in_its_batch(random_model):
    rng = np.random.default_rng(0)
    panel = [
        build_series(
            generate_seasonal_series(length, seed), rng.normal(size=length + 6) if seed % 2 else None
        )
        for seed, length in enumerate([90, 40, 17, 300, 55])
    ]
    expected = [forecast_series(random_model, series).quantiles[0] for series in panel]
    actual = forecast_series(random_model, *panel).quantiles
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-2, equal_nan=False)


def test_future_regressor_values_change_the_forecast(random_model):
    y, regressor = generate_seasonal_series(40), np.random.default_rng(0).normal(size=46)
    scenario = regressor + 3 * (np.arange(46) >= 40)
    means = forecast_series(random_model, build_series(y, regressor), build_series(y, scenario)).mean
    assert np.abs(means[0] - means[1]).max() > 0.01


def test_rows_before_the_context_do_not_change_the_forecast(random_model):
    y, model = generate_seasonal_series(80), random_model.model_copy(update={"context_length": 32})
    full_quantiles, truncated_quantiles = (
        forecast_series(model, build_series(values)).quantiles for values in (y, y[-32:])
    )
    assert np.array_equal(full_quantiles, truncated_quantiles)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_horizon_beyond_one_forward_pass_gives_ordered_quantiles(random_model):
    forecast = forecast_series(random_model, build_series(generate_seasonal_series(60)), horizon=50)
    assert (np.diff(forecast.quantiles, axis=1) >= 0).all()


def test_only_the_short_series_fails_and_a_constant_series_has_a_constant_forecast(random_model):
    forecast = forecast_series(random_model, build_series([1, 2]), build_series([7] * 20))
    assert list(forecast.failures) == ["s0"]
    assert np.isnan(forecast.mean[0]).all()
    assert (forecast.quantiles[1] == 7).all()


def test_overwritten_weights_change_the_digest_and_are_reloaded(tmp_path):
    model, series = Chronos2(checkpoint=str(tmp_path)), build_series(generate_seasonal_series(40))
    digests, means = [], []
    for seed in 0, 1:
        write_random_checkpoint(tmp_path, 2, seed)
        digests.append(model.compute_checkpoint_digest())
        means.append(forecast_series(model, series).mean)
    assert digests[0] != digests[1]
    assert np.abs(means[0] - means[1]).max() > 0.01


def test_a_checkpoint_of_the_other_generation_is_rejected(tmp_path):
    with pytest.raises(InputError, match="is for a Chronos2Pipeline"):
        forecast_series(Chronos3(checkpoint=write_random_checkpoint(tmp_path, 2)), build_series([1, 2, 3]))


def test_truncated_weights_raise_input_error(tmp_path):
    weights_path = Path(write_random_checkpoint(tmp_path, 2)) / "model.safetensors"
    weights_path.write_bytes(weights_path.read_bytes()[:1000])
    with pytest.raises(InputError, match="Cannot load the checkpoint"):
        forecast_series(Chronos2(checkpoint=str(tmp_path)), build_series([1, 2, 3]))


def test_published_weights_match_the_library_and_recover_a_regressor_effect():
    from chronos import Chronos2Pipeline

    regressor = np.random.default_rng(0).normal(size=212)
    y = generate_seasonal_series(212, noise=0.01) + 20 * regressor
    quantiles = forecast_series(Chronos2(), build_series(y[:200], regressor), horizon=12).quantiles[0]
    pipeline = Chronos2Pipeline.from_pretrained(str(resolve_checkpoint(Chronos2().checkpoint)))
    covariates = {"past_covariates": {"x": regressor[:200]}, "future_covariates": {"x": regressor[200:]}}
    (expected,), _ = pipeline.predict_quantiles([{"target": y[:200], **covariates}], 12)
    np.testing.assert_allclose(quantiles[DECILES], expected[0].T, rtol=1e-3)
    assert np.abs(quantiles[MEDIAN_INDEX] - y[200:]).mean() < 6  # ignoring the regressor would give about 16
