"""The summary's accuracy metrics and sentences: WAPE, bias, error against a baseline, and coverage."""

from collections.abc import Iterator

from foreproof.core.model_names import NAIVE
from foreproof.report.aggregates.backtest_errors import BacktestErrors, ErrorSums
from foreproof.report.aggregates.baselines import FORECAST_NAMES
from foreproof.report.formatting import (
    format_count,
    format_list,
    format_number,
    format_percent,
    format_precise_percent,
)
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import select_displayed_levels
from foreproof.scoring.leaderboard import Leaderboard
from foreproof.scoring.significance import LossDifference

_MIN_DISPLAYED_CHANGE = 0.005  # a smaller change rounds to 0%
_MIN_BIAS_DIFFERENCE = 0.02  # between median and mean forecasts, above which both biases are reported
_MAX_COVERAGE_SHORTFALL = 0.1  # below the nominal level, beyond which the page warns


def build_accuracy_tiles(run: StoredRun, errors: BacktestErrors) -> Iterator[tuple[str, str]]:
    if errors.total is None:
        return
    if (bias := errors.total.relative_bias) is None:
        yield _format_mae(run, errors.total), "average miss in past tests"
    else:
        yield (
            format_precise_percent(errors.total.wape),
            "average miss, as a share of the actual values (WAPE)",
        )
        direction = (
            f": past forecasts ran {'high' if bias > 0 else 'low'}" if round(bias, 3) else " in past tests"
        )
        yield format_precise_percent(bias, is_signed=True), f"bias{direction}"
    difference = errors.baseline_differences.get(errors.baseline_index)
    if difference and difference.change is not None and abs(difference.change) >= _MIN_DISPLAYED_CHANGE:
        direction = "less" if difference.change < 0 else "more"
        yield (
            format_percent(abs(difference.change)),
            f"{direction} error than the {errors.baseline_name} forecast",
        )
    for level, coverage in list(_get_coverages(run).items())[-1:]:
        yield format_percent(coverage), f"of values fell in the {level}% interval"


def describe_accuracy(run: StoredRun, errors: BacktestErrors) -> Iterator[str]:
    paired_losses = errors.losses.get_paired_losses(0, 0)
    if errors.total is None or paired_losses is None:
        yield "It has not been tested on past data, so its accuracy and its intervals are unchecked."
        return
    cutoff_count = len(errors.by_cutoff.keys)
    start_label, end_label = (run.format_time(time) for time in errors.by_time.keys[[0, -1]])
    row_count = round(errors.total.row_count)
    count_label = f"{cutoff_count:,} times" if cutoff_count > 1 else "once"
    yield (
        f"The same method was tested on past data {count_label}, "
        f"from {start_label} to {end_label}, seeing only what came before."
    )
    if sampled_cutoff_count := len(paired_losses.cutoff) - cutoff_count:
        yield f"Some of the series were also tested at {format_count(sampled_cutoff_count, 'other time')}."
    yield (
        f"On the {f'{row_count:,} values' if row_count > 1 else 'one value'} that followed, it missed by "
        f"{_format_mae(run, errors.total)} on average{f', per series and {run.step_name}' * run.is_panel}."
    )
    yield from _describe_aggregate_errors(run, errors, errors.total)


def describe_reliability(
    run: StoredRun, errors: BacktestErrors, leaderboards: list[Leaderboard]
) -> Iterator[str]:
    """Compare the forecast with the baseline, and its intervals with their levels."""
    if errors.total is None:
        return
    difference = errors.baseline_differences.get(errors.baseline_index)
    if (
        difference
        and difference.change is not None
        and (difference.block_count or run.summary["model"] != NAIVE)
    ):
        yield from _compare_with_baseline(run, errors, difference)
    elif difference and difference.other:
        yield f"The {errors.baseline_name} forecast had no error at all."
    yield from _describe_conflicting_schemes(run, leaderboards)
    yield from _describe_coverage(run)


def _describe_aggregate_errors(run: StoredRun, errors: BacktestErrors, sums: ErrorSums) -> Iterator[str]:
    """Describe the error of the panel's sum and the bias of the means, since the tiles score only medians."""
    actual, forecast = errors.by_time.sums
    if run.match_summable_ids(run.series_ids.ids).sum() > 1 and actual.any():
        wape = format_percent(abs(forecast - actual).sum() / abs(actual).sum())
        yield f"Over all the series together, it missed each {run.step_name} by {wape} on average."
    if sums.relative_bias is not None:
        mean_bias = sums.signed_mean_error / sums.absolute_actual
        if abs(mean_bias - sums.relative_bias) >= _MIN_BIAS_DIFFERENCE:
            yield (
                "The bias shown is that of the median forecasts. Totals and averages use the mean forecasts, "
                f"whose bias was {format_precise_percent(mean_bias, is_signed=True)}."
            )


def _compare_with_baseline(
    run: StoredRun, errors: BacktestErrors, difference: LossDifference
) -> Iterator[str]:
    skill = 1 - difference.other / difference.base
    baseline_description = "the last value"
    if FORECAST_NAMES[errors.baseline_index] != NAIVE:
        baseline_description = f"the last {format_count(run.calendar.season, run.step_name)}"
    yield (
        f"{'In total, its' if run.is_panel else 'Its'} errors were {_format_skill(skill)} those of the "
        f"{errors.baseline_name} forecast, which repeats {baseline_description}."
    )
    if abs(skill) >= _MIN_DISPLAYED_CHANGE:
        if difference.is_significant:
            yield "That is more than chance would explain."
        elif difference.is_underpowered:
            yield "There are too few tests to rule out chance."
        else:
            yield "A difference of that size could be chance."
    if run.is_panel and difference.block_count:
        is_summable = run.match_summable_ids(errors.by_series.series_ids.ids)
        error_sums, baseline_sums = errors.by_series.absolute_errors[[0, errors.baseline_index]]
        improved_count = (is_summable & (error_sums < baseline_sums)).sum()
        yield f"It did better than that forecast on {improved_count:,} of the {is_summable.sum():,} series."


def _describe_conflicting_schemes(run: StoredRun, leaderboards: list[Leaderboard]) -> Iterator[str]:
    """Name each later scheme in which the skill has the opposite sign to the first scheme's."""
    first_skill = run.backtest_summary.get("skill") or 0
    conflicting_results = [
        f"{_format_skill(row.skill)} naive's in “{leaderboard.scheme}”"
        for leaderboard in leaderboards
        for row in leaderboard.rows
        if leaderboard.scheme != run.backtest_summary["scheme"] and row.model == run.summary["model"]
        if row.skill and abs(row.skill) >= _MIN_DISPLAYED_CHANGE and row.skill * first_skill < 0
    ]
    if conflicting_results:
        yield f"Other backtests disagree: its errors were {format_list(conflicting_results)}."


def _describe_coverage(run: StoredRun) -> Iterator[str]:
    coverages = _get_coverages(run)
    if coverages:
        clauses = (
            f"the {level}% intervals held {format_percent(coverage)}" for level, coverage in coverages.items()
        )
        yield f"Of the actual values, {format_list(clauses)}."
    undercovered_levels = [
        f"{level}%"
        for level, coverage in coverages.items()
        if coverage < float(level) / 100 - _MAX_COVERAGE_SHORTFALL
    ]
    if undercovered_levels:
        yield (
            f"The {format_list(undercovered_levels)} intervals fell well short, so allow for more "
            "uncertainty than they show."
        )


def _format_skill(skill: float) -> str:
    if abs(skill) < _MIN_DISPLAYED_CHANGE:
        return "about the same as"
    return f"{format_percent(abs(skill))} {'smaller' if skill > 0 else 'larger'} than"


def _get_coverages(run: StoredRun) -> dict[str, float]:
    levels = select_displayed_levels(run.backtest_summary, prefix="coverage_")
    return {level: run.backtest_summary[f"coverage_{level}"] for level in levels}


def _format_mae(run: StoredRun, sums: ErrorSums) -> str:
    return format_number(sums.mae, 3) + run.unit_suffix
