"""The time component (year, month, hour and so on) that a column's name or cells indicate."""

import re

import numpy as np
import pyarrow as pa

from foreproof.ingest.parsing.column_names import normalize_name, split_words
from foreproof.ingest.parsing.date_formats import MONTH_PATTERN
from foreproof.ingest.parsing.strings import match_pattern, normalize_strings
from foreproof.ingest.raw_table import Column

_CLOCK_PATTERN = r"(?i:\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?|\.\d\d\.\d\d)(?: ?[ap]m)?(?: ?- ?\d\d?:\d\d)?)"
# The column names for each time component, without spaces, from the largest component down.
_NAMES_BY_ROLE = {
    "date": "date datetime timestamp ds dt dteday datum fecha data period periode periodo 日期 日付 дата "
    "timeperiod yearmonth yearperiod yyyymm yyyymmdd",
    "year": "year mmwryear epiyear yr yyyy jahr jaar année annee anno año ano 年 年份 год",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month mo mon mnth mm monat maand mois mese mes mês 月 月份",
    "week": "week wk epiweek mmwrweek mmwrwk yearweek weekyear weekofyear kw woche semaine semana settimana",
    "ordinal": "doy dayyear dayofyear",
    "day": "day dy dd tag dag jour giorno día dia 日",
    "clock": "time zeit uhrzeit tijd heure ora hora 时间",
    "hour": "hour hr hh stunde",
    "slot": "settlementperiod tradingperiod halfhour",
    "minute": "minute",
}
_ROLES_BY_NAME = {word: role for role, spellings in _NAMES_BY_ROLE.items() for word in spellings.split()}
_STOP_WORDS = {
    "of", "no", "num", "number", "iso", "fiscal", "calendar", "utc", "local", "ending", "start", "key",
    "financial", "cal", "mmwr", "epi", "cdc",
}  # fmt: skip
_CELL_PATTERNS_BY_ROLE = {
    "clock": _CLOCK_PATTERN,
    "month": rf"(?i:(?:{MONTH_PATTERN})\.?|m\d\d)",
    "quarter": r"(?i:(?:q|qtr|quarter) ?0?[1-4])",
    "week": r"(?i:(?:w|wk|week|kw) ?\d\d?)",
}


def infer_name_role(name: str) -> str | None:
    """Return the role that the whole `name` indicates: "Month" has one, "monthly sales" has none."""
    words = [word for word in split_words(name) if word not in _STOP_WORDS]
    return _ROLES_BY_NAME.get("".join(words))


def contains_date_word(name: str) -> bool:
    return bool({"date", "datetime", "timestamp"} & set(split_words(name)))


def infer_cell_role(strings: pa.Array) -> tuple[str | None, np.ndarray]:
    """Return the role of most `strings`, such as "month" for "Jan", and a mask of those that have it."""
    is_nonblank = ~match_pattern(strings, "")
    for role, pattern in _CELL_PATTERNS_BY_ROLE.items():
        is_match = match_pattern(strings, pattern)
        if 2 * is_match.sum() > is_nonblank.sum():
            return role, is_match
    return None, np.zeros(len(strings), dtype=bool)


def infer_column_role(column: Column) -> str | None:
    cell_role = (
        None
        if column.is_typed_number or column.is_typed_date
        else infer_cell_role(column.sample_strings(30))[0]
    )
    if (
        split_words(column.name) == ["hours"]
        and match_pattern(normalize_strings(column.sample_strings(30)), r"\d\d ?- ?\d\d|").all()
    ):
        return "hour"
    return cell_role or infer_name_role(column.name)


def is_fiscal_year(column: Column) -> bool:
    """Return whether the cells have the form FY2024 or 2023/24."""
    pattern = r"(?i)fy ?\d{4}|(?:fy ?)?\d\d(\d\d)[-/](?:\d\d)?(\d\d)"
    matches = [
        re.fullmatch(pattern, text) for text in column.sample_strings(30).to_pylist() if text[-1:].isdigit()
    ]
    return bool(matches) and all(
        match and (not match[1] or (int(match[2]) - int(match[1])) % 100 == 1) for match in matches
    )


def has_mmwr_name(name: str) -> bool:
    """Return whether `name` indicates epidemiological weeks, which start on Sunday."""
    return bool(re.search(r"mmwr|(?:epi|cdc)(?:week|wk)", normalize_name(name)))
