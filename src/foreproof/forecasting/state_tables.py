"""Convert the last window's state to and from the tables that one stage passes to the next."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from foreproof.core.arrays import expand_ranges
from foreproof.core.columns import convert_to_floats, convert_to_integers, encode_runs, iter_runs
from foreproof.core.errors import InputError
from foreproof.core.series import ImputedSeries
from foreproof.forecasting.series_preprocessing import Preprocessing
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.models.base import Parameters
from foreproof.models.forecaster import ModelArtifact
from foreproof.preprocessing.transform import Transform
from foreproof.storage.merge_join import SeriesCursor
from foreproof.storage.parquet import read_metadata, read_table, write_table
from foreproof.storage.schemas import ARTIFACTS, PARAMETERS, build_table, get_imputed_schema
from foreproof.storage.workspace import Workspace

_EMPTY_OBJECT = "{}"
_TABLE_BY_STAGE = {
    "impute": "filled",
    "transform": "transforms",
    "identify": "structures",
    "fit": "parameters",
}
ParametersByFit = dict[tuple[str, str], Parameters]  # by series id and model name
StateTables = dict[str, pa.Table]  # one batch's rows, by table name


class StateReader:
    """Streams the state tables of the stages up to `last_stage`, joined by series id."""

    def __init__(self, workspace: Workspace, last_stage: str) -> None:
        stages = list(_TABLE_BY_STAGE.items())[: list(_TABLE_BY_STAGE).index(last_stage) + 1]
        self._cursors = {
            name: SeriesCursor(workspace.get_interim_path(stage, name)) for stage, name in stages
        }

    def take_tables(self, series_ids: Sequence[str]) -> StateTables:
        return {name: cursor.take_rows(series_ids) for name, cursor in self._cursors.items()}


def migrate_forecast_spec(spec: ForecastSpec, workspace: Workspace) -> ForecastSpec:
    """Disable the steps that format 1 lacked, if it wrote the stored parameters."""
    if read_metadata(workspace.get_interim_path("transform", "transforms"))["format"] > 1:
        return spec
    imputation = spec.imputation.model_copy(update={"repairs": ()})
    return replace(
        spec,
        imputation=imputation,
        effects=spec.effects.model_copy(update={"event_noise": False, "unit_root": False}),
    )


def restore_states(spec: ForecastSpec, tables: StateTables) -> dict[str, SeriesState]:
    """Return the state of each series that was imputed, by id."""
    states = {
        name: SeriesState(spec, name, series) for name, series in _iter_imputed_series(tables["filled"])
    }
    for series_id, variant, *transform_values, seasons, effects in _iter_rows(tables.get("transforms")):
        preprocessing = Preprocessing(Transform(*transform_values), tuple(seasons), _decode_object(effects))
        states[series_id].preprocessings[variant] = preprocessing
    for series_id, model_name, _, structure, is_member in _iter_rows(tables.get("structures")):
        states[series_id].structures[model_name] = _decode_object(structure)
        states[series_id].memberships[model_name] = is_member
    for series_id, model_name, parameters in (
        _iter_parameters(tables["parameters"]) if "parameters" in tables else ()
    ):
        states[series_id].parameters[model_name] = parameters
    return states


def encode_object(values: dict[str, Any]) -> str:
    """Return `values` as JSON. Most are empty, and then the encoder's overhead is avoided."""
    return json.dumps(values) if values else _EMPTY_OBJECT


def _decode_object(text: str) -> dict[str, Any]:
    return {} if text == _EMPTY_OBJECT else from_json(text)


def build_transform_row(series_id: str, variant: str, preprocessing: Preprocessing) -> tuple[Any, ...]:
    transform_values = vars(preprocessing.transform).values()
    return series_id, variant, *transform_values, preprocessing.seasons, encode_object(preprocessing.effects)


def build_model_parameter_table(parameters: ParametersByFit) -> pa.Table:
    """A model without parameters has one row with no name, unlike a failed fit."""
    names: list[str | None] = []
    values: list[float] = []
    for fit_parameters in parameters.values():
        names += fit_parameters or (None,)
        values += fit_parameters.values() or (math.nan,)
    key_indices = np.arange(len(parameters)).repeat(
        [len(fit_parameters) or 1 for fit_parameters in parameters.values()]
    )
    keys = (pa.array([key[index] for key in parameters], pa.string()).take(key_indices) for index in range(2))
    value_array = pa.array(np.array(values, np.float64), from_pandas=True)
    return pa.table([*keys, pa.array(names, pa.string()), value_array], schema=PARAMETERS)


def _iter_parameters(table: pa.Table) -> Iterator[tuple[str, str, Parameters]]:
    """Invert `build_model_parameter_table`."""
    offsets = np.union1d(encode_runs(table["id"])[1], encode_runs(table["model"])[1])
    names, values = table["name"].to_pylist(), convert_to_floats(table["value"]).tolist()
    keys = _iter_rows(table.select(["id", "model"]).take(offsets[:-1]))
    for (series_id, model_name), (start, stop) in zip(keys, pairwise(offsets.tolist()), strict=True):
        pairs = zip(names[start:stop], values[start:stop], strict=True)
        yield series_id, model_name, {} if names[start] is None else dict(pairs)


def build_long_table(
    keys: Sequence[Sequence[str]], columns: Sequence[Sequence[np.ndarray]], schema: pa.Schema
) -> pa.Table:
    """Concatenate each column's arrays, and repeat each value of `keys` along its array."""
    if not columns[0]:
        return schema.empty_table()
    key_indices = np.arange(len(columns[0])).repeat([len(array) for array in columns[0]])
    key_arrays = [pa.array(values, pa.string()).take(key_indices) for values in keys]
    return pa.table([*key_arrays, *map(np.concatenate, columns)], schema=schema)


def build_imputed_table(series_by_id: dict[str, ImputedSeries], regressor_names: tuple[str, ...]) -> pa.Table:
    """Rows after the training values, where `y` is NaN, hold the regressors that are known ahead."""
    schema, panel = get_imputed_schema(regressor_names), list(series_by_id.values())
    if not panel:
        return schema.empty_table()
    starts, lengths, row_counts = np.array(
        [(series.start, len(series.y), len(series.regressors)) for series in panel]
    ).T
    series_indices, offsets = expand_ranges(row_counts)
    is_training_row = offsets < lengths[series_indices]
    y, observed = np.full(len(offsets), np.nan), np.zeros(len(offsets), dtype=bool)
    y[is_training_row] = np.concatenate([series.y for series in panel])
    observed[is_training_row] = np.concatenate([series.observed for series in panel])
    regressors = np.concatenate([series.regressors for series in panel]).T.copy()
    ids = pa.array(list(series_by_id), pa.string()).take(series_indices)
    return pa.table([ids, starts[series_indices] + offsets, y, observed, *regressors], schema=schema)


def _iter_imputed_series(table: pa.Table) -> Iterator[tuple[str, ImputedSeries]]:
    ticks, y, observed = (
        convert_to_integers(table["tick"]),
        convert_to_floats(table["y"]),
        np.array(table["observed"].to_numpy()),
    )
    regressors = np.column_stack([np.empty((len(y), 0)), *map(convert_to_floats, table.columns[4:])])
    for series_id, rows in iter_runs(table["id"]):
        training_rows = rows
        if math.isnan(y.item(rows.stop - 1)):
            training_rows = slice(rows.start, rows.stop - np.count_nonzero(np.isnan(y[rows])))
        start = ticks.item(rows.start)
        yield series_id, ImputedSeries(start, y[training_rows], observed[training_rows], regressors[rows])


def write_artifacts(path: Path, artifacts: Mapping[str, ModelArtifact]) -> None:
    """An artifact without files has one row with no name, unlike a failed fit."""
    rows = [
        (model_name, artifact.digest, *file)
        for model_name, artifact in artifacts.items()
        for file in list[tuple[Any, Any]](artifact.files.items()) or [(None, None)]
    ]
    write_table(path, build_table(rows, ARTIFACTS))


def read_artifacts(path: Path) -> dict[str, ModelArtifact]:
    files: dict[tuple[str, str], dict[str, bytes]] = {}
    for model_name, digest, name, content in _iter_rows(read_table(path)):
        files.setdefault((model_name, digest), {}).update({} if name is None else {name: content})
    artifacts = {key: ModelArtifact(content) for key, content in files.items()}
    if any(artifact.digest != digest for (_, digest), artifact in artifacts.items()):
        raise InputError(f"{path} does not match its digests. Run `dvc repro` or `foreproof run` again.")
    return {model_name: artifact for (model_name, _), artifact in artifacts.items()}


def _iter_rows(table: pa.Table | None) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in ([] if table is None else table.columns)), strict=True)
