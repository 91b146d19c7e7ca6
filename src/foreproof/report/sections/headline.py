"""The page's first sentences: the horizon's total, average or peak, against a comparable earlier period."""

import re
from collections.abc import Iterator, Mapping

import pyarrow as pa

from foreproof.core.columns import convert_to_floats
from foreproof.report.aggregates.forecast_index import ForecastIndex
from foreproof.report.aggregates.horizon_statistic import (
    compute_statistic,
    is_intensive,
    list_reference_periods,
    select_horizon_statistic,
)
from foreproof.report.aggregates.timelines import Timeline
from foreproof.report.formatting import format_count, format_list, format_number, format_percent
from foreproof.report.settings import HorizonStatistic
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import select_displayed_levels

_MIN_DISPLAYED_CHANGE = 0.001
_TEMPERATURE_PATTERN = re.compile(r"(?<![a-z])temp(erature)?(?![a-z])|°", re.IGNORECASE)


def describe_horizon(
    run: StoredRun, forecast_index: ForecastIndex, timeline: Timeline, forecast: pa.Table | None
) -> Iterator[str]:
    """`forecast` has the rows of `timeline` if that is a single series, and is otherwise None."""
    statistic, times = select_horizon_statistic(run), timeline.forecast_times
    value, interval_text = compute_statistic(statistic, timeline.forecast), ""
    peak_index, average_value = int(timeline.forecast.argmax()), float(timeline.forecast.mean())
    if forecast is not None and (statistic == "peak" or len(times) == 1):
        # For a single step, report the point forecast and the interval of forecast.csv.
        forecast = forecast[-len(times) :]
        points = convert_to_floats(forecast["point"])
        peak_index, average_value = int(points.argmax()), float(points.mean())
        (row,) = forecast[peak_index : peak_index + 1].to_pylist()
        level = select_displayed_levels(forecast.column_names)[-1]
        value = row["point"]
        interval_text = (
            f" ({level}% interval for that {run.step_name}: {format_interval(row, level, 4, abs(value))})"
        )

    is_grand_total = forecast_index.summed_ids[0] == run.grand_total_id
    is_single_panel_series = run.is_panel and forecast is not None and not is_grand_total
    subject = forecast_index.summed_ids[0] if is_single_panel_series else run.panel.target
    if len(times) == 1:
        sentence = f"the forecast of {subject} for {run.format_time(times[0])}"
    else:
        start_label, end_label = run.format_time(times[0]), run.format_time(times[-1])
        period = f"{format_count(len(times), run.step_name)} from {start_label} to {end_label}"
        sentence = f"the forecast {statistic} of {subject} for the {period}"
    sentence += f" is {format_number(value)}{run.unit_suffix}"
    if statistic == "peak" and len(times) > 1:
        sentence += f", at {run.format_time(times[peak_index])}"
    if is_grand_total:
        member_count = int(run.match_summable_ids(forecast_index.series_ids.ids).sum())
        sentence = f"Summed over {format_count(member_count, 'series')}, {sentence}"
    elif forecast is None:
        operation_name = "Averaged" if is_intensive(run) else "Summed"
        sentence = (
            f"{operation_name} over {format_count(len(forecast_index.summed_ids), 'series')}, {sentence}"
        )
    yield f"{sentence[0].upper()}{sentence[1:]}{interval_text}."
    yield from _compare_with_history(run, timeline, statistic, value)
    if statistic == "peak" and len(times) > 1:
        yield f"The forecast average is {format_number(average_value)}{run.unit_suffix}."
    yield from _describe_exclusions(run, forecast_index)


def format_interval(row: Mapping[str, float], level: str, digit_count: int, scale: float) -> str:
    return " to ".join(format_number(row[f"{side}_{level}"], digit_count, scale) for side in ("lo", "hi"))


def compute_relative_change(run: StoredRun, value: float, reference: float) -> float | None:
    """Return `value / reference - 1`, or None for percentages, temperatures and negative values."""
    is_ratio_scale = not run.panel.is_percentage and not _TEMPERATURE_PATTERN.search(run.target_label)
    return value / reference - 1 if is_ratio_scale and reference > 0 and value >= 0 else None


def _compare_with_history(
    run: StoredRun, timeline: Timeline, statistic: HorizonStatistic, value: float
) -> Iterator[str]:
    comparisons = []
    for period in list_reference_periods(run, timeline.forecast_ticks):
        if (history := timeline.get_lagged_history(period.lag)) is None:
            continue
        reference_value = compute_statistic(statistic, history)
        change = compute_relative_change(run, value, reference_value)
        if value == reference_value or (change is not None and abs(change) < _MIN_DISPLAYED_CHANGE):
            relation_text = "level with"
        else:
            relation_text = f"{format_percent(abs(change))} " if change else ""
            relation_text += "above" if value > reference_value else "below"
        reference_text = format_number(reference_value, 4, abs(value))
        if missing_count := timeline.count_missing_series(period.lag):
            reference_text += f", without {missing_count:,} series that started later"
        comparisons.append(f"{relation_text} {period.label} ({reference_text})")
    if comparisons:
        yield f"That is {', and '.join(comparisons)}."
    elif len(timeline.history):
        yield f"The latest value was {format_number(float(timeline.history[-1]))}{run.unit_suffix}."


def _describe_exclusions(run: StoredRun, forecast_index: ForecastIndex) -> Iterator[str]:
    if forecast_index.other_end_count:
        yield f"This leaves out {forecast_index.other_end_count:,} series whose data end at another time."
    if run.panel.hierarchy_levels:
        return
    if total_ids := [
        series_id for series_id in run.panel.total_ids if series_id not in forecast_index.summed_ids
    ]:
        reason = "is a total" if len(total_ids) == 1 else "are totals"
        yield f"It leaves out {format_list(total_ids, 4)}, which {reason} of other series."
