"""Compute a figure's layout, and encode it as PNG.

Margins are estimated from label lengths, because matplotlib's layout engines render each figure twice.
"""

import io
import math

import numpy as np
from matplotlib import transforms
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin

from foreproof.report.blocks import PNG_SIGNATURE
from foreproof.report.figures.style import NARROW_WIDTH

_CHARACTER_WIDTH, _LINE_HEIGHT, _MIN_MARGIN = 0.088, 0.22, 0.27  # inches
_MAX_INSET_LEGEND_ROWS = 2  # further rows make the figure taller


def render_png(figure: Figure, **spacing: float) -> bytes:
    return encode_png(apply_layout(figure, **spacing))


def apply_layout(figure: Figure, **spacing: float) -> Figure:
    """Set the margins, with the first subplot's legend on top. `spacing` is passed to `subplots_adjust`."""
    width, height = figure.get_size_inches()
    first_axes, last_axes = figure.axes[0], figure.axes[-1]
    left_column = [axes for axes in figure.axes if axes.get_position().x0 == first_axes.get_position().x0]
    label_length = max(len(label) for axes in left_column for label in ["", *_get_tick_labels(axes.yaxis)])
    left_margin = max(
        0.12 + _CHARACTER_WIDTH * label_length + _LINE_HEIGHT * bool(first_axes.get_ylabel()), _MIN_MARGIN
    )
    line_count = max(label.count("\n") + 1 for label in ["", *_get_tick_labels(last_axes.xaxis)])
    bottom_margin = 0.12 + 0.17 * line_count + _LINE_HEIGHT * bool(last_axes.get_xlabel())
    top_margin = 0.1 + _LINE_HEIGHT * bool(first_axes.get_title("left"))
    handles, labels = first_axes.get_legend_handles_labels()
    if labels:
        column_count = _count_legend_columns(labels, width)
        row_count = math.ceil(len(labels) / column_count)
        figure.legend(handles, labels, loc="upper left", ncols=column_count, borderaxespad=0.3)
        top_margin += _LINE_HEIGHT * row_count + 0.04
        height += _LINE_HEIGHT * max(row_count - _MAX_INSET_LEGEND_ROWS, 0)
        figure.set_figheight(height)
    for axes in left_column:
        transform = transforms.blended_transform_factory(figure.transFigure, axes.transAxes)
        axes.yaxis.label.set_verticalalignment("top")
        axes.yaxis.set_label_coords(0.03 / width, 0.5, transform)
    figure.subplots_adjust(
        left_margin / width,
        bottom_margin / height,
        1 - _MIN_MARGIN / width,
        1 - top_margin / height,
        **spacing,
    )
    return figure


def encode_png(figure: Figure) -> bytes:
    """Use an indexed palette, which is smaller and faster to compress than RGB."""
    figure.set_dpi(200 if figure.get_figwidth() <= NARROW_WIDTH else 160)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    # Quantisation averages colours, which would make the background slightly grey.
    palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    palette[palette.min(axis=1) >= 250] = 255
    image.putpalette(palette.tobytes())
    buffer, metadata = io.BytesIO(), PngImagePlugin.PngInfo()
    metadata.add_text(*PNG_SIGNATURE)
    image.save(buffer, "png", pnginfo=metadata)
    return buffer.getvalue()


def _get_tick_labels(axis: Axis) -> list[str]:
    return axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))


def _count_legend_columns(labels: list[str], max_width: float) -> int:
    """Return the maximum column count with which the legend fits in `max_width` inches."""
    for column_count in range(len(labels), 1, -1):
        columns = np.array_split([len(label) for label in labels], column_count)
        if sum(0.38 + 0.075 * lengths.max() for lengths in columns) <= max_width:
            return column_count
    return 1
