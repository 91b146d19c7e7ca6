"""Summarise the errors of issued forecasts, as the document that `foreproof score --json` prints."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from foreproof.config.validation_errors import describe_validation_error
from foreproof.core.errors import InputError
from foreproof.core.model_names import NAIVE, SEASONAL_NAIVE
from foreproof.core.quantiles import list_interval_levels
from foreproof.ingest.settings import DatasetSettings
from foreproof.monitoring.actuals import read_actuals
from foreproof.monitoring.drift import ALPHA, compute_drift_p_value
from foreproof.monitoring.issued_forecasts import IssuedForecast
from foreproof.monitoring.scored_forecast import (
    BACKTEST_PREFIX,
    ScoredForecast,
    compute_interval_ratios,
    score_forecast,
)
from foreproof.storage.series_table import read_panel_metadata

Scorecard = dict[str, Any]

_LARGEST_ERROR_COUNT = 5


def build_scorecard(
    name: str, issued_forecasts: Iterable[IssuedForecast], source: Any, notes: list[str]
) -> Scorecard:
    """Score `issued_forecasts` against `source`, a path or a table, or by default the current dataset."""
    forecasts = _remove_superseded_rows(list(_iter_scored_forecasts(issued_forecasts, source)), notes)
    if not forecasts:
        raise InputError(f"{name} has no forecast. Commit dvc.lock after `dvc repro`, or pass a wider range.")
    if not (observed_forecasts := [forecast for forecast in forecasts if len(forecast.rows)]):
        raise InputError(
            f"The actual values have no series and time that {name} forecast. "
            "Pass later data with the same ids, or score an earlier forecast."
        )
    rows = pd.concat(
        [forecast.rows.assign(forecast=forecast.name) for forecast in observed_forecasts], ignore_index=True
    )
    baseline = min((NAIVE, SEASONAL_NAIVE), key=lambda model: (rows[model] - rows["y"]).abs().sum())
    p_value = compute_drift_p_value(observed_forecasts)
    return _compute_metrics(rows, baseline) | {
        "forecast": name,
        "forecasts": [forecast.name for forecast in observed_forecasts],
        "series": rows["id"].nunique(),
        "drift": {"detected": p_value is not None and p_value < ALPHA, "p_value": p_value},
        "steps": [
            {"step": int(step), **_compute_metrics(group, baseline)} for step, group in rows.groupby("step")
        ],
        "surprises": _find_largest_errors(rows, observed_forecasts),
        "notes": notes,
    }


def _iter_scored_forecasts(
    issued_forecasts: Iterable[IssuedForecast], source: Any
) -> Iterator[ScoredForecast]:
    actuals_by_layout: dict[tuple[Any, ...], pd.DataFrame] = {}
    for forecast in issued_forecasts:
        if source is None and not (forecast.dataset_path and forecast.dataset_path.exists()):
            raise InputError(f"Cannot find the dataset of {forecast.name}. Pass the file of actual values.")
        try:
            settings = DatasetSettings.model_validate(forecast.params["dataset"] | {"path": None})
        except ValidationError as error:
            raise InputError(f"In {forecast.name}, {describe_validation_error(error, 'dataset.')}") from None
        metadata = read_panel_metadata(forecast.workspace.series)
        layout_key = repr(settings), metadata.target, metadata.calendar.freq
        if layout_key not in actuals_by_layout:
            actuals_by_layout[layout_key] = read_actuals(
                forecast.dataset_path if source is None else source, settings, metadata
            )
        if len({layout_key[1:] for layout_key in actuals_by_layout}) > 1:
            raise InputError(
                f"The target or the frequency changed in {forecast.name}. Score each period separately."
            )
        yield score_forecast(
            forecast.name, forecast.workspace, metadata.calendar, actuals_by_layout[layout_key]
        )


def _remove_superseded_rows(forecasts: list[ScoredForecast], notes: list[str]) -> list[ScoredForecast]:
    """Of several forecasts of one series from one cutoff, keep the last."""
    later_origins, filtered_forecasts = set[tuple[str, int]](), []
    for forecast in reversed(forecasts):
        origins = pd.MultiIndex.from_frame(forecast.rows[["id", "cutoff"]])
        rows = forecast.rows[~origins.isin(later_origins)] if later_origins else forecast.rows
        if len(origins) and not len(rows):
            notes.append(
                f"{forecast.name} is excluded, because a later commit forecast from the same cutoff."
            )
        later_origins.update(origins.unique())
        filtered_forecasts.append(replace(forecast, rows=rows))
    return filtered_forecasts[::-1]


def _compute_metrics(rows: pd.DataFrame, baseline: str) -> Scorecard:
    levels = sorted({*list_interval_levels(rows.columns), "95"}, key=float)

    def average_columns(prefix: str) -> Scorecard:
        names = ["absolute_error", "absolute_y", "error", *(f"coverage_{level}" for level in levels)]
        mae, mean_absolute_y, bias, *coverages = rows.reindex(
            columns=[prefix + name for name in names]
        ).mean()
        values = {"mae": mae, "wape": _divide_or_nan(mae, mean_absolute_y), "bias": bias} | dict(
            zip(names[3:], coverages, strict=True)
        )
        return _replace_nonfinite_values(values)

    baseline_error = rows[baseline] - rows["y"]
    baseline_mae = baseline_error.abs().mean()
    baseline_metrics = {
        "mae": baseline_mae,
        "wape": _divide_or_nan(baseline_mae, rows["absolute_y"].mean()),
        "bias": baseline_error.mean(),
    }
    skill = 1 - _divide_or_nan(rows["absolute_error"].mean(), baseline_mae)
    return (
        average_columns("")
        | _replace_nonfinite_values({"skill": skill})
        | {
            "rows": len(rows),
            "baseline": {"model": baseline, **_replace_nonfinite_values(baseline_metrics)},
            "backtest": average_columns(BACKTEST_PREFIX),
        }
    )


def _find_largest_errors(rows: pd.DataFrame, forecasts: list[ScoredForecast]) -> list[Scorecard]:
    """Return the _LARGEST_ERROR_COUNT largest errors relative to the widest interval, one per series.

    A `ratio` above 1 is outside the interval. It is None where the interval has no width on that side.
    """
    level = list_interval_levels(forecasts[-1].rows.columns)[-1]
    rows = rows.assign(lower=rows[f"lo_{level}"], upper=rows[f"hi_{level}"]).query("absolute_error > 0")
    rows = rows.assign(ratio=compute_interval_ratios(rows, level)).dropna(subset="ratio")
    top_rows = (
        rows.sort_values(["ratio", "absolute_error"], ascending=False)
        .drop_duplicates("id")
        .head(_LARGEST_ERROR_COUNT)
    )
    return [
        {
            "id": row["id"],
            "forecast": row["forecast"],
            "time": forecasts[-1].calendar.format_time(row["time"]),
        }
        | {"step": row["step"], "level": float(level)}
        | _replace_nonfinite_values({name: row[name] for name in ("y", "point", "lower", "upper", "ratio")})
        for row in top_rows.to_dict("records")
    ]


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def _replace_nonfinite_values(values: dict[str, float]) -> dict[str, float | None]:
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}
