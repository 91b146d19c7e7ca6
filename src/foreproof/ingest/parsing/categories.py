"""Parsing of categorical regressors."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.notices import Notice
from foreproof.ingest.messages import format_labels
from foreproof.ingest.parsing.cell_types import CellType, get_modal_type, infer_cell_types
from foreproof.ingest.parsing.durations import is_duration_column
from foreproof.ingest.parsing.numbers import BOOLEAN_PATTERN
from foreproof.ingest.parsing.strings import match_pattern
from foreproof.ingest.raw_table import Column
from foreproof.ingest.settings import DatasetSettings

_MAX_CATEGORY_COUNT = 32
_NO_TIME = np.iinfo(np.int64).max
# "none", "NA" and "-" are plausible category names, so this is narrower than MISSING_PATTERN.
_BLANK_PATTERN = r"(?i:|null|nan|#?n/a|<na>)"


def is_categorical(column: Column) -> bool:
    """Return whether at least half of the distinct values of `column` are text other than yes and no."""
    if column.is_typed_number or column.is_typed_date or is_duration_column(column):
        return False
    sample = column.sample_strings().unique()
    if len(sample) > _MAX_CATEGORY_COUNT and get_modal_type(infer_cell_types(sample)) != CellType.TEXT:
        return False
    strings = column.encode_strings()[1]
    cell_types = infer_cell_types(strings)
    if match_pattern(strings.filter(cell_types != CellType.BLANK), BOOLEAN_PATTERN).all():
        return False
    return bool((cell_types == CellType.TEXT).sum() >= max((cell_types == CellType.NUMBER).sum(), 1))


@dataclass(frozen=True)
class Categories:
    """The distinct values of a categorical regressor in one partition."""

    labels: list[str]
    first_times: Ints  # by label; _NO_TIME for a label that is blank or occurs in no data row


def encode_categories(
    column: Column, times: Ints, keep_mask: Bools, settings: DatasetSettings
) -> tuple[Floats, Categories]:
    """Return each row's index into the labels, as a float so that it can be stored as a regressor."""
    codes, strings = column.encode_strings()
    labels, first_times = strings.to_pylist(), np.full(len(strings), _NO_TIME)
    np.minimum.at(first_times, codes[keep_mask], times[keep_mask])
    first_times[match_pattern(strings, _BLANK_PATTERN) | np.isin(labels, settings.missing)] = _NO_TIME
    return codes.astype(np.float64), Categories(labels, first_times)


def rank_categories(
    column_name: str, partitions: list[Categories], notices: list[Notice]
) -> tuple[list[str], list[Ints]]:
    """Return the indicator names, and for each partition each label's index into them, or -1 if it is blank.

    Categories are ranked by their first time, so later rows never change the earlier indicators.
    """
    occurrences = sorted(
        (time, label)
        for categories in partitions
        for time, label in zip(categories.first_times.tolist(), categories.labels, strict=True)
        if time != _NO_TIME
    )
    names_by_key: dict[str, str] = {}
    for _, label in occurrences:
        names_by_key.setdefault(label.casefold(), label)
    names = list(names_by_key.values())
    message = (
        f"{column_name!r} is categorical, so each category becomes an indicator regressor: "
        f"{format_labels(names, 6)}."
    )
    if len(names) > _MAX_CATEGORY_COUNT:
        message += f" Categories after the first {_MAX_CATEGORY_COUNT} are pooled as '(other)'."
        names = [*names[:_MAX_CATEGORY_COUNT], "(other)"]
    notices.append(Notice("categories", message))
    ranks_by_key = {key: min(rank, _MAX_CATEGORY_COUNT) for rank, key in enumerate(names_by_key)}
    ranks = [
        np.array([ranks_by_key.get(label.casefold(), -1) for label in categories.labels])
        for categories in partitions
    ]
    return [f"{column_name}={name}" for name in names], ranks


def build_indicators(codes: Floats, ranks: Ints, indicator_count: int) -> list[Floats]:
    """Return a 0/1 column for each rank, with NaN for blank cells."""
    row_ranks = ranks[codes.astype(np.int64)]
    return [np.where(row_ranks < 0, np.nan, row_ranks == rank) for rank in range(indicator_count)]
