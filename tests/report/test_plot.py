import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from foreproof.core.errors import InputError
from foreproof.report.plot import plot_forecast
from foreproof.storage.workspace import Workspace


def test_the_figure_draws_the_named_series_and_its_intervals(panel_run):
    (axes,) = plot_forecast(Workspace(panel_run.root), "shop 105").axes
    forecast = panel_run.result.forecast.query("id == 'shop 105'")
    history_y, forecast_y = (line.get_ydata() for line in axes.lines)
    np.testing.assert_array_equal(
        history_y, panel_run.result.series.query("id == 'shop 105'")["y"][-len(history_y) :]
    )
    np.testing.assert_array_equal(forecast_y, forecast["point"])
    for band, level in zip(axes.collections, (80, 95), strict=True):
        assert band.get_label() == f"{level}% interval"
        assert set(band.get_paths()[0].vertices[:, 1]) == {*forecast[f"lo_{level}"], *forecast[f"hi_{level}"]}


@pytest.mark.filterwarnings("error")
def test_plotting_keeps_the_users_rcparams_and_does_not_parse_mathtext(panel_run):
    with mpl.rc_context({"font.size": 17}):
        initial_settings = dict(dict.items(mpl.rcParams))
        figure = plot_forecast(Workspace(panel_run.root), "東京 $x^$")
        assert dict(dict.items(mpl.rcParams)) == initial_settings
        figure.savefig(io.BytesIO())  # raises if the label is parsed as mathtext
    assert figure.axes[0].get_ylabel() == "$a^$ <b>"
    assert figure.canvas.manager is None


def test_an_unknown_id_raises_an_error_with_an_example(single_series_run):
    with pytest.raises(InputError, match="no series 'other'.*such as 'sales'"):
        plot_forecast(Workspace(single_series_run.root), "other")


def test_given_axes_are_drawn_on_and_their_figure_is_returned(panel_run):
    figure = Figure()
    left_axes, right_axes = figure.subplots(1, 2)
    assert plot_forecast(Workspace(panel_run.root), "shop 105", right_axes) is figure
    assert (len(left_axes.lines), len(right_axes.lines), len(right_axes.collections)) == (0, 2, 2)
    figure.savefig(io.BytesIO())


def test_with_50_levels_the_report_draws_three_bands_and_lists_three_levels(save_run, generate_daily_sales):
    levels = ",".join(map(str, range(50, 100)))
    run = save_run(generate_daily_sales(60), f"forecast.levels=[{levels}]", "evidence.limit=0")
    (axes,) = plot_forecast(Workspace(run.root)).axes
    assert [band.get_label() for band in axes.collections] == ["50% interval", "80% interval", "95% interval"]
    assert run.read_section("forecast").count("intervals held") == 3
