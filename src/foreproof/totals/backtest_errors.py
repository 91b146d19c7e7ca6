"""Normal scores from a stored backtest's intervals, for a run that stored none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.model_names import CHOSEN
from foreproof.core.quantiles import get_interval_probabilities, get_normal_scores, list_interval_levels
from foreproof.storage.parquet import TableReader
from foreproof.storage.schemas import get_bound_names
from foreproof.storage.workspace import Workspace
from foreproof.totals.dependence import WindowErrors
from foreproof.totals.marginals import compute_normal_scores
from foreproof.totals.temporal_dependence import compute_growth_exponents


def read_backtest_errors(
    workspace: Workspace, series_ids: pa.ChunkedArray, calendar: Calendar, scheme_name: str | None
) -> list[WindowErrors]:
    """Return the errors of the delivered forecast in the scheme `scheme_name`, in order of cutoff."""
    index_by_id, parts = {name: index for index, name in enumerate(series_ids.to_pylist())}, []
    with TableReader(workspace.backtest) as reader:
        levels = tuple(map(float, list_interval_levels(reader.schema.names)))
        grid = get_normal_scores((0.5, *get_interval_probabilities(levels)))
        names = [["point", *get_bound_names(levels)][index] for index in np.argsort(grid)]
        for table in reader.iter_batches(["id", "scheme", "cutoff", "step", "y", CHOSEN, *names]):
            table = table.filter(pc.and_(table[CHOSEN], pc.equal(table["scheme"], scheme_name)))
            quantiles = np.column_stack([convert_to_floats(table[name]) for name in names])
            ids = table["id"].combine_chunks().dictionary_encode()
            series_indices = np.array([index_by_id[name] for name in ids.dictionary.to_pylist()], np.int64)
            parts.append(
                (
                    series_indices[ids.indices.to_numpy()],
                    convert_to_integers(table["cutoff"]),
                    convert_to_integers(table["step"]) - 1,
                    compute_normal_scores(convert_to_floats(table["y"]), quantiles, np.sort(grid)),
                    quantiles[:, -1] - quantiles[:, 0],
                )
            )
    if not parts:
        return []
    series, cutoff_times, steps, *row_values = map(np.concatenate, zip(*parts, strict=True))
    times, time_indices = np.unique(cutoff_times, return_inverse=True)
    cutoffs, errors = calendar.to_ticks(times)[time_indices], []
    for cutoff in np.unique(cutoffs).tolist():
        rows = np.flatnonzero(cutoffs == cutoff)
        member_indices, columns = np.unique(series[rows], return_inverse=True)
        values = np.full((2, steps[rows].max() + 1, len(member_indices)), np.nan)
        values[:, steps[rows], columns] = [field_values[rows] for field_values in row_values]
        errors.append(WindowErrors(cutoff, member_indices, values[0], compute_growth_exponents(values[1])))
    return errors
