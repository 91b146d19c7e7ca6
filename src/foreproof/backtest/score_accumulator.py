"""Sum one scheme's scores over the batches, for metrics/scores.json and summary.json."""

import numpy as np

from foreproof.backtest.score_tables import HEADLINE_METRICS, BatchScorer, ScoreSums
from foreproof.core.arrays import Floats
from foreproof.core.model_names import CHOSEN, NAIVE
from foreproof.scoring.metrics import expand_metric_names

# In the headline, these metrics exclude the series that are totals, to avoid double counting.
_METRICS_WITHOUT_TOTALS = ("wape", "bias")


class ScoreAccumulator:
    def __init__(self, scheme_name: str, scorer: BatchScorer) -> None:
        self._scheme_name, self._scorer = scheme_name, scorer
        self._sums = np.zeros((len(scorer.metrics), 2, len(scorer.model_names)))
        self._sums_without_totals = np.zeros(self._sums.shape[:2])  # of the delivered forecast
        self._window_count = self._row_count = self._digest = 0

    def add_batch(self, batch: ScoreSums) -> None:
        self._sums = _add_in_order(self._sums, batch.series_sums)
        delivered_sums = batch.series_sums[~batch.is_total, ..., self._scorer.model_names.index(CHOSEN)]
        self._sums_without_totals = _add_in_order(self._sums_without_totals, delivered_sums)
        self._window_count += batch.window_count
        self._row_count += batch.test_row_count
        self._digest += batch.test_row_digest

    def get_scores(self) -> dict[str, dict[str, float]]:
        """Return the requested metrics of each published model that has any."""
        models, metrics = self._scorer.published_models, self._scorer.requested_metrics
        return {
            name: scores
            for name, index in models.items()
            if (scores := self._compute_means(self._sums[..., index], metrics))
        }

    def get_headline(self) -> dict[str, str | float]:
        """Return the delivered forecast's metrics, row counts and digest."""
        names = self._scorer.model_names
        sums = self._sums[..., names.index(CHOSEN)].copy()
        metric_indices = [self._scorer.metrics.index(name) for name in _METRICS_WITHOUT_TOTALS]
        sums[metric_indices] = self._sums_without_totals[metric_indices]
        scores = self._compute_means(sums, expand_metric_names(HEADLINE_METRICS, self._scorer.levels))
        naive_mase = self._compute_means(self._sums[..., names.index(NAIVE)], ["mase"]).get("mase")
        if naive_mase and "mase" in scores:
            scores["skill"] = 1 - scores["mase"] / naive_mase
        digest = f"h{self._digest % 2**60:015x}"  # the letter keeps it from being parsed as a number
        count_fields = {"windows": self._window_count, "rows": self._row_count}
        return {"scheme": self._scheme_name, **count_fields, "digest": digest, **scores}

    def _compute_means(self, model_sums: Floats, metrics: list[str]) -> dict[str, float]:
        """`model_sums` has each metric's total and weight."""
        sums = dict(zip(self._scorer.metrics, model_sums.tolist(), strict=True))
        means = {name: sums[name][0] / sums[name][1] for name in metrics if sums[name][1]}
        return {name: mean for name, mean in means.items() if np.isfinite(mean)}


def _add_in_order(total: Floats, series_sums: Floats) -> Floats:
    """Add one series at a time, so that the rounding does not depend on the size of the batches."""
    return np.concatenate([total[None], series_sums]).cumsum(axis=0)[-1].copy()
