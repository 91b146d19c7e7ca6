"""One series' diagnostics: decompositions, correlograms, effects, stationarity tests and candidates."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.report.blocks import Block, Image, Table, Text
from foreproof.report.figures.drawing import create_subplots, draw_line, draw_zero_line
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLUE, LIGHT_GREY, format_label
from foreproof.report.figures.ticks import configure_integer_axis, configure_time_axis
from foreproof.report.formatting import format_list, format_number, format_p_value
from foreproof.report.sections.candidates import build_candidates_table, draw_candidates
from foreproof.report.sections.provenance import is_calendar_effect
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import group_rows

_METHOD_LABELS = {"stl": "STL", "classical": "Classical"}
_DIFFERENCING_LABELS = ("no differencing", "one difference", "two differences")
_KPSS_P_VALUE_LIMITS = {0.01: "≤0.01", 0.1: "≥0.1"}  # the limits of the KPSS critical value table


def build_identification_section(run: StoredRun, series_id: str) -> Iterator[Block]:
    """The standard report draws only the STL decomposition, and one order's correlograms."""
    decompositions = run.read_interim_rows("identify", "decompositions", series_id)
    for method, table in group_rows(decompositions, "method").items():
        if run.is_full_detail or method == "stl":
            yield _draw_decomposition(run, method, table)
    test_table = run.read_interim_rows("identify", "tests", series_id)
    correlograms = group_rows(run.read_interim_rows("identify", "correlograms", series_id), "differences")
    stationary_orders = {
        order
        for order, table in group_rows(test_table, "differences").items()
        if False not in table["stationary"].to_pylist()
    }
    selected_order = min(stationary_orders & set(correlograms), default=max(correlograms, default=0))
    for order, table in correlograms.items():
        if run.is_full_detail or order == selected_order:
            yield _draw_correlograms(order, table)
    candidates = group_rows(run.read_interim_rows("identify", "candidates", series_id), "model")
    if run.is_full_detail:
        yield from (draw_candidates(model, table) for model, table in candidates.items() if len(table) > 1)
    for transform in run.read_interim_rows("transform", "transforms", series_id).to_pylist()[:1]:
        yield from _describe_transform(run, transform)
    if len(test_table):
        yield _build_stationarity_table(test_table)
    yield from (build_candidates_table(model, table) for model, table in candidates.items())


def _describe_transform(run: StoredRun, transform: dict[str, Any]) -> Iterator[Block]:
    power, seasons = transform["power"], transform["seasons"]
    scale_label = "the data's own scale"
    if power is not None:
        scale_label = f"the Box-Cox scale of power {power:.3g}" if power else "the log scale"
    period_sentence = f"Seasonal periods, in steps: {format_list(f'{period:.5g}' for period in seasons)}."
    yield Text(
        f"{period_sentence if seasons else 'No season was found.'} "
        f"The tests and correlograms are on {scale_label}"
        f"{', less a straight trend' * bool(transform['slope'])}."
    )
    if effects := json.loads(transform["effects"]):
        rows = [
            [
                name,
                _get_effect_kind(run, name),
                _format_effect(coefficient, power),
            ]
            for name, coefficient in effects.items()
        ]
        yield Table(f"Effects found, on {scale_label}", ["effect", "kind", "size"], rows, text_column_count=2)


def _get_effect_kind(run: StoredRun, name: str) -> str:
    if name in run.panel.regressors:
        return "regressor, per unit"
    return "calendar" if is_calendar_effect(run, name) else "regressor term"


def _format_effect(coefficient: float, power: float | None) -> str:
    """Return a percentage if `power` is 0 (the log scale) and `coefficient` is under 5 in magnitude."""
    if power == 0 and abs(coefficient) < 5:
        return format_number(100 * math.expm1(coefficient), 3) + "%"
    return format_number(coefficient, 3)


def _build_stationarity_table(test_table: pa.Table) -> Table:
    rows = [
        [
            str(test_row["differences"]),
            test_row["test"].upper(),
            format_number(test_row["statistic"], 5, 1),
            (test_row["test"] == "kpss" and _KPSS_P_VALUE_LIMITS.get(test_row["p_value"]))
            or format_p_value(test_row["p_value"]),
            {True: "yes", False: "no", None: "–"}[test_row["stationary"]],
        ]
        for test_row in test_table.to_pylist()
    ]
    header = ["d", "test", "statistic", "p", "stationary"]
    return Table("Is it stationary after d differences, at the 5% level?", header, rows, text_column_count=2)


def _draw_decomposition(run: StoredRun, method: str, table: pa.Table) -> Image:
    times, y = run.convert_column_to_axis(table["time"]), convert_to_floats(table["y"])
    components = {name: convert_to_floats(table[name]) for name in ("trend", "seasonal", "remainder")}
    is_additive = np.nanmax(np.abs(sum(components.values()) - y)) <= 1e-9 * np.abs(y).max()
    figure, subplots = create_subplots(3, 1, 3.5, sharex=True)
    for axes, (name, values) in zip(subplots, components.items(), strict=True):
        draw_line(axes, times, values, BLUE)
        axes.set_title(name)
        is_in_units = is_additive or name == "trend"
        axes.set_ylabel(format_label(run.short_target_label, "value", 10) if is_in_units else "factor")
    configure_time_axis(subplots[-1], times)
    operation_name = "sum" if is_additive else "product"
    caption = f"{_METHOD_LABELS[method]} decomposition. The series is the {operation_name} of these."
    return Image(f"decomposition-{method}", caption, render_png(figure, hspace=0.5))


def _draw_correlograms(difference_order: int, table: pa.Table) -> Image:
    lags, bound = convert_to_integers(table["lag"]), convert_to_floats(table["bound"])[0]
    figure, subplots = create_subplots(2, 1, 3.5, sharex=True)
    for axes, name in zip(subplots, ("acf", "pacf"), strict=True):
        axes.axhspan(-bound, bound, color=LIGHT_GREY, linewidth=0, zorder=0)
        axes.vlines(lags, 0, convert_to_floats(table[name]), BLUE, linewidth=min(140 / len(lags), 6))
        axes.set_ylabel(name.upper())
        draw_zero_line(axes)
    configure_integer_axis(subplots[-1], "lag, in steps")
    caption = (
        f"Correlation with earlier values, after {_DIFFERENCING_LABELS[difference_order]}. "
        "Bars within the grey band could be noise."
    )
    return Image(f"correlogram-{difference_order}", caption, render_png(figure, hspace=0.15))
