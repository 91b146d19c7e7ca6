"""Read later observations with the dataset settings of an issued forecast."""

from contextlib import suppress
from typing import Any

import pandas as pd

from foreproof.core.errors import InputError
from foreproof.core.series import PanelMetadata
from foreproof.ingest.panel import ingest_source
from foreproof.ingest.settings import DatasetSettings
from foreproof.monitoring.scored_forecast import convert_to_frame


def read_actuals(source: Any, settings: DatasetSettings, metadata: PanelMetadata) -> pd.DataFrame:
    """Return `id`, `time` and `y` for each observed value. `source` is a path or a table."""
    # dataset.end would exclude the later rows, and the regressors need not be in the file.
    settings = settings.model_copy(update={"end": None, "regressors": ()})
    dataset = None
    with suppress(InputError):
        dataset = ingest_source(source, settings)
    if dataset is None or _describe_layout(dataset.panel) != _describe_layout(metadata):
        # A file of only the newest rows may be too short to infer its frequency or target from.
        freq = metadata.calendar.freq if metadata.calendar.is_dated else None
        inferred_settings = {"freq": settings.freq or freq, "target": settings.target or metadata.target}
        dataset = ingest_source(source, settings.model_copy(update=inferred_settings))
    if _describe_layout(dataset.panel) != _describe_layout(metadata):
        raise InputError(
            f"The actual values are {_describe_layout(dataset.panel)}, but the forecast is of "
            f"{_describe_layout(metadata)}. Pass data in the layout of the forecast's input."
        )
    return convert_to_frame(dataset.table.select(["id", "time", "y"])).dropna()


def _describe_layout(metadata: PanelMetadata) -> str:
    calendar = metadata.calendar
    return f"{metadata.target!r} at the frequency {calendar.freq}" + " with a time zone" * bool(
        calendar.timezone
    )
