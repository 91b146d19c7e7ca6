"""The `backtest` and `reuse` settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from foreproof.core.settings import Identifier, Settings
from foreproof.scoring.metrics import check_loss_metric

Fraction = Annotated[float, Field(gt=0, lt=1)]


class Scheme(Settings):
    kind: Literal["expanding", "sliding", "holdout"] = "expanding"
    train: PositiveInt | Fraction | None = None  # rows, or a fraction of them; for expanding, the minimum
    horizon: PositiveInt | None = None  # null means forecast.horizon, or for a holdout all remaining rows
    step: PositiveInt | None = None  # between cutoffs; null means the horizon, or less for short series
    gap: NonNegativeInt = 0  # steps between the cutoff and the first test row
    count: PositiveInt | None = None  # the latest windows to keep; null depends on the number of series
    anchor: Literal["calendar", "start"] = "calendar"  # the origin of the cutoff grid
    best: Annotated[str, AfterValidator(check_loss_metric)] | None = None  # the metric that selects a window
    holdout: Fraction = 0.2  # with `best`, the fraction of rows on which the selected fit is scored
    score_gaps: bool = False  # score interpolated values too, only to reproduce a study that did

    @model_validator(mode="after")
    def _check_best_has_windows(self) -> Scheme:
        if self.best and self.kind == "holdout":
            raise ValueError("`best` picks among windows, so `kind` must be sliding or expanding")
        return self


class BacktestSettings(Settings):
    schemes: dict[Identifier, Scheme] = {}  # the first one's errors fit the final forecast's postprocessing
    metrics: tuple[str, ...] = ("mae", "rmse", "mase")


class ReuseSettings(Settings):
    enabled: bool = True
    path: str | None = None  # null means the user's cache directory
    size_mb: PositiveInt = 2048
