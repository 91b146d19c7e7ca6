"""The page's content blocks. Every string is plain text, which the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PNG_SIGNATURE = ("Software", "foreproof")  # a text chunk that identifies the PNG files that the report wrote


@dataclass(frozen=True)
class Text:
    text: str
    kind: Literal["text", "lead", "note", "settings"] = "text"


@dataclass(frozen=True)
class Image:
    name: str  # the file's stem, so it must not contain users' text
    caption: str
    png: bytes
    wide_png: bytes | None = None  # the same figure, drawn for a wide viewport
    kind = "image"


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 1  # leading columns that are left-aligned; the rest are numeric
    is_collapsed: bool = False
    highlighted_row: int | None = None
    kind = "table"


@dataclass(frozen=True)
class MetricTiles:
    tiles: Sequence[tuple[str, str]]  # each is a value and its label
    kind = "tiles"


@dataclass(frozen=True)
class Heading:
    text: str
    kind = "heading"


Block = Text | Image | Table | MetricTiles | Heading
