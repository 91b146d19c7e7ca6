"""Inference of the target and id columns when `dataset.target` or `dataset.id` is not set."""

import re

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Ints
from foreproof.core.errors import InputError
from foreproof.ingest.integer_codes import combine_codes
from foreproof.ingest.layout.time_inference import parse_head_numbers
from foreproof.ingest.parsing.cell_types import CellType
from foreproof.ingest.parsing.column_names import normalize_name, split_words
from foreproof.ingest.parsing.strings import match_pattern
from foreproof.ingest.parsing.time_roles import infer_name_role
from foreproof.ingest.raw_table import Column, format_column_names

_TARGET_NAMES = {
    "y", "value", "values", "target", "obsvalue", "observation", "valeur", "valor", "valore", "wert",
}  # fmt: skip
_ID_WORDS = {"id", "series", "sku", "item", "store", "product", "ticker", "symbol", "code", "dept", "station"}
_MAX_ID_COLUMNS = 4


def _is_index_column(column: Column) -> bool:
    """Return whether `column` contains row numbers, identifiers or a date component."""
    numbers = parse_head_numbers(column)
    is_row_number = (
        len(numbers) > 2 and numbers[0] in (0, 1) and (np.diff(numbers[~np.isnan(numbers)]) == 1).all()
    )
    is_date_component = infer_name_role(column.name) not in (None, "date")
    return bool(is_row_number or is_date_component or split_words(column.name)[-1:] == ["id"])


def find_target_candidates(column_types: dict[Column, CellType]) -> list[Column]:
    numeric_columns = [column for column in column_types if column_types[column] == CellType.NUMBER]
    return [column for column in numeric_columns if not _is_index_column(column)] or numeric_columns


def infer_target_columns(column_types: dict[Column, CellType]) -> list[Column]:
    """Return the only candidate, or all candidates if their names differ only by a suffix."""
    candidate_columns = find_target_candidates(column_types)
    if not candidate_columns:
        descriptions = [
            f"{format_column_names([column])} "
            f"{'is empty' if column_types[column] == CellType.BLANK else 'is text'}"
            for column in column_types
        ]
        raise InputError(
            f"The table has no numeric column to forecast: {', '.join(descriptions[:5]) or 'only times'}."
        )
    named_columns = [column for column in column_types if normalize_name(column.name) in _TARGET_NAMES]
    if len(named_columns) == 1:
        is_usable = column_types[named_columns[0]] == CellType.NUMBER or len(candidate_columns) > 1
        return named_columns if is_usable else candidate_columns
    name_stems = {
        re.sub(r"[\s_-]*\d+$|[\s_-]+[a-zA-Z]$", "", column.name[:200]) for column in candidate_columns
    }
    if len(candidate_columns) == 1 or (len(name_stems) == 1 and name_stems != {"column"}):
        return candidate_columns
    raise InputError(
        f"The target column is ambiguous: {format_column_names(candidate_columns)}. Pass one, as in --target "
        f"{candidate_columns[0].name[:200]!r}, or --target '*' to forecast each as a series."
    )


def has_id_name(column: Column) -> bool:
    return bool(_ID_WORDS & set(split_words(column.name)))


def infer_id_columns(column_types: dict[Column, CellType], times: Ints, is_valid: Bools) -> list[Column]:
    """Return the fewest columns that make the rows of each time unique, or [] if none do."""
    candidate_columns = [
        column for column in column_types if column_types[column] in (CellType.TEXT, CellType.BLANK)
    ]
    numeric_columns = [column for column in column_types if column_types[column] == CellType.NUMBER]
    if len(numeric_columns) > 1:
        candidate_columns += [
            column
            for column in numeric_columns
            if match_pattern(column.sample_strings(), r"\d*|.*\pL.*").all()
        ]
    if not candidate_columns or (times[1:] > times[:-1]).all():
        return []
    row_keys = pa.array(times[is_valid]).dictionary_encode().indices.to_numpy().astype(np.int64)
    max_rows_per_time = np.bincount(row_keys).max()
    duplicate_count = remaining_count = len(row_keys) - row_keys.max() - 1
    encodings = (
        {column: column.encode_strings() for column in candidate_columns[:30]} if duplicate_count else {}
    )
    # An id column has about as many values as one time has rows, unless series start and end often.
    codes_by_column = {
        column: column_codes[is_valid]
        for column, (column_codes, strings) in encodings.items()
        if 1 < len(strings) <= 3 * max_rows_per_time
        or (has_id_name(column) and 2 * len(strings) <= len(row_keys))
    }
    id_columns: list[Column] = []
    while remaining_count and codes_by_column and len(id_columns) < _MAX_ID_COLUMNS:
        refined_keys = {
            column: combine_codes(row_keys, column_codes) for column, column_codes in codes_by_column.items()
        }
        best_column = max(
            refined_keys,
            key=lambda column: (
                column_types[column] != CellType.NUMBER or has_id_name(column),
                refined_keys[column].max(),
            ),
        )
        del codes_by_column[best_column]
        if refined_keys[best_column].max() > row_keys.max():
            row_keys, remaining_count = (
                refined_keys[best_column],
                len(row_keys) - refined_keys[best_column].max() - 1,
            )
            id_columns.append(best_column)
            if remaining_count <= duplicate_count / 20:
                break
    has_no_blanks = not any(match_pattern(encodings[column][1], "").any() for column in id_columns)
    if remaining_count > duplicate_count / 20 or not (has_no_blanks or 5 * duplicate_count >= len(row_keys)):
        return []
    return [column for column in column_types if column in id_columns]
