"""The `forecast` settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, FiniteFloat

from foreproof.core.calendar import DAY, Calendar
from foreproof.core.settings import Identifier, Settings
from foreproof.forecasting.aggregation_settings import AggregationSettings
from foreproof.scoring.metrics import check_loss_metric

MAX_HORIZON = 100_000
Bounds = tuple[FiniteFloat | None, FiniteFloat | None]


def _normalize_levels(levels: tuple[float, ...]) -> tuple[float, ...]:
    """Sort `levels`, and merge those that would get the same column name."""
    return tuple(sorted({float(f"{level:g}") for level in levels}))


def _check_bounds(bounds: Bounds) -> Bounds:
    lower, upper = bounds
    if lower is not None and upper is not None and lower >= upper:
        raise ValueError(f"the lower bound {lower:g} must be less than the upper bound {upper:g}")
    return bounds


Levels = Annotated[
    tuple[Annotated[float, Field(ge=1, le=99.9999)], ...],
    Field(min_length=1),
    AfterValidator(_normalize_levels),
]
Probabilities = Annotated[
    tuple[Annotated[float, Field(ge=1e-4, le=0.9999)], ...], AfterValidator(_normalize_levels)
]


class ForecastSettings(Settings):
    horizon: Annotated[int, Field(ge=1, le=MAX_HORIZON)] | None = None
    levels: Levels = (80, 95)
    quantiles: Probabilities = ()
    aggregations: dict[Identifier, AggregationSettings] = {}
    model: str = "auto"
    metric: Annotated[str, AfterValidator(check_loss_metric)] = "mase"
    calibrate: bool = True
    nonnegative: bool | None = None  # null applies it to each series that has never been negative
    bounds: Annotated[Bounds, AfterValidator(_check_bounds)] = (None, None)  # null infers that bound
    tables: tuple[Literal["profile"], ...] = ()  # additional files for data/output/


def get_default_horizon(calendar: Calendar) -> int:
    if calendar.unit == "month":
        return {1: 12, 3: 8}.get(calendar.step, 5)
    if calendar.unit == "business":
        return 20
    if calendar.unit == "row":
        return 12
    if calendar.step >= DAY:
        return 28 if calendar.step == DAY else 13
    return min(max(2 * DAY // calendar.step, 12), 288)
