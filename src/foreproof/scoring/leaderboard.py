"""Rank one scheme's models, and test each against naive and against the best."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from math import inf

from foreproof.core.model_names import NAIVE
from foreproof.scoring.paired_losses import PairedLossAccumulator
from foreproof.scoring.significance import (
    ALPHA,
    MORE_WINDOWS_ADVICE,
    LossDifference,
    adjust_holm,
    estimate_loss_difference,
)

ModelPair = tuple[int, int]  # model indices, in ascending order


class Significance(StrEnum):
    """The result of testing a model against a reference model. The value is the leaderboard's label."""

    BETTER = "better"
    WORSE = "worse"
    NOT_SIGNIFICANT = "unclear"
    UNDERPOWERED = "few windows"


@dataclass(frozen=True)
class LeaderboardRow:
    model: str
    scores: dict[str, float]
    series_count: int
    window_count: int
    skill: float | None  # 1 minus the ratio of its MASE to naive's, on their common windows
    against_naive: Significance | None  # None for naive, and if there is no naive
    against_best: Significance | None  # None for the best model


@dataclass(frozen=True)
class Leaderboard:
    scheme: str
    window_count: int  # summed over the series
    note: str
    rows: tuple[LeaderboardRow, ...]  # best first
    metric: str  # the loss that ranks the models: mase, or mae if no window has a scale


class _HolmFamily:
    """Paired tests whose family-wise error rate is ALPHA."""

    def __init__(self, differences: Mapping[ModelPair, LossDifference]) -> None:
        self._differences = differences
        p_values = {
            pair: difference.p_value
            for pair, difference in differences.items()
            if difference.p_value is not None
        }
        self._adjusted_p_values = dict(zip(p_values, adjust_holm(list(p_values.values())), strict=True))

    def get_significance(self, model_index: int, reference_index: int) -> Significance | None:
        if model_index == reference_index:
            return None
        pair = min(model_index, reference_index), max(model_index, reference_index)
        difference = self._differences.get(pair)
        if difference and self._adjusted_p_values.get(pair, 1.0) < ALPHA:
            is_better = (difference.base < difference.other) == (model_index < reference_index)
            return Significance.BETTER if is_better else Significance.WORSE
        if difference is None or difference.is_underpowered:
            return Significance.UNDERPOWERED
        return Significance.NOT_SIGNIFICANT


def rank_models(
    scheme: str, scores: Mapping[str, dict[str, float]], accumulator: PairedLossAccumulator, metric: str
) -> Leaderboard:
    """`accumulator` holds the losses of the models of `scores`, in the same order."""
    models = list(scores)
    indices, naive_index = range(len(models)), models.index(NAIVE) if NAIVE in models else None
    differences = {
        pair: estimate_loss_difference(paired_losses)
        for pair in combinations(indices, 2)
        if (paired_losses := accumulator.get_paired_losses(*pair))
    }
    # Naive is fixed in advance. The best model is selected on these losses, so its family is every pair.
    naive_family = _HolmFamily(
        {pair: difference for pair, difference in differences.items() if naive_index in pair}
    )
    all_pairs_family = _HolmFamily(differences)
    skills = [_compute_skills(accumulator, naive_index, index) for index in indices]
    # Sort by the lower of the two skills, so that a model with few, low-error windows cannot rank first.
    sort_keys = [min(skills[index], default=0.0 if index == naive_index else -inf) for index in indices]
    order = sorted(indices, key=lambda index: -sort_keys[index])
    rows = [
        LeaderboardRow(
            model=models[index],
            scores=scores[models[index]],
            series_count=int(accumulator.series_counts[index, index]),
            window_count=_count_windows(accumulator, index),
            skill=skills[index][0] if skills[index] and metric == "mase" else None,
            against_naive=None if naive_index is None else naive_family.get_significance(index, naive_index),
            against_best=all_pairs_family.get_significance(index, order[0]),
        )
        for index in order
    ]
    window_count = max((row.window_count for row in rows), default=0)
    sentences = [
        *_describe_tests(rows, list(differences.values())),
        *_describe_missing_windows(rows, window_count),
    ]
    return Leaderboard(scheme, window_count, " ".join(sentences), tuple(rows), metric)


def _count_windows(accumulator: PairedLossAccumulator, model_index: int) -> int:
    losses = accumulator.get_paired_losses(model_index, model_index)
    return int(losses.window_counts.sum()) if losses else 0


def _compute_skills(
    accumulator: PairedLossAccumulator, naive_index: int | None, model_index: int
) -> tuple[float, ...]:
    """Return the skill on the model's windows and on all of naive's, or () if naive has no loss there."""
    if naive_index is None:
        return ()
    paired_losses = accumulator.get_paired_losses(naive_index, model_index)
    if not paired_losses or not paired_losses.base.any():
        return ()
    loss_reduction = float(paired_losses.base.sum() - paired_losses.other.sum())
    all_naive_losses = accumulator.get_paired_losses(naive_index, naive_index) or paired_losses
    return loss_reduction / float(paired_losses.base.sum()), loss_reduction / float(
        all_naive_losses.base.sum()
    )


def _describe_tests(rows: list[LeaderboardRow], differences: list[LossDifference]) -> Iterable[str]:
    unequal_pairs = [difference for difference in differences if difference.block_count]
    if not differences:
        yield "There is nothing to compare."
    elif unequal_pairs and all(difference.is_underpowered for difference in unequal_pairs):
        is_tested = any(difference.p_value is not None for difference in unequal_pairs)
        yield f"Too few windows to tell {'any but large differences' if is_tested else 'the models apart'}."
        yield MORE_WINDOWS_ADVICE
    else:
        labels = {
            Significance.BETTER: "Clearly better than naive",
            Significance.NOT_SIGNIFICANT: "Cannot be told from naive",
            Significance.WORSE: "Clearly worse than naive",
        }
        for significance, label in labels.items():
            if models := [row.model for row in rows if row.against_naive == significance]:
                yield f"{label}: {', '.join(models)}."


def _describe_missing_windows(rows: list[LeaderboardRow], window_count: int) -> Iterable[str]:
    if incomplete_models := [row.model for row in rows if row.window_count < window_count]:
        yield (
            f"Some windows have no forecast from {', '.join(incomplete_models)}, as is usual where a model "
            "does not suit the training rows. It is scored on its own windows, and ranked as naive on the "
            "rest."
        )
