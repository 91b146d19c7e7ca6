import numpy as np
import pytest
from chronos_checkpoints import NETWORK_LEVELS
from scipy.stats import norm

from foreproof.core.errors import FitError
from foreproof.core.quantiles import QUANTILE_LEVELS
from foreproof.core.series import ImputedSeries
from foreproof.models.chronos_context import build_context


def build_series_context(y, observed=None, regressors=None, max_length=100):
    y = np.asarray(y, float)
    observed = np.ones(len(y), bool) if observed is None else np.asarray(observed, bool)
    series = ImputedSeries(0, y, observed, np.empty((len(y), 0)) if regressors is None else regressors)
    return build_context(series, 2, max_length)


def test_imputed_values_become_gaps_unless_they_are_zero():
    context = build_series_context([4, 3, 2, 0, 8], observed=[1, 0, 1, 0, 1])
    np.testing.assert_array_equal(context.target * context.scale + context.offset, [4, np.nan, 2, 0, 8])


@pytest.mark.parametrize("observed", [[], [1, 0, 0, 1]])
def test_fewer_than_three_observations_raise_fit_error(observed):
    with pytest.raises(FitError, match="too short"):
        build_series_context(np.ones(len(observed)), observed)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e200), (0, 1e-200)])
def test_extreme_values_are_representable_in_float32(offset, scale):
    target = build_series_context(offset + scale * np.array([1, 2, 3])).target.astype(np.float32)
    assert target == pytest.approx([-0.5, 0, 0.5], abs=1e-6)


def test_regressors_are_aligned_with_the_context_and_uninformative_ones_are_dropped():
    constant, past_only, future_only = [5, 6, 7, 7, 7, 8], [1, 2, 3, 4, 5, np.nan], [np.nan] * 5 + [1]
    regressors = np.column_stack([[9, 9, 0, 1, 2, 4], constant, past_only, future_only])
    network_input = build_series_context(np.arange(5), regressors=regressors, max_length=3).build_input()
    np.testing.assert_equal(network_input["past_covariates"], {"x0": [0, 0.5, 1]})
    np.testing.assert_equal(network_input["future_covariates"], {"x0": [2, np.nan]})


def test_normal_quantiles_are_extended_exactly_to_the_grid_in_the_original_units():
    context = build_series_context([-30, -20, -10])
    network_quantiles = norm.ppf(NETWORK_LEVELS)[::-1, None]  # crossed, so they must be sorted
    mean, quantiles = context.restore_forecast(network_quantiles, tuple(NETWORK_LEVELS))
    assert mean == pytest.approx([-20])
    assert quantiles[:, 0] == pytest.approx(norm.ppf(QUANTILE_LEVELS, -20, 20))


def test_a_nonnegative_context_gives_nonnegative_quantiles_and_their_mean():
    context = build_series_context([0, 1, 0])
    mean, quantiles = context.restore_forecast(norm.ppf(NETWORK_LEVELS)[:, None], tuple(NETWORK_LEVELS))
    assert quantiles.min() == 0
    assert mean == pytest.approx([norm.pdf(0)], rel=0.02)
