"""The table backtest/lessons: each series' postprocessor parameters at the end of the data."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.errors import InputError
from foreproof.postprocessing.postprocessor import PostprocessorParameters
from foreproof.postprocessing.window_forecasts import WindowForecasts
from foreproof.storage.schemas import WEIGHTS, get_lessons_schema


def build_parameter_table(
    series_ids: Sequence[str], model_names: Sequence[str], parameters: PostprocessorParameters
) -> pa.Table:
    """Return a row for each series and model, with a column for each parameter."""
    parameters = dict(sorted(parameters.items()))
    series_indices, model_indices = np.divmod(np.arange(len(series_ids) * len(model_names)), len(model_names))
    keys = pa.array(series_ids, pa.string()).take(series_indices), pa.array(model_names).take(model_indices)
    columns = [
        values.ravel()
        if values.shape[2] == 1
        else pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[2])
        for values in parameters.values()
    ]
    schema = get_lessons_schema({name: values.shape[2] for name, values in parameters.items()})
    return pa.table([*keys, *columns], schema=schema)


def parse_parameter_table(
    table: pa.Table, series_ids: Sequence[str], model_names: Sequence[str]
) -> PostprocessorParameters:
    """Return the parameters of `series_ids`. With no backtest the table is empty, and there are none."""
    if not len(table):
        return {}
    series_indices = pc.index_in(table["id"], pa.array(series_ids, pa.string()))
    model_indices = pc.index_in(table["model"], pa.array(model_names))
    if model_indices.null_count or len(table) != len(series_ids) * len(model_names):
        raise InputError("The backtest was run with other series or models. Run `dvc repro`.")
    table = table.take(np.lexsort((model_indices.to_numpy(), series_indices.to_numpy())))
    parameters = {}
    for name in table.column_names[2:]:
        column = table[name].combine_chunks()
        values = column if pa.types.is_floating(column.type) else column.flatten()
        parameters[name] = values.to_numpy(zero_copy_only=False).reshape(
            len(series_ids), len(model_names), -1
        )
    return parameters


def build_weight_table(
    series_ids: Sequence[str], model_names: Sequence[str], forecasts: WindowForecasts
) -> pa.Table:
    """Return the table forecast/weights. `forecasts` has one window for each series."""
    weights = forecasts.ensemble_weights * (forecasts.selected_models == len(model_names) - 1)
    series_indices, model_indices = np.nonzero(weights.T)
    keys = pa.array(series_ids, pa.string()).take(series_indices), pa.array(model_names).take(model_indices)
    return pa.table([*keys, weights[model_indices, series_indices]], schema=WEIGHTS)
