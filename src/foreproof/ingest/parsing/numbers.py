"""Number parsing: decimal marks, thousands separators, units and missing-value markers."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.parsing.durations import is_duration_column, parse_durations
from foreproof.ingest.parsing.strings import extract_groups, match_pattern, normalize_strings, parse_floats
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.settings import DatasetSettings

MISSING_PATTERN = (
    r"(?i:[-.:?*_/ ]*|:\s?[a-z]{1,2}|#?n[./]?a\.?|nan|nat|<na>|null|\\n|none|nil|n[./]?d\.?|missing)"
)
BOOLEAN_PATTERN = "(?i:true|false|yes|no|)"
_CURRENCY_PATTERN = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN"
    r"|Rs\.?|Rp|kr\.?|zł|Kč|руб\.?|[円元원]"
)
_ACCOUNTING_ZERO_PATTERN = r"^(?:\p{Sc} *-|- +\p{Sc})$"
_FLAG_PATTERN = r"\*+| ?[\[(][a-zA-Z]{1,2}[\])]| [bdefpru]{1,3}"  # provisional, estimated, a footnote
NUMBER_PATTERN = (
    rf"(?P<less_than>< ?)?(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY_PATTERN})? ?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '’]\d\d\d)*)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?:(?P<scale>[kKMB]|bn)|(?P<flag>{_FLAG_PATTERN})"
    rf"| ?(?P<unit>{_CURRENCY_PATTERN}|%|[a-zA-Z°μ][a-zA-Z/]{{0,9}}[23]?))?"
    r"(?P<trailing_sign>[-)]?)"
)
_EXPONENTS_BY_SUFFIX = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_AMBIGUOUS_NUMBER_PATTERN = r"[1-9]\d{0,2}[.,]\d{3}"
# The conventional decimal mark, by the file's delimiter and the only separator in its numbers.
_CONVENTIONAL_DECIMAL_MARKS: dict[tuple[str | None, str], str] = {
    (",", ","): ".",
    (";", ","): ",",
    ("\t", "."): ".",
    ("|", "."): ".",
    (" ", "."): ".",
}


@dataclass(frozen=True)
class ParsedNumbers:
    values: Floats  # NaN where missing or invalid
    is_invalid: Bools  # text and infinities


def parse_numbers(
    column: Column, table: RawTable, settings: DatasetSettings, notices: list[Notice]
) -> ParsedNumbers:
    values = _cast_plain_numbers(column, table, settings)
    if values is None and is_duration_column(column):
        notices.append(Notice("units", f"The durations in {column.name!r} are read as seconds."))
        values = parse_durations(column)
        codes, strings = column.encode_strings()
        return ParsedNumbers(values, np.isnan(values) & ~match_pattern(strings, MISSING_PATTERN)[codes])
    if values is None:
        codes, strings = column.encode_strings()
        strings = normalize_strings(strings)
        strings = pc.replace_substring_regex(strings, _ACCOUNTING_ZERO_PATTERN, "0")
        is_missing = match_pattern(strings, MISSING_PATTERN) | np.array(
            pc.is_in(strings, pa.array(settings.missing, pa.string()))
        )
        unique_values = _parse_formatted_numbers(
            pc.if_else(is_missing, "", strings), column, table, settings, notices
        )
        values, is_invalid = unique_values[codes], (np.isnan(unique_values) & ~is_missing)[codes]
        marker_rows = np.flatnonzero((is_missing & ~match_pattern(strings, ""))[codes])
        if len(marker_rows):
            message = (
                f"{column.name!r} is marked missing, as {column.get_string(marker_rows[0])!r}, in "
                f"{table.format_rows(marker_rows)}."
            )
            notices.append(Notice("missing", message))
    else:
        is_invalid = np.zeros(len(values), dtype=bool)
    is_invalid |= np.isinf(values)
    missing_codes = [
        float(code) for code in settings.missing if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d+)?", code)
    ]
    values[is_invalid | np.isin(values, missing_codes)] = np.nan
    return ParsedNumbers(values, is_invalid)


def _cast_plain_numbers(column: Column, table: RawTable, settings: DatasetSettings) -> Floats | None:
    """Fast path: cast a column of plain numbers and blanks. Return None for other columns."""
    cells = column.cells
    if not column.is_typed_number:
        sample = column.sample_strings()
        is_ambiguous = table.delimiter != "," and match_pattern(sample, _AMBIGUOUS_NUMBER_PATTERN).any()
        if settings.decimal == "comma" or is_ambiguous or cells.type != pa.string():
            return None
        if not match_pattern(sample, r"[-+.\deE]*").all():
            return None
        is_blank = pc.equal(cells, "")
        cells = pc.if_else(is_blank, None, cells) if pc.any(is_blank).as_py() else cells
    try:
        values = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None
    has_nan_strings = not column.is_typed_number and pc.any(pc.is_nan(values)).as_py()
    return None if has_nan_strings else np.require(values.to_numpy(), requirements="W")


def _parse_formatted_numbers(
    strings: pa.Array, column: Column, table: RawTable, settings: DatasetSettings, notices: list[Notice]
) -> Floats:
    if match_pattern(strings, BOOLEAN_PATTERN).all():
        return np.where(match_pattern(strings, ""), np.nan, match_pattern(strings, "(?i:true|yes)"))
    groups = extract_groups(strings, NUMBER_PATTERN)
    has_group = {name: ~match_pattern(cells, "") for name, cells in groups.items()}
    configured_mark = {"point": ".", "comma": ",", None: None}[settings.decimal]
    decimal_mark = configured_mark or _infer_decimal_mark(groups["digits"], column, table, notices)
    is_valid = match_pattern(groups["digits"], _build_number_pattern(decimal_mark)) & _match_modal_unit(
        groups["unit"], has_group["unit"], has_group["digits"]
    )
    digits = pc.replace_substring(
        pc.replace_substring_regex(groups["digits"], rf"[^\d{decimal_mark}]", ""), ",", "."
    )
    suffix_indices = pc.index_in(groups["scale"], pa.array(list(_EXPONENTS_BY_SUFFIX)))
    exponent = pc.coalesce(
        pa.array([f"e{exponent}" for exponent in _EXPONENTS_BY_SUFFIX.values()]).take(suffix_indices),
        groups["exponent"],
    )
    values = parse_floats(pc.binary_join_element_wise(digits, exponent, ""), is_valid)
    signs = pc.binary_join_element_wise(groups["sign"], groups["inner_sign"], groups["trailing_sign"], "")
    values[match_pattern(signs, r"-|\(\)")] *= -1
    values[~match_pattern(signs, r"[-+]?|\(\)")] = np.nan
    values[has_group["less_than"]] /= 2
    for kind, is_affected in (
        ("bound", has_group["less_than"]),
        ("units", has_group["currency"] | has_group["unit"] | has_group["scale"] | has_group["flag"]),
    ):
        for index in np.flatnonzero(is_affected & ~np.isnan(values))[:1]:
            message = (
                f"In {column.name!r}, cells such as {strings[index].as_py()!r} are read as "
                f"{values[index]:.12g}."
            )
            notices.append(Notice(kind, message))
    return values


def _build_number_pattern(decimal_mark: str) -> str:
    """Return a pattern for `decimal_mark`, with optional Western or Indian digit grouping."""
    group_separator = "[, '’]" if decimal_mark == "." else "[. '’]"
    integer_pattern = rf"\d+|[1-9]\d{{0,2}}(?:{group_separator}\d{{2,3}})*{group_separator}\d{{3}}"
    return rf"(?:{integer_pattern})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+"


def _match_modal_unit(units: pa.Array, has_unit: Bools, is_number: Bools) -> Bools:
    """Return a mask of cells with no unit or the column's modal unit: 500 g among kilograms is invalid."""
    is_accepted = ~has_unit | match_pattern(units, f"{_CURRENCY_PATTERN}|%")
    if is_accepted.all():
        return is_accepted
    unit_counts = pc.value_counts(units.filter(is_number))
    modal_unit = unit_counts.field("values")[int(np.argmax(unit_counts.field("counts")))]
    return is_accepted | np.array(pc.equal(units, modal_unit))


def _score_decimal_point(digits: pa.Array) -> int:
    """Return the count of cells valid with a decimal point, minus the count valid with a decimal comma."""
    return int(
        match_pattern(digits, _build_number_pattern(".")).sum()
        - match_pattern(digits, _build_number_pattern(",")).sum()
    )


def _infer_decimal_mark(digits: pa.Array, column: Column, table: RawTable, notices: list[Notice]) -> str:
    point_score = _score_decimal_point(digits)
    ambiguous_numbers = digits.filter(match_pattern(digits, _AMBIGUOUS_NUMBER_PATTERN))
    if point_score or not len(ambiguous_numbers):
        return "," if point_score < 0 else "."
    example = ambiguous_numbers[0].as_py()
    separator = example[-4]
    if separator == "." and table.delimiter == ",":
        return "."
    point_score = sum(
        _score_decimal_point(other_column.sample_strings())
        for other_column in table.columns[:50]
        if not other_column.is_typed_number
    )
    if point_score:
        decimal_mark = "," if point_score < 0 else "."
    elif match_pattern(digits, r"[1-9]\d\d").any() and not match_pattern(digits, r"\d{3}[.,]\d{3}").any():
        decimal_mark = (
            "," if separator == "." else "."
        )  # 987 together with 1,012 implies a thousands separator
    elif (table.delimiter, separator) in _CONVENTIONAL_DECIMAL_MARKS:
        decimal_mark = _CONVENTIONAL_DECIMAL_MARKS[table.delimiter, separator]
    else:
        raise InputError(
            f"In {column.name!r}, {example!r} could have three decimals or a thousands separator. Set the "
            "decimal mark: dataset.decimal=point or dataset.decimal=comma."
        )
    parsed_example = (
        example.replace(",", ".") if decimal_mark == separator else example.replace(separator, "")
    )
    message = (
        f"In {column.name!r}, {example!r} is read as {parsed_example}. To override that, set dataset.decimal."
    )
    notices.append(Notice("decimal_mark", message))
    return decimal_mark


def has_percent_signs(column: Column) -> bool:
    """Return whether most numbers in `column` end with a percent sign."""
    sample = normalize_strings(column.sample_strings())
    return bool(2 * match_pattern(sample, r".*\d ?%\)?").sum() > match_pattern(sample, r".*\d.*").sum())
