"""Effects of the day of the month, such as paydays and month ends, in daily or finer data."""

import numpy as np

from foreproof.core.arrays import Bools, Days, Floats, Ints
from foreproof.preprocessing.periods import get_day_of_month, get_weekday

_MIN_DAY_COUNT = 90
_SCREENING_THRESHOLD = 4.0  # a z-score; about 45 candidates give a false positive rate of 0.3%
_MIN_OCCURRENCE_COUNT = 3
_ONE_DAY = np.timedelta64(1, "D")


def build_month_day_columns(names: list[str], days: Days) -> dict[str, Floats]:
    """Return an indicator column for each of `names` that is an effect of the day of the month."""
    return {name: mask.astype(np.float64) for name, mask in _build_masks(days).items() if name in names}


def screen_month_day_terms(days: Days, residuals: Floats) -> list[str]:
    """Return the candidates whose mean residual is significant. This is far cheaper than a regression.

    `residuals` has one value for each of `days`. They are clipped, so that one outlier is not enough.
    """
    if len(days) < _MIN_DAY_COUNT or not residuals.std() > 0:
        return []
    residuals = np.clip(residuals, -2.5 * residuals.std(), 2.5 * residuals.std())
    residuals = residuals - residuals.mean()
    masks = _build_masks(days)
    matrix = np.array(list(masks.values()))
    occurrence_counts = matrix.sum(axis=1)
    is_significant = np.abs(matrix @ residuals) > _SCREENING_THRESHOLD * residuals.std() * np.sqrt(
        occurrence_counts
    )
    is_selected = is_significant & (occurrence_counts >= _MIN_OCCURRENCE_COUNT)
    return [name for name, is_term_selected in zip(masks, is_selected, strict=True) if is_term_selected]


def _build_masks(days: Days) -> dict[str, Bools]:
    day_numbers, months = get_day_of_month(days), days.astype("datetime64[M]")
    remaining_days = ((months + np.timedelta64(1, "M")) - days) // _ONE_DAY - 1
    weekdays = get_weekday(days)
    is_weekday, is_quarter_end = weekdays < 5, months.astype(np.int64) % 3 == 2

    def match_weekday_on_or_before(distances: Ints) -> Bools:
        return is_weekday & ((distances == 0) | ((weekdays == 4) & (distances > 0) & (distances <= 2)))

    is_last_weekday = match_weekday_on_or_before(remaining_days)
    return {
        "last day of the month": remaining_days == 0,
        **{f"day {number} of the month": day_numbers == number for number in range(1, 32)},
        "first weekday of the month": is_weekday
        & ((day_numbers == 1) | ((weekdays == 0) & (day_numbers <= 3))),
        "last weekday of the month": is_last_weekday,
        **{
            f"last weekday up to day {number} of the month": match_weekday_on_or_before(number - day_numbers)
            for number in (15, 25)
        },
        **{f"first {day_count} days of the month": day_numbers <= day_count for day_count in (3, 5, 10)},
        **{f"last {day_count} days of the month": remaining_days < day_count for day_count in (2, 3, 5)},
        "last day of the quarter": (remaining_days == 0) & is_quarter_end,
        "last weekday of the quarter": is_last_weekday & is_quarter_end,
    }
