import numpy as np
import pytest
from scipy.signal import lfilter

from foreproof.diagnostics.mean_reversion import is_mean_reverting

NOISE = np.random.default_rng(0).normal(0, 1, (200, 760))


@pytest.mark.parametrize("coefficient", [0.7, 0.9])
def test_a_stationary_autoregression_is_detected_in_over_85_percent_of_trials(coefficient):
    assert np.mean([is_mean_reverting(y) for y in lfilter([1], [1, -coefficient], NOISE)]) > 0.85


@pytest.mark.parametrize(
    "samples",
    [
        NOISE,
        NOISE.cumsum(axis=1),
        NOISE.cumsum(axis=1) + 3 * NOISE[::-1],
        lfilter([1], [1, -0.8], NOISE) + np.arange(760) / 100,
        np.exp(lfilter([1], [1, -0.8], NOISE)),
    ],
    ids=["white noise", "random walk", "local level", "trend", "skewed"],
)
def test_other_processes_are_detected_in_at_most_3_percent_of_trials(samples):
    assert np.mean([is_mean_reverting(y) for y in samples]) <= 0.03
