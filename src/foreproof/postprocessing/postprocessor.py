"""The interface of a postprocessing step."""

from abc import ABC, abstractmethod

from foreproof.core.arrays import Floats, Ints
from foreproof.postprocessing.error_history import ErrorHistory, FitPoints
from foreproof.postprocessing.pooled_errors import ErrorSummary, PooledErrors
from foreproof.postprocessing.window_forecasts import WindowForecasts

# By name: an array by fit point, model (the ensemble last) and value. Each is a column of backtest/lessons.
PostprocessorParameters = dict[str, Floats]


class Postprocessor(ABC):
    @property
    def pooled_shape(self) -> tuple[int, ...]:
        """The shape of the integer statistics that the step pools over the panel in each epoch, or ()."""
        return ()

    def summarize_errors(self, errors: ErrorHistory, cutoffs: Ints) -> ErrorSummary:
        """Return one batch's statistics by epoch. The earlier steps have been applied to `errors`."""
        raise NotImplementedError

    def fit_parameters(
        self, errors: ErrorHistory, pooled_errors: PooledErrors | None, points: FitPoints
    ) -> PostprocessorParameters:
        """Fit each point's parameters, using only errors that are dated at or before its cutoff."""
        return {}

    @abstractmethod
    def transform_forecasts(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts
    ) -> WindowForecasts:
        """Apply `parameters`, which have a row for each window. With no backtest, they are absent."""
