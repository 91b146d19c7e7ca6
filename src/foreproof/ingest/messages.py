"""Formatting helpers for notices and error messages."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from foreproof.core.notices import Notice

_MAX_SERIES_NOTICES = 200


def format_count(item_count: float, noun: str) -> str:
    return f"{item_count:,.0f} {noun}{'s' * bool(item_count != 1)}"


def format_remainder(omitted_count: int) -> str:
    return f" and {omitted_count:,} more" if omitted_count > 0 else ""


def format_labels(labels: Sequence[str], max_label_count: int = 3) -> str:
    return ", ".join(repr(label[:60]) for label in labels[:max_label_count]) + format_remainder(
        len(labels) - max_label_count
    )


def build_series_notices(
    kind: str, ids: pa.Array, format_message: Callable[[int], str], summary: str
) -> list[Notice]:
    """Return a notice for each of the first `ids`, and one with `summary` that counts the others."""
    listed_ids = ids[:_MAX_SERIES_NOTICES].to_pylist()
    notices = [Notice(kind, format_message(index), series_id) for index, series_id in enumerate(listed_ids)]
    if omitted_count := len(ids) - len(listed_ids):
        first_omitted_id = ids[_MAX_SERIES_NOTICES].as_py()
        notices.append(
            Notice(kind, f"{omitted_count:,} more series, starting at {first_omitted_id!r}, {summary}.")
        )
    return notices
