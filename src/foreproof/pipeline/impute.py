"""Fill each series' gaps in the last window, and mark the imputed values."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from foreproof.config.schema import Config
from foreproof.core.arrays import get_range, is_all_true
from foreproof.core.notices import Notice
from foreproof.core.series import ImputedSeries, SeriesBatch
from foreproof.execution.stage_context import StageBatch, StageContext
from foreproof.forecasting.base_forecasts import create_series_state
from foreproof.forecasting.fit_errors import FitFailure
from foreproof.forecasting.panel_source import get_source_column
from foreproof.forecasting.series_source import PanelTimeline, SeriesSource, build_series_sources
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.state_tables import build_imputed_table
from foreproof.preprocessing.structural_zeros import find_structural_zeros
from foreproof.storage.notice_table import NoticeWriter
from foreproof.storage.workspace import Workspace

_MIN_LONG_PERIOD = 52  # one cycle of a season this long has enough rows to estimate it
_MIN_MODEL_LENGTH = 4


def run(config: Config, workspace: Workspace) -> None:
    context = StageContext.open("impute", config, workspace)
    tasks = ((len(batch), (batch,)) for batch in context.source.iter_series_batches())
    batches = context.map_tasks(
        partial(_impute_and_discard_states, context.spec, context.source.timeline), tasks
    )
    with context.open_notices() as notices:
        context.write_batches(batches, notices)
        add_panel_notices(context, notices)


def _impute_and_discard_states(spec: ForecastSpec, timeline: PanelTimeline, batch: SeriesBatch) -> StageBatch:
    return impute_batch(spec, build_series_sources(batch, timeline))[1]


def impute_batch(spec: ForecastSpec, sources: list[SeriesSource]) -> tuple[list[SeriesState], StageBatch]:
    """Return the states as `restore_states` would, and the stage's output."""
    states, notices = [], list[Notice]()
    for source in sources:
        # The table keeps every future row, so that it serves any horizon.
        future_length = max(source.last_tick - source.final_cutoff, int(not source.observed_length))
        state = create_series_state(spec, source.get_training_series(source.get_final_window(future_length)))
        if isinstance(state, FitFailure):
            notices.append(Notice("skipped", f"No forecast: {state.cause}.", source.series.id))
            continue
        state.step_count = 0
        states.append(state)
        if len(state.series.y):
            if source.timeline.corrects_revisions:
                notices += _iter_revision_notices(source)
            notices += _iter_series_notices(spec, source, state.series)
    table = build_imputed_table({state.id: state.series for state in states}, spec.regressors)
    return states, StageBatch({"filled": table}, notices)


def add_panel_notices(context: StageContext, notices: NoticeWriter) -> None:
    notices.add_notices(_iter_lead_notices(context))


def _iter_series_notices(
    spec: ForecastSpec, source: SeriesSource, imputed: ImputedSeries
) -> Iterator[Notice]:
    series_id, length, skipped_count = source.series.id, len(imputed.y), 0
    if not is_all_true(imputed.observed):
        is_missing = np.isnan(source.regular.y[imputed.start - source.regular.start :][:length])
        # Only a tick that daylight saving skips has no row. It is not a gap in the data.
        missing_ticks = imputed.start + np.flatnonzero(is_missing)
        skipped_count = int((source.ticks[source.ticks.searchsorted(missing_ticks)] != missing_ticks).sum())
        if gap_count := len(missing_ticks) - skipped_count:
            message = f"Filled {gap_count:,} of {length - skipped_count:,} values ({spec.imputation.method})."
            yield Notice("imputed", message, series_id)
        if replaced_count := np.count_nonzero(~imputed.observed & ~is_missing):
            message = f"Replaced {replaced_count:,} outliers or ignored values in training."
            yield Notice("set-aside", message, series_id)
    minimum, maximum = get_range(imputed.y)
    if length < _MIN_MODEL_LENGTH:
        yield Notice("short", f"Too short for most models, with {length} values.", series_id)
    elif minimum == maximum:
        yield Notice("constant", f"Constant: every value is {imputed.y[0]:g}.", series_id)
    for period in () if spec.calendar.seasons_given else spec.calendar.seasons:
        if _MIN_LONG_PERIOD <= period <= length < 2 * int(period):
            message = (
                f"Some series are too short to test for a season of {period:g} steps, which takes two cycles."
            )
            yield Notice("untested-season", f"{message} If they have it, name it in dataset.seasons.")
    if minimum <= 0 and (zero_mask := find_structural_zeros(imputed, spec.calendar)) is not None:
        message = (
            f"Always zero at {zero_mask.sum()} of every {len(zero_mask)} steps, so those are forecast as "
            "zero."
        )
        yield Notice("closed", message, series_id)
    for index, name in enumerate(spec.regressors):
        if (gap_count := int(np.isnan(imputed.regressors[:length, index]).sum()) - skipped_count) > 0:
            yield Notice("imputed-regressor", f"Filled {gap_count:,} values of {name} (linear).", series_id)


def _iter_revision_notices(source: SeriesSource) -> Iterator[Notice]:
    reported_y, corrected_y = source.regular.y, source.get_known_rows(source.get_final_window(0)).y
    if len(rows := np.flatnonzero((corrected_y != reported_y) & ~np.isnan(reported_y))):
        message = (
            f"Recent reports are revised systematically, so {len(rows)} are corrected for training, the "
            "latest "
            f"from {reported_y[rows[-1]]:.6g} to {corrected_y[rows[-1]]:.6g} (see dataset.correct_revisions)."
        )
        yield Notice("revision-corrected", message, source.series.id)


def _iter_lead_notices(context: StageContext) -> Iterator[Notice]:
    """Yield a notice with each regressor's lead: the steps ahead for which the backtest reads it."""
    if not context.spec.regressors:
        return
    leads = np.array([source.leads for source in context.source.iter_series_sources()])
    for name, series_leads in zip(context.spec.regressors, leads.T, strict=True):
        minimum, maximum = int(series_leads.min()), int(series_leads.max())
        if context.config.effects.known is not None:
            description = (
                "is taken as known ahead for every step"
                if maximum
                else "is not known ahead, so it is forecast or left out"
            )
        elif maximum:
            max_lead_text = f"{maximum:,} step{'s' * (maximum != 1)}"
            lead_text = max_lead_text if minimum == maximum else f"{minimum:,} to {max_lead_text}, by series"
            description = (
                f"is taken as known ahead for {lead_text}, as far as its future rows go, in the backtest too"
            )
        else:
            description = "is not known ahead, as it has no future rows, so it is forecast or left out"
        column = get_source_column(name, context.config.dataset.regressors)
        yield Notice("regressor", f"The regressor {column} {description} (see effects.known).")
