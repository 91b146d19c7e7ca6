"""The size of revisions by age, for data that have vintages."""

from collections.abc import Iterator

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.series import Series
from foreproof.forecasting.revision_correction import get_maturity_age
from foreproof.forecasting.vintages import ReleaseSchedule, RevisionHistory
from foreproof.report.blocks import Block, Table, Text
from foreproof.report.formatting import format_count, format_precise_percent
from foreproof.report.stored_run import StoredRun
from foreproof.storage.parquet import read_batches
from foreproof.storage.series_table import iter_series_batches

_REVISION_AGES = (0, 1, 2, 3, 4, 6, 8, 14, 21, 28)


def build_revisions_section(run: StoredRun) -> Iterator[Block]:
    if not run.panel.has_vintages:
        return
    vintage_batches = read_batches(run.workspace.get_interim_path("ingest", "vintages"))
    releases = ReleaseSchedule.from_batches(vintage_batches, run.calendar)
    ages = [age for age in _REVISION_AGES if age <= get_maturity_age(run.calendar)]
    sums_by_age = np.zeros((len(ages), 5))
    for batch in iter_series_batches(run.workspace):
        for series in batch:
            if series.vintages and series.id not in run.total_ids:
                sums_by_age += _sum_revisions(run, series, releases, ages)
    rows = [
        [
            format_count(age, run.step_name) + " later" if age else "first report",
            format_precise_percent(difference / magnitude, is_signed=True),
            format_precise_percent(absolute_difference / magnitude),
            format_precise_percent(revised_count / value_count),
            f"{value_count:,.0f}",
        ]
        for age, (value_count, revised_count, difference, absolute_difference, magnitude) in zip(
            ages, sums_by_age, strict=True
        )
        if magnitude
    ]
    if not rows:
        yield Text("There are too few vintages to measure revisions.")
        return
    _, _, difference, absolute_difference, magnitude = sums_by_age[0]
    if magnitude:
        yield Text(
            f"First reports are revised by {format_precise_percent(absolute_difference / magnitude)} on "
            "average. "
            f"In total they were {format_precise_percent(abs(difference) / magnitude)} "
            f"{'below' if difference < 0 else 'above'} the latest values."
        )
    yield Text(f"Each backtest window trains on the values known at its time. {_describe_correction(run)}")
    header = ["as reported", "net difference", "absolute difference", "revised", "values"]
    yield Table("Reported values against the latest values", header, rows)


def _sum_revisions(run: StoredRun, series: Series, releases: ReleaseSchedule, ages: list[int]) -> Floats:
    """Return by age: the value count, revised count, summed and absolute difference, and latest magnitude."""
    ticks = run.calendar.to_ticks(series.time)
    # The latest release is excluded, since no later release can have revised its values.
    reported_y, rows = RevisionHistory(series).get_values_at_age(
        ticks, releases, np.arange(len(releases.as_of) - 1), np.array(ages)[:, None]
    )
    differences = reported_y - series.y[rows]
    terms = (
        np.ones_like(differences),
        differences != 0,
        differences,
        np.abs(differences),
        np.abs(series.y[rows]),
    )
    return np.column_stack([np.sum(term, axis=1, where=~np.isnan(differences)) for term in terms])


def _describe_correction(run: StoredRun) -> str:
    if not run.panel.corrects_revisions:
        return "The correction of recent values is turned off."
    corrected_series_count = run.read_notices("impute")["kind"].to_pylist().count("revision-corrected")
    if not corrected_series_count:
        return "No recent value is corrected, since the revisions have no consistent direction."
    scope_text = f" in {format_count(corrected_series_count, 'series')}" if run.is_panel else ""
    return f"The forecast corrects recent values for their expected revision{scope_text}."
