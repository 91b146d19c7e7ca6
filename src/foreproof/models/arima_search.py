"""ARIMA order selection: differencing by statistical tests, and ARMA orders by an information criterion."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import FitError
from foreproof.diagnostics.differencing import (
    ROUNDING_TOLERANCE,
    apply_differences,
    is_flat,
    select_difference_order,
    select_seasonal_difference_order,
)
from foreproof.kernels.arma_polynomials import has_all_roots_outside
from foreproof.models import gaussian
from foreproof.models.arima_fit import (
    MAX_SEARCH_LENGTH,
    MULTISTART_BUDGET,
    StandardisedSeries,
    fit_regression,
    generate_initial_points,
    normalise_history,
    run_multistart,
)
from foreproof.models.arima_order import ArimaOrder
from foreproof.models.arima_settings import ArimaSettings
from foreproof.models.base import History

SearchPoint = tuple[int, ...]  # p, q, P, Q, constant
INITIAL_POINTS = (0, 0, 0, 0, 1), (1, 0, 1, 0, 1), (0, 1, 0, 1, 1), (2, 2, 1, 1, 1), (0, 0, 0, 0, 0)
MAX_TERM_COUNT = 6  # of a stepwise search
_SEASONAL_SEARCH_BUDGET = 12_000  # the number of values times the period
WHITE_NOISE_BLOCKS: list[list[float]] = [[]] * 5
NEIGHBOUR_OFFSETS = (-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)


class Candidate(NamedTuple):
    order: ArimaOrder
    score: float  # infinite if rejected
    partials: Floats | None = None


def search_orders(settings: ArimaSettings, history: History) -> list[Candidate]:
    """Return every evaluated candidate, in order of evaluation."""
    period = settings.period or history.period
    if len(history.y) < 2:
        raise FitError("too short for ARIMA, which needs at least 2 values")
    y, scale, regressors, _ = normalise_history(history)
    residuals = y - fit_regression(y, regressors, has_intercept=True) @ regressors if len(regressors) else y
    residuals = residuals[-get_search_length(period) :]
    D = (
        0
        if period == 1
        else select_seasonal_difference_order(residuals, period)
        if settings.D is None
        else settings.D
    )
    if settings.d is not None:
        d_values = [settings.d]
    elif settings.search_d:
        d_values = list(range(settings.max_d + 1))
    elif history.is_mean_reverting:
        d_values = [0]
    else:
        d_values = [select_difference_order(residuals, settings.max_d, D, period)]
    candidates: list[Candidate] = []
    for d in d_values:
        base_order = ArimaOrder(0, d, 0, 0, D, 0, period)
        base_order.check_length(len(y), d_values[-1] - d + 1)
        candidates += OrderSearch(
            settings, base_order, y, regressors, scale, conditioning_count=d_values[-1] - d
        ).evaluate_candidates()
    return candidates


def get_search_length(period: int) -> int:
    """Return how many of the latest values the search uses. Each costs in proportion to `period`."""
    if period == 1:
        return MAX_SEARCH_LENGTH
    return max(min(MAX_SEARCH_LENGTH // 3, _SEASONAL_SEARCH_BUDGET // period), 10 * period)


class OrderSearch:
    """Compares orders at fixed differencing, conditional on `conditioning_count` differenced values.

    The regressors' slopes are fixed at their least-squares estimates during the comparison.
    """

    def __init__(
        self,
        settings: ArimaSettings,
        base_order: ArimaOrder,
        y: Floats,
        regressors: Floats,
        scale: float,
        conditioning_count: int,
    ) -> None:
        self.settings, self.base_order, self.conditioning_count = settings, base_order, conditioning_count
        y, self.slope_count = apply_differences(y, *base_order.differencing_orders), 0
        allows_constant = base_order.d + base_order.D < 2 if settings.constant is None else settings.constant
        if len(regressors):
            regressors = apply_differences(regressors, *base_order.differencing_orders)
            slopes = fit_regression(y, regressors, allows_constant)
            y, self.slope_count = y - slopes @ regressors, int(np.count_nonzero(slopes))
        y = y[max(len(y) + base_order.differencing_degree - get_search_length(base_order.period), 0) :]
        self.y, self.scale, self.observation_count = y, scale, len(y) - conditioning_count
        self.ranges = self._get_ranges(allows_constant)
        self.standardised_by_constant = {
            has_constant: StandardisedSeries.from_values(y, bool(has_constant))
            for has_constant in self.ranges[-1]
        }
        self.candidates: dict[SearchPoint, Candidate] = {}

    def _get_ranges(self, allows_constant: bool) -> list[range]:
        """Return the allowed range of each coordinate of a `SearchPoint`."""
        settings, period = self.settings, self.base_order.period
        max_seasonal_order = self.observation_count // (2 * period) if period > 1 else 0
        max_nonseasonal_order = (
            min(self.observation_count // 3, period - 1)
            if max_seasonal_order
            else self.observation_count // 3
        )
        max_orders = [
            min(settings.max_p, max_nonseasonal_order),
            min(settings.max_q, max_nonseasonal_order),
            min(settings.max_P, max_seasonal_order),
            min(settings.max_Q, max_seasonal_order),
        ]
        search_ranges = [range(max_order + 1) for max_order in max_orders]
        # An undifferenced series always has a mean.
        search_ranges.append(range(int(not self.base_order.differencing_degree), allows_constant + 1))
        if is_flat(self.y):  # only the constant remains to estimate
            constant = int(abs(self.y[0]) > ROUNDING_TOLERANCE and self.observation_count > 1)
            search_ranges = [range(1)] * 4 + [range(constant, constant + 1)]
        fixed_values = (
            settings.p,
            settings.q,
            *((settings.P, settings.Q) if period > 1 else (0, 0)),
            settings.constant,
        )
        return [
            search_range if value is None else range(value, value + 1)
            for value, search_range in zip(fixed_values, search_ranges, strict=True)
        ]

    def evaluate_candidates(self) -> list[Candidate]:
        if self.settings.search == "grid":
            for point in product(*self.ranges):
                self._evaluate_point(point, None)
        else:
            self._search_stepwise()
        return list(self.candidates.values())

    def _search_stepwise(self) -> None:
        """Evaluate INITIAL_POINTS, then move to the best neighbour (Hyndman and Khandakar 2008)."""
        for initial_point in INITIAL_POINTS:
            self._evaluate_point(
                tuple(
                    min(max(value, allowed_range[0]), allowed_range[-1])
                    for value, allowed_range in zip(initial_point, self.ranges, strict=True)
                ),
                WHITE_NOISE_BLOCKS,
            )
        previous_point = None
        while (
            best_point := min(self.candidates, key=lambda point: self.candidates[point].score)
        ) != previous_point:
            previous_point, (order, _, partials) = best_point, self.candidates[best_point]
            blocks = WHITE_NOISE_BLOCKS if partials is None else order.unpack_parameters(partials)
            for point in self._iter_neighbours(best_point):
                if sum(point[:4]) <= max(MAX_TERM_COUNT, order.term_count):
                    self._evaluate_point(point, blocks)

    def _iter_neighbours(self, point: SearchPoint) -> Iterator[SearchPoint]:
        p, q, P, Q, constant = point
        p_range, q_range, P_range, Q_range, constant_range = self.ranges
        yield from (
            (p, q, P + i, Q + j, constant)
            for i, j in NEIGHBOUR_OFFSETS
            if P + i in P_range and Q + j in Q_range
        )
        yield from (
            (p + i, q + j, P, Q, constant)
            for i, j in NEIGHBOUR_OFFSETS
            if p + i in p_range and q + j in q_range
        )
        if 1 - constant in constant_range:
            yield p, q, P, Q, 1 - constant

    def _evaluate_point(self, point: SearchPoint, blocks: list[list[float]] | None) -> None:
        """Fit `point` unless it was evaluated, starting from `blocks`, or by multistart if that is None."""
        if point in self.candidates:
            return
        p, q, P, Q, constant = point
        order = ArimaOrder(
            p, self.base_order.d, q, P, self.base_order.D, Q, self.base_order.period, bool(constant)
        )
        standardised_series = self.standardised_by_constant[constant]
        parameter_count = sum(point) + self.slope_count + 1
        self.candidates[point] = Candidate(order, math.inf)
        if parameter_count > self.observation_count:
            return
        initial_points = (
            generate_initial_points(order)[: 4 * MULTISTART_BUDGET // self.observation_count + 1]
            if blocks is None
            else [order.pack_parameters(blocks)]
        )
        partials, coefficients, sum_of_squares = run_multistart(
            standardised_series.values, order, initial_points, self.conditioning_count
        )
        # An MA root this close to the unit circle indicates overdifferencing or overfitting.
        if (
            q
            and self.settings.q is None
            and not has_all_roots_outside(coefficients[p : p + q], 1 + 2 / self.observation_count)
        ):
            return
        log_likelihood = gaussian.compute_log_likelihood(
            sum_of_squares, self.observation_count, standardised_series.scale * self.scale
        )
        score = gaussian.compute_information_criterion(
            self.settings.criterion, log_likelihood, parameter_count, self.observation_count
        )
        self.candidates[point] = Candidate(order, score, partials)
