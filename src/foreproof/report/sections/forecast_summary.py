"""The first section: the horizon's headline statistic, the forecast's figure, and its accuracy."""

from collections.abc import Iterator

import pyarrow as pa

from foreproof.core.columns import convert_to_integers
from foreproof.report.aggregates.backtest_errors import BacktestErrors
from foreproof.report.aggregates.forecast_index import ForecastIndex
from foreproof.report.aggregates.horizon_statistic import is_intensive
from foreproof.report.aggregates.timelines import Timeline, sum_timelines
from foreproof.report.aggregates.total_interval import TotalInterval, compute_total_interval
from foreproof.report.blocks import Block, Image, MetricTiles, Table, Text
from foreproof.report.figures.forecast import create_forecast_figure, create_timeline_figure
from foreproof.report.figures.rendering import encode_png
from foreproof.report.figures.style import NARROW_WIDTH, WIDE_WIDTH
from foreproof.report.formatting import format_number
from foreproof.report.sections.accuracy import build_accuracy_tiles, describe_accuracy, describe_reliability
from foreproof.report.sections.headline import describe_horizon, format_interval
from foreproof.report.sections.provenance import describe_inputs, describe_models
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import select_displayed_levels
from foreproof.scoring.leaderboard import Leaderboard

_MAX_TABLE_ROWS = 60


def build_summary_section(
    run: StoredRun, forecast_index: ForecastIndex, errors: BacktestErrors, leaderboards: list[Leaderboard]
) -> Iterator[Block]:
    timeline = sum_timelines(run, forecast_index.summed_ids, is_intensive(run))
    forecast = (
        run.read_forecast(forecast_index.summed_ids[0]) if len(forecast_index.summed_ids) == 1 else None
    )
    if forecast is None:
        interval = (
            None
            if is_intensive(run)
            else compute_total_interval(run, forecast_index.summed_ids, timeline.forecast_times)
        )
        image, table = _draw_timeline(run, timeline, interval), _build_timeline_table(run, timeline)
    else:
        image, table = (
            _draw_series(run, forecast_index.summed_ids[0], forecast),
            _build_series_table(run, forecast),
        )
    yield Text(" ".join(describe_horizon(run, forecast_index, timeline, forecast)), "lead")
    yield image
    if tiles := list(build_accuracy_tiles(run, errors)):
        yield MetricTiles(tiles)
    yield Text(" ".join(describe_accuracy(run, errors)))
    if reliability_text := " ".join(describe_reliability(run, errors, leaderboards)):
        yield Text(reliability_text)
    yield Text(" ".join([*describe_models(run, forecast_index), *describe_inputs(run)]))
    yield table


def _draw_series(run: StoredRun, series_id: str, forecast: pa.Table) -> Image:
    history, level = run.read_history(series_id), select_displayed_levels(forecast.column_names)[-1]
    figures = (create_forecast_figure(run, history, forecast, width) for width in (NARROW_WIDTH, WIDE_WIDTH))
    caption = (
        f"The latest values, and the forecast. About {level} in 100 future values should fall in the "
        f"{level}% interval."
    )
    return Image("forecast", caption, *map(encode_png, figures))


def _draw_timeline(run: StoredRun, timeline: Timeline, interval: TotalInterval | None) -> Image:
    figures = (create_timeline_figure(run, timeline, interval, width) for width in (NARROW_WIDTH, WIDE_WIDTH))
    caption = (
        f"The {'average' if is_intensive(run) else 'sum'} of the series, with gaps filled, and of their mean "
        "forecasts."
    )
    if timeline.missing_series_counts is not None and timeline.missing_series_counts.any():
        caption += " A series counts only from its first value."
    if interval:
        caption += " The interval allows for how the series' errors moved together in past tests."
    else:
        caption += " No interval is drawn; forecast.csv has each series' own."
    return Image("forecast", caption, *map(encode_png, figures))


def _build_series_table(run: StoredRun, forecast: pa.Table) -> Table:
    levels, rows = select_displayed_levels(forecast.column_names), []
    for time, row in zip(
        convert_to_integers(forecast["time"]), forecast[:_MAX_TABLE_ROWS].to_pylist(), strict=False
    ):
        interval_width = row[f"hi_{levels[-1]}"] - row[f"lo_{levels[-1]}"]
        intervals = (format_interval(row, level, 3, interval_width) for level in levels)
        rows.append([run.format_time(time), format_number(row["point"], 3, interval_width), *intervals])
    header = ["time", "forecast", *(f"{level}% interval" for level in levels)]
    return Table(_format_table_caption(len(forecast)), header, rows, is_collapsed=True)


def _build_timeline_table(run: StoredRun, timeline: Timeline) -> Table:
    steps = zip(timeline.forecast_times[:_MAX_TABLE_ROWS], timeline.forecast, strict=False)
    rows = [[run.format_time(time), format_number(value)] for time, value in steps]
    header = ["time", f"{'average' if is_intensive(run) else 'total'} forecast"]
    return Table(_format_table_caption(len(timeline.forecast)), header, rows, is_collapsed=True)


def _format_table_caption(step_count: int) -> str:
    return "The forecast in numbers" + f" (the first {_MAX_TABLE_ROWS} steps)" * (
        step_count > _MAX_TABLE_ROWS
    )
