"""A linear model, trees on its residuals, and a second set of trees for the size of the errors.

The trees are fitted twice, each time to alternate blocks of dates. That gives every row an out-of-sample
error at the cost of one fit, and the quantiles come from those errors.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.models.boosting.array_files import decode_arrays, encode_arrays
from foreproof.models.boosting.rows import FeatureRows
from foreproof.models.distributions import compute_weighted_quantiles, extend_tails
from foreproof.models.ridge import compute_huber_weights, solve_ridge

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_SAMPLED_BORDERS = {"dev_max_subset_size_for_build_borders": 1000}  # a full sort costs as much as 15 trees
# Only regressors' effects gain from exact borders, and from trying more of the features at each split.
_REGRESSOR_SETTINGS, _UNIVARIATE_SETTINGS = (
    {"depth": 6, "rsm": 0.4},
    {"depth": 6, "rsm": 0.25, **_SAMPLED_BORDERS},
)
_LEARNING_RATE_FACTOR, _MAX_LEARNING_RATE = 2.25, 0.35  # the factor is divided by the root of the tree count
_SCALE_SETTINGS = {"depth": 4, "rsm": 0.4, "learning_rate": 0.2, "iterations": 40, **_SAMPLED_BORDERS}
_SHARED_SETTINGS = {
    "border_count": 31,
    "l2_leaf_reg": 30,
    "bootstrap_type": "No",
    "random_strength": 0,
    "thread_count": 1,
    "logging_level": "Silent",
    "allow_writing_files": False,
}
_MAX_STEP_KNOT_COUNT, _SHAPE_COUNT, _MIN_SHAPE_ROWS = 4, 8, 50
# Long blocks keep a whole episode, such as an epidemic wave, out of one fold.
_MIN_BLOCK_COUNT, _BLOCK_HORIZONS = 7, 8
_MAX_RESIDUAL = 4.0  # in mean absolute residuals; larger ones are clipped for the trees
_FOLD_FILES, _SCALE_FILE = ("centre_0.cbm", "centre_1.cbm"), "scale.cbm"


@dataclass(frozen=True)
class BoostedQuantileModel:
    files: Mapping[str, bytes]  # CatBoost models by name; one that is absent predicts zero
    longest_step: int
    coefficients: Floats  # by step knot and feature
    target_range: Floats
    tree_weight: float = 0.0
    mean_root_error: float = 1.0
    shape_knots: Floats = None  # type: ignore[assignment]  # log distances to zero, in error scales
    shapes: Floats = None  # type: ignore[assignment]  # by knot and level: quantiles of the scaled errors

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> BoostedQuantileModel | None:
        return cls(files, **arrays) if (arrays := decode_arrays("model", files)) else None

    @classmethod
    def fit_files(cls, rows: FeatureRows, tree_count: int, has_regressors: bool) -> dict[str, bytes]:
        """Fit the model and return its files. With a `tree_count` of zero it is linear."""
        rows, longest_step = rows._replace(weights=rows.weights / rows.weights.mean()), int(rows.steps.max())
        coefficients = [
            _fit_linear_model(rows, basis) for basis in _build_step_basis(rows.steps, longest_step)
        ]
        files: dict[str, bytes] = {}
        target_range = np.array([rows.targets.min() - 1, rows.targets.max() + 1])
        model = cls(files, longest_step, np.array(coefficients), target_range)
        centres = model._predict_linear(rows)
        if tree_count:
            residuals = rows.targets - centres
            limit = _MAX_RESIDUAL * np.abs(residuals).mean()
            residuals, features = np.clip(residuals, -limit, limit), _build_centre_features(rows, centres)
            corrections = np.zeros(len(centres))
            # An odd block length prevents `folds` from aligning with a seasonal period.
            folds = (
                rows.ticks
                // (min(int(np.ptp(rows.ticks)) // _MIN_BLOCK_COUNT, _BLOCK_HORIZONS * longest_step) | 1)
                % 2
            )
            learning_rate = min(_LEARNING_RATE_FACTOR / tree_count**0.5, _MAX_LEARNING_RATE)
            settings = {"iterations": tree_count, "learning_rate": learning_rate}
            settings |= _REGRESSOR_SETTINGS if has_regressors else _UNIVARIATE_SETTINGS
            for fold, name in enumerate(_FOLD_FILES):
                mask = folds != fold
                files |= _fit_trees(
                    name, features.compress(mask, axis=1), residuals[mask], rows.weights[mask], settings
                )
                corrections[~mask] = model._predict_trees(name, features.compress(~mask, axis=1))
            weighted_corrections = rows.weights * corrections
            # The average of the two folds is less noisy than either, so it needs less shrinkage.
            tree_weight = np.clip(
                1.15 * (weighted_corrections @ residuals) / (weighted_corrections @ corrections + 1e-9),
                0,
                1.1,
            )
            model, centres = (
                replace(model, tree_weight=float(tree_weight)),
                centres + tree_weight * corrections,
            )
        # The linear part's errors are in sample, and neighbouring rows share their origins and targets.
        errors = (rows.targets - centres) * np.sqrt(1 + 4 * model.coefficients.size / len(centres))
        root_errors = np.sqrt(np.abs(errors))
        model = replace(model, mean_root_error=root_errors.mean() + 1e-6)
        if tree_count:
            features = _build_scale_features(rows, centres)[:, ::2]
            files |= _fit_trees(
                _SCALE_FILE, features, root_errors[::2] - root_errors.mean(), None, _SCALE_SETTINGS
            )
        scales, distances = model._predict_scales(rows, centres)
        holdout_rows = slice(1, None, 2) if tree_count else slice(None)  # not used to fit the scale
        knots, shapes = _fit_shapes(
            (errors / scales)[holdout_rows], distances[holdout_rows], rows.weights[holdout_rows]
        )
        arrays = vars(replace(model, shape_knots=knots, shapes=shapes))
        return files | encode_arrays(
            "model", {name: value for name, value in arrays.items() if name != "files"}
        )

    def predict_quantiles(self, rows: FeatureRows) -> Floats:
        """Return normalised quantiles by level and row."""
        centres = self._predict_linear(rows)
        features = _build_centre_features(rows, centres)
        centres = centres + self.tree_weight * np.mean(
            [self._predict_trees(name, features) for name in _FOLD_FILES], 0
        )
        scales, distances = self._predict_scales(rows, centres)
        shapes = np.array([np.interp(distances, self.shape_knots, column) for column in self.shapes.T])
        return np.clip(centres + scales * shapes, *self.target_range)

    def _predict_linear(self, rows: FeatureRows) -> Floats:
        # A matrix product's rounding would depend on the other rows of the batch.
        knot_predictions = np.zeros((len(self.coefficients), len(rows.steps)), np.float32)
        for coefficients, feature in zip(self.coefficients.T[..., None], rows.linear, strict=True):
            knot_predictions += coefficients * feature
        return sum(knot_predictions * _build_step_basis(rows.steps, self.longest_step))  # type: ignore[return-value]

    def _predict_trees(self, name: str, features: Floats) -> Floats:
        if name not in self.files or not features.shape[1]:
            return np.zeros(features.shape[1])
        return _load_trees(self.files[name]).predict(_build_pool(features), thread_count=1)

    def _predict_scales(self, rows: FeatureRows, centres: Floats) -> tuple[Floats, Floats]:
        """Return each row's error scale, and the log of its distance to zero in that scale."""
        root_errors = self.mean_root_error + self._predict_trees(
            _SCALE_FILE, _build_scale_features(rows, centres)
        )
        scales = np.maximum(root_errors, 0.15 * self.mean_root_error) ** 2
        return scales, np.minimum(np.log(np.maximum((centres - rows.zeros) / scales, 0) + 0.5), 2.5)


def _build_step_basis(steps: Ints, longest_step: int) -> Floats:
    """Return triangular weights by knot and row, so that coefficients vary smoothly with the step."""
    knot_count = min(int(longest_step).bit_length(), _MAX_STEP_KNOT_COUNT)
    positions = np.log(np.minimum(steps, longest_step)) / np.log(max(longest_step, 2)) * (knot_count - 1)
    return np.maximum(1 - np.abs(positions - np.arange(knot_count)[:, None]), 0).astype(np.float32)


def _fit_linear_model(rows: FeatureRows, basis: Floats) -> Floats:
    mask = basis > 0
    features, targets, weights = (
        rows.linear.compress(mask, axis=1),
        rows.targets[mask],
        (basis * rows.weights)[mask],
    )
    penalty, robust_weights = 10 + 0.002 * float(weights.sum()), weights
    for _ in range(3):
        coefficients = solve_ridge(features, targets, robust_weights, penalty)
        robust_weights = compute_huber_weights(targets - coefficients @ features, weights)
    return coefficients


def _build_centre_features(rows: FeatureRows, centres: Floats) -> Floats:
    return np.vstack([rows.linear, rows.state, centres], dtype=np.float32)


def _build_scale_features(rows: FeatureRows, centres: Floats) -> Floats:
    columns = centres, np.abs(centres), centres - rows.zeros, rows.linear[0]
    return np.vstack([rows.state, *columns], dtype=np.float32)


def _fit_shapes(scaled_errors: Floats, distances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return knots of `distances` and the errors' quantiles at each. Near zero, the errors are skewed."""
    knots = np.unique(np.quantile(distances, np.linspace(0.03, 0.97, _SHAPE_COUNT)).round(2))
    nearest_knots = np.abs(distances[:, None] - knots).argmin(axis=1)
    masks = [
        mask if (mask := nearest_knots == index).sum() > _MIN_SHAPE_ROWS else nearest_knots >= 0
        for index in range(len(knots))
    ]
    return knots, np.array(
        [extend_tails(compute_weighted_quantiles(scaled_errors[mask], weights[mask])) for mask in masks]
    )


def _build_pool(features: Floats, targets: Floats | None = None, weights: Floats | None = None) -> Any:
    from catboost import Pool

    return Pool(np.asfortranarray(features.T), targets, weight=weights, thread_count=1)


def _fit_trees(
    name: str, features: Floats, targets: Floats, weights: Floats | None, settings: Mapping[str, Any]
) -> dict[str, bytes]:
    """Return the model as a file called `name`, or no file if `targets` is too short or constant."""
    from catboost import CatBoost

    if len(targets) < _MIN_SHAPE_ROWS or np.ptp(targets) < 1e-4:
        return {}
    booster = CatBoost(_SHARED_SETTINGS | dict(settings)).fit(_build_pool(features, targets, weights))
    metadata = booster.get_metadata()
    for key in list(metadata):  # it holds the time and a random id, which would change the file's digest
        del metadata[key]
    with TemporaryDirectory() as directory:
        booster.save_model(path := str(Path(directory, name)))
        return {name: Path(path).read_bytes()}


@lru_cache(maxsize=12)
def _load_trees(content: bytes) -> Any:
    from catboost import CatBoost

    return CatBoost().load_model(blob=content)
