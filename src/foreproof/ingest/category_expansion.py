"""Replacement of each categorical regressor by its indicator columns."""

from dataclasses import replace

from foreproof.core.notices import Notice
from foreproof.ingest.layout.records import Records
from foreproof.ingest.parsing.categories import build_indicators, rank_categories
from foreproof.ingest.streaming.spill import PartitionedRows


def expand_categories(
    partitions: PartitionedRows, records_by_partition: list[Records], notices: list[Notice]
) -> tuple[str, ...]:
    """Replace each categorical regressor in `partitions` with its indicators. Return the regressor names."""
    column_names = records_by_partition[0].regressors
    rankings = {
        name: rank_categories(name, [records.categories[name] for records in records_by_partition], notices)
        for name in records_by_partition[0].categories
    }
    for index, rows in enumerate(partitions if rankings else ()):
        values = [rows.y]
        for name, column in zip(column_names, rows.values[1:], strict=True):
            if name in rankings:
                indicator_names, ranks = rankings[name]
                values += build_indicators(column, ranks[index], len(indicator_names))
            else:
                values.append(column)
        partitions[index] = replace(rows, values=values)
    return tuple(
        name
        for column_name in column_names
        for name in (rankings[column_name][0] if column_name in rankings else [column_name])
    )
