"""The result of ingest, and its conversion to Arrow tables one partition at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from foreproof.core.calendar import Calendar
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata
from foreproof.ingest.layout.records import Records
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.streaming.spill import PartitionedRows

_CHUNK_ROW_COUNT = 1 << 20  # keeps an array of long ids within Arrow's limit of 2 GB


@dataclass(frozen=True)
class IngestedPanel:
    """Each sequence of tables has one for each partition, is sorted by id, and can be iterated repeatedly."""

    panel: PanelMetadata
    notices: list[Notice]
    keys: pa.Table  # id, the id columns and the attributes, with a row for each series
    tables: Iterable[pa.Table]  # id, time, y and the regressors, with a row for every step
    part_tables: Iterable[pa.Table]  # id, part, time and y of the rows before they were summed
    vintage_tables: Iterable[pa.Table]  # id, time, as_of and y, with a row for each change

    @property
    def table(self) -> pa.Table:
        return pa.concat_tables(self.tables)

    @property
    def parts(self) -> pa.Table:
        return pa.concat_tables(self.part_tables)

    @property
    def vintages(self) -> pa.Table:
        return pa.concat_tables(self.vintage_tables)


@dataclass(frozen=True)
class PartitionTables:
    """Converts each partition's rows when it is iterated."""

    build_table: Callable[[PanelRows, Records, PanelMetadata], pa.Table]
    partitions: PartitionedRows
    records: list[Records]
    panel: PanelMetadata

    def __iter__(self) -> Iterator[pa.Table]:
        for rows, records in zip(self.partitions, self.records, strict=True):
            yield self.build_table(rows, records, self.panel)


def build_series_table(rows: PanelRows, records: Records, panel: PanelMetadata) -> pa.Table:
    return build_rows_table(rows, panel.calendar, panel.regressors)


def build_parts_table(rows: PanelRows, records: Records, panel: PanelMetadata) -> pa.Table:
    table = build_rows_table(rows, panel.calendar).add_column(
        1, "part", records.part_labels.take(rows.part_indices)
    )
    return table.sort_by([(name, "ascending") for name in ("id", "part", "time")])


def build_vintages_table(rows: PanelRows, records: Records, panel: PanelMetadata) -> pa.Table:
    as_of = pa.array(rows.as_of, records.as_of_type or panel.calendar.time_type)
    return build_rows_table(rows, panel.calendar).add_column(2, "as_of", as_of)


def build_rows_table(rows: PanelRows, calendar: Calendar, regressors: tuple[str, ...] = ()) -> pa.Table:
    id_chunks = [
        rows.ids.take(rows.series_indices[start_row : start_row + _CHUNK_ROW_COUNT])
        for start_row in range(0, len(rows), _CHUNK_ROW_COUNT)
    ]
    columns = [
        pa.chunked_array(id_chunks, pa.string()),
        pa.array(rows.times, calendar.time_type),
        *(pa.array(column, from_pandas=True) for column in rows.values),
    ]
    return pa.table(columns, names=["id", "time", "y", *regressors])
