"""The `evidence` settings: which series get tests, correlograms, decompositions and residual checks."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from foreproof.core.settings import Settings


class EvidenceSettings(Settings):
    series: tuple[str, ...] = ()  # ids; empty means the first `limit`
    limit: NonNegativeInt = 3
    lags: PositiveInt = 40
    decomposition: Literal["additive", "multiplicative"] = "additive"
    period: int | None = Field(default=None, ge=2)  # of the decomposition; null means detected
