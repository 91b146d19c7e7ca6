"""Helpers that create a source, ingest it and inspect the result."""

import openpyxl
import pandas as pd
import pyarrow.compute as pc

from foreproof.core.columns import convert_to_integers
from foreproof.ingest.panel import ingest_source
from foreproof.ingest.settings import DatasetSettings


def run_ingest(source, **settings):
    return ingest_source(source, DatasetSettings(**settings))


def ingest_text(directory, text, **settings):
    path = directory / "data.csv"
    path.write_text(text, encoding="utf-8")
    return run_ingest(path, **settings)


def ingest_series(times, values=None, **settings):
    values = range(10, 10 + len(times)) if values is None else values
    return run_ingest(pd.DataFrame({"date": times, "y": values}), **settings)


def build_long_frame(times, values_by_label, label_column="shop"):
    """Return a frame with `date`, `y` and `label_column`, with a row for each time and label."""
    frames = [
        pd.DataFrame({"date": times, "y": values, label_column: label})
        for label, values in values_by_label.items()
    ]
    return pd.concat(frames, ignore_index=True)


def write_workbook(path, rows_by_sheet, isolated_cells=()):
    """Write the sheets, and a 1 at each (sheet name, cell reference) in `isolated_cells`."""
    workbook = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for name, reference in isolated_cells:
        workbook[name][reference] = 1
    workbook.save(path)
    return path


def get_times(result):
    return [result.panel.calendar.format_time(time) for time in convert_to_integers(result.table["time"])]


def get_values(result, series_id=None):
    table = result.table if series_id is None else result.table.filter(pc.field("id") == series_id)
    return table["y"].to_pylist()


def get_ids(result):
    return result.table["id"].unique().to_pylist()


def get_next_times(result, count):
    calendar, last_time = result.panel.calendar, int(convert_to_integers(result.table["time"])[-1])
    return [calendar.format_time(time) for time in calendar.get_following_times(last_time, count)]


def get_messages(result, kind):
    return " ".join(notice.message for notice in result.notices if notice.kind == kind)
