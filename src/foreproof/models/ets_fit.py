"""Maximum likelihood estimation of ETS forms.

The initial states refer to the tick `origin`, which is stored with them.
"""

import math
from functools import lru_cache

from foreproof.core.arrays import Floats, get_magnitude, get_minimum
from foreproof.core.errors import FitError
from foreproof.kernels import ets_estimation, ets_forecast
from foreproof.models import gaussian
from foreproof.models.base import History, Parameters
from foreproof.models.ets_form import EtsForm
from foreproof.models.ets_layout import get_vector_layout, stack_layouts

MAX_FIT_LENGTH = 3000  # the number of latest values that are fitted


class TrainingSample:
    """The latest values divided by their magnitude, and the optimum of each form that was fitted to them."""

    def __init__(self, history: History, max_length: int) -> None:
        y = history.y[-max_length:]
        self.origin, self.scale = history.start + len(history.y) - len(y), get_magnitude(y)
        self.y = y / self.scale
        # The kernel's parameter vector, with beta and gamma as ratios, and its sum of squares.
        self.optima: dict[EtsForm, tuple[Floats, float]] = {}

    def optimise_forms(self, forms: tuple[EtsForm, ...]) -> list[float]:
        """Return the sums of squares of `forms`, and add any that are missing to `optima`."""
        if all(map(self.optima.__contains__, forms)):
            return [self.optima[form][1] for form in forms]
        vectors, sums_of_squares = ets_estimation.optimise_forms(self.y, *stack_layouts(forms))
        self.optima.update(zip(forms, zip(vectors, sums_of_squares.tolist(), strict=True), strict=True))
        return sums_of_squares.tolist()


def get_training_sample(history: History, period: int) -> TrainingSample:
    """The sample is cached in `history`, so that `fit` reuses the optima that `identify` found."""
    key = TrainingSample, max(MAX_FIT_LENGTH, 10 * period)
    if (sample := history.cache.get(key)) is None:
        sample = history.cache[key] = TrainingSample(history, key[1])
    return sample


def score_forms(history: History, forms: tuple[EtsForm, ...]) -> list[float]:
    """Return the AICc of each of `forms`, which must pass `check_history` and ascend in period."""
    sample = get_training_sample(history, forms[-1].period)
    length, scale = len(sample.y), sample.scale
    return [
        penalty - 2 * gaussian.compute_log_likelihood(sum_of_squares, length, scale)
        for penalty, sum_of_squares in zip(
            _compute_penalties(forms, length), sample.optimise_forms(forms), strict=True
        )
    ]


@lru_cache(maxsize=1024)
def _compute_penalties(forms: tuple[EtsForm, ...], length: int) -> list[float]:
    return [gaussian.compute_information_criterion("aicc", 0, form.parameter_count, length) for form in forms]


def check_history(history: History, form: EtsForm) -> None:
    if len(history.y) < form.min_length:
        raise FitError(f"too short for {form}, which needs {form.min_length} values and has {len(history.y)}")
    if form.has_multiplicative_component and (history.rescaled or get_minimum(history.y) <= 0):
        cause = "is transformed" if history.rescaled else "has a zero or a negative value"
        raise FitError(f"{form} needs positive values, and this series {cause}; use additive components")


def fit_ets(history: History, form: EtsForm, is_prefixed: bool = False) -> Parameters:
    """Return the parameters of `form`, under the names of `get_vector_layout`."""
    check_history(history, form)
    sample, layout = get_training_sample(history, form.period), get_vector_layout(form, is_prefixed)
    if (optimum := sample.optima.get(form)) is None:
        sample.optimise_forms((form,))
        optimum = sample.optima[form]
    vector, sum_of_squares = optimum
    if not math.isfinite(sum_of_squares):
        raise FitError(f"{form} predicts values at or below zero for this series; use additive components")
    degrees_of_freedom = max(len(sample.y) - layout.parameter_count + 1, 1)
    values = ets_forecast.compute_estimates(
        sample.y, layout.codes, vector[: len(layout.lower)], layout.indices, sample.scale, degrees_of_freedom
    ).tolist()
    values.append(float(sample.origin))
    return dict(zip(layout.names, values, strict=True))
