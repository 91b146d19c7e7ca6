"""A table of a panel's series, each with its forecast and its backtest accuracy."""

from collections.abc import Iterator

import numpy as np

from foreproof.core.id_index import IdIndex
from foreproof.report.aggregates.backtest_errors import BacktestErrors
from foreproof.report.aggregates.forecast_index import ForecastIndex
from foreproof.report.aggregates.horizon_statistic import (
    ReferencePeriod,
    compute_statistic,
    list_reference_periods,
    select_horizon_statistic,
)
from foreproof.report.aggregates.timelines import Timeline, read_timelines
from foreproof.report.blocks import Block, Table, Text
from foreproof.report.formatting import MISSING_VALUE, format_count, format_number, format_precise_percent
from foreproof.report.sections.headline import compute_relative_change
from foreproof.report.settings import HorizonStatistic
from foreproof.report.stored_run import StoredRun

MAX_SERIES_COUNT = 500
_MAX_EXPANDED_ROWS = 25


def build_series_list_section(
    run: StoredRun, forecast_index: ForecastIndex, errors: BacktestErrors
) -> Iterator[Block]:
    largest_indices = np.argsort(-forecast_index.volumes, kind="stable")[:MAX_SERIES_COUNT]
    series_ids = forecast_index.series_ids.ids.take(largest_indices).to_pylist()
    first_id = forecast_index.summed_ids[0]
    ticks = read_timelines(run, IdIndex([first_id]), 1)[first_id].forecast_ticks
    periods = list_reference_periods(run, ticks)
    timelines = read_timelines(run, IdIndex(series_ids), periods[0].lag)
    period = _select_reference_period(periods, list(timelines.values()))
    statistic = select_horizon_statistic(run)
    has_common_end_time = len({timeline.forecast_times[-1] for timeline in timelines.values()}) == 1
    header = ["series", f"forecast {statistic}", "before", "change"]
    header += ["WAPE", "bias", f"error against {errors.baseline_name}"] * bool(errors.by_series)
    header += ["forecast ends"] * (not has_common_end_time)
    rows = [
        [
            series_id + " (a total)" * (series_id in run.total_ids and not run.panel.hierarchy_levels),
            *_format_forecast_cells(run, timelines[series_id], statistic, period),
            *_format_accuracy_cells(errors, series_id),
            *[run.format_time(timelines[series_id].forecast_times[-1])] * (not has_common_end_time),
        ]
        for series_id in series_ids
    ]
    note = f"“Before” is the {statistic} of {period.label}."
    note += " WAPE, bias and the error against the baseline come from the past tests." * bool(
        errors.by_series
    )
    caption = f"All {format_count(len(rows), 'series')}, largest first"
    if len(rows) < len(forecast_index.series_ids):
        caption = f"The largest {len(rows):,} of {len(forecast_index.series_ids):,} series"
        note += f" The list stops at {MAX_SERIES_COUNT} series; forecast.csv has them all."
    yield Text(note, "note")
    yield Table(caption, header, rows, is_collapsed=len(rows) > _MAX_EXPANDED_ROWS)


def _select_reference_period(periods: list[ReferencePeriod], timelines: list[Timeline]) -> ReferencePeriod:
    """Return the first period that most of the series' histories cover, or else the last."""
    for period in periods:
        if 2 * sum(timeline.get_lagged_history(period.lag) is not None for timeline in timelines) > len(
            timelines
        ):
            return period
    return periods[-1]


def _format_forecast_cells(
    run: StoredRun, timeline: Timeline, statistic: HorizonStatistic, period: ReferencePeriod
) -> list[str]:
    value, history = compute_statistic(statistic, timeline.forecast), timeline.get_lagged_history(period.lag)
    if history is None:
        return [format_number(value, 3), MISSING_VALUE, MISSING_VALUE]
    reference_value = compute_statistic(statistic, history)
    change = compute_relative_change(run, value, reference_value)
    return [
        format_number(value, 3),
        format_number(reference_value, 3),
        format_precise_percent(change, is_signed=True),
    ]


def _format_accuracy_cells(errors: BacktestErrors, series_id: str) -> list[str]:
    if (sums := errors.by_series.get_sums(series_id)) is None:
        return [MISSING_VALUE] * 3 * bool(errors.by_series)
    baseline_error = sums.absolute_errors[errors.baseline_index]
    change = sums.absolute_errors[0] / baseline_error - 1 if baseline_error else None
    signed_values = (format_precise_percent(value, is_signed=True) for value in (sums.relative_bias, change))
    return [format_precise_percent(sums.wape), *signed_values]
