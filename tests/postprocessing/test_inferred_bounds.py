import numpy as np
import pytest

from foreproof.core.calendar import Calendar
from foreproof.core.series import PanelMetadata
from foreproof.forecasting.settings import ForecastSettings
from foreproof.postprocessing.bounds import infer_bounds

SALES = [5.0, 0, 9, np.nan] * 10


@pytest.mark.parametrize(
    ("y", "is_percentage", "settings", "expected"),
    [
        (SALES, False, {}, (0, np.inf)),
        ([*SALES, -1], False, {}, (-1, np.inf)),
        ([*SALES, -1], False, {"nonnegative": True}, (0, np.inf)),
        ([*SALES, -1], False, {"nonnegative": False}, (-np.inf, np.inf)),
        ([*SALES, *SALES, -1, -3], False, {}, (-np.inf, np.inf)),
        ([-1, 4] * 20, False, {}, (-np.inf, np.inf)),
        ([3, -1, 4], False, {}, (-np.inf, np.inf)),
        (SALES, True, {}, (0, 100)),
        ([*SALES, 104], True, {}, (0, np.inf)),
        ([-1, 4] * 20, True, {}, (-np.inf, np.inf)),
        (SALES, True, {"bounds": (-5, 500)}, (-5, 500)),
    ],
)
def test_bounds_are_inferred_from_the_training_values_unless_they_are_set(
    y, is_percentage, settings, expected
):
    metadata = PanelMetadata(Calendar(), "y", (), 1, is_percentage=is_percentage)
    assert infer_bounds(np.array(y, float), ForecastSettings(**settings), metadata) == expected
