"""Fit each series' scale, trend, seasons and effects in the last window, and store what inverts them."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.execution.stage_context import StageBatch, StageContext, StateStep
from foreproof.forecasting.fit_errors import call_capturing_cause
from foreproof.forecasting.preprocessing_notices import iter_preprocessing_notices
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import DEFAULT_VARIANT, ForecastSpec
from foreproof.forecasting.state_tables import build_long_table, build_transform_row
from foreproof.storage.notice_table import NoticeWriter
from foreproof.storage.parquet import read_table
from foreproof.storage.schemas import TRANSFORMED, TRANSFORMS, build_table
from foreproof.storage.workspace import Workspace


def run(config: Config, workspace: Workspace) -> None:
    context = StageContext.open("transform", config, workspace)
    with context.open_notices() as notices:
        context.write_batches(context.map_states(create_step(context), "impute"), notices)
        add_panel_notices(context, notices)


def create_step(context: StageContext) -> StateStep:
    return partial(_transform_batch, context.spec)


def add_panel_notices(context: StageContext, notices: NoticeWriter) -> None:
    """Report the selected scales. Raise InputError if the default transform failed for every series."""
    power_counts = _count_powers(context.workspace)
    if (failure := notices.first_by_kind.get("failed-transform")) and not power_counts:
        raise InputError(f"{failure.id}: {failure.message}")
    if context.config.transform.scale == "auto":
        for power in sorted(set(power_counts) - {None}):
            scale = "log" if power == 0 else "square-root"
            message = f"transform.scale=auto put {power_counts[power]:,} series on the {scale} scale."
            notices.add_notices([Notice("scale", message)])


def _count_powers(workspace: Workspace) -> dict[Any, int]:
    """Return the number of series by the power of their default transform, which is None for no power."""
    table = read_table(workspace.get_interim_path("transform", "transforms"), ["variant", "power"])
    power_counts = table["power"].filter(pc.equal(table["variant"], DEFAULT_VARIANT)).value_counts()
    return {row["values"]: row["counts"] for row in power_counts.to_pylist()}


@np.errstate(all="ignore")
def _transform_batch(spec: ForecastSpec, states: list[SeriesState]) -> StageBatch:
    rows, ticks, values, notices = [], [], [], list[Notice]()

    def add_variant(state: SeriesState, variant: str) -> None:
        preprocessing, series = state.get_preprocessing(variant), state.get_context_series(variant).series
        rows.append(build_transform_row(state.id, variant, preprocessing))
        ticks.append(np.arange(series.start, series.start + len(series.y)))
        values.append(preprocessing.transform.apply(series.y, ticks[-1]))
        if variant == DEFAULT_VARIANT:
            notices.extend(iter_preprocessing_notices(state))

    for state in states:
        for variant in spec.transforms if len(state.series.y) else ():
            if (cause := call_capturing_cause(add_variant, state, variant)) is not None:
                notices.append(Notice("failed-transform", f"{cause}.", state.id))
    keys = [[row[0] for row in rows], [row[1] for row in rows]]
    transformed_table = build_long_table(keys, [ticks, values], TRANSFORMED)
    return StageBatch(
        {"transforms": build_table(rows, TRANSFORMS), "transformed": transformed_table}, notices
    )
