import numpy as np
import pytest
from scipy import stats
from synthetic_data import build_frame, run_pipeline

from foreproof.preprocessing.transform import (
    Transform,
    TransformSettings,
    compute_inverse_mean,
    fit_transform,
)

STEPS = np.arange(120)
NOISE = np.random.default_rng(0).normal(0, 1, 120)


@pytest.mark.parametrize("scale", ["none", "log", "log1p", "boxcox", "auto"])
def test_the_inverse_is_exact(scale):
    y = np.exp(STEPS / 40 + NOISE / 10)
    transform = fit_transform(y, 0, 1, TransformSettings(scale=scale))
    np.testing.assert_allclose(transform.unscale(transform.rescale(y)), y, rtol=1e-12)


def test_box_cox_matches_scipy():
    np.testing.assert_allclose(
        Transform(0.3).rescale(STEPS + 1.0), stats.boxcox(STEPS + 1.0, 0.3), atol=1e-12
    )


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_estimated_power_is_near_the_true_one(power):
    level = np.geomspace(10, 300, 2000)
    y = level + np.random.default_rng(1).normal(0, 1, 2000) * (level / 10) ** (1 - power) * 1.5
    assert fit_transform(y, 0, 1, TransformSettings(scale="boxcox")).power == pytest.approx(power, abs=0.16)


@pytest.mark.parametrize(
    ("y", "power"), [(10 + 3 * STEPS + NOISE, None), (np.exp(STEPS / 20 + NOISE / 200), 0), (NOISE, None)]
)
def test_auto_selects_no_transform_for_linear_growth_and_log_for_exponential(y, power):
    assert fit_transform(y, 0, 1, TransformSettings()).power == power


def test_the_mean_is_corrected_for_bias():
    location, standard_deviation = np.array([3.0]), np.array([0.6])
    assert compute_inverse_mean(location, standard_deviation, 0.0) == pytest.approx(
        stats.lognorm(0.6, scale=np.exp(3)).mean()
    )
    assert compute_inverse_mean(location, standard_deviation, 0.5) == pytest.approx(2.5**2 + 0.3**2)


@pytest.mark.parametrize(("future", "expected"), [("extend", [25, 27]), ("hold", [23, 23])])
def test_the_trend_is_extended_or_held(future, expected):
    settings = TransformSettings(scale="none", trend="linear", future=future)
    transform = fit_transform(5 + 2.0 * np.arange(10), 100, 1, settings)
    assert list(transform.compute_trend(np.array([110, 111]))) == pytest.approx(expected)


def test_the_mean_of_a_volatile_series_on_the_log_scale_stays_near_the_data():
    y = np.exp(np.random.default_rng(0).normal(3, 2, 60))
    forecast = run_pipeline(build_frame(y), "models=[naive]", "transform.scale=log", "backtest=none").forecast
    assert (forecast["mean"] > forecast["point"]).all()
    assert forecast["mean"].max() == pytest.approx(max(y.max(), 3 * y[-1]))
