"""Scores by level of the hierarchy, and by aggregation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.backtest.score_tables import BatchScorer
from foreproof.core.arrays import Floats, Ints
from foreproof.core.columns import convert_to_floats
from foreproof.core.hierarchy_levels import LEVEL_COLUMN, list_level_names
from foreproof.core.model_names import RECONCILED, UNRECONCILED
from foreproof.core.series import PanelMetadata
from foreproof.scoring.metrics import ForecastErrors, compute_metric, expand_metric_names
from foreproof.storage.parquet import read_table
from foreproof.storage.schemas import build_table, get_bound_names, get_level_scores_schema
from foreproof.storage.series_table import read_series_keys
from foreproof.storage.workspace import Workspace

_AGGREGATION_METRICS = ("mae", "wape", "bias", "pinball", "coverage")


class WindowSums(NamedTuple):
    """The input of `LevelScoreAccumulator` for one batch in one scheme."""

    series_ids: list[str]
    series_indices: Ints  # by window, into `series_ids`
    sums: Floats  # by metric, then total and weight, then model and window


class LevelScoreAccumulator:
    def __init__(self, workspace: Workspace, metadata: PanelMetadata, scorer: BatchScorer) -> None:
        self._scorer, self._level_names = scorer, list_level_names(metadata.hierarchy_levels)
        keys = read_series_keys(workspace)
        level_indices = pc.index_in(keys[LEVEL_COLUMN], pa.array(self._level_names)).to_numpy()
        self._level_index_by_id = dict(zip(keys["id"].to_pylist(), level_indices.tolist(), strict=True))
        self._series_counts = np.bincount(level_indices, minlength=len(self._level_names))
        self._sums: dict[str, np.ndarray] = {}  # by scheme: level, metric, total and weight, model

    def add_batch(self, scheme_name: str, window_sums: WindowSums) -> None:
        level_indices = np.array([self._level_index_by_id[series_id] for series_id in window_sums.series_ids])
        shape = len(self._level_names), *window_sums.sums.shape[:-1]
        np.add.at(
            self._sums.setdefault(scheme_name, np.zeros(shape)),
            level_indices[window_sums.series_indices],
            np.moveaxis(window_sums.sums, -1, 0),
        )

    def build_table(self) -> pa.Table:
        scorer, rows = self._scorer, []
        models = scorer.published_models | {UNRECONCILED: scorer.model_names.index(UNRECONCILED)}
        for scheme_name, sums in self._sums.items():
            scores = sums[:, :, 0] / np.where(sums[:, :, 1] > 0, sums[:, :, 1], np.nan)
            for level_index, level_name in enumerate(self._level_names):
                for model, model_index in models.items():
                    if window_count := int(sums[level_index, scorer.metrics.index("mae"), 1, model_index]):
                        series_and_window_counts = self._series_counts[level_index], window_count
                        rows.append(
                            (
                                scheme_name,
                                level_name,
                                model,
                                *series_and_window_counts,
                                *scores[level_index, :, model_index],
                            )
                        )
        return build_table(rows, get_level_scores_schema(scorer.metrics))


def summarize_total_scores(workspace: Workspace, scheme_name: str, levels: Sequence[float]) -> dict[str, Any]:
    """Return the entries `levels` and `aggregations` of summary.json, if the backtest has scored any."""
    summary: dict[str, dict[str, Any]] = {}
    for row in _read_scheme_rows(workspace, "levels", scheme_name).to_pylist():
        scores = {name: value for name, value in row.items() if isinstance(value, int | float)}
        entry = summary.setdefault("levels", {}).setdefault(row["level"], {})
        if row["model"] == RECONCILED:
            entry.update(scores)
        elif row["model"] == UNRECONCILED and "mae" in scores:
            entry["unreconciled_mae"] = scores["mae"]
    table = _read_scheme_rows(workspace, "aggregations", scheme_name)
    for name in table["name"].unique().to_pylist() if len(table) else ():
        rows = table.filter(pc.equal(table["name"], name))
        summary.setdefault("aggregations", {})[name] = _score_aggregation(rows, tuple(levels))
    return summary


def _read_scheme_rows(workspace: Workspace, table_name: str, scheme_name: str) -> pa.Table:
    if not (path := workspace.get_interim_path("backtest", table_name)).exists():
        return pa.table({})
    table = read_table(path)
    return table.filter(pc.equal(table["scheme"], scheme_name))


def _score_aggregation(rows: pa.Table, levels: tuple[float, ...]) -> dict[str, float]:
    y, quantiles = (
        convert_to_floats(rows["y"]),
        np.array([convert_to_floats(rows[name]) for name in ("point", *get_bound_names(levels))]),
    )
    errors = ForecastErrors.from_quantiles(y, quantiles, levels, np.arange(len(y)), np.ones(len(y)))
    scores: dict[str, float] = {"rows": len(y)}
    for name in expand_metric_names(_AGGREGATION_METRICS, levels):
        totals, weights = compute_metric(name, errors)
        if weights.any():
            scores[name] = float(totals.sum() / weights.sum())
    if naive_mae := float(np.abs(convert_to_floats(rows["naive"]) - y).mean()):
        scores["skill"] = 1 - scores["mae"] / naive_mae
    return scores
