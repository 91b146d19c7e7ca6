from itertools import product

import numpy as np
import pandas as pd
import pytest
from model_helpers import (
    build_future,
    build_history,
    fit_and_forecast,
    fit_model,
    get_variances,
    load_case_values,
)
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from foreproof.core.errors import FitError
from foreproof.models.ets import Ets
from foreproof.models.ets_form import EtsForm

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")

COMPONENT_TYPES = "none", "additive", "multiplicative"
FORMS = [
    EtsForm(error, trend, damped, season, 1 if season == "none" else 4)
    for error, trend, damped, season in product(
        COMPONENT_TYPES[1:], COMPONENT_TYPES, (False, True), COMPONENT_TYPES
    )
    if not (damped and trend == "none")
]
ADDITIVE_FORMS = [form for form in FORMS if not form.has_multiplicative_component]


def generate_random_parameters(form, seed=0):
    rng = np.random.default_rng(seed)
    alpha, is_multiplicative_error = rng.uniform(0.2, 0.7), form.error == "multiplicative"
    parameters = {
        "alpha": alpha,
        "level": 200.0,
        "sigma": 0.02 if is_multiplicative_error else 3.0,
        "origin": 0.0,
    }
    if form.trend != "none":
        parameters |= {
            "beta": alpha * rng.uniform(0.02, 0.1),
            "slope": 2.0 if form.trend == "additive" else 1.01,
        }
    if form.damped:
        parameters["phi"] = rng.uniform(0.8, 0.98)
    if form.season != "none":
        seasonal_deviations = rng.permutation([-0.2, -0.05, 0.1, 0.15])
        seasons = 200 * seasonal_deviations if form.season == "additive" else 1 + seasonal_deviations
        parameters |= {f"season{index + 1}": season_value for index, season_value in enumerate(seasons)} | {
            "gamma": rng.uniform(0.1, 0.3)
        }
    return parameters


def run_reference_recursion(form, parameters, observations, innovations):
    """Run Holt-Winters in weighted-average form over `observations`, then `innovations` (by step)."""
    alpha, phi, level = parameters["alpha"], parameters.get("phi", 1), parameters["level"]
    beta = parameters.get("beta", 0) / alpha
    gamma = parameters.get("gamma", 0)
    slope = parameters.get("slope", 0)
    seasons = [parameters.get(f"season{index + 1}", 0) for index in range(form.period)]
    apply_season, remove_season = (
        (np.multiply, np.divide) if form.season == "multiplicative" else (np.add, np.subtract)
    )
    predictions, values = [], list(observations)
    for t in range(len(observations) + len(innovations)):
        trended_level = level * slope**phi if form.trend == "multiplicative" else level + phi * slope
        predictions.append(apply_season(trended_level, seasons[t]))
        if t >= len(observations):
            error_scale = predictions[t] if form.error == "multiplicative" else 1
            values.append(predictions[t] + error_scale * innovations[t - len(observations)])
        previous_level, level = (
            level,
            alpha * remove_season(values[t], seasons[t]) + (1 - alpha) * trended_level,
        )
        if form.trend == "multiplicative":
            slope = beta * level / previous_level + (1 - beta) * slope**phi
        else:
            slope = beta * (level - previous_level) + (1 - beta) * phi * slope
        seasons.append(gamma * remove_season(values[t], trended_level) + (1 - gamma) * seasons[t])
    return np.array(predictions[: len(observations)]), np.array(values[len(observations) :])


def simulate_series(form, parameters, length=61, seed=0):
    innovations = np.random.default_rng(seed).normal(0, parameters["sigma"], length)
    return run_reference_recursion(form, parameters, [], innovations)[1]


def build_statsmodels_ets(y, form, **options):
    trend, season = (
        None if component_type == "none" else component_type for component_type in (form.trend, form.season)
    )
    return ETSModel(pd.Series(y), form.error, trend, form.damped, season, form.period, **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ADDITIVE_FORMS, ids=str)
def test_additive_likelihood_forecasts_and_variances_match_statsmodels(form, seed):
    parameters = generate_random_parameters(form, seed)
    history = build_history(simulate_series(form, parameters, seed=seed))
    states = {"initial_level": parameters["level"], "initial_trend": parameters.get("slope")}
    if form.period > 1:
        states["initial_seasonal"] = [parameters[f"season{index}"] for index in (1, 2, 3, 4)]
    weights = [parameters[name] for name in ("alpha", "beta", "gamma", "phi") if name in parameters]
    smoothing_result = build_statsmodels_ets(history.y, form, initialization_method="known", **states).smooth(
        weights
    )
    expected = smoothing_result.get_prediction(61, 74)
    actual = Ets().forecast(
        history, form._asdict(), parameters | {"sigma": smoothing_result.mse**0.5}, build_future(history, 14)
    )
    assert Ets().compute_diagnostics(history, form._asdict(), parameters).log_likelihood == pytest.approx(
        smoothing_result.llf, abs=1e-6
    )
    assert actual.mean == pytest.approx(expected.predicted_mean.to_numpy(), abs=1e-6)
    assert get_variances(actual) == pytest.approx(np.asarray(expected.var_pred_mean), rel=1e-6)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_predictions_and_likelihood_match_the_reference_recursion(form):
    parameters = generate_random_parameters(form)
    history = build_history(simulate_series(form, parameters))
    predictions, expected_mean = run_reference_recursion(form, parameters, history.y, np.zeros(10))
    scales = predictions if form.error == "multiplicative" else np.ones(61)
    variance = np.mean(((history.y - predictions) / scales) ** 2)
    diagnostics = Ets().compute_diagnostics(history, form._asdict(), parameters)
    assert diagnostics.fitted == pytest.approx(predictions, rel=1e-9)
    assert diagnostics.log_likelihood == pytest.approx(
        -30.5 * (np.log(2 * np.pi * variance) + 1) - np.log(scales).sum()
    )
    assert Ets().forecast(
        history, form._asdict(), parameters, build_future(history, 10)
    ).mean == pytest.approx(expected_mean, rel=1e-9)


@pytest.mark.parametrize("form", [form for form in FORMS if form.has_multiplicative_component], ids=str)
def test_multiplicative_intervals_match_simulated_paths(form):
    parameters = generate_random_parameters(form)
    history = build_history(simulate_series(form, parameters))
    has_exact_variance = form.error == "multiplicative" and form.trend != "multiplicative"
    parameters["sigma"] *= (
        8 if has_exact_variance else 1
    )  # large enough for higher-order terms to be measurable
    innovations = np.random.default_rng(1).normal(
        0, parameters["sigma"], (14, 200_000 if has_exact_variance else 20_000)
    )
    _, paths = run_reference_recursion(form, parameters, history.y, innovations)
    actual = Ets().forecast(history, form._asdict(), parameters, build_future(history, 14))
    if has_exact_variance:
        assert get_variances(actual) == pytest.approx(paths.var(axis=1), rel=0.02)
    else:
        assert (paths < actual.quantiles.T).mean(axis=1) == pytest.approx(np.full(14, 0.841), abs=0.025)


@pytest.mark.parametrize(
    "form",
    ADDITIVE_FORMS + [form for form in FORMS if form.has_multiplicative_component and form.period == 1],
    ids=str,
)
def test_fitted_likelihood_is_at_least_that_of_statsmodels(form):
    history = build_history(simulate_series(form, generate_random_parameters(form)), 4)
    model = Ets(error=form.error, trend=form.trend, damped=form.damped, season=form.season)
    actual = model.compute_diagnostics(history, *fit_model(model, history))
    assert actual.log_likelihood > build_statsmodels_ets(history.y, form).fit(disp=False).llf - 0.01


def test_the_standard_error_of_alpha_is_that_of_the_equivalent_moving_average():
    form = ADDITIVE_FORMS[0]
    history = build_history(simulate_series(form, generate_random_parameters(form), 2000))
    parameters = Ets().fit(history, form._asdict())
    expected = np.sqrt((1 - (1 - parameters["alpha"]) ** 2) / 2000)
    standard_errors = Ets().compute_diagnostics(history, form._asdict(), parameters).standard_errors
    assert standard_errors["alpha"] == pytest.approx(expected, rel=0.05)


def generate_multiplicative_series(length=96):
    t = np.arange(length)
    return (50 + 3 * t) * (1 + 0.3 * np.sin(t * np.pi / 6)) * np.random.default_rng(0).normal(1, 0.02, length)


def test_a_season_proportional_to_the_level_selects_a_multiplicative_form():
    history = build_history(generate_multiplicative_series(), 12)
    best_candidate = min(Ets().list_candidates(history), key=lambda candidate: candidate[2])
    assert Ets().format_label(Ets().identify(history)) == best_candidate[0] == "ETS(M,A,M)[12]"


@pytest.mark.parametrize(
    "history",
    [
        build_history(np.r_[0, generate_multiplicative_series()], 12),
        build_history(generate_multiplicative_series(), 12, rescaled=True),
    ],
)
def test_zeros_or_a_transform_exclude_multiplicative_forms(history):
    assert [label for label, _, _ in Ets().list_candidates(history) if "M" in label] == []
    with pytest.raises(FitError, match="positive values"):
        fit_model(Ets(season="multiplicative"), history)


@pytest.mark.parametrize(
    "model",
    [Ets(), Ets(average=3), Ets(error="multiplicative", trend="additive"), Ets(season="multiplicative")],
)
def test_noisy_values_near_zero_give_bounded_forecasts(model):
    y = load_case_values("explosive_ets.csv")
    mean = fit_and_forecast(model, build_history(y, 12), 12).mean
    assert 0 <= mean.min() <= mean.max() <= 2 * y.max()


def test_an_average_weights_each_forms_forecast_by_its_akaike_weight():
    history = build_history(100 + np.random.default_rng(2).normal(0.2, 1, 40).cumsum())
    structure = Ets(average=3).identify(history)
    members = [EtsForm.from_structure(member)._asdict() for member in (structure, *structure["others"])]
    means = [
        Ets().forecast(history, member, Ets().fit(history, member), build_future(history, 5)).mean
        for member in members
    ]
    scores = np.sort([score for _, _, score in Ets().list_candidates(history)])[:3]
    assert fit_and_forecast(Ets(average=3), history, 5).mean == pytest.approx(
        np.average(means, 0, np.exp(-scores / 2))
    )


def test_damping_with_no_trend_raises_value_error():
    with pytest.raises(ValueError, match="damped needs a trend"):
        Ets(trend="none", damped=True)
