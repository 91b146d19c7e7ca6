"""The colours, sizes and matplotlib settings of every figure."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager

# Okabe and Ito's palette, which colour-blind readers can distinguish.
BLUE, ORANGE, GREEN, PINK, SKY_BLUE, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
BLACK, GREY, SILVER, LIGHT_GREY = "#22272e", "#6e7781", "#c3c9d0", "#e3e6ea"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY_BLUE, RED)
NARROW_WIDTH, WIDE_WIDTH = 4.8, 9.8  # inches; text in a narrow figure is legible on a phone
_RC_PARAMS: dict[Any, Any] = {
    "font.size": 10,
    "text.color": BLACK,
    "text.parse_math": False,
    "axes.labelcolor": BLACK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 1.3,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
}


def use_report_style() -> AbstractContextManager[None]:
    """Override the user's matplotlib settings for the duration of a `with` block."""
    default_rc_params: dict[Any, Any] = {
        key: value for key, value in dict.items(mpl.rcParamsDefault) if not key.startswith("backend")
    }
    return mpl.rc_context(default_rc_params | _RC_PARAMS)


def format_label(text: str, fallback: str, max_length: int = 30) -> str:
    """Truncate `text` to `max_length`. Return `fallback` if a character has no glyph in the font."""
    text = " ".join(text.split())
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    if not text or not all(font.get_char_index(ord(character)) for character in text):
        return fallback
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
