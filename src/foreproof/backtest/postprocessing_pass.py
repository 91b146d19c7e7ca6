"""One task of the backtest's postprocessing: some consecutive steps, on one batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from foreproof.backtest.batch_runner import SchemeResult
from foreproof.core.arrays import Ints
from foreproof.postprocessing.pooled_errors import ErrorSummary, PooledErrors
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.sequence import postprocess_history, postprocess_windows


@dataclass(frozen=True)
class PostprocessedBatch:
    schemes: dict[str, SchemeResult]  # after the last step, as the forecasts would have been delivered
    final_parameters: PostprocessorParameters  # fitted to all the errors of the first scheme

    @property
    def series_ids(self) -> list[str]:
        return next(iter(self.schemes.values())).errors.series_ids


@dataclass(frozen=True)
class PostprocessingPass:
    """Only the first of `steps` may pool errors. `next_step` begins the next pass."""

    steps: Sequence[Postprocessor]
    next_step: Postprocessor | None
    cutoffs: dict[str, Ints]  # the panel's distinct cutoffs, by scheme name
    pooled_errors: dict[str, PooledErrors] = field(default_factory=dict)  # by scheme name

    def apply_steps(self, batch: PostprocessedBatch) -> PostprocessedBatch:
        schemes, final_parameters = dict(batch.schemes), dict(batch.final_parameters)
        for step in self.steps:
            for index, (name, result) in enumerate(list(schemes.items())):
                pooled_errors = self.pooled_errors[name] if step.pooled_shape else None
                if complete_forecasts := result.complete:
                    forecasts, cutoff_times = complete_forecasts
                    complete_forecasts = (
                        postprocess_windows(step, pooled_errors, result.errors, forecasts),
                        cutoff_times,
                    )
                errors, parameters = postprocess_history(step, pooled_errors, result.errors)
                schemes[name] = replace(result, errors=errors, complete=complete_forecasts)
                if index == 0:
                    final_parameters |= parameters
        return PostprocessedBatch(schemes, final_parameters)

    def run_batch(self, batch: PostprocessedBatch) -> tuple[dict[str, ErrorSummary], PostprocessedBatch]:
        """Return each scheme's error summary for `next_step`, and the batch after `steps`."""
        batch, step = self.apply_steps(batch), self.next_step
        summaries = {
            name: step.summarize_errors(result.errors.select_known_errors(), self.cutoffs[name])
            for name, result in batch.schemes.items()
            if step
        }
        return summaries, batch
