"""Forecast the last window from its stored state, postprocess it, and write the results."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from foreproof.backtest.total_scores import summarize_total_scores
from foreproof.config.schema import Config
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.model_names import BEST, ENSEMBLE, NAIVE, RECONCILED
from foreproof.core.notices import Notice
from foreproof.execution.stage_context import StageContext
from foreproof.postprocessing.selection import resolve_model_name
from foreproof.prediction.components import write_components
from foreproof.prediction.final_forecaster import ForecastResult
from foreproof.prediction.stored_forecast import map_forecasts
from foreproof.storage.atomic import write_json
from foreproof.storage.csv import EncodedRows, encode_rows, open_csv_writer
from foreproof.storage.parquet import open_table_writers, read_batches, read_table, write_table
from foreproof.storage.schemas import get_aggregations_schema
from foreproof.storage.series_table import read_panel_metadata
from foreproof.storage.workspace import STAGES, Workspace

EncodedResult = tuple[ForecastResult, EncodedRows | None]  # with its rows of forecast.csv, unless deferred
_FAILURE_KINDS = ("skipped", "failed-transform", "failed-fit")
_EARLIER_STAGES = STAGES[: STAGES.index("forecast")]


def run(config: Config, workspace: Workspace, defers_outputs: bool = False) -> None:
    """`defers_outputs` postpones forecast.csv, notices.csv and the components until a `Result` is saved."""
    context = StageContext.open("forecast", config, workspace)
    horizon = context.source.get_horizon(config.forecast.horizon)
    encode_batch = partial(encode_result, defers_outputs, context.metadata.calendar)
    results = map_forecasts(encode_batch, context, horizon, with_aggregations=True)
    write_results(context, results, defers_outputs)
    if not defers_outputs:
        write_components(context)


def write_results(context: StageContext, results: Iterable[EncodedResult], defers_outputs: bool) -> None:
    """The earlier stages' tables and notices must be complete once `results` is exhausted."""
    config, workspace = context.config, context.workspace
    horizon = context.source.get_horizon(config.forecast.horizon)
    requested_model = resolve_model_name(context.spec.models, config.forecast.model)
    is_naive_acceptable = requested_model in (ENSEMBLE, BEST) and context.spec.models[NAIVE].is_listed
    series_count, aggregations, failures = 0, None, list[Notice]()
    with (
        context.open_notices() as notices,
        open_table_writers() as write_batch,
        nullcontext() if defers_outputs else open_csv_writer(workspace.forecast_csv) as write_csv,
    ):
        for result, csv_rows in results:
            write_batch(workspace.forecast, result.table)
            write_batch(workspace.get_interim_path("forecast", "weights"), result.weights)
            if write_csv and csv_rows:
                write_csv(csv_rows)
            notices.add_notices(result.notices)
            failures = _select_failures([*failures, *result.notices], requested_model)
            series_count += result.series_count
            aggregations = result.aggregations
        if series_count == (0 if is_naive_acceptable else notices.counts["fallback"]):
            raise InputError(_describe_failure(workspace, failures, requested_model))
    _write_aggregations(context, aggregations)
    if not defers_outputs:
        _write_notices_csv(workspace)
    delivered_model = RECONCILED if context.metadata.hierarchy_levels else requested_model
    summary = {"series": series_count, "horizon": horizon, "model": delivered_model}
    headlines = read_table(workspace.get_interim_path("backtest", "headline")).to_pylist()
    for headline in headlines:
        summary["backtest"] = headline
        summary |= summarize_total_scores(workspace, headline["scheme"], config.forecast.levels)
    write_json(workspace.summary, summary)


def encode_result(defers_outputs: bool, calendar: Calendar, result: ForecastResult) -> EncodedResult:
    return result, None if defers_outputs else encode_rows(result.table, calendar.is_subdaily)


def write_deferred_csv_files(workspace: Workspace) -> None:
    """Write the CSV files that a run with `defers_outputs` omitted."""
    calendar = read_panel_metadata(workspace.series).calendar
    _write_csv(workspace.forecast_csv, read_batches(workspace.forecast), calendar.is_subdaily)
    _write_notices_csv(workspace)


def _write_notices_csv(workspace: Workspace) -> None:
    tables = _iter_notice_tables(workspace, (*_EARLIER_STAGES, "forecast"))
    _write_csv(workspace.get_output_path("notices.csv"), tables)


def _write_csv(path: Path, tables: Iterable[pa.Table], is_subdaily: bool = False) -> None:
    with open_csv_writer(path, is_subdaily) as write_csv:
        for table in tables:
            write_csv(table)


def _iter_notice_tables(workspace: Workspace, stages: Iterable[str]) -> Iterator[pa.Table]:
    for stage in stages:
        yield from read_batches(workspace.get_interim_path(stage, "notices"))


def _write_aggregations(context: StageContext, table: pa.Table | None) -> None:
    """With no aggregations the files are empty, since DVC requires each output that a stage lists."""
    if table is None:
        settings = context.config.forecast
        table = get_aggregations_schema(
            context.metadata.calendar, settings.levels, settings.quantiles, ()
        ).empty_table()
    write_table(context.workspace.aggregations, table)
    _write_csv(context.workspace.aggregations.with_suffix(".csv"), [table])


def _select_failures(notices: Iterable[Notice], requested_model: str) -> list[Notice]:
    """Return the first failure of `requested_model`, or else the first of any model, or nothing."""
    failures = (notice for notice in notices if notice.kind in _FAILURE_KINDS)
    return heapq.nsmallest(1, failures, key=lambda notice: notice.model != requested_model)


def _describe_failure(workspace: Workspace, own_failures: list[Notice], requested_model: str) -> str:
    earlier_notices = (
        Notice(**row)
        for table in _iter_notice_tables(workspace, _EARLIER_STAGES)
        for row in table.drop_columns("stage").to_pylist()
    )
    for failure in _select_failures(chain(earlier_notices, own_failures), requested_model):
        return f"No series could be forecast. {': '.join(filter(None, (failure.id, failure.message)))}"
    return "No series could be forecast. No model is applicable to the data."
