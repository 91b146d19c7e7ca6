"""Joint sample paths of a stored run's forecast."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from foreproof.config.schema import Config
from foreproof.core.arrays import Floats
from foreproof.core.errors import InputError
from foreproof.execution.stage_context import MAX_FORECAST_ROWS, StageContext
from foreproof.execution.thread_limit import limit_threads
from foreproof.prediction.joint_forecast import FinalJointForecaster
from foreproof.prediction.stored_forecast import iter_marginal_forecasts
from foreproof.storage.workspace import Workspace
from foreproof.totals.joint_distribution import PATH_COUNT
from foreproof.totals.joint_forecaster import JointWindow


def draw_sample_paths(config: Config, workspace: Workspace, path_count: int, seed: int) -> pa.Table:
    """Return a row for each series, path and step. A larger `path_count` keeps the earlier paths."""
    context = StageContext.open("predict", config, workspace)
    joint_forecaster = FinalJointForecaster(context, has_aggregations=False)
    horizon, collector, tables = joint_forecaster.run_horizon, joint_forecaster.create_collector(), []
    if path_count * horizon * context.metadata.series_count > MAX_FORECAST_ROWS:
        raise InputError(
            f"{path_count:,} paths are past the limit of {MAX_FORECAST_ROWS:,} rows. Lower path_count."
        )
    for result in iter_marginal_forecasts(context, horizon, keeps_sections=True):
        collector.add_batch(result.sections, result.batch_size)
    for window in joint_forecaster.build_windows(collector):
        times, steps = joint_forecaster.get_times(window.section, horizon)
        with limit_threads():
            values = np.concatenate(list(_iter_blocks(joint_forecaster, window, path_count, seed)), axis=1)[
                :, :, steps
            ]
        series_indices, path_indices, rows = np.indices(values.shape, np.int32).reshape(3, -1)
        columns = {
            "id": joint_forecaster.keys["id"].take(window.section.series_indices).take(series_indices),
            "path": path_indices.astype(np.int64),
            "time": pa.array(times[rows], context.metadata.calendar.time_type),
            "value": values.ravel(),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _iter_blocks(
    joint_forecaster: FinalJointForecaster, window: JointWindow, path_count: int, seed: int
) -> Iterator[Floats]:
    """Yield values by series, path and step. Each block is drawn in full, to match its moments."""
    distribution = joint_forecaster.forecaster.fit_distribution(
        window, joint_forecaster.run_horizon, needs_correlation=True
    )
    for block_index, first_path in enumerate(range(0, path_count, PATH_COUNT)):
        samples = distribution.iter_samples(PATH_COUNT, (seed, block_index))
        yield np.stack(
            [step_samples[:, : path_count - first_path].copy() for step_samples in samples], axis=-1
        )
