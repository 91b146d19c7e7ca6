import numpy as np
import pandas as pd
import pytest

from foreproof.kernels.moving_averages import compute_moving_averages


@pytest.mark.parametrize("lag", [1, 7])
def test_the_averages_match_those_of_pandas_in_each_series_and_phase(lag):
    values, bounds = np.random.default_rng(0).normal(size=(2, 100)), np.array([0, 3, 4, 60, 100])
    table = pd.DataFrame(values.T)
    groups = table.groupby([bounds.searchsorted(table.index, "right"), table.index % lag])
    expected = groups.transform(lambda phase: phase.ewm(alpha=1 / 4).mean()).T
    averages = compute_moving_averages(values, bounds, lag, np.array([1.0, 4.0]))
    np.testing.assert_allclose(averages, np.stack([values, expected], axis=1))
