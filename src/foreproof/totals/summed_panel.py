"""Add the sums of `hierarchy.levels` to a panel, so that every later stage forecasts them like any series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.columns import convert_to_floats, convert_to_integers, iter_runs
from foreproof.core.errors import InputError
from foreproof.core.hierarchy_levels import BOTTOM_LEVEL, LEVEL_COLUMN, format_level_name
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata
from foreproof.ingest.messages import build_series_notices, format_count, format_labels
from foreproof.ingest.output_tables import IngestedPanel
from foreproof.ingest.settings import DatasetSettings
from foreproof.totals.hierarchy import Hierarchy, list_labels
from foreproof.totals.sum_history import compute_sum_history

_TOTAL_ID = "Total"


def add_hierarchy(
    ingested_panel: IngestedPanel, requested_levels: Sequence[Sequence[str]], settings: DatasetSettings
) -> IngestedPanel:
    panel, table, keys, notices = (
        ingested_panel.panel,
        ingested_panel.table,
        ingested_panel.keys,
        list(ingested_panel.notices),
    )
    levels = _resolve_levels(requested_levels, panel, settings)
    if panel.total_ids and not settings.keep_totals:
        table, keys = (
            _exclude_series(unfiltered_table, panel.total_ids) for unfiltered_table in (table, keys)
        )
        message = (
            f"These series are totals of others, so the sums of hierarchy.levels replace them: "
            f"{format_labels(list(panel.total_ids))}. If they are not totals, set dataset.keep_totals=true."
        )
        notices.append(Notice("hierarchy", message))
    # The ingest notice about excluding totals from sums no longer applies.
    notices = [notice for notice in notices if not notice.message.endswith("from any sum of forecasts.")]
    keys = _append_sum_keys(keys, levels)
    sum_ids = keys.filter(pc.not_equal(keys[LEVEL_COLUMN], BOTTOM_LEVEL))["id"].to_pylist()
    panel = replace(
        panel,
        series_count=len(keys),
        attributes=(*panel.attributes, LEVEL_COLUMN),
        total_ids=tuple(sum_ids),
        hierarchy_levels=levels,
    )
    table = compute_sums(table, keys, panel, notices)
    return replace(ingested_panel, tables=[table], panel=panel, notices=notices, keys=keys)


def compute_sums(table: pa.Table, keys: pa.Table, panel: PanelMetadata, notices: list[Notice]) -> pa.Table:
    """Return the bottom series of `table` and their sums, in the order of `keys`."""
    hierarchy = Hierarchy.from_keys(keys, panel.hierarchy_levels)
    table = _extend_late_series(_exclude_series(table, panel.total_ids), panel, notices)
    history = compute_sum_history(table, hierarchy.summing_matrix, panel.calendar)
    if history.estimated_count:
        message = (
            f"In the sums, {format_count(history.estimated_count, 'missing value')} of their members are "
            "estimated from earlier values."
        )
        notices.append(Notice("hierarchy", message))
    sum_ids = keys["id"].take(hierarchy.sum_indices).take(history.table["id"])
    return _sort_series(pa.concat_tables([table, history.table.set_column(0, "id", sum_ids)]), keys["id"])


def _resolve_levels(
    requested_levels: Sequence[Sequence[str]], panel: PanelMetadata, settings: DatasetSettings
) -> tuple[tuple[str, ...], ...]:
    """Return the distinct levels above the bottom, under the key columns' names in the results."""
    key_columns, levels = (*panel.id_columns, *panel.attributes), dict[frozenset[str], tuple[str, ...]]()
    id_columns = set(panel.id_columns or ("id", *(settings.id or ())))
    for level in requested_levels:
        columns = [
            f"key_{name}" if name not in key_columns and f"key_{name}" in key_columns else name
            for name in level
        ]
        for name in sorted(set(columns) - set(key_columns) - id_columns):
            column_hint = f" The panel has {', '.join(key_columns)}." if key_columns else ""
            raise InputError(
                f"hierarchy.levels names {name!r}, which is not an id or attribute column.{column_hint} "
                "Add it to dataset.attributes."
            )
        if not (id_columns <= set(columns) if panel.id_columns else id_columns & set(columns)):
            levels.setdefault(frozenset(columns), tuple(dict.fromkeys(columns)))
    if not levels:
        raise InputError("hierarchy.levels has no level above the bottom series. Add [] for the total.")
    return tuple(levels.values())


def _append_sum_keys(keys: pa.Table, levels: Sequence[Sequence[str]]) -> pa.Table:
    """Return `keys` with a `level` column and a row for each sum, sorted by id."""
    used_ids, rows = set(keys["id"].to_pylist()), []
    for columns in levels:
        for labels in dict.fromkeys(list_labels(keys, columns)):
            values = dict(zip(columns, labels, strict=True))
            sum_id = " / ".join(f"{name}={label}" for name, label in values.items()) or _TOTAL_ID
            while sum_id in used_ids:
                sum_id += " (sum)"
            used_ids.add(sum_id)
            rows.append({"id": sum_id, **values, LEVEL_COLUMN: format_level_name(columns)})
    keys = keys.append_column(LEVEL_COLUMN, pa.repeat(BOTTOM_LEVEL, len(keys)))
    return pa.concat_tables([keys, pa.Table.from_pylist(rows, keys.schema)]).sort_by("id").combine_chunks()


def _extend_late_series(table: pa.Table, panel: PanelMetadata, notices: list[Notice]) -> pa.Table:
    """Add blank rows to a series that lacks only its last step, or no more than its longest earlier gap."""
    calendar, times, is_observed = (
        panel.calendar,
        convert_to_integers(table["time"]),
        ~np.isnan(convert_to_floats(table["y"])),
    )
    end_time, blank_tables = int(times[is_observed].max()), []
    end_tick = calendar.to_ticks(np.array([end_time]))[0]
    for series_id, rows in iter_runs(table["id"]):
        if times[rows.stop - 1] >= end_time or not len(observed_times := times[rows][is_observed[rows]]):
            continue
        ticks, last_tick = (
            calendar.to_ticks(observed_times),
            calendar.to_ticks(times[rows.stop - 1 : rows.stop])[0],
        )
        if last_tick < end_tick and end_tick - ticks[-1] < np.diff(ticks).max(initial=2):
            following_times = calendar.shift_times(
                times[rows.stop - 1 : rows.stop], np.arange(1, end_tick - last_tick + 1)
            )
            blank_tables.append(
                pa.table(
                    {
                        "id": [series_id] * len(following_times),
                        "time": pa.array(following_times, calendar.time_type),
                    }
                )
            )
    if not blank_tables:
        return table
    notices += build_series_notices(
        "late-series",
        pa.array([blank_table["id"][0] for blank_table in blank_tables]),
        lambda _: "Its last rows are absent. They are taken as missing values, so it stays in the sums.",
        "lack their last rows, and stay in the sums",
    )
    extended_table = pa.concat_tables([table, *blank_tables], promote_options="default")
    return _sort_series(extended_table, table["id"].unique())


def _exclude_series(table: pa.Table, series_ids: Sequence[str]) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["id"], pa.array(series_ids, pa.string()))))


def _sort_series(table: pa.Table, series_ids: pa.Array) -> pa.Table:
    """Order the series as in `series_ids`, and keep the order of each one's rows."""
    return table.take(np.argsort(pc.index_in(table["id"], series_ids).to_numpy(), kind="stable"))
