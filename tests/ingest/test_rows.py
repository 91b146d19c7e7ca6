import numpy as np
import pyarrow as pa
import pytest

from foreproof.ingest.rows import PanelRows


@pytest.mark.parametrize("row_count", [0, 1, 5000])
@pytest.mark.parametrize("initial_order", ["random", "time", "series"])
def test_sort_by_time_equals_a_stable_lexicographic_sort(initial_order, row_count):
    rng = np.random.default_rng(0)
    series_indices = rng.integers(0, 30, row_count)
    times = rng.choice(rng.integers(-(2**62), 2**62, 40), row_count)  # with duplicates
    order = {"random": np.arange(row_count), "time": times.argsort(), "series": series_indices.argsort()}
    series_indices, times = series_indices[order[initial_order]], times[order[initial_order]]
    ids = pa.array([f"s{index:02}" for index in range(30)])
    rows = PanelRows(ids, series_indices, times, [np.arange(row_count)]).sort_by_time()
    np.testing.assert_array_equal(rows.y, np.lexsort((times, series_indices)))
