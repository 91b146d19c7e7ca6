"""Each model's fit to one series: information criteria, residuals and coefficients."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from foreproof.core.columns import convert_to_floats
from foreproof.core.model_names import NAIVE
from foreproof.report.blocks import Block, Image, Table, Text
from foreproof.report.figures.drawing import (
    create_figure,
    create_subplots,
    draw_histogram,
    draw_line,
    draw_zero_line,
)
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLACK, BLUE, ORANGE, format_label
from foreproof.report.figures.ticks import configure_time_axis
from foreproof.report.formatting import format_number, format_p_value
from foreproof.report.sections.seasonal_surfaces import draw_seasonal_surfaces
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import group_rows

_MAX_COEFFICIENT_COUNT = 60
_MIN_RESIDUAL_COUNT = 8
_STANDARD_FITTED_ROW_COUNT = 200


def build_fit_section(run: StoredRun, series_id: str, ranked_models: list[str]) -> Iterator[Block]:
    """The standard report draws only the selected model, or the top-ranked one if that has no residuals."""
    statistics = run.read_interim_rows("fit", "statistics", series_id)
    if not len(statistics):
        return
    yield _build_statistics_table(statistics)
    yield Text(
        "A Ljung-Box p-value under 0.05 means that the residuals still hold a pattern. Likelihoods and AIC "
        "compare only models with the same rows, scale and differencing; the leaderboard compares them all.",
        "note",
    )
    residuals = group_rows(run.read_interim_rows("fit", "residuals", series_id), "model")
    selected_models = run.read_forecast(series_id)["model"][:1].to_pylist()
    other_models = (model for model in [*ranked_models, *residuals] if model != NAIVE)
    ordered_models = dict.fromkeys([*selected_models, *other_models, NAIVE])
    models = [model for model in ordered_models if len(residuals.get(model, ())) >= _MIN_RESIDUAL_COUNT]
    for index, model in enumerate(models if run.is_full_detail else models[:1]):
        if index == 0 or model != NAIVE:
            yield _draw_fitted_values(run, model, residuals[model])
            yield _draw_residuals(run, model, residuals[model])
    if run.is_full_detail and models:
        yield from draw_seasonal_surfaces(run, models[0], residuals[models[0]])
    for model, table in group_rows(run.read_interim_rows("fit", "coefficients", series_id), "model").items():
        yield _build_coefficients_table(model, table)


def _build_statistics_table(table: pa.Table) -> Table:
    criteria = ("log_likelihood", "aic", "aicc", "bic")
    rows = [
        [row["model"], row["label"], format_p_value(row["ljung_box_p"])]
        + [format_number(row[name], 3, 1) for name in criteria]
        for row in table.to_pylist()
    ]
    header = ["model", "form", "Ljung-Box p", "log-likelihood", "AIC", "AICc", "BIC"]
    return Table("The models, fitted on all the data", header, rows, text_column_count=2)


def _build_coefficients_table(model: str, table: pa.Table) -> Table:
    rows = [
        [row["name"], format_number(row["value"]), format_number(row["standard_error"], 3)]
        for row in table[:_MAX_COEFFICIENT_COUNT].to_pylist()
    ]
    caption = f"Coefficients of {model}" + f" (the first {len(rows)})" * (len(rows) < len(table))
    return Table(caption, ["name", "estimate", "standard error"], rows, is_collapsed=True)


def _draw_fitted_values(run: StoredRun, model: str, table: pa.Table) -> Image:
    table = table if run.is_full_detail else table[-_STANDARD_FITTED_ROW_COUNT:]
    times = run.convert_column_to_axis(table["time"])
    figure, axes = create_figure()
    draw_line(axes, times, convert_to_floats(table["y"]), BLACK, label="actual")
    draw_line(axes, times, convert_to_floats(table["fitted"]), ORANGE, label="fitted")
    configure_time_axis(axes, times)
    axes.set_ylabel(format_label(run.target_label, "value"))
    caption = (
        f"Fitted against actual values for {model}. It was trained on these, so they understate its error."
    )
    return Image(f"fitted-{model}", caption, render_png(figure))


def _draw_residuals(run: StoredRun, model: str, table: pa.Table) -> Image:
    times, residuals = run.convert_column_to_axis(table["time"]), convert_to_floats(table["residual"])
    figure, (time_axes, density_axes) = create_subplots(1, 2, 2.9, sharey=True, width_ratios=[3.5, 1])
    draw_zero_line(time_axes)
    draw_line(time_axes, times, residuals, BLUE)
    configure_time_axis(time_axes, times, 5)
    time_axes.set_ylabel("residual, model's scale")
    draw_histogram(density_axes, residuals, density=True, orientation="horizontal")
    if (standard_deviation := residuals.std()) > 1e-9 * np.abs(residuals).max():
        # A Gaussian kernel density estimate, with Silverman's bandwidth.
        bandwidth, grid = (
            1.06 * standard_deviation * len(residuals) ** -0.2,
            np.linspace(*time_axes.get_ylim(), 120),
        )
        kernels = np.exp(-0.5 * ((grid[:, None] - residuals) / bandwidth) ** 2)
        density_axes.plot(
            kernels.mean(axis=1) / (bandwidth * np.sqrt(2 * np.pi)), grid, color=BLACK, linewidth=1
        )
    density_axes.set(xticks=[], xlabel="density")
    caption = f"Residuals of {model}, and their density. They should look like noise about zero."
    return Image(f"residuals-{model}", caption, render_png(figure, wspace=0.08))
