import json

import numpy as np
import pytest
from model_helpers import build_future, build_history, fit_and_forecast, fit_model, get_variances
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.statespace.tools import constrain_stationary_univariate

from foreproof.models.arima import Arima
from foreproof.models.arima_order import ArimaOrder

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")


def generate_random_case(seed, max_order=3, d=0, D=0):
    """Return an order, its parameters by name and as a statsmodels vector, and a simulated series."""
    rng = np.random.default_rng(seed)
    p, q, P, Q = rng.integers(0, [max_order + 1, max_order + 1, max_order, max_order]).tolist()
    order = ArimaOrder(p, d, q, P, D, Q, int(rng.choice([4, 7, 12])), constant=True)
    blocks = zip(order.block_sizes, (1, -1, 1, -1), strict=False)
    values = [
        sign * constrain_stationary_univariate(rng.normal(0, 0.8, coefficient_count))
        for coefficient_count, sign in blocks
        if coefficient_count
    ]
    values = np.concatenate([[3.0], *values, [4.0]])
    length = int(rng.integers(40, 200))
    y = build_sarimax(np.zeros(length), order).simulate(values, length, rng=rng)
    parameters = dict(zip(order.coefficient_names, values[1:-1], strict=True)) | {
        "constant": 3.0,
        "sigma": 2.0,
    }
    return order, parameters, values, y


def build_sarimax(y, order, exog=None, **options):
    p, d, q, P, D, Q, period, _ = order
    exog = np.ones(len(y)) if exog is None else exog
    return SARIMAX(y, exog, (p, d, q), (P, D, Q, period * (period > 1)), tolerance=0, **options)


def generate_ar1_series(length, coefficient, seed=0):
    return lfilter([1], [1, -coefficient], np.random.default_rng(seed).normal(size=length))


@pytest.mark.parametrize("seed", range(30))
def test_likelihood_forecasts_and_variances_match_statsmodels_at_equal_parameters(seed):
    order, parameters, values, y = generate_random_case(seed)
    history = build_history(y)
    actual = Arima().forecast(history, order._asdict(), parameters, build_future(history, 30))
    diagnostics = Arima().compute_diagnostics(history, order._asdict(), parameters)
    filter_result = build_sarimax(y, order).filter(values, cov_type="none")
    expected = filter_result.get_forecast(30, exog=np.ones(30))
    assert actual.mean == pytest.approx(expected.predicted_mean, abs=1e-6)
    assert get_variances(actual) == pytest.approx(expected.var_pred_mean, rel=1e-6)
    assert diagnostics.fitted == pytest.approx(filter_result.fittedvalues, abs=1e-6)
    concentrated_log_likelihood = build_sarimax(y, order, concentrate_scale=True).loglike(values[:-1])
    assert diagnostics.log_likelihood == pytest.approx(concentrated_log_likelihood, abs=1e-6)


@pytest.mark.parametrize(("seed", "d", "D"), [(1, 1, 0), (2, 2, 0), (3, 0, 1), (4, 1, 1)])
def test_integrated_forecasts_and_variances_match_an_exact_diffuse_filter(seed, d, D):
    order, parameters, values, y = generate_random_case(seed, 2, d, D)
    history, order = build_history(y), order._replace(constant=False)
    actual = Arima().forecast(
        history, order._asdict(), parameters | {"constant": 0.0}, build_future(history, 30)
    )
    filter_result = build_sarimax(y, order, use_exact_diffuse=True).filter([0, *values[1:]], cov_type="none")
    expected = filter_result.get_forecast(30, exog=np.ones(30))
    assert actual.mean == pytest.approx(expected.predicted_mean, abs=1e-6)
    assert get_variances(actual) == pytest.approx(expected.var_pred_mean, rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_fitted_likelihood_is_at_least_that_of_statsmodels(seed):
    order, _, _, y = generate_random_case(seed, max_order=2)
    model, history = Arima(**order._asdict()), build_history(y)
    expected = build_sarimax(y, order, concentrate_scale=True).fit(disp=False, cov_type="none")
    assert model.compute_diagnostics(history, *fit_model(model, history)).log_likelihood > expected.llf - 1e-3


def test_regression_optimum_and_standard_errors_match_statsmodels():
    x = np.array([generate_ar1_series(600, 0.5, seed) for seed in (1, 2)])
    y = 10 + [2, -0.5] @ x + generate_ar1_series(600, 0.8)
    model = Arima(p=1, d=0, q=0, constant=True)
    history = build_history(y, regressors={"price": x[0], "heat": x[1]})
    structure, parameters = fit_model(model, history)
    diagnostics = model.compute_diagnostics(history, structure, parameters)
    expected = build_sarimax(y, ArimaOrder(1, 0, 0), np.column_stack([np.ones(600), *x])).fit(
        disp=False, cov_type="oim"
    )
    names = ["constant", "price", "heat", "ar1"]
    assert diagnostics.log_likelihood == pytest.approx(expected.llf, abs=1e-3)
    assert [parameters[name] for name in names] == pytest.approx(expected.params[:4], abs=2e-3)
    assert [diagnostics.standard_errors[name] for name in names] == pytest.approx(expected.bse[:4], rel=0.02)


@pytest.mark.parametrize("d", [0, 1])
def test_constant_and_collinear_regressors_do_not_change_the_forecast(d):
    x = generate_ar1_series(210, 0.3, seed=1)
    y = 50 + 3 * x[:200] + generate_ar1_series(200, 0.6)
    redundant_regressors = {
        "area": np.r_[np.full(200, 80.0), np.full(10, 90.0)],
        "zero": 0 * x,
        "collinear": 2 * x + 1,
    }

    def forecast_with_regressors(columns):
        history = build_history(y, regressors={name: values[:200] for name, values in columns.items()})
        return fit_and_forecast(
            Arima(d=d), history, 10, **{name: values[200:] for name, values in columns.items()}
        )

    assert forecast_with_regressors({"x": x} | redundant_regressors).quantiles == pytest.approx(
        forecast_with_regressors({"x": x}).quantiles
    )


def test_a_regressor_named_like_a_parameter_keeps_its_own_coefficient():
    x = generate_ar1_series(200, 0.3, seed=1)
    _, parameters = fit_model(
        Arima(), build_history(30 * x + generate_ar1_series(200, 0.6), regressors={"sigma": x})
    )
    assert parameters["sigma (regressor)"] == pytest.approx(30, abs=0.3)
    assert parameters["sigma"] == pytest.approx(1, abs=0.2)


def test_forty_harmonics_are_recovered_under_autocorrelated_errors():
    angles = np.outer(np.arange(1, 21), np.arange(2000)) * 2 * np.pi / 365.25
    columns = np.vstack([np.sin(angles), np.cos(angles)])
    true_slopes = np.random.default_rng(1).normal(size=40)
    regressors = {f"wave{index}": column for index, column in enumerate(columns)}
    _, parameters = fit_model(
        Arima(), build_history(true_slopes @ columns + generate_ar1_series(2000, 0.5), regressors=regressors)
    )
    assert [parameters[name] for name in regressors] == pytest.approx(true_slopes, abs=0.25)


@pytest.mark.parametrize("search", ["stepwise", "grid"])
def test_search_selects_the_airline_model_on_data_simulated_from_it(search):
    seasonal_difference, seasonal_ma = np.zeros(13), np.zeros(13)
    seasonal_difference[[0, 12]], seasonal_ma[[0, 12]] = (1, -1), (1, -0.7)
    innovations = np.random.default_rng(0).normal(size=400)
    y = lfilter(np.convolve([1, -0.4], seasonal_ma), np.convolve([1, -1], seasonal_difference), innovations)
    model, history = Arima(search=search, criterion="bic", max_p=2, max_q=2, max_P=1), build_history(y, 12)
    best_candidate = min(model.list_candidates(history), key=lambda candidate: candidate[2])
    assert model.format_label(model.identify(history)) == best_candidate[0] == "ARIMA(0,1,1)(0,1,1)[12]"


def test_fixed_orders_are_unchanged_and_null_orders_are_selected():
    structure = Arima(q=2, D=1, period=4, max_p=1).identify(build_history(generate_ar1_series(200, 0.8)))
    assert [structure[name] for name in ("q", "D", "period")] == [2, 1, 4]
    assert structure["p"] <= 1


def test_a_search_over_d_scores_each_order_on_the_same_values():
    y = generate_ar1_series(150, 0.5)
    model = Arima(p=0, q=0, constant=False, search_d=True, criterion="aic")
    scores = [score for _, _, score in model.list_candidates(build_history(y))]
    mean_squares = [np.mean(np.diff(y, d)[-148:] ** 2) for d in range(3)]
    assert scores == pytest.approx(148 * (np.log(2 * np.pi * np.array(mean_squares)) + 1) + 2)


@pytest.mark.parametrize("d", [0, 1, 2])
def test_a_search_over_d_selects_the_order_of_integration(d):
    y = lfilter([1], np.poly([1] * d) if d else [1], np.random.default_rng(3).normal(size=300))
    model = Arima(search="grid", search_d=True, criterion="bic", max_p=1, max_q=1)
    assert model.identify(build_history(y))["d"] == d


def test_a_structure_read_back_from_json_gives_the_same_parameters():
    history = build_history(generate_ar1_series(100, 0.7))
    structure, parameters = fit_model(Arima(), history)
    assert Arima().fit(history, json.loads(json.dumps(structure))) == parameters


@pytest.mark.parametrize("length", [25, 40, 100, 300])
@pytest.mark.parametrize("model", [Arima(), Arima(d=0), Arima(p=2, d=1, q=2, P=1, Q=1)])
def test_exponential_growth_near_a_unit_root_gives_ordered_quantiles(model, length):
    for period in 1, 4, 12:
        result = fit_and_forecast(model, build_history(1.05 ** np.arange(length), period), 6)
        assert (result.quantiles[0] >= result.mean).all()
        assert result.mean[0] == pytest.approx(1.05**length, rel=0.05)
