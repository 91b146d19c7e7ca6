"""The names of a hierarchy's levels, as stored in the `level` column."""

from collections.abc import Sequence

LEVEL_COLUMN = "level"
TOTAL_LEVEL, BOTTOM_LEVEL = "total", "bottom"


def format_level_name(columns: Sequence[str]) -> str:
    """Join a level's key `columns`. A column name that equals a reserved level name is bracketed."""
    name = "/".join(columns)
    return f"[{name}]" if name in (TOTAL_LEVEL, BOTTOM_LEVEL) else name or TOTAL_LEVEL


def list_level_names(levels: Sequence[Sequence[str]]) -> list[str]:
    return [*map(format_level_name, levels), BOTTOM_LEVEL] if levels else []
