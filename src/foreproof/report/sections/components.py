"""The components of one series' forecast."""

from collections.abc import Iterator

import pyarrow.compute as pc

from foreproof.core.columns import convert_to_floats
from foreproof.report.blocks import Block, Image, Table
from foreproof.report.figures.drawing import create_subplots, draw_line
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLUE
from foreproof.report.figures.ticks import configure_time_axis
from foreproof.report.formatting import format_number
from foreproof.report.stored_run import StoredRun
from foreproof.storage.parquet import TableReader

_MAX_PLOTTED_COMPONENTS, _MAX_LABEL_LENGTH = 6, 12


def build_components_section(run: StoredRun) -> Iterator[Block]:
    if not run.workspace.components.exists():  # format 1
        return
    series_id = run.grand_total_id or run.first_forecast_id
    with TableReader(run.workspace.components) as reader:
        table = reader.read_series([series_id])
    rows_by_name = {
        name: table.filter(pc.field("component") == name) for name in table["component"].unique().to_pylist()
    }
    values_by_name = {name: convert_to_floats(rows["value"]) for name, rows in rows_by_name.items()}
    component_names = sorted(
        (name for name in values_by_name if values_by_name[name].any()),
        key=lambda name: -abs(values_by_name[name]).max(),
    )
    if len(component_names) < 2:
        return
    subject = f"the forecast of {series_id}" if run.is_panel else "the forecast"
    labels = {name: _describe_component(run, name) for name in component_names}
    rows = [
        [
            labels[name],
            *(
                format_number(value, 3) + run.unit_suffix
                for value in (column.mean(), column.min(), column.max())
            ),
        ]
        for name in component_names
        for column in [values_by_name[name]]
    ]
    caption = f"What makes up {subject}."
    if run.panel.regressors:
        caption += " A regressor's effect is relative to its usual value."
    yield Table(caption, ["component", "average", "lowest", "highest"], rows)
    plotted_names = component_names[:_MAX_PLOTTED_COMPONENTS]
    figure, subplots = create_subplots(len(plotted_names), 1, 0.6 + 1.0 * len(plotted_names), sharex=True)
    times = run.convert_column_to_axis(rows_by_name[component_names[0]]["time"])
    for name, axes in zip(plotted_names, subplots, strict=True):
        draw_line(axes, times, values_by_name[name], BLUE)
        # The font may have no glyphs for a non-ASCII column name. The caption has the full name.
        axes.set_ylabel(name.replace("_", " ")[:_MAX_LABEL_LENGTH] if name.isascii() else "regressor")
    configure_time_axis(subplots[-1], times)
    label_list = ", ".join(labels[name] for name in plotted_names)
    yield Image("components", f"The components of {subject}, from the top: {label_list}.", render_png(figure))


def _describe_component(run: StoredRun, name: str) -> str:
    if name.startswith("season_") and name not in run.panel.regressors:
        return f"season of {name.removeprefix('season_')} {run.step_name}s"
    return "day of the month" if name == "day_of_month" else name
