"""An interval for the sum of a panel's forecasts, for a run whose hierarchy has no total level."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.id_index import IdIndex
from foreproof.postprocessing.error_history import END_OF_DATA
from foreproof.report.stored_run import StoredRun, iter_encoded_batches
from foreproof.report.tables import select_displayed_levels
from foreproof.storage.parquet import TableReader
from foreproof.totals.backtest_errors import read_backtest_errors
from foreproof.totals.dependence import DependenceEstimator

_MAX_SERIES_COUNT = 20_000  # the errors of all series are held in memory


@dataclass(frozen=True)
class TotalInterval:
    level: str  # as formatted in the column names, such as "95"
    lower: Floats  # by step
    upper: Floats


def compute_total_interval(run: StoredRun, series_ids: IdIndex, times: Ints) -> TotalInterval | None:
    """Combine the distances from mean to bound as standard deviations, with their errors' correlation.

    That is exact for normal errors and for perfectly correlated ones. Return None if there is no backtest,
    or the panel has more than _MAX_SERIES_COUNT series.
    """
    if not run.backtest_summary or run.panel.series_count > _MAX_SERIES_COUNT:
        return None
    with TableReader(run.workspace.forecast) as reader:
        level = select_displayed_levels(reader.schema.names)[-1]
    all_ids = run.series_ids.ids
    errors = read_backtest_errors(run.workspace, all_ids, run.calendar, run.backtest_summary["scheme"])
    estimator = DependenceEstimator(len(all_ids), errors)
    estimator.advance_to_cutoff(END_OF_DATA)
    indices = run.series_ids.find_indices(series_ids.ids)
    correlation = estimator.build_error_sample(indices).shrink_to_equicorrelation()
    mean, distances = np.zeros(len(times)), np.zeros((2, len(times), len(indices)))
    for ids, table in iter_encoded_batches(
        run.workspace.forecast, ["time", "mean", f"lo_{level}", f"hi_{level}"]
    ):
        series_indices = series_ids.find_indices(ids.dictionary)[ids.indices.to_numpy()]
        row_times = convert_to_integers(table["time"])
        values = np.array([convert_to_floats(column) for column in table.columns[1:]])
        row_mask = (series_indices >= 0) & np.isin(row_times, times)
        step_indices = np.searchsorted(times, row_times[row_mask])
        mean += np.bincount(step_indices, values[0, row_mask], len(times))
        distances[:, step_indices, series_indices[row_mask]] = values[1:, row_mask] - values[0, row_mask]
    variances = ((distances @ correlation.loadings) ** 2).sum(
        axis=-1
    ) + distances**2 @ correlation.specific_variances
    return TotalInterval(level, mean - np.sqrt(variances[0]), mean + np.sqrt(variances[1]))
