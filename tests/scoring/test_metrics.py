import numpy as np
import pytest
from statsmodels.tsa.stattools import acf

from foreproof.core.regular_series import compute_mase_scale
from foreproof.scoring.metrics import ForecastErrors, compute_metric, expand_metric_names

Y, POINT = np.random.default_rng(0).normal(10, 3, (2, 20))
REFERENCE_METRICS = {
    "mse": lambda y, point: np.mean((y - point) ** 2),
    "rmse": lambda y, point: np.mean((y - point) ** 2) ** 0.5,
    "mae": lambda y, point: np.mean(abs(y - point)),
    "ssr": lambda y, point: np.sum((y - point) ** 2),
    "mape": lambda y, point: np.mean(abs(y - point) / y),
    "smape": lambda y, point: np.mean(2 * abs(y - point) / (y + point)),
    "mase": lambda y, point: np.mean(abs(y - point)) / 4,
    "wape": lambda y, point: np.sum(abs(y - point)) / np.sum(y),
    "corr": lambda y, point: np.corrcoef(y, point)[0, 1],
    "acf1": lambda y, point: acf(y - point)[1],
    "bias": lambda y, point: np.mean(point - y),
    "coverage_80": lambda y, point: np.mean(abs(y - point) <= 2),
    "interval_score_80": lambda y, point: np.mean(4 + 10 * np.maximum(abs(y - point) - 2, 0)),
    "pinball": lambda y, point: np.mean(
        [
            np.maximum(probability * (y - point - offset), (probability - 1) * (y - point - offset))
            for probability, offset in ((0.1, -2), (0.5, 0), (0.9, 2))
        ]
    ),
}


@pytest.mark.parametrize("name", REFERENCE_METRICS)
def test_the_score_of_each_window_matches_the_reference_formula(name):
    errors = ForecastErrors(Y, POINT, {80: (POINT - 2, POINT + 2)}, np.array([0, 7]), np.array([4.0, 4.0]))
    expected = [REFERENCE_METRICS[name](Y[rows], POINT[rows]) for rows in (slice(7), slice(7, None))]
    assert list(np.divide(*compute_metric(name, errors))) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mape", "mase", "corr"])
def test_an_undefined_window_has_no_weight(name):
    errors = ForecastErrors(np.zeros(3), np.full(3, 0.1), {}, np.array([0]), np.array([0.0]))
    assert [part.item() for part in compute_metric(name, errors)] == [0, 0]


def test_the_scale_of_mase_uses_observed_pairs_only():
    assert compute_mase_scale(np.array([1, 2, np.nan, 8, 9, 18]), 2) == 8
    assert compute_mase_scale(np.array([1.0, 4.0]), 12) == 3


def test_interval_metrics_expand_to_each_level_and_unknown_names_are_rejected():
    assert expand_metric_names(("mae", "coverage"), (80, 97.5)) == ["mae", "coverage_80", "coverage_97.5"]
    for name, cause in (("mad", "not a metric"), ("coverage_90", "forecast.levels")):
        with pytest.raises(ValueError, match=cause):
            expand_metric_names((name,), (80,))
