"""Helpers that call a `Model` on a numpy array."""

from pathlib import Path

import numpy as np

from foreproof.models.base import Future, History

ONE_SIGMA_PROBABILITY = 0.8413447460685429  # its standard normal quantile is 1


def build_history(y, period=1, **fields):
    y = np.asarray(y, float)
    return History(y, np.ones(len(y), bool), seasons=(period,) if period > 1 else (), **fields)


def build_future(history, horizon, probabilities=(ONE_SIGMA_PROBABILITY,), **regressors):
    return Future(history.start + len(history.y) + np.arange(horizon), probabilities, regressors)


def fit_model(model, history):
    """Return the structure and the parameters."""
    structure = model.identify(history)
    return structure, model.fit(history, structure)


def fit_and_forecast(model, history, horizon, **regressors):
    return model.forecast(history, *fit_model(model, history), build_future(history, horizon, **regressors))


def get_variances(forecast):
    """Return the variances of a normal forecast whose first quantile is at ONE_SIGMA_PROBABILITY."""
    return (forecast.quantiles[0] - forecast.mean) ** 2


def load_case_values(name):
    return np.loadtxt(Path(__file__).parent / "cases" / name, delimiter=",", skiprows=1, usecols=1)
