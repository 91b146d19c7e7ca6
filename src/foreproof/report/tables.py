"""Select rows and columns of Arrow tables."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_PREFERRED_LEVELS = (95, 80, 50)


def filter_rows(table: pa.Table, **values: Any) -> pa.Table:
    """Return the rows in which each named column equals its value."""
    for column, value in values.items():
        table = table.filter(pc.equal(table[column], value))
    return table


def group_rows(table: pa.Table, column: str) -> dict[Any, pa.Table]:
    """Split `table` by the non-null values of `column`, in order of first appearance."""
    values = table[column].drop_null().unique().to_pylist()
    return {value: filter_rows(table, **{column: value}) for value in values}


def select_displayed_levels(names: Iterable[str], prefix: str = "lo_") -> list[str]:
    """Return the levels of the `names` that start with `prefix`, in ascending order.

    Of more than three, return those nearest to 50, 80 and 95.
    """
    remaining_levels = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
    selected_levels = []
    for preferred_level in _PREFERRED_LEVELS[: len(remaining_levels)]:
        distances = [abs(float(level) - preferred_level) for level in remaining_levels]
        selected_levels.append(remaining_levels.pop(distances.index(min(distances))))
    return sorted(selected_levels, key=float)
