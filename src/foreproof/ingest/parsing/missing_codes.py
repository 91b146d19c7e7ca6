"""Detection of numeric codes for a missing value, such as -999."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.notices import Notice
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.settings import DatasetSettings

# These codes are rarely real values.
_SENTINEL_CODES = np.array(
    [
        *(
            sign * float("9" * digit_count + fraction)
            for sign in (-1, 1)
            for digit_count in range(3, 11)
            for fraction in ("", ".9", ".99", ".999")
        ),
        *(-99, -99.9, -99.99, -99.999, -999.25, -7777, -8888, -32767, -32768, -2147483647, -2147483648),
        *(32767, 65535, 2147483647, 1e20, -1e20, 1e30, -1e30),
    ]
)
# These codes are also plausible as returns, refunds or price floors.
_AMBIGUOUS_CODES = np.array(
    [-1, -9, -9.9, -9.99, -9.999, *(-digit * 10**power for digit in range(1, 10) for power in range(2, 7))]
)
_ALL_CODES = np.concatenate([_SENTINEL_CODES, _AMBIGUOUS_CODES])


def mask_missing_codes(
    values: Floats,
    series_indices: Ints,
    column: Column,
    table: RawTable,
    settings: DatasetSettings,
    notices: list[Notice],
) -> None:
    """Set codes that are far outside their series' range to NaN, in place, and report ambiguous codes."""
    code_rows = np.flatnonzero((values <= -1) | (values >= 999))
    code_rows = code_rows[np.array(pc.is_in(values[code_rows], pa.array(_ALL_CODES)))]
    if not len(code_rows):
        return
    is_code, is_candidate = _classify_codes(values, series_indices, code_rows)
    is_code &= not settings.keep_codes
    codes = values[code_rows]
    for code in np.unique(codes[is_candidate]):
        masked_rows, candidate_rows = (
            code_rows[is_code & (codes == code)],
            code_rows[is_candidate & (codes == code)],
        )
        if len(masked_rows):
            description = (
                "a missing-value code, so it is treated as missing. To keep it, set dataset.keep_codes=true."
            )
        else:
            description = (
                "a missing-value code. It is kept as a value; if it is a code, set "
                f"dataset.missing={code:.14g}."
            )
        row_numbers = table.format_rows(masked_rows if len(masked_rows) else candidate_rows)
        notices.append(
            Notice(
                "missing_code",
                f"{column.name!r} is {code:.14g} in {row_numbers}, which matches {description}",
            )
        )
    values[code_rows[is_code]] = np.nan


def _classify_codes(values: Floats, series_indices: Ints, code_rows: Ints) -> tuple[Bools, Bools]:
    """For each of `code_rows`, return whether it is certainly a code, and whether it is possibly one."""
    other_values = values.copy()
    other_values[code_rows] = np.nan
    minima, maxima = np.full((2, series_indices.max() + 1), np.nan)
    np.fmin.at(minima, series_indices, other_values)
    np.fmax.at(maxima, series_indices, other_values)
    codes, code_series = values[code_rows], series_indices[code_rows]
    # A series that has only codes is compared with the whole column.
    minimum = np.where(np.isnan(minima), np.fmin.reduce(minima), minima)[code_series]
    maximum = np.where(np.isnan(maxima), np.fmax.reduce(maxima), maxima)[code_series]
    distance_from_range = np.where(codes < 0, minimum - codes, codes - maximum)
    value_range = maximum - minimum
    is_distant = distance_from_range > np.maximum(np.maximum(value_range, np.abs(codes)) / 2, 1)
    is_only_negative = (codes < -1) & (minimum >= 0)
    is_candidate = is_distant | is_only_negative
    is_sentinel = np.isin(codes, _SENTINEL_CODES)
    # -99 among large sales can be a refund, so it must also be distant or frequent.
    _, code_indices, code_counts = np.unique(codes, return_inverse=True, return_counts=True)
    is_frequent = (code_counts[code_indices] >= 3) & (np.fmin.reduce(minima) >= 0)
    is_frequent &= np.count_nonzero(codes < 0) < 2 * code_counts[code_indices]
    is_negative_code = is_sentinel & (is_distant | (is_only_negative & (is_frequent | (codes <= -999))))
    is_negative_code |= ((value_range > 0) & is_distant & (distance_from_range > 2 * value_range)) | (
        is_only_negative & is_frequent
    )
    is_negative_code |= np.isnan(minima[code_series]) & np.isin(codes, codes[is_negative_code])
    # 999 is also a common price, so it must be far above other values that vary.
    is_positive_code = (
        is_distant & (maximum < 0.4 * codes) & (value_range > 0) & ~np.isnan(minima[code_series])
    )
    return np.where(codes < 0, is_negative_code, is_positive_code), is_candidate | is_negative_code
