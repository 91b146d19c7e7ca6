"""The settings of an ARIMA model, which the order search reads."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from foreproof.core.settings import Settings
from foreproof.models.gaussian import Criterion


class ArimaSettings(Settings):
    """Each order that is null is selected. Seasonal orders are ignored where the period is 1."""

    p: NonNegativeInt | None = None
    d: NonNegativeInt | None = None
    q: NonNegativeInt | None = None
    P: NonNegativeInt | None = None
    D: NonNegativeInt | None = None
    Q: NonNegativeInt | None = None
    period: PositiveInt | None = None  # null means `History.period`
    constant: bool | None = None  # the mean of the differenced series: a drift after one difference
    max_p: NonNegativeInt = 5
    max_q: NonNegativeInt = 5
    max_P: NonNegativeInt = 2
    max_Q: NonNegativeInt = 2
    max_d: NonNegativeInt = 2
    search: Literal["stepwise", "grid"] = "stepwise"
    search_d: bool = False  # select d by the criterion, on a common sample, instead of by KPSS
    criterion: Criterion = "aicc"
