"""Date string parsing. One format applies to a column; an ambiguous one gives several candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import DAY, HOUR, MINUTE, SECOND
from foreproof.ingest.parsing.strings import extract_groups, match_pattern, normalize_strings, parse_floats

# English, German, Dutch, French, Spanish, Italian and Portuguese.
_MONTH_PATTERNS = (
    "jan(?:uary?|uari|v|vier|eiro)?|jän(?:ner)?|ene(?:ro)?|gen(?:naio)?",
    "feb(?:ruary?|ruari|r|rero|braio)?|f[eé]v(?:r|rier|ereiro)?",
    "mar(?:ch|s|zo|ço)?|mär(?:z)?|mrz|mrt|maart",
    "apr(?:il|ile)?|avr(?:il)?|abr(?:il)?",
    "ma[yi]o?|mei|mag(?:gio)?",
    "jun(?:e|io?|ho)?|juin|giu(?:gno)?",
    "jul(?:y|io?|ho)?|juil(?:let)?|lug(?:lio)?",
    "aug(?:ust|ustus)?|ao[uû]t?|ago(?:sto)?",
    "sep(?:t|tember|tembre|tiembre)?|set(?:tembre|embro)?",
    "o[ck]t(?:ober|obre|ubre)?|ott(?:obre)?|out(?:ubro)?",
    "nov(?:ember|embre|iembre|embro)?",
    "d[eé][cz](?:ember|embre|embro)?|dic(?:iembre|embre)?",
)
MONTH_PATTERN = "|".join(_MONTH_PATTERNS)
# Fragments of the regular expressions in _DATE_PATTERNS.
_MONTH_NAME = rf"(?P<month_name>{MONTH_PATTERN})\.?"
_OPTIONAL_SEPARATOR = r"(?:[-/.,_ ]{0,3}| de )"
_SEPARATOR = r"(?:[-/._] ?| )"
_YEAR = r"(?P<year>\d{4})"
_SHORT_YEAR = r"'?(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_WEEKDAY = r"(?:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|mo|di|mi|do|fr|sa|so)\.?,? )?"
_WEEK = r"(?:w|wk|week|kw|cw) ?(?P<week>\d\d?)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?)?"
    r" ?(?P<meridiem>[ap]\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?(?: ?\(?[a-z]{1,3}t\)?)?"
)
# A span such as "01.01.2024 00:00 - 01.01.2024 01:00" is identified by its start.
_TIME = rf"(?:(?:t|,? +|_| at ){_CLOCK})?(?:(?: - | to |/)\d.{{3,}})?"

_DATE_PATTERNS = (
    rf"{_WEEKDAY}{_YEAR}(?:{_SEPARATOR}|[年년] ?)(?P<month>\d\d?)"
    rf"(?:{_SEPARATOR}|[月월] ?){_DAY}[日일.]?{_TIME}",
    rf"{_WEEKDAY}(?P<first>\d\d?){_SEPARATOR}(?P<middle>\d\d?){_SEPARATOR}{_SHORT_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_DAY}{_OPTIONAL_SEPARATOR}{_MONTH_NAME}{_OPTIONAL_SEPARATOR}{_SHORT_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH_NAME}{_OPTIONAL_SEPARATOR}{_DAY}[-/., ]+{_SHORT_YEAR}{_TIME}",
    rf"{_YEAR}{_OPTIONAL_SEPARATOR}{_MONTH_NAME}{_OPTIONAL_SEPARATOR}{_DAY}{_TIME}",
    rf"{_WEEKDAY}{_MONTH_NAME} +{_DAY} {_CLOCK} {_YEAR}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:[t :_]?(?P<hour>\d\d):?(?P<minute>\d\d)?:?(?P<second>\d\d)?z?)?",
    rf"{_YEAR}(?:{_SEPARATOR}|{_OPTIONAL_SEPARATOR}(?:mm?|p)|[年년] ?)(?P<month>\d\d?)[月월]?",
    rf"(?P<month>0?\d\d?){_SEPARATOR}{_YEAR}",
    rf"{_YEAR}{_OPTIONAL_SEPARATOR}{_MONTH_NAME}",
    rf"{_MONTH_NAME}{_OPTIONAL_SEPARATOR}{_SHORT_YEAR}",
    rf"(?P<year>\d\d)-{_MONTH_NAME}",
    rf"(?:fy ?)?{_SHORT_YEAR}{_OPTIONAL_SEPARATOR}(?:q|qtr|quarter|t|k) ?0?(?P<quarter>[1-4])",
    rf"(?:q|qtr|quarter|t) ?(?P<quarter>[1-4]){_OPTIONAL_SEPARATOR}(?:fy ?)?{_SHORT_YEAR}",
    rf"(?P<quarter>[1-4])(?:st|nd|rd|th)?{_OPTIONAL_SEPARATOR}(?:q|t|qtr|quarter|quartal){_OPTIONAL_SEPARATOR}{_SHORT_YEAR}",
    rf"{_YEAR}{_OPTIONAL_SEPARATOR}[hs](?P<half>[12])",
    rf"[hs](?P<half>[12]){_OPTIONAL_SEPARATOR}{_YEAR}",
    rf"{_YEAR}{_OPTIONAL_SEPARATOR}{_WEEK}(?:-(?P<weekday>[1-7]))?",
    rf"{_WEEK}{_OPTIONAL_SEPARATOR}{_YEAR}",
    rf"{_YEAR}-(?P<ordinal>\d{{3}}){_TIME}",
    rf"(?:fy ?)?{_YEAR}[-/](?P<end_year>\d{{4}}|\d\d)",
    rf"(?:fy ?|yr?|x)?{_YEAR}(?: ?\[yr\d{{4}}\]|[年년*]| ?\(?[pe]\)?)?",
)
_MAX_START_YEAR = 2040  # of a column with two-digit years; fixed, so that results are repeatable


@dataclass(frozen=True)
class ParsedDates:
    local_times: Ints  # microseconds, as written in the cell
    is_valid: Bools
    offsets: Floats | None = None  # from UTC, in microseconds; NaN where a cell has none
    order: str | None = None  # "day", "month" or "year" first, if the format is ambiguous
    has_two_digit_years: bool = False
    is_mmwr: bool = False


def match_dates(strings: pa.Array) -> Bools:
    strings = pc.utf8_lower(normalize_strings(strings))
    # Every pattern has a year. Compiling them takes longer than matching them against a header row.
    has_digit = np.array(pc.match_substring_regex(strings, r"\d"), dtype=bool)
    return match_pattern(strings, "|".join(_DATE_PATTERNS)) if has_digit.any() else has_digit


def parse_dates(strings: pa.Array, prefer_mmwr: bool = False) -> list[ParsedDates]:
    """Return the interpretations of the distinct `strings` that give the most valid dates."""
    strings = pc.utf8_lower(normalize_strings(strings))
    sample = strings.take(np.arange(0, len(strings), len(strings) // 500 + 1))
    candidate_dates: list[ParsedDates] = []
    for pattern in _DATE_PATTERNS:
        if match_pattern(sample, pattern).any():
            candidate_dates += _build_candidates(extract_groups(strings, pattern), prefer_mmwr)
            if any(parsed_dates.is_valid.all() for parsed_dates in candidate_dates):
                break
    max_valid_count = max((parsed_dates.is_valid.sum() for parsed_dates in candidate_dates), default=0)
    best_candidates = [
        parsed_dates
        for parsed_dates in candidate_dates
        if max_valid_count and parsed_dates.is_valid.sum() == max_valid_count
    ]
    return (
        [parsed_dates for parsed_dates in best_candidates if parsed_dates.order]
        if best_candidates and best_candidates[0].order
        else best_candidates[:1]
    )


def _build_candidates(fields: dict[str, pa.Array], prefer_mmwr: bool) -> list[ParsedDates]:
    if "week" in fields:
        return [_assemble_dates(fields, is_mmwr=is_mmwr) for is_mmwr in (prefer_mmwr, not prefer_mmwr)]
    if "first" not in fields:
        return [_assemble_dates(fields)]
    first_field, middle_field, last_field = fields["first"], fields["middle"], fields["year"]
    candidates = [
        _assemble_dates(fields | {"day": first_field, "month": middle_field}, "day"),
        _assemble_dates(fields | {"month": first_field, "day": middle_field}, "month"),
    ]
    if match_pattern(first_field, r"\d\d|").all() and candidates[0].has_two_digit_years:
        candidates.append(
            _assemble_dates(fields | {"year": first_field, "month": middle_field, "day": last_field}, "year")
        )
    return candidates


def _parse_field(fields: dict[str, pa.Array], name: str, default: float) -> Floats:
    if name not in fields:
        return np.full(len(fields["year"]), default)
    strings = pc.replace_substring(fields[name], ",", ".")
    return np.nan_to_num(parse_floats(strings, np.array(pc.not_equal(strings, ""))), nan=default)


def _assemble_dates(
    fields: dict[str, pa.Array], order: str | None = None, is_mmwr: bool = False
) -> ParsedDates:
    def parse_integers(name: str, default: int = 1) -> Ints:
        return _parse_field(fields, name, default).astype(np.int64)

    year, is_two_digit = parse_integers("year"), match_pattern(fields["year"], r"\d\d")
    if is_two_digit.any():
        year[is_two_digit] = _expand_two_digit_years(year[is_two_digit])
    month = parse_integers("month") + 3 * (parse_integers("quarter") - 1) + 6 * (parse_integers("half") - 1)
    if "month_name" in fields:
        for number, pattern in enumerate(_MONTH_PATTERNS, 1):
            month[match_pattern(fields["month_name"], pattern)] = number
    is_valid = ~match_pattern(fields["year"], "") & (month >= 1) & (month <= 12)
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (parse_integers("day") - 1)
    is_valid &= days.astype("datetime64[M]") == months
    if "week" in fields:
        # ISO 8601: week 1 contains 4 January, and a week belongs to the year of its fourth day.
        # Epidemiological (MMWR) weeks have the same rule, but start on Sunday.
        first_weekday = "Sun" if is_mmwr else "Mon"
        midweek_offset = np.timedelta64(3, "D")
        days = np.busday_offset(
            days + midweek_offset, parse_integers("week") - 1, roll="backward", weekmask=first_weekday
        )
        days += midweek_offset
    days = days + (parse_integers("ordinal") - 1)
    is_valid &= days.astype("datetime64[Y]").astype(np.int64) == year - 1970
    if "week" in fields:
        days = days + (parse_integers("weekday") - 4)
    if "end_year" in fields:
        is_valid &= parse_integers("end_year") % 100 == (year + 1) % 100
    hour, minute, second = (
        parse_integers("hour", 0),
        parse_integers("minute", 0),
        _parse_field(fields, "second", 0),
    )
    is_valid &= (hour <= 24) & (minute < 60) & (second < 61)
    if "meridiem" in fields:
        hour = np.where(
            match_pattern(fields["meridiem"], ""),
            hour,
            hour % 12 + 12 * match_pattern(fields["meridiem"], "p.*"),
        )
    local_times = (
        days.astype(np.int64) * DAY
        + hour * HOUR
        + minute * MINUTE
        + np.rint(second * SECOND).astype(np.int64)
    )
    return ParsedDates(
        local_times, is_valid, _parse_utc_offsets(fields), order, bool(is_two_digit.any()), is_mmwr
    )


def _expand_two_digit_years(years: Ints) -> Ints:
    """Assign the centuries that minimize the range of `years`."""
    unique_years = np.unique(years)
    first_year = unique_years[np.argmax((unique_years - np.roll(unique_years, 1)) % 100)]
    full_years = 2000 + first_year + (years - first_year) % 100
    return (
        full_years - 100
        if 2000 + first_year > _MAX_START_YEAR or full_years.max() > _MAX_START_YEAR + 20
        else full_years
    )


def _parse_utc_offsets(fields: dict[str, pa.Array]) -> Floats | None:
    if "offset" not in fields:
        return None
    digits = pc.utf8_rpad(pc.replace_substring(fields["offset"], ":", ""), 5, "0")
    offset_numbers = parse_floats(digits, ~match_pattern(fields["offset"], ""))
    offset_numbers[np.isnan(offset_numbers) & ~match_pattern(fields["utc"], "")] = 0
    if np.isnan(offset_numbers).all():
        return None
    return np.trunc(offset_numbers / 100) * HOUR + np.fmod(offset_numbers, 100) * MINUTE
