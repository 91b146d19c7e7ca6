"""The candidate structures that a model's search evaluated, as a table and as a figure."""

import re

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from foreproof.core.arrays import Floats
from foreproof.report.blocks import Image, Table
from foreproof.report.figures.drawing import create_figure, create_subplots, draw_line
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLACK, BLUE, format_label
from foreproof.report.figures.ticks import configure_integer_axis
from foreproof.report.formatting import format_number
from foreproof.report.tables import filter_rows

_MAX_DRAWN_COUNT, _MAX_LISTED_COUNT = 10, 30
_CRITERION_LABELS = {"aic": "AIC", "aicc": "AICc", "bic": "BIC", "validation": "validation MSE"}


def build_candidates_table(model: str, table: pa.Table) -> Table:
    scores, criteria = _pivot_scores(table), table["criterion"].unique().to_pylist()
    ranked_labels = (
        filter_rows(table, criterion=criteria[0]).sort_by("value")["candidate"].unique().to_pylist()
    )
    rows = [
        [label, *(format_number(scores[label].get(name), 5) for name in criteria)]
        for label in ranked_labels[:_MAX_LISTED_COUNT]
    ]
    caption = f"Candidates tried for {model}" + f" (the best {len(rows)})" * (len(rows) < len(ranked_labels))
    header = ["candidate", *(_CRITERION_LABELS.get(name, name) for name in criteria)]
    return Table(caption, header, rows, is_collapsed=True)


def draw_candidates(model: str, table: pa.Table) -> Image:
    """Plot the criteria against the order if the candidates differ in one number, or else rank them."""
    scores, criteria = _pivot_scores(table), table["criterion"].unique().to_pylist()
    labels, criterion_labels = list(scores), [_CRITERION_LABELS.get(name, name) for name in criteria]
    values = np.array([[row.get(name) for row in scores.values()] for name in criteria], np.float64)
    values[~np.isfinite(values)] = np.nan
    orders = _parse_varying_order(labels)
    if orders is None:
        figure, axes = create_figure(3.5)
        best_indices = np.argsort(values[0], kind="stable")[:_MAX_DRAWN_COUNT]
        axes.plot(values[0, best_indices], range(len(best_indices)), "o", color=BLUE)
        axes.set_yticks(
            range(len(best_indices)), [format_label(labels[index], "", 24) for index in best_indices]
        )
        axes.set(xlabel=criterion_labels[0], ylim=(len(best_indices) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=3)
        axes.margins(x=0.08)
        caption = (
            f"The best {len(best_indices)} of the {len(scores)} candidates for {model}. Lower is better."
        )
    else:
        figure, subplots = create_subplots(len(criteria), 1, 3.5, sharex=True)
        for axes, label, criterion_values in zip(subplots, criterion_labels, values, strict=True):
            _draw_criterion_curve(axes, orders, criterion_values, label)
        configure_integer_axis(subplots[-1], "harmonics, K" if labels[0].startswith("Harmonic") else "order")
        caption = f"The candidates for {model}. Lower is better, and the lowest is ringed."
    return Image(f"candidates-{model}", caption, render_png(figure, hspace=0.15))


def _draw_criterion_curve(axes: Axes, orders: Floats, values: Floats, label: str) -> None:
    sorted_indices, best_index = np.argsort(orders), np.argsort(values)[0]
    draw_line(axes, orders[sorted_indices], values[sorted_indices], BLUE)
    axes.plot(orders[best_index], values[best_index], "o", color=BLACK, markersize=9, markerfacecolor="none")
    axes.margins(0.04, 0.12)
    axes.set_ylabel(label)


def _parse_varying_order(labels: list[str]) -> Floats | None:
    """Return the one number in which `labels` differ, or None if they differ in any other way."""
    if len({re.sub(r"\d+", "", label) for label in labels}) > 1 or len(labels) < 2:
        return None
    numbers = np.array([re.findall(r"\d+", label) for label in labels], np.float64)
    varying_columns = np.flatnonzero(np.ptp(numbers, axis=0))
    return numbers[:, varying_columns[0]] if len(varying_columns) == 1 else None


def _pivot_scores(table: pa.Table) -> dict[str, dict[str, float | None]]:
    """Return the values by candidate and criterion."""
    scores: dict[str, dict[str, float | None]] = {}
    for row in table.to_pylist():
        scores.setdefault(row["candidate"], {})[row["criterion"]] = row["value"]
    return scores
