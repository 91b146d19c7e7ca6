import numpy as np
import pytest
from synthetic_data import generate_seasonal_series

from foreproof.preprocessing.seasonal_adjustment import estimate_seasonal_component


@pytest.mark.parametrize("period", [12, 52.18])
def test_a_shared_cache_holds_one_entry_per_input_and_changes_no_result(period):
    cache = {}
    for seed, horizon in [(0, 3), (1, 3), (0, 9)]:
        arguments = generate_seasonal_series(200, seed, period), 5, horizon, (period,), (period,)
        expected = estimate_seasonal_component(*arguments)
        np.testing.assert_array_equal(estimate_seasonal_component(*arguments, cache), expected)
    assert len(cache) == 2
