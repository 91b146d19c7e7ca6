"""Index the final forecast by series, and select the series that the summary sums."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.id_index import IdIndex
from foreproof.report.stored_run import StoredRun, iter_encoded_batches
from foreproof.scoring.paired_losses import find_run_starts


@dataclass(frozen=True)
class ForecastIndex:
    """The model counts, volumes and end times of the series that have a forecast."""

    series_count_by_model: Counter[str]
    series_ids: IdIndex
    volumes: Floats  # by series: the sum of the absolute mean forecasts
    summed_ids: IdIndex  # the largest group of summable series whose forecasts end at the same time
    other_end_count: int  # the summable series outside that group


def build_forecast_index(run: StoredRun) -> ForecastIndex:
    series_count_by_model, id_chunks, volumes, end_times = Counter[str](), [], [], []
    for ids, table in iter_encoded_batches(run.workspace.forecast, ["time", "model", "mean"]):
        starts = find_run_starts(ids.indices.to_numpy())
        last_rows = np.append(starts[1:], len(ids)) - 1
        id_chunks.append(ids.take(starts).cast(pa.string()))
        volumes.append(np.add.reduceat(np.abs(convert_to_floats(table["mean"])), starts))
        end_times.append(convert_to_integers(table["time"])[last_rows])
        series_count_by_model.update(table["model"].take(last_rows).to_pylist())
    series_ids, all_end_times = IdIndex.from_chunks(id_chunks), np.concatenate(end_times)
    is_summable = run.match_summable_ids(series_ids.ids)
    summed_ids, other_end_count = series_ids.ids[:1], 0
    if is_summable.any():
        times, series_counts = np.unique(all_end_times[is_summable], return_counts=True)
        end_time = times[series_counts == series_counts.max()][-1]
        summed_ids = series_ids.ids.filter(is_summable & (all_end_times == end_time))
        other_end_count = int(series_counts.sum() - series_counts.max())
    if run.grand_total_id is not None and run.grand_total_id in series_ids:
        summed_ids = [run.grand_total_id]
    return ForecastIndex(
        series_count_by_model, series_ids, np.concatenate(volumes), IdIndex(summed_ids), other_end_count
    )
