"""The tables of aggregations, and of the errors that the last window's dependence is fitted to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats
from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats
from foreproof.core.quantiles import get_interval_probabilities, interpolate_quantiles
from foreproof.forecasting.settings import ForecastSettings
from foreproof.storage.parquet import TableReader, open_batch_writer
from foreproof.storage.schemas import JOINT_ERRORS, get_aggregations_schema
from foreproof.totals.aggregation import SpanForecast
from foreproof.totals.dependence import WindowErrors
from foreproof.totals.spans import Span


def build_span_table(
    span: Span, forecast: SpanForecast, keys: pa.Table, calendar: Calendar, settings: ForecastSettings
) -> pa.Table:
    """Return a row for each series of `keys`, which has `id` and then the key columns."""
    probabilities = (0.5, *get_interval_probabilities(settings.levels), *settings.quantiles)
    quantiles = interpolate_quantiles(forecast.quantiles.T, probabilities)
    point, *other_quantiles = np.clip(quantiles, forecast.quantiles[:, 0], forecast.quantiles[:, -1])
    edges = (np.full(len(keys), time) for time in (span.start, span.end))
    return pa.table(
        [
            pa.repeat(span.name, len(keys)),
            keys["id"],
            *edges,
            point,
            forecast.mean,
            *other_quantiles,
            *keys.columns[1:],
        ],
        schema=get_aggregations_schema(calendar, settings.levels, settings.quantiles, keys.column_names[1:]),
    )


def write_joint_errors(
    path: Path,
    errors: Sequence[WindowErrors],
    series_ids: pa.ChunkedArray,
    method_losses: Sequence[dict[str, float]],
) -> None:
    with open_batch_writer(path, JOINT_ERRORS, {"method_losses": method_losses}) as write_batch:
        for window in errors:
            step_count, series_count = window.scores.shape
            scores = pa.ListArray.from_arrays(
                step_count * np.arange(series_count + 1), window.scores.T.ravel()
            )
            columns = [series_ids.take(window.series_indices), np.full(series_count, window.cutoff)]
            write_batch(pa.table([*columns, window.growth_exponents, scores], schema=JOINT_ERRORS))


def iter_joint_errors(reader: TableReader, series_ids: pa.ChunkedArray) -> Iterator[WindowErrors]:
    for table in reader.iter_batches():
        scores: Floats = convert_to_floats(pc.list_flatten(table["scores"])).reshape(len(table), -1).T
        series_indices = pc.index_in(table["id"], series_ids).to_numpy().astype(np.int64)
        yield WindowErrors(
            table["cutoff"][0].as_py(), series_indices, scores, convert_to_floats(table["growth"])
        )
