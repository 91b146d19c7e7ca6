"""One task of the backtest's first pass: read the cache, forecast the rest, and update the cache."""

from contextlib import closing
from dataclasses import dataclass, replace

from foreproof.backtest.batch_runner import BatchResult, BatchRunner
from foreproof.backtest.postprocessing_pass import PostprocessedBatch, PostprocessingPass
from foreproof.backtest.window_cache import WindowCache
from foreproof.backtest.windows import WindowPlanner
from foreproof.core.notices import Notice
from foreproof.core.series import SeriesBatch
from foreproof.postprocessing.pooled_errors import ErrorSummary


@dataclass(frozen=True)
class BasePassResult:
    summaries: dict[str, ErrorSummary]  # by scheme name
    notices: list[Notice]
    cached_bytes_per_series: float  # the mean size of a series' records in the window cache
    cache_error: str | None


@dataclass(frozen=True)
class BasePass:
    runner: BatchRunner
    cache: WindowCache
    postprocessing: PostprocessingPass  # the steps before the first that pools errors

    def run_batch(
        self, batch: SeriesBatch, planners: dict[str, WindowPlanner], uses_cache: bool
    ) -> tuple[BasePassResult, PostprocessedBatch]:
        runner, cached_bytes, cache_error = replace(self.runner, planners=planners), 0, None
        if uses_cache:
            result, cached_bytes, cache_error = self._run_with_cache(runner, batch)
        else:
            result = replace(runner, cached_models=frozenset()).run_batch(batch, {})
        summaries, postprocessed_batch = self.postprocessing.run_batch(PostprocessedBatch(result.schemes, {}))
        return BasePassResult(
            summaries, result.notices, cached_bytes / len(batch), cache_error
        ), postprocessed_batch

    def _run_with_cache(self, runner: BatchRunner, batch: SeriesBatch) -> tuple[BatchResult, int, str | None]:
        with closing(self.cache.connect()) as connection:
            records = connection.load_forecasts(batch.ids)
            result = runner.run_batch(batch, records)
            connection.save_forecasts(result.changed_records)
        return result, sum(map(len, (records | result.changed_records).values())), connection.error_message
