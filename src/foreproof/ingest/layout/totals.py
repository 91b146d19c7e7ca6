"""Totals among the rows that are aggregated, and among the series of a panel."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats, Ints
from foreproof.core.notices import Notice
from foreproof.ingest.integer_codes import collect_unique_times, combine_codes, encode_integers
from foreproof.ingest.layout.series_ids import forward_fill_labels
from foreproof.ingest.layout.total_detection import detect_total_labels, match_explicit_total_names
from foreproof.ingest.messages import format_labels
from foreproof.ingest.raw_table import Column
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import find_run_starts
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import PartitionedRows

_MAX_SAMPLE_ROW_COUNT = 500_000
_MIN_SAMPLE_TIME_COUNT = 12
_MAX_COMPARED_SERIES_COUNT = 250_000  # bounds the sample; in a larger panel only names identify totals


def annotate_components(
    rows: PanelRows, label_columns: list[Column], settings: DatasetSettings, notices: list[Notice]
) -> PanelRows:
    """Set `component_indices` and `is_total` from the `label_columns` that aggregation removes."""
    component_indices = np.zeros(len(rows), dtype=np.int64)
    is_total = np.zeros(len(rows), dtype=bool)
    sample_indices = np.flatnonzero(rows.times >= _find_sample_start([rows]))
    group_codes = combine_codes(
        rows.series_indices[sample_indices], encode_integers(rows.times[sample_indices])[0]
    )
    for column in label_columns:
        codes, labels = forward_fill_labels(column, [])
        if 2 * len(labels) <= len(rows):  # other columns, such as an order number, identify single rows
            component_indices = combine_codes(component_indices, codes)
        is_total_label = detect_total_labels(
            labels, codes[sample_indices], group_codes, rows.y[sample_indices]
        )
        keep_mask = match_explicit_total_names(labels) & ~is_total_label
        if settings.keep_totals:
            keep_mask, is_total_label = keep_mask | is_total_label, np.zeros_like(keep_mask)
        is_total |= is_total_label[codes]
        for label_mask, description in (
            (
                is_total_label,
                "are totals of other rows, so they are excluded. To include them, set "
                "dataset.keep_totals=true.",
            ),
            (
                keep_mask & (len(labels) > 1),
                "are aggregated with the others. If they are totals, remove them.",
            ),
        ):
            if label_mask.any():
                formatted_labels = format_labels(labels.filter(label_mask).to_pylist())
                notices.append(
                    Notice("totals", f"Rows where {column.name!r} is {formatted_labels} {description}")
                )
    return replace(rows, component_indices=component_indices, is_total=is_total)


def find_total_ids(
    partitions: PartitionedRows, keys: pa.Table, id_columns: tuple[str, ...], notices: list[Notice]
) -> tuple[str, ...]:
    """Return the ids of the series that are totals of others. `keys` has a row for each series."""
    if len(keys) < 2:
        return ()
    ids = keys["id"].combine_chunks()
    series_indices, times, y = _sample_series(partitions, len(keys))
    time_codes = encode_integers(times)[0]
    is_total = match_explicit_total_names(ids) | detect_total_labels(ids, series_indices, time_codes, y)
    encodings = [keys[name].combine_chunks().dictionary_encode() for name in id_columns]
    for encoding in encodings:
        group_codes = time_codes
        for other_encoding in encodings:
            if other_encoding is not encoding and len(y):
                group_codes = combine_codes(other_encoding.indices.to_numpy()[series_indices], group_codes)
        codes, labels = encoding.indices.to_numpy(), encoding.dictionary
        is_total_label = match_explicit_total_names(labels) & (len(labels) > 1)
        is_total_label |= detect_total_labels(labels, codes[series_indices], group_codes, y)
        is_total |= is_total_label[codes]
    total_ids = [] if is_total.all() else ids.filter(is_total).to_pylist()
    if total_ids:
        message = (
            f"These series are totals of others: {format_labels(total_ids)}. Exclude them from any sum of "
            "forecasts."
        )
        notices.append(Notice("totals", message))
    return tuple(total_ids)


def _sample_series(partitions: PartitionedRows, series_count: int) -> tuple[Ints, Ints, Floats]:
    """Return the series indices in the whole panel, the times and the values of the sampled rows."""
    samples, first_index = [(np.arange(0), np.arange(0), np.zeros(0))], 0
    if series_count <= _MAX_COMPARED_SERIES_COUNT:
        start_time = _find_sample_start(partitions)
        for rows in filter(len, partitions):
            series_starts = find_run_starts(rows.series_indices)
            sample_indices = np.flatnonzero(rows.times >= start_time)
            series_indices = first_index + np.searchsorted(series_starts, sample_indices, "right") - 1
            samples.append((series_indices, rows.times[sample_indices], rows.y[sample_indices]))
            first_index += len(series_starts)
    series_indices, times, y = map(np.concatenate, zip(*samples, strict=True))
    return series_indices, times, y


def _find_sample_start(partitions: PartitionedRows | list[PanelRows]) -> int:
    """Return the time from which the panel has about _MAX_SAMPLE_ROW_COUNT rows."""
    row_count = sum(map(len, partitions))
    if row_count <= _MAX_SAMPLE_ROW_COUNT:
        return np.iinfo(np.int64).min
    times = collect_unique_times(rows.times[~np.isnan(rows.y)] for rows in partitions)
    time_count = max(len(times) * _MAX_SAMPLE_ROW_COUNT // row_count, _MIN_SAMPLE_TIME_COUNT)
    return int(times[-time_count:][0]) if len(times) else np.iinfo(np.int64).min
