"""`autoregression`, `gradient_boosting` and `empirical`, through the batch interface."""

from dataclasses import replace

import numpy as np
import pytest

from foreproof.core.calendar import DAY, HOUR, Calendar
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS
from foreproof.core.series import ImputedSeries
from foreproof.models.autoregression import Autoregression
from foreproof.models.empirical import Empirical
from foreproof.models.forecaster import PanelBatch
from foreproof.models.gradient_boosting import GradientBoosting

DAILY_CALENDAR = Calendar("D", "microsecond", DAY, seasons=(7.0, 365.25), season=7)
HOURLY_CALENDAR = Calendar("h", "microsecond", HOUR, seasons=(24.0, 168.0, 8766.0), season=24)
BOOSTING_MODEL = GradientBoosting(rows=4000, trees=40)
REGRESSION_MODELS = [Autoregression(), BOOSTING_MODEL]
MODELS = [*REGRESSION_MODELS, Empirical()]


def get_class_name(model):
    return type(model).__name__


def build_batch(values, horizon, calendar=DAILY_CALENDAR, regressors=None, attributes=None):
    regressors = regressors or [np.empty((len(y) + horizon, 0)) for y in values]
    series = [
        ImputedSeries(0, np.asarray(y, float), np.ones(len(y), bool), x)
        for y, x in zip(values, regressors, strict=True)
    ]
    names = tuple(f"x{index}" for index in range(regressors[0].shape[1]))
    ids = [str(index) for index in range(len(series))]
    return PanelBatch(ids, series, attributes or [{}] * len(series), calendar, horizon, names)


def run_model(model, batch, horizon=None):
    with np.errstate(all="ignore"):
        return model.forecast_batch(model.fit_panel([batch]), batch, horizon or batch.horizon)


def generate_weekly_pattern(series_count, length, seed=0):
    noise = np.random.default_rng(seed).normal(0, 4, (series_count, length))
    return 100 + 20 * np.sin(2 * np.pi * np.arange(length) / 7) + noise


@pytest.mark.parametrize("model", MODELS, ids=get_class_name)
def test_quantiles_of_a_noisy_season_are_ordered_and_cover_their_level(model):
    y = generate_weekly_pattern(30, 314)
    quantiles = run_model(model, build_batch(y[:, :300], 14)).quantiles
    lower, upper = (quantiles[:, QUANTILE_LEVELS.index(level)] for level in (0.1, 0.9))
    assert (np.diff(quantiles, axis=1) >= 0).all()
    assert np.mean((lower <= y[:, 300:]) & (y[:, 300:] <= upper)) == pytest.approx(0.8, abs=0.07)
    assert np.abs(quantiles[:, MEDIAN_INDEX] - y[:, 300:]).mean() < 1.15 * 4 * np.sqrt(2 / np.pi)


@pytest.mark.parametrize("model", MODELS, ids=get_class_name)
def test_a_forecast_does_not_depend_on_the_other_series_in_the_batch(model):
    batch = build_batch(generate_weekly_pattern(5, 200), 7)
    artifact = model.fit_panel([batch])
    single_series_batch = replace(batch, series_ids=["3"], series=batch.series[3:4], attributes=[{}])
    expected = model.forecast_batch(artifact, batch, 7).quantiles[3]
    np.testing.assert_array_equal(
        model.forecast_batch(artifact, single_series_batch, 7).quantiles[0], expected
    )


@pytest.mark.parametrize("model", MODELS, ids=get_class_name)
@pytest.mark.parametrize(
    "calendar", [DAILY_CALENDAR, HOURLY_CALENDAR, Calendar()], ids=["daily", "hourly", "undated"]
)
def test_spikes_zeros_constants_and_a_long_horizon_give_bounded_forecasts(model, calendar):
    rng = np.random.default_rng(0)
    spiked_values = rng.poisson(5, 600) * np.where(rng.random(600) < 0.01, 2000, 1)
    values = [
        spiked_values,
        np.zeros(600),
        np.full(600, -3.5),
        np.append(np.zeros(599), 1),
        rng.normal(0, 1e-9, 600),
    ]
    result = run_model(model, build_batch(values, 14, calendar), horizon=2000)
    assert not result.failures
    for y, quantiles in zip(values, result.quantiles, strict=True):
        assert np.abs(quantiles[2:-2]).max() <= 10 * np.abs(y).max() + 1e-6


@pytest.mark.parametrize("model", REGRESSION_MODELS, ids=get_class_name)
def test_a_nonlinear_effect_that_applies_only_in_daytime_is_estimated(model):
    rng, hours = np.random.default_rng(0), np.arange(24 * 200)
    temperature = np.convolve(rng.normal(0, 1, len(hours) + 11), np.ones(12), "valid") * 2 + 20
    temperature[-24:] = 32
    y = 500 + (temperature - 20) ** 2 * (hours % 24 >= 12) + rng.normal(0, 5, len(hours))
    batch = build_batch([y[:-24]], 24, HOURLY_CALENDAR, [temperature[:, None]])
    median = run_model(model, batch).quantiles[0, MEDIAN_INDEX]
    assert median[14:22].mean() - median[2:10].mean() == pytest.approx(144, rel=0.5)


@pytest.mark.parametrize("model", REGRESSION_MODELS, ids=get_class_name)
def test_a_regressor_with_no_future_values_does_not_change_the_forecast(model):
    y = generate_weekly_pattern(1, 700)
    walk = np.append(np.random.default_rng(1).normal(0, 1, 700).cumsum(), np.full(7, np.nan))[:, None]
    expected = run_model(model, build_batch(y + walk[:700].T, 7)).quantiles
    np.testing.assert_array_equal(
        run_model(model, build_batch(y + walk[:700].T, 7, DAILY_CALENDAR, [walk])).quantiles, expected
    )


@pytest.mark.parametrize("model", REGRESSION_MODELS, ids=get_class_name)
def test_a_public_holiday_lowers_the_forecast_of_its_day(model):
    import holidays

    days = np.datetime64("2021-01-01") + np.arange(1285)  # the 1,281st is 4 July 2024
    is_holiday = np.isin(
        days, np.array(list(holidays.country_holidays("US", years=range(2021, 2025))), "datetime64[D]")
    )
    y = generate_weekly_pattern(1, len(days))[0] - 50 * is_holiday
    batch = build_batch([y[:-7]], 7)
    batch = replace(batch, country="US", series=[replace(batch.series[0], start=int(days[0].astype(int)))])
    assert is_holiday[-7:].sum() == 1
    np.testing.assert_allclose(run_model(model, batch).quantiles[0, MEDIAN_INDEX], y[-7:], atol=20)


@pytest.mark.parametrize("length", [0, 3])
def test_a_new_products_level_and_promotion_effect_are_estimated_from_its_category(length):
    rng, levels = np.random.default_rng(0), {"small": 20, "large": 400}
    categories = [*levels] * 10
    promotions = [(rng.random(124) < 0.2).astype(float) for _ in categories]
    values = [
        (levels[category] * 3**promotion * rng.lognormal(0, 0.1, 124))[:120]
        for category, promotion in zip(categories, promotions, strict=True)
    ]
    values.append(np.full(length, 400.0))
    promotions.append(np.append(np.zeros(length), [0, 1, 0, 0]))
    attributes = [{"category": category} for category in (*categories, "large")]
    batch = build_batch(values, 4, DAILY_CALENDAR, [x[:, None] for x in promotions], attributes)
    result = run_model(BOOSTING_MODEL, batch)
    assert "20" not in result.inapplicable_ids
    np.testing.assert_allclose(result.quantiles[-1, MEDIAN_INDEX], [400, 1200, 400, 400], rtol=0.15)


@pytest.mark.parametrize("model", REGRESSION_MODELS, ids=get_class_name)
@pytest.mark.parametrize("regressor_count", [2, 8])
def test_a_regressor_that_is_known_for_three_steps_acts_on_only_those(model, regressor_count):
    rng = np.random.default_rng(0)
    regressors = rng.normal(0, 1, (907, regressor_count))
    regressors[900:, 0] = [2, 2, 2, *[np.nan] * 4]
    y = 100 + 10 * regressors[:900, 0] + rng.normal(0, 1, 900)
    median = run_model(model, build_batch([y], 7, DAILY_CALENDAR, [regressors])).quantiles[0, MEDIAN_INDEX]
    assert [median[:3].mean(), median[3:].mean()] == pytest.approx([120, 100], abs=6)


def test_fitting_the_trees_twice_gives_the_same_bytes():
    batch = build_batch(generate_weekly_pattern(5, 200), 7)
    first_artifact, second_artifact = BOOSTING_MODEL.fit_panel([batch]), BOOSTING_MODEL.fit_panel([batch])
    assert "centre_0.cbm" in first_artifact.files and first_artifact.digest == second_artifact.digest


def test_a_small_panel_gets_a_linear_forecast_that_is_excluded_from_the_ensemble():
    result = run_model(BOOSTING_MODEL, build_batch(generate_weekly_pattern(1, 100), 7))
    assert result.inapplicable_ids == {"0"} and np.isfinite(result.quantiles).all()


@pytest.mark.parametrize(("has_regressor", "is_member"), [(False, False), (True, True)])
def test_optional_trees_are_fitted_to_a_mid_sized_panel_only_if_it_has_a_regressor(has_regressor, is_member):
    regressors = [np.random.default_rng(0).normal(size=(207, int(has_regressor)))] * 5
    batch = build_batch(generate_weekly_pattern(5, 200), 7, DAILY_CALENDAR, regressors)
    artifact = BOOSTING_MODEL.fit_optional_panel([batch])
    assert ("centre_0.cbm" in artifact.files) == is_member
    assert BOOSTING_MODEL.forecast_batch(artifact, batch, 7).inapplicable_ids == set(
        () if is_member else "01234"
    )
    assert run_model(BOOSTING_MODEL, batch).inapplicable_ids == set(() if is_member else "01234")


@pytest.mark.parametrize("horizon", [1, 9])
def test_trees_forecast_series_of_mixed_lengths_and_signs_identically_in_a_batch_and_separately(horizon):
    rng = np.random.default_rng(0)
    epidemic = np.exp(3 * np.sin(np.arange(300) / 15) + rng.normal(0, 0.2, 300))
    values = [
        epidemic,
        rng.normal(size=6),
        rng.poisson(0.4, 90),
        *generate_weekly_pattern(2, 31_000),
        [1, 0] * 9,
    ]
    batch = build_batch(values, horizon)
    artifact = BOOSTING_MODEL.fit_panel([batch])
    for series, expected in zip(
        batch.series, BOOSTING_MODEL.forecast_batch(artifact, batch, horizon).quantiles, strict=True
    ):
        single_series_batch = replace(batch, series_ids=["0"], series=[series], attributes=[{}])
        assert np.isfinite(expected).all()
        np.testing.assert_array_equal(
            BOOSTING_MODEL.forecast_batch(artifact, single_series_batch, horizon).quantiles[0], expected
        )


def test_empirical_quantiles_of_intermittent_counts_match_the_distribution():
    y = np.random.default_rng(0).poisson(0.5, (40, 300))
    result = run_model(Empirical(), build_batch(y, 7))
    deciles = result.quantiles[:, [QUANTILE_LEVELS.index(level) for level in (0.2, 0.4, 0.8)]]
    assert np.median(deciles, axis=(0, 2)) == pytest.approx([0, 0, 1], abs=0.15)
    assert result.mean.mean() == pytest.approx(0.5, abs=0.06)


def test_empirical_is_applicable_to_noise_and_counts_but_not_to_a_random_walk():
    rng = np.random.default_rng(0)
    batch = build_batch([rng.normal(9, 1, 400), rng.poisson(0.5, 40), rng.normal(0, 1, 400).cumsum()], 7)
    assert [Empirical().is_applicable(series, batch) for series in batch.series] == [True, True, False]


def test_empirical_is_not_applicable_to_hourly_load_with_a_weekly_season_and_a_stochastic_trend():
    hours = np.arange(24 * 70)
    y = (
        100
        + 5 * (hours // 24 % 7 < 5)
        + np.random.default_rng(0).normal(0, 0.1, len(hours)).cumsum()
        + hours / 50
    )
    batch = build_batch([y], 24, HOURLY_CALENDAR)
    assert not Empirical().is_applicable(batch.series[0], batch)


@pytest.mark.parametrize("seed", range(5))
def test_autoregression_stays_near_the_range_of_a_series_that_jumps_after_a_constant_stretch(seed):
    y = np.ones(140)
    y[np.random.default_rng(seed).integers(95, 125, 3)] = 2
    batch = build_batch([y], 10)
    batch.series[0].observed[:] = (y == 2) | (np.arange(140) % 9 == 4)
    assert run_model(Autoregression(), batch).quantiles.max() < 10
