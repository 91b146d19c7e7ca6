import numpy as np

from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries
from foreproof.forecasting.series_preprocessing import build_context_series, fit_preprocessing
from foreproof.forecasting.spec import ForecastSpec
from foreproof.preprocessing.transform import TransformSettings


def test_a_transform_does_not_depend_on_the_variants_that_were_fitted_before_it():
    spec, lagged_log_count = ForecastSpec(Calendar(), {}, regressors=("x",)), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=205)
        y = 100 * np.exp(0.1 * np.roll(x, 2) + rng.normal(0, 0.005, 205))[:200]
        series = ImputedSeries(0, y, np.ones(200, bool), x[:, None])
        settings = TransformSettings(scale="effects")
        expected = fit_preprocessing(build_context_series(spec, series), settings)
        context = build_context_series(spec, series)
        fit_preprocessing(context, TransformSettings(scale="none"))
        assert fit_preprocessing(context, settings) == expected
        lagged_log_count += expected.transform.power == 0
    assert lagged_log_count
