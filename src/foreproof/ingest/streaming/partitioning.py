"""Inference of a spilled table's layout from a sample, and its partitioning by ranges of series ids."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Ints
from foreproof.core.notices import Notice
from foreproof.ingest.layout.column_roles import assign_column_roles, find_time_columns
from foreproof.ingest.layout.series_ids import SeriesEncoding, encode_ids, map_id_variants, match_id_variants
from foreproof.ingest.layout.wide_table import unpivot_wide_table
from foreproof.ingest.limits import get_partition_row_count
from foreproof.ingest.parsing.strings import cast_to_strings, match_pattern
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.runs import find_run_starts
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import TableSpill
from foreproof.ingest.streaming.spilled_table import SpilledTable, concatenate_blocks

_SERIES_INDEX_COLUMN = "\0series"
_ROW_COUNT_COLUMN = "\0count"
_MIN_SAMPLE_TIME_COUNT = 2


@dataclass(frozen=True)
class TablePartition:
    """All the rows of a range of series, or a whole table if `encoding` is None."""

    table: RawTable
    settings: DatasetSettings  # with the time, target and id columns that apply to every partition
    encoding: SeriesEncoding | None = None


def iter_partitions(
    source: SpilledTable, settings: DatasetSettings, notices: list[Notice]
) -> Iterator[TablePartition]:
    """Yield the partitions in order of id, or the whole table if its layout cannot be partitioned."""
    layout_notices: list[Notice] = []
    layout_settings = _infer_layout(source, settings, layout_notices)
    label_counts = _count_rows_by_label(source, list(layout_settings.id)) if layout_settings else None
    if (
        layout_settings is None
        or label_counts is None
        or 2 * pc.max(label_counts[_ROW_COUNT_COLUMN]).as_py() > source.row_count
    ):
        yield TablePartition(source.load_table(), settings)
        return
    notices += [notice for notice in layout_notices if notice.kind in ("columns", "unused_plan")]
    label_series, ids, id_labels = encode_ids(
        [Column(name, label_counts[name]) for name in layout_settings.id], notices
    )
    label_keys = _join_columns(label_counts, layout_settings.id)

    def find_label_indices(block: pa.Table) -> Ints:
        return pc.index_in(_join_columns(block, layout_settings.id), label_keys).to_numpy()

    if (is_variant := match_id_variants(ids)[label_series]).any():
        variant_rows = concatenate_blocks(
            block.filter(is_variant[find_label_indices(block)]) for block in source.iter_blocks()
        )
        time_codes = _join_columns(variant_rows, layout_settings.time).dictionary_encode().indices.to_numpy()
        label_series = map_id_variants(
            label_series[find_label_indices(variant_rows)], ids, time_codes, notices
        )[label_series]
    row_counts = np.bincount(label_series, label_counts[_ROW_COUNT_COLUMN].to_numpy(), len(ids)).astype(
        np.int64
    )
    partition_starts = find_run_starts(
        (np.cumsum(row_counts) - row_counts) // get_partition_row_count(source.row_count, source.byte_count)
    )
    spill, offsets_by_partition = TableSpill(), [list[int]() for _ in partition_starts]
    for block in source.iter_blocks():
        series_indices = label_series[find_label_indices(block)]
        partition_indices = np.searchsorted(partition_starts, series_indices, "right") - 1
        order = np.argsort(partition_indices.astype(np.int16), kind="stable")
        block = block.append_column(_SERIES_INDEX_COLUMN, pa.array(series_indices)).take(order)
        run_starts = find_run_starts(partition_indices[order]).tolist()
        for start_index, stop_index in zip(run_starts, [*run_starts[1:], len(block)], strict=True):
            offsets_by_partition[partition_indices[order[start_index]]].append(
                spill.write_table(block[start_index:stop_index])
            )
    for first_series_index, stop_index, partition_offsets in zip(
        partition_starts, [*partition_starts[1:], len(ids)], offsets_by_partition, strict=True
    ):
        if partition_offsets:
            rows = concatenate_blocks(map(spill.read_table, partition_offsets))
            encoding = SeriesEncoding(
                rows[_SERIES_INDEX_COLUMN].to_numpy() - first_series_index,
                ids[first_series_index:stop_index],
                [labels[first_series_index:stop_index] for labels in id_labels],
            )
            yield TablePartition(source.convert_rows(rows), layout_settings, encoding)


def _infer_layout(
    source: SpilledTable, settings: DatasetSettings, notices: list[Notice]
) -> DatasetSettings | None:
    """Return `settings` with the time, target and id columns, or None unless the table is a long panel."""
    sample = source.convert_rows(source.sample)
    if settings.uses_row_order or unpivot_wide_table(source.head, settings, []):
        return None
    time_names = tuple(column.name for column in find_time_columns(sample, settings))
    if not time_names:
        return None
    if not (settings.id or settings.aggregate):
        sample = source.convert_rows(_sample_cross_sections(source, time_names))
    roles = assign_column_roles(sample, settings, notices)
    assert roles.times is not None
    # These times depend on other series' rows: they are relative, or a blank year is forward-filled.
    is_relative = roles.times.is_elapsed or (settings.start and not roles.times.is_dated)
    has_blank_components = (
        len(time_names) > 1
        and np.mean(match_pattern(cast_to_strings(source.sample[time_names[0]].combine_chunks()), "")) > 0.1
    )
    if is_relative or has_blank_components or not roles.ids or roles.target not in sample.columns:
        return None
    id_names = tuple(column.name for column in roles.ids)
    return settings.model_copy(update={"time": time_names, "target": roles.target.name, "id": id_names})


def _sample_cross_sections(source: SpilledTable, time_names: tuple[str, ...]) -> pa.Table:
    """Add all rows of the most frequent times to the sample: id inference compares rows of one time."""
    time_counts = pa.Table.from_struct_array(pc.value_counts(_join_columns(source.sample, time_names)))
    max_row_count = get_partition_row_count(source.row_count, source.byte_count)
    time_count = max(len(time_counts) * max_row_count // source.row_count, _MIN_SAMPLE_TIME_COUNT)
    times = time_counts.sort_by([("counts", "descending"), ("values", "descending")])["values"][
        :time_count
    ].combine_chunks()
    blocks = [
        block.filter(pc.is_in(_join_columns(block, time_names), times)) for block in source.iter_blocks()
    ]
    other_rows = source.sample.filter(pc.invert(pc.is_in(_join_columns(source.sample, time_names), times)))
    return concatenate_blocks([*blocks, other_rows])


def _count_rows_by_label(source: SpilledTable, id_names: list[str]) -> pa.Table:
    """Return each distinct combination of the id columns, with its row count."""

    def merge_counts(count_tables: list[pa.Table]) -> pa.Table:
        groups = pa.concat_tables(count_tables, promote_options="permissive").group_by(
            id_names, use_threads=False
        )
        return groups.aggregate([(_ROW_COUNT_COLUMN, "sum")]).rename_columns([*id_names, _ROW_COUNT_COLUMN])

    count_tables: list[pa.Table] = []
    for block in source.iter_blocks():
        count_tables.append(block.select(id_names).append_column(_ROW_COUNT_COLUMN, pa.repeat(1, len(block))))
        if sum(map(len, count_tables)) >= 2 * len(
            count_tables[0]
        ):  # merging at every block would take quadratic time
            count_tables = [merge_counts(count_tables)]
    return merge_counts(count_tables)


def _join_columns(rows: pa.Table, names: tuple[str, ...]) -> pa.Array:
    """Return one string key for each row."""
    strings = [cast_to_strings(rows[name].combine_chunks()) for name in names]
    return strings[0] if len(strings) == 1 else pc.binary_join_element_wise(*strings, "\x1f")
