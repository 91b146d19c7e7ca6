"""Choose each single-series model's structure in the last window. Store diagnostics for a few series."""

from collections import defaultdict
from functools import partial

import numpy as np

from foreproof.config.schema import Config
from foreproof.core.notices import Notice
from foreproof.core.regular_series import get_tick_times
from foreproof.diagnostics import decomposition, evidence
from foreproof.diagnostics.settings import EvidenceSettings
from foreproof.execution.stage_context import StageBatch, StageContext, StateStep
from foreproof.forecasting.fit_errors import call_capturing_cause
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import DEFAULT_VARIANT, ForecastSpec, ModelSpec
from foreproof.forecasting.state_tables import encode_object
from foreproof.preprocessing.structural_zeros import fill_structural_zeros
from foreproof.storage.schemas import RowsByTable, build_table, get_identify_schemas
from foreproof.storage.workspace import Workspace


def run(config: Config, workspace: Workspace) -> None:
    context = StageContext.open("identify", config, workspace)
    with context.open_notices() as notices:
        context.write_batches(context.map_states(create_step(context), "transform"), notices)


def create_step(context: StageContext) -> StateStep:
    return partial(_identify_batch, context.spec, context.config.evidence, context.select_evidence_ids())


@np.errstate(all="ignore")
def _identify_batch(
    spec: ForecastSpec, settings: EvidenceSettings, evidence_ids: frozenset[str], states: list[SeriesState]
) -> StageBatch:
    rows: RowsByTable = defaultdict(list)
    notices, models = [], spec.get_series_models()
    for state in states:
        has_evidence = state.id in evidence_ids
        for model in models:
            if spec.model_variants[model.name] not in state.preprocessings:
                continue
            if (cause := call_capturing_cause(_add_structure, rows, state, model, has_evidence)) is not None:
                notices.append(Notice("failed-fit", f"{model.name} failed: {cause}", state.id, model.name))
        needs_diagnostics = has_evidence and DEFAULT_VARIANT in state.preprocessings
        if needs_diagnostics and (cause := call_capturing_cause(_add_diagnostics, rows, state, settings)):
            notices.append(Notice("no-evidence", f"Some evidence is missing: {cause}", state.id))
    schemas = get_identify_schemas(spec.calendar)
    return StageBatch({name: build_table(rows[name], schema) for name, schema in schemas.items()}, notices)


def _add_structure(rows: RowsByTable, state: SeriesState, model: ModelSpec, with_candidates: bool) -> None:
    is_member = state.is_member(model)
    if is_member or not model.is_optional:
        structure, series_model = state.identify(model), model.series_model
        del state.structures[model.name]  # `fit` skips a model whose row is not stored
        label = str(series_model.format_label(structure))
        rows["structures"].append((state.id, model.name, label, encode_object(structure), is_member))
        state.structures[model.name] = structure
        if with_candidates:
            candidates = series_model.list_candidates(state.get_model_input(model).history)
            rows["candidates"] += [(state.id, model.name, *candidate) for candidate in candidates]


def _add_diagnostics(rows: RowsByTable, state: SeriesState, settings: EvidenceSettings) -> None:
    """Tests and correlograms are on the transformed scale, and decompositions in the user's units."""
    series, calendar = state.repaired_series, state.spec.calendar
    preprocessing, y = state.get_preprocessing(), series.y[-evidence.MAX_ROW_COUNT :]
    ticks = np.arange(len(y)) + series.start + len(series.y) - len(y)
    transformed_y = preprocessing.transform.apply(
        fill_structural_zeros(series, calendar)[0].y[-len(y) :], ticks
    )
    rows["tests"] += [(state.id, *test_result) for test_result in evidence.run_unit_root_tests(transformed_y)]
    rows["correlograms"] += [
        (state.id, *correlogram_row)
        for correlogram_row in evidence.compute_correlograms(transformed_y, settings.lags)
    ]
    period = settings.period or round(min(preprocessing.seasons, default=1))
    times = get_tick_times(calendar, ticks).to_pylist()
    for method, *components in decomposition.compute_decompositions(
        y, period, settings.decomposition == "multiplicative"
    ):
        rows["decompositions"] += [
            (state.id, method, *row) for row in zip(times, y, *components, strict=True)
        ]
