import numpy as np
import pytest

from foreproof.core.calendar import DAY, Calendar
from foreproof.preprocessing.imputation import ImputeSettings, impute_series

DAILY_CALENDAR = Calendar("D", "microsecond", DAY, seasons=(7.0,), season=7)


def impute_values(y, **settings):
    return impute_series(
        0, np.array(y, float), np.empty((len(y), 0)), DAILY_CALENDAR, ImputeSettings(**settings)
    )


@pytest.mark.parametrize(
    ("method", "expected"),
    [("linear", [1, 2, 3, 4, 4]), ("ffill", [1, 1, 1, 4, 4]), ("zero", [1, 0, 0, 4, 0])],
)
def test_each_method_fills_and_marks_gaps_and_trims_leading_ones(method, expected):
    result = impute_values([np.nan, 1, np.nan, np.nan, 4, np.nan], method=method)
    assert (result.start, list(result.y), list(result.observed)) == (1, expected, [1, 0, 0, 1, 0])


def test_seasonal_filling_restores_the_weekly_pattern():
    expected = np.tile([10.0, 12, 14, 16, 30, 4, 2], 12)
    y = expected.copy()
    y[[18, 40, 41, 42, 43]] = np.nan
    np.testing.assert_allclose(impute_values(y).y, expected, atol=0.7)


def test_an_ignored_period_is_imputed_as_a_gap():
    result = impute_values([1, 2, 90, 90, 5], ignore=["1970-01-03/1970-01-04"])
    assert list(result.y) == [1, 2, 3, 4, 5]


def test_a_malformed_period_is_rejected():
    with pytest.raises(ValueError, match="not a period"):
        ImputeSettings(ignore=["03/01/2020"])
