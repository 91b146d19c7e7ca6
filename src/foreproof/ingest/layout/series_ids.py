"""Construction of series ids from the id columns."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Ints
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.integer_codes import encode_code_pairs
from foreproof.ingest.parsing.cell_types import TOTAL_PATTERN
from foreproof.ingest.parsing.strings import match_pattern
from foreproof.ingest.raw_table import Column, format_column_names

BLANK_ID = "(blank)"
_ID_SEPARATOR = " / "


class SeriesEncoding(NamedTuple):
    series_indices: Ints  # by row, into `ids`
    ids: pa.Array  # sorted
    labels: list[pa.Array]  # by id column: its value for each id


def forward_fill_labels(column: Column, notices: list[Notice]) -> tuple[Ints, pa.Array]:
    """Encode `column`. If each label occurs once above blank cells, as in a pivot table, forward-fill it."""
    codes, strings = column.encode_strings()
    is_blank = match_pattern(strings, "")
    if not is_blank.any():
        return codes, strings
    has_label = ~is_blank[codes]
    group_count = np.count_nonzero(has_label & ~match_pattern(strings, TOTAL_PATTERN)[codes])
    if (
        not has_label[0]
        or group_count > np.count_nonzero(~has_label)
        or np.bincount(codes[has_label]).max() > 1
    ):
        return codes, strings
    notices.append(Notice("layout", f"Blank cells of {column.name!r} are filled with the preceding label."))
    return codes[np.maximum.accumulate(np.where(has_label, np.arange(len(codes)), 0))], strings


def encode_ids(columns: list[Column], notices: list[Notice]) -> SeriesEncoding:
    encodings = (
        [forward_fill_labels(columns[0], notices)]
        if len(columns) == 1
        else [column.encode_strings() for column in columns]
    )
    encodings = [_merge_equal_labels(codes, strings) for codes, strings in encodings]
    codes, labels = encodings[0][0], [encodings[0][1]]
    for column_codes, strings in encodings[1:]:
        codes, left_codes, right_codes = encode_code_pairs(codes, column_codes, len(strings))
        labels = [*(column_labels.take(left_codes) for column_labels in labels), strings.take(right_codes)]
    ids = _join_labels(labels)
    labels = [_replace_blanks(column_labels, BLANK_ID) for column_labels in labels]
    if len(labels) > 1 and len(ids.unique()) < len(ids):  # such as ("a", "") and ("", "a")
        ids = _join_labels(labels)
        id_counts = pc.value_counts(ids)
        for ambiguous_id in id_counts.field("values").filter(pc.greater(id_counts.field("counts"), 1))[:1]:
            raise InputError(
                f"Different values of {format_column_names(columns)} produce the same id, "
                f"{ambiguous_id.as_py()!r}. Remove {_ID_SEPARATOR!r} from one of them."
            )
    order = pc.sort_indices(ids).to_numpy()
    ranks = np.argsort(order).astype(np.int32)
    return SeriesEncoding(
        ranks[codes], ids.take(order), [column_labels.take(order) for column_labels in labels]
    )


def _merge_equal_labels(codes: Ints, strings: pa.Array) -> tuple[Ints, pa.Array]:
    """Assign one code to labels that are equal after trimming and Unicode normalization."""
    if not pc.all(pc.string_is_ascii(strings)).as_py():
        strings = pa.array([unicodedata.normalize("NFC", text) for text in strings.to_pylist()], pa.string())
    encoded_labels = strings.dictionary_encode()
    return (
        (codes, strings)
        if len(encoded_labels.dictionary) == len(strings)
        else (encoded_labels.indices.to_numpy()[codes], encoded_labels.dictionary)
    )


def _replace_blanks(strings: pa.Array, replacement: str) -> pa.Array:
    return pc.if_else(pc.equal(strings, ""), replacement, strings)


def _join_labels(labels: list[pa.Array]) -> pa.Array:
    ids = labels[0]
    for strings in labels[1:]:
        separators = pc.if_else(pc.or_(pc.equal(ids, ""), pc.equal(strings, "")), "", _ID_SEPARATOR)
        ids = pc.binary_join_element_wise(ids, strings, separators)
    return _replace_blanks(ids, BLANK_ID)


def match_id_variants(ids: pa.Array) -> Bools:
    """Return a mask of the ids that differ from another only in case, character width or a final period."""
    group_codes = _group_id_variants(ids)
    return np.bincount(group_codes)[group_codes] > 1


def _group_id_variants(ids: pa.Array) -> Ints:
    return (
        pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(ids, "NFKC")), ".")
        .dictionary_encode()
        .indices.to_numpy()
    )


def map_id_variants(series_indices: Ints, ids: pa.Array, times: Ints, notices: list[Notice]) -> Ints:
    """Return for each id the index of its most frequent variant, or its own if the variants share a time."""
    group_codes = _group_id_variants(ids)
    variant_rows = np.flatnonzero(match_id_variants(ids)[series_indices])
    variant_series = series_indices[variant_rows]
    keys = np.unique(
        np.column_stack([group_codes[variant_series], times[variant_rows], variant_series]), axis=0
    )
    overlapping_groups = keys[1:, 0][(keys[1:, :2] == keys[:-1, :2]).all(axis=1)]
    size_order = np.argsort(-np.bincount(series_indices, minlength=len(ids)), kind="stable")
    largest_series = size_order[np.unique(group_codes[size_order], return_index=True)[1]]
    new_indices = np.where(
        np.isin(group_codes, overlapping_groups), np.arange(len(ids)), largest_series[group_codes]
    )
    merged_series = np.flatnonzero(new_indices != np.arange(len(ids)))
    if len(merged_series):
        variant_id, canonical_id = ids[merged_series[0]].as_py(), ids[new_indices[merged_series[0]]].as_py()
        message = (
            f"{len(merged_series):,} ids are merged as spelling variants, such as {variant_id!r} into "
            f"{canonical_id!r}."
        )
        notices.append(Notice("ids", message))
    return new_indices.astype(series_indices.dtype)
