"""The `report` settings."""

from typing import Literal

from pydantic import Field

from foreproof.core.settings import Settings
from foreproof.preprocessing.periods import Period

HorizonStatistic = Literal["total", "average", "peak"]


class ReportSettings(Settings):
    enabled: bool = True
    detail: Literal["standard", "full"] = "standard"
    headline: HorizonStatistic | None = None  # the first sentence's statistic; null infers it
    worst: int = Field(default=3, ge=0, le=50)  # the number of a panel's worst series that get a figure
    unit: str | None = None  # the target's unit
    marks: dict[str, tuple[Period, ...]] = {}  # named periods to shade in the figure of errors over time
