"""Compare two runs: the verdict on their backtests, the settings that differ, and notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foreproof.comparison.forecast_difference import ForecastDifference, compute_forecast_difference
from foreproof.comparison.losses import BacktestLosses, LossMetric, compute_backtest_losses, parse_loss_metric
from foreproof.comparison.runs import ComparedRun
from foreproof.config.params_file import read_params, select_result_settings
from foreproof.core.dotted_keys import iter_differences
from foreproof.core.errors import InputError
from foreproof.core.model_names import CHOSEN
from foreproof.scoring.significance import MORE_WINDOWS_ADVICE, LossDifference, estimate_loss_difference
from foreproof.storage.backtest_reader import BacktestReader

BETTER, WORSE, NOT_SIGNIFICANT = "better", "worse", "no clear difference"


@dataclass(frozen=True)
class ComparisonOptions:
    """None selects the default."""

    model: str | None = None
    scheme: str | None = None
    metric: str | None = None


@dataclass(frozen=True)
class Comparison:
    base_name: str
    other_name: str
    scheme: str
    model: str
    metric: str
    difference: LossDifference
    series_count: int
    improved_series_count: int
    window_count: int
    row_counts: dict[str, int]  # of test rows: "base", "other" and "common"
    forecast_difference: ForecastDifference | None  # None if either forecast is missing or stale
    changed_settings: dict[str, tuple[Any, Any]]  # by dotted key
    notes: tuple[str, ...]
    level_differences: dict[str, LossDifference] = field(default_factory=dict)  # by level of a hierarchy

    @property
    def verdict(self) -> str:
        return get_verdict(self.difference)

    def is_regression(self, tolerance: float) -> bool:
        return self.verdict == WORSE and self.difference.other > self.difference.base * (1 + tolerance)


def get_verdict(difference: LossDifference) -> str:
    if not difference.is_significant:
        return NOT_SIGNIFICANT
    return BETTER if difference.other < difference.base else WORSE


def compare_runs(base: ComparedRun, other: ComparedRun, options: ComparisonOptions) -> Comparison:
    backtests = BacktestReader(base.workspace), BacktestReader(other.workspace)
    named_backtests = [(base.name, backtests[0]), (other.name, backtests[1])]
    scheme, model = _select_scheme(named_backtests, options.scheme), options.model or CHOSEN
    for name, backtest in named_backtests:
        if model not in (CHOSEN, *backtest.scores[scheme]):
            raise InputError(f"{name} has no model {model}. It has {', '.join(backtest.scores[scheme])}.")
    scales = [backtest.read_scales(scheme) for backtest in backtests]
    default_metric = "mase" if min(window_scales.series_count for window_scales in scales) > 1 else "mae"
    common_columns = set(backtests[0].column_names) & set(backtests[1].column_names)
    metric = parse_loss_metric(options.metric or default_metric, common_columns)
    losses = compute_backtest_losses(backtests, scales, scheme, model, metric)
    if not losses.row_counts["common"]:
        raise InputError(
            f"{base.name} and {other.name} have no test rows in common. "
            "Run both on the same series, with the same backtest and forecast.horizon."
        )
    if losses.paired is None:
        raise InputError(f"{metric.name} is undefined on the common rows. Pass --metric mae.")
    difference = estimate_loss_difference(losses.paired)
    forecast_difference = None
    if base.has_forecast and other.has_forecast:
        forecast_difference = compute_forecast_difference(base.workspace.forecast, other.workspace.forecast)
    return Comparison(
        base_name=base.name,
        other_name=other.name,
        scheme=scheme,
        model=model,
        metric=metric.name,
        difference=difference,
        series_count=losses.paired.series_count,
        improved_series_count=sum(
            bool(other_loss < base_loss) for base_loss, other_loss in losses.totals_by_series.values()
        ),
        window_count=int(losses.paired.window_counts.sum()),
        row_counts=losses.row_counts,
        forecast_difference=forecast_difference,
        changed_settings=_find_changed_settings(base, other),
        notes=(*base.notes, *other.notes, *_generate_notes(difference, losses, metric)),
        level_differences=losses.level_differences,
    )


def _find_changed_settings(*runs: ComparedRun) -> dict[str, tuple[Any, Any]]:
    """A model or scheme that only one run has is a single change, between "absent" and "present"."""
    base_settings, other_settings = (select_result_settings(read_params(run.workspace)) for run in runs)
    changes = {}
    for key, base_value, other_value in iter_differences(base_settings, other_settings):
        if key.rpartition(".")[0] in ("models", "backtest.schemes"):
            base_value, other_value = ("absent", "present") if base_value is None else ("present", "absent")
        changes[key] = base_value, other_value
    return changes


def _select_scheme(backtests: list[tuple[str, BacktestReader]], requested_scheme: str | None) -> str:
    """Return `requested_scheme`, or by default the first scheme that has windows in both backtests."""
    schemes_by_run = [
        (name, [scheme for scheme, scores in backtest.scores.items() if scores])
        for name, backtest in backtests
    ]
    for name, schemes in schemes_by_run:
        if not schemes:
            raise InputError(f"{name} has no backtest windows. Run it with a backtest and enough rows.")
    for scheme in schemes_by_run[0][1]:
        if scheme in schemes_by_run[1][1] and requested_scheme in (None, scheme):
            return scheme
    available_schemes = "; ".join(f"{name} has {', '.join(schemes)}" for name, schemes in schemes_by_run)
    cause = (
        f"The scheme {requested_scheme} is not in both runs"
        if requested_scheme
        else "No scheme is in both runs"
    )
    raise InputError(f"{cause}: {available_schemes}. Run both with the same backtest.")


def _generate_notes(difference: LossDifference, losses: BacktestLosses, metric: LossMetric) -> Iterator[str]:
    if difference.is_underpowered and not difference.is_significant:
        qualifier = "" if difference.p_value is None else " any but a large difference"
        yield f"Too few windows to tell{qualifier}. {MORE_WINDOWS_ADVICE}"
    elif not difference.block_count:
        yield f"The {metric.name.upper()} is identical at every cutoff."
    row_counts = losses.row_counts
    if row_counts["common"] < max(row_counts.values()):
        yield (
            f"The test rows differ: the base has {row_counts['base']:,} and the other "
            f"{row_counts['other']:,}. Only the {row_counts['common']:,} in common are compared."
        )
    if losses.undefined_window_count:
        yield f"{metric.name} is undefined in {losses.undefined_window_count:,} windows, which are excluded."
    totals = np.array([series_totals.sum() for series_totals in losses.totals_by_series.values()])
    dominance_threshold = np.clip(3 / len(totals), 0.5, 0.8)  # a majority, and well above an equal share
    if len(totals) > 1 and totals.max() > dominance_threshold * totals.sum():
        series_id = list(losses.totals_by_series)[totals.argmax()]
        yield (
            f"One series, {series_id}, has {totals.max() / totals.sum():.0%} of the error, so the verdict is "
            f"mostly about it. --metric {'smape' if metric.is_scaled else 'mase'} weighs series more evenly."
        )
