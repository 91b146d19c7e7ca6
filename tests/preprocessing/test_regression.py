import numpy as np
import pytest

from foreproof.preprocessing.regression import build_harmonic_columns


@pytest.mark.parametrize(("period", "column_count"), [(2, 1), (7, 6), (12, 11), (365.25, 200)])
def test_harmonic_columns_match_their_names_up_to_the_nyquist_frequency(period, column_count):
    ticks = np.arange(20_000, 20_400)
    columns = build_harmonic_columns(ticks, period, range(1, 101))
    assert len(columns) == column_count
    for name, values in columns.items():
        function, _, order = name.split("_")
        expected = getattr(np, function)(2 * np.pi * int(order) * ticks / period)
        np.testing.assert_allclose(values, expected, atol=1e-9)
