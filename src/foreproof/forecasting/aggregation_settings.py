"""One entry of `forecast.aggregations`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveInt, model_validator

from foreproof.core.errors import InputError
from foreproof.core.settings import Settings

AggregationFunction = Literal["sum", "mean", "max", "min"]


def _check_period(period: str) -> str:
    from foreproof.ingest.alignment.frequency_names import parse_frequency

    try:
        parse_frequency(period)
    except InputError:
        raise ValueError(
            f"{period!r} is not a period. Use one such as h, D, W, W-SAT, MS, QS or YS"
        ) from None
    return period


class AggregationSettings(Settings):
    function: AggregationFunction = "sum"
    steps: PositiveInt | None = None  # the number of steps to aggregate, from step 1
    period: Annotated[str, AfterValidator(_check_period)] | None = None  # each calendar period

    @model_validator(mode="after")
    def _check_extent(self) -> AggregationSettings:
        if (self.steps is None) == (self.period is None):
            raise ValueError("give exactly one of `steps` and `period`, as in {function:sum,steps:4}")
        return self
