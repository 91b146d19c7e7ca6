import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from foreproof.report.figures.drawing import create_figure, draw_line
from foreproof.report.figures.rendering import apply_layout
from foreproof.report.figures.style import BLUE, use_report_style
from foreproof.report.figures.ticks import configure_time_axis


def render_line(x, y):
    figure, axes = create_figure()
    draw_line(axes, x, y, BLUE, label="line")
    configure_time_axis(axes, x)
    axes.set_ylabel("value")
    FigureCanvasAgg(apply_layout(figure)).draw()
    return figure, axes


def get_visible_ticks(axis):
    low, high = axis.get_view_interval()
    return [
        tick for tick in axis.get_major_ticks(len(axis.get_majorticklocs())) if low <= tick.get_loc() <= high
    ]


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-3e-9, 2e-9), (1e9, 1e9 + 0.3), (0, 2.5e6), (-4e4, 9e3), (0, 7e18)]
)
def test_labels_at_any_scale_parse_to_their_values_and_fit_the_figure(low, high):
    with use_report_style():
        _, axes = render_line(np.arange(2), np.array([low, high], float))
        for tick in get_visible_ticks(axes.yaxis):
            text = (
                tick.label1.get_text()
                .replace("−", "-")
                .replace(",", "")
                .replace("k", "e3")
                .replace("M", "e6")
            )
            assert float(text) == pytest.approx(tick.get_loc(), rel=0, abs=(high - low) * 1e-5)
            assert tick.label1.get_window_extent().x0 > axes.yaxis.label.get_window_extent().x1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [*np.geomspace(10, 1e10, 30).astype(int).tolist(), 8 * 86400, 16 * 86400])
def test_date_labels_over_any_span_do_not_overlap(seconds):
    times = np.datetime64("2020-02-25T05:00", "us") + np.array([0, seconds], "timedelta64[s]")
    with use_report_style():
        boxes = [
            tick.label1.get_window_extent()
            for tick in get_visible_ticks(render_line(times, np.arange(2.0))[1].xaxis)
        ]
    assert len(boxes) >= 2
    assert all(left_box.x1 < right_box.x0 for left_box, right_box in zip(boxes, boxes[1:], strict=False))


def test_a_long_line_is_downsampled_and_keeps_its_extremes():
    y = np.random.default_rng(0).normal(size=100_000)
    y[[777, 54_321]] = -50, 80
    with use_report_style():
        drawn_y = render_line(np.arange(len(y)), y)[1].lines[0].get_ydata()
    assert len(drawn_y) <= 4000
    assert (drawn_y.min(), drawn_y.max()) == (-50, 80)


def test_a_legend_taller_than_the_figure_makes_the_figure_taller():
    with use_report_style():
        figure, axes = create_figure()
        for index in range(60):
            draw_line(axes, np.arange(2), np.ones(2), BLUE, label=f"a long period name {index}")
        apply_layout(figure)
    assert axes.get_position().height * figure.get_figheight() > 1.5
