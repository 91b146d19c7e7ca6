"""Format numbers and lists for display."""

import math
from collections.abc import Iterable, Sequence

MISSING_VALUE = "–"


def format_number(value: float | None, digit_count: int = 4, scale: float | None = None) -> str:
    """Round to `digit_count` significant digits of `scale` (by default `value`), keeping integer digits."""
    if value is None or not math.isfinite(value):
        return MISSING_VALUE
    if value == 0:
        return "0"
    if not scale or not math.isfinite(scale) or scale < 1e-12 * abs(value):
        scale = abs(value)
    decimal_count = digit_count - 1 - math.floor(math.log10(scale))
    if abs(value) >= 1e15 or decimal_count > digit_count + 4:
        text = f"{value:.{max(math.floor(math.log10(abs(value))) + decimal_count + 1, 1)}g}"
    else:
        text = f"{value:z,.{max(decimal_count, 0)}f}"
    return text.replace("-", "−")


def format_percent(fraction: float | None) -> str:
    """Round to a whole percentage, but add a decimal where that would wrongly give 0% or 100%."""
    if fraction is None or not math.isfinite(fraction):
        return MISSING_VALUE
    if 0 < abs(fraction) < 0.005 or 0.995 <= fraction < 1:
        return f"{math.trunc(fraction * 1000) / 1000:z.1%}".replace("-", "−")
    return f"{fraction:,.0%}".replace("-", "−")


def format_precise_percent(fraction: float | None, is_signed: bool = False) -> str:
    """Format a percentage with one decimal."""
    if fraction is None or not math.isfinite(fraction):
        return MISSING_VALUE
    return format(fraction, "+z,.1%" if is_signed else "z,.1%").replace("-", "−")


def format_p_value(value: float | None) -> str:
    return MISSING_VALUE if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('series') else 's'}"


def format_list(items: Iterable[str], max_count: int = 8) -> str:
    """Join `items` as "a, b and c". Beyond `max_count`, the last item is a count of the rest."""
    labels = list(items)
    if len(labels) > max_count:
        labels = [*labels[: max_count - 1], f"{len(labels) - max_count + 1:,} more"]
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row, with the first column left-aligned and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:], strict=True)]).rstrip()
        for cells in rows
    ]
