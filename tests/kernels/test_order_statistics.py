import numpy as np
import pytest

from foreproof.kernels.order_statistics import select_median, select_order_statistic


@pytest.mark.parametrize("distinct_count", [1, 2, 5, 1000])
def test_order_statistics_match_numpy_with_any_number_of_ties(distinct_count):
    rng = np.random.default_rng(0)
    for length in range(1, 40):
        values = rng.integers(distinct_count, size=length).astype(float)
        assert select_median(values.copy()) == np.median(values)
        assert [select_order_statistic(values.copy(), rank) for rank in range(length)] == sorted(values)


def test_selection_terminates_if_every_value_is_nan():
    assert np.isnan(select_median(np.full(9, np.nan)))
