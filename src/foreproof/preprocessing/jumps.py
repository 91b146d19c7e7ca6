"""Find a series' extreme jumps, and classify each as a temporary shock or a level shift."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np

from foreproof.core.arrays import Bools, Floats, get_magnitude, get_minimum
from foreproof.preprocessing.innovations import NEIGHBOUR_COUNT, Innovations, compute_innovations

# Thresholds are in units of `Innovations.scale`. They were checked on M3, Tourism and the benchmark panels.
_JUMP_THRESHOLD = 6.0
_LAST_ROW_THRESHOLD = 12.0  # higher, since no later row shows whether the jump is temporary
_NOISE_THRESHOLD = 3.0
_MIN_ROW_COUNT = 16
_MAX_JUMP_SHARE, _MAX_JUMP_COUNT = 0.03, 20  # a series with more jumps is heavy-tailed
_RETURN_TOLERANCE = 0.2  # of a shock's peak
_SHIFT_TOLERANCE = 0.3  # of a shift's size
_MIN_SHIFT_LENGTH = 3  # rows at each level
_MAX_TRANSITION_LENGTH = 2  # rows between the levels
_LEVEL_ROW_COUNT = 6  # on each side of a shift, to estimate its size


@dataclass(frozen=True)
class Jump:
    """Rows `start` to `stop` (exclusive) are the shock, or the transition to the new level."""

    kind: Literal["shock", "level_shift"]
    start: int
    stop: int
    size: float  # the shock's peak or the change in level
    ratio: float | None = None  # of the new level to the old one, if the shift is multiplicative


@dataclass(slots=True)
class JumpDetector:
    y: Floats
    innovations: Innovations
    observed: Bools
    periods: tuple[float, ...]

    @classmethod
    def from_values(cls, y: Floats, observed: Bools, periods: tuple[float, ...]) -> JumpDetector | None:
        """Return None if `y` has too few observations, or too little noise, to estimate a scale."""
        if np.count_nonzero(observed[1:] & observed[:-1]) < _MIN_ROW_COUNT:
            return None
        innovations = compute_innovations(y, observed, periods)
        return cls(y, innovations, observed, periods) if innovations.scale > 1e-9 * get_magnitude(y) else None

    def find_jumps(self, max_shock_length: int) -> list[Jump]:
        """Return the jumps that are extreme on the linear scale and, if `y` >= 0, on the log scale."""
        if not self.innovations.max_magnitude > _JUMP_THRESHOLD * self.innovations.scale:
            return []
        magnitudes = np.abs(self.innovations.values)
        is_extreme = magnitudes > _JUMP_THRESHOLD * self.innovations.scale
        log_innovations = self.innovations
        if (minimum := get_minimum(self.y)) >= 0:
            logs = np.log(self.y if minimum else self.y + 0.05 * self.y.mean())
            log_innovations = compute_innovations(logs, self.observed, self.periods)
            is_extreme &= np.abs(log_innovations.values) > _JUMP_THRESHOLD * log_innovations.scale
        max_count = int(min(max(_MAX_JUMP_SHARE * len(self.y), 6), _MAX_JUMP_COUNT))
        if (
            np.count_nonzero(is_extreme) > max_count
        ):  # only the jumps far beyond the rest of a heavy tail are anomalies
            is_extreme &= magnitudes > 3 * np.sort(magnitudes[is_extreme])[-max_count]
        jumps: list[Jump] = []
        next_index = 0
        for index in is_extreme.nonzero()[0].tolist():
            if index < next_index:
                continue
            if shock := _match_shock(self.innovations, index, max_shock_length):
                next_index = shock.stop + 1
                if all(
                    _is_locally_extreme(scale_innovations, index, shock)
                    for scale_innovations in (self.innovations, log_innovations)
                ):
                    jumps.append(shock)
            elif shift := self._select_level_shift(index, log_innovations):
                next_index = shift.stop + 1
                jumps.append(shift)
        return jumps

    def _select_level_shift(self, index: int, log_innovations: Innovations) -> Jump | None:
        """Return the additive or the multiplicative shift, whichever makes the later rows more likely."""
        candidates, minimum = [], get_minimum(self.y)
        if match := _match_level_shift(self.innovations, index):
            shift, deviance = match
            if minimum < 0 or self.y[: shift.start].min() + shift.size >= 0:
                candidates.append((deviance, shift))
        if minimum > 0 and (match := _match_level_shift(log_innovations, index)):
            shift, deviance = match
            level, ratio = self.y[shift.stop : shift.stop + NEIGHBOUR_COUNT].mean(), float(np.exp(shift.size))
            shift = Jump("level_shift", shift.start, shift.stop, level * (1 - 1 / ratio), ratio)
            candidates.append((deviance + 2 * np.log(level), shift))  # with the Jacobian of the log
        return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _is_locally_extreme(innovations: Innovations, index: int, jump: Jump) -> bool:
    return abs(innovations.values[index]) > _JUMP_THRESHOLD * innovations.get_local_scale(
        jump.start, jump.stop
    )


def _find_onset(innovations: Innovations, index: int) -> tuple[float, int, int]:
    """Return the sign of the jump at `index`, and the first and last row of its run of large innovations."""
    values, sign = innovations.values, math.copysign(1, innovations.values[index])
    first_index = last_index = index
    while sign * values[first_index - 1] > _NOISE_THRESHOLD * innovations.scale:
        first_index -= 1
    while (
        last_index + 1 < len(values) and sign * values[last_index + 1] > _NOISE_THRESHOLD * innovations.scale
    ):
        last_index += 1
    return sign, first_index, last_index


def _accumulate_innovations(innovations: Innovations, sign: float, start: int, stop: int) -> list[float]:
    """Return the signed levels of a few rows, as a list, since numpy's overhead would exceed the work."""
    return (sign * innovations.values[start:stop]).cumsum().tolist()


def _match_shock(innovations: Innovations, index: int, max_length: int) -> Jump | None:
    """Return a shock if the series returns to its earlier level within `max_length` rows."""
    sign, start, _ = _find_onset(innovations, index)
    deviations = _accumulate_innovations(innovations, sign, start, start + max_length + 1)
    if len(deviations) == 1:
        is_shock = deviations[0] > _LAST_ROW_THRESHOLD * innovations.scale and _is_noise_dominated(
            innovations
        )
        return Jump("shock", start, start + 1, sign * deviations[0]) if is_shock else None
    peaks, noise_limit = list(accumulate(deviations, max)), _NOISE_THRESHOLD * innovations.scale
    has_returned = [
        abs(deviation) <= max(_RETURN_TOLERANCE * peak, noise_limit)
        for deviation, peak in zip(deviations, peaks, strict=True)
    ]
    length = has_returned.index(True) if any(has_returned) else 0
    if length == 0 or min(deviations[:length]) < 0:
        return None
    while length + 1 < len(deviations) and deviations[length] > max(noise_limit, deviations[length + 1]):
        length += 1  # the tail of a decay
    return Jump("shock", start, start + length, sign * peaks[length])


def _match_level_shift(innovations: Innovations, index: int) -> tuple[Jump, float] | None:
    """Return a shift, and the Gaussian deviance per later row, if the level is stable on both sides."""
    sign, start, stop = _find_onset(innovations, index)
    first_index = max(start - _LEVEL_ROW_COUNT, 0)
    levels = _accumulate_innovations(innovations, sign, first_index, start + NEIGHBOUR_COUNT)
    levels_before, levels_after = levels[: start - first_index], levels[stop - first_index :]
    if (
        min(len(levels_before), len(levels_after)) < _MIN_SHIFT_LENGTH
        or stop - start > _MAX_TRANSITION_LENGTH
    ):
        return None
    old_level, new_level = (
        sum(rows) / len(rows) for rows in (levels_before, levels_after[:_LEVEL_ROW_COUNT])
    )
    shift_size = new_level - old_level
    tolerance = max(_SHIFT_TOLERANCE * shift_size, min(_NOISE_THRESHOLD * innovations.scale, shift_size / 2))
    for rows, level in (levels_before, old_level), (levels_after, new_level):
        if max(max(rows) - level, level - min(rows)) > tolerance:
            return None
    shift = Jump("level_shift", start, stop, sign * shift_size)
    deviance = (
        np.var(np.divide(levels_after, innovations.scale)) * 2 + 2 * np.log(innovations.scale) - np.log(2)
    )
    return (shift, deviance) if _is_locally_extreme(innovations, index, shift) else None


def _is_noise_dominated(innovations: Innovations) -> bool:
    """Return whether differences tend to reverse. Their lag-1 autocorrelation is -0.5 for white noise."""
    values = np.clip(innovations.values[:-1] / innovations.scale, -_NOISE_THRESHOLD, _NOISE_THRESHOLD)
    return bool(values[1:] @ values[:-1] < -0.3 * (values @ values))
