"""Score one batch's postprocessed windows, and build its rows of the backtest's tables."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.backtest.batch_runner import SchemeResult
from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.model_names import BEST, CHOSEN, ENSEMBLE, RECONCILED, UNRECONCILED
from foreproof.core.series import PanelMetadata
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec
from foreproof.postprocessing.selection import resolve_model_name
from foreproof.scoring.metrics import TRANSFORMED_SUFFIX, compute_metric, expand_metric_names
from foreproof.storage.schemas import get_backtest_schema, get_scores_schema, get_windows_schema

HEADLINE_METRICS = ("mae", "rmse", "smape", "mase", "wape", "bias", "coverage")


@dataclass(frozen=True)
class ScoreSums:
    """The input of `ScoreAccumulator` for one batch in one scheme."""

    series_sums: Floats  # by series that has a window, metric, total and weight, and model
    is_total: Bools  # by series that has a window
    window_count: int
    test_row_count: int
    test_row_digest: int  # a sum over series, so that neither their order nor the batches change it


@dataclass(frozen=True)
class ScoredBatch:
    """The tables are sorted by series."""

    rows: pa.Table
    windows: pa.Table
    series_scores: pa.Table
    window_sums: Floats  # by metric, then total and weight, then model and window
    sums: ScoreSums


class BatchScorer:
    def __init__(
        self,
        spec: ForecastSpec,
        settings: ForecastSettings,
        metrics: tuple[str, ...],
        metadata: PanelMetadata,
    ) -> None:
        is_reconciled, self._total_ids = bool(metadata.hierarchy_levels), frozenset(metadata.total_ids)
        self.levels, self.requested_model = settings.levels, resolve_model_name(spec.models, settings.model)
        self.requested_metrics = expand_metric_names(metrics, self.levels)
        self.metrics = expand_metric_names(metrics + HEADLINE_METRICS, self.levels)
        self.model_names = [*spec.models, ENSEMBLE, *(UNRECONCILED, RECONCILED) * is_reconciled, CHOSEN]
        # Each model that the tables show, with its index in `model_names`.
        self.published_models = {name: index for index, name in enumerate(spec.models)}
        if sum(model.is_listed for model in spec.models.values()) > 1 or self.requested_model in (
            ENSEMBLE,
            BEST,
        ):
            self.published_models[ENSEMBLE] = self.model_names.index(ENSEMBLE)
        if self.requested_model == BEST:
            self.published_models[BEST] = self.model_names.index(UNRECONCILED if is_reconciled else CHOSEN)
        if is_reconciled:
            self.published_models[RECONCILED] = self.model_names.index(RECONCILED)
        self.rows_schema = get_backtest_schema(spec.calendar, self.levels)
        self.windows_schema = get_windows_schema(spec.calendar)
        self.scores_schema = get_scores_schema(self.metrics)

    def score_batch(self, scheme_name: str, result: SchemeResult) -> ScoredBatch:
        errors, forecasts = result.errors, result.errors.forecasts
        selected_models = forecasts.selected_models[forecasts.window_indices]
        quantiles = _append_selected_model(errors.get_quantiles(self.levels), selected_models)
        mean = _append_selected_model(forecasts.mean[:, None], selected_models)[:, 0]
        errors_by_scale = {
            is_transformed: errors.build_errors(quantiles, self.levels, is_transformed)
            for is_transformed in {name.endswith(TRANSFORMED_SUFFIX) for name in self.metrics}
        }
        window_sums = np.array(
            [
                compute_metric(name, errors_by_scale[name.endswith(TRANSFORMED_SUFFIX)])
                for name in self.metrics
            ]
        )
        ids = pa.array(errors.series_ids, pa.string()).take(forecasts.windows["series_index"])
        scales = pa.array(forecasts.windows["scale"].copy(), from_pandas=True)
        window_columns = [ids, pa.repeat(scheme_name, len(ids)), *result.edge_times.T.copy(), scales]
        first_windows = np.flatnonzero(np.diff(forecasts.windows["series_index"], prepend=-1))
        series_sums = np.add.reduceat(window_sums, first_windows, axis=-1)
        is_total = np.array([series_id in self._total_ids for series_id in errors.series_ids], bool)
        return ScoredBatch(
            self._build_rows(scheme_name, ids, result, quantiles, mean),
            pa.table(window_columns, schema=self.windows_schema),
            self._build_series_scores(scheme_name, ids, result, mean, first_windows, series_sums),
            window_sums,
            ScoreSums(
                np.moveaxis(series_sums, -1, 0),
                is_total[forecasts.windows["series_index"][first_windows]],
                len(ids),
                len(errors.y),
                _compute_test_row_digest(result),
            ),
        )

    def _build_rows(
        self, scheme_name: str, ids: pa.Array, result: SchemeResult, quantiles: Floats, mean: Floats
    ) -> pa.Table:
        forecasts, model_indices = result.errors.forecasts, np.array(list(self.published_models.values()))
        published_indices, rows = np.nonzero(~np.isnan(mean[model_indices]))
        order = np.argsort(forecasts.windows["series_index"][forecasts.window_indices][rows], kind="stable")
        published_indices, rows = published_indices[order], rows[order]
        row_models, window_indices = model_indices[published_indices], forecasts.window_indices[rows]
        is_best = self.requested_model == BEST and RECONCILED not in self.published_models
        is_chosen = row_models == (
            self.published_models[BEST] if is_best else forecasts.selected_models[window_indices]
        )
        key_columns = [
            ids.take(window_indices),
            pa.array(list(self.published_models)).take(published_indices),
            pa.repeat(scheme_name, len(rows)),
        ]
        steps = forecasts.ticks[rows] - forecasts.windows["cutoff"][window_indices]
        time_columns = [result.edge_times[window_indices, 1], result.row_times[rows], steps]
        quantile_columns = [quantiles[row_models, level, rows] for level in range(quantiles.shape[1])]
        return pa.table(
            [
                *key_columns,
                *time_columns,
                result.errors.y[rows],
                *quantile_columns,
                is_chosen,
                mean[row_models, rows],
            ],
            schema=self.rows_schema,
        )

    def _build_series_scores(
        self,
        scheme_name: str,
        ids: pa.Array,
        result: SchemeResult,
        mean: Floats,
        first_windows: Ints,
        sums: Floats,
    ) -> pa.Table:
        """`first_windows` has each series' first window, and the last axis of `sums` is the series."""
        forecasts, models = (
            result.errors.forecasts,
            self.published_models | {CHOSEN: self.model_names.index(CHOSEN)},
        )
        model_indices = list(models.values())
        is_available = ~np.isnan(mean[:, forecasts.window_starts][model_indices])
        window_counts = np.add.reduceat(is_available * 1, first_windows, axis=-1)
        series_indices, published_indices = np.nonzero(window_counts.T)
        series_sums = sums[:, :, np.array(model_indices)[published_indices], series_indices]
        scores = [
            pa.array(total / np.where(weight > 0, weight, 1), mask=weight == 0)
            for total, weight in series_sums
        ]
        key_columns = [
            ids.take(first_windows[series_indices]),
            pa.repeat(scheme_name, len(published_indices)),
            pa.array(list(models)).take(published_indices),
        ]
        return pa.table(
            [*key_columns, window_counts[published_indices, series_indices], *scores],
            schema=self.scores_schema,
        )


def _append_selected_model(values: Floats, selected_models: Ints) -> Floats:
    """`values` is by model, level and row. `selected_models` is each row's model index, or -1."""
    selected_values = np.where(
        selected_models >= 0, values[selected_models, :, np.arange(len(selected_models))].T, np.nan
    )
    return np.concatenate([values, selected_values[None]])


def _compute_test_row_digest(result: SchemeResult) -> int:
    errors, window_indices = result.errors, result.errors.forecasts.window_indices
    series_indices = errors.forecasts.windows["series_index"][window_indices]
    rows = np.column_stack([result.edge_times[window_indices, 1], result.row_times, errors.y.view(np.int64)])
    rows_by_series = np.split(rows, np.searchsorted(series_indices, np.arange(1, len(errors.series_ids))))
    return sum(
        int.from_bytes(hashlib.sha256(series_id.encode() + series_rows.tobytes()).digest()[:8])
        for series_id, series_rows in zip(errors.series_ids, rows_by_series, strict=True)
        if len(series_rows)
    )
