"""One series' forecast as a matplotlib figure, for the Python interface."""

from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foreproof.core.errors import InputError
from foreproof.report.figures.forecast import create_forecast_figure, draw_forecast
from foreproof.report.figures.style import WIDE_WIDTH, format_label, use_report_style
from foreproof.report.stored_run import StoredRun
from foreproof.storage.workspace import Workspace


def plot_forecast(workspace: Workspace, series_id: str | None = None, axes: Axes | None = None) -> Figure:
    """Draw on `axes`, or on a new figure. `series_id` defaults to the first series that has a forecast."""
    run = StoredRun(workspace)
    series_id = run.first_forecast_id if series_id is None else str(series_id)
    history, forecast = run.read_history(series_id), run.read_forecast(series_id)
    if not len(history) and not len(forecast):
        raise InputError(
            f"The run has no series {series_id!r}. Pass an id such as {run.first_forecast_id!r}."
        )
    if not len(forecast):
        raise InputError(f"The series {series_id!r} has no forecast. See Result.notices for the cause.")
    title = format_label(series_id, "", 80) if run.is_panel else ""
    with use_report_style():
        if axes is None:
            return create_forecast_figure(run, history, forecast, WIDE_WIDTH, title)
        draw_forecast(axes, run, history, forecast)
        axes.set_title(title, parse_math=False)
        axes.yaxis.label.set_parse_math(False)
        axes.legend()
    return cast(Figure, axes.get_figure(root=True))
