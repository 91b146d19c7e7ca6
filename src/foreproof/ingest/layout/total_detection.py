"""Detection of labels whose values are totals of other labels' values, by name and by arithmetic."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.ingest.integer_codes import encode_integers
from foreproof.ingest.parsing.cell_types import TOTAL_PATTERN
from foreproof.ingest.parsing.strings import match_pattern

_TOTAL_WORD = (
    r"(?:grand |sub-? ?)?total(?:e|s|es)?|totaal|sum|summe|gesamt|insgesamt|overall"
    r"|合計|合计|总计|итого|всего"
)
_EXPLICIT_TOTAL_PATTERN = rf"(?i:[_(*]*(?:{_TOTAL_WORD}|all|all [a-z]+s|both sexes|total,? all .*)[_)*:]*)"
_MAX_LABEL_COUNT = 200  # smaller labels are pooled into one
_MAX_GROUP_COUNT = 2000
_MIN_UNNAMED_GROUP_COUNT = 6  # groups in which a label with no total's name must equal the sum
_MIN_MATCH_FRACTION = 0.9
_RELAXED_TOLERANCE = 0.02  # relative; applies to a label with a total's name, or with 10 components
_MAX_ROUNDING_ERROR = 0.005  # relative


def match_explicit_total_names(labels: pa.Array) -> Bools:
    """Return a mask of labels such as "Grand Total" and "All"."""
    return match_pattern(labels, _EXPLICIT_TOTAL_PATTERN)


def detect_total_labels(labels: pa.Array, label_codes: Ints, group_codes: Ints, values: Floats) -> Bools:
    """Return a mask of the `labels` that are totals of other labels within each group of rows."""
    is_explicit = match_explicit_total_names(labels)
    is_named = is_explicit | match_pattern(labels, TOTAL_PATTERN)
    is_total = np.zeros(len(labels), dtype=bool)
    if is_named.any() and len(values):  # "North Total" together with "North"
        label_stems = pc.replace_substring_regex(
            labels, rf"(?i)^(?:{_TOTAL_WORD})[ :-]+|[ :-]+(?:{_TOTAL_WORD})$", ""
        )
        has_stem = np.array(pc.and_(pc.not_equal(label_stems, labels), pc.is_in(label_stems, labels)))
        magnitudes = np.bincount(label_codes, np.abs(np.nan_to_num(values)), len(labels))
        stem_magnitudes = magnitudes[pc.index_in(label_stems, labels).fill_null(0).to_numpy()]
        is_total = has_stem & np.isclose(magnitudes, stem_magnitudes, rtol=_RELAXED_TOLERANCE)
    rows = np.flatnonzero(~np.isnan(values) & ~is_total[label_codes])
    if len(labels) < 2 or not len(rows):
        return is_total
    label_indices, label_matrix = _build_label_matrix(
        label_codes[rows], group_codes[rows], values[rows], is_named
    )
    with np.errstate(over="ignore", invalid="ignore"):
        is_total[label_indices] = _detect_total_rows(
            label_matrix, is_explicit[label_indices], is_named[label_indices]
        )
    return is_total


def _build_label_matrix(
    label_codes: Ints, group_codes: Ints, values: Floats, is_named: Bools
) -> tuple[Ints, Floats]:
    """Return the largest labels, and their sums by label and group. A last row pools any other labels."""
    magnitudes = np.bincount(label_codes, np.abs(values), len(is_named))
    present_labels = np.flatnonzero(np.bincount(label_codes))
    order = np.lexsort((-magnitudes[present_labels], ~is_named[present_labels]))
    label_indices = present_labels[order[:_MAX_LABEL_COUNT]]
    row_indices = np.full(len(is_named), len(label_indices))
    row_indices[label_indices] = np.arange(len(label_indices))
    group_codes, unique_groups = encode_integers(group_codes)
    stride = len(unique_groups) // _MAX_GROUP_COUNT + 1
    is_sampled = group_codes % stride == 0
    shape = (
        len(label_indices) + (len(present_labels) > len(label_indices)),
        (len(unique_groups) - 1) // stride + 1,
    )
    cell_indices = row_indices[label_codes[is_sampled]] * shape[1] + group_codes[is_sampled] // stride
    cell_sums = np.bincount(cell_indices, values[is_sampled], shape[0] * shape[1])
    return label_indices, np.where(
        np.bincount(cell_indices, minlength=len(cell_sums)) > 0, cell_sums, np.nan
    ).reshape(shape)


def _detect_total_rows(label_matrix: Floats, is_explicit: Bools, is_named: Bools) -> Bools:
    label_count = len(is_named)
    is_named = np.pad(is_named, (0, len(label_matrix) - label_count))
    is_total = np.zeros(len(label_matrix), dtype=bool)
    rounding_unit = _infer_rounding_unit(label_matrix)
    for index in np.flatnonzero(is_explicit):
        is_total[index] = _is_upper_bound(label_matrix[index], label_matrix[~is_named])
    is_subtotal = is_named & ~is_total
    if is_subtotal.any():
        is_total[is_subtotal] = _is_equal_to_sum(
            np.nansum(label_matrix[is_subtotal], axis=0), label_matrix[~is_named], rounding_unit, True
        )
    # Regress each label on the smaller ones: the coefficients of a subtotal are 0 or 1.
    scaled_matrix = np.nan_to_num(label_matrix / (np.nanmax(np.abs(label_matrix)) or 1))
    gram_matrix, column_sums = scaled_matrix @ scaled_matrix.T, scaled_matrix[~is_total].sum(axis=0)
    is_smaller = np.zeros(len(label_matrix), dtype=bool)
    for index in np.argsort(np.abs(scaled_matrix).sum(axis=1), kind="stable"):
        if index < label_count and not is_total[index]:
            candidate_masks = [
                _regress_on_components(gram_matrix, index, is_smaller & ~is_total, label_matrix.shape[1])
            ]
            if (
                np.abs(2 * scaled_matrix[index] - column_sums).sum()
                < 0.25 * np.abs(scaled_matrix[index]).sum()
            ):
                candidate_masks.append(~is_total & (np.arange(len(label_matrix)) != index))
            is_total[index] = any(
                _is_equal_to_sum(
                    label_matrix[index], label_matrix[component_mask], rounding_unit, is_named[index]
                )
                for component_mask in candidate_masks
            )
        is_smaller[index] = True
    return is_total[:label_count]


def _regress_on_components(gram_matrix: Floats, index: int, candidate_mask: Bools, group_count: int) -> Bools:
    """Return a mask of the candidates with coefficient 1, or of none unless all coefficients are 0 or 1."""
    component_mask = np.zeros(len(gram_matrix), dtype=bool)
    if 2 <= candidate_mask.sum() < group_count:
        normal_matrix = gram_matrix[np.ix_(candidate_mask, candidate_mask)]
        ridge = np.diag(1e-12 * np.diag(normal_matrix) + 1e-30)
        coefficients = np.linalg.solve(normal_matrix + ridge, gram_matrix[candidate_mask, index])
        if (np.abs(coefficients - 0.5) < 1).all():
            component_mask[candidate_mask] = coefficients > 0.5
    return component_mask


def _infer_rounding_unit(label_matrix: Floats) -> float:
    values = label_matrix[~np.isnan(label_matrix)][:10_000]
    candidate_units = (10.0**-digit_count for digit_count in range(7))
    return next(
        (unit for unit in candidate_units if np.abs(values / unit - np.rint(values / unit)).max() < 1e-4), 0.0
    )


def _is_upper_bound(total_values: Floats, components: Floats) -> bool:
    """Return whether `total_values` is at least each component, and at least 45% of their sum.

    This accepts a total whose components are incomplete, or include subtotals.
    """
    magnitudes = np.abs(np.nan_to_num(components))
    is_compared = ~np.isnan(total_values) & magnitudes.any(axis=0)
    if not is_compared.any():
        return bool(np.nansum(np.abs(total_values)) >= 0.9 * magnitudes.sum() > 0)
    total_values, magnitudes = np.abs(total_values[is_compared]), magnitudes[:, is_compared]
    is_upper_bound = np.mean(total_values >= magnitudes.max(axis=0)) >= _MIN_MATCH_FRACTION
    return bool(is_upper_bound and total_values.sum() >= 0.45 * magnitudes.sum())


def _is_equal_to_sum(total_values: Floats, components: Floats, rounding_unit: float, is_named: bool) -> bool:
    if len(components) < 2:
        return False
    component_sums = np.nansum(components, axis=0)
    is_compared = (
        ~np.isnan(total_values)
        & ~np.isnan(components).all(axis=0)
        & ((total_values != 0) | (component_sums != 0))
    )
    is_complete = is_compared & ~np.isnan(components).any(axis=0)
    is_compared = is_complete if is_complete.sum() >= _MIN_UNNAMED_GROUP_COUNT else is_compared
    total_values, component_sums = total_values[is_compared], component_sums[is_compared]
    if is_named or len(components) >= 10:
        tolerance = _RELAXED_TOLERANCE * np.abs(total_values)
    else:
        rounding_error = rounding_unit * (len(components) + 1) / 2
        tolerance = np.clip(
            rounding_error, 1e-6 * np.abs(total_values), _MAX_ROUNDING_ERROR * np.abs(total_values)
        )
    is_match = np.abs(total_values - component_sums) <= tolerance
    has_several_terms = np.count_nonzero(np.nan_to_num(components[:, is_compared]), axis=0) >= 2
    matched_totals = total_values[is_match & has_several_terms]
    has_enough_matches = (
        len(matched_totals) >= 2
        if is_named
        else len(matched_totals) >= _MIN_UNNAMED_GROUP_COUNT and np.ptp(matched_totals) > 0
    )
    return bool(has_enough_matches and is_match.mean() >= _MIN_MATCH_FRACTION)
