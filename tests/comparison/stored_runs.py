"""Write run directories with specified backtest errors, in the layout of docs/tables.md."""

import numpy as np
import pyarrow as pa
import yaml

from foreproof.storage.atomic import write_json, write_text
from foreproof.storage.parquet import open_batch_writer, write_table
from foreproof.storage.workspace import Workspace

_CUTOFF_STEP = 4


def generate_errors(seed, series_count=1, window_count=24, horizon=4):
    return np.random.default_rng(seed).standard_normal((series_count, window_count, horizon))


def write_run(
    directory, errors, scales=None, series_order=None, batch_size=3, first_cutoff=0, y_offset=0.0, params=None
):
    """`errors` maps each model to its scaled errors by series, window and step. The first model is chosen.

    `scales` has the MASE scales by series, or by series and window. A NaN error omits its row.
    """
    workspace, (series_count, window_count, _) = Workspace(directory), next(iter(errors.values())).shape
    scales = np.ones(series_count) if scales is None else scales
    scales = np.broadcast_to(scales.reshape(series_count, -1), (series_count, window_count))
    series_order = list(range(series_count) if series_order is None else series_order)
    batches = [
        pa.concat_tables(
            _build_rows(
                index, model, values[index] * scales[index, :, None], first_cutoff, y_offset, rank == 0
            )
            for rank, (model, values) in enumerate(errors.items())
            for index in series_order[start : start + batch_size]
        )
        for start in range(0, series_count, batch_size)
    ]
    with open_batch_writer(workspace.backtest, batches[0].schema) as write_batch:
        for table in (batches[0].schema.empty_table(), *batches):
            write_batch(table)
    # The order differs from the backtest's, so that only a join on keys gives the right scales.
    windows = [
        {
            "id": f"s{index}",
            "scheme": "expanding",
            "cutoff": first_cutoff + _CUTOFF_STEP * window,
            "scale": scale,
        }
        for (index, window), scale in np.ndenumerate(scales)
    ]
    write_table(workspace.get_interim_path("backtest", "windows"), pa.Table.from_pylist(windows[::-1]))
    scores = {model: {"mae": float(np.nanmean(np.abs(values)))} for model, values in errors.items()}
    write_json(workspace.scores, {"expanding": scores})
    write_text(workspace.params, yaml.safe_dump(params or {}))
    return workspace


def _build_rows(series_index, model, errors, first_cutoff, y_offset, is_chosen):
    window, step = np.nonzero(~np.isnan(errors))
    cutoff = first_cutoff + _CUTOFF_STEP * window
    y = series_index + y_offset + np.sqrt(cutoff + step + 1)
    point = y + errors[window, step]
    constants = {"id": f"s{series_index}", "model": model, "scheme": "expanding", "chosen": is_chosen}
    times = {"cutoff": cutoff, "time": cutoff + step + 1, "step": step + 1}
    values = {"y": y, "point": point, "lo_80": point - 1, "hi_80": point + 1}
    return pa.table({name: pa.repeat(value, len(y)) for name, value in constants.items()} | times | values)
