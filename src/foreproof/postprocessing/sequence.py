"""The postprocessing steps in order. The backtest and the final forecast share them."""

from collections.abc import Sequence
from dataclasses import replace

from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec
from foreproof.postprocessing.bounds import BoundsClipper
from foreproof.postprocessing.calibration import CALIBRATION_LEVELS, IntervalCalibrator
from foreproof.postprocessing.ensemble import EnsembleCombiner
from foreproof.postprocessing.error_history import ErrorHistory, FitPoints
from foreproof.postprocessing.pooled_errors import PooledErrors
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.selection import ModelSelector
from foreproof.postprocessing.window_forecasts import WindowForecasts


def build_postprocessors(
    spec: ForecastSpec,
    settings: ForecastSettings,
    calibration_levels: tuple[float, ...] = CALIBRATION_LEVELS,
    sum_level_count: int = 0,
) -> list[Postprocessor]:
    return [
        EnsembleCombiner(list(spec.models.values()), sum_level_count),
        IntervalCalibrator(len(spec.models) + 1, settings.calibrate, calibration_levels),
        BoundsClipper(),
        ModelSelector(spec.models, settings),
    ]


def apply_postprocessors(
    steps: Sequence[Postprocessor], parameters: PostprocessorParameters, forecasts: WindowForecasts
) -> WindowForecasts:
    for step in steps:
        forecasts = step.transform_forecasts(parameters, forecasts)
    return forecasts


def split_into_passes(steps: Sequence[Postprocessor]) -> list[list[Postprocessor]]:
    """Begin a pass at each step that pools errors, which needs every series' output of the earlier ones."""
    passes: list[list[Postprocessor]] = [[]]
    for step in steps:
        if step.pooled_shape:
            passes.append([])
        passes[-1].append(step)
    return passes


def postprocess_history(
    step: Postprocessor, pooled_errors: PooledErrors | None, errors: ErrorHistory
) -> tuple[ErrorHistory, PostprocessorParameters]:
    """Apply `step` as fitted at each window's cutoff. Also return each series' final parameters."""
    window_count = len(errors.forecasts.windows)
    parameters = step.fit_parameters(errors.select_known_errors(), pooled_errors, errors.get_fit_points())
    window_parameters = {name: values[:window_count] for name, values in parameters.items()}
    final_parameters = {name: values[window_count:] for name, values in parameters.items()}
    forecasts = step.transform_forecasts(window_parameters, errors.forecasts)
    return replace(errors, forecasts=forecasts), final_parameters


def postprocess_windows(
    step: Postprocessor, pooled_errors: PooledErrors | None, errors: ErrorHistory, forecasts: WindowForecasts
) -> WindowForecasts:
    """Apply `step` to further `forecasts` of the series of `errors`, such as those with no actual value."""
    points = FitPoints(forecasts.windows["series_index"].copy(), forecasts.windows["cutoff"].copy())
    parameters = step.fit_parameters(errors.select_known_errors(), pooled_errors, points)
    return step.transform_forecasts(parameters, forecasts)
