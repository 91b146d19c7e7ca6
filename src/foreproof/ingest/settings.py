"""The `dataset` settings: the source file and its parsing options."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from foreproof.core.settings import Settings


def _convert_to_tuple(value: Any) -> Any:
    if value is None:
        return ()
    return (value,) if isinstance(value, str | int | float) else value


StringTuple = Annotated[tuple[str, ...], BeforeValidator(_convert_to_tuple)]
SeasonalPeriods = Annotated[
    tuple[Annotated[float, Field(gt=1, allow_inf_nan=False)], ...], BeforeValidator(_convert_to_tuple)
]


class DatasetSettings(Settings):
    """None or an empty list means "infer". Regressors, attributes and the country are never inferred."""

    path: str | None = None
    sheet: str | None = None
    time: StringTuple = ()  # "none" reads by row order
    target: str | tuple[str, ...] | None = None  # several, or "*" for all, make a series of each column
    id: StringTuple = ()
    regressors: StringTuple = ()
    attributes: StringTuple = ()  # columns that are constant within a series
    available: str | None = None  # a column that is false where the target is censored
    as_of: str | None = None  # the column with the time at which each value became known
    correct_revisions: bool = True  # with `as_of`, correct recent values for systematic revisions
    parts: str | None = None  # the column that identifies the components of a sum
    missing: StringTuple = ()  # additional missing-value codes
    keep_codes: bool = False  # keep detected missing-value codes, such as -999, as values
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    freq: str | None = None
    start: str | None = None
    end: str | None = None
    timezone: str | None = None
    dayfirst: bool | None = None
    aggregate: Literal["sum", "mean", "last"] | None = None
    keep_partial: bool = False  # sum incomplete periods too, with blank cells as zero
    keep_totals: bool = False  # aggregate total rows together with their components
    absent: Literal["missing", "zero"] | None = None
    seasons: SeasonalPeriods = ()
    country: str | None = None
    max_rows: int = Field(default=200_000_000, gt=0)  # in the file
    max_absent: int | None = Field(default=None, ge=0)  # rows that gap filling may add

    @field_validator("path", "start", "end", mode="before")
    @classmethod
    def _convert_to_string(cls, value: Any) -> Any:
        return str(value) if isinstance(value, date) or hasattr(value, "__fspath__") else value

    @property
    def uses_row_order(self) -> bool:
        return [name.lower() for name in self.time] == ["none"]

    @property
    def absent_are_zeros(self) -> bool:
        return self.absent == "zero" or (self.absent is None and self.aggregate == "sum")

    @property
    def sums_complete_periods(self) -> bool:
        return self.aggregate == "sum" and not self.keep_partial

    @property
    def targets(self) -> tuple[str, ...]:
        return _convert_to_tuple(self.target)
