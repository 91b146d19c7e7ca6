"""Per-row annotations from `dataset.as_of`, `dataset.available` and the labels that aggregation removes."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Bools, Ints
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.layout.column_roles import ColumnRoles
from foreproof.ingest.layout.totals import annotate_components
from foreproof.ingest.parsing.availability import parse_censored_mask
from foreproof.ingest.parsing.time_column import ParsedTimes
from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.settings import DatasetSettings


def annotate_rows(
    rows: PanelRows,
    roles: ColumnRoles,
    keep_mask: Bools,
    table: RawTable,
    settings: DatasetSettings,
    notices: list[Notice],
) -> PanelRows:
    if roles.as_of:
        if not roles.times:
            raise InputError("dataset.as_of requires a time column, to match revisions to rows. Set --time.")
        rows = replace(rows, as_of=_validate_as_of(roles.as_of, ~np.isnan(rows.y), table))
    if roles.component_labels:
        rows = annotate_components(rows, roles.component_labels, settings, notices)
    if roles.available:
        is_censored = parse_censored_mask(roles.available, keep_mask, table)
        rows = replace(rows.replace_target(np.where(is_censored, np.nan, rows.y)), is_censored=is_censored)
        if len(censored_rows := np.flatnonzero(is_censored & keep_mask)):
            message = (
                f"{roles.available.name!r} is false in {table.format_rows(censored_rows)}, so "
                f"{roles.target.name!r} is missing in those rows, and is excluded from training and scoring."
            )
            notices.append(Notice("unavailable", message))
    return rows


def _validate_as_of(as_of: ParsedTimes, is_observed: Bools, table: RawTable) -> Ints:
    """Return each row's vintage. A row with a blank `as_of` and no target belongs to the first one."""
    for row in np.flatnonzero(is_observed & ~as_of.is_valid)[:1]:
        raise InputError(
            f"dataset.as_of: {as_of.column.name!r} is {as_of.column.get_string(row)[:40]!r} in row "
            f"{table.format_row_number(row)}, which has a value. Each value requires the date on which it "
            "was reported."
        )
    return np.where(
        as_of.is_valid, as_of.values, as_of.values[as_of.is_valid].min(initial=np.iinfo(np.int64).max)
    )
