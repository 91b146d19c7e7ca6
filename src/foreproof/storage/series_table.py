"""The series table and its companion tables of keys and vintages, which have the same batches."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers, encode_runs, iter_runs
from foreproof.core.series import PanelMetadata, SeriesBatch, Vintages
from foreproof.storage.parquet import open_table_writers, read_batches, read_metadata, read_table
from foreproof.storage.workspace import Workspace

# A batch is the unit of memory and of parallel work. It never depends on the number of workers.
# A large panel has larger batches, which amortize the fixed cost of a task and of a row group.
BATCH_SERIES, MAX_BATCH_SERIES, _MIN_BATCH_COUNT = 100, 500, 6
BATCH_ROWS = 100_000


def write_series(path: Path, tables: pa.Table | Iterable[pa.Table], panel: PanelMetadata) -> list[str]:
    """Write `tables`, which are sorted by id and time, and return the last id of each batch."""
    last_ids: list[str] = []
    max_series_count = min(max(panel.series_count // _MIN_BATCH_COUNT, BATCH_SERIES), MAX_BATCH_SERIES)
    with open_table_writers({path: {"panel": asdict(panel)}}) as write_batch:

        def write_rows(table_slices: list[pa.Table]) -> None:
            batch = pa.concat_tables(table_slices).combine_chunks()
            write_batch(path, batch)
            last_ids.append(batch["id"][-1].as_py())

        table_slices, series_count, row_count = list[pa.Table](), 0, 0  # of the batch that is being filled
        for table in [tables] if isinstance(tables, pa.Table) else tables:
            start_row = 0
            for _, rows in iter_runs(table["id"]):
                series_count, row_count = series_count + 1, row_count + rows.stop - rows.start
                if series_count == max_series_count or row_count >= BATCH_ROWS:
                    write_rows([*table_slices, table[start_row : rows.stop]])
                    table_slices, series_count, row_count, start_row = [], 0, 0, rows.stop
            table_slices.append(table[start_row:])
        if series_count:
            write_rows(table_slices)
    return last_ids


def write_companion_table(path: Path, tables: pa.Table | Iterable[pa.Table], last_ids: list[str]) -> None:
    """Write `tables`, which are sorted by id, in the batches of the series table that end at `last_ids`.

    A batch may be empty. If all are, the file has only one.
    """
    with open_table_writers() as write_batch:
        table_slices, batch_index, row_count = list[pa.Table](), 0, 0
        for table in [tables] if isinstance(tables, pa.Table) else tables:
            start_row, row_count = 0, row_count + len(table)
            for series_id, rows in iter_runs(table["id"]):
                while batch_index + 1 < len(last_ids) and series_id > last_ids[batch_index]:
                    write_batch(
                        path,
                        pa.concat_tables([*table_slices, table[start_row : rows.start]]).combine_chunks(),
                    )
                    table_slices, start_row, batch_index = [], rows.start, batch_index + 1
            table_slices.append(table[start_row:])
        write_batch(path, pa.concat_tables(table_slices).combine_chunks())
        for _ in last_ids[batch_index + 1 :] if row_count else ():
            write_batch(path, table_slices[0].schema.empty_table())


def read_panel_metadata(path: Path) -> PanelMetadata:
    fields = _convert_lists_to_tuples(read_metadata(path)["panel"])
    calendar = Calendar(**_convert_lists_to_tuples(fields.pop("calendar")))
    fields["hierarchy_levels"] = tuple(map(tuple, fields.get("hierarchy_levels", ())))
    return PanelMetadata(calendar, **fields)


def read_series_keys(workspace: Workspace) -> pa.Table:
    """Return a row for each series, with `id` and then any id columns and attributes."""
    panel = read_panel_metadata(workspace.series)
    if panel.id_columns or panel.attributes:
        return read_table(workspace.get_interim_path("ingest", "keys")).combine_chunks()
    ids = [
        series_id
        for table in read_batches(workspace.series, ["id"])
        for series_id, _ in iter_runs(table["id"])
    ]
    return pa.table({"id": pa.array(ids, pa.string())})


def _convert_lists_to_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def build_series_batch(table: pa.Table) -> SeriesBatch:
    """Convert a batch of the series table, which has no keys or vintages."""
    regressors = np.empty((len(table), table.num_columns - 3))
    for index, column in enumerate(table.columns[3:]):
        regressors[:, index] = convert_to_floats(column)
    ids, offsets = encode_runs(table["id"])
    return SeriesBatch(
        ids, offsets, convert_to_integers(table["time"]), convert_to_floats(table["y"]), regressors
    )


def iter_series_batches(workspace: Workspace) -> Iterator[SeriesBatch]:
    """Yield the series of each batch, with their keys and vintages. Format 1 has neither."""
    panel = read_panel_metadata(workspace.series)
    key_batches = _read_companion_batches(workspace, "keys", bool(panel.id_columns or panel.attributes))
    vintage_batches = _read_companion_batches(workspace, "vintages", panel.has_vintages)
    for table, keys, vintages in zip(
        read_batches(workspace.series), key_batches, vintage_batches, strict=False
    ):
        batch = build_series_batch(table)
        if keys is not None:
            keys = keys.take(pc.index_in(pa.array(batch.ids, pa.string()), keys["id"].combine_chunks()))
            batch = replace(batch, keys=keys.drop_columns("id").to_pydict())
        if vintages is not None:
            batch = replace(batch, vintages=dict(_split_vintages(vintages)))
        yield batch


def _read_companion_batches(workspace: Workspace, name: str, is_used: bool) -> Iterator[pa.Table | None]:
    return read_batches(workspace.get_interim_path("ingest", name)) if is_used else repeat(None)


def _split_vintages(table: pa.Table) -> Iterator[tuple[str, Vintages]]:
    times, as_of, y = (
        convert_to_integers(table["time"]),
        convert_to_integers(table["as_of"]),
        convert_to_floats(table["y"]),
    )
    for series_id, rows in iter_runs(table["id"]):
        yield series_id, Vintages(times[rows], as_of[rows], y[rows])
