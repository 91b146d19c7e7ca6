"""Build each backtest scheme's leaderboard from the stored forecasts."""

from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.scoring.leaderboard import Leaderboard, rank_models
from foreproof.scoring.paired_losses import PairedLossAccumulator, WindowLosses, find_run_starts
from foreproof.storage.backtest_reader import (
    BacktestReader,
    WindowScales,
    get_dictionary_codes,
    match_dictionary_value,
)
from foreproof.storage.file_change_guard import read_file_signature
from foreproof.storage.workspace import Workspace

_COLUMNS = ["id", "model", "scheme", "cutoff", "time", "y", "point"]
_last_leaderboards: dict[Any, list[Leaderboard]] = {}


def build_leaderboards(workspace: Workspace) -> list[Leaderboard]:
    """Return one leaderboard for each scheme that has a window.

    The last result is cached, since `foreproof run` needs it for the report and then for the terminal.
    """
    backtest = BacktestReader(workspace)
    key = read_file_signature(workspace.backtest), repr(backtest.scores)
    if (leaderboards := _last_leaderboards.get(key)) is None:
        _last_leaderboards.clear()
        leaderboards = _last_leaderboards[key] = _compute_leaderboards(backtest)
    return list(leaderboards)


def _compute_leaderboards(backtest: BacktestReader) -> list[Leaderboard]:
    scores = {
        scheme: scores_by_model for scheme, scores_by_model in backtest.scores.items() if scores_by_model
    }
    scales = {scheme: backtest.read_scales(scheme) for scheme in scores}
    accumulators = {
        scheme: PairedLossAccumulator(len(scores_by_model)) for scheme, scores_by_model in scores.items()
    }
    for batch in backtest.iter_batches(_COLUMNS):
        for scheme, accumulator in accumulators.items():
            scheme_mask = match_dictionary_value(batch["scheme"], scheme)
            if scheme_mask.any():
                table = batch if scheme_mask.all() else batch.filter(scheme_mask)
                accumulator.add_windows(_compute_window_losses(table, list(scores[scheme]), scales[scheme]))
    return [
        rank_models(scheme, scores[scheme], accumulator, "mase" if scales[scheme].series_count else "mae")
        for scheme, accumulator in accumulators.items()
    ]


def _compute_window_losses(table: pa.Table, models: list[str], scales: WindowScales) -> WindowLosses:
    """Return each model's MASE in each window. One model's rows of one window must be contiguous."""
    series_ids, series_codes = get_dictionary_codes(table["id"])
    model_names, model_codes = get_dictionary_codes(table["model"])
    cutoff = convert_to_integers(table["cutoff"])
    starts = find_run_starts(model_codes, series_codes, cutoff)
    row_counts = np.diff(starts, append=len(table))
    mae = (
        np.add.reduceat(np.abs(convert_to_floats(table["point"]) - convert_to_floats(table["y"])), starts)
        / row_counts
    )

    cutoffs, cutoff_codes = np.unique(cutoff[starts], return_inverse=True)
    window_keys = series_codes[starts] * np.int64(len(cutoffs)) + cutoff_codes
    window_keys, window_indices = np.unique(window_keys, return_inverse=True)
    series_indices, cutoff_codes = np.divmod(window_keys, len(cutoffs))
    ends, window_sizes = np.full(len(window_keys), np.iinfo(np.int64).min), np.zeros_like(window_keys)
    np.maximum.at(ends, window_indices, convert_to_integers(table["time"])[starts + row_counts - 1])
    np.maximum.at(window_sizes, window_indices, row_counts)

    model_indices = np.array([models.index(name) if name in models else -1 for name in model_names])
    model_indices = model_indices[model_codes[starts]]
    is_complete = (model_indices >= 0) & (row_counts == window_sizes[window_indices]) & np.isfinite(mae)
    loss = np.full((len(models), len(window_keys)), np.nan)
    loss[model_indices[is_complete], window_indices[is_complete]] = mae[is_complete]
    if scales.series_count:  # a window with no scale is counted, and adds no loss
        scale = scales.get_scales(series_ids, series_indices, cutoffs[cutoff_codes])
        loss /= np.where(np.isnan(scale), np.inf, scale)
    return WindowLosses(series_indices, cutoffs[cutoff_codes], ends, loss)
