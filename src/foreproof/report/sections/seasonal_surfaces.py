"""3D surfaces of daily values and fitted values, by day of the year and weekday."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from foreproof.core.arrays import Floats
from foreproof.core.columns import convert_to_floats
from foreproof.preprocessing.periods import get_day_of_year, get_weekday
from foreproof.report.blocks import Image
from foreproof.report.figures.rendering import encode_png
from foreproof.report.figures.style import NARROW_WIDTH, format_label
from foreproof.report.stored_run import AxisTimes, StoredRun


def draw_seasonal_surfaces(run: StoredRun, model: str, residuals: pa.Table) -> Iterator[Image]:
    """Yield nothing unless `residuals` has at least a year of daily rows."""
    if run.calendar.freq != "D" or len(residuals) < 365:
        return
    days = run.convert_column_to_axis(residuals["time"])
    actual_grid, fitted_grid = (
        _average_by_weekday_and_week(days, convert_to_floats(residuals[name])) for name in ("y", "fitted")
    )
    limits = np.nanmin([actual_grid, fitted_grid]), np.nanmax([actual_grid, fitted_grid])
    if limits[0] < limits[1]:
        for name, grid, subject in (
            ("data", actual_grid, "The data"),
            ("model", fitted_grid, f"The fit of {model}"),
        ):
            caption = f"{subject} by day of the year and weekday, averaged over the years."
            yield Image(f"surface-{name}", caption, encode_png(_create_surface_figure(run, grid, limits)))


def _average_by_weekday_and_week(days: AxisTimes, values: Floats) -> Floats:
    """Cells are a week wide, since a day of the year has only one weekday in each year."""
    is_finite = np.isfinite(values)
    cell_indices = (get_weekday(days) * 52 + np.minimum((get_day_of_year(days) - 1) // 7, 51))[is_finite]
    cell_counts = np.bincount(cell_indices, minlength=7 * 52)
    return (
        np.bincount(cell_indices, values[is_finite], 7 * 52) / np.where(cell_counts, cell_counts, np.nan)
    ).reshape(7, 52)


def _create_surface_figure(run: StoredRun, grid: Floats, limits: tuple[float, float]) -> Figure:
    figure = Figure((NARROW_WIDTH, 3.5))
    axes: Any = figure.add_axes((0, 0.04, 0.94, 1.04), projection="3d", elev=30, azim=-55)
    days, weekdays = np.meshgrid(np.arange(52) * 7 + 4, np.arange(7))
    colour_options = {"cmap": "cividis", "vmin": limits[0], "vmax": limits[1]}
    axes.plot_surface(
        days, weekdays, grid, rstride=1, cstride=1, linewidth=0, antialiased=False, **colour_options
    )
    axes.set(xlabel="day of the year", xticks=[1, 100, 200, 300], zlim=limits, ylim=(6, 0))
    axes.set_yticks([0, 2, 4, 6], ["Mon", "Wed", "Fri", "Sun"])
    axes.xaxis.labelpad = 10
    axes.set_zlabel(format_label(run.target_label, "value", 16))
    axes.locator_params(axis="z", nbins=4)
    axes.set_box_aspect((1.7, 1, 0.8))
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("white")
    return figure
